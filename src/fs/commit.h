/* An output directory that appears whole or not at all.
 *
 *     .vonk-staging-RANDOM/         beside the output, claimed by the driver
 *         tasks/PARTITION.TASK      every attempt writes a file of its own
 *         output/part-NNNNN         the winners, moved here by the driver with _SUCCESS
 *
 * One rename, which replaces nothing, turns output/ into the user's directory. No attempt can touch
 * another's file, so attempts need no permission to write, and one that was wrongly given up for
 * dead does no harm. */
#pragma once

#include "fs/fs.h"

#define VONK__STAGING_PREFIX ".vonk-staging-"

typedef struct vonk__commit vonk__commit;

/* On the driver: refuse an existing `target`, sweep what dead drivers left beside it, and stage. */
vonk_status vonk__commit_begin(const vonk__conf *settings, const char *target, vonk__commit **out,
                               vonk_error *err);
/* The URL that tasks need. */
const char *vonk__commit_staging(const vonk__commit *commit);

/* In a task: create the file of this attempt. `task` is unique in the application. */
vonk_status vonk__commit_create_part(const vonk__conf *settings, const char *staging,
                                     uint32_t partition, uint64_t task, vonk__output **out,
                                     vonk_error *err);
/* Remove the file of an attempt that failed, if that is possible, so that a retry has its room. */
void vonk__commit_discard_part(const vonk__conf *settings, const char *staging, uint32_t partition,
                               uint64_t task);

/* Choose the attempt whose file becomes part-NNNNN, with `suffix` after it. */
vonk_status vonk__commit_accept(vonk__commit *commit, uint32_t partition, uint64_t task,
                                const char *suffix, vonk_error *err);
vonk_status vonk__commit_publish(vonk__commit *commit, vonk_error *err);
/* Remove the staging, published or not. Accepts NULL. */
void vonk__commit_end(vonk__commit *commit);
