#include "proto/notices.h"

static void put_span(vonk__buf *out, vonk__span bytes)
{
    vonk__put_bytes(out, bytes.data, bytes.size);
}

static void put_optional_text(vonk__buf *out, const char *text)
{
    vonk__put_uint(out, text != NULL);
    if (text != NULL) vonk__put_text(out, text);
}

static const char *get_optional_text(vonk__reader *in)
{
    return vonk__get_at_most(in, 1) ? vonk__get_text(in) : NULL;
}

static void put_block(vonk__buf *out, const vonk__block_status *block)
{
    vonk__put_uint(out, block->rdd);
    vonk__put_uint(out, block->partition);
    vonk__put_uint(out, block->executor);
    vonk__put_uint(out, block->memory_bytes);
    vonk__put_uint(out, block->disk_bytes);
}

static vonk__block_status get_block(vonk__reader *in)
{
    vonk__block_status block;
    block.rdd = vonk__get_u32(in);
    block.partition = vonk__get_u32(in);
    block.executor = vonk__get_u32(in);
    block.memory_bytes = vonk__get_uint(in);
    block.disk_bytes = vonk__get_uint(in);
    return block;
}

static void put_report(vonk__buf *out, const vonk__task_report *report)
{
    vonk__put_uint(out, report->task);
    vonk__put_uint(out, report->outcome);
#define PUT_METRIC(name) vonk__put_uint(out, report->metrics.name);
    VONK__METRICS(PUT_METRIC)
    if (report->outcome != VONK__TASK_SUCCEEDED) {
        put_optional_text(out, report->message);
        put_span(out, report->detail);
        vonk__put_uint(out, report->is_final);
        vonk__put_uint(out, report->is_blameless);
        vonk__put_uint(out, report->fetch.shuffle);
        vonk__put_uint(out, report->fetch.map);
        vonk__put_uint(out, report->fetch.task);
        return;
    }
    put_span(out, report->result);
    vonk__put_uint(out, report->output.checksum);
    vonk__put_uint(out, report->output.bytes);
    put_span(out, report->output.sizes);
    put_span(out, report->updates);
    vonk__put_uint(out, report->block_count);
    for (size_t i = 0; i < report->block_count; i++)
        put_block(out, &report->blocks[i]);
}

static void get_report(vonk__reader *in, vonk__notice_parts *parts)
{
    vonk__task_report *report = &parts->report;
    *report = (vonk__task_report){.task = vonk__get_uint(in)};
    report->outcome = (vonk__outcome)vonk__get_at_most(in, VONK__TASK_RECALLED);
#define GET_METRIC(name) report->metrics.name = vonk__get_uint(in);
    VONK__METRICS(GET_METRIC)
    if (report->outcome != VONK__TASK_SUCCEEDED) {
        report->message = get_optional_text(in);
        report->detail = vonk__get_bytes(in);
        report->is_final = vonk__get_at_most(in, 1);
        report->is_blameless = vonk__get_at_most(in, 1);
        report->fetch.shuffle = vonk__get_u32(in);
        report->fetch.map = vonk__get_u32(in);
        report->fetch.task = vonk__get_uint(in);
        return;
    }
    report->result = vonk__get_bytes(in);
    report->output.checksum = vonk__get_uint(in);
    report->output.bytes = vonk__get_uint(in);
    report->output.sizes = vonk__get_bytes(in);
    report->updates = vonk__get_bytes(in);
    parts->blocks.count = 0;
    for (size_t left = vonk__get_count(in); left > 0 && !in->failed; left--)
        VONK__PUSH(&parts->blocks, get_block(in));
    report->blocks = parts->blocks.items;
    report->block_count = parts->blocks.count;
}

static void get_heartbeat(vonk__reader *in, vonk__notice *notice, vonk__notice_parts *parts)
{
    parts->progress.count = 0;
    for (size_t left = vonk__get_count(in); left > 0 && !in->failed; left--) {
        uint64_t task = vonk__get_uint(in);
        VONK__PUSH(&parts->progress, (vonk__task_progress){task, vonk__get_uint(in)});
    }
    notice->heartbeat.tasks = parts->progress.items;
    notice->heartbeat.task_count = parts->progress.count;
}

void vonk__notice_encode(const vonk__notice *notice, vonk__buf *out)
{
    vonk__put_uint(out, notice->kind);
    vonk__put_uint(out, notice->task);
    vonk__put_uint(out, notice->id);
    put_optional_text(out, notice->text);
    switch (notice->kind) {
    case VONK__NOTE_HELLO:
        vonk__put_text(out, notice->hello.engine_build);
        vonk__put_text(out, notice->hello.program_build);
        break;
    case VONK__NOTE_READY:
        vonk__put_text(out, notice->ready.host);
        vonk__put_text(out, notice->ready.address);
        put_optional_text(out, notice->ready.log_url);
        vonk__put_uint(out, notice->ready.cores);
        break;
    case VONK__NOTE_HEARTBEAT:
        vonk__put_uint(out, notice->heartbeat.task_count);
        for (size_t i = 0; i < notice->heartbeat.task_count; i++) {
            vonk__put_uint(out, notice->heartbeat.tasks[i].task);
            vonk__put_uint(out, notice->heartbeat.tasks[i].records);
        }
        break;
    case VONK__NOTE_REPORT: put_report(out, notice->report); break;
    case VONK__NOTE_BLOCK: put_block(out, &notice->block); break;
    case VONK__NOTE_BARRIER:
    case VONK__NOTE_SYNCED:
    case VONK__NOTE_DYING: break;
    }
}

bool vonk__notice_decode(vonk__reader *in, vonk__notice *notice, vonk__notice_parts *parts)
{
    *notice = (vonk__notice){.kind = (vonk__notice_kind)vonk__get_at_most(in, VONK__NOTE_DYING)};
    notice->task = vonk__get_uint(in);
    notice->id = vonk__get_uint(in);
    notice->text = get_optional_text(in);
    switch (notice->kind) {
    case VONK__NOTE_HELLO:
        notice->hello.engine_build = vonk__get_text(in);
        notice->hello.program_build = vonk__get_text(in);
        break;
    case VONK__NOTE_READY:
        notice->ready.host = vonk__get_text(in);
        notice->ready.address = vonk__get_text(in);
        notice->ready.log_url = get_optional_text(in);
        notice->ready.cores = vonk__get_u32(in);
        break;
    case VONK__NOTE_HEARTBEAT: get_heartbeat(in, notice, parts); break;
    case VONK__NOTE_REPORT:
        get_report(in, parts);
        notice->report = &parts->report;
        break;
    case VONK__NOTE_BLOCK: notice->block = get_block(in); break;
    case VONK__NOTE_DYING: return !in->failed && notice->text != NULL;
    case VONK__NOTE_BARRIER:
    case VONK__NOTE_SYNCED: break;
    }
    return !in->failed;
}

void vonk__notice_parts_free(vonk__notice_parts *parts)
{
    VONK__VEC_FREE(&parts->blocks);
    VONK__VEC_FREE(&parts->progress);
}

uint32_t vonk__message_limit(const vonk__conf *conf)
{
    return (uint32_t)vonk__conf_int(conf, "spark.rpc.message.maxSize");
}

uint64_t vonk__heartbeat_interval_ms(const vonk__conf *conf)
{
    /* Several beats must fit in the timeout, whichever of the two the user has changed. */
    int64_t longest = vonk__conf_int(conf, "spark.network.timeout") / 4;
    int64_t wanted = vonk__conf_int(conf, "spark.executor.heartbeatInterval");
    return VONK__MAX(VONK__MIN(wanted, longest), 1);
}
