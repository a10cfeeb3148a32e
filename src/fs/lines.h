/* Reading lines. LF, CRLF and a lone CR each end one, the last needs no end, and a UTF-8 byte order
 * mark at the start of the file is dropped. */
#pragma once

#include "data/memory.h"
#include "fs/fs.h"

#define VONK__LINE_DELIMITER "spark.hadoop.textinputformat.record.delimiter"

enum {
    VONK__LINES_AT_ONCE = 1024,
    VONK__LINE_SLACK = 64, /* Bytes after any line that may be read, for vector code. */
};

typedef struct vonk__line {
    const char *data;
    size_t size;
} vonk__line;

typedef struct vonk__lines vonk__lines;

/* Read the lines of the split [start, end), from an input that stands at `start` and is borrowed.
 * As in Hadoop, those are the lines that begin in (start, end], and the first if `start` is 0. For
 * all lines, pass 0 and UINT64_MAX. An input that `sees_split` says itself where the end is. */
vonk__lines *vonk__lines_open(vonk__input *input, uint64_t start, uint64_t end);
/* For bytes that are no file, such as a command's output: only LF ends a line, and nothing is
 * dropped. */
vonk__lines *vonk__lines_open_raw(vonk__input *input);
/* End lines at `delimiter` instead, which is borrowed. Call it before the first read. With more
 * than one byte, the input must be a whole file. */
void vonk__lines_set_delimiter(vonk__lines *lines, const char *delimiter);
/* Yield up to `capacity` lines, valid until the next call. `*count` is 0 only at the end. */
vonk_status vonk__lines_next(vonk__lines *lines, vonk__line *out, size_t capacity, size_t *count,
                             vonk_error *err);
void vonk__lines_close(vonk__lines *lines); /* Accepts NULL. */

/* Drop a UTF-8 byte order mark from the start of a file's text. UTF-16 and UTF-32 are refused. */
vonk_status vonk__text_skip_mark(vonk__line *text, const char *file_name, vonk_error *err);
