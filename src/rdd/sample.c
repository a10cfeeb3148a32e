/* Samples: steps that choose rows of each batch at random.
 *
 * What is chosen depends on the seed, the partition and the records' order, and not on where
 * batches are cut. With replacement, records lie end to end on a line, each as long as its
 * fraction, and points fall on it at exponential distances. So each record gets a Poisson number of
 * them, at a cost that follows the output. */
#include <math.h>

#include "base/random.h"
#include "data/frame.h"
#include "rdd/picking.h"

typedef struct sampler {
    vonk__stage stage;
    vonk__sampling how;
    vonk__random random;
    double next_point; /* From the start of the next record. */
    vonk__keys keys;   /* Each with its fraction. */
} sampler;

vonk_status vonk__hand_on_rows(vonk__stage *stage, vonk__batch in, const uint32_t *rows,
                               size_t count, vonk__batch *batch, vonk_error *err)
{
    size_t size = stage->stream.type->size;
    if (count == 0) return VONK_OK;
    VONK__TRY(vonk__region_need(&stage->out, count * size, 0, err));
    vonk__gather(stage->out.data, size, (vonk__column){in.records, size, count}, rows, size);
    *batch = (vonk__batch){stage->out.data, count};
    return VONK_OK;
}

static double *fraction_at(const sampler *self, uint32_t id)
{
    return (double *)vonk__cell(vonk__payloads(&self->keys), id & ~VONK__NEW_KEY);
}

/* Set the fractions of the batch's records, and cut it short before a key that has none. */
static vonk_status look_up_fractions(const sampler *self, vonk__batch in, double *fractions,
                                     size_t *known, vonk_error *err)
{
    uint32_t ids[VONK__BATCH];
    VONK__TRY(
        vonk__keys_find(&self->keys, vonk__records_in(self->stage.stream.type, in), ids, err));
    for (*known = 0; *known < in.count && ids[*known] != VONK__NO_KEY; ++*known)
        memcpy(&fractions[*known], fraction_at(self, ids[*known]), sizeof *fractions);
    if (*known > 0) return VONK_OK;
    size_t size = vonk__print(self->keys.type, in.records, NULL, 0);
    char *key = vonk__alloc(size + 1, 1);
    vonk__print(self->keys.type, in.records, key, size);
    vonk__error_set(err, VONK_EINVAL, "sample_by_key has no fraction for the key %.200s", key);
    free(key);
    return VONK_EINVAL;
}

static size_t draw_each(sampler *self, vonk__column fractions, uint32_t *rows)
{
    vonk__random random = self->random;
    size_t count = 0;
    for (size_t i = 0; i < fractions.count; i++) {
        double drawn = vonk__random_unit(&random);
        rows[count] = (uint32_t)i;
        count += (drawn >= self->how.from) & (drawn < *(const double *)vonk__cell(fractions, i));
    }
    self->random = random;
    return count;
}

static double distance(vonk__random *random)
{
    return -log(1 - vonk__random_unit(random));
}

/* Stops when `rows` is full, and says in `fractions->count` how many records it is done with. */
static size_t draw_points(sampler *self, vonk__column *fractions, uint32_t *rows)
{
    size_t room = vonk__batch_capacity(&self->stage.stream), count = 0, done = 0;
    while (done < fractions->count && count < room) {
        double length = *(const double *)vonk__cell(*fractions, done);
        if (self->next_point < length) {
            rows[count++] = (uint32_t)done;
            self->next_point += distance(&self->random);
        } else {
            self->next_point -= length;
            done++;
        }
    }
    fractions->count = done;
    return count;
}

static vonk_status sample_batch(sampler *self, vonk__batch in, vonk__batch *batch, vonk_error *err)
{
    double by_key[VONK__BATCH];
    uint32_t rows[VONK__BATCH];
    vonk__column fractions = {(const uint8_t *)&self->how.to, 0, in.count};
    if (self->how.by_key != NULL) {
        fractions = (vonk__column){(const uint8_t *)by_key, sizeof *by_key};
        VONK__TRY(look_up_fractions(self, in, by_key, &fractions.count, err));
    }
    size_t count = self->how.with_replacement ? draw_points(self, &fractions, rows)
                                              : draw_each(self, fractions, rows);
    vonk__unpull(self->stage.input, in, fractions.count);
    return vonk__hand_on_rows(&self->stage, in, rows, count, batch, err);
}

static vonk_status sampler_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    sampler *self = (sampler *)stream;
    for (vonk__batch in; batch->count == 0;) {
        VONK__TRY(vonk__pull(self->stage.input, &in, err));
        if (in.count == 0) break;
        VONK__TRY(sample_batch(self, in, batch, err));
    }
    return VONK_OK;
}

static void sampler_close(vonk__stream *stream)
{
    sampler *self = (sampler *)stream;
    if (self->how.by_key != NULL) vonk__keys_free(&self->keys);
    vonk__stage_close(stream);
}

static vonk_status add_fractions(void *user, vonk__batch batch, vonk_error *err)
{
    sampler *self = user;
    uint32_t ids[VONK__BATCH];
    VONK__TRY(vonk__keys_add(&self->keys, vonk__records_in(self->how.by_key, batch), ids, err));
    for (size_t i = 0; i < batch.count; i++)
        memcpy(fraction_at(self, ids[i]), vonk__cell(vonk__values_in(self->how.by_key, batch), i),
               sizeof(double));
    return VONK_OK;
}

static vonk_status load_fractions(sampler *self, vonk__span frames, vonk_error *err)
{
    const vonk__type *pair = self->stage.stream.type;
    if (!vonk__is_pair(pair)) return vonk__bad_plan(err);
    self->how.by_key = vonk__type_pair(vonk__key_of(pair), VONK__TYPE(double));
    vonk__keys_init(&self->keys, vonk__key_of(pair), sizeof(double));
    vonk__stream *fractions = vonk__frames_in(self->how.by_key, frames);
    vonk_status status = vonk__drain(fractions, add_fractions, self, err);
    vonk__stream_close(fractions);
    return status;
}

static vonk_status sampler_open(vonk__opening *at, vonk__stream **out, vonk_error *err)
{
    if (vonk__parent_type(at, 0) != at->node->type) return vonk__bad_plan(err);
    sampler *self = VONK__NEW(sampler);
    self->stage.stream = (vonk__stream){at->node->type, sampler_next, sampler_close};
    self->how.with_replacement = vonk__get_uint(&at->params);
    self->random.state = vonk__mix64(vonk__mix64(vonk__get_uint(&at->params)) + at->partition);
    self->how.from = vonk__get_double(&at->params);
    self->how.to = vonk__get_double(&at->params);
    self->next_point = distance(&self->random);
    vonk_status status = VONK_OK;
    if (at->params.left > 0) status = load_fractions(self, vonk__get_bytes(&at->params), err);
    if (status == VONK_OK && at->params.failed) status = vonk__bad_plan(err);
    if (status == VONK_OK) status = vonk__open_parent(at, 0, &self->stage.input, err);
    if (status != VONK_OK) return sampler_close(&self->stage.stream), status;
    *out = &self->stage.stream;
    return VONK_OK;
}

VONK__OPERATOR(sampler_op, "sample", .open = sampler_open);

static vonk_status check_fraction(const vonk__sampling *how, double fraction, vonk_error *err)
{
    if (fraction >= 0 && isfinite(fraction) && (how->with_replacement || fraction <= 1))
        return VONK_OK;
    return vonk__fail(err, VONK_EINVAL, "a fraction must be %s, but is %g",
                      how->with_replacement ? "finite and not negative" : "from 0 to 1", fraction);
}

static vonk_status put_fractions(vonk__buf *out, const vonk_rdd *rdd, const vonk__sampling *how,
                                 vonk_error *err)
{
    VONK__TRY(vonk__rdd_check_pairs(rdd, err));
    const vonk__type *wanted = vonk__type_pair(vonk__key_of(rdd->type), VONK__TYPE(double));
    if (how->by_key != wanted)
        return vonk__fail(err, VONK_ETYPE, "the fractions must be %s, but are %s", wanted->text,
                          how->by_key->text);
    for (size_t i = 0; i < how->fractions.count; i++)
        VONK__TRY(check_fraction(
            how, *(const double *)vonk__cell(vonk__values_in(wanted, how->fractions), i), err));
    return vonk__put_records(out, wanted, how->fractions, err);
}

vonk_rdd *vonk__rdd_sample(vonk_rdd *rdd, vonk__origin origin, const vonk__sampling *how)
{
    vonk__rdd_spec spec = {origin, &sampler_op, .type = rdd->type, .partitioner = rdd->partitioner};
    vonk__put_uint(&spec.params.bytes, how->with_replacement);
    vonk__put_uint(&spec.params.bytes, how->seed);
    vonk__put_double(&spec.params.bytes, how->from);
    vonk__put_double(&spec.params.bytes, how->to);
    vonk_error err;
    vonk_status status = how->by_key != NULL ? put_fractions(&spec.params.bytes, rdd, how, &err)
                                             : check_fraction(how, how->to, &err);
    return vonk__rdd_derive_or_refuse(rdd, &spec, status, &err);
}
