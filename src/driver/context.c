/* A context's life: starting its parts in order, stopping them in reverse, and the facts it keeps.
 */
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "driver/log_file.h"
#include "driver/properties.h"
#include "driver/state.h"
#include "driver/trim.h"

#define LOG_CAPACITY "spark.scheduler.listenerbus.eventqueue.eventLog.capacity"

enum { STOP_GRACE_MS = 2000, GIVE_UP_CHECK_MS = 100 };

/* Starting */

static vonk_status start_scheduler(vonk_context *sc, vonk_error *err)
{
    vonk__sched_options options = {.conf = &sc->conf,
                                   .local = sc->local,
                                   .max_failures = sc->local_failures,
                                   .now_ms = sc->now_ms,
                                   .events = &sc->events};
    const char *pools_path = vonk__conf_text(&sc->conf, "spark.scheduler.allocation.file");
    vonk__buf pools = {0};
    vonk_status status = VONK_OK;
    if (pools_path != NULL) {
        if (vonk__starts_with(pools_path, "file://")) pools_path += strlen("file://");
        status = vonk__file_read(pools_path, &pools, err);
        if (status != VONK_OK) vonk__error_prefix(err, "spark.scheduler.allocation.file");
        options.pools = (vonk__span){(uint8_t *)vonk__buf_text(&pools), pools.size};
    }
    if (status == VONK_OK) status = vonk__sched_create(&options, &sc->sched, err);
    vonk__buf_free(&pools);
    return status;
}

static void kill_job(void *sc, uint32_t job)
{
    vonk_cancel_job(sc, job, "it was killed from the web page");
}

static void kill_stage(void *sc, uint32_t stage)
{
    vonk_cancel_stage(sc, stage, "it was killed from the web page");
}

static vonk_status start_ui(vonk_context *sc, vonk_error *err)
{
    if (!vonk__conf_bool(&sc->conf, "spark.ui.enabled") &&
        !vonk__conf_bool(&sc->conf, "spark.ui.showConsoleProgress"))
        return VONK_OK;
    VONK__TRY(vonk__ui_start(&sc->conf, &(vonk__ui_host){kill_job, kill_stage, sc}, &sc->ui, err));
    if (vonk__ui_url(sc->ui) != NULL) sc->ui_url = vonk__strdup(vonk__ui_url(sc->ui));
    vonk__bus_add(sc->bus, vonk__ui_listen, sc->ui);
    return VONK_OK;
}

static vonk_status start_event_log(vonk_context *sc, vonk_error *err)
{
    VONK__TRY(vonk__event_log_open(&sc->conf, vonk_app_id(sc), &sc->event_log, err));
    if (sc->event_log == NULL) return VONK_OK;
    vonk__bus_add_sized(sc->bus, vonk__event_log_listen, sc->event_log,
                        vonk__conf_int(&sc->conf, LOG_CAPACITY),
                        "the event log (see " LOG_CAPACITY ")");
    return VONK_OK;
}

static vonk_status start_local_executor(vonk_context *sc, vonk_error *err)
{
    vonk__executor_config config = {.store = {.settings = &sc->conf,
                                              .executor = VONK__DRIVER_EXECUTOR,
                                              .slots = sc->local_cores / sc->task_cpus,
                                              .scratch_dir = sc->scratch_dir},
                                    .collect_now = vonk__loop_collect_now,
                                    .collect_soon = vonk__loop_collect_soon,
                                    .owner = sc};
    VONK__TRY(vonk__executor_create(&config, &sc->executor, err));
    sc->store = vonk__executor_store(sc->executor);
    vonk__notice ready = {.ready = {.host = "localhost", .address = "", .cores = sc->local_cores}};
    vonk__member_join(vonk__member_create(sc, VONK__DRIVER_EXECUTOR), &ready);
    return VONK_OK;
}

static vonk_status start_backend(vonk_context *sc, const vonk__backend_ops *ops, vonk_error *err)
{
    VONK__TRY(vonk__remote_open(sc, err));
    if (sc->ui != NULL) sc->setup.ui_url = vonk__ui_view_url(sc->ui);
    vonk__backend *backend;
    VONK__TRY(ops->start(&sc->setup, &backend, err));
    sc->backend = backend;
    return VONK_OK;
}

static vonk_status await_executors(vonk_context *sc, bool (*should_give_up)(void), vonk_error *err)
{
    double ratio = vonk__conf_number(&sc->conf, "spark.scheduler.minRegisteredResourcesRatio");
    uint32_t wanted = (uint32_t)ceil(fmin(ratio, 1) * sc->setup.initial_executors);
    uint64_t deadline_ms =
        vonk__now_ms() +
        vonk__conf_int(&sc->conf, "spark.scheduler.maxRegisteredResourcesWaitingTime");
    pthread_mutex_lock(&sc->lock);
    while (sc->ready_executors < wanted && sc->refusal == NULL && vonk__now_ms() < deadline_ms) {
        vonk__cond_wait_until(&sc->changed, &sc->lock, vonk__now_ms() + GIVE_UP_CHECK_MS);
        if (should_give_up == NULL) continue;
        pthread_mutex_unlock(&sc->lock);
        if (should_give_up()) {
            sc->interrupted = true;
            return vonk__fail(err, VONK_ECANCELED, "the program was interrupted");
        }
        pthread_mutex_lock(&sc->lock);
    }
    const vonk_error *refusal = sc->refusal;
    pthread_mutex_unlock(&sc->lock);
    return refusal == NULL ? VONK_OK : vonk__fail(err, refusal->status, "%s", refusal->message);
}

static vonk_status start(vonk_context *sc, const vonk_context_options *options, vonk_error *err)
{
    const vonk__backend_ops *backend;
    VONK__TRY(vonk__context_configure(sc, options, &backend, err));
    sc->now_ms = vonk__loop_clock_ms(sc);
    VONK__TRY(start_scheduler(sc, err));
    VONK__TRY(vonk__loop_open(sc, err));
    if (options->handle_signals) sc->interrupts = vonk__interrupts_catch(sc);
    VONK__TRY(start_ui(sc, err));
    /* The cluster manager may name the application. */
    if (backend != NULL) VONK__TRY(start_backend(sc, backend, err));
    VONK__TRY(start_event_log(sc, err));
    vonk__events_add_application(&sc->events, sc->start_ms, vonk_app_id(sc), &sc->conf);
    if (backend == NULL) VONK__TRY(start_local_executor(sc, err));
    vonk__loop_start(sc);
    VONK__TRY(vonk__context_ship_files(sc, err));
    VONK__TRY(await_executors(sc, options->should_give_up, err));
    sc->registry = vonk__registry_create(sc);
    return VONK_OK;
}

vonk_status vonk_context_create(const vonk_context_options *options, vonk_context **out)
{
    vonk_context *sc = VONK__NEW(vonk_context);
    *sc = (vonk_context){.references = 1,
                         .start_ms = vonk__wall_ms(),
                         .bus = vonk__bus_create(),
                         .tracker = vonk__tracker_create(),
                         .lifecycle = PTHREAD_MUTEX_INITIALIZER,
                         .services = PTHREAD_RWLOCK_INITIALIZER,
                         .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .mailbox = STAILQ_HEAD_INITIALIZER(sc->mailbox)};
    sc->clock_offset_ms = sc->start_ms - vonk__now_ms();
    vonk__trim_hold();
    vonk_error err;
    pthread_mutex_lock(&sc->lifecycle);
    vonk_status status = start(sc, options != NULL ? options : &(vonk_context_options){0}, &err);
    pthread_mutex_unlock(&sc->lifecycle);
    *out = status == VONK_OK ? sc : NULL;
    if (status == VONK_OK) return VONK_OK;
    vonk_context_set_failure(sc, err.message);
    vonk_context_free(sc);
    return vonk__fail(vonk__last_error(), status, "%s", err.message);
}

/* Stopping */

void vonk_context_set_failure(vonk_context *sc, const char *message)
{
    pthread_mutex_lock(&sc->lock);
    if (sc->failure == NULL) sc->failure = vonk__strdup(message);
    pthread_mutex_unlock(&sc->lock);
}

static void run_stop(vonk_context *sc, vonk__request *request)
{
    (void)request;
    vonk__refuse_jobs(sc, VONK_ESTOPPED, "the context is stopped");
    if (sc->backend == NULL) return;
    sc->backend->ops->drain(sc->backend);
    sc->backend = NULL; /* No later turn may use it while it stops. */
    VONK__MAP_EACH (entry, &sc->members)
        vonk__send(sc, entry->key, &(vonk__command){.kind = VONK__CMD_STOP});
}

static void stop_backend(vonk_context *sc, vonk__backend *backend)
{
    pthread_mutex_lock(&sc->lock);
    const char *failure = sc->failure;
    if (failure == NULL && sc->refusal != NULL && sc->refusal->status != VONK_ESTOPPED)
        failure = sc->refusal->message;
    pthread_mutex_unlock(&sc->lock);
    backend->ops->stop(backend, failure);
}

static void stop_backend_at_exit(int code, void *context)
{
    vonk_context *sc = context;
    char message[48];
    snprintf(message, sizeof message, "the program exited with code %d", code);
    if (code != 0) vonk_context_set_failure(sc, message);
    stop_backend(sc, sc->stops_at_exit);
}

void vonk__context_await_exit_code(vonk_context *sc)
{
    pthread_mutex_lock(&sc->lifecycle);
    if (sc->backend != NULL && on_exit(stop_backend_at_exit, sc) == 0)
        vonk__context_retain(sc)->stops_at_exit = sc->backend;
    pthread_mutex_unlock(&sc->lifecycle);
}

/* The loop runs on meanwhile, to turn away executors that are still starting. */
static void stop_executor_processes(vonk_context *sc)
{
    vonk__backend *backend = sc->backend;
    /* First, while there are executors to sweep up should this process be killed. */
    if (backend != NULL) vonk__store_remove_files(sc->store);
    if (sc->thread != 0) vonk__post_and_wait(sc, &(vonk__request){.run = run_stop});
    if (backend != NULL && sc->stops_at_exit == NULL) stop_backend(sc, backend);
}

static void stop_store(vonk_context *sc)
{
    pthread_rwlock_wrlock(&sc->services);
    vonk__store *store = sc->store;
    sc->store = NULL;
    pthread_rwlock_unlock(&sc->services);
    if (sc->executor == NULL) {
        vonk__store_free(store);
    } else if (vonk__executor_stop(sc->executor, STOP_GRACE_MS)) {
        vonk__executor_free(sc->executor);
    } else {
        vonk__log(VONK__WARN, "a task that was killed is still running, and is left behind");
        vonk__context_retain(sc);
    }
    vonk__tls_free(sc->tls);
}

static void stop_listeners(vonk_context *sc)
{
    if (sc->thread != 0) {
        vonk__events_add(&sc->events, &(vonk_event){.kind = VONK_APPLICATION_END,
                                                    .time_ms = vonk__loop_clock_ms(sc)});
        vonk__loop_publish(sc);
    }
    vonk__bus_close(sc->bus);
    vonk__event_log_close(sc->event_log);
    pthread_rwlock_wrlock(&sc->services);
    vonk__ui *ui = sc->ui;
    sc->ui = NULL;
    pthread_rwlock_unlock(&sc->services);
    vonk__ui_stop(ui);
}

static void free_turn_state(vonk_context *sc)
{
    vonk__sched_free(sc->sched);
    vonk__map_free(&sc->jobs);
    VONK__VEC_FREE(&sc->ended_jobs);
    VONK__VEC_FREE(&sc->misfires);
    vonk__buf_free(&sc->message);
    vonk__events_free(&sc->events);
    vonk__notice_parts_free(&sc->notice_parts);
    free(sc->log_level);
}

void vonk_context_stop(vonk_context *sc)
{
    pthread_mutex_lock(&sc->lifecycle);
    if (!atomic_exchange(&sc->stopped, true)) {
        stop_executor_processes(sc);
        vonk__loop_stop(sc);
        stop_store(sc);
        stop_listeners(sc);
        free_turn_state(sc);
        vonk__trim_release();
    }
    pthread_mutex_unlock(&sc->lifecycle);
}

bool vonk_context_is_stopped(const vonk_context *sc)
{
    return sc->stopped;
}

void vonk_context_free(vonk_context *sc)
{
    if (sc == NULL) return;
    vonk_context_stop(sc);
    vonk__interrupts_release(sc->interrupts);
    vonk__local_properties_drop(sc);
    vonk__context_release(sc);
}

vonk_context *vonk__context_retain(vonk_context *sc)
{
    sc->references++;
    return sc;
}

void vonk__context_release(vonk_context *sc)
{
    if (--sc->references > 0) return;
    if (sc->registry != NULL) vonk__registry_free(sc->registry);
    vonk__bell_free(&sc->bell);
    vonk__bus_free(sc->bus);
    vonk__tracker_free(sc->tracker);
    vonk__conf_free(&sc->conf);
    vonk__strings_free(&sc->executor_command);
    free(sc->ui_url);
    free(sc->scratch_dir);
    free(sc->failure);
    free(sc->refusal);
    vonk__buf_free(&sc->unclaimed_updates);
    free(sc);
}

/* Facts */

const vonk_error *vonk_last_error(void)
{
    return vonk__last_error();
}

const char *vonk_context_setting(const vonk_context *sc, const char *name)
{
    for (size_t i = 0; i < vonk__setting_count; i++)
        if (strcmp(vonk__settings[i].name, name) == 0) return vonk__conf_text(&sc->conf, name);
    return vonk__conf_get(&sc->conf, name);
}

const char *vonk_app_id(const vonk_context *sc)
{
    return vonk__conf_text(&sc->conf, "spark.app.id");
}

uint64_t vonk_start_time_ms(const vonk_context *sc)
{
    return sc->start_ms;
}

const char *vonk_ui_url(const vonk_context *sc)
{
    return sc->ui_url;
}

uint32_t vonk_default_parallelism(vonk_context *sc)
{
    if (sc->parallelism != 0) return sc->parallelism;
    pthread_mutex_lock(&sc->lock);
    uint32_t cores = sc->ready_cores;
    pthread_mutex_unlock(&sc->lock);
    return VONK__MAX(cores, 2);
}

const vonk__conf *vonk__context_conf(const vonk_context *sc)
{
    return &sc->conf;
}

uint64_t vonk__context_slot_bytes(const vonk_context *sc)
{
    return sc->slot_bytes;
}

vonk__registry *vonk__context_registry(vonk_context *sc)
{
    return sc->registry;
}

void vonk__context_on_updates(vonk_context *sc, vonk__updates_handler *handler, void *user)
{
    sc->on_updates = handler;
    sc->updates_user = user;
}

vonk__store *vonk__context_lock_store(vonk_context *sc)
{
    pthread_rwlock_rdlock(&sc->services);
    return sc->store;
}

void vonk__context_unlock_store(vonk_context *sc)
{
    pthread_rwlock_unlock(&sc->services);
}
