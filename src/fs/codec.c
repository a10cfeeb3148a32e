/* The loops around a codec: buffering, files made of several streams, and noticing a cut. */
#include "fs/codec.h"

#include <strings.h>

#include "data/memory.h"

enum { BUFFER_BYTES = 128 << 10, LARGEST_STEP = 1 << 30 };

static const vonk__codec codecs[] = {
    {"gzip", ".gz", "GzipCodec", vonk__gzip_start},
    {"bzip2", ".bz2", "BZip2Codec", vonk__bzip2_start, vonk__bzip2_split},
    {"zstd", ".zst", "ZStandardCodec", vonk__zstd_start},
    {"deflate", ".deflate", "DefaultCodec", vonk__deflate_start},
    {"deflate", ".deflate", "DeflateCodec", vonk__deflate_start},
    {"lz4", ".lz4", "Lz4Codec", NULL},
    {"lzo", ".lzo", "LzopCodec", NULL},
    {"snappy", ".snappy", "SnappyCodec", NULL},
    {"xz", ".xz", "XZCodec", NULL},
    {"zip", ".zip", "ZipCodec", NULL},
};

const vonk__codec *vonk__codec_of_path(const char *path)
{
    const char *suffix = strrchr(vonk__path_name(path), '.');
    for (size_t i = 0; suffix != NULL && i < VONK__COUNT(codecs); i++)
        if (strcasecmp(suffix, codecs[i].suffix) == 0) return &codecs[i];
    return NULL;
}

vonk_status vonk__codec_named(const char *name, const vonk__codec **out, vonk_error *err)
{
    *out = NULL;
    if (name == NULL || name[0] == '\0' || strcasecmp(name, "none") == 0) return VONK_OK;
    const char *dot = strrchr(name, '.'), *last = dot == NULL ? name : dot + 1;
    for (size_t i = 0; i < VONK__COUNT(codecs) && codecs[i].start != NULL; i++) {
        if (strcasecmp(name, codecs[i].name) == 0 || strcmp(last, codecs[i].hadoop_class) == 0) {
            *out = &codecs[i];
            return VONK_OK;
        }
    }
    return vonk__fail(err, VONK_EINVAL,
                      "cannot compress with \"%s\": use gzip, bzip2, zstd or deflate", name);
}

/* What both directions hold. The buffer is for the compressed bytes. */
typedef struct coding {
    vonk__coder *coder;
    vonk__region buffer;
    vonk__codec_io io;
} coding;

static vonk_status coding_start(coding *c, const vonk__codec *codec, bool compress, vonk_error *err)
{
    *c = (coding){0};
    VONK__TRY(vonk__region_alloc(&c->buffer, BUFFER_BYTES, VONK__WORK, err));
    vonk_status status = codec->start(compress, &c->coder, err);
    if (status != VONK_OK) vonk__region_free(&c->buffer);
    return status;
}

static void coding_end(coding *c)
{
    c->coder->free(c->coder);
    vonk__region_free(&c->buffer);
}

typedef struct decompressor {
    vonk__input input, *source;
    const vonk__codec *codec;
    coding coding;
    bool source_ended, in_stream;
    bool in_padding; /* Zeros followed a stream, as tape tools and some servers leave them. */
} decompressor;

vonk_status vonk__codec_blame(const char *file, const char *codec, vonk_status status,
                              vonk_error *err)
{
    if (status != VONK_ECORRUPT) return vonk__wrap(err, status, "read %s", file);
    return vonk__wrap(err, status, "%s is not a valid %s file", file, codec);
}

static vonk_status damaged(const decompressor *d, vonk_status status, vonk_error *err)
{
    return vonk__codec_blame(d->input.name, d->codec->name, status, err);
}

static vonk_status refill(decompressor *d, vonk_error *err)
{
    coding *c = &d->coding;
    c->io.in = c->buffer.data;
    VONK__TRY(d->source->read(d->source, c->buffer.data, BUFFER_BYTES, &c->io.in_left, err));
    d->source_ended = c->io.in_left == 0;
    d->input.stored_bytes = d->source->stored_bytes;
    return VONK_OK;
}

/* Between streams: begin the next one, or pass over padding. */
static vonk_status find_stream(decompressor *d, vonk_error *err)
{
    vonk__codec_io *io = &d->coding.io;
    for (; io->stream_done && io->in_left > 0 && *io->in == 0; io->in++, io->in_left--)
        d->in_padding = true;
    if (io->in_left == 0) return VONK_OK;
    if (d->in_padding)
        return damaged(d, vonk__fail(err, VONK_ECORRUPT, "it has a hole of zeros"), err);
    d->in_stream = true;
    io->stream_done = false;
    return VONK_OK;
}

static vonk_status decompress(vonk__input *input, void *bytes, size_t size, size_t *got,
                              vonk_error *err)
{
    decompressor *d = (decompressor *)input;
    vonk__codec_io *io = &d->coding.io;
    io->out = bytes;
    io->out_left = VONK__MIN(size, LARGEST_STEP);
    for (*got = 0; *got == 0; *got = (size_t)(io->out - (uint8_t *)bytes)) {
        if (io->in_left == 0 && !d->source_ended) VONK__TRY(refill(d, err));
        if (!d->in_stream) {
            if (d->source_ended && io->stream_done) return VONK_OK;
            if (d->source_ended)
                return damaged(d, vonk__fail(err, VONK_ECORRUPT, "it is empty"), err);
            VONK__TRY(find_stream(d, err));
            continue;
        }
        vonk_status status = d->coding.coder->step(d->coding.coder, io, err);
        if (status != VONK_OK) return damaged(d, status, err);
        d->in_stream = !io->stream_done;
        if (d->in_stream && d->source_ended && io->out == bytes)
            return damaged(d, vonk__fail(err, VONK_ECORRUPT, "it is cut short"), err);
    }
    return VONK_OK;
}

static void decompressor_close(vonk__input *input)
{
    decompressor *d = (decompressor *)input;
    coding_end(&d->coding);
    vonk__input_close(d->source);
    free(d);
}

vonk_status vonk__codec_decompress(const vonk__codec *codec, vonk__input **stream, vonk_error *err)
{
    const char *name = (*stream)->name;
    if (codec->start == NULL)
        return vonk__fail(err, VONK_EINVAL,
                          "%s is compressed with %s: unpack it, or use gzip, bzip2 or zstd", name,
                          codec->name);
    coding started;
    vonk_status status = coding_start(&started, codec, false, err);
    if (status != VONK_OK) return vonk__wrap(err, status, "read %s", name);
    decompressor *d = VONK__NEW(decompressor);
    *d = (decompressor){.input = {.read = decompress, .close = decompressor_close, .name = name},
                        .source = *stream,
                        .codec = codec,
                        .coding = started};
    *stream = &d->input;
    return VONK_OK;
}

typedef struct compressor {
    vonk__output output, *sink;
    coding coding;
} compressor;

static vonk_status compress_step(compressor *z, vonk_error *err)
{
    coding *c = &z->coding;
    VONK__TRY(c->coder->step(c->coder, &c->io, err));
    if (c->io.out_left > 0 && !c->io.stream_done) return VONK_OK;
    VONK__TRY(z->sink->write(z->sink, c->buffer.data, BUFFER_BYTES - c->io.out_left, err));
    z->output.stored_bytes = z->sink->stored_bytes;
    c->io.out = c->buffer.data;
    c->io.out_left = BUFFER_BYTES;
    return VONK_OK;
}

static vonk_status compress(vonk__output *output, const void *bytes, size_t size, vonk_error *err)
{
    compressor *z = (compressor *)output;
    vonk__codec_io *io = &z->coding.io;
    for (io->in = bytes; size > 0;) {
        io->in_left = VONK__MIN(size, LARGEST_STEP);
        size -= io->in_left;
        while (io->in_left > 0)
            VONK__TRY(compress_step(z, err));
    }
    return VONK_OK;
}

static vonk_status compressor_finish(vonk__output *output, vonk_error *err)
{
    compressor *z = (compressor *)output;
    z->coding.io.in = z->coding.buffer.data; /* Nothing is read, but NULL is not allowed. */
    z->coding.io.last = true;
    while (!z->coding.io.stream_done)
        VONK__TRY(compress_step(z, err));
    return z->sink->finish(z->sink, err);
}

static void compressor_close(vonk__output *output)
{
    compressor *z = (compressor *)output;
    coding_end(&z->coding);
    vonk__output_close(z->sink);
    free(z);
}

vonk_status vonk__codec_compress(const vonk__codec *codec, vonk__output **stream, vonk_error *err)
{
    coding started;
    VONK__TRY(coding_start(&started, codec, true, err));
    started.io = (vonk__codec_io){.out = started.buffer.data, .out_left = BUFFER_BYTES};
    compressor *z = VONK__NEW(compressor);
    *z = (compressor){
        .output = {.write = compress, .finish = compressor_finish, .close = compressor_close},
        .sink = *stream,
        .coding = started};
    *stream = &z->output;
    return VONK_OK;
}
