/* A mapping that the kernel lists twice, because it grew between two reads, counts once. */
#include "libcollector/collect/smaps.h"

#include <assert.h>
#include <string.h>

#define MAPPING(range, name, kibibytes) \
    range " rw-p 00000000 00:00 0 " name "\nRss: " kibibytes " kB\nSwap: 4 kB\nVmFlags: rd wr\n"
#define CONTROL MAPPING("900000-901000", "/run.er/control", "4")

static struct smaps_reading reading;

static bool parse(const char *text)
{
    static const struct smaps_subject subject = {0, "/run.er/control", "/run.er/", "/ours/"};
    FILE *listing = fmemopen((void *)text, strlen(text), "r");
    assert(listing);
    bool is_whole = smaps_parse(listing, &subject, &reading);
    fclose(listing);
    return is_whole;
}

int main(void)
{
    assert(parse(MAPPING("100000-120000", "[heap]", "100") MAPPING("100000-140000", "[heap]", "200")
                     CONTROL));
    assert(reading.sample.resident[EXP_MEMORY_BREAK] == 200 * 1024);
    assert(reading.sample.resident[EXP_MEMORY_PROFILER] == 4 * 1024);
    assert(reading.sample.swapped == 8 * 1024);
    assert(reading.sample.range_count == 1 && reading.ranges[0].size == 0x40000);

    /* One that has joined several cannot be told apart from them. */
    assert(!parse(MAPPING("100000-120000", "", "100") MAPPING("130000-140000", "", "20")
                      MAPPING("100000-150000", "", "120") CONTROL));
    return 0;
}
