/* A value is a tag byte and what that tag needs:
 *
 *     0x80 + n                          the integer n, below 128
 *     NONE | FALSE | TRUE
 *     INT zigzag | FLOAT 8 bytes
 *     ASCII | TEXT | BYTES | PICKLE     length, bytes
 *     TUPLE | LIST | DICT               count, values
 *     CALL                              length, class; the arguments to call it with, as a TUPLE
 *     INSTANCE                          length, class; a TUPLE if it is one; its DICT or NONE
 *     GROUP                             count, values
 *     ARRAY                             length, bytes; NumPy's code; a TUPLE of sizes, or NONE
 *
 * vonk/_forms.py says which classes are simple enough for CALL and INSTANCE, and names them. Only
 * trees are written this way. A value with any other class in it, or with a part that it reaches
 * twice, is pickled whole: that keeps shared parts shared, and handles cycles and any depth. */
#pragma once

#include "codec.h"

enum tag {
    TAG_NONE,
    TAG_FALSE,
    TAG_TRUE,
    TAG_INT,
    TAG_FLOAT,
    TAG_ASCII,
    TAG_TEXT,
    TAG_BYTES,
    TAG_PICKLE,
    TAG_CALL,
    TAG_INSTANCE,
    TAG_TUPLE,
    TAG_LIST,
    TAG_GROUP,
    TAG_DICT,
    TAG_ARRAY,
    TAG_SMALL = 0x80,
};

enum { MAX_DEPTH = 64, MAX_HEADER = 11 /* A tag and a 64-bit number. */ };

/* ResultIterable and the descriptor of its one slot, from when the first one is made here. */
extern PyTypeObject *vonk__py_group_type;
extern PyObject *vonk__py_group_slot;
