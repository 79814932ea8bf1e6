/* The keys of frames and stacks. They are trusted without a comparison, as the core's are. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    uint64_t turned = (hash << 31 | hash >> 33) * UINT64_C(0x9e3779b97f4a7c15);
    unsigned __int128 product = (unsigned __int128)((turned + 1) ^ word) * 0xd6e8feb86659fd93U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
    uint64_t word = 0;
    hash = hash_word(hash, length);
    if (length < sizeof word) {
        for (size_t i = 0; i < length; i++)
            word = word << 8 | (unsigned char)bytes[i];
        return hash_word(hash, word);
    }
    const char *last = bytes + length - sizeof word;
    for (; bytes < last; bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_word(hash, word);
    }
    memcpy(&word, last, sizeof word);
    return hash_word(hash, word);
}
