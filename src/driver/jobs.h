/* Jobs as the driver runs them: a graph goes in, and each partition's result comes back as bytes.
 * Records and actions are built on this. All calls are safe from any of the program's threads. */
#pragma once

#include "base/conf.h"
#include "proto/graph.h"

typedef struct vonk_context vonk_context;
typedef struct vonk__job vonk__job;

typedef struct vonk__job_spec {
    vonk__graph *graph;         /* Retained for as long as it is needed. */
    const uint32_t *partitions; /* Copied. NULL means all of them. */
    uint32_t partition_count;
    const char *name, *site; /* The action, and where the program called it. Copied. */

    /* With a handler, results are streamed: it runs once for each partition, on the thread that
     * waits for the job, and a failure ends the job. Such a job cannot be rolled back once a result
     * is out. Without one, results are kept until the job has succeeded: vonk__job_result(). */
    vonk_status (*on_result)(void *user, uint32_t index, vonk__span result, vonk_error *err);
    void *user;
} vonk__job_spec;

/* Queue the job with the calling thread's local properties, and return at once. */
vonk_status vonk__job_submit(vonk_context *sc, const vonk__job_spec *spec, vonk__job **out,
                             vonk_error *err);
/* Wait for the job's outcome. VONK_ETIMEOUT leaves it running; a negative timeout is none. Only one
 * thread may wait for a job at a time. */
vonk_status vonk__job_wait(vonk__job *job, int64_t timeout_ms, vonk_error *err);
void vonk__job_cancel(vonk__job *job, const char *reason);
/* Append its progress bar, for a display other than the terminal. False if none is due. */
bool vonk__job_progress(const vonk__job *job, unsigned columns, vonk__buf *out);
uint32_t vonk__job_id(const vonk__job *job);
/* After success: the result for `partitions[index]`, aligned to 8 bytes, until the job is freed. */
vonk__span vonk__job_result(const vonk__job *job, uint32_t index);
/* After success, for one of a series of jobs that hand out an RDD piece by piece: VONK_ETASK if a
 * rollback of its lineage has come between them. `*series` starts as {0, UINT64_MAX}. */
vonk_status vonk__job_continues(const vonk__job *job, vonk__calm *series, vonk_error *err);
/* After VONK_ETASK: the `failure_detail` of the task whose failure ended the job. */
vonk__span vonk__job_failure_detail(const vonk__job *job);
/* Cancels the job if it is still running. */
void vonk__job_free(vonk__job *job);

/* Before vonk__job_wait() reports success, it passes here the accumulator updates of every task
 * that counts, in stage and partition order. */
typedef void vonk__updates_handler(void *user, vonk__span updates);
void vonk__context_on_updates(vonk_context *sc, vonk__updates_handler *handler, void *user);

/* Have waits without a timeout ask `is_interrupted` often, on the waiting thread. If it says yes,
 * the wait fails with VONK_ECANCELED. Call this before the first job. */
void vonk__context_heed(vonk_context *sc, bool (*is_interrupted)(void));

const vonk__conf *vonk__context_conf(const vonk_context *sc);
/* An executor's memory budget divided by its slots: the same for the whole application. */
uint64_t vonk__context_slot_bytes(const vonk_context *sc);

/* Nothing refers to these any more: free them everywhere. Also safe on the driver's loop, and after
 * the context has stopped. With `blocking`, return once the executors have done it. */
void vonk__context_drop_shuffle(vonk_context *sc, uint32_t shuffle);
void vonk__context_drop_blocks(vonk_context *sc, uint32_t rdd, bool blocking);

/* Offer bytes to every task under a new id. Retains the blob. */
struct vonk__blob;
uint32_t vonk__context_add_broadcast(vonk_context *sc, struct vonk__blob *blob);
/* Drop the executors' copies; with `for_good`, the driver's too. */
void vonk__context_drop_broadcast(vonk_context *sc, uint32_t broadcast, bool for_good);

/* For tests: how much of an RDD is cached now. */
struct vonk__cache_usage;
void vonk__context_cache_usage(vonk_context *sc, uint32_t rdd, struct vonk__cache_usage *out);

/* For tests: what the scheduler holds now. */
struct vonk__sched_counts;
void vonk__context_count(vonk_context *sc, struct vonk__sched_counts *out);

/* The driver's store, which stays until it is unlocked; NULL once the context has stopped. Any
 * number of threads may hold it at once. Unlock after NULL too. */
struct vonk__store *vonk__context_lock_store(vonk_context *sc);
void vonk__context_unlock_store(vonk_context *sc);
/* Ship what spark.files and spark.archives name. Called as the context starts. */
vonk_status vonk__context_ship_files(vonk_context *sc, vonk_error *err);

/* For a process that is exiting and does not know its exit code yet, just before it stops the
 * context: the cluster manager is told only in exit(), and of a failure unless the code is 0. */
void vonk__context_await_exit_code(vonk_context *sc);

/* The structure outlives vonk_context_stop() while anything, such as an RDD, holds a reference. */
vonk_context *vonk__context_retain(vonk_context *sc);
void vonk__context_release(vonk_context *sc);

/* What the RDD layer keeps for a context: its handles, ids and accumulators. The context makes it
 * once it has started, and frees it with itself. */
typedef struct vonk__registry vonk__registry;
vonk__registry *vonk__context_registry(vonk_context *sc);
vonk__registry *vonk__registry_create(vonk_context *sc);
void vonk__registry_free(vonk__registry *registry);
