/* Object files, which are also what a checkpoint is made of. Numbers are little-endian.
 *
 *     | "VONK-OBJ" | version u32 | n u32 | n bytes of type | zeros to a multiple of 8 |
 *     | frames of records (data/frame.h) ... |
 *     | "VONK-END" | records u64 |
 *
 * Each frame has a checksum, and the count at the end shows a file that lost whole frames. */
#pragma once

#include "data/stream.h"
#include "fs/fs.h"

/* Write all of a stream, and raise `*count` by its records. */
vonk_status vonk__object_file_write(vonk__stream *records, vonk__output *output, uint64_t *count,
                                    vonk_error *err);
/* The records in a file of `size` bytes, which must be of `type`. Borrows the input. */
vonk_status vonk__object_file_read(vonk__input *input, uint64_t size, const vonk__type *type,
                                   vonk__stream **out, vonk_error *err);
