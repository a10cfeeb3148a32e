/* The key table, the spool, grouping and sorting, at limits and budgets that force every path. */
#include <stdio.h>

#include "base/random.h"
#include "data/groups.h"
#include "data/rows.h"
#include "data/sort.h"
#include "data/spool.h"
#include "test.h"

VONK_PAIR(entry, vonk_str, int64_t);
VONK_LIST(numbers, int64_t);
VONK_PAIR(group, vonk_str, numbers);
VONK_PAIR(two_words, int64_t, int64_t);

enum { RECORDS = 60000, KEYS = 9000, LONGEST = 200 };
static const uint64_t AMPLE = 1ULL << 30;

static char names[KEYS][LONGEST];
static entry entries[RECORDS];
static uint32_t key_numbers[RECORDS];
static vonk__metrics metrics;

/* Names of every length, some with long shared starts. A third of the entries have the first. */
static int make_entries(void **state)
{
    (void)state;
    for (int key = 0; key < KEYS; key++)
        snprintf(names[key], LONGEST, "%0*d", key % 50 == 0 ? 150 : key % 22, key);
    vonk__random random = {1};
    for (size_t i = 0; i < RECORDS; i++) {
        uint32_t key = key_numbers[i] = i % 3 == 0 ? 0 : vonk__random_below(&random, KEYS);
        entries[i] = (entry){{names[key], strlen(names[key])}, (int64_t)i};
    }
    return 0;
}

static vonk__stream *all_entries(void)
{
    return vonk__stream_of(VONK__TYPE(entry), (vonk__batch){entries, RECORDS});
}

static void check_ids(const vonk__type *type, vonk__column all)
{
    static uint32_t model[KEYS];
    memset(model, 0xff, sizeof model);
    vonk__keys keys;
    vonk__keys_init(&keys, type, 0);
    for (uint32_t first = 0, seen = 0; first < RECORDS; first += 1000) {
        vonk__column batch = {vonk__cell(all, first), all.stride, 1000};
        uint32_t found[1000] = {0}, ids[1000] = {0};
        assert_ok(vonk__keys_find(&keys, batch, found, &err));
        for (size_t i = 0; i < batch.count; i++)
            assert_int_equal(found[i], model[key_numbers[first + i]]);
        assert_ok(vonk__keys_add(&keys, batch, ids, &err));
        for (size_t i = 0; i < batch.count; i++) {
            uint32_t *id = &model[key_numbers[first + i]];
            uint32_t want = *id == VONK__NO_KEY ? (*id = seen++) | VONK__NEW_KEY : *id;
            assert_int_equal(ids[i], want);
        }
    }
    vonk__keys_free(&keys);
}

TEST(keys_of_every_shape_are_numbered_as_first_seen)
{
    static two_words wide[RECORDS];
    static double reals[RECORDS];
    for (size_t i = 0; i < RECORDS; i++) {
        wide[i] = (two_words){(int64_t)key_numbers[i] << 40, 7};
        reals[i] = key_numbers[i] == 0 && i % 2 ? -0.0 : key_numbers[i];
    }
    check_ids(VONK__TYPE(vonk_str), (vonk__column){(uint8_t *)entries, sizeof *entries});
    check_ids(VONK__TYPE(uint32_t), (vonk__column){(uint8_t *)key_numbers, sizeof *key_numbers});
    check_ids(VONK__TYPE(int64_t), (vonk__column){(uint8_t *)wide, sizeof *wide});
    check_ids(VONK__TYPE(two_words), (vonk__column){(uint8_t *)wide, sizeof *wide});
    check_ids(VONK__TYPE(double), (vonk__column){(uint8_t *)reals, sizeof *reals});
}

/* Spools a stream under a budget, reads it back into `rows`, and returns the bytes' checksum. */
static uint64_t spool_under(uint64_t budget, vonk__stream *stream, const vonk__work *work,
                            vonk__rows *rows)
{
    vonk__memory_configure(budget, NULL);
    vonk__spool *spool = NULL;
    vonk__lane lane = {0};
    assert_ok(vonk__spool_create(stream->type, 1, work, &spool, &err));
    assert_ok(vonk__spool_add_all(spool, stream, &err));
    assert_ok(vonk__spool_finish(spool, 0, &lane, &err));
    *rows = (vonk__rows){stream->type};
    vonk__stream_close(stream);
    assert_ok(vonk__rows_add_stream(rows, vonk__spool_read(spool, &lane), &err));
    vonk__spool_free(spool);
    return lane.checksum;
}

static void check_groups(vonk__rows *rows)
{
    size_t total = 0;
    static bool seen[KEYS];
    memset(seen, 0, sizeof seen);
    for (size_t i = 0; i < rows->count; i++) {
        const group *g = vonk__cell(vonk__rows_column(rows), i);
        uint32_t key = key_numbers[g->value.items[0]];
        assert_false(seen[key]);
        seen[key] = true;
        assert_memory_equal(g->key.data, names[key], strlen(names[key]));
        for (size_t j = 1; j < g->value.count; j++)
            assert_true(g->value.items[j] > g->value.items[j - 1] &&
                        key_numbers[g->value.items[j]] == key);
        total += g->value.count;
    }
    assert_int_equal(total, RECORDS);
    vonk__rows_free(rows);
    assert_int_equal(vonk__memory_used(), 0);
}

TEST(groups_do_not_depend_on_free_memory)
{
    for (uint64_t limit = 16 << 10; limit <= AMPLE; limit *= 16) {
        vonk__work work = {limit, &metrics};
        uint64_t checksums[2];
        for (size_t starved = 0; starved < 2; starved++) {
            vonk__rows rows;
            metrics.spill_bytes = 0;
            vonk__stream *groups = vonk__group((vonk__stream *[]){all_entries()}, 1, &work);
            checksums[starved] = spool_under(starved ? 1 : AMPLE, groups, &work, &rows);
            assert_int_equal(metrics.spill_bytes > 0, starved);
            check_groups(&rows);
        }
        assert_int_equal(checksums[0], checksums[1]);
    }
}

static int by_name_then_place(const void *x, const void *y, void *direction)
{
    const entry *a = x, *b = y;
    int order = strcmp(a->key.data, b->key.data);
    return order != 0 ? order * *(int *)direction : (int)(a->value - b->value);
}

TEST(sorting_is_stable_in_both_directions_with_any_limit)
{
    static entry model[RECORDS];
    for (int direction = -1; direction <= 1; direction += 2) {
        qsort_r(memcpy(model, entries, sizeof model), RECORDS, sizeof *model, by_name_then_place,
                &direction);
        const uint64_t limits[] = {AMPLE, 100 << 10, AMPLE, 100 << 10},
                       mosts[] = {UINT64_MAX, UINT64_MAX, 10, 5000};
        for (size_t i = 0; i < VONK__COUNT(limits); i++) {
            vonk__work work = {limits[i], &metrics};
            vonk__ordering by = {VONK__TYPE(vonk_str), direction < 0};
            vonk__rows rows;
            spool_under(limits[i], vonk__sort(all_entries(), by, mosts[i], &work), &work, &rows);
            assert_int_equal(rows.count, VONK__MIN(mosts[i], RECORDS));
            for (size_t row = 0; row < rows.count; row++)
                assert_int_equal(((entry *)rows.records.data)[row].value, model[row].value);
            vonk__rows_free(&rows);
        }
    }
}

static int by_both_words(const void *x, const void *y)
{
    const two_words *a = x, *b = y;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)(a->value - b->value);
}

TEST(a_key_falls_in_the_range_that_ends_with_it)
{
    const vonk_str cuts[] = {VONK_STR("b"), VONK_STR("longer than a word 2"),
                             VONK_STR("longer than a word 4")};
    const vonk_str keys[] = {VONK_STR(""),
                             cuts[0],
                             VONK_STR("longer than a word 1"),
                             cuts[1],
                             VONK_STR("longer than a word 3"),
                             VONK_STR("longer than a word 5"),
                             VONK_STR("z")};
    vonk__bounds bounds;
    vonk__bounds_init(&bounds, (vonk__ordering){VONK__TYPE(vonk_str)},
                      (vonk__column){(uint8_t *)cuts, sizeof *cuts, 3});
    uint32_t lanes[7], want[] = {0, 0, 1, 1, 2, 3, 3};
    assert_ok(vonk__lanes_by_range(&bounds, (vonk__column){(uint8_t *)keys, sizeof *keys, 7}, lanes,
                                   &err));
    assert_memory_equal(lanes, want, sizeof want);
    vonk__bounds_free(&bounds);
}

TEST(numbers_sort_from_any_order_as_far_as_they_are_wanted)
{
    static two_words records[RECORDS], model[RECORDS];
    const uint64_t mosts[] = {UINT64_MAX, 1, 100, 9000};
    for (int round = 0; round < 24; round++) {
        for (int64_t i = 0; i < RECORDS; i++) {
            const int64_t keys[] = {i / 3, -i / 3, (int64_t)key_numbers[i] << i % 40};
            records[i] = (two_words){keys[round % 3], i};
        }
        qsort(memcpy(model, records, sizeof model), RECORDS, sizeof *model, by_both_words);
        /* The values rise, so a stable sort by key is a sort by the whole record. */
        vonk__ordering by = {round < 12 ? VONK__TYPE(int64_t) : VONK__TYPE(two_words)};
        vonk__work work = {AMPLE, &metrics};
        vonk__rows rows = {VONK__TYPE(two_words)};
        vonk__stream *input = vonk__stream_of(rows.type, (vonk__batch){records, RECORDS});
        assert_ok(
            vonk__rows_add_stream(&rows, vonk__sort(input, by, mosts[round % 4], &work), &err));
        assert_int_equal(rows.count, VONK__MIN(mosts[round % 4], RECORDS));
        assert_memory_equal(rows.records.data, model, rows.count * sizeof *model);
        vonk__rows_free(&rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_of_every_shape_are_numbered_as_first_seen),
        cmocka_unit_test(groups_do_not_depend_on_free_memory),
        cmocka_unit_test(sorting_is_stable_in_both_directions_with_any_limit),
        cmocka_unit_test(a_key_falls_in_the_range_that_ends_with_it),
        cmocka_unit_test(numbers_sort_from_any_order_as_far_as_they_are_wanted),
    };
    return cmocka_run_group_tests(tests, make_entries, NULL);
}
