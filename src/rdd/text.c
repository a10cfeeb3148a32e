/* The string helpers of the C API. */
#include <errno.h>
#include <math.h>

#include <vonk/text.h>

#include "base/text.h"
#include "data/record.h"

enum { SHOWN_BYTES = 80, LONGEST_NUMBER = 1100 /* Any double, written out in full. */ };

size_t vonk_split(vonk_str text, char separator, vonk_str *fields, size_t most)
{
    for (size_t count = 1;; count++) {
        size_t before = text.size;
        vonk_str field = vonk_cut(&text, separator);
        if (count <= most) fields[count - 1] = field;
        if (field.size == before) return count;
    }
}

bool vonk_str_contains(vonk_str text, vonk_str part)
{
    return part.size == 0 || (text.size > 0 && memmem(text.data, text.size, part.data, part.size));
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

VONK__INLINE vonk_str trimmed(vonk_str text)
{
    while (text.size > 0 && is_blank(text.data[0]))
        text = (vonk_str){text.data + 1, text.size - 1};
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* Takes the sign off the text, and returns whether it is a minus. */
VONK__INLINE bool take_sign(vonk_str *text)
{
    if (text->size == 0) return false;
    bool minus = text->data[0] == '-';
    size_t taken = minus | (text->data[0] == '+');
    *text = (vonk_str){text->data + taken, text->size - taken};
    return minus;
}

bool vonk_parse_int(vonk_str text, int64_t *number)
{
    text = trimmed(text);
    int64_t sign = take_sign(&text) ? -1 : 1, value = 0;
    *number = 0;
    if (text.size == 0) return false;
    /* Sixteen digits at a time, after the odd ones. */
    for (size_t size = (text.size - 1) % 16 + 1; text.size > 0; size = 16) {
        int64_t part;
        if (!vonk__plain_int((vonk_str){text.data, size}, &part) ||
            __builtin_mul_overflow(value, 10000000000000000, &value) ||
            __builtin_add_overflow(value, sign * part, &value))
            return false;
        text = (vonk_str){text.data + size, text.size - size};
    }
    *number = value;
    return true;
}

/* Append up to 19 digits to `*number`. */
VONK__INLINE bool add_digits(vonk_str text, uint64_t *number)
{
    for (size_t size; text.size > 0; text = (vonk_str){text.data + size, text.size - size}) {
        int64_t part;
        size = VONK__MIN(text.size, 16);
        if (!vonk__plain_int((vonk_str){text.data, size}, &part)) return false;
        *number = *number * vonk__tens[size] + (uint64_t)part;
    }
    return true;
}

/* The double nearest to a / b. */
static double quotient(uint64_t a, uint64_t b)
{
    if (a >> 53 == 0) return (double)a / (double)b; /* Both are exact: b is a power of ten. */
    int a_shift = __builtin_clzll(a), b_shift = __builtin_clzll(b);
    unsigned __int128 top = (unsigned __int128)(a << a_shift) << 62;
    uint64_t bottom = b << b_shift, bits = (uint64_t)(top / bottom);
    /* There are 62 bits or 63, so the last can stand for the remainder when they are rounded. */
    bits |= (unsigned __int128)bits * bottom != top;
    double power_of_two;
    memcpy(&power_of_two, &(uint64_t){(uint64_t)(1023 - 62 + b_shift - a_shift) << 52}, 8);
    return (double)(int64_t)bits * power_of_two;
}

/* Up to 19 digits, which fit 64 bits, with a point among them. */
VONK__INLINE bool parse_short_decimal(vonk_str text, double *number)
{
    bool negative = take_sign(&text);
    vonk_str whole = vonk_cut(&text, '.');
    uint64_t digits = 0;
    if (whole.size == 0 || text.size >= VONK__COUNT(vonk__tens) ||
        whole.size + text.size > VONK__COUNT(vonk__tens) || !add_digits(whole, &digits) ||
        !add_digits(text, &digits))
        return false;
    double size = quotient(digits, vonk__tens[text.size]);
    *number = copysign(size, 0.5 - negative); /* Signs vary too much for a branch. */
    return true;
}

bool vonk_parse_double(vonk_str text, double *number)
{
    text = trimmed(text);
    if (parse_short_decimal(text, number)) return true;
    char copy[LONGEST_NUMBER], *end;
    *number = 0;
    if (text.size == 0 || text.size >= sizeof copy) return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = 0;
    errno = 0;
    double value = vonk__read_number(copy, &end);
    if (end != copy + text.size || strpbrk(copy, "xX") || (errno == ERANGE && isinf(value)))
        return false;
    *number = value;
    return true;
}

static void refuse(vonk_call *call, vonk_str text, const char *wanted)
{
    vonk_fail(call, "\"%.*s\"%s is not %s", (int)VONK__MIN(text.size, SHOWN_BYTES),
              text.size > 0 ? text.data : "", text.size > SHOWN_BYTES ? "..." : "", wanted);
}

int64_t vonk_call_to_int(vonk_call *call, vonk_str text)
{
    int64_t number;
    if (!vonk_parse_int(text, &number)) refuse(call, text, "a 64-bit integer");
    return number;
}

double vonk_to_double(vonk_call *call, vonk_str text)
{
    double number;
    if (!parse_short_decimal(text, &number) && !vonk_parse_double(text, &number))
        refuse(call, text, "a number");
    return number;
}
