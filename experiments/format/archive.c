#include "experiments/format/archive.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { HASH_DIGITS = 11, CRC_POLYNOMIAL = 0x807 };

static uint64_t crc64(const char *text, size_t length)
{
    uint64_t crc = 0;
    for (size_t i = 0; i < length; i++) {
        crc ^= (uint64_t)(unsigned char)text[i] << 56;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc << 1) ^ (crc >> 63 ? CRC_POLYNOMIAL : 0);
    }
    return crc;
}

bool exp_archive_name(const char *path, char name[EXP_ARCHIVE_NAME_SIZE])
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    const char *slash = strrchr(path, '/');
    const char *base = slash ? slash + 1 : path;
    uint64_t crc = crc64(path, (size_t)(base - path));
    char hash[HASH_DIGITS + 1] = "";
    for (int i = 0; i < HASH_DIGITS; i++, crc >>= 6)
        hash[i] = digits[crc & 63];
    return snprintf(name, EXP_ARCHIVE_NAME_SIZE, "%s_%s", base, hash) < EXP_ARCHIVE_NAME_SIZE;
}

bool exp_archive_build_name(const char *path, const char *build_id, uint64_t file_size,
                            int64_t mtime, char name[EXP_ARCHIVE_NAME_SIZE])
{
    if (!exp_archive_name(path, name))
        return false;
    size_t used = strlen(name);
    size_t room = EXP_ARCHIVE_NAME_SIZE - used;
    if (!build_id || !*build_id)
        return (size_t)snprintf(name + used, room, ".%" PRIu64 "-%" PRId64, file_size, mtime) <
               room;
    /* The ID comes from a file, and must not lead out of the directory. */
    if (build_id[strspn(build_id, "0123456789abcdefABCDEF")] != '\0')
        return false;
    return (size_t)snprintf(name + used, room, ".%s", build_id) < room;
}
