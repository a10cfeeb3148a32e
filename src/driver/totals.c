/* The C API's actions that add records up: aggregations, their tree forms, counts and foreach. */
#include <math.h>

#include <vonk/queries.h>

#include "driver/answers.h"
#include "driver/distinct.h"
#include "driver/shuffles.h"
#include "rdd/picking.h"

/* Sends all of a partition to one reducer. Neighbours meet, so totals stay in order. */
typedef struct funnel {
    vonk__router router;
    uint32_t reducer;
} funnel;

static vonk_status funnel_route(vonk__router *router, vonk__batch batch, uint32_t *reducers,
                                vonk_error *err)
{
    (void)err;
    for (size_t i = 0; i < batch.count; i++)
        reducers[i] = ((funnel *)router)->reducer;
    return VONK_OK;
}

static void funnel_close(vonk__router *router)
{
    free(router);
}

static vonk_status funnel_open(vonk__opening *at, uint32_t reducers, vonk__router **out,
                               vonk_error *err)
{
    (void)err;
    funnel *self = VONK__NEW(funnel);
    *self = (funnel){{funnel_route, funnel_close},
                     (uint32_t)((uint64_t)at->partition * reducers / at->node->partitions)};
    *out = &self->router;
    return VONK_OK;
}

VONK__OPERATOR(funnel_op, "neighbours", .open_router = funnel_open);

static vonk_rdd *fold_partitions(vonk_rdd *rdd, vonk__origin origin, bool partials,
                                 const vonk__fold_functions *functions, const vonk__type *value)
{
    vonk__params params = {0};
    const vonk__type *total;
    vonk_error err;
    if (vonk__put_folder(&params, functions, value, &total, &err) == VONK_OK)
        return vonk__rdd_fold(rdd, origin, partials, total, vonk__function_folder, &params);
    vonk__params_free(&params);
    return vonk__rdd_refuse(&rdd, 1, origin, &err);
}

static vonk_status fold_as_tree(vonk_rdd *rdd, vonk__origin origin,
                                const vonk__fold_functions *functions, unsigned depth,
                                vonk__rows *total)
{
    const vonk__type *value = rdd->type;
    uint32_t fan_in = (uint32_t)fmax(ceil(pow(rdd->partitions, 1.0 / depth)), 2);
    bool partials = false;
    /* A round must spare the driver more totals than it adds tasks. */
    for (; rdd->partitions > fan_in + (rdd->partitions + fan_in - 1) / fan_in; partials = true) {
        vonk__partitioner *neighbours = vonk__partitioner_make(rdd->handle.registry, &funnel_op,
                                                               NULL, rdd->partitions / fan_in);
        rdd = vonk__rdd_shuffle(fold_partitions(rdd, origin, partials, functions, value), origin,
                                neighbours);
    }
    return vonk__fold_all(rdd, origin, functions, value, partials, total);
}

vonk_status vonk_rdd_aggregate(vonk_rdd *rdd, const vonk_type *type, const void *zero,
                               const vonk_fn *add, const vonk_fn *merge, unsigned depth,
                               void *total, const vonk_options *options)
{
    const char *name = zero == NULL ? "tree_reduce" : merge == NULL ? "fold" : "aggregate";
    vonk__origin origin = vonk__origin_of(name, options);
    vonk_error *err = vonk__last_error();
    vonk__fold_functions functions = {.zero = zero, .add = add, .merge = merge};
    vonk__rows rows = {0};
    vonk_status status =
        zero == NULL ? vonk__expect_type(rdd, origin, rdd->type, type)
                     : vonk__at_origin(origin, vonk__type_from(type, &functions.total, err));
    if (status == VONK_OK && depth == 0)
        status =
            vonk__at_origin(origin, vonk__fail(err, VONK_EINVAL, "the depth must be 1 or more"));
    if (status == VONK_OK) status = fold_as_tree(rdd, origin, &functions, depth, &rows);
    if (status == VONK_OK && rows.count == 0 && zero != NULL)
        status = vonk__rows_add(&rows, (vonk__column){zero, 0, 1}, err);
    return vonk__give_record(rdd->handle.registry, origin, status, &rows, type, total);
}

vonk_status vonk_rdd_foreach(vonk_rdd *rdd, bool by_partition, const vonk_fn *fn,
                             const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of(by_partition ? "foreach_partition" : "foreach", options);
    rdd = vonk__rdd_emit(rdd, origin.name, by_partition ? VONK_FN_PARTITIONS : VONK_FN_FLAT_MAP,
                         false, fn, options);
    return vonk__count(rdd, origin, vonk__count_sink, &(uint64_t){0}, NULL, vonk__last_error());
}

vonk_status vonk_rdd_count_by(vonk_rdd *rdd, bool by_key, const vonk_type *type,
                              const void **records, size_t *count, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of(by_key ? "count_by_key" : "count_by_value", options);
    vonk__partitioner *known = by_key ? rdd->partitioner : NULL;
    if (by_key) rdd = vonk__rdd_map(rdd, origin, VONK__TAKE_KEY, NULL, false);
    rdd = vonk__rdd_number(rdd, origin, (vonk__numbering){.first = 1});
    if (known != NULL) rdd->partitioner = vonk__retain(known); /* The keys have not moved. */
    rdd = vonk__combine_by_key(rdd, origin.name, &(vonk__fold_functions){.add = vonk_sum}, options);
    return vonk__give_all(rdd, origin, type, records, count);
}

vonk_status vonk_rdd_count_approx_distinct(vonk_rdd *rdd, double relative_error, uint64_t *count,
                                           const vonk_options *options)
{
    vonk__action action;
    vonk_error *err = vonk__last_error();
    vonk_status status = vonk__distinct_count_start(
        &action, rdd, vonk__origin_of("count_approx_distinct", options), relative_error, err);
    if (status == VONK_OK) status = vonk__action_wait(&action, -1, err);
    *count = status == VONK_OK ? vonk__distinct_count_of(&action, relative_error) : 0;
    vonk__action_free(&action);
    return status;
}
