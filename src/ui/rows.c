#include "ui/rows.h"

/* When thousands of tasks fail, the first few hundred messages tell the story. */
#define ERROR_BYTES_KEPT ((size_t)256 << 10)

enum { OUTCOME_BITS = 3, LOCALITY_BITS = 3 };
enum { LONGEST_ROW = (8 + VONK__METRIC_COUNT) * (VONK__LONGEST_UINT + 1) };

/* Each metric that is not zero comes after its number, from 1. A zero ends them. */
static uint8_t *write_metrics(uint8_t *at, const vonk__metrics *metrics)
{
#define WRITE(name)                                    \
    if (metrics->name != 0) {                          \
        *at++ = offsetof(vonk__metrics, name) / 8 + 1; \
        at = vonk__write_uint(at, metrics->name);      \
    }
    VONK__METRICS(WRITE)
    return at;
}

void vonk__task_rows_add(vonk__task_rows *rows, const vonk_task_event *task, uint64_t end_ms)
{
    vonk__buf *out = &rows->bytes;
    uint8_t *at = vonk__buf_reserve(out, LONGEST_ROW);
    uint64_t flags = (uint64_t)task->attempt << 1 | task->speculative;
    at = vonk__write_uint(at, (flags << LOCALITY_BITS | task->locality) << OUTCOME_BITS |
                                  task->outcome);
    at = vonk__write_uint(at, task->id);
    at = vonk__write_uint(at, task->index);
    at = vonk__write_uint(at, task->partition - task->index);
    at = vonk__write_uint(at, task->executor);
    at = vonk__write_uint(at, task->launch_ms - rows->start_ms);
    at = vonk__write_uint(at, vonk__since(task->launch_ms, end_ms));
    if (task->metrics != NULL) at = write_metrics(at, task->metrics);
    *at++ = 0;
    out->size = (size_t)(at - out->data);
    if (task->outcome != VONK_SUCCEEDED) {
        size_t before = out->size;
        vonk__put_text(out, rows->error_bytes < ERROR_BYTES_KEPT ? task->error : NULL);
        rows->error_bytes += out->size - before;
    }
    rows->count++;
}

static vonk__row unpack(vonk__reader *in, uint64_t start_ms)
{
    vonk__row row = {0};
    uint64_t flags = vonk__get_uint(in);
    row.task.outcome = (vonk_outcome)(flags & ((1 << OUTCOME_BITS) - 1));
    row.task.locality = (flags >>= OUTCOME_BITS) & ((1 << LOCALITY_BITS) - 1);
    row.task.speculative = (flags >>= LOCALITY_BITS) & 1;
    row.task.attempt = (uint32_t)(flags >> 1);
    row.task.id = vonk__get_uint(in);
    row.task.index = vonk__get_u32(in);
    row.task.partition = row.task.index + vonk__get_u32(in);
    row.task.executor = vonk__get_u32(in);
    row.task.launch_ms = start_ms + vonk__get_uint(in);
    row.end_ms = row.task.launch_ms + vonk__get_uint(in);
    uint64_t metrics[VONK__METRIC_COUNT] = {0};
    for (uint64_t number; (number = vonk__get_at_most(in, VONK__METRIC_COUNT)) != 0;)
        metrics[number - 1] = vonk__get_uint(in);
    memcpy(&row.metrics, metrics, sizeof metrics);
    if (row.task.outcome != VONK_SUCCEEDED) row.task.error = vonk__get_text(in);
    return row;
}

void vonk__task_rows_unpack(vonk__span bytes, uint64_t start_ms, vonk__row_list *out)
{
    for (vonk__reader in = vonk__reader_of(bytes); in.left > 0 && !in.failed;)
        VONK__PUSH(out, unpack(&in, start_ms));
}
