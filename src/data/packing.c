#include "data/packing.h"

#include <stdatomic.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "data/key_cell.h"

enum { WORD = sizeof(uint64_t), FEWEST_PACKED = 16, VECTOR_BYTES = 64, READ_AHEAD = 4096 };

static atomic_bool portable_only;

void vonk__packing_force_portable(bool portable)
{
    portable_only = portable;
}

static bool can_pack(const vonk__type *type)
{
    return type->plain && type->size % WORD == 0 && type->size <= WORD * VONK__MOST_PACKED_WORDS;
}

/* Each of these three has a vector form below. `bits` gets all the bits set in each word. */

static void gather_bits(const uint8_t *records, size_t count, size_t words, uint64_t *bits)
{
    for (size_t word = 0; word < words; word++) {
        uint64_t any = 0;
        for (size_t i = 0; i < count; i++)
            any |= vonk__load64(records + (i * words + word) * WORD);
        bits[word] = any;
    }
}

static void pack_rows(vonk__packing how, uint8_t *records, size_t count)
{
    uint8_t *out = records;
    for (; count > 0; count--) {
        for (size_t word = 0; word < how.words; records += WORD) {
            memcpy(out, &(uint64_t){vonk__load64(records)}, WORD);
            out += how.widths[word++];
        }
    }
}

static void unpack_rows(vonk__packing how, const uint8_t *rows, size_t count, uint8_t *out)
{
    /* In all but the last few rows, a whole word can be read from any byte. */
    size_t roomy = count - VONK__MIN(count, WORD);
    for (size_t word = 0; word < how.words; rows += how.widths[word++], out += WORD) {
        uint64_t mask = UINT64_MAX >> (64 - 8 * how.widths[word]);
        for (size_t i = 0; i < count; i++) {
            uint64_t value = 0;
            if (VONK__LIKELY(i < roomy))
                value = vonk__load64(rows + i * how.row_size) & mask;
            else
                memcpy(&value, rows + i * how.row_size, how.widths[word]);
            memcpy(out + i * how.words * WORD, &value, WORD);
        }
    }
}

#ifdef __x86_64__

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512vbmi2,bmi2")))

static bool has_vectors(void)
{
    return __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bw") &&
           !atomic_load_explicit(&portable_only, memory_order_relaxed);
}

VONK__INLINE AVX512 __mmask64 first_bytes(size_t count)
{
    return _bzhi_u64(UINT64_MAX, (unsigned)count);
}

static size_t records_at_once(size_t words)
{
    VONK__ASSERT(words > 0);
    return VECTOR_BYTES / WORD / words;
}

/* Which bytes are kept, of as many records as a vector holds. */
static uint64_t kept_bytes(const vonk__packing *how)
{
    uint64_t kept = 0;
    for (size_t first = 0; first + how->words <= VECTOR_BYTES / WORD; first += how->words)
        for (size_t word = 0; word < how->words; word++)
            kept |= ((1ULL << how->widths[word]) - 1) << WORD * (first + word);
    return kept;
}

static AVX512 void gather_bits_512(const uint8_t *records, size_t count, size_t words,
                                   uint64_t *bits)
{
    size_t step = records_at_once(words) * words * WORD, size = count * words * WORD;
    __m512i any = _mm512_setzero_si512();
    for (size_t at = 0; at < size; at += step)
        any |= _mm512_maskz_loadu_epi8(first_bytes(VONK__MIN(step, size - at)), records + at);
    uint64_t lanes[VECTOR_BYTES / WORD];
    _mm512_storeu_si512(lanes, any);
    for (size_t lane = 0; lane < VONK__COUNT(lanes); lane++)
        bits[lane % words] |= lanes[lane];
}

static AVX512 void pack_rows_512(vonk__packing how, uint8_t *records, size_t count)
{
    size_t size = how.words * WORD, at_once = records_at_once(how.words);
    uint64_t kept = kept_bytes(&how);
    for (size_t i = 0; i < count; i += at_once) {
        size_t now = VONK__MIN(at_once, count - i);
        __m512i whole = _mm512_maskz_loadu_epi8(first_bytes(now * size), records + i * size);
        _mm512_mask_storeu_epi8(records + i * how.row_size, first_bytes(now * how.row_size),
                                _mm512_mask_compress_epi8(whole, kept, whole));
    }
}

static AVX512 void unpack_rows_512(vonk__packing how, const uint8_t *rows, size_t count,
                                   uint8_t *out)
{
    size_t size = how.words * WORD, at_once = records_at_once(how.words);
    uint64_t kept = kept_bytes(&how);
    for (size_t i = 0; i < count; i += at_once) {
        size_t now = VONK__MIN(at_once, count - i);
        /* Masked loads do not set off the processor's own prefetching. */
        __builtin_prefetch(rows + i * how.row_size + READ_AHEAD, 0, 2);
        __m512i packed =
            _mm512_maskz_loadu_epi8(first_bytes(now * how.row_size), rows + i * how.row_size);
        /* The zeroing form waits for its destination on AMD processors. */
        __m512i zeros = _mm512_setzero_si512();
        __asm__ volatile("" : "+v"(zeros));
        _mm512_mask_storeu_epi8(out + i * size, first_bytes(now * size),
                                _mm512_mask_expand_epi8(zeros, kept, packed));
    }
}

#define FASTEST(function) (has_vectors() ? function##_512 : (function))
#else
#define FASTEST(function) (function)
#endif

size_t vonk__pack(const vonk__type *type, uint8_t *records, size_t count)
{
    size_t whole = count * type->size;
    if (count < FEWEST_PACKED || !can_pack(type)) return whole;
    vonk__packing how = {type->size / WORD};
    uint64_t bits[VONK__MOST_PACKED_WORDS] = {0};
    FASTEST(gather_bits)(records, count, how.words, bits);
    for (size_t word = 0; word < how.words; word++)
        how.row_size += how.widths[word] = (uint8_t)vonk__bytes_used(bits[word]);
    size_t size = count * how.row_size + how.words;
    if (size > whole - whole / 8) return whole; /* Whole records are read without a copy. */
    FASTEST(pack_rows)(how, records, count);
    memcpy(records + size - how.words, how.widths, how.words);
    return size;
}

bool vonk__packing_read(vonk__packing *packing, const vonk__type *type, vonk__span packed,
                        size_t count)
{
    *packing = (vonk__packing){type->size / WORD};
    if (!can_pack(type) || packed.size < packing->words) return false;
    memcpy(packing->widths, packed.data + packed.size - packing->words, packing->words);
    for (size_t word = 0; word < packing->words; word++) {
        if (packing->widths[word] == 0 || packing->widths[word] > WORD) return false;
        packing->row_size += packing->widths[word];
    }
    return count * packing->row_size + packing->words == packed.size;
}

void vonk__unpack(const vonk__packing *packing, const uint8_t *rows, size_t count, uint8_t *out)
{
    FASTEST(unpack_rows)(*packing, rows, count, out);
}
