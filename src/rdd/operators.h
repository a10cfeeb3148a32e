/* The operators that work on records of any type, from which the C and Python APIs are both built.
 * The calls that make RDDs follow rdd.h. None of them shuffles unless it says so. */
#pragma once

#include "data/join.h"
#include "data/radix.h"
#include "rdd/rdd.h"

/* Sources (sources.c) */

/* A copy of the records. Partition p has those from `starts[p]` up to `starts[p + 1]`; without
 * `starts`, the partitions are even. */
vonk_rdd *vonk__rdd_collection(vonk__registry *registry, vonk__origin origin,
                               const vonk__type *type, vonk__batch records, uint32_t partitions,
                               const size_t *starts);
vonk_rdd *vonk__rdd_range(vonk__registry *registry, vonk__origin origin, int64_t start, int64_t end,
                          int64_t step, uint32_t partitions);

/* Arranging partitions (concat.c, pairing.c) */

/* The inputs' partitions in turn; or with `aligned`, for inputs that have equally many, partition p
 * of each in turn. */
vonk_rdd *vonk__rdd_union(vonk_rdd *const *inputs, size_t count, vonk__origin origin, bool aligned);
vonk_rdd *vonk__rdd_coalesce(vonk_rdd *rdd, vonk__origin origin, uint32_t partitions);
vonk_rdd *vonk__rdd_zip(vonk_rdd *a, vonk_rdd *b, vonk__origin origin);
vonk_rdd *vonk__rdd_cartesian(vonk_rdd *a, vonk_rdd *b, vonk__origin origin);

/* Shuffles (shuffle.c, routers.c) */

vonk__partitioner *vonk__by_hash(vonk__registry *registry, uint32_t partitions);
/* One more partition than there are `bounds`, which are keys in order. NULL, with `err`, on
 * failure. */
vonk__partitioner *vonk__by_range(vonk__registry *registry, vonk__ordering by, vonk__batch bounds,
                                  vonk_error *err);
/* Always shuffles. The key is whatever the partitioner reads at the start of a record. */
vonk_rdd *vonk__rdd_shuffle(vonk_rdd *rdd, vonk__origin origin, vonk__partitioner *partitioner);
/* Shuffles unless `rdd` is known to be partitioned that way. */
vonk_rdd *vonk__rdd_partitioned(vonk_rdd *rdd, vonk__origin origin, vonk__partitioner *partitioner);
/* Shuffles records of any type, dealing them out in turn. */
vonk_rdd *vonk__rdd_repartition(vonk_rdd *rdd, vonk__origin origin, uint32_t partitions);
/* The partition that `partitioner` gives a key, worked out on the driver. `key` starts a record of
 * type `pair`. */
vonk_status vonk__partition_of(const vonk__partitioner *partitioner, const vonk__type *pair,
                               const void *key, uint32_t *partition, vonk_error *err);

/* By key, within each partition (by_key.c). Inputs hold pairs and have equally many partitions, and
 * the result keeps the first one's partitioner. */

/* Report an input's own error, or that they do not all hold pairs with the same type of key. */
vonk_status vonk__check_same_keys(vonk_rdd *const *inputs, size_t count, vonk_error *err);

/* `folder` is an operator with `open_folder`. Takes over `params`, which are the folder's. */
vonk_rdd *vonk__rdd_aggregate(vonk_rdd *pairs, vonk__origin origin, vonk__aggregation how,
                              const vonk__type *accumulator, const vonk__op *folder,
                              vonk__params *params);
vonk_rdd *vonk__rdd_group(vonk_rdd *const *inputs, size_t count, vonk__origin origin);
vonk_rdd *vonk__rdd_join(vonk_rdd *left, vonk_rdd *right, vonk__origin origin,
                         vonk__join_kind kind);
/* The first `most` records of each partition (UINT64_MAX for all), by key if `by_key`, and else by
 * the whole record, which need not be a pair. */
vonk_rdd *vonk__rdd_sort(vonk_rdd *rdd, vonk__origin origin, bool by_key, bool descending,
                         uint64_t most);
/* Each partition folded into one accumulator, or into none if it is empty; records need not be
 * pairs. With `partials` they are accumulators already. */
vonk_rdd *vonk__rdd_fold(vonk_rdd *rdd, vonk__origin origin, bool partials,
                         const vonk__type *accumulator, const vonk__op *folder,
                         vonk__params *params);

/* Sinks (sinks.c) */

/* The result is frames of the partition's records. Parameter, optional: the most to take. */
extern const vonk__op *const vonk__records_sink;
/* The result is their number, as a vonk__put_uint(). */
extern const vonk__op *const vonk__count_sink;
/* The same for a job of the engine's own, which need not run the last maps to know. */
extern const vonk__op *const vonk__size_sink;
/* The result is frames of (key, double): a sample of keys, each with the number of records that it
 * stands for. Parameters: the type of the key, which starts the record, and the sample's size. */
extern const vonk__op *const vonk__sample_sink;

/* Between the files of this folder */

extern const vonk__op *const vonk__concat_op;
vonk_status vonk__compute(vonk__opening *at, vonk__stream **out, vonk_error *err);
vonk_status vonk__open_cached(vonk__opening *at, vonk__stream **out, vonk_error *err);
/* Have a stream heed the task's kill flag and batch size. */
void vonk__stream_adopt(const vonk__run *run, vonk__stream *stream);
vonk_status vonk__write_shuffle(vonk__opening *at, const vonk__op *router, uint32_t shuffle,
                                uint32_t reducers, vonk__stream *input, vonk_error *err);
