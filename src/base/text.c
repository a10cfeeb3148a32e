#include "base/text.h"

#include <ctype.h>
#include <locale.h>

void vonk__split(const char *list, char separator, vonk__strings *out)
{
    while (list != NULL && *list != '\0') {
        const char *start = list, *end = strchrnul(list, separator);
        list = *end == '\0' ? end : end + 1;
        while (start < end && isspace((unsigned char)*start))
            start++;
        while (start < end && isspace((unsigned char)end[-1]))
            end--;
        if (start < end) VONK__PUSH(out, vonk__strndup(start, end - start));
    }
}

double vonk__read_number(const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    VONK__ASSERT(plain != (locale_t)0);
    double number = strtod_l(text, end, plain);
    freelocale(plain);
    return number;
}

const char *vonk__list_find(const char *list, const char *item)
{
    size_t size = strlen(item);
    for (const char *at = list; at != NULL && *at != 0;) {
        const char *end = strchrnul(at, ',');
        if ((size_t)(end - at) == size && memcmp(at, item, size) == 0) return at;
        at = *end == 0 ? end : end + 1;
    }
    return NULL;
}

void vonk__put_strings(vonk__buf *out, const vonk__strings *strings)
{
    vonk__put_uint(out, strings->count);
    VONK__EACH (text, strings)
        vonk__put_text(out, *text);
}

void vonk__get_strings(vonk__reader *in, vonk__strings *strings)
{
    for (size_t left = vonk__get_count(in); left > 0; left--)
        VONK__PUSH(strings, vonk__strdup(vonk__get_text(in)));
}
