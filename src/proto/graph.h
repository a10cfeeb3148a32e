/* A job's lineage as the schedulers see it: a snapshot, taken on the thread that submits the job,
 * that never changes afterwards. It knows partitions and dependencies, and nothing of records. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/wire.h"

typedef enum vonk__dep_kind {
    VONK__DEP_SHUFFLE, /* Every partition reads a piece of every parent partition. */
    VONK__DEP_RANGE,   /* Partitions [first, first + parent's count) read the parent's in order. */
    VONK__DEP_GRID,    /* Partition p reads (p / stride) % parent's count. */
    VONK__DEP_TABLE,   /* Partition p reads table[starts[p]] up to table[starts[p + 1]]. */
} vonk__dep_kind;

typedef struct vonk__dep {
    vonk__dep_kind kind;
    uint32_t parent;  /* An index into the graph's nodes, below that of the dependent node. */
    uint32_t shuffle; /* SHUFFLE: its id, unique in the application. */
    uint32_t first;   /* RANGE: 0 for one to one. */
    uint32_t stride;  /* GRID */
    const uint32_t *starts, *table; /* TABLE */
} vonk__dep;

/* How an RDD's partitions are kept. 0 is not at all. */
typedef enum vonk__storage {
    VONK__IN_MEMORY = 1,
    VONK__ON_DISK = 2,
    VONK__REPLICATED = 4, /* On two executors. */
} vonk__storage;

typedef struct vonk__node {
    uint32_t rdd; /* Its id, unique in the application. */
    uint32_t partitions;
    uint32_t dep_count;
    const vonk__dep *deps; /* A shuffle has as many reducers as this node has partitions. */
    unsigned storage;      /* vonk__storage flags. */
    bool barrier;
    bool has_locations; /* Whether ops->locations can answer for it. */
    const char *name;   /* The operator's, or the one that the user gave. */
    const char *site;   /* Where the program made it: "file.c:12". */
} vonk__node;

typedef struct vonk__graph vonk__graph;

/* A stage, named by what its tasks compute. */
typedef struct vonk__stage_ref {
    uint32_t node; /* Result stage: the last node. Map stage: the node that reads the shuffle. */
    int32_t dep;   /* Result stage: -1. Map stage: the shuffle's index among that node's deps. */
} vonk__stage_ref;

/* A stretch of the scheduler's epochs in which no rollback reached a job's lineage. The results of
 * jobs on one RDD are sure to fit together if these overlap. */
typedef struct vonk__calm {
    uint64_t from, until;
} vonk__calm;

/* None of these does I/O, blocks or runs user code. They are safe on the driver's loop. */
typedef struct vonk__graph_ops {
    /* The node's own preferred locations, in Spark's notation ("host", "executor_host_id").
     * Returns their number; the strings live as long as the graph. */
    size_t (*locations)(const vonk__graph *graph, uint32_t node, uint32_t partition,
                        const char *const **names);
    /* Append the stage's plan, which an executor needs once for all of the stage's tasks. */
    void (*encode_plan)(vonk__graph *graph, vonk__stage_ref stage, vonk__buf *out);
    /* Append what one task needs beyond the plan: its file split, its slice of a collection. */
    void (*describe_task)(vonk__graph *graph, vonk__stage_ref stage, uint32_t partition,
                          vonk__buf *out);
    void (*destroy)(vonk__graph *graph);
} vonk__graph_ops;

struct vonk__graph {
    const vonk__graph_ops *ops;
    atomic_uint references;
    uint32_t node_count;
    const vonk__node *nodes; /* Parents first. The job runs on the last. */
};

static inline vonk__graph *vonk__graph_retain(vonk__graph *graph)
{
    graph->references++;
    return graph;
}

static inline void vonk__graph_release(vonk__graph *graph)
{
    if (graph != NULL && --graph->references == 0) graph->ops->destroy(graph);
}

/* The parent partitions that `partition` reads through a narrow dependency. Returns their number
 * and points `*list` at them; `*one` is the storage for a list of one. */
static inline size_t vonk__dep_parents(const vonk__dep *dep, uint32_t parent_partitions,
                                       uint32_t partition, uint32_t *one, const uint32_t **list)
{
    *list = one;
    switch (dep->kind) {
    case VONK__DEP_RANGE:
        *one = partition - dep->first;
        return partition >= dep->first && *one < parent_partitions;
    case VONK__DEP_GRID: *one = partition / dep->stride % parent_partitions; return 1;
    case VONK__DEP_TABLE:
        *list = dep->table + dep->starts[partition];
        return dep->starts[partition + 1] - dep->starts[partition];
    case VONK__DEP_SHUFFLE: break;
    }
    return 0;
}
