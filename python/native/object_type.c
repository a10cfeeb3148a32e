/* The hooks run only in workers: the driver sees records as bytes. A hook that fails hands its
 * exception to the task, where the engine's next check finds it. */
#include "object_type.h"

#include "codec.h"
#include "keys.h"
#include "task.h"

enum { DEEPEST_LOOK = 4, SAMPLED_ITEMS = 8, OBJECT_BYTES = 48 };

static bool all_stable(PyObject *sequence, bool sole, size_t *bytes, unsigned depth);

static bool is_stable(PyObject *value, bool sole, size_t *bytes, unsigned depth)
{
    const PyTypeObject *type = Py_TYPE(value);
    *bytes += OBJECT_BYTES;
    if (type == &PyLong_Type || type == &PyFloat_Type || type == &PyBool_Type || value == Py_None)
        return true;
    if (type == &PyUnicode_Type || type == &PyBytes_Type) {
        *bytes += (size_t)(type == &PyBytes_Type ? Py_SIZE(value) : PyUnicode_GET_LENGTH(value));
        return true;
    }
    sole = sole && Py_REFCNT(value) == 1;
    bool container = type == &PyTuple_Type || (type == &PyList_Type && sole);
    return container && depth < DEEPEST_LOOK && all_stable(value, sole, bytes, depth + 1);
}

static bool all_stable(PyObject *sequence, bool sole, size_t *bytes, unsigned depth)
{
    for (Py_ssize_t i = 0; i < Py_SIZE(sequence); i++)
        if (!is_stable(PySequence_Fast_ITEMS(sequence)[i], sole, bytes, depth)) return false;
    return true;
}

bool vonk__py_is_stable(PyObject *value, bool sole, size_t *bytes)
{
    return is_stable(value, sole, bytes, 0);
}

static size_t weigh(PyObject *value, unsigned depth);

typedef struct sample {
    size_t items, bytes;
    unsigned depth;
} sample;

static int add_to_sample(PyObject *part, void *argument)
{
    sample *parts = argument;
    if (PyType_Check(part)) return 0;
    parts->bytes += weigh(part, parts->depth);
    return ++parts->items == SAMPLED_ITEMS;
}

static size_t item_count(PyObject *value)
{
    if (PyList_Check(value) || PyTuple_Check(value)) return (size_t)Py_SIZE(value);
    if (PyDict_Check(value)) return 2 * (size_t)PyDict_GET_SIZE(value);
    return PyAnySet_Check(value) ? (size_t)PySet_GET_SIZE(value) : 0;
}

/* It must not depend on addresses or on the process's history, since it decides when an operator
 * flushes, and so the order of its output. */
static size_t weigh(PyObject *value, unsigned depth)
{
    if (PyLong_Check(value) || PyFloat_Check(value)) return 32;
    if (PyUnicode_Check(value))
        return 56 + (size_t)PyUnicode_GET_LENGTH(value) * (size_t)PyUnicode_KIND(value);
    Py_buffer view;
    if (PyObject_CheckBuffer(value) && PyObject_GetBuffer(value, &view, PyBUF_STRIDES) == 0) {
        size_t size = (size_t)view.len;
        PyBuffer_Release(&view);
        return OBJECT_BYTES + size;
    }
    PyErr_Clear();
    sample parts = {.depth = depth + 1};
    if (depth < DEEPEST_LOOK && PyObject_IS_GC(value) && !PyType_Check(value) &&
        !PyFunction_Check(value))
        Py_TYPE(value)->tp_traverse(value, add_to_sample, &parts);
    size_t count = VONK__MAX(item_count(value), parts.items);
    return OBJECT_BYTES + count * (16 + parts.bytes / VONK__MAX(parts.items, 1));
}

static size_t object_bytes(void *object)
{
    return weigh(object, 0);
}

static int64_t checked(Py_hash_t hash)
{
    if (VONK__UNLIKELY(hash == -1)) vonk__py_failed(NULL);
    return hash;
}

static int64_t object_hash(void *object)
{
    return checked(vonk__py_table_hash(object));
}

static int64_t object_place(void *object)
{
    return checked(vonk__py_portable_hash(object));
}

static bool answer(int result)
{
    if (VONK__UNLIKELY(result < 0)) vonk__py_failed(NULL);
    return result > 0;
}

static bool object_equal(void *a, void *b)
{
    return answer(vonk__py_same_key(a, b));
}

static int object_compare(void *a, void *b)
{
    int order = 0;
    answer(vonk__py_compare(a, b, &order));
    return order;
}

static vonk__span object_encode(void *object)
{
    static vonk__buf encoded;
    encoded.size = 0;
    if (VONK__UNLIKELY(vonk__py_encode(object, &encoded) < 0)) vonk__py_failed(NULL);
    return vonk__buf_span(&encoded);
}

static void *object_decode(vonk__span bytes)
{
    vonk__reader in = vonk__reader_of(bytes);
    PyObject *object = vonk__py_decode(&in);
    if (VONK__UNLIKELY(object == NULL)) vonk__py_failed(NULL);
    return object;
}

static void object_retain(void *object)
{
    Py_INCREF(object);
}

static void object_drop(void *object)
{
    Py_DECREF(object);
}

const vonk__type *vonk__py_object_type(void)
{
    static const vonk__foreign hooks = {
        .name = "python",
        .hash = object_hash,
        .place = object_place,
        .equal = object_equal,
        .compare = object_compare,
        .word = vonk__py_key_word,
        .encode = object_encode,
        .decode = object_decode,
        .retain = object_retain,
        .drop = object_drop,
        .bytes = object_bytes,
        .check = vonk__py_check,
    };
    return vonk__type_foreign(&hooks);
}
