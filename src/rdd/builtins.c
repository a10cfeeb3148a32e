/* vonk_sum, vonk_least and vonk_greatest. They work on a whole batch, with no call for each record.
 */
#include "rdd/function.h"

bool vonk__can_sum(const vonk__type *type)
{
    if (type->kind == VONK_KIND_ARRAY) return vonk__can_sum(type->item.type);
    if (type->kind != VONK_KIND_STRUCT)
        return type->kind > VONK_KIND_BOOL && type->kind <= VONK_KIND_FLOAT;
    for (uint32_t i = 0; i < type->length; i++)
        if (!vonk__can_sum(type->fields[i].type)) return false;
    return true;
}

/* Each adds the number at `offset` of every row, and returns whether a sum overflowed. A new key's
 * accumulator is zero, so its first value needs no branch. A lone sum stays in a register. */
#define SUM_LOOP(name, Number, add)                                                        \
    static bool name(vonk__fold_rows rows, size_t offset)                                  \
    {                                                                                      \
        bool overflowed = false;                                                           \
        rows.values.data += offset;                                                        \
        rows.accumulators.data += offset;                                                  \
        for (size_t i = 0; i < rows.values.count; i++) {                                   \
            Number *at = vonk__accumulator(&rows, i), sum = *at;                           \
            do                                                                             \
                overflowed |= add(sum, *(const Number *)vonk__cell(rows.values, i), &sum); \
            while (rows.accumulators.stride == 0 && i + 1 < rows.values.count && ++i);     \
            *at = sum;                                                                     \
        }                                                                                  \
        return overflowed;                                                                 \
    }
#define ADD_REAL(a, b, sum) (*(sum) = (a) + (b), false)

SUM_LOOP(sum_int8, int8_t, __builtin_add_overflow)
SUM_LOOP(sum_int16, int16_t, __builtin_add_overflow)
SUM_LOOP(sum_int32, int32_t, __builtin_add_overflow)
SUM_LOOP(sum_int64, int64_t, __builtin_add_overflow)
SUM_LOOP(sum_uint8, uint8_t, __builtin_add_overflow)
SUM_LOOP(sum_uint16, uint16_t, __builtin_add_overflow)
SUM_LOOP(sum_uint32, uint32_t, __builtin_add_overflow)
SUM_LOOP(sum_uint64, uint64_t, __builtin_add_overflow)
SUM_LOOP(sum_float, float, ADD_REAL)
SUM_LOOP(sum_double, double, ADD_REAL)

static vonk_status sum(const vonk__type *type, const vonk__fold_rows *rows, size_t offset,
                       vonk_error *err)
{
    static bool (*const loops[][4])(vonk__fold_rows, size_t) = {
        [VONK_KIND_INT] = {sum_int8, sum_int16, sum_int32, sum_int64},
        [VONK_KIND_UINT] = {sum_uint8, sum_uint16, sum_uint32, sum_uint64},
        [VONK_KIND_FLOAT] = {NULL, NULL, sum_float, sum_double}};
    if (type->kind <= VONK_KIND_FLOAT) {
        if (!loops[type->kind][__builtin_ctz(type->size)](*rows, offset)) return VONK_OK;
        return vonk__fail(err, VONK_ELIMIT, "a sum does not fit in %s; use a wider type, or double",
                          type->text);
    }
    for (uint32_t i = 0; i < type->length; i++) {
        vonk__field part = type->kind == VONK_KIND_STRUCT
                               ? type->fields[i]
                               : (vonk__field){type->item.type, i * type->item.type->size};
        VONK__TRY(sum(part.type, rows, offset + part.offset, err));
    }
    return VONK_OK;
}

/* Of equal records, the first stays. */
static void keep_extreme(const vonk__type *type, vonk__fold_rows rows, int direction)
{
    bool is_int64 = type->kind == VONK_KIND_INT && type->size == sizeof(int64_t);
    for (size_t i = 0; i < rows.values.count; i++) {
        const void *value = vonk__cell(rows.values, i);
        void *best = vonk__accumulator(&rows, i);
        bool is_first = rows.ids[i] & VONK__NEW_KEY;
        if (is_int64) {
            int64_t have = *(int64_t *)best, other = *(const int64_t *)value;
            *(int64_t *)best = (is_first | ((other > have) == (direction > 0))) ? other : have;
        } else if (is_first || vonk__compare(type, value, best) * direction > 0) {
            vonk__move(best, value, type->size);
        }
    }
}

vonk_status vonk__fold_built_in(vonk_fn_kind kind, const vonk__type *type,
                                const vonk__fold_rows *rows, vonk_error *err)
{
    if (kind == VONK_FN_SUM) return sum(type, rows, 0, err);
    keep_extreme(type, *rows, kind == VONK_FN_GREATEST ? 1 : -1);
    return VONK_OK;
}
