/* What a program's calls do without the profiler, whose own definitions are found first. */
#include <heapledger/heapledger.h>

void collector_pause(void)
{
}

void collector_resume(void)
{
}

void collector_sample(const char *label)
{
    (void)label;
}

void collector_terminate_expt(void)
{
}

void collector_func_load(const char *name, const char *alias, const char *file, void *address,
                         int size, int line_count, const heapledger_line *lines)
{
    (void)name;
    (void)alias;
    (void)file;
    (void)address;
    (void)size;
    (void)line_count;
    (void)lines;
}

void collector_func_unload(void *address)
{
    (void)address;
}

void heapledger_pool_alloc(const void *block, size_t size)
{
    (void)block;
    (void)size;
}

void heapledger_pool_free(const void *block)
{
    (void)block;
}

void __collector_heap_record(int type, size_t size, void *address)
{
    (void)type;
    (void)size;
    (void)address;
}
