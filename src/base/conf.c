#include "base/conf.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"

#define SETTING(name, kind, fallback, meaning) {name, VONK__SETTING_##kind, fallback, meaning},
const vonk__setting vonk__settings[] = {
#include "base/settings/application.def"
#include "base/settings/clusters.def"
#include "base/settings/data.def"
#include "base/settings/files.def"
#include "base/settings/network.def"
#include "base/settings/python.def"
#include "base/settings/scheduling.def"
#include "base/settings/ui.def"
};
const size_t vonk__setting_count = VONK__COUNT(vonk__settings);

typedef struct unit {
    const char *suffix;
    int64_t factor;
} unit;

static const unit size_units[] = {
    {"b", 1},        {"k", 1L << 10},  {"kb", 1L << 10}, {"m", 1L << 20},  {"mb", 1L << 20},
    {"g", 1L << 30}, {"gb", 1L << 30}, {"t", 1L << 40},  {"tb", 1L << 40}, {NULL, 0}};
static const unit time_units[] = {{"ms", 1},      {"s", 1000},     {"m", 60000}, {"min", 60000},
                                  {"h", 3600000}, {"d", 86400000}, {NULL, 0}};

/* How each kind of whole number is written. */
static const struct whole_kind {
    const unit *units;
    int64_t bare_factor, least, most;
    const char *wanted;
} kinds[] = {
    [VONK__SETTING_BOOL] = {.wanted = "true or false"},
    [VONK__SETTING_NUMBER] = {.wanted = "a number, 0 or more"},
    [VONK__SETTING_COUNT] = {NULL, 1, 0, INT32_MAX, "a whole number, 0 or more"},
    [VONK__SETTING_POSITIVE] = {NULL, 1, 1, INT32_MAX, "a whole number, 1 or more"},
    [VONK__SETTING_BYTES] = {size_units, 1, 0, INT64_MAX, "a size such as 512m or 2g"},
    [VONK__SETTING_MEBIBYTES] = {size_units, 1 << 20, 0, INT64_MAX, "a size such as 512m or 2g"},
    [VONK__SETTING_MILLIS] = {time_units, 1, 0, INT64_MAX, "a time such as 500ms or 30s"},
    [VONK__SETTING_SECONDS] = {time_units, 1000, 0, INT64_MAX, "a time such as 500ms or 30s"},
};

static bool parse_whole(const struct whole_kind *kind, const char *text, int64_t *value)
{
    char *suffix;
    errno = 0;
    int64_t number = strtoll(text, &suffix, 10);
    if (suffix == text || errno != 0) return false;
    int64_t factor = *suffix == 0 ? kind->bare_factor : 0;
    for (const unit *u = kind->units; u != NULL && u->suffix != NULL; u++)
        if (strcasecmp(suffix, u->suffix) == 0) factor = u->factor;
    return factor != 0 && !__builtin_mul_overflow(number, factor, value) && *value >= kind->least &&
           *value <= kind->most;
}

static bool is_well_formed(vonk__setting_kind kind, const char *text)
{
    if (kind == VONK__SETTING_TEXT) return true;
    if (kind == VONK__SETTING_BOOL)
        return strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0;
    if (kind == VONK__SETTING_NUMBER) {
        char *end;
        double number = vonk__read_number(text, &end);
        return end != text && *end == 0 && isfinite(number) && number >= 0;
    }
    int64_t value;
    return parse_whole(&kinds[kind], text, &value);
}

static const vonk__setting *declaration(const char *name)
{
    for (size_t i = 0; i < vonk__setting_count; i++)
        if (strcmp(vonk__settings[i].name, name) == 0) return &vonk__settings[i];
    return NULL;
}

static vonk__conf_entry *find(const vonk__conf *conf, const char *name)
{
    VONK__EACH (entry, conf)
        if (strcmp(entry->name, name) == 0) return entry;
    return NULL;
}

void vonk__conf_set(vonk__conf *conf, const char *name, const char *value)
{
    vonk__conf_entry *entry = find(conf, name);
    char *copy = value == NULL ? NULL : vonk__strdup(value);
    if (entry == NULL) {
        if (copy != NULL) VONK__PUSH(conf, (vonk__conf_entry){vonk__strdup(name), copy});
        return;
    }
    free(entry->value);
    entry->value = copy;
    if (copy != NULL) return;
    free(entry->name);
    *entry = VONK__POP(conf);
}

void vonk__conf_default(vonk__conf *conf, const char *name, const char *value)
{
    if (find(conf, name) == NULL) vonk__conf_set(conf, name, value);
}

void vonk__conf_merge(vonk__conf *conf, const vonk__conf *from)
{
    VONK__EACH (entry, from)
        vonk__conf_set(conf, entry->name, entry->value);
}

void vonk__conf_free(vonk__conf *conf)
{
    VONK__EACH (entry, conf) {
        free(entry->name);
        free(entry->value);
    }
    VONK__VEC_FREE(conf);
}

const char *vonk__conf_get(const vonk__conf *conf, const char *name)
{
    const vonk__conf_entry *entry = find(conf, name);
    return entry == NULL ? NULL : entry->value;
}

vonk_status vonk__conf_check(const vonk__conf *conf, vonk_error *err)
{
    VONK__EACH (entry, conf) {
        const vonk__setting *setting = declaration(entry->name);
        if (setting == NULL && vonk__starts_with(entry->name, "vonk."))
            return vonk__fail(err, VONK_EINVAL, "there is no setting named %s", entry->name);
        if (setting != NULL && !is_well_formed(setting->kind, entry->value))
            return vonk__fail(err, VONK_EINVAL, "setting %s is \"%s\", but must be %s", entry->name,
                              entry->value, kinds[setting->kind].wanted);
    }
    return VONK_OK;
}

static const vonk__setting *declared(const char *name)
{
    const vonk__setting *setting = declaration(name);
    if (setting == NULL) vonk__panic(__FILE__, __LINE__, name);
    return setting;
}

const char *vonk__conf_text(const vonk__conf *conf, const char *name)
{
    const char *fallback = declared(name)->fallback;
    const char *value = vonk__conf_get(conf, name);
    return value != NULL ? value : fallback;
}

bool vonk__conf_bool(const vonk__conf *conf, const char *name)
{
    const char *text = vonk__conf_text(conf, name);
    return text != NULL && strcasecmp(text, "true") == 0;
}

int64_t vonk__conf_int(const vonk__conf *conf, const char *name)
{
    const char *text = vonk__conf_text(conf, name);
    int64_t value = 0;
    if (text != NULL && !parse_whole(&kinds[declared(name)->kind], text, &value))
        vonk__panic(__FILE__, __LINE__, name);
    return value;
}

double vonk__conf_number(const vonk__conf *conf, const char *name)
{
    const char *text = vonk__conf_text(conf, name);
    return text == NULL ? 0 : vonk__read_number(text, NULL);
}

void vonk__conf_encode(const vonk__conf *conf, vonk__buf *out)
{
    vonk__put_uint(out, conf->count);
    VONK__EACH (entry, conf) {
        vonk__put_text(out, entry->name);
        vonk__put_text(out, entry->value);
    }
}

void vonk__conf_decode(vonk__conf *conf, vonk__reader *in)
{
    for (size_t left = vonk__get_count(in); left > 0 && !in->failed; left--) {
        const char *name = vonk__get_text(in);
        vonk__conf_set(conf, name, vonk__get_text(in));
    }
}
