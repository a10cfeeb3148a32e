/* An array of records that owns them, with their views and objects. */
#pragma once

#include "data/stream.h"

/* Set `type`; the rest starts zeroed. */
typedef struct vonk__rows {
    const vonk__type *type;
    size_t count;
    vonk__region records;
    vonk__arena arena;
} vonk__rows;

/* Make room for that many more. */
vonk_status vonk__rows_reserve(vonk__rows *rows, size_t more, vonk_error *err);
vonk_status vonk__rows_add(vonk__rows *rows, vonk__column records, vonk_error *err);
/* Add the rest of a stream, and close it. */
vonk_status vonk__rows_add_stream(vonk__rows *rows, vonk__stream *records, vonk_error *err);
vonk_status vonk__rows_add_frames(vonk__rows *rows, vonk__span frames, vonk_error *err);
/* Leaves it empty, and still of its type. */
void vonk__rows_free(vonk__rows *rows);

static inline vonk__column vonk__rows_column(const vonk__rows *rows)
{
    return (vonk__column){rows->records.data, rows->type->size, rows->count};
}

static inline vonk__batch vonk__rows_batch(const vonk__rows *rows)
{
    return (vonk__batch){rows->records.data, rows->count};
}
