#include "data/frame.h"

#ifdef __x86_64__
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

#include "base/map.h"
#include "data/codec.h"
#include "data/packing.h"

enum { HEADER = sizeof(vonk__frame_header) };

static uint64_t checksum_of(const uint8_t *records, uint32_t size, uint32_t count)
{
    return XXH3_64bits_withSeed(records, size, vonk__key2(count, size));
}

size_t vonk__frame_seal(const vonk__type *type, uint8_t *frame, size_t size, size_t count)
{
    if (type->plain) size = vonk__pack(type, frame + HEADER, count);
    vonk__frame_header header = {size, count, checksum_of(frame + HEADER, size, count)};
    memcpy(frame, &header, HEADER);
    memset(frame + HEADER + size, 0, -size % 8);
    return vonk__frame_extent(size);
}

vonk_status vonk__record_too_large(const vonk__type *type, size_t size, vonk_error *err)
{
    return vonk__fail(err, VONK_ELIMIT,
                      "one record of type %s takes %zu bytes, but a record that is shuffled, "
                      "cached or returned must take under 2 GiB",
                      type->text, size);
}

/* Encode records from `*done` on after the frame's header, until the frame is full enough. */
static vonk_status fill_frame(vonk__buf *out, const vonk__type *type, vonk__column records,
                              size_t *done, size_t *size, vonk_error *err)
{
    if (type->plain) {
        size_t count = VONK__MIN(records.count - *done, VONK__FRAME_BYTES / type->size + 1);
        *size = count * type->size;
        memcpy(vonk__buf_reserve(out, HEADER + *size + 8) + HEADER, vonk__cell(records, *done),
               *size);
        *done += count;
        return VONK_OK;
    }
    for (size_t room = 0; *done < records.count && *size < VONK__FRAME_BYTES;) {
        uint8_t *at = vonk__buf_reserve(out, HEADER + *size + room + 8) + HEADER + *size;
        room = out->capacity - out->size - HEADER - *size - 8;
        size_t needed = vonk__encode(type, vonk__cell(records, *done), at, room);
        if (*size + needed > VONK__LARGEST_FRAME) return vonk__record_too_large(type, needed, err);
        if (needed > room) {
            room = needed;
            continue;
        }
        *size += needed;
        *done += 1;
        room = 0;
    }
    return vonk__type_check(type, err);
}

vonk_status vonk__frames_append(vonk__buf *out, const vonk__type *type, vonk__batch records,
                                vonk_error *err)
{
    VONK__ASSERT(out->size % 8 == 0);
    for (size_t done = 0; done < records.count;) {
        size_t first = done, size = 0;
        VONK__TRY(fill_frame(out, type, vonk__records_in(type, records), &done, &size, err));
        out->size += vonk__frame_seal(type, out->data + out->size, size, done - first);
    }
    return VONK_OK;
}

vonk_status vonk__put_records(vonk__buf *out, const vonk__type *type, vonk__batch records,
                              vonk_error *err)
{
    vonk__buf frames = {0};
    vonk_status status = vonk__frames_append(&frames, type, records, err);
    vonk__put_bytes(out, frames.data, frames.size);
    vonk__buf_free(&frames);
    return status;
}

uint64_t vonk__frames_count(vonk__span frames)
{
    uint64_t count = 0;
    vonk__frame_header header;
    for (size_t at = 0; at + HEADER <= frames.size; at += vonk__frame_extent(header.size)) {
        memcpy(&header, frames.data + at, HEADER);
        count += header.count;
    }
    return VONK__MIN(count, frames.size);
}

typedef struct frame_stream {
    vonk__stream stream;
    vonk__source *source; /* NULL when `chunk` is all there is. */
    vonk__chunk chunk;    /* The part not yet read. */
    uint64_t *counter;
    vonk__region joined; /* A frame that was cut or misaligned, put together. */
    vonk__reader frame;  /* The current frame's records that are not yet decoded. */
    size_t records_left;
    vonk__packing packing; /* Has no words unless the frame is packed. */
    vonk__region records;
    size_t decoded;
    vonk__arena arena;
} frame_stream;

static vonk_status report_damage(frame_stream *self, vonk_error *err)
{
    return self->source != NULL ? self->source->damaged(self->source, err) : VONK_ECORRUPT;
}

static vonk_status damaged(frame_stream *self, const char *how, vonk_error *err)
{
    vonk__error_set(err, VONK_ECORRUPT, "%s", how);
    return vonk__failure(report_damage(self, err));
}

static void advance(vonk__chunk *chunk, size_t size)
{
    chunk->data += size;
    chunk->size -= size;
}

/* Copy from the source until `joined` has `size` bytes. It grows only as bytes arrive, so a damaged
 * header cannot ask for much memory. */
static vonk_status join_to(frame_stream *self, size_t have, size_t size, bool *trusted,
                           vonk_error *err)
{
    while (have < size) {
        if (self->chunk.size == 0 && !self->chunk.last)
            VONK__TRY(self->source->next(self->source, &self->chunk, err));
        if (self->chunk.size == 0) return damaged(self, "a frame of records is cut short", err);
        size_t part = VONK__MIN(size - have, self->chunk.size);
        VONK__TRY(vonk__region_need(&self->joined, have + part, have, err));
        memcpy(self->joined.data + have, self->chunk.data, part);
        *trusted &= self->chunk.trusted;
        advance(&self->chunk, part);
        have += part;
    }
    return VONK_OK;
}

static vonk_status find_frame(frame_stream *self, const vonk__frame_header **header, bool *trusted,
                              vonk_error *err)
{
    *header = (const void *)self->chunk.data;
    *trusted = self->chunk.trusted;
    if ((uintptr_t)self->chunk.data % 8 == 0 && self->chunk.size >= HEADER &&
        self->chunk.size >= vonk__frame_extent((*header)->size)) {
        advance(&self->chunk, vonk__frame_extent((*header)->size));
        return VONK_OK;
    }
    VONK__TRY(join_to(self, 0, HEADER, trusted, err));
    *header = (const void *)self->joined.data;
    VONK__TRY(join_to(self, HEADER, vonk__frame_extent((*header)->size), trusted, err));
    *header = (const void *)self->joined.data;
    return VONK_OK;
}

/* Leaves `records_left` at 0 at the end of the source. */
static vonk_status start_frame(frame_stream *self, vonk_error *err)
{
    if (self->frame.left > 0) return damaged(self, "a frame is longer than its records", err);
    if (self->chunk.size == 0 && self->source != NULL)
        VONK__TRY(self->source->next(self->source, &self->chunk, err));
    if (self->chunk.size == 0) return VONK_OK;
    const vonk__frame_header *header;
    bool trusted;
    VONK__TRY(find_frame(self, &header, &trusted, err));
    const uint8_t *records = (const uint8_t *)(header + 1);
    if (!trusted && header->checksum != checksum_of(records, header->size, header->count))
        return damaged(self, "a frame of records does not match its checksum", err);
    const vonk__type *type = self->stream.type;
    bool packed = type->plain && (uint64_t)header->count * type->size != header->size;
    self->packing.words = 0;
    if (header->count == 0 ||
        (packed && !vonk__packing_read(&self->packing, type, (vonk__span){records, header->size},
                                       header->count)))
        return damaged(self, "a frame does not hold the records that it counts", err);
    self->frame = (vonk__reader){records, header->size - self->packing.words, false};
    self->records_left = header->count;
    if (self->counter != NULL) *self->counter += header->count;
    return VONK_OK;
}

static void drop_decoded(frame_stream *self)
{
    const vonk__type *type = self->stream.type;
    vonk__drop(type, (vonk__column){self->records.data, type->size, self->decoded});
    self->decoded = 0;
    vonk__arena_reset(&self->arena);
}

static vonk_status decode_records(frame_stream *self, size_t count, vonk_error *err)
{
    if (self->packing.words > 0) {
        vonk__unpack(&self->packing, self->frame.at, count, self->records.data);
        self->frame.at += count * self->packing.row_size;
        self->frame.left -= count * self->packing.row_size;
        return VONK_OK;
    }
    vonk_status status =
        vonk__decode(self->stream.type, &self->frame, self->records.data, count, &self->arena, err);
    return status == VONK_ECORRUPT ? report_damage(self, err) : status;
}

static vonk_status frames_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    frame_stream *self = (frame_stream *)stream;
    if (!stream->type->plain) drop_decoded(self);
    if (self->records_left == 0) VONK__TRY(start_frame(self, err));
    if (self->records_left == 0) return VONK_OK;
    if (stream->type->plain && self->packing.words == 0) {
        *batch = (vonk__batch){self->frame.at, self->records_left};
        self->frame.left = self->records_left = 0;
        return VONK_OK;
    }
    size_t count = VONK__MIN(self->records_left, vonk__batch_capacity(stream));
    VONK__TRY(vonk__region_need(&self->records, count * stream->type->size, 0, err));
    VONK__TRY(decode_records(self, count, err));
    self->records_left -= self->decoded = count;
    *batch = (vonk__batch){self->records.data, count};
    return VONK_OK;
}

static void frames_close(vonk__stream *stream)
{
    frame_stream *self = (frame_stream *)stream;
    drop_decoded(self);
    if (self->source != NULL) self->source->close(self->source);
    vonk__region_free(&self->joined);
    vonk__region_free(&self->records);
    vonk__arena_free(&self->arena);
    free(self);
}

vonk__stream *vonk__frames_stream(const vonk__type *type, vonk__source *source, uint64_t *counter)
{
    frame_stream *self = VONK__NEW(frame_stream);
    self->stream = (vonk__stream){.type = type, .next = frames_next, .close = frames_close};
    self->source = source;
    self->counter = counter;
    return &self->stream;
}

vonk__stream *vonk__frames_in(const vonk__type *type, vonk__span frames)
{
    vonk__stream *stream = vonk__frames_stream(type, NULL, NULL);
    ((frame_stream *)stream)->chunk = (vonk__chunk){frames.data, frames.size, true, true};
    return stream;
}
