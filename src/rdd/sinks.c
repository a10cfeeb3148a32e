/* What result tasks send back: records, their number, or a sample of their keys. */
#include <math.h>

#include "base/random.h"
#include "data/frame.h"
#include "data/rows.h"
#include "rdd/operators.h"

static vonk_status send_records(vonk__opening *at, vonk__stream *input, vonk_error *err)
{
    vonk_task *task = at->run->task;
    uint64_t left = at->params.left > 0 ? vonk__get_uint(&at->params) : UINT64_MAX;
    uint64_t most_bytes = (uint64_t)vonk__conf_int(task->settings, "spark.driver.maxResultSize");
    /* Past the limit the driver will refuse the result, so there is no need to make the rest. */
    while (left > 0 && (most_bytes == 0 || task->result.size <= most_bytes)) {
        vonk__batch batch;
        VONK__TRY(vonk__pull(input, &batch, err));
        if (batch.count == 0) break;
        batch.count = VONK__MIN(batch.count, left);
        left -= batch.count;
        VONK__TRY(vonk__frames_append(&task->result, input->type, batch, err));
    }
    return VONK_OK;
}

VONK__OPERATOR(records_op, "records", .consume = send_records);
const vonk__op *const vonk__records_sink = &records_op;

static vonk_status count_batch(void *user, vonk__batch batch, vonk_error *err)
{
    (void)err;
    *(uint64_t *)user += batch.count;
    return VONK_OK;
}

static vonk_status send_count(vonk__opening *at, vonk__stream *input, vonk_error *err)
{
    uint64_t count = 0;
    VONK__TRY(vonk__drain(input, count_batch, &count, err));
    vonk__put_uint(&at->run->task->result, count);
    return VONK_OK;
}

VONK__OPERATOR(count_op, "count", .consume = send_count);
const vonk__op *const vonk__count_sink = &count_op;

static vonk__stream **beneath_maps(vonk__stream **stream)
{
    while ((*stream)->maps != NULL)
        stream = (*stream)->maps;
    return stream;
}

static vonk_status send_size(vonk__opening *at, vonk__stream *input, vonk_error *err)
{
    return send_count(at, *beneath_maps(&input), err);
}

VONK__OPERATOR(size_op, "size", .consume = send_size);
const vonk__op *const vonk__size_sink = &size_op;

/* Takes each key with probability 1 / `gap`. When it has twice the size wanted, it drops half of
 * them at random and doubles the gap. The choice is made beneath the last maps, which so run only
 * on the records that are taken. */
typedef struct sampler {
    vonk__stage chosen;
    const vonk__type *record;
    vonk__rows keys;
    size_t size;
    double gap;
    uint64_t skip, seen;
    vonk__random random;
} sampler;

static uint64_t next_skip(sampler *self)
{
    if (self->gap == 1) return 0;
    return (uint64_t)(log1p(-vonk__random_unit(&self->random)) / log1p(-1 / self->gap));
}

/* One at a time, since each key may change the gap. */
static vonk_status choose_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    sampler *self = (sampler *)stream;
    vonk__batch in = {0};
    do {
        self->skip -= in.count;
        self->seen += in.count;
        VONK__TRY(vonk__pull(self->chosen.input, &in, err));
        if (in.count == 0) return VONK_OK;
    } while (self->skip >= in.count);
    *batch = (vonk__batch){vonk__cell(vonk__records_in(stream->type, in), self->skip), 1};
    vonk__unpull(self->chosen.input, in, self->skip + 1);
    self->seen += self->skip + 1;
    self->skip = next_skip(self);
    return VONK_OK;
}

static vonk_status thin_out(sampler *self, vonk_error *err)
{
    vonk__rows all = self->keys;
    self->keys = (vonk__rows){all.type};
    self->gap *= 2;
    vonk_status status = VONK_OK;
    for (size_t i = 0; status == VONK_OK && i + 1 < all.count; i += 2) {
        const void *key =
            vonk__cell(vonk__rows_column(&all), i + vonk__random_below(&self->random, 2));
        status = vonk__rows_add(&self->keys, (vonk__column){key, 0, 1}, err);
    }
    vonk__rows_free(&all);
    return status;
}

static vonk_status keep_keys(void *user, vonk__batch batch, vonk_error *err)
{
    sampler *self = user;
    VONK__TRY(vonk__rows_add(&self->keys, vonk__records_in(self->record, batch), err));
    return self->keys.count >= 2 * self->size ? thin_out(self, err) : VONK_OK;
}

static vonk_status send_weighted(const sampler *self, vonk__buf *out, vonk_error *err)
{
    const vonk__type *pair = vonk__type_pair(self->keys.type, VONK__TYPE(double));
    size_t count = self->keys.count;
    double weight = (double)self->seen / (double)VONK__MAX(count, 1);
    uint8_t *pairs = vonk__alloc(count, pair->size);
    vonk__gather(pairs, pair->size, vonk__rows_column(&self->keys), NULL, self->keys.type->size);
    vonk__gather(pairs + vonk__value_of(pair)->offset, pair->size,
                 (vonk__column){(const uint8_t *)&weight, 0, count}, NULL, sizeof weight);
    vonk_status status = vonk__frames_append(out, pair, (vonk__batch){pairs, count}, err);
    free(pairs);
    return status;
}

static vonk_status send_sample(vonk__opening *at, vonk__stream *input, vonk_error *err)
{
    sampler self = {
        .record = input->type, {vonk__get_type(&at->params)}, .gap = 1, .random = {at->partition}};
    self.size = vonk__get_u32(&at->params);
    if (self.size == 0 || !vonk__starts_with_type(input->type, self.keys.type))
        return vonk__bad_plan(err);
    vonk__stream **place = beneath_maps(&input);
    self.chosen = (vonk__stage){{(*place)->type, choose_next}, *place};
    *place = &self.chosen.stream;
    vonk_status status = vonk__drain(input, keep_keys, &self, err);
    *place = self.chosen.input;
    if (status == VONK_OK) status = send_weighted(&self, &at->run->task->result, err);
    vonk__rows_free(&self.keys);
    return status;
}

VONK__OPERATOR(sample_op, "sample keys", .consume = send_sample);
const vonk__op *const vonk__sample_sink = &sample_op;
