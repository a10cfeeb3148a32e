/* The C API's functions: checked and encoded on the driver, and called in a task. */
#pragma once

#include <vonk/functions.h>

#include "rdd/shared.h"

/* Check that `fn` is of that kind and takes records of type `in`, append it with its captured value
 * to `params`, and say what type it gives. A built-in reduction counts as a fold. */
vonk_status vonk__put_function(vonk__params *params, const vonk_fn *fn, vonk_fn_kind kind,
                               const vonk__type *in, const vonk__type **out, vonk_error *err);

/* One task's use of a function. A zeroed one can be closed. */
typedef struct vonk__call {
    vonk_call user;
    const vonk_fn *fn;
    const vonk__type *out;
    vonk_task *task; /* NULL on the driver. */
    const char *site;
    uint32_t partition;
    vonk__rows captured;
    vonk__sharings shared; /* The handles in `captured`. */
    vonk__strings answer;  /* Of the latest barrier call. */
    vonk__arena arena;     /* Behind vonk_alloc(). Its operator resets it. */
    vonk_error *failure;   /* The first, if there has been one. */
} vonk__call;

/* Read a function of that kind, over records of type `in`, from the operator's parameters. */
vonk_status vonk__call_open(vonk__call *call, vonk__opening *at, vonk_fn_kind kind,
                            const vonk__type *in, vonk_error *err);
void vonk__call_close(vonk__call *call);

/* Run the function over rows until it fails or has allocated much. Returns how many it has taken,
 * not counting one that failed. */
size_t vonk__call_run(vonk__call *call, vonk_rows rows);
/* Report the call's failure, if any, with the function's name and place. */
vonk_status vonk__call_check(const vonk__call *call, vonk_error *err);
/* Fail the call with an error of the engine's. */
void vonk__call_fail(vonk__call *call, const vonk_error *err);
/* What a failed call is given to read: zeros, as many as any declared type has bytes. */
const void *vonk__zero_record(void);

/* Built-in reductions (builtins.c) */

bool vonk__can_sum(const vonk__type *type);
/* Fold the rows, first ones of a key included, with a built-in. Views are not copied. */
vonk_status vonk__fold_built_in(vonk_fn_kind kind, const vonk__type *type,
                                const vonk__fold_rows *rows, vonk_error *err);

/* A C aggregation (folder.c) */

typedef struct vonk__fold_functions {
    /* A key's total starts from `zero`, or is made by `first`, or else is its first value. */
    const vonk__type *total; /* Of `zero`. */
    const void *zero;
    const vonk_fn *first;
    const vonk_fn *add, *merge; /* Without `merge`, `add` does both. */
} vonk__fold_functions;

extern const vonk__op *const vonk__function_folder;
/* Check the functions against values of type `value`, and encode them for that operator. */
vonk_status vonk__put_folder(vonk__params *params, const vonk__fold_functions *functions,
                             const vonk__type *value, const vonk__type **total, vonk_error *err);
/* Add to `total` the merge of `totals`, if there are any, by the folder with those parameters. Its
 * functions run outside any task. */
vonk_status vonk__merge_totals(vonk__span params, const char *site, const vonk__rows *totals,
                               vonk__rows *total, vonk_error *err);

/* Steps that call a function (map.c, emit.c, function_router.c). They follow rdd.h. */

/* Which part of a record a map's function takes, and what it makes of the result. */
typedef enum vonk__mapping {
    VONK__MAP_RECORD,
    VONK__MAP_VALUE, /* (key, fn(value)) */
    VONK__KEY_BY,    /* (fn(record), record) */
    VONK__TAKE_KEY,  /* The rest take no function. */
    VONK__TAKE_VALUE,
    VONK__ADD_UNIT, /* (record, 0) */
} vonk__mapping;

vonk_rdd *vonk__rdd_map(vonk_rdd *rdd, vonk__origin origin, vonk__mapping how, const vonk_fn *fn,
                        bool keeps_partitioning);
/* `kind` is VONK_FN_FLAT_MAP or VONK_FN_PARTITIONS. Reads `keeps_partitioning` and `barrier`. */
vonk_rdd *vonk__rdd_emit(vonk_rdd *rdd, const char *name, vonk_fn_kind kind, bool of_values,
                         const vonk_fn *fn, const vonk_options *options);
/* A partitioner that calls `fn` on keys of type `key`. NULL, with `err`, on failure. */
vonk__partitioner *vonk__by_function(vonk__registry *registry, const vonk__type *key,
                                     const vonk_fn *fn, uint32_t partitions, vonk_error *err);
