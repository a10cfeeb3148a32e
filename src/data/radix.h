/* Ordering records in memory by the words of their keys (record.h), most significant bits first. */
#pragma once

#include "data/record.h"

/* A record's place in a sort. */
typedef struct vonk__rank {
    uint64_t word; /* The first word of its key, inverted for a descending sort. */
    size_t row;
} vonk__rank;

typedef struct vonk__ordering {
    const vonk__type *key; /* It lies at the start of each record. */
    bool descending;
} vonk__ordering;

static inline int vonk__order(vonk__ordering by, const void *a, const void *b)
{
    return by.descending ? vonk__compare(by.key, b, a) : vonk__compare(by.key, a, b);
}

/* Sort `ranks` stably, with as many `spare` ones to work in. Only the first `needed` are sure
 * to be in place. Without `has_words`, their words are ignored. The words are overwritten. */
void vonk__sort_ranks(vonk__ordering by, vonk__column records, vonk__rank *ranks, vonk__rank *spare,
                      size_t needed, bool has_words);
