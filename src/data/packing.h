/* Plain records without the high zero bytes of their 64-bit words. Most integers are small, so this
 * often halves a shuffle, and costs less than touching the memory that it saves.
 *
 *     | `count` rows: the low bytes of each word | for each word, how many bytes that is (1 to 8) |
 */
#pragma once

#include "data/record.h"

enum { VONK__MOST_PACKED_WORDS = 8 };

typedef struct vonk__packing {
    size_t words, row_size;
    uint8_t widths[VONK__MOST_PACKED_WORDS];
} vonk__packing;

/* Pack `count` records where they lie, if their type allows it and it pays. Returns their size. */
size_t vonk__pack(const vonk__type *type, uint8_t *records, size_t count);
/* Read the widths that end `packed`. False unless it is `count` packed records of that type. */
bool vonk__packing_read(vonk__packing *packing, const vonk__type *type, vonk__span packed,
                        size_t count);
void vonk__unpack(const vonk__packing *packing, const uint8_t *rows, size_t count, uint8_t *out);

/* For tests: use the portable code, whatever the processor can do. */
void vonk__packing_force_portable(bool portable);
