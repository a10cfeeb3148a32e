/* The listener bus. Each listener has a thread and a queue, so a slow one delays neither the
 * scheduler nor another listener. One that falls far behind loses events about single tasks and
 * blocks first, and is told of in the log. All calls are safe from any thread. */
#pragma once

#include "proto/events.h"

typedef struct vonk__bus vonk__bus;

vonk__bus *vonk__bus_create(void);
void vonk__bus_add(vonk__bus *bus, vonk_listener *listener, void *user);
/* The same for one that may fall `capacity` events behind. The warning calls it `name`. */
void vonk__bus_add_sized(vonk__bus *bus, vonk_listener *listener, void *user, size_t capacity,
                         const char *name);
/* Returns once the listener has had what was published, and will not be called again. */
void vonk__bus_remove(vonk__bus *bus, vonk_listener *listener, void *user);
/* Takes the events, and leaves `*events` empty. Never waits for a listener. */
void vonk__bus_publish(vonk__bus *bus, vonk__events *events);
/* Wait until every listener, other than the calling one, has had what was published. */
void vonk__bus_flush(vonk__bus *bus);
/* Remove every listener. Those added later are ignored. */
void vonk__bus_close(vonk__bus *bus);
void vonk__bus_free(vonk__bus *bus);
