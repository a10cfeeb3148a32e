/* Record types as the engine uses them. They are interned and never freed, so two types have the
 * same shape exactly when they are the same pointer. All calls are safe from any thread. */
#pragma once

#include <vonk/types.h>

#include "base/wire.h"

/* The hooks of a type whose record is one pointer to an object of another language. A zeroed
 * record holds no object and is never passed to a hook. A hook that fails returns anything and
 * remembers the failure, which the engine collects with `check` once a batch. */
typedef struct vonk__foreign {
    const char *name; /* Identifies the type in plans and files. */
    /* Equal objects get equal numbers from each of these, in every process. A key's partition is
     * its place modulo the count; the language fixes that, and it may be too weak for a table. */
    int64_t (*hash)(void *object);
    int64_t (*place)(void *object);
    bool (*equal)(void *a, void *b);
    int (*compare)(void *a, void *b);
    /* The object's order as a series of words, as vonk__key_word() gives them. */
    unsigned (*word)(void *object, size_t depth, uint64_t *word);
    vonk__span (*encode)(void *object); /* Valid until the next call on this thread. */
    void *(*decode)(vonk__span bytes);  /* A new reference, or NULL on failure. */
    void (*retain)(void *object);
    void (*drop)(void *object);
    size_t (*bytes)(void *object); /* A quick estimate of the memory behind it. */
    vonk_status (*check)(vonk_error *err);
} vonk__foreign;

typedef struct vonk__type vonk__type;

typedef struct vonk__field {
    const vonk__type *type;
    uint32_t offset;
} vonk__field;

/* A stretch of a record with nested structs flattened away: plain bytes, or one leaf. */
typedef struct vonk__step {
    uint32_t offset, size;
    const vonk__type *leaf; /* NULL for plain bytes. */
} vonk__step;

typedef struct vonk__steps {
    const vonk__step *items;
    size_t count;
} vonk__steps;

struct vonk__type {
    vonk_kind kind;
    uint32_t size, align;
    uint32_t length;           /* A struct's fields, or an array's items. */
    const vonk__field *fields; /* STRUCT */
    vonk__field item;          /* ARRAY, LIST, OPTIONAL */

    bool plain;                   /* Its bytes are its encoding: no padding, views or optionals. */
    bool exact;                   /* Plain, and equal only when the bytes are: no floats. */
    bool has_views;               /* Strings or lists, at any depth. */
    const vonk__foreign *foreign; /* Set if it is or holds a foreign object, at any depth. */

    vonk__steps steps;     /* For copying and encoding, where floats are plain bytes. */
    vonk__steps key_steps; /* For hashing and equality, where floats are leaves. */
    const char *text;      /* For messages: "(str, int64)". */
    vonk__span description;
};

/* How every list and string lies in its record. */
typedef struct __attribute__((may_alias)) vonk__list {
    const void *items;
    size_t count;
} vonk__list;

/* The limits keep recursion over types shallow, and a batch of records small. */
enum { VONK__DEEPEST_TYPE = 64, VONK__LARGEST_RECORD = 1 << 20 };

vonk_status vonk__type_from(const vonk_type *declared, const vonk__type **out, vonk_error *err);
/* For the engine's own types, which are known to be valid: VONK__TYPE(int64_t). */
const vonk__type *vonk__type_of(const vonk_type *declared);
#define VONK__TYPE(name) vonk__type_of(&vonk_type_of_##name)

const vonk__type *vonk__type_struct(const vonk__type *const *fields, uint32_t count);
const vonk__type *vonk__type_pair(const vonk__type *key, const vonk__type *value);
const vonk__type *vonk__type_list(const vonk__type *item);
const vonk__type *vonk__type_optional(const vonk__type *value);
/* A process must have made a foreign type before it can decode a description that names it. */
const vonk__type *vonk__type_foreign(const vonk__foreign *hooks);

void vonk__put_type(vonk__buf *out, const vonk__type *type);
/* Never NULL: a bad description fails the reader. */
const vonk__type *vonk__get_type(vonk__reader *in);

static inline bool vonk__is_pair(const vonk__type *type)
{
    return type->kind == VONK_KIND_STRUCT && type->length == 2;
}

static inline bool vonk__is_string(const vonk__type *type)
{
    return type->kind == VONK_KIND_STR || type->kind == VONK_KIND_BYTES;
}

static inline bool vonk__is_double(const vonk__type *type)
{
    return type->kind == VONK_KIND_FLOAT && type->size == sizeof(double);
}

/* A pair's key lies at its start. */
static inline const vonk__type *vonk__key_of(const vonk__type *pair)
{
    return pair->fields[0].type;
}

static inline const vonk__field *vonk__value_of(const vonk__type *pair)
{
    return &pair->fields[1];
}

/* Whether a record of `type` starts with a `first`: is one, or has one as its first field. */
static inline bool vonk__starts_with_type(const vonk__type *type, const vonk__type *first)
{
    return type == first || (type->kind == VONK_KIND_STRUCT && type->fields[0].type == first);
}

/* Report a failure of a foreign hook, if there has been one. */
static inline vonk_status vonk__type_check(const vonk__type *type, vonk_error *err)
{
    return type->foreign == NULL ? VONK_OK : type->foreign->check(err);
}
