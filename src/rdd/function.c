/* A function travels as
 *
 *     | kind | the address of its definition, unless it is a built-in | captured value, if any |
 *
 * and a captured value as its type, one frame, and what its handles stand for (shared.h). */
#include "rdd/function.h"

#include <stdio.h>

#include "base/builds.h"
#include "data/frame.h"

/* A function that has allocated this much returns to its operator, which hands on what it has made.
 */
enum { ARENA_BYTES = 1 << 20 };

static const vonk_fn *built_in(vonk_fn_kind kind)
{
    static const vonk_fn all[] = {{.kind = VONK_FN_SUM, .name = "vonk_sum"},
                                  {.kind = VONK_FN_LEAST, .name = "vonk_least"},
                                  {.kind = VONK_FN_GREATEST, .name = "vonk_greatest"}};
    return kind >= VONK_FN_SUM ? &all[kind - VONK_FN_SUM] : NULL;
}

static vonk_status check_function(const vonk_fn *fn, vonk_fn_kind kind, const vonk__type *in,
                                  const vonk__type **out, vonk_error *err)
{
    static const char *const macros[] = {"VONK_MAP or VONK_FILTER", "VONK_FLAT_MAP or VONK_FOREACH",
                                         "VONK_MAP_PARTITIONS or VONK_FOREACH_PARTITION",
                                         "VONK_REDUCE or VONK_FOLD"};
    if (VONK__MIN(fn->kind, VONK_FN_FOLD) != kind)
        return vonk__fail(err, VONK_ETYPE, "it needs a function made with %s, which %s is not",
                          macros[kind], fn->name);
    *out = in;
    if (fn->kind == VONK_FN_SUM && !vonk__can_sum(in))
        return vonk__fail(err, VONK_ETYPE, "vonk_sum cannot add records of type %s", in->text);
    if (built_in(fn->kind) != NULL) return VONK_OK;
    const vonk__type *taken;
    VONK__TRY(vonk__type_from(fn->in, &taken, err));
    if (taken != in)
        return vonk__fail(err, VONK_ETYPE, "%s takes %s, but would be given %s", fn->name,
                          taken->text, in->text);
    return vonk__type_from(fn->out, out, err);
}

static vonk_status put_captured(vonk__params *params, const vonk_fn *fn, vonk_error *err)
{
    vonk__put_uint(&params->bytes, fn->captured != NULL);
    if (fn->captured == NULL) return VONK_OK;
    const vonk__type *type;
    VONK__TRY(vonk__type_from(fn->captured_type, &type, err));
    vonk__put_type(&params->bytes, type);
    VONK__TRY(vonk__put_records(&params->bytes, type, (vonk__batch){fn->captured, 1}, err));
    return vonk__put_shared(params, fn->captured_type, type, fn->captured, err);
}

vonk_status vonk__put_function(vonk__params *params, const vonk_fn *fn, vonk_fn_kind kind,
                               const vonk__type *in, const vonk__type **out, vonk_error *err)
{
    if (fn == NULL) return vonk__fail(err, VONK_EINVAL, "the function is NULL");
    const vonk_fn *definition = fn;
    while (definition->base != NULL && definition->base != definition)
        definition = definition->base;
    VONK__TRY(check_function(definition, kind, in, out, err));
    vonk__put_uint(&params->bytes, definition->kind);
    if (built_in(definition->kind) == NULL) {
        vonk_status status = vonk__put_address(&params->bytes, definition, err);
        if (status != VONK_OK) return vonk__wrap(err, status, "%s cannot travel", definition->name);
    }
    return put_captured(params, fn, err);
}

static vonk_status get_definition(vonk__reader *in, const vonk_fn **fn, vonk_error *err)
{
    *fn = built_in((vonk_fn_kind)vonk__get_at_most(in, VONK_FN_GREATEST));
    if (*fn != NULL) return VONK_OK;
    const void *address;
    VONK__TRY(vonk__get_address(in, sizeof **fn, &address, err));
    *fn = address;
    bool is_definition = (uintptr_t)address % _Alignof(vonk_fn) == 0 && (*fn)->base == *fn &&
                         (*fn)->kind <= VONK_FN_FOLD && (*fn)->loop != NULL;
    return is_definition ? VONK_OK : vonk__bad_plan(err);
}

vonk_status vonk__call_open(vonk__call *call, vonk__opening *at, vonk_fn_kind kind,
                            const vonk__type *in, vonk_error *err)
{
    *call = (vonk__call){.task = at->run->task, .site = at->node->site, .partition = at->partition};
    VONK__TRY(get_definition(&at->params, &call->fn, err));
    VONK__TRY(check_function(call->fn, kind, in, &call->out, err));
    if (vonk__get_uint(&at->params)) {
        call->captured.type = vonk__get_type(&at->params);
        VONK__TRY(vonk__rows_add_frames(&call->captured, vonk__get_bytes(&at->params), err));
        if (call->captured.count != 1) return vonk__bad_plan(err);
        vonk__get_shared(&at->params, &call->shared);
    }
    return at->params.failed ? vonk__bad_plan(err) : VONK_OK;
}

void vonk__call_close(vonk__call *call)
{
    vonk__sharings_close(&call->shared, call->task);
    vonk__strings_free(&call->answer);
    vonk__rows_free(&call->captured);
    vonk__arena_free(&call->arena);
    free(call->failure);
}

size_t vonk__call_run(vonk__call *call, vonk_rows rows)
{
    if (call->failure != NULL) return 0;
    if (call->task != NULL) call->task->site = call->site;
    call->user.stop = false;
    size_t taken = call->fn->loop(&call->user, rows);
    return taken - (call->failure != NULL);
}

vonk_status vonk__call_check(const vonk__call *call, vonk_error *err)
{
    if (call->failure == NULL) return VONK_OK;
    return vonk__failure(vonk__fail(err, call->failure->status, "%s, used at %s: %s",
                                    call->fn->name, call->site, call->failure->message));
}

void vonk__call_fail(vonk__call *call, const vonk_error *err)
{
    if (call->failure == NULL) call->failure = vonk__memdup(err, sizeof *err);
    call->user.stop = true;
    call->user.out_end = call->user.out;
    call->user.in_end = call->user.in;
}

void vonk_fail(vonk_call *call, const char *format, ...)
{
    vonk_error err;
    va_list args;
    va_start(args, format);
    vonk__error_vset(&err, VONK_EUSER, format, args);
    va_end(args);
    vonk__call_fail((vonk__call *)call, &err);
}

bool vonk_should_stop(vonk_call *user)
{
    vonk__call *call = (vonk__call *)user;
    vonk_error err;
    if (call->task != NULL && vonk__task_check(call->task, &err) != VONK_OK)
        vonk__call_fail(call, &err);
    return call->failure != NULL;
}

static void *allocate(vonk__call *call, size_t size, size_t align)
{
    vonk_error err;
    void *block = vonk__arena_alloc(&call->arena, size, align, &err);
    if (block == NULL) vonk__call_fail(call, &err);
    if (call->arena.bytes > ARENA_BYTES) {
        call->user.stop = true;
        call->user.in_end = call->user.in;
    }
    return block;
}

void *vonk_alloc(vonk_call *call, size_t size)
{
    return allocate((vonk__call *)call, size, _Alignof(max_align_t));
}

vonk_str vonk_format(vonk_call *user, const char *format, ...)
{
    vonk__call *call = (vonk__call *)user;
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    /* Usually the text fits where the arena will put it, and is printed only once. */
    char *guess = (char *)call->arena.at;
    size_t room = call->arena.room;
    int size = vsnprintf(guess, room, format, args);
    char *text = size < 0 ? NULL : allocate(call, size + 1UL, 1);
    if (size < 0) vonk_fail(user, "cannot format \"%s\"", format);
    if (text != NULL && (text != guess || (size_t)size >= room))
        vsnprintf(text, size + 1UL, format, again);
    va_end(again);
    va_end(args);
    return text != NULL ? (vonk_str){text, (size_t)size} : VONK_STR("");
}

const void *vonk__zero_record(void)
{
    static _Alignas(max_align_t) char zeros[VONK__LARGEST_RECORD];
    return zeros;
}

const void *vonk_call_check_captured(vonk_call *user, const vonk_type *type)
{
    vonk__call *call = (vonk__call *)user;
    const vonk__type *wanted;
    vonk_error err;
    if (vonk__type_from(type, &wanted, &err) == VONK_OK) {
        if (wanted == call->captured.type) {
            user->captured_type = type;
            return user->captured = call->captured.records.data;
        }
        vonk__error_set(&err, VONK_ETYPE, "it reads a captured %s, but vonk_with() gave it %s",
                        wanted->text, call->captured.type ? call->captured.type->text : "nothing");
    }
    vonk__call_fail(call, &err);
    return vonk__zero_record();
}

vonk_task_info vonk_task_of(const vonk_call *user)
{
    const vonk__call *call = (const vonk__call *)user;
    const vonk_task *task = call->task;
    if (task == NULL) return (vonk_task_info){0};
    return (vonk_task_info){call->partition, task->stage, task->stage_attempt, task->attempt,
                            task->id};
}

const char *vonk_task_property(const vonk_call *user, const char *name)
{
    const vonk_task *task = ((const vonk__call *)user)->task;
    return task == NULL ? NULL : vonk__conf_get(task->properties, name);
}
