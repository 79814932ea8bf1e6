/* Notes of levels stay exact through thinning, also for a reader that follows the file, and a
 * month of a large server fits into their room. Time is simulated. */
#include "experiments/read/levels.h"

#include "experiments/edit/files.h"
#include "experiments/edit/levels_file.h"

#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)
#define HOUR (3600 * SECOND)

enum { MAX_PROCESSES = 400, MAX_PLACES = 3000, MAX_NOTES = 20000 };

static struct experiment experiment;
static struct level_track tracks[MAX_PROCESSES];
static struct levels_file levels;
static uint64_t size_used;
static size_t place_count, hot_count;
static uint64_t cold_period;

/* The truth, after so much work. Hot places change with each step of work, and the others in turn.
 */
/* Notes hold no lives. */
#define NOTED_SIZE offsetof(struct exp_stats_place, in_time)

static struct exp_stats_place place_after(uint64_t work, size_t index)
{
    uint64_t steps = index < hot_count ? work : (work + index) / cold_period;
    return (struct exp_stats_place){.stack = index + 1,
                                    .time = index,
                                    .live_blocks = steps % 7,
                                    .live_bytes = steps % 7 * 100,
                                    .allocations = steps + 7,
                                    .bytes = (steps + 7) * 100,
                                    .frees = steps + 7 - steps % 7};
}

static void add(size_t process, uint64_t time, uint64_t work, uint64_t level, uint32_t flags)
{
    static struct exp_stats_place places[MAX_PLACES];
    for (size_t i = 0; i < place_count; i++)
        places[i] = place_after(work, i);
    struct exp_statistics stats = {.totals = {.work = work, .level = level, .peak = level},
                                   .places = places,
                                   .place_count = place_count};
    uint64_t size = levels_file_add(&levels, &tracks[process], time, flags, &stats);
    assert(size && size_used == exp_file_size(levels.file));
}

static void begin(uint64_t room, size_t places, size_t hot, uint64_t period)
{
    levels_file_deinit(&levels);
    unlink(EXP_LEVELS_FILE);
    size_used = 0;
    levels_file_init(&levels, AT_FDCWD, room, &size_used);
    for (size_t i = 0; i < MAX_PROCESSES; i++) {
        id_map_clear(&tracks[i].digests);
        tracks[i] = (struct level_track){.lineage = experiment.lineages.list.items[i]};
    }
    string_set_clear(&experiment.damage);
    place_count = places;
    hot_count = hot;
    cold_period = period;
}

/* A reader, and what it has learnt. */
struct follower {
    struct exp_level_notes *notes;
    struct exp_stats_place *places;
    size_t counts[MAX_PROCESSES];
    uint64_t time;
    struct exp_level_note first_process[MAX_NOTES];
};

static struct follower *follow(void)
{
    struct follower *follower = mem_zeroed(1, sizeof *follower);
    follower->notes = exp_level_notes_open(&experiment);
    follower->places = mem_zeroed(MAX_PROCESSES * place_count, sizeof *follower->places);
    return follower;
}

static struct follower *catch_up(struct follower *follower)
{
    for (const struct exp_level_note *note; (note = exp_level_notes_next(follower->notes));) {
        size_t process = note->process->index;
        struct exp_stats_place *known = follower->places + process * place_count;
        assert(note->time >= follower->time);
        follower->time = note->time;
        for (const struct exp_stats_place *place = note->places;
             place < note->places + note->place_count; place++) {
            assert(memcmp(&known[place->stack - 1], place, NOTED_SIZE) != 0);
            known[place->stack - 1] = *place;
        }
        for (size_t i = 0; i < place_count; i++) {
            struct exp_stats_place truth = place_after(note->work, i);
            assert(memcmp(&known[i], &truth, NOTED_SIZE) == 0);
        }
        if (process == 0)
            follower->first_process[follower->counts[0]] = *note;
        follower->counts[process]++;
    }
    return follower;
}

static void part_from(struct follower *follower, size_t damages)
{
    assert(experiment.damage.list.count == damages);
    string_set_clear(&experiment.damage);
    exp_level_notes_close(follower->notes);
    free(follower->places);
    free(follower);
}

/* One reader keeps up, and the other misses several thinnings at a time. */
static void check_following(void)
{
    begin(64 << 10, 40, 3, 500);
    struct follower *quick = catch_up(follow()), *slow = follow();
    for (uint64_t step = 1; step <= 3000; step++) {
        add(step % 3, step * SECOND, step, 1, 0);
        catch_up(quick);
        if (step % 300 == 0)
            catch_up(slow);
    }
    assert(quick->counts[0] == 1000 && slow->counts[0] < 1000 && slow->time == quick->time);
    assert(size_used <= 64 << 10);
    part_from(quick, 0);
    part_from(slow, 0);
}

/* Ten idle hours with a load of 3 s and a short peak, beside helpers that come and go. */
static void check_what_stays(void)
{
    const uint64_t load = 2 * HOUR, peak = 3 * HOUR, end = 10 * HOUR;
    begin(128 << 10, 20, 5, 1000);
    uint64_t work = 1;
    for (uint64_t time = 0; time <= end; time += 4 * SECOND) {
        add(0, time, work, time == peak ? 999 : 1, 0);
        for (uint64_t i = 1; time == load && i <= 60; i++)
            add(0, time + i * SECOND / 20, work += 100, 1, 0);
        if (time % (100 * SECOND) == 4 * SECOND) {
            add(1 + time / (100 * SECOND), time, 1, 1, 0);
            add(1 + time / (100 * SECOND), time + SECOND, 2, 1, EXP_LEVEL_LAST);
        }
    }
    struct follower *follower = catch_up(follow());
    const struct exp_level_note *notes = follower->first_process;
    size_t count = follower->counts[0], in_load = 0, peaks = 0;
    for (size_t i = 1; i < count; i++) {
        in_load += notes[i].work != notes[i - 1].work;
        peaks += notes[i].level == 999;
        assert(notes[i].time - notes[i - 1].time <= end / 100);
    }
    assert(notes[0].time == 0 && notes[count - 1].time == end && in_load >= 30 && peaks == 1);
    assert(follower->counts[1] == 0 && follower->counts[360] == 2);
    part_from(follower, 0);
}

static void check_month(size_t hot, uint64_t period, uint64_t step, size_t least_notes)
{
    enum { SERVERS = 36 };
    begin(LEVELS_ROOM, MAX_PLACES, hot, period);
    uint64_t largest = 0;
    for (uint64_t time = 0; time <= HOUR * 24 * 30; time += step)
        for (size_t process = 0; process < SERVERS; process++) {
            add(process, time, time / step, 1, 0);
            largest = exp_stats_larger(largest, size_used);
        }
    struct follower *follower = catch_up(follow());
    printf("%zu hot places: at most %" PRIu64 " bytes, and %zu notes of a process at the end\n",
           hot, largest, follower->counts[0]);
    assert(largest <= LEVELS_ROOM && follower->time == HOUR * 24 * 30);
    for (size_t process = 0; process < SERVERS; process++)
        assert(follower->counts[process] >= least_notes);
    part_from(follower, 0);
}

static void expect_notes(size_t count, size_t damages)
{
    struct follower *follower = catch_up(follow());
    assert(follower->counts[0] == count);
    part_from(follower, damages);
}

static void check_damage(void)
{
    struct record {
        struct exp_level_header header;
        struct exp_level_place place;
        char lineage[8];
    } good;
    begin(LEVELS_ROOM, 1, 1, 1);
    add(0, 5, 5, 1, 0);
    add(0, 6, 6, 1, 0);
    /* What no process can have is refused, and leaves no trace. */
    struct exp_statistics wrecked = {.totals.level = UINT64_MAX};
    assert(!levels_file_add(&levels, &tracks[0], 7, 0, &wrecked));
    assert(exp_read_whole(levels.file, &good, sizeof good, sizeof good));
    struct record bad[] = {good, good, good, good, good, good, good, good, good};
    bad[0].header.magic++;
    bad[1].header.place_count = UINT32_MAX;
    bad[2].header.lineage_size = 0;
    bad[3].header.number = 1;
    bad[4].header.time = 4;
    bad[5].header.work = 4;
    bad[6].place.live_bytes = UINT64_MAX;
    bad[7].place.stack = 0;
    bad[8].lineage[7] = 'x';
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert(exp_write_at(levels.file, &bad[i], sizeof good, sizeof good));
        expect_notes(1, 1);
    }
    assert(exp_write_at(levels.file, &good, sizeof good, sizeof good));
    for (size_t size = 2 * sizeof good; size; size -= 4) {
        assert(ftruncate(levels.file, (off_t)size) == 0);
        expect_notes(size / sizeof good, 0);
    }
}

int main(void)
{
    static struct exp_process *list[MAX_PROCESSES];
    experiment =
        (struct experiment){.path = ".", .processes = list, .process_count = MAX_PROCESSES};
    for (size_t i = 0; i < MAX_PROCESSES; i++) {
        list[i] = mem_zeroed(1, sizeof *list[i]);
        list[i]->index = i;
        string_set_format(&experiment.lineages, "_f%zu", i);
    }
    levels.file = -1;
    check_following();
    check_what_stays();
    check_damage();
    check_month(200, 1000000, 3 * HOUR, 20);
    check_month(MAX_PLACES, 1, 48 * HOUR, 2);
    return 0;
}
