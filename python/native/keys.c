/* Keys are equal when Python says so, and equal keys must reach the same partition from every
 * executor. Workers run under hash seed 0, which leaves the hashes that CPython takes from an
 * address: those of None (before 3.12), NaN and classes. */
#include "keys.h"

#include <math.h>

#include "base/random.h"
#include "data/key_cell.h"

static bool seeded;
static hashfunc float_hash;

int vonk__py_keys_init(void)
{
    PyObject *flags = PySys_GetObject("flags");
    PyObject *flag = flags == NULL ? NULL : PyObject_GetAttrString(flags, "hash_randomization");
    if (flag == NULL) return -1;
    seeded = PyObject_IsTrue(flag);
    Py_DECREF(flag);
    return 0;
}

static Py_hash_t fixed_none_hash(PyObject *none)
{
    (void)none;
    return 0xfca86420; /* As from Python 3.12. */
}

static Py_hash_t fixed_float_hash(PyObject *number)
{
    return isnan(PyFloat_AS_DOUBLE(number)) ? 0 : float_hash(number);
}

void vonk__py_fix_hashes(void)
{
    if (float_hash != NULL) return;
    float_hash = PyFloat_Type.tp_hash;
    PyFloat_Type.tp_hash = fixed_float_hash;
    Py_TYPE(Py_None)->tp_hash = fixed_none_hash;
}

/* Also NumPy's and Decimal's: a number that differs from itself. */
static bool is_nan(PyObject *key)
{
    if (PyFloat_Check(key)) return isnan(PyFloat_AS_DOUBLE(key));
    const PyNumberMethods *number = Py_TYPE(key)->tp_as_number;
    if (number == NULL || number->nb_float == NULL || PyLong_Check(key)) return false;
    PyObject *differs = PyObject_RichCompare(key, key, Py_NE);
    int answer = differs == NULL ? -1 : PyObject_IsTrue(differs);
    Py_XDECREF(differs);
    if (answer < 0) PyErr_Clear();
    return answer > 0;
}

static Py_hash_t tuple_hash(PyObject *tuple)
{
    if (Py_EnterRecursiveCall(" while hashing a key")) return -1;
    uint64_t hash = 0x345678;
    Py_hash_t part = 0;
    for (Py_ssize_t i = 0; part != -1 && i < PyTuple_GET_SIZE(tuple); i++) {
        part = vonk__py_portable_hash(PyTuple_GET_ITEM(tuple, i));
        hash = ((hash ^ (uint64_t)part) * 1000003) & INT64_MAX;
    }
    Py_LeaveRecursiveCall();
    return part == -1 ? -1 : (Py_hash_t)(hash ^ (uint64_t)PyTuple_GET_SIZE(tuple));
}

static Py_hash_t unseeded_hash(const void *bytes, Py_ssize_t size)
{
    PyObject *hash = vonk__py_call(VONK__PY_unseeded_hash, "(y#)", bytes, size);
    Py_hash_t result = hash == NULL ? -1 : PyLong_AsSsize_t(hash);
    Py_XDECREF(hash);
    return result;
}

static Py_hash_t class_hash(PyObject *type)
{
    PyObject *name = PyObject_GetAttrString(type, "__name__");
    Py_hash_t hash = name == NULL ? -1 : vonk__py_portable_hash(name);
    Py_XDECREF(name);
    return hash;
}

Py_hash_t vonk__py_portable_hash(PyObject *key)
{
    hashfunc own = Py_TYPE(key)->tp_hash;
    if (own == PyLong_Type.tp_hash) return own(key);
    if (own == PyUnicode_Type.tp_hash) {
        if (!seeded) return own(key);
        return unseeded_hash(PyUnicode_DATA(key), PyUnicode_GET_LENGTH(key) * PyUnicode_KIND(key));
    }
    if (key == Py_None) return 0;
    if (own == PyTuple_Type.tp_hash) return tuple_hash(key);
    if (PyType_Check(key)) return class_hash(key);
    if (seeded && own == PyBytes_Type.tp_hash)
        return unseeded_hash(PyBytes_AS_STRING(key), PyBytes_GET_SIZE(key));
    Py_hash_t hash = PyObject_Hash(key);
    return hash != -1 && is_nan(key) ? 0 : hash;
}

/* portable_hash only multiplies, so a tuple of floats such as 0.25, whose hashes have no low bits,
 * can take just a few values. */
Py_hash_t vonk__py_table_hash(PyObject *key)
{
    if (Py_TYPE(key)->tp_hash != PyTuple_Type.tp_hash) return vonk__py_portable_hash(key);
    if (Py_EnterRecursiveCall(" while hashing a key")) return -1;
    uint64_t hash = (uint64_t)PyTuple_GET_SIZE(key);
    Py_hash_t part = 0;
    for (Py_ssize_t i = 0; part != -1 && i < PyTuple_GET_SIZE(key); i++) {
        part = vonk__py_table_hash(PyTuple_GET_ITEM(key, i));
        hash = vonk__mix64(hash) + (uint64_t)part;
    }
    Py_LeaveRecursiveCall();
    return part == -1 ? -1 : (Py_hash_t)(vonk__mix64(hash) >> 1);
}

static int same_tuple(PyObject *a, PyObject *b)
{
    int same = PyTuple_GET_SIZE(a) == PyTuple_GET_SIZE(b);
    for (Py_ssize_t i = 0; same == 1 && i < PyTuple_GET_SIZE(a); i++)
        same = vonk__py_same_key(PyTuple_GET_ITEM(a, i), PyTuple_GET_ITEM(b, i));
    return same;
}

static inline bool compares_as_tuple(PyObject *key)
{
    return PyTuple_Check(key) && Py_TYPE(key)->tp_richcompare == PyTuple_Type.tp_richcompare;
}

/* For keys that == tells apart. All NaNs hash alike, so most are settled by their hashes. */
static int differ_only_in_nans(PyObject *a, PyObject *b)
{
    if (is_nan(a)) return is_nan(b);
    bool both_sets = PyFrozenSet_Check(a) && PyFrozenSet_Check(b);
    bool one_class = Py_TYPE(a) == Py_TYPE(b) && PyType_HasFeature(Py_TYPE(a), Py_TPFLAGS_HEAPTYPE);
    if (!both_sets && !one_class) return 0;
    Py_hash_t hash = PyObject_Hash(a);
    if (hash == -1 || hash != PyObject_Hash(b)) {
        PyErr_Clear(); /* lookup() takes keys that have no hash. */
        return 0;
    }
    PyObject *same = vonk__py_call(VONK__PY_same_but_for_nans, "(OO)", a, b);
    int answer = same == NULL ? -1 : same == Py_True;
    Py_XDECREF(same);
    return answer;
}

int vonk__py_same_key(PyObject *a, PyObject *b)
{
    if (a == b) return 1;
    if (vonk__py_both_ascii(a, b)) {
        Py_ssize_t size = PyUnicode_GET_LENGTH(a);
        if (size != PyUnicode_GET_LENGTH(b)) return 0;
        if (size > VONK__SHORT_STRING)
            return memcmp(PyUnicode_DATA(a), PyUnicode_DATA(b), (size_t)size) == 0;
        vonk__key_cell x = vonk__short_cell(PyUnicode_DATA(a), (size_t)size);
        vonk__key_cell y = vonk__short_cell(PyUnicode_DATA(b), (size_t)size);
        return ((x.low ^ y.low) | (x.high ^ y.high)) == 0;
    }
    if (PyLong_CheckExact(a) && PyLong_CheckExact(b)) return vonk__py_compare_ints(a, b, Py_EQ);
    if (compares_as_tuple(a) && compares_as_tuple(b)) return same_tuple(a, b);
    int same = PyObject_RichCompareBool(a, b, Py_EQ);
    return same != 0 ? same : differ_only_in_nans(a, b);
}
