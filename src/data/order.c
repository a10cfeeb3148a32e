/* Hashing, equality and order of keys. */
#include <xxhash.h>

#include "data/key_cell.h"
#include "data/record.h"

static uint64_t number_word(const vonk__type *type, const void *record)
{
    if (type->kind == VONK_KIND_FLOAT) return vonk__real_word(vonk__load_double(type, record));
    if (type->kind == VONK_KIND_INT) return (uint64_t)vonk__load_int(type, record) ^ 1ULL << 63;
    return vonk__load_uint(type, record);
}

static uint64_t hash_bytes(const void *bytes, size_t size)
{
    if (size > VONK__SHORT_STRING) return XXH3_64bits(bytes, size);
    return vonk__cell_hash(vonk__short_cell(bytes, size));
}

static uint64_t hash_leaf(const vonk__type *type, const void *record)
{
    if (type->kind == VONK_KIND_FLOAT) return number_word(type, record);
    if (type->kind == VONK_KIND_FOREIGN)
        return (uint64_t)type->foreign->hash(*(void *const *)record);
    const vonk__list *view = record;
    if (vonk__is_string(type)) return hash_bytes(view->items, view->count);
    vonk__column items = vonk__items_of(type, record);
    if (type->item.type->exact) return hash_bytes(items.data, items.count * items.stride);
    uint64_t hash = items.count;
    for (size_t i = 0; i < items.count; i++)
        hash = vonk__cell_hash(
            (vonk__key_cell){hash, vonk__hash(type->item.type, vonk__cell(items, i))});
    return hash;
}

uint64_t vonk__hash(const vonk__type *type, const void *record)
{
    uint64_t hash = 0;
    VONK__EACH (step, &type->key_steps) {
        const void *at = (const uint8_t *)record + step->offset;
        uint64_t part = step->leaf ? hash_leaf(step->leaf, at) : hash_bytes(at, step->size);
        hash = vonk__cell_hash((vonk__key_cell){hash, part});
    }
    return hash;
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
    if (size == sizeof(uint64_t)) return memcmp(a, b, sizeof(uint64_t)) == 0;
    return size == 0 || memcmp(a, b, size) == 0;
}

static bool equal_leaves(const vonk__type *type, const void *a, const void *b)
{
    if (type->kind == VONK_KIND_FLOAT) return number_word(type, a) == number_word(type, b);
    if (type->kind == VONK_KIND_FOREIGN)
        return type->foreign->equal(*(void *const *)a, *(void *const *)b);
    if (vonk__is_string(type)) {
        const vonk__list *x = a, *y = b;
        return x->count == y->count && same_bytes(x->items, y->items, x->count);
    }
    vonk__column x = vonk__items_of(type, a), y = vonk__items_of(type, b);
    if (x.count != y.count) return false;
    if (type->item.type->exact) return same_bytes(x.data, y.data, x.count * x.stride);
    for (size_t i = 0; i < x.count; i++)
        if (!vonk__equal(type->item.type, vonk__cell(x, i), vonk__cell(y, i))) return false;
    return true;
}

bool vonk__equal(const vonk__type *type, const void *a, const void *b)
{
    VONK__EACH (step, &type->key_steps) {
        const void *x = (const uint8_t *)a + step->offset, *y = (const uint8_t *)b + step->offset;
        if (!(step->leaf ? equal_leaves(step->leaf, x, y) : same_bytes(x, y, step->size)))
            return false;
    }
    return true;
}

static int order_of(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_strings(const vonk__list *a, const vonk__list *b)
{
    size_t shared = VONK__MIN(a->count, b->count);
    int order = shared == 0 ? 0 : memcmp(a->items, b->items, shared);
    return order != 0 ? (order > 0) - (order < 0) : order_of(a->count, b->count);
}

int vonk__compare(const vonk__type *type, const void *a, const void *b)
{
    if (type->kind <= VONK_KIND_FLOAT) return order_of(number_word(type, a), number_word(type, b));
    if (vonk__is_string(type)) return compare_strings(a, b);
    if (type->kind == VONK_KIND_FOREIGN)
        return type->foreign->compare(*(void *const *)a, *(void *const *)b);
    int order = 0;
    if (type->kind == VONK_KIND_STRUCT) {
        for (const vonk__field *f = type->fields; order == 0 && f < type->fields + type->length;
             f++)
            order = vonk__compare(f->type, (const uint8_t *)a + f->offset,
                                  (const uint8_t *)b + f->offset);
        return order;
    }
    vonk__column x = vonk__items_of(type, a), y = vonk__items_of(type, b);
    for (size_t i = 0; order == 0 && i < VONK__MIN(x.count, y.count); i++)
        order = vonk__compare(type->item.type, vonk__cell(x, i), vonk__cell(y, i));
    return order != 0 ? order : order_of(x.count, y.count);
}

/* Each part of the key that lies before word `*depth` takes its words off `*depth`. */
static unsigned find_word(const vonk__type *type, const uint8_t *record, size_t *depth,
                          uint64_t *word)
{
    if (type->kind == VONK_KIND_STRUCT) {
        unsigned found = VONK__NO_MORE;
        for (uint32_t i = 0; found == VONK__NO_MORE && i < type->length; i++)
            found = find_word(type->fields[i].type, record + type->fields[i].offset, depth, word);
        return found;
    }
    if (type->kind <= VONK_KIND_FLOAT) {
        if ((*depth)-- > 0) return VONK__NO_MORE;
        *word = number_word(type, record);
        return VONK__WORD;
    }
    if (vonk__is_string(type)) {
        const vonk__list *text = (const void *)record;
        return vonk__string_word_at(text->items, text->count, depth, word);
    }
    return VONK__NO_WORDS;
}

unsigned vonk__key_word(const vonk__type *type, const void *record, size_t depth, uint64_t *word)
{
    *word = 0;
    if (type->kind == VONK_KIND_FOREIGN)
        return type->foreign->word(*(void *const *)record, depth, word);
    return find_word(type, record, &depth, word);
}

unsigned vonk__first_words(const vonk__type *type, vonk__column keys, uint64_t *words)
{
    while (type->kind == VONK_KIND_STRUCT)
        type = type->fields[0].type;
    if (vonk__is_string(type)) {
        for (size_t i = 0; i < keys.count; i++) {
            const vonk__list *text = vonk__cell(keys, i);
            words[i] = vonk__string_word(text->items, text->count);
        }
    } else if (type->kind == VONK_KIND_INT && type->size == sizeof(int64_t)) {
        for (size_t i = 0; i < keys.count; i++)
            words[i] = vonk__load64(vonk__cell(keys, i)) ^ 1ULL << 63;
    } else if (vonk__is_double(type)) {
        for (size_t i = 0; i < keys.count; i++)
            words[i] = vonk__real_word(*(const double *)vonk__cell(keys, i));
    } else {
        unsigned shared = vonk__key_word(type, keys.data, 0, words);
        for (size_t i = 1; shared != VONK__NO_WORDS && i < keys.count; i++)
            if (vonk__key_word(type, vonk__cell(keys, i), 0, &words[i]) != shared) return 0;
        return shared;
    }
    return VONK__WORD;
}
