/* Executors in other processes: their registration, and their loss.
 *
 * A loss is learnt in two halves, in either order. The connection ends, after any last words such
 * as a crash report; and the backend says why the process ended. The first half takes the executor
 * out of service. Its tasks are failed with the second, or when that is overdue. */
#include <limits.h>
#include <unistd.h>

#include "base/builds.h"
#include "base/log.h"
#include "driver/state.h"

enum { LAST_WORDS_MS = 100, REASON_MS = 5000 };

/* A connection that has not said who it is yet has a member with an id beyond any executor's. */
#define FIRST_STRANGER (1U << 31)

/* Loss */

static void lose(vonk__member *member, vonk__executor_loss loss)
{
    vonk_context *sc = member->sc;
    bool was_ready = member->ready, process_ended = member->process_ended;
    char *message = vonk__strdup(loss.message);
    loss.executor = member->id;
    loss.message = message;
    if (!sc->stopped)
        vonk__log(VONK__WARN, "executor %u was lost: %.*s", loss.executor,
                  (int)strcspn(message, "\n"), message);
    if (strchr(message, '\n') != NULL) vonk__log(VONK__INFO, "in full: %s", message);
    vonk__member_remove(member, message);
    if (was_ready) vonk__step(sc, &(vonk__input){.kind = VONK__ON_EXECUTOR_LOST, .loss = loss});
    if (!process_ended && sc->backend != NULL) sc->backend->ops->kill(sc->backend, loss.executor);
    free(message);
}

static void suspect(vonk__member *member, uint64_t wait_ms)
{
    vonk_context *sc = member->sc;
    bool first_half = member->lost_at_ms == 0;
    member->lost_at_ms = first_half ? sc->now_ms + wait_ms : sc->now_ms;
    if (!first_half) return;
    VONK__PUSH(&sc->failing, member->id);
    vonk__step(sc, &(vonk__input){.kind = VONK__ON_EXECUTOR_DRAINING, .executor = member->id});
}

uint64_t vonk__remote_settle_losses(vonk_context *sc)
{
    uint64_t next_ms = VONK__NEVER;
    for (size_t i = sc->failing.count; i-- > 0;) {
        vonk__member *member = vonk__map_get(&sc->members, sc->failing.items[i]);
        if (member != NULL && member->lost_at_ms > sc->now_ms) {
            next_ms = VONK__MIN(next_ms, member->lost_at_ms);
            continue;
        }
        uint32_t last = VONK__POP(&sc->failing);
        sc->failing.items[i] = last;
        if (member != NULL)
            lose(member,
                 (vonk__executor_loss){.message = member->loss, .blameless = member->blameless});
    }
    return next_ms;
}

void vonk__remote_dying(vonk__member *member, const vonk__notice *notice)
{
    /* It is left to end by itself, and to dump its core. */
    member->process_ended = true;
    bool has_culprit = notice->task != VONK__NO_TASK;
    lose(member, (vonk__executor_loss){.message = notice->text,
                                       .blameless = notice->id != 0,
                                       .has_culprit = has_culprit,
                                       .culprit = notice->task});
}

static void run_executor_ended(vonk_context *sc, vonk__request *request)
{
    vonk__map_remove(&sc->arrivals.due_ms, request->id);
    vonk__member *member = vonk__map_get(&sc->members, request->id);
    if (member == NULL) {
        vonk__log(VONK__INFO, "executor %u has ended: %s", (uint32_t)request->id, request->text);
        return;
    }
    free(member->loss);
    member->loss = vonk__strdup(request->text);
    member->blameless = request->flag;
    member->process_ended = true;
    suspect(member, LAST_WORDS_MS);
}

static void on_executor_ended(void *sc, uint32_t executor, bool blameless, const char *reason)
{
    vonk__post_to_loop(
        sc, &(vonk__request){
                .run = run_executor_ended, .id = executor, .flag = blameless, .text = reason});
}

static void on_backend_failed(void *sc, const vonk_error *cause)
{
    vonk__context_fail(sc, cause->status, cause->message);
}

static void disconnect(vonk__member *member, const char *why)
{
    member->link = NULL;
    if (!member->greeted) {
        vonk__member_remove(member, why);
        return;
    }
    if (member->loss == NULL) member->loss = vonk__format("its connection ended: %s", why);
    suspect(member, VONK__MIN(REASON_MS, member->sc->liveness_ms));
}

static void on_closed(void *user, vonk__link *link, const vonk_error *why)
{
    (void)link;
    vonk__member *member = user;
    vonk__loop_read_clock(member->sc);
    disconnect(member, why->message);
}

/* Registration */

static void turn_away(vonk__member *member, const char *why)
{
    vonk__send(member->sc, member->id, &(vonk__command){.kind = VONK__CMD_STOP, .text = why});
}

/* Functions travel as offsets into modules, so another build would run other code. */
static bool is_same_build(const vonk_context *sc, const vonk__notice *hello)
{
    vonk__builds own = vonk__builds_read();
    return strcmp(hello->hello.engine_build, own.engine) == 0 &&
           (!sc->executors_share_program || strcmp(hello->hello.program_build, own.program) == 0);
}

static void refuse_build(vonk__member *member, uint32_t id)
{
    vonk_context *sc = member->sc;
    char *why = vonk__format("executor %u runs another build of the program or of Vonk than the "
                             "driver does; every machine needs the very same files",
                             id);
    turn_away(member, why);
    if (sc->ready_executors == 0) vonk__refuse_jobs(sc, VONK_ECLUSTER, why);
    free(why);
}

static void welcome(vonk__member *member, uint32_t id)
{
    vonk_context *sc = member->sc;
    vonk__map_remove(&sc->members, member->id);
    vonk__map_put(&sc->members, id, member);
    member->id = id;
    member->greeted = true;
    vonk__buf settings = {0};
    vonk__conf_encode(&sc->conf, &settings);
    vonk__send(sc, id,
               &(vonk__command){.kind = VONK__CMD_WELCOME,
                                .text = vonk__store_address(sc->store),
                                .body = vonk__buf_span(&settings)});
    vonk__buf_free(&settings);
}

static void on_hello(vonk__member *member, const vonk__notice *hello)
{
    vonk_context *sc = member->sc;
    if (sc->refusal != NULL)
        turn_away(member, NULL);
    else if (hello->id == VONK__DRIVER_EXECUTOR || hello->id >= FIRST_STRANGER ||
             vonk__map_get(&sc->members, hello->id) != NULL)
        turn_away(member, "the executor's id is not valid, or is in use");
    else if (!is_same_build(sc, hello))
        refuse_build(member, hello->id);
    else
        welcome(member, hello->id);
}

static void on_message(void *user, vonk__link *link, vonk__span bytes)
{
    vonk__member *member = user;
    vonk__loop_read_clock(member->sc);
    vonk__reader in = vonk__reader_of(bytes);
    vonk__notice notice;
    bool valid = vonk__notice_decode(&in, &notice, &member->sc->notice_parts);
    if (valid && (member->ready || (member->greeted && notice.kind == VONK__NOTE_DYING))) {
        vonk__member_notice(member, &notice);
    } else if (valid && !member->greeted && notice.kind == VONK__NOTE_HELLO) {
        on_hello(member, &notice);
    } else if (valid && member->greeted && notice.kind == VONK__NOTE_READY) {
        if (member->lost_at_ms == 0) vonk__member_join(member, &notice);
    } else {
        vonk__link_close(link);
        disconnect(member, "it sent a malformed message");
    }
}

static void on_opened(void *user, vonk__link *link)
{
    vonk_context *sc = user;
    vonk__member *member = vonk__member_create(sc, FIRST_STRANGER | sc->connections++);
    member->link = link;
    vonk__link_set_user(link, member);
}

/* Start-up */

static vonk_status open_store(vonk_context *sc, vonk_error *err)
{
    char name[HOST_NAME_MAX + 1] = "localhost";
    gethostname(name, sizeof name - 1);
    vonk__conf_default(&sc->conf, "spark.driver.host", name);
    vonk__store_config config = {.settings = &sc->conf,
                                 .executor = VONK__DRIVER_EXECUTOR,
                                 .slots = 1,
                                 .scratch_dir = sc->scratch_dir,
                                 .tls = sc->tls,
                                 .bind_host =
                                     vonk__conf_text(&sc->conf, "spark.driver.bindAddress"),
                                 .host = vonk__conf_text(&sc->conf, "spark.driver.host")};
    return vonk__store_create(&config, &sc->store, err);
}

vonk_status vonk__remote_open(vonk_context *sc, vonk_error *err)
{
    VONK__TRY(vonk__secret_create(&sc->secret, err));
    VONK__TRY(vonk__tls_create(&sc->secret, &sc->tls, err));
    VONK__TRY(open_store(sc, err));
    vonk__link_config config = {.loop = &sc->loop,
                                .tls = sc->tls,
                                .max_message_bytes = sc->message_limit + VONK__MESSAGE_SLACK,
                                .handlers = {on_opened, on_message, on_closed},
                                .user = sc};
    VONK__TRY(vonk__listen(&config, vonk__conf_text(&sc->conf, "spark.driver.bindAddress"),
                           vonk__conf_int(&sc->conf, "spark.driver.port"), &sc->listener, err));
    sc->setup = (vonk__backend_setup){
        .conf = &sc->conf,
        .executor_command = (const char *const *)sc->executor_command.items,
        .driver_host = vonk__conf_text(&sc->conf, "spark.driver.host"),
        .driver_port = vonk__listener_port(sc->listener),
        .secret = sc->secret.text,
        .initial_executors = vonk__initial_executors(&sc->conf),
        .events = {sc, vonk__arrivals_expect, on_executor_ended, on_backend_failed},
        .registrations = &sc->registrations,
        .interrupted = &sc->interrupted};
    return VONK_OK;
}
