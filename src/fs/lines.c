/* Lines are views of one buffer, which is small enough to stay in the processor's cache:
 *
 *     | handed out | no line end here | not yet scanned | room | slack |
 *                  ^ first            ^ scanned         ^ filled
 *
 * When no whole line is left, the unfinished one moves to the front and more is read after it. The
 * buffer doubles for a line that does not fit, and no byte is scanned twice for that. */
#include "fs/lines.h"

#include "fs/line_ends.h"

enum {
    READ_BYTES = 256 << 10,
    PAST_END_BYTES = 4096, /* Read beyond a split at first, for the rest of its last line. */
    SLACK = 2 * VONK__LINE_SLACK,
    LONGEST_MARK = 4,
};

struct vonk__lines {
    vonk__input *input;
    vonk__region buffer;
    size_t first, scanned, filled;
    uint64_t offset; /* In the file, of `filled`. */
    uint64_t end;
    bool at_file_start; /* The byte order mark has not been looked for yet. */
    bool skipping;      /* The line at `first` belongs to the split before. */
    bool input_ended;
    vonk__line delimiter; /* Empty for the usual line ends. */
    vonk__end_finder *find;
    uint32_t ends[VONK__LINES_AT_ONCE + VONK__SCAN_BLOCK];
};

vonk__lines *vonk__lines_open(vonk__input *input, uint64_t start, uint64_t end)
{
    vonk__lines *lines = VONK__NEW(vonk__lines);
    lines->input = input;
    lines->offset = start;
    lines->end = input->sees_split ? UINT64_MAX : end;
    lines->at_file_start = start == 0;
    lines->skipping = start > 0;
    lines->find = vonk__end_finders()[0];
    return lines;
}

vonk__lines *vonk__lines_open_raw(vonk__input *input)
{
    vonk__lines *lines = vonk__lines_open(input, 0, UINT64_MAX);
    lines->at_file_start = false;
    vonk__lines_set_delimiter(lines, "\n");
    return lines;
}

void vonk__lines_set_delimiter(vonk__lines *lines, const char *delimiter)
{
    lines->delimiter = (vonk__line){delimiter, strlen(delimiter)};
}

void vonk__lines_close(vonk__lines *lines)
{
    if (lines == NULL) return;
    vonk__region_free(&lines->buffer);
    free(lines);
}

static bool starts_with(vonk__line text, const char *bytes, size_t size)
{
    return text.size >= size && memcmp(text.data, bytes, size) == 0;
}

vonk_status vonk__text_skip_mark(vonk__line *text, const char *file_name, vonk_error *err)
{
    if (starts_with(*text, "\xff\xfe", 2) || starts_with(*text, "\xfe\xff", 2) ||
        starts_with(*text, "\0\0\xfe\xff", 4))
        return vonk__fail(err, VONK_EINVAL,
                          "%s is UTF-16 or UTF-32 text: save it as UTF-8, or convert it with iconv",
                          file_name);
    if (starts_with(*text, "\xef\xbb\xbf", 3)) *text = (vonk__line){text->data + 3, text->size - 3};
    return VONK_OK;
}

static uint64_t file_offset(const vonk__lines *lines, size_t at)
{
    return lines->offset - (lines->filled - at);
}

/* The unfinished line is placed so that the read lands on a cache line, which the kernel's copy
 * needs for its full speed. */
static vonk_status make_room(vonk__lines *lines, size_t wanted, vonk_error *err)
{
    size_t kept = lines->filled - lines->first, to = -kept % 64;
    if (lines->first >= 64) {
        memmove(lines->buffer.data + to, lines->buffer.data + lines->first, kept);
        lines->scanned -= lines->first - to;
        lines->first = to;
        lines->filled = to + kept;
    }
    size_t needed = lines->filled + wanted + SLACK;
    if (needed <= lines->buffer.size) return VONK_OK;
    if (lines->buffer.data == NULL)
        return vonk__region_alloc(&lines->buffer, needed + PAST_END_BYTES, VONK__WORK, err);
    return vonk__region_grow(&lines->buffer, needed + lines->filled, lines->filled, err);
}

static vonk_status read_more(vonk__lines *lines, vonk_error *err)
{
    uint64_t distance =
        lines->offset < lines->end ? lines->end - lines->offset : lines->offset - lines->end;
    size_t wanted = distance < READ_BYTES - PAST_END_BYTES ? distance + PAST_END_BYTES : READ_BYTES;
    vonk_status status = make_room(lines, wanted, err);
    if (status != VONK_OK) return vonk__wrap(err, status, "read a line of %s", lines->input->name);
    size_t got = 0;
    VONK__TRY(
        lines->input->read(lines->input, lines->buffer.data + lines->filled, wanted, &got, err));
    if (lines->input->past_split) lines->end = VONK__MIN(lines->end, lines->offset);
    lines->filled += got;
    lines->offset += got;
    lines->input_ended = got == 0;
    memset(lines->buffer.data + lines->filled, 0, SLACK);
    return VONK_OK;
}

static vonk_status skip_mark(vonk__lines *lines, vonk_error *err)
{
    while (lines->filled < LONGEST_MARK && !lines->input_ended)
        VONK__TRY(read_more(lines, err));
    vonk__line text = {(const char *)lines->buffer.data, lines->filled};
    VONK__TRY(vonk__text_skip_mark(&text, lines->input->name, err));
    lines->first = lines->scanned = lines->filled - text.size;
    /* The first line is this split's even if the split ends inside the mark. */
    lines->end = VONK__MAX(lines->end, lines->first);
    lines->at_file_start = false;
    return VONK_OK;
}

/* The line after each of `count` ends. A plain loop, which the compiler turns into vector code.
 * The choice among its clones runs before ThreadSanitizer is ready for it. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
lines_between(const char *text, const uint32_t *restrict ends, size_t count,
              vonk__line *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (vonk__line){text + ends[i] + 1, ends[i + 1] - ends[i] - 1};
}

static size_t cut_at_line_ends(vonk__lines *lines, vonk__line *out, size_t capacity)
{
    const char *buffer = (const char *)lines->buffer.data, *text = buffer + lines->scanned;
    size_t size = lines->filled - lines->scanned;
    /* Whether a final CR ends a line by itself depends on the next byte. */
    if (text[size - 1] == '\r' && !lines->input_ended) size--;
    bool saw_cr = false;
    size_t found = lines->find((const uint8_t *)text, size, lines->ends, capacity, &saw_cr);
    size_t count = VONK__MIN(found, capacity);

    const char *start = buffer + lines->first;
    if (count > 0) {
        out[0] = (vonk__line){start, (size_t)(text + lines->ends[0] - start)};
        lines_between(text, lines->ends, count - 1, out + 1);
        start = text + lines->ends[count - 1] + 1;
    }
    /* A CR inside a line is half of its CRLF. The first line's may be from an earlier scan. */
    for (size_t i = 0; i < count && (saw_cr || i == 0); i++)
        out[i].size -= out[i].size > 0 && out[i].data[out[i].size - 1] == '\r';

    lines->first = (size_t)(start - buffer);
    lines->scanned = found >= capacity ? lines->first : lines->scanned + size;
    return count;
}

static size_t cut_at_delimiters(vonk__lines *lines, vonk__line *out, size_t capacity)
{
    const char *buffer = (const char *)lines->buffer.data;
    vonk__line delimiter = lines->delimiter;
    size_t count = 0;
    for (; count < capacity; count++) {
        const char *text = buffer + lines->scanned;
        size_t size = lines->filled - lines->scanned;
        const char *end = delimiter.size == 1 ? memchr(text, delimiter.data[0], size)
                                              : memmem(text, size, delimiter.data, delimiter.size);
        if (end == NULL) {
            if (size >= delimiter.size) lines->scanned = lines->filled - (delimiter.size - 1);
            break;
        }
        out[count] = (vonk__line){buffer + lines->first, (size_t)(end - buffer) - lines->first};
        lines->first = lines->scanned = (size_t)(end - buffer) + delimiter.size;
    }
    return count;
}

/* The whole lines in the buffer; at the end of the input, also one that has no line end. */
static size_t cut(vonk__lines *lines, vonk__line *out, size_t capacity)
{
    size_t count = 0;
    if (lines->scanned < lines->filled)
        count = lines->delimiter.size > 0 ? cut_at_delimiters(lines, out, capacity)
                                          : cut_at_line_ends(lines, out, capacity);
    if (count > 0 || !lines->input_ended || lines->first == lines->filled) return count;
    *out = (vonk__line){(char *)lines->buffer.data + lines->first, lines->filled - lines->first};
    lines->first = lines->scanned = lines->filled;
    return 1;
}

/* The skipped line is never kept whole, and the search stops at the end of the split, so many
 * splits inside one long line cost no more than reading it. */
static vonk_status skip_line(vonk__lines *lines, vonk_error *err)
{
    vonk__line skipped;
    while (cut(lines, &skipped, 1) == 0 && !lines->input_ended) {
        lines->first = lines->scanned;
        if (file_offset(lines, lines->first) > lines->end) break;
        VONK__TRY(read_more(lines, err));
    }
    lines->skipping = false;
    return VONK_OK;
}

vonk_status vonk__lines_next(vonk__lines *lines, vonk__line *out, size_t capacity, size_t *count,
                             vonk_error *err)
{
    *count = 0;
    if (lines->at_file_start) VONK__TRY(skip_mark(lines, err));
    if (lines->skipping) VONK__TRY(skip_line(lines, err));
    if (file_offset(lines, lines->first) > lines->end) return VONK_OK;
    size_t found = 0;
    capacity = VONK__MIN(capacity, VONK__LINES_AT_ONCE);
    while ((found = cut(lines, out, capacity)) == 0 && !lines->input_ended)
        VONK__TRY(read_more(lines, err));
    const char *buffer = (const char *)lines->buffer.data;
    while (found > 0 && file_offset(lines, (size_t)(out[found - 1].data - buffer)) > lines->end)
        found--;
    *count = found;
    return VONK_OK;
}
