/* Records move in batches, which the consumer pulls from a stream.
 *
 * A batch, and everything its records point to, is borrowed from the stream until the next pull.
 * A stream that fails at some record first hands on those before it, so a consumer that stops
 * early never sees the failure. */
#pragma once

#include <stdatomic.h>

#include "data/record.h"
#include "proto/metrics.h"

/* No pull yields more records, so consumers can size their scratch arrays by it. */
enum { VONK__BATCH = 1024 };

typedef struct vonk__batch {
    const void *records;
    size_t count; /* 0 marks the end. */
} vonk__batch;

/* Embed one at the start of a stream's own structure, and set the first three fields. */
typedef struct vonk__stream {
    const vonk__type *type;
    /* May yield any number of records. Not called again once it has yielded none, or failed. */
    vonk_status (*next)(struct vonk__stream *stream, vonk__batch *batch, vonk_error *err);
    void (*close)(struct vonk__stream *stream); /* Also closes its inputs, and frees it. */

    const atomic_bool *killed; /* If set, polled at each pull. */
    uint32_t most;             /* If set, a lower limit on a batch than VONK__BATCH. */
    uint64_t expected;         /* If set, how many records it has in all. */
    /* Set by a map that may be passed over: it makes one record of each that the stream at this
     * place gives, and has no other effect. */
    struct vonk__stream **maps;
    bool ended;
    vonk__batch rest; /* What `next` yielded and is not yet handed on. */
} vonk__stream;

vonk_status vonk__pull(vonk__stream *stream, vonk__batch *batch, vonk_error *err);
/* Have the next pull yield the latest batch again, less its first `taken` records. */
void vonk__unpull(vonk__stream *stream, vonk__batch batch, size_t taken);
void vonk__stream_close(vonk__stream *stream); /* Accepts NULL. */

/* A stream of records that outlive it. */
vonk__stream *vonk__stream_of(const vonk__type *type, vonk__batch records);

/* Pass each batch to `take` until the stream ends or either fails. The stream stays open. */
typedef vonk_status vonk__taker(void *user, vonk__batch batch, vonk_error *err);
vonk_status vonk__drain(vonk__stream *stream, vonk__taker *take, void *user, vonk_error *err);

/* How many records of `type` a stream should make at a time. */
static inline size_t vonk__batch_capacity(const vonk__stream *stream)
{
    size_t by_size = VONK__MAX((256U << 10) / stream->type->size, 1);
    return VONK__MIN(by_size, stream->most > 0 ? stream->most : VONK__BATCH);
}

VONK__INLINE vonk__column vonk__records_in(const vonk__type *type, vonk__batch batch)
{
    return (vonk__column){batch.records, type->size, batch.count};
}

/* In a batch of pairs. Their keys are vonk__records_in(), since a key starts its pair. */
VONK__INLINE vonk__column vonk__values_in(const vonk__type *pair, vonk__batch batch)
{
    return (vonk__column){(const uint8_t *)batch.records + vonk__value_of(pair)->offset, pair->size,
                          batch.count};
}

/* Whether an operator that has taken `count` records should measure what it holds. It last did at
 * `*weighed`. Weighing foreign objects is dear, and their batches may be of one record. */
static inline bool vonk__is_time_to_weigh(const vonk__type *type, uint64_t count, uint64_t *weighed)
{
    if (type->foreign != NULL && count < *weighed + VONK__MIN(*weighed / 4, VONK__BATCH))
        return false;
    *weighed = count;
    return true;
}

/* What the operators that hold records need to know of their task. */
typedef struct vonk__work {
    /* An operator whose records pass this many bytes flushes, splits or spills them. It is part of
     * the plan, so an operator's output never depends on how much memory happens to be free. */
    uint64_t limit;
    vonk__metrics *metrics;
    const atomic_bool *killed;
} vonk__work;
