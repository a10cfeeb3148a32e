/* However a bzip2 file is cut into splits, they give each of its lines once. */
#include "base/random.h"
#include "folder.h"
#include "fs/lines.h"
#include "fs/splits.h"

/* Append a stream with blocks of 100 kB. */
static void append_packed(vonk__span text, vonk__buf *out)
{
    put_bytes("plain", text.size > 0 ? text.data : (const uint8_t *)"", text.size);
    assert_int_equal(system("bzip2 -1 <plain >packed"), 0);
    vonk__span packed = file_bytes("packed");
    vonk__buf_append(out, packed.data, packed.size);
}

static vonk_status read_split(const vonk__file *file, uint64_t start, uint64_t end, vonk__buf *out,
                              vonk_error *err)
{
    vonk__input *input;
    VONK__TRY(vonk__split_open(file, start, end, &input, err));
    vonk__lines *lines = vonk__lines_open(input, start, end == file->info.size ? UINT64_MAX : end);
    vonk__line got[64];
    size_t count;
    vonk_status status;
    while ((status = vonk__lines_next(lines, got, 64, &count, err)) == VONK_OK && count > 0) {
        for (size_t i = 0; i < count; i++) {
            vonk__buf_append(out, got[i].data, got[i].size);
            vonk__buf_append(out, "\n", 1);
        }
    }
    vonk__lines_close(lines);
    vonk__input_close(input);
    return status;
}

static size_t busy_splits; /* Of the latest read: how many had lines. */

static vonk_status read_in_splits(vonk__span packed, uint64_t length, vonk__buf *out,
                                  vonk_error *err)
{
    put_bytes("in.bz2", packed.data, packed.size);
    vonk__file file = {&vonk__local_fs, "in.bz2", {0}};
    VONK__TRY(file.fs->ops->pin(file.fs, file.path, &file.info, err));
    out->size = busy_splits = 0;
    for (uint64_t at = 0; at < packed.size; at += length) {
        size_t before = out->size;
        VONK__TRY(read_split(&file, at, VONK__MIN(at + length, packed.size), out, err));
        busy_splits += out->size > before;
    }
    return VONK_OK;
}

static void expect_lines(const vonk__buf *packed, uint64_t length, const vonk__buf *want)
{
    vonk__buf got = {0};
    assert_ok(read_in_splits(vonk__buf_span(packed), length, &got, &err));
    assert_int_equal(got.size, want->size);
    assert_memory_equal(got.data, want->data, want->size);
    vonk__buf_free(&got);
}

TEST(blocks_at_any_bit_are_shared_out)
{
    vonk__random random = {1};
    vonk__buf text = {0}, packed = {0};
    for (int line = 0; line < 90000; line++) {
        /* One line is longer than two blocks. */
        for (int word = 0; word < (line == 40000 ? 40000 : 1); word++)
            vonk__buf_printf(&text, "%d", (int)vonk__random_below(&random, 9999999));
        vonk__buf_append(&text, "\n", 1);
    }
    append_packed(vonk__buf_span(&text), &packed);
    expect_lines(&packed, packed.size / 3 + 1, &text);
    assert_int_equal(busy_splits, 3);
    expect_lines(&packed, 9001, &text);
    assert_true(busy_splits >= 7);
    vonk__buf_free(&text);
    vonk__buf_free(&packed);
}

/* Each piece is a stream of one block, so blocks end in every place that a line can. */
static vonk__buf small_streams(void)
{
    static const char *const pieces[] = {"", "\357\273", "\277a\nb\r", "\nc\r", "d\n",
                                         "", "\n",       "e",          "e",     "e\nf"};
    vonk__buf packed = {0};
    for (size_t i = 0; i < VONK__COUNT(pieces); i++)
        append_packed((vonk__span){(const uint8_t *)pieces[i], strlen(pieces[i])}, &packed);
    return packed;
}

static const char small_lines[] = "a\nb\nc\nd\n\neee\nf\n";

TEST(a_split_may_end_at_any_byte)
{
    vonk__buf packed = small_streams(), want = {0};
    vonk__buf_printf(&want, "%s", small_lines);
    for (uint64_t length = 1; length <= packed.size; length += 1 + length / 8)
        expect_lines(&packed, length, &want);
    vonk__buf_append(&packed, "\0\0\0", 3);
    expect_lines(&packed, 50, &want);
    append_packed((vonk__span){(const uint8_t *)"g", 1}, &packed);
    assert_fails(read_in_splits(vonk__buf_span(&packed), 50, &want, &err), VONK_ECORRUPT, "hole");
    vonk__buf_free(&packed);
    vonk__buf_free(&want);
}

/* A block begins with a bitmap of the bytes that it uses, and this text's spells the mark. */
TEST(a_mark_inside_a_block_starts_nothing)
{
    static const uint16_t mark[] = {0x3141, 0x5926, 0x5359};
    vonk__buf text = {0}, packed = {0}, want = {0};
    for (int i = 0; i < 48; i++)
        if (mark[i / 16] >> (15 - i % 16) & 1) vonk__buf_printf(&text, "%c", '0' + i);
    vonk__buf_append(&text, "\n", 1);
    for (int i = 0; i < 3; i++) {
        append_packed(vonk__buf_span(&text), &packed);
        vonk__buf_append(&want, text.data, text.size);
    }
    expect_lines(&packed, 7, &want);
    expect_lines(&packed, packed.size / 3 + 9, &want);
    vonk__buf_free(&text);
    vonk__buf_free(&packed);
    vonk__buf_free(&want);
}

TEST(damage_never_loses_a_line_unseen)
{
    vonk__buf packed = small_streams(), got = {0};
    vonk_error err;
    for (size_t at = 0; at < packed.size; at++) {
        packed.data[at] ^= 1 << at % 8;
        if (read_in_splits(vonk__buf_span(&packed), 61, &got, &err) == VONK_OK)
            assert_string_equal(vonk__buf_text(&got), small_lines);
        else
            assert_contains(err.message, "in.bz2 is not a valid bzip2 file");
        packed.data[at] ^= 1 << at % 8;
    }
    /* Every stream is longer than this, so none of these cuts falls between two. */
    for (size_t cut = 1; cut < 37; cut++)
        assert_int_equal(
            read_in_splits((vonk__span){packed.data, packed.size - cut}, 13, &got, &err),
            VONK_ECORRUPT);
    vonk__buf_free(&packed);
    vonk__buf_free(&got);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(blocks_at_any_bit_are_shared_out),
        FOLDER_TEST(a_split_may_end_at_any_byte),
        FOLDER_TEST(a_mark_inside_a_block_starts_nothing),
        FOLDER_TEST(damage_never_loses_a_line_unseen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
