#include "rdd/snapshot.h"

#include "rdd/operators.h"

typedef struct member {
    vonk_rdd *rdd;
    bool replaced;     /* Its one dependency is on its stand-in. */
    bool reads_source; /* A source is within its stage, so its tasks need descriptions. */
} member;

typedef struct snapshot {
    vonk__graph graph;
    VONK__VEC(vonk__node) nodes;
    VONK__VEC(member) members;
    const vonk__op *sink;
    vonk__buf sink_params;
} snapshot;

typedef VONK__VEC(uint32_t) numbers;

/* Maps hold no NULL, so numbers are stored in them plus one. */
static void note_number(vonk__map *map, uint64_t key, size_t number)
{
    vonk__map_put(map, key, (void *)(number + 1));
}

static uint32_t noted_number(const vonk__map *map, uint64_t key)
{
    return (uint32_t)((uintptr_t)vonk__map_get(map, key) - 1);
}

static vonk_rdd *const *parents_of(const vonk_rdd *rdd, uint32_t *count)
{
    *count = rdd->stand_in != NULL ? 1 : rdd->dep_count;
    return rdd->stand_in != NULL ? &rdd->stand_in : rdd->parents;
}

static void add_node(snapshot *self, vonk_rdd *rdd, vonk__map *placed)
{
    uint32_t count;
    vonk_rdd *const *parents = parents_of(rdd, &count);
    member added = {vonk__retain(rdd), rdd->stand_in != NULL};
    bool is_source = !added.replaced && rdd->source != NULL;
    added.reads_source = is_source;
    vonk__dep *deps = vonk__alloc(count, sizeof *deps);
    for (uint32_t i = 0; i < count; i++) {
        deps[i] = added.replaced ? (vonk__dep){.kind = VONK__DEP_RANGE} : rdd->deps[i];
        deps[i].parent = noted_number(placed, parents[i]->id);
        added.reads_source |=
            deps[i].kind != VONK__DEP_SHUFFLE && self->members.items[deps[i].parent].reads_source;
    }
    note_number(placed, rdd->id, self->nodes.count);
    VONK__PUSH(&self->members, added);
    VONK__PUSH(&self->nodes, (vonk__node){rdd->id, rdd->partitions, count, deps, rdd->storage,
                                          rdd->barrier && !added.replaced,
                                          is_source && rdd->source->locations != NULL,
                                          vonk__strdup(rdd->name), rdd->site});
}

static void add_lineage(snapshot *self, vonk_rdd *last)
{
    vonk__map placed = {0};
    VONK__VEC(vonk_rdd *) waiting = {0};
    VONK__PUSH(&waiting, last);
    while (waiting.count > 0) {
        vonk_rdd *rdd = VONK__LAST(&waiting);
        size_t before = waiting.count;
        uint32_t count;
        vonk_rdd *const *parents = parents_of(rdd, &count);
        while (count-- > 0)
            if (vonk__map_get(&placed, parents[count]->id) == NULL)
                VONK__PUSH(&waiting, parents[count]);
        if (waiting.count > before) continue;
        waiting.count--;
        if (vonk__map_get(&placed, rdd->id) == NULL) add_node(self, rdd, &placed);
    }
    free(waiting.items);
    vonk__map_free(&placed);
}

static size_t locations(const vonk__graph *graph, uint32_t node, uint32_t partition,
                        const char *const **names)
{
    const vonk__rdd_source *source = vonk__snapshot_rdd(graph, node)->source;
    return graph->nodes[node].has_locations ? source->locations(source, partition, names) : 0;
}

static uint32_t last_node_of(const vonk__graph *graph, vonk__stage_ref stage)
{
    return stage.dep < 0 ? stage.node : graph->nodes[stage.node].deps[stage.dep].parent;
}

/* The stage's nodes, parents first, and in `places` where each is in that list. */
static numbers nodes_of_stage(const vonk__graph *graph, uint32_t last, vonk__map *places)
{
    numbers found = {0};
    VONK__PUSH(&found, last);
    for (size_t i = 0; i < found.count; i++) {
        const vonk__node *node = &graph->nodes[found.items[i]];
        for (const vonk__dep *dep = node->deps; dep < node->deps + node->dep_count; dep++) {
            if (dep->kind == VONK__DEP_SHUFFLE || vonk__map_get(places, dep->parent)) continue;
            note_number(places, dep->parent, 0);
            VONK__PUSH(&found, dep->parent);
        }
    }
    qsort(found.items, found.count, sizeof *found.items, vonk__compare_ids);
    for (size_t i = 0; i < found.count; i++)
        note_number(places, found.items[i], i);
    return found;
}

static vonk__recipe recipe_of(const member *m)
{
    if (m->replaced) return (vonk__recipe){vonk__concat_op};
    return (vonk__recipe){m->rdd->op, vonk__buf_span(&m->rdd->params.bytes)};
}

static void put_dep(vonk__buf *out, const vonk__dep *dep, uint32_t partitions,
                    const vonk__map *places)
{
    vonk__put_uint(out, dep->kind);
    vonk__put_uint(out, dep->kind == VONK__DEP_SHUFFLE ? dep->shuffle
                                                       : noted_number(places, dep->parent));
    if (dep->kind == VONK__DEP_RANGE) vonk__put_uint(out, dep->first);
    if (dep->kind == VONK__DEP_GRID) vonk__put_uint(out, dep->stride);
    if (dep->kind != VONK__DEP_TABLE) return;
    for (uint32_t i = 1; i <= partitions; i++)
        vonk__put_uint(out, dep->starts[i] - dep->starts[i - 1]);
    for (uint32_t i = 0; i < dep->starts[partitions]; i++)
        vonk__put_uint(out, dep->table[i]);
}

static void put_node(vonk__buf *out, const vonk__node *node, const member *m,
                     const vonk__map *places)
{
    vonk__put_recipe(out, recipe_of(m));
    vonk__put_type(out, m->rdd->type);
    vonk__put_uint(out, node->rdd);
    vonk__put_uint(out, node->partitions);
    vonk__put_uint(out, node->storage);
    vonk__put_text(out, node->site);
    vonk__put_uint(out, node->dep_count);
    for (uint32_t i = 0; i < node->dep_count; i++)
        put_dep(out, &node->deps[i], node->partitions, places);
}

static void encode_plan(vonk__graph *graph, vonk__stage_ref stage, vonk__buf *out)
{
    const snapshot *self = (snapshot *)graph;
    const vonk_rdd *reader = self->members.items[stage.node].rdd;
    vonk__recipe sink = {self->sink, vonk__buf_span(&self->sink_params)};
    if (stage.dep >= 0)
        sink = (vonk__recipe){reader->router->op, vonk__buf_span(&reader->router->params.bytes)};
    vonk__map places = {0};
    numbers nodes = nodes_of_stage(graph, last_node_of(graph, stage), &places);
    bool needs_worker = sink.op->needs_worker;
    VONK__EACH (node, &nodes) {
        const member *m = &self->members.items[*node];
        needs_worker |= recipe_of(m).op->needs_worker || m->rdd->type->foreign != NULL;
    }
    vonk__put_uint(out, needs_worker);
    vonk__put_uint(out, reader->handle.registry->work_limit);
    vonk__put_uint(out, nodes.count);
    VONK__EACH (node, &nodes)
        put_node(out, &graph->nodes[*node], &self->members.items[*node], &places);
    vonk__put_uint(out, stage.dep < 0 ? 0 : reader->partitions);
    vonk__put_uint(out, stage.dep < 0 ? 0 : reader->deps[stage.dep].shuffle);
    vonk__put_recipe(out, sink);
    free(nodes.items);
    vonk__map_free(&places);
}

/* A search for the source partitions behind one task. Most stages are one chain, which `next`
 * follows without allocating. */
typedef struct search {
    uint64_t next; /* Node and partition, or NONE. */
    VONK__VEC(uint64_t) later;
    vonk__map seen;
} search;

static const uint64_t NONE = UINT64_MAX;

static void search_add(search *s, uint32_t node, uint32_t partition)
{
    uint64_t found = vonk__key2(node, partition);
    if (s->next == NONE && s->seen.count == 0) {
        s->next = found;
        return;
    }
    if (s->seen.count == 0) note_number(&s->seen, s->next, 0);
    if (vonk__map_put(&s->seen, found, s) == NULL) VONK__PUSH(&s->later, found);
}

static void put_description(vonk__buf *out, const vonk_rdd *rdd, uint32_t partition)
{
    vonk__put_uint(out, rdd->id);
    vonk__put_uint(out, partition);
    uint64_t size = 0;
    vonk__buf_append(out, &size, sizeof size);
    size_t start = out->size;
    rdd->source->describe(rdd->source, partition, out);
    size = out->size - start;
    memcpy(out->data + start - sizeof size, &size, sizeof size);
}

static void search_parents(const snapshot *self, search *s, const vonk__node *node,
                           uint32_t partition)
{
    for (const vonk__dep *dep = node->deps; dep < node->deps + node->dep_count; dep++) {
        if (!self->members.items[dep->parent].reads_source) continue;
        uint32_t one;
        const uint32_t *list;
        size_t count = vonk__dep_parents(dep, self->nodes.items[dep->parent].partitions, partition,
                                         &one, &list);
        for (size_t i = 0; i < count; i++)
            search_add(s, dep->parent, list[i]);
    }
}

static void describe_task(vonk__graph *graph, vonk__stage_ref stage, uint32_t partition,
                          vonk__buf *out)
{
    const snapshot *self = (snapshot *)graph;
    search s = {vonk__key2(last_node_of(graph, stage), partition)};
    while (s.next != NONE || s.later.count > 0) {
        uint64_t at = s.next != NONE ? s.next : VONK__POP(&s.later);
        s.next = NONE;
        const member *m = &self->members.items[at >> 32];
        if (!m->replaced && m->rdd->source != NULL) put_description(out, m->rdd, (uint32_t)at);
        search_parents(self, &s, &graph->nodes[at >> 32], (uint32_t)at);
    }
    free(s.later.items);
    vonk__map_free(&s.seen);
}

static void destroy(vonk__graph *graph)
{
    snapshot *self = (snapshot *)graph;
    VONK__EACH (node, &self->nodes) {
        free((void *)node->deps);
        free((void *)node->name);
    }
    VONK__EACH (m, &self->members)
        vonk__release(m->rdd);
    free(self->nodes.items);
    free(self->members.items);
    vonk__buf_free(&self->sink_params);
    free(self);
}

vonk__graph *vonk__snapshot(vonk_rdd *rdd, vonk__recipe sink)
{
    static const vonk__graph_ops ops = {locations, encode_plan, describe_task, destroy};
    snapshot *self = VONK__NEW(snapshot);
    pthread_mutex_lock(&rdd->handle.registry->lock);
    add_lineage(self, rdd);
    pthread_mutex_unlock(&rdd->handle.registry->lock);
    self->graph = (vonk__graph){&ops, 1, (uint32_t)self->nodes.count, self->nodes.items};
    self->sink = sink.op;
    vonk__buf_append(&self->sink_params, sink.params.data, sink.params.size);
    return &self->graph;
}

vonk_rdd *vonk__snapshot_rdd(const vonk__graph *graph, uint32_t node)
{
    return ((const snapshot *)graph)->members.items[node].rdd;
}
