/* Long lineages, long loops, and what is kept and freed along the way. */
#include <dirent.h>
#include <malloc.h>
#include <sys/stat.h>

#include "data/memory.h"
#include "driver/jobs.h"
#include "records.h"
#include "sched/sched.h"

#ifdef __SANITIZE_THREAD__
enum { DEEP = 2000 }; /* Its record of the call stack has a fixed size. */
#else
enum { DEEP = 100000 };
#endif

VONK_LIST(integers, int64_t);

VONK_MAP(int64_t, add_one, int64_t, x)
{
    return x + 1;
}

VONK_FLAT_MAP(int64_t, emit_one_more, int64_t, x)
{
    vonk_emit(call, x + 1);
}

VONK_MAP(int64_t, add_table_size, int64_t, x)
{
    return x +
           (int64_t)vonk_broadcast_value(call, vonk_captured(call, vonk_broadcast), integers).count;
}

TEST(a_hundred_thousand_maps_and_flat_maps_run)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *maps = vonk_range(sc, -DEEP, 3 - DEEP, .partitions = 1), *flat_maps = maps;
    for (int step = 0; step < DEEP; step++) {
        maps = vonk_map(maps, add_one);
        flat_maps = vonk_flat_map(flat_maps, emit_one_more);
    }
    assert_holds(maps, "0 1 2");
    assert_holds(flat_maps, "0 1 2");
    finish(sc);
}

TEST(a_hundred_thousand_shuffles_run)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *rdd = vonk_range(sc, -DEEP / 100, 3 - DEEP / 100, .partitions = 1);
    for (int step = 0; step < DEEP; step++)
        rdd = vonk_repartition(step % 100 == 0 ? vonk_map(rdd, add_one) : rdd, 1);
    assert_holds(rdd, "0 1 2");
    char *text = vonk_lineage(rdd);
    assert_in_range(strlen(text), DEEP * 20, DEEP * 400);
    free(text);
    finish(sc);
}

typedef struct footprint {
    uint64_t heap_bytes, disk_bytes, descriptors;
} footprint;

static bool holds_nothing(vonk_context *sc)
{
    vonk__sched_counts counts;
    vonk__context_count(sc, &counts);
    return counts.shuffles + counts.cached_rdds + counts.jobs == 0;
}

/* Scratch files have no names, so they are found by their descriptors. */
static footprint footprint_now(void)
{
    struct mallinfo2 heap = mallinfo2();
    footprint now = {heap.uordblks + heap.hblkhd};
    DIR *open_files = opendir("/proc/self/fd");
    assert_non_null(open_files);
    for (struct dirent *entry; (entry = readdir(open_files)) != NULL; now.descriptors++) {
        struct stat about;
        if (fstatat(dirfd(open_files), entry->d_name, &about, 0) == 0 && S_ISREG(about.st_mode) &&
            about.st_nlink == 0)
            now.disk_bytes += (uint64_t)about.st_blocks * 512;
    }
    closedir(open_files);
    return now;
}

static footprint measure(vonk_context *sc, uint64_t record_bytes)
{
    EVENTUALLY(holds_nothing(sc) && vonk__memory_used() <= record_bytes);
    vonk_flush_listeners(sc);
    return footprint_now();
}

static void run_rounds(vonk_context *sc, int rounds)
{
    static const int64_t table[100];
    for (int round = 0; round < rounds; round++) {
        /* On a busy machine, a backlog of events would pass for a leak. */
        if (round % 100 == 0) vonk_flush_listeners(sc);
        VONK_SCOPE (sc) {
            vonk_accumulator seen = vonk_counter(sc);
            vonk_broadcast shared = vonk_broadcast_of(sc, integers, {table, 100});
            vonk_rdd *rdd = vonk_range(sc, 0, 20, .partitions = 1);
            rdd = vonk_map(rdd, vonk_with(counting, vonk_accumulator, seen));
            rdd = vonk_map(rdd, vonk_with(add_table_size, vonk_broadcast, shared));
            rdd = vonk_repartition(vonk_persist(rdd, round % 2 ? VONK_DISK_ONLY : VONK_MEMORY_ONLY),
                                   1);
            const int64_t *found;
            size_t count;
            assert_done(vonk_collect(rdd, int64_t, &found, &count));
            assert_true(count == 20 && found[19] == 119 && total_of(seen) == 20);
        }
    }
}

TEST(ten_thousand_jobs_stay_level_in_memory_and_disk)
{
    vonk_context *sc = start(THREADS);
    uint64_t at_start = vonk__memory_used();
    VONK_SCOPE (sc) {
        counted(vonk_persist(vonk_range(sc, 0, 200000), VONK_DISK_ONLY));
        assert_true(footprint_now().disk_bytes > 0);
    }
    run_rounds(sc, 4000); /* Until the records that the status calls keep are full. */
    footprint early = measure(sc, at_start);
    run_rounds(sc, 6000);
    footprint late = measure(sc, at_start);
    print_message("heap %lu -> %lu, disk %lu -> %lu\n", early.heap_bytes, late.heap_bytes,
                  early.disk_bytes, late.disk_bytes);
    /* Under 175 bytes for each job. */
    assert_true(late.heap_bytes < early.heap_bytes + (1 << 20));
    assert_true(late.disk_bytes < early.disk_bytes + (1 << 20));
    assert_true(late.descriptors <= early.descriptors + 1);
    finish(sc);
}

static vonk__cache_usage usage_of(vonk_context *sc, const vonk_rdd *rdd)
{
    vonk__cache_usage usage;
    vonk__context_cache_usage(sc, vonk_rdd_id(rdd), &usage);
    return usage;
}

/* Negative numbers have no zero bytes to leave out, so each takes all eight. */
static vonk_rdd *counted_range(vonk_context *sc, int64_t count, vonk_accumulator computed)
{
    return vonk_map(vonk_range(sc, -count, 0, .partitions = 8),
                    vonk_with(counting, vonk_accumulator, computed));
}

TEST(a_persisted_rdd_is_computed_once_until_it_is_unpersisted)
{
    vonk_context *sc = start(MASTER);
    for (vonk_storage_level level = 1; level <= VONK_MEMORY_AND_DISK_2; level += 1 + (level == 3)) {
        vonk_accumulator computed = vonk_counter(sc);
        vonk_rdd *rdd = vonk_persist(counted_range(sc, 1000, computed), level);
        assert_int_equal(counted(rdd) + counted(vonk_map(rdd, add_one)), 2000);
        assert_int_equal(total_of(computed), 1000);
        vonk__cache_usage usage = usage_of(sc, rdd);
        assert_int_equal(usage.partitions, 8);
        assert_true((level & VONK_MEMORY_ONLY ? usage.memory_bytes : usage.disk_bytes) >= 8000);
        assert_int_equal(usage_of(sc, vonk_unpersist(rdd)).partitions, 0);
        counted(rdd);
        assert_int_equal(total_of(computed), 2000);
    }
    finish(sc);
}

TEST(older_blocks_make_way_and_are_computed_again_or_read_from_disk)
{
    enum { RECORDS = 400000, RDDS = 6 }; /* 3.2 MB each. */
    vonk_context *sc = start(THREADS, "spark.driver.memory", "16m");
    for (vonk_storage_level level = VONK_MEMORY_ONLY; level <= VONK_MEMORY_AND_DISK; level += 2) {
        VONK_SCOPE (sc) {
            vonk_accumulator computed = vonk_counter(sc);
            vonk_rdd *oldest = vonk_persist(counted_range(sc, RECORDS, computed), level),
                     *newest = oldest;
            counted(oldest);
            assert_true(usage_of(sc, oldest).memory_bytes >= RECORDS * 8);
            for (int i = 1; i < RDDS; i++)
                counted(newest = vonk_persist(vonk_range(sc, -RECORDS, 0, .partitions = 8), level));
            assert_true(usage_of(sc, newest).memory_bytes >= RECORDS * 8);
            EVENTUALLY(usage_of(sc, oldest).memory_bytes == 0);
            int64_t sum;
            assert_done(vonk_reduce(oldest, vonk_sum, int64_t, &sum));
            assert_int_equal(sum, -(RECORDS + 1L) * RECORDS / 2);
            assert_int_equal(total_of(computed), level == VONK_MEMORY_ONLY ? 2 * RECORDS : RECORDS);
        }
    }
    finish(sc);
}

TEST(a_local_checkpoint_keeps_what_memory_cannot_hold)
{
    vonk_context *sc = start(THREADS, "spark.driver.memory", "8m");
    vonk_accumulator computed = vonk_counter(sc);
    vonk_rdd *rdd = vonk_local_checkpoint(vonk_cache(counted_range(sc, 1500000, computed)));
    assert_int_equal(counted(rdd) + counted(rdd), 3000000);
    assert_int_equal(total_of(computed), 1500000);
    finish(sc);
}

VONK_MAP(vonk_str, spell, int64_t, x)
{
    return vonk_format(call, "%06d", (int)x);
}

VONK_STRUCT(history, (vonk_str, first), (vonk_str, previous), (int64_t, place));

/* `first` is a view of the input, and `previous` one of the function's own memory. */
VONK_MAP_PARTITIONS(history, look_back, vonk_str)
{
    vonk_str first = VONK_STR("0"), previous = VONK_STR("-1");
    VONK_HOLD(call, vonk_str, first);
    VONK_HOLD(call, vonk_str, previous);
    int64_t place = 0;
    for (vonk_str text; vonk_next(call, &text); place++) {
        VONK_HOLD(call, vonk_str, text); /* Ends before the next is read. */
        if (place == 0) first = text;
        vonk_emit(call, (history){first, previous, place});
        previous = vonk_format(call, "%.*s", VONK_STR_ARG(text));
    }
    vonk_emit(call, (history){first, previous, place});
}

VONK_FILTER(is_remembered, history, h)
{
    return vonk_to_int(call, h.first) == 0 && vonk_to_int(call, h.previous) == h.place - 1;
}

TEST(held_strings_outlive_their_batch)
{
    vonk_context *sc = start(THREADS);
    vonk_rdd *texts = vonk_map(vonk_range(sc, 0, 50000, .partitions = 1), spell);
    assert_int_equal(counted(vonk_filter(vonk_map_partitions(texts, look_back), is_remembered)),
                     50001);
    finish(sc);
}

int main(void)
{
    harness_enter();
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_hundred_thousand_maps_and_flat_maps_run),
        HARNESS_TEST(a_hundred_thousand_shuffles_run),
        HARNESS_TEST(ten_thousand_jobs_stay_level_in_memory_and_disk),
        ON_BOTH(a_persisted_rdd_is_computed_once_until_it_is_unpersisted),
        HARNESS_TEST(older_blocks_make_way_and_are_computed_again_or_read_from_disk),
        HARNESS_TEST(a_local_checkpoint_keeps_what_memory_cannot_hold),
        HARNESS_TEST(held_strings_outlive_their_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
