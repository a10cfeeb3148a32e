/* What leaves the scheduler: actions for the driver, and events for listeners. */
#include "sched/modules.h"

vonk__sched_action *vonk__sched_act(vonk__sched *s, vonk__action_kind kind,
                                    const sched_executor *executor, uint64_t task)
{
    VONK__RESERVE(&s->actions, s->actions.count + 1);
    vonk__sched_action *action = &s->actions.items[s->actions.count++];
    *action = (vonk__sched_action){.kind = kind,
                                   .executor = executor != NULL ? executor->place.executor
                                                                : VONK__NO_EXECUTOR,
                                   .task = task};
    return action;
}

void *vonk__sched_litter(vonk__sched *s, void *block)
{
    VONK__PUSH(&s->litter, block);
    return block;
}

void vonk__sched_warn(vonk__sched *s, const char *text)
{
    vonk__sched_act(s, VONK__DO_WARN, NULL, VONK__NO_TASK)->text = text;
}

void vonk__sched_emit(vonk__sched *s, vonk_event *event)
{
    if (s->events == NULL) return;
    event->time_ms = s->now_ms;
    vonk__events_add(s->events, event);
}

void vonk__sched_emit_stage(vonk__sched *s, vonk_event_kind kind, const sched_set *set,
                            vonk_outcome outcome, const char *error)
{
    vonk_stage_event stage = {.id = set->shared.stage,
                              .attempt = set->shared.attempt,
                              .task_count = set->size,
                              .outcome = outcome,
                              .error = error};
    vonk__sched_emit(s, &(vonk_event){.kind = kind, .stage = stage});
}

void vonk__sched_emit_task(vonk__sched *s, vonk_event_kind kind, const sched_task *task,
                           vonk_outcome outcome, const char *error, const vonk__metrics *metrics)
{
    static const uint8_t localities[] = {[LEVEL_EXECUTOR] = 0, [LEVEL_HOST] = 1, [LEVEL_ANY] = 4};
    if (s->events == NULL || !task->announced) return;
    const sched_set *set = task->set;
    vonk_event event = {.kind = kind};
    event.task = (vonk_task_event){.id = task->id,
                                   .stage = set->shared.stage,
                                   .stage_attempt = set->shared.attempt,
                                   .index = set->items[task->index].position - 1,
                                   .partition = task->partition,
                                   .attempt = task->attempt,
                                   .executor = task->executor->place.executor,
                                   .launch_ms = task->start_ms,
                                   .locality = localities[task->level],
                                   .speculative = task->speculative,
                                   .outcome = outcome,
                                   .error = error,
                                   .metrics = metrics};
    vonk__sched_emit(s, &event);
}

const char *vonk__sched_stage_title(vonk__sched *s, const sched_stage *stage)
{
    if (stage->job != NULL) return SCHED_TEXT(s, "stage %u (%s)", stage->id, stage->job->title);
    const vonk__node *node = &stage->graph->nodes[stage->node];
    return SCHED_TEXT(s, "stage %u (%s at %s)", stage->id, node->name != NULL ? node->name : "RDD",
                      node->site != NULL ? node->site : "?");
}
