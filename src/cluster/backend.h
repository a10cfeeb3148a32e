/* Getting executor processes from a cluster manager.
 *
 * A backend starts and ends processes and says why they ended; it never sees a task. Each process
 * runs the executor command with the variables of proto/environment.h, and registers with the
 * driver by itself. The backend chooses the ids. It has its own threads: the driver's loop is not
 * lent to it.
 *
 *     prepare -> (the driver listens) -> start -> want, kill ... -> (executors are told) -> stop
 *
 * The `local` masters need no backend: their one executor lives in the driver's process. */
#pragma once

#include <stdatomic.h>

#include "base/conf.h"
#include "proto/demand.h"

typedef struct vonk__backend vonk__backend;

/* What a backend tells the driver. Safe from any thread, from start() until stop() returns. They
 * copy their arguments, do not block, and never call back into the backend. */
typedef struct vonk__backend_events {
    void *driver;
    /* The process is being started. The driver kills it if it does not register in time. */
    void (*executor_started)(void *driver, uint32_t executor);
    /* The process is gone, whether or not it ever registered. `reason` completes "executor 3 was
     * lost: ...". If it is `blameless` (preempted, its node lost), its tasks are not charged. */
    void (*executor_ended)(void *driver, uint32_t executor, bool blameless, const char *reason);
    /* The application cannot go on. Its active and later jobs fail with this error. */
    void (*failed)(void *driver, const vonk_error *cause);
} vonk__backend_events;

/* Everything here lives until stop() returns. */
typedef struct vonk__backend_setup {
    /* start() may add to it (spark.app.id, spark.app.attempt.id). Afterwards it is read-only. */
    vonk__conf *conf;
    const char *const *executor_command; /* Ends with NULL. */
    const char *driver_host;
    uint16_t driver_port;
    const char *secret;         /* In hexadecimal. Never put it on a command line or in a log. */
    const char *ui_url;         /* NULL if there is no page. */
    uint32_t initial_executors; /* The target until the first want(). */
    vonk__backend_events events;
    const atomic_uint *registrations; /* How many executors have ever registered. */
    const atomic_bool *interrupted;   /* Set by Ctrl-C: a start() that is waiting should give up. */
} vonk__backend_setup;

typedef struct vonk__backend_ops {
    /* Check the settings and complete them, so that spark.executor.instances, .cores and .memory
     * all have values. It may set spark.driver.host (the default is this machine's name),
     * spark.driver.bindAddress (the default is every interface) and other defaults. */
    vonk_status (*prepare)(vonk__conf *conf, vonk_error *err);
    /* Begin getting executors. It may block, on the thread that makes the context, until the
     * cluster has accepted the application. From then on it replaces executors that end. */
    vonk_status (*start)(const vonk__backend_setup *setup, vonk__backend **out, vonk_error *err);
    /* These two are called on the driver's loop and must not block. */
    void (*want)(vonk__backend *backend, const vonk__demand *demand);
    /* End the process by force, since it may be frozen. It is replaced if that leaves fewer than
     * the target, and does not count as a failure. */
    void (*kill)(vonk__backend *backend, uint32_t executor);
    /* Executors are about to be told to stop: replace none from now on. Must not block. */
    void (*drain)(vonk__backend *backend);
    /* End what is left, wait for it, and free the backend. `failure` is NULL after success. */
    void (*stop)(vonk__backend *backend, const char *failure);
} vonk__backend_ops;

struct vonk__backend {
    const vonk__backend_ops *ops;
};

/* The backend that serves `master`, or NULL. */
const vonk__backend_ops *vonk__backend_for(const char *master);

/* Append "NAME=value" for each variable that makes a process executor `id`, with those of
 * spark.executorEnv.*. The secret is left out unless `with_secret`. */
void vonk__executor_environment(const vonk__backend_setup *setup, uint32_t id, bool with_secret,
                                vonk__strings *out);

extern const vonk__backend_ops vonk__local_cluster, vonk__yarn, vonk__slurm;
