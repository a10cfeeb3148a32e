/* The step function: it hands each input to its module, then lets the stages settle. */
#include "sched/modules.h"

vonk_status vonk__sched_create(const vonk__sched_options *options, vonk__sched **out,
                               vonk_error *err)
{
    *out = NULL;
    vonk__sched *s = VONK__NEW(vonk__sched);
    s->now_ms = options->now_ms;
    s->events = options->events;
    vonk_status status = vonk__sched_settings_read(&s->settings, options, err);
    if (status == VONK_OK) status = vonk__pools_create(s, options->pools, err);
    if (status != VONK_OK) {
        vonk__sched_free(s);
        return status;
    }
    vonk__allocation_start(s);
    *out = s;
    return VONK_OK;
}

/* Free what the last step's actions pointed to. */
static void sweep(vonk__sched *s)
{
    s->actions.count = 0;
    while (s->litter.count > 0)
        free(VONK__POP(&s->litter));
    LIST_EACH (sched_set, set, &s->closed_sets, link)
        vonk__sets_free(set);
}

static void forget_everything(vonk__sched *s)
{
    vonk__cancel_apply(s, &(vonk__cancellation){.scope = VONK__CANCEL_ALL});
    LIST_EACH (sched_executor, executor, &s->executor_list, link)
        vonk__roster_remove(s, &(vonk__executor_loss){.executor = executor->place.executor});
    LIST_EACH (sched_shuffle, shuffle, &s->shuffle_list, link)
        shuffle->dropped = true;
    vonk__tracker_free_dropped(s);
    sched_numbers rdds = {0};
    VONK__MAP_EACH (entry, &s->caches)
        VONK__PUSH(&rdds, (uint32_t)entry->key);
    VONK__EACH (rdd, &rdds)
        vonk__cached_drop(s, *rdd);
    VONK__VEC_FREE(&rdds);
}

void vonk__sched_free(vonk__sched *s)
{
    if (s == NULL) return;
    s->events = NULL;
    forget_everything(s);
    sweep(s);
    LIST_EACH (sched_task, task, &s->spare_tasks, link)
        free(task);
    vonk__roster_free(s);
    vonk__pools_free(s);
    vonk__lineage_free(&s->walk);
    vonk__map *maps[] = {&s->jobs, &s->stages, &s->shuffles, &s->caches, &s->tasks};
    for (size_t i = 0; i < VONK__COUNT(maps); i++)
        vonk__map_free(maps[i]);
    vonk__strings_free(&s->warnings);
    vonk__strings_free(&s->cancelled_groups);
    VONK__VEC_FREE(&s->timers);
    VONK__VEC_FREE(&s->actions);
    VONK__VEC_FREE(&s->litter);
    VONK__VEC_FREE(&s->to_visit);
    VONK__VEC_FREE(&s->offered);
    free(s);
}

static void on_tick(vonk__sched *s)
{
    VONK__EACH (warning, &s->warnings)
        vonk__sched_warn(s, vonk__sched_litter(s, *warning));
    s->warnings.count = 0;
    for (sched_timer *timer; (timer = vonk__timers_take(&s->timers, s->now_ms)) != NULL;)
        timer->fire(s, timer);
    vonk__dag_settle(s);
    vonk__offers_make(s);
    vonk__exclusion_review(s);
    vonk__liveness_review(s);
    vonk__allocation_review(s);
}

static void dispatch(vonk__sched *s, const vonk__input *in)
{
    switch (in->kind) {
    case VONK__ON_TICK: on_tick(s); break;
    case VONK__ON_JOB: vonk__dag_add_job(s, &in->job); break;
    case VONK__ON_CANCEL: vonk__cancel_apply(s, &in->cancel); break;
    case VONK__ON_EXECUTOR_ADDED: vonk__roster_add(s, &in->arrival); break;
    case VONK__ON_EXECUTOR_DRAINING: vonk__roster_drain(s, in->executor); break;
    case VONK__ON_EXECUTOR_LOST: vonk__roster_remove(s, &in->loss); break;
    case VONK__ON_HEARTBEAT:
        vonk__liveness_on_heartbeat(s, in->heartbeat.executor, in->heartbeat.tasks,
                                    in->heartbeat.task_count);
        break;
    case VONK__ON_TASK_ENDED: vonk__outcomes_on_report(s, in->report); break;
    case VONK__ON_RESULT_STORED:
        vonk__results_on_stored(s, in->stored.task, in->stored.bytes);
        break;
    case VONK__ON_BARRIER_CALL:
        vonk__barrier_on_call(s, in->barrier.task, in->barrier.message);
        break;
    case VONK__ON_BLOCK_CHANGED:
        vonk__cached_on_change(s, in->block.task, &in->block.status);
        break;
    case VONK__ON_DROP_SHUFFLE: vonk__tracker_drop(s, in->shuffle); break;
    case VONK__ON_DROP_RDD: vonk__cached_drop(s, in->rdd); break;
    }
}

const vonk__actions *vonk__sched_step(vonk__sched *s, uint64_t now_ms, const vonk__input *input)
{
    VONK__ASSERT(now_ms >= s->now_ms);
    sweep(s);
    vonk__liveness_advance(s, now_ms);
    s->now_ms = now_ms;
    dispatch(s, input);
    vonk__dag_settle(s);
    return &s->actions;
}

uint64_t vonk__sched_wake_at(const vonk__sched *s)
{
    /* A closed set holds on to its graph, and so to the user's RDDs, until the next step. */
    if (s->offers_due || s->closed_sets.count > 0) return s->now_ms;
    uint64_t at_ms = vonk__timers_next(&s->timers);
    return at_ms >= SCHED_FOREVER_MS ? VONK__NEVER : VONK__MAX(at_ms, s->now_ms);
}

vonk__sched_counts vonk__sched_count(const vonk__sched *s)
{
    return (vonk__sched_counts){.jobs = s->jobs.count,
                                .stages = s->stages.count,
                                .task_sets = s->sets.count,
                                .tasks = s->tasks.count + s->pending_tasks + s->speculative_tasks,
                                .shuffles = s->shuffles.count,
                                .cached_rdds = s->caches.count,
                                .executors = s->executors.count,
                                .slots = s->total_slots,
                                .rollbacks = s->rollbacks};
}
