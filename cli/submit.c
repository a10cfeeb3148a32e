/* `vonk submit`, `vonk shell` and `vonk python`. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "cluster/yarn/yarn.h"
#include "proto/environment.h"
#include "ui/text.h"

/* As shells report them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static bool ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), wanted = strlen(suffix);
    return size >= wanted && strcmp(text + size - wanted, suffix) == 0;
}

static int cannot_run(const char *program, int number)
{
    return vonk__complain(number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s",
                          program, strerror(number));
}

/* A build tree has the package in python/, beside this command's bin/. */
static void use_nearby_package(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (self == NULL) return;
    char *nearby = vonk__format("%.*s/../python", (int)(strrchr(self, '/') - self), self);
    char *dir = realpath(nearby, NULL);
    const char *others = getenv("PYTHONPATH");
    char *package = vonk__format("%s/vonk/__init__.py", nearby);
    if (dir != NULL && access(package, F_OK) == 0) {
        char *path =
            others != NULL && *others != 0 ? vonk__format("%s:%s", dir, others) : vonk__strdup(dir);
        setenv("PYTHONPATH", path, 1);
        free(path);
    }
    free(package);
    free(dir);
    free(nearby);
    free(self);
}

static const char *choose_python(const vonk__conf *settings)
{
    const char *choices[] = {vonk__conf_get(settings, "spark.pyspark.driver.python"),
                             vonk__conf_get(settings, "spark.pyspark.python"),
                             getenv("PYSPARK_DRIVER_PYTHON"), getenv("PYSPARK_PYTHON")};
    /* An interpreter inside a shipped archive exists only on the cluster. */
    for (size_t i = 0; i < VONK__COUNT(choices); i++)
        if (choices[i] != NULL && choices[i][0] != 0 &&
            (choices[i][0] != '.' || access(choices[i], X_OK) == 0))
            return choices[i];
    return "python3";
}

static int become_python(const vonk__conf *settings, const char *mode, char **args)
{
    VONK__VEC(const char *) command = {0};
    const char *start[] = {choose_python(settings), "-m", "vonk", mode};
    for (size_t i = 0; i < VONK__COUNT(start); i++)
        VONK__PUSH(&command, start[i]);
    do {
        VONK__PUSH(&command, *args);
    } while (*args++ != NULL);
    use_nearby_package();
    execvp(start[0], (char *const *)command.items);
    int number = errno;
    VONK__VEC_FREE(&command);
    return cannot_run(start[0], number);
}

static int become_program(const vonk__conf *settings, char **args)
{
    struct stat file;
    int number = stat(args[0], &file) != 0 ? errno : S_ISDIR(file.st_mode) ? EISDIR : 0;
    if (ends_with(args[0], ".jar"))
        return vonk__complain(
            VONK__EXIT_USAGE,
            "cannot run %s: Vonk has no JVM, and runs C executables and .py files", args[0]);
    if (ends_with(args[0], ".c") && number == 0 && access(args[0], X_OK) != 0)
        return vonk__complain(EXIT_CANNOT_RUN,
                              "cannot run %s: compile it with $(pkg-config --cflags --libs vonk), "
                              "and submit the executable",
                              args[0]);
    if (ends_with(args[0], ".py"))
        return number == 0 ? become_python(settings, "run", args) : cannot_run(args[0], number);
    /* As with spark-submit, a bare name is a file here before it is a command on the path. */
    if (number == 0)
        execv(args[0], args);
    else
        execvp(args[0], args);
    return cannot_run(args[0], number == EISDIR ? number : errno);
}

static void print_settings(const vonk__conf *settings)
{
    vonk__redactor redactor;
    /* The program reports a malformed pattern; without one, nothing is safe to show. */
    if (vonk__redactor_init(&redactor, vonk__conf_get(settings, "spark.redaction.regex"), NULL) !=
        VONK_OK)
        return;
    VONK__EACH (entry, settings)
        fprintf(stderr, "vonk: %s=%s\n", entry->name,
                vonk__redact(&redactor, (vonk_property){entry->name, entry->value}));
    vonk__redactor_free(&redactor);
}

static int ask_yarn(const vonk__flags *flags)
{
    vonk__buf report = {0};
    vonk_error err;
    vonk_status status = flags->kill != NULL
                             ? vonk__yarn_kill(&flags->settings, flags->kill, &report, &err)
                             : vonk__yarn_status(&flags->settings, flags->status_of, &report, &err);
    int code = status == VONK_OK ? fputs(vonk__buf_text(&report), stdout) < 0
                                 : vonk__complain(EXIT_FAILURE, "%s", err.message);
    vonk__buf_free(&report);
    return code;
}

static int act(vonk__flags *flags, bool is_shell)
{
    if (flags->help) {
        puts(is_shell ? "Usage: vonk shell [FLAGS]\n"
                      : "Usage: vonk submit [FLAGS] PROGRAM [ARGS]\n\n"
                        "PROGRAM is a C executable that uses libvonk, or a .py file.\n");
        vonk__flags_describe(stdout);
        return 0;
    }
    if (flags->version) return vonk__print_version();
    if (flags->verbose) print_settings(&flags->settings);
    if (flags->status_of != NULL || flags->kill != NULL) return ask_yarn(flags);
    if (strcmp(vonk__conf_text(&flags->settings, "spark.submit.deployMode"), "client") != 0 &&
        (is_shell || strcmp(vonk__conf_text(&flags->settings, "spark.master"), "yarn") != 0))
        return vonk__complain(VONK__EXIT_USAGE, "only `vonk submit --master yarn` has a deploy "
                                                "mode other than client");
    vonk__settings_export(&flags->settings);
    if (is_shell) return become_python(&flags->settings, "shell", flags->rest);
    if (flags->rest[0] == NULL)
        return vonk__complain(VONK__EXIT_USAGE, "no program was named; see `vonk submit --help`");
    return become_program(&flags->settings, flags->rest);
}

static int parse_and_act(char **args, bool is_shell)
{
    vonk__flags flags;
    vonk_error err;
    int code = vonk__flags_parse(args, &flags, &err) == VONK_OK
                   ? act(&flags, is_shell)
                   : vonk__complain(VONK__EXIT_USAGE, "%s", err.message);
    vonk__conf_free(&flags.settings);
    return code;
}

int vonk__submit_command(char **args)
{
    return parse_and_act(args, false);
}

int vonk__shell_command(char **args)
{
    return parse_and_act(args, true);
}

int vonk__python_command(char **args)
{
    return become_python(&(vonk__conf){0}, "python", args);
}
