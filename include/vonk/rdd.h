/* RDDs: making them, and transforming them. Nothing is computed until an action runs (actions.h).
 *
 * Ownership: the context owns every handle, and frees it when it is freed. In a long loop, use
 *            VONK_SCOPE so that handles, and the shuffles and cached blocks behind them, go sooner.
 * Threads:   any driver thread, concurrently; never from inside a task.
 * Errors:    a call that fails still returns a handle, which carries the error with the caller's
 *            file and line. Every RDD made from it carries it on, and the action reports it.
 * Options:   `...` stands for fields of vonk_options: vonk_join(a, b, .partitions = 8). */
#ifndef VONK_RDD_H
#define VONK_RDD_H

#include <vonk/context.h>
#include <vonk/functions.h>

typedef struct vonk_rdd vonk_rdd;

/* Each call reads the fields that its entry names. */
typedef struct vonk_options {
    const char *site; /* Filled in by the macros. */
    uint32_t partitions;
    /* A VONK_MAP from a key to an integer, taken modulo `partitions`. */
    const vonk_fn *partition_by;
    bool by_range; /* Partition by ranges of the key, from a sample. Runs a job. */
    bool descending;
    bool keeps_partitioning; /* The function leaves keys as they are, so no shuffle is needed. */
    bool barrier;            /* The stage's tasks all run at once, and all rerun if one fails. */
} vonk_options;

#define VONK__TEXT(x) #x
#define VONK__SITE(line) __FILE__ ":" VONK__TEXT(line)
#define VONK_OPTIONS(...) (&(const vonk_options){.site = VONK__SITE(__LINE__), __VA_ARGS__})

/* Sources. Option: `partitions`, by default vonk_default_parallelism(). */

/* A copy of `count` records of type Type. */
#define vonk_parallelize(sc, Type, records, count, ...)                            \
    vonk_rdd_parallelize(sc, &vonk_type_of_##Type, (const Type *){records}, count, \
                         VONK_OPTIONS(__VA_ARGS__))
/* The int64_t from `start` up to, but not including, `end`. */
#define vonk_range(sc, start, end, ...) vonk_rdd_range(sc, start, end, 1, VONK_OPTIONS(__VA_ARGS__))
#define vonk_range_by(sc, start, end, step, ...) \
    vonk_rdd_range(sc, start, end, step, VONK_OPTIONS(__VA_ARGS__))

/* Record by record. Option: `keeps_partitioning`; for map_partitions also `barrier`. */

#define vonk_map(rdd, fn, ...) vonk_rdd_map(rdd, fn, VONK_OPTIONS(__VA_ARGS__))
#define vonk_filter(rdd, fn) vonk_rdd_filter(rdd, fn, VONK_OPTIONS())
#define vonk_flat_map(rdd, fn, ...) vonk_rdd_flat_map(rdd, fn, VONK_OPTIONS(__VA_ARGS__))
/* vonk_task_of(call).partition is the partition's index. */
#define vonk_map_partitions(rdd, fn, ...) \
    vonk_rdd_map_partitions(rdd, fn, VONK_OPTIONS(__VA_ARGS__))
/* The pairs (fn(record), record). */
#define vonk_key_by(rdd, fn) vonk_rdd_key_by(rdd, fn, VONK_OPTIONS())
#define vonk_keys(pairs) vonk_rdd_keys(pairs, VONK_OPTIONS())
#define vonk_values(pairs) vonk_rdd_values(pairs, VONK_OPTIONS())
/* The function takes a value; keys and partitioning stay. */
#define vonk_map_values(pairs, fn) vonk_rdd_map_values(pairs, fn, VONK_OPTIONS())
#define vonk_flat_map_values(pairs, fn) vonk_rdd_flat_map_values(pairs, fn, VONK_OPTIONS())

/* By key. Options: `partitions`, `partition_by` and `by_range`. Without them, an input's own
 * partitioning is kept if it has one, and else keys are hashed to as many partitions as the largest
 * input has, or to spark.default.parallelism if that is set. An input that is already partitioned
 * the right way is not shuffled. A key's values are taken in the order of the input. */

#define vonk_partition_by(pairs, ...) vonk_rdd_partition_by(pairs, VONK_OPTIONS(__VA_ARGS__))
/* `fn` is a VONK_REDUCE or a built-in, such as vonk_sum. */
#define vonk_reduce_by_key(pairs, fn, ...) \
    vonk_rdd_reduce_by_key(pairs, fn, VONK_OPTIONS(__VA_ARGS__))
/* `first` is a VONK_MAP from a key's first value to a total, `add` a VONK_FOLD of another value
 * into it, and `merge` reduces two totals. */
#define vonk_combine_by_key(pairs, first, add, merge, ...) \
    vonk_rdd_combine_by_key(pairs, first, add, merge, VONK_OPTIONS(__VA_ARGS__))
/* Totals of type Total start from `*zero`, which may be used any number of times for a key. */
#define vonk_aggregate_by_key(pairs, Total, zero, add, merge, ...)                             \
    vonk_rdd_aggregate_by_key(pairs, &vonk_type_of_##Total, (const Total *){zero}, add, merge, \
                              VONK_OPTIONS(__VA_ARGS__))
#define vonk_fold_by_key(pairs, Value, zero, fn, ...)                                        \
    vonk_rdd_aggregate_by_key(pairs, &vonk_type_of_##Value, (const Value *){zero}, fn, NULL, \
                              VONK_OPTIONS(__VA_ARGS__))
/* (key, list of values). A list may be larger than memory. */
#define vonk_group_by_key(pairs, ...) \
    vonk_rdd_cogroup((vonk_rdd *[]){pairs}, 1, VONK_OPTIONS(__VA_ARGS__))
/* (key, (list of a's values, list of b's values)). vonk_rdd_cogroup() takes up to 16 inputs. */
#define vonk_cogroup(a, b, ...) vonk_rdd_cogroup((vonk_rdd *[]){a, b}, 2, VONK_OPTIONS(__VA_ARGS__))

/* (key, (a's value, b's value)), where a value that may be missing is a VONK_OPTIONAL. `b` is the
 * side that is held, so it is best the smaller. */
#define vonk_join(a, b, ...) vonk_rdd_join(a, b, false, false, VONK_OPTIONS(__VA_ARGS__))
#define vonk_left_outer_join(a, b, ...) vonk_rdd_join(a, b, true, false, VONK_OPTIONS(__VA_ARGS__))
#define vonk_right_outer_join(a, b, ...) vonk_rdd_join(a, b, false, true, VONK_OPTIONS(__VA_ARGS__))
#define vonk_full_outer_join(a, b, ...) vonk_rdd_join(a, b, true, true, VONK_OPTIONS(__VA_ARGS__))
/* The pairs of `a` whose key is not in `b`. */
#define vonk_subtract_by_key(a, b, ...) vonk_rdd_subtract_by_key(a, b, VONK_OPTIONS(__VA_ARGS__))

/* Sorting, which is stable. Options: `partitions` and `descending`. Numbers sort by value with NaN
 * last, strings by their bytes, structs and lists field by field. All but the last run a job that
 * samples the keys. */

#define vonk_sort(rdd, ...) vonk_rdd_sort_by(rdd, NULL, VONK_OPTIONS(__VA_ARGS__))
#define vonk_sort_by(rdd, fn, ...) vonk_rdd_sort_by(rdd, fn, VONK_OPTIONS(__VA_ARGS__))
#define vonk_sort_by_key(pairs, ...) vonk_rdd_sort_by_key(pairs, VONK_OPTIONS(__VA_ARGS__))
/* vonk_partition_by(), with its options, and then each partition sorted by key. */
#define vonk_repartition_and_sort(pairs, ...) \
    vonk_rdd_repartition_and_sort(pairs, VONK_OPTIONS(__VA_ARGS__))

/* Partitions */

/* The partitions of `a`, then those of `b`. Inputs that are partitioned alike are merged partition
 * by partition instead, and stay so. vonk_rdd_union() takes any number. */
#define vonk_union(a, b) vonk_rdd_union((vonk_rdd *[]){a, b}, 2, VONK_OPTIONS())
/* Join neighbouring partitions into at most `count`, without a shuffle. */
#define vonk_coalesce(rdd, count) vonk_rdd_coalesce(rdd, VONK_OPTIONS(.partitions = (count)))
/* Deal the records out evenly to `count` partitions. */
#define vonk_repartition(rdd, count) vonk_rdd_repartition(rdd, VONK_OPTIONS(.partitions = (count)))
/* Pairs of the records at the same place. The partitions must hold equally many. */
#define vonk_zip(a, b) vonk_rdd_zip(a, b, VONK_OPTIONS())
/* Every pair of a record of `a` and one of `b`. */
#define vonk_cartesian(a, b) vonk_rdd_cartesian(a, b, VONK_OPTIONS())

/* Keeping partitions for later jobs. These return `rdd`. Blocks that do not fit in memory push out
 * the least recently used; one that is lost is computed again. */

typedef enum vonk_storage_level {
    VONK_MEMORY_ONLY = 1,
    VONK_DISK_ONLY = 2,
    VONK_MEMORY_AND_DISK = 3,
    VONK_MEMORY_ONLY_2 = 5, /* On two executors. */
    VONK_DISK_ONLY_2 = 6,
    VONK_MEMORY_AND_DISK_2 = 7,
} vonk_storage_level;

/* An RDD that already has another level gives a failed handle. */
#define vonk_persist(rdd, level) vonk_rdd_persist(rdd, level, VONK_OPTIONS())
#define vonk_cache(rdd) vonk_persist(rdd, VONK_MEMORY_ONLY)
/* Returns once the blocks are gone. */
VONK_API vonk_rdd *vonk_unpersist(vonk_rdd *rdd);

/* Facts */

/* VONK_OK, or the error that the handle carries, which is then in vonk_last_error(). */
VONK_API vonk_status vonk_check(const vonk_rdd *rdd);
VONK_API uint32_t vonk_partition_count(const vonk_rdd *rdd);
VONK_API uint32_t vonk_rdd_id(const vonk_rdd *rdd);
/* The name in the web page and the lineage. Copies it, and returns `rdd`. */
VONK_API vonk_rdd *vonk_set_name(vonk_rdd *rdd, const char *name);

/* Freeing sooner */

/* VONK_SCOPE(sc) { ... } frees, when the block is left, the handles and the results of actions that
 * this thread made in it. An RDD lives on while one that was made from it does. `break` and
 * `continue` leave only this block. */
#define VONK_SCOPE(sc)                                                                     \
    for (vonk_scope * VONK__SCOPE_NAME(__LINE__)                                           \
                          __attribute__((cleanup(vonk_scope_end))) = vonk_scope_begin(sc), \
                          *VONK__ONCE_NAME(__LINE__) = VONK__SCOPE_NAME(__LINE__);         \
         VONK__ONCE_NAME(__LINE__) != NULL; VONK__ONCE_NAME(__LINE__) = NULL)
/* Take a handle out of its scope, so that it lives until it is released. Returns it. */
#define vonk_keep(handle) ((__typeof__(handle))vonk_handle_keep(handle))
/* Give up a handle now. It must not be used again. Accepts NULL. */
VONK_API void vonk_release(void *handle);

/* What the macros above call */

#define VONK__JOIN(a, b) a##b
#define VONK__SCOPE_NAME(line) VONK__JOIN(vonk_scope_, line)
#define VONK__ONCE_NAME(line) VONK__JOIN(vonk_once_, line)
typedef struct vonk_scope vonk_scope;
VONK_API vonk_scope *vonk_scope_begin(vonk_context *sc);
VONK_API void vonk_scope_end(vonk_scope **scope);
VONK_API void *vonk_handle_keep(void *handle);

VONK_API vonk_rdd *vonk_rdd_parallelize(vonk_context *sc, const vonk_type *type,
                                        const void *records, size_t count,
                                        const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_range(vonk_context *sc, int64_t start, int64_t end, int64_t step,
                                  const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_map(vonk_rdd *rdd, const vonk_fn *fn, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_filter(vonk_rdd *rdd, const vonk_fn *fn, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_flat_map(vonk_rdd *rdd, const vonk_fn *fn, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_map_partitions(vonk_rdd *rdd, const vonk_fn *fn,
                                           const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_key_by(vonk_rdd *rdd, const vonk_fn *fn, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_keys(vonk_rdd *pairs, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_values(vonk_rdd *pairs, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_map_values(vonk_rdd *pairs, const vonk_fn *fn,
                                       const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_flat_map_values(vonk_rdd *pairs, const vonk_fn *fn,
                                            const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_partition_by(vonk_rdd *pairs, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_reduce_by_key(vonk_rdd *pairs, const vonk_fn *fn,
                                          const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_combine_by_key(vonk_rdd *pairs, const vonk_fn *first,
                                           const vonk_fn *add, const vonk_fn *merge,
                                           const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_aggregate_by_key(vonk_rdd *pairs, const vonk_type *total,
                                             const void *zero, const vonk_fn *add,
                                             const vonk_fn *merge, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_cogroup(vonk_rdd *const *inputs, size_t count,
                                    const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_join(vonk_rdd *a, vonk_rdd *b, bool all_of_a, bool all_of_b,
                                 const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_subtract_by_key(vonk_rdd *a, vonk_rdd *b, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_sort_by(vonk_rdd *rdd, const vonk_fn *fn, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_sort_by_key(vonk_rdd *pairs, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_repartition_and_sort(vonk_rdd *pairs, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_union(vonk_rdd *const *inputs, size_t count,
                                  const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_coalesce(vonk_rdd *rdd, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_repartition(vonk_rdd *rdd, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_zip(vonk_rdd *a, vonk_rdd *b, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_cartesian(vonk_rdd *a, vonk_rdd *b, const vonk_options *options);
VONK_API vonk_rdd *vonk_rdd_persist(vonk_rdd *rdd, vonk_storage_level level,
                                    const vonk_options *options);

#endif
