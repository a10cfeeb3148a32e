/* Executor processes: losing them, and the scheduling that needs several. */
#include <signal.h>
#include <stdio.h>

#include <vonk/shared.h>

#include "base/alloc.h"
#include "harness.h"

VONK_PAIR(pair, int64_t, int64_t);

static bool add_up(void *total, uint32_t index, const void *records, size_t count)
{
    (void)index;
    for (size_t i = 0; i < count; i++)
        *(int64_t *)total += ((const int64_t *)records)[i];
    return true;
}

VONK_MAP(pair, by_parity, int64_t, number)
{
    return (pair){number % 2, number};
}

/* Signal executor 1 while both reducers of a shuffle are running. */
static void lose_one_mid_job(vonk_context *sc, int number, const char *reason)
{
    tally seen = {0};
    vonk_add_listener(sc, tally_events, &seen);
    vonk_rdd *pairs = vonk_map(vonk_range(sc, 0, 100, .partitions = 2), by_parity);
    vonk_rdd *sums = vonk_reduce_by_key(pairs, vonk_sum, .partitions = 2);
    int64_t total = 0;
    vonk_job *job;
    assert_done(vonk_submit_job(vonk_map(vonk_values(sums), held), int64_t, &job,
                                .on_result = add_up, .user = &total));
    EVENTUALLY(is_marked("started", 2450) || is_marked("started", 2500));
    pid_t pid = executor_pid(1);
    assert_true(signal_executor(1, number));
    EVENTUALLY(has_ended(pid));
    mark("go", 0);
    assert_done(vonk_job_wait(job, -1));
    vonk_job_free(job);
    assert_int_equal(total, 4950);
    assert_int_equal(counted(sums), 2);
    EVENTUALLY(executor_pid(3) != 0 && count_of(vonk_executors(sc)) == 2);
    vonk_remove_listener(sc, tally_events, &seen);
    assert_contains(seen.last_loss, reason);
    finish(sc);
}

TEST(a_killed_executor_is_replaced)
{
    lose_one_mid_job(start(PROCESSES), SIGKILL, "SIGKILL");
}

TEST(an_executor_that_is_asked_to_end_is_replaced)
{
    lose_one_mid_job(start(PROCESSES), SIGTERM, "code 143");
}

TEST(a_frozen_executor_is_ended_and_replaced)
{
    lose_one_mid_job(start(PROCESSES, "spark.network.timeout", "1s"), SIGSTOP, "silent");
}

VONK_MAP(int64_t, sleep_for, int64_t, milliseconds)
{
    usleep(milliseconds * 1000);
    return milliseconds;
}

TEST(a_busy_executor_is_not_taken_for_frozen)
{
    vonk_context *sc = start(PROCESSES, "spark.network.timeout", "1s");
    assert_int_equal(counted(vonk_map(vonk_range(sc, 1600, 1602), sleep_for)), 2);
    assert_int_equal(executor_pid(3), 0);
    finish(sc);
}

__attribute__((no_sanitize("address", "undefined", "thread"), noinline)) static void
write_to(volatile uintptr_t address)
{
    *(volatile int *)address = 1;
}

__attribute__((noinline)) static int64_t descend(int64_t depth)
{
    volatile char frame[4096] = {(char)depth};
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

VONK_MAP(int64_t, crash_on_3, int64_t, number)
{
    int how = vonk_captured(call, int);
    if (number != 3) return number;
    if (how == 0) write_to(16);
    if (how == 1) abort();
    if (how == 2) _exit(7);
    return descend(0);
}

static const char *crash_report(vonk_context *sc, int how)
{
    vonk_rdd *numbers = vonk_range(sc, 0, 6, .partitions = 6);
    vonk_rdd *rdd = vonk_map(numbers, vonk_with(crash_on_3, int, how));
    assert_refused(vonk_count(rdd, &(uint64_t){0}), VONK_ETASK, "partition 3");
    assert_int_equal(counted(numbers), 6);
    return vonk_last_error()->message;
}

TEST(a_crash_is_reported_with_its_place)
{
    vonk_context *sc = start("local-cluster[1,1,256]", "spark.task.maxFailures", "2",
                             "spark.executor.maxNumFailures", "2");
    const char *report = crash_report(sc, 0);
    assert_contains(report, "SIGSEGV (Segmentation fault at address 0x10) in stage 0, partition 3");
    assert_contains(report, "the RDD made at ");
    assert_contains(strstr(report, "the RDD made at "), "test_executors.c:");
    assert_contains(report, "\n    at write_to (test_executors.c:");
    assert_contains(crash_report(sc, 1), "SIGABRT");
    assert_contains(crash_report(sc, 2), "exited with code 7");
#ifndef __SANITIZE_THREAD__ /* Its own record of the stack overflows first. */
    assert_contains(crash_report(sc, 3), "\n    at descend (test_executors.c:");
#endif
    finish(sc);
}

VONK_MAP(int64_t, crash_beside_another, int64_t, number)
{
    uint32_t attempt = vonk_task_of(call).attempt;
    if (number == 0) {
        mark("bystander", attempt);
        if (attempt == 0) await_mark(call, "never", 0);
        if (attempt == 1) vonk_fail(call, "its one real failure");
    } else if (attempt == 0) {
        await_mark(call, "bystander", 0);
        abort();
    }
    return number;
}

TEST(a_crash_is_charged_to_its_own_task_alone)
{
    vonk_context *sc = start("local-cluster[1,2,256]", "spark.task.maxFailures", "2");
    assert_int_equal(counted(vonk_map(vonk_range(sc, 0, 2), crash_beside_another)), 2);
    assert_true(is_marked("bystander", 2));
    finish(sc);
}

TEST(D9_a_task_that_ignores_its_kill_costs_its_executor)
{
    vonk_context *sc = start("local-cluster[1,1,256]", "spark.task.reaper.killTimeout", "100ms",
                             "spark.executor.heartbeatInterval", "50ms", "spark.log.level", "OFF");
    tally seen = {0};
    vonk_add_listener(sc, tally_events, &seen);
    vonk_job *job;
    assert_done(vonk_submit_job(vonk_map(vonk_range(sc, 0, 1, .partitions = 1), stubborn), int64_t,
                                &job, .on_result = add_up));
    EVENTUALLY(is_marked("started", 0));
    vonk_job_free(job);
    assert_int_equal(counted(vonk_range(sc, 0, 5)), 5);
    vonk_remove_listener(sc, tally_events, &seen);
    assert_contains(seen.last_loss, "after it was killed");
    finish(sc);
}

TEST(executors_that_cannot_start_fail_the_application)
{
    vonk_context *sc;
    const char *settings[] = {PROCESSES, "spark.executor.maxNumFailures", "3", NULL};
    assert_refused(harness_try((const char *[]){"/bin/sh", "-c", "exit 5", NULL}, settings, &sc),
                   VONK_ECLUSTER, "exited with code 5");
    assert_refused(harness_try((const char *[]){"/dev/null/program", NULL}, settings, &sc),
                   VONK_ECLUSTER, "/dev/null/program");
}

TEST(an_executor_of_another_build_is_turned_away)
{
    vonk_context *sc;
    assert_refused(harness_try((const char *[]){ANOTHER_BUILD, NULL},
                               (const char *[]){"local-cluster[1,1,64]", NULL}, &sc),
                   VONK_ECLUSTER, "another build");
}

VONK_MAP(int64_t, add_size, int64_t, number)
{
    return number + (int64_t)vonk_captured(call, vonk_bytes).size;
}

TEST(a_message_over_the_limit_fails_its_job)
{
    enum { COUNT = 400000 };
    vonk_context *sc = start(PROCESSES, "spark.rpc.message.maxSize", "1");
    int64_t *numbers = vonk__alloc(COUNT, sizeof *numbers);
    memset(numbers, 0x55, COUNT * sizeof *numbers);
    assert_refused(
        vonk_count(vonk_parallelize(sc, int64_t, numbers, COUNT, .partitions = 2), &(uint64_t){0}),
        VONK_ETASK, "use more partitions");
    assert_int_equal(counted(vonk_parallelize(sc, int64_t, numbers, COUNT, .partitions = 8)),
                     COUNT);
    vonk_bytes large = {(const char *)numbers, COUNT * sizeof *numbers};
    assert_refused(
        vonk_count(vonk_map(vonk_range(sc, 0, 4), vonk_with(add_size, vonk_bytes, large)),
                   &(uint64_t){0}),
        VONK_ETASK, "broadcast");
    free(numbers);
    assert_int_equal(executor_pid(3), 0);
    finish(sc);
}

VONK_FILTER(sees_no_secret, int64_t, number)
{
    const char *shared = getenv("SHARED");
    return number >= 0 && getenv("VONK_SECRET") == NULL && getenv("VONK_ROLE") == NULL &&
           shared != NULL && strcmp(shared, "a b") == 0;
}

TEST(tasks_get_the_executor_environment_without_the_secret)
{
    vonk_context *sc = start(PROCESSES, "spark.executorEnv.SHARED", "a b");
    assert_int_equal(counted(vonk_filter(vonk_range(sc, 0, 4), sees_no_secret)), 4);
    finish(sc);
}

/* Each task emits all tasks' messages as one number. The second fails once, between barriers. */
VONK_MAP_PARTITIONS(int64_t, gather, int64_t)
{
    uint32_t partition = vonk_task_of(call).partition;
    if (!vonk_barrier(call)) return;
    if (partition == 1 && mark("failed", 0)) {
        vonk_fail(call, "once");
        return;
    }
    int64_t digits = 0;
    for (const char *const *text = vonk_all_gather(call, partition == 0 ? "10" : "11");
         text != NULL && *text != NULL; text++)
        digits = digits * 100 + strtol(*text, NULL, 10);
    vonk_emit(call, digits);
}

TEST(barrier_tasks_meet_and_rerun_together)
{
    vonk_context *sc = start(MASTER);
    tally seen = {0};
    vonk_add_listener(sc, tally_events, &seen);
    vonk_rdd *gathered =
        vonk_map_partitions(vonk_range(sc, 0, 2, .partitions = 2), gather, .barrier = true);
    pair sum;
    assert_done(vonk_first(
        vonk_reduce_by_key(vonk_map(gathered, by_parity), vonk_sum, .partitions = 1), pair, &sum));
    assert_int_equal(sum.value, 2 * 1011);
    finish(sc);
    assert_int_equal(seen.events[VONK_STAGE_SUBMITTED], 3);
}

VONK_MAP(int64_t, straggle_once, int64_t, number)
{
    if (number == 9 && mark("straggler", 0)) await_mark(call, "never", 0);
    return number;
}

TEST(a_copy_overtakes_a_straggler)
{
    vonk_context *sc = start(PROCESSES, "spark.speculation", "true");
    tally seen = {0};
    vonk_add_listener(sc, tally_events, &seen);
    assert_int_equal(counted(vonk_map(vonk_range(sc, 0, 10, .partitions = 10), straggle_once)), 10);
    finish(sc);
    assert_int_equal(seen.speculative_wins, 1);
    assert_int_equal(seen.tasks[VONK_KILLED], 1);
}

VONK_MAP(int64_t, fail_on_executor_1, int64_t, number)
{
    if (own_executor() == 1) vonk_fail(call, "a bad machine");
    return number;
}

TEST(a_bad_executor_does_not_fail_the_job)
{
    vonk_context *sc = start(PROCESSES);
    assert_int_equal(counted(vonk_map(vonk_range(sc, 0, 20, .partitions = 20), fail_on_executor_1)),
                     20);
    finish(sc);
}

TEST(executors_come_and_go_with_the_work)
{
    vonk_context *sc = start("local-cluster[3,1,64]", "spark.dynamicAllocation.enabled", "true",
                             "spark.dynamicAllocation.schedulerBacklogTimeout", "20ms",
                             "spark.dynamicAllocation.executorIdleTimeout", "100ms");
    assert_int_equal(count_of(vonk_executors(sc)), 0);
    int64_t total = 0;
    vonk_job *job;
    assert_done(vonk_submit_job(vonk_map(vonk_range(sc, 0, 5, .partitions = 5), held), int64_t,
                                &job, .on_result = add_up, .user = &total));
    EVENTUALLY(count_of(vonk_executors(sc)) == 3);
    mark("go", 0);
    assert_done(vonk_job_wait(job, -1));
    vonk_job_free(job);
    assert_int_equal(total, 10);
    EVENTUALLY(has_ended(executor_pid(1)) && has_ended(executor_pid(2)) &&
               has_ended(executor_pid(3)) && count_of(vonk_executors(sc)) == 0);
    assert_int_equal(executor_pid(4), 0);
    assert_int_equal(counted(vonk_range(sc, 0, 3)), 3);
    finish(sc);
}

TEST(an_executor_that_freezes_before_it_registers_is_replaced)
{
    mark("freeze", 1);
    vonk_context *sc = start("local-cluster[1,1,64]", "vonk.executor.registrationTimeout", "1s");
    assert_int_equal(counted(vonk_range(sc, 0, 5)), 5);
    EVENTUALLY(has_ended(executor_pid(1)));
    finish(sc);
}

TEST(executors_that_never_register_fail_the_application)
{
    vonk_context *sc;
    const char *settings[] = {PROCESSES, "spark.executor.maxNumFailures",
                              "3",       "vonk.executor.registrationTimeout",
                              "50ms",    NULL};
    assert_refused(harness_try((const char *[]){"/bin/sleep", "60", NULL}, settings, &sc),
                   VONK_ECLUSTER, "did not register");
}

int main(void)
{
    harness_enter();
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_killed_executor_is_replaced),
        HARNESS_TEST(an_executor_that_is_asked_to_end_is_replaced),
        HARNESS_TEST(a_frozen_executor_is_ended_and_replaced),
        HARNESS_TEST(a_busy_executor_is_not_taken_for_frozen),
        HARNESS_TEST(a_crash_is_reported_with_its_place),
        HARNESS_TEST(a_crash_is_charged_to_its_own_task_alone),
        HARNESS_TEST(D9_a_task_that_ignores_its_kill_costs_its_executor),
        HARNESS_TEST(executors_that_cannot_start_fail_the_application),
        HARNESS_TEST(an_executor_of_another_build_is_turned_away),
        HARNESS_TEST(a_message_over_the_limit_fails_its_job),
        HARNESS_TEST(tasks_get_the_executor_environment_without_the_secret),
        ON_BOTH(barrier_tasks_meet_and_rerun_together),
        HARNESS_TEST(a_copy_overtakes_a_straggler),
        HARNESS_TEST(a_bad_executor_does_not_fail_the_job),
        HARNESS_TEST(executors_come_and_go_with_the_work),
        HARNESS_TEST(an_executor_that_freezes_before_it_registers_is_replaced),
        HARNESS_TEST(executors_that_never_register_fail_the_application),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
