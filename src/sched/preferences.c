/* Where a task would rather run. Along its narrow lineage, the first answer wins: the executors
 * that cache a partition, or an RDD's own locations, or the hosts that hold much of a reducer's
 * input. */
#include "base/text.h"
#include "sched/modules.h"

#define EXECUTOR_PREFIX "executor_"
#define CACHE_PREFIX "hdfs_cache_"

/* An executor must hold a fifth of a reducer's input for its host to be preferred. */
#define REDUCER_SHARE 5

static bool reducers_may_prefer(const vonk__sched *s)
{
    return s->settings.locality.for_reducers && s->live_hosts > 1;
}

bool vonk__preferences_possible(const vonk__sched *s, const sched_stage *stage)
{
    if (s->settings.local) return false;
    return stage->located || stage->caches || (stage->parents.count > 0 && reducers_may_prefer(s));
}

static void prefer_name(vonk__sched *s, sched_set *set, uint32_t index, const char *name)
{
    bool cached = vonk__starts_with(name, CACHE_PREFIX);
    if (cached) name += strlen(CACHE_PREFIX);
    size_t length = strlen(name);
    uint32_t executor = VONK__NO_EXECUTOR;
    if (!cached && vonk__starts_with(name, EXECUTOR_PREFIX)) {
        name += strlen(EXECUTOR_PREFIX);
        length = strcspn(name, "_");
        const char *id = name + length + (name[length] == '_');
        char *end;
        unsigned long long number = strtoull(id, &end, 10);
        if (end != id && *end == 0 && number < VONK__NO_EXECUTOR) executor = (uint32_t)number;
    }
    sched_host *host = vonk__roster_host(s, name, length);
    vonk__locality_prefer(set, index, host, executor);
    if (!cached) return;
    LIST_EACH (sched_executor, resident, &host->executors, host_link)
        vonk__locality_prefer(set, index, host, resident->place.executor);
}

static bool prefer_own(vonk__sched *s, sched_set *set, uint32_t index, const vonk__node *node)
{
    if (!node->has_locations) return false;
    const vonk__graph *graph = s->walk.graph;
    const char *const *names;
    size_t count = graph->ops->locations(graph, s->walk.node, s->walk.partition, &names);
    for (size_t i = 0; i < count; i++)
        prefer_name(s, set, index, names[i]);
    return count > 0;
}

static bool prefer_cached(vonk__sched *s, sched_set *set, uint32_t index, const vonk__node *node)
{
    const sched_block *block = vonk__cached_find(s, set, index, node, s->walk.partition);
    for (size_t i = 0; block != NULL && i < VONK__COUNT(block->copies); i++) {
        const sched_executor *holder = block->copies[i].executor;
        if (holder != NULL) vonk__locality_prefer(set, index, holder->host, holder->place.executor);
    }
    return block != NULL;
}

static bool prefer_input(vonk__sched *s, sched_set *set, uint32_t index, const vonk__node *node)
{
    if (node->dep_count != 1 || node->deps[0].kind != VONK__DEP_SHUFFLE || !reducers_may_prefer(s))
        return false;
    const sched_shuffle *shuffle = vonk__map_get(&s->shuffles, node->deps[0].shuffle);
    if (shuffle->map_count >= VONK__SIZED_SHUFFLE_LIMIT ||
        s->walk.partition >= shuffle->reducer_count ||
        shuffle->reducer_count >= VONK__SIZED_SHUFFLE_LIMIT)
        return false;
    uint64_t total = 0;
    for (uint32_t map = 0; map < shuffle->map_count; map++) {
        const sched_output *output = &shuffle->outputs[map];
        if (output->sizes == NULL) continue;
        uint64_t bytes = vonk__size_unpack(output->sizes[s->walk.partition]);
        output->executor->tally += bytes;
        total += bytes;
    }
    bool found = false;
    for (uint32_t map = 0; map < shuffle->map_count; map++) {
        sched_executor *holder = shuffle->outputs[map].executor;
        if (holder == NULL || holder->tally == 0) continue;
        if (holder->tally * REDUCER_SHARE >= total) {
            vonk__locality_prefer(set, index, holder->host, VONK__NO_EXECUTOR);
            found = true;
        }
        holder->tally = 0;
    }
    return found;
}

bool vonk__preferences_find(vonk__sched *s, sched_set *set, uint32_t index)
{
    const sched_stage *stage = set->stage;
    vonk__lineage_of_partition(&s->walk, stage->graph, stage->node, stage_partition(stage, index));
    for (const vonk__node *node; (node = vonk__lineage_next(&s->walk)) != NULL;)
        if (prefer_cached(s, set, index, node) || prefer_own(s, set, index, node) ||
            prefer_input(s, set, index, node))
            return true;
    return false;
}
