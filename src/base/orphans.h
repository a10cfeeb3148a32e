/* What must not outlive this process, even when that gets no chance to clean up (kill -9).
 *
 * Both kinds rest on a descriptor that the kernel closes as the process ends. Neither can fail:
 * where the system refuses, the process goes on without. A zeroed one guards nothing, and may be
 * ended. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Has a process group killed. It costs no process or thread. */
typedef struct vonk__group_guard {
    bool active;
    int ends[2];
} vonk__group_guard;

void vonk__group_guard_start(vonk__group_guard *guard, pid_t group);
/* Leave the group alone after all. */
void vonk__group_guard_end(vonk__group_guard *guard);

/* Has a directory removed, by a shell that waits as this process's child. */
typedef struct vonk__directory_guard {
    pid_t shell;
    int fd;
} vonk__directory_guard;

void vonk__directory_guard_start(vonk__directory_guard *guard, const char *path);
/* Leave the directory alone after all. */
void vonk__directory_guard_end(vonk__directory_guard *guard);
