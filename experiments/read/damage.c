#include "experiments/read/damage.h"

#include <stdlib.h>

enum { MAX_DAMAGE_NOTES = 20 };

void exp_damage_add(struct string_set *damage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *note = mem_vformat(format, arguments);
    va_end(arguments);
    bool has_room = damage->list.count < MAX_DAMAGE_NOTES;
    string_set_add(damage, has_room ? note : "there is more damage than is listed");
    free(note);
}
