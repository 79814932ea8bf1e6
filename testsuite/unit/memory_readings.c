/* The reader of `memory.samples` gives the whole records, and stops at damage. */
#include "experiments/read/memory_readings.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

struct record {
    struct exp_reading_header header;
    struct exp_memory_range range;
    char lineage[8];
};

enum { RECORDS = 3 };

static struct exp_process top = {.lineage = ""}, child = {.lineage = "_f1"};
static struct record records[RECORDS];

static void make_records(void)
{
    static const char *const lineages[RECORDS] = {"_f1", "_x9", ""};
    for (uint64_t i = 0; i < RECORDS; i++) {
        records[i] = (struct record){
            .header = {.magic = EXP_READING_MAGIC,
                       .size = sizeof *records,
                       .time = i,
                       .range_count = 1,
                       .resident = {1, 2, 3, 4, 5, 6}},
            .range = {.address = 4096, .size = 8192, .resident = 4096},
        };
        snprintf(records[i].lineage, sizeof records[i].lineage, "%s", lineages[i]);
    }
}

static void expect(size_t file_size, size_t readings, size_t damages)
{
    FILE *file = fopen(EXP_READING_FILE, "w");
    assert(file);
    fwrite(records, 1, file_size, file);
    fclose(file);
    struct experiment experiment = {
        .path = ".", .processes = (struct exp_process *[]){&top, &child}, .process_count = 2};
    struct exp_memory_readings *reader = exp_memory_readings_open(&experiment);
    size_t count = 0;
    for (const struct exp_memory_reading *reading; (reading = exp_memory_readings_next(reader));) {
        assert(reading->process == (count++ ? &top : &child));
        assert(exp_memory_resident(&reading->header) == 21 && reading->ranges[0].size == 8192);
    }
    assert(count == readings && experiment.damage.list.count == damages);
    exp_memory_readings_close(reader);
    string_set_clear(&experiment.damage);
    make_records();
}

int main(void)
{
    make_records();
    /* The second record is of no known process. */
    for (size_t size = 0; size <= sizeof records; size += 8)
        expect(size, (size >= sizeof *records) + (size == sizeof records), 0);

    struct record *last = &records[RECORDS - 1];
    last->header.magic++;
    expect(sizeof records, 1, 1);
    last->header.size = UINT32_MAX;
    expect(sizeof records, 1, 1);
    last->header.range_count = UINT16_MAX;
    expect(sizeof records, 1, 1);
    last->header.resident[EXP_MEMORY_FILES] = UINT64_MAX;
    expect(sizeof records, 1, 1);
    last->range.resident = last->range.size + 1;
    expect(sizeof records, 1, 1);
    memset(last->lineage, 'x', sizeof last->lineage);
    expect(sizeof records, 1, 1);
    return 0;
}
