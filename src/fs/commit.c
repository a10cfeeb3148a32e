#include "fs/commit.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/log.h"

struct vonk__commit {
    vonk__fs *fs;
    char *target, *parent, *staging, *output; /* Paths. */
    char *staging_url;
    vonk__claim *claim;
    bool sync;
};

static vonk_status refuse_existing(const vonk__commit *commit, vonk_error *err)
{
    return vonk__fail(err, VONK_EEXIST,
                      "the output directory %s%s already exists; remove it or choose another",
                      commit->fs->shown, commit->target);
}

/* Another's leftovers are no reason to fail this job, so errors are dropped. */
static void sweep(vonk__fs *fs, const char *parent)
{
    vonk__dir_entries entries = {0};
    (void)fs->ops->list(fs, parent, &entries, NULL);
    VONK__EACH (entry, &entries) {
        if (strncmp(entry->name, VONK__STAGING_PREFIX, strlen(VONK__STAGING_PREFIX)) != 0) continue;
        char *path = vonk__path_join(parent, entry->name);
        if (fs->ops->is_abandoned(fs, path) && fs->ops->remove(fs, path, NULL) == VONK_OK)
            vonk__log(VONK__INFO, "removed %s%s, which a dead driver left", fs->shown, path);
        free(path);
    }
    vonk__dir_entries_free(&entries);
}

static vonk_status stage(vonk__commit *commit, vonk_error *err)
{
    vonk__fs *fs = commit->fs;
    uint64_t random = 0;
    VONK__ASSERT(getrandom(&random, sizeof random, 0) == sizeof random);
    char *name = vonk__format(VONK__STAGING_PREFIX "%016" PRIx64, random);
    char *staging = vonk__path_join(commit->parent, name);
    free(name);
    vonk_status status = fs->ops->make_dirs(fs, staging, 0777, err);
    if (status != VONK_OK) {
        free(staging);
        return status;
    }
    commit->staging = staging;
    commit->staging_url = vonk__fs_url(fs, staging);
    commit->output = vonk__path_join(staging, "output");
    VONK__TRY(fs->ops->claim(fs, staging, &commit->claim, err));
    VONK__TRY(fs->ops->make_dirs(fs, commit->output, 0777, err));
    char *tasks = vonk__path_join(staging, "tasks");
    status = fs->ops->make_dirs(fs, tasks, 0777, err);
    free(tasks);
    return status;
}

static vonk_status begin(vonk__commit *commit, vonk_error *err)
{
    vonk__fs *fs = commit->fs;
    commit->parent = vonk__path_parent(commit->target);
    vonk__file_info info;
    vonk_status status = fs->ops->stat(fs, commit->target, &info, err);
    if (status == VONK_OK) return refuse_existing(commit, err);
    if (status != VONK_ENOENT) return status;
    sweep(fs, commit->parent);
    status = stage(commit, err);
    if (status == VONK_OK) return VONK_OK;
    return vonk__wrap(err, status, "cannot write the output %s%s", fs->shown, commit->target);
}

vonk_status vonk__commit_begin(const vonk__conf *settings, const char *target, vonk__commit **out,
                               vonk_error *err)
{
    *out = NULL;
    vonk__commit *commit = VONK__NEW(vonk__commit);
    commit->sync = vonk__conf_bool(settings, "vonk.output.sync");
    vonk_status status = vonk__fs_resolve(settings, target, &commit->fs, &commit->target, err);
    if (status == VONK_OK) status = begin(commit, err);
    if (status == VONK_OK)
        *out = commit;
    else
        vonk__commit_end(commit);
    return status;
}

const char *vonk__commit_staging(const vonk__commit *commit)
{
    return commit->staging_url;
}

static char *attempt_path(const char *staging, uint32_t partition, uint64_t task)
{
    return vonk__format("%s/tasks/%" PRIu32 ".%" PRIu64, staging, partition, task);
}

vonk_status vonk__commit_create_part(const vonk__conf *settings, const char *staging,
                                     uint32_t partition, uint64_t task, vonk__output **out,
                                     vonk_error *err)
{
    *out = NULL;
    vonk__fs *fs = NULL;
    char *dir = NULL;
    VONK__TRY(vonk__fs_resolve(settings, staging, &fs, &dir, err));
    char *path = attempt_path(dir, partition, task);
    bool sync = vonk__conf_bool(settings, "vonk.output.sync");
    vonk_status status = fs->ops->create(fs, path, sync, out, err);
    free(path);
    free(dir);
    if (status != VONK_ENOENT) return status;
    return vonk__wrap(err, status, "output needs a file system that executors and driver share");
}

void vonk__commit_discard_part(const vonk__conf *settings, const char *staging, uint32_t partition,
                               uint64_t task)
{
    vonk__fs *fs = NULL;
    char *dir = NULL;
    if (vonk__fs_resolve(settings, staging, &fs, &dir, NULL) != VONK_OK) return;
    char *path = attempt_path(dir, partition, task);
    (void)fs->ops->remove(fs, path, NULL);
    free(path);
    free(dir);
}

vonk_status vonk__commit_accept(vonk__commit *commit, uint32_t partition, uint64_t task,
                                const char *suffix, vonk_error *err)
{
    char *from = attempt_path(commit->staging, partition, task);
    char *to = vonk__format("%s/part-%05" PRIu32 "%s", commit->output, partition, suffix);
    vonk_status status = commit->fs->ops->rename(commit->fs, from, to, err);
    free(from);
    free(to);
    return status;
}

vonk_status vonk__commit_publish(vonk__commit *commit, vonk_error *err)
{
    vonk__fs *fs = commit->fs;
    char *marker = vonk__path_join(commit->output, "_SUCCESS");
    vonk_status status = vonk__fs_write_file(fs, marker, (vonk__span){0}, false, err);
    free(marker);
    VONK__TRY(status);
    bool sync = commit->sync && fs->ops->sync_dir != NULL;
    if (sync) VONK__TRY(fs->ops->sync_dir(fs, commit->output, err));
    status = fs->ops->rename(fs, commit->output, commit->target, err);
    if (status == VONK_EEXIST) return refuse_existing(commit, err);
    if (status != VONK_OK || !sync) return status;
    status = fs->ops->sync_dir(fs, commit->parent, err);
    /* A save that reports failure should leave no output, so take it back if that is possible. */
    if (status != VONK_OK && fs->ops->rename(fs, commit->target, commit->output, NULL) != VONK_OK)
        return vonk__wrap(err, status, "%s%s is complete, but may not survive a power cut",
                          fs->shown, commit->target);
    return status;
}

void vonk__commit_end(vonk__commit *commit)
{
    if (commit == NULL) return;
    /* First, because NFS cannot remove a directory that holds an open file. */
    if (commit->claim != NULL) commit->claim->release(commit->claim);
    vonk_error err;
    if (commit->staging != NULL &&
        commit->fs->ops->remove(commit->fs, commit->staging, &err) != VONK_OK)
        vonk__log(VONK__WARN, "%s", err.message);
    free(commit->target);
    free(commit->parent);
    free(commit->staging);
    free(commit->output);
    free(commit->staging_url);
    free(commit);
}
