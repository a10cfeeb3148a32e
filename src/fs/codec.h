/* Compressed streams. As in Hadoop, a file's suffix says how it is compressed. */
#pragma once

#include "fs/fs.h"

/* The bytes that one step of a codec works on. The step advances both sides. */
typedef struct vonk__codec_io {
    const uint8_t *in;
    size_t in_left;
    uint8_t *out;
    size_t out_left;
    bool last;        /* Compressing: no input follows this. */
    bool stream_done; /* Set by the step that ends a stream. */
} vonk__codec_io;

/* Record that a step left this much on each side. */
static inline void vonk__codec_advance(vonk__codec_io *io, size_t in_left, size_t out_left)
{
    io->in += io->in_left - in_left;
    io->out += io->out_left - out_left;
    io->in_left = in_left;
    io->out_left = out_left;
}

/* One direction of a codec. After a stream has ended, a further step begins the next. */
typedef struct vonk__coder {
    vonk_status (*step)(struct vonk__coder *coder, vonk__codec_io *io, vonk_error *err);
    void (*free)(struct vonk__coder *coder);
} vonk__coder;

typedef vonk_status vonk__coder_start(bool compress, vonk__coder **out, vonk_error *err);
vonk__coder_start vonk__gzip_start, vonk__deflate_start, vonk__bzip2_start, vonk__zstd_start;
/* The compressor that gzip and deflate share. They differ only in header and trailer. */
vonk_status vonk__deflater_start(bool as_gzip, vonk__coder **out, vonk_error *err);

/* Decompress the blocks that begin in [start, end) of a file, and then the rest of it. Takes
 * `source`, which stands at `start`. */
typedef vonk__input *vonk__split_decoder(vonk__input *source, uint64_t start, uint64_t end);
vonk__split_decoder vonk__bzip2_split;

/* Add to a decoder's failure which file it was reading. */
vonk_status vonk__codec_blame(const char *file, const char *codec, vonk_status status,
                              vonk_error *err);

typedef struct vonk__codec {
    const char *name, *suffix, *hadoop_class;
    vonk__coder_start *start;   /* NULL if it is known only so that it is not misread as text. */
    vonk__split_decoder *split; /* NULL if a file can only be read from its start. */
} vonk__codec;

/* NULL if the file is not compressed. */
const vonk__codec *vonk__codec_of_path(const char *path);
/* Find "gzip", "deflate", "bzip2" or "zstd", or Hadoop's class for one. NULL, "" and "none" give
 * NULL. */
vonk_status vonk__codec_named(const char *name, const vonk__codec **out, vonk_error *err);

/* Replace `*stream` with one that decompresses from it or compresses into it, and owns it. On
 * failure it is unchanged. Cut or damaged input reads as VONK_ECORRUPT. */
vonk_status vonk__codec_decompress(const vonk__codec *codec, vonk__input **stream, vonk_error *err);
vonk_status vonk__codec_compress(const vonk__codec *codec, vonk__output **stream, vonk_error *err);
