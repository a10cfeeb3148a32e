#include "base/text.h"
#include "driver/properties.h"
#include "driver/state.h"

enum { REMEMBERED = 1000 };

typedef struct job {
    vonk_job_state state;
    char *group, *tags; /* Or NULL. */
    size_t stage_count;
    uint32_t stages[];
} job;

typedef struct stage {
    vonk_stage_status status;
    bool active;
    unsigned jobs; /* Remembered ones that list it. It goes with the last. */
} stage;

struct vonk__tracker {
    pthread_mutex_t lock;
    vonk__map jobs, stages, executors;
    uint32_t finished[REMEMBERED]; /* A ring of job ids. */
    uint64_t finished_count;
};

vonk__tracker *vonk__tracker_create(void)
{
    vonk__tracker *tracker = VONK__NEW(vonk__tracker);
    pthread_mutex_init(&tracker->lock, NULL);
    return tracker;
}

static void job_free(vonk__tracker *tracker, job *j)
{
    for (size_t i = 0; i < j->stage_count; i++) {
        stage *s = vonk__map_get(&tracker->stages, j->stages[i]);
        if (--s->jobs == 0) free(vonk__map_remove(&tracker->stages, j->stages[i]));
    }
    free(j->group);
    free(j->tags);
    free(j);
}

void vonk__tracker_free(vonk__tracker *tracker)
{
    VONK__MAP_EACH (entry, &tracker->jobs)
        job_free(tracker, entry->value);
    vonk__map_free(&tracker->jobs);
    vonk__map_free(&tracker->stages);
    vonk__map_free(&tracker->executors);
    free(tracker);
}

/* Events */

static void list_stage(vonk__tracker *tracker, const vonk_stage_info *info)
{
    stage *s = vonk__map_get(&tracker->stages, info->id);
    if (s == NULL) {
        s = VONK__NEW(stage);
        s->status.tasks = info->task_count;
        snprintf(s->status.name, sizeof s->status.name, "%s at %s", info->name, info->site);
        vonk__map_put(&tracker->stages, info->id, s);
    }
    s->jobs++;
}

static void on_job_start(vonk__tracker *tracker, const vonk_job_event *event)
{
    job *j = vonk__alloc(1, sizeof *j + event->stage_count * sizeof *j->stages);
    for (; j->stage_count < event->stage_count; j->stage_count++) {
        j->stages[j->stage_count] = event->stages[j->stage_count].id;
        list_stage(tracker, &event->stages[j->stage_count]);
    }
    for (uint32_t i = 0; i < event->property_count; i++) {
        const vonk_property *property = &event->properties[i];
        if (strcmp(property->name, VONK__JOB_GROUP) == 0) j->group = vonk__strdup(property->value);
        if (strcmp(property->name, VONK__JOB_TAGS) == 0) j->tags = vonk__strdup(property->value);
    }
    vonk__map_put(&tracker->jobs, event->id, j);
}

static void on_job_end(vonk__tracker *tracker, const vonk_job_event *event)
{
    job *j = vonk__map_get(&tracker->jobs, event->id);
    if (j == NULL) return;
    j->state = event->outcome == VONK_SUCCEEDED ? VONK_JOB_SUCCEEDED : VONK_JOB_FAILED;
    uint32_t *oldest = &tracker->finished[tracker->finished_count % REMEMBERED];
    if (tracker->finished_count++ >= REMEMBERED)
        job_free(tracker, vonk__map_remove(&tracker->jobs, *oldest));
    *oldest = event->id;
}

static void on_stage(vonk__tracker *tracker, const vonk_event *event)
{
    stage *s = vonk__map_get(&tracker->stages, event->stage.id);
    if (s == NULL) return;
    s->active = event->kind == VONK_STAGE_SUBMITTED;
    if (!s->active) return;
    s->status.attempt = event->stage.attempt;
    s->status.tasks = event->stage.task_count;
    s->status.active_tasks = s->status.completed_tasks = s->status.failed_tasks = 0;
}

static void on_task(vonk__tracker *tracker, const vonk_event *event)
{
    stage *s = vonk__map_get(&tracker->stages, event->task.stage);
    if (s == NULL || s->status.attempt != event->task.stage_attempt) return;
    if (event->kind == VONK_TASK_START) {
        s->status.active_tasks++;
        return;
    }
    s->status.active_tasks -= s->status.active_tasks > 0;
    if (event->task.outcome == VONK_SUCCEEDED)
        s->status.completed_tasks++;
    else if (event->task.outcome != VONK_KILLED)
        s->status.failed_tasks++;
}

void vonk__tracker_update(vonk__tracker *tracker, const vonk_event *events, size_t count)
{
    pthread_mutex_lock(&tracker->lock);
    for (const vonk_event *event = events; event < events + count; event++) {
        switch (event->kind) {
        case VONK_JOB_START: on_job_start(tracker, &event->job); break;
        case VONK_JOB_END: on_job_end(tracker, &event->job); break;
        case VONK_STAGE_SUBMITTED:
        case VONK_STAGE_COMPLETED: on_stage(tracker, event); break;
        case VONK_TASK_START:
        case VONK_TASK_END: on_task(tracker, event); break;
        case VONK_EXECUTOR_ADDED:
            vonk__map_put(&tracker->executors, event->executor.id, tracker);
            break;
        case VONK_EXECUTOR_REMOVED:
            vonk__map_remove(&tracker->executors, event->executor.id);
            break;
        default: break;
        }
    }
    pthread_mutex_unlock(&tracker->lock);
}

/* Queries */

typedef bool filter(const void *value, const char *name);

static vonk_ids select_ids(vonk_context *sc, const vonk__map *map, filter *wanted, const char *name)
{
    pthread_mutex_lock(&sc->tracker->lock);
    vonk_ids found = {vonk__alloc(map->count, sizeof *found.ids), 0};
    VONK__MAP_EACH (entry, map)
        if (wanted == NULL || wanted(entry->value, name)) found.ids[found.count++] = entry->key;
    pthread_mutex_unlock(&sc->tracker->lock);
    qsort(found.ids, found.count, sizeof *found.ids, vonk__compare_ids);
    return found;
}

static bool is_running(const void *value, const char *name)
{
    (void)name;
    return ((const job *)value)->state == VONK_JOB_RUNNING;
}

static bool is_active(const void *value, const char *name)
{
    (void)name;
    return ((const stage *)value)->active;
}

static bool is_in_group(const void *value, const char *name)
{
    const char *group = ((const job *)value)->group;
    return group == NULL || name == NULL ? group == name : strcmp(group, name) == 0;
}

static bool has_tag(const void *value, const char *name)
{
    return name != NULL && vonk__list_find(((const job *)value)->tags, name) != NULL;
}

vonk_ids vonk_active_jobs(vonk_context *sc)
{
    return select_ids(sc, &sc->tracker->jobs, is_running, NULL);
}

vonk_ids vonk_active_stages(vonk_context *sc)
{
    return select_ids(sc, &sc->tracker->stages, is_active, NULL);
}

vonk_ids vonk_jobs_in_group(vonk_context *sc, const char *group)
{
    return select_ids(sc, &sc->tracker->jobs, is_in_group, group);
}

vonk_ids vonk_jobs_with_tag(vonk_context *sc, const char *tag)
{
    return select_ids(sc, &sc->tracker->jobs, has_tag, tag);
}

vonk_ids vonk_executors(vonk_context *sc)
{
    return select_ids(sc, &sc->tracker->executors, NULL, NULL);
}

bool vonk_get_job_status(vonk_context *sc, uint32_t id, vonk_job_status *out)
{
    pthread_mutex_lock(&sc->tracker->lock);
    const job *j = vonk__map_get(&sc->tracker->jobs, id);
    if (j != NULL)
        *out = (vonk_job_status){
            j->state,
            {vonk__memdup(j->stages, j->stage_count * sizeof *j->stages), j->stage_count}};
    pthread_mutex_unlock(&sc->tracker->lock);
    return j != NULL;
}

bool vonk_get_stage_status(vonk_context *sc, uint32_t id, vonk_stage_status *out)
{
    pthread_mutex_lock(&sc->tracker->lock);
    const stage *s = vonk__map_get(&sc->tracker->stages, id);
    if (s != NULL) *out = s->status;
    pthread_mutex_unlock(&sc->tracker->lock);
    return s != NULL;
}
