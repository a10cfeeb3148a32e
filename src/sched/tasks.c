/* Tasks, from their launch to their report.
 *
 * Executors do not say when a task starts. They start tasks in order, so a queued task is taken to
 * start when a report frees a slot. Only then do listeners and pools hear of it. If a recall or a
 * kill is on its way by then, the task may never run, so listeners hear of it only once a heartbeat
 * or its report shows that it did. */
#include "sched/modules.h"

void vonk__tasks_announce(vonk__sched *s, sched_task *task)
{
    if (task->announced) return;
    task->announced = true;
    vonk__sched_emit_task(s, VONK_TASK_START, task, VONK_SUCCEEDED, NULL, NULL);
}

static void start(vonk__sched *s, sched_task *task)
{
    sched_executor *executor = task->executor;
    bool is_certain = !task->recalled && !task->killed;
    executor->recalling -= task->recalled;
    s->recalling -= task->recalled;
    task->recalled = false;
    task->started = true;
    task->start_ms = task->records_ms = s->now_ms;
    task->set->running++;
    task->set->pool->running++;
    list_append(&executor->running, &task->link);
    if (is_certain) vonk__tasks_announce(s, task);
}

static sched_task *create_task(vonk__sched *s, sched_set *set, const sched_placement *placement)
{
    sched_task *task = LIST_ITEM(s->spare_tasks.last, sched_task, link);
    if (task != NULL)
        list_remove(&task->link);
    else
        task = VONK__NEW(sched_task);
    sched_stage *stage = set->stage;
    uint32_t index = placement->index;
    *task = (sched_task){.id = s->next_task++,
                         .set = set,
                         .executor = placement->executor,
                         .index = index,
                         .partition = stage_partition(stage, index),
                         .attempt = set->items[index].launches++,
                         .level = placement->level,
                         .speculative = placement->speculative,
                         .next_copy = stage->copies[index]};
    stage->copies[index] = task;
    vonk__map_put(&s->tasks, task->id, task);
    list_append(&set->tasks, &task->set_link);
    return task;
}

void vonk__tasks_launch(vonk__sched *s, sched_set *set, const sched_placement *placement)
{
    sched_executor *executor = placement->executor;
    sched_task *task = create_task(s, set, placement);
    vonk__sets_mark(s, set, task->index, ITEM_RUNNING);
    if (executor->running.count < executor->slots)
        start(s, task);
    else
        list_append(&executor->queued, &task->link);
    /* To the back of the line, so that tasks spread over the executors. */
    list_remove(&executor->free_link);
    list_remove(&executor->host_free_link);
    vonk__roster_refresh(s, executor);
    if (set->barrier != NULL) vonk__barrier_on_launch(set, task);

    vonk__launch launch = {
        .set = &set->shared,
        .send_set = vonk__map_put(&set->holders, executor->place.executor, executor) == NULL,
        .partition = task->partition,
        .attempt = task->attempt};
    if (set->stage->caches) vonk__cached_list(s, task, &launch);
    vonk__sched_act(s, VONK__DO_LAUNCH, executor, task->id)->launch = launch;
}

void vonk__tasks_kill(vonk__sched *s, sched_task *task, const char *reason)
{
    if (task->killed) return;
    task->killed = true;
    if (vonk__map_get(&s->executors, task->executor->place.executor) == NULL) return;
    vonk__sched_act(s, VONK__DO_KILL, task->executor, task->id)->text = reason;
}

static void leave_set(sched_task *task)
{
    sched_set *set = task->set;
    set->running -= task->started;
    set->pool->running -= task->started;
    list_remove(&task->set_link);
    if (set->stage == NULL) return;
    sched_task **at = &set->stage->copies[task->index];
    while (*at != task)
        at = &(*at)->next_copy;
    *at = task->next_copy;
}

void vonk__tasks_remove(vonk__sched *s, sched_task *task, bool has_run)
{
    sched_executor *executor = task->executor;
    if (has_run && !task->started) start(s, task);
    if (has_run) vonk__tasks_announce(s, task);
    executor->recalling -= task->recalled;
    s->recalling -= task->recalled;
    vonk__results_forget_stored(task);
    leave_set(task);
    list_append(&s->spare_tasks, &task->link);
    vonk__map_remove(&s->tasks, task->id);
    if (executor->queued.first != NULL && executor->running.count < executor->slots)
        start(s, LIST_ITEM(executor->queued.first, sched_task, link));
    vonk__roster_refresh(s, executor);
}
