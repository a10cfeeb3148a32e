/* What the program asks of a running context: cancelling, freeing data, and the log level. Each
 * call posts a request, which the function above it carries out during a turn. */
#include "base/log.h"
#include "driver/state.h"

/* Cancelling */

static void run_cancel(vonk_context *sc, vonk__request *request)
{
    vonk__cancellation cancel = {.scope = (vonk__cancel_scope)request->kind,
                                 .id = request->id,
                                 .name = request->name,
                                 .reason = request->text};
    vonk__step(sc, &(vonk__input){.kind = VONK__ON_CANCEL, .cancel = cancel});
}

static void cancel(vonk_context *sc, vonk__cancel_scope scope, uint64_t id, const char *name,
                   const char *reason)
{
    vonk__post(sc, &(vonk__request){
                       .run = run_cancel, .kind = scope, .id = id, .name = name, .text = reason});
}

void vonk_cancel_job(vonk_context *sc, uint32_t job, const char *reason)
{
    cancel(sc, VONK__CANCEL_JOB, job, NULL, reason);
}

void vonk_cancel_stage(vonk_context *sc, uint32_t stage, const char *reason)
{
    cancel(sc, VONK__CANCEL_STAGE, stage, NULL, reason);
}

void vonk_cancel_job_group(vonk_context *sc, const char *group, bool future_jobs_too,
                           const char *reason)
{
    if (group == NULL) return;
    cancel(sc, future_jobs_too ? VONK__CANCEL_GROUP_AND_FUTURE : VONK__CANCEL_GROUP, 0, group,
           reason);
}

void vonk_cancel_jobs_with_tag(vonk_context *sc, const char *tag, const char *reason)
{
    if (tag != NULL) cancel(sc, VONK__CANCEL_TAG, 0, tag, reason);
}

void vonk_cancel_all_jobs(vonk_context *sc, const char *reason)
{
    cancel(sc, VONK__CANCEL_ALL, 0, NULL, reason);
}

static void run_fail(vonk_context *sc, vonk__request *request)
{
    vonk__refuse_jobs(sc, request->status, request->text);
}

void vonk__context_fail(vonk_context *sc, vonk_status status, const char *message)
{
    vonk__post_to_loop(sc, &(vonk__request){.run = run_fail, .status = status, .text = message});
}

/* Freeing data */

static void run_drop(vonk_context *sc, vonk__request *request)
{
    uint32_t id = (uint32_t)request->id;
    if (request->kind == VONK__CMD_DROP_SHUFFLE)
        vonk__step(sc, &(vonk__input){.kind = VONK__ON_DROP_SHUFFLE, .shuffle = id});
    if (request->kind == VONK__CMD_DROP_RDD)
        vonk__step(sc, &(vonk__input){.kind = VONK__ON_DROP_RDD, .rdd = id});
    vonk__send_to_all(sc, &(vonk__command){.kind = (vonk__command_kind)request->kind, .id = id},
                      request->finished != NULL ? request : NULL);
}

void vonk__context_drop_shuffle(vonk_context *sc, uint32_t shuffle)
{
    vonk__post_lazily(
        sc, &(vonk__request){.run = run_drop, .kind = VONK__CMD_DROP_SHUFFLE, .id = shuffle});
}

void vonk__context_drop_blocks(vonk_context *sc, uint32_t rdd, bool blocking)
{
    vonk__request request = {.run = run_drop, .kind = VONK__CMD_DROP_RDD, .id = rdd};
    if (blocking && !vonk__loop_is_calling())
        vonk__post_and_wait(sc, &request);
    else
        vonk__post_lazily(sc, &request);
}

uint32_t vonk__context_add_broadcast(vonk_context *sc, vonk__blob *blob)
{
    uint32_t id = sc->next_broadcast++;
    vonk__store *store = vonk__context_lock_store(sc);
    if (store != NULL) vonk__store_put_broadcast(store, id, blob);
    vonk__context_unlock_store(sc);
    return id;
}

static void run_drop_broadcast(vonk_context *sc, vonk__request *request)
{
    if (request->flag) vonk__store_drop_broadcast(sc->store, (uint32_t)request->id);
    /* The local executor's copy is the driver's. */
    if (!sc->local) run_drop(sc, request);
}

void vonk__context_drop_broadcast(vonk_context *sc, uint32_t broadcast, bool for_good)
{
    vonk__post_lazily(sc, &(vonk__request){.run = run_drop_broadcast,
                                           .kind = VONK__CMD_DROP_BROADCAST,
                                           .id = broadcast,
                                           .flag = for_good});
}

/* Questions */

static void run_cache_usage(vonk_context *sc, vonk__request *request)
{
    *(vonk__cache_usage *)request->object = vonk__sched_cache_usage(sc->sched, request->id);
}

void vonk__context_cache_usage(vonk_context *sc, uint32_t rdd, vonk__cache_usage *out)
{
    *out = (vonk__cache_usage){0};
    vonk__post_and_wait(sc, &(vonk__request){.run = run_cache_usage, .id = rdd, .object = out});
}

static void run_count(vonk_context *sc, vonk__request *request)
{
    *(vonk__sched_counts *)request->object = vonk__sched_count(sc->sched);
}

void vonk__context_count(vonk_context *sc, vonk__sched_counts *out)
{
    *out = (vonk__sched_counts){0};
    vonk__post_and_wait(sc, &(vonk__request){.run = run_count, .object = out});
}

/* Logging and listening */

static void run_set_log_level(vonk_context *sc, vonk__request *request)
{
    free(sc->log_level);
    sc->log_level = vonk__strdup(request->text);
    vonk__send_to_all(sc, &(vonk__command){.kind = VONK__CMD_LOG_LEVEL, .text = sc->log_level},
                      NULL);
}

vonk_status vonk_set_log_level(vonk_context *sc, const char *level)
{
    VONK__TRY(vonk__log_set_level(level, vonk__last_error()));
    if (!sc->local) vonk__post(sc, &(vonk__request){.run = run_set_log_level, .text = level});
    return VONK_OK;
}

static void run_publish(vonk_context *sc, vonk__request *request)
{
    (void)request;
    vonk__loop_publish(sc);
}

void vonk_add_listener(vonk_context *sc, vonk_listener *listener, void *user)
{
    vonk__post_and_wait(sc, &(vonk__request){.run = run_publish});
    vonk__bus_add(sc->bus, listener, user);
}

void vonk_remove_listener(vonk_context *sc, vonk_listener *listener, void *user)
{
    vonk__post_and_wait(sc, &(vonk__request){.run = run_publish});
    vonk__bus_remove(sc->bus, listener, user);
}

void vonk_flush_listeners(vonk_context *sc)
{
    vonk__post_and_wait(sc, &(vonk__request){.run = run_publish});
    vonk__bus_flush(sc->bus);
}
