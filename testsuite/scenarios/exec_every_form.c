// what: the program replaces itself through each of the nine exec functions, with its environment
// as it is or cleared
// variant: inherited
// variant: cleared -DCLEARED
// exit: 0
// expect: mark_image allocs=100 bytes=2000 leaked_blocks=10 leaked_bytes=200
// stack: mark_image main

#include <fcntl.h>

#include "scenario.h"

MARK(mark_image, 20)

int main(int argc, char **argv)
{
    int step = argc > 1 ? argv[1][0] - '0' : 0;
    char next[] = {(char)('1' + step), 0}, *name = "exec_every_form", *self = own_path();
    char *arguments[] = {name, next, NULL};
    mark_image(10);
    CHECK(step == 0 || (!strcmp(argv[0], name) && getenv("KEPT") && !getenv("DROPPED")));
#ifdef CLEARED
    CHECK(!setenv("DROPPED", "1", 1) && !clearenv());
#endif
    CHECK(!setenv("PATH", "/nowhere:.", 1) && !setenv("KEPT", "1", 1));
    switch (step) {
    case 0:
        return execl(self, name, next, (char *)NULL);
    case 1:
        return execlp(name, name, next, (char *)NULL);
    case 2:
        return execle(self, name, next, (char *)NULL, environ);
    case 3:
        return execv(self, arguments);
    case 4:
        return execvp(name, arguments);
    case 5:
        return execvpe(name, arguments, environ);
    case 6:
        return execve(self, arguments, environ);
    case 7:
        return fexecve(open(self, O_RDONLY | O_CLOEXEC), arguments, environ);
    case 8:
        return execveat(open(".", O_PATH | O_CLOEXEC), name, arguments, environ, 0);
    }
    puts("ok");
    return 0;
}
