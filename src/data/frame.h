/* Encoded records travel and rest in frames, each of which can be checked and decoded alone.
 *
 *     | size u32 | count u32 | checksum u64 | `size` bytes of records | zeros to a multiple of 8 |
 *
 * The checksum is XXH3-64 of the records' bytes, seeded with size + (count << 32). A frame lies at
 * a multiple of 8 in memory, so plain records are used where they are, without decoding. If
 * `size` is less than they take, they are packed (packing.h). */
#pragma once

#include "data/blob.h"
#include "data/stream.h"

typedef struct vonk__frame_header {
    uint32_t size, count;
    uint64_t checksum;
} vonk__frame_header;

/* The usual size of a frame, and the largest, which bounds one encoded record. */
enum { VONK__FRAME_BYTES = 32 << 10, VONK__LARGEST_FRAME = INT32_MAX - 1023 };

static inline size_t vonk__frame_extent(size_t size)
{
    return sizeof(vonk__frame_header) + (size + 7) / 8 * 8;
}

/* Finish the frame at `frame`, whose records already follow the header. Returns its extent. */
size_t vonk__frame_seal(const vonk__type *type, uint8_t *frame, size_t size, size_t count);

/* Append records to `out` as frames. Its size must be a multiple of 8. */
vonk_status vonk__frames_append(vonk__buf *out, const vonk__type *type, vonk__batch records,
                                vonk_error *err);
/* The same as one field of a message, which vonk__get_bytes() reads. */
vonk_status vonk__put_records(vonk__buf *out, const vonk__type *type, vonk__batch records,
                              vonk_error *err);

/* How many records the frames say that they hold. It is only a hint: nothing is checked. */
uint64_t vonk__frames_count(vonk__span frames);

/* The records in a source of frames. Closes the source with itself. `counter`, if given, is raised
 * by the number of records. */
vonk__stream *vonk__frames_stream(const vonk__type *type, vonk__source *source, uint64_t *counter);
/* The same for frames that are in memory, at any alignment, and outlive the stream. */
vonk__stream *vonk__frames_in(const vonk__type *type, vonk__span frames);

vonk_status vonk__record_too_large(const vonk__type *type, size_t size, vonk_error *err);
