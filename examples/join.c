/* Join the squares of a file of integers with the cubes of 0..999, and count the sums that 10
 * divides: join INPUT */
#include <inttypes.h>
#include <stdio.h>

#include <vonk/vonk.h>

VONK_PAIR(numbers, int64_t, int64_t);
VONK_PAIR(joined, int64_t, numbers);

VONK_MAP(numbers, with_square, vonk_str, line)
{
    int64_t x = vonk_to_int(call, line), square = 0;
    if (__builtin_mul_overflow(x, x, &square))
        vonk_fail(call, "%" PRId64 " is too large to square", x);
    return (numbers){x, square};
}

VONK_MAP(numbers, with_cube, int64_t, x)
{
    return (numbers){x, x * x * x};
}

VONK_MAP_PARTITIONS(int64_t, sum_each, joined)
{
    for (joined both; vonk_next(call, &both);)
        vonk_emit(call, both.value.key + both.value.value);
}

VONK_FILTER(divisible_by_ten, int64_t, sum)
{
    return sum % 10 == 0;
}

static int driver(vonk_context *sc, int argc, char **argv)
{
    if (argc != 2) return fputs("usage: join INPUT\n", stderr), 1;
    vonk_rdd *left = vonk_map(vonk_text_file(sc, argv[1]), with_square);
    vonk_rdd *right = vonk_map(vonk_range(sc, 0, 1000), with_cube);
    vonk_rdd *sums = vonk_map_partitions(vonk_join(left, right), sum_each);
    uint64_t count;
    if (vonk_count(vonk_filter(sums, divisible_by_ten), &count) != VONK_OK) return 1;
    printf("%" PRIu64 "\n", count);
    return 0;
}

int main(int argc, char **argv)
{
    return vonk_main(argc, argv, driver);
}
