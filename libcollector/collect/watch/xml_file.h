/* Reading a recorded process's log or map, without following a link. */
#pragma once

#include "experiments/read/xml.h"

/* Like exp_xml_read. What cannot be read is left for the analyzer to report. */
void xml_file_read(int directory, const char *name, uint64_t *offset, exp_element_handler *handler,
                   void *context);
