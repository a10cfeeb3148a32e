/* What the benchmarks in C share. */
#ifndef HARNESS_H
#define HARNESS_H

#include <ftw.h>
#include <stdio.h>
#include <time.h>

static inline double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *at)
{
    (void)status, (void)kind, (void)at;
    return remove(path);
}

/* Remove a run's output, if it has any. */
static inline void remove_output(const char *path)
{
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

#endif
