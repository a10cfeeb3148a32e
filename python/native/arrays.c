/* Pickle describes the dtype afresh in every record, which takes ten times as long as copying a
 * small array. So the common case, native numbers in C order, goes by the buffer protocol. Whatever
 * else pickle would keep (Fortran order, being read-only, a dtype's metadata) is left to it. */
#include "arrays.h"

static bool is_code(char code)
{
    return code != 0 && strchr("?bBhHiIlLqQefdFD", code) != NULL;
}

/* 0 for a buffer format that is not one native number. */
static char code_of(const char *format)
{
    if (strcmp(format, "Zf") == 0) return 'F';
    if (strcmp(format, "Zd") == 0) return 'D';
    return is_code(format[0]) && format[1] == 0 ? format[0] : '\0';
}

static bool has_bare_dtype(PyObject *array)
{
    static PyObject *dtype_name, *metadata_name;
    if (dtype_name == NULL) dtype_name = PyUnicode_InternFromString("dtype");
    if (metadata_name == NULL) metadata_name = PyUnicode_InternFromString("metadata");
    if (dtype_name == NULL || metadata_name == NULL) return false;
    PyObject *dtype = PyObject_GetAttr(array, dtype_name);
    PyObject *metadata = dtype == NULL ? NULL : PyObject_GetAttr(dtype, metadata_name);
    bool bare = metadata == Py_None;
    Py_XDECREF(metadata);
    Py_XDECREF(dtype);
    return bare;
}

bool vonk__py_array_view(PyObject *value, vonk__py_array *out)
{
    out->is_scalar = strcmp(Py_TYPE(value)->tp_name, "numpy.ndarray") != 0;
    if (PyObject_GetBuffer(value, &out->view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0) {
        out->code = code_of(out->view.format);
        /* Dates and strings pass for rows of bytes. */
        if (out->code != 0 &&
            (out->is_scalar ? out->view.ndim == 0 : !out->view.readonly && has_bare_dtype(value)))
            return true;
        PyBuffer_Release(&out->view);
    }
    PyErr_Clear();
    return false;
}

static int fill(PyObject *array, const void *bytes, size_t size)
{
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_WRITABLE) < 0) return -1;
    bool fits = (size_t)view.len == size;
    if (fits && size > 0) memcpy(view.buf, bytes, size);
    PyBuffer_Release(&view);
    if (!fits) PyErr_SetString(PyExc_ValueError, "an encoded array does not match its shape");
    return fits ? 0 : -1;
}

PyObject *vonk__py_array_of(char code, PyObject *shape, const void *bytes, size_t size)
{
    if (!is_code(code)) return PyErr_Format(PyExc_ValueError, "an encoded array has no known type");
    PyObject *sizes = shape == Py_None ? PyTuple_New(0) : Py_NewRef(shape);
    PyObject *array = sizes == NULL ? NULL : vonk__py_call(VONK__PY_empty, "(OC)", sizes, code);
    if (array != NULL && fill(array, bytes, size) < 0) Py_CLEAR(array);
    if (array != NULL && shape == Py_None) Py_SETREF(array, PyObject_GetItem(array, sizes));
    Py_XDECREF(sizes);
    return array;
}
