#include "driver/properties.h"

#include "base/text.h"
#include "driver/state.h"

/* A thread's value for the key is a map from a context's serial number to a vonk__conf. */
static pthread_key_t key;

static void conf_free(vonk__conf *conf)
{
    if (conf != NULL) vonk__conf_free(conf);
    free(conf);
}

static void on_thread_end(void *map)
{
    VONK__MAP_EACH (entry, (vonk__map *)map)
        conf_free(entry->value);
    vonk__map_free(map);
    free(map);
}

static void create_key(void)
{
    VONK__ASSERT(pthread_key_create(&key, on_thread_end) == 0);
}

static vonk__map *thread_map(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (pthread_getspecific(key) == NULL) pthread_setspecific(key, VONK__NEW(vonk__map));
    return pthread_getspecific(key);
}

const vonk__conf *vonk__local_properties(const vonk_context *sc)
{
    return vonk__map_get(thread_map(), sc->serial);
}

void vonk__local_properties_drop(const vonk_context *sc)
{
    conf_free(vonk__map_remove(thread_map(), sc->serial));
}

void vonk_set_local_property(vonk_context *sc, const char *name, const char *value)
{
    vonk__map *map = thread_map();
    if (vonk__map_get(map, sc->serial) == NULL)
        vonk__map_put(map, sc->serial, VONK__NEW(vonk__conf));
    vonk__conf_set(vonk__map_get(map, sc->serial), name, value);
}

const char *vonk_local_property(vonk_context *sc, const char *name)
{
    const vonk__conf *properties = vonk__local_properties(sc);
    return properties == NULL ? NULL : vonk__conf_get(properties, name);
}

vonk_setting vonk_local_property_at(vonk_context *sc, size_t index)
{
    const vonk__conf *properties = vonk__local_properties(sc);
    if (properties == NULL || index >= properties->count) return (vonk_setting){0};
    return (vonk_setting){properties->items[index].name, properties->items[index].value};
}

void vonk_set_job_group(vonk_context *sc, const char *group, const char *description)
{
    vonk_set_local_property(sc, VONK__JOB_GROUP, group);
    vonk_set_job_description(sc, description);
}

void vonk_set_job_description(vonk_context *sc, const char *description)
{
    vonk_set_local_property(sc, VONK__JOB_DESCRIPTION, description);
}

/* Tags */

static vonk_status check_tag(const char *tag)
{
    if (tag != NULL && *tag != 0 && strchr(tag, ',') == NULL) return VONK_OK;
    return vonk__fail(vonk__last_error(), VONK_EINVAL, "a job tag cannot be empty or hold a comma");
}

/* Takes `tags`. */
static void replace_tags(vonk_context *sc, char *tags)
{
    vonk_set_local_property(sc, VONK__JOB_TAGS, *tags == 0 ? NULL : tags);
    free(tags);
}

vonk_status vonk_add_job_tag(vonk_context *sc, const char *tag)
{
    VONK__TRY(check_tag(tag));
    const char *tags = vonk_local_property(sc, VONK__JOB_TAGS);
    if (vonk__list_find(tags, tag) == NULL)
        replace_tags(sc, tags == NULL ? vonk__strdup(tag) : vonk__format("%s,%s", tags, tag));
    return VONK_OK;
}

vonk_status vonk_remove_job_tag(vonk_context *sc, const char *tag)
{
    VONK__TRY(check_tag(tag));
    const char *tags = vonk_local_property(sc, VONK__JOB_TAGS), *at = vonk__list_find(tags, tag);
    if (at == NULL) return VONK_OK;
    const char *rest = at + strlen(tag);
    if (*rest == ',')
        rest++;
    else if (at > tags)
        at--;
    replace_tags(sc, vonk__format("%.*s%s", (int)(at - tags), tags, rest));
    return VONK_OK;
}

void vonk_clear_job_tags(vonk_context *sc)
{
    vonk_set_local_property(sc, VONK__JOB_TAGS, NULL);
}
