/* A job between the thread that waits for it and the turns that run it.
 *
 * A turn writes results without a lock, since the waiter reads none until it is told: by `news`,
 * under the lock, of a streamed result's index or of the job's end. */
#include "base/spin.h"
#include "driver/properties.h"
#include "driver/state.h"
#include "executor/crash.h"

/* A larger result is taken from its buffer instead of being copied. */
enum { COPIED_RESULT_BYTES = 4096 };

typedef struct result {
    uint8_t *data; /* NULL if it fits in `small`. */
    size_t size;
    uint64_t small[2];
} result;

struct vonk__job {
    atomic_uint references; /* The caller's, and the driver's until the job has ended. */
    vonk_context *sc;
    uint32_t id;
    vonk__job_spec spec; /* Owns what it points to. The graph is given up once it is submitted. */
    vonk__conf properties;
    result *results;

    /* Set by the turn that ends the job. */
    vonk_status status;
    char *message;
    vonk__buf detail;
    vonk__buf updates; /* Each with its length. */
    vonk__calm calm;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_uint news; /* Polled without the lock. */
    bool ended;
    VONK__VEC(uint32_t) arrivals; /* Indexes of streamed results. */

    /* The waiter's. */
    size_t streamed;
    vonk_error *handler_error;
};

/* The scheduler hands updates over once, and later jobs reuse the shuffles and blocks behind them.
 * So if this job's success was never waited for, the next success must deliver them. */
static void leave_updates(const vonk__job *job)
{
    pthread_mutex_lock(&job->sc->lock);
    vonk__buf_append(&job->sc->unclaimed_updates, job->updates.data, job->updates.size);
    pthread_mutex_unlock(&job->sc->lock);
}

static void job_release(vonk__job *job)
{
    if (--job->references > 0) return;
    if (job->updates.size > 0) leave_updates(job);
    for (uint32_t i = 0; i < job->spec.partition_count; i++)
        free(job->results[i].data);
    free(job->results);
    vonk__graph_release(job->spec.graph);
    free((void *)job->spec.partitions);
    free((char *)job->spec.name);
    free((char *)job->spec.site);
    vonk__conf_free(&job->properties);
    free(job->message);
    vonk__buf_free(&job->detail);
    vonk__buf_free(&job->updates);
    VONK__VEC_FREE(&job->arrivals);
    free(job->handler_error);
    free(job);
}

/* During a turn */

static void tell_waiter(vonk__job *job)
{
    atomic_store_explicit(&job->news, 1, memory_order_release);
    pthread_mutex_unlock(&job->lock);
    pthread_cond_broadcast(&job->changed);
}

void vonk__job_deliver(vonk_context *sc, uint32_t id, uint32_t index, vonk__span bytes)
{
    vonk__job *job = vonk__map_get(&sc->jobs, id);
    result *slot = &job->results[index];
    free(slot->data);
    *slot = (result){.size = bytes.size};
    vonk__buf *buffer = sc->result_buffer;
    if (bytes.size > COPIED_RESULT_BYTES && buffer != NULL && buffer->data == bytes.data) {
        slot->data = buffer->data;
        *buffer = (vonk__buf){0};
    } else if (bytes.size > sizeof slot->small) {
        slot->data = vonk__memdup(bytes.data, bytes.size);
    } else if (bytes.size > 0) {
        memcpy(slot->small, bytes.data, bytes.size);
    }
    if (job->spec.on_result == NULL) return;
    pthread_mutex_lock(&job->lock);
    VONK__PUSH(&job->arrivals, index);
    tell_waiter(job);
}

void vonk__job_end_with(vonk_context *sc, const vonk__job_end *end)
{
    vonk__job *job = vonk__map_remove(&sc->jobs, end->job);
    job->status = end->status;
    job->calm = end->calm;
    if (end->message != NULL) job->message = vonk__strdup(end->message);
    if (end->detail.size > 0) vonk__buf_append(&job->detail, end->detail.data, end->detail.size);
    for (size_t i = 0; i < end->update_count; i++)
        vonk__put_bytes(&job->updates, end->updates[i].data, end->updates[i].size);
    VONK__PUSH(&sc->ended_jobs, job);
}

void vonk__jobs_announce(vonk_context *sc)
{
    VONK__EACH (ended, &sc->ended_jobs) {
        vonk__job *job = *ended;
        pthread_mutex_lock(&job->lock);
        job->ended = true;
        tell_waiter(job);
        job_release(job);
    }
    sc->ended_jobs.count = 0;
}

static void run_submit(vonk_context *sc, vonk__request *request)
{
    vonk__job *job = request->object;
    vonk__graph *graph = job->spec.graph;
    job->spec.graph = NULL;
    vonk__map_put(&sc->jobs, job->id, job);
    vonk__job_request wanted = {.id = job->id,
                                .graph = graph,
                                .partitions = job->spec.partitions,
                                .partition_count = job->spec.partition_count,
                                .streams = job->spec.on_result != NULL,
                                .properties = &job->properties,
                                .name = job->spec.name,
                                .site = job->spec.site};
    if (sc->refusal == NULL)
        vonk__step(sc, &(vonk__input){.kind = VONK__ON_JOB, .job = wanted});
    else
        vonk__job_end_with(sc, &(vonk__job_end){.job = job->id,
                                                .status = sc->refusal->status,
                                                .message = sc->refusal->message});
    vonk__graph_release(graph);
}

/* On the program's threads */

static vonk__job *job_create(vonk_context *sc, const vonk__job_spec *spec, uint32_t partitions)
{
    vonk__job *job = VONK__NEW(vonk__job);
    *job = (vonk__job){.references = 2,
                       .sc = vonk__context_retain(sc),
                       .id = sc->next_job++,
                       .spec = *spec,
                       .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                       .changed = PTHREAD_COND_INITIALIZER};
    vonk__graph_retain(spec->graph);
    if (spec->partitions == NULL)
        job->spec.partition_count = partitions;
    else
        job->spec.partitions =
            vonk__memdup(spec->partitions, spec->partition_count * sizeof *spec->partitions);
    job->spec.name = vonk__strdup(spec->name == NULL ? "job" : spec->name);
    job->spec.site = vonk__strdup(spec->site == NULL ? "" : spec->site);
    job->results = vonk__alloc(job->spec.partition_count, sizeof *job->results);
    const vonk__conf *properties = vonk__local_properties(sc);
    if (properties != NULL) vonk__conf_merge(&job->properties, properties);
    return job;
}

vonk_status vonk__job_submit(vonk_context *sc, const vonk__job_spec *spec, vonk__job **out,
                             vonk_error *err)
{
    *out = NULL;
    /* It could wait for ever for the very slot that it holds. */
    if (vonk__crash_watched() != NULL)
        return vonk__fail(
            err, VONK_EINVAL,
            "an action cannot be called from inside a task; use a join or a broadcast");
    uint32_t partitions = spec->graph->nodes[spec->graph->node_count - 1].partitions;
    for (uint32_t i = 0; spec->partitions != NULL && i < spec->partition_count; i++)
        if (spec->partitions[i] >= partitions)
            return vonk__fail(err, VONK_EINVAL, "there is no partition %d: the RDD has %u",
                              (int32_t)spec->partitions[i], partitions);
    vonk__job *job = job_create(sc, spec, partitions);
    if (vonk__post(sc, &(vonk__request){.run = run_submit, .object = job})) {
        *out = job;
        return VONK_OK;
    }
    job->references = 1;
    job_release(job);
    vonk__context_release(sc);
    return vonk__fail(err, VONK_ESTOPPED, "the context is stopped");
}

typedef enum tidings { NOTHING_IN_TIME, RESULT_ARRIVED, JOB_ENDED } tidings;

static tidings await_news(vonk__job *job, uint64_t deadline_ms, uint32_t *index)
{
    if (deadline_ms > vonk__now_ms()) vonk__spin_for(&job->news);
    pthread_mutex_lock(&job->lock);
    for (bool in_time = true; in_time && !job->ended && job->streamed == job->arrivals.count;) {
        if (deadline_ms == VONK__NEVER)
            pthread_cond_wait(&job->changed, &job->lock);
        else
            in_time = vonk__cond_wait_until(&job->changed, &job->lock, deadline_ms);
    }
    tidings what = job->ended ? JOB_ENDED : NOTHING_IN_TIME;
    if (job->streamed < job->arrivals.count && !(job->ended && job->status != VONK_OK)) {
        what = RESULT_ARRIVED;
        *index = job->arrivals.items[job->streamed++];
    }
    if (!job->ended && job->streamed == job->arrivals.count) job->news = 0;
    pthread_mutex_unlock(&job->lock);
    return what;
}

static void stream_result(vonk__job *job, uint32_t index)
{
    vonk_error err;
    vonk__error_set(&err, VONK_EUSER, "the result handler failed");
    vonk_status status =
        job->spec.on_result(job->spec.user, index, vonk__job_result(job, index), &err);
    free(job->results[index].data);
    job->results[index] = (result){0};
    if (status == VONK_OK) return;
    err.status = status;
    job->handler_error = vonk__memdup(&err, sizeof err);
    vonk__job_cancel(job, err.message);
}

static void deliver_updates(const vonk_context *sc, vonk__buf *updates)
{
    for (vonk__reader in = vonk__reader_of(vonk__buf_span(updates));
         in.left > 0 && sc->on_updates != NULL;)
        sc->on_updates(sc->updates_user, vonk__get_bytes(&in));
    vonk__buf_free(updates);
}

static vonk_status conclude(vonk__job *job, vonk_error *err)
{
    if (job->status != VONK_OK) return vonk__fail(err, job->status, "%s", job->message);
    vonk_context *sc = job->sc;
    pthread_mutex_lock(&sc->lock);
    vonk__buf unclaimed = sc->unclaimed_updates;
    sc->unclaimed_updates = (vonk__buf){0};
    pthread_mutex_unlock(&sc->lock);
    deliver_updates(sc, &unclaimed);
    deliver_updates(sc, &job->updates);
    return VONK_OK;
}

/* On the waiter's thread, because a terminal can block, and the loop must not. */
static void take_down_progress(vonk_context *sc)
{
    pthread_rwlock_rdlock(&sc->services);
    if (sc->ui != NULL) vonk__ui_job_ended(sc->ui);
    pthread_rwlock_unlock(&sc->services);
}

bool vonk__job_progress(const vonk__job *job, unsigned columns, vonk__buf *out)
{
    vonk_context *sc = job->sc;
    if (!vonk__conf_bool(&sc->conf, "spark.ui.showConsoleProgress")) return false;
    pthread_rwlock_rdlock(&sc->services);
    bool drawn = sc->ui != NULL && vonk__ui_progress(sc->ui, job->id, columns, out);
    pthread_rwlock_unlock(&sc->services);
    return drawn;
}

static vonk_status wait_for(vonk__job *job, int64_t timeout_ms, vonk_error *err)
{
    uint64_t deadline_ms = timeout_ms < 0 ? VONK__NEVER : vonk__now_ms() + timeout_ms;
    while (job->handler_error == NULL) {
        uint32_t index = 0;
        switch (await_news(job, deadline_ms, &index)) {
        case RESULT_ARRIVED: stream_result(job, index); break;
        case JOB_ENDED: take_down_progress(job->sc); return conclude(job, err);
        case NOTHING_IN_TIME:
            return vonk__fail(err, VONK_ETIMEOUT, "job %u is still running", job->id);
        }
    }
    return vonk__fail(err, job->handler_error->status, "%s", job->handler_error->message);
}

void vonk__context_heed(vonk_context *sc, bool (*is_interrupted)(void))
{
    sc->is_interrupted = is_interrupted;
}

vonk_status vonk__job_wait(vonk__job *job, int64_t timeout_ms, vonk_error *err)
{
    enum { ASK_EVERY_MS = 50 };
    if (timeout_ms >= 0 || job->sc->is_interrupted == NULL) return wait_for(job, timeout_ms, err);
    vonk_status status;
    while ((status = wait_for(job, ASK_EVERY_MS, err)) == VONK_ETIMEOUT &&
           job->handler_error == NULL)
        if (job->sc->is_interrupted()) return vonk__fail(err, VONK_ECANCELED, "it was interrupted");
    return status;
}

void vonk__job_cancel(vonk__job *job, const char *reason)
{
    vonk_cancel_job(job->sc, job->id, reason);
}

uint32_t vonk__job_id(const vonk__job *job)
{
    return job->id;
}

vonk__span vonk__job_result(const vonk__job *job, uint32_t index)
{
    const result *slot = &job->results[index];
    return (vonk__span){slot->data != NULL ? slot->data : (const uint8_t *)slot->small, slot->size};
}

vonk_status vonk__job_continues(const vonk__job *job, vonk__calm *series, vonk_error *err)
{
    series->from = VONK__MAX(series->from, job->calm.from);
    series->until = VONK__MIN(series->until, job->calm.until);
    if (series->from <= series->until) return VONK_OK;
    return vonk__fail(err, VONK_ETASK,
                      "%s at %s: lost data came out differently when it was computed again, so the "
                      "remaining records may not match those already read; checkpoint the RDD",
                      job->spec.name, job->spec.site);
}

vonk__span vonk__job_failure_detail(const vonk__job *job)
{
    return vonk__buf_span(&job->detail);
}

void vonk__job_free(vonk__job *job)
{
    if (job == NULL) return;
    pthread_mutex_lock(&job->lock);
    bool ended = job->ended;
    pthread_mutex_unlock(&job->lock);
    if (!ended) vonk__job_cancel(job, "its result is no longer wanted");
    vonk_context *sc = job->sc;
    job_release(job);
    vonk__context_release(sc);
}
