#include "data/pages.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"

/* The bound keeps a search of the pool cheaper than the first touch of the smallest region. */
enum { HUGE_PAGE = 2 << 20, MOST_STRETCHES = 4096 };

typedef struct stretch {
    uint8_t *start;
    size_t size;
} stretch;

static struct {
    pthread_mutex_t lock;
    uint64_t bytes;
    size_t count;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* By address. No two touch. */
static stretch stretches[MOST_STRETCHES];

/* The place of the first stretch that starts at `start` or later. */
static size_t place_of(const uint8_t *start)
{
    size_t first = 0;
    for (size_t end = pool.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if ((uintptr_t)stretches[middle].start < (uintptr_t)start)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* The place of the shortest stretch that has `size` bytes, or the count if none has. */
static size_t best_fit(size_t size)
{
    size_t best = pool.count, best_size = SIZE_MAX;
    for (size_t at = 0; at < pool.count && best_size != size; at++) {
        if (stretches[at].size < size || stretches[at].size >= best_size) continue;
        best = at;
        best_size = stretches[at].size;
    }
    return best;
}

static stretch take_front(size_t at, size_t size)
{
    stretch *from = &stretches[at], taken = {from->start, size};
    *from = (stretch){from->start + size, from->size - size};
    if (from->size == 0) memmove(from, from + 1, (--pool.count - at) * sizeof *from);
    pool.bytes -= size;
    return taken;
}

static bool starts_at(size_t at, const uint8_t *start)
{
    return at < pool.count && stretches[at].start == start;
}

void *vonk__pages_reuse(size_t size)
{
    pthread_mutex_lock(&pool.lock);
    size_t at = best_fit(size);
    void *start = at < pool.count ? take_front(at, size).start : NULL;
    pthread_mutex_unlock(&pool.lock);
    return start;
}

bool vonk__pages_reuse_at(void *start, size_t size)
{
    pthread_mutex_lock(&pool.lock);
    size_t at = place_of(start);
    bool found = starts_at(at, start) && stretches[at].size >= size;
    if (found) take_front(at, size);
    pthread_mutex_unlock(&pool.lock);
    return found;
}

/* False if the pool has no room for one more stretch. */
static bool put(stretch freed)
{
    size_t at = place_of(freed.start);
    if (starts_at(at, freed.start + freed.size))
        freed.size += take_front(at, stretches[at].size).size;
    if (at > 0 && stretches[at - 1].start + stretches[at - 1].size == freed.start) {
        stretches[at - 1].size += freed.size;
    } else {
        if (pool.count == MOST_STRETCHES) return false;
        memmove(&stretches[at + 1], &stretches[at], (pool.count++ - at) * sizeof *stretches);
        stretches[at] = freed;
    }
    pool.bytes += freed.size;
    return true;
}

void vonk__pages_free(void *start, size_t size)
{
    pthread_mutex_lock(&pool.lock);
    bool kept = put((stretch){start, size});
    pthread_mutex_unlock(&pool.lock);
    if (!kept) munmap(start, size);
}

/* The kernel lays each mapping just below the last, so keeping the upper end of what it gives makes
 * the two touch. */
static uint8_t *map_huge(size_t size)
{
    uint8_t *mapped =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t skip = HUGE_PAGE - (uintptr_t)mapped % HUGE_PAGE;
    munmap(mapped, skip);
    if (skip < HUGE_PAGE) munmap(mapped + skip + size, HUGE_PAGE - skip);
    madvise(mapped + skip, size, MADV_HUGEPAGE);
    return mapped + skip;
}

void *vonk__pages_map(size_t size, size_t spare)
{
    size_t whole = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    if (whole - size > spare) whole = size;
    if (whole < HUGE_PAGE) {
        void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return start == MAP_FAILED ? NULL : start;
    }
    uint8_t *start = map_huge(whole);
    if (start != NULL && whole > size) vonk__pages_free(start + size, whole - size);
    return start;
}

/* Short stretches go first, since they can serve the fewest requests. */
uint64_t vonk__pages_shrink(uint64_t most)
{
    for (;;) {
        pthread_mutex_lock(&pool.lock);
        uint64_t bytes = pool.bytes;
        stretch doomed = {0};
        if (bytes > most) {
            size_t at = best_fit(0),
                   excess = (bytes - most + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
            doomed = take_front(at, VONK__MIN(stretches[at].size, excess));
        }
        pthread_mutex_unlock(&pool.lock);
        if (doomed.size == 0) return bytes;
        munmap(doomed.start, doomed.size);
    }
}
