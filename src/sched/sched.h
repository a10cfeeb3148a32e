/* The scheduler: a state machine. An input with the time goes in, and actions come out. It does no
 * I/O, reads no clock and takes no lock. The driver's loop uses it like this:
 *
 *     for each message or request:  perform(vonk__sched_step(sched, now_ms, &input));
 *     before the loop sleeps:       perform(vonk__sched_step(sched, now_ms, &tick));
 *                                   sleep until vonk__sched_wake_at(sched) at the latest
 *
 * Tasks are launched only by a tick, so a batch of reports yields a batch of launches. A tick with
 * nothing to do is cheap. Inputs are borrowed for the step. Actions may point into the input, and
 * last until the next step: perform them in order, and do not step while doing so. Inputs about
 * unknown or finished jobs, tasks and executors are ignored. */
#pragma once

#include "base/conf.h"
#include "proto/demand.h"
#include "proto/events.h"
#include "proto/graph.h"
#include "proto/report.h"

typedef struct vonk__sched vonk__sched;

#define VONK__NEVER UINT64_MAX

typedef struct vonk__sched_options {
    const vonk__conf *conf; /* Read during the call. */
    /* One executor, inside the driver: it is never expired, ended, excluded or speculated on. */
    bool local;
    uint32_t max_failures; /* Overrides spark.task.maxFailures unless 0: for local[N,F]. */
    vonk__span pools;      /* The text of spark.scheduler.allocation.file; data is NULL if none. */
    uint64_t now_ms;
    /* Steps append job, stage, task and block events here. Between steps, the caller may
     * take its content. May be NULL. */
    vonk__events *events;
} vonk__sched_options;

/* Inputs */

typedef struct vonk__job_request {
    uint32_t id;                /* Unique; lower ids go first. */
    vonk__graph *graph;         /* Retained. */
    const uint32_t *partitions; /* NULL means all of them. */
    uint32_t partition_count;
    bool streams;                 /* Results reach the user at once, and cannot be taken back. */
    const vonk__conf *properties; /* Pool, group, tags and description. May be NULL. */
    const char *name, *site;
} vonk__job_request;

typedef enum vonk__cancel_scope {
    VONK__CANCEL_JOB,
    VONK__CANCEL_STAGE, /* Every job that needs it. */
    VONK__CANCEL_GROUP,
    VONK__CANCEL_GROUP_AND_FUTURE,
    VONK__CANCEL_TAG,
    VONK__CANCEL_ALL,
    VONK__CANCEL_TASK, /* Kill one attempt; it is retried. */
} vonk__cancel_scope;

typedef struct vonk__cancellation {
    vonk__cancel_scope scope;
    uint64_t id;        /* JOB, STAGE, TASK */
    const char *name;   /* GROUP, TAG */
    const char *reason; /* May be NULL. */
    vonk_status status; /* What the jobs end with; VONK_OK means VONK_ECANCELED. */
} vonk__cancellation;

typedef struct vonk__executor_arrival {
    vonk__place place; /* "executor_HOST_ID" in a preference has place.executor as its ID. */
    uint32_t slots;    /* Its cores divided by spark.task.cpus. */
} vonk__executor_arrival;

typedef struct vonk__executor_loss {
    uint32_t executor;
    const char *message;
    bool blameless; /* Preempted, stopped, or lost with its node: no task is charged. */
    bool has_culprit;
    uint64_t culprit; /* The task that crashed it, which alone is charged. */
} vonk__executor_loss;

typedef enum vonk__input_kind {
    VONK__ON_TICK,
    VONK__ON_JOB,               /* job */
    VONK__ON_CANCEL,            /* cancel */
    VONK__ON_EXECUTOR_ADDED,    /* arrival */
    VONK__ON_EXECUTOR_DRAINING, /* executor: it will go soon, so it gets no more tasks. */
    VONK__ON_EXECUTOR_LOST,     /* loss */
    VONK__ON_HEARTBEAT,         /* heartbeat */
    VONK__ON_TASK_ENDED,        /* report */
    /* stored: a task has a result too large for its report. If FETCH_RESULT comes back, fetch
     * it, and otherwise discard it. Then send TASK_ENDED, as FAILED if the result is not there. */
    VONK__ON_RESULT_STORED,
    VONK__ON_BARRIER_CALL,  /* barrier */
    VONK__ON_BLOCK_CHANGED, /* block: moved to disk, or evicted if both sizes are 0. */
    VONK__ON_DROP_SHUFFLE,  /* shuffle. The caller tells the executors. */
    VONK__ON_DROP_RDD,      /* rdd: forget its cached blocks. The caller tells the executors. */
} vonk__input_kind;

typedef struct vonk__input {
    vonk__input_kind kind;
    union {
        vonk__job_request job;
        vonk__cancellation cancel;
        vonk__executor_arrival arrival;
        vonk__executor_loss loss;
        const vonk__task_report *report;
        struct {
            uint32_t executor;
            const vonk__task_progress *tasks;
            size_t task_count;
        } heartbeat;
        struct {
            uint64_t task, bytes;
        } stored;
        struct {
            uint64_t task;
            const char *message; /* NULL for barrier(), else allGather(). */
        } barrier;
        struct {
            uint64_t task; /* The one that wrote it. */
            vonk__block_status status;
        } block;
        uint32_t executor, shuffle, rdd;
    };
} vonk__input;

/* Actions */

/* What all tasks of one stage attempt share. An executor needs it once. */
typedef struct vonk__task_set {
    uint64_t id; /* Unique in the application. */
    uint32_t stage, attempt;
    uint32_t partitions; /* Of the RDD that the tasks compute. */
    vonk__graph *graph;  /* For describe_task. */
    vonk__stage_ref ref;
    vonk__span plan; /* From encode_plan. */
    const vonk__conf *properties;
    /* The shuffles that it reads. One that cached blocks make needless may be left out: a task that
     * needs it after all reports a fetch failure with VONK__NO_TASK. */
    vonk__shuffle_locations *const *inputs;
    size_t input_count;
    const vonk__place *peers; /* Barrier stage: each partition's executor. Otherwise NULL. */
    vonk__buf encoded;        /* The caller's, to keep its message in. Freed with the set. */
} vonk__task_set;

/* An executor starts its tasks in the order given. It may be given more than it has slots. */
typedef struct vonk__launch {
    vonk__task_set *set;
    bool send_set; /* This executor has not had the set yet. */
    uint32_t partition, attempt;
    const vonk__block_location *blocks; /* The cached blocks that the task may read. */
    size_t block_count;
} vonk__launch;

typedef struct vonk__job_end {
    uint32_t job;
    vonk_status status;
    const char *message;       /* NULL on success. */
    vonk__span detail;         /* From the report of the task that ended it. */
    const vonk__span *updates; /* On success: accumulator updates, in stage and partition order. */
    size_t update_count;
    vonk__calm calm;
} vonk__job_end;

typedef enum vonk__action_kind {
    VONK__DO_LAUNCH,       /* executor, task, launch */
    VONK__DO_KILL,         /* executor, task, text: running or queued, it must still report. */
    VONK__DO_RECALL,       /* executor, task: report RECALLED, or in a heartbeat that it runs. */
    VONK__DO_FORGET_SET,   /* executor, set: none of its tasks is left, and no more will come. */
    VONK__DO_FETCH_RESULT, /* executor, task */
    /* result. Unless the job streams, a later result for the same index replaces it. */
    VONK__DO_RESULT,
    VONK__DO_END_JOB,       /* end: exactly once for each job. */
    VONK__DO_BARRIER_REPLY, /* executor, task, reply */
    VONK__DO_DROP_OUTPUT,   /* executor, task, shuffle: free the map output that `task` wrote. */
    VONK__DO_DROP_BLOCK,    /* executor, task, block: free the copy that `task` wrote. */
    /* executor, dismissal: end its process. The scheduler has already forgotten it. */
    VONK__DO_END_EXECUTOR,
    VONK__DO_SET_TARGET, /* demand: how many executors are wanted, and where. */
    VONK__DO_WARN,       /* text */
} vonk__action_kind;

typedef struct vonk__sched_action {
    vonk__action_kind kind;
    uint32_t executor;
    uint64_t task;
    union {
        vonk__launch launch;
        vonk__job_end end;
        struct {
            uint32_t job, index; /* An index into the job's partitions. */
            vonk__span bytes;
        } result;
        struct {
            const char *error;           /* NULL on success. */
            const char *const *messages; /* After allGather(), in partition order. */
            size_t message_count;
        } reply;
        struct {
            uint32_t rdd, partition;
        } block;
        struct {
            const char *reason;
            bool replace; /* False when dynamic allocation releases it. */
        } dismissal;
        const char *text;
        uint64_t set;
        const vonk__demand *demand;
        uint32_t shuffle;
    };
} vonk__sched_action;

typedef VONK__VEC(vonk__sched_action) vonk__actions;

/* Fails with VONK_EINVAL for settings that contradict each other, or a malformed pool file. */
vonk_status vonk__sched_create(const vonk__sched_options *options, vonk__sched **out,
                               vonk_error *err);
/* Active jobs are dropped without an END_JOB: cancel them first. Accepts NULL. */
void vonk__sched_free(vonk__sched *sched);

/* `now_ms` never goes back. Events carry it, so it should count from 1970. */
const vonk__actions *vonk__sched_step(vonk__sched *sched, uint64_t now_ms,
                                      const vonk__input *input);
/* When the next tick is due if no other input comes, or VONK__NEVER. */
uint64_t vonk__sched_wake_at(const vonk__sched *sched);

/* Queries */

typedef struct vonk__sched_counts {
    size_t jobs, stages, task_sets, tasks; /* All 0 once every job and task has ended. */
    size_t shuffles, cached_rdds;          /* 0 once these are dropped too. */
    size_t executors, slots;
    uint64_t rollbacks; /* Since the start. */
} vonk__sched_counts;

vonk__sched_counts vonk__sched_count(const vonk__sched *sched);

typedef struct vonk__cache_usage {
    uint32_t partitions; /* Those with at least one copy. */
    uint64_t memory_bytes, disk_bytes;
} vonk__cache_usage;

vonk__cache_usage vonk__sched_cache_usage(const vonk__sched *sched, uint32_t rdd);
