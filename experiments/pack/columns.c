/* Both loops are written for a few nanoseconds a packet. What is random in a heap trace (whether an
 * address or a stack was seen lately, how many bytes a difference needs) selects values and never
 * branches. */
#include "experiments/pack/columns.h"

#include <string.h>

#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define HOT static inline __attribute__((always_inline))

/* A packet's code: shape in bits 0-2, address in 3-5, stack in 6-7. */
enum { ADDRESS_SHIFT = 3, STACK_SHIFT = 6, FIELD_MASK = 7 };
enum { SHAPE_SLOTS = 7, NEW_SHAPE = 7 };
enum { ADDRESS_RECENT = 0, ADDRESS_WHOLE = 7 }; /* 1 to 6: a difference of that many bytes */
enum { STACK_SAME, STACK_CACHED, STACK_SHORT, STACK_LONG };
/* In the one-byte columns: the number is in COLUMN_REST. */
enum { ESCAPE = 255 };
enum { RECENT = 256, PREFETCH_DISTANCE = 32 };
/* Steps between addresses count in units of up to 2^4 bytes. */
enum { MAX_ALIGNMENT = 4, ALIGNMENT_SAMPLE = 128 };

/* What a packet has besides a time and an address. */
enum form { FORM_BARE, FORM_SIZED, FORM_MOVED };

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

HOT uint64_t choose(bool condition, uint64_t if_true, uint64_t if_false)
{
    return if_false ^ ((if_true ^ if_false) & -(uint64_t)condition);
}

HOT uint64_t hash(uint64_t value, unsigned bits)
{
    return value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* 0, -1, 1, -2... become 0, 1, 2, 3... */
HOT uint64_t zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

HOT uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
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
    uint8_t *rest;
    uint8_t shape_by_hash[256];
    uint8_t position_by_hash[4096];
    uint64_t recent[RECENT];
    uint64_t stacks[256];
};

/* What it keeps in registers. */
struct encoder {
    uint8_t *sizes, *stacks, *addresses;
    uint64_t stack;
    unsigned alignment;
};

HOT bool is_shape(const struct shape *known, struct shape shape)
{
    return known->header == shape.header && known->operation == shape.operation &&
           known->form == shape.form;
}

static __attribute__((noinline)) unsigned put_other_shape(struct encoder_tables *tables,
                                                          const Heap_packet *packet, enum form form,
                                                          uint8_t *hint)
{
    struct shape shape = {load(packet), load(&packet->type), form};
    for (unsigned slot = 0; slot < SHAPE_SLOTS; slot++)
        if (is_shape(&tables->shapes.slots[slot], shape))
            return *hint = (uint8_t)slot;
    *hint = (uint8_t)add_shape(&tables->shapes, shape);
    memcpy(tables->rest, &shape, SHAPE_SIZE);
    tables->rest += SHAPE_SIZE;
    return NEW_SHAPE;
}

HOT unsigned put_shape(struct encoder_tables *tables, const Heap_packet *packet, enum form form)
{
    struct shape shape = {load(packet), load(&packet->type), form};
    uint8_t *hint = &tables->shape_by_hash[(uint8_t)(hash(shape.operation, 8) + form)];
    if (unlikely(!is_shape(&tables->shapes.slots[*hint], shape)))
        return put_other_shape(tables, packet, form, hint);
    return *hint;
}

HOT uint8_t put_small(struct encoder_tables *tables, uint64_t number)
{
    if (unlikely(number >= ESCAPE)) {
        tables->rest = put_number(tables->rest, number);
        return ESCAPE;
    }
    return (uint8_t)number;
}

HOT unsigned put_address(struct encoder *encoder, struct encoder_tables *tables, uint64_t address,
                         uint64_t *previous, uint8_t position)
{
    uint8_t *seen_at = &tables->position_by_hash[hash(address, 12)];
    bool is_recent = tables->recent[*seen_at] == address;
    uint8_t distance = (uint8_t)(position - *seen_at);
    *seen_at = position;
    tables->recent[position] = address;

    int64_t step = (int64_t)(address - *previous);
    uint64_t value = choose(is_recent, distance, zigzag(step >> encoder->alignment));
    uint64_t base = choose(is_recent, *previous, address);
    if (unlikely(value >> 48 || (base - *previous) & ((1U << encoder->alignment) - 1))) {
        store(encoder->addresses, address);
        encoder->addresses += sizeof address;
        *previous = address;
        return ADDRESS_WHOLE;
    }
    unsigned length = (unsigned)(__builtin_clzll(value | 1) ^ 63) / 8 + 1;
    store(encoder->addresses, value);
    encoder->addresses += length;
    *previous = base;
    return length - is_recent;
}

HOT unsigned put_stack(struct encoder *encoder, struct encoder_tables *tables, uint64_t stack)
{
    uint64_t slot = hash(stack, 8);
    bool is_cached = tables->stacks[slot] == stack, is_same = stack == encoder->stack;
    tables->stacks[slot] = encoder->stack = stack;
    uint64_t value = choose(is_cached, slot, stack);
    if (unlikely(value > UINT16_MAX)) {
        encoder->stacks = put_number(encoder->stacks, stack);
        return STACK_LONG;
    }
    /* The stack before is always cached, and the code is also the length. */
    unsigned code = STACK_SHORT - is_cached - is_same;
    store(encoder->stacks, value);
    encoder->stacks += code;
    return code;
}

/* Judged by a sample: an address that does not fit merely costs more. */
static unsigned common_alignment(const Heap_packet *packets, size_t count)
{
    uint64_t bits = 1 << MAX_ALIGNMENT;
    for (size_t i = 0; i < count && i < ALIGNMENT_SAMPLE; i++)
        bits |= packets[i].address;
    return (unsigned)__builtin_ctzll(bits);
}

void columns_from_packets(struct columns *columns, const Heap_packet *packets, size_t count)
{
    struct encoder_tables tables = {.rest = columns->bytes[COLUMN_REST]};
    struct encoder encoder = {columns->bytes[COLUMN_SIZES], columns->bytes[COLUMN_STACKS],
                              columns->bytes[COLUMN_ADDRESSES], 0,
                              common_alignment(packets, count)};
    *tables.rest++ = (uint8_t)encoder.alignment;
    uint64_t time = 0, released = 0, acquired = 0;
    for (size_t i = 0; i < count; i++) {
        const Heap_packet *packet = &packets[i];
        __builtin_prefetch((const char *)packet + PREFETCH_DISTANCE * sizeof *packet);
        columns->bytes[COLUMN_TIMES][i] = put_small(&tables, packet->time - time);
        time = packet->time;
        unsigned code;
        if (packet->stack == EXP_STACK_NONE && !(packet->size | packet->old_address)) {
            code = put_shape(&tables, packet, FORM_BARE);
            code |= put_address(&encoder, &tables, packet->address, &released, (uint8_t)i)
                    << ADDRESS_SHIFT;
        } else {
            if (unlikely(packet->old_address)) {
                code = put_shape(&tables, packet, FORM_MOVED);
                tables.rest = put_number(tables.rest, packet->old_address ^ packet->address);
            } else {
                code = put_shape(&tables, packet, FORM_SIZED);
            }
            code |= put_address(&encoder, &tables, packet->address, &acquired, (uint8_t)i)
                    << ADDRESS_SHIFT;
            code |= put_stack(&encoder, &tables, packet->stack) << STACK_SHIFT;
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
}

struct decoder {
    const uint8_t *sizes, *stacks, *addresses, *rest;
    uint64_t stack;
    unsigned alignment;
};

struct decoder_tables {
    struct shapes shapes;
    uint64_t recent[RECENT];
    uint64_t stacks[256];
};

HOT uint64_t get_small(struct decoder *decoder, uint8_t byte)
{
    return unlikely(byte == ESCAPE) ? get_number(&decoder->rest) : byte;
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

HOT uint64_t get_address(struct decoder *decoder, struct decoder_tables *tables, unsigned code,
                         uint64_t *previous, uint8_t position)
{
    uint64_t word = load(decoder->addresses);
    if (unlikely(code == ADDRESS_WHOLE)) {
        decoder->addresses += sizeof word;
        return tables->recent[position] = *previous = word;
    }
    static const uint64_t masks[] = {0,          0xff,         0xffff,        0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff};
    bool is_recent = code == ADDRESS_RECENT;
    decoder->addresses += code + is_recent;
    *previous += unzigzag(word & masks[code]) << decoder->alignment;
    return tables->recent[position] =
               choose(is_recent, tables->recent[(uint8_t)(position - word)], *previous);
}

HOT uint64_t get_stack(struct decoder *decoder, struct decoder_tables *tables, unsigned code)
{
    uint64_t stack;
    if (unlikely(code == STACK_LONG)) {
        stack = get_number(&decoder->stacks);
    } else {
        uint16_t value = (uint16_t)load(decoder->stacks);
        decoder->stacks += code;
        stack = choose(code == STACK_CACHED, tables->stacks[(uint8_t)value], value);
        stack = choose(code == STACK_SAME, decoder->stack, stack);
    }
    return tables->stacks[hash(stack, 8)] = decoder->stack = stack;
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
        packet->time = time += get_small(&decoder, columns->bytes[COLUMN_TIMES][i]);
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
            packet->stack = get_stack(&decoder, &tables, code >> STACK_SHIFT);
            packet->size = get_small(&decoder, *decoder.sizes++);
        }
    }
    return ends_at(columns, COLUMN_SIZES, decoder.sizes) &&
           ends_at(columns, COLUMN_STACKS, decoder.stacks) &&
           ends_at(columns, COLUMN_ADDRESSES, decoder.addresses) &&
           ends_at(columns, COLUMN_REST, decoder.rest);
}
