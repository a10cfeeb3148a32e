/* Passing a partition through a command.
 *
 * The task's one thread feeds the command and reads its two outputs, all without blocking, so no
 * order of reads and writes in the command can deadlock, and memory stays bounded. The line reader
 * sees all that as an input, which ends once the command has, and well.
 *
 * The command leads a process group, so that stopping early also ends what it has started. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/orphans.h"
#include "fs/lines.h"
#include "rdd/files.h"
#include "rdd/text_page.h"
#include "store/host.h"

enum { FEED_BYTES = 64 << 10, KEPT_ERROR_BYTES = 1000, LONGEST_WAIT_MS = 50 };

typedef VONK__VEC(const char *) words;

typedef struct command {
    vonk__stream stream;
    vonk__input output; /* The command's stdout. */
    vonk_task *task;
    vonk__stream *input;
    vonk_pipe_check check;
    vonk__buf shown;

    pid_t pid;  /* 0 once it has been reaped. */
    int fds[3]; /* Our ends of its stdin, stdout and stderr; -1 once closed. */
    vonk__group_guard guard;
    vonk__text_page feed;
    size_t fed;
    vonk__buf complaints; /* The end of its stderr. */
    vonk__lines *lines;
    vonk__line views[VONK__BATCH];
} command;

static void put_words(vonk__buf *out, const char *const *list)
{
    size_t count = 0;
    while (list != NULL && list[count] != NULL)
        count++;
    vonk__put_uint(out, count);
    for (size_t i = 0; i < count; i++)
        vonk__put_text(out, list[i]);
}

static void get_words(vonk__reader *in, words *out)
{
    for (size_t count = vonk__get_count(in); count > 0; count--)
        VONK__PUSH(out, vonk__get_text(in));
}

static void close_end(command *c, int which)
{
    if (c->fds[which] >= 0) close(c->fds[which]);
    c->fds[which] = -1;
}

/* A command may stop reading, like head. The SIGPIPE that follows must not end this process. */
static ssize_t write_quietly(int fd, const void *bytes, size_t size)
{
    sigset_t broken, before;
    sigemptyset(&broken);
    sigaddset(&broken, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken, &before);
    ssize_t count = write(fd, bytes, size);
    int number = errno;
    if (count != (ssize_t)size) sigtimedwait(&broken, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = number;
    return count;
}

static vonk_status feed(command *c, vonk_error *err)
{
    if (c->fed == c->feed.size) c->fed = c->feed.size = 0;
    for (vonk__batch batch = {.count = 1};
         c->fed == 0 && c->feed.size < FEED_BYTES && batch.count > 0;) {
        VONK__TRY(vonk__pull(c->input, &batch, err));
        VONK__TRY(vonk__text_page_add(&c->feed, c->input->type, batch, err));
    }
    ssize_t count = c->feed.size == 0 ? 0
                                      : write_quietly(c->fds[0], c->feed.memory.data + c->fed,
                                                      c->feed.size - c->fed);
    if (count > 0)
        c->fed += (size_t)count;
    else if (count == 0 || errno == EPIPE)
        close_end(c, 0);
    else if (errno != EAGAIN && errno != EINTR)
        return vonk__fail_errno(err, errno, "write to %s", c->output.name);
    return VONK_OK;
}

/* Pass its stderr on to ours, and keep the end for a failure's message. Returns whether any came.
 */
static bool hear_complaints(command *c)
{
    char text[4096];
    ssize_t count = c->fds[2] < 0 ? 0 : read(c->fds[2], text, sizeof text);
    if (count == 0) close_end(c, 2);
    if (count <= 0) return false;
    (void)write_quietly(STDERR_FILENO, text, (size_t)count);
    vonk__buf *kept = &c->complaints;
    vonk__buf_append(kept, text, (size_t)count);
    if (kept->size > KEPT_ERROR_BYTES) {
        memmove(kept->data, kept->data + kept->size - KEPT_ERROR_BYTES, KEPT_ERROR_BYTES);
        kept->size = KEPT_ERROR_BYTES;
    }
    return true;
}

static vonk_status judge(command *c, int how, vonk_error *err)
{
    /* What it wrote just before it ended; the bound is for children that it left writing. */
    for (int i = 0; i < 256 && hear_complaints(c); i++)
        continue;
    bool no_match = WIFEXITED(how) && WEXITSTATUS(how) == 1 && c->complaints.size == 0;
    if (how == 0 || c->check == VONK_PIPE_ANY_END ||
        (no_match && c->check == VONK_PIPE_ALLOW_NO_MATCH))
        return VONK_OK;
    while (c->complaints.size > 0 && c->complaints.data[c->complaints.size - 1] == '\n')
        c->complaints.size--;
    const char *colon = c->complaints.size > 0 ? ": " : "", *text = vonk__buf_text(&c->complaints);
    if (WIFEXITED(how))
        return vonk__fail(err, VONK_EUSER, "%s exited with status %d%s%s", c->output.name,
                          WEXITSTATUS(how), colon, text);
    return vonk__fail(err, VONK_EUSER, "%s was killed by signal %d (%s)%s%s", c->output.name,
                      WTERMSIG(how), strsignal(WTERMSIG(how)), colon, text);
}

static vonk_status reap(command *c, vonk_error *err)
{
    int how = 0;
    pid_t ended = waitpid(c->pid, &how, WNOHANG);
    if (ended == 0) return VONK_OK;
    c->pid = 0;
    if (ended > 0) return judge(c, how, err);
    return vonk__fail_errno(err, errno, "learn how %s ended (does the program ignore SIGCHLD?)",
                            c->output.name);
}

static vonk_status output_read(vonk__input *output, void *bytes, size_t size, size_t *got,
                               vonk_error *err)
{
    command *c = VONK__CONTAINER(output, command, output);
    *got = 0;
    for (long wait_us = 50; *got == 0 && c->pid != 0;
         wait_us = VONK__MIN(2 * wait_us, LONGEST_WAIT_MS * 1000)) {
        VONK__TRY(vonk__task_check(c->task, err));
        struct pollfd ends[] = {
            {c->fds[0], POLLOUT, 0}, {c->fds[1], POLLIN, 0}, {c->fds[2], POLLIN, 0}};
        if (ppoll(ends, VONK__COUNT(ends), &(struct timespec){0, wait_us * 1000}, NULL) > 0)
            wait_us = 50;
        if (ends[2].revents != 0) hear_complaints(c);
        if (ends[0].revents != 0) VONK__TRY(feed(c, err));
        ssize_t count = ends[1].revents != 0 ? read(c->fds[1], bytes, size) : -1;
        if (count == 0) close_end(c, 1);
        if (count > 0) *got = (size_t)count;
        if (c->fds[1] < 0) VONK__TRY(reap(c, err));
    }
    return VONK_OK;
}

static vonk_status command_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    command *c = (command *)stream;
    batch->records = c->views;
    return vonk__lines_next(c->lines, c->views, vonk__batch_capacity(stream), &batch->count, err);
}

static void command_close(vonk__stream *stream)
{
    command *c = (command *)stream;
    /* First, so that it does not take a closed stdin for the whole of its input. */
    if (c->pid != 0) {
        kill(-c->pid, SIGKILL);
        kill(c->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(c->pid, NULL, 0));
    }
    vonk__group_guard_end(&c->guard);
    for (int i = 0; i < 3; i++)
        close_end(c, i);
    vonk__lines_close(c->lines);
    vonk__stream_close(c->input);
    vonk__region_free(&c->feed.memory);
    vonk__buf_free(&c->complaints);
    vonk__buf_free(&c->shown);
    free(c);
}

/* A name that is no program here may be that of a shipped file. Returns an errno value. */
static int spawn_program(command *c, const posix_spawn_file_actions_t *actions, char **argv,
                         char **environment)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    pid_t pid = 0;
    int number = posix_spawnp(&pid, argv[0], actions, &attributes, argv, environment);
    const char *shipped =
        number == ENOENT && argv[0][0] != '/' ? c->task->host->ops->files_dir(c->task->host) : NULL;
    if (shipped != NULL) {
        char *path = vonk__path_join(shipped, argv[0]);
        number = posix_spawn(&pid, path, actions, &attributes, argv, environment);
        free(path);
    }
    posix_spawnattr_destroy(&attributes);
    if (number != 0) return number;
    c->pid = pid;
    vonk__group_guard_start(&c->guard, pid);
    return 0;
}

static vonk_status spawn(command *c, char **argv, char **environment, vonk_error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int theirs[3], made = 0, ends[2];
    for (; made < 3 && pipe2(ends, O_CLOEXEC) == 0; made++) {
        theirs[made] = ends[made != 0];
        c->fds[made] = ends[made == 0];
        fcntl(c->fds[made], F_SETFL, O_NONBLOCK);
        posix_spawn_file_actions_adddup2(&actions, theirs[made], made);
    }
    int number = made < 3 ? errno : spawn_program(c, &actions, argv, environment);
    while (made > 0)
        close(theirs[--made]);
    posix_spawn_file_actions_destroy(&actions);
    return number == 0 ? VONK_OK : vonk__fail_errno(err, number, "cannot start %s", c->output.name);
}

/* Add the variables of this process that `given` does not set. */
static void inherit_environment(words *given)
{
    size_t own = given->count;
    for (char **variable = environ; *variable != NULL; variable++) {
        size_t length = strcspn(*variable, "=") + 1;
        bool hidden = false;
        for (size_t i = 0; i < own; i++)
            hidden |= strncmp(given->items[i], *variable, length) == 0;
        if (!hidden) VONK__PUSH(given, *variable);
    }
}

static vonk_status start(command *c, vonk__reader in, vonk_error *err)
{
    words argv = {0}, environment = {0};
    get_words(&in, &argv);
    get_words(&in, &environment);
    if (vonk__get_uint(&in) == 0) inherit_environment(&environment);
    c->check = (vonk_pipe_check)vonk__get_at_most(&in, VONK_PIPE_ANY_END);
    VONK__EACH (word, &argv)
        vonk__buf_printf(&c->shown, "%s%s", word == argv.items ? "the command `" : " ", *word);
    vonk__buf_printf(&c->shown, "`");
    c->output = (vonk__input){.read = output_read, .name = vonk__buf_text(&c->shown)};
    bool valid = !in.failed && argv.count > 0;
    VONK__PUSH(&argv, NULL);
    VONK__PUSH(&environment, NULL);
    vonk_status status = valid ? spawn(c, (char **)argv.items, (char **)environment.items, err)
                               : vonk__bad_plan(err);
    VONK__VEC_FREE(&argv);
    VONK__VEC_FREE(&environment);
    return status;
}

static vonk_status pipe_open(vonk__opening *at, vonk__stream **out, vonk_error *err)
{
    vonk__stream *input = NULL;
    VONK__TRY(vonk__open_parent(at, 0, &input, err));
    command *c = VONK__NEW(command);
    c->stream =
        (vonk__stream){.type = VONK__TYPE(vonk_str), .next = command_next, .close = command_close};
    c->task = at->run->task;
    c->input = input;
    c->fds[0] = c->fds[1] = c->fds[2] = -1;
    c->lines = vonk__lines_open_raw(&c->output);
    vonk_status status = start(c, at->params, err);
    *out = status == VONK_OK ? &c->stream : NULL;
    if (status != VONK_OK) command_close(&c->stream);
    return status;
}

VONK__OPERATOR(pipe_op, "pipe", .open = pipe_open);

vonk_rdd *vonk__rdd_pipe(vonk_rdd *rdd, vonk__origin origin, const vonk_pipe_options *options)
{
    if ((options->argv != NULL && options->argv[0] != NULL) == (options->shell != NULL))
        return vonk__rdd_refuse(
            &rdd, 1, origin,
            &(vonk_error){VONK_EINVAL, "give one command, as `argv` or as `shell`"});
    vonk__rdd_spec spec = {.origin = origin, .op = &pipe_op, .type = VONK__TYPE(vonk_str)};
    const char *const with_shell[] = {"/bin/sh", "-c", options->shell, NULL};
    put_words(&spec.params.bytes, options->shell != NULL ? with_shell : options->argv);
    put_words(&spec.params.bytes, options->environment);
    vonk__put_uint(&spec.params.bytes, options->clear_environment);
    vonk__put_uint(&spec.params.bytes, options->check);
    return vonk__rdd_derive(rdd, &spec);
}

vonk_rdd *vonk_rdd_pipe(vonk_rdd *rdd, const vonk_pipe_options *options)
{
    return vonk__publish(vonk__rdd_pipe(rdd, (vonk__origin){"pipe", options->site}, options));
}
