/* What a running task sees. The executor fills in the first part, runs the plan (rdd/plan.h), and
 * reports the second part to the driver. Only the task's thread touches it, except where noted. */
#pragma once

#include <stdatomic.h>

#include "base/conf.h"
#include "proto/metrics.h"

struct vonk__host;

typedef struct vonk_task {
    uint64_t id; /* Unique in the application. */
    uint32_t stage, stage_attempt;
    uint32_t partition, partitions; /* The partition it computes, of its RDD's count. */
    uint32_t attempt;
    const vonk__conf *settings;    /* The application's. */
    const vonk__conf *properties;  /* Those of the thread that submitted the job. */
    vonk__span description;        /* From the graph's describe_task. */
    struct vonk__host *host;       /* Shuffles, blocks and broadcasts: store/host.h. */
    atomic_bool killed;            /* Set from any thread; polled once a batch. */
    atomic_uint_fast64_t progress; /* Records read so far; heartbeats read it. */
    const char *volatile site;     /* Of the RDD whose user code is running, for a crash report. */

    vonk__metrics metrics;
    vonk__buf result;         /* Of a result task: goes to the job's result handler. */
    vonk__buf updates;        /* Accumulator updates; counted once for each partition. */
    vonk__buf failure_detail; /* Goes with an error to the driver, such as a pickled exception. */
    char *unfinished_input;   /* A file that was closed before its end. See below. */
    bool failure_is_final;    /* A retry would fail the same way, so abort the stage. */
} vonk_task;

/* Fail with VONK_ECANCELED if the task has been killed. */
static inline vonk_status vonk__task_check(const vonk_task *task, vonk_error *err)
{
    if (VONK__LIKELY(!atomic_load_explicit(&task->killed, memory_order_relaxed))) return VONK_OK;
    return vonk__fail(err, VONK_ECANCELED, "the task was killed");
}

/* Call once the plan has run. A function mostly fails on a bad record, so say where that came from.
 */
static inline vonk_status vonk__task_conclude(vonk_task *task, vonk_status status, vonk_error *err)
{
    if (status == VONK_EUSER && task->unfinished_input != NULL)
        vonk__error_prefix(err, "while reading %s", task->unfinished_input);
    free(task->unfinished_input);
    task->unfinished_input = NULL;
    return status;
}
