/* Pages from the system, and a pool of those that are free. Fresh pages cost more than most of the
 * work done on them, so a freed stretch joins its neighbours and serves later requests of any size.
 * Sizes are multiples of the page size. All calls are safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NULL if no pooled stretch is that long. */
void *vonk__pages_reuse(size_t size);
/* Take the `size` bytes from `start` on, if they are in the pool. */
bool vonk__pages_reuse_at(void *start, size_t size);
/* Map fresh pages, or return NULL. Up to `spare` bytes more may be mapped for the pool, so that
 * small requests share huge pages. */
void *vonk__pages_map(size_t size, size_t spare);
void vonk__pages_free(void *start, size_t size);
/* Unmap pooled pages until at most `most` bytes are left. Returns how many are. */
uint64_t vonk__pages_shrink(uint64_t most);
