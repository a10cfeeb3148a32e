#include "harness.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/file.h"
#include "driver/jobs.h"
#include "proto/environment.h"
#include "sched/sched.h"

#define DIRECTORY_VARIABLE "VONK_TEST_DIRECTORY"

static vonk_context *open_context;

const char *test_path(const char *format, ...)
{
    static _Thread_local char path[PATH_MAX];
    int used = snprintf(path, sizeof path, "%s/", getenv(DIRECTORY_VARIABLE));
    va_list args;
    va_start(args, format);
    vsnprintf(path + used, sizeof path - used, format, args);
    va_end(args);
    return path;
}

void harness_enter(void)
{
    if (getenv(VONK__ENV_ROLE) == NULL) return;
    FILE *file = fopen(test_path("executor-%u", own_executor()), "w");
    if (file != NULL) {
        fprintf(file, "%d", getpid());
        fclose(file);
    }
    if (is_marked("freeze", own_executor())) raise(SIGSTOP);
    char host[32];
    snprintf(host, sizeof host, "host%u", own_executor());
    setenv(VONK__ENV_EXECUTOR_HOST, host, 1);
    vonk_take_role(NULL, NULL);
}

int harness_set_up(void **state)
{
    (void)state;
    char path[] = "/tmp/vonk-test-XXXXXX";
    return mkdtemp(path) == NULL || setenv(DIRECTORY_VARIABLE, path, 1) != 0;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int harness_tear_down(void **state)
{
    (void)state;
    vonk_context_free(open_context);
    open_context = NULL;
    /* The guard of a program that died may be removing its own part of the directory. */
    for (int tries = 0; tries < 100; tries++, usleep(10000))
        if (nftw(test_path("%s", ""), remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0) return 0;
    return -1;
}

vonk_status harness_try(const char *const *executor_command, const char *const *master_and_settings,
                        vonk_context **out)
{
    char *scratch = vonk__format("%s/scratch", getenv(DIRECTORY_VARIABLE));
    vonk_setting settings[32] = {{"spark.master", master_and_settings[0]},
                                 {"spark.local.dir", scratch},
                                 {"spark.ui.enabled", "false"},
                                 {"spark.log.level", "ERROR"}};
    vonk_setting *next = settings + 4;
    for (const char *const *pair = master_and_settings + 1; *pair != NULL; pair += 2)
        *next++ = (vonk_setting){pair[0], pair[1]};
    vonk_context_options options = {.settings = settings, .executor_command = executor_command};
    vonk_status status = vonk_context_create(&options, out);
    open_context = *out;
    free(scratch);
    return status;
}

vonk_context *harness_start(const char *const *master_and_settings)
{
    vonk_context *sc;
    assert_done(harness_try(NULL, master_and_settings, &sc));
    return sc;
}

static bool is_idle(vonk_context *sc)
{
    vonk__sched_counts counts;
    vonk__context_count(sc, &counts);
    return counts.jobs + counts.stages + counts.task_sets + counts.tasks == 0;
}

void finish(vonk_context *sc)
{
    EVENTUALLY(is_idle(sc));
    open_context = NULL;
    vonk_context_free(sc);
}

bool mark(const char *name, int64_t number)
{
    int fd = open(test_path("%s-%ld", name, number), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (fd >= 0) close(fd);
    return fd >= 0;
}

bool is_marked(const char *name, int64_t number)
{
    return access(test_path("%s-%ld", name, number), F_OK) == 0;
}

void await_mark(vonk_call *call, const char *name, int64_t number)
{
    while (!is_marked(name, number) && !vonk_should_stop(call))
        usleep(1000);
}

VONK_MAP(int64_t, hold, int64_t, number)
{
    mark("started", number);
    await_mark(call, "go", 0);
    return number;
}

VONK_MAP(int64_t, ignore_kills, int64_t, number)
{
    mark("started", number);
    while (!is_marked("never", 0))
        usleep(1000);
    return number;
}

const vonk_fn *const held = hold, *const stubborn = ignore_kills;

size_t count_of(vonk_ids ids)
{
    free(ids.ids);
    return ids.count;
}

uint64_t counted(vonk_rdd *rdd)
{
    uint64_t count;
    assert_done(vonk_count(rdd, &count));
    return count;
}

uint64_t count_rollbacks(vonk_context *sc)
{
    vonk__sched_counts counts;
    vonk__context_count(sc, &counts);
    return counts.rollbacks;
}

pid_t executor_pid(uint32_t id)
{
    vonk__buf text = {0};
    vonk__file_read(test_path("executor-%u", id), &text, NULL);
    pid_t pid = strtol(vonk__buf_text(&text), NULL, 10);
    vonk__buf_free(&text);
    return pid;
}

uint32_t own_executor(void)
{
    const char *id = getenv(VONK__ENV_EXECUTOR_ID);
    return id == NULL ? 0 : strtoul(id, NULL, 10);
}

bool signal_executor(uint32_t id, int number)
{
    pid_t pid = executor_pid(id);
    /* Only a child of this process can be waited for, so no other process is ever signalled. */
    siginfo_t info = {0};
    return pid > 0 && waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid == 0 && kill(pid, number) == 0;
}

bool has_ended(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    vonk__buf text = {0};
    bool ended = vonk__file_read(path, &text, NULL) != VONK_OK ||
                 strstr(vonk__buf_text(&text), ") Z ") != NULL;
    vonk__buf_free(&text);
    return ended;
}

void tally_events(void *user, const vonk_event *events, size_t count)
{
    tally *seen = user;
    for (const vonk_event *event = events; event < events + count; event++) {
        seen->events[event->kind]++;
        if (event->kind == VONK_EXECUTOR_REMOVED)
            snprintf(seen->last_loss, sizeof seen->last_loss, "%s", event->executor.reason);
        if (event->kind != VONK_TASK_END) continue;
        seen->tasks[event->task.outcome]++;
        seen->speculative_wins += event->task.speculative && event->task.outcome == VONK_SUCCEEDED;
    }
}
