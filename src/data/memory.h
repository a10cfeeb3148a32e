/* The process's memory budget, and the memory that records live in.
 *
 * Fresh pages are dear, so freed regions are pooled and reused across tasks and jobs; the pool
 * counts against the budget and shrinks to make room. All calls are safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef enum vonk__use {
    /* What an operator cannot work without: tables, sort runs, buffers. Past the budget it is
     * served from a mapped scratch file, so it fails only when the system itself refuses. */
    VONK__WORK,
    /* Bytes that could as well be on disk: shuffle output, cached blocks, spools. Refused once the
     * process has used the part of the budget that working memory does not need. */
    VONK__HOLD,
} vonk__use;

/* A zeroed one is empty. The memory is aligned to 64 bytes and is not cleared. */
typedef struct vonk__region {
    uint8_t *data;
    size_t size; /* At least what was asked for. */
    bool mapped; /* From a scratch file. */
} vonk__region;

/* Set the budget, and the directory for scratch files (copied). Called as an executor starts. */
void vonk__memory_configure(uint64_t budget_bytes, const char *scratch_dir);
/* The budget for a process that was given none: a share of its container's or machine's limit. */
uint64_t vonk__memory_default_budget(void);
uint64_t vonk__memory_budget(void);
uint64_t vonk__memory_used(void); /* Without the pool. For tests. */
/* Give pooled memory back to the system. */
void vonk__memory_trim(void);

/* VONK_ENOMEM for VONK__HOLD means "put it on disk". */
vonk_status vonk__region_alloc(vonk__region *region, size_t size, vonk__use use, vonk_error *err);
/* Enlarge working memory to at least `size`, keeping its first `keep` bytes. */
vonk_status vonk__region_grow(vonk__region *region, size_t size, size_t keep, vonk_error *err);
void vonk__region_free(vonk__region *region);

/* Call after touching about VONK__SWEEP_BYTES of working memory, to keep mapped regions from
 * becoming resident. Nearly free while there are none. */
void vonk__memory_sweep(void);
enum { VONK__SWEEP_BYTES = 1 << 20 };

/* Count, or stop counting, held bytes that come from elsewhere, such as shared memory. */
bool vonk__memory_hold(size_t size);
void vonk__memory_unhold(size_t size);
/* About how many more bytes could be held now. */
uint64_t vonk__memory_hold_room(void);

/* The most bytes that this thread has had allocated at once since the last call. */
uint64_t vonk__memory_take_peak(void);

/* Open a scratch file that has no name, so it goes with its last descriptor. */
vonk_status vonk__scratch_open(int *fd, vonk_error *err);
/* Write or read exactly `size` bytes of a scratch file. */
vonk_status vonk__scratch_write(int fd, const void *bytes, size_t size, uint64_t offset,
                                vonk_error *err);
vonk_status vonk__scratch_read(int fd, void *bytes, size_t size, uint64_t offset, vonk_error *err);

/* Make sure that working memory has `size` bytes, keeping its first `keep`. It grows by doubling.
 */
static inline vonk_status vonk__region_need(vonk__region *region, size_t size, size_t keep,
                                            vonk_error *err)
{
    if (VONK__LIKELY(size <= region->size && region->data != NULL)) return VONK_OK;
    return vonk__region_grow(region, size > 2 * region->size ? size : 2 * region->size, keep, err);
}
