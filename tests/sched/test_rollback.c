/* Reruns that come out differently, and accumulator updates. Checksums take the place of Spark's
 * determinism levels, so nothing in these programs is declared random. */
#include "story.h"

static uint64_t rollbacks(void)
{
    return vonk__sched_count(story.sched).rollbacks;
}

TEST(S25_a_changed_output_has_every_later_stage_run_in_full)
{
    begin("");
    join('A', 1);
    join('B', 1);
    run(shuffled("R", shuffled("N", source("M", 2), 2), 1));
    done("M0");
    done("M1");
    done("N0");
    skip_actions();
    fetch_fails("N1", "M0");
    at(200);
    done("M0.1", .checksum = 7);
    expect("drop M0@A M0.1>A drop N0@A N0.1>B N1.1>A");
    all_succeed();
    assert_int_equal(story.jobs[0].status, VONK_OK);
    finish();
}

static void rerun_after_one_result(bool streams, uint64_t checksum)
{
    begin("");
    reducers_running((job_options){.streams = streams});
    done("R0", .result = "old");
    fetch_fails("R1", "M0");
    at(200);
    skip_actions();
    done("M0.1", .checksum = checksum);
}

TEST(S26_a_job_that_has_streamed_a_result_fails_if_its_input_changes)
{
    rerun_after_one_result(true, 7);
    expect("job0 failed");
    assert_contains(story.jobs[0].message, "partition 0 of stage 0 (M at test.c:1) was lost");
    assert_contains(story.jobs[0].message, "cannot be taken back");
    finish();
}

TEST(D14_a_job_that_keeps_its_results_starts_them_over)
{
    rerun_after_one_result(false, 7);
    expect("R0.1>B R1.1>A");
    done("R0.1", .result = "new");
    done("R1.1");
    expect("job0 ok");
    assert_string_equal(story.jobs[0].results[0], "new");
    finish();
}

TEST(S30_a_rerun_with_the_same_checksum_changes_nothing)
{
    rerun_after_one_result(true, 0);
    all_succeed();
    expect("R1.1>B job0 ok");
    assert_int_equal(rollbacks(), 0);
    finish();
}

TEST(S27_a_change_is_noticed_however_the_output_was_lost)
{
    for (int streams = 0; streams < 2; streams++) {
        begin("");
        join('A', 2);
        fake_rdd *steady = source("D", 1), *random = source("M", 1);
        fake_rdd *joined = shuffled("R", steady, 2);
        program_shuffle(&story.program, joined, random);
        run(joined, .streams = streams);
        done("D0");
        done("M0");
        done("R0");
        fetch_fails("R1", "D0");
        lose('A');
        join('B', 2);
        at(200);
        skip_actions();
        done("D0.1");
        done("M0.1", .checksum = 7);
        all_succeed();
        expect(streams ? "job0 failed" : "R0.1>B R1.1>B job0 ok");
        finish();
    }
}

TEST(S28_a_map_that_read_the_old_data_is_not_registered)
{
    begin("");
    join('A', 3);
    run(shuffled("R", shuffled("N", source("M", 1), 2), 1));
    done("M0");
    fetch_fails("N0", "M0");
    at(200);
    skip_actions();
    done("M0.1", .checksum = 7);
    expect("kill N1@A N0.1>A N1.1>A");
    done("N1");
    done("N0.1");
    expect("drop N1@A");
    all_succeed();
    expect("R0>A job0 ok");
    finish();
}

TEST(S29_no_rdd_has_a_level_so_only_a_real_change_rolls_back)
{
    begin("");
    join('A', 1);
    fake_rdd *sampled = mapped("S", shuffled("N", source("M", 1), 1));
    fake_rdd *last = shuffled("R", sampled, 1);
    for (int executor = 'A'; executor < 'D'; executor++) {
        run(last);
        done("M0", .checksum = 1);
        done("S0", .checksum = executor == 'C' ? 3 : 2);
        assert_int_equal(rollbacks(), executor == 'C');
        done("R0");
        lose(executor);
        join((char)(executor + 1), 1);
    }
    finish();
}

TEST(S31_D3_a_result_of_the_old_data_is_refused_and_the_job_goes_on)
{
    begin("");
    reducers_running((job_options){0});
    fetch_fails("R0", "M0");
    at(200);
    done("M0.1", .checksum = 7);
    expect("drop M0@A M0.1>A kill R1@B R0.1>A");
    done("R1", .result = "old");
    assert_int_equal(story.jobs[0].deliveries, 0);
    all_succeed();
    expect("R1.1>B job0 ok");
    finish();
}

TEST(D1_an_output_that_nothing_has_read_may_change_freely)
{
    begin("");
    join('A', 1);
    join('B', 1);
    run(shuffled("R", source("M", 2), 1));
    done("M0");
    lose('A');
    done("M1");
    done("M0", .checksum = 7);
    all_succeed();
    assert_int_equal(rollbacks(), 0);
    finish();
}

TEST(D1_D3_a_change_reaches_a_complete_branch_of_a_diamond)
{
    begin("");
    join('A', 1);
    join('B', 1);
    fake_rdd *first = shuffled("N", source("M", 1), 1), *branch = shuffled("P", first, 1);
    run(branch);
    all_succeed();
    expect("M0>A N0>B P0>A job0 ok");
    lose('A');
    fake_rdd *joined = mapped("R", first);
    program_narrow(joined, branch);
    run(joined);
    done("M0", .checksum = 7);
    expect("M0>B drop N0@B N0.1>B");
    all_succeed();
    assert_contains(vonk__buf_text(&story.warnings), "rolled back");
    finish();
}

TEST(D3_a_change_drops_the_blocks_computed_from_it_and_no_others)
{
    begin("");
    join('A', 1);
    join('B', 1);
    fake_rdd *apart = persisted(source("X", 1)), *reduced = shuffled("R", source("M", 1), 1);
    fake_rdd *cached = persisted(mapped("C", reduced));
    program_narrow(cached, apart);
    run(cached);
    done("M0");
    done("C0", .caches = cached);
    lose('A');
    run(apart);
    done("X0", .caches = apart);
    run(reduced);
    skip_actions();
    done("M0", .checksum = 7);
    expect("uncache C0@B R0>B");
    assert_int_equal(vonk__sched_cache_usage(story.sched, apart->node.rdd).partitions, 1);
    all_succeed();
    finish();
}

TEST(S67_D4_each_partition_adds_its_updates_once)
{
    begin("");
    join('A', 2);
    join('B', 2);
    fake_rdd *reduced = shuffled("R", source("M", 2), 2);
    run(reduced);
    done("M1", .updates = "b");
    done("M0", .updates = "a");
    report("R0", (vonk__task_report){.outcome = VONK__TASK_FAILED, .updates = {(uint8_t *)"!", 1}});
    fetch_fails("R1", "M0");
    at(200);
    done("M0.1", .updates = "!");
    done("R0.1", .updates = "c");
    done("R0", .updates = "!");
    done("R1.1", .updates = "d");
    assert_string_equal(story.jobs[0].updates, "abcd");

    lose('A');
    lose('B');
    join('C', 2);
    run(reduced);
    done("M0", .updates = "!");
    done("M1", .updates = "!", .checksum = 7);
    done("R0", .updates = "e");
    done("R1");
    assert_string_equal(story.jobs[1].updates, "e");
    finish();
}

TEST(D4_a_rollback_replaces_the_updates)
{
    begin("");
    join('A', 1);
    run(shuffled("R", source("M", 1), 2));
    done("M0", .updates = "!");
    done("R0", .updates = "!");
    fetch_fails("R1", "M0");
    at(200);
    done("M0.1", .updates = "a", .checksum = 7);
    done("R0.1", .updates = "b");
    done("R1.1", .updates = "c");
    assert_string_equal(story.jobs[0].updates, "abc");
    finish();
}

TEST(D4_a_failed_jobs_shuffle_is_counted_by_the_job_that_reuses_it)
{
    begin("spark.task.maxFailures=1");
    join('A', 1);
    fake_rdd *reduced = shuffled("R", source("M", 1), 1);
    run(reduced);
    done("M0", .updates = "a");
    fails("R0");
    for (int job = 1; job <= 2; job++) {
        run(reduced);
        done("R0");
    }
    assert_string_equal(story.jobs[0].updates, "");
    assert_string_equal(story.jobs[1].updates, "a");
    assert_string_equal(story.jobs[2].updates, "");
    finish();
}

TEST(D4_a_block_is_shared_only_once_its_updates_have_counted)
{
    begin("spark.task.maxFailures=1");
    join('A', 3);
    fake_rdd *cached = persisted(source("C", 2));
    run(cached);
    done("C0", .caches = cached, .updates = "!");
    run(mapped("D", cached), .partitions = (uint32_t[]){0}, .count = 1);
    assert_string_equal(task("D0")->blocks, "");
    skip_actions();
    fails("C1");
    expect("uncache C0@A job0 failed");
    done("D0", .caches = cached, .updates = "a");
    assert_string_equal(story.jobs[1].updates, "a");
    run(mapped("E", cached));
    assert_string_equal(task("E0")->blocks, "C0@A");
    all_succeed();
    finish();
}

/* Two shuffles read one block. P0 has made it, with the update "a", and Q0 is running. */
static void share_a_block(fake_rdd **left, fake_rdd **right)
{
    begin("");
    join('A', 1);
    fake_rdd *cached = persisted(source("C", 1));
    *left = shuffled("L", mapped("P", cached), 1);
    *right = shuffled("R", mapped("Q", cached), 1);
    fake_rdd *both = mapped("J", *left);
    program_narrow(both, *right);
    run(both);
    done("P0", .caches = cached, .updates = "a");
}

TEST(D4_a_shuffle_that_read_a_block_brings_that_blocks_updates_along)
{
    fake_rdd *left, *right;
    share_a_block(&left, &right);
    assert_string_equal(task("Q0")->blocks, "C0@A");
    done("Q0");
    cancel(VONK__CANCEL_JOB, 0);
    stops("J0");
    run(right);
    done("R0");
    assert_string_equal(story.jobs[1].updates, "a");
    finish();
}

static void drop_input_of(const fake_rdd *rdd)
{
    step((vonk__input){VONK__ON_DROP_SHUFFLE, .shuffle = rdd->deps[0].shuffle});
}

TEST(D4_a_blocks_updates_outlast_its_shuffle_while_another_relies_on_them)
{
    for (int reused = 0; reused < 2; reused++) {
        fake_rdd *left, *right;
        share_a_block(&left, &right);
        done("Q0", .updates = "b");
        cancel(VONK__CANCEL_JOB, 0);
        stops("J0");
        drop_input_of(left);
        for (int job = 1; reused && job <= 2; job++) {
            run(right);
            done("R0");
            assert_string_equal(story.jobs[job].updates, job == 1 ? "ba" : "");
            assert_int_equal(vonk__sched_count(story.sched).shuffles, 1);
        }
        drop_input_of(right);
        assert_int_equal(vonk__sched_count(story.sched).shuffles, 0);
        finish();
    }
}

TEST(D4_a_block_made_from_an_uncounted_block_does_not_hide_its_updates)
{
    begin("");
    join('A', 1);
    fake_rdd *cached = persisted(source("C", 1)), *derived = persisted(mapped("D", cached));
    fake_rdd *left = shuffled("L", mapped("P", cached), 1);
    fake_rdd *right = shuffled("R", mapped("Q", derived), 1), *both = mapped("J", left);
    program_narrow(both, right);
    run(both);
    done("P0", .caches = cached, .updates = "a");
    done("Q0", .caches = derived);
    cancel(VONK__CANCEL_JOB, 0);
    stops("J0");
    run(derived);
    assert_string_equal(task("D0")->blocks, "");
    all_succeed();
    finish();
}

TEST(D4_a_blocks_updates_outlast_the_rollback_of_its_shuffle_alone)
{
    begin("");
    join('A', 1);
    fake_rdd *cached = persisted(source("C", 1)), *random = shuffled("Y", source("X", 1), 1);
    fake_rdd *mixed = mapped("P", cached);
    program_narrow(mixed, random);
    fake_rdd *left = shuffled("L", mixed, 1);
    fake_rdd *right = shuffled("R", mapped("Q", cached), 1), *both = mapped("J", left);
    program_narrow(both, right);
    run(both);
    done("X0");
    done("P0", .caches = cached, .updates = "a");
    done("Q0");
    cancel(VONK__CANCEL_JOB, 0);
    stops("J0");
    run(random);
    fetch_fails("Y0", "X0");
    at(200);
    done("X0.1", .checksum = 7);
    done("Y0.1");
    assert_int_equal(rollbacks(), 1);
    run(right);
    done("R0");
    assert_string_equal(story.jobs[2].updates, "a");
    run(left);
    done("P0", .updates = "a");
    done("L0");
    assert_string_equal(story.jobs[3].updates, "");
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(S25_a_changed_output_has_every_later_stage_run_in_full),
        cmocka_unit_test(S26_a_job_that_has_streamed_a_result_fails_if_its_input_changes),
        cmocka_unit_test(D14_a_job_that_keeps_its_results_starts_them_over),
        cmocka_unit_test(S30_a_rerun_with_the_same_checksum_changes_nothing),
        cmocka_unit_test(S27_a_change_is_noticed_however_the_output_was_lost),
        cmocka_unit_test(S28_a_map_that_read_the_old_data_is_not_registered),
        cmocka_unit_test(S29_no_rdd_has_a_level_so_only_a_real_change_rolls_back),
        cmocka_unit_test(S31_D3_a_result_of_the_old_data_is_refused_and_the_job_goes_on),
        cmocka_unit_test(D1_an_output_that_nothing_has_read_may_change_freely),
        cmocka_unit_test(D1_D3_a_change_reaches_a_complete_branch_of_a_diamond),
        cmocka_unit_test(D3_a_change_drops_the_blocks_computed_from_it_and_no_others),
        cmocka_unit_test(S67_D4_each_partition_adds_its_updates_once),
        cmocka_unit_test(D4_a_rollback_replaces_the_updates),
        cmocka_unit_test(D4_a_failed_jobs_shuffle_is_counted_by_the_job_that_reuses_it),
        cmocka_unit_test(D4_a_block_is_shared_only_once_its_updates_have_counted),
        cmocka_unit_test(D4_a_shuffle_that_read_a_block_brings_that_blocks_updates_along),
        cmocka_unit_test(D4_a_blocks_updates_outlast_its_shuffle_while_another_relies_on_them),
        cmocka_unit_test(D4_a_block_made_from_an_uncounted_block_does_not_hide_its_updates),
        cmocka_unit_test(D4_a_blocks_updates_outlast_the_rollback_of_its_shuffle_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
