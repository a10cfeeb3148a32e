/* Folding each key's values into one accumulator. Keys come out in the order of their first
 * occurrence (within each part, if the records had to be split), and values are folded in order. */
#pragma once

#include "data/keys.h"

/* Row i of `values` goes to accumulator `ids[i]`. An id with VONK__NEW_KEY set is the first value
 * of its key, and its accumulator is zeroed. */
typedef struct vonk__fold_rows {
    vonk__column values;
    const uint32_t *ids;
    vonk__column accumulators;
    vonk__arena *arena; /* Where a folder leaves the views of every accumulator that it touches. */
    size_t new_keys;    /* How many of the ids are flagged. */
} vonk__fold_rows;

/* The user's functions, for one task. Embed it at the start of a larger structure. */
typedef struct vonk__folder {
    const vonk__type *accumulator;
    /* A first value is its own accumulator, and `add` and `merge` are one: a plain reduction. */
    bool reduces;
    vonk_status (*add)(struct vonk__folder *folder, const vonk__fold_rows *rows, vonk_error *err);
    /* The values are accumulators; the first of a key is taken as it is. */
    vonk_status (*merge)(struct vonk__folder *folder, const vonk__fold_rows *rows, vonk_error *err);
    void (*close)(struct vonk__folder *folder);
} vonk__folder;

VONK__INLINE void *vonk__accumulator(const vonk__fold_rows *rows, size_t row)
{
    return (void *)vonk__cell(rows->accumulators, rows->ids[row] & ~VONK__NEW_KEY);
}

typedef enum vonk__aggregation {
    /* Pairs of key and value in, one pair for each key out. */
    VONK__AGGREGATE_VALUES,
    /* Pairs of key and accumulator in, one pair for each key out: the reduce side of a shuffle. */
    VONK__AGGREGATE_PARTIALS,
    /* Pairs of key and value in, and a key may come out several times: the map side. The table is
     * flushed whenever it is full, and a plain reduction that gains little is given up. */
    VONK__COMBINE,
} vonk__aggregation;

/* Takes over `input` and `folder`. */
vonk__stream *vonk__aggregate(vonk__stream *input, vonk__aggregation how, vonk__folder *folder,
                              const vonk__work *work);

/* All records of `input`, which need not be pairs, folded into one accumulator; or none if there
 * are no records. With `partials` they are accumulators already. Takes over `input` and `folder`.
 */
vonk__stream *vonk__fold(vonk__stream *input, bool partials, vonk__folder *folder);
