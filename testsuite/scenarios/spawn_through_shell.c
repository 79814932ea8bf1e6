// what: system, popen, posix_spawnp and a script with no #! line run the program again, with the
// environment as it is or cleared
// variant: inherited
// variant: cleared -DCLEARED
// exit: 0
// expect: mark_system allocs=10 bytes=110 leaked_blocks=1 leaked_bytes=11
// expect: mark_popen allocs=10 bytes=220 leaked_blocks=1 leaked_bytes=22
// expect: mark_spawnp allocs=10 bytes=330 leaked_blocks=1 leaked_bytes=33
// expect: mark_script allocs=10 bytes=440 leaked_blocks=1 leaked_bytes=44

#include <fcntl.h>
#include <spawn.h>

#include "scenario.h"

MARK(mark_system, 11)
MARK(mark_popen, 22)
MARK(mark_spawnp, 33)
MARK(mark_script, 44)

static void use_popen(void)
{
    char line[16];
    FILE *output = popen("./spawn_through_shell 1", "r");
    CHECK(output && fgets(line, sizeof line, output) && !strcmp(line, "child 1\n") &&
          !pclose(output));
}

static void use_spawnp(void)
{
    char *arguments[] = {"./spawn_through_shell", "2", NULL}, *nothing[] = {NULL};
    posix_spawn_file_actions_t actions;
    pid_t child;
    CHECK(!posix_spawn_file_actions_init(&actions) &&
          !posix_spawn_file_actions_addclosefrom_np(&actions, 3));
    CHECK(posix_spawnp(&child, "no-such-program", NULL, NULL, arguments, nothing) == ENOENT);
    CHECK(!posix_spawnp(&child, arguments[0], &actions, NULL, arguments, nothing));
    await_success(child);
}

static void use_script(void)
{
    int script = creat("script", 0700);
    CHECK(dprintf(script, "./spawn_through_shell 3\n") > 0 && !close(script));
    IN_CHILD(_exit(execlp("./script", "script", (char *)NULL)));
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        void (*marks[])(int) = {mark_system, mark_popen, mark_spawnp, mark_script};
        marks[argv[1][0] - '0'](10);
        return printf("child %s\n", argv[1]) < 0;
    }
#ifdef CLEARED
    CHECK(!clearenv());
#endif
    CHECK(system(NULL) && system("./spawn_through_shell 0; exit 7") == 7 << 8);
    use_popen();
    use_spawnp();
    use_script();
#ifdef CLEARED
    CHECK(!environ || !environ[0]);
#endif
    puts("ok");
    return 0;
}
