/* Fails unless layouts.h reads short and long strings as Ruby's headers do. */
#include <ruby.h>
#include <ruby/version.h>

#include "libcollector/modules/ruby/layouts.h"

int main(void)
{
    const struct ruby_layout *layout = NULL;
    for (size_t i = 0; i < sizeof ruby_layouts / sizeof *ruby_layouts; i++)
        if (ruby_layouts[i].major == RUBY_API_VERSION_MAJOR &&
            ruby_layouts[i].minor == RUBY_API_VERSION_MINOR)
            layout = &ruby_layouts[i];
    if (!layout)
        return 1;
    ruby_init();
    static const char text[2000];
    for (size_t length = 0; length < sizeof text; length++) {
        VALUE string = rb_str_new(text, (long)length);
        struct ruby_bytes bytes = ruby_bytes_of(layout, string);
        if (bytes.start != RSTRING_PTR(string) || bytes.length != length)
            return 2;
    }
    const VALUE others[] = {Qnil, Qfalse, Qtrue, Qundef, INT2FIX(1000), rb_ary_new()};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (ruby_bytes_of(layout, others[i]).length)
            return 3;
    return 0;
}
