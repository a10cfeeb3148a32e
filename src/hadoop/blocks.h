/* Reading HDFS files straight from the DataNodes that hold their blocks, with checksums verified.
 * A DataNode sends these bytes from its page cache, while WebHDFS copies them through its heap.
 *
 * Only finished, replicated, unencrypted files are read this way. After any failure the caller
 * goes on through WebHDFS from where it was: that reads everything, and reports the real errors. */
#pragma once

#include "hadoop/namenodes.h"

/* One for each file system; safe from any thread. Like that, it lives as long as the process. */
typedef struct vonk__block_client vonk__block_client;
typedef struct vonk__block_reader vonk__block_reader;

/* NULL if the site protects its data transfers, or the NameNode's RPC address is not known. */
vonk__block_client *vonk__block_client_new(const vonk__hadoop *hadoop,
                                           const vonk__namenodes *namenodes);

/* Read [offset, end) of the file; the caller expects to stop near `likely_end`. Which blocks those
 * are is settled here, so check afterwards that the path is still the file that was meant. */
vonk_status vonk__block_open(vonk__block_client *client, const char *path, uint64_t offset,
                             uint64_t likely_end, uint64_t end, vonk__block_reader **out,
                             vonk_error *err);
/* Read up to `size` bytes. `*got` is 0 only at `end`. Other replicas are tried before it fails. */
vonk_status vonk__block_read(vonk__block_reader *reader, void *bytes, size_t size, size_t *got,
                             vonk_error *err);
void vonk__block_close(vonk__block_reader *reader); /* Accepts NULL. */
