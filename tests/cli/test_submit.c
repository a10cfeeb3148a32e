/* The vonk command, run as a user would. The program that it submits is this one again, which then
 * prints the settings and arguments that it got. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "proto/environment.h"
#include "test.h"

enum { PROGRAM_EXIT = 7 };

static vonk__buf output; /* Both streams of the latest run. */

static int report(char **args)
{
    vonk__conf settings = {0};
    vonk__settings_import(&settings);
    VONK__EACH (entry, &settings)
        printf("<%s=%s>", entry->name, entry->value);
    for (; *args != NULL; args++)
        printf("[%s]", *args);
    vonk__conf_free(&settings);
    return PROGRAM_EXIT;
}

static int run(const char *const *command)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, "output", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, 1, 2);
    pid_t pid;
    int status;
    assert_int_equal(posix_spawn(&pid, VONK_COMMAND, &actions, NULL, (char **)command, environ), 0);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    posix_spawn_file_actions_destroy(&actions);
    output.size = 0;
    assert_ok(vonk__file_read("output", &output, &err));
    return WEXITSTATUS(status);
}

#define VONK(...) run((const char *[]){"vonk", __VA_ARGS__, NULL})
#define assert_printed(words) assert_contains(vonk__buf_text(&output), words)

static void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(flags_become_settings_and_arguments_arrive_intact)
{
    assert_int_equal(VONK("submit", "--master", "local[3]", "--name=a b", "--executor-memory", "2g",
                          "-c", "x.y=1=2", "--files", "a,b#c", "program", "--master", "",
                          "it's $HOME"),
                     PROGRAM_EXIT);
    assert_printed("<x.y=1=2><spark.master=local[3]><spark.app.name=a b><spark.executor.memory=2g>"
                   "<spark.files=a,b#c>[--master][][it's $HOME]");
}

TEST(flags_beat_conf_which_beats_the_properties_file)
{
    write_text("spark-defaults.conf", "\xef\xbb\xbf# comment \\\n"
                                      "spark.master file\r\n"
                                      "  spark.app.name = file\n\n"
                                      "! comment\n"
                                      "a:1 \\\r\n   2  \n"
                                      "b\\=c\t\\u00e9\\ud83d\\ude00\\t\\\\é\n"
                                      "empty");
    const char *expected = "<spark.master=flag><spark.app.name=conf><a=1 2><b=c=é😀\t\\é><empty=>";
    VONK("submit", "--master", "flag", "--conf", "spark.master=conf", "--conf",
         "spark.app.name=conf", "--properties-file", "spark-defaults.conf", "./program");
    assert_printed(expected);
    setenv("SPARK_CONF_DIR", ".", 1);
    VONK("submit", "--master", "flag", "--conf", "spark.app.name=conf", "./program");
    unsetenv("SPARK_CONF_DIR");
    assert_printed(expected);
}

TEST(python_programs_go_to_the_package)
{
    write_text("job.py", "");
    setenv("PYSPARK_PYTHON", "./program", 1);
    assert_int_equal(VONK("submit", "--py-files", "lib.zip", "job.py", "x"), PROGRAM_EXIT);
    assert_printed("<spark.submit.pyFiles=lib.zip>[-m][vonk][run][job.py][x]");
    VONK("shell", "--master", "local");
    assert_printed("<spark.master=local>[-m][vonk][shell]");
    VONK("python", "-m", "pytest");
    assert_printed("[-m][vonk][python][-m][pytest]");
    unsetenv("PYSPARK_PYTHON");
}

TEST(mistakes_are_named)
{
    write_text("spark-defaults.conf", "a \\u12");
    write_text("source.c", "");
    const struct {
        const char *args[6];
        int code;
        const char *words;
    } cases[] = {
        {{"vonk"}, 2, "Usage: vonk COMMAND"},
        {{"vonk", "sumbit"}, 2, "no command \"sumbit\""},
        {{"vonk", "submit"}, 2, "no program was named"},
        {{"vonk", "submit", "--mastre", "x"}, 2, "no flag --mastre"},
        {{"vonk", "submit", "--master"}, 2, "--master needs a value"},
        {{"vonk", "submit", "--conf", "x", "program"}, 2, "NAME=VALUE"},
        {{"vonk", "submit", "--driver-memory", "lots", "program"},
         2,
         "spark.driver.memory is \"lots\""},
        {{"vonk", "submit", "-c", "vonk.typo=1", "program"}, 2, "no setting named vonk.typo"},
        {{"vonk", "submit", "--properties-file", "absent", "program"}, 2, "absent"},
        {{"vonk", "submit", "--properties-file", "spark-defaults.conf"}, 2, "malformed \\u"},
        {{"vonk", "submit", "--class", "Main", "app.jar"}, 2, "no JVM"},
        {{"vonk", "submit", "app.jar"}, 2, "no JVM"},
        {{"vonk", "submit", "./absent"}, 127, "cannot run ./absent: No such file"},
        {{"vonk", "submit", "absent.py"}, 127, "cannot run absent.py: No such file"},
        {{"vonk", "submit", "source.c"}, 126, "compile it"},
        {{"vonk", "submit", "output"}, 126, "cannot run output: Permission denied"},
    };
    for (size_t i = 0; i < VONK__COUNT(cases); i++) {
        assert_int_equal(run(cases[i].args), cases[i].code);
        assert_printed(cases[i].words);
    }
}

TEST(help_version_and_verbose)
{
    assert_int_equal(VONK("--version"), 0);
    assert_printed("vonk " VONK_VERSION);
    assert_int_equal(VONK("submit", "--help"), 0);
    assert_printed("--executor-memory SIZE");
    assert_int_equal(VONK("submit", "-v", "-c", "db.password=hunter2", "-c", "db.user=ann", "true"),
                     0);
    assert_printed("db.user=ann");
    assert_null(strstr(vonk__buf_text(&output), "hunter2"));
}

int main(int argc, char **argv)
{
    (void)argc;
    if (getenv("SUBMITTED") != NULL) return report(argv + 1);
    char dir[] = "/tmp/vonk-test-XXXXXX", *self = realpath("/proc/self/exe", NULL);
    if (mkdtemp(dir) == NULL || chdir(dir) != 0 || symlink(self, "program") != 0) abort();
    free(self);
    setenv("SUBMITTED", "1", 1);
    unsetenv("SPARK_CONF_DIR");
    unsetenv("PYSPARK_DRIVER_PYTHON");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_become_settings_and_arguments_arrive_intact),
        cmocka_unit_test(flags_beat_conf_which_beats_the_properties_file),
        cmocka_unit_test(python_programs_go_to_the_package),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(help_version_and_verbose),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    const char *files[] = {"program", "output", "job.py", "source.c", "spark-defaults.conf", dir};
    for (size_t i = 0; i < VONK__COUNT(files); i++)
        failures += remove(files[i]) != 0;
    vonk__buf_free(&output);
    return failures;
}
