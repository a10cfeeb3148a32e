/* The partitioner that calls a C function on each key. */
#include "rdd/function.h"

typedef struct function_router {
    vonk__router router;
    vonk__call call;
    size_t stride;
    uint32_t reducers;
} function_router;

static vonk_status route_by_function(vonk__router *router, vonk__batch batch, uint32_t *reducers,
                                     vonk_error *err)
{
    function_router *self = (function_router *)router;
    uint64_t numbers[VONK__BATCH];
    for (size_t done = 0; done < batch.count;) {
        vonk__arena_reset(&self->call.arena);
        done += vonk__call_run(&self->call,
                               (vonk_rows){(const char *)batch.records + done * self->stride,
                                           self->stride, (char *)&numbers[done], sizeof *numbers,
                                           NULL, batch.count - done});
        VONK__TRY(vonk__call_check(&self->call, err));
    }
    const vonk__type *type = self->call.out;
    for (size_t i = 0; i < batch.count; i++) {
        int64_t rest = type->kind == VONK_KIND_INT
                           ? vonk__load_int(type, &numbers[i]) % self->reducers
                           : (int64_t)(vonk__load_uint(type, &numbers[i]) % self->reducers);
        reducers[i] = (uint32_t)(rest < 0 ? rest + self->reducers : rest);
    }
    return VONK_OK;
}

static void function_router_close(vonk__router *router)
{
    vonk__call_close(&((function_router *)router)->call);
    free(router);
}

static vonk_status check_integer(const vonk__type *type, vonk_error *err)
{
    if (type->kind <= VONK_KIND_UINT) return VONK_OK;
    return vonk__fail(err, VONK_ETYPE, "partition_by must give an integer, but gives %s",
                      type->text);
}

static vonk_status function_router_open(vonk__opening *at, uint32_t reducers, vonk__router **out,
                                        vonk_error *err)
{
    const vonk__type *pair = at->node->type;
    if (!vonk__is_pair(pair)) return vonk__bad_plan(err);
    function_router *self = VONK__NEW(function_router);
    *self = (function_router){
        {route_by_function, function_router_close}, .stride = pair->size, reducers};
    vonk_status status = vonk__call_open(&self->call, at, VONK_FN_MAP, vonk__key_of(pair), err);
    if (status == VONK_OK) status = check_integer(self->call.out, err);
    if (status != VONK_OK) return function_router_close(&self->router), status;
    *out = &self->router;
    return VONK_OK;
}

VONK__OPERATOR(function_router_op, "by function", .open_router = function_router_open);

vonk__partitioner *vonk__by_function(vonk__registry *registry, const vonk__type *key,
                                     const vonk_fn *fn, uint32_t partitions, vonk_error *err)
{
    vonk__params params = {0};
    const vonk__type *made;
    if (vonk__put_function(&params, fn, VONK_FN_MAP, key, &made, err) == VONK_OK &&
        check_integer(made, err) == VONK_OK)
        return vonk__partitioner_make(registry, &function_router_op, &params, partitions);
    vonk__params_free(&params);
    return NULL;
}
