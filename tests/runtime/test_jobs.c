/* Jobs as a program sees them, on threads and on processes alike. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "driver/jobs.h"
#include "harness.h"

VONK_PAIR(pair, int64_t, int64_t);

VONK_MAP(pair, by_last_digit, int64_t, number)
{
    return (pair){number % 10, number};
}

/* The sum of 0 to `end` - 1, through a shuffle. -1 on failure. */
static int64_t shuffled_sum(vonk_context *sc, int64_t end)
{
    int64_t sum = -1;
    VONK_SCOPE (sc) {
        vonk_rdd *pairs = vonk_map(vonk_range(sc, 0, end, .partitions = 3), by_last_digit);
        vonk_rdd *sums = vonk_values(vonk_reduce_by_key(pairs, vonk_sum));
        if (vonk_reduce(sums, vonk_sum, int64_t, &sum) != VONK_OK) sum = -1;
    }
    return sum;
}

static bool ignore(void *user, uint32_t index, const void *records, size_t count)
{
    (void)user, (void)index, (void)records, (void)count;
    return true;
}

/* A job of one task, which marks "started" and `number`, and runs until "go" or a kill. */
static vonk_job *submit_held(vonk_context *sc, int64_t number)
{
    vonk_job *job;
    vonk_rdd *rdd = vonk_map(vonk_range(sc, number, number + 1, .partitions = 1), held);
    assert_done(vonk_submit_job(rdd, int64_t, &job, .on_result = ignore));
    return job;
}

static void assert_ends(vonk_job *job, vonk_status status, const char *words)
{
    assert_int_equal(vonk_job_wait(job, -1), status);
    if (status != VONK_OK) assert_contains(vonk_last_error()->message, words);
    vonk_job_free(job);
}

/* Return once the executors have obeyed all that was sent, such as the recall of a queued task. */
static void catch_up(vonk_context *sc)
{
    for (int round_trips = 0; round_trips < 2; round_trips++)
        vonk__context_drop_blocks(sc, UINT32_MAX, true);
}

static void *run_many_jobs(void *sc)
{
    for (int64_t end = 100; end < 125; end++)
        if (shuffled_sum(sc, end) != end * (end - 1) / 2) return "a wrong sum";
    return NULL;
}

TEST(threads_run_jobs_at_once)
{
    vonk_context *sc = start(MASTER);
    pthread_t threads[6];
    for (size_t i = 0; i < 6; i++)
        pthread_create(&threads[i], NULL, run_many_jobs, sc);
    for (size_t i = 0; i < 6; i++) {
        void *complaint;
        pthread_join(threads[i], &complaint);
        assert_null(complaint);
    }
    assert_int_equal(count_of(vonk_jobs_in_group(sc, NULL)), 6 * 25);
    finish(sc);
}

TEST(every_one_of_many_short_tasks_runs_once)
{
    vonk_context *sc = start(MASTER);
    tally seen = {0};
    vonk_add_listener(sc, tally_events, &seen);
    assert_int_equal(counted(vonk_range(sc, 0, 5000, .partitions = 5000)), 5000);
    finish(sc);
    assert_int_equal(seen.events[VONK_TASK_START], 5000);
    assert_int_equal(seen.tasks[VONK_SUCCEEDED], 5000);
    assert_int_equal(seen.events[VONK_APPLICATION_END], 1);
}

VONK_MAP(int64_t, hold_one_in_the_middle, int64_t, number)
{
    if (number == 300) await_mark(call, "go", 0);
    return number;
}

static uint32_t completed_tasks(vonk_context *sc, uint32_t stage)
{
    vonk_stage_status status;
    return vonk_get_stage_status(sc, stage, &status) ? status.completed_tasks : 0;
}

TEST(a_long_task_holds_back_no_task_or_report_queued_with_it)
{
    vonk_context *sc = start(MASTER);
    vonk_job *job;
    vonk_rdd *rdd = vonk_map(vonk_range(sc, 0, 1000, .partitions = 1000), hold_one_in_the_middle);
    assert_done(vonk_submit_job(rdd, int64_t, &job, .on_result = ignore));
    EVENTUALLY(completed_tasks(sc, 0) == 999);
    mark("go", 0);
    assert_ends(job, VONK_OK, NULL);
    finish(sc);
}

TEST(jobs_are_cancelled_by_id_group_and_tag)
{
    vonk_context *sc = start(MASTER);
    vonk_job *by_id = submit_held(sc, 0);
    assert_done(vonk_add_job_tag(sc, "ab"));
    vonk_job *spared = submit_held(sc, 1);
    assert_done(vonk_add_job_tag(sc, "a"));
    vonk_job *by_tag = submit_held(sc, 2);
    vonk_clear_job_tags(sc);
    vonk_set_job_group(sc, "nightly", NULL);
    vonk_job *by_group = submit_held(sc, 3);
    EVENTUALLY(is_marked("started", 0) && is_marked("started", 1));
    catch_up(sc);

    vonk_cancel_job(sc, vonk_job_id(by_id), "one");
    assert_ends(by_id, VONK_ECANCELED, "one");
    EVENTUALLY(is_marked("started", 2)); /* The killed task has given up its slot. */
    vonk_cancel_jobs_with_tag(sc, "a", "two");
    assert_ends(by_tag, VONK_ECANCELED, "two");
    vonk_cancel_job_group(sc, "nightly", true, "three");
    assert_ends(by_group, VONK_ECANCELED, "three");
    assert_ends(submit_held(sc, 4), VONK_ECANCELED, "nightly");
    assert_int_equal(vonk_job_wait(spared, 0), VONK_ETIMEOUT);
    mark("go", 0);
    assert_ends(spared, VONK_OK, NULL);
    finish(sc);
}

TEST(stopping_fails_running_and_later_jobs)
{
    vonk_context *sc = start(MASTER);
    vonk_rdd *made_before = vonk_range(sc, 0, 10);
    vonk_job *job = submit_held(sc, 0);
    EVENTUALLY(is_marked("started", 0));
    vonk_context_stop(sc);
    vonk_context_stop(sc);
    assert_true(vonk_context_is_stopped(sc));
    assert_ends(job, VONK_ESTOPPED, "stopped");
    assert_refused(vonk_count(made_before, &(uint64_t){0}), VONK_ESTOPPED, "stopped");
    for (uint32_t id = 1; executor_pid(id) != 0; id++)
        assert_true(has_ended(executor_pid(id)));
    vonk_cancel_all_jobs(sc, NULL);
    vonk_flush_listeners(sc);
    finish(sc);
}

TEST(status_follows_a_job)
{
    vonk_context *sc = start(MASTER);
    vonk_set_job_group(sc, "watched", "a job to watch");
    vonk_job *job = submit_held(sc, 0);
    uint32_t id = vonk_job_id(job);
    vonk_stage_status stage;
    EVENTUALLY(vonk_get_stage_status(sc, 0, &stage) && stage.active_tasks == 1);
    assert_contains(stage.name, "test_jobs.c:");
    assert_int_equal(count_of(vonk_active_jobs(sc)), 1);
    assert_int_equal(count_of(vonk_active_stages(sc)), 1);
    mark("go", 0);
    assert_ends(job, VONK_OK, NULL);

    vonk_job_status status;
    assert_true(vonk_get_job_status(sc, id, &status));
    assert_int_equal(status.state, VONK_JOB_SUCCEEDED);
    assert_int_equal(count_of(status.stages), 1);
    assert_int_equal(completed_tasks(sc, 0), 1);
    assert_int_equal(count_of(vonk_active_jobs(sc)) + count_of(vonk_active_stages(sc)), 0);
    assert_int_equal(count_of(vonk_jobs_in_group(sc, "watched")), 1);
    assert_int_equal(count_of(vonk_jobs_in_group(sc, NULL)), 0);
    assert_false(vonk_get_job_status(sc, id + 1, &status));
    finish(sc);
}

TEST(status_forgets_old_jobs)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *rdd = vonk_range(sc, 0, 1, .partitions = 1);
    for (int i = 0; i < 1010; i++)
        counted(rdd);
    assert_int_equal(count_of(vonk_jobs_in_group(sc, NULL)), 1000);
    assert_false(vonk_get_stage_status(sc, 9, &(vonk_stage_status){0}));
    assert_true(vonk_get_stage_status(sc, 10, &(vonk_stage_status){0}));
    finish(sc);
}

VONK_FILTER(sees_the_property, int64_t, number)
{
    const char *value = vonk_task_property(call, "colour");
    return number >= 0 && value != NULL && strcmp(value, "red") == 0;
}

static void *read_colour(void *sc)
{
    vonk_set_local_property(sc, "other", "value");
    return (void *)vonk_local_property(sc, "colour");
}

TEST(properties_reach_tasks_but_not_other_threads)
{
    vonk_context *sc = start(MASTER);
    vonk_rdd *rdd = vonk_filter(vonk_range(sc, 0, 4), sees_the_property);
    vonk_set_local_property(sc, "colour", "red");
    assert_int_equal(counted(rdd), 4);
    pthread_t thread;
    void *seen;
    pthread_create(&thread, NULL, read_colour, sc);
    pthread_join(thread, &seen);
    assert_null(seen);
    assert_null(vonk_local_property(sc, "other"));
    vonk_set_local_property(sc, "colour", NULL);
    assert_int_equal(counted(rdd), 0);
    finish(sc);
}

TEST(tags_are_a_set)
{
    vonk_context *sc = start("local");
    const char *tags[] = {"a", " b c", "ab", "a", "d"};
    for (size_t i = 0; i < 5; i++)
        assert_done(vonk_add_job_tag(sc, tags[i]));
    assert_string_equal(vonk_local_property(sc, "spark.job.tags"), "a, b c,ab,d");
    assert_done(vonk_remove_job_tag(sc, "a"));
    assert_done(vonk_remove_job_tag(sc, "d"));
    assert_done(vonk_remove_job_tag(sc, "b"));
    assert_string_equal(vonk_local_property(sc, "spark.job.tags"), " b c,ab");
    assert_refused(vonk_add_job_tag(sc, "x,y"), VONK_EINVAL, "comma");
    assert_refused(vonk_add_job_tag(sc, ""), VONK_EINVAL, "empty");
    finish(sc);
}

VONK_MAP(int64_t, fail_twice, int64_t, number)
{
    if (vonk_task_of(call).attempt < 2) vonk_fail(call, "attempt %u", vonk_task_of(call).attempt);
    return number;
}

TEST(the_master_sets_the_number_of_attempts)
{
    const struct {
        const char *master, *last_error;
    } cases[] = {{"local[2]", "attempt 0"},
                 {"local[2,2]", "attempt 1"},
                 {"local[*, 3]", NULL},
                 {PROCESSES, NULL}};
    for (size_t i = 0; i < 4; i++) {
        vonk_context *sc = start(cases[i].master);
        vonk_rdd *rdd = vonk_map(vonk_range(sc, 0, 1, .partitions = 1), fail_twice);
        if (cases[i].last_error == NULL)
            assert_int_equal(counted(rdd), 1);
        else
            assert_refused(vonk_count(rdd, &(uint64_t){0}), VONK_ETASK, cases[i].last_error);
        finish(sc);
    }
}

TEST(large_results_arrive_up_to_the_limit)
{
    vonk_context *sc = start(MASTER, "spark.driver.maxResultSize", "10m");
    const int64_t *numbers;
    size_t count;
    assert_done(
        vonk_collect(vonk_range(sc, 0, 1000000, .partitions = 2), int64_t, &numbers, &count));
    assert_int_equal(count, 1000000);
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != (int64_t)i) fail_msg("record %zu is wrong", i);
    for (uint32_t partitions = 1; partitions <= 64; partitions *= 8)
        assert_refused(vonk_collect(vonk_range(sc, 0, 4000000, .partitions = partitions), int64_t,
                                    &numbers, &count),
                       VONK_ELIMIT, "spark.driver.maxResultSize");
    finish(sc);
}

VONK_MAP(int64_t, note_and_hold, int64_t, number)
{
    mark("started", number);
    await_mark(call, "end", number);
    return number;
}

/* The first job's third task and the second job's first compete for the slot that comes free. */
static void assert_next_task(const char *master, const char *mode, int64_t expected)
{
    vonk_context *sc = start(master, "spark.scheduler.mode", mode);
    vonk_job *first, *second;
    vonk_set_local_property(sc, "spark.scheduler.pool", "first");
    assert_done(vonk_submit_job(vonk_map(vonk_range(sc, 0, 3, .partitions = 3), note_and_hold),
                                int64_t, &first, .on_result = ignore));
    EVENTUALLY(is_marked("started", 0) && is_marked("started", 1));
    vonk_set_local_property(sc, "spark.scheduler.pool", "second");
    assert_done(vonk_submit_job(vonk_map(vonk_range(sc, 10, 11, .partitions = 1), note_and_hold),
                                int64_t, &second, .on_result = ignore));
    EVENTUALLY(count_of(vonk_active_stages(sc)) == 2);
    catch_up(sc);
    mark("end", 0);
    EVENTUALLY(is_marked("started", 2) || is_marked("started", 10));
    assert_true(is_marked("started", expected));
    vonk_job_free(first);
    vonk_job_free(second);
    finish(sc);
}

TEST(fifo_serves_the_older_job)
{
    assert_next_task(MASTER, "FIFO", 2);
}

TEST(fair_serves_the_pool_that_has_less)
{
    assert_next_task(MASTER, "FAIR", 10);
}

static void stall(void *user, const vonk_event *events, size_t count)
{
    while (!is_marked("go", 0))
        usleep(1000);
    tally_events(user, events, count);
}

TEST(a_stalled_listener_stalls_no_job_and_keeps_the_outline)
{
    vonk_context *sc = start(THREADS);
    tally seen = {0};
    vonk_add_listener(sc, stall, &seen);
    assert_int_equal(counted(vonk_range(sc, 0, 110000, .partitions = 110000)), 110000);
    mark("go", 0);
    vonk_remove_listener(sc, stall, &seen);
    counted(vonk_range(sc, 0, 1));
    finish(sc);
    assert_in_range(seen.events[VONK_TASK_END], 90000, 109999);
    assert_int_equal(seen.events[VONK_JOB_END], 1);
}

VONK_FILTER(can_take_sigterm, int64_t, number)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return number >= 0 && !sigismember(&blocked, SIGTERM);
}

TEST(commands_that_a_task_starts_can_be_signalled)
{
    vonk_context *sc = start(MASTER);
    assert_int_equal(counted(vonk_filter(vonk_range(sc, 0, 4), can_take_sigterm)), 4);
    finish(sc);
}

static vonk_rdd *another_rdd;

VONK_MAP(int64_t, run_an_action, int64_t, number)
{
    if (vonk_count(another_rdd, &(uint64_t){0}) != VONK_OK)
        vonk_fail(call, "%s", vonk_last_error()->message);
    return number;
}

TEST(an_action_inside_a_task_is_refused)
{
    vonk_context *sc = start("local");
    another_rdd = vonk_range(sc, 0, 1);
    assert_refused(vonk_count(vonk_map(another_rdd, run_an_action), &(uint64_t){0}), VONK_ETASK,
                   "inside a task");
    finish(sc);
}

TEST(parallelism_follows_the_cores_unless_it_is_set)
{
    const char *cases[][3] = {{"local", "1"},
                              {"local[3]", "3"},
                              {"local[3]", "7", "spark.default.parallelism"},
                              {"local-cluster[1,1,64]", "2"},
                              {"local-cluster[2, 3, 64]", "6"}};
    for (size_t i = 0; i < 5; i++) {
        vonk_context *sc = start(cases[i][0], cases[i][2], "7");
        assert_int_equal(vonk_default_parallelism(sc), strtol(cases[i][1], NULL, 10));
        finish(sc);
    }
}

TEST(bad_settings_are_named)
{
    const char *cases[][4] = {
        {"is not a master", "spark://host:7077"},
        {"is not a master", "local[2]x"},
        {"is not a master", "local[2*]"},
        {"is not a master", "local[2"},
        {"is not a master", ""},
        {"from 1 to", "local[0]"},
        {"1 attempt or more", "local[2,0]"},
        {"EXECUTORS,CORES,MIB", "local-cluster[2,1]"},
        {"EXECUTORS,CORES,MIB", "local-cluster[0,1,64]"},
        {"spark.task.cpus is 3", "local[2]", "spark.task.cpus", "3"},
        {"spark.task.maxFailures", "local", "spark.task.maxFailures", "many"},
        {"spark.rpc.message.maxSize", "local", "spark.rpc.message.maxSize", "4g"},
        {"spark.local.dir", "local", "spark.local.dir", "/dev/null/scratch"},
        {"allocation.file", "local", "spark.scheduler.allocation.file", "/dev/null/pools"},
        {"not a log level", "local", "spark.log.level", "LOUD"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        vonk_context *sc;
        assert_int_not_equal(try_start(&sc, cases[i][1], cases[i][2], cases[i][3]), VONK_OK);
        assert_contains(vonk_last_error()->message, cases[i][0]);
        assert_null(sc);
    }
}

int main(void)
{
    harness_enter();
    const struct CMUnitTest tests[] = {
        ON_BOTH(threads_run_jobs_at_once),
        ON_BOTH(every_one_of_many_short_tasks_runs_once),
        ON_BOTH(a_long_task_holds_back_no_task_or_report_queued_with_it),
        ON_BOTH(jobs_are_cancelled_by_id_group_and_tag),
        ON_BOTH(stopping_fails_running_and_later_jobs),
        ON_BOTH(status_follows_a_job),
        HARNESS_TEST(status_forgets_old_jobs),
        ON_BOTH(properties_reach_tasks_but_not_other_threads),
        HARNESS_TEST(tags_are_a_set),
        HARNESS_TEST(the_master_sets_the_number_of_attempts),
        ON_BOTH(large_results_arrive_up_to_the_limit),
        ON_BOTH(fifo_serves_the_older_job),
        ON_BOTH(fair_serves_the_pool_that_has_less),
        HARNESS_TEST(a_stalled_listener_stalls_no_job_and_keeps_the_outline),
        ON_BOTH(commands_that_a_task_starts_can_be_signalled),
        HARNESS_TEST(an_action_inside_a_task_is_refused),
        HARNESS_TEST(parallelism_follows_the_cores_unless_it_is_set),
        HARNESS_TEST(bad_settings_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
