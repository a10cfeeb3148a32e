/* The driver's side. One thread finds the ApplicationMaster, relays messages to and from it until
 * the link closes, and in client mode looks for it again, since YARN may start another attempt.
 * The driver's calls only queue messages. */
#include <pthread.h>

#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "base/thread.h"
#include "cluster/yarn/application.h"
#include "cluster/yarn/control.h"
#include "cluster/yarn/inside.h"
#include "cluster/yarn/submit.h"
#include "cluster/yarn/yarn.h"
#include "net/link.h"
#include "net/socket.h"

enum { CHECK_EVERY_MS = 5000, FAREWELL_MS = 20000 };

typedef struct yarn {
    vonk__backend backend;
    const vonk__backend_setup *setup;
    bool is_cluster_mode;
    pthread_t thread;
    uv_async_t wake;

    /* The thread's own. */
    vonk__submission submission; /* In cluster mode, only its id and key. */
    uv_loop_t loop;
    uv_timer_t check;
    vonk__tls *tls;
    vonk__link *link;
    int32_t attempt;
    vonk__map executors; /* Those of this ApplicationMaster that have not ended. */

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    VONK__VEC(vonk__buf) outbox;
    vonk__buf latest_want, farewell; /* A new ApplicationMaster is told these again. */
    bool has_connected, is_connected, is_acknowledged, is_over;
} yarn;

static yarn *yarn_of(vonk__backend *backend)
{
    return VONK__CONTAINER(backend, yarn, backend);
}

/* The thread */

static void set_flag(yarn *y, bool *flag, bool value)
{
    pthread_mutex_lock(&y->lock);
    *flag = value;
    pthread_cond_broadcast(&y->changed);
    pthread_mutex_unlock(&y->lock);
}

static void hang_up(yarn *y)
{
    if (y->link != NULL) vonk__link_close(y->link);
    y->link = NULL;
    uv_stop(&y->loop);
}

static void on_wake(uv_async_t *wake)
{
    yarn *y = VONK__CONTAINER(wake, yarn, wake);
    pthread_mutex_lock(&y->lock);
    VONK__EACH (message, &y->outbox) {
        if (y->link != NULL) vonk__link_send(y->link, vonk__buf_span(message));
        vonk__buf_free(message);
    }
    y->outbox.count = 0;
    pthread_mutex_unlock(&y->lock);
    if (y->submission.cancel) hang_up(y);
}

static void fail(yarn *y, const vonk_error *cause)
{
    y->setup->events.failed(y->setup->events.driver, cause);
}

static void on_message(void *user, vonk__link *link, vonk__span bytes)
{
    (void)link;
    yarn *y = user;
    vonk__reader in = vonk__reader_of(bytes);
    uint64_t kind = vonk__get_uint(&in);
    if (kind == VONK__CONTROL_STARTED) {
        uint32_t executor = vonk__get_u32(&in);
        vonk__map_put(&y->executors, executor, y);
        y->setup->events.executor_started(y->setup->events.driver, executor);
    } else if (kind == VONK__CONTROL_ENDED) {
        uint32_t executor = vonk__get_u32(&in);
        bool blameless = vonk__get_uint(&in) != 0;
        vonk__map_remove(&y->executors, executor);
        y->setup->events.executor_ended(y->setup->events.driver, executor, blameless,
                                        vonk__get_text(&in));
    } else if (kind == VONK__CONTROL_FAILED) {
        vonk_error cause;
        vonk__error_set(&cause, VONK_ECLUSTER, "%s", vonk__get_text(&in));
        fail(y, &cause);
    } else if (kind == VONK__CONTROL_DONE) {
        set_flag(y, &y->is_acknowledged, true);
        hang_up(y);
    }
}

static void on_opened(void *user, vonk__link *link)
{
    (void)link;
    yarn *y = user;
    set_flag(y, &y->has_connected, true);
    set_flag(y, &y->is_connected, true);
}

static void on_closed(void *user, vonk__link *link, const vonk_error *why)
{
    (void)link;
    yarn *y = user;
    vonk__log(VONK__INFO, "the connection to the ApplicationMaster ended: %s", why->message);
    y->link = NULL;
    hang_up(y);
}

/* A node that loses power closes no connection, so only the ResourceManager can tell. */
static void on_check(uv_timer_t *timer)
{
    yarn *y = VONK__CONTAINER(timer, yarn, check);
    vonk__submission *s = &y->submission;
    Vonk__Pb__AppReport *report;
    vonk__rpc_set_patience(s->manager, 0);
    if (vonk__yarn_report(s->manager, &s->id, &report, NULL) == VONK_OK &&
        report->state != VONK__APP_FINISHED &&
        (vonk__yarn_has_ended(report) ||
         (report->attempt && report->attempt->number != y->attempt)))
        hang_up(y);
    vonk__rpc_set_patience(s->manager, vonk__yarn_patience_ms(s->hadoop));
    vonk__pb_free(report);
}

/* What was queued for an earlier connection is dropped: these say all that still matters. */
static void introduce(yarn *y)
{
    const vonk__backend_setup *setup = y->setup;
    vonk__buf message = {0};
    vonk__put_uint(&message, VONK__CONTROL_SETUP);
    vonk__conf_encode(setup->conf, &message);
    vonk__put_text(&message, setup->driver_host);
    vonk__put_uint(&message, setup->driver_port);
    vonk__put_text(&message, setup->secret);
    vonk__put_text(&message, setup->ui_url);
    vonk__link_send(y->link, vonk__buf_span(&message));
    vonk__buf_free(&message);
    pthread_mutex_lock(&y->lock);
    while (y->outbox.count > 0)
        vonk__buf_free(&VONK__POP(&y->outbox));
    vonk__link_send(y->link, vonk__buf_span(y->farewell.size > 0 ? &y->farewell : &y->latest_want));
    pthread_mutex_unlock(&y->lock);
}

static void converse(yarn *y, const char *address)
{
    vonk__link_config config = {.loop = &y->loop,
                                .tls = y->tls,
                                .max_message_bytes = VONK__CONTROL_MAX_BYTES,
                                .handlers = {on_opened, on_message, on_closed},
                                .user = y};
    vonk_error err;
    if (vonk__link_connect(&config, address, &y->link, &err) != VONK_OK) {
        vonk__log(VONK__INFO, "cannot reach the ApplicationMaster: %s", err.message);
        y->link = NULL;
        return;
    }
    introduce(y);
    if (!y->is_cluster_mode) uv_timer_start(&y->check, on_check, CHECK_EVERY_MS, CHECK_EVERY_MS);
    uv_run(&y->loop, UV_RUN_DEFAULT);
    uv_timer_stop(&y->check);
    set_flag(y, &y->is_connected, false);
    VONK__MAP_EACH (entry, &y->executors)
        if (!y->is_acknowledged)
            y->setup->events.executor_ended(y->setup->events.driver, (uint32_t)entry->key, true,
                                            "its ApplicationMaster has ended");
    vonk__map_free(&y->executors);
}

/* Returns VONK_OK once the ApplicationMaster has acknowledged the end. */
static vonk_status follow(yarn *y, vonk_error *err)
{
    vonk__submission *s = &y->submission;
    for (;; vonk__submission_pause(s)) {
        Vonk__Pb__AppReport *report;
        VONK__TRY(vonk__submission_report(s, &report, err));
        vonk_status status = VONK_OK;
        if (vonk__yarn_has_ended(report)) {
            status = vonk__yarn_outcome(&s->id, report, err);
            if (status == VONK_OK) set_flag(y, &y->is_acknowledged, true);
        } else if (report->state == VONK__APP_RUNNING && report->port > 0) {
            y->attempt = report->attempt != NULL ? report->attempt->number : 0;
            char *address = vonk__address(report->host, (uint16_t)report->port);
            converse(y, address);
            free(address);
        }
        vonk__pb_free(report);
        if (status != VONK_OK || y->is_acknowledged) return status;
    }
}

static void *run(void *argument)
{
    yarn *y = argument;
    vonk_error err;
    if (y->is_cluster_mode) {
        converse(y, vonk__conf_text(y->setup->conf, "vonk.yarn.masterAddress"));
        vonk__error_set(&err, VONK_ECLUSTER, "the ApplicationMaster has gone away");
    } else {
        follow(y, &err);
    }
    if (!y->is_acknowledged && !y->submission.cancel) fail(y, &err);
    set_flag(y, &y->is_over, true);
    return NULL;
}

/* The driver's calls */

/* Takes the message. `kept` may be NULL; else it gets a copy. */
static void post(yarn *y, vonk__buf message, vonk__buf *kept)
{
    pthread_mutex_lock(&y->lock);
    if (kept != NULL) {
        kept->size = 0;
        vonk__buf_append(kept, message.data, message.size);
    }
    VONK__PUSH(&y->outbox, message);
    pthread_mutex_unlock(&y->lock);
    uv_async_send(&y->wake);
}

static void want(vonk__backend *backend, const vonk__demand *demand)
{
    vonk__buf message = {0};
    vonk__put_uint(&message, VONK__CONTROL_WANT);
    vonk__put_uint(&message, demand->executors);
    vonk__put_uint(&message, demand->host_count);
    for (size_t i = 0; i < demand->host_count; i++) {
        vonk__put_text(&message, demand->hosts[i].host);
        vonk__put_uint(&message, demand->hosts[i].tasks);
    }
    vonk__put_strings(&message, &(vonk__strings){.items = (char **)demand->excluded_hosts,
                                                 .count = demand->excluded_count});
    post(yarn_of(backend), message, &yarn_of(backend)->latest_want);
}

static void kill_executor(vonk__backend *backend, uint32_t executor)
{
    vonk__buf message = {0};
    vonk__put_uint(&message, VONK__CONTROL_KILL);
    vonk__put_uint(&message, executor);
    post(yarn_of(backend), message, NULL);
}

static void drain(vonk__backend *backend)
{
    vonk__buf message = {0};
    vonk__put_uint(&message, VONK__CONTROL_DRAIN);
    post(yarn_of(backend), message, &yarn_of(backend)->latest_want);
}

static void yarn_free(yarn *y)
{
    uv_close((uv_handle_t *)&y->wake, NULL);
    uv_close((uv_handle_t *)&y->check, NULL);
    uv_run(&y->loop, UV_RUN_DEFAULT);
    uv_loop_close(&y->loop);
    VONK__EACH (message, &y->outbox)
        vonk__buf_free(message);
    VONK__VEC_FREE(&y->outbox);
    vonk__buf_free(&y->latest_want);
    vonk__buf_free(&y->farewell);
    vonk__tls_free(y->tls);
    vonk__submission_free(&y->submission);
    free(y);
}

/* Only an ApplicationMaster can give the application its final status, so one that is about to
 * start is waited for. After Ctrl-C it is not. */
static void stop(vonk__backend *backend, const char *failure)
{
    yarn *y = yarn_of(backend);
    bool interrupted = *y->setup->interrupted;
    vonk__buf message = {0};
    vonk__put_uint(&message, VONK__CONTROL_FINISH);
    vonk__put_uint(&message, interrupted       ? VONK__FINAL_KILLED
                             : failure != NULL ? VONK__FINAL_FAILED
                                               : VONK__FINAL_SUCCEEDED);
    vonk__put_text(&message, failure);
    post(y, message, &y->farewell);
    pthread_mutex_lock(&y->lock);
    bool is_queued = !y->is_cluster_mode && !y->has_connected;
    uint64_t deadline_ms = (is_queued ? y->submission.submitted_ms : vonk__now_ms()) + FAREWELL_MS;
    while (!y->is_over && (y->is_connected || !interrupted) &&
           vonk__cond_wait_until(&y->changed, &y->lock, deadline_ms))
        continue;
    pthread_mutex_unlock(&y->lock);
    y->submission.cancel = true;
    uv_async_send(&y->wake);
    pthread_join(y->thread, NULL);
    if (!y->is_cluster_mode && !y->is_acknowledged) vonk__submission_end(&y->submission);
    yarn_free(y);
}

/* Submit the application, or learn of the one that this driver runs in. */
static vonk_status join_application(yarn *y, vonk_error *err)
{
    const vonk__conf *conf = y->setup->conf;
    vonk__submission *s = &y->submission;
    if (!y->is_cluster_mode)
        return vonk__yarn_submit(s, conf, y->setup->executor_command, NULL, err);
    VONK__TRY(vonk__yarn_own_attempt(&s->id, &(Vonk__Pb__AttemptId){0}, err));
    VONK__TRY(vonk__hadoop_open(conf, &s->hadoop, err));
    return vonk__yarn_container_key(s->hadoop, VONK__YARN_CONTROL_KEY, &s->control_key, err);
}

static vonk_status start(const vonk__backend_setup *setup, vonk__backend **out, vonk_error *err)
{
    yarn *y = VONK__NEW(yarn);
    *y = (yarn){.backend = {&vonk__yarn},
                .setup = setup,
                .is_cluster_mode = vonk__yarn_is_cluster_mode(setup->conf),
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .changed = PTHREAD_COND_INITIALIZER};
    int code = uv_loop_init(&y->loop);
    if (code != 0) {
        free(y);
        return vonk__fail_errno(err, -code, "cannot make an event loop");
    }
    uv_async_init(&y->loop, &y->wake, on_wake);
    uv_timer_init(&y->loop, &y->check);
    vonk_status status = join_application(y, err);
    if (status == VONK_OK) status = vonk__tls_create(&y->submission.control_key, &y->tls, err);
    if (status != VONK_OK) {
        yarn_free(y);
        return status;
    }
    vonk__conf_set(setup->conf, "spark.app.id", vonk__yarn_app_name(&y->submission.id).text);
    vonk__log(VONK__INFO, "this is YARN's %s", vonk__conf_get(setup->conf, "spark.app.id"));
    want(&y->backend, &(vonk__demand){.executors = setup->initial_executors});
    y->thread = vonk__thread_start("vonk-yarn", 0, run, y);
    *out = &y->backend;
    return VONK_OK;
}

static vonk_status prepare(vonk__conf *conf, vonk_error *err)
{
    VONK__TRY(vonk__yarn_complete(conf, err));
    if (vonk__yarn_wants_submit(conf))
        return vonk__fail(err, VONK_EINVAL,
                          "cluster mode is chosen with `vonk submit --deploy-mode cluster`, and "
                          "not in the program");
    vonk__conf_default(conf, "spark.executor.instances",
                       vonk__conf_bool(conf, "spark.dynamicAllocation.enabled") ? "0" : "2");
    vonk__conf_default(conf, "spark.scheduler.minRegisteredResourcesRatio", "0.8");
    /* A node may first have to fetch and unpack large archives. */
    vonk__conf_default(conf, "vonk.executor.registrationTimeout", "10min");
    /* The ResourceManager's proxy must be able to reach the page. */
    const char *host = vonk__conf_text(conf, "spark.driver.bindAddress");
    if (host == NULL) host = vonk__conf_text(conf, "spark.driver.host");
    vonk__conf_default(conf, "vonk.ui.bindAddress", host != NULL ? host : "0.0.0.0");
    return VONK_OK;
}

const vonk__backend_ops vonk__yarn = {.prepare = prepare,
                                      .start = start,
                                      .want = want,
                                      .kill = kill_executor,
                                      .drain = drain,
                                      .stop = stop};
