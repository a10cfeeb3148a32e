/* What stores say to each other. A connection carries one request, then its reply, then the next.
 * Requests are wire integers (base/wire.h) that begin with the verb:
 *
 *     READ    name, reducer, skip, limit, count, task x count  ->  pieces
 *     DROP    name                                             ->  nothing
 *     PUT     name, storage, size, offset, bytes               ->  a vonk__put_reply
 *     ROUTE   broadcast, place   (to the driver)               ->  checksum, and a place or none
 *     PAIR    place              (to the driver)               ->  a place or none
 *     FILES                      (to the driver)               ->  the list of shipped files
 *
 * READ asks for the blocks that the tasks wrote, in order, less the first `skip` bytes. The reply
 * stops after about `limit` bytes, and the reader asks on from there. So a server keeps no state,
 * a block may be larger than memory, and a broken connection costs one request. A piece is
 *
 *     | block's size u64 | piece's size u64 | bytes | padding to 8 |     little-endian */
#pragma once

#include "store/state.h"

typedef enum vonk__verb {
    VONK__VERB_READ,
    VONK__VERB_DROP,
    VONK__VERB_PUT,
    VONK__VERB_ROUTE,
    VONK__VERB_PAIR,
    VONK__VERB_FILES,
} vonk__verb;

enum {
    VONK__PIECE_HEADER_BYTES = 16,
    VONK__MOST_PIECE_BYTES = 512 << 10,
    VONK__MOST_REQUEST_BYTES = 1 << 20,
    VONK__MOST_REPLY_BYTES = 16 << 20,
    VONK__MOST_TASKS_ASKED = 1024,
};

/* In place of a block's size. Either ends the reply. */
#define VONK__BLOCK_MISSING UINT64_MAX
#define VONK__BLOCK_ARRIVING (UINT64_MAX - 1)

typedef enum vonk__put_reply {
    VONK__PUT_REFUSED,
    VONK__PUT_IN_MEMORY,
    VONK__PUT_ON_DISK
} vonk__put_reply;

typedef struct vonk__reply_piece {
    uint64_t block_size;
    vonk__span bytes;
} vonk__reply_piece;

void vonk__put_name(vonk__buf *out, vonk__name name);
vonk__name vonk__get_name(vonk__reader *in);
void vonk__put_place(vonk__buf *out, const vonk__place *place);
/* The strings point into the reader's bytes. */
vonk__place vonk__get_place(vonk__reader *in);
/* Returns where the piece's `size` bytes go. */
uint8_t *vonk__put_piece(vonk__buf *out, uint64_t block_size, size_t size);
vonk__reply_piece vonk__get_piece(vonk__reader *in);

/* What a server remembers of one connection: the replica that is on its way. */
typedef struct vonk__upload {
    vonk__blob *blob;
    uint64_t received;
} vonk__upload;

/* Append the reply. False if the request is malformed. */
bool vonk__answer(vonk__store *store, vonk__upload *upload, vonk__span request, vonk__buf *reply);
