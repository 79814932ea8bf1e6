/* As a server does, it runs a main program that only defines subs, and calls them later. */
#include <EXTERN.h>
#include <perl.h>

static PerlInterpreter *my_perl;

int main(int count, char **arguments, char **variables)
{
    char *command[] = {"", "-e", "sub work { $kept = pack 'A1234567', '' }", NULL};
    char *none[] = {NULL};
    PERL_SYS_INIT3(&count, &arguments, &variables);
    my_perl = perl_alloc();
    perl_construct(my_perl);
    perl_parse(my_perl, NULL, 3, command, NULL);
    perl_run(my_perl);
    call_argv("work", G_DISCARD | G_NOARGS, none);
    return 0;
}
