/* Executors that have been started and have yet to register. The scheduler does not know of them,
 * so it would never notice one that freezes, and the backend would go on counting it as alive. */
#include "base/log.h"
#include "driver/state.h"

#define TIMEOUT "vonk.executor.registrationTimeout"

static void run_expect(vonk_context *sc, vonk__request *request)
{
    uint64_t due_ms = sc->now_ms + vonk__conf_int(&sc->conf, TIMEOUT);
    vonk__map_put(&sc->arrivals.due_ms, request->id, (void *)(uintptr_t)due_ms);
    if (sc->arrivals.check_at_ms == 0) sc->arrivals.check_at_ms = due_ms;
}

void vonk__arrivals_expect(void *sc, uint32_t executor)
{
    vonk__post_to_loop(sc, &(vonk__request){.run = run_expect, .id = executor});
}

static void replace_unless_ready(vonk_context *sc, uint32_t executor)
{
    const vonk__member *member = vonk__map_get(&sc->members, executor);
    if (sc->backend == NULL || (member != NULL && member->ready)) return;
    vonk__log(VONK__WARN, "ending executor %u: it did not register within " TIMEOUT, executor);
    sc->backend->ops->kill(sc->backend, executor);
    uint32_t overdue = ++sc->arrivals.overdue;
    if (sc->ready_executors > 0 ||
        overdue < vonk__conf_int(&sc->conf, "spark.executor.maxNumFailures"))
        return;
    char *why = vonk__format("%u executors in a row (spark.executor.maxNumFailures) did not "
                             "register within " TIMEOUT,
                             overdue);
    vonk__refuse_jobs(sc, VONK_ECLUSTER, why);
    free(why);
}

static void replace_overdue(vonk_context *sc)
{
    VONK__VEC(uint32_t) due = {0};
    uint64_t next_ms = VONK__NEVER;
    VONK__MAP_EACH (entry, &sc->arrivals.due_ms) {
        uint64_t due_ms = (uintptr_t)entry->value;
        if (due_ms <= sc->now_ms)
            VONK__PUSH(&due, (uint32_t)entry->key);
        else
            next_ms = VONK__MIN(next_ms, due_ms);
    }
    sc->arrivals.check_at_ms = next_ms == VONK__NEVER ? 0 : next_ms;
    VONK__EACH (executor, &due) {
        vonk__map_remove(&sc->arrivals.due_ms, *executor);
        replace_unless_ready(sc, *executor);
    }
    VONK__VEC_FREE(&due);
}

uint64_t vonk__arrivals_check(vonk_context *sc)
{
    if (sc->arrivals.check_at_ms != 0 && sc->arrivals.check_at_ms <= sc->now_ms)
        replace_overdue(sc);
    return sc->arrivals.check_at_ms != 0 ? sc->arrivals.check_at_ms : VONK__NEVER;
}
