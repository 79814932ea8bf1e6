#include "experiments/read/experiment.h"

#include <stdlib.h>

enum { MAX_DAMAGE_NOTES = 20 };

void exp_note_damage(struct experiment *experiment, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *note = mem_vformat(format, arguments);
    va_end(arguments);
    bool has_room = experiment->damage.list.count < MAX_DAMAGE_NOTES;
    string_set_add(&experiment->damage, has_room ? note : "there is more damage than is listed");
    free(note);
}
