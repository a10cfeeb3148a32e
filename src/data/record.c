/* Copying records, and keeping count of the foreign objects in them. */
#include "data/record.h"

enum { SAMPLES = 32 };

const uint64_t vonk__tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                               1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};

uint64_t vonk__load_uint(const vonk__type *type, const void *record)
{
    return (uint64_t)vonk__load_int(type, record) & (UINT64_MAX >> (64 - 8 * type->size));
}

double vonk__load_double(const vonk__type *type, const void *record)
{
    if (type->kind == VONK_KIND_INT) return (double)vonk__load_int(type, record);
    if (type->kind != VONK_KIND_FLOAT) return (double)vonk__load_uint(type, record);
    return type->size == sizeof(float) ? *(const float *)record : *(const double *)record;
}

VONK__INLINE void gather_sized(uint8_t *out, size_t out_stride, vonk__column from,
                               const uint32_t *rows, size_t size)
{
    if (rows == NULL)
        for (size_t i = 0; i < from.count; i++)
            memcpy(out + i * out_stride, vonk__cell(from, i), size);
    else
        for (size_t i = 0; i < from.count; i++)
            memcpy(out + i * out_stride, vonk__cell(from, rows[i]), size);
}

void vonk__gather(void *out, size_t out_stride, vonk__column from, const uint32_t *rows,
                  size_t size)
{
    if (from.count == 0) return;
    if (rows == NULL && out_stride == size && from.stride == size)
        memcpy(out, from.data, from.count * size);
    else
        VONK__WITH_SIZE(fixed, size, gather_sized(out, out_stride, from, rows, fixed));
}

void vonk__prefetch_behind(const vonk__type *type, vonk__column records)
{
    VONK__EACH (step, &type->steps) {
        if (step->leaf == NULL) continue;
        vonk__column cells = {records.data + step->offset, records.stride, records.count};
        for (size_t i = 0; step->leaf->kind == VONK_KIND_FOREIGN && i < cells.count; i++)
            __builtin_prefetch(*(void *const *)vonk__cell(cells, i), 0, 2);
        for (size_t i = 0; vonk__is_string(step->leaf) && i < cells.count; i++) {
            const vonk_str *text = vonk__cell(cells, i);
            __builtin_prefetch(text->data, 0, 2);
            __builtin_prefetch(text->data + text->size / 2, 0, 2);
            __builtin_prefetch(text->data + text->size, 0, 2);
        }
    }
}

static uint64_t weigh_objects(const vonk__type *type, const void *record)
{
    uint64_t bytes = 0;
    VONK__EACH (step, &type->steps) {
        if (step->leaf == NULL || step->leaf->foreign == NULL) continue;
        const void *at = (const uint8_t *)record + step->offset;
        if (step->leaf->kind != VONK_KIND_FOREIGN) {
            vonk__column items = vonk__items_of(step->leaf, at);
            for (size_t i = 0; i < items.count; i++)
                bytes += weigh_objects(step->leaf->item.type, vonk__cell(items, i));
        } else if (*(void *const *)at != NULL) {
            bytes += step->leaf->foreign->bytes(*(void *const *)at);
        }
    }
    return bytes;
}

typedef enum visit { RETAIN, DROP } visit;

/* One leaf at a time over the whole column. Objects lie scattered, so each is asked for early. */
static void visit_column(const vonk__type *type, vonk__column records, visit what)
{
    enum { AHEAD = 8 };
    if (type->foreign == NULL || records.count == 0) return;
    void (*hook)(void *) = what == RETAIN ? type->foreign->retain : type->foreign->drop;
    VONK__EACH (step, &type->steps) {
        const vonk__type *leaf = step->leaf;
        if (leaf == NULL || leaf->foreign == NULL) continue;
        vonk__column cells = {records.data + step->offset, records.stride, records.count};
        for (size_t i = 0; i < cells.count; i++) {
            if (leaf->kind != VONK_KIND_FOREIGN) {
                visit_column(leaf->item.type, vonk__items_of(leaf, vonk__cell(cells, i)), what);
                continue;
            }
            if (i + AHEAD < cells.count)
                __builtin_prefetch(*(void *const *)vonk__cell(cells, i + AHEAD), 1);
            void *object = *(void *const *)vonk__cell(cells, i);
            if (object != NULL) hook(object);
        }
    }
}

void vonk__drop(const vonk__type *type, vonk__column records)
{
    visit_column(type, records, DROP);
}

uint64_t vonk__foreign_bytes(const vonk__type *type, vonk__column records)
{
    if (type->foreign == NULL || records.count == 0) return 0;
    size_t samples = VONK__MIN(records.count, SAMPLES);
    uint64_t bytes = 0;
    for (size_t i = 0; i < samples; i++)
        bytes += weigh_objects(type, vonk__cell(records, i * records.count / samples));
    return bytes * records.count / samples;
}

/* Point a view at a copy of what it shows. */
VONK__INLINE bool move_view(vonk__list *view, size_t item_size, size_t align, vonk__arena *arena,
                            vonk_error *err)
{
    void *copy = vonk__arena_alloc(arena, view->count * item_size, align, err);
    if (copy == NULL) return false;
    vonk__move(copy, view->items, view->count * item_size);
    view->items = copy;
    return true;
}

/* One leaf at a time over the whole column, so that the choice of leaf stays out of the loop. */
static bool move_views(const vonk__type *type, vonk__column records, vonk__arena *arena,
                       vonk_error *err)
{
    VONK__EACH (step, &type->steps) {
        const vonk__type *leaf = step->leaf;
        if (leaf == NULL || !leaf->has_views) continue;
        const vonk__type *item = leaf->item.type;
        for (size_t i = 0; i < records.count; i++) {
            void *at = (uint8_t *)vonk__cell(records, i) + step->offset;
            if (vonk__is_string(leaf)) {
                if (!move_view(at, 1, 1, arena, err)) return false;
                continue;
            }
            if (leaf->kind == VONK_KIND_LIST && !move_view(at, item->size, item->align, arena, err))
                return false;
            if (item->has_views && !move_views(item, vonk__items_of(leaf, at), arena, err))
                return false;
        }
    }
    return true;
}

static vonk_status own_column(const vonk__type *type, vonk__column records, vonk__arena *arena,
                              vonk_error *err)
{
    if (type->has_views && !move_views(type, records, arena, err)) {
        memset((void *)records.data, 0, records.count * type->size);
        return err != NULL ? vonk__failure(err->status) : VONK_ENOMEM;
    }
    visit_column(type, records, RETAIN);
    return VONK_OK;
}

vonk_status vonk__own(const vonk__type *type, void *record, vonk__arena *arena, vonk_error *err)
{
    return own_column(type, (vonk__column){record, type->size, 1}, arena, err);
}

vonk_status vonk__copy(const vonk__type *type, vonk__column from, void *out, vonk__arena *arena,
                       vonk_error *err)
{
    vonk__gather(out, type->size, from, NULL, type->size);
    return own_column(type, (vonk__column){out, type->size, from.count}, arena, err);
}
