/* Plain records without their zero bytes. */
#include "base/random.h"
#include "data/packing.h"
#include "test.h"

enum { MOST_RECORDS = 100, WORD = sizeof(uint64_t) };

static const vonk__type *type_of_words(size_t count)
{
    const vonk__type *fields[VONK__MOST_PACKED_WORDS + 1];
    for (size_t i = 0; i < count; i++)
        fields[i] = VONK__TYPE(uint64_t);
    return vonk__type_struct(fields, (uint32_t)count);
}

/* Returns the packed size. The buffers are exact, so that a sanitizer sees any overrun. */
static size_t round_trip(const vonk__type *type, const uint64_t *records, size_t count,
                         uint8_t *packed_out)
{
    size_t whole = count * type->size;
    uint8_t *copy = vonk__memdup(records, whole);
    size_t size = vonk__pack(type, copy, count);
    memcpy(packed_out, copy, size);
    if (size < whole) {
        uint8_t *packed = vonk__memdup(copy, size);
        vonk__packing how;
        assert_false(vonk__packing_read(&how, type, (vonk__span){packed, size}, count + 1));
        assert_true(vonk__packing_read(&how, type, (vonk__span){packed, size}, count));
        vonk__unpack(&how, packed, count, memset(copy, 0xa5, whole));
        free(packed);
    }
    assert_memory_equal(copy, records, whole);
    free(copy);
    return size;
}

TEST(records_pack_to_the_same_bytes_on_any_processor_and_come_back)
{
    static uint64_t records[MOST_RECORDS * (VONK__MOST_PACKED_WORDS + 1)];
    static uint8_t fast[sizeof records], portable[sizeof records];
    vonk__random random = {5};
    size_t packed_rounds = 0;
    for (int round = 0; round < 3000; round++) {
        size_t words = 1 + round % (VONK__MOST_PACKED_WORDS + 1);
        size_t count = 1 + vonk__random_below(&random, MOST_RECORDS);
        for (size_t word = 0; word < words; word++)
            for (size_t i = 0, shift = vonk__random_below(&random, 64); i < count; i++)
                records[i * words + word] = vonk__random_next(&random) >> shift;
        const vonk__type *type = type_of_words(words);
        size_t size = round_trip(type, records, count, fast);
        vonk__packing_force_portable(true);
        assert_int_equal(round_trip(type, records, count, portable), size);
        vonk__packing_force_portable(false);
        assert_memory_equal(fast, portable, size);
        packed_rounds += size < count * type->size;
    }
    assert_in_range(packed_rounds, 1500, 2900);
}

TEST(widths_outside_a_word_are_refused)
{
    vonk__packing how;
    assert_true(vonk__packing_read(&how, type_of_words(2), (vonk__span){(void *)"abc\1\2", 5}, 1));
    assert_false(vonk__packing_read(&how, type_of_words(2), (vonk__span){(void *)"abc\0\3", 5}, 1));
    assert_false(
        vonk__packing_read(&how, type_of_words(1), (vonk__span){(void *)"abcdefghi\x09", 10}, 1));
    assert_false(vonk__packing_read(&how, VONK__TYPE(int32_t), (vonk__span){(void *)"a\1", 2}, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_pack_to_the_same_bytes_on_any_processor_and_come_back),
        cmocka_unit_test(widths_outside_a_word_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
