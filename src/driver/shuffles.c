/* The C API's transformations that shuffle: each chooses a partitioner, which may take a job, and
 * puts an operator behind the shuffle. */
#include "driver/shuffles.h"

static vonk_status sample_ranges(vonk_rdd *rdd, vonk__origin origin, vonk__ordering by,
                                 uint32_t partitions, vonk__partitioner **out, vonk_error *err)
{
    if (partitions == 1) {
        *out = vonk__by_range(rdd->handle.registry, by, (vonk__batch){0}, err);
        return VONK_OK;
    }
    vonk__action action;
    vonk_status status = vonk__sample_keys(&action, rdd, origin, by.key, partitions, err);
    if (status == VONK_OK) status = vonk__action_wait(&action, -1, err);
    if (status == VONK_OK) status = vonk__ranges_from_sample(&action, by, partitions, out, err);
    vonk__action_free(&action);
    return status;
}

static uint32_t default_partitions(vonk_rdd *const *inputs, size_t count)
{
    uint32_t most = 1, parallelism = inputs[0]->handle.registry->parallelism;
    for (size_t i = 0; i < count; i++)
        most = VONK__MAX(most, inputs[i]->partitions);
    return parallelism > 0 ? parallelism : most;
}

/* Spark's rule: the partitioner with the most partitions is used again, unless it has under a tenth
 * of those of the largest input and fewer than the default. */
static vonk__partitioner *reusable_partitioner(vonk_rdd *const *inputs, size_t count)
{
    vonk__partitioner *best = NULL;
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        vonk__partitioner *own = inputs[i]->partitioner;
        if (own != NULL && (best == NULL || own->partitions > best->partitions)) best = own;
        most = VONK__MAX(most, inputs[i]->partitions);
    }
    if (best == NULL) return NULL;
    bool is_enough =
        best->partitions * 10 > most || best->partitions >= default_partitions(inputs, count);
    return is_enough ? best : NULL;
}

/* The inputs must be retained, and so is `*out`. */
static vonk_status choose_partitioner(vonk_rdd *const *inputs, size_t count, vonk__origin origin,
                                      const vonk_options *options, vonk__partitioner **out,
                                      vonk_error *err)
{
    VONK__TRY(vonk__check_same_keys(inputs, count, err));
    vonk__registry *registry = inputs[0]->handle.registry;
    const vonk__type *key = vonk__key_of(inputs[0]->type);
    uint32_t partitions =
        options->partitions > 0 ? options->partitions : default_partitions(inputs, count);
    vonk__partitioner *chosen = NULL;
    if (options->partition_by != NULL && options->by_range)
        return vonk__fail(err, VONK_EINVAL, "partition_by and by_range cannot both be set");
    if (options->partition_by != NULL) {
        chosen = vonk__by_function(registry, key, options->partition_by, partitions, err);
    } else if (options->by_range) {
        VONK__TRY(sample_ranges(inputs[0], origin, (vonk__ordering){key, options->descending},
                                partitions, &chosen, err));
    } else {
        if (options->partitions == 0) chosen = reusable_partitioner(inputs, count);
        if (chosen == NULL) chosen = vonk__by_hash(registry, partitions);
    }
    if (chosen == NULL) return vonk__failure(err->status);
    *out = vonk__retain(chosen);
    return VONK_OK;
}

/* Replace each input by one that is partitioned as the options say, or by a failed one, retained.
 */
static void partition_all(vonk_rdd **inputs, size_t count, const char *name,
                          const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of(name, options);
    vonk_rdd **given = vonk__memdup(inputs, count * sizeof *inputs);
    for (size_t i = 0; i < count; i++)
        vonk__retain(given[i]);
    vonk__partitioner *partitioner = NULL;
    vonk_error err;
    bool chosen = choose_partitioner(given, count, origin, options, &partitioner, &err) == VONK_OK;
    for (size_t i = 0; i < count; i++)
        inputs[i] = vonk__retain(chosen ? vonk__rdd_partitioned(given[i], origin, partitioner)
                                        : vonk__rdd_refuse(given, count, origin, &err));
    for (size_t i = 0; i < count; i++)
        vonk__release(given[i]);
    vonk__release(partitioner);
    free(given);
}

/* Give up the references to the inputs, now that `made` has its own. */
static vonk_rdd *made_from(vonk_rdd *made, vonk_rdd *const *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vonk__release(inputs[i]);
    return made;
}

vonk_rdd *vonk_rdd_partition_by(vonk_rdd *pairs, const vonk_options *options)
{
    partition_all(&pairs, 1, "partition_by", options);
    return made_from(vonk__publish(pairs), &pairs, 1);
}

vonk_rdd *vonk_rdd_repartition_and_sort(vonk_rdd *pairs, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("repartition_and_sort", options);
    partition_all(&pairs, 1, origin.name, options);
    return vonk__publish(
        made_from(vonk__rdd_sort(pairs, origin, true, options->descending, UINT64_MAX), &pairs, 1));
}

vonk_rdd *vonk_rdd_cogroup(vonk_rdd *const *inputs, size_t count, const vonk_options *options)
{
    VONK__ASSERT(count > 0);
    vonk__origin origin = vonk__origin_of(count == 1 ? "group_by_key" : "cogroup", options);
    vonk_rdd **sides = vonk__memdup(inputs, count * sizeof *inputs);
    partition_all(sides, count, origin.name, options);
    vonk_rdd *groups = made_from(vonk__rdd_group(sides, count, origin), sides, count);
    free(sides);
    return vonk__publish(groups);
}

vonk_rdd *vonk__join_by_key(vonk_rdd *a, vonk_rdd *b, const char *name, vonk__join_kind kind,
                            const vonk_options *options)
{
    vonk_rdd *sides[] = {a, b};
    partition_all(sides, 2, name, options);
    return made_from(vonk__rdd_join(sides[0], sides[1], vonk__origin_of(name, options), kind),
                     sides, 2);
}

vonk_rdd *vonk_rdd_join(vonk_rdd *a, vonk_rdd *b, bool all_of_a, bool all_of_b,
                        const vonk_options *options)
{
    static const char *const names[] = {"join", "left_outer_join", "right_outer_join",
                                        "full_outer_join"};
    vonk__join_kind kind = all_of_a ? (all_of_b ? VONK__FULL_JOIN : VONK__LEFT_JOIN)
                                    : (all_of_b ? VONK__RIGHT_JOIN : VONK__INNER_JOIN);
    return vonk__publish(vonk__join_by_key(a, b, names[kind], kind, options));
}

vonk_rdd *vonk_rdd_subtract_by_key(vonk_rdd *a, vonk_rdd *b, const vonk_options *options)
{
    return vonk__publish(vonk__join_by_key(a, b, "subtract_by_key", VONK__ANTI_JOIN, options));
}

static vonk_rdd *aggregate_step(vonk_rdd *pairs, vonk__origin origin, vonk__aggregation how,
                                const vonk__fold_functions *functions, const vonk__type *value)
{
    vonk__params params = {0};
    const vonk__type *total;
    vonk_error err;
    if (vonk__put_folder(&params, functions, value, &total, &err) == VONK_OK)
        return vonk__rdd_aggregate(pairs, origin, how, total, vonk__function_folder, &params);
    vonk__params_free(&params);
    return vonk__rdd_refuse(&pairs, 1, origin, &err);
}

vonk_rdd *vonk__combine_by_key(vonk_rdd *pairs, const char *name,
                               const vonk__fold_functions *functions, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of(name, options);
    vonk__partitioner *partitioner;
    vonk_error err;
    vonk__retain(pairs);
    if (choose_partitioner(&pairs, 1, origin, options, &partitioner, &err) != VONK_OK)
        return made_from(vonk__rdd_refuse(&pairs, 1, origin, &err), &pairs, 1);
    const vonk__type *value = vonk__value_of(pairs->type)->type;
    vonk_rdd *totals;
    if (vonk__partitioner_same(pairs->partitioner, partitioner)) {
        totals = aggregate_step(pairs, origin, VONK__AGGREGATE_VALUES, functions, value);
    } else {
        vonk_rdd *partials = aggregate_step(pairs, origin, VONK__COMBINE, functions, value);
        partials = vonk__rdd_shuffle(partials, origin, partitioner);
        totals = aggregate_step(partials, origin, VONK__AGGREGATE_PARTIALS, functions, value);
    }
    vonk__release(partitioner);
    return made_from(totals, &pairs, 1);
}

vonk_rdd *vonk_rdd_reduce_by_key(vonk_rdd *pairs, const vonk_fn *fn, const vonk_options *options)
{
    return vonk__publish(
        vonk__combine_by_key(pairs, "reduce_by_key", &(vonk__fold_functions){.add = fn}, options));
}

vonk_rdd *vonk_rdd_combine_by_key(vonk_rdd *pairs, const vonk_fn *first, const vonk_fn *add,
                                  const vonk_fn *merge, const vonk_options *options)
{
    vonk__fold_functions functions = {.first = first, .add = add, .merge = merge};
    return vonk__publish(vonk__combine_by_key(pairs, "combine_by_key", &functions, options));
}

vonk_rdd *vonk_rdd_aggregate_by_key(vonk_rdd *pairs, const vonk_type *total, const void *zero,
                                    const vonk_fn *add, const vonk_fn *merge,
                                    const vonk_options *options)
{
    const char *name = merge != NULL ? "aggregate_by_key" : "fold_by_key";
    vonk__fold_functions functions = {.zero = zero, .add = add, .merge = merge};
    vonk_error err;
    if (vonk__type_from(total, &functions.total, &err) != VONK_OK)
        return vonk__publish(vonk__rdd_refuse(&pairs, 1, vonk__origin_of(name, options), &err));
    return vonk__publish(vonk__combine_by_key(pairs, name, &functions, options));
}

static vonk_rdd *sort_all(vonk_rdd *rdd, vonk__origin origin, bool by_key,
                          const vonk_options *options)
{
    vonk_error err;
    vonk__retain(rdd);
    vonk_status status = by_key ? vonk__rdd_check_pairs(rdd, &err) : vonk__rdd_check(rdd, &err);
    vonk__partitioner *ranges = NULL;
    if (status == VONK_OK) {
        vonk__ordering by = {by_key ? vonk__key_of(rdd->type) : rdd->type, options->descending};
        uint32_t partitions =
            options->partitions > 0 ? options->partitions : VONK__MAX(rdd->partitions, 1);
        status = sample_ranges(rdd, origin, by, partitions, &ranges, &err);
    }
    if (status != VONK_OK) return made_from(vonk__rdd_refuse(&rdd, 1, origin, &err), &rdd, 1);
    vonk_rdd *shuffled = vonk__rdd_shuffle(rdd, origin, ranges);
    return made_from(vonk__rdd_sort(shuffled, origin, by_key, options->descending, UINT64_MAX),
                     &rdd, 1);
}

vonk_rdd *vonk_rdd_sort_by_key(vonk_rdd *pairs, const vonk_options *options)
{
    return vonk__publish(sort_all(pairs, vonk__origin_of("sort_by_key", options), true, options));
}

vonk_rdd *vonk_rdd_sort_by(vonk_rdd *rdd, const vonk_fn *fn, const vonk_options *options)
{
    if (fn == NULL)
        return vonk__publish(sort_all(rdd, vonk__origin_of("sort", options), false, options));
    vonk__origin origin = vonk__origin_of("sort_by", options);
    vonk_rdd *sorted =
        sort_all(vonk__rdd_map(rdd, origin, VONK__KEY_BY, fn, false), origin, true, options);
    return vonk__publish(vonk__rdd_map(sorted, origin, VONK__TAKE_VALUE, NULL, false));
}
