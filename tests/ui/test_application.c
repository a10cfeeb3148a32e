/* Real jobs, as a listener, the page, the event log and `vonk history` see them. */
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vonk/vonk.h>

#include "story.h"

VONK_PAIR(pair, int64_t, int64_t);

VONK_MAP(pair, by_last_digit, int64_t, x)
{
    return (pair){x % 10, x};
}

static vonk_context *start(const char *log_dir)
{
    const vonk_setting settings[] = {{"spark.master", "local[2]"},
                                     {"spark.ui.port", "0"},
                                     {"spark.eventLog.enabled", log_dir != NULL ? "true" : "false"},
                                     {"spark.eventLog.dir", log_dir},
                                     {0}};
    vonk_context *sc;
    return vonk_context_create(&(vonk_context_options){.settings = settings}, &sc) ? NULL : sc;
}

static void assert_count_is(vonk_rdd *rdd, uint64_t wanted)
{
    uint64_t count;
    assert_int_equal(vonk_count(rdd, &count), VONK_OK);
    assert_int_equal(count, wanted);
}

/* Two jobs, of which the second skips the shuffle. */
static void run_jobs(vonk_context *sc)
{
    vonk_rdd *pairs = vonk_map(vonk_range(sc, 0, 1000, .partitions = 4), by_last_digit);
    vonk_rdd *sums = vonk_cache(vonk_reduce_by_key(pairs, vonk_sum, .partitions = 3));
    assert_count_is(sums, 10);
    assert_count_is(sums, 10);
}

typedef struct heard {
    unsigned kinds[VONK_RDD_UNPERSISTED + 1];
    vonk_event_kind first, last;
    uint64_t records_written, records_read;
    char site[256];
    sem_t *gate; /* If there is one, nothing is heard until it opens. */
} heard;

static void listen_to(void *user, const vonk_event *events, size_t count)
{
    heard *all = user;
    if (all->gate != NULL) sem_wait(all->gate);
    all->gate = NULL;
    for (const vonk_event *event = events; event < events + count; event++) {
        if (all->kinds[VONK_APPLICATION_START] == 0) all->first = event->kind;
        all->kinds[all->last = event->kind]++;
        if (event->kind == VONK_JOB_START)
            snprintf(all->site, sizeof all->site, "%s", event->job.site);
        if (event->kind != VONK_TASK_END) continue;
        all->records_written += event->task.metrics->shuffle_write_records;
        all->records_read += event->task.metrics->shuffle_read_records;
    }
}

TEST(a_listener_hears_the_whole_application_even_if_it_stalls)
{
    vonk_context *sc = start(NULL);
    sem_t gate;
    sem_init(&gate, 0, 0);
    heard all = {.first = VONK_APPLICATION_END, .gate = &gate};
    vonk_add_listener(sc, listen_to, &all);
    run_jobs(sc);
    sem_post(&gate);
    vonk_context_free(sc);

    assert_int_equal(all.first, VONK_APPLICATION_START);
    assert_int_equal(all.last, VONK_APPLICATION_END);
    assert_int_equal(all.kinds[VONK_APPLICATION_START], 1);
    assert_int_equal(all.kinds[VONK_EXECUTOR_ADDED], 1);
    assert_int_equal(all.kinds[VONK_JOB_END], 2);
    assert_int_equal(all.kinds[VONK_STAGE_COMPLETED], 3);
    assert_int_equal(all.kinds[VONK_TASK_START], 10);
    assert_int_equal(all.kinds[VONK_TASK_END], 10);
    assert_int_equal(all.kinds[VONK_BLOCK_UPDATED], 3);
    assert_int_equal(all.records_written, 40);
    assert_int_equal(all.records_read, 40);
    assert_contains(all.site, "test_application.c:");
}

/* What `url` says of the application's jobs and stages. */
static char *account_at(const char *url, const char *id)
{
    vonk__buf account = {0};
    const char *const lists[] = {"jobs", "stages", "storage/rdd"};
    for (size_t i = 0; i < VONK__COUNT(lists); i++) {
        vonk__buf reply = {0};
        char *path = vonk__format("/api/v1/applications/%s/%s", id, lists[i]);
        assert_int_equal(fetch("GET", url, path, &reply), 200);
        vonk__buf_printf(&account, "%s", strstr(vonk__buf_text(&reply), "\r\n\r\n"));
        vonk__buf_free(&reply);
        free(path);
    }
    return vonk__buf_text(&account);
}

/* Start `vonk history`, and read the first line that it prints. */
static pid_t history(const char *flag, const char *log, char line[256])
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        execl(VONK_COMMAND, "vonk", "history", flag, log, NULL);
        _exit(127);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    assert_non_null(fgets(line, 256, output));
    line[strcspn(line, "\n")] = 0;
    fclose(output);
    return child;
}

static int exit_code_of(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void assert_history_says(const char *log, const char *id, const char *wanted)
{
    char url[256];
    pid_t server = history("--port=0", log, url);
    char *account = account_at(url, id);
    kill(server, SIGTERM);
    assert_int_equal(exit_code_of(server), 0);
    assert_string_equal(account, wanted);
    free(account);
}

TEST(history_shows_what_the_live_page_did_before_and_after_the_end)
{
    char dir[] = "/tmp/vonk-test-XXXXXX", line[256];
    vonk_context *sc = start(mkdtemp(dir));
    const char *id = vonk_app_id(sc);
    char *log = vonk__format("%s/%s", dir, id), *unfinished = vonk__format("%s.inprogress", log);
    run_jobs(sc);
    vonk_flush_listeners(sc);
    char *live = account_at(vonk_ui_url(sc), id);
    assert_contains(live, "\"numSkippedStages\":1");
    assert_contains(live, "\"numCachedPartitions\":3");
    assert_history_says(unfinished, id, live);
    vonk_context_stop(sc);
    assert_history_says(log, id, live);

    assert_int_equal(exit_code_of(history("--graphviz=1", log, line)), 0);
    assert_string_equal(line, "digraph job_1 {");
    assert_int_equal(exit_code_of(history("--port=0", unfinished, line)), 1);
    assert_contains(line, unfinished);
    assert_int_equal(exit_code_of(history("--colour", log, line)), 2);
    assert_contains(line, "--colour is not a flag");

    assert_int_equal(unlink(log), 0);
    assert_int_equal(rmdir(dir), 0);
    vonk_context_free(sc);
    free(live);
    free(log);
    free(unfinished);
}

TEST(a_log_that_cannot_be_made_stops_the_start)
{
    assert_null(start("/dev/null/logs"));
    assert_contains(vonk_last_error()->message, "spark.eventLog.dir");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listener_hears_the_whole_application_even_if_it_stalls),
        cmocka_unit_test(history_shows_what_the_live_page_did_before_and_after_the_end),
        cmocka_unit_test(a_log_that_cannot_be_made_stops_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
