#include "libcollector/collect/scan/regions.h"

#include "experiments/base/memory.h"
#include "libcollector/collect/proc/page_map.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/scan/paint.h"
#include "libcollector/collect/scan/thread_regions.h"
#include "libcollector/collect/units.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* Even pages that were never touched take time to pass over. */
#define AUTO_WIDEST_SPAN (UINT64_C(16) << 30)
#define WIDEST_SPAN (UINT64_C(4) << 40)

/* The writable part of a loaded object. */
struct data_span {
    uint64_t start, end;
    uint32_t object;
    bool is_ours;
};

struct survey {
    struct scan_subject *subject;
    struct exp_scan_layout *layout;
    struct range_set canvas;
    char *file;          /* the last that was mapped from its beginning */
    uint64_t file_start; /* 0 once it has been looked at */
    struct data_span *spans;
    size_t span_count;
    struct range *anonymous; /* mappings, in which there may be glibc's further heaps */
    size_t anonymous_count;
    uint64_t span; /* of all that is to be read */
    struct range first_stack;
};

/* False for a file that is merely mapped, and for an object without data. */
static bool measure_object(const struct survey *survey, struct data_span *span, uint64_t *bias)
{
    union {
        ElfW(Ehdr) header;
        char bytes[EXP_PAGE_SIZE];
    } page;
    const ElfW(Ehdr) *header = &page.header;
    if (subject_read(survey->subject, survey->file_start, &page, sizeof page) != sizeof page ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff > sizeof page ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > sizeof page)
        return false;
    bool is_first = true;
    for (size_t i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        memcpy(&segment, page.bytes + header->e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type != PT_LOAD)
            continue;
        *bias = is_first ? survey->file_start - exp_page_floor(segment.p_vaddr) : *bias;
        is_first = false;
        if (segment.p_flags & PF_W) {
            span->start = span->end ? span->start : exp_page_floor(*bias + segment.p_vaddr);
            span->end = exp_page_ceiling(*bias + segment.p_vaddr + segment.p_memsz);
        }
    }
    return span->start < span->end;
}

/* A loaded object is mapped from its beginning, and further on for writing. */
static void notice_object(struct survey *survey, const struct mapping *mapping)
{
    bool goes_on = survey->file_start && strcmp(survey->file, mapping->name) == 0;
    if (!goes_on && mapping->offset == 0) {
        free(survey->file);
        survey->file = mem_string(mapping->name);
        survey->file_start = mapping->start;
    }
    if (!goes_on || mapping->access[1] != 'w')
        return;
    struct exp_scan_layout *layout = survey->layout;
    struct data_span span = {.object = (uint32_t)layout->object_count,
                             .is_ours = mapping->backing == BACKED_BY_OUR_LIBRARY};
    uint64_t bias = 0;
    if (measure_object(survey, &span, &bias) && span.start <= mapping->start &&
        mapping->end <= span.end) {
        struct stat status = {0};
        stat(mapping->name, &status);
        *MEM_APPEND(survey->spans, survey->span_count) = span;
        *MEM_APPEND(layout->objects, layout->object_count) =
            (struct exp_scan_object){mem_string(mapping->name), survey->file_start, bias,
                                     (uint64_t)status.st_size, (uint64_t)status.st_mtime};
    }
    survey->file_start = 0;
}

static enum exp_scan_reading reading_of(const struct mapping *mapping)
{
    if (mapping->access[0] != 'r')
        return EXP_READ_NOTHING;
    if (mapping->backing == BACKED_BY_SHARED_MEMORY)
        return mapping->access[1] == 'w' && mapping->resident ? EXP_READ_PRESENT : EXP_READ_NOTHING;
    return mapping->anonymous || mapping->swapped ? EXP_READ_PRIVATE : EXP_READ_NOTHING;
}

static void take_mapping(void *context, const struct mapping *mapping)
{
    struct survey *survey = context;
    subject_beat(survey->subject->run);
    bool is_file = mapping->backing == BACKED_BY_FILE || mapping->backing == BACKED_BY_OUR_LIBRARY;
    if (is_file && mapping->access[3] == 'p')
        notice_object(survey, mapping);
    struct exp_scan_region region = {mapping->start, mapping->end - mapping->start,
                                     mapping->backing == BACKED_BY_BREAK ? EXP_ROLE_ALLOCATOR
                                                                         : EXP_ROLE_MAPPING,
                                     0, reading_of(mapping)};
    if (mapping->backing == BACKED_BY_EXPERIMENT || mapping_is_marked(mapping) ||
        (is_file && mapping->access[1] != 'w' && !mapping->anonymous))
        return;
    paint_base(&survey->canvas, region);
    if (mapping->backing == BACKED_BY_STACK)
        survey->first_stack = (struct range){region.start, region.size, 0};
    if (region.reading == EXP_READ_NOTHING)
        return;
    survey->span += region.size;
    if (mapping->backing == BACKED_BY_NOTHING)
        *MEM_APPEND(survey->anonymous, survey->anonymous_count) =
            (struct range){region.start, region.size, 0};
}

/* Each of glibc's further heaps is aligned, and starts with the addresses of its arena, which lies
 * near the start of such a heap, and of the heap before it; then with two sizes. */
static void paint_arenas(struct survey *survey, struct range mapping, FILE *pages)
{
    for (uint64_t start = roundup(mapping.start, ARENA_ALIGNMENT), entry;
         start < mapping.start + mapping.size; start += ARENA_ALIGNMENT) {
        struct {
            uint64_t arena, previous, size, writable;
        } head = {0};
        if (!page_map_read(pages, start, &entry, 1) || page_was_touched(entry))
            subject_read(survey->subject, start, &head, sizeof head);
        uint64_t place = head.arena % ARENA_ALIGNMENT;
        if (place >= sizeof head && place <= 4 * sizeof head &&
            head.previous % ARENA_ALIGNMENT == 0 && head.size && head.size <= head.writable &&
            head.writable <= ARENA_ALIGNMENT)
            paint(&survey->canvas, start, start + head.writable, EXP_ROLE_ALLOCATOR, 0, true);
    }
}

static void paint_leaf(struct survey *survey, const uint64_t *bits, uint64_t first_page)
{
    for (uint64_t page = 0, start; page < EXP_PAGE_MAP_LEAF_PAGES;) {
        for (start = page; page < EXP_PAGE_MAP_LEAF_PAGES && (bits[page / 64] >> page % 64 & 1);)
            page += bits[page / 64] == UINT64_MAX ? 64 - page % 64 : 1;
        paint(&survey->canvas, (first_page + start) << EXP_PAGE_MAP_SHIFT,
              (first_page + page) << EXP_PAGE_MAP_SHIFT, EXP_ROLE_ALLOCATOR, 0, true);
        page += page < EXP_PAGE_MAP_LEAF_PAGES && !bits[page / 64] ? 64 - page % 64 : 1;
    }
}

static void paint_page_map(struct survey *survey, uint64_t directory)
{
    uint64_t *leaves = mem_zeroed(EXP_PAGE_MAP_LEAVES, sizeof *leaves);
    uint64_t *bits = mem_zeroed(EXP_PAGE_MAP_LEAF_PAGES / 8, 1);
    subject_read(survey->subject, directory, leaves, EXP_PAGE_MAP_LEAVES * sizeof *leaves);
    for (uint64_t i = 0; i < EXP_PAGE_MAP_LEAVES; i++)
        if (leaves[i] && subject_read(survey->subject, leaves[i], bits,
                                      EXP_PAGE_MAP_LEAF_PAGES / 8) == EXP_PAGE_MAP_LEAF_PAGES / 8)
            paint_leaf(survey, bits, i * EXP_PAGE_MAP_LEAF_PAGES);
    free(bits);
    free(leaves);
}

static void paint_roles(struct survey *survey)
{
    const struct exp_scan_request *request = &survey->subject->request;
    for (const struct data_span *span = survey->spans; span < survey->spans + survey->span_count;
         span++)
        if (span->is_ours)
            range_set_remove(&survey->canvas, span->start, span->end - span->start, NULL, NULL);
        else
            paint(&survey->canvas, span->start, span->end, EXP_ROLE_DATA, span->object, true);
    FILE *pages = proc_open(survey->subject->paths.pid, "pagemap");
    for (size_t i = 0; i < survey->anonymous_count; i++)
        paint_arenas(survey, survey->anonymous[i], pages);
    if (pages)
        fclose(pages);
    if (request->page_map)
        paint_page_map(survey, request->page_map);
    paint(&survey->canvas, request->own_break_start, request->own_break_end, EXP_ROLE_BREAK, 0,
          true);
}

bool regions_survey(const struct hold *hold, bool is_automatic, struct exp_scan_layout *layout)
{
    struct scan_subject *subject = hold->subject;
    struct survey survey = {.subject = subject, .layout = layout};
    FILE *listing = proc_open(subject->paths.pid, "smaps");
    if (!listing)
        return subject_fail(subject, EXP_SCAN_UNREADABLE, errno);
    bool is_whole = listing_each(listing, &subject->paths, take_mapping, &survey);
    fclose(listing);
    if (!is_whole) {
        subject_fail(subject, EXP_SCAN_UNREADABLE, ESRCH);
    } else if (survey.span > (is_automatic ? AUTO_WIDEST_SPAN : WIDEST_SPAN)) {
        subject_fail(subject, survey.span > WIDEST_SPAN ? EXP_SCAN_TOO_WIDE : EXP_SCAN_TOO_LARGE,
                     0);
    } else {
        paint_roles(&survey);
        thread_regions_paint(hold, survey.first_stack, &survey.canvas, layout);
    }
    paint_finish(&survey.canvas, layout);
    free(survey.file);
    free(survey.spans);
    free(survey.anonymous);
    return subject->header.outcome == EXP_SCAN_TAKEN;
}
