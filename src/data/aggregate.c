#include "data/aggregate.h"

#include "data/keyed.h"

enum {
    PARTIALS, /* The inputs, in the order in which they are folded. */
    VALUES,
    LEAST_GARBAGE = 64 << 10,
};

/* A combiner gives up if it has more keys for each row than this, since shuffling a row then costs
 * less than looking it up. A large vocabulary repeats little at first, so the bar is raised by
 * steps. A table that fills up is held to the next trial's bar. */
static const struct trial {
    uint64_t rows;
    double most_keys;
} trials[] = {{1 << 16, 0.95}, {1 << 18, 0.85}, {1 << 20, 0.7}, {UINT64_MAX, 0.6}};

typedef struct table {
    vonk__keys keys;
    vonk__folder *folder;
    vonk__arena arena;   /* The accumulators' views, with those that they have replaced. */
    uint64_t live_bytes; /* In the arena when it was last compacted. */
    uint64_t rows, rows_when_weighed, bytes;
    uint32_t emitted;
    vonk__region out;
} table;

static void table_init(table *t, const vonk__type *key, vonk__folder *folder)
{
    *t = (table){.folder = folder};
    vonk__keys_init(&t->keys, key, folder->accumulator->size);
}

static void table_clear(table *t)
{
    vonk__drop(t->folder->accumulator, vonk__payloads(&t->keys));
    vonk__keys_clear(&t->keys);
    vonk__arena_reset(&t->arena);
    t->live_bytes = t->rows = t->rows_when_weighed = t->bytes = t->emitted = 0;
}

static void table_free(table *t)
{
    vonk__keys_free(&t->keys);
    vonk__arena_free(&t->arena);
    vonk__region_free(&t->out);
    t->folder->close(t->folder);
}

static vonk_status compact(table *t, vonk_error *err)
{
    vonk__column accumulators = vonk__payloads(&t->keys);
    vonk__arena old = t->arena;
    t->arena = (vonk__arena){0};
    vonk_status status = VONK_OK;
    for (size_t i = 0; status == VONK_OK && i < accumulators.count; i++)
        status =
            vonk__own(t->folder->accumulator, (void *)vonk__cell(accumulators, i), &t->arena, err);
    vonk__arena_free(&old);
    t->live_bytes = t->arena.bytes;
    return status;
}

/* One growing object would escape an even sample, but it is likely to be among the latest. */
static void weigh(table *t, uint32_t latest)
{
    const vonk__type *type = t->folder->accumulator;
    vonk__column all = vonk__payloads(&t->keys);
    vonk__column one = {vonk__cell(all, latest & ~VONK__NEW_KEY), all.stride, 1};
    t->bytes = vonk__keys_bytes(&t->keys) + t->arena.bytes + vonk__foreign_bytes(type, all) +
               vonk__foreign_bytes(type, one);
}

static vonk_status table_fold(table *t, const vonk__type *pair, vonk__batch batch, bool partials,
                              vonk_error *err)
{
    uint32_t ids[VONK__BATCH], known = t->keys.count;
    VONK__TRY(vonk__keys_add(&t->keys, vonk__records_in(pair, batch), ids, err));
    vonk__fold_rows rows = {vonk__values_in(pair, batch), ids, vonk__payloads(&t->keys), &t->arena,
                            t->keys.count - known};
    VONK__TRY((partials ? t->folder->merge : t->folder->add)(t->folder, &rows, err));
    uint64_t garbage_allowed = t->live_bytes + t->keys.count * sizeof(vonk__list) + LEAST_GARBAGE;
    if (t->arena.bytes > t->live_bytes + garbage_allowed && t->folder->accumulator->foreign == NULL)
        VONK__TRY(compact(t, err));
    t->rows += batch.count;
    if (vonk__is_time_to_weigh(pair, t->rows, &t->rows_when_weighed))
        weigh(t, ids[batch.count - 1]);
    return VONK_OK;
}

static vonk_status table_emit(table *t, const vonk__stream *as, vonk__batch *batch, vonk_error *err)
{
    const vonk__type *pair = as->type;
    size_t count = VONK__MIN(t->keys.count - t->emitted, vonk__batch_capacity(as));
    *batch = (vonk__batch){0};
    if (count == 0) return VONK_OK;
    VONK__TRY(vonk__region_need(&t->out, count * pair->size, 0, err));
    vonk__column accumulators = vonk__payloads(&t->keys);
    accumulators = (vonk__column){vonk__cell(accumulators, t->emitted), accumulators.stride, count};
    vonk__keys_get(&t->keys, NULL, t->emitted, count, t->out.data, pair->size);
    vonk__gather(t->out.data + vonk__value_of(pair)->offset, pair->size, accumulators, NULL,
                 t->folder->accumulator->size);
    t->emitted += (uint32_t)count;
    *batch = (vonk__batch){t->out.data, count};
    if (pair->foreign != NULL) vonk__prefetch_behind(pair, vonk__records_in(pair, *batch));
    return VONK_OK;
}

typedef struct aggregator {
    vonk__keyed keyed;
    table table;
} aggregator;

static vonk_status aggregator_load(vonk__keyed *keyed, uint64_t limit, bool *full, vonk_error *err)
{
    table *t = &((aggregator *)keyed)->table;
    for (size_t side = PARTIALS; side <= VALUES && !*full;) {
        vonk__batch batch;
        VONK__TRY(vonk__pull(keyed->inputs[side], &batch, err));
        if (batch.count == 0)
            side++;
        else
            VONK__TRY(table_fold(t, keyed->inputs[side]->type, batch, side == PARTIALS, err));
        *full = t->bytes > limit && t->keys.count > 1;
    }
    return VONK_OK;
}

static vonk_status aggregator_next(vonk__keyed *keyed, vonk__batch *batch, vonk_error *err)
{
    return table_emit(&((aggregator *)keyed)->table, &keyed->stream, batch, err);
}

static vonk_status aggregator_unload(vonk__keyed *keyed, vonk__splitter *to, vonk_error *err)
{
    for (vonk__batch batch;;) {
        VONK__TRY(aggregator_next(keyed, &batch, err));
        if (batch.count == 0) return VONK_OK;
        VONK__TRY(vonk__keyed_split(to, PARTIALS, batch, err));
    }
}

static void aggregator_clear(vonk__keyed *keyed)
{
    table_clear(&((aggregator *)keyed)->table);
}

static void aggregator_free(vonk__keyed *keyed)
{
    table_free(&((aggregator *)keyed)->table);
    free(keyed);
}

typedef struct combiner {
    vonk__stream stream;
    vonk__stream *input;
    table table;
    uint64_t limit;
    bool given_up;
} combiner;

static vonk_status combiner_fill(combiner *self, vonk_error *err)
{
    table *t = &self->table;
    for (const struct trial *trial = trials; !self->given_up && t->bytes <= self->limit;) {
        vonk__batch batch;
        VONK__TRY(vonk__pull(self->input, &batch, err));
        if (batch.count == 0) break;
        /* Judged at an exact row, so that the verdict does not depend on the sizes of batches. */
        size_t count = VONK__MIN(batch.count, trial->rows - t->rows);
        vonk__unpull(self->input, batch, count);
        VONK__TRY(
            table_fold(t, self->input->type, (vonk__batch){batch.records, count}, false, err));
        if (t->rows < trial->rows && t->bytes <= self->limit) continue;
        self->given_up = t->folder->reduces && t->keys.count > trial->most_keys * (double)t->rows;
        trial++;
    }
    return VONK_OK;
}

static vonk_status combiner_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    combiner *self = (combiner *)stream;
    if (self->table.emitted == self->table.keys.count) {
        table_clear(&self->table);
        if (self->given_up) return vonk__pull(self->input, batch, err);
        VONK__TRY(combiner_fill(self, err));
    }
    return table_emit(&self->table, stream, batch, err);
}

static void combiner_close(vonk__stream *stream)
{
    combiner *self = (combiner *)stream;
    table_clear(&self->table);
    table_free(&self->table);
    vonk__stream_close(self->input);
    free(self);
}

vonk__stream *vonk__aggregate(vonk__stream *input, vonk__aggregation how, vonk__folder *folder,
                              const vonk__work *work)
{
    const vonk__type *key = vonk__key_of(input->type);
    const vonk__type *output = vonk__type_pair(key, folder->accumulator);
    if (how == VONK__COMBINE) {
        combiner *self = VONK__NEW(combiner);
        *self = (combiner){{output, combiner_next, combiner_close}, input, .limit = work->limit};
        table_init(&self->table, key, folder);
        return &self->stream;
    }
    static const vonk__keyed_ops ops = {aggregator_load, aggregator_unload, aggregator_next,
                                        aggregator_clear, aggregator_free};
    vonk__stream *nothing = vonk__stream_of(output, (vonk__batch){0});
    vonk__stream *inputs[] = {how == VONK__AGGREGATE_PARTIALS ? input : nothing,
                              how == VONK__AGGREGATE_PARTIALS ? nothing : input};
    aggregator *self = VONK__NEW(aggregator);
    vonk__keyed_init(&self->keyed, &ops, output, inputs, VONK__COUNT(inputs), work);
    table_init(&self->table, key, folder);
    return &self->keyed.stream;
}
