/* Endpoints about one attempt's tasks. Their answers stay small however many tasks there are. */
#include <math.h>

#include "base/text.h"
#include "ui/api.h"
#include "ui/spark_names.h"

enum {
    DEFAULT_TASKS_LISTED = 20,
    MOST_TASKS_LISTED = 10000,
    MOST_QUANTILES = 100,
    TIMELINE_STEPS = 500, /* Bars narrower than this share of the stage's time are merged. */
    MOST_LANES = 32,      /* For one executor. */
    MOST_LANES_IN_ALL = 256,
};

void vonk__api_copy_tasks(vonk__call *call)
{
    const vonk__ui_attempt *attempt = call->attempt;
    call->tasks.start_ms = attempt->life.start_ms;
    call->tasks.end_ms = attempt->life.start_ms + vonk__life_ms(call->model, &attempt->life);
    vonk__buf_append(&call->tasks.packed, attempt->rows.bytes.data, attempt->rows.bytes.size);
    vonk__running_list(call->model->running, attempt->stage->info.id, attempt->number,
                       vonk__model_now_ms(call->model), &call->tasks.rows);
    VONK__RESERVE(&call->tasks.rows, call->tasks.rows.count + attempt->rows.count);
    call->tasks.executors = vonk__json("{}");
    VONK__MAP_EACH (entry, &call->model->executors) {
        const vonk__ui_executor *executor = entry->value;
        char id[16];
        snprintf(id, sizeof id, "%u", executor->id);
        vonk__json_set(call->tasks.executors, id,
                       vonk__json("{so so sI}", "name", vonk__json_text(executor->name), "host",
                                  vonk__json_text(executor->host), "cores",
                                  VONK__I(executor->cores)));
    }
}

void vonk__api_unpack_tasks(vonk__call *call)
{
    vonk__task_rows_unpack(vonk__buf_span(&call->tasks.packed), call->tasks.start_ms,
                           &call->tasks.rows);
}

/* An executor's id and host. If `cores` is not NULL, it receives theirs. */
static json_t *executor_json(const vonk__call *call, uint32_t executor, uint64_t *cores)
{
    char id[16];
    snprintf(id, sizeof id, "%u", executor);
    const json_t *known = vonk__json_get(call->tasks.executors, id);
    if (cores != NULL) *cores = vonk__json_get_count(known, "cores");
    return vonk__json("{ss ss*}", "executorId", known ? vonk__json_get_text(known, "name") : id,
                      "host", vonk__json_get_text(known, "host"));
}

static const char *task_status(const vonk__row *row)
{
    if (row->running) return "RUNNING";
    if (row->task.outcome == VONK_SUCCEEDED) return "SUCCESS";
    return row->task.outcome == VONK_KILLED ? "KILLED" : "FAILED";
}

static uint64_t duration_ms(const vonk__row *row)
{
    return row->end_ms - row->task.launch_ms;
}

/* Sorting moves these, which are a tenth of the size of a row. */
typedef struct ranked {
    double key;
    const vonk__row *row;
} ranked;

static int by_key(const void *a, const void *b)
{
    const ranked *left = a, *right = b;
    if (left->key != right->key) return left->key < right->key ? -1 : 1;
    return (left->row->task.id > right->row->task.id) - (left->row->task.id < right->row->task.id);
}

/* The list */

static json_t *task_json(const vonk__call *call, const vonk__row *row)
{
    const vonk_task_event *task = &row->task;
    json_t *json =
        vonk__json("{sI sI sI sI so sI ss ss sb so* so*}", "taskId", VONK__I(task->id), "index",
                   VONK__I(task->index), "attempt", VONK__I(task->attempt), "partitionId",
                   VONK__I(task->partition), "launchTime", vonk__api_date(task->launch_ms),
                   "duration", VONK__I(duration_ms(row)), "status", task_status(row),
                   "taskLocality", vonk__locality_name(task->locality), "speculative",
                   task->speculative, "errorMessage", vonk__json_text(task->error), "taskMetrics",
                   row->running ? NULL : vonk__metrics_json(&row->metrics, VONK__IN_TASK));
    return vonk__json_merge(json, executor_json(call, task->executor, NULL));
}

/* A metric by its name among a stage's totals, or NULL. */
static const vonk__spark_metric *metric_named(const char *name)
{
    for (size_t i = 0; i < vonk__spark_metric_count; i++)
        if (strcmp(vonk__spark_metrics[i].names[VONK__IN_STAGE].key, name) == 0)
            return &vonk__spark_metrics[i];
    return NULL;
}

static double sort_key(const vonk__row *row, const vonk__spark_metric *metric)
{
    if (metric == NULL) return (double)row->task.id;
    bool time_so_far = row->running && metric->fields[0] == offsetof(vonk__metrics, run_ns);
    return time_so_far ? (double)duration_ms(row) * 1e6 / metric->unit
                       : vonk__metric_value(metric, &row->metrics);
}

json_t *vonk__api_task_list(vonk__call *call)
{
    const char *order = vonk__http_parameter(call->request, "sortBy");
    if (order == NULL) order = "id";
    bool descending = *order == '-';
    order += descending;
    if (strcmp(order, "runtime") == 0) order = "executorRunTime";
    const vonk__spark_metric *metric = metric_named(order);
    if (metric == NULL && strcasecmp(order, "id") != 0)
        return vonk__api_refuse(call, "sortBy takes id, runtime or the name of a stage's metric.");
    if (call->length == UINT64_MAX) call->length = DEFAULT_TASKS_LISTED;
    if (call->length > MOST_TASKS_LISTED) return vonk__api_refuse(call, "length is at most 10000.");

    size_t count = call->tasks.rows.count;
    ranked *tasks = vonk__alloc(count, sizeof *tasks);
    for (size_t i = 0; i < count; i++) {
        const vonk__row *row = &call->tasks.rows.items[i];
        tasks[i] = (ranked){(descending ? -1 : 1) * sort_key(row, metric), row};
    }
    qsort(tasks, count, sizeof *tasks, by_key);
    json_t *list = vonk__json("[]");
    for (size_t i = 0; i < count && call->length > 0; i++)
        if (vonk__api_wants(call, task_status(tasks[i].row)))
            vonk__json_push(list, task_json(call, tasks[i].row));
    free(tasks);
    return list;
}

/* Quantiles */

typedef VONK__VEC(double) numbers;

static bool parse_quantiles(const char *text, numbers *out)
{
    vonk__strings words = {0};
    vonk__split(text != NULL ? text : "0.05,0.25,0.5,0.75,0.95", ',', &words);
    bool valid = words.count > 0 && words.count <= MOST_QUANTILES;
    VONK__EACH (word, &words) {
        char *end;
        VONK__PUSH(out, vonk__read_number(*word, &end));
        valid &= *end == 0 && VONK__LAST(out) >= 0 && VONK__LAST(out) <= 1;
    }
    vonk__strings_free(&words);
    return valid;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of `metric` over the successful tasks; of their durations if it is NULL. */
static json_t *quantiles_of(const vonk__row_list *rows, const vonk__spark_metric *metric,
                            const numbers *quantiles, double *values)
{
    size_t count = 0;
    bool all_equal = true;
    VONK__EACH (row, rows) {
        if (row->running || row->task.outcome != VONK_SUCCEEDED) continue;
        values[count] =
            metric ? vonk__metric_value(metric, &row->metrics) : (double)duration_ms(row);
        all_equal &= values[count++] == values[0];
    }
    if (!all_equal) qsort(values, count, sizeof *values, ascending);
    json_t *list = vonk__json("[]");
    for (size_t i = 0; i < quantiles->count && count > 0; i++) {
        size_t at = VONK__MIN((size_t)(quantiles->items[i] * (double)count), count - 1);
        vonk__json_push(list, vonk__json("f", values[at]));
    }
    return list;
}

json_t *vonk__api_task_summary(vonk__call *call)
{
    numbers quantiles = {0};
    if (!parse_quantiles(vonk__http_parameter(call->request, "quantiles"), &quantiles)) {
        VONK__VEC_FREE(&quantiles);
        return vonk__api_refuse(call, "quantiles takes numbers from 0 to 1, joined by commas.");
    }
    const vonk__row_list *rows = &call->tasks.rows;
    double *values = vonk__alloc(rows->count, sizeof *values);
    json_t *summary = vonk__json("{s[] so}", "quantiles", "duration",
                                 quantiles_of(rows, NULL, &quantiles, values));
    VONK__EACH (quantile, &quantiles)
        vonk__json_push(vonk__json_get(summary, "quantiles"), vonk__json("f", *quantile));
    for (size_t i = 0; i < vonk__spark_metric_count; i++) {
        const vonk__spark_metric *metric = &vonk__spark_metrics[i];
        if (metric->names[VONK__IN_SUMMARY].key != NULL)
            vonk__metric_set(summary, metric, VONK__IN_SUMMARY,
                             quantiles_of(rows, metric, &quantiles, values));
    }
    free(values);
    VONK__VEC_FREE(&quantiles);
    return summary;
}

/* The timeline. Each executor has a lane for each core, and a lane holds bars. A bar is one task,
 * or a run of tasks too short to tell apart. Times are milliseconds since the stage began. */

typedef struct bar {
    double start, end;
    const vonk__row *first;
    uint64_t count;
    bool short_tasks;
} bar;

typedef struct track {
    size_t lane_count;
    bar open[MOST_LANES]; /* Each lane's latest. */
    json_t *json, *bars;
    uint64_t tasks, failed;
    vonk__metrics metrics;
} track;

/* A task may wait in its executor's queue after its launch, so count back from its end. */
static double start_of(const vonk__call *call, const vonk__row *row)
{
    double launch = (double)vonk__since(call->tasks.start_ms, row->task.launch_ms);
    double busy = (double)(row->metrics.decode_ns + row->metrics.run_ns) / 1e6;
    return busy > 0 ? fmax(launch, launch + (double)duration_ms(row) - busy) : launch;
}

static void close_bar(track *on, size_t lane)
{
    const bar *done = &on->open[lane];
    if (done->count == 0) return;
    vonk__json_push(on->bars, vonk__json("{sI sf sf ss sI sI sI}", "lane", VONK__I(lane), "start",
                                         done->start, "end", done->end, "status",
                                         task_status(done->first), "count", VONK__I(done->count),
                                         "taskId", VONK__I(done->first->task.id), "partitionId",
                                         VONK__I(done->first->task.partition)));
}

static void place(track *on, const vonk__row *row, double start, double end, double step)
{
    size_t lane = 0;
    for (size_t i = 1; i < on->lane_count; i++)
        if (on->open[i].end < on->open[lane].end) lane = i;
    bar *last = &on->open[lane];
    if (last->count > 0 && last->first->running) return; /* Queued behind running tasks. */
    bool is_short = end - start < step;
    start = fmin(fmax(start, last->end), end);
    /* Ends are only known to the millisecond, so a gap that small is none. */
    if (last->count > 0 && last->short_tasks && is_short && start - last->end < step + 1 &&
        (strcmp(task_status(last->first), task_status(row)) == 0 ||
         last->end - last->start < step)) {
        /* A failure among successes should still show. */
        if (!row->running && row->task.outcome != VONK_SUCCEEDED) last->first = row;
        last->end = fmax(end, last->end);
        last->count++;
        return;
    }
    close_bar(on, lane);
    *last = (bar){start, end, row, 1, is_short};
}

static track *open_track(const vonk__call *call, uint32_t executor, size_t *lanes_left)
{
    uint64_t cores;
    track *fresh = VONK__NEW(track);
    fresh->json = executor_json(call, executor, &cores);
    fresh->bars = vonk__json("[]");
    fresh->lane_count = VONK__MIN(VONK__MIN(VONK__MAX(cores, 1), MOST_LANES), *lanes_left);
    *lanes_left -= fresh->lane_count;
    return fresh;
}

static json_t *close_track(track *on)
{
    for (size_t lane = 0; lane < on->lane_count; lane++)
        close_bar(on, lane);
    json_t *json =
        vonk__json_merge(on->json, vonk__json("{sI sI sI so}", "lanes", VONK__I(on->lane_count),
                                              "numTasks", VONK__I(on->tasks), "numFailedTasks",
                                              VONK__I(on->failed), "bars", on->bars));
    vonk__json_merge(json, vonk__metrics_json(&on->metrics, VONK__IN_STAGE));
    free(on);
    return json;
}

json_t *vonk__api_timeline(vonk__call *call)
{
    size_t count = call->tasks.rows.count, lanes_left = MOST_LANES_IN_ALL;
    ranked *tasks = vonk__alloc(count, sizeof *tasks);
    uint64_t span = VONK__MAX(call->tasks.end_ms - call->tasks.start_ms, 1);
    for (size_t i = 0; i < count; i++) {
        const vonk__row *row = &call->tasks.rows.items[i];
        /* Running tasks come last: their launch may be long before their turn. */
        tasks[i] = (ranked){start_of(call, row) + (row->running ? 0x1p50 : 0), row};
        span = VONK__MAX(span, vonk__since(call->tasks.start_ms, row->end_ms));
    }
    qsort(tasks, count, sizeof *tasks, by_key);

    vonk__map tracks = {0};
    for (size_t i = 0; i < count; i++) {
        const vonk__row *row = tasks[i].row;
        track *on = vonk__map_get(&tracks, row->task.executor);
        if (on == NULL) {
            on = open_track(call, row->task.executor, &lanes_left);
            vonk__map_put(&tracks, row->task.executor, on);
        }
        on->tasks++;
        on->failed += strcmp(task_status(row), "FAILED") == 0;
        vonk__metrics_add(&on->metrics, &row->metrics);
        if (on->lane_count > 0)
            place(on, row, start_of(call, row),
                  (double)vonk__since(call->tasks.start_ms, row->end_ms),
                  (double)span / TIMELINE_STEPS);
    }
    json_t *executors = vonk__json("[]");
    void **sorted = vonk__map_sorted(&tracks);
    for (size_t i = 0; i < tracks.count; i++)
        vonk__json_push(executors, close_track(sorted[i]));
    free(sorted);
    vonk__map_free(&tracks);
    free(tasks);
    return vonk__json("{sI so}", "duration", VONK__I(span), "executors", executors);
}
