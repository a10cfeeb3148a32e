#include "data/keys.h"

#include <xxhash.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/random.h"
#include "data/key_cell.h"

enum { BUCKET = 4, FIRST_SLOTS = 64, PASS = 1024, LAG = 64, QUICK_GROWTH_BELOW = 1 << 18 };
enum { CACHED_BYTES = 512 << 10 };
static const uint32_t MOST_KEYS = 1U << 30;
/* In the top byte of a string's cell, where a short string has its size. */
static const uint64_t LONG_STRING = 0xffULL << 56;

/* Run `statement` with `name` set to the shape as a constant. */
#define WITH_SHAPE(name, shape, statement)                \
    do {                                                  \
        switch (shape) {                                  \
            SHAPE_CASE(name, VONK__KEY_WORD, statement)   \
            SHAPE_CASE(name, VONK__KEY_WIDE, statement)   \
            SHAPE_CASE(name, VONK__KEY_STRING, statement) \
            SHAPE_CASE(name, VONK__KEY_REAL, statement)   \
            SHAPE_CASE(name, VONK__KEY_ANY, statement)    \
        }                                                 \
    } while (0)
#define SHAPE_CASE(name, shape, statement)  \
    case shape: {                           \
        const vonk__key_shape name = shape; \
        statement;                          \
        break;                              \
    }

/* The keys of one pass, ready to be looked up. */
typedef struct probes {
    vonk__column keys;
    vonk__key_cell cells[PASS];
    uint64_t hashes[PASS];
} probes;

static vonk__key_shape shape_of(const vonk__type *type)
{
    if (vonk__is_string(type)) return VONK__KEY_STRING;
    if (vonk__is_double(type)) return VONK__KEY_REAL;
    if (!type->exact || type->size > sizeof(vonk__key_cell)) return VONK__KEY_ANY;
    return type->size <= sizeof(uint64_t) ? VONK__KEY_WORD : VONK__KEY_WIDE;
}

/* Whether the key cannot be told from its cell, and so follows it. */
VONK__INLINE bool follows_cell(vonk__key_shape shape)
{
    return shape == VONK__KEY_REAL || shape == VONK__KEY_ANY;
}

VONK__INLINE size_t cell_size(vonk__key_shape shape)
{
    bool one_word = shape == VONK__KEY_WORD || follows_cell(shape);
    return one_word ? sizeof(uint64_t) : sizeof(vonk__key_cell);
}

static vonk__key_cell odd_cell(const void *key, size_t size)
{
    vonk__key_cell cell = {0};
    vonk__move(&cell, key, VONK__MIN(size, sizeof cell));
    return cell;
}

/* A long string's cell gets its pointer only when it is stored. */
VONK__INLINE vonk__key_cell cell_of(vonk__key_shape shape, const vonk__type *type, const void *key)
{
    const vonk__list *text = key;
    if (shape == VONK__KEY_ANY && type->kind == VONK_KIND_FOREIGN)
        return (vonk__key_cell){(uint64_t)type->foreign->hash(*(void *const *)key), 0};
    if (shape == VONK__KEY_ANY) return (vonk__key_cell){vonk__hash(type, key), 0};
    if (shape == VONK__KEY_REAL) return (vonk__key_cell){vonk__real_word(*(const double *)key), 0};
    if (shape == VONK__KEY_STRING) {
        if (VONK__LIKELY(text->count <= VONK__SHORT_STRING))
            return vonk__short_cell(text->items, text->count);
        return (vonk__key_cell){0, XXH3_64bits(text->items, text->count) | LONG_STRING};
    }
    if (type->size != cell_size(shape)) return odd_cell(key, type->size);
    return (vonk__key_cell){vonk__load64(key),
                            shape == VONK__KEY_WIDE ? vonk__load64((const char *)key + 8) : 0};
}

VONK__INLINE vonk__key_cell stored_cell(vonk__key_shape shape, const uint8_t *entry)
{
    bool two_words = cell_size(shape) == sizeof(vonk__key_cell);
    return (vonk__key_cell){vonk__load64(entry), two_words ? vonk__load64(entry + 8) : 0};
}

VONK__INLINE bool is_long(vonk__key_shape shape, vonk__key_cell cell)
{
    return shape == VONK__KEY_STRING && cell.high >= LONG_STRING;
}

/* A long string is stored as its size and then its bytes. */
VONK__INLINE vonk__list long_string(vonk__key_cell cell)
{
    const size_t *size = (const size_t *)(uintptr_t)cell.low;
    return (vonk__list){size + 1, *size};
}

VONK__INLINE void *object_in(const uint8_t *entry)
{
    return (void *)(uintptr_t)vonk__load64(entry + sizeof(uint64_t));
}

VONK__INLINE bool matches(vonk__key_shape shape, const vonk__type *type, const uint8_t *entry,
                          vonk__key_cell cell, const void *key)
{
    vonk__key_cell stored = stored_cell(shape, entry);
    if (shape == VONK__KEY_ANY && type->kind == VONK_KIND_FOREIGN)
        return stored.low == cell.low &&
               type->foreign->equal(object_in(entry), *(void *const *)key);
    if (shape == VONK__KEY_ANY) return stored.low == cell.low && vonk__equal(type, entry + 8, key);
    if (VONK__LIKELY(!is_long(shape, cell)))
        return ((stored.low ^ cell.low) | (stored.high ^ cell.high)) == 0;
    if (stored.high != cell.high) return false;
    const vonk__list have = long_string(stored), *want = key;
    return have.count == want->count && memcmp(have.items, want->items, have.count) == 0;
}

/* One bit for each slot of the bucket that equals `wanted` in the bits of `under`. */
VONK__INLINE unsigned slots_like(const uint32_t *bucket, uint32_t under, uint32_t wanted)
{
#ifdef __SSE2__
    __m128i slots = _mm_and_si128(_mm_load_si128((const void *)bucket), _mm_set1_epi32((int)under));
    return (unsigned)_mm_movemask_ps((__m128)_mm_cmpeq_epi32(slots, _mm_set1_epi32((int)wanted)));
#else
    unsigned found = 0;
    for (unsigned i = 0; i < BUCKET; i++)
        found |= (unsigned)((bucket[i] & under) == wanted) << i;
    return found;
#endif
}

VONK__INLINE uint32_t *bucket_at(const vonk__keys *keys, uint64_t position)
{
    return (uint32_t *)(void *)keys->index.data + (position & keys->mask & -BUCKET);
}

/* The top bit is always set, so no tag is that of a free slot. */
VONK__INLINE uint32_t tag_of(const vonk__keys *keys, uint64_t hash)
{
    return ((uint32_t)(hash >> 32) | 1U << 31) & ~keys->mask;
}

VONK__INLINE uint8_t *entry_of(const vonk__keys *keys, uint32_t id)
{
    return keys->entries.data + id * keys->stride;
}

VONK__INLINE void index_add(const vonk__keys *keys, uint64_t hash, uint32_t id)
{
    unsigned free_slots;
    uint64_t position = hash;
    while ((free_slots = slots_like(bucket_at(keys, position), UINT32_MAX, 0)) == 0)
        position += BUCKET;
    bucket_at(keys, position)[__builtin_ctz(free_slots)] = tag_of(keys, hash) | id;
}

VONK__INLINE bool row_matches(vonk__key_shape shape, const vonk__keys *keys, const probes *p,
                              size_t row, uint32_t id)
{
    bool two_words = cell_size(shape) == sizeof(vonk__key_cell);
    vonk__key_cell cell = {p->cells[row].low, two_words ? p->cells[row].high : 0};
    return matches(shape, keys->type, entry_of(keys, id), cell, vonk__cell(p->keys, row));
}

VONK__INLINE uint32_t search(vonk__key_shape shape, const vonk__keys *keys, const probes *p,
                             size_t row)
{
    uint32_t tag = tag_of(keys, p->hashes[row]);
    for (uint64_t position = p->hashes[row];; position += BUCKET) {
        const uint32_t *bucket = bucket_at(keys, position);
        for (unsigned like = slots_like(bucket, ~keys->mask, tag); like != 0; like &= like - 1) {
            uint32_t id = bucket[__builtin_ctz(like)] & keys->mask;
            if (row_matches(shape, keys, p, row, id)) return id;
        }
        if (bucket[BUCKET - 1] == 0) return VONK__NO_KEY;
    }
}

/* The first two steps of a guess. Each prefetches what the next will read. */

VONK__INLINE void hash_row(vonk__key_shape shape, const vonk__keys *keys, probes *p,
                           const void *key, size_t row)
{
    vonk__key_cell cell = cell_of(shape, keys->type, key);
    p->cells[row].low = cell.low;
    if (cell_size(shape) == sizeof cell) p->cells[row].high = cell.high;
    p->hashes[row] = vonk__cell_hash(cell);
    __builtin_prefetch(bucket_at(keys, p->hashes[row]));
}

VONK__INLINE uint32_t likely_id(vonk__key_shape shape, const vonk__keys *keys, uint64_t hash)
{
    const uint32_t *bucket = bucket_at(keys, hash);
    unsigned like = slots_like(bucket, ~keys->mask, tag_of(keys, hash));
    uint32_t id = bucket[__builtin_ctz(like | 1U << (BUCKET - 1))] & keys->mask & -(like != 0);
    __builtin_prefetch(entry_of(keys, id));
    if (shape != VONK__KEY_WORD) __builtin_prefetch(entry_of(keys, id) + keys->stride - 1);
    return id;
}

/* A key's string that does not fit its entry is a further load away. Its size is likely that of the
 * key being looked up. */
VONK__INLINE void prefetch_text(vonk__key_shape shape, const uint8_t *entry, const uint8_t *key,
                                uint32_t offset)
{
    size_t size = ((const vonk__list *)(const void *)(key + offset))->count;
    uintptr_t text = shape == VONK__KEY_ANY ? vonk__load64(entry + sizeof(uint64_t) + offset)
                     : is_long(shape, stored_cell(shape, entry)) ? vonk__load64(entry)
                                                                 : (uintptr_t)entry;
    __builtin_prefetch((const void *)text);
    __builtin_prefetch((const void *)(text + size / 2));
    __builtin_prefetch((const void *)(text + size + sizeof size - 1));
}

/* Find most keys with no branch that depends on them: try only the first likely slot of a key's own
 * bucket. The steps run LAG rows apart, so that waiting for memory overlaps with hashing. Returns
 * how many rows are left in `unsure`, in order, for search(). */
VONK__INLINE size_t guess_rows(vonk__key_shape shape, const vonk__step *text,
                               const vonk__keys *table, probes *p, uint32_t *ids, uint16_t *unsure)
{
    const vonk__keys keys = *table; /* A copy, which the stores below cannot alias. */
    const vonk__column batch = p->keys;
    bool has_objects =
        shape == VONK__KEY_ANY && keys.type->kind == VONK_KIND_FOREIGN && keys.count > 0;
    size_t left = 0, lag = VONK__MIN(batch.count, LAG);
    for (size_t row = 0; row < batch.count + 2 * lag; row++) {
        if (row < batch.count) hash_row(shape, &keys, p, vonk__cell(batch, row), row);
        if (row - lag < batch.count) ids[row - lag] = likely_id(shape, &keys, p->hashes[row - lag]);
        size_t next = row - lag - lag / 2;
        if (has_objects && next < batch.count)
            vonk__prefetch_object(object_in(entry_of(&keys, ids[next])));
        if (text != NULL && next < batch.count)
            prefetch_text(shape, entry_of(&keys, ids[next]), vonk__cell(batch, next), text->offset);
        if (row < 2 * lag) continue;
        unsure[left] = (uint16_t)(row - 2 * lag);
        left += keys.count == 0 || !row_matches(shape, &keys, p, row - 2 * lag, ids[row - 2 * lag]);
    }
    return left;
}

/* Prefetching strings pays only if most keys have one outside their entry, and these have outgrown
 * the processor's cache. Otherwise the loop is compiled without it. */
VONK__INLINE size_t guess(vonk__key_shape shape, const vonk__keys *keys, probes *p, uint32_t *ids,
                          uint16_t *unsure)
{
    bool has_far_text = (shape == VONK__KEY_ANY || shape == VONK__KEY_STRING) && keys->count > 0 &&
                        keys->arena.bytes > CACHED_BYTES + keys->count * sizeof(uint64_t);
    return has_far_text ? guess_rows(shape, vonk__first_string(keys->type), keys, p, ids, unsure)
                        : guess_rows(shape, NULL, keys, p, ids, unsure);
}

VONK__INLINE vonk_status append(vonk__key_shape shape, vonk__keys *keys, const probes *p,
                                size_t row, vonk_error *err)
{
    vonk__key_cell cell = stored_cell(shape, (const uint8_t *)&p->cells[row]);
    const vonk__list *key = vonk__cell(p->keys, row);
    uint8_t *entry = entry_of(keys, keys->count);
    if (is_long(shape, cell)) {
        size_t *copy =
            vonk__arena_alloc(&keys->arena, sizeof *copy + key->count, sizeof *copy, err);
        if (copy == NULL) return VONK_ENOMEM;
        *copy = key->count;
        memcpy(copy + 1, key->items, key->count);
        cell.low = (uintptr_t)copy;
    }
    memcpy(entry, &cell, cell_size(shape));
    if (shape == VONK__KEY_REAL) memcpy(entry + cell_size(shape), key, sizeof(double));
    if (shape == VONK__KEY_ANY) {
        vonk__move(entry + cell_size(shape), key, keys->type->size);
        VONK__TRY(vonk__own(keys->type, entry + cell_size(shape), &keys->arena, err));
    }
    index_add(keys, p->hashes[row], keys->count++);
    return VONK_OK;
}

VONK__INLINE vonk_status add_pass(vonk__key_shape shape, vonk__keys *keys, probes *p, uint32_t *ids,
                                  vonk_error *err)
{
    uint16_t unsure[PASS];
    size_t left = guess(shape, keys, p, ids, unsure);
    memset(entry_of(keys, keys->count), 0, left * keys->stride);
    for (size_t i = 0; i < left; i++) {
        size_t row = unsure[i];
        ids[row] = search(shape, keys, p, row);
        if (ids[row] != VONK__NO_KEY) continue;
        ids[row] = keys->count | VONK__NEW_KEY;
        VONK__TRY(append(shape, keys, p, row, err));
    }
    return VONK_OK;
}

VONK__INLINE void find_pass(vonk__key_shape shape, const vonk__keys *keys, probes *p, uint32_t *ids)
{
    uint16_t unsure[PASS];
    size_t left = guess(shape, keys, p, ids, unsure);
    for (size_t i = 0; i < left; i++)
        ids[unsure[i]] = search(shape, keys, p, unsure[i]);
}

VONK__INLINE void reindex(vonk__key_shape shape, const vonk__keys *table)
{
    const vonk__keys keys = *table;
    uint64_t hashes[PASS];
    for (uint32_t first = 0; first < keys.count; first += PASS) {
        uint32_t count = VONK__MIN(keys.count - first, PASS);
        for (uint32_t i = 0; i < count; i++) {
            vonk__key_cell cell = stored_cell(shape, entry_of(&keys, first + i));
            if (is_long(shape, cell)) cell.low = 0;
            hashes[i] = vonk__cell_hash(cell);
            __builtin_prefetch(bucket_at(&keys, hashes[i]), 1);
        }
        for (uint32_t i = 0; i < count; i++)
            index_add(&keys, hashes[i], first + i);
    }
}

/* Make room for `more` keys, with the index at most half full. */
static vonk_status reserve(vonk__keys *keys, size_t more, vonk_error *err)
{
    size_t wanted = keys->count + more, slots = (size_t)keys->mask + 1;
    if (wanted > MOST_KEYS)
        return vonk__fail(err, VONK_ELIMIT, "over %u keys have the same hash", MOST_KEYS);
    VONK__TRY(
        vonk__region_need(&keys->entries, wanted * keys->stride, keys->count * keys->stride, err));
    if (2 * wanted <= slots) return VONK_OK;
    for (slots = VONK__MAX(slots, FIRST_SLOTS); slots < 2 * wanted;)
        slots *= slots < QUICK_GROWTH_BELOW && keys->count > 0 ? 4 : 2;
    VONK__TRY(vonk__region_need(&keys->index, slots * sizeof(uint32_t), 0, err));
    memset(keys->index.data, 0, slots * sizeof(uint32_t));
    keys->mask = (uint32_t)(slots - 1);
    WITH_SHAPE(shape, keys->shape, reindex(shape, keys));
    return VONK_OK;
}

static vonk__column pass_at(vonk__column batch, size_t first)
{
    return (vonk__column){vonk__cell(batch, first), batch.stride,
                          VONK__MIN(batch.count - first, PASS)};
}

vonk_status vonk__keys_add(vonk__keys *keys, vonk__column batch, uint32_t *ids, vonk_error *err)
{
    VONK__TRY(reserve(keys, batch.count, err));
    for (size_t first = 0; first < batch.count; first += PASS) {
        probes p;
        p.keys = pass_at(batch, first);
        WITH_SHAPE(shape, keys->shape, VONK__TRY(add_pass(shape, keys, &p, ids + first, err)));
    }
    return vonk__type_check(keys->type, err);
}

vonk_status vonk__keys_find(const vonk__keys *keys, vonk__column batch, uint32_t *ids,
                            vonk_error *err)
{
    if (keys->count == 0) return memset(ids, 0xff, batch.count * sizeof *ids), VONK_OK;
    for (size_t first = 0; first < batch.count; first += PASS) {
        probes p;
        p.keys = pass_at(batch, first);
        WITH_SHAPE(shape, keys->shape, find_pass(shape, keys, &p, ids + first));
    }
    return vonk__type_check(keys->type, err);
}

/* Where the key itself lies in each entry, for every shape but strings. */
static vonk__column key_column(const vonk__keys *keys, uint32_t first, size_t count)
{
    size_t offset = follows_cell(keys->shape) ? sizeof(uint64_t) : 0;
    return (vonk__column){count > 0 ? entry_of(keys, first) + offset : NULL, keys->stride, count};
}

void vonk__keys_get(const vonk__keys *keys, const uint32_t *ids, uint32_t first, size_t count,
                    void *out, size_t out_stride)
{
    if (keys->shape != VONK__KEY_STRING) {
        vonk__gather(out, out_stride, key_column(keys, first, count), ids, keys->type->size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = entry_of(keys, ids != NULL ? ids[i] : first + (uint32_t)i);
        vonk__key_cell cell = stored_cell(VONK__KEY_STRING, entry);
        *(vonk__list *)(void *)((uint8_t *)out + i * out_stride) =
            is_long(VONK__KEY_STRING, cell) ? long_string(cell)
                                            : (vonk__list){entry, cell.high >> 56};
    }
}

static size_t in_words(size_t size)
{
    return (size + 7) / 8 * 8;
}

void vonk__keys_init(vonk__keys *keys, const vonk__type *type, size_t payload_size)
{
    *keys = (vonk__keys){.type = type, .shape = shape_of(type)};
    keys->payload_offset = cell_size(keys->shape);
    if (follows_cell(keys->shape)) keys->payload_offset += in_words(type->size);
    keys->stride = keys->payload_offset + in_words(payload_size);
}

void vonk__keys_clear(vonk__keys *keys)
{
    vonk__drop(keys->type, key_column(keys, 0, keys->count));
    vonk__arena_reset(&keys->arena);
    keys->count = keys->mask = 0;
}

void vonk__keys_free(vonk__keys *keys)
{
    vonk__keys_clear(keys);
    vonk__arena_free(&keys->arena);
    vonk__region_free(&keys->index);
    vonk__region_free(&keys->entries);
}

uint64_t vonk__keys_bytes(const vonk__keys *keys)
{
    return keys->count * (keys->stride + 3 * sizeof(uint32_t)) + keys->arena.bytes +
           vonk__foreign_bytes(keys->type, key_column(keys, 0, keys->count));
}

void vonk__hash_keys(const vonk__type *type, vonk__column batch, uint64_t *hashes)
{
    WITH_SHAPE(shape, shape_of(type),
               for (size_t i = 0; i < batch.count; i++) hashes[i] =
                   vonk__cell_hash(cell_of(shape, type, vonk__cell(batch, i))));
}

/* Another language's keys go where that language's Spark would put them. */
static void lanes_by_modulo(const vonk__foreign *hooks, vonk__column batch, uint32_t count,
                            uint32_t *lanes)
{
    for (size_t i = 0; i < batch.count; i++) {
        int64_t rest = hooks->place(*(void *const *)vonk__cell(batch, i)) % count;
        lanes[i] = (uint32_t)(rest < 0 ? rest + count : rest);
    }
}

/* Multiplied once more, so that the keys of one lane still differ in every bit of the hash. */
VONK__INLINE uint32_t lane_of(uint64_t hash, uint32_t lane_count, unsigned salt)
{
    return (uint32_t)(((hash * (vonk__mix64(salt + 1) | 1)) >> 32) * lane_count >> 32);
}

void vonk__spread_hashes(const uint64_t *hashes, size_t count, uint32_t lane_count, unsigned salt,
                         uint32_t *lanes)
{
    for (size_t i = 0; i < count; i++)
        lanes[i] = lane_of(hashes[i], lane_count, salt);
}

vonk_status vonk__lanes_by_hash(const vonk__type *type, vonk__column batch, uint32_t count,
                                uint32_t *restrict lanes, vonk_error *err)
{
    if (type->kind == VONK_KIND_FOREIGN)
        lanes_by_modulo(type->foreign, batch, count, lanes);
    else
        WITH_SHAPE(shape, shape_of(type),
                   for (size_t i = 0; i < batch.count; i++) lanes[i] = lane_of(
                       vonk__cell_hash(cell_of(shape, type, vonk__cell(batch, i))), count, 0));
    return vonk__type_check(type, err);
}
