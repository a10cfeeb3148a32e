/* Jobs that spill, while allocations and file calls fail or an executor is lost. */
#include <signal.h>

#include "base/fault.h"
#include "data/memory.h"
#include "driver/jobs.h"
#include "records.h"

VONK_LIST(integers, int64_t);
VONK_PAIR(word_group, vonk_str, integers);
VONK_PAIR(real_sum, int64_t, double);

VONK_MAP(word_count, spell, int64_t, x)
{
    int64_t keys = vonk_captured(call, int64_t);
    return (word_count){vonk_format(call, "a key of some length: %d", (int)(x * 7919 % keys)), x};
}

VONK_FLAT_MAP(word_count, ungroup, word_group, group)
{
    VONK_EACH (value, group.value)
        vonk_emit_copy(call, (word_count){group.key, *value});
}

VONK_MAP(int64_t, first_of, numbers, both)
{
    return both.key;
}

VONK_STRUCT(helpers, (vonk_broadcast, table), (vonk_accumulator, seen));

VONK_MAP(int64_t, use_helpers, int64_t, x)
{
    helpers given = vonk_captured(call, helpers);
    vonk_accumulate(call, given.seen, int64_t, 1);
    return x + vonk_broadcast_value(call, given.table, int64_t);
}

enum { RECORDS = 3000, SUM = RECORDS * (RECORDS - 1) / 2 };

static vonk_rdd *words(vonk_context *sc)
{
    return vonk_map(vonk_range(sc, 0, RECORDS, .partitions = 1),
                    vonk_with(spell, int64_t, RECORDS));
}

static vonk_status check_sum(vonk_rdd *pairs)
{
    int64_t sum;
    VONK__TRY(vonk_reduce(vonk_values(pairs), vonk_sum, int64_t, &sum));
    assert_int_equal(sum, SUM);
    return VONK_OK;
}

static vonk_status reducing(vonk_context *sc)
{
    return check_sum(vonk_reduce_by_key(words(sc), vonk_sum));
}

static vonk_status grouping(vonk_context *sc)
{
    return check_sum(vonk_flat_map(vonk_group_by_key(words(sc)), ungroup));
}

static vonk_status joining(vonk_context *sc)
{
    vonk_rdd *pairs = vonk_persist(vonk_partition_by(words(sc)), VONK_DISK_ONLY);
    return check_sum(vonk_map_values(vonk_join(pairs, pairs), first_of));
}

static vonk_status sorting(vonk_context *sc)
{
    const word_count *found;
    size_t count;
    VONK__TRY(
        vonk_collect(vonk_sort_by_key(words(sc), .partitions = 2), word_count, &found, &count));
    assert_int_equal(count, RECORDS);
    assert_records(vonk_str, &found[count - 1].key, 1, "a key of some length: 999");
    return VONK_OK;
}

static vonk_status sharing(vonk_context *sc)
{
    helpers given = {vonk_broadcast_of(sc, int64_t, 5), vonk_counter(sc)};
    vonk_rdd *rdd = vonk_map(vonk_range(sc, 0, RECORDS), vonk_with(use_helpers, helpers, given));
    const int64_t *found;
    size_t count;
    VONK__TRY(vonk_top(vonk_sample(rdd, 1, 0), 2, int64_t, &found, &count));
    assert_records(int64_t, found, count, "3004 3003");
    int64_t seen;
    VONK__TRY(vonk_accumulated(given.seen, int64_t, &seen));
    assert_int_equal(seen, RECORDS);
    return VONK_OK;
}

static vonk_status pairing(vonk_context *sc)
{
    vonk_rdd *few = vonk_cache(placed_words(sc, "a b c", 2));
    const int64_t *found;
    size_t count;
    VONK__TRY(vonk_lookup(few, vonk_str, &VONK_STR("c"), int64_t, &found, &count));
    assert_records(int64_t, found, count, "2");
    uint64_t total;
    VONK__TRY(vonk_count(vonk_cartesian(vonk_glom(few), vonk_zip(few, few)), &total));
    assert_int_equal(total, 6);
    return VONK_OK;
}

typedef vonk_status job(vonk_context *sc);

/* Fail each point in turn, until a run meets no fault. Returns the number of points. */
static int64_t sweep(vonk_context *sc, job *run, vonk__fault_kind kind, bool lasting)
{
    uint64_t before = vonk__memory_used();
    for (int64_t skip = 0;; skip++) {
        vonk_status status = VONK_OK;
        vonk__fault_arm(kind, skip, lasting);
        VONK_SCOPE (sc) {
            status = run(sc);
        }
        bool met = vonk__fault_disarm();
        const char *message = vonk_last_error()->message;
        if (status != VONK_OK &&
            !(met && strstr(message, kind == VONK__FAULT_IO ? "scratch" : "memory")))
            fail_msg("after %ld points: %s", skip, message);
        /* This also wakes the driver's loop, which would free the shuffles only a little later. */
        assert_int_equal(count_rollbacks(sc), 0);
        EVENTUALLY(vonk__memory_used() == before);
        if (!met) return skip;
    }
}

/* One thread, so that the points come in the same order each time. */
static void sweep_all(vonk__fault_kind kind, const char *budget)
{
    static job *const jobs[] = {reducing, grouping, joining, sorting, sharing, pairing};
    vonk_context *sc = start("local[1]", "vonk.operator.memory", "64k", "spark.driver.memory",
                             budget, "spark.log.level", "OFF");
    int64_t points = 0;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        points += sweep(sc, jobs[i], kind, false) + sweep(sc, jobs[i], kind, true);
    print_message("%ld faults\n", points);
    assert_true(points > 100);
    finish(sc);
}

TEST(any_allocation_may_fail)
{
    sweep_all(VONK__FAULT_MEMORY, "64m");
}

TEST(any_file_call_may_fail)
{
    sweep_all(VONK__FAULT_IO, "1m");
}

VONK_MAP(real_sum, with_reciprocal, word_count, pair)
{
    return (real_sum){pair.value % 5000, 1.0 / (double)(pair.value + 1)};
}

VONK_MAP(real_sum, end_an_executor, real_sum, sum)
{
    if (vonk_captured(call, bool) && vonk_task_of(call).partition == 2 && mark("ended", 0))
        raise(SIGKILL);
    return sum;
}

/* Every step's output depends on the order of its input, down to the sums' last bits. */
static const real_sum *fragile_sums(vonk_context *sc, bool loses_executor)
{
    vonk_rdd *rdd =
        vonk_map(vonk_range(sc, 0, 60000, .partitions = 6), vonk_with(spell, int64_t, 20000));
    rdd = vonk_flat_map(vonk_group_by_key(vonk_repartition(rdd, 4)), ungroup);
    rdd = vonk_map_values(vonk_join(rdd, vonk_reduce_by_key(rdd, vonk_sum)), first_of);
    rdd = vonk_reduce_by_key(vonk_map(vonk_sort_by_key(rdd), with_reciprocal), vonk_sum);
    const real_sum *sums;
    size_t count;
    assert_done(vonk_collect(vonk_map(rdd, vonk_with(end_an_executor, bool, loses_executor)),
                             real_sum, &sums, &count));
    assert_int_equal(count, 5000);
    return sums;
}

TEST(a_job_that_spills_and_loses_an_executor_is_not_rolled_back)
{
    vonk_context *sc = start("local-cluster[2,1,4]", "vonk.operator.memory", "64k");
    uint64_t spilled = 0;
    tally calm = {0}, rough = {0};
    vonk_add_listener(sc, add_spills, &spilled);
    vonk_add_listener(sc, tally_events, &calm);
    const real_sum *expected = fragile_sums(sc, false);
    vonk_remove_listener(sc, tally_events, &calm);
    vonk_add_listener(sc, tally_events, &rough);
    assert_memory_equal(fragile_sums(sc, true), expected, 5000 * sizeof *expected);
    assert_int_equal(count_rollbacks(sc), 0);
    finish(sc);
    assert_true(spilled > 0);
    assert_true(rough.tasks[VONK_EXECUTOR_LOST] > 0);
    assert_true(rough.tasks[VONK_SUCCEEDED] > calm.tasks[VONK_SUCCEEDED]);
}

VONK_MAP(int64_t, differ_each_time, int64_t, x)
{
    return x + (int64_t)vonk_task_of(call).task * 1000;
}

TEST(an_iterator_does_not_mix_records_from_both_sides_of_a_rollback)
{
    vonk_context *sc = start("local-cluster[1,1,64]");
    vonk_rdd *rdd = vonk_repartition(vonk_map(vonk_range(sc, 0, 2), differ_each_time), 2);
    vonk_iterator *records = vonk_iterate(rdd, int64_t);
    assert_non_null(vonk_iterator_next(records));
    vonk_ids executors = vonk_executors(sc);
    assert_true(signal_executor(executors.ids[0], SIGKILL));
    free(executors.ids);
    while (vonk_iterator_next(records) != NULL) {
    }
    assert_refused(vonk_iterator_close(records), VONK_ETASK, "came out differently");
    finish(sc);
}

TEST(an_iterator_goes_on_after_the_rollback_of_another_rdd)
{
    vonk_context *sc = start("local-cluster[1,1,64]");
    vonk_rdd *other = vonk_repartition(vonk_map(vonk_range(sc, 0, 2), differ_each_time), 2);
    assert_int_equal(counted(other), 2);
    vonk_iterator *records = vonk_iterate(vonk_repartition(vonk_range(sc, 0, 100), 4), int64_t);
    int64_t total = *(const int64_t *)vonk_iterator_next(records);
    assert_true(signal_executor(1, SIGKILL));
    EVENTUALLY(executor_pid(2) != 0);
    assert_int_equal(counted(other), 2);
    assert_true(count_rollbacks(sc) > 0);
    for (const int64_t *x; (x = vonk_iterator_next(records)) != NULL;)
        total += *x;
    assert_done(vonk_iterator_close(records));
    assert_int_equal(total, 4950);
    finish(sc);
}

int main(void)
{
    harness_enter();
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(any_allocation_may_fail),
        HARNESS_TEST(any_file_call_may_fail),
        HARNESS_TEST(a_job_that_spills_and_loses_an_executor_is_not_rolled_back),
        HARNESS_TEST(an_iterator_does_not_mix_records_from_both_sides_of_a_rollback),
        HARNESS_TEST(an_iterator_goes_on_after_the_rollback_of_another_rdd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
