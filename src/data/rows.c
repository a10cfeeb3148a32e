#include "data/rows.h"

#include "data/frame.h"

vonk_status vonk__rows_reserve(vonk__rows *rows, size_t more, vonk_error *err)
{
    size_t used = rows->count * rows->type->size;
    return vonk__region_need(&rows->records, used + more * rows->type->size, used, err);
}

vonk_status vonk__rows_add(vonk__rows *rows, vonk__column records, vonk_error *err)
{
    size_t used = rows->count * rows->type->size;
    VONK__TRY(vonk__rows_reserve(rows, records.count, err));
    VONK__TRY(vonk__copy(rows->type, records, rows->records.data + used, &rows->arena, err));
    rows->count += records.count;
    return VONK_OK;
}

static vonk_status add_batch(void *user, vonk__batch batch, vonk_error *err)
{
    vonk__rows *rows = user;
    return vonk__rows_add(rows, vonk__records_in(rows->type, batch), err);
}

vonk_status vonk__rows_add_stream(vonk__rows *rows, vonk__stream *records, vonk_error *err)
{
    vonk_status status = vonk__drain(records, add_batch, rows, err);
    vonk__stream_close(records);
    return status;
}

vonk_status vonk__rows_add_frames(vonk__rows *rows, vonk__span frames, vonk_error *err)
{
    return vonk__rows_add_stream(rows, vonk__frames_in(rows->type, frames), err);
}

void vonk__rows_free(vonk__rows *rows)
{
    if (rows->count > 0) vonk__drop(rows->type, vonk__rows_column(rows));
    vonk__region_free(&rows->records);
    vonk__arena_free(&rows->arena);
    rows->count = 0;
}
