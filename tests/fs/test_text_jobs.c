/* Text in and out, through the public API. */
#include <stdio.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/random.h"
#include "job.h"

VONK_PAIR(word_count, vonk_str, int64_t);

VONK_FLAT_MAP(vonk_str, words_of, vonk_str, line)
{
    vonk_emit_words(call, line, ' ');
}

VONK_MAP(word_count, with_one, vonk_str, word)
{
    return (word_count){word, 1};
}

VONK_MAP(int64_t, as_number, vonk_str, line)
{
    return vonk_to_int(call, line);
}

VONK_MAP(int64_t, length_of, vonk_str, line)
{
    return (int64_t)line.size;
}

static vonk_rdd *count_words(vonk_rdd *lines, uint32_t partitions)
{
    vonk_rdd *pairs = vonk_map(vonk_flat_map(lines, words_of), with_one);
    return vonk_reduce_by_key(pairs, vonk_sum, .partitions = partitions);
}

enum { VOCABULARY = 26 };

/* What the files that were made so far should read as. */
typedef struct model {
    vonk__buf lines;
    int64_t counts[VOCABULARY];
} model;

static void put_random_file(const char *name, vonk__random *random, model *want)
{
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    vonk__buf text = {0};
    vonk__buf_printf(&text, "%s", vonk__random_below(random, 3) == 0 ? "\xef\xbb\xbf" : "");
    uint64_t style = vonk__random_below(random, 4);
    for (uint64_t left = vonk__random_below(random, 4) * vonk__random_below(random, 20); left > 0;
         left--) {
        size_t start = text.size;
        for (uint64_t words = vonk__random_below(random, 4); words > 0; words--) {
            uint64_t word = vonk__random_below(random, VOCABULARY);
            vonk__buf_printf(&text, "%c\xc3\xa9%s", (int)('a' + word), words > 1 ? " " : "");
            want->counts[word]++;
        }
        bool empty = text.size == start;
        vonk__buf_printf(&want->lines, "%s|", vonk__buf_text(&text) + start);
        const char *end = ends[style < 3 ? style : vonk__random_below(random, 3)];
        if (empty && start > 0 && text.data[start - 1] == '\r')
            end = "\r"; /* Not half of a CRLF. */
        if (left > 1 || empty || vonk__random_below(random, 2)) vonk__buf_printf(&text, "%s", end);
    }
    put_bytes(name, text.data, text.size);
    vonk__buf_free(&text);
}

static void check_seed(uint64_t seed)
{
    vonk__random random = {seed};
    model want = {0};
    char dir[32], name[64];
    snprintf(dir, sizeof dir, "in%d", (int)seed);
    for (uint64_t i = 0, files = 1 + vonk__random_below(&random, 3); i < files; i++) {
        snprintf(name, sizeof name, "%s/%d", dir, (int)i);
        put_random_file(name, &random, &want);
    }
    vonk__buf counts = {0};
    for (int word = 0; word < VOCABULARY; word++)
        if (want.counts[word] > 0)
            vonk__buf_printf(&counts, "(%c\xc3\xa9,%d)|", 'a' + word, (int)want.counts[word]);
    const uint32_t splits[] = {1, 2 + vonk__random_below(&random, 30), 1000000};
    for (size_t i = 0; i < VONK__COUNT(splits) - (seed % 4 != 0); i++) {
        vonk_rdd *lines = vonk_text_file(sc, dir, .partitions = splits[i]);
        vonk_rdd *counted = count_words(lines, 1 + vonk__random_below(&random, 5));
        if (strcmp(shown(lines), vonk__buf_text(&want.lines)) != 0 ||
            strcmp(shown(vonk_sort(counted, .partitions = 1)), vonk__buf_text(&counts)) != 0)
            fail_msg("seed %d is wrong with %u splits", (int)seed, splits[i]);
    }
    vonk__buf_free(&counts);
    vonk__buf_free(&want.lines);
}

TEST(results_do_not_depend_on_threads_partitions_or_splits)
{
    const char *masters[] = {"local[1]", "local[2]", "local[5]", "local-cluster[2,2,256]"};
    for (uint64_t i = 0; i < VONK__COUNT(masters); i++) {
        start(masters[i]);
        for (uint64_t seed = 1; seed <= 20; seed++)
            check_seed(20 * i + seed);
    }
}

TEST(a_line_of_100_mb_is_one_record)
{
    enum { LINE = 100 * 1000 * 1000 };
    put_file("long", "first\r\n");
    assert_int_equal(truncate("long", 7 + LINE), 0);
    append_file("long", "\r\nlast");
    start("local[2]");
    vonk_rdd *lines = vonk_text_file(sc, "long", .partitions = 7);
    assert_string_equal(shown(vonk_map(lines, length_of)), "5|100000000|4|");
}

TEST(a_delimiter_of_several_bytes_keeps_a_file_whole)
{
    put_file("verses", "a\nb\n\n\nc");
    vonk__conf_set(&settings, "spark.hadoop.textinputformat.record.delimiter", "\n\n");
    start("local[2]");
    assert_string_equal(shown(vonk_text_file(sc, "verses", .partitions = 7)), "a\nb|\nc|");
}

TEST(saved_text_has_a_part_for_each_partition)
{
    start("local[2]");
    word_count pairs[] = {{VONK_STR("a"), 1}, {VONK_STR(""), -2}};
    expect_ok(
        vonk_save_as_text_file(vonk_parallelize(sc, word_count, pairs, 2, .partitions = 3), "out"));
    assert_string_equal(names_in("."), "out");
    assert_string_equal(names_in("out"), "_SUCCESS part-00000 part-00001 part-00002");
    assert_string_equal(file_text("out/part-00000"), "");
    assert_string_equal(file_text("out/part-00002"), "(,-2)\n");

    put_file("nothing/_SUCCESS", "");
    expect_ok(vonk_save_as_text_file(vonk_text_file(sc, "nothing"), "none"));
    assert_string_equal(names_in("none"), "_SUCCESS");
}

TEST(saved_text_reads_back_with_every_codec)
{
    const char *codecs[] = {"none", "gzip", "bzip2", "zstd", "deflate"};
    const char *names[] = {"", ".gz", ".bz2", ".zst", ".deflate"};
    start("local[2]");
    vonk_rdd *numbers = vonk_range(sc, 0, 120000, .partitions = 2);
    char *want = vonk__strdup(shown(numbers)), listed[99];
    for (size_t i = 0; i < VONK__COUNT(codecs); i++) {
        /* The first save prints numbers, and the others copy strings. */
        vonk_rdd *records = i == 0 ? numbers : vonk_text_file(sc, codecs[i - 1]);
        expect_ok(
            vonk_save_as_text_file(vonk_coalesce(records, 1), codecs[i], .compression = codecs[i]));
        snprintf(listed, sizeof listed, "_SUCCESS part-00000%s", names[i]);
        assert_string_equal(names_in(codecs[i]), listed);
        assert_true(strcmp(shown(vonk_text_file(sc, codecs[i], .partitions = 4)), want) == 0);
    }
    free(want);
    assert_int_equal(truncate("gzip/part-00000.gz", 5000), 0);
    expect_failed_job(vonk_text_file(sc, "gzip"),
                      "/gzip/part-00000.gz is not a valid gzip file: it is cut short");
    expect_error(vonk_save_as_text_file(numbers, "x", .compression = "rar"),
                 "cannot compress with \"rar\"");
}

TEST(an_rdd_keeps_to_the_files_as_they_were_listed)
{
    put_file("in/a", "one\n");
    start("local[2]");
    vonk_rdd *lines = vonk_text_file(sc, "in");
    append_file("in/a", "two\n");
    put_file("in/b", "three\n");
    assert_string_equal(shown(lines), "one|");
    put_file("in/a", "uno\ndos\n");
    expect_failed_job(lines, "/in/a was rewritten");
}

VONK_MAP_PARTITIONS(int64_t, fail_once_at_the_end, int64_t)
{
    uint32_t attempt = vonk_task_of(call).attempt;
    for (int64_t number; vonk_next(call, &number);)
        vonk_emit(call, attempt == 0 ? -1 : number);
    if (attempt == 0) vonk_fail(call, "first attempt");
}

TEST(only_the_attempt_that_won_is_published)
{
    start("local[2,2]");
    vonk_rdd *numbers = vonk_range(sc, 0, 400000, .partitions = 2);
    expect_ok(vonk_save_as_text_file(vonk_map_partitions(numbers, fail_once_at_the_end), "out"));
    assert_string_equal(names_in("out"), "_SUCCESS part-00000 part-00001");
    char *want = vonk__strdup(shown(numbers));
    assert_true(strcmp(shown(vonk_text_file(sc, "out")), want) == 0);
    free(want);
}

/* Returns whether a fault was met. */
static bool copy_with_fault(vonk__fault_kind kind, int64_t skip, bool lasting)
{
    vonk__fault_arm(kind, skip, lasting);
    vonk_status status =
        vonk_save_as_text_file(vonk_text_file(sc, "in,packed"), "to/out", .compression = "zstd");
    bool met = vonk__fault_disarm();
    const char *message = vonk_last_error()->message;
    if (status != VONK_OK)
        assert_contains(message, kind == VONK__FAULT_IO ? "Input/output error" : "memory");
    if (status == VONK_OK || strstr(message, "is complete") != NULL)
        assert_string_equal(shown(vonk_text_file(sc, "to/out")), "a|b|c|a|b|c|");
    else
        assert_int_equal(access("to/out", F_OK), -1);
    assert_ok(vonk__local_fs.ops->remove(&vonk__local_fs, "to", &err));
    return met;
}

TEST(every_failing_allocation_or_file_call_gives_the_answer_or_an_error)
{
    put_file("in", "a\nb\nc\n");
    vonk__conf_set(&settings, "vonk.output.sync", "false");
    start("local[1]");
    expect_ok(vonk_save_as_text_file(vonk_text_file(sc, "in"), "packed", .compression = "gzip"));
    for (int round = 0; round < 4; round++) {
        int64_t skip = 0;
        while (copy_with_fault(round / 2 ? VONK__FAULT_IO : VONK__FAULT_MEMORY, skip, round % 2))
            skip++;
        assert_true(skip > 3);
    }
}

TEST(a_failing_function_names_the_file_that_it_was_given)
{
    start("local[1]");
    put_file("good", "1\n2\n");
    put_file("bad", "3\nfour");
    vonk_rdd *lines = vonk_coalesce(vonk_text_file(sc, "good,bad,good"), 1);
    expect_failed_job(vonk_map(lines, as_number), "/bad: as_number");
}

int main(int argc, char **argv)
{
    vonk_take_role(&argc, &argv);
    const struct CMUnitTest tests[] = {
        JOB_TEST(results_do_not_depend_on_threads_partitions_or_splits),
        JOB_TEST(a_line_of_100_mb_is_one_record),
        JOB_TEST(a_delimiter_of_several_bytes_keeps_a_file_whole),
        JOB_TEST(saved_text_has_a_part_for_each_partition),
        JOB_TEST(saved_text_reads_back_with_every_codec),
        JOB_TEST(an_rdd_keeps_to_the_files_as_they_were_listed),
        JOB_TEST(only_the_attempt_that_won_is_published),
        JOB_TEST(every_failing_allocation_or_file_call_gives_the_answer_or_an_error),
        JOB_TEST(a_failing_function_names_the_file_that_it_was_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
