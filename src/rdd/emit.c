/* Steps whose function emits records: flat_map and map_partitions.
 *
 * The function runs on a fiber, and pauses when its batch is full or it needs more input. All
 * pulling is done outside the fiber. What it has emitted may point into its input, so that is
 * handed on before the next input is pulled. A flat_map holds a fiber only while it is paused
 * inside a record. */
#include "base/fiber.h"
#include "rdd/function.h"

/* A function that goes on emitting this often after it was told to stop never will. */
enum { MOST_IGNORED = 1 << 20, COPIED_BYTES = 1 << 20 };

typedef struct emitter {
    vonk__stage stage;
    vonk__call call;
    vonk__fiber *fiber;
    bool whole_partition, of_values;
    bool wants_input, finished;
    bool stopping; /* No more records are wanted. */
    size_t ignored;

    vonk__batch in; /* Not yet taken. */
    vonk__region emitted;
    vonk__arena copies;      /* Behind vonk_emit_copy(), until the batch is handed on. */
    vonk__arena held, spare; /* Behind VONK_HOLD: each move is from one to the other. */

    /* For flat_map_values: the input pair that each emitted value comes from. */
    const uint8_t *current;
    size_t keyed;
} emitter;

static emitter *emitter_of(vonk_call *call)
{
    return VONK__CONTAINER(call, emitter, call.user);
}

static size_t emitted_count(const emitter *self)
{
    return (size_t)(self->call.user.out - (char *)self->emitted.data) / self->call.out->size;
}

/* Put the current record's key beside the values that were emitted for it. */
static void add_keys(emitter *self)
{
    const vonk__type *pair = self->stage.stream.type;
    for (size_t count = emitted_count(self); self->keyed < count; self->keyed++)
        vonk__move(self->stage.out.data + self->keyed * pair->size, self->current,
                   vonk__key_of(pair)->size);
}

static bool has_stopped(emitter *self)
{
    if (!self->stopping && self->call.failure == NULL) return false;
    if (++self->ignored > MOST_IGNORED) vonk__fiber_pause(self->fiber);
    return true;
}

bool vonk_call_flush(vonk_call *call)
{
    emitter *self = emitter_of(call);
    if (has_stopped(self)) return false;
    vonk__fiber_pause(self->fiber);
    return !has_stopped(self);
}

bool vonk_call_refill(vonk_call *call)
{
    emitter *self = emitter_of(call);
    if (has_stopped(self)) return false;
    self->wants_input = true;
    vonk__fiber_pause(self->fiber);
    return call->in < call->in_end;
}

bool vonk_call_emit_copy(vonk_call *call, const void *record)
{
    emitter *self = emitter_of(call);
    bool is_full = call->out == call->out_end || self->copies.bytes > COPIED_BYTES;
    if (is_full && !vonk_call_flush(call)) return false;
    vonk_error err;
    if (vonk__copy(self->call.out, (vonk__column){record, 0, 1}, call->out, &self->copies, &err) !=
        VONK_OK)
        return vonk__call_fail(&self->call, &err), false;
    call->out += self->call.out->size;
    return true;
}

static void take_records(emitter *self, size_t count)
{
    self->in.records = (const uint8_t *)self->in.records + count * self->stage.input->type->size;
    self->in.count -= count;
}

static void run_function(void *user)
{
    emitter *self = user;
    const vonk__type *in = self->stage.input->type;
    if (self->whole_partition) {
        vonk__call_run(&self->call, (vonk_rows){.count = 1});
        self->finished = true;
    } else if (!self->of_values) {
        take_records(self, vonk__call_run(&self->call, (vonk_rows){self->in.records, in->size,
                                                                   .count = self->in.count}));
    } else {
        do {
            self->current = self->in.records;
            const char *value = (const char *)self->current + vonk__value_of(in)->offset;
            vonk__call_run(&self->call, (vonk_rows){value, .count = 1});
            add_keys(self);
            take_records(self, 1);
        } while (self->in.count > 0 && !self->call.user.stop);
    }
}

/* Move the views of the paused function's held variables out of the memory that is about to go. */
static vonk_status move_held(emitter *self, vonk_error *err)
{
    vonk__arena_reset(&self->spare);
    for (vonk_held *held = self->call.user.held; held != NULL; held = held->earlier) {
        const vonk__type *type;
        VONK__TRY(vonk__type_from(held->type, &type, err));
        VONK__TRY(vonk__own(type, held->variable, &self->spare, err));
    }
    vonk__arena old = self->held;
    self->held = self->spare;
    self->spare = old;
    return VONK_OK;
}

/* Called between records, once all that was emitted has been handed on. */
static vonk_status give_input(emitter *self, vonk_error *err)
{
    vonk_call *call = &self->call.user;
    size_t size = self->stage.input->type->size;
    if (self->whole_partition && self->in.count > 0)
        take_records(self, (size_t)(call->in - (const char *)self->in.records) / size);
    if (self->call.user.held != NULL) VONK__TRY(move_held(self, err));
    vonk__arena_reset(&self->call.arena);
    if (self->in.count == 0) VONK__TRY(vonk__pull(self->stage.input, &self->in, err));
    call->in = call->in_end = self->in.records;
    if (self->in.count > 0) call->in_end += self->in.count * size;
    self->finished = !self->whole_partition && self->in.count == 0;
    self->wants_input = false;
    return VONK_OK;
}

static vonk_status go_on(emitter *self, vonk_error *err)
{
    if (self->fiber == NULL)
        return vonk__fiber_start(&self->fiber, VONK__FIBER_STACK, run_function, self, err);
    self->call.task->site = self->call.site;
    vonk__fiber_resume(&self->fiber);
    return VONK_OK;
}

static vonk__batch emitted_batch(emitter *self)
{
    vonk__column values = {self->emitted.data, self->call.out->size, emitted_count(self)};
    if (!self->of_values) return (vonk__batch){values.data, values.count};
    const vonk__type *pair = self->stage.stream.type;
    add_keys(self);
    self->keyed = 0;
    vonk__gather(self->stage.out.data + vonk__value_of(pair)->offset, pair->size, values, NULL,
                 values.stride);
    return (vonk__batch){self->stage.out.data, values.count};
}

static vonk_status emitter_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    emitter *self = (emitter *)stream;
    size_t capacity = vonk__batch_capacity(stream), bytes = capacity * self->call.out->size;
    VONK__TRY(vonk__region_need(&self->emitted, bytes, 0, err));
    if (self->of_values)
        VONK__TRY(vonk__region_need(&self->stage.out, capacity * stream->type->size, 0, err));
    while (batch->count == 0) {
        VONK__TRY(vonk__call_check(&self->call, err));
        bool between_records = self->whole_partition ? self->wants_input : self->fiber == NULL;
        if (between_records && !self->finished) VONK__TRY(give_input(self, err));
        if (self->finished) break;
        vonk__arena_reset(&self->copies);
        self->call.user.out = (char *)self->emitted.data;
        self->call.user.out_end = self->call.user.out + bytes;
        VONK__TRY(go_on(self, err));
        *batch = emitted_batch(self);
    }
    return VONK_OK;
}

static void emitter_close(vonk__stream *stream)
{
    emitter *self = (emitter *)stream;
    if (self->fiber != NULL && self->ignored <= MOST_IGNORED) {
        /* Let the function return, so that it can free what it holds. */
        vonk_call *call = &self->call.user;
        self->stopping = call->stop = true;
        call->out_end = call->out;
        call->in_end = call->in;
        vonk__fiber_resume(&self->fiber);
    }
    if (self->fiber != NULL) vonk__fiber_abandon(&self->fiber);
    vonk__call_close(&self->call);
    vonk__region_free(&self->emitted);
    vonk__arena_free(&self->copies);
    vonk__arena_free(&self->held);
    vonk__arena_free(&self->spare);
    vonk__stage_close(stream);
}

static const vonk__type *argument_of(bool of_values, const vonk__type *in)
{
    return of_values ? vonk__value_of(in)->type : in;
}

static const vonk__type *output_of(bool of_values, const vonk__type *in, const vonk__type *made)
{
    return of_values ? vonk__type_pair(vonk__key_of(in), made) : made;
}

static vonk_status emitter_open(vonk__opening *at, vonk__stream **out, vonk_error *err)
{
    bool whole = vonk__get_uint(&at->params), of_values = vonk__get_uint(&at->params);
    const vonk__type *in = vonk__parent_type(at, 0);
    if (in == NULL || (of_values && (whole || !vonk__is_pair(in)))) return vonk__bad_plan(err);
    emitter *self = VONK__NEW(emitter);
    *self = (emitter){{{NULL, emitter_next, emitter_close}}, .whole_partition = whole, of_values};
    vonk_status status =
        vonk__call_open(&self->call, at, whole ? VONK_FN_PARTITIONS : VONK_FN_FLAT_MAP,
                        argument_of(of_values, in), err);
    if (status == VONK_OK) status = vonk__open_parent(at, 0, &self->stage.input, err);
    if (status != VONK_OK) return emitter_close(&self->stage.stream), status;
    self->stage.stream.type = output_of(of_values, in, self->call.out);
    *out = &self->stage.stream;
    return VONK_OK;
}

VONK__OPERATOR(emitter_op, "emit", .open = emitter_open);

vonk_rdd *vonk__rdd_emit(vonk_rdd *rdd, const char *name, vonk_fn_kind kind, bool of_values,
                         const vonk_fn *fn, const vonk_options *options)
{
    vonk__rdd_spec spec = {vonk__origin_of(name, options), &emitter_op,
                           .barrier = options->barrier};
    vonk__put_uint(&spec.params.bytes, kind == VONK_FN_PARTITIONS);
    vonk__put_uint(&spec.params.bytes, of_values);
    vonk_error err;
    vonk_status status = of_values ? vonk__rdd_check_pairs(rdd, &err) : vonk__rdd_check(rdd, &err);
    if (status == VONK_OK)
        status = vonk__put_function(&spec.params, fn, kind, argument_of(of_values, rdd->type),
                                    &spec.type, &err);
    if (status == VONK_OK) spec.type = output_of(of_values, rdd->type, spec.type);
    if (status == VONK_OK && (of_values || options->keeps_partitioning))
        status = vonk__keep_partitioner(rdd, &spec, &err);
    return vonk__rdd_derive_or_refuse(rdd, &spec, status, &err);
}
