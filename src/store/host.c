/* One task's view of its store. What the task writes stays with its host, and enters the store only
 * when the task has succeeded. */
#include "base/log.h"
#include "proto/graph.h"
#include "store/pieces.h"
#include "store/remote.h"
#include "store/shuffle.h"

typedef struct task_host {
    vonk__host host;
    vonk__store *store;
    vonk_task *task;
    vonk__task_inputs inputs;
    vonk__map listed; /* Each input block's first copy, by RDD and partition. Made at first use. */
    bool shared;

    vonk__fetch_record fetch;
    char *damage;        /* Of a cached block. Like a fetch failure, it must not be swallowed. */
    bool dropped_damage; /* The block was a published one, so the next attempt will not meet it. */
    vonk__ids computing; /* RDDs of which it was told to compute a block. */
    vonk__item *output;
    uint64_t output_checksum;
    VONK__VEC(vonk__item *) blocks;
    vonk__map written; /* The same blocks by RDD and partition, since a task may write very many. */

    vonk__buf sizes; /* These two back the report. */
    VONK__VEC(vonk__block_status) published;
} task_host;

static task_host *host_of(vonk__host *host)
{
    return VONK__CONTAINER(host, task_host, host);
}

static vonk_status create_blob(vonk__host *host, uint64_t size, unsigned storage, vonk__blob **out,
                               vonk_error *err)
{
    task_host *h = host_of(host);
    return vonk__table_allocate(h->store, size, storage, h->shared, &h->computing, out, err);
}

static vonk_status put_map_output(vonk__host *host, const vonk__map_output *output, vonk_error *err)
{
    task_host *h = host_of(host);
    uint64_t end = output->blob->size;
    for (uint64_t i = output->reducers + 1UL; i-- > 0; end = output->offsets[i])
        if (output->offsets[i] > end)
            return vonk__fail(err, VONK_EINVAL, "a map output's blocks lie outside it");
    vonk__name name = {.kind = VONK__KIND_OUTPUT, .id = output->shuffle, .task = h->task->id};
    vonk__item_free(h->output);
    h->output = vonk__item_create(name, output->blob, VONK__IN_MEMORY | VONK__ON_DISK,
                                  output->offsets, output->reducers);
    h->output_checksum = output->checksum;
    return VONK_OK;
}

static vonk_status open_shuffle(vonk__host *host, uint32_t shuffle, uint32_t reducer,
                                vonk__source **out, vonk_error *err)
{
    task_host *h = host_of(host);
    *out = NULL;
    for (size_t i = 0; i < h->inputs.shuffle_count; i++) {
        if (h->inputs.shuffles[i]->shuffle != shuffle) continue;
        *out = vonk__shuffle_source(h->store, h->task, h->inputs.shuffles[i], reducer, &h->fetch);
        return VONK_OK;
    }
    vonk__error_set(err, VONK_EFETCH, "the locations of shuffle %u are not known", shuffle);
    return vonk__fetch_failed(&h->fetch, (vonk__fetch_failure){shuffle, 0, VONK__NO_TASK}, err);
}

/* A source of one whole blob. */
typedef struct whole_source {
    vonk__pieces pieces;
    task_host *host;
    vonk__blob *blob;
    const vonk__block_location *origin; /* Of a published block; else NULL. */
    bool done;
} whole_source;

static vonk__name name_of(const vonk__block_location *block)
{
    return (vonk__name){VONK__KIND_BLOCK, block->rdd, block->partition, block->task};
}

static bool is_remote(const task_host *h, const vonk__block_location *block)
{
    return block != NULL && block->place.executor != h->store->executor;
}

static vonk_status whole_next(vonk__pieces *pieces, vonk__piece *piece, vonk_error *err)
{
    (void)err;
    whole_source *s = VONK__CONTAINER(pieces, whole_source, pieces);
    *piece =
        (vonk__piece){.data = s->blob->data, .size = s->done ? 0 : s->blob->size, .last = true};
    /* A copy from elsewhere may have been damaged there, so it must not pass for a local one. */
    if (piece->data == NULL || !is_remote(s->host, s->origin)) piece->blob = s->blob;
    s->done = true;
    return VONK_OK;
}

/* Records may have been handed on already, so this attempt has to fail. The next one finds the
 * block gone, and computes it. */
static vonk_status whole_damaged(vonk__pieces *pieces, uint32_t block, vonk_error *err)
{
    (void)block;
    whole_source *s = VONK__CONTAINER(pieces, whole_source, pieces);
    task_host *h = s->host;
    const vonk__block_location *origin = s->origin;
    if (is_remote(h, origin))
        vonk__drop_remotely(h->store, h->task, &origin->place, name_of(origin));
    else if (origin != NULL)
        vonk__table_drop(h->store, name_of(origin), true);
    if (origin != NULL)
        vonk__error_prefix(err, "read the cached partition %u of RDD %u", origin->partition,
                           origin->rdd);
    h->dropped_damage |= origin != NULL;
    if (h->damage == NULL) h->damage = vonk__strdup(err != NULL ? err->message : "");
    return VONK_ECORRUPT;
}

static void whole_close(vonk__pieces *pieces)
{
    whole_source *s = VONK__CONTAINER(pieces, whole_source, pieces);
    vonk__blob_release(s->blob);
    free(s);
}

/* Takes the reference to `blob`. */
static vonk__source *whole(task_host *h, vonk__blob *blob, const vonk__block_location *origin)
{
    static const vonk__pieces_ops ops = {whole_next, whole_damaged, whole_close};
    whole_source *s = VONK__NEW(whole_source);
    *s = (whole_source){.host = h, .blob = blob, .origin = origin};
    vonk__pieces_init(&s->pieces, &ops);
    return &s->pieces.source;
}

static vonk__item *find_written(const task_host *h, uint32_t rdd, uint32_t partition)
{
    return vonk__map_get(&h->written, vonk__key2(rdd, partition));
}

static vonk_status put_block(vonk__host *host, uint32_t rdd, uint32_t partition, unsigned storage,
                             vonk__blob *blob, vonk_error *err)
{
    (void)err;
    task_host *h = host_of(host);
    vonk__name name = {VONK__KIND_BLOCK, rdd, partition, h->task->id};
    if (find_written(h, rdd, partition) != NULL) return VONK_OK;
    VONK__PUSH(&h->blocks, vonk__item_create(name, blob, storage, NULL, 0));
    vonk__map_put(&h->written, vonk__key2(rdd, partition), VONK__LAST(&h->blocks));
    return VONK_OK;
}

/* A remote block is fetched whole before any of it is used: if its executor goes meanwhile, the
 * task can still compute it instead. */
static vonk__source *open_copy(task_host *h, const vonk__block_location *copy)
{
    vonk__slice slice = {0};
    vonk_error err;
    if (!is_remote(h, copy))
        vonk__table_find(h->store, name_of(copy), 0, &slice);
    else if (vonk__download(h->store, h->task, &copy->place, name_of(copy), vonk__blob_create,
                            &slice.blob, &err) != VONK_OK)
        vonk__log(VONK__INFO, "could not fetch a cached partition: %s", err.message);
    return slice.blob != NULL ? whole(h, slice.blob, copy) : NULL;
}

static uint64_t key_of(const vonk__block_location *block)
{
    return vonk__key2(block->rdd, block->partition);
}

/* After a coalesce, one task may read all of a wide RDD's blocks. */
static const vonk__block_location *first_copy(task_host *h, uint64_t key)
{
    if (h->listed.count == 0)
        for (size_t i = h->inputs.block_count; i-- > 0;)
            vonk__map_put(&h->listed, key_of(&h->inputs.blocks[i]), (void *)&h->inputs.blocks[i]);
    return vonk__map_get(&h->listed, key);
}

static vonk__source *open_listed(task_host *h, uint64_t key, bool remote)
{
    const vonk__block_location *copy = first_copy(h, key);
    if (copy == NULL) return NULL;
    for (; copy < h->inputs.blocks + h->inputs.block_count && key_of(copy) == key; copy++) {
        vonk__source *source = is_remote(h, copy) == remote ? open_copy(h, copy) : NULL;
        if (source != NULL) return source;
    }
    return NULL;
}

static vonk_status open_block(vonk__host *host, uint32_t rdd, uint32_t partition,
                              vonk__source **out, vonk_error *err)
{
    task_host *h = host_of(host);
    vonk__item *written = find_written(h, rdd, partition);
    *out = written != NULL ? whole(h, vonk__blob_retain(written->blob), NULL) : NULL;
    if (*out == NULL) *out = open_listed(h, vonk__key2(rdd, partition), false);
    if (*out == NULL) *out = open_listed(h, vonk__key2(rdd, partition), true);
    if (*out != NULL) return VONK_OK;
    if (!vonk__ids_contain(&h->computing, rdd)) VONK__PUSH(&h->computing, rdd);
    return vonk__task_check(h->task, err);
}

static vonk_status get_broadcast(vonk__host *host, uint32_t broadcast, vonk__blob **out,
                                 vonk_error *err)
{
    task_host *h = host_of(host);
    return vonk__broadcast_get(h->store, h->task, broadcast, false, out, err);
}

static vonk_status barrier(vonk__host *host, const char *message, vonk__strings *gathered,
                           vonk_error *err)
{
    task_host *h = host_of(host);
    return h->store->driver->barrier(h->store->user, h->task, message, gathered, err);
}

static void barrier_addresses(vonk__host *host, vonk__strings *out)
{
    task_host *h = host_of(host);
    h->store->driver->barrier_addresses(h->store->user, h->task, out);
}

static const char *files_dir(vonk__host *host)
{
    return vonk__store_files_dir(host_of(host)->store);
}

static const vonk__host_ops host_ops = {
    .create_blob = create_blob,
    .put_map_output = put_map_output,
    .open_shuffle = open_shuffle,
    .put_block = put_block,
    .open_block = open_block,
    .get_broadcast = get_broadcast,
    .barrier = barrier,
    .barrier_addresses = barrier_addresses,
    .files_dir = files_dir,
};

void vonk__host_open(vonk__store *store, vonk_task *task, const vonk__task_inputs *inputs)
{
    task_host *h = VONK__NEW(task_host);
    h->host.ops = &host_ops;
    h->store = store;
    h->task = task;
    h->inputs = *inputs;
    task->host = &h->host;
}

void vonk__host_share(vonk_task *task, bool shared)
{
    host_of(task->host)->shared = shared;
}

const char *vonk__host_scratch_dir(const vonk_task *task)
{
    return host_of(task->host)->store->scratch_dir;
}

vonk_status vonk__host_open_broadcast(vonk_task *task, uint32_t broadcast, vonk__source **out,
                                      uint64_t *size, vonk_error *err)
{
    task_host *h = host_of(task->host);
    vonk__blob *blob;
    VONK__TRY(vonk__broadcast_get(h->store, task, broadcast, true, &blob, err));
    *size = blob->size;
    *out = whole(h, blob, NULL);
    return VONK_OK;
}

vonk_status vonk__host_sync_files(vonk_task *task, uint32_t version, vonk_error *err)
{
    return vonk__files_sync(host_of(task->host)->store, task, version, err);
}

static void publish_output(task_host *h, vonk__map_status *status)
{
    const uint64_t *offsets = h->output->offsets;
    uint32_t reducers = h->output->reducers;
    if (reducers < VONK__SIZED_SHUFFLE_LIMIT && h->task->partitions < VONK__SIZED_SHUFFLE_LIMIT) {
        uint8_t *sizes = vonk__buf_reserve(&h->sizes, reducers);
        for (uint32_t i = 0; i < reducers; i++)
            sizes[i] = vonk__size_pack(offsets[i + 1] - offsets[i]);
        h->sizes.size = reducers;
    }
    *status = (vonk__map_status){h->output_checksum, offsets[reducers] - offsets[0],
                                 vonk__buf_span(&h->sizes)};
    h->task->metrics.shuffle_write_bytes = status->bytes;
    vonk__table_put(h->store, h->output);
    h->output = NULL;
}

static void publish_block(task_host *h, vonk__item *block)
{
    vonk__store *store = h->store;
    VONK__PUSH(&h->published, vonk__block_status_of(block->name, block->blob, store->executor));
    if ((block->storage & VONK__REPLICATED) != 0 && store->driver_store.address != NULL) {
        vonk__block_status replica;
        vonk_error err;
        if (vonk__replicate(store, h->task, block, &replica, &err) == VONK_OK)
            VONK__PUSH(&h->published, replica);
        else
            vonk__log(VONK__WARN, "partition %u of RDD %u is cached without a replica: %s",
                      block->name.partition, block->name.id, err.message);
    }
    vonk__table_put(store, block);
}

vonk_status vonk__host_finish(vonk_task *task, vonk_status status, vonk__task_report *report,
                              vonk_error *err)
{
    task_host *h = host_of(task->host);
    if (h->fetch.message != NULL) {
        report->fetch = h->fetch.failure;
        return vonk__fail(err, VONK_EFETCH, "%s", h->fetch.message);
    }
    VONK__TRY(vonk__task_check(task, err));
    report->is_blameless = h->dropped_damage;
    if (h->damage != NULL) return vonk__fail(err, VONK_ECORRUPT, "%s", h->damage);
    /* A function may return any status, but only the store knows of a fetch that failed. */
    if (status != VONK_OK) return status == VONK_EFETCH ? VONK_EUSER : status;
    if (h->output != NULL) publish_output(h, &report->output);
    VONK__EACH (block, &h->blocks)
        publish_block(h, *block);
    h->blocks.count = 0;
    vonk__map_free(&h->written);
    report->blocks = h->published.items;
    report->block_count = h->published.count;
    return VONK_OK;
}

void vonk__host_close(vonk_task *task)
{
    if (task->host == NULL) return;
    task_host *h = host_of(task->host);
    vonk__item_free(h->output);
    VONK__EACH (block, &h->blocks)
        vonk__item_free(*block);
    VONK__VEC_FREE(&h->blocks);
    vonk__map_free(&h->written);
    vonk__map_free(&h->listed);
    VONK__VEC_FREE(&h->computing);
    VONK__VEC_FREE(&h->published);
    vonk__buf_free(&h->sizes);
    free(h->fetch.message);
    free(h->damage);
    free(h);
    task->host = NULL;
}
