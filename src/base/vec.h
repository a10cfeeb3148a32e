/* Growable arrays for bookkeeping. A zeroed one is empty.
 *
 *     VONK__VEC(int) numbers = {0};
 *     VONK__PUSH(&numbers, 7);
 *     VONK__EACH (number, &numbers) total += *number;
 *     VONK__VEC_FREE(&numbers);
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

#define VONK__VEC(type)  \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define VONK__RESERVE(vec, wanted)                                                            \
    do {                                                                                      \
        if ((wanted) > (vec)->capacity) {                                                     \
            (vec)->capacity = VONK__MAX((size_t)(wanted), 2 * (vec)->capacity + 4);           \
            (vec)->items = vonk__resize((vec)->items, (vec)->capacity, sizeof *(vec)->items); \
        }                                                                                     \
    } while (0)

#define VONK__PUSH(vec, ...)                               \
    do {                                                   \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__); \
        VONK__RESERVE(vec, (vec)->count + 1);              \
        (vec)->items[(vec)->count++] = pushed_;            \
    } while (0)

#define VONK__POP(vec) ((vec)->items[--(vec)->count])
#define VONK__LAST(vec) ((vec)->items[(vec)->count - 1])

/* `item` points to each element in turn. The body must not change the array's length. */
#define VONK__EACH(item, vec)                                                                 \
    for (__auto_type item = (vec)->items; item != NULL && item < (vec)->items + (vec)->count; \
         item++)

#define VONK__VEC_FREE(vec) (free((vec)->items), (void)memset((vec), 0, sizeof *(vec)))

/* For qsort(). */
static inline int vonk__compare_ids(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* A list of strings that it owns. */
typedef VONK__VEC(char *) vonk__strings;

static inline void vonk__strings_free(vonk__strings *strings)
{
    VONK__EACH (text, strings)
        free(*text);
    VONK__VEC_FREE(strings);
}
