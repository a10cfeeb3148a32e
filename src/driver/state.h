/* The inside of a context.
 *
 * The scheduler and all that goes with it change only during a *turn*, and turns never overlap.
 * Other threads ask for changes by posting requests, which never blocks.
 *
 * On a cluster the loop's thread takes every turn. In local mode a turn is taken by whichever
 * thread has news: the program's when it submits a job, a slot's when it has finished tasks. A
 * small job then passes no third thread, and the loop is left with the timers. */
#pragma once

#include <semaphore.h>
#include <sys/queue.h>

#include <vonk/context.h>

#include "base/map.h"
#include "base/thread.h"
#include "cluster/backend.h"
#include "driver/bus.h"
#include "driver/jobs.h"
#include "driver/tracker.h"
#include "executor/executor.h"
#include "net/bell.h"
#include "net/link.h"
#include "sched/sched.h"
#include "ui/ui.h"

#define VONK__DRIVER_EXECUTOR 0 /* The id of the driver's store, and of the local executor. */

/* Something to be done during a turn. Its `run` gives the fields their meaning. */
typedef struct vonk__request {
    void (*run)(vonk_context *sc, struct vonk__request *request);
    uint64_t id;
    int kind;
    bool flag;
    vonk_status status;
    const char *name, *text; /* Copied when it is posted. May be NULL. */
    void *object;

    STAILQ_ENTRY(vonk__request) link;
    unsigned holds; /* A `run` that cannot finish at once adds a hold, and releases it later. */
    sem_t *finished;
} vonk__request;

typedef STAILQ_HEAD(vonk__request_list, vonk__request) vonk__request_list;

/* An executor, from its first message until it is lost. */
typedef struct vonk__member {
    vonk_context *sc;
    uint32_t id;
    vonk__link *link; /* NULL for the local executor, and after the connection has ended. */
    bool greeted, ready, needs_flush;
    char *host, *address;
    uint32_t cores;
    VONK__VEC(vonk__request *) syncs; /* Waiting for its answers, oldest first. */

    /* A loss is complete when both the connection and the process are known to have ended. */
    uint64_t lost_at_ms; /* When to stop waiting for the other half; 0 while it is well. */
    char *loss;
    bool process_ended, blameless;
} vonk__member;

/* A task that could not be launched, to be reported as failed once the step is over. */
typedef struct vonk__misfire {
    uint64_t task;
    char *message;
} vonk__misfire;

struct vonk_context {
    atomic_uint references, next_job, next_broadcast, registrations;

    /* Fixed once the context has started. */
    uint64_t serial; /* Unique in the process. */
    vonk__conf conf;
    bool local;
    uint32_t local_cores, local_failures, task_cpus, message_limit;
    uint32_t parallelism; /* 0 if it follows the executors' cores. */
    uint64_t start_ms, clock_offset_ms, executor_bytes, slot_bytes;
    uint64_t heartbeat_ms, liveness_ms;
    vonk__strings executor_command;
    bool executors_share_program; /* They run this very executable. */
    vonk__secret secret;
    vonk__tls *tls;
    vonk__backend_setup setup;
    vonk__backend *backend;
    vonk__executor *executor; /* In local mode. */
    vonk__registry *registry;
    vonk__bus *bus;
    vonk__tracker *tracker;
    char *ui_url, *scratch_dir;
    struct vonk__interrupts *interrupts;
    vonk__updates_handler *on_updates;
    void *updates_user;
    bool (*is_interrupted)(void);

    /* Starting and stopping. */
    pthread_mutex_t lifecycle;
    atomic_bool stopped, interrupted;
    vonk__backend *stops_at_exit;
    pthread_rwlock_t services; /* Held for writing while the next two go away. */
    vonk__store *store;
    vonk__ui *ui;
    struct vonk__event_log *event_log;

    /* Under `lock`. */
    pthread_mutex_t lock;
    vonk__buf unclaimed_updates; /* Of jobs that succeeded, but that nobody saw succeed. */
    pthread_cond_t changed;
    vonk__request_list mailbox;
    atomic_bool open;    /* Whether the mailbox takes requests. */
    char *failure;       /* For the cluster manager. */
    vonk_error *refusal; /* Once set, every job fails with it. Turns set it, and read it freely. */
    uint32_t ready_executors, ready_cores;

    /* The loop. */
    pthread_t thread;
    uv_loop_t loop;
    vonk__bell bell;
    uv_timer_t timer;
    uv_check_t after_poll;
    atomic_uint turn;
    _Atomic uint64_t alarm_ms;

    /* The turn's. */
    uint64_t now_ms;
    vonk__sched *sched;
    vonk__map jobs;
    VONK__VEC(vonk__job *) ended_jobs;
    VONK__VEC(vonk__misfire) misfires;
    vonk__buf message;
    vonk__buf *result_buffer; /* Of the report that is being stepped. */
    vonk__events events;
    size_t tracked_events;
    uint64_t publish_at_ms; /* When the listeners get the events; 0 if there are none. */
    uint64_t watch_at_ms;   /* When to look at the local tasks next. */
    bool was_stuck;
    vonk__listener *listener;
    uint32_t connections;
    vonk__map members;
    VONK__VEC(uint32_t) unflushed, failing; /* Members' ids. */
    struct {
        vonk__map due_ms;     /* By executor. */
        uint64_t check_at_ms; /* 0 if none is expected. */
        uint32_t overdue;     /* Since the last one registered. */
    } arrivals;
    void *offered_result; /* The stored result that is being stepped. */
    vonk__notice_parts notice_parts;
    char *log_level;
};

/* loop.c */

/* Until the loop is started, the calling thread has the turn. */
vonk_status vonk__loop_open(vonk_context *sc, vonk_error *err);
void vonk__loop_start(vonk_context *sc);
/* Take a last turn, and end the loop's thread. Later requests are dropped. */
void vonk__loop_stop(vonk_context *sc);
/* Queue a copy. False if the context has stopped, and the request will never run. */
bool vonk__post(vonk_context *sc, const vonk__request *request);
/* The same, but take no turn on this thread: for callers that hold locks. */
bool vonk__post_to_loop(vonk_context *sc, const vonk__request *request);
/* The same again, for what can wait for the next turn or a millisecond. */
void vonk__post_lazily(vonk_context *sc, const vonk__request *request);
/* Post, and wait until the request has run and its holds are released. */
void vonk__post_and_wait(vonk_context *sc, const vonk__request *request);
/* Whether this thread is in a turn, and so must not wait for one. */
bool vonk__loop_is_calling(void);
void vonk__request_release(vonk__request *request);
/* The local executor's two calls. */
void vonk__loop_collect_now(void *sc);
void vonk__loop_collect_soon(void *sc);
/* During a turn: pass the events so far to the listeners. */
void vonk__loop_publish(vonk_context *sc);
/* The scheduler's time: since 1970, but it never jumps. */
uint64_t vonk__loop_clock_ms(const vonk_context *sc);
/* Bring `now_ms` up to date. */
void vonk__loop_read_clock(vonk_context *sc);

/* perform.c, during a turn */

/* Give the scheduler an input, and do what it asks. */
void vonk__step(vonk_context *sc, const vonk__input *input);
/* Fail all jobs, now and later. Only the first cause counts. */
void vonk__refuse_jobs(vonk_context *sc, vonk_status status, const char *message);

/* members.c, during a turn */

vonk__member *vonk__member_create(vonk_context *sc, uint32_t id);
void vonk__member_join(vonk__member *member, const vonk__notice *ready);
void vonk__member_notice(vonk__member *member, const vonk__notice *notice);
/* Forget an executor that the scheduler has forgotten. */
void vonk__member_remove(vonk__member *member, const char *reason);
/* These ignore an executor that is gone. */
void vonk__send(vonk_context *sc, uint32_t executor, const vonk__command *command);
void vonk__send_encoded(vonk_context *sc, uint32_t executor, vonk__span command);
/* To every executor that is ready. With `sync`, hold that request until they have all obeyed. */
void vonk__send_to_all(vonk_context *sc, const vonk__command *command, vonk__request *sync);
void vonk__members_flush(vonk_context *sc);
void vonk__members_free(vonk_context *sc);

/* remote.c */

/* Make the driver's store, listen for executors, and fill in the backend's setup. */
vonk_status vonk__remote_open(vonk_context *sc, vonk_error *err);
/* During a turn: complete the losses that are due. Returns when the next one is. */
uint64_t vonk__remote_settle_losses(vonk_context *sc);
/* During a turn: take the executor's word that it is ending. */
void vonk__remote_dying(vonk__member *member, const vonk__notice *notice);

/* arrivals.c */

/* From any thread: the backend has started this executor. */
void vonk__arrivals_expect(void *sc, uint32_t executor);
/* During a turn: replace the executors that are overdue. Returns when the next one could be. */
uint64_t vonk__arrivals_check(vonk_context *sc);

/* results.c, during a turn */

void vonk__result_stored(vonk__member *member, const vonk__notice *notice);
void vonk__result_fetch(vonk_context *sc, uint64_t task);

/* jobs.c, during a turn */

void vonk__job_deliver(vonk_context *sc, uint32_t id, uint32_t index, vonk__span bytes);
void vonk__job_end_with(vonk_context *sc, const vonk__job_end *end);
/* Wake those who wait for the jobs that have ended. */
void vonk__jobs_announce(vonk_context *sc);

/* settings.c */

/* Gather, check and complete the settings, and work out the sizes that follow from them. `*backend`
 * is NULL for a local master. */
vonk_status vonk__context_configure(vonk_context *sc, const vonk_context_options *options,
                                    const vonk__backend_ops **backend, vonk_error *err);
uint32_t vonk__initial_executors(const vonk__conf *conf);

/* control.c */

/* From any thread: have the next turn fail all jobs, now and later. */
void vonk__context_fail(vonk_context *sc, vonk_status status, const char *message);

/* interrupts.c */

/* NULL if another context handles the signals already. */
struct vonk__interrupts *vonk__interrupts_catch(vonk_context *sc);
/* If a signal has come, end the process by it. Otherwise restore the handlers. Accepts NULL. */
void vonk__interrupts_release(struct vonk__interrupts *interrupts);
