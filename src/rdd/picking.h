/* Steps that pick records, number them or bundle them, without a function. They follow rdd.h. */
#pragma once

#include "rdd/rdd.h"

typedef struct vonk__sampling {
    bool with_replacement;
    uint64_t seed;
    /* Without replacement, each record draws a number in [0, 1) and is kept if that is in [from,
     * to). With it, a record comes `to` times on average. */
    double from, to;
    /* If set, pairs of a key and the `to` of its records. */
    const vonk__type *by_key;
    vonk__batch fractions;
} vonk__sampling;

vonk_rdd *vonk__rdd_sample(vonk_rdd *rdd, vonk__origin origin, const vonk__sampling *how);
/* The pairs whose key equals `key`. */
vonk_rdd *vonk__rdd_with_key(vonk_rdd *pairs, vonk__origin origin, const void *key);
/* Pairs of each record and an int64, which in partition p starts from `starts[p]`, or without
 * `starts` from `first + p * first_step`, and goes up by `step`. */
typedef struct vonk__numbering {
    const uint64_t *starts;
    uint64_t first, first_step, step;
} vonk__numbering;

vonk_rdd *vonk__rdd_number(vonk_rdd *rdd, vonk__origin origin, vonk__numbering how);
vonk_rdd *vonk__rdd_glom(vonk_rdd *rdd, vonk__origin origin);

/* Have a step yield the rows of `in` that it has picked. */
vonk_status vonk__hand_on_rows(vonk__stage *stage, vonk__batch in, const uint32_t *rows,
                               size_t count, vonk__batch *batch, vonk_error *err);
