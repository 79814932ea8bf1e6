/* The codec gives back any packets, and refuses any damaged payload. */
#include "experiments/pack/codec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                               \
    do {                                                                               \
        if (!(condition)) {                                                            \
            fprintf(stderr, "%s:%d: %s, in %s\n", __FILE__, __LINE__, #condition, at); \
            exit(1);                                                                   \
        }                                                                              \
    } while (0)

enum { FULL = EXP_CHUNK_MAX_PACKETS };

static const char *at = "set-up";
static struct pack_codec *encoder, *decoder;
static enum pack_effort effort;
static Heap_packet packets[FULL], decoded[FULL + 1];
static uint8_t payload[PACK_MAX_PAYLOAD_SIZE];

static uint64_t random_word(void)
{
    static uint64_t state = 0x9e3779b97f4a7c15;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

/* Next to a power of two, where lengths and escapes change. */
static uint64_t edge_word(void)
{
    uint64_t word = (UINT64_C(1) << random_word() % 64) + random_word() % 5 - 2;
    return random_word() % 2 ? word : -word;
}

static void fill_with_noise(Heap_packet *packet, const Heap_packet *before)
{
    (void)before;
    uint64_t words[sizeof *packet / sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = random_word();
    memcpy(packet, words, sizeof words);
}

static void fill_with_zeros(Heap_packet *packet, const Heap_packet *before)
{
    (void)before;
    memset(packet, 0, sizeof *packet);
}

static void fill_with_ones(Heap_packet *packet, const Heap_packet *before)
{
    (void)before;
    memset(packet, 0xff, sizeof *packet);
}

static void fill_with_edges(Heap_packet *packet, const Heap_packet *before)
{
    bool bare = random_word() % 2;
    *packet = (Heap_packet){
        .packet_size = sizeof *packet,
        .thread = (uint32_t)(random_word() % 2),
        .time = before->time + (random_word() % 2 ? edge_word() : random_word() % 9000),
        .stack = bare ? EXP_STACK_NONE : edge_word(),
        .size = bare ? 0 : edge_word(),
        .address = before->address + edge_word() * 16,
        .old_address = random_word() % 4 ? 0 : edge_word(),
        .flags = (uint32_t)(random_word() % 3),
    };
    /* After the packets from which the alignment is judged. */
    if (packet > packets + FULL / 2 && random_word() % 4 == 0)
        packet->address += random_word() % 16;
}

/* Addresses and stacks come back at about the distance at which the codec forgets them. */
static void fill_with_returns(Heap_packet *packet, const Heap_packet *before)
{
    fill_with_edges(packet, before);
    size_t distance = random_word() % 2 ? 254 + random_word() % 5 : 1 + random_word() % 3;
    if ((size_t)(packet - packets) >= distance && random_word() % 4) {
        packet->address = (packet - distance)->address;
        packet->stack = (packet - distance)->stack;
    }
}

/* As the churn workload: random sizes, stacks and frees, and a freed block is soon used again. */
static void fill_like_churn(Heap_packet *packet, const Heap_packet *before)
{
    size_t index = (size_t)(packet - packets);
    *packet = (Heap_packet){.packet_size = sizeof *packet,
                            .packet_type = EXP_PACKET_HEAP,
                            .thread = 77,
                            .time = before->time + 20 + random_word() % 32};
    if (index % 2 == 0) {
        packet->type = EXP_HEAP_FREE;
        packet->stack = EXP_STACK_NONE;
        packet->address = 0x7f1234560000 + random_word() % 40000 * 16;
        return;
    }
    packet->stack = index % 8 == 1 ? 2 + random_word() % 2048 : packet[-2].stack;
    packet->size = 24 + random_word() % 8 * 32;
    packet->address = packets[index > 32 ? index - 1 - random_word() % 16 * 2 : 0].address;
}

static size_t round_trip(void (*fill)(Heap_packet *, const Heap_packet *), size_t count)
{
    static const Heap_packet none;
    for (size_t i = 0; i < count; i++)
        fill(&packets[i], i ? &packets[i - 1] : &none);
    size_t size;
    const void *encoded = pack_encode(encoder, effort, packets, count, &size);
    CHECK(encoded && size <= sizeof payload);
    memcpy(payload, encoded, size);
    memset(decoded, 0x5a, sizeof decoded);
    CHECK(pack_decode(decoder, payload, size, decoded, count));
    CHECK(memcmp(decoded, packets, count * sizeof *packets) == 0);
    CHECK(decoded[count].packet_size == 0x5a5a);
    return size;
}

static void check_damage_is_refused(size_t size, size_t count)
{
    CHECK(!pack_decode(decoder, payload, size, decoded, count - 1));
    CHECK(!pack_decode(decoder, payload, size, decoded, count + 1));
    CHECK(!pack_decode(decoder, payload, size + 1, decoded, count));
    for (size_t i = 0; i < size; i++) {
        CHECK(!pack_decode(decoder, payload, i, decoded, count));
        uint8_t change = (uint8_t)(1 << random_word() % 8);
        payload[i] ^= change;
        CHECK(!pack_decode(decoder, payload, size, decoded, count));
        payload[i] ^= change;
    }
    CHECK(pack_decode(decoder, payload, size, decoded, count));
}

int main(void)
{
    static const struct {
        const char *name;
        void (*fill)(Heap_packet *, const Heap_packet *);
    } kinds[] = {{"noise", fill_with_noise},     {"zeros", fill_with_zeros},
                 {"ones", fill_with_ones},       {"edges", fill_with_edges},
                 {"returns", fill_with_returns}, {"churn", fill_like_churn}};
    encoder = pack_codec_create();
    decoder = pack_codec_create();
    CHECK(encoder && decoder);
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        at = kinds[kind].name;
        for (effort = PACK_THOROUGHLY; effort <= PACK_QUICKLY; effort++) {
            for (size_t count = 1; count < 300; count += 1 + count / 16)
                round_trip(kinds[kind].fill, count);
            for (int round = 0; round < 20; round++)
                round_trip(kinds[kind].fill, FULL);
            check_damage_is_refused(round_trip(kinds[kind].fill, 150), 150);
        }
    }
    at = "sizes";
    effort = PACK_THOROUGHLY;
    size_t thorough = round_trip(fill_like_churn, FULL);
    effort = PACK_QUICKLY;
    size_t quick = round_trip(fill_like_churn, FULL);
    CHECK(thorough < quick && quick + sizeof(struct exp_packed_chunk) <= (size_t)4 * FULL);
    size_t size;
    CHECK(!pack_encode(encoder, effort, packets, 0, &size));
    CHECK(!pack_encode(encoder, effort, packets, FULL + 1, &size));
    pack_codec_destroy(encoder);
    pack_codec_destroy(decoder);
    return 0;
}
