/* Runs a target on each file given, without libFuzzer, so that any compiler can test findings. */
#include "testsuite/fuzz/target.h"

#include "experiments/base/memory.h"
#include "experiments/read/files.h"

#include <err.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        int file = exp_open_file(argv[i]);
        if (file < 0)
            err(1, "%s", argv[i]);
        size_t size = exp_file_size(file);
        uint8_t *data = mem_resize(NULL, size, 1);
        LLVMFuzzerTestOneInput(data, exp_read_at(file, data, size, 0));
        free(data);
        exp_close_file(file);
    }
    return 0;
}
