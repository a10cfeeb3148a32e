/* A key in 16 bytes, which two comparisons tell from another and one multiplication hashes.
 *
 *     short string:  | up to 15 bytes, then zeros | size |
 */
#pragma once

#include "data/record.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "cells and frames are little-endian");

enum { VONK__SHORT_STRING = 15 };

typedef struct vonk__key_cell {
    uint64_t low, high;
} vonk__key_cell;

VONK__INLINE uint64_t vonk__load64(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Without the high zero bytes, but at least one. */
VONK__INLINE size_t vonk__bytes_used(uint64_t word)
{
    return (71 - (size_t)__builtin_clzll(word | 1)) / 8;
}

VONK__INLINE uint64_t vonk__fold_product(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

VONK__INLINE uint64_t vonk__cell_hash(vonk__key_cell cell)
{
    return vonk__fold_product(cell.low ^ 0x243f6a8885a308d3ULL, cell.high ^ 0x9e3779b97f4a7c15ULL);
}

/* Whether `size` bytes from `bytes` lie in one page, so that they can be read if the first can. */
VONK__INLINE bool vonk__may_read_ahead(const void *bytes, size_t size)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return (void)bytes, (void)size, false;
#else
    return ((uintptr_t)bytes & 4095) <= 4096 - size;
#endif
}

/* Reading a fixed 16 bytes and masking them avoids a branch on the size, which words of a text
 * would mispredict. */
VONK__INLINE vonk__key_cell vonk__short_cell(const void *bytes, size_t size)
{
    static const uint8_t masks[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255, 255};
    uint8_t copy[16];
    const uint8_t *at = bytes, *mask = masks + 16 - size;
    if (VONK__UNLIKELY(size == 0 || !vonk__may_read_ahead(bytes, sizeof copy))) {
        memset(copy, 0, sizeof copy);
        if (size > 0) memcpy(copy, bytes, size);
        at = copy;
    }
    return (vonk__key_cell){vonk__load64(at) & vonk__load64(mask),
                            (vonk__load64(at + 8) & vonk__load64(mask + 8)) | (uint64_t)size << 56};
}

enum { VONK__WORD_BYTES = 7 };

/* A word of a string's order (record.h): seven of its bytes, then how many of them there are, or 8
 * if more follow. */
VONK__INLINE uint64_t vonk__string_word(const uint8_t *bytes, size_t left)
{
    if (left > VONK__WORD_BYTES) return __builtin_bswap64(vonk__load64(bytes) << 8) << 8 | 8;
    return __builtin_bswap64(vonk__short_cell(bytes, left).low) | left;
}

/* Its word number `*depth`. If it has no such word, its own are taken off `*depth`. */
VONK__INLINE unsigned vonk__string_word_at(const uint8_t *bytes, size_t size, size_t *depth,
                                           uint64_t *word)
{
    size_t words = VONK__MAX((size + VONK__WORD_BYTES - 1) / VONK__WORD_BYTES, 1);
    if (*depth >= words) return *depth -= words, VONK__NO_MORE;
    size_t skip = *depth * VONK__WORD_BYTES;
    *word = size > 0 ? vonk__string_word(bytes + skip, size - skip) : 0;
    return VONK__WORD;
}
