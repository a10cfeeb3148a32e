/* The owner's side of an executor: commands in, notices out. See state.h for the lists. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "executor/state.h"

/* A finished task keeps buffers up to this size for the next. */
enum { SPARE_BUFFER_BYTES = 1024, SPARE_TASKS = 4096 };

static void list_init(vonk__work_list *list)
{
    TAILQ_INIT(&list->head);
    list->count = 0;
}

static void list_move(vonk__work_list *to, vonk__work_list *from)
{
    TAILQ_CONCAT(&to->head, &from->head, link);
    to->count += from->count;
    from->count = 0;
}

static void read_limits(vonk__executor *executor, const vonk__conf *conf)
{
    executor->message_limit = executor->config.remote ? vonk__message_limit(conf) : UINT64_MAX;
    uint64_t direct = vonk__conf_int(conf, "spark.task.maxDirectResultSize");
    executor->direct_result_bytes = VONK__MIN(direct, executor->message_limit / 4);
    uint64_t largest = vonk__conf_int(conf, "spark.driver.maxResultSize");
    executor->largest_result_bytes = largest == 0 ? UINT64_MAX : largest;
}

vonk_status vonk__process_configure(const vonk__conf *conf, uint64_t budget_bytes,
                                    char **scratch_dir, vonk_error *err)
{
    vonk__strings choices = {0};
    vonk__split(vonk__conf_text(conf, "spark.local.dir"), ',', &choices);
    const char *usual = getenv("TMPDIR");
    if (choices.count == 0)
        VONK__PUSH(&choices, vonk__strdup(usual == NULL || *usual == 0 ? "/tmp" : usual));
    vonk_status status = VONK_OK;
    *scratch_dir = NULL;
    for (size_t i = 0; i < choices.count && *scratch_dir == NULL; i++) {
        const char *path = choices.items[i];
        if ((mkdir(path, S_IRWXU) == 0 || errno == EEXIST) && access(path, W_OK | X_OK) == 0)
            *scratch_dir = realpath(path, NULL);
        if (*scratch_dir == NULL)
            status = vonk__fail_errno(
                err, errno, "cannot keep scratch files in %s (see spark.local.dir)", path);
    }
    vonk__strings_free(&choices);
    if (*scratch_dir == NULL) return status;
    vonk__memory_configure(budget_bytes, *scratch_dir);
    return VONK_OK;
}

vonk_status vonk__executor_create(const vonk__executor_config *config, vonk__executor **out,
                                  vonk_error *err)
{
    vonk__executor *executor = vonk__alloc_aligned(sizeof *executor);
    *executor = (vonk__executor){.config = *config,
                                 .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                                 .has_work = PTHREAD_COND_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER};
    /* Slots run the program's code, and the commands that it starts inherit their mask. */
    pthread_sigmask(SIG_BLOCK, NULL, &executor->blocked_signals);
    sigaddset(&executor->blocked_signals, SIGPIPE);
    sigaddset(&executor->blocked_signals, SIGXFSZ); /* So that the write fails, with a cause. */
    list_init(&executor->launched);
    list_init(&executor->spare);
    list_init(&executor->queued);
    list_init(&executor->done);
    vonk__store_config *store = &executor->config.store;
    store->driver = &vonk__executor_store_driver;
    store->user = executor;
    read_limits(executor, store->settings);
    executor->slots = vonk__alloc(store->slots, sizeof *executor->slots);
    executor->workers = vonk__workers_create(store->settings, store->slots);
    vonk_status status = vonk__store_create(store, &executor->store, err);
    if (status != VONK_OK) vonk__executor_free(executor);
    *out = status == VONK_OK ? executor : NULL;
    return status;
}

vonk__store *vonk__executor_store(vonk__executor *executor)
{
    return executor->store;
}

/* Stages */

static void stage_release(vonk__stage_work *stage)
{
    if (stage == NULL || --stage->references > 0) return;
    if (stage->plan != NULL) vonk__plan_free(stage->plan);
    vonk__set_brief_free(&stage->brief);
    free(stage->bytes);
    free(stage);
}

static bool add_stage(vonk__executor *executor, const vonk__command *command)
{
    if (vonk__map_get(&executor->stages, command->id) != NULL) return false;
    vonk__stage_work *stage = VONK__NEW(vonk__stage_work);
    *stage = (vonk__stage_work){.id = command->id,
                                .references = 1,
                                .bytes = vonk__memdup(command->body.data, command->body.size),
                                .decoding = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    if (!vonk__set_brief_decode((vonk__span){stage->bytes, command->body.size}, &stage->brief)) {
        stage_release(stage);
        return false;
    }
    stage->needs_worker = vonk__plan_needs_worker(stage->brief.plan);
    vonk__map_put(&executor->stages, stage->id, stage);
    return true;
}

/* Tasks */

static vonk__buf emptied(vonk__buf buffer, size_t keep_bytes)
{
    if (buffer.capacity > keep_bytes) vonk__buf_free(&buffer);
    return (vonk__buf){buffer.data, 0, buffer.capacity};
}

/* Make the task as good as new, but for buffers of up to `keep_bytes`. */
static void work_reset(vonk__work *work, size_t keep_bytes)
{
    stage_release(work->stage);
    vonk__buf_free(&work->task.failure_detail);
    vonk__buf_free(&work->reply);
    VONK__VEC_FREE(&work->blocks);
    free(work->message);
    free(work->cached);
    free(work->kill_reason);
    *work = (vonk__work){.task.result = emptied(work->task.result, keep_bytes),
                         .task.updates = emptied(work->task.updates, keep_bytes),
                         .sizes = emptied(work->sizes, keep_bytes),
                         .launch = emptied(work->launch, keep_bytes)};
}

static void work_free(vonk__work *work)
{
    work_reset(work, 0);
    free(work);
}

static void work_recycle(vonk__executor *executor, vonk__work *work)
{
    if (executor->spare.count >= SPARE_TASKS) {
        work_free(work);
        return;
    }
    work_reset(work, SPARE_BUFFER_BYTES);
    /* The one used last is the likeliest to be in the cache. */
    TAILQ_INSERT_HEAD(&executor->spare.head, work, link);
    executor->spare.count++;
}

static bool launch(vonk__executor *executor, const vonk__command *command)
{
    vonk__stage_work *stage = vonk__map_get(&executor->stages, command->id);
    if (stage == NULL) return false;
    vonk__work *work = vonk__work_pop(&executor->spare);
    if (work == NULL) work = VONK__NEW(vonk__work);
    vonk_task *task = &work->task;
    vonk__buf_append(&work->launch, command->body.data, command->body.size);
    if (!vonk__launch_decode(vonk__buf_span(&work->launch), &work->blocks, &task->description)) {
        work_free(work);
        return false;
    }
    work->stage = stage;
    stage->references++;
    work->report.task = task->id = command->task;
    task->stage = stage->brief.stage;
    task->stage_attempt = stage->brief.attempt;
    task->partition = command->partition;
    task->partitions = stage->brief.partitions;
    task->attempt = command->attempt;
    task->settings = executor->config.store.settings;
    task->properties = &stage->brief.properties;
    vonk__map_put(&executor->tasks, task->id, work);
    vonk__work_append(&executor->launched, work);
    return true;
}

void vonk__executor_start_tasks(vonk__executor *executor)
{
    size_t added = executor->launched.count;
    if (added == 0) return;
    pthread_mutex_lock(&executor->lock);
    list_move(&executor->queued, &executor->launched);
    atomic_store_explicit(&executor->wanted, 1, memory_order_release);
    size_t sleepers = VONK__MIN(executor->sleeping_slots, added);
    pthread_mutex_unlock(&executor->lock);
    while (sleepers-- > 0)
        pthread_cond_signal(&executor->has_work);
    size_t useful = VONK__MIN(executor->tasks.count, executor->config.store.slots);
    while (executor->started_slots < useful) {
        vonk__slot *slot = &executor->slots[executor->started_slots++];
        slot->executor = executor;
        vonk__slot_start(slot);
    }
}

/* With the lock held. */
static void withdraw(vonk__executor *executor, vonk__work *work, vonk__outcome outcome)
{
    vonk__work_remove(&executor->queued, work);
    work->state = VONK__WORK_DONE;
    work->report.outcome = outcome;
    vonk__work_append(&executor->done, work);
}

/* With the lock held. */
static void kill_task(vonk__executor *executor, vonk__work *work, const char *reason)
{
    if (work->state == VONK__WORK_DONE || work->task.killed) return;
    work->task.killed = true;
    work->killed_ms = vonk__now_ms();
    work->kill_reason = vonk__strdup(reason);
    if (work->state == VONK__WORK_QUEUED) withdraw(executor, work, VONK__TASK_KILLED);
    pthread_cond_broadcast(&executor->changed);
}

/* With the lock held. The driver tells listeners of a recalled task only once it is known to run.
 */
static void recall_task(vonk__executor *executor, vonk__work *work)
{
    if (work->state == VONK__WORK_QUEUED) withdraw(executor, work, VONK__TASK_RECALLED);
    if (work->state != VONK__WORK_RUNNING) return;
    vonk__task_progress running = {work->task.id, work->task.progress};
    vonk__notice_encode(&(vonk__notice){.kind = VONK__NOTE_HEARTBEAT, .heartbeat = {&running, 1}},
                        &executor->outbox);
}

/* A kill, a recall or a barrier's reply. The task may have ended meanwhile. */
static void address_task(vonk__executor *executor, const vonk__command *command)
{
    vonk__work *work = vonk__map_get(&executor->tasks, command->task);
    if (work == NULL) return;
    vonk__executor_start_tasks(executor);
    pthread_mutex_lock(&executor->lock);
    if (command->kind == VONK__CMD_KILL) {
        kill_task(executor, work, command->text);
    } else if (command->kind == VONK__CMD_RECALL) {
        recall_task(executor, work);
    } else {
        work->reply.size = 0;
        vonk__put_text(&work->reply, command->text);
        vonk__buf_append(&work->reply, command->body.data, command->body.size);
        work->has_reply = true;
        pthread_cond_broadcast(&executor->changed);
    }
    bool has_notices = executor->done.count > 0 || executor->outbox.size > 0;
    pthread_mutex_unlock(&executor->lock);
    if (has_notices) executor->config.collect_soon(executor->config.owner);
}

bool vonk__executor_obey(vonk__executor *executor, const vonk__command *command)
{
    vonk__store *store = executor->store;
    uint32_t id = (uint32_t)command->id;
    switch (command->kind) {
    case VONK__CMD_SET: return add_stage(executor, command);
    case VONK__CMD_LAUNCH: return launch(executor, command);
    case VONK__CMD_FORGET_SET:
        stage_release(vonk__map_remove(&executor->stages, command->id));
        break;
    case VONK__CMD_KILL:
    case VONK__CMD_RECALL:
    case VONK__CMD_BARRIER_REPLY: address_task(executor, command); break;
    case VONK__CMD_DROP_OUTPUT: vonk__store_drop_map_output(store, id, command->task); break;
    case VONK__CMD_DROP_BLOCK:
        vonk__store_drop_block(store, id, command->partition, command->task);
        break;
    case VONK__CMD_DROP_RESULT: vonk__store_drop_result(store, command->task); break;
    case VONK__CMD_DROP_SHUFFLE: vonk__store_drop_shuffle(store, id); break;
    case VONK__CMD_DROP_RDD: vonk__store_drop_blocks(store, id); break;
    case VONK__CMD_DROP_BROADCAST: vonk__store_drop_broadcast(store, id); break;
    case VONK__CMD_PEER_LOST: vonk__store_peer_lost(store, id); break;
    case VONK__CMD_WELCOME:
    case VONK__CMD_STOP:
    case VONK__CMD_LOG_LEVEL:
    case VONK__CMD_SYNC: return false;
    }
    return true;
}

/* Notices */

static void hand_over_report(vonk__executor *executor, vonk__work *work,
                             vonk__notice_handler *handler)
{
    vonk__map_remove(&executor->tasks, work->task.id);
    if (work->report.outcome == VONK__TASK_KILLED) work->report.message = work->kill_reason;
    handler(executor->config.owner, &(vonk__notice){.kind = VONK__NOTE_REPORT,
                                                    .id = work->stored_bytes,
                                                    .report = &work->report,
                                                    .result_buffer = &work->task.result});
    work_recycle(executor, work);
}

void vonk__executor_collect(vonk__executor *executor, vonk__notice_handler *handler)
{
    vonk__work_list done;
    list_init(&done);
    pthread_mutex_lock(&executor->lock);
    list_move(&done, &executor->done);
    vonk__buf outbox = executor->outbox;
    executor->outbox = (vonk__buf){0};
    pthread_mutex_unlock(&executor->lock);

    for (vonk__work *work = TAILQ_FIRST(&done.head), *next; work != NULL; work = next) {
        next = TAILQ_NEXT(work, link);
        hand_over_report(executor, work, handler);
    }
    vonk__notice_parts parts = {0};
    for (vonk__reader in = vonk__reader_of(vonk__buf_span(&outbox)); in.left > 0;) {
        vonk__notice notice;
        VONK__ASSERT(vonk__notice_decode(&in, &notice, &parts));
        handler(executor->config.owner, &notice);
    }
    vonk__notice_parts_free(&parts);
    vonk__buf_free(&outbox);
}

void vonk__executor_heartbeat(vonk__executor *executor, vonk__notice_handler *handler)
{
    VONK__VEC(vonk__task_progress) tasks = {0};
    pthread_mutex_lock(&executor->lock);
    for (uint32_t i = 0; i < executor->started_slots; i++) {
        vonk__work *work = executor->slots[i].running;
        if (work != NULL)
            VONK__PUSH(&tasks, (vonk__task_progress){work->task.id, work->task.progress});
    }
    pthread_mutex_unlock(&executor->lock);
    handler(executor->config.owner,
            &(vonk__notice){.kind = VONK__NOTE_HEARTBEAT, .heartbeat = {tasks.items, tasks.count}});
    VONK__VEC_FREE(&tasks);
}

bool vonk__executor_is_stuck(vonk__executor *executor, vonk_error *why)
{
    uint64_t grace_ms =
        vonk__conf_int(executor->config.store.settings, "spark.task.reaper.killTimeout");
    if (grace_ms == 0) return false;
    bool stuck = false;
    pthread_mutex_lock(&executor->lock);
    for (uint32_t i = 0; i < executor->started_slots && !stuck; i++) {
        const vonk__work *work = executor->slots[i].running;
        stuck = work != NULL && work->task.killed && vonk__now_ms() - work->killed_ms >= grace_ms;
        if (stuck)
            vonk__error_set(why, VONK_ETIMEOUT,
                            "the task for partition %u of stage %u was still running %" PRIu64
                            " ms after it was killed (spark.task.reaper.killTimeout)",
                            work->task.partition, work->task.stage, grace_ms);
    }
    pthread_mutex_unlock(&executor->lock);
    return stuck;
}

/* Ending */

bool vonk__executor_stop(vonk__executor *executor, uint64_t grace_ms)
{
    uint64_t deadline_ms = vonk__now_ms() + grace_ms;
    pthread_mutex_lock(&executor->lock);
    list_move(&executor->queued, &executor->launched);
    VONK__MAP_EACH (entry, &executor->tasks)
        kill_task(executor, entry->value, "the executor is stopping");
    executor->stopping = true;
    executor->wanted = 1;
    pthread_cond_broadcast(&executor->has_work);
    while (executor->ended_slots < executor->started_slots &&
           vonk__cond_wait_until(&executor->changed, &executor->lock, deadline_ms))
        continue;
    bool ended = executor->ended_slots == executor->started_slots;
    pthread_mutex_unlock(&executor->lock);
    for (uint32_t i = 0; i < executor->started_slots; i++) {
        if (ended)
            pthread_join(executor->slots[i].thread, NULL);
        else
            pthread_detach(executor->slots[i].thread);
    }
    if (!ended) vonk__store_remove_files(executor->store);
    return ended;
}

void vonk__executor_free(vonk__executor *executor)
{
    if (executor == NULL) return;
    VONK__MAP_EACH (entry, &executor->tasks)
        work_free(entry->value);
    for (vonk__work *work = TAILQ_FIRST(&executor->spare.head), *next; work != NULL; work = next) {
        next = TAILQ_NEXT(work, link);
        work_free(work);
    }
    VONK__MAP_EACH (entry, &executor->stages)
        stage_release(entry->value);
    vonk__map_free(&executor->tasks);
    vonk__map_free(&executor->stages);
    vonk__workers_free(executor->workers);
    vonk__store_free(executor->store);
    vonk__buf_free(&executor->outbox);
    free(executor->slots);
    free(executor);
}
