/* The cases that bring something to the driver, or save it. Those that return records need integer
 * keys. What was saved is read back after the clock has stopped. */
#include "sweep.h"

enum { FEW = 100, MANY = 10000, BUCKETS = 10 };

VONK_STRUCT(counting, (vonk_accumulator, sum));

/* clang-format off */
VONK_MAP(int64_t, key_of, numbers, pair) { return pair.key; }
VONK_REDUCE(int64_t, plus, a, b) { return a + b; }
VONK_FOREACH(accumulate, int64_t, value) { vonk_accumulate(call, vonk_captured(call, counting).sum, int64_t, value); }
/* clang-format on */

/* A saved pair is "(key,value)". */
VONK_MAP(int64_t, saved_value, vonk_str, line)
{
    const char *value = (const char *)memrchr(line.data, ',', line.size) + 1;
    return vonk_to_int(call, (vonk_str){value, (size_t)(line.data + line.size - 1 - value)});
}

static vonk_status report_pairs(run *r, vonk_status status, const numbers *pairs, size_t count)
{
    r->stop = seconds();
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (uint64_t)((pairs[i].key & 0xffff) + pairs[i].value);
    return report(r, status, count, sum);
}

/* Each of these sets `pairs` and `count`. */
#define PAIR_CASES(X)                                                          \
    X(collect, vonk_collect(r->left, numbers, &pairs, &count))                 \
    X(take, vonk_take(r->left, FEW, numbers, &pairs, &count))                  \
    X(top, vonk_top(r->left, FEW, numbers, &pairs, &count))                    \
    X(take_ordered, vonk_take_ordered(r->left, MANY, numbers, &pairs, &count)) \
    X(take_sample, vonk_take_sample(r->left, FEW, 1, numbers, &pairs, &count)) \
    X(count_by_key, vonk_count_by_key(r->left, numbers, &pairs, &count))       \
    X(count_by_value, vonk_count_by_value(vonk_values(r->left), numbers, &pairs, &count))

/* Each of these sets `number`, or `count`. */
#define NUMBER_CASES(X)                                                                    \
    X(count, vonk_count(r->lines, &count))                                                 \
    X(count_approx_distinct, vonk_count_approx_distinct(vonk_keys(r->left), 0.05, &count)) \
    X(reduce, vonk_reduce(vonk_values(r->left), plus, int64_t, &number))                   \
    X(fold, vonk_fold(vonk_values(r->left), int64_t, &(int64_t){0}, vonk_sum, &number))    \
    X(tree_reduce, vonk_tree_reduce(vonk_values(r->left), plus, 2, int64_t, &number))      \
    X(max, vonk_max(vonk_map(r->left, key_of), int64_t, &number))

#define DEFINE_PAIRS(name, action)                    \
    static vonk_status case_##name(run *r)            \
    {                                                 \
        const numbers *pairs;                         \
        size_t count;                                 \
        vonk_status status = action;                  \
        return report_pairs(r, status, pairs, count); \
    }
PAIR_CASES(DEFINE_PAIRS)

#define DEFINE_NUMBER(name, action)                            \
    static vonk_status case_##name(run *r)                     \
    {                                                          \
        uint64_t count = 0;                                    \
        int64_t number = 0;                                    \
        vonk_status status = action;                           \
        return report(r, status, 1, count + (uint64_t)number); \
    }
NUMBER_CASES(DEFINE_NUMBER)

static vonk_status iterate(run *r)
{
    uint64_t count = 0, sum = 0;
    vonk_iterator *pairs = vonk_iterate(r->left, numbers);
    for (const numbers *pair; (pair = vonk_iterator_next(pairs)) != NULL; count++)
        sum += (uint64_t)((pair->key & 0xffff) + pair->value);
    return report(r, vonk_iterator_close(pairs), count, sum);
}

static vonk_status lookup(run *r)
{
    const int64_t key = 7, *found;
    size_t count;
    vonk_status status = vonk_lookup(r->left, int64_t, &key, int64_t, &found, &count);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (uint64_t)(key + found[i]);
    return report(r, status, count, sum);
}

static vonk_status stats(run *r)
{
    vonk_statistics of;
    vonk_status status = vonk_stats(vonk_values(r->left), &of);
    return report(r, status, 1, (uint64_t)(of.sum + of.min + of.max + of.variance));
}

static vonk_status histogram(run *r)
{
    double edges[BUCKETS + 1];
    uint64_t counts[BUCKETS], sum = 0;
    for (int i = 0; i <= BUCKETS; i++)
        edges[i] = 100 * i;
    vonk_status status = vonk_histogram(vonk_values(r->left), edges, BUCKETS, counts);
    for (uint64_t i = 0; i < BUCKETS; i++)
        sum += i * counts[i];
    return report(r, status, BUCKETS, sum);
}

static vonk_status for_each(run *r)
{
    vonk_accumulator sum = vonk_counter(r->sc);
    int64_t total = 0;
    vonk_status status = vonk_foreach(vonk_values(r->left), vonk_with(accumulate, counting, {sum}));
    if (status == VONK_OK) status = vonk_accumulated(sum, int64_t, &total);
    return report(r, status, 1, (uint64_t)total);
}

static vonk_status save(run *r, const char *compression)
{
    vonk_status status = vonk_save_as_text_file(r->left, r->out, .compression = compression);
    r->stop = seconds();
    if (status != VONK_OK) return status;
    vonk_statistics of;
    status = vonk_stats(vonk_map(vonk_text_file(r->sc, r->out), saved_value), &of);
    return report(r, status, of.count, (uint64_t)of.sum);
}

/* clang-format off */
static vonk_status save_text(run *r) { return save(r, NULL); }
static vonk_status save_gzip(run *r) { return save(r, "gzip"); }
static vonk_status save_zstd(run *r) { return save(r, "zstd"); }
static vonk_status save_bzip2(run *r) { return save(r, "bzip2"); }
static vonk_status save_deflate(run *r) { return save(r, "deflate"); }
/* clang-format on */

static vonk_status save_and_read_objects(run *r, bool time_saving)
{
    vonk_status status = vonk_save_as_object_file(r->left, r->out);
    *(time_saving ? &r->stop : &r->start) = seconds();
    if (status != VONK_OK) return status;
    const vonk_type *type = r->kind->parse->out;
    return report_digest(r, vonk_rdd_object_file(r->sc, type, r->out, VONK_OPTIONS()), false);
}

/* clang-format off */
static vonk_status save_objects(run *r) { return save_and_read_objects(r, true); }
static vonk_status object_file(run *r) { return save_and_read_objects(r, false); }
/* clang-format on */

#define CASE(function)               \
    {                                \
#function, .act = (function) \
    }
#define ENTRY(name, action) {#name, .act = case_##name},
const operation actions[] = {CASE(iterate),
                             CASE(lookup),
                             CASE(stats),
                             CASE(histogram),
                             CASE(for_each),
                             CASE(save_text),
                             CASE(save_gzip),
                             CASE(save_zstd),
                             CASE(save_bzip2),
                             CASE(save_deflate),
                             CASE(save_objects),
                             CASE(object_file),
                             PAIR_CASES(ENTRY) NUMBER_CASES(ENTRY){NULL}};
