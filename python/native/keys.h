/* Python values as keys: where they go, when they are the same, and how they are ordered. */
#pragma once

#include "python.h"

/* PySpark's portable_hash as under hash seed 0. All NaNs hash alike. */
Py_hash_t vonk__py_portable_hash(PyObject *key);
/* The same, except that it spreads tuples well. */
Py_hash_t vonk__py_table_hash(PyObject *key);
/* Python's ==, except that all NaNs are equal, also inside tuples, frozensets and dataclasses.
 * 1, 0 or -1. */
int vonk__py_same_key(PyObject *a, PyObject *b);

/* Set `*order` below, to or above 0, as Python's < orders the keys. */
int vonk__py_compare(PyObject *a, PyObject *b, int *order);
/* As vonk__key_word(). */
unsigned vonk__py_key_word(void *key, size_t depth, uint64_t *word);

/* Note whether this interpreter's str hashes are seeded. */
int vonk__py_keys_init(void);
/* Make hash() of None and NaN the same in every process, so that it also is for any key that holds
 * one. Dicts and sets that already have None as a key must be rebuilt afterwards. */
void vonk__py_fix_hashes(void);

static inline bool vonk__py_both_ascii(PyObject *a, PyObject *b)
{
    return PyUnicode_CheckExact(a) && PyUnicode_CheckExact(b) && PyUnicode_IS_COMPACT_ASCII(a) &&
           PyUnicode_IS_COMPACT_ASCII(b);
}

/* Compare two exact ints without the general protocol, which they cannot fail. */
static inline int vonk__py_compare_ints(PyObject *a, PyObject *b, int operation)
{
    PyObject *answer = PyLong_Type.tp_richcompare(a, b, operation);
    Py_DECREF(answer);
    return answer == Py_True;
}
