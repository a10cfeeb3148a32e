/* Running on YARN.
 *
 *     submit.c ---> ResourceManager ---> master.c, in the first container
 *        |                                 |  containers.c: executors, through the NodeManagers
 *     staging.c: one archive with the      |
 *     program and its libraries, on HDFS   +<--- backend.c, in the driver (control.h)
 *
 * The ApplicationMaster is the user's executable in another role, and is the same in both deploy
 * modes: the driver connects to it and says how many executors it wants. In client mode the
 * driver's backend submits the application. In cluster mode the ApplicationMaster runs the driver
 * as its child, so it can report the end and clean up even after a crash. */
#pragma once

#include "cluster/backend.h"

/* Whether these settings ask for a driver in a container, and this process is not that driver. */
bool vonk__yarn_wants_submit(const vonk__conf *conf);
/* Submit for cluster mode and report on stderr. The driver will be `executor_command` followed by
 * `arguments`; in a Python application the first of those is the script. Returns the exit code. */
int vonk__yarn_submit_driver(vonk__conf *conf, const char *const *executor_command,
                             const char *const *arguments);

/* Be the ApplicationMaster. Returns the exit code. */
int vonk__yarn_master_main(void);
/* In an executor's container, complete the variables of proto/environment.h. Else does nothing. */
vonk_status vonk__yarn_enter_executor(vonk_error *err);

/* `vonk submit --status` and `--kill`. Both append a report for people to `out`. */
vonk_status vonk__yarn_status(const vonk__conf *conf, const char *app_id, vonk__buf *out,
                              vonk_error *err);
vonk_status vonk__yarn_kill(const vonk__conf *conf, const char *app_id, vonk__buf *out,
                            vonk_error *err);
