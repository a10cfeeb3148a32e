/* Reads the format of codec_format.h. */
#include "arrays.h"
#include "codec_format.h"

PyTypeObject *vonk__py_group_type;
PyObject *vonk__py_group_slot;

static inline PyObject *ascii_text(const uint8_t *bytes, size_t size)
{
    PyObject *text = PyUnicode_New((Py_ssize_t)size, 127);
    if (text != NULL && size > 0) memcpy(PyUnicode_DATA(text), bytes, size);
    return text;
}

PyObject *vonk__py_group(PyObject *values)
{
    if (values == NULL) return NULL;
    if (vonk__py_group_slot == NULL) {
        PyObject *type = vonk__py_helper(VONK__PY_ResultIterable);
        vonk__py_group_slot = type == NULL ? NULL : PyObject_GetAttrString(type, "data");
        if (vonk__py_group_slot != NULL) vonk__py_group_type = (PyTypeObject *)type;
    }
    PyObject *group =
        vonk__py_group_slot == NULL ? NULL : vonk__py_group_type->tp_alloc(vonk__py_group_type, 0);
    if (group != NULL &&
        Py_TYPE(vonk__py_group_slot)->tp_descr_set(vonk__py_group_slot, group, values) < 0)
        Py_CLEAR(group);
    Py_DECREF(values);
    return group;
}

static PyObject *malformed(void)
{
    PyErr_SetString(PyExc_ValueError, "these bytes are not an encoded Python value");
    return NULL;
}

static inline bool get_number(vonk__reader *in, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < in->left && i < MAX_HEADER - 1; i++) {
        *number |= (uint64_t)(in->at[i] & 0x7f) << (7 * i);
        if (in->at[i] >= 0x80) continue;
        in->at += i + 1;
        in->left -= i + 1;
        return true;
    }
    return false;
}

static PyObject *get_string(vonk__reader *in, enum tag tag, size_t size)
{
    const uint8_t *bytes = in->at;
    in->at += size;
    in->left -= size;
    if (tag == TAG_ASCII) return ascii_text(bytes, size);
    if (tag == TAG_TEXT) return PyUnicode_DecodeUTF8((const char *)bytes, (Py_ssize_t)size, NULL);
    if (tag == TAG_BYTES) return PyBytes_FromStringAndSize((const char *)bytes, (Py_ssize_t)size);
    return vonk__py_call(VONK__PY_unpickle_record, "(N)",
                         PyMemoryView_FromMemory((char *)bytes, (Py_ssize_t)size, PyBUF_READ));
}

static PyObject *get_value(vonk__reader *in, unsigned depth);

static PyObject *get_items(vonk__reader *in, PyObject *sequence, unsigned depth)
{
    if (sequence == NULL) return NULL;
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence); i++) {
        items[i] = get_value(in, depth + 1);
        if (items[i] != NULL) continue;
        Py_DECREF(sequence);
        return NULL;
    }
    return sequence;
}

/* The collector would find out for itself that a tuple of numbers and strings cannot be in a cycle,
 * but only by going over millions of them once they have left the processor's cache. */
static inline PyObject *untracked(PyObject *tuple)
{
    if (tuple == NULL || PyTuple_GET_SIZE(tuple) == 0) return tuple;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++)
        if (PyType_IS_GC(Py_TYPE(PyTuple_GET_ITEM(tuple, i)))) return tuple;
    PyObject_GC_UnTrack(tuple);
    return tuple;
}

static PyObject *get_dict(vonk__reader *in, size_t count, unsigned depth)
{
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict != NULL && i < count; i++) {
        PyObject *key = get_value(in, depth + 1);
        PyObject *value = key == NULL ? NULL : get_value(in, depth + 1);
        if (value == NULL || PyDict_SetItem(dict, key, value) < 0) Py_CLEAR(dict);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return dict;
}

/* Records of one class tend to come together, so the latest is kept at hand. */
static PyObject *get_class(vonk__reader *in, size_t size)
{
    static PyObject *name;
    const char *bytes = (const char *)in->at;
    in->at += size;
    in->left -= size;
    if (name == NULL || (size_t)PyBytes_GET_SIZE(name) != size ||
        memcmp(PyBytes_AS_STRING(name), bytes, size) != 0)
        Py_XSETREF(name, PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size));
    PyObject *wanted = Py_XNewRef(name);
    PyObject *classes = wanted == NULL ? NULL : vonk__py_helper(VONK__PY_classes);
    PyObject *type = classes == NULL ? NULL : PyObject_GetItem(classes, wanted);
    Py_XDECREF(wanted);
    return type;
}

static PyObject *get_call(vonk__reader *in, PyObject *type, unsigned depth)
{
    PyObject *arguments = get_value(in, depth + 1);
    PyObject *value = arguments == NULL ? NULL : PyObject_CallObject(type, arguments);
    Py_XDECREF(arguments);
    return value;
}

/* Replacing the instance's dict would be quicker, but Python 3.13.0 goes on reading the old one. */
static int set_attributes(PyObject *instance, PyObject *attributes)
{
    PyObject *own = PyObject_GenericGetDict(instance, NULL), *name, *value;
    int result = own == NULL ? -1 : 0;
    for (Py_ssize_t at = 0; result == 0 && PyDict_Next(attributes, &at, &name, &value);) {
        Py_INCREF(name);
        if (PyUnicode_CheckExact(name)) PyUnicode_InternInPlace(&name);
        result = PyDict_SetItem(own, name, value);
        Py_DECREF(name);
    }
    Py_XDECREF(own);
    return result;
}

/* It runs none of the class's code. */
static PyObject *get_instance(vonk__reader *in, PyTypeObject *type, unsigned depth)
{
    bool is_tuple = PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS);
    PyObject *items = is_tuple ? get_value(in, depth + 1) : NULL;
    if (is_tuple && items == NULL) return NULL;
    PyObject *arguments = PyTuple_Pack(is_tuple, items);
    newfunc make = is_tuple ? PyTuple_Type.tp_new : PyBaseObject_Type.tp_new;
    PyObject *value = arguments == NULL ? NULL : make(type, arguments, NULL);
    Py_XDECREF(arguments);
    Py_XDECREF(items);
    PyObject *dict = value == NULL ? NULL : get_value(in, depth + 1);
    if (dict == NULL || (dict != Py_None && set_attributes(value, dict) < 0)) Py_CLEAR(value);
    Py_XDECREF(dict);
    return value;
}

static PyObject *get_object(vonk__reader *in, enum tag tag, size_t name_size, unsigned depth)
{
    PyObject *type = get_class(in, name_size);
    if (type == NULL) return NULL;
    PyObject *value = !PyType_Check(type) ? malformed()
                      : tag == TAG_CALL   ? get_call(in, type, depth)
                                          : get_instance(in, (PyTypeObject *)type, depth);
    Py_DECREF(type);
    return value;
}

static PyObject *get_array(vonk__reader *in, size_t size, unsigned depth)
{
    if (size == in->left) return malformed();
    const uint8_t *bytes = in->at;
    in->at += size + 1;
    in->left -= size + 1;
    PyObject *shape = get_value(in, depth + 1);
    PyObject *value =
        shape == NULL ? NULL : vonk__py_array_of((char)bytes[size], shape, bytes, size);
    Py_XDECREF(shape);
    return value;
}

static inline PyObject *get_float(vonk__reader *in)
{
    double number;
    if (in->left < sizeof number) return malformed();
    memcpy(&number, in->at, sizeof number);
    in->at += sizeof number;
    in->left -= sizeof number;
    return PyFloat_FromDouble(number);
}

static PyObject *get_value(vonk__reader *in, unsigned depth)
{
    if (in->left == 0 || depth > MAX_DEPTH + 2) return malformed();
    unsigned tag = *in->at++;
    in->left--;
    if (tag >= TAG_SMALL) return PyLong_FromLong(tag - TAG_SMALL);
    if (tag == TAG_FLOAT) return get_float(in);
    if (tag <= TAG_TRUE)
        return Py_NewRef(tag == TAG_NONE ? Py_None : tag == TAG_TRUE ? Py_True : Py_False);
    uint64_t number;
    if (!get_number(in, &number)) return malformed();
    if (tag == TAG_INT) return PyLong_FromLongLong((long long)((number >> 1) ^ -(number & 1)));
    if (number > in->left) return malformed();
    if (tag <= TAG_PICKLE) return get_string(in, tag, number);
    switch (tag) {
    case TAG_CALL:
    case TAG_INSTANCE: return get_object(in, tag, number, depth);
    case TAG_TUPLE: return untracked(get_items(in, PyTuple_New((Py_ssize_t)number), depth));
    case TAG_LIST: return get_items(in, PyList_New((Py_ssize_t)number), depth);
    case TAG_GROUP: return vonk__py_group(get_items(in, PyList_New((Py_ssize_t)number), depth));
    case TAG_DICT: return get_dict(in, number, depth);
    case TAG_ARRAY: return get_array(in, number, depth);
    default: return malformed();
    }
}

PyObject *vonk__py_decode(vonk__reader *in)
{
    return get_value(in, 0);
}
