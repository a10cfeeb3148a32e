#include "base/orphans.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* An end of a pipe can be set to signal a group when the other end closes. Both are, so it does not
 * matter which the kernel closes first. */
void vonk__group_guard_start(vonk__group_guard *guard, pid_t group)
{
    guard->active = pipe2(guard->ends, O_CLOEXEC) == 0;
    for (int i = 0; guard->active && i < 2; i++) {
        fcntl(guard->ends[i], F_SETOWN, -group);
        fcntl(guard->ends[i], F_SETSIG, SIGKILL);
        fcntl(guard->ends[i], F_SETFL, O_ASYNC);
    }
}

void vonk__group_guard_end(vonk__group_guard *guard)
{
    if (!guard->active) return;
    guard->active = false;
    for (int i = 0; i < 2; i++)
        fcntl(guard->ends[i], F_SETFL, 0);
    for (int i = 0; i < 2; i++)
        close(guard->ends[i]);
}

/* It leads a group of its own, so that a signal to this process's group spares it. */
static pid_t start_shell(int input, const char *path)
{
    char *argv[] = {"sh",         "-c",         "read -r word || command -p rm -rf -- \"$1\"",
                    "vonk-guard", (char *)path, NULL};
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    pid_t pid;
    int number = posix_spawn(&pid, "/bin/sh", &files, &attributes, argv, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return number == 0 ? pid : 0;
}

void vonk__directory_guard_start(vonk__directory_guard *guard, const char *path)
{
    int ends[2]; /* Of a socket, which can be written without the risk of a SIGPIPE. */
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    *guard = (vonk__directory_guard){start_shell(ends[0], path), ends[1]};
    close(ends[0]);
    if (guard->shell == 0) close(ends[1]);
}

void vonk__directory_guard_end(vonk__directory_guard *guard)
{
    if (guard->shell == 0) return;
    send(guard->fd, "\n", 1, MSG_NOSIGNAL);
    close(guard->fd);
    TEMP_FAILURE_RETRY(waitpid(guard->shell, NULL, 0));
    guard->shell = 0;
}
