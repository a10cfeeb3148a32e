#include "data/spool.h"

#include <unistd.h>

#include "base/random.h"
#include "data/codec.h"

enum {
    HEADER = sizeof(vonk__frame_header),
    SMALLEST_FRAME = 256,
    ALL_FRAMES_BYTES = 8 << 20,
    FIRST_PAGE = 4 << 10,
    LARGEST_PAGE = 2 << 20,
    WRITE_BYTES = 256 << 10,
    NO_PIECE = 0, /* Pieces count from 1. */
};

/* A frame in the log. */
typedef struct piece {
    const uint8_t *data; /* NULL if it is in the file. */
    uint64_t offset;
    uint32_t size, next;
} piece;

/* What adding a record touches, apart from the rest of its lane. */
typedef struct cursor {
    uint8_t *at;
    uint32_t room, count;
} cursor;

typedef struct open_lane {
    vonk__lane lane;
    uint32_t last;
} open_lane;

/* Gathers small writes to a file or a blob on disk. */
typedef struct outlet {
    int fd;
    uint64_t offset; /* Where the buffered bytes go. */
    vonk__region buffer;
    size_t buffered;
} outlet;

struct vonk__spool {
    const vonk__type *type;
    const vonk__work *work;
    size_t frame_bytes;
    vonk__region frames;
    cursor *cursors;
    open_lane *lanes;
    VONK__VEC(piece) pieces;
    VONK__VEC(vonk__region) pages;
    size_t page_used;
    outlet file; /* Opened when the budget first refuses a page; all later frames go there. */
};

static vonk_status outlet_flush(outlet *to, vonk_error *err)
{
    if (to->buffered == 0) return VONK_OK;
    VONK__TRY(vonk__scratch_write(to->fd, to->buffer.data, to->buffered, to->offset, err));
    to->offset += to->buffered;
    to->buffered = 0;
    return VONK_OK;
}

/* Where the caller must put the next `size` bytes. */
static vonk_status outlet_claim(outlet *to, size_t size, uint8_t **at, vonk_error *err)
{
    if (to->buffer.data == NULL || to->buffered + size > to->buffer.size) {
        VONK__TRY(outlet_flush(to, err));
        VONK__TRY(vonk__region_need(&to->buffer, VONK__MAX(size, WRITE_BYTES), 0, err));
    }
    VONK__ASSERT(to->buffer.data != NULL);
    *at = to->buffer.data + to->buffered;
    to->buffered += size;
    return VONK_OK;
}

static uint8_t *frame_of(const vonk__spool *spool, uint32_t lane)
{
    return spool->frames.data + lane * spool->frame_bytes;
}

static void rewind_lane(vonk__spool *spool, uint32_t lane)
{
    spool->cursors[lane] = (cursor){frame_of(spool, lane) + HEADER, spool->frame_bytes - HEADER, 0};
}

vonk_status vonk__spool_create(const vonk__type *type, uint32_t lanes, const vonk__work *work,
                               vonk__spool **out, vonk_error *err)
{
    *out = NULL;
    size_t share = VONK__MIN(work->limit / 4, ALL_FRAMES_BYTES) / lanes;
    /* An odd number of cache lines apart, so that the lanes do not all meet in one cache set. */
    size_t frame_bytes = VONK__MAX(VONK__MIN(share, VONK__FRAME_BYTES), SMALLEST_FRAME);
    frame_bytes = ((frame_bytes / 64 - 1) | 1) * 64;
    vonk__region frames;
    VONK__TRY(vonk__region_alloc(&frames, lanes * frame_bytes, VONK__WORK, err));
    vonk__spool *spool = VONK__NEW(vonk__spool);
    *spool = (vonk__spool){.type = type,
                           .work = work,
                           .frame_bytes = frame_bytes,
                           .frames = frames,
                           .cursors = vonk__alloc(lanes, sizeof(cursor)),
                           .lanes = vonk__alloc(lanes, sizeof(open_lane)),
                           .file = {.fd = -1}};
    VONK__PUSH(&spool->pieces, (piece){0});
    for (uint32_t lane = 0; lane < lanes; lane++)
        rewind_lane(spool, lane);
    *out = spool;
    return VONK_OK;
}

void vonk__spool_free(vonk__spool *spool)
{
    if (spool == NULL) return;
    if (spool->file.fd >= 0) close(spool->file.fd);
    VONK__EACH (page, &spool->pages)
        vonk__region_free(page);
    vonk__region_free(&spool->file.buffer);
    vonk__region_free(&spool->frames);
    free(spool->pages.items);
    free(spool->pieces.items);
    free(spool->cursors);
    free(spool->lanes);
    free(spool);
}

/* Room for `size` bytes of the log in memory, or NULL once the budget has refused. */
static uint8_t *hold(vonk__spool *spool, size_t size)
{
    if (spool->file.fd >= 0) return NULL;
    size_t page_size = spool->pages.count > 0 ? VONK__LAST(&spool->pages).size : 0;
    if (spool->page_used + size > page_size) {
        size_t usual = VONK__MIN(VONK__MAX(8 * page_size, FIRST_PAGE), LARGEST_PAGE);
        vonk__region page;
        if (vonk__region_alloc(&page, VONK__MAX(size, usual), VONK__HOLD, NULL) != VONK_OK)
            return NULL;
        VONK__PUSH(&spool->pages, page);
        spool->page_used = 0;
    }
    spool->page_used += size;
    return VONK__LAST(&spool->pages).data + spool->page_used - size;
}

static vonk_status log_frame(vonk__spool *spool, uint32_t lane, uint8_t *frame, size_t size,
                             size_t count, vonk_error *err)
{
    size_t extent = vonk__frame_seal(spool->type, frame, size, count);
    uint8_t *at = hold(spool, extent);
    piece added = {at, spool->file.offset + spool->file.buffered, extent, NO_PIECE};
    if (at == NULL) {
        if (spool->file.fd < 0) VONK__TRY(vonk__scratch_open(&spool->file.fd, err));
        VONK__TRY(outlet_claim(&spool->file, extent, &at, err));
        spool->work->metrics->spill_bytes += extent;
    }
    memcpy(at, frame, extent);

    open_lane *open = &spool->lanes[lane];
    uint32_t number = spool->pieces.count;
    VONK__PUSH(&spool->pieces, added);
    *(open->last == NO_PIECE ? &open->lane.first : &spool->pieces.items[open->last].next) = number;
    open->last = number;
    open->lane.records += count;
    open->lane.bytes += extent;
    open->lane.checksum =
        vonk__mix64(open->lane.checksum + ((vonk__frame_header *)frame)->checksum);
    return VONK_OK;
}

static vonk_status seal_lane(vonk__spool *spool, uint32_t lane, vonk_error *err)
{
    cursor full = spool->cursors[lane];
    if (full.count == 0) return VONK_OK;
    rewind_lane(spool, lane);
    uint8_t *frame = frame_of(spool, lane);
    return log_frame(spool, lane, frame, (size_t)(full.at - frame) - HEADER, full.count, err);
}

/* A record that is larger than a lane's buffer gets a frame to itself. */
static vonk_status add_alone(vonk__spool *spool, uint32_t lane, const void *record, size_t size,
                             vonk_error *err)
{
    VONK__ASSERT(size > 0);
    vonk__region frame = {0};
    vonk_status status = VONK_OK;
    for (size_t room = 0; status == VONK_OK && size > room;) {
        room = size;
        status = size > VONK__LARGEST_FRAME
                     ? vonk__record_too_large(spool->type, size, err)
                     : vonk__region_grow(&frame, vonk__frame_extent(room), 0, err);
        if (status == VONK_OK) size = vonk__encode(spool->type, record, frame.data + HEADER, room);
    }
    if (status == VONK_OK) status = log_frame(spool, lane, frame.data, size, 1, err);
    vonk__region_free(&frame);
    return status;
}

VONK__INLINE void move_cursor(cursor *to, size_t size)
{
    *to = (cursor){to->at + size, to->room - size, to->count + 1};
}

static vonk_status add_to_full_lane(vonk__spool *spool, uint32_t lane, const void *record,
                                    vonk_error *err)
{
    VONK__TRY(seal_lane(spool, lane, err));
    cursor *to = &spool->cursors[lane];
    size_t size = vonk__encode(spool->type, record, to->at, to->room);
    if (size > to->room) return add_alone(spool, lane, record, size, err);
    move_cursor(to, size);
    return VONK_OK;
}

/* `plain_size` is the size of a plain record, or 0 for records that need encoding. */
VONK__INLINE vonk_status add_records(vonk__spool *spool, vonk__column records,
                                     const uint32_t *lanes, size_t plain_size, vonk_error *err)
{
    cursor *cursors = spool->cursors;
    const vonk__type *type = spool->type;
    for (size_t i = 0; i < records.count; i++) {
        const void *record = vonk__cell(records, i);
        uint32_t lane = lanes[i];
        cursor to = cursors[lane];
        size_t size = plain_size > 0 ? plain_size : vonk__encode(type, record, to.at, to.room);
        if (VONK__UNLIKELY(size > to.room)) {
            VONK__TRY(add_to_full_lane(spool, lane, record, err));
            continue;
        }
        if (plain_size > 0) memcpy(to.at, record, plain_size);
        move_cursor(&to, size);
        cursors[lane] = to;
    }
    return VONK_OK;
}

/* Plain records that all go to one lane, as those of a cache or of sorted input do. */
static vonk_status add_together(vonk__spool *spool, vonk__column records, uint32_t lane,
                                vonk_error *err)
{
    cursor *to = &spool->cursors[lane];
    for (size_t done = 0; done < records.count;) {
        size_t count = VONK__MIN(records.count - done, to->room / records.stride);
        size_t size = count * records.stride;
        memcpy(to->at, vonk__cell(records, done), size);
        *to = (cursor){to->at + size, to->room - size, to->count + count};
        done += count;
        if (done < records.count)
            VONK__TRY(add_to_full_lane(spool, lane, vonk__cell(records, done++), err));
    }
    return VONK_OK;
}

vonk_status vonk__spool_add(vonk__spool *spool, vonk__batch records, const uint32_t *lanes,
                            vonk_error *err)
{
    static const uint32_t first_lane[VONK__BATCH];
    VONK__ASSERT(records.count <= VONK__BATCH);
    if (lanes == NULL) lanes = first_lane;
    vonk__column column = vonk__records_in(spool->type, records);
    if (records.count == 0) return VONK_OK;
    if (spool->type->plain && memcmp(lanes, lanes + 1, (records.count - 1) * sizeof *lanes) == 0)
        return add_together(spool, column, lanes[0], err);
    vonk_status status;
    if (spool->type->plain)
        VONK__WITH_SIZE(size, column.stride, status = add_records(spool, column, lanes, size, err));
    else
        status = add_records(spool, column, lanes, 0, err);
    return status != VONK_OK ? status : vonk__type_check(spool->type, err);
}

static vonk_status add_to_first_lane(void *spool, vonk__batch batch, vonk_error *err)
{
    return vonk__spool_add(spool, batch, NULL, err);
}

vonk_status vonk__spool_add_all(vonk__spool *spool, vonk__stream *records, vonk_error *err)
{
    return vonk__drain(records, add_to_first_lane, spool, err);
}

vonk_status vonk__spool_finish(vonk__spool *spool, uint32_t lane, vonk__lane *out, vonk_error *err)
{
    VONK__TRY(seal_lane(spool, lane, err));
    *out = spool->lanes[lane].lane;
    spool->lanes[lane] = (open_lane){0};
    return VONK_OK;
}

static vonk_status read_piece(vonk__spool *spool, const piece *from, uint8_t *out, vonk_error *err)
{
    if (from->data != NULL) return memcpy(out, from->data, from->size), VONK_OK;
    VONK__TRY(outlet_flush(&spool->file, err));
    return vonk__scratch_read(spool->file.fd, out, from->size, from->offset, err);
}

static vonk_status export_lane(vonk__spool *spool, const vonk__lane *lane, vonk__blob *blob,
                               outlet *to, vonk_error *err)
{
    for (uint32_t at = lane->first; at != NO_PIECE; at = spool->pieces.items[at].next) {
        const piece *from = &spool->pieces.items[at];
        uint8_t *out;
        if (blob->data == NULL) {
            VONK__TRY(outlet_claim(to, from->size, &out, err));
        } else {
            out = blob->data + to->offset;
            to->offset += from->size;
        }
        VONK__TRY(read_piece(spool, from, out, err));
    }
    return VONK_OK;
}

vonk_status vonk__spool_export(vonk__spool *spool, const vonk__lane *lanes, size_t count,
                               vonk__blob *blob, vonk_error *err)
{
    outlet to = {.fd = blob->fd, .offset = blob->data == NULL ? blob->offset : 0};
    vonk_status status = VONK_OK;
    for (size_t i = 0; status == VONK_OK && i < count; i++)
        status = export_lane(spool, &lanes[i], blob, &to, err);
    if (status == VONK_OK) status = outlet_flush(&to, err);
    vonk__region_free(&to.buffer);
    return status;
}

typedef struct lane_source {
    vonk__source source;
    vonk__spool *spool;
    uint32_t next;
    vonk__region buffer;
} lane_source;

static vonk_status lane_next(vonk__source *source, vonk__chunk *chunk, vonk_error *err)
{
    lane_source *self = (lane_source *)source;
    piece from = self->spool->pieces.items[self->next];
    self->next = from.next;
    *chunk = (vonk__chunk){from.data, from.size, from.data != NULL, true};
    if (from.data != NULL || from.size == 0) return VONK_OK;
    VONK__TRY(vonk__region_need(&self->buffer, from.size, 0, err));
    chunk->data = self->buffer.data;
    return read_piece(self->spool, &from, self->buffer.data, err);
}

static void lane_close(vonk__source *source)
{
    vonk__region_free(&((lane_source *)source)->buffer);
    free(source);
}

vonk__stream *vonk__spool_read(vonk__spool *spool, const vonk__lane *lane)
{
    lane_source *self = VONK__NEW(lane_source);
    *self = (lane_source){{lane_next, vonk__scratch_damaged, lane_close}, spool, lane->first, {0}};
    vonk__stream *stream = vonk__frames_stream(spool->type, &self->source, NULL);
    stream->killed = spool->work->killed;
    stream->expected = lane->records;
    return stream;
}
