/* Failures of tasks, results, liveness and queueing. */
#include "story.h"

TEST(S32_a_failed_task_goes_first_and_its_fourth_failure_ends_the_job)
{
    begin("");
    join('A', 1);
    run(source("R", 2));
    for (int i = 0; i < 3; i++)
        fails("R0");
    expect("R0>A R0>A R0>A R0>A");
    report("R0", (vonk__task_report){.outcome = VONK__TASK_FAILED,
                                     .message = "the last straw",
                                     .detail = {(const uint8_t *)"pickle", 6}});
    expect("job0 failed");
    assert_int_equal(story.jobs[0].status, VONK_ETASK);
    assert_string_equal(story.jobs[0].message,
                        "partition 0 of stage 0 (count at test.c:9) failed in 4 attempts, the last "
                        "on executor 0 (hA): the last straw");
    assert_string_equal(story.jobs[0].detail, "pickle");
    finish();
}

TEST(a_failure_that_would_repeat_is_not_retried)
{
    begin("");
    join('A', 1);
    run(source("R", 1));
    report("R0", (vonk__task_report){.outcome = VONK__TASK_FAILED, .is_final = true});
    expect("R0>A job0 failed");
    finish();
}

TEST(S33_kills_and_blameless_losses_are_not_failures)
{
    begin("spark.task.maxFailures=1");
    run(source("R", 1));
    for (int executor = 'A'; executor < 'F'; executor++) {
        join(executor, 1);
        for (int i = 0; i < 2; i++) {
            at(story.now_ms + 5000);
            stops("R0");
        }
        at(story.now_ms + 5000);
        task("R0")->ended = true;
        lose_blamelessly(executor);
    }
    join('F', 1);
    at(story.now_ms + 5000);
    assert_int_equal(story.tasks.count, 16);
    done("R0");
    assert_contains(vonk__buf_text(&story.trace), "job0 ok");
    finish();
}

TEST(D8_uncounted_retries_back_off_and_have_a_limit)
{
    begin("vonk.task.maxAttempts=11");
    join('A', 1);
    run(source("R", 1));
    for (int i = 0; i < 8; i++)
        stops("R0");
    skip_actions();
    stops("R0");
    at(49);
    expect("");
    at(50);
    stops("R0");
    at(149);
    expect("R0>A");
    at(150);
    stops("R0");
    expect("R0>A job0 failed");
    assert_contains(story.jobs[0].message, "after 11 attempts (vonk.task.maxAttempts)");
    finish();
}

TEST(S34_a_lost_executor_is_charged_to_a_running_task_but_not_to_a_queued_one)
{
    begin("spark.task.maxFailures=2 vonk.scheduler.queueShortTasks=true");
    join('A', 1);
    run(source("R", 3));
    done("R0");
    expect("R0>A R1>A R2>A");
    lose('A');
    join('B', 1);
    done("R1@B");
    fails("R2@B");
    done("R2@B");
    expect("R1>B R2>B R2>B job0 ok");
    finish();

    begin("spark.task.maxFailures=1");
    join('A', 1);
    run(source("R", 1));
    lose('A');
    expect("R0>A job0 failed");
    assert_contains(story.jobs[0].message, "executor 0 was lost: it went away");
    finish();
}

TEST(S35_the_failure_of_a_task_that_is_already_done_is_not_counted)
{
    begin("spark.speculation=true spark.speculation.quantile=0.3");
    join('A', 3);
    run(shuffled("R", source("M", 3), 1));
    done("M0");
    for (int i = 0; i < 3; i++)
        fails("M1");
    join('B', 2);
    at(200);
    done("M1@B");
    skip_actions();
    fails("M1@A");
    expect("");
    all_succeed();
    assert_contains(vonk__buf_text(&story.trace), "job0 ok");
    finish();
}

static void store_result(const char *name, uint64_t bytes)
{
    step((vonk__input){VONK__ON_RESULT_STORED, .stored = {task(name)->id, bytes}});
}

TEST(S36_a_result_that_arrives_after_its_executor_was_lost_is_ignored)
{
    begin("spark.driver.maxResultSize=1m");
    join('A', 1);
    run(source("R", 1));
    store_result("R0", 600 << 10);
    lose('A');
    done("R0");
    expect("R0>A fetch R0@A");
    assert_int_equal(vonk__sched_count(story.sched).tasks, 1);
    join('B', 1);
    store_result("R0", 600 << 10);
    done("R0", .result_size = 600 << 10);
    expect("R0>B fetch R0@B job0 ok");
    finish();
}

TEST(S56_results_above_the_limit_end_the_job_before_they_are_fetched)
{
    begin("spark.driver.maxResultSize=1m");
    join('A', 2);
    run(shuffled("R", source("M", 2), 2));
    done("M0", .result_size = 600 << 10);
    done("M1", .result_size = 600 << 10);
    done("R0", .result_size = 600 << 10);
    skip_actions();
    store_result("R1", 600 << 10);
    expect("kill R1@A job0 failed");
    assert_int_equal(story.jobs[0].status, VONK_ELIMIT);
    assert_contains(story.jobs[0].message, "spark.driver.maxResultSize (1.0 MiB). Save the RDD");

    run(source("X", 2));
    done("X0", .result_size = 512 << 10);
    done("X1", .result_size = 512 << 10);
    expect("X0>A X1>A job1 ok");
    finish();
}

TEST(S57_a_stored_result_that_cannot_be_fetched_is_one_failure)
{
    begin("spark.task.maxFailures=2");
    join('A', 1);
    run(source("R", 1));
    for (int i = 0; i < 2; i++) {
        store_result("R0", 700 << 20);
        fails("R0");
    }
    expect("R0>A fetch R0@A R0>A fetch R0@A job0 failed");
    assert_int_equal(story.jobs[0].status, VONK_ETASK);
    finish();
}

TEST(blocks_of_a_task_whose_result_was_not_had_are_freed)
{
    begin("");
    join('A', 1);
    fake_rdd *cached = persisted(source("C", 1));
    run(cached);
    store_result("C0", 2 << 20);
    report("C0", (vonk__task_report){.outcome = VONK__TASK_FAILED,
                                     .blocks = &(vonk__block_status){.memory_bytes = 1},
                                     .block_count = 1});
    expect("C0>A fetch C0@A uncache C0@A C0>A");
    cancel_and_finish();
}

TEST(D13_a_retry_avoids_the_executor_that_failed_it)
{
    begin("");
    join('A', 1);
    join('B', 1);
    run(source("R", 3));
    fails("R0");
    done("R2");
    expect("R0>A R1>B R2>A");
    done("R1");
    expect("R0>B");
    fails("R0");
    expect("R0>A");
    all_succeed();
    finish();
}

TEST(D13_a_crash_is_charged_to_the_task_that_caused_it)
{
    begin("spark.task.maxFailures=1");
    join('A', 2);
    run(source("R", 1));
    run(source("X", 1));
    vonk__executor_loss loss = {EXECUTOR('A'), "SIGSEGV", false, true, task("X0")->id};
    step((vonk__input){VONK__ON_EXECUTOR_LOST, .loss = loss});
    join('B', 1);
    done("R0@B");
    expect("R0>A X0>A job1 failed R0>B job0 ok");
    finish();
}

TEST(D13_tasks_share_the_blame_for_an_unexplained_loss)
{
    begin("spark.task.maxFailures=1");
    run(source("R", 2));
    join('A', 2);
    lose('A');
    join('B', 2);
    expect("R0>A R1>A R0>B R1>B");
    lose('B');
    expect("job0 failed");
    finish();
}

TEST(S64_D16_a_silent_executor_is_ended_after_25_s_and_stays_lost)
{
    begin("");
    join('A', 1);
    join('B', 1);
    run(source("R", 2));
    story.silent[EXECUTOR('A')] = true;
    at(25000);
    expect("R0>A R1>B");
    at(25001);
    expect("end A");
    step((vonk__input){VONK__ON_HEARTBEAT, .heartbeat = {.executor = EXECUTOR('A')}});
    at(3600000);
    assert_int_equal(vonk__sched_count(story.sched).executors, 1);
    done("R1");
    done("R0@B");
    expect("R0>B job0 ok");
    finish();
}

TEST(a_driver_that_was_stopped_does_not_blame_its_executors)
{
    begin("");
    join('A', 1);
    story.now_ms = 3600000;
    tick();
    expect("");
    story.silent[EXECUTOR('A')] = true;
    at(3600000 + 25000);
    expect("end A");
    finish();
}

TEST(D7_a_job_without_executors_is_warned_and_then_fails)
{
    begin("vonk.scheduler.noExecutorsTimeout=100s");
    run(source("R", 1));
    at(15000);
    assert_contains(vonk__buf_text(&story.warnings), "waited for 15 s, but no executor is running");
    at(99999);
    expect("");
    at(100000);
    expect("job0 failed");
    assert_int_equal(story.jobs[0].status, VONK_ECLUSTER);
    assert_contains(story.jobs[0].message, "spark.executor.memory");
    finish();
}

static void progress(const char *name, uint64_t records)
{
    vonk__task_progress note = {task(name)->id, records};
    step((vonk__input){VONK__ON_HEARTBEAT, .heartbeat = {task(name)->executor, &note, 1}});
}

TEST(D9_a_task_that_makes_no_progress_is_reported_and_can_be_failed)
{
    begin("vonk.task.stallTimeout=20min spark.task.maxFailures=1");
    join('A', 1);
    run(source("R", 1));
    at(600000);
    progress("R0", 5);
    assert_string_equal(vonk__buf_text(&story.warnings), "");
    at(1200000);
    progress("R0", 5);
    assert_contains(vonk__buf_text(&story.warnings), "has read no record for 600 s");
    at(1800000);
    progress("R0", 5);
    stops("R0");
    expect("R0>A kill R0@A job0 failed");
    assert_contains(story.jobs[0].message, "vonk.task.stallTimeout");

    run(source("X", 1));
    at(3000000);
    progress("X0", 0);
    lose_blamelessly('A'); /* As it does when a task will not stop. */
    expect("X0>A kill X0@A job1 failed");
    finish();
}

static void give_back(const char *name)
{
    report(name, (vonk__task_report){.outcome = VONK__TASK_RECALLED});
}

TEST(only_short_tasks_are_queued_and_an_idle_slot_calls_them_back)
{
    begin("vonk.scheduler.queueShortTasks=true");
    join('A', 1);
    run(source("L", 4));
    expect("L0>A L1>A");
    done("L0", .run_ms = 100);
    expect("");
    all_succeed();
    skip_actions();

    run(source("R", 6));
    done("R0", .run_ms = 1);
    expect("R0>A R1>A R2>A R3>A R4>A R5>A");
    assert_int_equal(count_events(VONK_TASK_START), 4 + 2);
    join('B', 1);
    expect("recall R5@A recall R4@A");
    give_back("R5");
    expect("R5>B");
    assert_int_equal(last_event(VONK_TASK_START)->task.attempt, 0);
    all_succeed();
    expect("job1 ok");
    finish();
}

TEST(queued_tasks_make_way_for_a_job_with_a_claim)
{
    assert_ok(try_begin("vonk.scheduler.queueShortTasks=true spark.scheduler.mode=FAIR", NULL, true,
                        &err));
    join('A', 2);
    run(source("R", 4));
    expect("R0>A R1>A R2>A R3>A");
    run(source("X", 1));
    expect("recall R3@A recall R2@A");
    give_back("R3");
    give_back("R2");
    done("R0");
    assert_contains(vonk__buf_text(&story.trace), "X0>A");
    all_succeed();
    finish();
}

TEST(a_later_job_does_not_keep_a_slot_from_a_task_queued_elsewhere)
{
    begin("vonk.scheduler.queueShortTasks=true");
    join('A', 1);
    join('B', 1);
    run(source("R", 3));
    run(source("X", 1));
    expect("R0>A R1>B R2>A recall R2@A");
    give_back("R2");
    done("R1");
    expect("R2>B X0>B"); /* X0 only waits there. */
    all_succeed();
    finish();
}

TEST(tasks_that_cache_are_not_queued_so_that_they_see_each_others_blocks)
{
    assert_ok(try_begin("vonk.scheduler.queueShortTasks=true", NULL, true, &err));
    join('A', 1);
    fake_rdd *cached = persisted(source("C", 1)), *grid = source("R", 2);
    program_narrow(grid, cached);
    grid->deps[0].kind = VONK__DEP_GRID;
    grid->deps[0].stride = 1;
    run(grid);
    expect("R0>A");
    done("R0", .caches = cached, .updates = "a");
    assert_string_equal(task("R1")->blocks, "C0@A");
    all_succeed();
    finish();
}

TEST(settings_that_make_no_sense_are_refused)
{
    static const char *const cases[][2] = {
        {"spark.scheduler.mode=LIFO", "FIFO or FAIR"},
        {"spark.network.timeout=0", "above 0"},
        {"spark.speculation.quantile=2", "at most 1"},
        {"spark.excludeOnFailure.enabled=true spark.task.maxFailures=2", "must be below"},
        {"spark.dynamicAllocation.enabled=true spark.dynamicAllocation.minExecutors=3 "
         "spark.dynamicAllocation.maxExecutors=2",
         "is below the minimum"},
        {"spark.dynamicAllocation.enabled=true spark.dynamicAllocation.executorAllocationRatio=0",
         "above 0"},
    };
    for (size_t i = 0; i < VONK__COUNT(cases); i++)
        assert_fails(try_begin(cases[i][0], NULL, false, &err), VONK_EINVAL, cases[i][1]);
}

/* R0 has freed its slot while the recall of R1, which was queued behind it, is on its way. */
static void cross_a_recall(void)
{
    begin("vonk.scheduler.queueShortTasks=true");
    join('A', 1);
    run(source("R", 2));
    join('B', 1);
    expect("R0>A R1>A recall R1@A");
    done("R0");
    assert_int_equal(count_events(VONK_TASK_START), 1);
}

TEST(listeners_hear_of_a_recalled_task_only_if_it_runs)
{
    cross_a_recall();
    give_back("R1");
    assert_int_equal(count_events(VONK_TASK_END), 1);
    done("R1");
    assert_int_equal(count_events(VONK_TASK_START), 2);
    finish();

    cross_a_recall();
    done("R1");
    assert_int_equal(count_events(VONK_TASK_START), 2);
    finish();

    cross_a_recall();
    vonk__task_progress running = {task("R1")->id};
    step((vonk__input){VONK__ON_HEARTBEAT, .heartbeat = {EXECUTOR('A'), &running, 1}});
    assert_int_equal(count_events(VONK_TASK_START), 2);
    done("R1");
    finish();
}

TEST(listeners_do_not_hear_of_a_task_that_was_killed_in_a_queue)
{
    begin("vonk.scheduler.queueShortTasks=true");
    join('A', 1);
    run(source("R", 2));
    cancel(VONK__CANCEL_ALL);
    stops("R0");
    stops("R1");
    assert_int_equal(count_events(VONK_TASK_START), 1);
    finish();
}

TEST(a_task_that_met_a_damaged_block_is_not_charged)
{
    begin("spark.task.maxFailures=1");
    join('A', 1);
    run(source("R", 1));
    report("R0", (vonk__task_report){.outcome = VONK__TASK_FAILED, .is_blameless = true});
    done("R0");
    expect("R0>A R0>A job0 ok");
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(S32_a_failed_task_goes_first_and_its_fourth_failure_ends_the_job),
        cmocka_unit_test(a_failure_that_would_repeat_is_not_retried),
        cmocka_unit_test(S33_kills_and_blameless_losses_are_not_failures),
        cmocka_unit_test(D8_uncounted_retries_back_off_and_have_a_limit),
        cmocka_unit_test(S34_a_lost_executor_is_charged_to_a_running_task_but_not_to_a_queued_one),
        cmocka_unit_test(S35_the_failure_of_a_task_that_is_already_done_is_not_counted),
        cmocka_unit_test(S36_a_result_that_arrives_after_its_executor_was_lost_is_ignored),
        cmocka_unit_test(S56_results_above_the_limit_end_the_job_before_they_are_fetched),
        cmocka_unit_test(S57_a_stored_result_that_cannot_be_fetched_is_one_failure),
        cmocka_unit_test(blocks_of_a_task_whose_result_was_not_had_are_freed),
        cmocka_unit_test(D13_a_retry_avoids_the_executor_that_failed_it),
        cmocka_unit_test(D13_a_crash_is_charged_to_the_task_that_caused_it),
        cmocka_unit_test(D13_tasks_share_the_blame_for_an_unexplained_loss),
        cmocka_unit_test(S64_D16_a_silent_executor_is_ended_after_25_s_and_stays_lost),
        cmocka_unit_test(a_driver_that_was_stopped_does_not_blame_its_executors),
        cmocka_unit_test(D7_a_job_without_executors_is_warned_and_then_fails),
        cmocka_unit_test(D9_a_task_that_makes_no_progress_is_reported_and_can_be_failed),
        cmocka_unit_test(only_short_tasks_are_queued_and_an_idle_slot_calls_them_back),
        cmocka_unit_test(queued_tasks_make_way_for_a_job_with_a_claim),
        cmocka_unit_test(a_later_job_does_not_keep_a_slot_from_a_task_queued_elsewhere),
        cmocka_unit_test(tasks_that_cache_are_not_queued_so_that_they_see_each_others_blocks),
        cmocka_unit_test(settings_that_make_no_sense_are_refused),
        cmocka_unit_test(listeners_hear_of_a_recalled_task_only_if_it_runs),
        cmocka_unit_test(listeners_do_not_hear_of_a_task_that_was_killed_in_a_queue),
        cmocka_unit_test(a_task_that_met_a_damaged_block_is_not_charged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
