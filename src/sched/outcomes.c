/* What follows from the end of a task: one function for each outcome. */
#include "sched/modules.h"

/* An unexplained loss is shared among the tasks that were running. Each bears at least this much,
 * so that a task which keeps taking its executors down is stopped in good time. */
#define LEAST_SHARE 0.25F

static void reject(vonk__sched *s, const sched_task *task, const vonk__task_report *report)
{
    const vonk__task_set *shared = &task->set->shared;
    vonk__cached_refuse(s, report);
    if (shared->ref.dep < 0) return;
    vonk__sched_act(s, VONK__DO_DROP_OUTPUT, task->executor, task->id)->shuffle =
        shared->graph->nodes[shared->ref.node].deps[shared->ref.dep].shuffle;
}

static void accept(vonk__sched *s, const sched_task *task, const vonk__task_report *report)
{
    sched_set *set = task->set;
    sched_stage *stage = set->stage;
    if (stage->shuffle != NULL)
        vonk__tracker_add(s, task, report);
    else if (!vonk__results_add(s, task, report))
        reject(s, task, report);
    if (stage->jobs.count == 0) return; /* The limit or a rollback has ended its jobs. */

    for (sched_task *copy = stage->copies[task->index]; copy != NULL; copy = copy->next_copy)
        vonk__tasks_kill(s, copy, "another attempt succeeded");
    if (stage->live != NULL) {
        vonk__sets_mark(s, stage->live, task->index, ITEM_DONE);
        stage->live->items[task->index].failures = 0;
    }
    vonk__queueing_on_success(set, &report->metrics);
    if (set->speculation != NULL) vonk__speculation_on_success(s, task, &report->metrics);
    if (set->barrier != NULL) vonk__barrier_on_success(s, task);
    if (stage->shuffle != NULL ? shuffle_is_complete(stage->shuffle)
                               : stage->job->done == stage->count)
        vonk__dag_complete(s, stage);
}

static void on_success(vonk__sched *s, const sched_task *task, const vonk__task_report *report)
{
    const sched_stage *stage = task->set->stage;
    const char *refusal = NULL;
    if (stage == NULL || task->set->epoch < stage->valid_from)
        refusal = "its stage attempt had been abandoned";
    else if (stage_has_done(stage, task->index))
        refusal = "another attempt succeeded";
    vonk__sched_emit_task(s, VONK_TASK_END, task, refusal == NULL ? VONK_SUCCEEDED : VONK_KILLED,
                          refusal, &report->metrics);
    if (refusal == NULL)
        accept(s, task, report);
    else
        reject(s, task, report);
}

/* Whether the set was counting on this task. */
static bool was_awaited(const sched_task *task)
{
    return set_is_live(task->set) && task->set->items[task->index].state == ITEM_RUNNING;
}

static bool has_other_copy(const sched_task *task)
{
    for (const sched_task *copy = task->set->stage->copies[task->index]; copy != NULL;
         copy = copy->next_copy)
        if (copy->set == task->set) return true;
    return false;
}

static void give_up(vonk__sched *s, const sched_task *task, const char *message, vonk__span detail)
{
    sched_stage *stage = task->set->stage;
    uint32_t tries = task->set->items[task->index].launches;
    const char *where = s->settings.local
                            ? ""
                            : SCHED_TEXT(s, " on executor %u (%s)", task->executor->place.executor,
                                         task->executor->place.host);
    message = SCHED_TEXT(s, "partition %u of %s failed%s%s: %s", task->partition,
                         vonk__sched_stage_title(s, stage),
                         tries > 1 ? SCHED_TEXT(s, " in %u attempts, the last", tries) : "",
                         tries > 1 && s->settings.local ? " time" : where, message);
    vonk__dag_abort(s, stage, VONK_ETASK, message, detail);
}

/* `charge` is how much of a failure this counts as. */
static void on_failure(vonk__sched *s, const sched_task *task, float charge, const char *message,
                       vonk__span detail)
{
    if (!was_awaited(task)) return;
    sched_set *set = task->set;
    if (set->barrier != NULL) {
        message = SCHED_TEXT(s, "partition %u: %s", task->partition, message);
        vonk__barrier_on_failure(s, set, message, detail);
        return;
    }
    sched_item *item = &set->items[task->index];
    item->failures += charge;
    if (item->failures >= (float)s->settings.max_failures) {
        give_up(s, task, message, detail);
        return;
    }
    if (charge >= 1) vonk__exclusion_on_failure(s, set, task->index, task->executor);
    if (!has_other_copy(task)) vonk__sets_retry(s, set, task->index, message);
}

static void on_error(vonk__sched *s, const sched_task *task, const vonk__task_report *report)
{
    const char *message = report->message != NULL ? report->message : "no reason was given";
    vonk__sched_emit_task(s, VONK_TASK_END, task, VONK_FAILED, message, &report->metrics);
    if (report->is_blameless)
        on_failure(s, task, 0, message, report->detail);
    else if (report->is_final && was_awaited(task))
        give_up(s, task, message, report->detail);
    else
        on_failure(s, task, 1, message, report->detail);
}

static void on_kill(vonk__sched *s, const sched_task *task, const vonk__task_report *report)
{
    const char *message = report->message != NULL ? report->message : "the task was killed";
    if (task->stalled) message = "it read no record within vonk.task.stallTimeout";
    vonk__sched_emit_task(s, VONK_TASK_END, task, task->stalled ? VONK_FAILED : VONK_KILLED,
                          message, &report->metrics);
    on_failure(s, task, task->stalled ? 1 : 0, message, (vonk__span){0});
}

/* A task that never ran was no attempt. */
static void on_recall(vonk__sched *s, const sched_task *task)
{
    if (!was_awaited(task) || has_other_copy(task)) return;
    sched_item *item = &task->set->items[task->index];
    item->launches -= item->launches == task->attempt + 1;
    vonk__sets_mark(s, task->set, task->index, ITEM_PENDING);
}

void vonk__outcomes_on_report(vonk__sched *s, const vonk__task_report *report)
{
    sched_task *task = vonk__map_get(&s->tasks, report->task);
    if (task == NULL || report->outcome != VONK__TASK_SUCCEEDED) vonk__cached_refuse(s, report);
    if (task == NULL) return;
    vonk__outcome outcome = report->outcome;
    /* An error after a kill is usually the kill's doing. */
    if (task->killed && outcome == VONK__TASK_FAILED) outcome = VONK__TASK_KILLED;
    vonk__liveness_heard(s, task->executor);
    bool has_run =
        outcome == VONK__TASK_KILLED ? report->metrics.run_ns > 0 : outcome != VONK__TASK_RECALLED;
    vonk__tasks_remove(s, task, has_run);
    switch (outcome) {
    case VONK__TASK_SUCCEEDED: on_success(s, task, report); break;
    case VONK__TASK_FAILED: on_error(s, task, report); break;
    case VONK__TASK_KILLED: on_kill(s, task, report); break;
    case VONK__TASK_RECALLED: on_recall(s, task); break;
    case VONK__TASK_FETCH_FAILED:
        vonk__sched_emit_task(s, VONK_TASK_END, task, VONK_FETCH_FAILED, report->message,
                              &report->metrics);
        vonk__recovery_on_fetch_failure(s, task, report);
        break;
    }
    vonk__sets_close_if_idle(s, task->set);
}

static float charge_for(const sched_task *task, const vonk__executor_loss *loss, size_t running)
{
    if (task->stalled) return 1; /* Its executor gave up on stopping it. */
    if (loss->has_culprit) return task->id == loss->culprit ? 1 : 0;
    if (loss->blameless || !task->started) return 0;
    return VONK__MAX(1 / (float)running, LEAST_SHARE);
}

void vonk__outcomes_on_loss(vonk__sched *s, sched_executor *executor,
                            const vonk__executor_loss *loss)
{
    const char *message = SCHED_TEXT(s, "executor %u was lost: %s", loss->executor,
                                     loss->message != NULL ? loss->message : "no reason is known");
    size_t running = executor->running.count;
    /* The queue first, so that nothing in it is taken to start. */
    sched_list *lists[] = {&executor->queued, &executor->running};
    for (size_t i = 0; i < VONK__COUNT(lists); i++) {
        while (lists[i]->last != NULL) {
            sched_task *task = LIST_ITEM(lists[i]->last, sched_task, link);
            float charge = charge_for(task, loss, running);
            vonk__tasks_remove(s, task, charge > 0);
            vonk__sched_emit_task(s, VONK_TASK_END, task, VONK_EXECUTOR_LOST, message, NULL);
            on_failure(s, task, charge, message, (vonk__span){0});
            vonk__sets_close_if_idle(s, task->set);
        }
    }
}
