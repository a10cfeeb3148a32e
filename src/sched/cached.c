/* Cached blocks: which task's version of each persisted partition stands, and who has copies.
 *
 * A block is registered only when its task's success counts, and a task may read only the blocks
 * listed in its launch. So nothing is ever read that a failed, duplicate or rolled-back task left
 * behind, however late the order to free it arrives. */
#include "sched/modules.h"

static void remove_repeats(sched_numbers *ids)
{
    if (ids->count < 2) return;
    qsort(ids->items, ids->count, sizeof *ids->items, vonk__compare_ids);
    size_t kept = 1;
    for (size_t i = 1; i < ids->count; i++)
        if (ids->items[i] != ids->items[kept - 1]) ids->items[kept++] = ids->items[i];
    ids->count = kept;
}

/* A persisted ancestor already has its list, which keeps a long chain of them linear. */
static sched_numbers find_inputs(vonk__sched *s, const vonk__graph *graph, uint32_t from)
{
    sched_numbers inputs = {0};
    vonk__lineage_of_node(&s->walk, graph, from);
    for (const vonk__node *node; (node = vonk__lineage_next(&s->walk)) != NULL;) {
        const sched_cache *known = node->storage != 0 ? vonk__map_get(&s->caches, node->rdd) : NULL;
        s->walk.descend = known == NULL;
        for (size_t i = 0; known != NULL && i < known->inputs.count; i++)
            VONK__PUSH(&inputs, known->inputs.items[i]);
        for (uint32_t d = 0; d < node->dep_count; d++)
            if (node->deps[d].kind == VONK__DEP_SHUFFLE) VONK__PUSH(&inputs, node->deps[d].shuffle);
    }
    remove_repeats(&inputs);
    return inputs;
}

void vonk__cached_open(vonk__sched *s, const vonk__graph *graph, uint32_t index)
{
    const vonk__node *node = &graph->nodes[index];
    if (vonk__map_get(&s->caches, node->rdd) != NULL) return;
    sched_cache *cache = VONK__NEW(sched_cache);
    cache->rdd = node->rdd;
    cache->partitions = node->partitions;
    cache->blocks = vonk__alloc(node->partitions, sizeof *cache->blocks);
    cache->inputs = find_inputs(s, graph, index);
    vonk__map_put(&s->caches, node->rdd, cache);
}

vonk__cache_usage vonk__sched_cache_usage(const vonk__sched *s, uint32_t rdd)
{
    const sched_cache *cache = vonk__map_get(&s->caches, rdd);
    return cache != NULL ? cache->usage : (vonk__cache_usage){0};
}

bool vonk__cached_is_whole(const vonk__sched *s, const vonk__node *node)
{
    return node->storage != 0 &&
           vonk__sched_cache_usage(s, node->rdd).partitions == node->partitions;
}

static sched_block *block_of(const vonk__sched *s, uint32_t rdd, uint32_t partition)
{
    const sched_cache *cache = vonk__map_get(&s->caches, rdd);
    return cache != NULL && partition < cache->partitions ? cache->blocks[partition] : NULL;
}

const sched_block *vonk__cached_find(const vonk__sched *s, const sched_set *set, uint32_t index,
                                     const vonk__node *node, uint32_t partition)
{
    const sched_block *block = node->storage != 0 ? block_of(s, node->rdd, partition) : NULL;
    return block != NULL && vonk__receipts_cover(s, block->receipt, set, index) ? block : NULL;
}

/* The walk goes on past a block, which may have been evicted by the time that the task runs. */
void vonk__cached_list(vonk__sched *s, sched_task *task, vonk__launch *launch)
{
    const sched_stage *stage = task->set->stage;
    VONK__VEC(vonk__block_location) list = {0};
    vonk__lineage_of_partition(&s->walk, stage->graph, stage->node, task->partition);
    for (const vonk__node *node; (node = vonk__lineage_next(&s->walk)) != NULL;) {
        const sched_block *block =
            vonk__cached_find(s, task->set, task->index, node, s->walk.partition);
        if (block != NULL) vonk__receipts_lend(s, block->receipt, task);
        for (size_t i = 0; block != NULL && i < VONK__COUNT(block->copies); i++) {
            const sched_executor *holder = block->copies[i].executor;
            if (holder == NULL) continue;
            VONK__PUSH(&list, (vonk__block_location){node->rdd, block->partition, block->task,
                                                     holder->place});
        }
    }
    launch->blocks = vonk__sched_litter(s, list.items);
    launch->block_count = list.count;
}

static void resize_copy(sched_copy *copy, uint64_t memory_bytes, uint64_t disk_bytes)
{
    vonk__cache_usage *usage = &copy->block->cache->usage;
    usage->memory_bytes += memory_bytes - copy->memory_bytes;
    usage->disk_bytes += disk_bytes - copy->disk_bytes;
    copy->memory_bytes = memory_bytes;
    copy->disk_bytes = disk_bytes;
}

static void announce(vonk__sched *s, const sched_copy *copy, bool present)
{
    vonk_block_event event = {.rdd = copy->block->cache->rdd,
                              .partition = copy->block->partition,
                              .executor = copy->executor->place.executor};
    if (present) {
        event.on_disk = copy->disk_bytes > 0;
        event.in_memory = copy->memory_bytes > 0 || !event.on_disk;
        event.bytes = copy->memory_bytes + copy->disk_bytes;
    }
    vonk__sched_emit(s, &(vonk_event){.kind = VONK_BLOCK_UPDATED, .block = event});
}

/* The block goes with its last copy. */
static void remove_copy(vonk__sched *s, sched_copy *copy)
{
    sched_block *block = copy->block;
    resize_copy(copy, 0, 0);
    list_remove(&copy->link);
    copy->executor = NULL;
    if (block->copies[0].executor != NULL || block->copies[1].executor != NULL) return;
    block->cache->blocks[block->partition] = NULL;
    block->cache->usage.partitions--;
    vonk__sched_litter(s, block);
}

static void order_drop(vonk__sched *s, const sched_executor *holder, uint64_t task, uint32_t rdd,
                       uint32_t partition)
{
    vonk__sched_action *action = vonk__sched_act(s, VONK__DO_DROP_BLOCK, holder, task);
    action->block.rdd = rdd;
    action->block.partition = partition;
}

static void remove_block(vonk__sched *s, sched_block *block, bool tell)
{
    for (size_t i = 0; block != NULL && i < VONK__COUNT(block->copies); i++) {
        sched_copy *copy = &block->copies[i];
        if (copy->executor == NULL) continue;
        if (tell) {
            order_drop(s, copy->executor, block->task, block->cache->rdd, block->partition);
            announce(s, copy, false);
        }
        remove_copy(s, copy);
    }
}

/* The first version stands. But a task that was told of it and cached the partition anyway could
 * not read it, and one that was not allowed to read it is no better served by it next time. */
static sched_block *claim(vonk__sched *s, const sched_task *task, const vonk__block_status *status,
                          sched_receipt *receipt)
{
    sched_cache *cache = vonk__map_get(&s->caches, status->rdd);
    if (cache == NULL || status->partition >= cache->partitions) return NULL;
    sched_block *block = cache->blocks[status->partition];
    if (block != NULL && block->task == task->id) return block;
    if (block != NULL && block->listed_from > task->id &&
        vonk__receipts_cover(s, block->receipt, task->set, task->index))
        return NULL;
    remove_block(s, block, true);
    block = cache->blocks[status->partition] = VONK__NEW(sched_block);
    *block = (sched_block){.cache = cache,
                           .partition = status->partition,
                           .task = task->id,
                           .listed_from = s->next_task,
                           .receipt = receipt};
    cache->usage.partitions++;
    if (receipt != NULL) VONK__PUSH(&receipt->blocks, vonk__key2(status->rdd, status->partition));
    return block;
}

static bool add_copy(vonk__sched *s, sched_block *block, sched_executor *holder,
                     const vonk__block_status *status)
{
    for (size_t i = 0; i < VONK__COUNT(block->copies); i++) {
        sched_copy *copy = &block->copies[i];
        if (copy->executor != NULL && copy->executor != holder) continue;
        copy->executor = holder;
        copy->block = block;
        list_append(&holder->copies, &copy->link);
        resize_copy(copy, status->memory_bytes, status->disk_bytes);
        announce(s, copy, true);
        return true;
    }
    return false;
}

void vonk__cached_add(vonk__sched *s, const sched_task *task, const vonk__task_report *report,
                      sched_receipt *receipt)
{
    for (size_t i = 0; i < report->block_count; i++) {
        const vonk__block_status *status = &report->blocks[i];
        sched_executor *holder = vonk__map_get(&s->executors, status->executor);
        if (holder == NULL) continue;
        sched_block *block = claim(s, task, status, receipt);
        if (block == NULL || !add_copy(s, block, holder, status))
            order_drop(s, holder, task->id, status->rdd, status->partition);
    }
}

void vonk__cached_refuse(vonk__sched *s, const vonk__task_report *report)
{
    for (size_t i = 0; i < report->block_count; i++) {
        const vonk__block_status *status = &report->blocks[i];
        const sched_executor *holder = vonk__map_get(&s->executors, status->executor);
        if (holder != NULL) order_drop(s, holder, report->task, status->rdd, status->partition);
    }
}

void vonk__cached_settle(vonk__sched *s, const sched_receipt *receipt, bool counted)
{
    VONK__EACH (key, &receipt->blocks) {
        sched_block *block = block_of(s, (uint32_t)(*key >> 32), (uint32_t)*key);
        if (block == NULL || block->receipt != receipt) continue;
        block->receipt = NULL;
        if (!counted) remove_block(s, block, true);
    }
}

void vonk__cached_on_change(vonk__sched *s, uint64_t task, const vonk__block_status *status)
{
    sched_block *block = block_of(s, status->rdd, status->partition);
    if (block == NULL || block->task != task) return;
    for (size_t i = 0; i < VONK__COUNT(block->copies); i++) {
        sched_copy *copy = &block->copies[i];
        if (copy->executor == NULL || copy->executor->place.executor != status->executor) continue;
        bool present = status->memory_bytes > 0 || status->disk_bytes > 0;
        resize_copy(copy, status->memory_bytes, status->disk_bytes);
        announce(s, copy, present);
        if (!present) remove_copy(s, copy);
    }
}

void vonk__cached_lose_executor(vonk__sched *s, sched_executor *executor)
{
    s->review_due |= executor->copies.count > 0;
    LIST_EACH (sched_copy, copy, &executor->copies, link)
        remove_copy(s, copy);
}

void vonk__cached_clear(vonk__sched *s, sched_cache *cache)
{
    for (uint32_t i = 0; i < cache->partitions; i++)
        remove_block(s, cache->blocks[i], true);
}

void vonk__cached_drop(vonk__sched *s, uint32_t rdd)
{
    sched_cache *cache = vonk__map_remove(&s->caches, rdd);
    if (cache == NULL) return;
    for (uint32_t i = 0; i < cache->partitions; i++)
        remove_block(s, cache->blocks[i], false);
    VONK__VEC_FREE(&cache->inputs);
    free(cache->blocks);
    free(cache);
    vonk__sched_emit(s, &(vonk_event){.kind = VONK_RDD_UNPERSISTED, .block.rdd = rdd});
}
