/* NumPy's plain arrays and numbers, seen as bytes. The extension is built without NumPy. */
#pragma once

#include "python.h"

/* Whether the type's name is one of NumPy's. Classes written in Python have no module in theirs. */
static inline bool vonk__py_is_numpy(const PyTypeObject *type)
{
    return strncmp(type->tp_name, "numpy.", strlen("numpy.")) == 0;
}

typedef struct vonk__py_array {
    Py_buffer view;
    char code; /* NumPy's letter for the type of an item. */
    bool is_scalar;
} vonk__py_array;

/* Whether `value`, whose type is NumPy's, is no more than its code, shape and bytes. If so, release
 * the view afterwards. It leaves no exception set. */
bool vonk__py_array_view(PyObject *value, vonk__py_array *out);
/* An array with a copy of `bytes`, or a number if `shape` is None. */
PyObject *vonk__py_array_of(char code, PyObject *shape, const void *bytes, size_t size);
