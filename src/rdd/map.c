/* Steps that make at most one record of each: map and its relatives, and filter. */
#include "rdd/function.h"

/* Where a mapping finds and puts things. */
typedef struct layout {
    const vonk__type *output;
    size_t fn_from, fn_to;
    size_t copy_from, copy_to, copy_size;
} layout;

typedef struct mapper {
    vonk__stage stage;
    vonk__call call;
    vonk__mapping how;
    layout layout;
} mapper;

static bool has_function(vonk__mapping how)
{
    return how <= VONK__KEY_BY;
}

static bool needs_pairs(vonk__mapping how)
{
    return how == VONK__MAP_VALUE || how == VONK__TAKE_KEY || how == VONK__TAKE_VALUE;
}

static const vonk__type *argument_of(vonk__mapping how, const vonk__type *in)
{
    return how == VONK__MAP_VALUE ? vonk__value_of(in)->type : in;
}

/* `made` is the type that the function gives. */
static layout layout_of(vonk__mapping how, const vonk__type *in, const vonk__type *made)
{
    const vonk__type *pair;
    switch (how) {
    case VONK__MAP_RECORD: return (layout){made};
    case VONK__MAP_VALUE:
        pair = vonk__type_pair(vonk__key_of(in), made);
        return (layout){pair, vonk__value_of(in)->offset, vonk__value_of(pair)->offset,
                        .copy_size = vonk__key_of(in)->size};
    case VONK__KEY_BY:
        pair = vonk__type_pair(made, in);
        return (layout){pair, .copy_to = vonk__value_of(pair)->offset, .copy_size = in->size};
    case VONK__TAKE_KEY: return (layout){vonk__key_of(in), .copy_size = vonk__key_of(in)->size};
    case VONK__TAKE_VALUE:
        return (layout){vonk__value_of(in)->type, .copy_from = vonk__value_of(in)->offset,
                        .copy_size = vonk__value_of(in)->type->size};
    case VONK__ADD_UNIT:
        return (layout){vonk__type_pair(in, VONK__TYPE(vonk_unit)), .copy_size = in->size};
    }
    VONK__UNREACHABLE();
}

/* Call the function on a batch. Returns how many records it got through. */
static size_t apply(mapper *self, vonk__batch in, size_t offset, void *out, size_t out_stride)
{
    vonk__arena_reset(&self->call.arena);
    return vonk__call_run(&self->call, (vonk_rows){(const char *)in.records + offset,
                                                   self->stage.input->type->size, out, out_stride,
                                                   NULL, in.count});
}

static vonk_status map_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    mapper *self = (mapper *)stream;
    const layout *to = &self->layout;
    vonk__batch in;
    VONK__TRY(vonk__call_check(&self->call, err));
    VONK__TRY(vonk__pull(self->stage.input, &in, err));
    size_t size = stream->type->size, count = VONK__MIN(in.count, vonk__batch_capacity(stream));
    if (count == 0) return VONK_OK;
    VONK__TRY(vonk__region_need(&self->stage.out, count * size, 0, err));
    uint8_t *out = self->stage.out.data;
    if (has_function(self->how))
        count = apply(self, (vonk__batch){in.records, count}, to->fn_from, out + to->fn_to, size);
    if (self->how == VONK__ADD_UNIT) memset(out, 0, count * size);
    vonk__column kept = {(const uint8_t *)in.records + to->copy_from, self->stage.input->type->size,
                         count};
    if (to->copy_size > 0) vonk__gather(out + to->copy_to, size, kept, NULL, to->copy_size);
    vonk__unpull(self->stage.input, in, count);
    *batch = (vonk__batch){out, count};
    return count > 0 ? VONK_OK : vonk__call_check(&self->call, err);
}

static vonk_status filter_next(vonk__stream *stream, vonk__batch *batch, vonk_error *err)
{
    mapper *self = (mapper *)stream;
    for (vonk__batch in; batch->count == 0;) {
        VONK__TRY(vonk__call_check(&self->call, err));
        VONK__TRY(vonk__pull(self->stage.input, &in, err));
        if (in.count == 0) break;
        /* The rows to keep, then the verdicts, then the records. */
        size_t records_at = (in.count * (sizeof(uint32_t) + 1) + 15) / 16 * 16;
        VONK__TRY(vonk__region_need(&self->stage.out, records_at + in.count * stream->type->size, 0,
                                    err));
        uint32_t *rows = (uint32_t *)(void *)self->stage.out.data;
        bool *keep = (bool *)(rows + in.count);
        size_t judged = apply(self, in, 0, keep, sizeof *keep), count = 0;
        for (size_t i = 0; i < judged; i++) {
            rows[count] = (uint32_t)i;
            count += keep[i];
        }
        vonk__unpull(self->stage.input, in, judged);
        *batch =
            (vonk__batch){count == judged ? in.records : self->stage.out.data + records_at, count};
        if (count < judged)
            vonk__gather((void *)batch->records, stream->type->size,
                         (vonk__column){in.records, stream->type->size, count}, rows,
                         stream->type->size);
    }
    return VONK_OK;
}

static void mapper_close(vonk__stream *stream)
{
    vonk__call_close(&((mapper *)stream)->call);
    vonk__stage_close(stream);
}

static bool accumulates(const vonk__call *call)
{
    VONK__EACH (handle, &call->shared)
        if (handle->accumulates) return true;
    return false;
}

static vonk_status open_mapper(vonk__opening *at, bool filters, vonk__stream **out, vonk_error *err)
{
    vonk__mapping how = (vonk__mapping)vonk__get_at_most(&at->params, filters ? 0 : VONK__ADD_UNIT);
    const vonk__type *in = vonk__parent_type(at, 0);
    if (in == NULL || (needs_pairs(how) && !vonk__is_pair(in))) return vonk__bad_plan(err);
    mapper *self = VONK__NEW(mapper);
    self->stage.stream = (vonk__stream){in, filters ? filter_next : map_next, mapper_close};
    self->how = how;
    vonk_status status = VONK_OK;
    if (has_function(how))
        status = vonk__call_open(&self->call, at, VONK_FN_MAP, argument_of(how, in), err);
    if (status == VONK_OK && filters && self->call.out->kind != VONK_KIND_BOOL)
        status = vonk__bad_plan(err);
    if (status == VONK_OK) status = vonk__open_parent(at, 0, &self->stage.input, err);
    if (status != VONK_OK) return mapper_close(&self->stage.stream), status;
    self->layout = layout_of(how, in, self->call.out);
    if (!filters) self->stage.stream.type = self->layout.output;
    if (!filters && !accumulates(&self->call)) self->stage.stream.maps = &self->stage.input;
    *out = &self->stage.stream;
    return VONK_OK;
}

static vonk_status map_open(vonk__opening *at, vonk__stream **out, vonk_error *err)
{
    return open_mapper(at, false, out, err);
}

static vonk_status filter_open(vonk__opening *at, vonk__stream **out, vonk_error *err)
{
    return open_mapper(at, true, out, err);
}

VONK__OPERATOR(map_op, "map", .open = map_open);
VONK__OPERATOR(filter_op, "filter", .open = filter_open);

static vonk_status plan_map(const vonk_rdd *rdd, vonk__mapping how, const vonk_fn *fn,
                            vonk__rdd_spec *spec, vonk_error *err)
{
    VONK__TRY(needs_pairs(how) ? vonk__rdd_check_pairs(rdd, err) : vonk__rdd_check(rdd, err));
    vonk__put_uint(&spec->params.bytes, how);
    const vonk__type *made = NULL;
    if (has_function(how))
        VONK__TRY(vonk__put_function(&spec->params, fn, VONK_FN_MAP, argument_of(how, rdd->type),
                                     &made, err));
    spec->type = layout_of(how, rdd->type, made).output;
    return VONK_OK;
}

vonk_rdd *vonk__rdd_map(vonk_rdd *rdd, vonk__origin origin, vonk__mapping how, const vonk_fn *fn,
                        bool keeps_partitioning)
{
    vonk__rdd_spec spec = {origin, &map_op};
    vonk_error err;
    vonk_status status = plan_map(rdd, how, fn, &spec, &err);
    if (status == VONK_OK && keeps_partitioning) status = vonk__keep_partitioner(rdd, &spec, &err);
    return vonk__rdd_derive_or_refuse(rdd, &spec, status, &err);
}

vonk_rdd *vonk_rdd_filter(vonk_rdd *rdd, const vonk_fn *fn, const vonk_options *options)
{
    vonk__rdd_spec spec = {vonk__origin_of("filter", options), &filter_op,
                           .partitioner = rdd->partitioner};
    vonk_error err;
    vonk_status status = plan_map(rdd, VONK__MAP_RECORD, fn, &spec, &err);
    if (status == VONK_OK && spec.type->kind != VONK_KIND_BOOL)
        status = vonk__fail(&err, VONK_ETYPE, "the function must give bool, but gives %s",
                            spec.type->text);
    spec.type = rdd->type;
    return vonk__publish(vonk__rdd_derive_or_refuse(rdd, &spec, status, &err));
}
