/* Columns fill fields in order. A value that its field cannot hold exactly is an error, except that
 * a decimal or a large integer may round to a float. */
#include "rdd/sql_rows.h"

#include <errno.h>
#include <float.h>
#include <math.h>

#include "base/text.h"

enum { BATCH_BYTES = 1 << 20 };

typedef struct rows {
    vonk__stream stream;
    vonk__cursor *cursor;
    vonk_task *task;
    const vonk__sql_columns *columns;
    bool untyped;
    vonk__region records;
    vonk__arena arena;
    bool ended;
    vonk_error failure; /* Held back until the rows before it have been handed on. */
} rows;

static size_t field_count(const vonk__type *type)
{
    return type->kind == VONK_KIND_STRUCT ? type->length : 1;
}

static vonk__field field_at(const vonk__type *type, size_t index)
{
    return type->kind == VONK_KIND_STRUCT ? type->fields[index] : (vonk__field){type, 0};
}

vonk_status vonk__sql_check_type(const vonk__type *type, vonk_error *err)
{
    if (type == VONK__TYPE(vonk_sql_row)) return VONK_OK;
    for (size_t i = 0; i < field_count(type); i++) {
        const vonk__type *field = field_at(type, i).type;
        if (field->kind == VONK_KIND_OPTIONAL) field = field->item.type;
        if (field->kind > VONK_KIND_BYTES)
            return vonk__fail(
                err, VONK_ETYPE,
                "a column cannot be read as %s: use numbers, bool, vonk_str, vonk_bytes "
                "and optionals of them, or vonk_sql_row",
                field->text);
    }
    return VONK_OK;
}

/* Decimals such as 12.00 are whole numbers too. */
static bool store_integer(const vonk__type *type, const char *text, void *out)
{
    char *end = NULL;
    errno = 0;
    bool negative = text[0] == '-';
    __int128 number =
        negative ? (__int128)strtoll(text, &end, 10) : (__int128)strtoull(text, &end, 10);
    if (errno != 0 || end == text || (!negative && (text[0] < '0' || text[0] > '9'))) return false;
    if (*end == '.') end += 1 + strspn(end + 1, "0");
    int bits =
        type->kind == VONK_KIND_BOOL ? 1 : 8 * (int)type->size - (type->kind == VONK_KIND_INT);
    __int128 limit = (__int128)1 << bits;
    if (*end != '\0' || number >= limit || number < (type->kind == VONK_KIND_INT ? -limit : 0))
        return false;
    memcpy(out, &number, type->size);
    return true;
}

static bool store_float(const vonk__type *type, const vonk_sql_value *value, void *out)
{
    double number = value->real;
    if (value->text.data != NULL) {
        char *end = NULL;
        errno = 0;
        number = vonk__read_number(value->text.data, &end);
        if (end == value->text.data || *end != '\0' || (errno != 0 && isinf(number))) return false;
    }
    if (type->size == sizeof(double))
        *(double *)out = number;
    else if (!isfinite(number) || fabs(number) <= FLT_MAX)
        *(float *)out = (float)number;
    else
        return false;
    return true;
}

static bool store(const vonk__type *type, const vonk_sql_value *value, void *out)
{
    if (type->kind == VONK_KIND_FLOAT) return store_float(type, value, out);
    if (!vonk__is_string(type)) return store_integer(type, value->text.data, out);
    *(vonk_str *)out = value->text;
    return true;
}

static vonk_status read_field(rows *self, size_t column, const vonk__type *type, uint8_t *out,
                              vonk_error *err)
{
    const char *name = self->columns->items[column].name;
    bool optional = type->kind == VONK_KIND_OPTIONAL;
    vonk__field field = optional ? type->item : (vonk__field){type, 0};
    vonk_sql_value value;
    VONK__TRY(vonk__cursor_cell(self->cursor, column, field.type->kind != VONK_KIND_FLOAT,
                                &self->arena, &value, err));
    if (value.kind == VONK_SQL_NULL)
        return optional
                   ? VONK_OK
                   : vonk__fail(err, VONK_ETYPE,
                                "column %zu (%s) holds a NULL: give its field a VONK_OPTIONAL type",
                                column + 1, name);
    if (optional) *out = true;
    if (store(field.type, &value, out + field.offset)) return VONK_OK;
    return vonk__fail(err, VONK_ETYPE,
                      "column %zu (%s) holds a value that does not fit a field of type %s",
                      column + 1, name, field.type->text);
}

static vonk_status read_untyped(rows *self, vonk_sql_row *row, vonk_error *err)
{
    size_t count = self->columns->count;
    vonk_sql_value *values =
        vonk__arena_alloc(&self->arena, count * sizeof *values, _Alignof(vonk_sql_value), err);
    if (values == NULL) return VONK_ENOMEM;
    for (size_t i = 0; i < count; i++)
        VONK__TRY(vonk__cursor_cell(self->cursor, i, false, &self->arena, &values[i], err));
    *row = (vonk_sql_row){values, count};
    return VONK_OK;
}

static vonk_status read_row(rows *self, uint8_t *record, vonk_error *err)
{
    bool found = false;
    VONK__TRY(vonk__cursor_next(self->cursor, &found, err));
    self->ended = !found;
    if (!found) return VONK_OK;
    if (self->untyped) return read_untyped(self, (vonk_sql_row *)record, err);
    const vonk__type *type = self->stream.type;
    memset(record, 0, type->size);
    for (size_t i = 0; i < self->columns->count; i++)
        VONK__TRY(
            read_field(self, i, field_at(type, i).type, record + field_at(type, i).offset, err));
    return VONK_OK;
}

static vonk_status rows_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    rows *self = (rows *)stream;
    size_t capacity = vonk__batch_capacity(stream), size = stream->type->size;
    VONK__TRY(vonk__region_need(&self->records, capacity * size, 0, err));
    vonk__arena_reset(&self->arena);
    *batch = (vonk__batch){self->records.data, 0};
    while (!self->ended && batch->count < capacity && self->arena.bytes < BATCH_BYTES) {
        if (read_row(self, self->records.data + batch->count * size, &self->failure) != VONK_OK)
            self->ended = true;
        batch->count += !self->ended;
    }
    self->task->metrics.input_records += batch->count;
    atomic_fetch_add_explicit(&self->task->progress, batch->count, memory_order_relaxed);
    if (batch->count > 0 || self->failure.status == VONK_OK) return VONK_OK;
    return vonk__fail(err, self->failure.status, "%s", self->failure.message);
}

static void rows_close(vonk__stream *stream)
{
    rows *self = (rows *)stream;
    vonk__cursor_close(self->cursor);
    vonk__region_free(&self->records);
    vonk__arena_free(&self->arena);
    free(self);
}

vonk_status vonk__sql_rows(vonk__cursor *cursor, const vonk__type *type, vonk_task *task,
                           vonk__stream **out, vonk_error *err)
{
    size_t columns = vonk__cursor_columns(cursor)->count;
    bool untyped = type == VONK__TYPE(vonk_sql_row);
    if (!untyped && columns != field_count(type)) {
        vonk__cursor_close(cursor);
        return vonk__fail(err, VONK_ETYPE,
                          "the query gives %zu columns, but the record type %s takes %zu", columns,
                          type->text, field_count(type));
    }
    rows *self = VONK__NEW(rows);
    self->stream = (vonk__stream){
        .type = type, .next = rows_next, .close = rows_close, .killed = &task->killed};
    self->cursor = cursor;
    self->task = task;
    self->columns = vonk__cursor_columns(cursor);
    self->untyped = untyped;
    *out = &self->stream;
    return VONK_OK;
}
