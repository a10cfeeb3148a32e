/* Applying events to the model, and forgetting what is past its limits. */
#include "ui/model_parts.h"

/* A running stage that has used up the rows may still add this many for tasks that failed. */
enum { ROWS_FOR_FAILURES = 1000 };
enum { USUAL_ROW_BYTES = 32 };

/* Tasks */

static void drop_rows(vonk__model *model, size_t at)
{
    vonk__ui_attempt *attempt = model->with_rows.items[at];
    model->row_count -= attempt->rows.count;
    vonk__buf_free(&attempt->rows.bytes);
    attempt->rows.count = 0;
    attempt->rows_dropped = true;
    VONK__REMOVE_AT(&model->with_rows, at);
}

/* Make room for one row of `attempt` at the cost of the oldest others that have finished. */
static bool make_room(vonk__model *model, const vonk__ui_attempt *attempt)
{
    for (size_t at = 0; model->row_count >= model->limit.rows && at < model->with_rows.count;) {
        const vonk__ui_attempt *other = model->with_rows.items[at];
        if (other == attempt || vonk__is_running(&other->life))
            at++;
        else
            drop_rows(model, at);
    }
    return model->row_count < model->limit.rows;
}

static void add_row(vonk__model *model, vonk__ui_attempt *attempt, const vonk_event *event)
{
    bool wanted = event->task.outcome != VONK_SUCCEEDED &&
                  model->row_count < model->limit.rows + ROWS_FOR_FAILURES;
    if (!make_room(model, attempt) && !wanted) {
        attempt->rows_dropped = true;
        return;
    }
    if (attempt->rows.count == 0) {
        VONK__PUSH(&model->with_rows, attempt);
        size_t expected = VONK__MIN(attempt->task_count, model->limit.rows);
        vonk__buf_reserve(&attempt->rows.bytes, expected * USUAL_ROW_BYTES);
    }
    vonk__task_rows_add(&attempt->rows, &event->task, event->time_ms);
    model->row_count++;
}

static inline void count_end(vonk__tally *tally, const vonk_task_event *task)
{
    tally->active -= tally->active > 0;
    if (task->outcome == VONK_SUCCEEDED)
        tally->succeeded++;
    else if (task->outcome == VONK_KILLED)
        tally->killed++;
    else
        tally->failed++;
    if (task->metrics != NULL) vonk__metrics_add(&tally->metrics, task->metrics);
}

static inline vonk__ui_executor *executor_of(vonk__model *model, const vonk_task_event *task)
{
    if (model->last_executor == NULL || model->last_executor->id != task->executor)
        model->last_executor = vonk__map_get(&model->executors, task->executor);
    return model->last_executor;
}

static inline vonk__ui_attempt *attempt_of(vonk__model *model, const vonk_task_event *task)
{
    const vonk__ui_attempt *last = model->last_attempt;
    if (last == NULL || last->stage->info.id != task->stage || last->number != task->stage_attempt)
        model->last_attempt = vonk__model_attempt(model, task->stage, task->stage_attempt);
    return model->last_attempt;
}

static void on_task_start(vonk__model *model, const vonk_task_event *task)
{
    vonk__running_add(model->running, task);
    vonk__ui_executor *executor = executor_of(model, task);
    if (executor != NULL) executor->tasks.active++;
    vonk__ui_attempt *attempt = attempt_of(model, task);
    if (attempt != NULL) attempt->tasks.active++;
}

static void on_task_end(vonk__model *model, const vonk_event *event)
{
    const vonk_task_event *task = &event->task;
    vonk__running_remove(model->running, task->id);
    vonk__ui_executor *executor = executor_of(model, task);
    if (executor != NULL) count_end(&executor->tasks, task);
    vonk__ui_attempt *attempt = attempt_of(model, task);
    if (attempt == NULL) return;
    count_end(&attempt->tasks, task);
    attempt->last_task_end_ms = event->time_ms;
    add_row(model, attempt, event);
    if (task->metrics == NULL) return;
    attempt->spilling_tasks += task->metrics->spill_bytes > 0;
    if (task->outcome == VONK_SUCCEEDED &&
        task->metrics->run_ns > attempt->slowest.metrics.run_ns) {
        attempt->slowest.partition = task->partition;
        attempt->slowest.metrics = *task->metrics;
    }
}

/* Stages */

static vonk__ui_stage *add_stage(vonk__model *model, const vonk_stage_info *info)
{
    vonk__ui_stage *stage = VONK__NEW(vonk__ui_stage);
    vonk_rdd_info *rdds = vonk__alloc(info->rdd_count, sizeof *rdds);
    for (uint32_t i = 0; i < info->rdd_count; i++)
        rdds[i] = vonk__copy_rdd_info(info->rdds[i]);
    stage->info = *info;
    stage->info.name = vonk__strdup(info->name != NULL ? info->name : "stage");
    stage->info.site = vonk__copy_text(info->site);
    stage->info.parents = vonk__copy_ids(info->parents, info->parent_count);
    stage->info.rdds = rdds;
    vonk__map_put(&model->stages, info->id, stage);
    return stage;
}

static void free_attempt(vonk__model *model, vonk__ui_attempt *attempt)
{
    for (size_t at = 0; attempt->rows.count > 0; at++)
        if (model->with_rows.items[at] == attempt) drop_rows(model, at);
    free(attempt->life.error);
    free(attempt);
}

static void release_stage(vonk__model *model, vonk__ui_stage *stage)
{
    if (--stage->job_count > 0) return;
    vonk__map_remove(&model->stages, stage->info.id);
    VONK__EACH (attempt, &stage->attempts)
        free_attempt(model, *attempt);
    VONK__VEC_FREE(&stage->attempts);
    for (uint32_t i = 0; i < stage->info.rdd_count; i++)
        vonk__free_rdd_info(&stage->info.rdds[i]);
    free((void *)stage->info.rdds);
    free((void *)stage->info.name);
    free((void *)stage->info.site);
    free((void *)stage->info.parents);
    free(stage);
}

static void on_stage_submitted(vonk__model *model, const vonk_event *event)
{
    vonk__ui_stage *stage = vonk__map_get(&model->stages, event->stage.id);
    if (stage == NULL) return;
    vonk__ui_attempt *attempt = VONK__NEW(vonk__ui_attempt);
    attempt->stage = stage;
    attempt->number = event->stage.attempt;
    attempt->task_count = event->stage.task_count;
    attempt->life = vonk__life_begin(model, event);
    attempt->rows.start_ms = event->time_ms;
    VONK__PUSH(&stage->attempts, attempt);
}

static void on_stage_completed(vonk__model *model, const vonk_event *event)
{
    const vonk_stage_event *stage = &event->stage;
    vonk__ui_attempt *attempt = vonk__model_attempt(model, stage->id, stage->attempt);
    if (attempt != NULL)
        vonk__life_end(model, &attempt->life, event->time_ms, stage->outcome, stage->error);
}

/* Jobs */

static void forget_job(vonk__model *model, size_t at)
{
    vonk__ui_job *job = model->jobs.items[at];
    VONK__REMOVE_AT(&model->jobs, at);
    model->forgotten_jobs++;
    VONK__EACH (stage, &job->stages)
        release_stage(model, *stage);
    VONK__VEC_FREE(&job->stages);
    free(job->name);
    free(job->site);
    free(job->description);
    free(job->group);
    free(job->tags);
    free(job->life.error);
    free(job);
}

static void forget_old_jobs(vonk__model *model)
{
    size_t at = 0;
    while (model->jobs.count > model->active_jobs &&
           (model->jobs.count > model->limit.jobs || model->stages.count > model->limit.stages)) {
        if (vonk__is_running(&model->jobs.items[at]->life))
            at++;
        else
            forget_job(model, at);
    }
}

static char *copy_property(const vonk_job_event *job, const char *name)
{
    for (uint32_t i = 0; i < job->property_count; i++)
        if (strcmp(job->properties[i].name, name) == 0)
            return vonk__copy_text(job->properties[i].value);
    return NULL;
}

static int by_stage_id(const void *a, const void *b)
{
    uint32_t left = (*(vonk__ui_stage *const *)a)->info.id;
    uint32_t right = (*(vonk__ui_stage *const *)b)->info.id;
    return (left > right) - (left < right);
}

static void list_stage(vonk__model *model, vonk__ui_job *job, const vonk_stage_info *info)
{
    vonk__ui_stage *stage = vonk__map_get(&model->stages, info->id);
    if (stage == NULL) stage = add_stage(model, info);
    stage->job_count++;
    stage->job = job->id;
    VONK__PUSH(&job->stages, stage);
    for (uint32_t i = 0; i < info->rdd_count; i++)
        if (info->rdds[i].in_memory || info->rdds[i].on_disk)
            vonk__model_add_cache(model, &info->rdds[i]);
}

static void on_job_start(vonk__model *model, const vonk_event *event)
{
    const vonk_job_event *started = &event->job;
    vonk__ui_job *job = VONK__NEW(vonk__ui_job);
    *job = (vonk__ui_job){.id = started->id,
                          .name = vonk__strdup(started->name != NULL ? started->name : "job"),
                          .site = vonk__copy_text(started->site),
                          .description = copy_property(started, "spark.job.description"),
                          .group = copy_property(started, "spark.jobGroup.id"),
                          .tags = copy_property(started, "spark.job.tags"),
                          .life = vonk__life_begin(model, event)};
    for (uint32_t i = 0; i < started->stage_count; i++)
        list_stage(model, job, &started->stages[i]);
    if (job->stages.count > 1)
        qsort(job->stages.items, job->stages.count, sizeof *job->stages.items, by_stage_id);
    VONK__PUSH(&model->jobs, job);
    model->active_jobs++;
    forget_old_jobs(model);
}

static void on_job_end(vonk__model *model, const vonk_event *event)
{
    vonk__ui_job *job = vonk__model_job(model, event->job.id);
    if (job != NULL &&
        vonk__life_end(model, &job->life, event->time_ms, event->job.outcome, event->job.error))
        model->active_jobs--;
}

/* The application */

static void on_application_start(vonk__model *model, const vonk_event *event)
{
    const vonk_application_event *application = &event->application;
    if (model->id != NULL) return;
    model->id = vonk__strdup(application->id != NULL ? application->id : "application");
    model->name = vonk__copy_text(application->name);
    model->user = vonk__copy_text(application->user);
    model->life = vonk__life_begin(model, event);
    for (uint32_t i = 0; i < application->setting_count; i++)
        vonk__conf_set(&model->settings, application->settings[i].name,
                       application->settings[i].value);
}

static void apply(vonk__model *model, const vonk_event *event)
{
    if (event->kind != VONK_TASK_START && event->kind != VONK_TASK_END) {
        model->last_attempt = NULL;
        model->last_executor = NULL;
    }
    model->event_count++;
    model->last_event_ms = VONK__MAX(model->last_event_ms, event->time_ms);
    switch (event->kind) {
    case VONK_APPLICATION_START: on_application_start(model, event); break;
    case VONK_APPLICATION_END:
        vonk__life_end(model, &model->life, event->time_ms, VONK_SUCCEEDED, NULL);
        break;
    case VONK_JOB_START: on_job_start(model, event); break;
    case VONK_JOB_END: on_job_end(model, event); break;
    case VONK_STAGE_SUBMITTED: on_stage_submitted(model, event); break;
    case VONK_STAGE_COMPLETED: on_stage_completed(model, event); break;
    case VONK_TASK_START: on_task_start(model, &event->task); break;
    case VONK_TASK_END: on_task_end(model, event); break;
    case VONK_EXECUTOR_ADDED: vonk__model_on_executor_added(model, event); break;
    case VONK_EXECUTOR_REMOVED: vonk__model_on_executor_removed(model, event); break;
    case VONK_BLOCK_UPDATED: vonk__model_on_block(model, &event->block); break;
    case VONK_RDD_UNPERSISTED: vonk__model_on_unpersist(model, event->block.rdd); break;
    }
}

void vonk__model_apply(vonk__model *model, const vonk_event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        apply(model, &events[i]);
}

void vonk__model_init(vonk__model *model, const vonk__conf *conf, bool live)
{
    *model = (vonk__model){
        .lock = PTHREAD_MUTEX_INITIALIZER, .live = live, .running = VONK__NEW(vonk__running)};
    model->limit.jobs = vonk__conf_int(conf, "spark.ui.retainedJobs");
    model->limit.stages = vonk__conf_int(conf, "spark.ui.retainedStages");
    model->limit.rows = vonk__conf_int(conf, "spark.ui.retainedTasks");
    model->limit.dead_executors = vonk__conf_int(conf, "spark.ui.retainedDeadExecutors");
}

void vonk__model_free(vonk__model *model)
{
    while (model->with_rows.count > 0)
        drop_rows(model, model->with_rows.count - 1);
    while (model->jobs.count > 0)
        forget_job(model, model->jobs.count - 1);
    vonk__model_free_cluster(model);
    VONK__VEC_FREE(&model->jobs);
    VONK__VEC_FREE(&model->with_rows);
    vonk__map_free(&model->stages);
    vonk__running_free(model->running);
    free(model->running);
    vonk__conf_free(&model->settings);
    free(model->id);
    free(model->name);
    free(model->user);
}
