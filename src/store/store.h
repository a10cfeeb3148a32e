/* A process's store: map outputs, cached blocks, broadcasts, large results and shipped files, all
 * kept as blobs. Tasks reach it through their hosts, and other stores through its server.
 *
 * Each executor has one. The driver has one too, for broadcasts and files; in local mode that one
 * also serves the tasks, and has no network. All calls are safe from any thread. Only those that
 * say so wait for the network. */
#pragma once

#include "net/tls.h"
#include "proto/report.h"
#include "store/host.h"
#include "task/task.h"

typedef struct vonk__store vonk__store;

/* What a store needs from the driver. */
typedef struct vonk__store_driver {
    /* The block that `task` wrote has moved to disk, or is gone if both sizes are 0. Runs on any
     * thread, with the store locked: it must only queue a message. */
    void (*block_changed)(void *user, uint64_t task, const vonk__block_status *block);
    /* As in vonk__host_ops, on the task's thread. */
    vonk_status (*barrier)(void *user, vonk_task *task, const char *message,
                           vonk__strings *gathered, vonk_error *err);
    void (*barrier_addresses)(void *user, vonk_task *task, vonk__strings *out);
} vonk__store_driver;

/* All of it is copied or read at once, except `tls`, which must outlive the store. */
typedef struct vonk__store_config {
    const vonk__conf *settings;
    uint32_t executor; /* How locations name this store. */
    uint32_t slots;
    const char *scratch_dir; /* For shipped files. NULL: spark.local.dir, TMPDIR or /tmp. */
    const vonk__store_driver *driver;
    void *user;

    vonk__tls *tls;           /* NULL: no network, and the rest is ignored. */
    const char *bind_host;    /* NULL: every interface. */
    const char *host;         /* The name under which others reach this machine. */
    const char *driver_store; /* On an executor, the address of the driver's store; else NULL. */
} vonk__store_config;

/* Starts no thread unless there is a network. */
vonk_status vonk__store_create(const vonk__store_config *config, vonk__store **out,
                               vonk_error *err);
/* Every host must be closed. Removes the shipped files. Accepts NULL. */
void vonk__store_free(vonk__store *store);
/* "host:port", or "" without a network. */
const char *vonk__store_address(const vonk__store *store);
/* Tell the driver's store of each executor, so that it can route replicas and broadcasts. */
void vonk__store_peer_joined(vonk__store *store, const vonk__place *peer);
/* The driver has given this executor up. Any store that is told fails its fetches from it at once,
 * instead of waiting for them to time out. */
void vonk__store_peer_lost(vonk__store *store, uint32_t executor);

/* Tasks */

/* What a task may read. The arrays must outlive its host. */
typedef struct vonk__task_inputs {
    vonk__shuffle_locations *const *shuffles;
    size_t shuffle_count;
    const vonk__block_location *blocks; /* The copies of one block are neighbours. */
    size_t block_count;
} vonk__task_inputs;

/* Make `task->host`. Cheap. The host counts the shuffle's bytes, blocks and wait in the task's
 * metrics, both read and written. */
void vonk__host_open(vonk__store *store, vonk_task *task, const vonk__task_inputs *inputs);
/* The task has run and returned `status`. On success publish what it wrote, which waits for the
 * network if blocks are replicated. Returns the status that counts: VONK_EFETCH after any fetch
 * failure, with its message in `err`, and VONK_ECANCELED if it was killed. Fills in the `output`,
 * `blocks` and `fetch` of `report`, which live until the host is closed. */
vonk_status vonk__host_finish(vonk_task *task, vonk_status status, vonk__task_report *report,
                              vonk_error *err);
/* Discards whatever was not published. */
void vonk__host_close(vonk_task *task);

/* Dropping */

void vonk__store_drop_shuffle(vonk__store *store, uint32_t shuffle);
/* One output that the driver did not register, such as a speculation loser's. */
void vonk__store_drop_map_output(vonk__store *store, uint32_t shuffle, uint64_t task);
void vonk__store_drop_blocks(vonk__store *store, uint32_t rdd);
void vonk__store_drop_block(vonk__store *store, uint32_t rdd, uint32_t partition, uint64_t task);
/* On the driver's store this is for good. Executors fetch it again if a task asks. */
void vonk__store_drop_broadcast(vonk__store *store, uint32_t broadcast);
void vonk__store_drop_result(vonk__store *store, uint64_t task);
/* How many blobs it keeps, for tests that check that nothing is left. */
size_t vonk__store_count(vonk__store *store);

/* Broadcasts and large results */

/* On the driver's store. Retains the blob. Executors find their own way to it. */
void vonk__store_put_broadcast(vonk__store *store, uint32_t broadcast, vonk__blob *blob);
/* Keep a copy of a result that is too large for a status message. */
vonk_status vonk__store_put_result(vonk__store *store, uint64_t task, vonk__span result,
                                   vonk_error *err);
/* Append that result to `out`, and delete it at `from`. Waits for the network. */
vonk_status vonk__store_take_result(vonk__store *store, const vonk__place *from, uint64_t task,
                                    vonk__buf *out, vonk_error *err);

/* Shipped files */

typedef enum vonk__ship_kind {
    VONK__SHIP_FILE,
    VONK__SHIP_TREE,    /* A file, or a directory with all that is in it. */
    VONK__SHIP_ARCHIVE, /* Unpacked into a directory of its name. */
} vonk__ship_kind;

/* On the driver's store: ship what `path` holds now, under its base name or what follows a '#'.
 * Adding it again ships it again if it has changed. Waits for the file system. */
vonk_status vonk__store_add_file(vonk__store *store, const char *path, vonk__ship_kind kind,
                                 vonk_error *err);
/* On the driver's store: append the paths that were added, of archives or of the others. */
void vonk__store_list_files(vonk__store *store, bool archives, vonk__strings *out);
/* On the driver's store: rises with each change; 0 while nothing was added. Send it with stages. */
uint32_t vonk__store_files_version(vonk__store *store);
/* Before a task runs: bring this executor's files up to `version`. Costs nothing if they are. */
vonk_status vonk__host_sync_files(vonk_task *task, uint32_t version, vonk_error *err);
/* The directory with this store's copies, made on first use; NULL if it cannot be made. */
const char *vonk__store_files_dir(vonk__store *store);
/* Remove that directory, ahead of an exit that does not free the store. */
void vonk__store_remove_files(vonk__store *store);
