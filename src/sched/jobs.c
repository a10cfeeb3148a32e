/* The beginning and the end of a job. */
#include "sched/modules.h"

static sched_job *create_job(const vonk__job_request *request)
{
    const vonk__graph *graph = request->graph;
    sched_job *job = VONK__NEW(sched_job);
    job->id = request->id;
    job->streams = request->streams;
    job->count = graph->nodes[graph->node_count - 1].partitions;
    if (request->partitions != NULL) {
        job->count = request->partition_count;
        job->partitions = vonk__memdup(request->partitions, job->count * sizeof(uint32_t));
    }
    job->results = vonk__alloc(job->count, sizeof *job->results);
    job->properties = VONK__NEW(sched_properties);
    job->properties->references = 1;
    if (request->properties != NULL) vonk__conf_merge(&job->properties->conf, request->properties);
    job->title = vonk__format("%s at %s", request->name != NULL ? request->name : "job",
                              request->site != NULL ? request->site : "?");
    return job;
}

static const char *partition_refusal(vonk__sched *s, const sched_job *job, const vonk__graph *graph)
{
    uint32_t partitions = graph->nodes[graph->node_count - 1].partitions;
    for (uint32_t i = 0; job->partitions != NULL && i < job->count; i++)
        if (job->partitions[i] >= partitions)
            return SCHED_TEXT(s, "%s: there is no partition %d in an RDD that has %u", job->title,
                              (int32_t)job->partitions[i], partitions);
    return NULL;
}

void vonk__dag_add_job(vonk__sched *s, const vonk__job_request *request)
{
    sched_job *job = create_job(request);
    VONK__ASSERT(vonk__map_put(&s->jobs, job->id, job) == NULL);
    list_append(&s->job_list, &job->link);
    vonk__dag_plan(s, job, request);

    const char *cancelled = vonk__cancel_refusal(s, job);
    const char *invalid = partition_refusal(s, job, request->graph);
    if (invalid == NULL) invalid = vonk__barrier_refusal(s, job);
    if (cancelled != NULL)
        vonk__dag_end_job(s, job, VONK_ECANCELED, cancelled, (vonk__span){0});
    else if (invalid != NULL)
        vonk__dag_end_job(s, job, VONK_EINVAL, invalid, (vonk__span){0});
    else if (job->count == 0)
        vonk__dag_end_job(s, job, VONK_OK, NULL, (vonk__span){0});
    else
        VONK__PUSH(&s->to_visit, VONK__LAST(&job->stages)->id);
}

void vonk__dag_release_properties(sched_properties *properties)
{
    if (--properties->references > 0) return;
    vonk__conf_free(&properties->conf);
    free(properties);
}

static void free_job(vonk__sched *s, sched_job *job)
{
    for (uint32_t i = 0; i < job->count; i++)
        if (job->results[i].receipt != NULL) vonk__receipts_discard(s, &job->results[i].receipt);
    vonk__map_remove(&s->jobs, job->id);
    list_remove(&job->link);
    vonk__dag_release_properties(job->properties);
    free(job->partitions);
    free(job->results);
    free(job->title);
    vonk__sched_litter(s, job);
}

static vonk__calm calm_of(const vonk__sched *s, const sched_job *job)
{
    vonk__calm calm = {.until = s->epoch};
    VONK__EACH (stage, &job->stages)
        if ((*stage)->shuffle != NULL)
            calm.from = VONK__MAX(calm.from, (*stage)->shuffle->undone_at);
    return calm;
}

void vonk__dag_end_job(vonk__sched *s, sched_job *job, vonk_status status, const char *message,
                       vonk__span detail)
{
    vonk__job_end end = {.job = job->id, .status = status, .message = message, .detail = detail};
    end.calm = calm_of(s, job);
    if (status == VONK_OK) vonk__receipts_count(s, job, &end);
    vonk__dag_unplan(s, job, message != NULL ? message : "its job has finished");
    free_job(s, job);

    vonk_outcome outcome = status == VONK_OK          ? VONK_SUCCEEDED
                           : status == VONK_ECANCELED ? VONK_KILLED
                                                      : VONK_FAILED;
    vonk_job_event event = {.id = end.job, .outcome = outcome, .error = message};
    vonk__sched_emit(s, &(vonk_event){.kind = VONK_JOB_END, .job = event});
    vonk__sched_act(s, VONK__DO_END_JOB, NULL, VONK__NO_TASK)->end = end;
}
