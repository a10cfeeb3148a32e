/* Cached blocks, broadcasts and large results. */
#include "base/log.h"
#include "base/thread.h"
#include "stores.h"

/* The budget holds three such blocks, and not four. */
enum { MIB = 1 << 20, BLOCK = MIB, BUDGET = 6 * MIB };

static vonk__source *open_block(vonk_task *task, uint32_t rdd, uint32_t partition)
{
    vonk__source *source;
    assert_ok(task->host->ops->open_block(task->host, rdd, partition, &source, &err));
    return source;
}

static bool compute(vonk_task *task, uint32_t rdd, uint32_t partition, unsigned storage,
                    size_t size)
{
    assert_null(open_block(task, rdd, partition));
    vonk__blob *blob = pattern_blob(task, storage, rdd * 100 + partition, size);
    if (blob == NULL) return false;
    assert_ok(task->host->ops->put_block(task->host, rdd, partition, storage, blob, &err));
    vonk__blob_release(blob);
    return true;
}

/* Returns where its last copy went. */
static vonk__block_location cache(stores *s, uint32_t executor, uint32_t rdd, uint32_t partition,
                                  unsigned storage)
{
    vonk_task *task = task_start(s, executor, (vonk__task_inputs){0});
    assert_true(compute(task, rdd, partition, storage, BLOCK));
    vonk__task_report report;
    task_succeed(task, &report);
    const vonk__block_status *last = &report.blocks[report.block_count - 1];
    assert_int_equal(last->memory_bytes + last->disk_bytes, BLOCK);
    vonk__block_location where = {rdd, partition, task->id, s->places[last->executor]};
    task_free(task);
    return where;
}

static void check_content(vonk__source *source, uint32_t rdd, uint32_t partition)
{
    vonk__buf got = {0}, expected = {0};
    assert_ok(drain(source, &got, &err));
    append_pattern(&expected, rdd * 100 + partition, BLOCK);
    assert_same_bytes(&got, &expected);
}

static bool can_read(stores *s, uint32_t executor, vonk__block_location block)
{
    vonk_task *task =
        task_start(s, executor, (vonk__task_inputs){.blocks = &block, .block_count = 1});
    vonk__source *source = open_block(task, block.rdd, block.partition);
    if (source != NULL) check_content(source, block.rdd, block.partition);
    task_free(task);
    return source != NULL;
}

TEST(a_task_finds_each_of_its_blocks_among_their_copies)
{
    stores *s = stores_start(2, 8UL * BUDGET, NULL);
    vonk__block_location copies[12];
    for (uint32_t i = 0; i < VONK__COUNT(copies); i += 2) {
        /* One copy of each is gone: by turns the first and the second. */
        copies[i] = copies[i + 1] = cache(s, 1 + i / 6, 2 - i % 4 / 2, i / 4, VONK__IN_MEMORY);
        copies[i + i / 4 % 2].task += 100;
    }
    vonk_task *task =
        task_start(s, 1, (vonk__task_inputs){.blocks = copies, .block_count = VONK__COUNT(copies)});
    for (uint32_t rdd = 1; rdd <= 2; rdd++) {
        for (uint32_t partition = 0; partition < 3; partition++)
            check_content(open_block(task, rdd, partition), rdd, partition);
        assert_null(open_block(task, rdd, 3));
    }
    task_free(task);
    stores_stop(s);
}

TEST(only_a_task_that_succeeds_publishes_its_blocks)
{
    stores *s = stores_start(1, BUDGET, NULL);
    for (int killed = 0; killed < 2; killed++) {
        vonk_task *task = task_start(s, 1, (vonk__task_inputs){0});
        compute(task, 1, 0, VONK__IN_MEMORY, BLOCK);
        check_content(open_block(task, 1, 0), 1, 0);
        assert_false(can_read(s, 1, (vonk__block_location){1, 0, task->id, s->places[1]}));
        task->killed = killed;
        vonk__task_report report = {0};
        assert_int_not_equal(vonk__host_finish(task, killed ? VONK_OK : VONK_EUSER, &report, NULL),
                             VONK_OK);
        task_free(task);
        assert_int_equal(vonk__store_count(s->at[1]), 0);
    }
    assert_true(can_read(s, 1, cache(s, 1, 1, 0, VONK__IN_MEMORY)));
    stores_stop(s);
}

TEST(two_runs_of_a_partition_are_kept_and_dropped_apart)
{
    stores *s = stores_start(1, BUDGET, NULL);
    vonk__block_location runs[3];
    for (size_t i = 0; i < 3; i++)
        runs[i] = cache(s, 1, 1, 0, VONK__ON_DISK);
    vonk__store_drop_block(s->at[1], 1, 0, runs[1].task);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(can_read(s, 1, runs[i]), i != 1);
    vonk__store_drop_blocks(s->at[1], 1);
    assert_int_equal(vonk__store_count(s->at[1]), 0);
    stores_stop(s);
}

TEST(the_least_recently_used_block_goes_to_disk_or_away)
{
    stores *s = stores_start(1, BUDGET, NULL);
    vonk__block_location used = cache(s, 1, 1, 0, VONK__IN_MEMORY);
    vonk__block_location doomed = cache(s, 1, 1, 1, VONK__IN_MEMORY);
    vonk__block_location moved = cache(s, 1, 2, 0, ANYWHERE);
    assert_true(can_read(s, 1, used));
    cache(s, 1, 3, 0, VONK__IN_MEMORY);
    cache(s, 1, 3, 1, VONK__IN_MEMORY);
    assert_int_equal(s->changes.count, 2);
    const vonk__block_status *changes = s->changes.items;
    assert_true(changes[0].rdd == 1 && changes[0].partition == 1 &&
                changes[0].memory_bytes + changes[0].disk_bytes == 0);
    assert_true(changes[1].rdd == 2 && changes[1].memory_bytes == 0 &&
                changes[1].disk_bytes == BLOCK);
    assert_true(can_read(s, 1, used) && can_read(s, 1, moved));
    assert_false(can_read(s, 1, doomed));
    stores_stop(s);
}

TEST(nothing_is_evicted_for_its_own_rdd_or_for_a_block_that_cannot_fit)
{
    stores *s = stores_start(1, BUDGET, NULL);
    for (uint32_t partition = 0; partition < 3; partition++)
        cache(s, 1, 1, partition, VONK__IN_MEMORY);
    for (uint32_t rdd = 1; rdd <= 2; rdd++) {
        vonk_task *task = task_start(s, 1, (vonk__task_inputs){0});
        assert_false(compute(task, rdd, 3, VONK__IN_MEMORY, rdd == 1 ? BLOCK : 4 * BLOCK));
        task_free(task);
    }
    assert_int_equal(s->changes.count, 0);
    stores_stop(s);
}

TEST(a_block_is_read_from_another_executor_or_else_computed)
{
    stores *s = stores_start(2, BUDGET, NULL);
    vonk__block_location block = cache(s, 1, 1, 0, VONK__ON_DISK);
    assert_true(can_read(s, 2, block));
    stores_kill(s, 1);
    assert_false(can_read(s, 2, block));
    stores_stop(s);
}

TEST(a_damaged_block_is_dropped_where_it_lives)
{
    stores *s = stores_start(2, BUDGET, NULL);
    for (uint32_t reader = 1; reader <= 2; reader++) {
        vonk__block_location block = cache(s, 1, 4, 2, VONK__ON_DISK);
        vonk_task *task =
            task_start(s, reader, (vonk__task_inputs){.blocks = &block, .block_count = 1});
        vonk__source *source = open_block(task, 4, 2);
        vonk__chunk chunk;
        assert_ok(source->next(source, &chunk, &err));
        assert_false(chunk.trusted);
        assert_fails(source->damaged(source, &err), VONK_ECORRUPT, "partition 2 of RDD 4");
        source->close(source);
        assert_fails(vonk__host_finish(task, VONK_OK, &(vonk__task_report){0}, &err), VONK_ECORRUPT,
                     "partition 2 of RDD 4");
        task_free(task);
        assert_int_equal(vonk__store_count(s->at[1]), 0);
        assert_int_equal(s->changes.count, reader);
    }
    stores_stop(s);
}

TEST(a_replica_goes_to_another_host_and_outlives_its_maker)
{
    stores *s = stores_start(3, BUDGET, NULL);
    uint32_t far = stores_add(s, "localhost");
    vonk__block_location replica = cache(s, 1, 1, 0, VONK__IN_MEMORY | VONK__REPLICATED);
    assert_int_equal(replica.place.executor, far);
    stores_kill(s, 1);
    assert_true(can_read(s, 2, replica));

    vonk__store_peer_lost(s->at[DRIVER], 1);
    vonk__store_peer_lost(s->at[DRIVER], far);
    assert_int_equal(cache(s, 2, 1, 1, VONK__ON_DISK | VONK__REPLICATED).place.executor, 3);
    vonk__store_peer_lost(s->at[DRIVER], 3);
    assert_int_equal(cache(s, 2, 1, 2, VONK__ON_DISK | VONK__REPLICATED).place.executor, 2);
    stores_stop(s);
}

enum { BROADCAST = 5, BROADCAST_BYTES = 3 * MIB + 5 };

/* The blob stays the store's. */
static vonk__blob *offer(stores *s, unsigned storage)
{
    vonk_task *task = task_start(s, DRIVER, (vonk__task_inputs){0});
    vonk__blob *blob = pattern_blob(task, storage, BROADCAST, BROADCAST_BYTES);
    vonk__store_put_broadcast(s->at[DRIVER], BROADCAST, blob);
    vonk__blob_release(blob);
    task_free(task);
    return blob;
}

static void *get_broadcast(void *argument)
{
    vonk_task *task = argument;
    vonk__blob *blob;
    task->host->ops->get_broadcast(task->host, BROADCAST, &blob, NULL);
    return blob;
}

static void check_broadcast(vonk__blob *blob)
{
    vonk__buf got = {0}, expected = {0};
    assert_non_null(blob);
    vonk__buf_append(&got, blob->data, blob->size);
    append_pattern(&expected, BROADCAST, BROADCAST_BYTES);
    assert_same_bytes(&got, &expected);
    vonk__blob_release(blob);
}

static void expect_broadcast(stores *s, uint32_t executor)
{
    vonk_task *task = task_start(s, executor, (vonk__task_inputs){0});
    check_broadcast(get_broadcast(task));
    task_free(task);
}

static void expect_no_broadcast(stores *s, uint32_t executor, vonk_status status, const char *words)
{
    vonk_task *task = task_start(s, executor, (vonk__task_inputs){0});
    vonk__blob *blob;
    assert_fails(task->host->ops->get_broadcast(task->host, BROADCAST, &blob, &err), status, words);
    task_free(task);
}

/* The driver's copy is damaged after its first use, which shows who reads it again. */
TEST(a_broadcast_leaves_the_driver_once_unless_a_relay_fails)
{
    stores *s = stores_start(3, 64 * MIB, NULL);
    uint32_t far = stores_add(s, "localhost"), beside_far = stores_add(s, "localhost");
    vonk__blob *original = offer(s, VONK__ON_DISK);
    expect_broadcast(s, 1);
    assert_ok(vonk__blob_write(original, MIB, "damage", 6, &err));
    expect_broadcast(s, 2);
    expect_broadcast(s, far);
    stores_kill(s, 1);
    expect_broadcast(s, beside_far);
    expect_no_broadcast(s, 3, VONK_ECORRUPT, "broadcast 5: the driver's copy on disk is damaged");
    expect_no_broadcast(s, DRIVER, VONK_ECORRUPT, "damaged");
    stores_stop(s);
}

TEST(tasks_that_ask_at_once_share_one_copy_on_each_executor)
{
    enum { EXECUTORS = 3, TASKS = 9 };
    stores *s = stores_start(EXECUTORS, 64 * MIB, NULL);
    offer(s, ANYWHERE);
    vonk_task *tasks[TASKS];
    pthread_t threads[TASKS];
    void *blobs[TASKS];
    for (size_t i = 0; i < TASKS; i++) {
        tasks[i] = task_start(s, 1 + i % EXECUTORS, (vonk__task_inputs){0});
        threads[i] = vonk__thread_start("task", 0, get_broadcast, tasks[i]);
    }
    for (size_t i = 0; i < TASKS; i++) {
        pthread_join(threads[i], &blobs[i]);
        assert_ptr_equal(blobs[i], blobs[i % EXECUTORS]);
        check_broadcast(blobs[i]);
        task_free(tasks[i]);
    }
    stores_stop(s);
}

TEST(a_dropped_broadcast_is_fetched_again_until_it_is_destroyed)
{
    stores *s = stores_start(1, 64 * MIB, NULL);
    offer(s, VONK__ON_DISK);
    for (int round = 0; round < 2; round++) {
        expect_broadcast(s, 1);
        expect_broadcast(s, DRIVER);
        vonk__store_drop_broadcast(s->at[1], BROADCAST);
    }
    vonk__store_drop_broadcast(s->at[DRIVER], BROADCAST);
    for (uint32_t executor = DRIVER; executor <= 1; executor++)
        expect_no_broadcast(s, executor, VONK_ENOENT,
                            "broadcast 5 was used after it was destroyed");
    stores_stop(s);
}

TEST(a_large_result_is_taken_once)
{
    stores *s = stores_start(1, 64 * MIB, NULL);
    vonk__buf result = {0}, got = {0};
    append_pattern(&result, 1, 2 * MIB + 3);
    assert_ok(vonk__store_put_result(s->at[1], 9, vonk__buf_span(&result), &err));
    assert_ok(vonk__store_take_result(s->at[DRIVER], &s->places[1], 9, &got, &err));
    assert_same_bytes(&got, &result);
    assert_fails(vonk__store_take_result(s->at[DRIVER], &s->places[1], 9, &got, &err), VONK_ENOENT,
                 "the result of task 9");
    stores_stop(s);
}

int main(void)
{
    vonk__log_set_level("ERROR", NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_finds_each_of_its_blocks_among_their_copies),
        cmocka_unit_test(only_a_task_that_succeeds_publishes_its_blocks),
        cmocka_unit_test(two_runs_of_a_partition_are_kept_and_dropped_apart),
        cmocka_unit_test(the_least_recently_used_block_goes_to_disk_or_away),
        cmocka_unit_test(nothing_is_evicted_for_its_own_rdd_or_for_a_block_that_cannot_fit),
        cmocka_unit_test(a_block_is_read_from_another_executor_or_else_computed),
        cmocka_unit_test(a_damaged_block_is_dropped_where_it_lives),
        cmocka_unit_test(a_replica_goes_to_another_host_and_outlives_its_maker),
        cmocka_unit_test(a_broadcast_leaves_the_driver_once_unless_a_relay_fails),
        cmocka_unit_test(tasks_that_ask_at_once_share_one_copy_on_each_executor),
        cmocka_unit_test(a_dropped_broadcast_is_fetched_again_until_it_is_destroyed),
        cmocka_unit_test(a_large_result_is_taken_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
