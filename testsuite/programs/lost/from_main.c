/* A beginner's leak. At -O0, main's dead frame still holds the pointers while exit() runs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    char *name = strdup("world");
    int *rows[8];
    for (int i = 0; i < 8; i++)
        rows[i] = calloc(10, sizeof **rows);
    printf("hello, %s: %d\n", name, rows[7][0]);
    return 0;
}
