/* One stream walks a partition's splits, and a function for each format turns the open split into
 * batches. Records are views of the read buffer, so nothing is copied after the read. */
#include "rdd/file_streams.h"

#include <inttypes.h>

#include "fs/lines.h"
#include "rdd/object_file.h"

enum { READ_BYTES = 256 << 10 };

_Static_assert(sizeof(vonk__line) == sizeof(vonk_str), "lines are handed on as strings");

typedef struct file_stream file_stream;
/* Yields no records once the split is done. */
typedef vonk_status split_reader(file_stream *self, vonk__batch *batch, vonk_error *err);

struct file_stream {
    vonk__stream stream;
    vonk_task *task;
    vonk__file_format format;
    uint64_t record_size;
    vonk__reader splits; /* Those not yet opened. */

    /* The open split. */
    vonk__input *input;
    char *url;
    uint64_t file_size, at, end, counted_bytes;
    vonk__lines *lines;
    vonk__stream *objects;
    bool done;

    vonk__region buffer;
    vonk__line views[VONK__BATCH];
};

void vonk__file_partition_describe(const vonk__split_plan *plan, uint32_t partition, vonk__buf *out)
{
    const vonk__split_group *group = &plan->partitions.items[partition];
    for (uint32_t i = group->first; i < group->first + group->count; i++) {
        const vonk__file_split *split = &plan->splits.items[i];
        vonk__put_uint(out, split->start);
        vonk__put_uint(out, split->end);
        vonk__file_encode(&plan->files.items[split->file], out);
    }
}

static vonk_status read_lines(file_stream *self, vonk__batch *batch, vonk_error *err)
{
    batch->records = self->views;
    return vonk__lines_next(self->lines, self->views, vonk__batch_capacity(&self->stream),
                            &batch->count, err);
}

static vonk_status read_whole(file_stream *self, vonk__batch *batch, vonk_error *err)
{
    if (self->done) return VONK_OK;
    size_t size = 0;
    /* One byte more than the file holds, so that the first short read shows its end. */
    for (size_t room = self->file_size + 1; !self->done; room = size) {
        size_t got = 0;
        VONK__TRY(vonk__task_check(self->task, err));
        vonk_status status =
            vonk__region_need(&self->buffer, size + room + VONK__LINE_SLACK, size, err);
        if (status != VONK_OK) return vonk__wrap(err, status, "read all of %s", self->input->name);
        VONK__TRY(vonk__input_fill(self->input, self->buffer.data + size, room, &got, err));
        size += got;
        self->done = got < room;
    }
    self->views[0] = (vonk__line){self->url, strlen(self->url)};
    self->views[1] = (vonk__line){(const char *)self->buffer.data, size};
    if (self->format == VONK__WHOLE_TEXT)
        VONK__TRY(vonk__text_skip_mark(&self->views[1], self->input->name, err));
    *batch = (vonk__batch){self->views, 1};
    return VONK_OK;
}

static vonk_status read_fixed(file_stream *self, vonk__batch *batch, vonk_error *err)
{
    if (self->at >= self->end) return VONK_OK;
    size_t size = self->record_size, got = 0;
    size_t count = VONK__MIN(vonk__batch_capacity(&self->stream), READ_BYTES / size + 1);
    size_t wanted = VONK__MIN(count * size, self->end - self->at);
    VONK__TRY(vonk__region_need(&self->buffer, wanted + VONK__LINE_SLACK, 0, err));
    VONK__TRY(vonk__input_fill(self->input, self->buffer.data, wanted, &got, err));
    self->at += got;
    if (got % size != 0)
        return vonk__fail(err, VONK_ECORRUPT,
                          "%s holds %" PRIu64
                          " bytes, which is not a whole number of %zu-byte records",
                          self->input->name, self->at, size);
    *batch = (vonk__batch){self->views, got / size};
    for (size_t i = 0; i < batch->count; i++)
        self->views[i] = (vonk__line){(const char *)self->buffer.data + i * size, size};
    return VONK_OK;
}

static vonk_status read_objects(file_stream *self, vonk__batch *batch, vonk_error *err)
{
    self->objects->most = self->stream.most;
    return vonk__pull(self->objects, batch, err);
}

static vonk_status open_input(file_stream *self, const vonk__file *file, vonk_error *err)
{
    self->url = vonk__fs_url(file->fs, file->path);
    self->file_size = file->info.size;
    if (self->format == VONK__WHOLE_BINARY || self->format == VONK__OBJECTS)
        return file->fs->ops->open(file->fs, file->path, &file->info, 0, self->end, &self->input,
                                   err);
    VONK__TRY(vonk__split_open(file, self->at, self->end, &self->input, err));
    /* A compressed file is longer than it was listed. */
    if (self->end == file->info.size) self->end = UINT64_MAX;
    return VONK_OK;
}

static vonk_status open_split(file_stream *self, vonk_error *err)
{
    self->at = vonk__get_uint(&self->splits);
    self->end = vonk__get_uint(&self->splits);
    vonk__file file;
    VONK__TRY(vonk__file_decode(self->task->settings, &self->splits, &file, err));
    vonk_status status = open_input(self, &file, err);
    free(file.path);
    VONK__TRY(status);
    if (self->format == VONK__OBJECTS)
        return vonk__object_file_read(self->input, self->file_size, self->stream.type,
                                      &self->objects, err);
    if (self->format != VONK__TEXT_LINES) return VONK_OK;
    self->lines = vonk__lines_open(self->input, self->at, self->end);
    const char *delimiter = vonk__conf_text(self->task->settings, VONK__LINE_DELIMITER);
    if (delimiter != NULL) vonk__lines_set_delimiter(self->lines, delimiter);
    return VONK_OK;
}

static void close_split(file_stream *self)
{
    vonk__lines_close(self->lines);
    vonk__stream_close(self->objects);
    vonk__input_close(self->input);
    free(self->url);
    self->lines = NULL;
    self->objects = NULL;
    self->input = NULL;
    self->url = NULL;
    self->counted_bytes = 0;
    self->done = false;
}

static void count(file_stream *self, size_t records)
{
    vonk__metrics *metrics = &self->task->metrics;
    metrics->input_records += records;
    metrics->input_bytes += self->input->stored_bytes - self->counted_bytes;
    self->counted_bytes = self->input->stored_bytes;
    atomic_fetch_add_explicit(&self->task->progress, records, memory_order_relaxed);
}

static vonk_status file_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    static split_reader *const readers[] = {
        [VONK__TEXT_LINES] = read_lines,   [VONK__WHOLE_TEXT] = read_whole,
        [VONK__WHOLE_BINARY] = read_whole, [VONK__FIXED_RECORDS] = read_fixed,
        [VONK__OBJECTS] = read_objects,
    };
    file_stream *self = (file_stream *)stream;
    *batch = (vonk__batch){0};
    while (self->input != NULL || self->splits.left > 0) {
        if (self->input == NULL) VONK__TRY(open_split(self, err));
        VONK__TRY(readers[self->format](self, batch, err));
        count(self, batch->count);
        if (batch->count > 0) break;
        close_split(self);
    }
    return VONK_OK;
}

static void file_close(vonk__stream *stream)
{
    file_stream *self = (file_stream *)stream;
    if (self->input != NULL && self->task->unfinished_input == NULL)
        self->task->unfinished_input = vonk__strdup(self->input->name);
    close_split(self);
    vonk__region_free(&self->buffer);
    free(self);
}

vonk__stream *vonk__file_stream(vonk__file_format format, const vonk__type *type,
                                uint64_t record_size, vonk__span description, vonk_task *task)
{
    file_stream *self = VONK__NEW(file_stream);
    self->stream = (vonk__stream){
        .type = type, .next = file_next, .close = file_close, .killed = &task->killed};
    self->task = task;
    self->format = format;
    self->record_size = record_size;
    self->splits = vonk__reader_of(description);
    return &self->stream;
}
