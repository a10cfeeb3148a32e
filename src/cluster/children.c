/* A keeper thread starts children until the target is met, and each child has a small thread that
 * waits for it. No SIGCHLD handler is needed, so the host program's own children are undisturbed.
 */
#include "cluster/children.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/map.h"
#include "base/thread.h"

enum {
    WAITER_STACK_BYTES = 256 << 10,
    FIRST_BACKOFF_MS = 20,
    LONGEST_BACKOFF_MS = 5000,
    NO_ROOM_RETRY_MS = 1000,
    STOP_GRACE_MS = 2000,
};

typedef struct children children;

typedef struct child {
    children *owner;
    uint32_t id;
    pid_t pid;
    pthread_t waiter;
    unsigned registrations_before; /* In the application, when it started. */
    bool killed;
} child;

struct children {
    vonk__backend backend;
    const vonk__backend_setup *setup;
    vonk__launcher launcher;
    pthread_t keeper;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    vonk__map alive;         /* id -> child */
    VONK__VEC(child *) gone; /* Their waiters are yet to be joined. */
    uint32_t target, next_id, dying;
    uint32_t failures; /* In a row. */
    uint64_t next_start_ms;
    bool draining;
};

static children *children_of(vonk__backend *backend)
{
    return VONK__CONTAINER(backend, children, backend);
}

static void describe_exit(int status, vonk__buf *reason)
{
    if (WIFEXITED(status))
        vonk__buf_printf(reason, "it exited with code %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGKILL)
        vonk__buf_printf(reason, "it was ended by SIGKILL, which may mean a lack of memory");
    else
        vonk__buf_printf(reason, "it was ended by SIG%s", sigabbrev_np(WTERMSIG(status)));
}

static void give_up(children *all, const vonk_error *cause)
{
    all->draining = true;
    all->setup->events.failed(all->setup->events.driver, cause);
}

static void count_failure(children *all, const child *c, const char *reason)
{
    uint64_t now_ms = vonk__now_ms();
    /* While executors still come up, it is their tasks that end them, which jobs limit. */
    bool none_came_up = *all->setup->registrations == c->registrations_before;
    all->failures = none_came_up ? all->failures + 1 : 0;
    uint64_t backoff_ms = (uint64_t)FIRST_BACKOFF_MS << VONK__MIN(all->failures, 16);
    all->next_start_ms = now_ms + VONK__MIN(backoff_ms, LONGEST_BACKOFF_MS);
    if (all->alive.count > 0 ||
        all->failures < vonk__conf_int(all->setup->conf, "spark.executor.maxNumFailures"))
        return;
    vonk_error cause;
    vonk__error_set(&cause, VONK_ECLUSTER,
                    "%u executors in a row ended before they could register "
                    "(spark.executor.maxNumFailures); the last one: %s",
                    all->failures, reason);
    give_up(all, &cause);
}

static void child_ended(children *all, child *c, int status)
{
    vonk__map_remove(&all->alive, c->id);
    VONK__PUSH(&all->gone, c);
    all->dying -= c->killed;
    vonk__buf reason = {0};
    describe_exit(status, &reason);
    bool blameless = all->launcher.ended != NULL &&
                     all->launcher.ended(all->launcher.state, c->id, status, c->killed, &reason);
    const vonk__backend_events *events = &all->setup->events;
    events->executor_ended(events->driver, c->id, blameless, vonk__buf_text(&reason));
    if (!c->killed && !all->draining) count_failure(all, c, vonk__buf_text(&reason));
    vonk__buf_free(&reason);
    pthread_cond_broadcast(&all->changed);
}

static void *wait_for_child(void *argument)
{
    child *c = argument;
    children *all = c->owner;
    /* The child is reaped under the lock, so its pid cannot be reused while it may be signalled. */
    siginfo_t info;
    while (waitid(P_PID, c->pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
    pthread_mutex_lock(&all->lock);
    int status = 0;
    waitpid(c->pid, &status, WNOHANG);
    child_ended(all, c, status);
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static bool is_overridden(const char *variable, const vonk__strings *added, size_t count)
{
    size_t name_size = strcspn(variable, "=") + 1;
    for (size_t i = 0; i < count; i++)
        if (strncmp(added->items[i], variable, name_size) == 0) return true;
    return false;
}

static void inherit_environment(vonk__strings *environment)
{
    size_t added = environment->count;
    for (char **variable = environ; *variable != NULL; variable++)
        if (!is_overridden(*variable, environment, added))
            VONK__PUSH(environment, vonk__strdup(*variable));
}

static int spawn(char *const *argv, char *const *environment, pid_t *pid)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* The driver's stdout is the program's result, as it is on a real cluster. */
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    int number = posix_spawnp(pid, argv[0], &files, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return number;
}

static void watch(children *all, pid_t pid, unsigned registrations)
{
    child *c = VONK__NEW(child);
    *c = (child){
        .owner = all, .id = all->next_id++, .pid = pid, .registrations_before = registrations};
    vonk__map_put(&all->alive, c->id, c);
    all->setup->events.executor_started(all->setup->events.driver, c->id);
    c->waiter = vonk__thread_start("vonk-child", WAITER_STACK_BYTES, wait_for_child, c);
    vonk__log(VONK__INFO, "started process %d for executor %u", pid, c->id);
}

static void start_child(children *all)
{
    vonk__strings argv = {0}, environment = {0};
    vonk__executor_environment(all->setup, all->next_id, true, &environment);
    if (all->launcher.command(all->launcher.state, all->next_id, &argv, &environment)) {
        inherit_environment(&environment);
        VONK__PUSH(&argv, NULL);
        VONK__PUSH(&environment, NULL);
        unsigned registrations = *all->setup->registrations;
        pid_t pid;
        int number = spawn(argv.items, environment.items, &pid);
        if (number == 0) {
            watch(all, pid, registrations);
        } else {
            vonk_error cause;
            vonk__error_set(&cause, VONK_ECLUSTER, "cannot start an executor with %s: %s",
                            argv.items[0], strerrordesc_np(number));
            give_up(all, &cause);
        }
    } else {
        all->next_start_ms = vonk__now_ms() + NO_ROOM_RETRY_MS;
    }
    vonk__strings_free(&argv);
    vonk__strings_free(&environment);
}

/* A waiter takes no lock after its child is listed here, so joining under the lock is safe. */
static void join_waiters(children *all)
{
    while (all->gone.count > 0) {
        child *c = VONK__POP(&all->gone);
        pthread_join(c->waiter, NULL);
        free(c);
    }
}

static void *keep_target(void *argument)
{
    children *all = argument;
    pthread_mutex_lock(&all->lock);
    while (!all->draining) {
        join_waiters(all);
        if (all->alive.count - all->dying >= all->target)
            pthread_cond_wait(&all->changed, &all->lock);
        else if (vonk__now_ms() < all->next_start_ms)
            vonk__cond_wait_until(&all->changed, &all->lock, all->next_start_ms);
        else
            start_child(all);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

vonk_status vonk__children_start(const vonk__backend_ops *ops, const vonk__backend_setup *setup,
                                 const vonk__launcher *launcher, vonk__backend **out,
                                 vonk_error *err)
{
    (void)err;
    children *all = VONK__NEW(children);
    *all = (children){.backend = {ops},
                      .setup = setup,
                      .launcher = *launcher,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER,
                      .target = setup->initial_executors,
                      .next_id = 1};
    all->keeper = vonk__thread_start("vonk-keeper", 0, keep_target, all);
    *out = &all->backend;
    return VONK_OK;
}

void vonk__children_want(vonk__backend *backend, const vonk__demand *demand)
{
    children *all = children_of(backend);
    pthread_mutex_lock(&all->lock);
    all->target = demand->executors;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
}

static void kill_child(children *all, child *c, int signal_number)
{
    all->dying += !c->killed;
    c->killed = true;
    /* The whole group, which has the commands and workers that the executor started. */
    kill(-c->pid, signal_number == 0 ? SIGKILL : signal_number);
}

void vonk__children_kill(vonk__backend *backend, uint32_t executor)
{
    children *all = children_of(backend);
    pthread_mutex_lock(&all->lock);
    child *c = vonk__map_get(&all->alive, executor);
    if (c != NULL) kill_child(all, c, all->launcher.kill_signal);
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
}

void vonk__children_drain(vonk__backend *backend)
{
    children *all = children_of(backend);
    pthread_mutex_lock(&all->lock);
    all->draining = true;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
}

static void give_time_to_end(children *all)
{
    uint64_t deadline_ms = vonk__now_ms() + STOP_GRACE_MS;
    while (all->alive.count > 0 && vonk__cond_wait_until(&all->changed, &all->lock, deadline_ms))
        continue;
}

void vonk__children_stop(vonk__backend *backend, const char *failure)
{
    (void)failure;
    children *all = children_of(backend);
    vonk__children_drain(backend);
    pthread_join(all->keeper, NULL);
    pthread_mutex_lock(&all->lock);
    give_time_to_end(all);
    for (int number = all->launcher.kill_signal; all->alive.count > 0; number = SIGKILL) {
        VONK__MAP_EACH (entry, &all->alive)
            kill_child(all, entry->value, number);
        give_time_to_end(all);
    }
    join_waiters(all);
    pthread_mutex_unlock(&all->lock);
    if (all->launcher.destroy != NULL) all->launcher.destroy(all->launcher.state);
    vonk__map_free(&all->alive);
    VONK__VEC_FREE(&all->gone);
    free(all);
}
