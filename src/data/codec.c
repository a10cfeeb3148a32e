#include "data/codec.h"

#include "data/key_cell.h"

VONK__INLINE bool is_word(const vonk__type *type, const vonk__step *step)
{
    return step->leaf == NULL && step->size == sizeof(uint64_t) && !type->plain;
}

typedef struct writer {
    uint8_t *out;
    size_t room, size;
} writer;

VONK__INLINE void put_bytes(writer *to, const void *bytes, size_t size)
{
    if (VONK__LIKELY(to->size + size <= to->room)) vonk__move(to->out + to->size, bytes, size);
    to->size += size;
}

VONK__INLINE void put_count(writer *to, uint64_t count)
{
    for (; VONK__UNLIKELY(count >= 0x80); count >>= 7)
        put_bytes(to, &(uint8_t){(uint8_t)(count | 0x80)}, 1);
    put_bytes(to, &(uint8_t){(uint8_t)count}, 1);
}

VONK__INLINE void put_string(writer *to, const void *bytes, size_t size)
{
    enum { SHORT = 16 };
    put_count(to, size);
    /* Copying a fixed size avoids a branch on the size; what follows overwrites the excess. */
    if (size - 1 < SHORT && to->size + SHORT <= to->room && vonk__may_read_ahead(bytes, SHORT)) {
        memcpy(to->out + to->size, bytes, SHORT);
        to->size += size;
    } else {
        put_bytes(to, bytes, size);
    }
}

VONK__INLINE void put_word(writer *to, uint64_t word)
{
    size_t size = vonk__bytes_used(word);
    put_count(to, size);
    if (to->size + sizeof word <= to->room)
        memcpy(to->out + to->size, &word, sizeof word);
    else if (to->size + size <= to->room)
        memcpy(to->out + to->size, &(uint64_t){word}, size);
    to->size += size;
}

static writer put_leaf(writer to, const vonk__type *leaf, const void *record);

VONK__INLINE void put_record(writer *to, const vonk__type *type, const uint8_t *record)
{
    const vonk__step *step = type->steps.items;
    for (const vonk__step *end = step + type->steps.count; step < end; step++) {
        const vonk__list *at = (const void *)(record + step->offset);
        if (is_word(type, step))
            put_word(to, vonk__load64(at));
        else if (step->leaf == NULL)
            put_bytes(to, at, step->size);
        else if (vonk__is_string(step->leaf))
            put_string(to, at->items, at->count);
        else
            *to = put_leaf(*to, step->leaf, at);
    }
}

/* The writer goes by value, so that callers can keep theirs in registers. */
static writer put_leaf(writer to, const vonk__type *leaf, const void *record)
{
    if (leaf->kind == VONK_KIND_FOREIGN) {
        vonk__span bytes = leaf->foreign->encode(*(void *const *)record);
        put_string(&to, bytes.data, bytes.size);
        return to;
    }
    const vonk__type *item = leaf->item.type;
    vonk__column items = vonk__items_of(leaf, record);
    if (leaf->kind != VONK_KIND_ARRAY) put_count(&to, items.count);
    if (leaf->kind == VONK_KIND_LIST && item->plain) {
        static const uint8_t zeros[32];
        put_bytes(&to, zeros, -((uintptr_t)to.out + to.size) & (item->align - 1) & 7);
        put_bytes(&to, items.data, items.count * item->size);
        return to;
    }
    for (size_t i = 0; i < items.count; i++)
        put_record(&to, item, vonk__cell(items, i));
    return to;
}

size_t vonk__encode(const vonk__type *type, const void *record, uint8_t *out, size_t room)
{
    writer to = {out, room, 0};
    put_record(&to, type, record);
    return to.size;
}

typedef struct decoder {
    const uint8_t *end;
    vonk__arena *arena;
    vonk_error *err;
    vonk_status failure;
} decoder;

/* Each of these returns where the next part starts, or NULL. */

VONK__INLINE const uint8_t *get_count(const uint8_t *at, const uint8_t *end, size_t *count)
{
    if (VONK__LIKELY(at < end && *at < 0x80)) {
        *count = *at++;
    } else {
        vonk__reader in = {at, (size_t)(end - at), false};
        *count = vonk__get_uint(&in);
        at = in.failed ? NULL : in.at;
    }
    return at != NULL && *count <= (size_t)(end - at) ? at : NULL;
}

VONK__INLINE const uint8_t *get_string(const uint8_t *at, const uint8_t *end, vonk__list *text)
{
    size_t size;
    if ((at = get_count(at, end, &size)) == NULL) return NULL;
    *text = (vonk__list){at, size};
    return at + size;
}

VONK__INLINE const uint8_t *get_word(const uint8_t *at, const uint8_t *end, void *out)
{
    vonk__list bytes;
    const uint8_t *next = get_string(at, end, &bytes);
    if (next == NULL || bytes.count - 1 >= sizeof(uint64_t)) return NULL;
    if (end - at > (ptrdiff_t)sizeof(uint64_t)) {
        uint64_t word = vonk__load64(bytes.items) & UINT64_MAX >> (64 - 8 * bytes.count);
        memcpy(out, &word, sizeof word);
    } else {
        memcpy(memset(out, 0, sizeof(uint64_t)), bytes.items, bytes.count);
    }
    return next;
}

static const uint8_t *get_leaf(decoder *d, const uint8_t *at, const vonk__type *leaf, void *out);

VONK__INLINE const uint8_t *get_step(decoder *d, const uint8_t *at, const uint8_t *end,
                                     const vonk__type *type, const vonk__step *step, void *out)
{
    if (is_word(type, step)) return get_word(at, end, out);
    if (step->leaf != NULL)
        return vonk__is_string(step->leaf) ? get_string(at, end, out)
                                           : get_leaf(d, at, step->leaf, out);
    if (step->size > (size_t)(end - at)) return NULL;
    vonk__move(out, at, step->size);
    return at + step->size;
}

VONK__INLINE const uint8_t *get_records(decoder *d, const uint8_t *at, const vonk__type *type,
                                        uint8_t *out, size_t count)
{
    const uint8_t *end = d->end;
    const vonk__step *first = type->steps.items, *last = first + type->steps.count;
    size_t stride = type->size;
    for (; count > 0; count--, out += stride)
        for (const vonk__step *step = first; step < last; step++)
            if ((at = get_step(d, at, end, type, step, out + step->offset)) == NULL) return NULL;
    return at;
}

static const uint8_t *get_object(decoder *d, const uint8_t *at, const vonk__type *leaf, void **out)
{
    vonk__list bytes;
    if ((at = get_string(at, d->end, &bytes)) == NULL) return NULL;
    *out = leaf->foreign->decode((vonk__span){bytes.items, bytes.count});
    if (*out != NULL) return at;
    d->failure = vonk__type_check(leaf, d->err);
    return NULL;
}

static const uint8_t *get_leaf(decoder *d, const uint8_t *at, const vonk__type *leaf, void *out)
{
    if (leaf->kind == VONK_KIND_FOREIGN) return get_object(d, at, leaf, out);
    const vonk__type *item = leaf->item.type;
    size_t count = leaf->length;
    if (leaf->kind != VONK_KIND_ARRAY && (at = get_count(at, d->end, &count)) == NULL) return NULL;
    uint8_t *items = (uint8_t *)out + leaf->item.offset;
    if (leaf->kind == VONK_KIND_OPTIONAL) {
        if (count > 1) return NULL;
        memset(out, 0, leaf->size);
        *(bool *)out = count;
    } else if (leaf->kind == VONK_KIND_LIST && item->plain) {
        size_t skip = -(uintptr_t)at & (item->align - 1);
        if (skip + count * item->size > (size_t)(d->end - at)) return NULL;
        *(vonk__list *)out = (vonk__list){at + skip, count};
        return at + skip + count * item->size;
    } else if (leaf->kind == VONK_KIND_LIST) {
        items = vonk__arena_alloc(d->arena, count * item->size, item->align, d->err);
        if (items == NULL) return d->failure = VONK_ENOMEM, NULL;
        if (item->foreign != NULL) memset(items, 0, count * item->size);
        *(vonk__list *)out = (vonk__list){items, count};
    }
    return get_records(d, at, item, items, count);
}

vonk_status vonk__decode(const vonk__type *type, vonk__reader *in, void *out, size_t count,
                         vonk__arena *arena, vonk_error *err)
{
    if (count == 0) return VONK_OK;
    /* Zeroed first, so that records decoded in part can be dropped. */
    if (type->foreign != NULL) memset(out, 0, count * type->size);
    decoder d = {in->left > 0 ? in->at + in->left : NULL, arena, err, VONK_OK};
    const uint8_t *next = in->left > 0 ? get_records(&d, in->at, type, out, count) : NULL;
    if (next != NULL) {
        *in = (vonk__reader){next, (size_t)(d.end - next), false};
        return VONK_OK;
    }
    *in = (vonk__reader){.failed = true};
    vonk__drop(type, (vonk__column){out, type->size, count});
    memset(out, 0, count * type->size);
    if (d.failure != VONK_OK) return d.failure;
    return vonk__fail(err, VONK_ECORRUPT, "the bytes are not records of type %s", type->text);
}
