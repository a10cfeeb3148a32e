/* What tasks share: broadcasts, accumulators, barriers and shipped files.
 *
 * A function gets a broadcast or an accumulator through vonk_with(), alone or anywhere inside the
 * captured value. They cannot travel in records.
 *
 * Ownership: these are handles, as RDDs are (rdd.h). An RDD that captured one keeps it alive.
 * Threads:   calls that take `call` are for functions; the others for any driver thread.
 * Errors:    a handle that could not be made carries its error to the RDD that captures it.
 *            Inside a function, a wrong type or a handle that was not captured fails the task. */
#ifndef VONK_SHARED_H
#define VONK_SHARED_H

#include <vonk/rdd.h>

typedef struct vonk_broadcast_handle *vonk_broadcast;
typedef struct vonk_accumulator_handle *vonk_accumulator;

/* A copy of one value of type Type, usually a list, that each executor fetches and decodes once. It
 * must take under 2 GiB. A struct's fields may be given in braces. */
#define vonk_broadcast_of(sc, Type, ...) \
    vonk_broadcast_make(sc, &vonk_type_of_##Type, (const Type[1]){__VA_ARGS__}, VONK_OPTIONS())
/* That value, which is read-only and valid until the task ends; zeros if the task has failed. */
#define vonk_broadcast_value(call, broadcast, Type) \
    (*(const Type *)vonk_call_broadcast(call, broadcast, &vonk_type_of_##Type))
/* Drop the executors' copies. A later task fetches it again. */
VONK_API void vonk_broadcast_unpersist(vonk_broadcast broadcast);

/* A total that tasks add to and the driver reads. It starts as the value given, and `fn`, a
 * VONK_REDUCE or a built-in, combines it with what is added. When a job succeeds, each partition of
 * each stage that it ran counts once, however often it was tried; a job that fails adds nothing. */
#define vonk_accumulator_of(sc, fn, Type, ...)                                        \
    vonk_accumulator_make(sc, fn, &vonk_type_of_##Type, (const Type[1]){__VA_ARGS__}, \
                          VONK_OPTIONS())
/* A sum of int64_t, from 0. */
#define vonk_counter(sc) vonk_accumulator_of(sc, vonk_sum, int64_t, 0)
#define vonk_accumulate(call, accumulator, Type, ...) \
    vonk_call_accumulate(call, accumulator, &vonk_type_of_##Type, (const Type[1]){__VA_ARGS__})
/* Sets the Type at `total`, as an action does. If `fn` failed on the driver, that is the error. */
#define vonk_accumulated(accumulator, Type, total) \
    vonk_accumulator_read(accumulator, &vonk_type_of_##Type, (Type *){total}, VONK_OPTIONS())

/* In a stage with the option `barrier`. Every task must make the same calls in the same order. They
 * return false, or NULL, if the task has failed. */

/* Wait until all of the stage's tasks are here. */
VONK_API bool vonk_barrier(vonk_call *call);
/* The same, and return every task's `message` in partition order. The list ends with NULL, and is
 * valid until the next of these calls. */
VONK_API const char *const *vonk_all_gather(vonk_call *call, const char *message);
/* The address of each task's executor, in such a list. It does not wait. */
VONK_API const char *const *vonk_barrier_addresses(vonk_call *call);

/* The directory that holds the files of shipping.h where the function runs, or NULL if the task has
 * failed. */
VONK_API const char *vonk_shipped_dir(vonk_call *call);

/* What the macros above are made of */

/* A handle is described as an integer, and told from one by having a part. */
static const vonk_type *const vonk_parts_of_vonk_broadcast[] = {&vonk_type_of_uint64_t};
static const vonk_type *const vonk_parts_of_vonk_accumulator[] = {&vonk_type_of_uint64_t};
VONK__DESCRIBE(vonk_broadcast, VONK_KIND_UINT, 0);
VONK__DESCRIBE(vonk_accumulator, VONK_KIND_UINT, 0);

VONK_API vonk_broadcast vonk_broadcast_make(vonk_context *sc, const vonk_type *type,
                                            const void *value, const vonk_options *options);
VONK_API const void *vonk_call_broadcast(vonk_call *call, vonk_broadcast broadcast,
                                         const vonk_type *type);
VONK_API vonk_accumulator vonk_accumulator_make(vonk_context *sc, const vonk_fn *fn,
                                                const vonk_type *type, const void *start,
                                                const vonk_options *options);
VONK_API void vonk_call_accumulate(vonk_call *call, vonk_accumulator accumulator,
                                   const vonk_type *type, const void *value);
VONK_API vonk_status vonk_accumulator_read(vonk_accumulator accumulator, const vonk_type *type,
                                           void *total, const vonk_options *options);

#endif
