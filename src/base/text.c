#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>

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

static locale_t plain_locale;

static void make_plain_locale(void)
{
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    VONK__ASSERT(plain_locale != (locale_t)0);
}

double vonk__read_number(const char *text, char **end)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain_locale);
    return strtod_l(text, end, plain_locale);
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
