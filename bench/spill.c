/* Operators on more data than memory: vonk-spill sort|group|join|reduce spread|half|equal MEBIBYTES
 *
 * Makes that many MiB of records with the keys spread out, half of them equal, or all equal. Checks
 * the result against arithmetic, and prints the seconds taken and the peak resident MiB. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include <vonk/vonk.h>

#include "harness.h"

enum { PARTITION_BYTES = 32 << 20, REDUCERS = 4, VALUES_FOR_A_KEY = 4 };

/* The record's number and then ones, all negated so that they have no zero bytes to leave out. */
VONK_ARRAY(payload, int64_t, 7);
VONK_PAIR(record, int64_t, payload);
VONK_LIST(payloads, payload);
VONK_PAIR(group, int64_t, payloads);
VONK_PAIR(lookup, int64_t, int64_t);
VONK_STRUCT(both, (int64_t, left), (payload, right));
VONK_PAIR(joined, int64_t, both);
VONK_STRUCT(shape, (int64_t, keys), (int64_t, equal_of_two));
VONK_STRUCT(tally, (int64_t, records), (int64_t, numbers));

VONK_MAP(record, make_record, int64_t, number)
{
    shape s = vonk_captured(call, shape);
    int64_t scattered = (int64_t)((uint64_t)number * 0x9e3779b97f4a7c15 >> 8) % s.keys;
    return (record){number % 2 < s.equal_of_two ? 0 : scattered,
                    {{-number, -1, -1, -1, -1, -1, -1}}};
}

VONK_MAP(lookup, make_lookup, int64_t, key)
{
    return (lookup){key, key};
}

VONK_MAP(tally, tally_record, record, r)
{
    return (tally){-r.value.at[1], -r.value.at[0]};
}

VONK_MAP_PARTITIONS(tally, tally_sorted, record)
{
    tally total = {0};
    for (record r, last = {INT64_MIN}; vonk_next(call, &r); last = r) {
        if (r.key < last.key || (r.key == last.key && r.value.at[0] > last.value.at[0]))
            vonk_fail(call, "the records are out of order");
        total = (tally){total.records + 1, total.numbers - r.value.at[0]};
    }
    vonk_emit(call, total);
}

VONK_MAP(tally, tally_group, group, g)
{
    tally total = {(int64_t)g.value.count};
    VONK_EACH (value, g.value)
        total.numbers -= value->at[0];
    return total;
}

VONK_MAP(tally, tally_joined, joined, j)
{
    return (tally){j.key == j.value.left, -j.value.right.at[0]};
}

static vonk_rdd *tallies_of(vonk_context *sc, const char *name, vonk_rdd *records, int64_t keys)
{
    if (strcmp(name, "sort") == 0)
        return vonk_map_partitions(vonk_sort_by_key(records, .partitions = REDUCERS), tally_sorted);
    if (strcmp(name, "group") == 0)
        return vonk_map(vonk_group_by_key(records, .partitions = REDUCERS), tally_group);
    if (strcmp(name, "reduce") == 0)
        return vonk_map(vonk_reduce_by_key(records, vonk_sum, .partitions = REDUCERS),
                        tally_record);
    /* The large input is the one that a join holds. */
    vonk_rdd *lookups = vonk_map(vonk_range(sc, 0, keys), make_lookup);
    return vonk_map(vonk_join(lookups, records, .partitions = REDUCERS), tally_joined);
}

static int driver(vonk_context *sc, int argc, char **argv)
{
    if (argc != 4) return fputs("usage: vonk-spill OPERATOR KEYS MEBIBYTES\n", stderr), 1;
    int64_t bytes = strtoll(argv[3], NULL, 10) << 20, count = bytes / (int64_t)sizeof(record);
    shape s = {count / VALUES_FOR_A_KEY,
               strcmp(argv[2], "equal") == 0 ? 2 : strcmp(argv[2], "half") == 0};
    double start = seconds();
    vonk_rdd *numbers =
        vonk_range(sc, 0, count, .partitions = (uint32_t)(bytes / PARTITION_BYTES + 1));
    vonk_rdd *records = vonk_map(numbers, vonk_with(make_record, shape, s));
    tally total;
    if (vonk_reduce(tallies_of(sc, argv[1], records, s.keys), vonk_sum, tally, &total) != VONK_OK)
        return 1;
    double taken = seconds() - start;
    if (total.records != count || total.numbers != count * (count - 1) / 2)
        return fprintf(stderr, "%s on %s keys gave a wrong result\n", argv[1], argv[2]), 1;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%.3f %ld\n", taken, usage.ru_maxrss / 1024);
    return 0;
}

int main(int argc, char **argv)
{
    return vonk_main(argc, argv, driver);
}
