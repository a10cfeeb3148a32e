#include "rdd/object_file.h"

#include <inttypes.h>

#include "data/frame.h"

#define OPENING "VONK-OBJ"
#define CLOSING "VONK-END"

/* Version 2 may have packed frames. */
enum { VERSION = 2, MAGIC_BYTES = 8, PIECE_BYTES = 256 << 10 };

typedef struct header {
    char magic[MAGIC_BYTES];
    uint32_t version, description_size;
} header;

typedef struct trailer {
    char magic[MAGIC_BYTES];
    uint64_t records;
} trailer;

typedef struct writer {
    const vonk__type *type;
    vonk__output *output;
    vonk__buf pending;
    uint64_t records;
} writer;

static vonk_status flush(writer *w, vonk_error *err)
{
    size_t size = w->pending.size;
    w->pending.size = 0;
    return w->output->write(w->output, w->pending.data, size, err);
}

static vonk_status take(void *user, vonk__batch batch, vonk_error *err)
{
    writer *w = user;
    VONK__TRY(vonk__frames_append(&w->pending, w->type, batch, err));
    w->records += batch.count;
    return w->pending.size >= PIECE_BYTES ? flush(w, err) : VONK_OK;
}

vonk_status vonk__object_file_write(vonk__stream *records, vonk__output *output, uint64_t *count,
                                    vonk_error *err)
{
    writer w = {.type = records->type, .output = output};
    vonk__span description = w.type->description;
    vonk__buf_append(&w.pending, &(header){OPENING, VERSION, description.size}, sizeof(header));
    vonk__buf_append(&w.pending, description.data, description.size);
    vonk__buf_append(&w.pending, &(uint64_t){0}, -description.size % 8);
    vonk_status status = vonk__drain(records, take, &w, err);
    vonk__buf_append(&w.pending, &(trailer){CLOSING, w.records}, sizeof(trailer));
    if (status == VONK_OK) status = flush(&w, err);
    vonk__buf_free(&w.pending);
    *count += w.records;
    return status;
}

/* The frames of a file, as a source. */
typedef struct reader {
    vonk__source source;
    vonk__input *input;
    uint64_t left; /* Before the trailer. */
    uint64_t records;
    bool ended;
    vonk__region buffer;
} reader;

static vonk_status reader_damaged(vonk__source *source, vonk_error *err)
{
    return vonk__wrap(err, VONK_ECORRUPT, "the object file %s is damaged",
                      ((reader *)source)->input->name);
}

static vonk_status damaged(reader *r, const char *how, vonk_error *err)
{
    vonk__error_set(err, VONK_ECORRUPT, "%s", how);
    return vonk__failure(reader_damaged(&r->source, err));
}

static vonk_status read_trailer(reader *r, vonk_error *err)
{
    trailer end = {0};
    size_t got = 0;
    VONK__TRY(vonk__input_fill(r->input, &end, sizeof end, &got, err));
    r->ended = true;
    if (memcmp(end.magic, CLOSING, MAGIC_BYTES) != 0) return damaged(r, "it is cut short", err);
    return end.records == r->records ? VONK_OK : damaged(r, "records are missing", err);
}

static vonk_status read_piece(reader *r, size_t size, vonk_error *err)
{
    if (size > r->left) return damaged(r, "it is cut short", err);
    size_t got = 0;
    VONK__TRY(vonk__region_need(&r->buffer, size, 0, err));
    VONK__TRY(vonk__input_fill(r->input, r->buffer.data, size, &got, err));
    r->left -= size;
    return got == size ? VONK_OK : damaged(r, "it is cut short", err);
}

static vonk_status reader_next(vonk__source *source, vonk__chunk *chunk, vonk_error *err)
{
    reader *r = (reader *)source;
    *chunk = (vonk__chunk){.last = true};
    if (r->left == 0) return r->ended ? VONK_OK : read_trailer(r, err);
    size_t size = VONK__MIN(r->left, PIECE_BYTES);
    VONK__TRY(read_piece(r, size, err));
    *chunk = (vonk__chunk){.data = r->buffer.data, .size = size, .last = r->left == 0};
    return VONK_OK;
}

static void reader_close(vonk__source *source)
{
    vonk__region_free(&((reader *)source)->buffer);
    free(source);
}

static vonk_status check_type(reader *r, vonk__span saved, const vonk__type *type, vonk_error *err)
{
    if (saved.size == type->description.size &&
        memcmp(saved.data, type->description.data, saved.size) == 0)
        return VONK_OK;
    vonk__reader in = vonk__reader_of(saved);
    const vonk__type *found = vonk__get_type(&in);
    return vonk__fail(err, VONK_ETYPE, "%s holds records of %s, not of %s", r->input->name,
                      in.failed ? "another language, or a damaged type" : found->text, type->text);
}

static vonk_status read_header(reader *r, uint64_t size, const vonk__type *type, vonk_error *err)
{
    header start = {0};
    size_t got = 0;
    VONK__TRY(vonk__input_fill(r->input, &start, sizeof start, &got, err));
    if (memcmp(start.magic, OPENING, MAGIC_BYTES) != 0)
        return vonk__fail(err, VONK_ECORRUPT, "%s is not one of Vonk's object files%s",
                          r->input->name,
                          memcmp(start.magic, "SEQ", 3) == 0 ? "; Spark's cannot be read" : "");
    if (size < sizeof(header) + sizeof(trailer)) return damaged(r, "it is cut short", err);
    if (start.version == 0 || start.version > VERSION)
        return vonk__fail(err, VONK_EINVAL,
                          "%s has format version %" PRIu32 ", and this Vonk reads up to %d",
                          r->input->name, start.version, VERSION);
    r->left = size - sizeof(header) - sizeof(trailer);
    VONK__TRY(read_piece(r, ((size_t)start.description_size + 7) / 8 * 8, err));
    return check_type(r, (vonk__span){r->buffer.data, start.description_size}, type, err);
}

vonk_status vonk__object_file_read(vonk__input *input, uint64_t size, const vonk__type *type,
                                   vonk__stream **out, vonk_error *err)
{
    reader *r = VONK__NEW(reader);
    *r = (reader){.source = {reader_next, reader_damaged, reader_close}, .input = input};
    vonk_status status = read_header(r, size, type, err);
    *out = status == VONK_OK ? vonk__frames_stream(type, &r->source, &r->records) : NULL;
    if (status != VONK_OK) reader_close(&r->source);
    return status;
}
