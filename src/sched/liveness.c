/* Noticing that nothing is happening: a silent executor, a task that makes no progress, and
 * tasks with no executor to run on. A task that ignores a kill is for its executor to deal with.
 *
 * Executors are listed by when they were last heard, so only the first can be due. Silence is timed
 * on a clock that counts at most a quarter of the timeout between two steps. A driver that was
 * itself stopped for a while therefore does not blame its executors. */
#include "sched/modules.h"

#define FIRST_STARVATION_WARNING_MS 15000

static uint64_t longest_gap_ms(const vonk__sched *s)
{
    return s->settings.liveness_ms / 4 + 1;
}

void vonk__liveness_advance(vonk__sched *s, uint64_t now_ms)
{
    s->liveness.clock_ms += VONK__MIN(now_ms - s->now_ms, longest_gap_ms(s));
}

static void on_check(vonk__sched *s, sched_timer *timer)
{
    uint64_t timeout_ms = s->settings.liveness_ms;
    LIST_EACH (sched_executor, executor, &s->liveness.heard, heard_link) {
        uint64_t silent_ms = s->liveness.clock_ms - executor->heard_ms;
        if (silent_ms <= timeout_ms) {
            sched_after(s, timer, VONK__MIN(timeout_ms - silent_ms + 1, longest_gap_ms(s)),
                        on_check);
            return;
        }
        const char *reason = SCHED_TEXT(s, "it was silent for %.1f s (spark.network.timeout)",
                                        (double)silent_ms / 1000);
        vonk__roster_dismiss(
            s, &(vonk__executor_loss){executor->place.executor, reason, .blameless = false}, true);
    }
}

void vonk__liveness_heard(vonk__sched *s, sched_executor *executor)
{
    if (s->settings.local) return;
    executor->heard_ms = s->liveness.clock_ms;
    list_append(&s->liveness.heard, &executor->heard_link);
    if (!timer_is_set(&s->liveness.check))
        sched_after(s, &s->liveness.check, longest_gap_ms(s), on_check);
}

static void note_progress(vonk__sched *s, sched_task *task, uint64_t records)
{
    if (records != task->records) {
        task->records = records;
        task->records_ms = s->now_ms;
    }
    uint64_t still_ms = s->now_ms - task->records_ms;
    if (still_ms >= s->settings.stall_timeout_ms) {
        task->stalled = true;
        vonk__tasks_kill(s, task, "it made no progress");
    } else if (still_ms >= s->settings.stall_warning_ms && !task->stall_reported) {
        task->stall_reported = true;
        SCHED_WARN(s, "partition %u of %s has read no record for %.0f s, on executor %u (%s)",
                   task->partition, vonk__sched_stage_title(s, task->set->stage),
                   (double)still_ms / 1000, task->executor->place.executor,
                   task->executor->place.host);
    }
}

void vonk__liveness_on_heartbeat(vonk__sched *s, uint32_t id, const vonk__task_progress *tasks,
                                 size_t count)
{
    sched_executor *executor = vonk__map_get(&s->executors, id);
    if (executor == NULL) return;
    vonk__liveness_heard(s, executor);
    for (size_t i = 0; i < count; i++) {
        sched_task *task = vonk__map_get(&s->tasks, tasks[i].task);
        if (task == NULL || !task->started) continue;
        vonk__tasks_announce(s, task);
        if (!task->killed) note_progress(s, task, tasks[i].records);
    }
}

static bool is_starved(const vonk__sched *s)
{
    return s->pending_tasks > 0 && s->usable_slots == 0;
}

static const char *what_is_missing(const vonk__sched *s)
{
    if (s->executors.count == 0)
        return "no executor is running. Check that the cluster can provide the cores and memory "
               "asked for (spark.executor.cores, spark.executor.memory)";
    if (s->total_slots == 0) return "no executor has the cores for one task (spark.task.cpus)";
    return "every executor is excluded or about to leave";
}

static void on_starvation(vonk__sched *s, sched_timer *timer)
{
    if (!is_starved(s)) return;
    uint64_t waited_ms = s->now_ms - s->liveness.starved_since_ms;
    const char *message = SCHED_TEXT(s, "tasks have waited for %.0f s, but %s",
                                     (double)waited_ms / 1000, what_is_missing(s));
    if (waited_ms < s->settings.no_executors_ms) {
        vonk__sched_warn(s, message);
        sched_after(s, timer, VONK__MIN(waited_ms, s->settings.no_executors_ms - waited_ms),
                    on_starvation);
        return;
    }
    message = SCHED_TEXT(s, "%s. The limit is vonk.scheduler.noExecutorsTimeout", message);
    LIST_EACH (sched_job, job, &s->job_list, link)
        vonk__dag_end_job(s, job, VONK_ECLUSTER, message, (vonk__span){0});
}

void vonk__liveness_review(vonk__sched *s)
{
    sched_timer *timer = &s->liveness.starvation;
    if (!is_starved(s)) {
        vonk__timers_cancel(&s->timers, timer);
    } else if (!timer_is_set(timer)) {
        s->liveness.starved_since_ms = s->now_ms;
        sched_after(s, timer, VONK__MIN(FIRST_STARVATION_WARNING_MS, s->settings.no_executors_ms),
                    on_starvation);
    }
}
