/* Giving pooled memory back once the process has no running context.
 *
 * That takes a while, and is wasted on a process that is about to exit or to start another context.
 * So it is left to a thread that first waits a moment, and that nobody waits for. */
#pragma once

/* Every context makes these two calls once, as it starts and when it has stopped. */
void vonk__trim_hold(void);
void vonk__trim_release(void);
