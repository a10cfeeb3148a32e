/* A worker process's loop: take a task, run it, say how it ended. The vonk_task lies in a page that
 * the executor shares, so that a kill reaches it, and its progress is seen, with no thread here. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "data/memory.h"
#include "executor/worker.h"
#include "executor/worker_channel.h"

typedef struct worker {
    vonk__worker_channel channel;
    vonk__worker_run *run;
    vonk_task *task;
    vonk__conf settings;
    vonk__plan *plans[VONK__WORKER_PLANS];
} worker;

static bool greet(worker *w)
{
    vonk__worker_message kind;
    vonk__reader in;
    if (!vonk__worker_channel_receive(&w->channel, &kind, &in) || kind != VONK__WORKER_HELLO)
        return false;
    vonk__conf_decode(&w->settings, &in);
    uint64_t budget = vonk__get_uint(&in);
    vonk__memory_configure(budget, vonk__get_text(&in));
    const char *level = vonk__conf_text(&w->settings, "spark.log.level");
    if (level != NULL) vonk__log_set_level(level, NULL);
    int page = vonk__worker_channel_take_fd(&w->channel);
    if (page < 0) return false;
    w->task = mmap(NULL, sizeof *w->task, PROT_READ | PROT_WRITE, MAP_SHARED, page, 0);
    close(page);
    return w->task != MAP_FAILED;
}

static vonk_status replace_plan(worker *w, vonk__plan **slot, vonk__span bytes, vonk_error *err)
{
    uint64_t start_ns = vonk__now_ns();
    if (*slot != NULL) vonk__plan_free(*slot);
    *slot = NULL;
    vonk_status status = vonk__plan_decode(bytes, slot, err);
    w->task->metrics.decode_ns = vonk__now_ns() - start_ns;
    return status;
}

static vonk_status run_plan(worker *w, const vonk__plan *plan, vonk_error *err)
{
    uint64_t start_ns = vonk__clock_ns(CLOCK_THREAD_CPUTIME_ID);
    vonk__memory_take_peak();
    vonk__worker_host_set_running(true);
    vonk_status status = vonk__task_conclude(w->task, w->run(plan, w->task, err), err);
    vonk__worker_host_set_running(false);
    vonk__metrics *metrics = &w->task->metrics;
    metrics->cpu_ns = vonk__clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    metrics->peak_memory_bytes += vonk__memory_take_peak();
    return status;
}

static void move_bytes(vonk__buf *out, vonk__buf *bytes)
{
    vonk__put_bytes(out, bytes->data, bytes->size);
    vonk__buf_free(bytes);
}

static bool run_task(worker *w, vonk__reader *in)
{
    vonk_task *task = w->task;
    vonk__plan **plan = &w->plans[vonk__get_at_most(in, VONK__WORKER_PLANS - 1)];
    vonk__span encoded = vonk__get_bytes(in);
    vonk__conf properties = {0};
    vonk__conf_decode(&properties, in);
    vonk__span given = vonk__get_bytes(in);
    vonk__buf description = {0}; /* The message goes with the first call's answer. */
    vonk__buf_append(&description, given.data, given.size);
    task->settings = &w->settings;
    task->properties = &properties;
    task->description = vonk__buf_span(&description);
    task->host = vonk__worker_host(&w->channel);

    vonk_error err;
    err.message[0] = 0;
    vonk_status status = encoded.size > 0 ? replace_plan(w, plan, encoded, &err) : VONK_OK;
    if (status == VONK_OK) status = run_plan(w, *plan, &err);

    vonk__buf *out = vonk__worker_channel_begin(&w->channel, VONK__WORKER_DONE);
    vonk__put_outcome(out, status, &err);
    move_bytes(out, &task->result);
    move_bytes(out, &task->updates);
    move_bytes(out, &task->failure_detail);
    task->properties = NULL;
    vonk__conf_free(&properties);
    vonk__buf_free(&description);
    return vonk__worker_channel_flush(&w->channel, -1);
}

void vonk__worker_serve(int channel, vonk__worker_run *run)
{
    /* Static, since threads that the user's code left behind may still reach it. */
    static worker w;
    w = (worker){.channel = {.fd = channel, .received_fd = -1}, .run = run};
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    vonk__worker_message kind;
    vonk__reader in;
    bool serving = greet(&w);
    while (serving && vonk__worker_channel_receive(&w.channel, &kind, &in) &&
           kind == VONK__WORKER_RUN)
        serving = run_task(&w, &in);
}
