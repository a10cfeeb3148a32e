/* Shipped files. The driver's store packs each into a parcel, and counts changes in a version that
 * goes with every stage. An executor that sees a newer version asks for the list of parcels, and
 * fetches those that it has not unpacked yet.
 *
 *     vonk-files-XXXXXX/claim      held by the owner, so that others can sweep up after a crash
 *                       incoming   a parcel while it is unpacked
 *                       files/     what tasks see; a parcel enters it by a rename */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/orphans.h"
#include "base/text.h"
#include "proto/environment.h"
#include "store/parcel.h"
#include "store/remote.h"

#define HOME_PREFIX "vonk-files-"

typedef struct shipped {
    vonk__parcel parcel;
    char *origin; /* On the driver: the URL that it was read from. */
} shipped;

struct vonk__files {
    atomic_uint version;
    const char *scratch_dir;
    vonk__conf settings;

    pthread_mutex_t changing; /* Held for the whole of an addition or an update. */
    pthread_mutex_t lock;     /* Guards the rest. The list changes only under both. */
    VONK__VEC(shipped) list;
    char *home, *dir;
    vonk__claim *claim;
    vonk__directory_guard guard;
    bool removed;
};

typedef struct vonk__files files;

static vonk__fs *const disk = &vonk__local_fs;

files *vonk__files_create(const char *scratch_dir, const vonk__conf *settings)
{
    files *f = VONK__NEW(files);
    f->scratch_dir = scratch_dir;
    vonk__conf_merge(&f->settings, settings);
    pthread_mutex_init(&f->changing, NULL);
    pthread_mutex_init(&f->lock, NULL);
    return f;
}

static void sweep(const files *f)
{
    vonk__dir_entries entries = {0};
    disk->ops->list(disk, f->scratch_dir, &entries, NULL);
    VONK__EACH (entry, &entries) {
        if (!vonk__starts_with(entry->name, HOME_PREFIX)) continue;
        char *path = vonk__path_join(f->scratch_dir, entry->name);
        if (disk->ops->is_abandoned(disk, path)) disk->ops->remove(disk, path, NULL);
        free(path);
    }
    vonk__dir_entries_free(&entries);
}

static void remove_home(files *f)
{
    pthread_mutex_lock(&f->lock);
    if (f->home != NULL && !f->removed) {
        /* The claim goes last, so that what a crash leaves now can still be swept. */
        if (f->dir != NULL) disk->ops->remove(disk, f->dir, NULL);
        disk->ops->remove(disk, f->home, NULL);
    }
    vonk__directory_guard_end(&f->guard);
    if (f->home != NULL) sweep(f); /* Executors may have been killed with their guards. */
    f->removed = true;
    pthread_mutex_unlock(&f->lock);
}

static void free_shipped(shipped *s)
{
    vonk__parcel_free(&s->parcel);
    free(s->origin);
}

void vonk__files_free(files *f)
{
    remove_home(f);
    if (f->claim != NULL) f->claim->release(f->claim);
    VONK__EACH (s, &f->list)
        free_shipped(s);
    VONK__VEC_FREE(&f->list);
    vonk__conf_free(&f->settings);
    pthread_mutex_destroy(&f->changing);
    pthread_mutex_destroy(&f->lock);
    free(f->home);
    free(f->dir);
    free(f);
}

static vonk_status link_placed_files(const char *dir, vonk_error *err)
{
    vonk__strings names = {0};
    const char *home = getenv(VONK__ENV_PLACED_DIR);
    if (home != NULL) vonk__split(getenv(VONK__ENV_PLACED_FILES), ',', &names);
    vonk_status status = VONK_OK;
    VONK__EACH (name, &names) {
        char *target = vonk__path_join(home, *name), *link = vonk__path_join(dir, *name);
        if (symlink(target, link) != 0 && errno != EEXIST)
            status = vonk__fail_errno(err, errno, "link to the shipped file %s", *name);
        free(target);
        free(link);
    }
    vonk__strings_free(&names);
    return status;
}

static vonk_status make_home(files *f, vonk_error *err)
{
    if (f->removed) return vonk__fail(err, VONK_ESTOPPED, "the application is ending");
    if (f->home == NULL) {
        sweep(f);
        char *pattern = vonk__path_join(f->scratch_dir, HOME_PREFIX "XXXXXX");
        f->home = mkdtemp(pattern) != NULL ? realpath(pattern, NULL) : NULL;
        int number = errno;
        free(pattern);
        if (f->home == NULL)
            return vonk__fail_errno(err, number, "make a directory in %s", f->scratch_dir);
        vonk__directory_guard_start(&f->guard, f->home);
    }
    if (f->claim == NULL) VONK__TRY(disk->ops->claim(disk, f->home, &f->claim, err));
    char *dir = vonk__path_join(f->home, "files");
    vonk_status status = disk->ops->make_dirs(disk, dir, 0700, err);
    if (status == VONK_OK) status = link_placed_files(dir, err);
    if (status == VONK_OK)
        f->dir = dir;
    else
        free(dir);
    return status;
}

static vonk_status need_dir(files *f, vonk_error *err)
{
    pthread_mutex_lock(&f->lock);
    vonk_status status = f->dir != NULL ? VONK_OK : make_home(f, err);
    pthread_mutex_unlock(&f->lock);
    return status;
}

static shipped *find(files *f, const char *name)
{
    VONK__EACH (s, &f->list)
        if (strcmp(s->parcel.name, name) == 0) return s;
    return NULL;
}

static vonk_status put_in_place(const char *from, const char *to, vonk_error *err)
{
    if (rename(from, to) == 0) return VONK_OK;
    VONK__TRY(disk->ops->remove(disk, to, err)); /* A rename replaces no directory. */
    return rename(from, to) == 0 ? VONK_OK : vonk__fail_errno(err, errno, "create %s", to);
}

static vonk_status install(files *f, const vonk__parcel *parcel, vonk__blob *content,
                           vonk_error *err)
{
    VONK__TRY(need_dir(f, err));
    char *incoming = vonk__path_join(f->home, "incoming");
    char *path = vonk__path_join(f->dir, parcel->name);
    vonk_status status = vonk__parcel_unpack(parcel, content, incoming, err);
    if (status == VONK_OK) status = put_in_place(incoming, path, err);
    if (status != VONK_OK) disk->ops->remove(disk, incoming, NULL);
    free(incoming);
    free(path);
    return status;
}

/* Take `*s` into the list. It gets in return what it replaces, or nothing. */
static void record(files *f, shipped *s)
{
    pthread_mutex_lock(&f->lock);
    shipped *slot = find(f, s->parcel.name);
    if (slot == NULL) {
        VONK__PUSH(&f->list, (shipped){0});
        slot = &VONK__LAST(&f->list);
    }
    shipped old = *slot;
    *slot = *s;
    *s = old;
    pthread_mutex_unlock(&f->lock);
}

static vonk__name content_name(const vonk__parcel *parcel)
{
    return (vonk__name){.kind = VONK__KIND_FILE, .id = parcel->version};
}

void vonk__files_describe(files *f, vonk__buf *out)
{
    pthread_mutex_lock(&f->lock);
    VONK__EACH (s, &f->list)
        vonk__parcel_encode(&s->parcel, out);
    pthread_mutex_unlock(&f->lock);
}

/* The driver */

static vonk_status check_list_size(files *f, const vonk__parcel *parcel, vonk_error *err)
{
    vonk__buf list = {0};
    vonk__files_describe(f, &list);
    vonk__parcel_encode(parcel, &list);
    bool fits = list.size <= VONK__MOST_REPLY_BYTES;
    vonk__buf_free(&list);
    if (fits) return VONK_OK;
    return vonk__fail(err, VONK_ELIMIT, "too many files are shipped; put them in an archive");
}

static vonk_status publish(vonk__store *store, shipped *s, vonk__blob *content, vonk_error *err)
{
    files *f = store->files;
    const shipped *old = find(f, s->parcel.name);
    if (old != NULL && old->parcel.checksum == s->parcel.checksum) return VONK_OK;
    if (old != NULL && strcmp(old->origin, s->origin) != 0)
        return vonk__fail(err, VONK_EEXIST, "%s is already shipped under the name %s", old->origin,
                          s->parcel.name);
    VONK__TRY(check_list_size(f, &s->parcel, err));
    VONK__TRY(install(f, &s->parcel, content, err));
    s->parcel.version = f->version + 1;
    if (store->tls != NULL)
        vonk__table_put(store, vonk__item_create(content_name(&s->parcel), content, 0, NULL, 0));
    record(f, s);
    f->version++;
    if (s->parcel.name != NULL) vonk__table_drop(store, content_name(&s->parcel), false);
    return VONK_OK;
}

/* A '#' gives the file another name, unless it is simply part of the file's own. */
static vonk_status resolve(const files *f, const char *text, vonk__fs **fs, char **path,
                           char **name, vonk_error *err)
{
    VONK__TRY(vonk__fs_resolve_local(&f->settings, text, fs, path, err));
    vonk__file_info info;
    char *mark = strrchr(*path, '#');
    bool renames = mark != NULL && (*fs)->ops->stat(*fs, *path, &info, NULL) != VONK_OK;
    if (renames) *mark = 0;
    *name = vonk__strdup(renames ? mark + 1 : vonk__path_name(*path));
    if (**name != 0 && strchr(*name, '/') == NULL && strcmp(*name, ".") != 0 &&
        strcmp(*name, "..") != 0)
        return VONK_OK;
    return vonk__fail(err, VONK_EINVAL, "\"%s\" cannot be the name of a shipped file", *name);
}

vonk_status vonk__store_add_file(vonk__store *store, const char *path, vonk__ship_kind kind,
                                 vonk_error *err)
{
    files *f = store->files;
    shipped s = {.parcel.is_archive = kind == VONK__SHIP_ARCHIVE};
    vonk__fs *fs;
    char *resolved = NULL;
    vonk__blob *content = NULL;
    pthread_mutex_lock(&f->changing);
    vonk_status status = resolve(f, path, &fs, &resolved, &s.parcel.name, err);
    if (status == VONK_OK) {
        s.origin = vonk__fs_url(fs, resolved);
        status = vonk__parcel_pack(&s.parcel, fs, resolved, kind == VONK__SHIP_TREE, &content, err);
    }
    if (status == VONK_OK) status = publish(store, &s, content, err);
    pthread_mutex_unlock(&f->changing);
    vonk__blob_release(content);
    free_shipped(&s);
    free(resolved);
    return status == VONK_OK ? VONK_OK : vonk__wrap(err, status, "ship %s", path);
}

void vonk__store_list_files(vonk__store *store, bool archives, vonk__strings *out)
{
    pthread_mutex_lock(&store->files->lock);
    VONK__EACH (s, &store->files->list)
        if (s->parcel.is_archive == archives) VONK__PUSH(out, vonk__strdup(s->origin));
    pthread_mutex_unlock(&store->files->lock);
}

uint32_t vonk__store_files_version(vonk__store *store)
{
    return store->files->version;
}

/* Executors */

static vonk_status fetch(vonk__store *store, const vonk_task *task, shipped *s, vonk_error *err)
{
    const shipped *have = find(store->files, s->parcel.name);
    if (have != NULL && have->parcel.version == s->parcel.version) return VONK_OK;
    vonk__blob *content;
    vonk_status status = vonk__download(store, task, &store->driver_store, content_name(&s->parcel),
                                        vonk__blob_create, &content, err);
    if (status == VONK_OK) status = install(store->files, &s->parcel, content, err);
    vonk__blob_release(content);
    if (status != VONK_OK) return vonk__wrap(err, status, "fetch the file %s", s->parcel.name);
    record(store->files, s);
    return VONK_OK;
}

static vonk_status update(vonk__store *store, const vonk_task *task, vonk_error *err)
{
    vonk__call call = {.store = store, .place = &store->driver_store, .task = task};
    vonk__call_begin(&call, VONK__VERB_FILES);
    vonk_status status = vonk__call_finish(&call, err);
    vonk__call_hang_up(&call);
    vonk__reader in = vonk__reader_of(vonk__buf_span(&call.reply));
    uint32_t version = 0;
    while (status == VONK_OK && in.left > 0) {
        shipped s = {.parcel = vonk__parcel_decode(&in)};
        version = VONK__MAX(version, s.parcel.version);
        status = in.failed
                     ? vonk__fail(err, VONK_ECORRUPT, "the list of shipped files is malformed")
                     : fetch(store, task, &s, err);
        free_shipped(&s);
    }
    vonk__call_free(&call);
    if (status == VONK_OK) store->files->version = version;
    return status;
}

vonk_status vonk__files_sync(vonk__store *store, const vonk_task *task, uint32_t version,
                             vonk_error *err)
{
    /* A file may be replaced on the driver between its listing and its fetch. */
    enum { TRIES = 3 };
    files *f = store->files;
    if (f->version >= version || store->driver_store.address == NULL) return VONK_OK;
    vonk_status status = VONK_ENOENT;
    pthread_mutex_lock(&f->changing);
    for (int i = 0; i < TRIES && status == VONK_ENOENT; i++)
        status = f->version >= version ? VONK_OK : update(store, task, err);
    pthread_mutex_unlock(&f->changing);
    return status;
}

const char *vonk__store_files_dir(vonk__store *store)
{
    vonk_error err;
    if (need_dir(store->files, &err) == VONK_OK) return store->files->dir;
    vonk__log(VONK__WARN, "no directory for shipped files: %s", err.message);
    return NULL;
}

void vonk__store_remove_files(vonk__store *store)
{
    remove_home(store->files);
}
