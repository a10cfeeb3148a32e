/* Turns, the mailbox, and the loop's thread. See state.h for who takes a turn.
 *
 * A turn runs the requests, collects the local executor's reports, ticks the scheduler once, and
 * then sends all the commands that came of it. The busier the driver, the larger these batches. */
#include "base/log.h"
#include "driver/state.h"

enum { TURN_FREE, TURN_TAKEN, TURN_WANTED_AGAIN };

enum {
    SOON_MS = 1,
    PUBLISH_MS = 20,
    PUBLISH_EVENTS = 2048,
    /* A thread with work of its own then leaves further turns to the loop. */
    TURNS_IN_A_ROW = 8,
    LOOP_STACK_BYTES = 8 << 20,
};

static _Thread_local bool in_turn;
static _Thread_local const vonk_context *serving; /* The context whose loop this thread runs. */

uint64_t vonk__loop_clock_ms(const vonk_context *sc)
{
    return vonk__now_ms() + sc->clock_offset_ms;
}

void vonk__loop_read_clock(vonk_context *sc)
{
    sc->now_ms = vonk__loop_clock_ms(sc);
}

/* Have the loop take a turn at that time at the latest. */
static void set_alarm(vonk_context *sc, uint64_t at_ms)
{
    for (uint64_t current = sc->alarm_ms; at_ms < current;) {
        if (!atomic_compare_exchange_weak(&sc->alarm_ms, &current, at_ms)) continue;
        /* The loop's own thread looks at the alarm after each turn. */
        if (serving != sc) vonk__bell_ring(&sc->bell);
        return;
    }
}

/* Requests */

void vonk__request_release(vonk__request *request)
{
    if (--request->holds > 0) return;
    if (request->finished != NULL) sem_post(request->finished);
    free((char *)request->name);
    free((char *)request->text);
    free(request);
}

static void run_requests(vonk_context *sc)
{
    vonk__request_list requests = STAILQ_HEAD_INITIALIZER(requests);
    pthread_mutex_lock(&sc->lock);
    STAILQ_CONCAT(&requests, &sc->mailbox);
    pthread_mutex_unlock(&sc->lock);
    for (vonk__request *request = STAILQ_FIRST(&requests), *next; request != NULL; request = next) {
        next = STAILQ_NEXT(request, link);
        request->run(sc, request);
        vonk__request_release(request);
    }
}

static bool enqueue(vonk_context *sc, const vonk__request *original)
{
    vonk__request *request = vonk__memdup(original, sizeof *original);
    request->holds = 1;
    if (request->name != NULL) request->name = vonk__strdup(request->name);
    if (request->text != NULL) request->text = vonk__strdup(request->text);
    pthread_mutex_lock(&sc->lock);
    bool open = sc->open;
    if (open) STAILQ_INSERT_TAIL(&sc->mailbox, request, link);
    pthread_mutex_unlock(&sc->lock);
    if (!open) vonk__request_release(request);
    return open;
}

/* Turns */

static void track_events(vonk_context *sc)
{
    if (sc->tracked_events == sc->events.count) return;
    vonk__tracker_update(sc->tracker, sc->events.items + sc->tracked_events,
                         sc->events.count - sc->tracked_events);
    sc->tracked_events = sc->events.count;
    if (sc->publish_at_ms == 0) sc->publish_at_ms = sc->now_ms + PUBLISH_MS;
}

void vonk__loop_publish(vonk_context *sc)
{
    track_events(sc);
    vonk__bus_publish(sc->bus, &sc->events);
    sc->tracked_events = 0;
    sc->publish_at_ms = 0;
}

static void on_local_notice(void *sc, const vonk__notice *notice)
{
    vonk_context *context = sc;
    vonk__member_notice(vonk__map_get(&context->members, VONK__DRIVER_EXECUTOR), notice);
}

/* The local executor needs no heartbeat to live, but the scheduler watches its tasks' progress. It
 * cannot be replaced, so a task that ignores a kill is only told of. */
static void watch_local_tasks(vonk_context *sc)
{
    sc->watch_at_ms = sc->now_ms + sc->heartbeat_ms;
    vonk__executor_heartbeat(sc->executor, on_local_notice);
    vonk_error why;
    bool stuck = vonk__executor_is_stuck(sc->executor, &why);
    if (stuck && !sc->was_stuck)
        vonk__log(VONK__WARN, "%s, and holds on to its thread", why.message);
    sc->was_stuck = stuck;
}

static uint64_t serve_local_executor(vonk_context *sc)
{
    vonk__executor_collect(sc->executor, on_local_notice);
    if (sc->now_ms >= sc->watch_at_ms) watch_local_tasks(sc);
    return sc->jobs.count > 0 ? sc->watch_at_ms : VONK__NEVER;
}

static uint64_t serve_remote_executors(vonk_context *sc)
{
    uint64_t loss_ms = vonk__remote_settle_losses(sc), arrival_ms = vonk__arrivals_check(sc);
    return VONK__MIN(loss_ms, arrival_ms);
}

/* Returns when the next turn is due. */
static uint64_t turn(vonk_context *sc)
{
    vonk__loop_read_clock(sc);
    run_requests(sc);
    uint64_t due_ms = sc->local ? serve_local_executor(sc) : serve_remote_executors(sc);
    vonk__step(sc, &(vonk__input){.kind = VONK__ON_TICK});
    vonk__members_flush(sc);
    if (vonk__sched_wake_at(sc->sched) <= sc->now_ms) {
        /* Cheaper than waking the loop for it. */
        vonk__step(sc, &(vonk__input){.kind = VONK__ON_TICK});
        vonk__members_flush(sc);
    }
    /* Status queries must show a job's end by the time that its waiter wakes. */
    track_events(sc);
    vonk__jobs_announce(sc);
    if (sc->events.count >= PUBLISH_EVENTS ||
        (sc->publish_at_ms != 0 && sc->now_ms >= sc->publish_at_ms))
        vonk__loop_publish(sc);
    if (sc->publish_at_ms != 0) due_ms = VONK__MIN(due_ms, sc->publish_at_ms);
    uint64_t tick_ms = vonk__sched_wake_at(sc->sched);
    return VONK__MIN(due_ms, tick_ms);
}

/* See to it that a turn begins after this call does: take it, or leave it to the thread that is in
 * the middle of one. */
static void take_turn(vonk_context *sc)
{
    unsigned state = TURN_FREE;
    while (!atomic_compare_exchange_weak(&sc->turn, &state,
                                         state == TURN_FREE ? TURN_TAKEN : TURN_WANTED_AGAIN))
        continue;
    if (state != TURN_FREE) return;
    bool was_in_turn = in_turn;
    in_turn = true;
    for (int taken = 1;; taken++) {
        set_alarm(sc, turn(sc));
        state = TURN_TAKEN;
        if (atomic_compare_exchange_strong(&sc->turn, &state, TURN_FREE)) break;
        atomic_exchange(&sc->turn, taken < TURNS_IN_A_ROW ? TURN_TAKEN : TURN_FREE);
        if (taken < TURNS_IN_A_ROW) continue;
        vonk__bell_ring(&sc->bell);
        break;
    }
    in_turn = was_in_turn;
}

bool vonk__post_to_loop(vonk_context *sc, const vonk__request *request)
{
    if (!enqueue(sc, request)) return false;
    vonk__bell_ring(&sc->bell);
    return true;
}

void vonk__post_lazily(vonk_context *sc, const vonk__request *request)
{
    if (enqueue(sc, request)) vonk__loop_collect_soon(sc);
}

bool vonk__post(vonk_context *sc, const vonk__request *request)
{
    if (!sc->local) return vonk__post_to_loop(sc, request);
    if (!enqueue(sc, request)) return false;
    take_turn(sc);
    return true;
}

bool vonk__loop_is_calling(void)
{
    return in_turn;
}

void vonk__post_and_wait(vonk_context *sc, const vonk__request *request)
{
    VONK__ASSERT(!in_turn);
    sem_t finished;
    sem_init(&finished, 0, 0);
    vonk__request copy = *request;
    copy.finished = &finished;
    vonk__post(sc, &copy);
    while (sem_wait(&finished) != 0)
        continue;
    sem_destroy(&finished);
}

void vonk__loop_collect_now(void *sc)
{
    take_turn(sc);
}

void vonk__loop_collect_soon(void *sc)
{
    set_alarm(sc, vonk__loop_clock_ms(sc) + SOON_MS);
}

/* The loop */

static void on_timer(uv_timer_t *timer)
{
    vonk_context *sc = timer->data;
    vonk__bell_ring(&sc->bell); /* The turn comes after the poll, which must not sleep. */
}

/* Messages are stepped as the poll reads them, so this turn answers them all at once. */
static void after_poll(uv_check_t *check)
{
    vonk_context *sc = check->data;
    if (vonk__loop_clock_ms(sc) >= sc->alarm_ms) sc->alarm_ms = VONK__NEVER;
    take_turn(sc);
    uint64_t now_ms = vonk__loop_clock_ms(sc), alarm_ms = sc->alarm_ms;
    uv_update_time(&sc->loop);
    if (!sc->open)
        uv_stop(&sc->loop);
    else if (alarm_ms != VONK__NEVER)
        uv_timer_start(&sc->timer, on_timer, alarm_ms - VONK__MIN(alarm_ms, now_ms), 0);
}

vonk_status vonk__loop_open(vonk_context *sc, vonk_error *err)
{
    int code = uv_loop_init(&sc->loop);
    if (code != 0) return vonk__fail_errno(err, -code, "cannot start the driver's loop");
    vonk_status status = vonk__bell_open(&sc->bell, &sc->loop, NULL, err);
    if (status != VONK_OK) {
        uv_loop_close(&sc->loop);
        return status;
    }
    uv_timer_init(&sc->loop, &sc->timer);
    uv_check_init(&sc->loop, &sc->after_poll);
    sc->timer.data = sc->after_poll.data = sc;
    uv_check_start(&sc->after_poll, after_poll);
    sc->alarm_ms = VONK__NEVER;
    sc->turn = TURN_TAKEN;
    sc->open = true;
    return VONK_OK;
}

static void *run_loop(void *sc)
{
    in_turn = true;
    serving = sc;
    uv_run(&((vonk_context *)sc)->loop, UV_RUN_DEFAULT);
    return NULL;
}

void vonk__loop_start(vonk_context *sc)
{
    sc->now_ms = vonk__loop_clock_ms(sc);
    sc->turn = TURN_FREE;
    vonk__bell_ring(&sc->bell);
    sc->thread = vonk__thread_start("vonk-driver", LOOP_STACK_BYTES, run_loop, sc);
}

/* End the loop's thread, and take the turn for good. */
static void halt(vonk_context *sc)
{
    vonk__bell_ring(&sc->bell);
    pthread_join(sc->thread, NULL);
    for (unsigned state = TURN_FREE; !atomic_compare_exchange_weak(&sc->turn, &state, TURN_TAKEN);
         state = TURN_FREE)
        sched_yield();
    turn(sc);
}

void vonk__loop_stop(vonk_context *sc)
{
    pthread_mutex_lock(&sc->lock);
    bool was_open = atomic_exchange(&sc->open, false);
    pthread_mutex_unlock(&sc->lock);
    if (!was_open) return;
    if (sc->thread != 0) halt(sc);
    for (vonk__request *request = STAILQ_FIRST(&sc->mailbox), *next; request != NULL;
         request = next) {
        next = STAILQ_NEXT(request, link); /* Posted during a start that failed. */
        vonk__request_release(request);
    }
    vonk__members_free(sc);
    vonk__listener_close(sc->listener);
    uv_close((uv_handle_t *)&sc->bell.poll, NULL);
    uv_close((uv_handle_t *)&sc->timer, NULL);
    uv_close((uv_handle_t *)&sc->after_poll, NULL);
    uv_run(&sc->loop, UV_RUN_DEFAULT);
    uv_loop_close(&sc->loop);
}
