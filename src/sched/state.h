/* What the scheduler knows. Its modules (modules.h) share these structures.
 *
 *     job --needs--> stage --attempts--> set --launches--> task --runs on--> executor --> host
 *                      |
 *                      +--writes--> shuffle --> one output for each map, held by an executor
 *
 * A stage's work is numbered by *index*: the partition in a map stage, and the place in the job's
 * list of partitions in a result stage. Shuffles and cached RDDs outlive jobs. A set outlives its
 * stage until its last task has reported. Jobs, stages and sets stay readable until the step that
 * ends them is over. */
#pragma once

#include "base/map.h"
#include "sched/list.h"
#include "sched/sched.h"
#include "sched/settings.h"
#include "sched/timers.h"

typedef VONK__VEC(uint32_t) sched_numbers;
typedef VONK__VEC(uint64_t) sched_times;
typedef struct sched_job sched_job;
typedef struct sched_stage sched_stage;
typedef struct sched_set sched_set;
typedef struct sched_task sched_task;

/* A host that has an executor, had one, or was named in a preference. */
typedef struct sched_host {
    uint32_t id;
    char *name;
    sched_list executors, free;
    sched_times exclusion_times_ms; /* Of its executors. */
    uint32_t tally;                 /* Scratch: 0 between uses. */
    sched_timer exclusion;          /* Set while it is excluded. */
} sched_host;

typedef struct sched_executor {
    vonk__place place;
    sched_host *host;
    uint32_t slots;
    bool draining;
    bool usable;         /* Neither draining, excluded nor gone. */
    bool fresh;          /* In the scheduler's `fresh`. */
    uint32_t free_slots; /* 0 unless usable. */
    uint32_t recalling;  /* Queued tasks that it has been asked to give back. */
    sched_list running, queued;
    sched_list outputs, copies; /* Its map outputs and cached blocks. */
    sched_link link, host_link, free_link, host_free_link, backlog_link;

    uint64_t heard_ms; /* On the liveness clock. */
    sched_link heard_link;
    uint64_t idle_since_ms;
    sched_timer idle;
    sched_times failure_times_ms;
    sched_timer exclusion; /* Set while it is excluded. */
    uint64_t tally;        /* Scratch: 0 between uses. */
} sched_executor;

/* One task's accumulator updates, until a job that succeeds counts them. */
typedef struct sched_receipt {
    bool of_map;
    uint32_t owner;             /* The shuffle or the job. */
    VONK__VEC(uint64_t) blocks; /* Cached by that task: key2(rdd, partition). */
    size_t size;
    uint8_t bytes[];
} sched_receipt;

typedef struct sched_output {
    sched_executor *executor; /* NULL while it is missing. */
    sched_link link;
    struct sched_shuffle *shuffle;
    uint64_t task, bytes;
    uint64_t checksum; /* Kept when the output is lost, to compare with its rerun. */
    bool has_checksum, has_run, counted;
    uint8_t *sizes; /* Packed, for each reducer; or NULL. */
    sched_receipt *receipt;
} sched_output;

typedef struct sched_shuffle {
    uint32_t id, map_count, reducer_count, available;
    sched_output *outputs;
    vonk__shuffle_locations *locations; /* Made on demand while it is complete. */
    sched_stage *stage;                 /* While an active job needs it. */
    sched_numbers inputs;               /* The shuffles that its maps read. */
    vonk__map lenders;                  /* Shuffles whose uncounted blocks its maps have read. */
    sched_link link;
    bool read;          /* Something may have been computed from its present checksums. */
    bool uncounted;     /* It has outputs that no successful job has counted. */
    bool lent;          /* It is among the lenders of another. */
    bool dropped;       /* Free it when its stage goes, and no other shuffle has it as a lender. */
    uint64_t undone_at; /* The epoch of the last rollback that reached it. */
    uint64_t mark;
} sched_shuffle;

typedef struct sched_copy {
    sched_executor *executor; /* NULL if this one is unused. */
    sched_link link;
    struct sched_block *block;
    uint64_t memory_bytes, disk_bytes;
} sched_copy;

/* A cached partition. All of its copies come from one task. */
typedef struct sched_block {
    struct sched_cache *cache;
    uint32_t partition;
    uint64_t task;
    uint64_t listed_from; /* Tasks from this id on were launched knowing of it. */
    sched_receipt *receipt;
    sched_copy copies[2];
} sched_block;

typedef struct sched_cache {
    uint32_t rdd, partitions;
    sched_block **blocks;
    vonk__cache_usage usage;
    sched_numbers inputs; /* The shuffles that it is computed from. */
} sched_cache;

/* A job's local properties, which its sets may need after it has ended. */
typedef struct sched_properties {
    uint32_t references;
    vonk__conf conf;
} sched_properties;

typedef struct sched_result {
    bool done;
    sched_receipt *receipt;
} sched_result;

struct sched_job {
    uint32_t id, count, done;
    bool streams;
    uint32_t *partitions; /* NULL for all, in order. */
    sched_result *results;
    uint64_t result_bytes;
    sched_properties *properties;
    char *title;                     /* For messages: "count at a.c:12". */
    VONK__VEC(sched_stage *) stages; /* The result stage is the last. */
    sched_link link;
};

typedef enum sched_stage_state {
    STAGE_IDLE, /* Complete, or not asked for. */
    STAGE_WAITING,
    STAGE_RUNNING,
    STAGE_RETRYING, /* An attempt failed a moment ago. */
} sched_stage_state;

typedef struct sched_waiter {
    uint32_t stage;
    uint64_t visit; /* The entry is void once the stage has been visited again. */
} sched_waiter;

struct sched_stage {
    uint32_t id, count;
    vonk__graph *graph;
    vonk__stage_ref ref;
    uint32_t node;                 /* The RDD that its tasks compute. */
    sched_shuffle *shuffle;        /* Of a map stage. */
    sched_job *job;                /* Of a result stage. */
    bool barrier, caches, located; /* Whether any of its RDDs is so. */
    VONK__VEC(sched_stage *) parents;
    VONK__VEC(sched_job *) jobs;

    sched_stage_state state;
    uint32_t awaited; /* WAITING: how many parents. */
    VONK__VEC(sched_waiter) waiters;
    uint64_t visit, mark;
    sched_timer retry;
    bool distrusts_cache; /* Cached blocks were not there after all: wait for every parent. */

    uint32_t next_attempt;
    sched_set *live;       /* The set that still launches tasks, while RUNNING. */
    sched_list sets;       /* That one, and those whose tasks have yet to report. */
    sched_task **copies;   /* For each index, the chain of its unfinished tasks. */
    uint64_t valid_from;   /* The work of sets from earlier epochs is void. */
    sched_numbers blamed;  /* For each failed attempt in a row, the executor at fault. */
    uint64_t trouble_from; /* The next task id at the first of those failures. */
};

typedef enum sched_item_state {
    ITEM_DONE,
    ITEM_PENDING,
    ITEM_RUNNING,
    ITEM_RESTING, /* It has been retried often, and backs off. */
} sched_item_state;

/* One index of a stage, within one set. */
typedef struct sched_item {
    uint8_t state;
    bool speculated;
    uint32_t launches;
    uint32_t position; /* Among the set's tasks, counting from 1; 0 if it is not one of them. */
    float failures;    /* A task can bear a share of an executor's loss. */
} sched_item;

typedef enum sched_level { LEVEL_EXECUTOR, LEVEL_HOST, LEVEL_ANY } sched_level;

typedef struct sched_pool {
    char *name;
    bool fair;
    int32_t weight, min_share;
    uint32_t running;
    sched_list ready;   /* Sets with something to launch, in FIFO order. */
    sched_link link;    /* In the scheduler's `ready_pools`. */
    sched_link *cursor; /* FIFO: the sets before it have had their turn in `round`. */
    uint64_t round;
} sched_pool;

/* The tasks of one stage attempt. */
struct sched_set {
    vonk__task_set shared;
    sched_stage *stage; /* NULL once that is gone. */
    uint32_t job;       /* The one whose priority it has. */
    uint64_t epoch;
    bool failed; /* By a fetch or a barrier, and already counted. */
    sched_properties *properties;
    vonk__buf plan;
    vonk__map holders; /* The executors that were sent `shared`. */
    sched_link link, stage_link;

    sched_item *items;
    uint32_t size, pending, running;
    sched_numbers queue; /* A stack of indexes. Those that are no longer pending are skipped. */
    sched_numbers resting;
    sched_timer rest;
    sched_list tasks;

    sched_pool *pool;
    sched_link ready_link;
    uint64_t spent_round; /* It can launch nothing more in this round. */
    bool throttled;       /* An executor gave up looking through tasks that it may not run. */
    bool queues;          /* Its tasks may wait on executors. */
    uint64_t mean_ns;     /* How long its recent tasks took; 0 before the first. */

    /* Each is its module's own, and NULL while that has nothing to do here. */
    struct sched_locality *locality;
    struct sched_failures *failures;
    struct sched_speculation *speculation;
    struct sched_barrier *barrier;
};

struct sched_task {
    uint64_t id;
    sched_set *set;
    sched_executor *executor;
    uint32_t index, partition, attempt;
    sched_level level;
    bool speculative, started, recalled, killed, stall_reported, stalled;
    bool announced; /* Listeners have heard of its start. */
    bool borrows;   /* It was told of a block whose updates have not been counted. */
    uint64_t start_ms;
    uint64_t records, records_ms; /* Its last reported progress, and when that changed. */
    uint64_t stored_bytes;        /* A result that is being fetched, already in the job's total. */
    sched_task *next_copy;
    sched_link link, set_link;
};

/* Where one task is to run. */
typedef struct sched_placement {
    sched_executor *executor;
    uint32_t index;
    sched_level level;
    bool speculative;
} sched_placement;

/* A walk over the narrow ancestors of a node, or of one of its partitions (lineage.c). */
typedef struct sched_walk {
    const vonk__graph *graph;
    bool by_partition;
    uint32_t node, partition; /* Where it is now. */
    bool descend;             /* Clear it to skip the ancestors of this node. */
    VONK__VEC(uint64_t) stack;
    VONK__VEC(struct sched_seen) seen;
    vonk__map also_seen;
    uint64_t stamp;
} sched_walk;

struct vonk__sched {
    sched_settings settings;
    uint64_t now_ms;
    sched_timers timers;
    vonk__actions actions;
    vonk__events *events;
    VONK__VEC(void *) litter; /* Freed when the next step begins. */
    sched_list closed_sets;   /* Likewise. */
    vonk__strings warnings;   /* From before the first step. */
    sched_walk walk;

    vonk__map jobs, stages, shuffles, caches, tasks, executors, hosts; /* By id. */
    sched_list job_list, shuffle_list, executor_list, sets; /* In the order of their creation. */
    uint32_t next_stage;
    uint64_t next_set, next_task, next_mark;
    uint64_t epoch, rollbacks;
    sched_numbers to_visit; /* Stages to look at before the step ends. */
    bool review_due;        /* Outputs were lost: look at every job again. */
    vonk__strings cancelled_groups;
    sched_list spare_tasks;

    size_t live_hosts, usable_slots, total_slots, free_slots;
    sched_list free; /* Executors with a free slot, the least recently used first. */
    VONK__VEC(sched_executor *) fresh; /* Those whose load changed since the last round. */
    bool offers_due;
    uint64_t round, saturations;    /* Offer rounds, and those of them that left no slot free. */
    VONK__VEC(sched_set *) offered; /* The sets with preferences that this round has met. */
    size_t pending_tasks, speculative_tasks, ready_sets;
    VONK__VEC(sched_pool *) pools; /* The first is the default. */
    sched_list ready_pools;

    sched_list backlogged; /* Executors with queued tasks. */
    size_t recalling;
    uint64_t last_queued; /* The lowest priority that a queued task may have. */

    struct {
        uint64_t clock_ms; /* Stands nearly still while the driver itself is stopped. */
        sched_list heard;
        sched_timer check, starvation;
        uint64_t starved_since_ms;
    } liveness;
    sched_timer speculation;
    sched_list barred_sets;
    struct {
        sched_timer tick;
        uint32_t target, step;
        uint64_t grow_at_ms, hold_until_ms;
        size_t unschedulable;
        bool demand_changed;
    } allocation;
};

static inline bool set_is_live(const sched_set *set)
{
    return set->stage != NULL && set->stage->live == set;
}

static inline bool shuffle_is_complete(const sched_shuffle *shuffle)
{
    return shuffle->available == shuffle->map_count;
}

static inline uint32_t stage_partition(const sched_stage *stage, uint32_t index)
{
    bool chosen = stage->job != NULL && stage->job->partitions != NULL;
    return chosen ? stage->job->partitions[index] : index;
}

static inline bool stage_has_done(const sched_stage *stage, uint32_t index)
{
    if (stage->shuffle != NULL) return stage->shuffle->outputs[index].executor != NULL;
    return stage->job->results[index].done;
}

/* In FIFO order, lower goes first. */
static inline uint64_t set_priority(const sched_set *set)
{
    return vonk__key2(set->job, set->shared.stage);
}
