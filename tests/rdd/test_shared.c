/* Broadcasts, accumulators, barriers and shipped files, as a C function uses them. */
#include <stdio.h>

#include "data/memory.h"
#include "records.h"

VONK_LIST(texts, vonk_str);
VONK_LIST(integers, int64_t);
VONK_LIST(counters, vonk_accumulator);
VONK_STRUCT(naming, (bool, loud), (vonk_broadcast, names), (counters, by_name));

VONK_MAP(vonk_str, name_of, int64_t, x)
{
    naming given = vonk_captured(call, naming);
    texts names = vonk_broadcast_value(call, given.names, texts);
    if (names.count == 0) return VONK_STR("");
    vonk_accumulate(call, given.by_name.items[x % names.count], int64_t, 1);
    return names.items[x % names.count];
}

static integers table_of(vonk_call *call)
{
    return vonk_broadcast_value(call, vonk_captured(call, vonk_broadcast), integers);
}

VONK_MAP(int64_t, look_up, int64_t, x)
{
    integers table = table_of(call);
    return (size_t)x < table.count ? table.items[x] : -1;
}

VONK_MAP(uint64_t, address_of_table, int64_t, x)
{
    (void)x;
    return (uintptr_t)table_of(call).items;
}

VONK_REDUCE(int64_t, add_weighted, a, b)
{
    integers table = table_of(call);
    return a + b * (table.count > 0 ? table.items[0] : 0);
}

static vonk_accumulator global;

VONK_MAP(int64_t, use_the_global, int64_t, x)
{
    vonk_accumulate(call, global, int64_t, x);
    return x;
}

VONK_FOREACH(note_word, vonk_str, word)
{
    vonk_accumulate(call, vonk_captured(call, vonk_accumulator), vonk_str, word);
}

VONK_REDUCE(int64_t, add_and_count, a, b)
{
    vonk_accumulate(call, vonk_captured(call, vonk_accumulator), int64_t, 1);
    return a + b;
}

VONK_MAP(int64_t, fail_at_first, int64_t, x)
{
    if (x % 1000 == 999 && mark("failed", x)) vonk_fail(call, "try again");
    return x;
}

VONK_MAP(int64_t, end_an_executor, int64_t, x)
{
    if (mark("ended", 0)) _exit(1);
    return x;
}

VONK_MAP_PARTITIONS(vonk_str, greet_the_others, vonk_str)
{
    vonk_str name = VONK_STR("");
    (void)vonk_next(call, &name);
    if (!vonk_barrier(call)) return;
    const char *const *all =
        vonk_all_gather(call, vonk_format(call, "%.*s", VONK_STR_ARG(name)).data);
    for (; all != NULL && *all != NULL; all++)
        vonk_emit_copy(call, vonk_str_of(*all));
    int count = 0;
    for (all = vonk_barrier_addresses(call); all != NULL && *all != NULL; all++)
        count++;
    vonk_emit(call, vonk_format(call, "%d", count));
}

VONK_MAP(int64_t, read_shipped, vonk_str, name)
{
    const char *dir = vonk_shipped_dir(call);
    if (dir == NULL) return 0;
    FILE *file = fopen(vonk_format(call, "%s/%.*s", dir, VONK_STR_ARG(name)).data, "r");
    if (file == NULL) return -1;
    int first = fgetc(file);
    fclose(file);
    return first;
}

static vonk_broadcast squares(vonk_context *sc, size_t count)
{
    int64_t *items = test_malloc(count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = (int64_t)(i * i);
    vonk_broadcast table = vonk_broadcast_of(sc, integers, {items, count});
    test_free(items);
    return table;
}

TEST(handles_travel_anywhere_in_a_captured_value)
{
    vonk_context *sc = start(MASTER);
    vonk_str names[] = {VONK_STR("even"), VONK_STR("odd")};
    vonk_accumulator each[] = {vonk_counter(sc), vonk_counter(sc)};
    naming given = {true, vonk_broadcast_of(sc, texts, {names, 2}), {each, 2}};
    vonk_rdd *named =
        vonk_map(vonk_range(sc, 0, 5, .partitions = 4), vonk_with(name_of, naming, given));
    vonk_release(given.names);
    assert_holds(named, "even odd even odd even");
    assert_int_equal(total_of(each[0]), 3);
    vonk_release(each[0]);
    assert_int_equal(counted(named), 5);
    assert_int_equal(total_of(each[1]), 4);
    finish(sc);
}

TEST(a_large_broadcast_is_decoded_once_and_comes_back_after_unpersist)
{
    vonk_context *sc = start(MASTER);
    vonk_broadcast table = squares(sc, 500000);
    vonk_rdd *spread = vonk_range_by(sc, 0, 500000, 100000, .partitions = 5);
    const char *expected = "0 10000000000 40000000000 90000000000 160000000000";
    assert_holds(vonk_map(spread, vonk_with(look_up, vonk_broadcast, table)), expected);
    vonk_rdd *copies = vonk_map(vonk_range(sc, 0, 40, .partitions = 40),
                                vonk_with(address_of_table, vonk_broadcast, table));
    assert_in_range(counted(vonk_distinct(copies)), 1, count_of(vonk_executors(sc)));
    vonk_broadcast_unpersist(table);
    assert_holds(vonk_map(spread, vonk_with(look_up, vonk_broadcast, table)), expected);
    finish(sc);
}

TEST(a_broadcast_goes_with_the_last_rdd_that_captured_it)
{
    vonk_context *sc = start(THREADS);
    uint64_t before = vonk__memory_used();
    vonk_rdd *kept = NULL;
    VONK_SCOPE (sc) {
        kept = vonk_keep(vonk_map(vonk_range(sc, 3, 4),
                                  vonk_with(look_up, vonk_broadcast, squares(sc, 500000))));
    }
    assert_holds(kept, "9");
    assert_true(vonk__memory_used() > before + 4000000);
    vonk_release(kept);
    EVENTUALLY(vonk__memory_used() == before);
}

TEST(handles_work_where_a_reduction_ends_on_the_driver)
{
    vonk_context *sc = start(MASTER);
    vonk_rdd *few = vonk_range(sc, 1, 4, .partitions = 3);
    vonk_broadcast weight = vonk_broadcast_of(sc, integers, {(int64_t[]){10}, 1});
    vonk_accumulator additions = vonk_counter(sc);
    int64_t sum;
    assert_done(vonk_reduce(few, vonk_with(add_weighted, vonk_broadcast, weight), int64_t, &sum));
    assert_int_equal(sum, 51);
    assert_done(vonk_reduce(vonk_range(sc, 0, 100, .partitions = 3),
                            vonk_with(add_and_count, vonk_accumulator, additions), int64_t, &sum));
    assert_int_equal(total_of(additions), 99);
}

TEST(misused_handles_are_named)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *few = vonk_range(sc, 0, 3);
    global = vonk_counter(sc);
    assert_job_fails(vonk_map(few, use_the_global),
                     "an accumulator that vonk_with() did not give it");
    assert_job_fails(vonk_map(few, vonk_with(look_up, vonk_broadcast, NULL)), "did not give it");
    vonk_broadcast one = vonk_broadcast_of(sc, double, 1);
    assert_job_fails(vonk_map(few, vonk_with(look_up, vonk_broadcast, one)),
                     "a broadcast of float64 as one of list(int64)");
    assert_job_fails(vonk_map(few, vonk_with(counting, vonk_broadcast, one)), "did not give it");
    vonk_accumulator unmade = vonk_accumulator_of(sc, concatenate, int64_t, 0);
    assert_carries(vonk_map(few, vonk_with(counting, vonk_accumulator, unmade)), VONK_ETYPE,
                   "join_texts takes str");
    double real;
    assert_refused(vonk_accumulated(unmade, double, &real), VONK_ETYPE, "join_texts takes str");
    assert_refused(vonk_accumulated(global, double, &real), VONK_ETYPE, "the total is int64");
    vonk_accumulator full = vonk_accumulator_of(sc, vonk_sum, int64_t, INT64_MAX);
    counted(vonk_map(few, vonk_with(counting, vonk_accumulator, full)));
    assert_refused(vonk_accumulated(full, int64_t, &(int64_t){0}), VONK_ELIMIT, "does not fit");
}

TEST(an_accumulator_takes_any_type_in_partition_order)
{
    vonk_context *sc = start(MASTER);
    vonk_accumulator text = vonk_accumulator_of(sc, concatenate, vonk_str, VONK_STR(">"));
    assert_done(vonk_foreach(words_of(sc, "a b c d e f g", 3),
                             vonk_with(note_word, vonk_accumulator, text)));
    vonk_str total;
    assert_done(vonk_accumulated(text, vonk_str, &total));
    assert_records(vonk_str, &total, 1, ">abcdefg");
}

TEST(retried_tasks_count_once_and_failed_jobs_not_at_all)
{
    vonk_context *sc = start(strcmp(MASTER, THREADS) == 0 ? "local[2,4]" : MASTER);
    vonk_accumulator seen = vonk_counter(sc);
    vonk_rdd *many = vonk_map(vonk_range(sc, 0, 8000, .partitions = 4),
                              vonk_with(counting, vonk_accumulator, seen));
    assert_int_equal(counted(vonk_repartition(vonk_map(many, fail_at_first), 3)), 8000);
    assert_true(is_marked("failed", 7999));
    assert_int_equal(total_of(seen), 8000);
    assert_job_fails(vonk_map(many, vonk_with(failing_at, int64_t, 7999)), "unlucky");
    assert_int_equal(total_of(seen), 8000);
    finish(sc);
}

TEST(maps_that_are_lost_and_rerun_count_once)
{
    vonk_context *sc = start(PROCESSES);
    tally events = {0};
    vonk_add_listener(sc, tally_events, &events);
    vonk_accumulator seen = vonk_counter(sc);
    vonk_rdd *many = vonk_map(vonk_range(sc, 0, 8000, .partitions = 8),
                              vonk_with(counting, vonk_accumulator, seen));
    assert_int_equal(counted(vonk_map(vonk_repartition(many, 4), end_an_executor)), 8000);
    assert_int_equal(total_of(seen), 8000);
    finish(sc);
    assert_true(events.tasks[VONK_SUCCEEDED] > 8 + 4);
}

TEST(barrier_tasks_hear_from_each_other)
{
    vonk_context *sc = start(MASTER);
    vonk_rdd *names = words_of(sc, "ann bo", 2);
    assert_holds(vonk_map_partitions(names, greet_the_others, .barrier = true),
                 "ann bo 2 ann bo 2");
    assert_job_fails(vonk_map_partitions(names, greet_the_others), "barrier stage");
    finish(sc);
}

TEST(a_function_finds_shipped_files)
{
    vonk_context *sc = start(MASTER);
    FILE *file = fopen(test_path("note"), "w");
    assert_non_null(file);
    fputs("A", file);
    fclose(file);
    assert_done(vonk_add_file(sc, test_path("note")));
    assert_holds(vonk_map(words_of(sc, "note other", 2), read_shipped), "65 -1");
    finish(sc);
}

TEST(a_map_that_accumulates_runs_whole_in_the_job_that_samples_it)
{
    vonk_context *sc = start(THREADS);
    vonk_accumulator seen = vonk_counter(sc);
    vonk_sort(vonk_map(vonk_range(sc, 0, 8000, .partitions = 2),
                       vonk_with(counting, vonk_accumulator, seen)));
    assert_int_equal(total_of(seen), 8000);
}

int main(void)
{
    harness_enter();
    const struct CMUnitTest tests[] = {
        ON_BOTH(handles_travel_anywhere_in_a_captured_value),
        ON_BOTH(a_large_broadcast_is_decoded_once_and_comes_back_after_unpersist),
        HARNESS_TEST(a_broadcast_goes_with_the_last_rdd_that_captured_it),
        ON_BOTH(handles_work_where_a_reduction_ends_on_the_driver),
        HARNESS_TEST(misused_handles_are_named),
        ON_BOTH(an_accumulator_takes_any_type_in_partition_order),
        ON_BOTH(retried_tasks_count_once_and_failed_jobs_not_at_all),
        HARNESS_TEST(maps_that_are_lost_and_rerun_count_once),
        ON_BOTH(barrier_tasks_hear_from_each_other),
        ON_BOTH(a_function_finds_shipped_files),
        HARNESS_TEST(a_map_that_accumulates_runs_whole_in_the_job_that_samples_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
