#include "driver/bus.h"

#include "base/log.h"
#include "base/thread.h"

/* In events, of about 200 bytes each. Beyond its capacity a queue has room for those that are not
 * about single tasks or blocks. */
enum { USUAL_CAPACITY = 200000, OUTLINE_ROOM = 200000, SPARE_BATCHES = 8 };

/* Shared by the queues that hold it. */
typedef struct batch {
    vonk__events events;
    unsigned references;
} batch;

typedef VONK__VEC(batch *) batches;

typedef struct subscriber {
    vonk__bus *bus;
    vonk_listener *listener;
    void *user;
    pthread_t thread;
    batches queue;
    size_t backlog;   /* Events in the queue, or being handled. */
    uint64_t handled; /* The number of the last publication that it is done with. */
    size_t capacity;
    const char *name;
    bool leaving, warned;
} subscriber;

struct vonk__bus {
    pthread_mutex_t lock;
    pthread_cond_t has_events, progressed;
    VONK__VEC(subscriber *) subscribers;
    batches spare;
    vonk__events introduction; /* The application's start, and the executors that are there. */
    uint64_t published;
    bool closed;
};

vonk__bus *vonk__bus_create(void)
{
    vonk__bus *bus = VONK__NEW(vonk__bus);
    *bus = (vonk__bus){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .has_events = PTHREAD_COND_INITIALIZER,
                       .progressed = PTHREAD_COND_INITIALIZER};
    return bus;
}

static batch *batch_take(vonk__bus *bus)
{
    batch *b = bus->spare.count > 0 ? VONK__POP(&bus->spare) : VONK__NEW(batch);
    b->references = 1;
    return b;
}

static void batch_free(batch *b)
{
    vonk__events_free(&b->events);
    free(b);
}

static void batch_release(vonk__bus *bus, batch *b)
{
    if (--b->references > 0) return;
    vonk__events_clear(&b->events);
    if (bus->spare.count < SPARE_BATCHES)
        VONK__PUSH(&bus->spare, b);
    else
        batch_free(b);
}

/* The lock is held, except while the listener runs. */
static void handle_queue(subscriber *s)
{
    vonk__bus *bus = s->bus;
    batches taken = s->queue;
    uint64_t published = bus->published;
    s->queue = (batches){0};
    VONK__EACH (b, &taken) {
        pthread_mutex_unlock(&bus->lock);
        s->listener(s->user, (*b)->events.items, (*b)->events.count);
        pthread_mutex_lock(&bus->lock);
        s->backlog -= (*b)->events.count;
        batch_release(bus, *b);
    }
    VONK__VEC_FREE(&taken);
    s->handled = published;
    pthread_cond_broadcast(&bus->progressed);
}

static void *serve(void *argument)
{
    subscriber *s = argument;
    vonk__bus *bus = s->bus;
    pthread_mutex_lock(&bus->lock);
    while (s->queue.count > 0 || !s->leaving) {
        if (s->handled == bus->published)
            pthread_cond_wait(&bus->has_events, &bus->lock);
        else
            handle_queue(s);
    }
    pthread_mutex_unlock(&bus->lock);
    return NULL;
}

static void introduce(subscriber *s)
{
    if (s->bus->introduction.count == 0) return;
    batch *b = batch_take(s->bus);
    VONK__EACH (event, &s->bus->introduction)
        vonk__events_add(&b->events, event);
    VONK__PUSH(&s->queue, b);
    s->backlog = b->events.count;
    s->handled--; /* It stands for the last publication. */
}

static void forget_executor(vonk__events *introduction, uint32_t id)
{
    vonk__events kept = {0};
    VONK__EACH (event, introduction)
        if (event->kind != VONK_EXECUTOR_ADDED || event->executor.id != id)
            vonk__events_add(&kept, event);
    vonk__events_free(introduction);
    *introduction = kept;
}

static void update_introduction(vonk__events *introduction, const vonk__events *events)
{
    VONK__EACH (event, events) {
        if (event->kind == VONK_APPLICATION_START || event->kind == VONK_EXECUTOR_ADDED)
            vonk__events_add(introduction, event);
        if (event->kind == VONK_EXECUTOR_REMOVED) forget_executor(introduction, event->executor.id);
    }
}

void vonk__bus_add(vonk__bus *bus, vonk_listener *listener, void *user)
{
    vonk__bus_add_sized(bus, listener, user, USUAL_CAPACITY, "a listener");
}

void vonk__bus_add_sized(vonk__bus *bus, vonk_listener *listener, void *user, size_t capacity,
                         const char *name)
{
    pthread_mutex_lock(&bus->lock);
    if (!bus->closed) {
        subscriber *s = VONK__NEW(subscriber);
        *s = (subscriber){.bus = bus,
                          .listener = listener,
                          .user = user,
                          .handled = bus->published,
                          .capacity = capacity,
                          .name = name};
        introduce(s);
        s->thread = vonk__thread_start("vonk-listener", 0, serve, s);
        VONK__PUSH(&bus->subscribers, s);
    }
    pthread_mutex_unlock(&bus->lock);
}

/* Called with the lock, which it lets go of while the listener finishes. */
static void remove_at(vonk__bus *bus, size_t index)
{
    subscriber *s = bus->subscribers.items[index], *last = VONK__POP(&bus->subscribers);
    bus->subscribers.items[index] = last;
    s->leaving = true;
    pthread_cond_broadcast(&bus->has_events);
    pthread_cond_broadcast(&bus->progressed);
    pthread_mutex_unlock(&bus->lock);
    VONK__ASSERT(!pthread_equal(s->thread, pthread_self()));
    pthread_join(s->thread, NULL);
    free(s);
    pthread_mutex_lock(&bus->lock);
}

void vonk__bus_remove(vonk__bus *bus, vonk_listener *listener, void *user)
{
    pthread_mutex_lock(&bus->lock);
    for (size_t i = 0; i < bus->subscribers.count; i++) {
        const subscriber *s = bus->subscribers.items[i];
        if (s->listener != listener || s->user != user) continue;
        remove_at(bus, i);
        break;
    }
    pthread_mutex_unlock(&bus->lock);
}

static batch *without_detail(vonk__bus *bus, const batch *whole)
{
    batch *outline = batch_take(bus);
    VONK__EACH (event, &whole->events)
        if (event->kind != VONK_TASK_START && event->kind != VONK_TASK_END &&
            event->kind != VONK_BLOCK_UPDATED)
            vonk__events_add(&outline->events, event);
    return outline;
}

static void offer(subscriber *s, batch *b)
{
    if (s->backlog < s->capacity) {
        b->references++;
    } else {
        if (!s->warned) vonk__log(VONK__WARN, "%s is too slow, and will miss some events", s->name);
        s->warned = true;
        b = without_detail(s->bus, b);
        if (b->events.count == 0 || s->backlog >= s->capacity + OUTLINE_ROOM) {
            batch_release(s->bus, b);
            return;
        }
    }
    s->backlog += b->events.count;
    VONK__PUSH(&s->queue, b);
}

void vonk__bus_publish(vonk__bus *bus, vonk__events *events)
{
    if (events->count == 0) return;
    pthread_mutex_lock(&bus->lock);
    update_introduction(&bus->introduction, events);
    batch *b = batch_take(bus);
    vonk__events empty = b->events;
    b->events = *events;
    *events = empty;
    bus->published++;
    VONK__EACH (s, &bus->subscribers)
        offer(*s, b);
    batch_release(bus, b);
    pthread_mutex_unlock(&bus->lock);
    pthread_cond_broadcast(&bus->has_events);
}

static bool is_behind(const vonk__bus *bus, uint64_t published)
{
    VONK__EACH (s, &bus->subscribers)
        if ((*s)->handled < published && !pthread_equal((*s)->thread, pthread_self())) return true;
    return false;
}

void vonk__bus_flush(vonk__bus *bus)
{
    pthread_mutex_lock(&bus->lock);
    for (uint64_t published = bus->published; is_behind(bus, published);)
        pthread_cond_wait(&bus->progressed, &bus->lock);
    pthread_mutex_unlock(&bus->lock);
}

void vonk__bus_close(vonk__bus *bus)
{
    pthread_mutex_lock(&bus->lock);
    bus->closed = true;
    while (bus->subscribers.count > 0)
        remove_at(bus, 0);
    pthread_mutex_unlock(&bus->lock);
}

void vonk__bus_free(vonk__bus *bus)
{
    vonk__bus_close(bus);
    VONK__EACH (b, &bus->spare)
        batch_free(*b);
    vonk__events_free(&bus->introduction);
    VONK__VEC_FREE(&bus->spare);
    VONK__VEC_FREE(&bus->subscribers);
    free(bus);
}
