/* Recovering from map outputs that cannot be read, and from reruns that come out differently.
 *
 * The guarantee: a job's answer is one that some run without faults could give. It holds because
 * everything that is kept (outputs, blocks, results and updates) was computed from the map outputs
 * whose checksums the tracker holds now. A set reads only the outputs that it was started with. A
 * checksum changes only together with a rollback, which drops all that descends from the shuffle
 * and starts a new epoch for the stages concerned, so that their running tasks count for nothing.
 * A rollback scans all the state there is, which is fair, since only a fault can cause one. */
#include "sched/modules.h"

static bool reads_undone(const vonk__sched *s, const sched_numbers *inputs, uint64_t epoch)
{
    VONK__EACH (id, inputs) {
        const sched_shuffle *input = vonk__map_get(&s->shuffles, *id);
        if (input != NULL && input->undone_at == epoch) return true;
    }
    return false;
}

/* Shuffles are listed parents first, so one pass finds every descendant. */
static void undo_shuffles(vonk__sched *s, sched_shuffle *changed, uint64_t epoch, const char *why)
{
    changed->undone_at = epoch;
    changed->read = false;
    LIST_EACH (sched_shuffle, shuffle, &s->shuffle_list, link) {
        if (!reads_undone(s, &shuffle->inputs, epoch)) continue;
        shuffle->undone_at = epoch;
        if (shuffle->stage != NULL) vonk__dag_void(s, shuffle->stage, VONK_FAILED, why);
        vonk__tracker_reset(s, shuffle);
    }
}

static void undo_job(vonk__sched *s, sched_job *job, uint64_t epoch, const char *why)
{
    sched_stage *stage = VONK__LAST(&job->stages);
    VONK__EACH (parent, &stage->parents) {
        if ((*parent)->shuffle->undone_at != epoch) continue;
        vonk__dag_void(s, stage, VONK_FAILED, why);
        vonk__results_take_back(s, job, why);
        return;
    }
}

void vonk__recovery_roll_back(vonk__sched *s, sched_shuffle *changed, uint32_t map)
{
    const char *why = SCHED_TEXT(s,
                                 "partition %u of %s was lost, and came out differently when it "
                                 "was computed again",
                                 map, vonk__sched_stage_title(s, changed->stage));
    SCHED_WARN(s, "%s; all that was computed from it is rolled back", why);
    uint64_t epoch = ++s->epoch;
    s->rollbacks++;
    undo_shuffles(s, changed, epoch, why);
    VONK__MAP_EACH (entry, &s->caches) {
        sched_cache *cache = entry->value;
        if (reads_undone(s, &cache->inputs, epoch)) vonk__cached_clear(s, cache);
    }
    LIST_EACH (sched_job, job, &s->job_list, link)
        undo_job(s, job, epoch, why);
    s->review_due = true;
}

/* An executor that has since been lost explains the failures that it caused. */
static uint32_t unexplained_failures(const vonk__sched *s, const sched_stage *stage)
{
    uint32_t count = 0;
    VONK__EACH (executor, &stage->blamed)
        count += *executor == VONK__NO_EXECUTOR || vonk__map_get(&s->executors, *executor) != NULL;
    return count;
}

static void restart(vonk__sched *s, sched_set *set, const char *message)
{
    sched_stage *stage = set->stage;
    set->failed = true;
    if (stage->barrier)
        vonk__dag_void(s, stage, VONK_FAILED, message);
    else
        vonk__dag_stop(s, stage, VONK_FAILED, message);
    vonk__dag_retry_later(s, stage);
}

void vonk__recovery_fail_attempt(vonk__sched *s, sched_set *set, uint32_t blamed,
                                 vonk_status status, const char *message, vonk__span detail)
{
    sched_stage *stage = set->stage;
    if (stage->blamed.count == 0) stage->trouble_from = s->next_task;
    VONK__PUSH(&stage->blamed, blamed);
    uint32_t failures = unexplained_failures(s, stage);
    if (failures < s->settings.max_stage_failures) {
        restart(s, set, message);
        return;
    }
    message = SCHED_TEXT(s, "%s failed %u times in a row (spark.stage.maxConsecutiveAttempts): %s",
                         vonk__sched_stage_title(s, stage), failures, message);
    vonk__dag_abort(s, stage, status, message, detail);
}

/* The output that the report names, unless it has been lost or replaced since. */
static sched_output *named_output(const vonk__sched *s, const vonk__fetch_failure *fetch)
{
    const sched_shuffle *shuffle = vonk__map_get(&s->shuffles, fetch->shuffle);
    if (shuffle == NULL || fetch->map >= shuffle->map_count) return NULL;
    sched_output *output = &shuffle->outputs[fetch->map];
    return output->executor != NULL && output->task == fetch->task ? output : NULL;
}

/* One bad output says little about its executor: if that is gone, liveness will tell. But if the
 * stage fails again, finding bad outputs one attempt at a time would take too long, so all of that
 * executor's go. An output from before the first failure is then just more of the same incident,
 * and is not counted; that can happen once for each executor. */
static void blame_output(vonk__sched *s, sched_set *set, sched_output *output, const char *message)
{
    sched_stage *stage = set->stage;
    sched_executor *source = output->executor;
    bool again = stage->blamed.count > 0;
    bool excused = source->draining || (again && output->task < stage->trouble_from);
    if (again || source->draining)
        vonk__tracker_lose_executor(s, source, true);
    else
        vonk__tracker_lose(s, output, true);
    if (excused)
        restart(s, set, message);
    else
        vonk__recovery_fail_attempt(s, set, source->place.executor, VONK_EFETCH, message,
                                    (vonk__span){0});
    vonk__exclusion_on_fetch_failure(s, source);
}

void vonk__recovery_on_fetch_failure(vonk__sched *s, const sched_task *task,
                                     const vonk__task_report *report)
{
    sched_set *set = task->set;
    sched_stage *stage = set->stage;
    if (stage == NULL || set->shared.attempt + 1 != stage->next_attempt) return;
    const char *message = report->message != NULL ? report->message : "a fetch failed";
    sched_output *output = named_output(s, &report->fetch);
    if (!set_is_live(set)) {
        if (output != NULL && set->failed) vonk__tracker_lose(s, output, true);
    } else if (output != NULL) {
        blame_output(s, set, output, message);
    } else {
        /* The cache was relied on, and has let the task down. */
        stage->distrusts_cache = true;
        restart(s, set, message);
    }
}
