#include "libcollector/core/format.h"

#include "libcollector/include/decimal.h"

static void add_integer(struct exp_text *text, char conversion, uint64_t value, bool is_long,
                        unsigned digits)
{
    if (conversion == 'd' || conversion == 'i') {
        int64_t number = is_long ? (int64_t)value : (int32_t)value;
        exp_text_add(text, number < 0 ? "-" : "");
        exp_text_add_number(text, number < 0 ? -(uint64_t)number : (uint64_t)number, 10, digits);
    } else {
        exp_text_add_number(text, value,
                            conversion == 'u'   ? 10
                            : conversion == 'o' ? 8
                                                : 16,
                            digits);
    }
}

bool format_xml(struct exp_text *text, const char *format, va_list arguments)
{
    for (;;) {
        size_t plain = strcspn(format, "%");
        exp_text_add_bytes(text, format, plain);
        format += plain;
        if (!*format++)
            return true;
        unsigned digits = *format == '0' ? (unsigned)decimal_value(format) : 1;
        format += strspn(format, "0123456789h");
        size_t modifiers = strspn(format, "lzjt");
        format += modifiers;
        char conversion = *format++;
        if (conversion == '%') {
            exp_text_add(text, "%");
        } else if (conversion == 'c') {
            exp_xml_escaped(text, &(char){(char)va_arg(arguments, int)}, 1);
        } else if (conversion == 's') {
            const char *string = va_arg(arguments, const char *);
            exp_xml_escaped(text, string, string ? strlen(string) : 0);
        } else if (conversion && strchr("diuoxXp", conversion)) {
            bool is_long = modifiers || conversion == 'p';
            exp_text_add(text, conversion == 'p' ? "0x" : "");
            add_integer(text, conversion,
                        is_long ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned),
                        is_long, digits);
        } else {
            return false;
        }
    }
}
