/* Both loops are written for a few nanoseconds a packet. What is random in a heap trace (whether an
 * address or a stack was seen lately, how many bytes a difference needs) selects values and never
 * branches. */
#include "experiments/pack/columns.h"

#include "experiments/base/likely.h"

#include <string.h>

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)
#define HOT static inline __attribute__((always_inline))

/* A packet's code: shape in bits 0-2, address in 3-5, stack in 6-7. */
enum { ADDRESS_SHIFT = 3, STACK_SHIFT = 6, FIELD_MASK = 7 };
enum { SHAPE_SLOTS = 7, NEW_SHAPE = 7 };
enum { ADDRESS_RECENT = 0 }; /* 1 to 6: a step of that many bytes; 7: of 8 */
enum { STACK_SAME = 0, STACK_LONG = 1, STACK_SHORT = 2 };
/* In the one-byte columns: the number is in COLUMN_REST. */
enum { ESCAPE = 255 };
/* Gaps of some microseconds are common, and their low byte is noise: it alone goes there. */
enum { SHORT_GAPS = 224, MEDIUM_GAPS = (ESCAPE - SHORT_GAPS) << 8 };
enum { RECENT = 256, HASH_BITS = 12, PREFETCH_DISTANCE = 32 };
/* Steps between addresses count in units of up to 2^4 bytes. */
enum { MAX_ALIGNMENT = 4 };

/* What a packet has besides a time and an address. */
enum form { FORM_BARE, FORM_SIZED, FORM_MOVED, FORM_COUNT };

/* The members that seldom differ. */
struct shape {
    uint64_t header;    /* packet_size, packet_type, thread */
    uint64_t operation; /* type, flags */
    uint64_t form;
};

/* In COLUMN_REST the form takes one byte. */
enum { SHAPE_SIZE = offsetof(struct shape, form) + 1 };

struct shapes {
    struct shape slots[SHAPE_SLOTS];
    unsigned next;
};

HOT uint64_t load(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

HOT void store(void *bytes, uint64_t word)
{
    memcpy(bytes, &word, sizeof word);
}

HOT uint64_t all_if(bool condition)
{
    return -(uint64_t)condition;
}

static uint8_t *put_number(uint8_t *out, uint64_t number)
{
    for (; number >= 128; number >>= 7)
        *out++ = (uint8_t)(number | 128);
    *out++ = (uint8_t)number;
    return out;
}

HOT uint64_t get_number(const uint8_t **in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *(*in)++;
        number |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            break;
    }
    return number;
}

static unsigned add_shape(struct shapes *shapes, struct shape shape)
{
    unsigned slot = shapes->next;
    shapes->slots[slot] = shape;
    shapes->next = (slot + 1) % SHAPE_SLOTS;
    return slot;
}

/* What the encoder's loop keeps in memory. */
struct encoder_tables {
    struct shapes shapes;
    struct {
        uint64_t header, operation;
        unsigned slot; /* NEW_SHAPE if the other two mean nothing */
    } latest[FORM_COUNT];
    uint8_t *rest;
    uint8_t position_by_hash[1 << HASH_BITS];
    uint64_t recent[RECENT];
};

/* What it keeps in registers. */
struct encoder {
    uint8_t *sizes, *stacks, *addresses;
    uint64_t stack;
    uint64_t address_bits;
    unsigned alignment;
};

static __attribute__((noinline)) unsigned put_other_shape(struct encoder_tables *tables,
                                                          const Heap_packet *packet, enum form form)
{
    struct shape shape = {load(packet), load(&packet->type), form};
    unsigned slot = 0;
    while (slot < SHAPE_SLOTS && memcmp(&tables->shapes.slots[slot], &shape, sizeof shape) != 0)
        slot++;
    unsigned code = slot;
    if (code == NEW_SHAPE) {
        slot = add_shape(&tables->shapes, shape);
        memcpy(tables->rest, &shape, SHAPE_SIZE);
        tables->rest += SHAPE_SIZE;
        for (int other = 0; other < FORM_COUNT; other++)
            if (tables->latest[other].slot == slot)
                tables->latest[other].slot = NEW_SHAPE;
    }
    tables->latest[form].header = shape.header;
    tables->latest[form].operation = shape.operation;
    tables->latest[form].slot = slot;
    return code;
}

HOT unsigned put_shape(struct encoder_tables *tables, const Heap_packet *packet, enum form form)
{
    if (unlikely(tables->latest[form].header != load(packet) ||
                 tables->latest[form].operation != load(&packet->type) ||
                 tables->latest[form].slot == NEW_SHAPE))
        return put_other_shape(tables, packet, form);
    return tables->latest[form].slot;
}

HOT uint8_t put_small(struct encoder_tables *tables, uint64_t number)
{
    if (unlikely(number >= ESCAPE)) {
        tables->rest = put_number(tables->rest, number);
        return ESCAPE;
    }
    return (uint8_t)number;
}

HOT uint8_t put_gap(struct encoder_tables *tables, uint64_t gap)
{
    if (unlikely(gap >= SHORT_GAPS) && gap < MEDIUM_GAPS) {
        *tables->rest++ = (uint8_t)gap;
        return (uint8_t)(SHORT_GAPS + (gap >> 8));
    }
    return put_small(tables, gap);
}

/* By the position that a step's sign bit needs. */
#define EIGHT(value) value, value, value, value, value, value, value, value
#define BY_BIT(F)                                                                                  \
    {                                                                                              \
        EIGHT(F(1)), EIGHT(F(2)), EIGHT(F(3)), EIGHT(F(4)), EIGHT(F(5)), EIGHT(F(6)), EIGHT(F(8)), \
            EIGHT(F(8))                                                                            \
    }
#define LENGTH(bytes) (bytes)
#define CODE(bytes) (((bytes) - (bytes) / 8) << ADDRESS_SHIFT)
static const struct {
    uint8_t length[64], code[64];
} steps = {BY_BIT(LENGTH), BY_BIT(CODE)};

/* Returns its part of the code. */
HOT unsigned put_address(struct encoder *encoder, struct encoder_tables *tables, uint64_t address,
                         uint64_t *previous, uint8_t position)
{
    uint8_t *entry = &tables->position_by_hash[address * HASH_FACTOR >> (64 - HASH_BITS)];
    uint64_t seen_at = *entry;
    uint64_t is_new = all_if(tables->recent[seen_at] != address);
    *entry = position;
    tables->recent[position] = address;
    encoder->address_bits |= address;

    uint64_t step = (address - *previous) & is_new;
    *previous += step;
    step = (uint64_t)((int64_t)step >> encoder->alignment);
    size_t bit = (size_t)(__builtin_clzll((step ^ step << 1) | 1) ^ 63);
    store(encoder->addresses, step | ((position - seen_at) & ~is_new));
    encoder->addresses += steps.length[bit];
    return steps.code[bit] & (unsigned)is_new;
}

HOT unsigned put_stack(struct encoder *encoder, uint64_t stack)
{
    /* The code is also the length. */
    size_t code = stack == encoder->stack ? STACK_SAME : STACK_SHORT;
    encoder->stack = stack;
    if (unlikely(stack > UINT16_MAX) && code != STACK_SAME) {
        encoder->stacks = put_number(encoder->stacks, stack);
        return STACK_LONG << STACK_SHIFT;
    }
    store(encoder->stacks, stack);
    encoder->stacks += code;
    return (unsigned)code << STACK_SHIFT;
}

/* Returns the alignment that all addresses have; if it is less than assumed, the result is void. */
HOT unsigned encode(struct columns *columns, const Heap_packet *packets, size_t count,
                    unsigned alignment)
{
    struct encoder_tables tables = {.rest = columns->bytes[COLUMN_REST]};
    for (int form = 0; form < FORM_COUNT; form++)
        tables.latest[form].slot = NEW_SHAPE;
    struct encoder encoder = {.sizes = columns->bytes[COLUMN_SIZES],
                              .stacks = columns->bytes[COLUMN_STACKS],
                              .addresses = columns->bytes[COLUMN_ADDRESSES],
                              .address_bits = 1 << MAX_ALIGNMENT,
                              .alignment = alignment};
    *tables.rest++ = (uint8_t)alignment;
    uint64_t time = 0, released = 0, acquired = 0;
    for (size_t i = 0; i < count; i++) {
        const Heap_packet *packet = &packets[i];
        __builtin_prefetch((const char *)packet + PREFETCH_DISTANCE * sizeof *packet);
        columns->bytes[COLUMN_TIMES][i] = put_gap(&tables, packet->time - time);
        time = packet->time;
        unsigned code;
        if (packet->stack == EXP_STACK_NONE && !(packet->size | packet->old_address)) {
            code = put_shape(&tables, packet, FORM_BARE);
            code |= put_address(&encoder, &tables, packet->address, &released, (uint8_t)i);
        } else {
            if (unlikely(packet->old_address)) {
                code = put_shape(&tables, packet, FORM_MOVED);
                tables.rest = put_number(tables.rest, packet->old_address ^ packet->address);
            } else {
                code = put_shape(&tables, packet, FORM_SIZED);
            }
            code |= put_address(&encoder, &tables, packet->address, &acquired, (uint8_t)i);
            code |= put_stack(&encoder, packet->stack);
            *encoder.sizes++ = put_small(&tables, packet->size);
        }
        columns->bytes[COLUMN_CODES][i] = (uint8_t)code;
    }
    columns->sizes[COLUMN_CODES] = columns->sizes[COLUMN_TIMES] = count;
    columns->sizes[COLUMN_SIZES] = (size_t)(encoder.sizes - columns->bytes[COLUMN_SIZES]);
    columns->sizes[COLUMN_STACKS] = (size_t)(encoder.stacks - columns->bytes[COLUMN_STACKS]);
    columns->sizes[COLUMN_ADDRESSES] =
        (size_t)(encoder.addresses - columns->bytes[COLUMN_ADDRESSES]);
    columns->sizes[COLUMN_REST] = (size_t)(tables.rest - columns->bytes[COLUMN_REST]);
    return (unsigned)__builtin_ctzll(encoder.address_bits);
}

void columns_from_packets(struct columns *columns, const Heap_packet *packets, size_t count)
{
    /* The usual case has a loop of its own, with the shift as a constant. */
    if (columns->alignment == MAX_ALIGNMENT) {
        columns->alignment = encode(columns, packets, count, MAX_ALIGNMENT);
        if (columns->alignment == MAX_ALIGNMENT)
            return;
    }
    for (unsigned assumed = MAX_ALIGNMENT + 1; assumed != columns->alignment;) {
        assumed = columns->alignment;
        columns->alignment = encode(columns, packets, count, assumed);
    }
}

struct decoder {
    const uint8_t *sizes, *stacks, *addresses, *rest;
    uint64_t stack;
    unsigned alignment;
};

struct decoder_tables {
    struct shapes shapes;
    uint64_t recent[RECENT];
};

HOT uint64_t get_small(struct decoder *decoder, uint8_t byte)
{
    return unlikely(byte == ESCAPE) ? get_number(&decoder->rest) : byte;
}

HOT uint64_t get_gap(struct decoder *decoder, uint8_t byte)
{
    if (unlikely(byte >= SHORT_GAPS) && byte != ESCAPE)
        return (uint64_t)(byte - SHORT_GAPS) << 8 | *decoder->rest++;
    return get_small(decoder, byte);
}

HOT const struct shape *get_shape(struct decoder *decoder, struct shapes *shapes, unsigned slot)
{
    if (unlikely(slot == NEW_SHAPE)) {
        struct shape shape = {0, 0, 0};
        memcpy(&shape, decoder->rest, SHAPE_SIZE);
        decoder->rest += SHAPE_SIZE;
        slot = add_shape(shapes, shape);
    }
    return &shapes->slots[slot];
}

HOT uint64_t get_address(struct decoder *decoder, struct decoder_tables *tables, size_t code,
                         uint64_t *previous, uint8_t position)
{
    static const struct {
        uint64_t mask[8], sign[8], length[8];
    } by_code = {
        {0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, UINT64_MAX},
        {0, 0x80, 0x8000, 0x800000, 0x80000000, 0x8000000000, 0x800000000000, 0},
        {1, 1, 2, 3, 4, 5, 6, 8},
    };
    uint64_t word = load(decoder->addresses);
    decoder->addresses += by_code.length[code];
    *previous += (((word & by_code.mask[code]) ^ by_code.sign[code]) - by_code.sign[code])
                 << decoder->alignment;
    uint64_t recent = tables->recent[(uint8_t)(position - word)];
    return tables->recent[position] =
               *previous ^ ((*previous ^ recent) & all_if(code == ADDRESS_RECENT));
}

HOT uint64_t get_stack(struct decoder *decoder, unsigned code)
{
    if (unlikely(code == STACK_LONG))
        return decoder->stack = get_number(&decoder->stacks);
    uint64_t value = (uint16_t)load(decoder->stacks);
    decoder->stacks += code;
    return decoder->stack = value ^ ((value ^ decoder->stack) & all_if(code == STACK_SAME));
}

static bool ends_at(const struct columns *columns, enum column column, const uint8_t *end)
{
    return end == columns->bytes[column] + columns->sizes[column];
}

bool columns_to_packets(const struct columns *columns, Heap_packet *packets, size_t count)
{
    const uint8_t *rest = columns->bytes[COLUMN_REST];
    if (columns->sizes[COLUMN_CODES] != count || columns->sizes[COLUMN_TIMES] != count ||
        rest[0] > MAX_ALIGNMENT)
        return false;
    struct decoder decoder = {columns->bytes[COLUMN_SIZES],
                              columns->bytes[COLUMN_STACKS],
                              columns->bytes[COLUMN_ADDRESSES],
                              rest + 1,
                              0,
                              rest[0]};
    struct decoder_tables tables = {.shapes.next = 0};
    uint64_t time = 0, released = 0, acquired = 0;
    for (size_t i = 0; i < count; i++) {
        Heap_packet *packet = &packets[i];
        unsigned code = columns->bytes[COLUMN_CODES][i];
        unsigned address_code = code >> ADDRESS_SHIFT & FIELD_MASK;
        packet->time = time += get_gap(&decoder, columns->bytes[COLUMN_TIMES][i]);
        const struct shape *shape = get_shape(&decoder, &tables.shapes, code & FIELD_MASK);
        store(packet, shape->header);
        store(&packet->type, shape->operation);
        packet->old_address = 0;
        if (shape->form == FORM_BARE) {
            packet->stack = EXP_STACK_NONE;
            packet->size = 0;
            packet->address = get_address(&decoder, &tables, address_code, &released, (uint8_t)i);
        } else {
            packet->address = get_address(&decoder, &tables, address_code, &acquired, (uint8_t)i);
            if (unlikely(shape->form == FORM_MOVED))
                packet->old_address = get_number(&decoder.rest) ^ packet->address;
            packet->stack = get_stack(&decoder, code >> STACK_SHIFT);
            packet->size = get_small(&decoder, *decoder.sizes++);
        }
    }
    return ends_at(columns, COLUMN_SIZES, decoder.sizes) &&
           ends_at(columns, COLUMN_STACKS, decoder.stacks) &&
           ends_at(columns, COLUMN_ADDRESSES, decoder.addresses) &&
           ends_at(columns, COLUMN_REST, decoder.rest);
}
