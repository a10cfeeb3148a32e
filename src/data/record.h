/* What can be done to records of any type. Whoever copies or decodes a record that holds foreign
 * objects owns a reference to each, and drops it. */
#pragma once

#include "data/arena.h"
#include "data/type.h"

#define VONK__INLINE static inline __attribute__((always_inline))

/* `count` values, `stride` bytes apart: a batch's records, or one field of each. */
typedef struct vonk__column {
    const uint8_t *data;
    size_t stride, count;
} vonk__column;

VONK__INLINE const void *vonk__cell(vonk__column column, size_t row)
{
    return column.data + row * column.stride;
}

/* Keys. All NaNs are one key, which sorts last, and -0.0 equals 0.0. Strings sort by their bytes,
 * structs and lists field by field, and an absent value first. */
uint64_t vonk__hash(const vonk__type *type, const void *record);
bool vonk__equal(const vonk__type *type, const void *a, const void *b);
int vonk__compare(const vonk__type *type, const void *a, const void *b);

/* A key's order is a series of words, so that sorting rarely has to look at the key. Each has a
 * class, and is compared only with words of that class. */
enum {
    VONK__NO_WORDS, /* The rest of the key needs vonk__compare(). */
    VONK__NO_MORE,  /* Keys whose earlier words are equal are equal. */
    VONK__WORD,     /* They are ordered by this one. Foreign keys also have the classes above. */
};
/* Returns the word's class. */
unsigned vonk__key_word(const vonk__type *type, const void *record, size_t depth, uint64_t *word);
/* The first word of each of one or more keys. Returns their class, or 0 if they share none. */
unsigned vonk__first_words(const vonk__type *type, vonk__column keys, uint64_t *words);

/* Orders as the number does, with both zeros alike and every NaN alike and last. */
VONK__INLINE uint64_t vonk__real_word(double number)
{
    uint64_t bits;
    memcpy(&bits, &(double){number + 0.0}, sizeof bits);
    return __builtin_isnan(number) ? UINT64_MAX : bits ^ (-(bits >> 63) | 1ULL << 63);
}

/* Make a record independent of where it came from: move its views into `arena` and retain its
 * objects. After a failure it holds no objects. */
vonk_status vonk__own(const vonk__type *type, void *record, vonk__arena *arena, vonk_error *err);
/* Copy a column to `out`, densely, and own the copies. After a failure none holds objects. */
vonk_status vonk__copy(const vonk__type *type, vonk__column from, void *out, vonk__arena *arena,
                       vonk_error *err);
/* Drop the objects in a column of owned records. */
void vonk__drop(const vonk__type *type, vonk__column records);
/* Estimate, from a sample, the memory behind a column's foreign objects. */
uint64_t vonk__foreign_bytes(const vonk__type *type, vonk__column records);

/* Ask for the strings and objects of records that point all over memory, before they are read. */
void vonk__prefetch_behind(const vonk__type *type, vonk__column records);

/* Copy `size` bytes of each value to `out`, shallowly: row `rows[i]` for i below `from.count`, or
 * without `rows`, each in turn. */
void vonk__gather(void *out, size_t out_stride, vonk__column from, const uint32_t *rows,
                  size_t size);

/* Write the record as text: (word,3) for structs, [1,2] for lists, Some(1) or None. Like
 * snprintf, returns the size it needs, and writes only within `room`. Adds no NUL. */
size_t vonk__print(const vonk__type *type, const void *record, char *out, size_t room);

/* The powers of ten that a double and a uint64_t both hold exactly. */
extern const uint64_t vonk__tens[19];

/* A number of any width, widened. */
VONK__INLINE int64_t vonk__load_int(const vonk__type *type, const void *record)
{
    if (VONK__LIKELY(type->size == sizeof(int64_t))) return *(const int64_t *)record;
    if (type->size == sizeof(int32_t)) return *(const int32_t *)record;
    return type->size == sizeof(int16_t) ? *(const int16_t *)record : *(const int8_t *)record;
}
uint64_t vonk__load_uint(const vonk__type *type, const void *record);
double vonk__load_double(const vonk__type *type, const void *record); /* Integers too. */

/* The items of an array, a list or an optional, which has one or none. */
VONK__INLINE vonk__column vonk__items_of(const vonk__type *type, const void *record)
{
    vonk__column items = {(const uint8_t *)record + type->item.offset, type->item.type->size,
                          type->length};
    if (type->kind == VONK_KIND_OPTIONAL) items.count = *(const uint8_t *)record != 0;
    if (type->kind != VONK_KIND_LIST) return items;
    const vonk__list *list = record;
    return (vonk__column){list->items, items.stride, list->count};
}

/* Where a record's first string lies, or NULL if it has none outside of lists. */
static inline const vonk__step *vonk__first_string(const vonk__type *type)
{
    VONK__EACH (step, &type->steps)
        if (step->leaf != NULL && vonk__is_string(step->leaf)) return step;
    return NULL;
}

/* A small foreign object is a header and a value, which often straddle two cache lines. */
VONK__INLINE void vonk__prefetch_object(const void *object)
{
    __builtin_prefetch(object);
    __builtin_prefetch((const void *)((uintptr_t)object + 56));
}

/* memcpy for short runs of bytes, where the call would cost more than the copy. */
VONK__INLINE void vonk__move(void *to, const void *from, size_t size)
{
    char *out = to;
    const char *in = from;
    if (VONK__LIKELY(size - 8 <= 8)) {
        memcpy(out, in, 8);
        memcpy(out + size - 8, in + size - 8, 8);
    } else if (size > 32) {
        memcpy(out, in, size);
    } else if (size > 16) {
        memcpy(out, in, 16);
        memcpy(out + size - 16, in + size - 16, 16);
    } else if (size >= 4) {
        memcpy(out, in, 4);
        memcpy(out + size - 4, in + size - 4, 4);
    } else if (size > 0) {
        out[0] = in[0];
        out[size / 2] = in[size / 2];
        out[size - 1] = in[size - 1];
    }
}

/* Run `statement` with `name` set to `size`, as a constant for the common sizes of a record, so
 * that the compiler specialises the copies in it. */
#define VONK__WITH_SIZE(name, size, statement)              \
    do {                                                    \
        switch (size) {                                     \
            VONK__SIZE_CASE(case 1, name, 1, statement)     \
            VONK__SIZE_CASE(case 4, name, 4, statement)     \
            VONK__SIZE_CASE(case 8, name, 8, statement)     \
            VONK__SIZE_CASE(case 16, name, 16, statement)   \
            VONK__SIZE_CASE(case 24, name, 24, statement)   \
            VONK__SIZE_CASE(case 32, name, 32, statement)   \
            VONK__SIZE_CASE(default, name, size, statement) \
        }                                                   \
    } while (0)
#define VONK__SIZE_CASE(label, name, size, statement) \
    label : {                                         \
        const size_t name = (size);                   \
        statement;                                    \
        break;                                        \
    }
