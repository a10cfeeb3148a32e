/* The values of one input, gathered by key: what grouping and the build side of a join both need.
 *
 * Values are appended as they come, each with its key's id. A counting sort then lays every key's
 * values side by side, in order. While all keys are distinct, they already lie that way. */
#pragma once

#include "data/keyed.h"
#include "data/keys.h"

typedef struct vonk__groups {
    const vonk__type *pair, *value;
    size_t count;
    vonk__region values, ids;
    vonk__arena arena;
    vonk__region ends; /* Once arranged: for each key, where its values end, as a size_t. */
    bool one_each;     /* Value i is the only one of key i; `ends` is not needed. */
} vonk__groups;

void vonk__groups_init(vonk__groups *groups, const vonk__type *pair);
void vonk__groups_clear(vonk__groups *groups);
void vonk__groups_free(vonk__groups *groups);

/* Add the rest of `input`, or return early with `*full` set once these groups and the keys take
 * more than `limit` bytes. */
vonk_status vonk__groups_load(vonk__groups *groups, vonk__keys *keys, vonk__stream *input,
                              uint64_t limit, bool *full, vonk_error *err);
/* Before arranging: give the pairs back, as input number `input`. */
vonk_status vonk__groups_unload(const vonk__groups *groups, const vonk__keys *keys,
                                vonk__splitter *to, size_t input, vonk_error *err);
/* After the last key has been added to `keys`. */
vonk_status vonk__groups_arrange(vonk__groups *groups, const vonk__keys *keys, vonk_error *err);

typedef struct vonk__range {
    size_t first, end;
} vonk__range;

/* After arranging: which of `values` are those of key `id`. */
VONK__INLINE vonk__range vonk__group_of(const vonk__groups *groups, uint32_t id)
{
    if (groups->one_each) return (vonk__range){id, (size_t)id + 1};
    const size_t *ends = (const size_t *)(const void *)groups->ends.data;
    return (vonk__range){ends[id], ends[id + 1]};
}

/* Group one or more inputs of pairs by key: (key, list) for one input, and (key, (list, list...))
 * for more. Takes over the inputs. */
vonk__stream *vonk__group(vonk__stream *const *inputs, size_t count, const vonk__work *work);
const vonk__type *vonk__group_type(const vonk__type *const *pairs, size_t count);
