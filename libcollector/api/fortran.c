/* The calls of heapledger.h as Fortran compilers spell them. Both the stub library and the
 * collector hold these, since the program may have been linked with gprofng's stubs. */
#include <heapledger/heapledger.h>
#include <heapledger/module.h>

enum { LONGEST_LABEL = 1024 };

HEAPLEDGER_EXPORT void collector_pause_(void);
HEAPLEDGER_EXPORT void collector_resume_(void);
HEAPLEDGER_EXPORT void collector_terminate_expt_(void);
/* The length is a hidden argument, and an int before gfortran 8. */
HEAPLEDGER_EXPORT void collector_sample_(const char *label, int length);

void collector_pause_(void)
{
    collector_pause();
}

void collector_resume_(void)
{
    collector_resume();
}

void collector_terminate_expt_(void)
{
    collector_terminate_expt();
}

/* Fortran pads a string with blanks, and does not end it with a zero. */
void collector_sample_(const char *label, int length)
{
    char copy[LONGEST_LABEL + 1];
    int end = 0;
    for (int i = 0; label && i < length && i < LONGEST_LABEL && label[i]; i++)
        if ((copy[i] = label[i]) != ' ')
            end = i + 1;
    copy[end] = '\0';
    collector_sample(copy);
}

#define SAME_AS(function) HEAPLEDGER_EXPORT __attribute__((alias(#function))) __typeof__(function)

SAME_AS(collector_sample_) heapledger_mark_;
SAME_AS(collector_pause_) heapledger_pause_;
SAME_AS(collector_resume_) heapledger_resume_;
