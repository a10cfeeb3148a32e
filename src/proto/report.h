/* What an executor tells the driver about its tasks. */
#pragma once

#include "proto/locations.h"
#include "proto/metrics.h"

typedef enum vonk__outcome {
    VONK__TASK_SUCCEEDED,
    VONK__TASK_FAILED,       /* Counts towards spark.task.maxFailures. */
    VONK__TASK_FETCH_FAILED, /* Reported whenever a fetch failed, whatever the task did next. */
    VONK__TASK_KILLED,
    VONK__TASK_RECALLED, /* Given back before it started. */
} vonk__outcome;

/* How a task ended. Every launched task gets exactly one, unless its executor is lost. */
typedef struct vonk__task_report {
    uint64_t task;
    vonk__outcome outcome;
    vonk__metrics metrics;

    /* SUCCEEDED. The executor itself discards what any other task wrote; blocks
     * that are listed with another outcome are dropped by the driver. */
    vonk__span result;       /* Of a result task. */
    vonk__map_status output; /* Of a map task. */
    vonk__span updates;      /* Accumulator updates; empty if there are none. */
    const vonk__block_status *blocks;
    size_t block_count;

    /* Otherwise. */
    const char *message;       /* May be NULL. */
    vonk__span detail;         /* FAILED: goes to the job if this failure ends it. */
    bool is_final;             /* FAILED: a retry would fail in the same way. */
    bool is_blameless;         /* FAILED: on a damaged block, now dropped. It does not count. */
    vonk__fetch_failure fetch; /* FETCH_FAILED */
} vonk__task_report;

/* In a heartbeat, for each running task. */
typedef struct vonk__task_progress {
    uint64_t task, records;
} vonk__task_progress;
