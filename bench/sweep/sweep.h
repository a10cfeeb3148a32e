/* The sweep through the C API. A case is an operation on an input. Every input is pairs of some key
 * and an int64_t, and most operations give such pairs again, so they are written once for all keys.
 * Results come down to a digest that the peers can compute too. */
#ifndef SWEEP_H
#define SWEEP_H

#include <vonk/vonk.h>

#include "../harness.h"

VONK_PAIR(numbers, int64_t, int64_t);
VONK_LIST(values, int64_t);
/* Each record has a weight, from its key. `sum` adds weights and values. `order` adds each weight
 * times its place. */
VONK_STRUCT(digest, (uint64_t, count), (uint64_t, sum), (uint64_t, weights), (uint64_t, order));

typedef struct key_kind {
    const char *input;
    const vonk_fn *parse, *add_to_digest;
} key_kind;

typedef struct run {
    vonk_context *sc;
    const key_kind *kind;
    const char *folder, *out; /* The input's files, and a path that does not exist yet. */
    int64_t records;
    uint32_t partitions;    /* 0 for the default. */
    vonk_rdd *lines;        /* Those of `left`; or `left` itself, if that is in memory. */
    vonk_rdd *left, *right; /* `right` has a quarter as many records, and no key twice. */
    double start, stop;     /* A case may set these, to leave out its set-up or its check. */
    char result[80];
} run;

/* Either gives pairs with the input's key, or does everything and sets `result`. */
typedef struct operation {
    const char *name;
    vonk_rdd *(*transform)(run *r);
    vonk_status (*act)(run *r);
} operation;

/* Both end with a NULL name. */
extern const operation transformations[], actions[];

void open_input(run *r, const char *input);
vonk_status report(run *r, vonk_status status, uint64_t count, uint64_t sum);
vonk_status report_digest(run *r, vonk_rdd *pairs, bool with_order);
/* Pairs of 0 and each int64_t. */
vonk_rdd *without_keys(vonk_rdd *integers);

#endif
