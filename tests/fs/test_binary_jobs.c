/* Whole files, fixed-size records, object files and checkpoints, through the public API. */
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "job.h"

VONK_LIST(part_list, int32_t);
VONK_OPTIONAL(maybe_text, vonk_str);
VONK_STRUCT(item, (int64_t, id), (maybe_text, name), (part_list, parts));
VONK_PAIR(pair, int64_t, int64_t);

VONK_MAP(item, make_item, int64_t, id)
{
    static const int32_t parts[] = {7, 8, 9};
    return (item){id, {id % 2 == 0, vonk_format(call, "n%d", (int)id)}, {parts, (size_t)id % 4}};
}

TEST(whole_files_come_with_their_urls)
{
    put_file("d/a b", "\xef\xbb\xbfone\r\ntwo");
    put_file("d/empty", "");
    put_file("d/_hidden", "no");
    put_file("d/z", "packed");
    assert_int_equal(system("gzip d/z"), 0);
    start("local[2]");
    vonk_rdd *files = vonk_whole_text_files(sc, "d");
    assert_string_equal(shown(vonk_values(files)), "one\r\ntwo||packed|");
    assert_int_equal(strncmp(shown(vonk_keys(files)), "file:/", 6), 0);
    assert_contains(shown(vonk_keys(files)), "/d/a b|file:/");
    assert_contains(shown(vonk_values(vonk_binary_files(sc, "d"))),
                    "\xef\xbb\xbfone\r\ntwo||\x1f\x8b");
}

TEST(many_small_files_share_partitions)
{
    char name[32];
    for (int i = 0; i < 2000; i++) {
        snprintf(name, sizeof name, "d/%d", i);
        put_file(name, "x");
    }
    start("local[2]");
    vonk_rdd *files = vonk_binary_files(sc, "d", .partitions = 4);
    uint64_t count = 0;
    expect_ok(vonk_count(files, &count));
    assert_int_equal(count, 2000);
    assert_int_equal(vonk_partition_count(files), 4);
}

TEST(fixed_records_are_never_cut)
{
    put_file("r", "aaabbbcccdddeee");
    assert_int_equal(system("gzip -k r"), 0);
    start("local[2]");
    for (uint32_t splits = 1; splits < 18; splits++)
        assert_string_equal(shown(vonk_binary_records(sc, "r", 3, .partitions = splits)),
                            "aaa|bbb|ccc|ddd|eee|");
    assert_string_equal(shown(vonk_binary_records(sc, "r.gz", 5)), "aaabb|bcccd|ddeee|");
    expect_failed_job(vonk_binary_records(sc, "r", 4),
                      "/r holds 15 bytes, which is not a whole number of 4-byte");
    expect_failed_job(vonk_binary_records(sc, "r", 0), "at least 1 byte");
}

TEST(object_files_read_back_as_the_type_that_was_saved)
{
    start("local-cluster[2,1,256]");
    vonk_rdd *items = vonk_map(vonk_range(sc, 0, 60000, .partitions = 2), make_item);
    expect_ok(vonk_save_as_object_file(items, "items"));
    char *want = vonk__strdup(shown(items));
    assert_contains(want, "(2,Some(n2),[7,8])|(3,None,[7,8,9])|");
    assert_true(strcmp(shown(vonk_object_file(sc, item, "items")), want) == 0);
    free(want);
    expect_failed_job(vonk_object_file(sc, pair, "items"), "not of (int64, int64)");
    put_file("text", "no objects in here, just a line of text\n");
    expect_failed_job(vonk_object_file(sc, pair, "text"),
                      "/text is not one of Vonk's object files");
}

/* A change to these bytes needs a new version, and a change to docs/files.md. */
TEST(the_object_file_format_is_as_documented)
{
    static const char want[] = "VONK-OBJ\2\0\0\0\1\0\0\0\4\0\0\0\0\0\0\0"
                               "\3\0\0\0\1\0\0\0checksum\2hi\0\0\0\0\0"
                               "VONK-END\1\0\0\0\0\0\0\0";
    start("local[1]");
    expect_ok(vonk_save_as_object_file(vonk_parallelize(sc, vonk_str, &VONK_STR("hi"), 1), "out"));
    vonk__span got = file_bytes("out/part-00000");
    assert_int_equal(got.size, sizeof want - 1);
    assert_memory_equal(got.data, want, 32);
    assert_int_equal(*(const uint64_t *)(got.data + 32),
                     XXH3_64bits_withSeed("\2hi", 3, 3 + (1ULL << 32)));
    assert_memory_equal(got.data + 40, want + 40, got.size - 40);
}

TEST(a_cut_or_damaged_object_file_is_named)
{
    start("local[1]");
    vonk_rdd *numbers = vonk_union(vonk_range(sc, 0, 3), vonk_range(sc, 3, 5));
    expect_ok(vonk_save_as_object_file(vonk_coalesce(numbers, 1), "out"));
    vonk__span saved = file_bytes("out/part-00000");
    uint8_t *bytes = vonk__memdup(saved.data, saved.size);
    for (size_t at = 0; at < saved.size; at++) {
        put_bytes("cut", bytes, at);
        expect_failed_job(vonk_object_file(sc, int64_t, "cut"), "/cut");
        if (at >= 18 && at < 24) continue; /* Padding. */
        bytes[at] ^= 0x10;
        put_bytes("flipped", bytes, saved.size);
        bytes[at] ^= 0x10;
        expect_failed_job(vonk_object_file(sc, int64_t, "flipped"),
                          at == 8 ? "has format version 18" : "/flipped");
    }
    enum { LAST_FRAME = 32, TRAILER = 16 };
    memmove(bytes + saved.size - TRAILER - LAST_FRAME, bytes + saved.size - TRAILER, TRAILER);
    put_bytes("shorter", bytes, saved.size - LAST_FRAME);
    expect_failed_job(vonk_object_file(sc, int64_t, "shorter"), "records are missing");
    free(bytes);
}

VONK_MAP(pair, parse, vonk_str, line)
{
    int64_t number = vonk_to_int(call, line);
    return (pair){number % 3, number};
}

TEST(a_checkpoint_outlives_its_input_and_keeps_its_partitions)
{
    put_file("in", "1\n2\n3\n4\n");
    start("local-cluster[2,1,256]");
    vonk_rdd *pairs = vonk_map(vonk_text_file(sc, "in"), parse);
    expect_failed_job(vonk_checkpoint(pairs), "the checkpoint directory has not been set");
    expect_ok(vonk_set_checkpoint_dir(sc, "odd [dir], *"));
    vonk_rdd *sums =
        vonk_checkpoint(vonk_reduce_by_key(vonk_checkpoint(pairs), vonk_sum, .partitions = 5));
    assert_null(vonk_checkpoint_file(pairs));

    pair first;
    expect_ok(vonk_first(sums, pair, &first));
    assert_contains(vonk_checkpoint_file(sums), vonk_checkpoint_dir(sc));
    assert_contains(names_in(vonk_checkpoint_file(sums) + strlen("file:")),
                    "part-00003 part-00004");
    assert_int_equal(unlink("in"), 0);
    assert_string_equal(shown(pairs), "(1,1)|(2,2)|(0,3)|(1,4)|");
    assert_string_equal(shown(vonk_sort(vonk_join(sums, pairs))),
                        "(0,(3,3))|(1,(5,1))|(1,(5,4))|(2,(2,2))|");
}

TEST(checkpoints_can_go_with_their_rdds)
{
    vonk__conf_set(&settings, "spark.checkpoint.dir", "saved");
    vonk__conf_set(&settings, "spark.cleaner.referenceTracking.cleanCheckpoints", "true");
    start("local[2]");
    char *dir = vonk__strdup(vonk_checkpoint_dir(sc) + strlen("file:"));
    assert_string_equal(shown(vonk_checkpoint(vonk_range(sc, 0, 2))), "0|1|");
    assert_string_equal(names_in(dir), "rdd-0");
    start("local[1]");
    assert_string_equal(names_in(dir), "");
    free(dir);
}

TEST(an_object_file_of_each_version_opens)
{
    /* Sixteen int64 from 256 on: whole in version 1, and packed in version 2. */
    start("local[1]");
    for (uint32_t version = 1; version <= 2; version++) {
        vonk__buf records = {0}, file = {0};
        for (int64_t number = 256; number < 256 + 16; number++)
            vonk__buf_append(&records, &number, version == 1 ? sizeof number : 2);
        if (version == 2) vonk__buf_append(&records, "\2", 1);
        uint64_t sizes = records.size + (16ULL << 32);
        uint64_t words[] = {version + (2ULL << 32), 0x0801, sizes,
                            XXH3_64bits_withSeed(records.data, records.size, sizes)};
        vonk__buf_append(&file, "VONK-OBJ", 8);
        vonk__buf_append(&file, words, sizeof words);
        vonk__buf_append(&file, records.data, records.size);
        vonk__buf_append(&file, &(uint64_t){0}, -records.size % 8);
        vonk__buf_append(&file, "VONK-END\x10\0\0\0\0\0\0", 16);
        put_bytes("stored", file.data, file.size);
        char *want = vonk__strdup(shown(vonk_range(sc, 256, 256 + 16)));
        assert_string_equal(shown(vonk_object_file(sc, int64_t, "stored")), want);
        free(want);
        vonk__buf_free(&records);
        vonk__buf_free(&file);
    }
}

int main(int argc, char **argv)
{
    vonk_take_role(&argc, &argv);
    const struct CMUnitTest tests[] = {
        JOB_TEST(whole_files_come_with_their_urls),
        JOB_TEST(many_small_files_share_partitions),
        JOB_TEST(fixed_records_are_never_cut),
        JOB_TEST(object_files_read_back_as_the_type_that_was_saved),
        JOB_TEST(the_object_file_format_is_as_documented),
        JOB_TEST(a_cut_or_damaged_object_file_is_named),
        JOB_TEST(a_checkpoint_outlives_its_input_and_keeps_its_partitions),
        JOB_TEST(checkpoints_can_go_with_their_rdds),
        JOB_TEST(an_object_file_of_each_version_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
