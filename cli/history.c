/* `vonk history`: the web page of an application that has ended, or its DAG, from its event log. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>

#include "cli.h"
#include "driver/log_file.h"
#include "ui/ui.h"

static const char usage[] =
    "Usage: vonk history [FLAGS] LOG\n\n"
    "Serve the web page for an event log, local or on HDFS, until interrupted.\n\n"
    "  --port N           The page's port (18080, or a later one if that is taken).\n"
    "  --conf NAME=VALUE  Any of the page's settings. May be repeated.\n"
    "  --graphviz[=JOB]   Print the DAG of every job, or of one, instead.\n";

typedef struct request {
    vonk__conf settings;
    bool graphviz, help;
    int64_t job; /* -1 for all. */
    const char *log;
} request;

static vonk_status read_job(const char *text, int64_t *job, vonk_error *err)
{
    if (text == NULL) return VONK_OK;
    char *end;
    *job = strtoll(text, &end, 10);
    if (end != text && *end == 0 && *job >= 0) return VONK_OK;
    return vonk__fail(err, VONK_EINVAL, "\"%s\" is not the number of a job", text);
}

static vonk_status parse(char **args, request *out, vonk_error *err)
{
    static const struct option options[] = {{"port", required_argument, NULL, 'p'},
                                            {"conf", required_argument, NULL, 'c'},
                                            {"graphviz", optional_argument, NULL, 'g'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    char **argv = args - 1; /* The command's name stands for the program's. */
    int argc = 1;
    while (argv[argc] != NULL)
        argc++;
    vonk__conf_set(&out->settings, "spark.ui.port", "18080");
    for (int flag; (flag = getopt_long(argc, argv, ":c:h", options, NULL)) != -1;) {
        if (flag == '?' || flag == ':')
            return vonk__fail(err, VONK_EINVAL, "%s %s", argv[optind - 1],
                              flag == ':' ? "needs a value" : "is not a flag");
        if (flag == 'p') vonk__conf_set(&out->settings, "spark.ui.port", optarg);
        if (flag == 'c') VONK__TRY(vonk__setting_parse(&out->settings, optarg, err));
        if (flag == 'g') VONK__TRY(read_job(optarg, &out->job, err));
        out->graphviz |= flag == 'g';
        out->help |= flag == 'h';
    }
    if (optind + 1 != argc && !out->help) return vonk__fail(err, VONK_EINVAL, "name one log");
    out->log = argv[optind];
    vonk__conf_set(&out->settings, "spark.ui.enabled", out->graphviz ? "false" : "true");
    return vonk__conf_check(&out->settings, err);
}

static vonk_status print_graph(vonk__ui *ui, int64_t job, vonk_error *err)
{
    vonk__buf text = {0};
    vonk_status rc = vonk__ui_graphviz(ui, job, &text, err);
    if (rc == VONK_OK && (fputs(vonk__buf_text(&text), stdout) < 0 || fflush(stdout) != 0))
        rc = vonk__fail_errno(err, errno, "cannot print the graph");
    vonk__buf_free(&text);
    return rc;
}

static void serve_until_interrupted(const vonk__ui *ui)
{
    sigset_t ends;
    sigemptyset(&ends);
    sigaddset(&ends, SIGINT);
    sigaddset(&ends, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &ends, NULL);
    puts(vonk__ui_url(ui));
    fflush(stdout);
    sigwait(&ends, &(int){0});
}

static vonk_status run(const request *wanted, vonk_error *err)
{
    vonk__ui *ui;
    VONK__TRY(vonk__ui_start(&wanted->settings, NULL, &ui, err));
    vonk_status rc =
        vonk__event_log_replay(&wanted->settings, wanted->log, vonk__ui_listen, ui, err);
    if (rc == VONK_OK && wanted->graphviz)
        rc = print_graph(ui, wanted->job, err);
    else if (rc == VONK_OK)
        serve_until_interrupted(ui);
    vonk__ui_stop(ui);
    return rc;
}

int vonk__history_command(char **args)
{
    request wanted = {.job = -1};
    vonk_error err;
    int code = 0;
    if (parse(args, &wanted, &err) != VONK_OK)
        code = vonk__complain(VONK__EXIT_USAGE, "%s; see `vonk history --help`", err.message);
    else if (wanted.help)
        fputs(usage, stdout);
    else if (run(&wanted, &err) != VONK_OK)
        code = vonk__complain(1, "%s", err.message);
    vonk__conf_free(&wanted.settings);
    return code;
}
