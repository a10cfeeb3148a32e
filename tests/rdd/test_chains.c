/* Random chains of operators must agree with the model, on every shape of cluster and budget.
 *
 * usage: rdd_chains [CHAINS [FIRST_SEED]]     for each shape */
#include "driver/jobs.h"
#include "steps.h"

enum { LONGEST_CHAIN = 7 };

static uint64_t chain_count = 20, first_seed;

static void expect_rows(const char *story, const numbers *found, size_t count, table expected)
{
    if (count != expected.count) fail_msg("%s: %zu records, not %zu", story, count, expected.count);
    for (size_t i = 0; i < count; i++)
        if (found[i].key != expected.items[i].key || found[i].value != expected.items[i].value)
            fail_msg("%s: record %zu is (%ld,%ld), not (%ld,%ld)", story, i, found[i].key,
                     found[i].value, expected.items[i].key, expected.items[i].value);
}

static void compare(const chain *c, dataset last, const char *story)
{
    vonk_rdd *rdd = vonk_map(last.rdd, c->keys->decode);
    table found;
    if (vonk_collect(rdd, numbers, (const numbers **)&found.items, &found.count) != VONK_OK)
        fail_msg("%s: %s", story, vonk_last_error()->message);
    if (last.ordered) expect_rows(story, found.items, found.count, last.rows);
    table sorted = model_copy(found);
    model_sort(&sorted, BY_RECORD);
    model_sort(&last.rows, BY_RECORD);
    expect_rows(story, sorted.items, sorted.count, last.rows);
    free(sorted.items);

    const numbers *least;
    size_t count;
    assert_done(vonk_take_ordered(rdd, 100, numbers, &least, &count));
    expect_rows(story, least, count, (table){last.rows.items, VONK__MIN(last.rows.count, 100)});
}

static void run_chain(vonk_context *sc, uint64_t seed, size_t most_rows)
{
    static const int64_t key_counts[] = {1, 7, 300, 5000, 5000, 100000};
    chain c = {sc, {seed}, &key_kinds[seed % KEY_KINDS], .most_rows = most_rows};
    c.key_count = key_counts[vonk__random_below(&c.random, VONK__COUNT(key_counts))];
    vonk__buf story = {0};
    vonk__buf_printf(&story, "seed %lu, %s keys", seed, c.keys->name);
    dataset made[2 + LONGEST_CHAIN];
    made[0] = random_source(&c);
    made[1] = random_source(&c);
    size_t count = 2, end = count + 1 + vonk__random_below(&c.random, LONGEST_CHAIN);
    for (; count < end && made[count - 1].rows.count < 4 * most_rows; count++) {
        const step *next = &steps[vonk__random_below(&c.random, step_count)];
        size_t other = vonk__random_below(&c.random, count);
        vonk__buf_printf(&story, ", %s", next->name);
        made[count] = next->apply(&c, made[count - 1], made[other], next->how);
    }
    compare(&c, made[count - 1], vonk__buf_text(&story));
    while (count > 0)
        free(made[--count].rows.items);
    vonk__buf_free(&story);
}

/* Each shape has seeds of its own. Returns the bytes that were spilled. */
static uint64_t run_chains(vonk_context *sc, uint64_t shape, uint64_t chains, size_t most_rows)
{
    uint64_t spilled = 0;
    vonk_add_listener(sc, add_spills, &spilled);
    for (uint64_t seed = first_seed; seed < first_seed + chains; seed++) {
        VONK_SCOPE (sc) {
            run_chain(sc, shape * 1000000 + seed, most_rows);
        }
    }
    assert_int_equal(count_rollbacks(sc), 0);
    finish(sc);
    print_message("%lu chains, %lu bytes spilled\n", chains, spilled);
    return spilled;
}

TEST(few_records_on_one_thread)
{
    run_chains(start("local[1]"), 0, 10 * chain_count, 40);
}

TEST(several_batches_on_four_threads)
{
    run_chains(start("local[4]", "spark.default.parallelism", "3"), 1, 2 * chain_count, 5000);
}

TEST(operators_over_their_limit)
{
    run_chains(start("local[2]", "vonk.operator.memory", "64k"), 2, chain_count, 20000);
}

TEST(a_budget_that_forces_spills)
{
    assert_true(run_chains(start("local[3]", "spark.driver.memory", "1m"), 3, chain_count, 50000) >
                0);
}

TEST(executor_processes)
{
    run_chains(start("local-cluster[3,2,256]"), 4, chain_count, 3000);
}

TEST(executor_processes_that_spill)
{
    assert_true(run_chains(start("local-cluster[2,1,1]"), 5, chain_count, 50000) > 0);
}

int main(int argc, char **argv)
{
    harness_enter();
    if (argc > 1) chain_count = strtoul(argv[1], NULL, 10);
    if (argc > 2) first_seed = strtoul(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(few_records_on_one_thread),  HARNESS_TEST(several_batches_on_four_threads),
        HARNESS_TEST(operators_over_their_limit), HARNESS_TEST(a_budget_that_forces_spills),
        HARNESS_TEST(executor_processes),         HARNESS_TEST(executor_processes_that_spill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
