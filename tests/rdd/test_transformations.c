/* What each transformation means, on inputs small enough to spell out. */
#include <math.h>
#include <stdatomic.h>

#include "data/memory.h"
#include "records.h"

VONK_PAIR(share, int64_t, double);

VONK_MAP(int64_t, scale, int64_t, x)
{
    return x * vonk_captured(call, int64_t);
}

VONK_FILTER(is_odd, int64_t, x)
{
    return x % 2 != 0;
}

VONK_FLAT_MAP(int64_t, count_up_to, int64_t, x)
{
    for (int64_t i = 0; i < x; i++)
        if (!vonk_emit(call, i)) return;
}

VONK_MAP_PARTITIONS(vonk_str, bracket, int64_t)
{
    vonk_emit(call, vonk_format(call, "<%u", vonk_task_of(call).partition));
    for (int64_t x; vonk_next(call, &x);)
        vonk_emit_copy(call, (vonk_str){(char[]){(char)('a' + x)}, 1});
    vonk_emit(call, VONK_STR(">"));
}

VONK_MAP(int64_t, length_of, vonk_str, word)
{
    return (int64_t)word.size;
}

VONK_MAP(vonk_str, as_text, int64_t, x)
{
    return vonk_format(call, "%d", (int)x);
}

VONK_FOLD(vonk_str, append_number, text, int64_t, x)
{
    return vonk_format(call, "%.*s%d", VONK_STR_ARG(text), (int)x);
}

static atomic_int calls;

VONK_MAP(int64_t, negate_and_count, int64_t, x)
{
    calls++;
    return -x;
}

VONK_MAP_PARTITIONS(int64_t, size_of, int64_t)
{
    int64_t size = 0;
    for (int64_t x; vonk_next(call, &x);)
        size++;
    vonk_emit(call, size);
}

VONK_MAP(vonk_str, format_after_a_full_region, int64_t, x)
{
    enum { REGION = 64 << 10 };
    memset(vonk_alloc(call, REGION), '?', REGION);
    return vonk_format(call, "%d", (int)x);
}

TEST(sources_spread_records_evenly)
{
    vonk_context *sc = start(THREADS);
    assert_holds(vonk_glom(vonk_range(sc, 0, 5, .partitions = 3)), "[0] [1,2] [3,4]");
    assert_holds(vonk_range_by(sc, 10, 0, -4), "10 6 2");
    assert_holds(vonk_range_by(sc, INT64_MAX - 1, INT64_MAX, 5), "9223372036854775806");
    assert_holds(vonk_range(sc, 3, 3), "");
    assert_holds(vonk_glom(words_of(sc, "a b", 4)), "[] [a] [] [b]");
    assert_carries(vonk_range_by(sc, 0, 5, 0), VONK_EINVAL, "the step is 0");
}

TEST(functions_see_each_record_in_order)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *few = vonk_range(sc, 0, 4, .partitions = 2);
    assert_holds(vonk_map(few, vonk_with(scale, int64_t, -2)), "0 -2 -4 -6");
    assert_holds(vonk_filter(few, is_odd), "1 3");
    assert_holds(vonk_flat_map(few, count_up_to), "0 0 1 0 1 2");
    assert_holds(vonk_map_partitions(few, bracket), "<0 a b > <1 c d >");
    assert_holds(vonk_map_partitions(vonk_range(sc, 0, 0, .partitions = 1), bracket), "<0 >");
    assert_holds(vonk_key_by(words_of(sc, "to be or", 2), length_of), "(2,to) (2,be) (2,or)");
    vonk_rdd *pairs = placed_words(sc, "a b c", 2);
    assert_holds(vonk_keys(pairs), "a b c");
    assert_holds(vonk_values(pairs), "0 1 2");
    assert_holds(vonk_map_values(pairs, vonk_with(scale, int64_t, 3)), "(a,0) (b,3) (c,6)");
    assert_holds(vonk_flat_map_values(pairs, count_up_to), "(b,0) (c,0) (c,1)");
}

TEST(a_keys_values_are_combined_in_order)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *pairs = placed_words(sc, "a b a a c b a", 3);
    assert_holds_sorted(vonk_reduce_by_key(pairs, vonk_sum), "(a,11) (b,6) (c,4)");
    assert_holds_sorted(vonk_reduce_by_key(pairs, vonk_least), "(a,0) (b,1) (c,4)");
    assert_holds_sorted(vonk_fold_by_key(pairs, int64_t, &(int64_t){5}, vonk_greatest),
                        "(a,6) (b,5) (c,5)");
    const char *spelled = "(a,0236) (b,15) (c,4)";
    assert_holds_sorted(vonk_reduce_by_key(vonk_map_values(pairs, as_text), concatenate), spelled);
    assert_holds_sorted(vonk_combine_by_key(pairs, as_text, append_number, concatenate), spelled);
    assert_holds_sorted(
        vonk_aggregate_by_key(pairs, vonk_str, &VONK_STR(""), append_number, concatenate), spelled);
    assert_holds_sorted(vonk_group_by_key(pairs), "(a,[0,2,3,6]) (b,[1,5]) (c,[4])");
}

TEST(joins_pair_every_match)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *a = placed_words(sc, "x y x", 2), *b = placed_words(sc, "x z x", 3);
#define MATCHES(left, right)                                       \
    "(x,(" left("0") "," right("0") ")) (x,(" left("0") "," right( \
        "2") ")) "                                                 \
             "(x,(" left("2") "," right("0") ")) (x,(" left("2") "," right("2") "))"
#define BARE(value) value
#define SOME(value) "Some(" value ")"
    assert_holds_sorted(vonk_join(a, b), MATCHES(BARE, BARE));
    assert_holds_sorted(vonk_left_outer_join(a, b), MATCHES(BARE, SOME) " (y,(1,None))");
    assert_holds_sorted(vonk_right_outer_join(a, b), MATCHES(SOME, BARE) " (z,(None,1))");
    assert_holds_sorted(vonk_full_outer_join(a, b),
                        MATCHES(SOME, SOME) " (y,(Some(1),None)) (z,(None,Some(1)))");
    assert_holds_sorted(vonk_cogroup(a, b), "(x,([0,2],[0,2])) (y,([1],[])) (z,([],[1]))");
    assert_holds(vonk_subtract_by_key(a, b), "(y,1)");
}

TEST(sets_compare_whole_records)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *a = words_of(sc, "a b b c c d", 3), *b = words_of(sc, "c c d e", 2);
    assert_holds_sorted(vonk_distinct(a), "a b c d");
    assert_holds_sorted(vonk_intersection(a, b), "c d");
    assert_holds_sorted(vonk_subtract(a, b), "a b b");
    assert_holds(vonk_union(a, b), "a b b c c d c c d e");
    assert_holds(vonk_intersection(a, words_of(sc, "", 1)), "");
    assert_int_equal(vonk_partition_count(vonk_intersection(a, b, .partitions = 7)), 7);
    double reals[] = {NAN, -NAN, 0.0, -0.0, 1};
    assert_holds_sorted(vonk_distinct(vonk_parallelize(sc, double, reals, 5)), "0.0 1.0 NaN");
}

TEST(sorting_is_stable)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *words = words_of(sc, "pear fig apple kiwi fig date", 3);
    assert_holds(vonk_sort(words), "apple date fig fig kiwi pear");
    assert_holds(vonk_sort_by(words, length_of), "fig fig pear kiwi date apple");
    assert_holds(vonk_sort_by(words, length_of, .descending = true),
                 "apple pear kiwi date fig fig");
    assert_holds(vonk_sort_by_key(vonk_zip_with_index(words), .partitions = 2),
                 "(apple,2) (date,5) (fig,1) (fig,4) (kiwi,3) (pear,0)");
    assert_holds(vonk_glom(vonk_keys(vonk_repartition_and_sort(
                     vonk_zip_with_index(words), .partitions = 2, .partition_by = length_of))),
                 "[date,kiwi,pear] [apple,fig,fig]");
    double reals[] = {NAN, 1, -INFINITY, -1};
    assert_holds(vonk_sort(vonk_parallelize(sc, double, reals, 4)), "-Infinity -1.0 1.0 NaN");
    assert_holds(vonk_sort(words_of(sc, "", 3)), "");
}

TEST(partitions_are_rearranged)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *few = vonk_range(sc, 0, 6, .partitions = 3);
    assert_holds(vonk_glom(vonk_coalesce(few, 2)), "[0,1] [2,3,4,5]");
    assert_int_equal(vonk_partition_count(vonk_coalesce(few, 9)), 3);
    assert_holds(vonk_glom(vonk_repartition(vonk_coalesce(few, 1), 3)), "[0,3] [1,4] [2,5]");
    assert_holds(vonk_zip(vonk_range(sc, 7, 10, .partitions = 2), words_of(sc, "a b c", 2)),
                 "(7,a) (8,b) (9,c)");
    assert_job_fails(vonk_zip(few, vonk_range(sc, 0, 7, .partitions = 3)), "zip");
    assert_holds_sorted(vonk_cartesian(words_of(sc, "a b", 2), vonk_range(sc, 0, 2)),
                        "(a,0) (a,1) (b,0) (b,1)");
    vonk_rdd *words = words_of(sc, "a b c d e", 3);
    assert_holds(vonk_zip_with_index(words), "(a,0) (b,1) (c,2) (d,3) (e,4)");
    assert_holds(vonk_zip_with_unique_id(words), "(a,0) (b,1) (c,4) (d,2) (e,5)");
}

static size_t shuffles_behind(vonk_rdd *rdd)
{
    char *text = vonk_lineage(rdd);
    size_t count = 0;
    for (const char *at = text; *at != '\0'; at++)
        count += at[0] == '+' && at[1] == '-';
    free(text);
    return count;
}

TEST(what_is_partitioned_is_not_shuffled_again)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *pairs = vonk_partition_by(placed_words(sc, "a b a", 2), .partitions = 3);
    vonk_rdd *kept = vonk_sample(vonk_map_values(pairs, vonk_with(scale, int64_t, 1)), 1, 0);
    vonk_rdd *joined = vonk_join(vonk_reduce_by_key(kept, vonk_sum), pairs);
    assert_int_equal(shuffles_behind(joined), 1);
    assert_holds_sorted(joined, "(a,(2,0)) (a,(2,2)) (b,(1,1))");
    assert_int_equal(shuffles_behind(vonk_group_by_key(pairs, .partitions = 4)), 2);
    assert_int_equal(shuffles_behind(vonk_intersection(vonk_range(sc, 0, 3), vonk_range(sc, 0, 3))),
                     2);
}

TEST(the_lineage_shows_stages_names_and_levels)
{
    vonk_context *sc = start(THREADS);
    const vonk_options here = {"here", .partitions = 2};
    vonk_rdd *source = vonk_set_name(vonk_rdd_range(sc, 0, 9, 1, &here), "digits");
    vonk_rdd *both =
        vonk_rdd_union((vonk_rdd *[]){vonk_local_checkpoint(source), source}, 2, &here);
    char *text = vonk_lineage(vonk_rdd_filter(vonk_rdd_repartition(both, &here), is_odd, &here));
    assert_string_equal(text, "(2) filter[3] at here\n"
                              " |  repartition[2] at here\n"
                              " +-(4) union[1] at here\n"
                              "    |  digits[0] at here [memory and disk]\n"
                              "    |  digits[0] at here [memory and disk] (as above)");
    free(text);
}

/* The bounds on sizes are about five standard deviations. */
TEST(samples_have_the_expected_size_and_follow_the_seed)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *many = vonk_range(sc, 0, 100000, .partitions = 4);
    vonk_rdd *tenth = vonk_sample(many, 0.1, 7);
    assert_near(counted(tenth), 10000, 500);
    assert_int_equal(counted(vonk_distinct(tenth)), counted(tenth));
    assert_int_equal(counted(vonk_subtract(tenth, vonk_sample(many, 0.1, 7))), 0);
    assert_near(counted(vonk_intersection(tenth, vonk_sample(many, 0.1, 8))), 1000, 160);
    assert_int_equal(counted(vonk_sample(many, 0, 1)), 0);
    assert_int_equal(counted(vonk_sample(many, 1, 1)), 100000);

    vonk_rdd *twice = vonk_sample_with_replacement(many, 2, 7);
    assert_near(counted(twice), 200000, 2300);
    assert_near(counted(vonk_distinct(twice)), 100000 * (1 - exp(-2)), 550);
    assert_near(counted(vonk_sample_with_replacement(vonk_range(sc, 0, 2), 5000, 1)), 10000, 500);
    assert_int_equal(counted(vonk_sample_with_replacement(many, 0, 1)), 0);
    assert_carries(vonk_sample(many, 1.5, 1), VONK_EINVAL, "from 0 to 1, but is 1.5");
    assert_carries(vonk_sample_with_replacement(many, NAN, 1), VONK_EINVAL, "finite");
}

TEST(each_key_is_sampled_at_its_own_rate)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *pairs = vonk_map(vonk_range(sc, 0, 30000), vonk_with(by_remainder, int64_t, 3));
    share fractions[] = {{0, 0}, {1, 0.5}, {2, 1}};
    const numbers *counts;
    size_t count;
    assert_done(
        vonk_count_by_key(vonk_sort_by_key(vonk_sample_by_key(pairs, share, fractions, 3, 1)),
                          numbers, &counts, &count));
    assert_int_equal(count, 2);
    assert_near(counts[0].value, 5000, 250);
    assert_int_equal(counts[1].value, 10000);
    fractions[2].value = 3;
    assert_near(counted(vonk_sample_by_key_with_replacement(pairs, share, fractions, 3, 1)), 35000,
                950);
    assert_carries(vonk_sample_by_key(pairs, share, fractions, 3, 1), VONK_EINVAL, "but is 3");
    assert_job_fails(vonk_sample_by_key(pairs, share, fractions, 2, 1),
                     "no fraction for the key 2");
    assert_job_fails(vonk_sample_by_key(pairs, share, NULL, 0, 1), "no fraction for the key");
    assert_carries(vonk_sample_by_key(pairs, numbers, NULL, 0, 1), VONK_ETYPE, "(int64, float64)");
}

TEST(a_random_split_puts_each_record_in_one_part)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *many = vonk_range(sc, 0, 40000, .partitions = 3), *parts[3];
    double weights[] = {3, 0, 1};
    vonk_random_split(many, weights, 3, 5, parts);
    assert_near(counted(parts[0]), 30000, 450);
    assert_int_equal(counted(parts[1]), 0);
    assert_int_equal(counted(parts[0]) + counted(parts[2]), 40000);
    assert_int_equal(counted(vonk_intersection(parts[0], parts[2])), 0);
    weights[1] = -1;
    vonk_random_split(many, weights, 3, 5, parts);
    assert_carries(parts[2], VONK_EINVAL, "not negative");
}

TEST(scouting_jobs_map_few_records_and_still_cut_even_ranges)
{
    enum { COUNT = 400000, PARTS = 4 };
    vonk_context *sc = start(THREADS);
    vonk_rdd *falling = vonk_map(vonk_range(sc, 0, COUNT, .partitions = PARTS), negate_and_count);
    vonk_rdd *numbered = vonk_zip_with_index(falling);
    assert_int_equal(calls, 0);
    vonk_rdd *sorted = vonk_sort(falling, .partitions = 3 * PARTS);
    assert_in_range(calls, 1, COUNT / 10);
    const int64_t *sizes;
    size_t count;
    assert_done(vonk_collect(vonk_map_partitions(sorted, size_of), int64_t, &sizes, &count));
    assert_int_equal(count, 3 * PARTS);
    for (size_t i = 0; i < count; i++)
        assert_in_range(sizes[i], COUNT / count * 3 / 4, COUNT / count * 5 / 4);
    int64_t last;
    assert_done(vonk_max(vonk_values(numbered), int64_t, &last));
    assert_int_equal(last, COUNT - 1);
}

TEST(text_is_formatted_where_two_regions_touch)
{
    vonk_context *sc = start("local[1]");
    vonk__region warm; /* Freed, it gives the pool one stretch to cut the regions from. */
    vonk__memory_trim();
    assert_ok(vonk__region_alloc(&warm, 4 << 20, VONK__WORK, &err));
    vonk__region_free(&warm);
    assert_holds(vonk_map(vonk_range(sc, 0, 3), format_after_a_full_region), "0 1 2");
}

int main(void)
{
    harness_enter();
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(sources_spread_records_evenly),
        HARNESS_TEST(functions_see_each_record_in_order),
        HARNESS_TEST(a_keys_values_are_combined_in_order),
        HARNESS_TEST(joins_pair_every_match),
        HARNESS_TEST(sets_compare_whole_records),
        HARNESS_TEST(sorting_is_stable),
        HARNESS_TEST(partitions_are_rearranged),
        HARNESS_TEST(what_is_partitioned_is_not_shuffled_again),
        HARNESS_TEST(the_lineage_shows_stages_names_and_levels),
        HARNESS_TEST(samples_have_the_expected_size_and_follow_the_seed),
        HARNESS_TEST(each_key_is_sampled_at_its_own_rate),
        HARNESS_TEST(a_random_split_puts_each_record_in_one_part),
        HARNESS_TEST(scouting_jobs_map_few_records_and_still_cut_even_ranges),
        HARNESS_TEST(text_is_formatted_where_two_regions_touch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
