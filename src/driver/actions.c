/* The C API's sources and basic actions, and jobs of the program's own. */
#include <vonk/actions.h>

#include "driver/answers.h"

static uint32_t partitions_or_default(vonk_context *sc, const vonk_options *options)
{
    return options->partitions > 0 ? options->partitions : vonk_default_parallelism(sc);
}

vonk_rdd *vonk_rdd_parallelize(vonk_context *sc, const vonk_type *declared, const void *records,
                               size_t count, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("parallelize", options);
    vonk__registry *registry = vonk__context_registry(sc);
    const vonk__type *type;
    vonk_error err;
    if (vonk__type_from(declared, &type, &err) != VONK_OK)
        return vonk__publish(vonk__rdd_failed(registry, origin, &err));
    return vonk__publish(vonk__rdd_collection(registry, origin, type, (vonk__batch){records, count},
                                              partitions_or_default(sc, options), NULL));
}

vonk_rdd *vonk_rdd_range(vonk_context *sc, int64_t start, int64_t end, int64_t step,
                         const vonk_options *options)
{
    return vonk__publish(vonk__rdd_range(vonk__context_registry(sc),
                                         vonk__origin_of("range", options), start, end, step,
                                         partitions_or_default(sc, options)));
}

vonk_status vonk_rdd_count(vonk_rdd *rdd, uint64_t *count, const vonk_options *options)
{
    return vonk__count(rdd, vonk__origin_of("count", options), vonk__count_sink, count, NULL,
                       vonk__last_error());
}

vonk_status vonk_rdd_collect(vonk_rdd *rdd, const vonk_type *type, const void **records,
                             size_t *count, const vonk_options *options)
{
    return vonk__give_all(rdd, vonk__origin_of("collect", options), type, records, count);
}

vonk_status vonk_rdd_take(vonk_rdd *rdd, size_t most, const vonk_type *type, const void **records,
                          size_t *count, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("take", options);
    vonk__rows rows = {0};
    vonk_status status = vonk__expect_type(rdd, origin, rdd->type, type);
    if (status == VONK_OK) status = vonk__take(rdd, origin, most, &rows, vonk__last_error());
    return vonk__give_records(rdd->handle.registry, status, &rows, records, count);
}

vonk_status vonk_rdd_first(vonk_rdd *rdd, const vonk_type *type, void *record,
                           const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("first", options);
    vonk__rows rows = {0};
    vonk_status status = vonk__expect_type(rdd, origin, rdd->type, type);
    if (status == VONK_OK) status = vonk__take(rdd, origin, 1, &rows, vonk__last_error());
    return vonk__give_record(rdd->handle.registry, origin, status, &rows, type, record);
}

vonk_status vonk_rdd_reduce(vonk_rdd *rdd, const vonk_fn *fn, const vonk_type *type, void *record,
                            const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("reduce", options);
    vonk__rows rows = {0};
    vonk_status status = vonk__expect_type(rdd, origin, rdd->type, type);
    if (status == VONK_OK)
        status = vonk__fold_all(rdd, origin, &(vonk__fold_functions){.add = fn}, rdd->type, false,
                                &rows);
    return vonk__give_record(rdd->handle.registry, origin, status, &rows, type, record);
}

struct vonk_job {
    vonk__action action;
    const vonk__type *type;
    vonk_job_options options;
};

static vonk_status pass_result(void *user, uint32_t index, vonk__span result, vonk_error *err)
{
    const vonk_job *job = user;
    vonk__rows rows = {job->type};
    vonk_status status = vonk__rows_add_frames(&rows, result, err);
    if (status == VONK_OK &&
        !job->options.on_result(job->options.user, index, rows.records.data, rows.count))
        status = vonk__fail(err, VONK_EUSER, "run_job at %s: the handler refused result %u",
                            job->options.site, index);
    vonk__rows_free(&rows);
    return status;
}

vonk_status vonk_rdd_run_job(vonk_rdd *rdd, const vonk_type *type, vonk_job **out,
                             const vonk_job_options *options)
{
    vonk__origin origin = {"run_job", options->site};
    if (options->fn != NULL)
        rdd = vonk__rdd_emit(rdd, origin.name, VONK_FN_PARTITIONS, false, options->fn,
                             &(vonk_options){origin.site});
    vonk_job *job = VONK__NEW(vonk_job);
    *job = (vonk_job){.type = rdd->type, .options = *options};
    vonk__action_spec spec = {origin,
                              {options->on_result != NULL ? vonk__records_sink : vonk__count_sink},
                              options->partitions,
                              options->partition_count,
                              options->on_result != NULL ? pass_result : NULL,
                              job};
    vonk_status status = vonk__expect_type(vonk__retain(rdd), origin, rdd->type, type);
    if (status == VONK_OK)
        status = vonk__action_start(&job->action, rdd, &spec, vonk__last_error());
    vonk__release(rdd);
    if (status == VONK_OK && out == NULL) status = vonk_job_wait(job, -1);
    if (out != NULL) *out = status == VONK_OK ? job : NULL;
    if (out == NULL || status != VONK_OK) vonk_job_free(job);
    return status;
}

vonk_status vonk_job_wait(vonk_job *job, int64_t timeout_ms)
{
    return vonk__action_wait(&job->action, timeout_ms, vonk__last_error());
}

uint32_t vonk_job_id(const vonk_job *job)
{
    return vonk__job_id(job->action.job);
}

void vonk_job_free(vonk_job *job)
{
    if (job == NULL) return;
    vonk__action_free(&job->action);
    free(job);
}
