/* The C API's jobs of the program's own, which may run while it goes on. */
#include <vonk/actions.h>

#include "driver/answers.h"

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
