#include "libcollector/collect/watch/xml_file.h"

#include "experiments/edit/files.h"

#include <fcntl.h>

void xml_file_read(int directory, const char *name, uint64_t *offset, exp_element_handler *handler,
                   void *context)
{
    int file = exp_open_regular(directory, name, O_RDONLY);
    if (file < 0)
        return;
    struct exp_error ignored;
    exp_xml_read(exp_descriptor_path(file).text, offset, handler, context, &ignored);
    exp_close_file(file);
}
