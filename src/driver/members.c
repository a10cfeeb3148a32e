/* The executors as the driver knows them: joining, leaving, commands out and notices in. The local
 * executor and those across a network differ only in how a command is delivered. */
#include <stdio.h>

#include "driver/state.h"

enum { KEPT_MESSAGE_BYTES = 1 << 20 };

vonk__member *vonk__member_create(vonk_context *sc, uint32_t id)
{
    vonk__member *member = VONK__NEW(vonk__member);
    *member = (vonk__member){.sc = sc, .id = id};
    vonk__map_put(&sc->members, id, member);
    return member;
}

static void count_ready(vonk_context *sc, int sign, uint32_t cores)
{
    pthread_mutex_lock(&sc->lock);
    sc->ready_executors += sign;
    sc->ready_cores += sign * cores;
    pthread_cond_broadcast(&sc->changed);
    pthread_mutex_unlock(&sc->lock);
}

static void announce(const vonk__member *member, const char *log_url)
{
    vonk_context *sc = member->sc;
    char name[16] = "driver";
    if (!sc->local) snprintf(name, sizeof name, "%u", member->id);
    char *stdout_url = log_url == NULL ? NULL : vonk__format("%s/stdout", log_url);
    char *stderr_url = log_url == NULL ? NULL : vonk__format("%s/stderr", log_url);
    vonk_event event = {.kind = VONK_EXECUTOR_ADDED,
                        .time_ms = sc->now_ms,
                        .executor = {.id = member->id,
                                     .cores = member->cores,
                                     .memory_bytes = sc->executor_bytes,
                                     .name = name,
                                     .host = member->host,
                                     .stdout_url = stdout_url,
                                     .stderr_url = stderr_url}};
    vonk__events_add(&sc->events, &event);
    free(stdout_url);
    free(stderr_url);
    vonk__loop_publish(sc); /* vonk_executors() must list it by the time that start-up ends. */
}

void vonk__member_join(vonk__member *member, const vonk__notice *ready)
{
    vonk_context *sc = member->sc;
    member->ready = true;
    sc->registrations++;
    sc->arrivals.overdue = 0;
    member->host = vonk__strdup(ready->ready.host);
    member->address = vonk__strdup(ready->ready.address);
    member->cores = ready->ready.cores;
    announce(member, ready->ready.log_url);
    vonk__place place = {member->id, member->host, member->address};
    if (!sc->local) vonk__store_peer_joined(sc->store, &place);
    if (sc->log_level != NULL)
        vonk__send(sc, member->id,
                   &(vonk__command){.kind = VONK__CMD_LOG_LEVEL, .text = sc->log_level});
    vonk__step(sc, &(vonk__input){.kind = VONK__ON_EXECUTOR_ADDED,
                                  .arrival = {place, member->cores / sc->task_cpus}});
    count_ready(sc, 1, member->cores);
}

static void member_free(vonk__member *member)
{
    if (member->link != NULL) vonk__link_close(member->link);
    VONK__EACH (request, &member->syncs)
        vonk__request_release(*request);
    VONK__VEC_FREE(&member->syncs);
    free(member->host);
    free(member->address);
    free(member->loss);
    free(member);
}

void vonk__member_remove(vonk__member *member, const char *reason)
{
    vonk_context *sc = member->sc;
    vonk__map_remove(&sc->members, member->id);
    if (member->ready) {
        vonk__events_add(&sc->events,
                         &(vonk_event){.kind = VONK_EXECUTOR_REMOVED,
                                       .time_ms = sc->now_ms,
                                       .executor = {.id = member->id, .reason = reason}});
        count_ready(sc, -1, member->cores);
        vonk__store_peer_lost(sc->store, member->id);
        if (sc->refusal == NULL)
            vonk__send_to_all(sc, &(vonk__command){.kind = VONK__CMD_PEER_LOST, .id = member->id},
                              NULL);
    }
    member_free(member);
}

void vonk__members_free(vonk_context *sc)
{
    VONK__MAP_EACH (entry, &sc->members)
        member_free(entry->value);
    vonk__map_free(&sc->members);
    VONK__VEC_FREE(&sc->unflushed);
    VONK__VEC_FREE(&sc->failing);
    vonk__map_free(&sc->arrivals.due_ms);
}

/* Commands */

void vonk__send_encoded(vonk_context *sc, uint32_t executor, vonk__span command)
{
    if (sc->local) {
        vonk__command decoded;
        VONK__ASSERT(vonk__command_decode(command, &decoded));
        VONK__ASSERT(vonk__executor_obey(sc->executor, &decoded));
        return;
    }
    vonk__member *member = vonk__map_get(&sc->members, executor);
    if (member == NULL || member->link == NULL) return;
    vonk__link_send(member->link, command);
    if (!member->needs_flush) VONK__PUSH(&sc->unflushed, executor);
    member->needs_flush = true;
}

void vonk__send(vonk_context *sc, uint32_t executor, const vonk__command *command)
{
    sc->message.size = 0;
    vonk__command_encode(command, &sc->message);
    vonk__send_encoded(sc, executor, vonk__buf_span(&sc->message));
}

void vonk__send_to_all(vonk_context *sc, const vonk__command *command, vonk__request *sync)
{
    VONK__MAP_EACH (entry, &sc->members) {
        vonk__member *member = entry->value;
        if (!member->ready) continue;
        vonk__send(sc, member->id, command);
        if (sync == NULL || member->link == NULL) continue;
        vonk__send(sc, member->id, &(vonk__command){.kind = VONK__CMD_SYNC});
        VONK__PUSH(&member->syncs, sync);
        sync->holds++;
    }
}

void vonk__members_flush(vonk_context *sc)
{
    if (sc->local) vonk__executor_start_tasks(sc->executor);
    VONK__EACH (id, &sc->unflushed) {
        vonk__member *member = vonk__map_get(&sc->members, *id);
        if (member == NULL || member->link == NULL) continue;
        vonk__link_flush(member->link);
        member->needs_flush = false;
    }
    sc->unflushed.count = 0;
    if (sc->message.capacity > KEPT_MESSAGE_BYTES) vonk__buf_free(&sc->message);
}

/* Notices */

static void on_synced(vonk__member *member)
{
    if (member->syncs.count == 0) return;
    vonk__request_release(member->syncs.items[0]);
    member->syncs.count--;
    memmove(member->syncs.items, member->syncs.items + 1,
            member->syncs.count * sizeof *member->syncs.items);
}

static void on_report(vonk__member *member, const vonk__notice *notice)
{
    vonk_context *sc = member->sc;
    if (notice->id > 0) {
        vonk__result_stored(member, notice);
        return;
    }
    sc->result_buffer = notice->result_buffer;
    vonk__step(sc, &(vonk__input){.kind = VONK__ON_TASK_ENDED, .report = notice->report});
    sc->result_buffer = NULL;
}

void vonk__member_notice(vonk__member *member, const vonk__notice *notice)
{
    vonk_context *sc = member->sc;
    switch (notice->kind) {
    case VONK__NOTE_REPORT: on_report(member, notice); break;
    case VONK__NOTE_HEARTBEAT:
        vonk__step(sc, &(vonk__input){.kind = VONK__ON_HEARTBEAT,
                                      .heartbeat = {member->id, notice->heartbeat.tasks,
                                                    notice->heartbeat.task_count}});
        break;
    case VONK__NOTE_BARRIER:
        vonk__step(sc, &(vonk__input){.kind = VONK__ON_BARRIER_CALL,
                                      .barrier = {notice->task, notice->text}});
        break;
    case VONK__NOTE_BLOCK:
        vonk__step(sc, &(vonk__input){.kind = VONK__ON_BLOCK_CHANGED,
                                      .block = {notice->task, notice->block}});
        break;
    case VONK__NOTE_SYNCED: on_synced(member); break;
    case VONK__NOTE_DYING: vonk__remote_dying(member, notice); break;
    case VONK__NOTE_HELLO:
    case VONK__NOTE_READY: break;
    }
}
