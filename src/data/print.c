/* Records as text. */
#include <math.h>
#include <stdio.h>

#include "data/key_cell.h"

typedef struct page {
    char *out;
    size_t room, size;
} page;

VONK__INLINE void put(page *to, const void *text, size_t size)
{
    if (VONK__LIKELY(to->size + size <= to->room)) vonk__move(to->out + to->size, text, size);
    to->size += size;
}

#define PUT(to, literal) put(to, literal, sizeof(literal) - 1)

enum { DIGITS = 24 };

/* The digits of a number below 10^8, the first in the lowest byte. It is halved into two parts,
 * four and eight, all of a kind at once. */
VONK__INLINE uint64_t eight_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

/* Write eight_digits(), less the first `skipped`. What follows overwrites the excess. */
VONK__INLINE void put_eight(page *to, uint64_t digits, size_t skipped)
{
    uint64_t text = (digits | 0x3030303030303030) >> 8 * skipped;
    size_t size = sizeof text - skipped;
    if (VONK__LIKELY(to->size + sizeof text <= to->room))
        memcpy(to->out + to->size, &text, sizeof text);
    else if (to->size + size <= to->room)
        memcpy(to->out + to->size, &(uint64_t){text}, size);
    to->size += size;
}

VONK__INLINE void put_digits(page *to, uint64_t number)
{
    const uint64_t e8 = 100000000, e16 = e8 * e8;
    uint64_t first = eight_digits(number < e8 ? number : number < e16 ? number / e8 : number / e16);
    put_eight(to, first, (size_t)__builtin_ctzll(first | 1ULL << 56) / 8);
    if (number >= e16) put_eight(to, eight_digits(number / e8 % e8), 0);
    if (number >= e8) put_eight(to, eight_digits(number % e8), 0);
}

/* `fraction` / 10^`places`, after the point and without the zeros at its end, but for a lone one.
 */
VONK__INLINE void put_fraction(page *to, uint64_t fraction, size_t places)
{
    const uint64_t e8 = 100000000;
    const uint64_t digits[] = {eight_digits(fraction / e8 / e8), eight_digits(fraction / e8 % e8),
                               eight_digits(fraction % e8)};
    size_t last = digits[2] != 0 ? 2 : digits[1] != 0, first = DIGITS - places;
    size_t end = fraction == 0 ? first + 1 : 8 * last + vonk__bytes_used(digits[last]);
    char text[2 * DIGITS]; /* Or GCC warns of copies that cannot happen. */
    for (size_t i = 0; i < VONK__COUNT(digits); i++)
        memcpy(text + 8 * i, &(uint64_t){digits[i] | 0x3030303030303030}, 8);
    put(to, text + first, end - first);
}

typedef unsigned __int128 wide;

/* What put_float()'s search would give, for a double that it writes with no exponent. The number is
 * `whole` / 2^`shift`, so each candidate and its distance from the number are exact in 128 bits. */
VONK__INLINE bool put_plain_double(page *to, double number)
{
    double size = fabs(number);
    if (!(size >= 1e-4 && size < 1e14)) return false;
    uint64_t bits = vonk__load64(&size), whole = (bits & ((1ULL << 52) - 1)) | 1ULL << 52, digits;
    int shift = 1075 - (int)(bits >> 52);
    wide unit = (wide)1 << shift;
    /* For 15 digits. The exponent of two gives that of ten, or one less. */
    size_t places = (size_t)(13 - ((52 - shift + 4096) * 1233 / 4096 - 1233));
    places += (wide)whole * vonk__tens[places] < 100000000000000 * unit;
    wide scale = vonk__tens[places];
    for (;; scale *= 10, places++) {
        wide exact = whole * scale, rest = exact & (unit - 1);
        digits = (uint64_t)(exact >> shift);
        bool up = 2 * rest + digits % 2 > unit;
        digits += up;
        /* Within half the gap to the next double, which is narrower below a power of two. */
        if ((up ? 2 * (unit - rest) : (whole == 1ULL << 52 ? 4 : 2) * rest) < scale) break;
    }
    if (number < 0) PUT(to, "-");
    put_digits(to, (uint64_t)size);
    PUT(to, ".");
    put_fraction(to, digits - (uint64_t)size * (uint64_t)scale, places);
    return true;
}

/* The fewest digits that read back as the same number, with ".0" on a whole one. */
static void put_float(page *to, double number, bool single)
{
    char text[40];
    int size = 0;
    if (!isfinite(number)) {
        const char *name = isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity";
        put(to, name, strlen(name));
        return;
    }
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        size = snprintf(text, sizeof text, "%.*g", digits, number);
        if (single ? strtof(text, NULL) == (float)number : strtod(text, NULL) == number) break;
    }
    /* Whatever the program's locale, the decimal mark is a point. */
    char *comma = strchr(text, ',');
    if (comma != NULL) *comma = '.';
    put(to, text, (size_t)size);
    if (strpbrk(text, ".e") == NULL) PUT(to, ".0");
}

static void put_other(page *to, const vonk__type *type, const uint8_t *record);

/* The commonest kinds are inline, and the rest get a copy of the page, so that it can stay in
 * registers. */
VONK__INLINE void put_record(page *to, const vonk__type *type, const uint8_t *record)
{
    const vonk__list *view = (const void *)record;
    bool is_double = vonk__is_double(type);
    if (vonk__is_string(type)) {
        put(to, view->items, view->count);
    } else if (type->kind == VONK_KIND_INT) {
        int64_t number = vonk__load_int(type, record);
        if (number < 0) PUT(to, "-");
        put_digits(to, number < 0 ? -(uint64_t)number : (uint64_t)number);
    } else if (!is_double || !put_plain_double(to, *(const double *)(const void *)record)) {
        page copy = *to;
        put_other(&copy, type, record);
        to->size = copy.size;
    }
}

VONK__INLINE void put_fields(page *to, const vonk__type *type, const uint8_t *record)
{
    char mark = '(';
    for (const vonk__field *f = type->fields, *end = f + type->length; f < end; f++, mark = ',') {
        put(to, &mark, 1);
        put_record(to, f->type, record + f->offset);
    }
    PUT(to, ")");
}

static void put_items(page *to, const vonk__type *type, const uint8_t *record)
{
    vonk__column items = vonk__items_of(type, record);
    bool optional = type->kind == VONK_KIND_OPTIONAL;
    const char *open = !optional ? "[" : items.count > 0 ? "Some(" : "None";
    put(to, open, strlen(open));
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0) PUT(to, ",");
        put_record(to, type->item.type, vonk__cell(items, i));
    }
    if (!optional || items.count > 0) put(to, optional ? ")" : "]", 1);
}

static void put_other(page *to, const vonk__type *type, const uint8_t *record)
{
    switch (type->kind) {
    case VONK_KIND_BOOL: *record ? PUT(to, "true") : PUT(to, "false"); break;
    case VONK_KIND_UINT: put_digits(to, vonk__load_uint(type, record)); break;
    case VONK_KIND_FLOAT:
        put_float(to, vonk__load_double(type, record), type->size == sizeof(float));
        break;
    case VONK_KIND_STRUCT: put_fields(to, type, record); break;
    case VONK_KIND_ARRAY:
    case VONK_KIND_LIST:
    case VONK_KIND_OPTIONAL: put_items(to, type, record); break;
    case VONK_KIND_FOREIGN: put(to, type->text, strlen(type->text)); break;
    case VONK_KIND_INT:
    case VONK_KIND_STR:
    case VONK_KIND_BYTES: VONK__UNREACHABLE();
    }
}

size_t vonk__print(const vonk__type *type, const void *record, char *out, size_t room)
{
    page to = {out, room, 0};
    if (type->kind == VONK_KIND_STRUCT)
        put_fields(&to, type, record);
    else
        put_record(&to, type, record);
    return to.size;
}
