/* Dividing listed files among partitions, as Spark does. */
#pragma once

#include "fs/listing.h"

/* Bytes [start, end) of one file. */
typedef struct vonk__file_split {
    uint32_t file;
    uint64_t start, end;
} vonk__file_split;

typedef enum vonk__split_rule {
    VONK__SPLIT_LINES,   /* Cut anywhere, one split to a partition. Of the codecs, only bzip2. */
    VONK__SPLIT_RECORDS, /* The same, at multiples of `record_size`, and with no codec. */
    VONK__SPLIT_NEVER,   /* One file to a partition. */
    VONK__SPLIT_GROUPED, /* Whole files, several to a partition. */
} vonk__split_rule;

typedef struct vonk__split_options {
    vonk__split_rule rule;
    uint32_t min_partitions;
    uint64_t record_size;
} vonk__split_options;

typedef struct vonk__split_group {
    uint32_t first, count; /* In `splits`. */
    vonk__strings hosts;   /* Those that hold most of it. */
} vonk__split_group;

/* A zeroed one is empty. */
typedef struct vonk__split_plan {
    vonk__listing files;
    VONK__VEC(vonk__file_split) splits;
    VONK__VEC(vonk__split_group) partitions;
} vonk__split_plan;

/* Divide `plan->files`, which the caller has listed. */
vonk_status vonk__split_files(const vonk__conf *settings, const vonk__split_options *options,
                              vonk__split_plan *plan, vonk_error *err);
void vonk__split_plan_free(vonk__split_plan *plan);

/* Read a file from the start of a split, decompressed if its name says so. */
vonk_status vonk__split_open(const vonk__file *file, uint64_t start, uint64_t end,
                             vonk__input **out, vonk_error *err);
