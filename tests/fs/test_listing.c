#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "folder.h"
#include "fs/splits.h"

static void put_files(const char *const *names)
{
    for (; *names != NULL; names++)
        put_file(*names, "x");
}
#define PUT(...) put_files((const char *[]){__VA_ARGS__, NULL})

/* `want` has the paths below the working directory, each with a "|" after it. */
static void expect_files(const char *text, const char *want)
{
    vonk__listing files = {0};
    assert_ok(vonk__listing_add(&settings, text, &files, &err));
    char *home = getcwd(NULL, 0);
    vonk__buf got = {0};
    VONK__EACH (file, &files)
        vonk__buf_printf(&got, "%s|", file->path + strlen(home) + 1);
    assert_string_equal(vonk__buf_text(&got), want);
    vonk__buf_free(&got);
    free(home);
    vonk__listing_free(&files);
}

static void expect_refusal(const char *text, vonk_status status, const char *words)
{
    vonk__listing files = {0};
    assert_fails(vonk__listing_add(&settings, text, &files, &err), status, words);
    vonk__listing_free(&files);
}

TEST(a_directory_gives_its_visible_files_in_order)
{
    PUT("d/b", "d/a", "d/_SUCCESS", "d/.a.crc", "d/_logs/x", "other", "empty/_SUCCESS");
    assert_int_equal(symlink("../other", "d/link"), 0);
    expect_files("d", "d/a|d/b|d/link|");
    expect_files("./d//", "d/a|d/b|d/link|");
    expect_files("empty", "");
    expect_files("d/_SUCCESS", "d/_SUCCESS|");
    expect_files("other,d/b,other", "other|d/b|other|");
}

TEST(inner_directories_are_refused_unless_asked_for)
{
    PUT("d/a", "d/in/b");
    expect_refusal("d", VONK_EINVAL, "/d/in: name the files");
    expect_files("d/*", "d/a|d/in/b|");
    vonk__conf_set(&settings, "spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive",
                   "true");
    expect_files("d", "d/a|d/in/b|");
}

TEST(globs_follow_hadoop)
{
    PUT("1/a.txt", "1/b.csv", "1/_c.txt", "2/a.txt", "2/\xc3\xa9.txt", "10/a.txt", "3",
        ".vonk-staging-0/a.txt");
    expect_files("*/*.txt", "1/a.txt|10/a.txt|2/a.txt|2/\xc3\xa9.txt|");
    expect_files("?/a.txt", "1/a.txt|2/a.txt|");
    expect_files("2/?.txt", "2/a.txt|2/\xc3\xa9.txt|");
    expect_files("[1-2]/[^a].*", "1/b.csv|2/\xc3\xa9.txt|");
    expect_files("{2/a,1/{a,b},9/z}.{txt,csv},3", "1/a.txt|1/b.csv|2/a.txt|3|");
    expect_files("1/{a*,*.txt}", "1/a.txt|");
    expect_files("1{,0}/a.txt", "1/a.txt|10/a.txt|");
    expect_files("1/_*", "1/_c.txt|");
    expect_refusal("1/*.json", VONK_ENOENT, "/1/*.json matches no files");
    expect_refusal(
        "{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}"
        "{a,b}{a,b}",
        VONK_ELIMIT, "alternatives");
}

TEST(odd_characters_in_names_are_only_characters)
{
    const char *odd[] = {"draft two", "50%20off 7%", "at 09:30", "a:b", "x,y",
                         "r [1]",     "{k}",         "b\\c",     "s*r"};
    for (size_t i = 0; i < VONK__COUNT(odd); i++) {
        put_file(odd[i], "x");
        char *want = vonk__format("%s|", odd[i]),
             *url = vonk__format("file://%s/%s", (char *)*state, odd[i]);
        expect_files(odd[i], want);
        expect_files(url, want);
        free(want);
        free(url);
    }
    PUT("run [2]/part-0", "star");
    expect_files("run [2]/part-*", "run [2]/part-0|");
    expect_files("s\\*r,x\\,y", "s*r|x,y|");
}

TEST(what_cannot_be_read_is_named)
{
    PUT("there", "d/a");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_int_equal(symlink("gone", "d/broken"), 0);
    expect_refusal("there,missing", VONK_ENOENT, "/missing does not exist");
    expect_refusal("there/below", VONK_ENOENT, "/there/below does not exist");
    expect_refusal("pipe", VONK_EINVAL, "/pipe is not a regular file");
    expect_refusal("d", VONK_ENOENT, "/d/broken");
    expect_refusal("", VONK_EINVAL, "empty");
    expect_refusal("s3a://bucket/key", VONK_EINVAL, "s3a");
    expect_refusal("file://tmp/x", VONK_EINVAL, "names a host");
}

static void put_sparse(const char *name, off_t size)
{
    put_file(name, "");
    assert_int_equal(truncate(name, size), 0);
}

/* `want` has the lengths of each partition's splits. */
static void expect_splits(const char *text, vonk__split_options options, const char *want)
{
    vonk__split_plan plan = {0};
    assert_ok(vonk__listing_add(&settings, text, &plan.files, &err));
    assert_ok(vonk__split_files(&settings, &options, &plan, &err));
    vonk__buf got = {0};
    VONK__EACH (group, &plan.partitions) {
        const vonk__file_split *splits = &plan.splits.items[group->first];
        for (uint32_t i = 0; i < group->count; i++)
            vonk__buf_printf(&got, "%d%s", (int)(splits[i].end - splits[i].start),
                             i + 1 < group->count ? "+" : " ");
    }
    assert_string_equal(vonk__buf_text(&got), want);
    vonk__buf_free(&got);
    vonk__split_plan_free(&plan);
}

TEST(files_are_split_as_spark_splits_them)
{
    put_sparse("big", 100 << 20);
    put_sparse("hundred", 100);
    put_sparse("hundred.gz", 100);
    put_sparse("hundred.bz2", 100);
    put_sparse("ten", 10);
    put_sparse("empty", 0);
    vonk__split_rule lines = VONK__SPLIT_LINES;
    expect_splits("big", (vonk__split_options){lines, 2, 0}, "33554432 33554432 33554432 4194304 ");
    expect_splits("hundred", (vonk__split_options){lines, 3, 0}, "33 33 34 ");
    expect_splits("ten", (vonk__split_options){lines, 3, 0}, "3 3 3 1 ");
    expect_splits("hundred,empty,ten", (vonk__split_options){lines, 2, 0}, "55 45 0 10 ");
    expect_splits("hundred.gz", (vonk__split_options){lines, 4, 0}, "100 ");
    expect_splits("hundred.bz2", (vonk__split_options){lines, 2, 0}, "50 50 ");
    expect_splits("hundred.bz2", (vonk__split_options){VONK__SPLIT_RECORDS, 2, 10}, "100 ");
    expect_splits("hundred", (vonk__split_options){VONK__SPLIT_RECORDS, 3, 20}, "20 20 20 20 20 ");
    expect_splits("ten,ten,empty,ten,ten", (vonk__split_options){VONK__SPLIT_GROUPED, 2, 0},
                  "10+10+0 10+10 ");
}

static vonk__file pin(const char *name)
{
    vonk__file file = {&vonk__local_fs, (char *)name, {0}};
    assert_ok(file.fs->ops->pin(file.fs, name, &file.info, &err));
    return file;
}

static vonk_status read_size(const vonk__file *file, size_t *size, vonk_error *err)
{
    vonk__input *input = NULL;
    VONK__TRY(vonk__split_open(file, 0, file->info.size, &input, err));
    char bytes[8192];
    vonk_status status = vonk__input_fill(input, bytes, sizeof bytes, size, err);
    input->close(input);
    return status;
}

TEST(a_listed_file_may_grow_but_not_change)
{
    size_t size = 0;
    put_file("log", "one\n");
    vonk__file file = pin("log");
    append_file("log", "two\n");
    assert_ok(read_size(&file, &size, &err));
    assert_int_equal(size, 4);

    put_file("log", "uno\ndos\n");
    assert_fails(read_size(&file, &size, &err), VONK_EIO, "log was rewritten");
    put_file("log", "on");
    assert_fails(read_size(&file, &size, &err), VONK_EIO, "log was cut");
    put_file("new", "ein\n");
    assert_int_equal(rename("new", "log"), 0);
    assert_fails(read_size(&file, &size, &err), VONK_EIO, "log was replaced");
    assert_int_equal(unlink("log"), 0);
    assert_fails(read_size(&file, &size, &err), VONK_ENOENT, "log");
}

TEST(a_change_in_the_middle_is_noticed_even_during_a_read)
{
    put_sparse("data", 8000);
    assert_int_equal(utimensat(AT_FDCWD, "data", (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    vonk__input *input = NULL;
    assert_ok(vonk__fs_open(&vonk__local_fs, "data", &input, &err));
    char bytes[100];
    size_t size = 0;
    assert_ok(input->read(input, bytes, sizeof bytes, &size, &err));
    int fd = open("data", O_WRONLY);
    assert_int_equal(pwrite(fd, "!", 1, 4000), 1);
    close(fd);
    assert_fails(input->read(input, bytes, sizeof bytes, &size, &err), VONK_EIO,
                 "data was rewritten");
    input->close(input);
}

static void *keep_appending(void *stop)
{
    int fd = open("log", O_WRONLY | O_APPEND);
    while (!atomic_load((atomic_bool *)stop) && write(fd, "line\n", 5) == 5)
        continue;
    close(fd);
    return NULL;
}

TEST(a_file_that_is_being_appended_to_reads_well)
{
    put_file("log", "line\n");
    atomic_bool stop = false;
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, keep_appending, &stop), 0);
    vonk_error err = {0};
    size_t size = 0;
    for (int i = 0; i < 10000 && err.status == VONK_OK; i++) {
        vonk__file file = {&vonk__local_fs, "log", {0}};
        if (file.fs->ops->pin(file.fs, "log", &file.info, &err) == VONK_OK)
            read_size(&file, &size, &err);
    }
    atomic_store(&stop, true);
    pthread_join(writer, NULL);
    assert_string_equal(err.message, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_directory_gives_its_visible_files_in_order),
        FOLDER_TEST(inner_directories_are_refused_unless_asked_for),
        FOLDER_TEST(globs_follow_hadoop),
        FOLDER_TEST(odd_characters_in_names_are_only_characters),
        FOLDER_TEST(what_cannot_be_read_is_named),
        FOLDER_TEST(files_are_split_as_spark_splits_them),
        FOLDER_TEST(a_listed_file_may_grow_but_not_change),
        FOLDER_TEST(a_change_in_the_middle_is_noticed_even_during_a_read),
        FOLDER_TEST(a_file_that_is_being_appended_to_reads_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
