/* The C API's actions that bring back chosen records: by key, by order, at random, or in turn. */
#include <math.h>

#include <vonk/queries.h>

#include "base/random.h"
#include "data/frame.h"
#include "driver/answers.h"
#include "rdd/picking.h"

vonk_status vonk_rdd_is_empty(vonk_rdd *rdd, bool *empty, const vonk_options *options)
{
    vonk__rows rows;
    vonk_status status =
        vonk__take(rdd, vonk__origin_of("is_empty", options), 1, &rows, vonk__last_error());
    *empty = status == VONK_OK && rows.count == 0;
    vonk__rows_free(&rows);
    return status;
}

static vonk_status look_up(vonk_rdd *pairs, vonk__origin origin, const void *key,
                           vonk__rows *values, vonk_error *err)
{
    uint32_t partition;
    vonk__action_spec spec = {origin, {vonk__records_sink}};
    if (pairs->partitioner != NULL) {
        VONK__TRY(vonk__partition_of(pairs->partitioner, pairs->type, key, &partition, err));
        spec.partitions = &partition;
        spec.partition_count = 1;
    }
    vonk_rdd *found = vonk__rdd_map(vonk__rdd_with_key(pairs, origin, key), origin,
                                    VONK__TAKE_VALUE, NULL, false);
    values->type = found->type;
    return vonk__add_results(found, &spec, values, err);
}

static vonk_status check_key(const vonk_rdd *pairs, const vonk_type *declared, vonk_error *err)
{
    const vonk__type *key;
    VONK__TRY(vonk__rdd_check_pairs(pairs, err));
    VONK__TRY(vonk__type_from(declared, &key, err));
    if (key == vonk__key_of(pairs->type)) return VONK_OK;
    return vonk__fail(err, VONK_ETYPE, "the key is %s, but the RDD's keys are %s", key->text,
                      vonk__key_of(pairs->type)->text);
}

vonk_status vonk_rdd_lookup(vonk_rdd *pairs, const vonk_type *key_type, const void *key,
                            const vonk_type *type, const void **records, size_t *count,
                            const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("lookup", options);
    vonk_error *err = vonk__last_error();
    vonk__rows values = {0};
    vonk_status status = vonk__rdd_check(pairs, err);
    if (status == VONK_OK) status = vonk__at_origin(origin, check_key(pairs, key_type, err));
    if (status == VONK_OK)
        status = vonk__expect_type(pairs, origin, vonk__value_of(pairs->type)->type, type);
    if (status == VONK_OK) status = look_up(pairs, origin, key, &values, err);
    return vonk__give_records(pairs->handle.registry, status, &values, records, count);
}

vonk_status vonk_rdd_take_ordered(vonk_rdd *rdd, const vonk_fn *fn, size_t most,
                                  const vonk_type *type, const void **records, size_t *count,
                                  const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of(options->descending ? "top" : "take_ordered", options);
    if (fn != NULL) rdd = vonk__rdd_map(rdd, origin, VONK__KEY_BY, fn, false);
    rdd = vonk__rdd_sort(rdd, origin, fn != NULL, options->descending, most);
    /* The partitions' best meet on an executor, so the driver gets no more than it asked for. */
    if (rdd->partitions > 1)
        rdd = vonk__rdd_sort(vonk__rdd_repartition(rdd, origin, 1), origin, fn != NULL,
                             options->descending, most);
    if (fn != NULL) rdd = vonk__rdd_map(rdd, origin, VONK__TAKE_VALUE, NULL, false);
    return vonk__give_all(rdd, origin, type, records, count);
}

/* Leave `most` of the rows, chosen at random and in random order. They hold no foreign objects. */
static void keep_at_random(vonk__rows *rows, size_t most, vonk__random *random)
{
    size_t size = rows->type->size, count = VONK__MIN(rows->count, most);
    void *spare = vonk__alloc(1, size);
    for (size_t i = 0; i < count; i++) {
        uint8_t *here = rows->records.data + i * size;
        uint8_t *there = here + vonk__random_below(random, rows->count - i) * size;
        memcpy(spare, here, size);
        memmove(here, there, size);
        memcpy(there, spare, size);
    }
    free(spare);
    rows->count = count;
}

/* Samples a little more than is wanted, again if that falls short, and keeps a random part of it.
 */
static vonk_status draw(vonk_rdd *rdd, vonk__origin origin, vonk__sampling how, size_t most,
                        vonk__rows *rows)
{
    uint64_t total;
    VONK__TRY(vonk__count(rdd, origin, vonk__size_sink, &total, NULL, vonk__last_error()));
    if (total == 0 || most == 0) return VONK_OK;
    vonk__random random = {how.seed};
    how.to = ((double)most + 5 * sqrt((double)most) + 10) / (double)total;
    /* The fraction grows, so that this ends even if the RDD has shrunk since it was counted. */
    for (bool done = false; !done; how.to *= 2) {
        done = how.to >= (how.with_replacement ? 4.0 * ((double)most + 10) : 1);
        if (!how.with_replacement) how.to = fmin(how.to, 1);
        how.seed = vonk__random_next(&random);
        vonk__rows_free(rows);
        VONK__TRY(
            vonk__collect(vonk__rdd_sample(rdd, origin, &how), origin, rows, vonk__last_error()));
        done |= rows->count >= most;
    }
    keep_at_random(rows, most, &random);
    return VONK_OK;
}

vonk_status vonk_rdd_take_sample(vonk_rdd *rdd, bool with_replacement, size_t most, uint64_t seed,
                                 const vonk_type *type, const void **records, size_t *count,
                                 const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("take_sample", options);
    vonk__rows rows = {0};
    vonk_status status = vonk__expect_type(rdd, origin, rdd->type, type);
    if (status == VONK_OK)
        status = draw(rdd, origin, (vonk__sampling){with_replacement, seed}, most, &rows);
    return vonk__give_records(rdd->handle.registry, status, &rows, records, count);
}

struct vonk_iterator {
    vonk_context *sc;
    vonk_rdd *rdd;
    vonk__origin origin;
    uint32_t next_partition;
    vonk__calm calm;
    vonk__action action;
    vonk__stream *records;
    vonk__batch rest;
    vonk_error error;
};

vonk_iterator *vonk_rdd_iterate(vonk_rdd *rdd, const vonk_type *type, const vonk_options *options)
{
    vonk_iterator *self = VONK__NEW(vonk_iterator);
    self->sc = vonk__context_retain(rdd->handle.registry->sc);
    self->rdd = vonk__retain(rdd);
    self->calm.until = UINT64_MAX;
    self->origin =
        (vonk__origin){"iterate", vonk__strdup(options->site != NULL ? options->site : "?")};
    if (vonk__expect_type(rdd, self->origin, rdd->type, type) != VONK_OK)
        self->error = *vonk__last_error();
    return self;
}

static void drop_partition(vonk_iterator *self)
{
    vonk__stream_close(self->records);
    self->records = NULL;
    vonk__action_free(&self->action);
}

static vonk_status next_batch(vonk_iterator *self, vonk_error *err)
{
    for (;;) {
        if (self->records != NULL) VONK__TRY(vonk__pull(self->records, &self->rest, err));
        if (self->rest.count > 0 || self->next_partition == self->rdd->partitions) return VONK_OK;
        drop_partition(self);
        uint32_t partition = self->next_partition++;
        vonk__action_spec spec = {self->origin, {vonk__records_sink}, &partition, 1};
        VONK__TRY(vonk__action_run(&self->action, self->rdd, &spec, err));
        VONK__TRY(vonk__job_continues(self->action.job, &self->calm, err));
        self->records = vonk__frames_in(self->rdd->type, vonk__job_result(self->action.job, 0));
    }
}

const void *vonk_iterator_next(vonk_iterator *self)
{
    if (self->rest.count == 0 && self->error.status == VONK_OK)
        self->error.status = next_batch(self, &self->error);
    if (self->rest.count == 0) return NULL;
    const uint8_t *record = self->rest.records;
    self->rest = (vonk__batch){record + self->rdd->type->size, self->rest.count - 1};
    return record;
}

vonk_status vonk_iterator_close(vonk_iterator *self)
{
    vonk_status status = self->error.status;
    if (status != VONK_OK) *vonk__last_error() = self->error;
    drop_partition(self);
    vonk__release(self->rdd);
    vonk__context_release(self->sc);
    free((void *)self->origin.site);
    free(self);
    return status;
}
