/* Binaries and a few data files are mapped, and touching a part that was cut off raises SIGBUS. */
#pragma once

/* From here on, that ends the analyzer with a message that names the file, and status 2. */
void bus_error_catch(void);
