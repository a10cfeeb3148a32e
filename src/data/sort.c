/* Records are copied into a run, which is sorted through its ranks. A run that passes the limit
 * goes to a spool, and the runs are merged. Since the sort is stable, where they are cut does not
 * show. */
#include "data/sort.h"

#include "data/spool.h"

enum { AHEAD = 16, LEAST_TRIMMED = 8 * VONK__BATCH };

typedef struct run {
    size_t count;
    uint64_t weighed;
    vonk__region records, ranks;
    vonk__arena arena;
} run;

typedef struct sorter {
    vonk__stream stream;
    vonk__stream *input;
    vonk__ordering by;
    const vonk__work *work;
    uint64_t wanted; /* How many more records may come out. */
    unsigned word_class;
    bool seen_any;

    run run;
    size_t emitted;
    bool trimmed; /* The run starts with the best `wanted` records so far, in order. */
    vonk__region out;

    vonk__spool *spool;
    VONK__VEC(vonk__lane) spilled;
    vonk__stream *merged;
} sorter;

unsigned vonk__ordered_words(vonk__ordering by, vonk__column batch, uint64_t *words)
{
    unsigned word_class = vonk__first_words(by.key, batch, words);
    if (word_class == 0) memset(words, 0, batch.count * sizeof *words);
    for (size_t i = 0; by.descending && i < batch.count; i++)
        words[i] = ~words[i];
    return word_class;
}

static vonk__column records_of(const sorter *self, const run *r)
{
    return (vonk__column){r->records.data, self->stream.type->size, r->count};
}

static vonk__rank *ranks_of(const run *r)
{
    return (vonk__rank *)(void *)r->ranks.data;
}

static void run_free(const sorter *self, run *r)
{
    vonk__drop(self->stream.type, records_of(self, r));
    vonk__region_free(&r->records);
    vonk__region_free(&r->ranks);
    vonk__arena_free(&r->arena);
    r->count = r->weighed = 0;
}

static vonk_status run_add(sorter *self, run *r, vonk__batch batch, vonk_error *err)
{
    const vonk__type *type = self->stream.type;
    size_t after = r->count + batch.count;
    VONK__TRY(vonk__region_need(&r->records, after * type->size, r->count * type->size, err));
    VONK__TRY(vonk__region_need(&r->ranks, after * sizeof(vonk__rank),
                                r->count * sizeof(vonk__rank), err));
    uint64_t words[VONK__BATCH];
    unsigned word_class = vonk__ordered_words(self->by, vonk__records_in(type, batch), words);
    self->word_class = !self->seen_any || word_class == self->word_class ? word_class : 0;
    self->seen_any = true;
    for (size_t i = 0; i < batch.count; i++)
        ranks_of(r)[r->count + i] = (vonk__rank){words[i], r->count + i};
    VONK__TRY(vonk__copy(type, vonk__records_in(type, batch),
                         r->records.data + r->count * type->size, &r->arena, err));
    r->count = after;
    return VONK_OK;
}

static vonk_status run_sort(sorter *self, vonk_error *err)
{
    vonk__region spare;
    VONK__TRY(vonk__region_alloc(&spare, self->run.count * sizeof(vonk__rank), VONK__WORK, err));
    vonk__sort_ranks(self->by, records_of(self, &self->run), ranks_of(&self->run),
                     (vonk__rank *)(void *)spare.data, VONK__MIN(self->run.count, self->wanted),
                     self->word_class != 0);
    vonk__region_free(&spare);
    self->emitted = 0;
    return vonk__type_check(self->by.key, err);
}

VONK__INLINE void gather_ranked(uint8_t *out, const uint8_t *records, const vonk__rank *ranks,
                                size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) __builtin_prefetch(records + ranks[i + AHEAD].row * size);
        memcpy(out + i * size, records + ranks[i].row * size, size);
    }
}

/* The sorted run's next records, as far as they are wanted. */
static vonk_status run_next(sorter *self, vonk__batch *batch, vonk_error *err)
{
    const vonk__type *type = self->stream.type;
    size_t end = VONK__MIN(self->run.count, self->wanted);
    size_t count = VONK__MIN(end - self->emitted, vonk__batch_capacity(&self->stream));
    *batch = (vonk__batch){0};
    if (count == 0) return VONK_OK;
    VONK__TRY(vonk__region_need(&self->out, count * type->size, 0, err));
    const vonk__rank *ranks = ranks_of(&self->run) + self->emitted;
    VONK__WITH_SIZE(size, type->size,
                    gather_ranked(self->out.data, self->run.records.data, ranks, count, size));
    self->emitted += count;
    *batch = (vonk__batch){self->out.data, count};
    vonk__prefetch_behind(type, vonk__records_in(type, *batch));
    return VONK_OK;
}

/* Sort the run, and move the records that are wanted to `kept`, or without it to the spool. */
static vonk_status run_move(sorter *self, run *kept, vonk_error *err)
{
    VONK__TRY(run_sort(self, err));
    for (vonk__batch batch;;) {
        VONK__TRY(run_next(self, &batch, err));
        if (batch.count == 0) return VONK_OK;
        VONK__TRY(kept != NULL ? run_add(self, kept, batch, err)
                               : vonk__spool_add(self->spool, batch, NULL, err));
    }
}

static vonk_status trim(sorter *self, vonk_error *err)
{
    run kept = {0};
    vonk_status status = run_move(self, &kept, err);
    run_free(self, &self->run);
    self->run = kept;
    self->trimmed = true;
    return status;
}

static vonk_status spill(sorter *self, vonk_error *err)
{
    if (self->spool == NULL)
        VONK__TRY(vonk__spool_create(self->stream.type, 1, self->work, &self->spool, err));
    VONK__TRY(run_move(self, NULL, err));
    run_free(self, &self->run);
    self->trimmed = false;
    VONK__PUSH(&self->spilled, (vonk__lane){0});
    return vonk__spool_finish(self->spool, 0, &VONK__LAST(&self->spilled), err);
}

/* After a trim, only records that go before the last one kept can still matter. Mostly their words
 * tell. */
static vonk_status add_contenders(sorter *self, vonk__batch batch, vonk_error *err)
{
    vonk__column records = vonk__records_in(self->stream.type, batch);
    const void *last = vonk__cell(records_of(self, &self->run), self->wanted - 1);
    uint64_t words[VONK__BATCH], bar = ranks_of(&self->run)[self->wanted - 1].word;
    bool has_words =
        self->word_class != 0 && vonk__ordered_words(self->by, records, words) == self->word_class;
    uint32_t rows[VONK__BATCH];
    size_t count = 0;
    for (size_t i = 0; i < records.count; i++) {
        rows[count] = (uint32_t)i;
        count += has_words && words[i] != bar
                     ? words[i] < bar
                     : vonk__order(self->by, vonk__cell(records, i), last) < 0;
    }
    VONK__TRY(vonk__type_check(self->by.key, err));
    if (count == 0) return VONK_OK;
    VONK__TRY(vonk__region_need(&self->out, count * records.stride, 0, err));
    records.count = count;
    vonk__gather(self->out.data, records.stride, records, rows, records.stride);
    return run_add(self, &self->run, (vonk__batch){self->out.data, count}, err);
}

static vonk_status take_batch(void *user, vonk__batch batch, vonk_error *err)
{
    sorter *self = user;
    run *r = &self->run;
    VONK__TRY(self->trimmed ? add_contenders(self, batch, err) : run_add(self, r, batch, err));
    if (r->count / 2 >= self->wanted && r->count >= LEAST_TRIMMED) return trim(self, err);
    const vonk__type *type = self->stream.type;
    if (!vonk__is_time_to_weigh(type, r->count, &r->weighed)) return VONK_OK;
    uint64_t bytes = r->count * (type->size + 2 * sizeof(vonk__rank)) + r->arena.bytes +
                     vonk__foreign_bytes(type, records_of(self, r));
    return bytes > self->work->limit ? spill(self, err) : VONK_OK;
}

static vonk_status load(sorter *self, vonk_error *err)
{
    if (self->wanted > 0) VONK__TRY(vonk__drain(self->input, take_batch, self, err));
    vonk__stream_close(self->input);
    self->input = NULL;
    if (self->spilled.count == 0) return run_sort(self, err);
    VONK__TRY(spill(self, err));
    vonk__stream **runs = vonk__alloc(self->spilled.count, sizeof *runs);
    for (size_t i = 0; i < self->spilled.count; i++)
        runs[i] = vonk__spool_read(self->spool, &self->spilled.items[i]);
    self->merged = vonk__merge(runs, self->spilled.count, self->by, self->word_class != 0);
    free(runs);
    return VONK_OK;
}

static vonk_status sorter_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    sorter *self = (sorter *)stream;
    if (self->input != NULL) VONK__TRY(load(self, err));
    if (self->merged == NULL) return run_next(self, batch, err);
    VONK__TRY(vonk__pull(self->merged, batch, err));
    batch->count = VONK__MIN(batch->count, self->wanted);
    self->wanted -= batch->count;
    return VONK_OK;
}

static void sorter_close(vonk__stream *stream)
{
    sorter *self = (sorter *)stream;
    vonk__stream_close(self->input);
    vonk__stream_close(self->merged);
    vonk__spool_free(self->spool);
    run_free(self, &self->run);
    vonk__region_free(&self->out);
    free(self->spilled.items);
    free(self);
}

vonk__stream *vonk__sort(vonk__stream *input, vonk__ordering by, uint64_t most,
                         const vonk__work *work)
{
    sorter *self = VONK__NEW(sorter);
    *self = (sorter){{input->type, sorter_next, sorter_close}, input, by, work, .wanted = most};
    return &self->stream;
}
