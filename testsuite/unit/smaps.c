/* Listings of smaps that a test cannot make the kernel give. */
#include "libcollector/collect/watch/smaps.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define MAPPING(range, name, kibibytes) \
    range " rw-p 00000000 00:00 0 " name "\nRss: " kibibytes " kB\nSwap: 4 kB\nVmFlags: rd wr\n"
#define CONTROL MAPPING("900000-901000", "/run.er/control", "4")

static struct smaps_reading reading;

static bool parse(const char *text)
{
    const struct smaps_subject subject = {(uint32_t)getpid(), "/run.er/control", "/run.er/",
                                          "/ours/"};
    FILE *listing = fmemopen((void *)text, strlen(text), "r");
    assert(listing);
    bool is_whole = smaps_parse(listing, &subject, &reading);
    fclose(listing);
    return is_whole;
}

/* It has grown between two reads. */
static void mapping_listed_twice_counts_once(void)
{
    assert(parse(MAPPING("100000-120000", "[heap]", "100") MAPPING("100000-140000", "[heap]", "200")
                     CONTROL));
    assert(reading.header.resident[EXP_MEMORY_BREAK] == 200 * 1024);
    assert(reading.header.resident[EXP_MEMORY_PROFILER] == 4 * 1024);
    assert(reading.header.swapped == 8 * 1024);
    assert(reading.header.range_count == 1 && reading.ranges[0].size == 0x40000);

    /* One that has joined several cannot be told apart from them. */
    assert(!parse(MAPPING("100000-120000", "", "100") MAPPING("130000-140000", "", "20")
                      MAPPING("100000-150000", "", "120") CONTROL));
}

static bool is_taken_for_stack(const char *start, size_t size, const char *flags)
{
    char text[512];
    snprintf(text, sizeof text,
             CONTROL "%" PRIxPTR "-%" PRIxPTR " rw-p 00000000 00:00 0\nRss: 8 kB\nSwap: 0 kB\n"
                     "VmFlags: rd wr mr mw me %s\n",
             (uintptr_t)start, (uintptr_t)start + size, flags);
    assert(parse(text));
    return reading.header.resident[EXP_MEMORY_STACKS] == 8 * 1024;
}

static void stack_is_found_by_its_guard_page(void)
{
    size_t size = 1 << 20;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(start != MAP_FAILED);
    assert(is_taken_for_stack(start, size, "gu ac nh"));
    /* Allocators use guard pages, and refuse huge pages, too. */
    assert(!is_taken_for_stack(start, size, "gu ac"));
    assert(!is_taken_for_stack(start, size, "ac nh"));
    *start = 1;
    assert(!is_taken_for_stack(start, size, "ac nh"));

    /* As Linux 6.13 to 6.18 list it. Earlier ones refuse the advice. */
    bool is_guarded = madvise(start, (size_t)getpagesize(), MADV_GUARD_INSTALL) == 0;
    assert(is_taken_for_stack(start, size, "ac nh") == is_guarded);
    assert(!is_taken_for_stack(start, size, "ac"));
    munmap(start, size);
}

int main(void)
{
    mapping_listed_twice_counts_once();
    stack_is_found_by_its_guard_page();
    return 0;
}
