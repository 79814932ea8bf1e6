/* Ways for a test's program to wait for something outside it. They allocate nothing. */
#ifndef TESTSUITE_WAITING_H
#define TESTSUITE_WAITING_H

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Makes NAME.waiting, and goes on once NAME exists; see reach() and pass_() in patient.py. */
static inline void wait_for(const char *name)
{
    char mark[PATH_MAX];
    snprintf(mark, sizeof mark, "%s.waiting", name);
    close(creat(mark, 0666));
    while (access(name, F_OK) != 0)
        usleep(1000);
}

static inline off_t size_of_readings(void)
{
    struct stat status;
    return stat("run.er/memory.samples", &status) == 0 ? status.st_size : 0;
}

/* Until run.er has a reading of resident memory that began after this call. One may be under way
 * already, and may reach the file in two parts. */
static inline void wait_for_reading(void)
{
    for (int growth = 0; growth < 3; growth++)
        for (off_t size = size_of_readings(); size_of_readings() == size;)
            usleep(1000);
}

#endif
