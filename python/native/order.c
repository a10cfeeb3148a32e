/* The order of keys is that of Python's <. Built-in types are compared here directly, and have
 * words (data/record.h), so that most of a sort never compares objects. A word's class says what
 * kind of value it is from, and where that lies among nested tuples. */
#include <math.h>

#include "data/key_cell.h"
#include "keys.h"

enum { NUMBER_CLASS = VONK__WORD, TEXT_CLASS, BYTES_CLASS, CLASS_BITS = 3 };
enum { PLACE_BITS = 5, LONGEST_TEXT = 32 * VONK__WORD_BYTES };

/* For the keys that need no Python code to compare. Returns whether these are such keys. */
static inline bool compare_directly(PyObject *a, PyObject *b, int *order)
{
    if (vonk__py_both_ascii(a, b)) {
        Py_ssize_t a_size = PyUnicode_GET_LENGTH(a), b_size = PyUnicode_GET_LENGTH(b);
        *order = memcmp(PyUnicode_DATA(a), PyUnicode_DATA(b), (size_t)Py_MIN(a_size, b_size));
        if (*order == 0) *order = (a_size > b_size) - (a_size < b_size);
        return true;
    }
    if (PyUnicode_CheckExact(a) && PyUnicode_CheckExact(b)) {
        *order = PyUnicode_Compare(a, b);
        return true;
    }
    if (!PyLong_CheckExact(a) || !PyLong_CheckExact(b)) return false;
    *order = vonk__py_compare_ints(a, b, Py_LT) ? -1 : vonk__py_compare_ints(a, b, Py_GT);
    return true;
}

int vonk__py_compare(PyObject *a, PyObject *b, int *order)
{
    if (compare_directly(a, b, order)) return 0;
    if (PyTuple_CheckExact(a) && PyTuple_CheckExact(b)) {
        Py_ssize_t shared = Py_MIN(Py_SIZE(a), Py_SIZE(b)), i = 0;
        for (; i < shared; i++) {
            if (!compare_directly(PyTuple_GET_ITEM(a, i), PyTuple_GET_ITEM(b, i), order)) break;
            if (*order != 0) return 0;
        }
        *order = (Py_SIZE(a) > Py_SIZE(b)) - (Py_SIZE(a) < Py_SIZE(b));
        if (i == shared) return 0;
    }
    int below = PyObject_RichCompareBool(a, b, Py_LT);
    int above = below == 0 ? PyObject_RichCompareBool(b, a, Py_LT) : 0;
    *order = (above > 0) - (below > 0);
    return below < 0 || above < 0 ? -1 : 0;
}

/* Each of these gives a value's word number `*depth`, or takes the value's words off `*depth`. */

static unsigned number_word(double number, bool exact, size_t *depth, uint64_t *word)
{
    if (isnan(number)) return VONK__NO_WORDS;
    if ((*depth)-- > 0) return exact ? VONK__NO_MORE : VONK__NO_WORDS;
    *word = vonk__real_word(number);
    return VONK__WORD;
}

/* Rounding to a double may make two integers equal, but never reverses them. */
static unsigned integer_word(PyObject *key, size_t *depth, uint64_t *word)
{
    int overflow;
    double number = (double)PyLong_AsLongLongAndOverflow(key, &overflow);
    if (overflow) number = PyLong_AsDouble(key);
    if (overflow && PyErr_Occurred()) return PyErr_Clear(), VONK__NO_WORDS;
    return number_word(number, fabs(number) < 0x1p53, depth, word);
}

/* One byte for an ASCII character, and three that start higher for any other. */
static unsigned text_word(PyObject *key, size_t *depth, uint64_t *word)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(key);
    if (PyUnicode_IS_ASCII(key))
        return vonk__string_word_at(PyUnicode_DATA(key), (size_t)length, depth, word);
    uint8_t bytes[LONGEST_TEXT + 16];
    size_t size = 0, enough = (*depth + 1) * VONK__WORD_BYTES;
    if (enough > LONGEST_TEXT) return VONK__NO_WORDS;
    for (Py_ssize_t i = 0; i < length && size <= enough; i++) {
        Py_UCS4 character = PyUnicode_READ_CHAR(key, i);
        if (character >= 0x80) {
            bytes[size++] = (uint8_t)(0x80 + (character >> 16));
            bytes[size++] = (uint8_t)(character >> 8);
        }
        bytes[size++] = (uint8_t)character;
    }
    return vonk__string_word_at(bytes, size, depth, word);
}

static unsigned find_word(PyObject *key, unsigned place, size_t *depth, uint64_t *word);

/* An empty tuple has no word that could show where it lies. */
static unsigned tuple_word(PyObject *key, unsigned place, size_t *depth, uint64_t *word)
{
    Py_ssize_t count = PyTuple_GET_SIZE(key);
    if (count == 0 || place >> (32 - CLASS_BITS - PLACE_BITS) != 0) return VONK__NO_WORDS;
    for (unsigned i = 0; i < count; i++) {
        if (i + 1 == 1 << PLACE_BITS) return VONK__NO_WORDS;
        unsigned found =
            find_word(PyTuple_GET_ITEM(key, i), place << PLACE_BITS | (i + 1), depth, word);
        if (found != VONK__NO_MORE) return found;
    }
    return VONK__NO_MORE;
}

static unsigned find_word(PyObject *key, unsigned place, size_t *depth, uint64_t *word)
{
    if (PyTuple_CheckExact(key)) return tuple_word(key, place, depth, word);
    unsigned found = VONK__NO_WORDS, kind = NUMBER_CLASS;
    if (PyLong_CheckExact(key) || PyBool_Check(key)) {
        found = integer_word(key, depth, word);
    } else if (PyFloat_CheckExact(key)) {
        found = number_word(PyFloat_AS_DOUBLE(key), true, depth, word);
    } else if (PyUnicode_CheckExact(key)) {
        kind = TEXT_CLASS;
        found = text_word(key, depth, word);
    } else if (PyBytes_CheckExact(key)) {
        kind = BYTES_CLASS;
        found = vonk__string_word_at((const uint8_t *)PyBytes_AS_STRING(key),
                                     (size_t)PyBytes_GET_SIZE(key), depth, word);
    }
    return found < VONK__WORD ? found : place << CLASS_BITS | kind;
}

unsigned vonk__py_key_word(void *key, size_t depth, uint64_t *word)
{
    return find_word(key, 0, &depth, word);
}
