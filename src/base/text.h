/* Small helps for C strings. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"
#include "base/wire.h"

/* Append the items of `list`, without the white space around them. Empty items are left out, and a
 * NULL list has none. */
void vonk__split(const char *list, char separator, vonk__strings *out);

/* strtod() with a point for the decimals, whatever the program's locale. */
double vonk__read_number(const char *text, char **end);

/* Where `item` starts in a list that commas separate, or NULL. A NULL list is empty. */
const char *vonk__list_find(const char *list, const char *item);

void vonk__put_strings(vonk__buf *out, const vonk__strings *strings);
void vonk__get_strings(vonk__reader *in, vonk__strings *strings); /* Appends. */

static inline bool vonk__starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool vonk__strings_have(const vonk__strings *strings, const char *text)
{
    VONK__EACH (item, strings)
        if (strcmp(*item, text) == 0) return true;
    return false;
}
