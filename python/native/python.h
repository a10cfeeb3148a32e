/* What every file of the extension shares.
 *
 * Functions that return `int` or a pointer follow CPython: -1 or NULL, with an exception set.
 * Those that return a vonk_status follow the engine, and leave no exception set. A worker holds the
 * GIL for the whole of a task. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

#include "base/conf.h"

/* What the extension calls in Python modules. */
#define VONK__PY_HELPERS(X)                  \
    X(pickle_record, "vonk._pickling")       \
    X(unpickle_record, "vonk._pickling")     \
    X(forms, "vonk._forms")                  \
    X(classes, "vonk._forms")                \
    X(ResultIterable, "vonk.resultiterable") \
    X(engine_error, "vonk.errors")           \
    X(stop_iteration_error, "vonk.errors")   \
    X(unseeded_hash, "vonk._hashing")        \
    X(same_but_for_nans, "vonk._hashing")    \
    X(load_payload, "vonk._pickling")        \
    X(open_partition, "vonk._steps")         \
    X(unpack_pair, "vonk._steps")            \
    X(parse_cell, "vonk._database")          \
    X(begin_task, "vonk._task")              \
    X(end_task, "vonk._task")                \
    X(describe_failure, "vonk._task")        \
    X(empty, "numpy")

#define VONK__PY_HELPER_NAME(name, module) VONK__PY_##name,
typedef enum vonk__py_helper_id { VONK__PY_HELPERS(VONK__PY_HELPER_NAME) } vonk__py_helper_id;

/* Borrowed. Its module is imported at first use. */
PyObject *vonk__py_helper(vonk__py_helper_id id);
/* Call a helper with a tuple of arguments, as Py_BuildValue describes one. */
PyObject *vonk__py_call(vonk__py_helper_id id, const char *format, ...);

/* Raise the engine's failure. Returns NULL. */
void *vonk__py_raise(const vonk_error *err);

/* Take the exception that is set, with its traceback. */
PyObject *vonk__py_take_exception(void);

/* A StopIteration from a user's function would pass for the end of the partition. If that is the
 * exception set, replace it with an error. Returns NULL. */
void *vonk__py_user_failed(void);

/* Call a user's function. */
static inline PyObject *vonk__py_apply(PyObject *function, PyObject *const *args, size_t count)
{
    PyObject *result = PyFunction_Check(function)
                           ? ((PyFunctionObject *)function)->vectorcall(function, args, count, NULL)
                           : PyObject_Vectorcall(function, args, count, NULL);
    return VONK__LIKELY(result != NULL) ? result : vonk__py_user_failed();
}

/* Make a 2-tuple. Takes both references, either of which may be NULL after a failure. */
static inline PyObject *vonk__py_pair(PyObject *first, PyObject *second)
{
    PyObject *pair = first != NULL && second != NULL ? PyTuple_New(2) : NULL;
    if (VONK__UNLIKELY(pair == NULL)) {
        Py_XDECREF(first);
        Py_XDECREF(second);
        return NULL;
    }
    PyTuple_SET_ITEM(pair, 0, first);
    PyTuple_SET_ITEM(pair, 1, second);
    return pair;
}

/* record[index] */
static inline PyObject *vonk__py_field(PyObject *record, Py_ssize_t index)
{
    if (VONK__LIKELY(PyTuple_CheckExact(record) && PyTuple_GET_SIZE(record) > index))
        return Py_NewRef(PyTuple_GET_ITEM(record, index));
    PyObject *subscript = PyLong_FromSsize_t(index);
    PyObject *item = subscript == NULL ? NULL : PyObject_GetItem(record, subscript);
    Py_XDECREF(subscript);
    return item;
}

/* Run a statement that may block or take long, and lets other Python threads run meanwhile. */
#define VONK__PY_WITHOUT_GIL(statement)                  \
    do {                                                 \
        PyThreadState *suspended_ = PyEval_SaveThread(); \
        statement;                                       \
        PyEval_RestoreThread(suspended_);                \
    } while (0)

/* An "O&" converter from a sequence of str to a zeroed vonk__strings, which then ends with NULL. */
int vonk__py_to_strings(PyObject *sequence, void *strings);
/* Frees `strings`. */
PyObject *vonk__py_text_list(vonk__strings *strings);
PyObject *vonk__py_conf_dict(const vonk__conf *conf);

/* The table entry of a method that takes no argument, one, or a tuple of them. */
#define VONK__PY_METHOD(name, flags) \
    {                                \
#name, name, flags, NULL     \
    }

/* The start of a static type's definition. */
#define VONK__PY_TYPE(name, structure)                                        \
    .ob_base = {PyObject_HEAD_INIT(NULL) 0}, .tp_name = "vonk._engine." name, \
    .tp_basicsize = sizeof(structure)
