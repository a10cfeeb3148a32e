/* The cases that end in an RDD of pairs: sources and transformations. */
#include <stdio.h>
#include <stdlib.h>

#include "sweep.h"

VONK_OPTIONAL(maybe, int64_t);
VONK_PAIR(left_outer, int64_t, maybe);
VONK_PAIR(right_outer, maybe, int64_t);
VONK_PAIR(full_outer, maybe, maybe);
VONK_PAIR(two_groups, values, values);
VONK_PAIR(file_text, vonk_str, vonk_str);
VONK_PAIR(file_bytes, vonk_str, vonk_bytes);
VONK_PAIR(share, int64_t, double);
VONK_PAIR(numbered, numbers, int64_t);
VONK_PAIR(two_pairs, numbers, numbers);
VONK_STRUCT(lookup, (vonk_broadcast, table));
VONK_LIST(partition, numbers);

enum { VALUES = 1000, FEW_KEYS = 100 };

static int64_t sum_of(values list)
{
    int64_t sum = 0;
    VONK_EACH (value, list)
        sum += *value;
    return sum;
}

static int64_t or_zero(maybe value)
{
    return value.present ? value.value : 0;
}

/* clang-format off */
VONK_MAP(numbers, swap, numbers, pair) { return (numbers){pair.value, pair.key & 0xffff}; }
VONK_MAP(int64_t, key_of, numbers, pair) { return pair.key; }
VONK_MAP(int64_t, triple, int64_t, value) { return 3 * value; }
VONK_MAP(int64_t, one, int64_t, value) { return value < VALUES; }
VONK_MAP(int64_t, sum_group, values, group) { return sum_of(group); }
VONK_MAP(int64_t, sum_groups, two_groups, both) { return sum_of(both.key) + sum_of(both.value); }
VONK_MAP(int64_t, sum_both, numbers, both) { return both.key + both.value; }
VONK_MAP(int64_t, sum_left, left_outer, both) { return both.key + or_zero(both.value); }
VONK_MAP(int64_t, sum_right, right_outer, both) { return or_zero(both.key) + both.value; }
VONK_MAP(int64_t, sum_full, full_outer, both) { return or_zero(both.key) + or_zero(both.value); }
VONK_MAP(numbers, with_number, numbered, pair) { return (numbers){pair.key.key, pair.value}; }
VONK_MAP(numbers, crossed, two_pairs, both) { return (numbers){both.key.key, both.value.value}; }
VONK_MAP(numbers, first_total, int64_t, value) { return (numbers){1, value}; }
VONK_MAP(int64_t, text_size, file_text, file) { return (int64_t)file.value.size; }
VONK_MAP(int64_t, bytes_size, file_bytes, file) { return (int64_t)file.value.size; }
VONK_MAP(int64_t, first_byte, vonk_bytes, record) { return (uint8_t)record.data[0]; }
VONK_MAP(int64_t, line_size, vonk_str, line) { return (int64_t)line.size; }
VONK_FILTER(is_even, numbers, pair) { return pair.value % 2 == 0; }
VONK_REDUCE(int64_t, larger, a, b) { return a > b ? a : b; }
VONK_FOLD(numbers, add_to_total, total, int64_t, value) { return (numbers){total.key + 1, total.value + value}; }
VONK_FLAT_MAP(numbers, pair_twice, numbers, pair) { vonk_emit(call, pair), vonk_emit(call, pair); }
VONK_FLAT_MAP(int64_t, value_twice, int64_t, value) { vonk_emit(call, value), vonk_emit(call, value); }
VONK_FLAT_MAP(numbers, each_of, partition, all) { VONK_EACH (pair, all) vonk_emit(call, *pair); }
VONK_MAP_PARTITIONS(numbers, keep_even, numbers)
{
    for (numbers pair; vonk_next(call, &pair);)
        if (pair.value % 2 == 0) vonk_emit(call, pair);
}
VONK_MAP(int64_t, look_up, int64_t, value)
{
    return vonk_broadcast_value(call, vonk_captured(call, lookup).table, values).items[value];
}
/* clang-format on */

/* Valid until the next call. */
static const char *path_of(const run *r, const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", r->folder, name);
    return path;
}

/* 0, 3, 6 and so on, made before the clock starts. */
static values multiples(run *r, size_t count)
{
    static int64_t *all;
    free(all);
    all = malloc(count * sizeof *all);
    if (all == NULL) abort();
    for (size_t i = 0; i < count; i++)
        all[i] = 3 * (int64_t)i;
    r->start = seconds();
    return (values){all, count};
}

static vonk_rdd *parallelize(run *r)
{
    values all = multiples(r, (size_t)r->records);
    return without_keys(
        vonk_parallelize(r->sc, int64_t, all.items, all.count, .partitions = r->partitions));
}

static vonk_rdd *broadcast(run *r)
{
    vonk_broadcast table =
        vonk_broadcast_of(r->sc, values, multiples(r, (size_t)r->records + VALUES));
    return vonk_map_values(r->left, vonk_with(look_up, lookup, {table}));
}

static vonk_rdd *query(run *r)
{
    char connection[4200];
    snprintf(connection, sizeof connection, "Driver=SQLite3;Database=%s", path_of(r, "pairs.db"));
    return vonk_query(r->sc, numbers, .connection = connection, .lower = 1, .upper = r->records,
                      .sql = "select k, v from pairs where rowid between ? and ?", .partitions = 4);
}

static vonk_rdd *sample_by_key(run *r)
{
    share shares[FEW_KEYS];
    for (int64_t key = 0; key < FEW_KEYS; key++)
        shares[key] = (share){key, 0.1};
    return vonk_sample_by_key(r->left, share, shares, FEW_KEYS, 1);
}

static vonk_rdd *random_split(run *r)
{
    const double weights[] = {0.8, 0.2};
    vonk_rdd *parts[2];
    vonk_random_split(r->left, weights, 2, 1, parts);
    return vonk_union(parts[0], parts[1]);
}

/* Compute the pairs once, so that the digest reads what has been kept. */
static vonk_rdd *twice(vonk_rdd *pairs)
{
    uint64_t count;
    vonk_count(pairs, &count); /* A failure shows again in the digest. */
    return pairs;
}

static vonk_rdd *checkpoint(run *r)
{
    vonk_set_checkpoint_dir(r->sc, r->out);
    return twice(vonk_checkpoint(vonk_map_values(r->left, triple)));
}

#define TRIPLED vonk_map_values(r->left, triple)
#define SIMPLE_CASES(X)                                                                            \
    X(text_file, r->left)                                                                          \
    X(range, without_keys(vonk_range(r->sc, 0, r->records, .partitions = r->partitions)))          \
    X(whole_text_files,                                                                            \
      without_keys(vonk_map(vonk_whole_text_files(r->sc, path_of(r, "left")), text_size)))         \
    X(binary_files,                                                                                \
      without_keys(vonk_map(vonk_binary_files(r->sc, path_of(r, "left")), bytes_size)))            \
    X(binary_records,                                                                              \
      without_keys(vonk_map(vonk_binary_records(r->sc, path_of(r, "pairs.bin"), 16), first_byte))) \
    X(map, vonk_map(r->left, swap))                                                                \
    X(filter, vonk_filter(r->left, is_even))                                                       \
    X(flat_map, vonk_flat_map(r->left, pair_twice))                                                \
    X(map_partitions, vonk_map_partitions(r->left, keep_even))                                     \
    X(barrier, vonk_map_partitions(vonk_repartition(r->left, 2), keep_even, .barrier = true))      \
    X(map_values, TRIPLED)                                                                         \
    X(flat_map_values, vonk_flat_map_values(r->left, value_twice))                                 \
    X(key_by, vonk_key_by(vonk_values(r->left), triple))                                           \
    X(keys, without_keys(vonk_keys(r->left)))                                                      \
    X(glom, vonk_flat_map(vonk_glom(r->left), each_of))                                            \
    X(pipe, without_keys(vonk_map(vonk_pipe(vonk_values(r->left), "cat"), line_size)))             \
    X(sample, vonk_sample(r->left, 0.1, 1))                                                        \
    X(sample_with_replacement, vonk_sample_with_replacement(r->left, 0.5, 1))                      \
    X(union, vonk_union(r->left, r->right))                                                        \
    X(coalesce, vonk_coalesce(r->left, 2))                                                         \
    X(repartition, vonk_repartition(r->left, r->partitions > 0 ? r->partitions : 16))              \
    X(zip, vonk_map(vonk_zip(r->left, TRIPLED), crossed))                                          \
    X(zip_with_index, vonk_map(vonk_zip_with_index(r->left), with_number))                         \
    X(zip_with_unique_id, vonk_keys(vonk_zip_with_unique_id(r->left)))                             \
    X(cartesian,                                                                                   \
      vonk_cartesian(vonk_range(r->sc, 0, r->records / 100), vonk_range(r->sc, 0, 100)))           \
    X(cache, twice(vonk_cache(TRIPLED)))                                                           \
    X(persist_on_disk, twice(vonk_persist(TRIPLED, VONK_DISK_ONLY)))                               \
    X(local_checkpoint, twice(vonk_local_checkpoint(TRIPLED)))                                     \
    X(partition_by, vonk_partition_by(r->left))                                                    \
    X(reduce_by_key, vonk_reduce_by_key(r->left, vonk_sum))                                        \
    X(fold_by_key, vonk_fold_by_key(r->left, int64_t, &(int64_t){0}, larger))                      \
    X(combine_by_key,                                                                              \
      vonk_map_values(vonk_combine_by_key(r->left, first_total, add_to_total, vonk_sum),           \
                      sum_both))                                                                   \
    X(aggregate_by_key, vonk_map_values(vonk_aggregate_by_key(r->left, numbers, &(numbers){0},     \
                                                              add_to_total, vonk_sum),             \
                                        sum_both))                                                 \
    X(group_by_key, vonk_map_values(vonk_group_by_key(r->left), sum_group))                        \
    X(cogroup, vonk_map_values(vonk_cogroup(r->left, r->right), sum_groups))                       \
    X(join, vonk_map_values(vonk_join(r->left, r->right), sum_both))                               \
    X(join_small_to_large, vonk_map_values(vonk_join(r->right, r->left), sum_both))                \
    X(left_outer_join, vonk_map_values(vonk_left_outer_join(r->left, r->right), sum_left))         \
    X(right_outer_join, vonk_map_values(vonk_right_outer_join(r->left, r->right), sum_right))      \
    X(full_outer_join, vonk_map_values(vonk_full_outer_join(r->left, r->right), sum_full))         \
    X(subtract_by_key, vonk_subtract_by_key(r->left, r->right))                                    \
    X(distinct, vonk_distinct(vonk_map_values(r->left, one)))                                      \
    X(intersection,                                                                                \
      vonk_intersection(vonk_map_values(r->left, one), vonk_map_values(r->right, one)))            \
    X(subtract, vonk_subtract(vonk_map_values(r->left, one), vonk_map_values(r->right, one)))      \
    X(sort_by_key, vonk_sort_by_key(r->left))                                                      \
    X(sort_descending, vonk_sort_by_key(r->left, .descending = true))                              \
    X(sort, vonk_sort(r->left))                                                                    \
    X(sort_by, vonk_sort_by(r->left, key_of))                                                      \
    X(repartition_and_sort, vonk_repartition_and_sort(r->left))

#define DEFINE(name, pairs)              \
    static vonk_rdd *case_##name(run *r) \
    {                                    \
        return pairs;                    \
    }
SIMPLE_CASES(DEFINE)

#define ENTRY(name, pairs) {#name, case_##name},
const operation transformations[] = {
    {"parallelize", parallelize},     {"broadcast", broadcast},       {"query", query},
    {"sample_by_key", sample_by_key}, {"random_split", random_split}, {"checkpoint", checkpoint},
    SIMPLE_CASES(ENTRY){NULL}};
