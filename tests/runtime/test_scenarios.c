/* Scheduling cases that need real RDDs. The rest are told on a fake cluster, in tests/sched. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <vonk/files.h>

#include "base/file.h"
#include "data/memory.h"
#include "driver/jobs.h"
#include "executor/crash.h"
#include "harness.h"
#include "rdd/lineage.h"
#include "sched/sched.h"
#include "task/task.h"

VONK_PAIR(pair, int64_t, int64_t);

VONK_MAP(pair, by_last_digit, int64_t, number)
{
    return (pair){number % 10, number};
}

TEST(S09_a_job_whose_input_cannot_be_listed_fails_alone)
{
    vonk_context *sc = start(MASTER);
    vonk_job *other;
    assert_done(
        vonk_submit_job(vonk_map(vonk_range(sc, 0, 1, .partitions = 1), held), int64_t, &other));
    EVENTUALLY(is_marked("started", 0));
    assert_refused(vonk_count(vonk_text_file(sc, test_path("nowhere")), &(uint64_t){0}),
                   VONK_ENOENT, "nowhere");
    mark("go", 0);
    assert_done(vonk_job_wait(other, -1));
    vonk_job_free(other);
    assert_int_equal(counted(vonk_range(sc, 0, 10)), 10);
    finish(sc);
}

static uint32_t cached_partitions(vonk_context *sc, const vonk_rdd *rdd)
{
    vonk__cache_usage usage;
    vonk__context_cache_usage(sc, vonk_rdd_id(rdd), &usage);
    return usage.partitions;
}

TEST(D6_a_local_checkpoint_survives_the_loss_of_every_executor)
{
    vonk_context *sc = start(PROCESSES);
    vonk_rdd *pairs = vonk_map(vonk_range(sc, 0, 1000, .partitions = 4), by_last_digit);
    vonk_rdd *sums = vonk_values(vonk_reduce_by_key(pairs, vonk_sum, .partitions = 4));
    assert_ok(vonk__rdd_local_checkpoint(sums, &err));
    assert_int_equal(counted(sums), 10);
    assert_int_equal(cached_partitions(sc, sums), 4);
    assert_true(signal_executor(1, SIGKILL) && signal_executor(2, SIGKILL));
    EVENTUALLY(cached_partitions(sc, sums) == 0);

    int64_t total;
    assert_done(vonk_reduce(sums, vonk_sum, int64_t, &total));
    assert_int_equal(total, 499500);
    assert_int_equal(cached_partitions(sc, sums), 4);
    finish(sc);
}

VONK_MAP(int64_t, with_an_update, int64_t, number)
{
    vonk__buf_append(&((vonk_task *)vonk__crash_watched())->updates, "+", 1);
    return number;
}

static void add_sizes(void *total, vonk__span updates)
{
    *(size_t *)total += updates.size;
}

TEST(D4_a_shuffle_is_counted_even_if_nobody_waited_for_its_job)
{
    vonk_context *sc = start(MASTER);
    size_t total = 0;
    vonk__context_on_updates(sc, add_sizes, &total);
    vonk_rdd *numbers = vonk_map(vonk_range(sc, 0, 100, .partitions = 4), with_an_update);
    vonk_rdd *sums = vonk_reduce_by_key(vonk_map(numbers, by_last_digit), vonk_sum);
    vonk_job *job;
    assert_done(vonk_submit_job(sums, pair, &job));
    vonk__sched_counts counts;
    EVENTUALLY((vonk__context_count(sc, &counts), counts.jobs == 0));
    vonk_job_free(job);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(counted(sums), 10);
        assert_int_equal(total, 100);
    }
    finish(sc);
}

/* Change a byte in the middle of each scratch file that this process has open. */
static int damage_scratch_files(void)
{
    int damaged = 0;
    for (int fd = 0; fd < 256; fd++) {
        char link[32], path[PATH_MAX] = "", byte;
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        struct stat about;
        if (readlink(link, path, sizeof path - 1) < 0 ||
            strstr(path, test_path("scratch")) == NULL || fstat(fd, &about) != 0 ||
            pread(fd, &byte, 1, about.st_size / 2) != 1)
            continue;
        damaged += pwrite(fd, &(char){(char)~byte}, 1, about.st_size / 2) == 1;
    }
    return damaged;
}

TEST(a_damaged_block_is_computed_again_though_a_task_has_one_attempt)
{
    vonk_context *sc = start(THREADS);
    tally seen = {0};
    vonk_add_listener(sc, tally_events, &seen);
    vonk_rdd *numbers = vonk_persist(vonk_range(sc, 0, 100000, .partitions = 1), VONK_DISK_ONLY);
    assert_int_equal(counted(numbers), 100000);
    assert_true(damage_scratch_files() > 0);
    for (int i = 0; i < 2; i++) {
        int64_t total;
        assert_done(vonk_reduce(numbers, vonk_sum, int64_t, &total));
        assert_int_equal(total, 4999950000);
    }
    assert_int_equal(cached_partitions(sc, numbers), 1);
    finish(sc);
    assert_int_equal(seen.tasks[VONK_FAILED], 1);
}

TEST(pooled_memory_goes_back_after_the_last_context)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* Nothing is pooled. */
#endif
    enum { BYTES = 64 << 20 };
    vonk_context *sc = start(THREADS);
    vonk__region region;
    assert_ok(vonk__region_alloc(&region, BYTES, VONK__WORK, &err));
    void *pooled = region.data;
    vonk__region_free(&region);
    assert_int_equal(msync(pooled, BYTES, MS_ASYNC), 0);
    finish(sc);
    EVENTUALLY(msync(pooled, BYTES, MS_ASYNC) != 0);
}

TEST(an_event_log_without_room_keeps_the_outline)
{
    char *dir = vonk__strdup(test_path("logs"));
    vonk_context *sc = start(THREADS, "spark.eventLog.enabled", "true", "spark.eventLog.dir", dir,
                             "spark.scheduler.listenerbus.eventqueue.eventLog.capacity", "0");
    free(dir);
    const char *path = test_path("logs/%s", vonk_app_id(sc));
    assert_int_equal(counted(vonk_range(sc, 0, 10)), 10);
    finish(sc);
    vonk__buf log = {0};
    assert_ok(vonk__file_read(path, &log, &err));
    assert_contains(vonk__buf_text(&log), "SparkListenerJobEnd");
    assert_null(strstr(vonk__buf_text(&log), "SparkListenerTask"));
    vonk__buf_free(&log);
}

int main(void)
{
    harness_enter();
    const struct CMUnitTest tests[] = {
        ON_BOTH(S09_a_job_whose_input_cannot_be_listed_fails_alone),
        ON_BOTH(D4_a_shuffle_is_counted_even_if_nobody_waited_for_its_job),
        HARNESS_TEST(D6_a_local_checkpoint_survives_the_loss_of_every_executor),
        HARNESS_TEST(a_damaged_block_is_computed_again_though_a_task_has_one_attempt),
        HARNESS_TEST(pooled_memory_goes_back_after_the_last_context),
        HARNESS_TEST(an_event_log_without_room_keeps_the_outline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
