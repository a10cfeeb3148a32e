/* What is known of the application, kept up to date from its events, in bounded memory.
 *
 *     jobs --list--> stages --have--> attempts --have--> rows of finished tasks
 *
 * A stage lives while a remembered job lists it. Jobs keep no counts: an attempt belongs to a job
 * if the job lists its stage and their lives overlap, and a listed stage with no such attempt was
 * skipped. Lives are compared by the number of the event, since many share one millisecond.
 *
 * Whoever reads the model holds its lock. */
#pragma once

#include <pthread.h>

#include "base/conf.h"
#include "base/map.h"
#include "ui/running.h"

/* How far a job or an attempt has come. */
typedef struct vonk__life {
    uint64_t start_ms, end_ms;
    uint64_t start_event, end_event; /* The end is UINT64_MAX until it comes. */
    vonk_outcome outcome;
    char *error;
} vonk__life;

typedef struct vonk__tally {
    uint64_t active, succeeded, failed, killed;
    vonk__metrics metrics;
} vonk__tally;

typedef struct vonk__ui_attempt {
    struct vonk__ui_stage *stage;
    uint32_t number, task_count;
    vonk__life life;
    vonk__tally tasks;
    vonk__task_rows rows;
    bool rows_dropped;
    uint64_t spilling_tasks;
    uint64_t last_task_end_ms;
    struct { /* The successful task that ran longest. */
        uint32_t partition;
        vonk__metrics metrics;
    } slowest;
} vonk__ui_attempt;

typedef struct vonk__ui_stage {
    vonk_stage_info info; /* It owns all that this points to. */
    uint32_t job_count;
    uint32_t job; /* The latest that lists it. */
    VONK__VEC(vonk__ui_attempt *) attempts;
} vonk__ui_stage;

typedef struct vonk__ui_job {
    uint32_t id;
    char *name, *site, *description, *group, *tags;
    vonk__life life;
    VONK__VEC(vonk__ui_stage *) stages; /* By id. */
} vonk__ui_job;

typedef struct vonk__ui_executor {
    uint32_t id, cores;
    uint64_t memory_bytes;
    char *name, *host, *stdout_url, *stderr_url;
    vonk__life life;
    vonk__tally tasks;
} vonk__ui_executor;

/* A persisted RDD. */
typedef struct vonk__ui_cache {
    vonk_rdd_info info; /* It owns all that this points to. */
    vonk__map blocks;   /* (partition, executor) to vonk_block_event. */
} vonk__ui_cache;

typedef VONK__VEC(vonk__ui_attempt *) vonk__ui_attempts;

typedef struct vonk__model {
    pthread_mutex_t lock;
    struct {
        size_t jobs, stages, rows, dead_executors;
    } limit;
    bool live; /* Whether the present is the clock's time, rather than that of the last event. */
    uint64_t event_count, last_event_ms;

    char *id, *name, *user;
    vonk__conf settings; /* With their secrets. */
    vonk__life life;

    VONK__VEC(vonk__ui_job *) jobs; /* Oldest first. */
    size_t active_jobs;
    uint64_t forgotten_jobs;
    vonk__map stages;
    vonk__ui_attempts with_rows; /* Oldest first. */
    size_t row_count;
    vonk__map executors;
    VONK__VEC(uint32_t) dead_executors; /* Oldest first. */
    vonk__map caches;

    vonk__running *running;
    /* Those of the last event, if it was about a task: the next is likely to have the same. */
    vonk__ui_attempt *last_attempt;
    vonk__ui_executor *last_executor;
} vonk__model;

void vonk__model_init(vonk__model *model, const vonk__conf *conf, bool live);
void vonk__model_free(vonk__model *model);
/* Events that refer to things unknown are ignored, since a log may be damaged. */
void vonk__model_apply(vonk__model *model, const vonk_event *events, size_t count);

uint64_t vonk__model_now_ms(const vonk__model *model);
/* These return NULL for what is unknown or forgotten. */
vonk__ui_job *vonk__model_job(const vonk__model *model, uint64_t id);
vonk__ui_attempt *vonk__model_attempt(const vonk__model *model, uint64_t stage, uint64_t number);

static inline bool vonk__is_running(const vonk__life *life)
{
    return life->end_event == UINT64_MAX;
}

static inline bool vonk__lives_overlap(const vonk__life *a, const vonk__life *b)
{
    return a->start_event < b->end_event && b->start_event < a->end_event;
}

static inline uint64_t vonk__life_ms(const vonk__model *model, const vonk__life *life)
{
    return vonk__since(life->start_ms,
                       vonk__is_running(life) ? vonk__model_now_ms(model) : life->end_ms);
}

/* Spark's words for the state of a stage. */
typedef enum vonk__stage_state {
    VONK__STAGE_PENDING,
    VONK__STAGE_SKIPPED,
    VONK__STAGE_ACTIVE,
    VONK__STAGE_COMPLETE,
    VONK__STAGE_FAILED,
} vonk__stage_state;

const char *vonk__stage_state_name(vonk__stage_state state);
vonk__stage_state vonk__attempt_state(const vonk__ui_attempt *attempt);

/* A stage as one job saw it. */
typedef struct vonk__job_stage {
    const vonk__ui_stage *stage;
    const vonk__ui_attempt *attempt; /* The last that ran for the job, or NULL. */
    vonk__stage_state state;
} vonk__job_stage;

/* One for each of the job's stages, in their order. Free it with free(). */
vonk__job_stage *vonk__job_stages(const vonk__ui_job *job);

/* The values of `map` in the order of their keys. Free the array with free(). */
void **vonk__map_sorted(const vonk__map *map);
