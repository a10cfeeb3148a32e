/* A slot: a thread that takes tasks from the queue, runs them and writes their reports. */
#include "base/spin.h"
#include "executor/crash.h"
#include "executor/state.h"

enum {
    STACK_BYTES = 16 << 20,
    /* Reading a thread's processor time is a system call, which can cost more than an empty task.
     * A task shorter than this is taken to have used the processor throughout. */
    SHORT_TASK_NS = 100000,
};

static vonk_status decoded_plan(vonk__work *work, const vonk__plan **out, vonk_error *err)
{
    vonk__stage_work *stage = work->stage;
    if ((*out = stage->plan) != NULL) return VONK_OK;
    vonk_status status = VONK_OK;
    pthread_mutex_lock(&stage->decoding);
    if (stage->plan == NULL) {
        uint64_t start_ns = vonk__now_ns();
        vonk__plan *plan;
        status = vonk__plan_decode(stage->brief.plan, &plan, err);
        if (status == VONK_OK) stage->plan = plan;
        work->task.metrics.decode_ns = vonk__now_ns() - start_ns;
    }
    pthread_mutex_unlock(&stage->decoding);
    *out = stage->plan;
    return status;
}

static vonk_status compute(vonk__executor *executor, vonk__work *work, vonk_error *err)
{
    vonk__stage_work *stage = work->stage;
    VONK__TRY(vonk__task_check(&work->task, err));
    VONK__TRY(vonk__host_sync_files(&work->task, stage->brief.files_version, err));
    if (stage->needs_worker)
        return vonk__workers_run(executor->workers, stage->id, stage->brief.plan, &work->task, err);
    const vonk__plan *plan;
    VONK__TRY(decoded_plan(work, &plan, err));
    return vonk__task_conclude(&work->task, vonk__plan_run(plan, &work->task, err), err);
}

/* Keep a report within the message limit, by leaving a large result in the store. */
static vonk_status fit_in_message(vonk__executor *executor, vonk__work *work, vonk_error *err)
{
    vonk_task *task = &work->task;
    if (task->updates.size > executor->message_limit / 2) {
        task->failure_is_final = true;
        return vonk__fail(err, VONK_ELIMIT,
                          "the task's accumulator updates take %zu bytes, more than half of "
                          "spark.rpc.message.maxSize; raise that, or collect the values instead",
                          task->updates.size);
    }
    if (task->result.size <= executor->direct_result_bytes) return VONK_OK;
    /* The driver will refuse a result above its limit by the size alone. */
    if (task->result.size <= executor->largest_result_bytes)
        VONK__TRY(
            vonk__store_put_result(executor->store, task->id, vonk__buf_span(&task->result), err));
    work->stored_bytes = task->result.size;
    vonk__buf_free(&task->result);
    return VONK_OK;
}

static void report_failure(vonk__executor *executor, vonk__work *work, vonk__outcome outcome,
                           const vonk_error *err)
{
    vonk__task_report *report = &work->report;
    report->outcome = outcome;
    report->message = work->message = vonk__strdup(err->message);
    report->is_final = work->task.failure_is_final;
    if (work->task.failure_detail.size <= executor->message_limit / 2)
        report->detail = vonk__buf_span(&work->task.failure_detail);
}

/* User code can return any status, but the host lets only its own VONK_EFETCH through. */
static vonk__outcome failure_outcome(const vonk__work *work, vonk_status status)
{
    if (work->task.killed) return VONK__TASK_KILLED;
    return status == VONK_EFETCH ? VONK__TASK_FETCH_FAILED : VONK__TASK_FAILED;
}

/* The host is closed on the thread that opened it. Freeing it on another would make the two contend
 * for the allocator's lock, which took a fifth of an empty task's time. */
static void close_host(vonk__work *work)
{
    vonk__task_report *report = &work->report;
    if (report->output.sizes.size > 0)
        vonk__buf_append(&work->sizes, report->output.sizes.data, report->output.sizes.size);
    report->output.sizes = vonk__buf_span(&work->sizes);
    if (report->block_count > 0)
        work->cached = vonk__memdup(report->blocks, report->block_count * sizeof *report->blocks);
    report->blocks = work->cached;
    vonk__host_close(&work->task);
}

static void count_time(vonk__slot *slot, vonk__metrics *metrics, uint64_t elapsed_ns)
{
    uint64_t cpu_ns = elapsed_ns < SHORT_TASK_NS ? slot->cpu_ns + elapsed_ns
                                                 : vonk__clock_ns(CLOCK_THREAD_CPUTIME_ID);
    metrics->run_ns = elapsed_ns - VONK__MIN(metrics->decode_ns, elapsed_ns);
    /* A worker process has counted its own. */
    if (metrics->cpu_ns == 0 && cpu_ns > slot->cpu_ns)
        metrics->cpu_ns = VONK__MIN(cpu_ns - slot->cpu_ns, metrics->run_ns);
    slot->cpu_ns = cpu_ns;
}

static void run(vonk__slot *slot, vonk__work *work)
{
    vonk__executor *executor = slot->executor;
    vonk_task *task = &work->task;
    vonk__task_report *report = &work->report;
    vonk__task_inputs inputs = {work->stage->brief.inputs.items, work->stage->brief.inputs.count,
                                work->blocks.items, work->blocks.count};
    vonk_error err;
    err.message[0] = 0;
    if (slot->cpu_ns == 0) slot->cpu_ns = vonk__clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t start_ns = vonk__now_ns();
    vonk__host_open(executor->store, task, &inputs);
    vonk__crash_watch(task);
    vonk_status status = compute(executor, work, &err);
    vonk__crash_watch(NULL);
    task->metrics.result_bytes = task->result.size;
    if (status == VONK_OK && executor->config.remote) status = fit_in_message(executor, work, &err);
    status = vonk__host_finish(task, status, report, &err);
    close_host(work);
    if (status == VONK_OK) {
        report->result = vonk__buf_span(&task->result);
        report->updates = vonk__buf_span(&task->updates);
    } else {
        if (work->stored_bytes > 0) vonk__store_drop_result(executor->store, task->id);
        work->stored_bytes = 0;
        report_failure(executor, work, failure_outcome(work, status), &err);
    }
    count_time(slot, &task->metrics, vonk__now_ns() - start_ns);
    uint64_t peak_bytes = vonk__memory_take_peak();
    task->metrics.peak_memory_bytes = VONK__MAX(task->metrics.peak_memory_bytes, peak_bytes);
    report->metrics = task->metrics;
}

/* With the lock held. */
static vonk__work *take_queued(vonk__slot *slot)
{
    vonk__executor *executor = slot->executor;
    slot->running = vonk__work_pop(&executor->queued);
    if (slot->running != NULL) slot->running->state = VONK__WORK_RUNNING;
    if (executor->queued.count == 0 && !executor->stopping)
        atomic_store_explicit(&executor->wanted, 0, memory_order_relaxed);
    return slot->running;
}

/* NULL when the executor stops. */
static vonk__work *wait_for_work(vonk__slot *slot)
{
    vonk__executor *executor = slot->executor;
    slot->cpu_ns = 0;
    for (;;) {
        bool seen = vonk__spin_for(&executor->wanted);
        pthread_mutex_lock(&executor->lock);
        if (!seen && executor->queued.count == 0 && !executor->stopping) {
            executor->sleeping_slots++;
            pthread_cond_wait(&executor->has_work, &executor->lock);
            executor->sleeping_slots--;
        }
        vonk__work *work = take_queued(slot);
        bool stopping = executor->stopping;
        pthread_mutex_unlock(&executor->lock);
        if (work != NULL || stopping) return work;
    }
}

/* Hand in a task. Reports gather until half of the queue is used up, which leaves the driver time
 * to refill it. Returns the next task, if one can be had without waiting. */
static vonk__work *finish(vonk__slot *slot, vonk__work *work)
{
    vonk__executor *executor = slot->executor;
    pthread_mutex_lock(&executor->lock);
    work->state = VONK__WORK_DONE;
    vonk__work_append(&executor->done, work);
    bool first = executor->done.count == 1;
    bool urgent = work->report.outcome != VONK__TASK_SUCCEEDED ||
                  executor->done.count >= executor->queued.count;
    /* A slot may be kept collecting for a while, and holds no task back meanwhile. */
    slot->running = NULL;
    vonk__work *next = urgent ? NULL : take_queued(slot);
    pthread_mutex_unlock(&executor->lock);
    if (urgent)
        executor->config.collect_now(executor->config.owner);
    else if (first)
        executor->config.collect_soon(executor->config.owner);
    return next;
}

static void *serve(void *argument)
{
    vonk__slot *slot = argument;
    vonk__executor *executor = slot->executor;
    pthread_sigmask(SIG_SETMASK, &executor->blocked_signals, NULL);
    vonk__crash_stack stack;
    vonk__crash_stack_install(&stack);
    vonk__work *work = NULL;
    while (work != NULL || (work = wait_for_work(slot)) != NULL) {
        run(slot, work);
        work = finish(slot, work);
    }
    vonk__crash_stack_remove(&stack);
    pthread_mutex_lock(&executor->lock);
    executor->ended_slots++;
    pthread_cond_broadcast(&executor->changed);
    pthread_mutex_unlock(&executor->lock);
    return NULL;
}

void vonk__slot_start(vonk__slot *slot)
{
    slot->thread = vonk__thread_start("vonk-slot", STACK_BYTES, serve, slot);
}
