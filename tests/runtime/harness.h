/* Running real applications in a test: a private directory, contexts, and their executor processes.
 *
 * Tasks and the test signal to each other with marks, which are files in that directory, so that
 * the same test works on threads and on processes. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include <vonk/actions.h>
#include <vonk/listener.h>

#include "test.h"

#define THREADS "local[2]"
#define PROCESSES "local-cluster[2,1,256]"

/* First in main(). An executor notes its process id, takes a host name of its own, and serves.
 * If "freeze" is marked with its id, it stops before it registers. */
void harness_enter(void);
/* Every test gets a new directory. */
int harness_set_up(void **state);
int harness_tear_down(void **state);
#define HARNESS_TEST(name) cmocka_unit_test_setup_teardown(name, harness_set_up, harness_tear_down)
/* A test that reads its master from MASTER, on threads and then on processes. */
#define ON_BOTH(name)                                                             \
    {#name " on threads", name, harness_set_up, harness_tear_down, THREADS},      \
    {                                                                             \
#name " on processes", name, harness_set_up, harness_tear_down, PROCESSES \
    }
#define MASTER ((const char *)*state)

/* A path in the test's directory. Valid until this thread's next call. */
const char *test_path(const char *format, ...) VONK__PRINTF(1, 2);

/* start(master, "name", "value", ...). The tear-down frees the context if the test has not. */
#define start(...) harness_start((const char *[]){__VA_ARGS__, NULL})
vonk_context *harness_start(const char *const *master_and_settings);
#define try_start(out, ...) harness_try(NULL, (const char *[]){__VA_ARGS__, NULL}, out)
vonk_status harness_try(const char *const *executor_command, const char *const *master_and_settings,
                        vonk_context **out);
/* Check that the scheduler has no job or task left, and free the context. */
void finish(vonk_context *sc);

/* For public calls, which leave their message in vonk_last_error(). */
#define assert_done(call)                                                             \
    do {                                                                              \
        if ((call) != VONK_OK) fail_msg("%s: %s", #call, vonk_last_error()->message); \
    } while (0)
#define assert_refused(call, status, words)                 \
    do {                                                    \
        assert_int_equal((call), (status));                 \
        assert_contains(vonk_last_error()->message, words); \
    } while (0)

/* Poll until `condition` holds. The limit only ends a test that would otherwise hang. */
#define EVENTUALLY(condition)                                     \
    for (int polls_ = 0; !(condition); polls_++) {                \
        if (polls_ == 15000) fail_msg("never true: " #condition); \
        usleep(2000);                                             \
    }

/* Returns whether the mark is new. */
bool mark(const char *name, int64_t number);
bool is_marked(const char *name, int64_t number);
/* In a task: wait for the mark, or until the task is killed. */
void await_mark(vonk_call *call, const char *name, int64_t number);

/* Marks "started" and its number, and then waits for the mark "go" 0. */
extern const vonk_fn *const held;
/* The same, but it never ends, even when it is killed. */
extern const vonk_fn *const stubborn;

/* The number of ids, which it frees. */
size_t count_of(vonk_ids ids);
uint64_t counted(vonk_rdd *rdd);
uint64_t count_rollbacks(vonk_context *sc);
/* 0 if that executor never started. */
pid_t executor_pid(uint32_t id);
/* The id of the executor process that calls it. */
uint32_t own_executor(void);
/* Signal an executor of this process. False if it has ended. */
bool signal_executor(uint32_t id, int number);
bool has_ended(pid_t pid);

/* What a context's listeners were told. Read it after vonk_flush_listeners(). */
typedef struct tally {
    unsigned events[VONK_RDD_UNPERSISTED + 1];
    unsigned tasks[VONK_EXECUTOR_LOST + 1]; /* By outcome. */
    unsigned speculative_wins;
    char last_loss[512];
} tally;
void tally_events(void *user, const vonk_event *events, size_t count);
