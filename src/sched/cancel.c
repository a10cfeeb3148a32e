/* Cancellation. A job ends at once, without waiting for its tasks to stop. The search is over
 * active jobs and not over running stages, so it also finds a job that has nothing running. */
#include "base/text.h"
#include "sched/modules.h"

static const char *group_of(const sched_job *job)
{
    return vonk__conf_get(&job->properties->conf, "spark.jobGroup.id");
}

static bool has_tag(const sched_job *job, const char *tag)
{
    const char *tags = vonk__conf_get(&job->properties->conf, "spark.job.tags");
    return vonk__list_find(tags, tag) != NULL;
}

static bool needs_stage(const sched_job *job, uint64_t id)
{
    VONK__EACH (stage, &job->stages)
        if ((*stage)->id == id) return true;
    return false;
}

/* The end of the sentence "job 3 was cancelled", or NULL if the job is not meant. */
static const char *how_it_applies(vonk__sched *s, const vonk__cancellation *cancel,
                                  const sched_job *job)
{
    switch (cancel->scope) {
    case VONK__CANCEL_JOB: return job->id == cancel->id ? "" : NULL;
    case VONK__CANCEL_STAGE:
        if (!needs_stage(job, cancel->id)) return NULL;
        return SCHED_TEXT(s, " with stage %u", (uint32_t)cancel->id);
    case VONK__CANCEL_GROUP:
    case VONK__CANCEL_GROUP_AND_FUTURE:
        if (group_of(job) == NULL || strcmp(group_of(job), cancel->name) != 0) return NULL;
        return SCHED_TEXT(s, " with job group %s", cancel->name);
    case VONK__CANCEL_TAG:
        return has_tag(job, cancel->name) ? SCHED_TEXT(s, " with job tag %s", cancel->name) : NULL;
    case VONK__CANCEL_ALL: return " with all other jobs";
    case VONK__CANCEL_TASK: break;
    }
    return NULL;
}

static void remember_group(vonk__sched *s, const char *name)
{
    vonk__strings *groups = &s->cancelled_groups;
    if (vonk__strings_have(groups, name)) return;
    VONK__PUSH(groups, vonk__strdup(name));
    if (groups->count <= s->settings.cancelled_groups) return;
    free(groups->items[0]);
    memmove(groups->items, groups->items + 1, --groups->count * sizeof *groups->items);
}

void vonk__cancel_apply(vonk__sched *s, const vonk__cancellation *cancel)
{
    const char *reason = cancel->reason != NULL ? cancel->reason : "";
    if (cancel->scope == VONK__CANCEL_TASK) {
        sched_task *task = vonk__map_get(&s->tasks, cancel->id);
        if (task != NULL) vonk__tasks_kill(s, task, *reason != 0 ? reason : "killed on request");
        return;
    }
    if (cancel->scope == VONK__CANCEL_GROUP_AND_FUTURE) remember_group(s, cancel->name);
    vonk_status status = cancel->status != VONK_OK ? cancel->status : VONK_ECANCELED;
    LIST_EACH (sched_job, job, &s->job_list, link) {
        const char *how = how_it_applies(s, cancel, job);
        if (how == NULL) continue;
        const char *message = SCHED_TEXT(s, "job %u (%s) was cancelled%s%s%s", job->id, job->title,
                                         how, *reason != 0 ? ": " : "", reason);
        vonk__dag_end_job(s, job, status, message, (vonk__span){0});
    }
}

const char *vonk__cancel_refusal(vonk__sched *s, const sched_job *job)
{
    const char *group = group_of(job);
    if (group == NULL || !vonk__strings_have(&s->cancelled_groups, group)) return NULL;
    return SCHED_TEXT(s, "job %u (%s) was cancelled with job group %s, before it started", job->id,
                      job->title, group);
}
