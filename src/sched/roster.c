/* Executors and hosts: who is there, and who has room.
 *
 * Executors with a free slot are kept on a list, and on one for each host, so finding a slot never
 * means looking at busy executors. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "sched/modules.h"

sched_host *vonk__roster_host(vonk__sched *s, const char *name, size_t length)
{
    /* Hosts are never removed, so a collision can simply take the next key. */
    uint64_t key = XXH64(name, length, 0);
    for (sched_host *host; (host = vonk__map_get(&s->hosts, key)) != NULL; key++)
        if (strncmp(host->name, name, length) == 0 && host->name[length] == 0) return host;
    sched_host *host = VONK__NEW(sched_host);
    host->id = (uint32_t)s->hosts.count;
    host->name = vonk__strndup(name, length);
    vonk__map_put(&s->hosts, key, host);
    return host;
}

static void set_usable(vonk__sched *s, sched_executor *executor, bool usable)
{
    if (executor->usable == usable) return;
    executor->usable = usable;
    s->usable_slots += usable ? executor->slots : -(size_t)executor->slots;
}

void vonk__roster_refresh(vonk__sched *s, sched_executor *executor)
{
    set_usable(s, executor,
               !executor->draining && !timer_is_set(&executor->exclusion) &&
                   !timer_is_set(&executor->host->exclusion));
    size_t busy = VONK__MIN(executor->running.count, executor->slots);
    s->free_slots -= executor->free_slots;
    executor->free_slots = executor->usable ? executor->slots - (uint32_t)busy : 0;
    s->free_slots += executor->free_slots;
    list_include(&s->free, &executor->free_link, executor->free_slots > 0);
    list_include(&executor->host->free, &executor->host_free_link, executor->free_slots > 0);
    list_include(&s->backlogged, &executor->backlog_link, executor->queued.count > 0);
    if (!executor->fresh) VONK__PUSH(&s->fresh, executor);
    executor->fresh = true;
    s->offers_due = true;
    if (s->settings.allocation.enabled) vonk__allocation_on_load(s, executor);
}

void vonk__roster_add(vonk__sched *s, const vonk__executor_arrival *arrival)
{
    const vonk__place *place = &arrival->place;
    if (vonk__map_get(&s->executors, place->executor) != NULL) return;
    const char *host = place->host != NULL ? place->host : "";
    sched_executor *executor = VONK__NEW(sched_executor);
    executor->host = vonk__roster_host(s, host, strlen(host));
    executor->place = (vonk__place){place->executor, executor->host->name,
                                    vonk__strdup(place->address != NULL ? place->address : "")};
    executor->slots = arrival->slots;
    vonk__map_put(&s->executors, place->executor, executor);
    list_append(&s->executor_list, &executor->link);
    s->live_hosts += executor->host->executors.count == 0;
    list_append(&executor->host->executors, &executor->host_link);
    s->total_slots += executor->slots;
    s->settings.allocation.slots_each = VONK__MAX(executor->slots, 1);
    vonk__roster_refresh(s, executor);
    vonk__liveness_heard(s, executor);
    vonk__locality_on_executor(s, executor);
}

void vonk__roster_drain(vonk__sched *s, uint32_t id)
{
    sched_executor *executor = vonk__map_get(&s->executors, id);
    if (executor == NULL) return;
    executor->draining = true;
    vonk__roster_refresh(s, executor);
    LIST_EACH (sched_task, task, &executor->queued, link)
        vonk__queueing_recall(s, task);
}

static void free_executor(vonk__sched *s, sched_executor *executor)
{
    for (size_t i = s->fresh.count; i-- > 0;) {
        if (s->fresh.items[i] != executor) continue;
        s->fresh.items[i] = VONK__LAST(&s->fresh);
        s->fresh.count--;
        break;
    }
    list_remove(&executor->link);
    list_remove(&executor->heard_link);
    list_remove(&executor->host_link);
    s->live_hosts -= executor->host->executors.count == 0;
    s->total_slots -= executor->slots;
    vonk__timers_cancel(&s->timers, &executor->idle);
    vonk__timers_cancel(&s->timers, &executor->exclusion);
    VONK__VEC_FREE(&executor->failure_times_ms);
    vonk__sched_litter(s, (char *)executor->place.address);
    vonk__sched_litter(s, executor);
}

void vonk__roster_remove(vonk__sched *s, const vonk__executor_loss *loss)
{
    sched_executor *executor = vonk__map_remove(&s->executors, loss->executor);
    if (executor == NULL) return;
    executor->draining = true;
    vonk__roster_refresh(s, executor);
    vonk__cached_lose_executor(s, executor);
    vonk__outcomes_on_loss(s, executor, loss);
    vonk__tracker_lose_executor(s, executor, false);
    free_executor(s, executor);
}

void vonk__roster_dismiss(vonk__sched *s, const vonk__executor_loss *loss, bool replace)
{
    const sched_executor *executor = vonk__map_get(&s->executors, loss->executor);
    vonk__sched_action *action = vonk__sched_act(s, VONK__DO_END_EXECUTOR, executor, VONK__NO_TASK);
    action->dismissal.reason = loss->message;
    action->dismissal.replace = replace;
    vonk__roster_remove(s, loss);
}

void vonk__roster_free(vonk__sched *s)
{
    VONK__MAP_EACH (entry, &s->hosts) {
        sched_host *host = entry->value;
        VONK__VEC_FREE(&host->exclusion_times_ms);
        free(host->name);
        free(host);
    }
    vonk__map_free(&s->hosts);
    vonk__map_free(&s->executors);
    VONK__VEC_FREE(&s->fresh);
}
