/* The pairs of one key. */
#include "data/frame.h"
#include "data/rows.h"
#include "rdd/picking.h"

typedef struct matcher {
    vonk__stage stage;
    vonk__rows key;
} matcher;

static size_t rows_with_key(const vonk__rows *key, vonk__column pairs, uint32_t *rows)
{
    const vonk__type *type = key->type;
    const void *wanted = key->records.data;
    bool is_word = type->exact && type->size == sizeof(uint64_t);
    size_t count = 0;
    for (size_t i = 0; i < pairs.count; i++) {
        rows[count] = (uint32_t)i;
        count += is_word ? memcmp(wanted, vonk__cell(pairs, i), sizeof(uint64_t)) == 0
                         : vonk__equal(type, wanted, vonk__cell(pairs, i));
    }
    return count;
}

static vonk_status matcher_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    matcher *self = (matcher *)stream;
    for (vonk__batch in; batch->count == 0;) {
        VONK__TRY(vonk__pull(self->stage.input, &in, err));
        if (in.count == 0) break;
        uint32_t rows[VONK__BATCH];
        size_t count = rows_with_key(&self->key, vonk__records_in(stream->type, in), rows);
        VONK__TRY(vonk__hand_on_rows(&self->stage, in, rows, count, batch, err));
    }
    return vonk__type_check(self->key.type, err);
}

static void matcher_close(vonk__stream *stream)
{
    vonk__rows_free(&((matcher *)stream)->key);
    vonk__stage_close(stream);
}

static vonk_status matcher_open(vonk__opening *at, vonk__stream **out, vonk_error *err)
{
    const vonk__type *pair = at->node->type;
    if (vonk__parent_type(at, 0) != pair || !vonk__is_pair(pair)) return vonk__bad_plan(err);
    matcher *self = VONK__NEW(matcher);
    *self = (matcher){{{pair, matcher_next, matcher_close}}, {vonk__key_of(pair)}};
    vonk_status status = vonk__rows_add_frames(&self->key, vonk__get_bytes(&at->params), err);
    if (status == VONK_OK && self->key.count != 1) status = vonk__bad_plan(err);
    if (status == VONK_OK) status = vonk__open_parent(at, 0, &self->stage.input, err);
    if (status != VONK_OK) return matcher_close(&self->stage.stream), status;
    *out = &self->stage.stream;
    return VONK_OK;
}

VONK__OPERATOR(matcher_op, "with key", .open = matcher_open);

vonk_rdd *vonk__rdd_with_key(vonk_rdd *pairs, vonk__origin origin, const void *key)
{
    vonk__rdd_spec spec = {origin, &matcher_op, .type = pairs->type};
    vonk_error err;
    vonk_status status = vonk__rdd_check_pairs(pairs, &err);
    if (status == VONK_OK)
        status = vonk__put_records(&spec.params.bytes, vonk__key_of(pairs->type),
                                   (vonk__batch){key, 1}, &err);
    return vonk__rdd_derive_or_refuse(pairs, &spec, status, &err);
}
