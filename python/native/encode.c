/* Writes the format of codec_format.h. */
#include "arrays.h"
#include "base/map.h"
#include "codec_format.h"

/* Repeats of a shorter string are cheaper to copy than to look for. */
enum { LONG_STRING = 512 };

typedef struct encoder {
    vonk__buf *out;
    size_t shared_count;
    PyObject *shared[8]; /* Parts met so far that have other owners; the rest are in the map. */
    vonk__map more_shared;
    PyObject *new_class; /* The encoder stopped here, to have its form looked up. */
} encoder;

static PyObject *forms; /* From each class that has been met to its form. */

static inline uint8_t *room(vonk__buf *out, size_t size)
{
    if (VONK__LIKELY(out->capacity - out->size >= size)) return out->data + out->size;
    return vonk__buf_reserve(out, size);
}

static inline void put_tag(vonk__buf *out, unsigned tag)
{
    *room(out, 1) = (uint8_t)tag;
    out->size++;
}

static inline void put_header(vonk__buf *out, enum tag tag, uint64_t number)
{
    uint8_t *at = room(out, MAX_HEADER);
    *at++ = (uint8_t)tag;
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    out->size = (size_t)(at - out->data);
}

static inline void put_string(vonk__buf *out, enum tag tag, const void *bytes, size_t size)
{
    put_header(out, tag, size);
    memcpy(room(out, size), bytes, size);
    out->size += size;
}

static inline void put_number(vonk__buf *out, long long number)
{
    if (number >= 0 && number < 0x80)
        put_tag(out, TAG_SMALL + (unsigned)number);
    else
        put_header(out, TAG_INT, ((uint64_t)number << 1) ^ (uint64_t)(number >> 63));
}

static bool met_before(encoder *e, PyObject *part)
{
    if (Py_REFCNT(part) == 1) return false;
    for (size_t i = 0; i < e->shared_count; i++)
        if (e->shared[i] == part) return true;
    if (e->shared_count == sizeof e->shared / sizeof *e->shared)
        return vonk__map_put(&e->more_shared, (uintptr_t)part, part) != NULL;
    e->shared[e->shared_count++] = part;
    return false;
}

/* The put_ functions below answer false for a value that has to be pickled. None runs the user's
 * code, so nothing changes under them. */

static inline bool put_int(vonk__buf *out, PyObject *value)
{
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow) return false;
    put_number(out, number);
    return true;
}

static inline bool put_float(vonk__buf *out, double number)
{
    uint8_t *at = room(out, 1 + sizeof number);
    *at = TAG_FLOAT;
    memcpy(at + 1, &number, sizeof number);
    out->size += 1 + sizeof number;
    return true;
}

static inline bool put_text(encoder *e, PyObject *value)
{
    if (PyUnicode_IS_COMPACT_ASCII(value)) {
        size_t size = (size_t)PyUnicode_GET_LENGTH(value);
        if (size >= LONG_STRING && met_before(e, value)) return false;
        put_string(e->out, TAG_ASCII, PyUnicode_DATA(value), size);
        return true;
    }
    Py_ssize_t size;
    const char *utf8 = PyUnicode_AsUTF8AndSize(value, &size);
    if (utf8 == NULL) PyErr_Clear(); /* A lone surrogate, which pickle keeps. */
    if (utf8 == NULL || (size >= LONG_STRING && met_before(e, value))) return false;
    put_string(e->out, TAG_TEXT, utf8, (size_t)size);
    return true;
}

static bool put_other(encoder *e, PyObject *value, unsigned depth);

static inline bool put_value(encoder *e, PyObject *value, unsigned depth)
{
    if (PyLong_CheckExact(value)) return put_int(e->out, value);
    if (PyUnicode_CheckExact(value)) return put_text(e, value);
    if (PyFloat_CheckExact(value)) return put_float(e->out, PyFloat_AS_DOUBLE(value));
    return put_other(e, value, depth);
}

static bool put_items(encoder *e, enum tag tag, PyObject *sequence, unsigned depth)
{
    Py_ssize_t count = PySequence_Fast_GET_SIZE(sequence);
    if ((count > 0 || !PyTuple_CheckExact(sequence)) && met_before(e, sequence)) return false;
    put_header(e->out, tag, (uint64_t)count);
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!put_value(e, items[i], depth + 1)) return false;
    return true;
}

static bool put_dict(encoder *e, PyObject *dict, unsigned depth)
{
    if (met_before(e, dict)) return false;
    put_header(e->out, TAG_DICT, (uint64_t)PyDict_GET_SIZE(dict));
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);)
        if (!put_value(e, key, depth + 1) || !put_value(e, value, depth + 1)) return false;
    return true;
}

static bool put_group(encoder *e, PyObject *group, unsigned depth)
{
    PyObject *values = Py_TYPE(vonk__py_group_slot)->tp_descr_get(vonk__py_group_slot, group, NULL);
    if (values == NULL) {
        PyErr_Clear();
        return false;
    }
    Py_DECREF(values); /* The group keeps it. */
    return PyList_CheckExact(values) && !met_before(e, group) &&
           put_items(e, TAG_GROUP, values, depth);
}

static bool put_call(encoder *e, PyObject *value, unsigned depth)
{
    if (PySet_Check(value) && met_before(e, value)) return false;
    static PyObject *method;
    if (method == NULL) method = PyUnicode_InternFromString("__reduce_ex__");
    PyObject *protocol = PyLong_FromLong(5);
    PyObject *reduced = method == NULL ? NULL : PyObject_CallMethodOneArg(value, method, protocol);
    Py_DECREF(protocol);
    if (reduced == NULL) PyErr_Clear();
    bool done = reduced != NULL && put_value(e, PyTuple_GET_ITEM(reduced, 1), depth + 1);
    Py_XDECREF(reduced);
    return done;
}

static bool put_instance(encoder *e, PyObject *value, bool has_dict, unsigned depth)
{
    if (PyTuple_Check(value) ? !put_items(e, TAG_TUPLE, value, depth) : met_before(e, value))
        return false;
    if (!has_dict) return put_tag(e->out, TAG_NONE), true;
    PyObject *dict = PyObject_GenericGetDict(value, NULL);
    if (dict == NULL) return PyErr_Clear(), false;
    Py_DECREF(dict); /* The instance keeps it. */
    return PyDict_CheckExact(dict) && put_dict(e, dict, depth + 1);
}

static bool put_array(encoder *e, PyObject *value)
{
    bool has_other_owners = Py_REFCNT(value) > 1; /* The view is about to be one. */
    vonk__py_array array;
    if (!vonk__py_array_view(value, &array)) return false;
    bool is_tree = array.is_scalar || !has_other_owners || !met_before(e, value);
    if (is_tree) {
        put_string(e->out, TAG_ARRAY, array.view.buf, (size_t)array.view.len);
        put_tag(e->out, (unsigned char)array.code);
        if (array.is_scalar)
            put_tag(e->out, TAG_NONE);
        else
            put_header(e->out, TAG_TUPLE, (uint64_t)array.view.ndim);
        for (int i = 0; i < array.view.ndim; i++)
            put_number(e->out, array.view.shape[i]);
    }
    PyBuffer_Release(&array.view);
    return is_tree;
}

static bool put_object(encoder *e, PyObject *value, unsigned depth)
{
    PyObject *type = (PyObject *)Py_TYPE(value);
    /* Another metaclass could run code when the class is looked up. */
    if (!PyType_CheckExact(type)) return false;
    PyObject *form = forms == NULL ? NULL : PyDict_GetItem(forms, type);
    if (form == NULL) e->new_class = type;
    if (form == NULL) return false;
    if (form == Py_None) return vonk__py_is_numpy(Py_TYPE(value)) && put_array(e, value);
    PyObject *name = PyTuple_GET_ITEM(form, 0);
    bool is_call = PyTuple_GET_ITEM(form, 1) == Py_True;
    put_string(e->out, is_call ? TAG_CALL : TAG_INSTANCE, PyBytes_AS_STRING(name),
               (size_t)PyBytes_GET_SIZE(name));
    return is_call ? put_call(e, value, depth)
                   : put_instance(e, value, PyTuple_GET_ITEM(form, 2) == Py_True, depth);
}

static bool put_other(encoder *e, PyObject *value, unsigned depth)
{
    if (depth > MAX_DEPTH) return false;
    if (PyTuple_CheckExact(value)) return put_items(e, TAG_TUPLE, value, depth);
    if (PyList_CheckExact(value)) return put_items(e, TAG_LIST, value, depth);
    if (PyDict_CheckExact(value)) return put_dict(e, value, depth);
    if (Py_TYPE(value) == vonk__py_group_type) return put_group(e, value, depth);
    if (PyBytes_CheckExact(value)) {
        size_t size = (size_t)PyBytes_GET_SIZE(value);
        if (size >= LONG_STRING && met_before(e, value)) return false;
        put_string(e->out, TAG_BYTES, PyBytes_AS_STRING(value), size);
        return true;
    }
    if (value != Py_None && !PyBool_Check(value)) return put_object(e, value, depth);
    put_tag(e->out, value == Py_None ? TAG_NONE : value == Py_True ? TAG_TRUE : TAG_FALSE);
    return true;
}

static int put_pickle(PyObject *value, vonk__buf *out)
{
    PyObject *helper = vonk__py_helper(VONK__PY_pickle_record);
    PyObject *bytes = helper == NULL ? NULL : PyObject_CallOneArg(helper, value);
    if (bytes == NULL) return -1;
    put_string(out, TAG_PICKLE, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes));
    Py_DECREF(bytes);
    return 0;
}

static int learn_form(PyObject *type)
{
    forms = vonk__py_helper(VONK__PY_forms);
    PyObject *form = forms == NULL ? NULL : PyObject_GetItem(forms, type);
    Py_XDECREF(form);
    return form == NULL ? -1 : 0;
}

int vonk__py_encode(PyObject *value, vonk__buf *out)
{
    for (size_t start = out->size;;) {
        encoder e;
        e.out = out;
        e.shared_count = 0;
        e.more_shared = (vonk__map){0};
        e.new_class = NULL;
        bool done = put_value(&e, value, 0);
        if (VONK__UNLIKELY(e.more_shared.count > 0)) vonk__map_free(&e.more_shared);
        if (VONK__LIKELY(done)) return 0;
        out->size = start;
        if (e.new_class == NULL) return put_pickle(value, out);
        if (learn_form(e.new_class) < 0) return -1;
    }
}
