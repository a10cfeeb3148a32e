/* Small regions come from malloc, and large ones from the pool of pages. */
#include "data/memory.h"

#include <stdatomic.h>
#include <string.h>

#include "base/alloc.h"
#include "base/fault.h"
#include "data/pages.h"
#include "data/scratch.h"

enum {
    ALIGNMENT = 64,
    SMALLEST_POOLED = 64 << 10, /* Also their unit, which is whole pages on any processor. */
    /* Smaller buffers are few and short-lived: a file behind each would cost more than it saves. */
    SMALLEST_MAPPED = 1 << 20,
    SMALL_SHARE = 8, /* Of the budget, left to those and to the resident part of mapped regions. */
    POOL_SLACK = 32 << 20,
};

/* The rest of the budget stays free for working memory. */
static const double HOLD_SHARE = 0.6;

static _Atomic uint64_t budget = UINT64_MAX / 2, used, most_used;
static _Thread_local int64_t thread_used, thread_peak;

static bool is_pooled(size_t size)
{
#ifdef __SANITIZE_ADDRESS__
    return (void)size, false; /* So that the sanitizer sees every region. */
#else
    return size >= SMALLEST_POOLED;
#endif
}

static size_t rounded(size_t size)
{
    size_t step = size < SMALLEST_POOLED ? ALIGNMENT : SMALLEST_POOLED;
    return (VONK__MAX(size, 1) + step - 1) & ~(step - 1);
}

/* Shrink the pool until it and the used memory fit in `most` bytes. Returns the room left. */
static uint64_t pool_shrink(uint64_t most)
{
    uint64_t now = used, room = most - VONK__MIN(most, now);
    return room - vonk__pages_shrink(room);
}

/* The pool may hold little more than the process has needed at once. */
static void *take_large(size_t size)
{
    uint64_t now = used, peak = VONK__MAX(most_used, now);
    most_used = peak; /* A race loses a peak that was about the same. */
    void *data = vonk__pages_reuse(size);
    if (data != NULL) return data;
    uint64_t room = pool_shrink(VONK__MIN(budget, peak + peak / 8 + POOL_SLACK));
    return vonk__pages_map(size, VONK__MIN(room, now / 4));
}

static void count_for_thread(size_t size)
{
    thread_used += (int64_t)size;
    thread_peak = VONK__MAX(thread_peak, thread_used);
}

static bool reserve(size_t size, uint64_t most)
{
    uint64_t before = used;
    do {
        if (before > most || size > most - before) return false;
    } while (!atomic_compare_exchange_weak(&used, &before, before + size));
    return true;
}

static bool reserve_for(vonk__use use, size_t size)
{
    if (use == VONK__HOLD) return reserve(size, (uint64_t)((double)budget * HOLD_SHARE));
    return reserve(size, size < SMALLEST_MAPPED ? UINT64_MAX : budget - budget / SMALL_SHARE);
}

static vonk_status refuse(size_t size, vonk_error *err)
{
    return vonk__fail(err, VONK_ENOMEM, "out of memory: %zu more bytes were refused", size);
}

vonk_status vonk__region_alloc(vonk__region *region, size_t size, vonk__use use, vonk_error *err)
{
    *region = (vonk__region){0};
    if (size > SIZE_MAX / 4 || vonk__fault(VONK__FAULT_MEMORY)) return refuse(size, err);
    size = rounded(size);
    if (reserve_for(use, size)) {
        void *data = is_pooled(size) ? take_large(size) : aligned_alloc(ALIGNMENT, size);
        if (data != NULL) {
            *region = (vonk__region){data, size, false};
            count_for_thread(size);
            return VONK_OK;
        }
        used -= size;
    }
    if (use == VONK__HOLD) return refuse(size, err);
    pool_shrink(0); /* Leaves room for the pages that are resident between two sweeps. */
    return vonk__scratch_map(region, size, err);
}

static bool grow_in_place(vonk__region *region, size_t size)
{
    if (region->mapped || !is_pooled(region->size) || size <= region->size || size > SIZE_MAX / 4)
        return false;
    size_t more = rounded(size) - region->size;
    if (!reserve(more, budget - budget / SMALL_SHARE)) return false;
    if (!vonk__pages_reuse_at(region->data + region->size, more)) {
        used -= more;
        return false;
    }
    count_for_thread(more);
    region->size += more;
    return true;
}

vonk_status vonk__region_grow(vonk__region *region, size_t size, size_t keep, vonk_error *err)
{
    if (grow_in_place(region, size)) return VONK_OK;
    vonk__region larger;
    if (keep == 0) vonk__region_free(region);
    VONK__TRY(vonk__region_alloc(&larger, size, VONK__WORK, err));
    for (size_t done = 0; done < keep; done += VONK__SWEEP_BYTES) {
        memcpy(larger.data + done, region->data + done, VONK__MIN(keep - done, VONK__SWEEP_BYTES));
        vonk__memory_sweep();
    }
    vonk__region_free(region);
    *region = larger;
    return VONK_OK;
}

void vonk__region_free(vonk__region *region)
{
    if (region->data == NULL) return;
    if (region->mapped) {
        vonk__scratch_unmap(region);
    } else {
        used -= region->size;
        thread_used -= (int64_t)region->size;
        if (is_pooled(region->size))
            vonk__pages_free(region->data, region->size);
        else
            free(region->data);
    }
    *region = (vonk__region){0};
}

bool vonk__memory_hold(size_t size)
{
    if (!reserve_for(VONK__HOLD, size)) return false;
    pool_shrink(budget);
    return true;
}

void vonk__memory_unhold(size_t size)
{
    used -= size;
}

uint64_t vonk__memory_hold_room(void)
{
    uint64_t most = (uint64_t)((double)budget * HOLD_SHARE), now = used;
    return most - VONK__MIN(most, now);
}

void vonk__memory_configure(uint64_t budget_bytes, const char *scratch_dir)
{
    budget = budget_bytes;
    vonk__scratch_configure(scratch_dir);
    pool_shrink(budget_bytes);
}

uint64_t vonk__memory_budget(void)
{
    return budget;
}

uint64_t vonk__memory_used(void)
{
    return used;
}

void vonk__memory_trim(void)
{
    pool_shrink(0);
    most_used = 0;
}

uint64_t vonk__memory_take_peak(void)
{
    uint64_t peak = (uint64_t)thread_peak;
    thread_used = thread_peak = 0;
    return peak;
}
