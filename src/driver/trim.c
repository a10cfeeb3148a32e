#include "driver/trim.h"

#include <malloc.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/thread.h"
#include "data/memory.h"

enum { DELAY_US = 500000, STACK_BYTES = 256 << 10 };

static atomic_uint contexts;
/* The process in which the thread is waiting, or 0. A forked child has no such thread. */
static _Atomic pid_t waiting_in;

static void *trim_later(void *unused)
{
    (void)unused;
    usleep(DELAY_US);
    waiting_in = 0;
    if (contexts > 0) return NULL;
    vonk__memory_trim();
    malloc_trim(0);
    return NULL;
}

void vonk__trim_hold(void)
{
    contexts++;
}

void vonk__trim_release(void)
{
    if (--contexts > 0) return;
    pid_t self = getpid();
    if (atomic_exchange(&waiting_in, self) != self)
        pthread_detach(vonk__thread_start("vonk-trim", STACK_BYTES, trim_later, NULL));
}
