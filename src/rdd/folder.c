/* Aggregating with C functions. Its parameters are
 *
 *     | type of the values | how a total starts | the zero or `first`, if any | add | merge |
 *
 * A function may return a total that points into the batch or into its own allocations, so the
 * views of the totals that a batch has touched are copied afterwards, each once. */
#include "data/frame.h"
#include "rdd/function.h"

typedef enum start { FROM_VALUE, FROM_ZERO, FROM_FUNCTION } start;

typedef struct folder {
    vonk__folder folder;
    start start;
    vonk__rows zero;
    vonk__call first, add, merge;
} folder;

static vonk__fold_rows slice_of(const vonk__fold_rows *rows, size_t first, size_t count)
{
    vonk__fold_rows slice = *rows;
    slice.values = (vonk__column){vonk__cell(rows->values, first), rows->values.stride, count};
    slice.ids += first;
    return slice;
}

static vonk_status keep_views(const vonk__type *type, const vonk__fold_rows *rows, vonk_error *err)
{
    if (!type->has_views) return VONK_OK;
    uint32_t seen[2 * VONK__BATCH], mask = 2 * VONK__BATCH - 1;
    while (mask / 4 >= rows->values.count && mask > 1)
        mask /= 2;
    memset(seen, 0, (mask + 1) * sizeof *seen);
    for (size_t i = 0; i < rows->values.count; i++) {
        uint32_t id = rows->ids[i] | VONK__NEW_KEY, at = (id * 0x9e3779b1U >> 16) & mask;
        while (seen[at] != 0 && seen[at] != id)
            at = (at + 1) & mask;
        if (seen[at] == id) continue;
        seen[at] = id;
        VONK__TRY(vonk__own(type, vonk__accumulator(rows, i), rows->arena, err));
    }
    return VONK_OK;
}

static bool is_built_in(const vonk__call *call)
{
    return call->fn->loop == NULL;
}

/* A function skips the rows that are flagged as new, and a built-in takes them as they are. */
static vonk_status fold_with(vonk__call *call, const vonk__fold_rows *rows, vonk_error *err)
{
    if (is_built_in(call)) {
        vonk_error failure;
        if (vonk__fold_built_in(call->fn->kind, call->out, rows, &failure) != VONK_OK)
            vonk__call_fail(call, &failure);
        VONK__TRY(vonk__call_check(call, err));
        return keep_views(call->out, rows, err);
    }
    for (size_t done = 0; done < rows->values.count;) {
        vonk__fold_rows rest = slice_of(rows, done, rows->values.count - done);
        vonk__arena_reset(&call->arena);
        rest.values.count = vonk__call_run(
            call, (vonk_rows){(const char *)rest.values.data, rest.values.stride,
                              (char *)rest.accumulators.data, rest.accumulators.stride, rest.ids,
                              rest.values.count});
        VONK__TRY(vonk__call_check(call, err));
        VONK__TRY(keep_views(call->out, &rest, err));
        done += rest.values.count;
    }
    return VONK_OK;
}

/* The rows that are the first of their key. Returns their number. */
static size_t find_first_rows(const vonk__fold_rows *rows, uint16_t *found)
{
    size_t count = 0;
    for (size_t i = 0; count < rows->new_keys; i++) {
        found[count] = (uint16_t)i;
        count += rows->ids[i] >= VONK__NEW_KEY;
    }
    return count;
}

static vonk_status reduce_with(vonk__call *call, const vonk__fold_rows *rows, vonk_error *err)
{
    uint16_t firsts[VONK__BATCH];
    size_t count = is_built_in(call) ? 0 : find_first_rows(rows, firsts);
    for (size_t i = 0; i < count; i++)
        vonk__move(vonk__accumulator(rows, firsts[i]), vonk__cell(rows->values, firsts[i]),
                   call->out->size);
    return fold_with(call, rows, err);
}

static vonk_status start_total(folder *self, const void *value, void *total, vonk__arena *arena,
                               vonk_error *err)
{
    if (self->start == FROM_ZERO) {
        vonk__move(total, self->zero.records.data, self->zero.type->size);
        return VONK_OK;
    }
    vonk__arena_reset(&self->first.arena);
    vonk__call_run(&self->first, (vonk_rows){value, 0, total, .count = 1});
    VONK__TRY(vonk__call_check(&self->first, err));
    return self->first.out->has_views ? vonk__own(self->first.out, total, arena, err) : VONK_OK;
}

static vonk_status add_values(vonk__folder *base, const vonk__fold_rows *rows, vonk_error *err)
{
    folder *self = (folder *)base;
    if (self->start == FROM_VALUE) return reduce_with(&self->add, rows, err);
    uint16_t firsts[VONK__BATCH];
    size_t count = find_first_rows(rows, firsts);
    if (count == 0) return fold_with(&self->add, rows, err);
    for (size_t i = 0; i < count; i++)
        VONK__TRY(start_total(self, vonk__cell(rows->values, firsts[i]),
                              vonk__accumulator(rows, firsts[i]), rows->arena, err));
    if (self->start == FROM_ZERO) {
        uint32_t ids[VONK__BATCH];
        for (size_t i = 0; i < rows->values.count; i++)
            ids[i] = rows->ids[i] & ~VONK__NEW_KEY;
        return fold_with(&self->add,
                         &(vonk__fold_rows){rows->values, ids, rows->accumulators, rows->arena},
                         err);
    }
    if (!is_built_in(&self->add)) return fold_with(&self->add, rows, err);
    /* A built-in would take the first rows a second time, so give it the stretches between them. */
    for (size_t i = 0, from = 0; i <= count; i++) {
        size_t end = i < count ? firsts[i] : rows->values.count;
        vonk__fold_rows stretch = slice_of(rows, from, end - from);
        if (end > from) VONK__TRY(fold_with(&self->add, &stretch, err));
        from = end + 1;
    }
    return VONK_OK;
}

static vonk_status merge_totals(vonk__folder *base, const vonk__fold_rows *rows, vonk_error *err)
{
    return reduce_with(&((folder *)base)->merge, rows, err);
}

static void folder_close(vonk__folder *base)
{
    folder *self = (folder *)base;
    vonk__rows_free(&self->zero);
    vonk__call_close(&self->first);
    vonk__call_close(&self->add);
    vonk__call_close(&self->merge);
    free(self);
}

static vonk_status get_functions(folder *self, vonk__opening *at, const vonk__type *given,
                                 vonk_error *err)
{
    const vonk__type *value = vonk__get_type(&at->params), *total = value;
    self->start = (start)vonk__get_at_most(&at->params, FROM_FUNCTION);
    if (self->start == FROM_ZERO) {
        total = self->zero.type = vonk__get_type(&at->params);
        VONK__TRY(vonk__rows_add_frames(&self->zero, vonk__get_bytes(&at->params), err));
        if (self->zero.count != 1) return vonk__bad_plan(err);
    } else if (self->start == FROM_FUNCTION) {
        VONK__TRY(vonk__call_open(&self->first, at, VONK_FN_MAP, value, err));
        total = self->first.out;
    }
    VONK__TRY(vonk__call_open(&self->add, at, VONK_FN_FOLD, value, err));
    VONK__TRY(vonk__call_open(&self->merge, at, VONK_FN_FOLD, total, err));
    self->folder.accumulator = total;
    bool fits =
        self->add.out == total && self->merge.out == total && (given == value || given == total);
    return fits ? VONK_OK : vonk__bad_plan(err);
}

static vonk_status folder_open(vonk__opening *at, const vonk__type *value, vonk__folder **out,
                               vonk_error *err)
{
    folder *self = VONK__NEW(folder);
    self->folder = (vonk__folder){.add = add_values, .merge = merge_totals, .close = folder_close};
    vonk_status status = get_functions(self, at, value, err);
    if (status != VONK_OK) return folder_close(&self->folder), status;
    self->folder.reduces = self->start == FROM_VALUE;
    *out = &self->folder;
    return VONK_OK;
}

VONK__OPERATOR(folder_op, "functions", .open_folder = folder_open);
const vonk__op *const vonk__function_folder = &folder_op;

static vonk_status put_fold(vonk__params *params, const vonk_fn *fn, const vonk__type *in,
                            const vonk__type *total, vonk_error *err)
{
    const vonk__type *made;
    VONK__TRY(vonk__put_function(params, fn, VONK_FN_FOLD, in, &made, err));
    if (made == total) return VONK_OK;
    return vonk__fail(err, VONK_ETYPE, "the total is %s, but a function gives %s", total->text,
                      made->text);
}

vonk_status vonk__put_folder(vonk__params *params, const vonk__fold_functions *functions,
                             const vonk__type *value, const vonk__type **total, vonk_error *err)
{
    vonk__put_type(&params->bytes, value);
    vonk__put_uint(&params->bytes, functions->zero    ? FROM_ZERO
                                   : functions->first ? FROM_FUNCTION
                                                      : FROM_VALUE);
    *total = functions->zero != NULL ? functions->total : value;
    if (functions->zero != NULL) {
        vonk__put_type(&params->bytes, *total);
        VONK__TRY(
            vonk__put_records(&params->bytes, *total, (vonk__batch){functions->zero, 1}, err));
    } else if (functions->first != NULL) {
        VONK__TRY(vonk__put_function(params, functions->first, VONK_FN_MAP, value, total, err));
    }
    VONK__TRY(put_fold(params, functions->add, value, *total, err));
    return put_fold(params, functions->merge != NULL ? functions->merge : functions->add, *total,
                    *total, err);
}

vonk_status vonk__merge_totals(vonk__span params, const char *site, const vonk__rows *totals,
                               vonk__rows *total, vonk_error *err)
{
    vonk__opening at = {&(vonk__run){0}, &(vonk__plan_node){.site = site}, 0,
                        vonk__reader_of(params)};
    vonk__folder *merger;
    VONK__TRY(folder_open(&at, totals->type, &merger, err));
    vonk__stream *all = vonk__stream_of(totals->type, vonk__rows_batch(totals));
    return vonk__rows_add_stream(total, vonk__fold(all, true, merger), err);
}
