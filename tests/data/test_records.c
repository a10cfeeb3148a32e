/* Types, the encoding, frames and the order of keys. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "data/frame.h"
#include "data/rows.h"
#include "test.h"

VONK_LIST(numbers, int32_t);
VONK_LIST(words, vonk_str);
VONK_OPTIONAL(maybe_word, vonk_str);
VONK_ARRAY(two_floats, float, 2);
VONK_STRUCT(mixed, (int8_t, small), (numbers, some), (int64_t, large), (words, all),
            (maybe_word, one), (two_floats, point));
VONK_PAIR(named, vonk_str, double);

enum { RECORDS = 3000 };

static vonk_str random_word(vonk__random *random)
{
    static const char letters[] = "aaaaaaaaaaaaaaaaaaab\0ab\xff"
                                  "abcdefghijklmnopqrstuvwxyz";
    return (vonk_str){letters + vonk__random_below(random, 24), vonk__random_below(random, 24)};
}

static void fill_mixed(mixed *records, size_t count, int padding)
{
    static const int32_t pool[] = {3, -1, 4, 1, -5};
    static const vonk_str texts[] = {{"to", 2}, {"", 0}, {"be", 2}};
    vonk__random random = {7};
    memset(records, padding, count * sizeof *records);
    for (mixed *r = records; r < records + count; r++) {
        r->small = (int8_t)vonk__random_next(&random);
        r->some = (numbers){pool, vonk__random_below(&random, 6)};
        r->large = (int64_t)vonk__random_next(&random) >> (r - records) % 64;
        r->all = (words){texts, vonk__random_below(&random, 4)};
        r->one.present = vonk__random_below(&random, 2);
        if (r->one.present) r->one.value = random_word(&random);
        r->point = (two_floats){{0.5F, (float)vonk__random_unit(&random)}};
    }
}

TEST(types_with_one_shape_are_one_type)
{
    const vonk__type *pair = vonk__type_pair(VONK__TYPE(vonk_str), VONK__TYPE(double));
    assert_ptr_equal(VONK__TYPE(named), pair);
    assert_string_equal(pair->text, "(str, float64)");
    vonk__reader in = vonk__reader_of(VONK__TYPE(mixed)->description);
    assert_ptr_equal(vonk__get_type(&in), VONK__TYPE(mixed));
    assert_int_equal(VONK__TYPE(mixed)->fields[4].offset, offsetof(mixed, one));
}

TEST(records_come_back_from_frames_whatever_their_padding)
{
    static mixed records[RECORDS], twins[RECORDS];
    const vonk__type *type = VONK__TYPE(mixed);
    fill_mixed(records, RECORDS, 0);
    fill_mixed(twins, RECORDS, 0xa5);
    vonk__buf frames = {0}, twin_frames = {0};
    assert_ok(vonk__frames_append(&frames, type, (vonk__batch){records, RECORDS}, &err));
    assert_ok(vonk__frames_append(&twin_frames, type, (vonk__batch){twins, RECORDS}, &err));
    assert_int_equal(frames.size, twin_frames.size);
    assert_memory_equal(frames.data, twin_frames.data, frames.size);
    vonk__rows back = {type};
    assert_ok(vonk__rows_add_frames(&back, vonk__buf_span(&frames), &err));
    vonk__buf_free(&frames);
    vonk__buf_free(&twin_frames);
    assert_int_equal(back.count, RECORDS);
    for (size_t i = 0; i < back.count; i++) {
        const mixed *got = vonk__cell(vonk__rows_column(&back), i);
        assert_true(got->large == records[i].large && got->all.count == records[i].all.count);
        assert_true(vonk__equal(type, got, &twins[i]));
        assert_int_equal(vonk__hash(type, got), vonk__hash(type, &twins[i]));
    }
    vonk__rows_free(&back);
}

static void expect_damage(const vonk__type *type, const uint8_t *bytes, size_t size)
{
    vonk__blob *blob = NULL;
    assert_ok(vonk__blob_on_disk(size, &blob, &err));
    assert_ok(vonk__blob_write(blob, 0, bytes, size, &err));
    vonk__stream *stream = vonk__frames_stream(type, vonk__blob_source(blob, 0, size), NULL);
    vonk__rows back = {type};
    assert_fails(vonk__rows_add_stream(&back, stream, &err), VONK_ECORRUPT, "damaged");
    vonk__rows_free(&back);
    vonk__blob_release(blob);
}

TEST(any_flipped_bit_or_cut_in_a_stored_frame_is_found)
{
    named records[] = {{VONK_STR("one"), 1}, {VONK_STR("three"), 3}};
    const vonk__type *type = VONK__TYPE(named);
    vonk__buf frames = {0};
    assert_ok(vonk__frames_append(&frames, type, (vonk__batch){records, 2}, &err));
    size_t unpadded = sizeof(vonk__frame_header) + ((vonk__frame_header *)frames.data)->size;
    for (size_t bit = 0; bit < 8 * unpadded; bit++) {
        frames.data[bit / 8] ^= 1 << bit % 8;
        expect_damage(type, frames.data, frames.size);
        frames.data[bit / 8] ^= 1 << bit % 8;
    }
    for (size_t size = 1; size < frames.size; size++)
        expect_damage(type, frames.data, size);
    vonk__buf_free(&frames);
}

/* The order that the words give, or 2 if they run out. */
static int order_by_words(const vonk__type *type, const void *a, const void *b)
{
    for (size_t depth = 0;; depth++) {
        uint64_t x, y;
        unsigned kind = vonk__key_word(type, a, depth, &x);
        assert_int_equal(vonk__key_word(type, b, depth, &y), kind);
        if (kind != VONK__WORD) return kind == VONK__NO_MORE ? 0 : 2;
        if (x != y) return x < y ? -1 : 1;
    }
}

TEST(words_hashes_and_equality_agree_with_the_order)
{
    const double odd[] = {-INFINITY, -1.5, -0.0, 0.0, 1e-300, INFINITY, NAN, -NAN};
    const int ranks[] = {0, 1, 2, 2, 3, 4, 5, 5};
    const vonk__type *type = VONK__TYPE(named);
    vonk__random random = {3};
    for (int round = 0; round < 50000; round++) {
        size_t i = vonk__random_below(&random, 8), j = vonk__random_below(&random, 8);
        named a = {random_word(&random), odd[i]},
              b = {round % 2 ? a.key : random_word(&random), odd[j]};
        int want = memcmp(a.key.data, b.key.data, VONK__MIN(a.key.size, b.key.size));
        if (want == 0) want = (int)a.key.size - (int)b.key.size;
        if (want == 0) want = ranks[i] - ranks[j];
        want = (want > 0) - (want < 0);
        assert_int_equal(vonk__compare(type, &a, &b), want);
        assert_int_equal(order_by_words(type, &a, &b), want);
        assert_int_equal(vonk__equal(type, &a, &b), want == 0);
        assert_int_equal(vonk__hash(type, &a) == vonk__hash(type, &b), want == 0);
    }
}

TEST(records_print_as_spark_prints_them)
{
    mixed record = {-7, {(int32_t[]){1, 2}, 2}, INT64_MIN, {0}, {true, VONK_STR("x")}, {{0.1F, 3}}};
    char text[100] = {0};
    size_t size = vonk__print(VONK__TYPE(mixed), &record, text, sizeof text);
    assert_string_equal(text, "(-7,[1,2],-9223372036854775808,[],Some(x),[0.1,3.0])");
    assert_int_equal(vonk__print(VONK__TYPE(mixed), &record, text, 5), size);
}

TEST(doubles_print_as_the_c_library_does_with_the_fewest_digits)
{
    vonk__random random = {7};
    for (int round = 0; round < 100000; round++) {
        /* Full precision, short decimals, powers of two, and the neighbours of powers of ten. */
        double unit = vonk__random_unit(&random), ten = pow(10, round / 4 % 24 - 7);
        double choices[] = {unit * ten, -floor(unit * 1e6) / ten, ldexp(1, (int)(unit * 80) - 20),
                            nextafter(ten, floor(unit * 3) * ten)};
        double number = choices[round % 4];
        char got[40] = {0}, want[40];
        int size = 0;
        for (int digits = 15; size == 0 || strtod(want, NULL) != number; digits++)
            size = snprintf(want, sizeof want, "%.*g", digits, number);
        if (strpbrk(want, ".e") == NULL) memcpy(want + size, ".0", sizeof ".0");
        vonk__print(VONK__TYPE(double), &number, got, sizeof got);
        assert_string_equal(got, want);
    }
}

TEST(integers_print_as_the_c_library_does_in_just_enough_room)
{
    vonk__random random = {11};
    for (int round = 0; round < 100000; round++) {
        uint64_t near_ten = vonk__tens[round % 19] - round / 19 % 2;
        uint64_t number = round < 38 ? near_ten : vonk__random_next(&random) >> round % 64;
        char got[40] = {0}, want[40];
        bool is_signed = round % 3 == 0;
        int size = is_signed ? snprintf(want, sizeof want, "%" PRId64, (int64_t)number)
                             : snprintf(want, sizeof want, "%" PRIu64, number);
        const vonk__type *type = is_signed ? VONK__TYPE(int64_t) : VONK__TYPE(uint64_t);
        assert_int_equal(vonk__print(type, &number, got, (size_t)size), size);
        assert_string_equal(got, want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_with_one_shape_are_one_type),
        cmocka_unit_test(records_come_back_from_frames_whatever_their_padding),
        cmocka_unit_test(any_flipped_bit_or_cut_in_a_stored_frame_is_found),
        cmocka_unit_test(words_hashes_and_equality_agree_with_the_order),
        cmocka_unit_test(records_print_as_spark_prints_them),
        cmocka_unit_test(doubles_print_as_the_c_library_does_with_the_fewest_digits),
        cmocka_unit_test(integers_print_as_the_c_library_does_in_just_enough_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
