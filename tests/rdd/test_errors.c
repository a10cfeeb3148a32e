/* Mistakes in a program, failures in its functions, and functions that are told to stop. */
#include <stdatomic.h>

#include "records.h"

#define HERE VONK__SITE(__LINE__)

static atomic_int set_up, torn_down;

VONK_MAP(int64_t, length_of, vonk_str, word)
{
    return (int64_t)word.size;
}

VONK_FLAT_MAP(int64_t, count_for_ever, int64_t, x)
{
    while (vonk_emit(call, x++)) {
    }
}

VONK_FLAT_MAP(int64_t, ignore_the_answer, int64_t, x)
{
    for (;;)
        vonk_emit(call, x++);
}

VONK_FLAT_MAP(int64_t, fail_after_three, int64_t, x)
{
    for (int i = 0; i < 3; i++)
        vonk_emit(call, x + i);
    vonk_fail(call, "no more");
    vonk_emit(call, -1);
}

VONK_MAP_PARTITIONS(int64_t, hold_a_resource, int64_t)
{
    set_up++;
    for (int64_t x; vonk_next(call, &x);)
        vonk_emit(call, x);
    torn_down++;
}

VONK_MAP(int64_t, parse, vonk_str, word)
{
    return vonk_to_int(call, word);
}

VONK_REDUCE(int64_t, refuse_to_add, a, b)
{
    vonk_fail(call, "will not add");
    return a + b;
}

TEST(a_mismatch_names_its_line_and_reaches_the_action)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *few = vonk_range(sc, 0, 5);
    const char *site;
    vonk_rdd *wrong = (site = HERE, vonk_map(few, length_of));
    assert_carries(wrong, VONK_ETYPE, site);
    assert_carries(wrong, VONK_ETYPE, "length_of takes str, but would be given int64");

    vonk_rdd *later[] = {
        vonk_glom(wrong),           vonk_distinct(wrong),       vonk_sort(wrong),
        vonk_subtract(few, wrong),  vonk_zip_with_index(wrong), vonk_intersection(wrong, few),
        vonk_sample(wrong, 0.5, 1), vonk_join(wrong, wrong),    vonk_union(few, wrong),
        vonk_cache(wrong),          vonk_zip(few, wrong),       vonk_local_checkpoint(wrong),
        vonk_coalesce(wrong, 1),    vonk_repartition(wrong, 2), vonk_cartesian(wrong, few)};
    uint64_t count = 1;
    for (size_t i = 0; i < sizeof later / sizeof *later; i++)
        assert_refused(vonk_count(later[i], &count), VONK_ETYPE, site);
    assert_int_equal(count, 0);

    const int64_t *found;
    size_t size;
    int64_t x = 0;
    assert_refused(vonk_top(wrong, 1, int64_t, &found, &size), VONK_ETYPE, site);
    assert_refused(vonk_take_sample(wrong, 1, 1, int64_t, &found, &size), VONK_ETYPE, site);
    assert_refused(vonk_lookup(wrong, int64_t, &x, int64_t, &found, &size), VONK_ETYPE, site);
    assert_refused(vonk_fold(wrong, int64_t, &x, vonk_sum, &x), VONK_ETYPE, site);
    assert_refused(vonk_stats(wrong, &(vonk_statistics){0}), VONK_ETYPE, site);
    assert_refused(vonk_count_approx_distinct(wrong, 0.1, &count), VONK_ETYPE, site);
    assert_refused(vonk_foreach(wrong, count_for_ever), VONK_ETYPE, site);
}

TEST(mistakes_say_what_was_expected)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *few = vonk_range(sc, 0, 5), *words = words_of(sc, "a b", 3);
    vonk_rdd *pairs = vonk_zip_with_index(few), *other_pairs = vonk_zip_with_index(words);
    assert_carries(vonk_map(few, NULL), VONK_EINVAL, "the function is NULL");
    assert_carries(vonk_map(few, count_for_ever), VONK_ETYPE, "VONK_MAP or VONK_FILTER");
    assert_carries(vonk_filter(words, length_of), VONK_ETYPE, "must give bool");
    assert_carries(vonk_group_by_key(few), VONK_ETYPE, "needs pairs");
    assert_carries(vonk_join(pairs, other_pairs), VONK_ETYPE, "int64 and another of type str");
    assert_carries(vonk_union(few, words), VONK_ETYPE, "int64 and another str");
    assert_carries(vonk_subtract(few, words), VONK_ETYPE, "int64 and another str");
    assert_carries(vonk_zip(few, words), VONK_EINVAL, "partitions");
    assert_carries(vonk_repartition(few, 0), VONK_EINVAL, "a partition or more");
    assert_carries(vonk_range(sc, 0, 1, .partitions = 1 << 30), VONK_ELIMIT, "partitions");
    assert_carries(vonk_persist(vonk_cache(few), VONK_DISK_ONLY), VONK_EINVAL,
                   "another storage level");
    vonk_str word;
    assert_refused(vonk_reduce(words, vonk_sum, vonk_str, &word), VONK_ETYPE, "cannot add");
    assert_refused(vonk_first(few, vonk_str, &word), VONK_ETYPE,
                   "asked for str, but the result is int64");
}

TEST(a_functions_failure_names_it_and_leaves_the_context_usable)
{
    vonk_context *sc = start(MASTER);
    vonk_rdd *many = vonk_range(sc, 0, 5000);
    const char *site;
    vonk_rdd *failing = (site = HERE, vonk_map(many, vonk_with(failing_at, int64_t, 4321)));
    assert_job_fails(failing, "4321 is unlucky");
    assert_contains(vonk_last_error()->message, site);
    assert_contains(vonk_last_error()->message, "fail_at");
    assert_job_fails(vonk_sort(failing), "4321 is unlucky");
    assert_job_fails(vonk_zip_with_index(failing), "4321 is unlucky");
    vonk_rdd *gathered =
        vonk_repartition(failing, 2); /* So that the first job meets the failure. */
    assert_carries(vonk_sort(gathered), VONK_ETASK, "4321 is unlucky");
    assert_carries(vonk_zip_with_index(gathered), VONK_ETASK, "4321 is unlucky");
    assert_job_fails(vonk_map(many, failing_at), "vonk_with() gave it nothing");
    assert_job_fails(vonk_map(many, vonk_with(failing_at, double, 1)), "gave it float64");
    assert_job_fails(vonk_map(words_of(sc, "1 2x", 1), parse), "2x");
    int64_t sum;
    assert_refused(vonk_reduce(vonk_range(sc, 0, 2, .partitions = 2), refuse_to_add, int64_t, &sum),
                   VONK_EUSER, "will not add");
    assert_refused(vonk_reduce(vonk_range(sc, INT64_MAX - 9, INT64_MAX), vonk_sum, int64_t, &sum),
                   VONK_ETASK, "does not fit in int64");
    assert_int_equal(counted(many), 5000);
    finish(sc);
}

TEST(take_stops_an_endless_function)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *one = vonk_range(sc, 7, 8, .partitions = 1);
    vonk_rdd *endless[] = {vonk_flat_map(one, count_for_ever),
                           vonk_flat_map(one, ignore_the_answer),
                           vonk_flat_map(vonk_flat_map(one, count_for_ever), count_for_ever)};
    for (size_t i = 0; i < 3; i++) {
        const int64_t *found;
        size_t count;
        assert_done(vonk_take(endless[i], 3000, int64_t, &found, &count));
        assert_int_equal(count, 3000);
        assert_int_equal(found[2999], 3006);
    }
}

TEST(take_ignores_a_failure_beyond_its_last_record)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *many = vonk_range(sc, 0, 100, .partitions = 10);
    const int64_t *found;
    size_t count;
    for (int64_t unlucky = 1; unlucky < 100; unlucky += 7) {
        vonk_rdd *failing = vonk_map(many, vonk_with(failing_at, int64_t, unlucky));
        assert_done(vonk_take(failing, unlucky, int64_t, &found, &count));
        assert_int_equal(count, unlucky);
        assert_refused(vonk_take(failing, unlucky + 1, int64_t, &found, &count), VONK_ETASK,
                       "unlucky");
        assert_int_equal(count, 0);
    }
    vonk_rdd *emitting = vonk_flat_map(many, fail_after_three);
    assert_done(vonk_take(emitting, 3, int64_t, &found, &count));
    assert_records(int64_t, found, count, "0 1 2");
    assert_refused(vonk_take(emitting, 4, int64_t, &found, &count), VONK_ETASK, "no more");
}

TEST(tear_down_runs_however_a_task_ends)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *many = vonk_range(sc, 0, 9000, .partitions = 1);
    const vonk_fn *failing = vonk_with(failing_at, int64_t, 5000);
    int64_t first;
    assert_done(vonk_first(vonk_map_partitions(many, hold_a_resource), int64_t, &first));
    assert_job_fails(vonk_map_partitions(vonk_map(many, failing), hold_a_resource), "unlucky");
    assert_job_fails(vonk_map(vonk_map_partitions(many, hold_a_resource), failing), "unlucky");
    finish(sc);
    assert_true(set_up >= 3);
    assert_int_equal(torn_down, set_up);
}

int main(void)
{
    harness_enter();
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_mismatch_names_its_line_and_reaches_the_action),
        HARNESS_TEST(mistakes_say_what_was_expected),
        ON_BOTH(a_functions_failure_names_it_and_leaves_the_context_usable),
        HARNESS_TEST(take_stops_an_endless_function),
        HARNESS_TEST(take_ignores_a_failure_beyond_its_last_record),
        HARNESS_TEST(tear_down_runs_however_a_task_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
