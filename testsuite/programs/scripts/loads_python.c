/* Usage: loads_python LIBRARY SCRIPT. Twice, as Apache does, it loads Python, runs the script and
 * unloads Python, while another thread allocates. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_bool is_done;

static void *allocate(void *unused)
{
    for (int count = 0; !is_done; count++) {
        void *volatile block = malloc(77);
        free(block);
        nanosleep(&(struct timespec){0, count % 100 ? 0 : 100000}, NULL);
    }
    return unused;
}

static int run(const char *library, const char *script)
{
    void *python = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!python)
        return 1;
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    int failed = ((int (*)(FILE *, const char *, int, void *))dlsym(
        python, "PyRun_SimpleFileExFlags"))(fopen(script, "r"), script, 1, NULL);
    ((void (*)(void))dlsym(python, "Py_Finalize"))();
    return failed || dlclose(python) || dlopen(library, RTLD_NOW | RTLD_NOLOAD);
}

int main(int count, char **arguments)
{
    pthread_t thread;
    pthread_create(&thread, NULL, allocate, NULL);
    int failed = count != 3;
    for (int round = 0; round < 2 && !failed; round++)
        failed = run(arguments[1], arguments[2]);
    is_done = 1;
    pthread_join(thread, NULL);
    return failed;
}
