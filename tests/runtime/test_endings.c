/* How a whole program ends: by an error, a crash, Ctrl-C or kill -9. The test starts itself as that
 * program, with the name of a scene as its argument. */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include <vonk/files.h>
#include <vonk/shipping.h>

#include "base/file.h"
#include "base/random.h"
#include "harness.h"
#include "proto/environment.h"

enum { PARTS = 8, LINES = 40000 };

#define LINGERING_COMMAND \
    "cd $VONK_TEST_DIRECTORY; sleep 100 & echo $! >child; touch started-0; wait"

/* The program */

VONK_MAP(int64_t, misbehave, int64_t, number)
{
    if (vonk_captured(call, bool)) abort();
    vonk_fail(call, "no luck with %ld", number);
    return number;
}

VONK_MAP(int64_t, dawdle, int64_t, number)
{
    if (number % (LINES / PARTS) == 0) mark("started", 0);
    if (number % 1000 == 0) usleep(1000);
    return number;
}

static int save(vonk_rdd *rdd)
{
    char *path = vonk__strdup(test_path("results/out"));
    vonk_status status = vonk_save_as_text_file(rdd, path);
    free(path);
    return status;
}

static int play(vonk_context *sc, int argc, char **argv)
{
    const char *scene = argv[argc - 1];
    vonk_rdd *two = vonk_range(sc, 0, 2, .partitions = 2);
    if (vonk_add_file(sc, test_path("shipped-0")) != VONK_OK) return 1;
    if (strcmp(scene, "fail") == 0 || strcmp(scene, "crash") == 0)
        return save(vonk_map(two, vonk_with(misbehave, bool, strcmp(scene, "crash") == 0)));
    if (strcmp(scene, "hold") == 0) return save(vonk_map(two, held));
    if (strcmp(scene, "ignore") == 0) return save(vonk_map(two, stubborn));
    if (strcmp(scene, "save") == 0)
        return save(vonk_map(vonk_range(sc, 0, LINES, .partitions = PARTS), dawdle));
    if (strcmp(scene, "pipe") == 0)
        return save(
            vonk_pipe_with(vonk_range(sc, 0, 1, .partitions = 1), .shell = LINGERING_COMMAND));
    mark("started", 0);
    pause();
    return 0;
}

/* The tests */

static pid_t launch(const char *master, const char *scene)
{
    mark("shipped", 0);
    vonk__conf settings = {0};
    vonk__conf_set(&settings, "spark.master", master);
    vonk__conf_set(&settings, "spark.local.dir", test_path("scratch"));
    vonk__conf_set(&settings, "spark.ui.enabled", "false");
    vonk__settings_export(&settings);
    vonk__conf_free(&settings);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, test_path("stderr"),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    /* A test that runs in the background inherits a SIGINT that is ignored. */
    signal(SIGINT, SIG_DFL);
    pid_t pid;
    char *argv[] = {"program", (char *)scene, NULL};
    assert_int_equal(posix_spawn(&pid, "/proc/self/exe", &files, NULL, argv, environ), 0);
    posix_spawn_file_actions_destroy(&files);
    return pid;
}

static int end_of(pid_t pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status;
}

static void assert_ended_by(pid_t pid, int number)
{
    int status = end_of(pid);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), number);
}

/* Valid until the next call. */
static const char *text_of(const char *path)
{
    static vonk__buf text;
    text.size = 0;
    assert_ok(vonk__file_read(path, &text, &err));
    return vonk__buf_text(&text);
}

static size_t lines_in(const char *text)
{
    size_t count = 0;
    for (; *text != 0; text++)
        count += *text == '\n';
    return count;
}

static size_t entries_in(const char *name)
{
    DIR *directory = opendir(test_path("%s", name));
    if (directory == NULL) return 0;
    size_t count = 0;
    while (readdir(directory) != NULL)
        count++;
    closedir(directory);
    return count - 2;
}

static bool executors_have_ended(void)
{
    for (uint32_t id = 1; id <= 2; id++)
        if (executor_pid(id) != 0 && !has_ended(executor_pid(id))) return false;
    return true;
}

static void assert_nothing_is_left(void)
{
    assert_true(executors_have_ended());
    assert_int_equal(entries_in("scratch"), 0);
    assert_int_equal(entries_in("results"), 0);
}

TEST(a_failed_driver_prints_one_message)
{
    int status = end_of(launch(THREADS, "fail"));
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 1);
    const char *said = text_of(test_path("stderr"));
    assert_contains(said, "program: ");
    assert_contains(said, "no luck with");
    assert_int_equal(lines_in(said), 1);
    assert_nothing_is_left();
}

TEST(a_bad_master_prints_one_message)
{
    assert_int_equal(WEXITSTATUS(end_of(launch("mesos", "fail"))), 1);
    assert_contains(text_of(test_path("stderr")), "program: \"mesos\" is not a master");
}

TEST(a_crash_on_a_thread_says_where_it_was)
{
    assert_ended_by(launch(THREADS, "crash"), SIGABRT);
    const char *said = text_of(test_path("stderr"));
    assert_contains(said, "a task crashed with SIGABRT (Aborted) in stage 0, partition ");
    assert_contains(said, "in the RDD made at ");
    assert_contains(said, "(test_endings.c:");
    assert_int_equal(access(test_path("results/out"), F_OK), -1);
}

static void interrupt(const char *master, const char *scene, int number)
{
    pid_t pid = launch(master, scene);
    EVENTUALLY(is_marked("started", 0));
    kill(pid, number);
    assert_ended_by(pid, number);
    assert_nothing_is_left();
}

TEST(ctrl_c_cancels_the_job_and_cleans_up)
{
    interrupt(MASTER, "hold", SIGINT);
    assert_contains(text_of(test_path("stderr")), "interrupted");
}

TEST(ctrl_c_does_not_wait_for_ever_for_a_task)
{
    interrupt(MASTER, "ignore", SIGINT);
}

TEST(sigterm_ends_an_idle_program)
{
    interrupt(MASTER, "idle", SIGTERM);
}

TEST(executors_end_with_a_killed_driver_even_if_frozen)
{
    pid_t pid = launch(PROCESSES, "hold");
    EVENTUALLY(is_marked("started", 0) && is_marked("started", 1));
    kill(executor_pid(1), SIGSTOP);
    kill(pid, SIGKILL);
    assert_ended_by(pid, SIGKILL);
    EVENTUALLY(executors_have_ended() && entries_in("scratch") == 0);
    assert_int_equal(access(test_path("results/out"), F_OK), -1);
}

static void assert_output_is_whole(void)
{
    assert_int_equal(entries_in("results/out"), PARTS + 1);
    size_t lines = 0;
    for (int part = 0; part < PARTS; part++)
        lines += lines_in(text_of(test_path("results/out/part-%05d", part)));
    assert_int_equal(lines, LINES);
}

/* A kill between the last two steps of a clean-up leaves an empty directory. */
static bool has_scratch_files(void)
{
    glob_t found;
    int code = glob(test_path("scratch/*/*"), 0, NULL, &found);
    globfree(&found);
    return code != GLOB_NOMATCH;
}

static int kills = 4;

TEST(a_killed_driver_leaves_its_output_whole_or_absent)
{
    vonk__random random = {1};
    int whole = 0;
    for (int round = 0; round < kills; round++) {
        pid_t pid = launch(PROCESSES, "save");
        EVENTUALLY(is_marked("started", 0));
        usleep(vonk__random_below(&random, 60000));
        kill(pid, SIGKILL);
        end_of(pid);
        EVENTUALLY(executors_have_ended() && !has_scratch_files());
        if (access(test_path("results/out"), F_OK) == 0) {
            whole++;
        } else {
            assert_int_equal(end_of(launch(THREADS, "save")), 0);
            assert_int_equal(entries_in("results"), 1); /* It swept what the first run left. */
        }
        assert_output_is_whole();
        harness_tear_down(NULL);
        assert_int_equal(harness_set_up(NULL), 0);
    }
    print_message("%d drivers killed: %d outputs whole, %d absent\n", kills, whole, kills - whole);
}

TEST(a_killed_process_leaves_no_command_or_shipped_file)
{
    pid_t pid = launch(THREADS, "pipe");
    EVENTUALLY(is_marked("started", 0));
    pid_t child = strtol(text_of(test_path("child")), NULL, 10);
    assert_false(has_ended(child));
    assert_int_equal(entries_in("scratch"), 1);
    kill(pid, SIGKILL);
    assert_ended_by(pid, SIGKILL);
    EVENTUALLY(has_ended(child));
    EVENTUALLY(entries_in("scratch") == 0);
}

TEST(a_command_ends_with_its_killed_executor)
{
    vonk_context *sc = start("local-cluster[1,1,64]", "spark.task.maxFailures", "1");
    vonk_rdd *lines =
        vonk_pipe_with(vonk_range(sc, 0, 1, .partitions = 1), .shell = LINGERING_COMMAND);
    vonk_job *job;
    assert_done(vonk_submit_job(lines, vonk_str, &job));
    EVENTUALLY(is_marked("started", 0));
    pid_t child = strtol(text_of(test_path("child")), NULL, 10);
    assert_false(has_ended(child));
    assert_true(signal_executor(1, SIGKILL));
    EVENTUALLY(has_ended(child));
    assert_refused(vonk_job_wait(job, -1), VONK_ETASK, "SIGKILL");
    vonk_job_free(job);
    finish(sc);
}

/* usage: runtime_endings [KILLS] */
int main(int argc, char **argv)
{
    harness_enter();
    if (strcmp(argv[0], "program") == 0) return vonk_main(argc, argv, play);
    if (argc > 1) kills = strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_failed_driver_prints_one_message),
        HARNESS_TEST(a_bad_master_prints_one_message),
        HARNESS_TEST(a_crash_on_a_thread_says_where_it_was),
        ON_BOTH(ctrl_c_cancels_the_job_and_cleans_up),
        ON_BOTH(ctrl_c_does_not_wait_for_ever_for_a_task),
        ON_BOTH(sigterm_ends_an_idle_program),
        HARNESS_TEST(executors_end_with_a_killed_driver_even_if_frozen),
        HARNESS_TEST(a_killed_driver_leaves_its_output_whole_or_absent),
        HARNESS_TEST(a_killed_process_leaves_no_command_or_shipped_file),
        HARNESS_TEST(a_command_ends_with_its_killed_executor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
