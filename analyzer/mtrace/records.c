#include "analyzer/mtrace/records.h"

enum { CARRIER_TAG_OFFSET = MTRACE_CARRIER_ALLOC - MTRACE_ALLOC };

/* One provider's carrier can start where another's does, so each provider gets its own part of the
 * address space. Doing this twice undoes it, and null stays null. */
static uint64_t swap_space(uint64_t address, uint64_t provider)
{
    uint64_t mask = provider << 48;
    return address == 0 || address == mask ? address : address ^ mask;
}

static void foreign_to_packet(const struct mtrace_entry *entry, size_t piece_offset,
                              Heap_packet *packet)
{
    uint64_t values[2] = {entry->field[MTRACE_STATUS] | entry->field[MTRACE_SECS],
                          entry->field[MTRACE_USECS]};
    if (entry->tag == MTRACE_EXTENSION) {
        size_t rest = entry->extension.length - piece_offset;
        memcpy(values, entry->extension.data + piece_offset,
               rest < sizeof values ? rest : sizeof values);
    }
    packet->type = EXP_HEAP_FOREIGN;
    packet->address = entry->tag;
    packet->size = values[0];
    packet->old_address = values[1];
}

void mtrace_entry_to_packet(const struct mtrace_entry *entry, size_t piece_offset,
                            Heap_packet *packet)
{
    bool carrier = mtrace_is_carrier(entry->tag);
    unsigned call = entry->tag - (carrier ? CARRIER_TAG_OFFSET : 0);
    uint64_t new = swap_space(entry->field[MTRACE_NEW], entry->field[MTRACE_PROVIDER]);
    uint64_t old = swap_space(entry->field[MTRACE_OLD], entry->field[MTRACE_PROVIDER]);
    uint64_t size = entry->field[MTRACE_SIZE];
    packet->flags = (uint32_t)entry->widths << EXP_FLAG_IMPORT_SHIFT |
                    (carrier ? EXP_KIND_CARRIER : EXP_KIND_MALLOC);
    if (!mtrace_is_block(call) || (call == MTRACE_FREE && !old)) {
        foreign_to_packet(entry, piece_offset, packet);
        return;
    }
    static const uint8_t entry_points[] = {[MTRACE_ALLOC] = EXP_ENTRY_MALLOC,
                                           [MTRACE_REALLOC] = EXP_ENTRY_REALLOC,
                                           [MTRACE_FREE] = EXP_ENTRY_FREE};
    packet->flags |= entry_points[call] << EXP_FLAG_ENTRY_SHIFT;
    packet->size = size;
    if (old && !new && !size) {
        packet->type = EXP_HEAP_FREE;
        packet->address = old;
        packet->old_address = 0;
    } else {
        packet->type = call == MTRACE_ALLOC ? EXP_HEAP_ALLOC : EXP_HEAP_REALLOC;
        packet->address = new;
        packet->old_address = old;
        packet->flags |= new ? 0 : EXP_FLAG_FAILED;
    }
}

static bool packet_to_foreign(const Heap_packet *packet, struct mtrace_entry *entry,
                              uint8_t piece[MTRACE_EXTENSION_PIECE])
{
    entry->tag = packet->address;
    entry->field[MTRACE_STATUS] = entry->field[MTRACE_SECS] = packet->size;
    entry->field[MTRACE_USECS] = packet->old_address;
    memcpy(piece, (uint64_t[]){packet->size, packet->old_address}, MTRACE_EXTENSION_PIECE);
    return packet->address <= MTRACE_EXTENSION;
}

bool mtrace_packet_to_entry(const Heap_packet *packet, const uint16_t numbers[MTRACE_STACK_DEPTH],
                            struct mtrace_entry *entry, uint8_t piece[MTRACE_EXTENSION_PIECE])
{
    bool carrier = exp_flags_kind(packet->flags) == EXP_KIND_CARRIER;
    uint64_t provider = carrier ? numbers[1] : 0;
    memset(entry->field, 0, sizeof entry->field);
    entry->widths = packet->flags >> EXP_FLAG_IMPORT_SHIFT;
    entry->field[carrier ? MTRACE_USER : MTRACE_TYPE] = numbers[0];
    entry->field[MTRACE_PROVIDER] = provider;
    if (packet->type == EXP_HEAP_FOREIGN)
        return packet_to_foreign(packet, entry, piece);

    bool frees = packet->type == EXP_HEAP_FREE;
    unsigned call = exp_flags_entry(packet->flags) == EXP_ENTRY_REALLOC ? MTRACE_REALLOC
                    : frees                                             ? MTRACE_FREE
                                                                        : MTRACE_ALLOC;
    entry->tag = call + (carrier ? CARRIER_TAG_OFFSET : 0);
    entry->field[MTRACE_NEW] = frees ? 0 : swap_space(packet->address, provider);
    entry->field[MTRACE_OLD] = swap_space(frees ? packet->address : packet->old_address, provider);
    entry->field[MTRACE_SIZE] = packet->size;
    return packet->type <= EXP_HEAP_REALLOC;
}
