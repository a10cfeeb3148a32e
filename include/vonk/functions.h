/* The functions that a program gives to RDD operators.
 *
 * Each macro below opens a function definition, in the order of a C declaration, and records the
 * types so that they can be checked when the RDD is made. Every such function has one more
 * parameter, `call`, which the helpers here take.
 *
 *     VONK_MAP(int64_t, length_of, vonk_str, line) { return (int64_t)line.size; }
 *
 * Functions run on executors, many at a time. The driver's variables do not travel with them: pass
 * values with vonk_with(). A record's strings and lists, and memory from vonk_alloc(), may be
 * returned or emitted, but must not be kept from one record to the next, except by VONK_HOLD. */
#ifndef VONK_FUNCTIONS_H
#define VONK_FUNCTIONS_H

#include <vonk/types.h>

/* Out name(In in): for map, map_values, key_by, sort_by and the like. */
#define VONK_MAP(Out, name, In, in)                                                       \
    static inline Out name##_body(vonk_call *call, In in);                                \
    VONK__DEFINE(name, VONK_FN_MAP, In, Out, {                                            \
        Out made = name##_body(call, VONK__ROW(const In, rows.input, rows.input_stride)); \
        VONK__ROW(Out, rows.output, rows.output_stride) = made;                           \
    })                                                                                    \
    static inline Out name##_body(VONK__CALL, In in)

/* bool name(In in): whether to keep the record. */
#define VONK_FILTER(name, In, in) VONK_MAP(bool, name, In, in)

/* void name(In in), which passes any number of Out to vonk_emit(). */
#define VONK_FLAT_MAP(Out, name, In, in)                                                      \
    static inline void name##_body(vonk_call *call, Out *vonk_emits, In in);                  \
    VONK__DEFINE(name, VONK_FN_FLAT_MAP, In, Out,                                             \
                 name##_body(call, NULL, VONK__ROW(const In, rows.input, rows.input_stride))) \
    static inline void name##_body(VONK__CALL, Out *vonk_emits VONK__UNUSED, In in)

/* void name(void), run once for a partition. It reads each In with vonk_next() and passes Out to
 * vonk_emit(); what comes before and after its loop is its set-up and tear-down. */
#define VONK_MAP_PARTITIONS(Out, name, In)                                            \
    static inline void name##_body(vonk_call *call, Out *vonk_emits, In *vonk_reads); \
    VONK__DEFINE(name, VONK_FN_PARTITIONS, In, Out, name##_body(call, NULL, NULL))    \
    static inline void name##_body(VONK__CALL, Out *vonk_emits VONK__UNUSED,          \
                                   In *vonk_reads VONK__UNUSED)

/* The same two, for their effects alone. */
#define VONK_FOREACH(name, In, in) VONK_FLAT_MAP(vonk_unit, name, In, in)
#define VONK_FOREACH_PARTITION(name, In) VONK_MAP_PARTITIONS(vonk_unit, name, In)

/* Total name(Total total, In in): returns the total with one more record in it. */
#define VONK_FOLD(Total, name, total, In, in)                                                 \
    static inline Total name##_body(vonk_call *call, Total total, In in);                     \
    VONK__DEFINE(name, VONK_FN_FOLD, In, Total, {                                             \
        if (rows.slots[row] > INT32_MAX) continue;                                            \
        Total *at = (Total *)(void *)(rows.output + rows.slots[row] * rows.output_stride);    \
        Total now = *at;                                                                      \
        do                                                                                    \
            now = name##_body(call, now, VONK__ROW(const In, rows.input, rows.input_stride)); \
        while (rows.output_stride == 0 && row + 1 < rows.count && !call->stop && ++row);      \
        *at = now;                                                                            \
    })                                                                                        \
    static inline Total name##_body(VONK__CALL, Total total, In in)

/* Type name(Type a, Type b), which must be associative. */
#define VONK_REDUCE(Type, name, a, b) VONK_FOLD(Type, name, a, Type, b)

/* Built-in reductions. The sum is of numbers, or field by field of structs and arrays of them; an
 * integer sum that overflows fails the job. The other two take any type. */
#define vonk_sum (&(const vonk_fn){.kind = VONK_FN_SUM, .name = "vonk_sum"})
#define vonk_least (&(const vonk_fn){.kind = VONK_FN_LEAST, .name = "vonk_least"})
#define vonk_greatest (&(const vonk_fn){.kind = VONK_FN_GREATEST, .name = "vonk_greatest"})

/* `function` with a value of type Type, which is copied, deeply, when the RDD is made:
 * vonk_map(numbers, vonk_with(scale, double, 2.5)). A struct's fields may be given in braces. */
#define vonk_with(function, Type, ...)                       \
    (&(const vonk_fn){.base = (function),                    \
                      .captured_type = &vonk_type_of_##Type, \
                      .captured = (const Type[1]){__VA_ARGS__}})

/* Inside a function */

/* The value that vonk_with() gave. If there is none of that type, the task fails. */
#define vonk_captured(call, Type) (*(const Type *)vonk_call_captured(call, &vonk_type_of_##Type))

/* Hand on a record. Yields false once no more are wanted; the function should then return. */
#define vonk_emit(call, ...)                                                     \
    __extension__({                                                              \
        __typeof__(*vonk_emits) vonk_record = (__VA_ARGS__);                     \
        bool vonk_room = (call)->out < (call)->out_end || vonk_call_flush(call); \
        if (vonk_room) {                                                         \
            *(__typeof__(vonk_emits))(void *)(call)->out = vonk_record;          \
            (call)->out += sizeof vonk_record;                                   \
        }                                                                        \
        vonk_room;                                                               \
    })

/* The same, but the record's strings and lists are copied, so they may be in a buffer of yours. */
#define vonk_emit_copy(call, ...) \
    vonk_call_emit_copy(call, (__typeof__(*vonk_emits)[1]){__VA_ARGS__})

/* Read the partition's next record into `*record`. Yields false at the end, or to say "stop". */
#define vonk_next(call, record)                                                 \
    __extension__({                                                             \
        __typeof__(vonk_reads) vonk_to = (record);                              \
        bool vonk_more = (call)->in < (call)->in_end || vonk_call_refill(call); \
        if (vonk_more) {                                                        \
            *vonk_to = *(const __typeof__(*vonk_to) *)(const void *)(call)->in; \
            (call)->in += sizeof *vonk_to;                                      \
        }                                                                       \
        vonk_more;                                                              \
    })

/* In a function that calls vonk_next(): until the enclosing block ends, the strings and lists of
 * `variable` stay valid from one record to the next. vonk_next() copies them when it has to, and
 * updates the variable, which must hold a whole record or zeros by then. */
#define VONK_HOLD(call, Type, variable)                                                       \
    vonk_held vonk_held_##variable __attribute__((cleanup(vonk_call_let_go))) = {             \
        ((void)vonk_reads, call), &vonk_type_of_##Type, (Type *){&(variable)}, (call)->held}; \
    (call)->held = &vonk_held_##variable

typedef struct vonk_call vonk_call;

/* Fail the task with this message. The function goes on until it returns; what it returns or emits
 * from here on is ignored. */
VONK_API void vonk_fail(vonk_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Whether the task has failed or been killed. A function that computes for long should ask. */
VONK_API bool vonk_should_stop(vonk_call *call);

/* Memory for the strings and lists of the records being made, which is freed for you. If there is
 * none, the task fails and the result is NULL. */
VONK_API void *vonk_alloc(vonk_call *call, size_t size);
/* A string in such memory; empty if there is none. */
VONK_API vonk_str vonk_format(vonk_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

typedef struct vonk_task_info {
    uint32_t partition; /* Of the RDD that this function makes. */
    uint32_t stage, stage_attempt;
    uint32_t attempt; /* Of this task, from 0. */
    uint64_t task;    /* Unique in the application. */
} vonk_task_info;

/* All zeros where a function runs on the driver, as the last step of a reduce does. */
VONK_API vonk_task_info vonk_task_of(const vonk_call *call);
/* A local property of the thread that submitted the job, or NULL. */
VONK_API const char *vonk_task_property(const vonk_call *call, const char *name);

/* What the macros above are made of */

typedef struct vonk_held {
    vonk_call *call;
    const vonk_type *type;
    void *variable;
    struct vonk_held *earlier;
} vonk_held;

struct vonk_call {
    char *out, *out_end;
    const char *in, *in_end;
    const vonk_type *captured_type; /* The description that `captured` was last checked against. */
    const void *captured;
    bool stop; /* Return to the engine after this record. */
    vonk_held *held;
};

static inline void vonk_call_let_go(const vonk_held *held)
{
    held->call->held = held->earlier;
}

typedef struct vonk_rows {
    const char *input;
    size_t input_stride;
    char *output;
    size_t output_stride;  /* 0 for a fold into one total, which can then stay in registers. */
    const uint32_t *slots; /* For a fold: each row's output, or over INT32_MAX to skip the row. */
    size_t count;
} vonk_rows;

typedef enum vonk_fn_kind {
    VONK_FN_MAP,
    VONK_FN_FLAT_MAP,
    VONK_FN_PARTITIONS,
    VONK_FN_FOLD,
    VONK_FN_SUM,
    VONK_FN_LEAST,
    VONK_FN_GREATEST,
} vonk_fn_kind;

typedef struct vonk_fn {
    const struct vonk_fn *base; /* The definition, which points to itself. */
    vonk_fn_kind kind;
    const char *name;
    const vonk_type *in, *out;
    size_t (*loop)(vonk_call *call, vonk_rows rows); /* Returns how many rows it has taken. */
    const vonk_type *captured_type;
    const void *captured;
} vonk_fn;

VONK_API bool vonk_call_flush(vonk_call *call);
VONK_API bool vonk_call_refill(vonk_call *call);
VONK_API bool vonk_call_emit_copy(vonk_call *call, const void *record);
VONK_API const void *vonk_call_check_captured(vonk_call *call, const vonk_type *type);

static inline const void *vonk_call_captured(vonk_call *call, const vonk_type *type)
{
    return call->captured_type == type ? call->captured : vonk_call_check_captured(call, type);
}

#define VONK__UNUSED __attribute__((unused))
#define VONK__CALL vonk_call *call VONK__UNUSED
#define VONK__ROW(Type, first, stride) (*(Type *)(void *)((first) + row * (stride)))
#define VONK__DEFINE(name, kind, In, Out, ...)                 \
    static size_t name##_loop(vonk_call *call, vonk_rows rows) \
    {                                                          \
        size_t row = 0;                                        \
        for (; row < rows.count && !call->stop; row++)         \
            __VA_ARGS__;                                       \
        return row;                                            \
    }                                                          \
    static const vonk_fn name[1] = {                           \
        {name, kind, #name, &vonk_type_of_##In, &vonk_type_of_##Out, name##_loop, NULL, NULL}};

#endif
