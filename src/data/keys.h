/* The hash table under every keyed operator. It numbers distinct keys in the order in which it
 * first sees them, and keeps a payload for each.
 *
 *     index:    buckets of 4 slots, each | bits of the hash | id |, or 0
 *     entries:  | key cell | payload |, dense, by id
 *
 * Keys are looked up a few hundred at a time, in passes that each prefetch for the next, so the
 * cache misses of many keys overlap. */
#pragma once

#include "data/stream.h"

#define VONK__NEW_KEY 0x80000000U /* Flags the id of a key's first occurrence. */
#define VONK__NO_KEY 0xffffffffU

/* How a key lies in its cell. The table's code is specialised for each shape. */
typedef enum vonk__key_shape {
    VONK__KEY_WORD,   /* Up to 8 bytes that are equal only bit for bit. */
    VONK__KEY_WIDE,   /* Up to 16 such bytes. */
    VONK__KEY_STRING, /* A short string, or a pointer to a long one and its hash. */
    VONK__KEY_REAL,   /* A double's word (record.h), then the double. */
    VONK__KEY_ANY,    /* The hash, then the key. */
} vonk__key_shape;

typedef struct vonk__keys {
    const vonk__type *type;
    vonk__key_shape shape;
    size_t payload_offset, stride;
    uint32_t count, mask; /* The index has mask + 1 slots. */
    vonk__region index, entries;
    vonk__arena arena;
} vonk__keys;

void vonk__keys_init(vonk__keys *keys, const vonk__type *type, size_t payload_size);
/* Forget the keys, and keep the memory. */
void vonk__keys_clear(vonk__keys *keys);
void vonk__keys_free(vonk__keys *keys);

/* Give each key of a batch its id. A new key's payload is zeroed. */
vonk_status vonk__keys_add(vonk__keys *keys, vonk__column batch, uint32_t *ids, vonk_error *err);
/* The same without adding: VONK__NO_KEY for a key that is not there. */
vonk_status vonk__keys_find(const vonk__keys *keys, vonk__column batch, uint32_t *ids,
                            vonk_error *err);
/* Write out, borrowed, the keys `ids[i]`; without `ids`, those from `first` on. */
void vonk__keys_get(const vonk__keys *keys, const uint32_t *ids, uint32_t first, size_t count,
                    void *out, size_t out_stride);
/* The memory in use. It depends only on the keys that were added. */
uint64_t vonk__keys_bytes(const vonk__keys *keys);

static inline vonk__column vonk__payloads(const vonk__keys *keys)
{
    if (keys->count == 0) return (vonk__column){0};
    return (vonk__column){keys->entries.data + keys->payload_offset, keys->stride, keys->count};
}

/* The hashes by which the table, partitioners and sketches tell keys apart. */
void vonk__hash_keys(const vonk__type *type, vonk__column batch, uint64_t *hashes);
/* Spread them over lanes. Each salt does so independently of the others. */
void vonk__spread_hashes(const uint64_t *hashes, size_t count, uint32_t lane_count, unsigned salt,
                         uint32_t *lanes);
/* The hash partitioner, which uses salt 0. */
vonk_status vonk__lanes_by_hash(const vonk__type *type, vonk__column batch, uint32_t count,
                                uint32_t *lanes, vonk_error *err);
