/* Running jobs over RDDs: what every action of every language goes through. These calls take RDDs
 * as rdd/rdd.h does. */
#pragma once

#include "data/rows.h"
#include "driver/jobs.h"
#include "rdd/operators.h"

typedef struct vonk__action_spec {
    vonk__origin origin;
    vonk__recipe sink;          /* Copied. */
    const uint32_t *partitions; /* These four as in vonk__job_spec. */
    uint32_t partition_count;
    vonk_status (*on_result)(void *user, uint32_t index, vonk__span result, vonk_error *err);
    void *user;
} vonk__action_spec;

/* A zeroed one has not started. */
typedef struct vonk__action {
    vonk__job *job; /* For its results, and to cancel it. */
    vonk__graph *graph;
    uint32_t result_count;
} vonk__action;

/* Free the action whatever these return. */
vonk_status vonk__action_start(vonk__action *action, vonk_rdd *rdd, const vonk__action_spec *spec,
                               vonk_error *err);
/* As vonk__job_wait(). After a success it saves the checkpoints that the job's lineage asks for. */
vonk_status vonk__action_wait(vonk__action *action, int64_t timeout_ms, vonk_error *err);
/* Start it, and wait for as long as it takes. */
vonk_status vonk__action_run(vonk__action *action, vonk_rdd *rdd, const vonk__action_spec *spec,
                             vonk_error *err);
void vonk__action_free(vonk__action *action);
/* After a success, add the records of all results, which must be frames, to `rows`. */
vonk_status vonk__action_rows(const vonk__action *action, vonk__rows *rows, vonk_error *err);
/* Run a job and add them. */
vonk_status vonk__add_results(vonk_rdd *rdd, const vonk__action_spec *spec, vonk__rows *rows,
                              vonk_error *err);

/* Set the type of `rows`, and fill it with the RDD's records. Free it whatever they return. */
vonk_status vonk__collect(vonk_rdd *rdd, vonk__origin origin, vonk__rows *rows, vonk_error *err);
vonk_status vonk__take(vonk_rdd *rdd, vonk__origin origin, size_t most, vonk__rows *rows,
                       vonk_error *err);
/* Count with one of the counting sinks. `starts`, if given, gets each partition's first index. */
vonk_status vonk__count(vonk_rdd *rdd, vonk__origin origin, const vonk__op *sink, uint64_t *total,
                        uint64_t *starts, vonk_error *err);

/* Ranges (ranges.c), in two steps so that a caller can wait in its own way. The first starts a job
 * that samples the keys; once that has succeeded, the second makes a partitioner of at most
 * `partitions`. */
vonk_status vonk__sample_keys(vonk__action *action, vonk_rdd *rdd, vonk__origin origin,
                              const vonk__type *key, uint32_t partitions, vonk_error *err);
vonk_status vonk__ranges_from_sample(const vonk__action *action, vonk__ordering by,
                                     uint32_t partitions, vonk__partitioner **out, vonk_error *err);
