/* Reading a bzip2 file from the middle. Its blocks decode on their own, but lie at any bit:
 *
 *     stream:  | "BZh" level | block ... | END_MARK | CRC 32 bits | padding to a byte |
 *     block:   | BLOCK_MARK | CRC 32 bits | coded data |
 *
 * A split owns the blocks whose marks begin in it. libbz2 gets each one shifted to whole bytes, as
 * the start of a new stream. It takes no byte that it does not need, which shows where the next
 * mark is. So only a split's first block is searched for.
 *
 * Coded data may hold the mark by chance, so that search passes over whatever does not parse. It
 * cannot hide damage: the split before always reads on into the block that follows its own. The
 * blocks' CRCs are checked, and the stream's, which only sums them, is not. */
#include <endian.h>

#include "fs/codec.h"

#define BLOCK_MARK 0x314159265359
#define END_MARK 0x177245385090

enum {
    MARK_BITS = 48,
    CRC_BITS = 32,
    HEADER_BYTES = 4,
    WORD_BYTES = 8,
    FEED_BYTES = 16 << 10,
    READ_BYTES = 128 << 10,
};

typedef struct split {
    vonk__input input, *source;
    uint64_t start, end;
    bool started, finished;
    uint64_t next_bit;  /* Of the mark after the latest block. */
    vonk__coder *block; /* Has parsed a block, and not yet given all of its text. */

    vonk__buf window;      /* The file's bytes from `window_start`; then a word of zeros. */
    uint64_t window_start; /* It keeps all from `needed_from` on. */
    uint64_t needed_from;
    bool source_ended, source_failed;
} split;

static uint64_t window_end(const split *s)
{
    return s->window_start + s->window.size;
}

/* Read until the window reaches `offset`, or the end of the file. */
static vonk_status reach(split *s, uint64_t offset, vonk_error *err)
{
    while (window_end(s) < offset && !s->source_ended) {
        size_t spent = VONK__MIN(s->needed_from - s->window_start, s->window.size), got = 0;
        s->window.size -= spent;
        s->window_start += spent;
        if (spent > 0) memmove(s->window.data, s->window.data + spent, s->window.size);
        uint8_t *room = vonk__buf_reserve(&s->window, READ_BYTES + WORD_BYTES);
        vonk_status status = s->source->read(s->source, room, READ_BYTES, &got, err);
        s->source_failed = status != VONK_OK;
        VONK__TRY(status);
        memset(room + got, 0, WORD_BYTES);
        s->window.size += got;
        s->source_ended = got == 0;
        s->input.stored_bytes = s->source->stored_bytes;
    }
    return VONK_OK;
}

/* Up to 56 bits, from a byte that is in the window or just past it. */
static uint64_t bits_at(const split *s, uint64_t bit, unsigned count)
{
    uint64_t word;
    memcpy(&word, s->window.data + (bit / 8 - s->window_start), sizeof word);
    return be64toh(word) << bit % 8 >> (64 - count);
}

static vonk_status need(split *s, uint64_t offset, vonk_error *err)
{
    VONK__TRY(reach(s, offset, err));
    return window_end(s) >= offset ? VONK_OK : vonk__fail(err, VONK_ECORRUPT, "it is cut short");
}

static void drop_block(split *s)
{
    if (s->block != NULL) s->block->free(s->block);
    s->block = NULL;
}

/* Feed the decoder from `*bit` on. With no room for text, it stops where the block ends. */
static vonk_status feed_block(split *s, uint64_t *bit, vonk_error *err)
{
    uint8_t bytes[FEED_BYTES];
    vonk__codec_io io = {.in = (const uint8_t *)"BZh9", .in_left = HEADER_BYTES, .out = bytes};
    VONK__TRY(s->block->step(s->block, &io, err));
    while (io.in_left == 0) {
        VONK__TRY(reach(s, *bit / 8 + FEED_BYTES + 1, err));
        VONK__TRY(need(s, *bit / 8 + 1, err));
        size_t size = VONK__MIN(window_end(s) - *bit / 8, sizeof bytes);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)bits_at(s, *bit + 8 * i, 8);
        io = (vonk__codec_io){.in = bytes, .in_left = size, .out = bytes};
        VONK__TRY(s->block->step(s->block, &io, err));
        *bit += 8 * (size - io.in_left);
    }
    return VONK_OK;
}

static vonk_status parse_block(split *s, uint64_t bit, vonk_error *err)
{
    s->input.past_split = bit / 8 >= s->end;
    s->needed_from = bit / 8;
    VONK__TRY(vonk__bzip2_start(false, &s->block, err));
    VONK__TRY(feed_block(s, &bit, err));
    VONK__TRY(need(s, (bit + MARK_BITS) / 8, err));
    /* The last byte that the decoder took may hold the start of the next mark. */
    for (s->next_bit = bit - 7; s->next_bit <= bit; s->next_bit++) {
        VONK__TRY(reach(s, s->next_bit / 8 + WORD_BYTES, err));
        uint64_t mark = bits_at(s, s->next_bit, MARK_BITS);
        if (mark == BLOCK_MARK || mark == END_MARK) return VONK_OK;
    }
    return vonk__fail(err, VONK_ECORRUPT, "its data is damaged");
}

static vonk_status find_first_block(split *s, vonk_error *err)
{
    for (uint64_t bit = 8 * s->start; bit < 8 * s->end; bit++) {
        s->needed_from = bit / 8;
        VONK__TRY(reach(s, bit / 8 + WORD_BYTES, err));
        if (bit / 8 >= window_end(s)) break;
        if (bits_at(s, bit, MARK_BITS) != BLOCK_MARK) continue;
        vonk_status status = parse_block(s, bit, err);
        if (status != VONK_ECORRUPT || s->source_failed) return status;
        drop_block(s);
    }
    s->finished = true;
    return VONK_OK;
}

static vonk_status enter_stream(split *s, uint64_t offset, vonk_error *err)
{
    VONK__TRY(need(s, offset + HEADER_BYTES, err));
    const uint8_t *header = s->window.data + (offset - s->window_start);
    if (memcmp(header, "BZh", 3) != 0 || header[3] < '1' || header[3] > '9')
        return vonk__fail(err, VONK_ECORRUPT, "a header is wrong");
    s->next_bit = 8 * (offset + HEADER_BYTES);
    return VONK_OK;
}

/* Another stream may follow, or zeros to the end of the file. */
static vonk_status leave_stream(split *s, vonk_error *err)
{
    uint64_t after = (s->next_bit + MARK_BITS + CRC_BITS + 7) / 8;
    VONK__TRY(need(s, after, err));
    for (s->needed_from = after;; s->needed_from++) {
        VONK__TRY(reach(s, s->needed_from + 1, err));
        s->finished = s->needed_from == window_end(s);
        if (s->finished) return VONK_OK;
        if (bits_at(s, 8 * s->needed_from, 8) != 0) break;
    }
    if (s->needed_from > after) return vonk__fail(err, VONK_ECORRUPT, "it has a hole of zeros");
    return enter_stream(s, after, err);
}

/* One step towards the next block. */
static vonk_status advance(split *s, vonk_error *err)
{
    if (!s->started) {
        s->started = true;
        return s->start == 0 ? enter_stream(s, 0, err) : find_first_block(s, err);
    }
    VONK__TRY(need(s, (s->next_bit + MARK_BITS + 7) / 8, err));
    if (bits_at(s, s->next_bit, MARK_BITS) == END_MARK) return leave_stream(s, err);
    return parse_block(s, s->next_bit, err);
}

static vonk_status take_text(split *s, void *bytes, size_t size, size_t *got, vonk_error *err)
{
    size = VONK__MIN(size, (size_t)INT32_MAX);
    vonk__codec_io io = {.in = bytes, .out = bytes, .out_left = size};
    VONK__TRY(s->block->step(s->block, &io, err));
    *got = size - io.out_left;
    if (io.out_left > 0) drop_block(s);
    return VONK_OK;
}

static vonk_status split_read(vonk__input *input, void *bytes, size_t size, size_t *got,
                              vonk_error *err)
{
    split *s = (split *)input;
    vonk_status status = VONK_OK;
    for (*got = 0; status == VONK_OK && *got == 0 && !s->finished;)
        status = s->block != NULL ? take_text(s, bytes, size, got, err) : advance(s, err);
    if (status == VONK_OK || s->source_failed) return status;
    return vonk__codec_blame(input->name, "bzip2", status, err);
}

static void split_close(vonk__input *input)
{
    split *s = (split *)input;
    drop_block(s);
    vonk__buf_free(&s->window);
    vonk__input_close(s->source);
    free(s);
}

vonk__input *vonk__bzip2_split(vonk__input *source, uint64_t start, uint64_t end)
{
    split *s = VONK__NEW(split);
    *s = (split){.input = {.read = split_read,
                           .close = split_close,
                           .name = source->name,
                           .sees_split = true},
                 .source = source,
                 .start = start,
                 .end = end,
                 .window_start = start,
                 .needed_from = start};
    return &s->input;
}
