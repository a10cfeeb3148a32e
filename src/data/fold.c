/* Folding a whole stream into one accumulator. */
#include "data/aggregate.h"

typedef struct fold {
    vonk__stream stream;
    vonk__stream *input;
    vonk__folder *folder;
    bool partials, started, done;
    vonk__region total;
    vonk__arena arena;
} fold;

static vonk_status fold_batch(void *user, vonk__batch batch, vonk_error *err)
{
    static const uint32_t first_ids[VONK__BATCH + 1] = {VONK__NEW_KEY};
    fold *self = user;
    const vonk__type *type = self->stream.type;
    /* A folder copies the accumulator's views anew, so the old ones can go with their arena. */
    vonk__arena old = {0};
    if (type->foreign == NULL) {
        old = self->arena;
        self->arena = (vonk__arena){0};
    }
    vonk__fold_rows rows = {vonk__records_in(self->input->type, batch),
                            first_ids + self->started,
                            {self->total.data, 0, 1},
                            &self->arena,
                            !self->started};
    self->started = true;
    vonk__folder *folder = self->folder;
    vonk_status status = (self->partials ? folder->merge : folder->add)(folder, &rows, err);
    vonk__arena_free(&old);
    return status;
}

static vonk_status fold_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    fold *self = (fold *)stream;
    if (self->done) return VONK_OK;
    self->done = true;
    VONK__TRY(vonk__region_alloc(&self->total, stream->type->size, VONK__WORK, err));
    memset(self->total.data, 0, stream->type->size);
    VONK__TRY(vonk__drain(self->input, fold_batch, self, err));
    *batch = (vonk__batch){self->total.data, self->started};
    return VONK_OK;
}

static void fold_close(vonk__stream *stream)
{
    fold *self = (fold *)stream;
    vonk__drop(stream->type, (vonk__column){self->total.data, stream->type->size, self->started});
    vonk__region_free(&self->total);
    vonk__arena_free(&self->arena);
    vonk__stream_close(self->input);
    self->folder->close(self->folder);
    free(self);
}

vonk__stream *vonk__fold(vonk__stream *input, bool partials, vonk__folder *folder)
{
    fold *self = VONK__NEW(fold);
    *self = (fold){{folder->accumulator, fold_next, fold_close}, input, folder, partials};
    return &self->stream;
}
