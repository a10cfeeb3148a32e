/*     to a DataNode:    version u16 | READ_BLOCK u8 | ReadRequest
 *     from it:          ReadReply | packet... | an empty last packet
 *     packet:           length u32 | header length u16 | PacketHeader | CRC u32 per chunk | data
 *
 * Numbers are big-endian. The data starts at a chunk boundary, which may lie before the offset that
 * was asked for. A range that was read to its end is acknowledged, which keeps the connection open
 * for the next. */
#include "hadoop/blocks.h"

#include <arpa/inet.h>
#include <isa-l/crc.h>
#include <pthread.h>

#include "base/library.h"
#include "base/text.h"
#include "hadoop/address.h"
#include "hadoop/rpc.h"
#include "hdfs.pb-c.h"
#include "net/socket.h"

#define CRC_FUNCTIONS(X) X(crc32_iscsi) X(crc32_gzip_refl)
VONK__LIBRARY(crc, "libisal.so.2", "libisal2", CRC_FUNCTIONS);

enum { CHECKSUM_NONE, CHECKSUM_CRC32, CHECKSUM_CRC32C };
enum { STATUS_SUCCESS = 0, STATUS_CHECKSUM_OK = 6 };
enum { CRC_BYTES = 4, MAX_PACKET_BYTES = 16 << 20, MAX_REPLY_BYTES = 1 << 20 };
enum { TIMEOUT_MS = 60000, OVERRUN_BYTES = 64 << 10, LOCATED_OVERRUN_BYTES = 256 << 20 };

struct vonk__block_client {
    pthread_mutex_t lock; /* Guards the next two. */
    vonk__rpc *namenode;
    vonk__strings suspects; /* DataNodes that have failed, which are tried last. */
    bool use_host_names;
    /* A firewall may let only WebHDFS through. Then the first attempt is also the last. */
    atomic_bool has_worked, is_blocked;
};

struct vonk__block_reader {
    vonk__block_client *client;
    Vonk__Pb__LocationsReply *locations;
    uint64_t offset, likely_end, end; /* In the file. `offset` is the next byte to be received. */
    vonk__peer peer;
    char *address;                   /* Of the peer. */
    uint64_t block_start, range_end; /* In the file. No range is open if it ends at `offset`. */
    uint32_t chunk_size, checksum_type;
    vonk__buf packet;
    vonk__span unread; /* In the packet. */
};

vonk__block_client *vonk__block_client_new(const vonk__hadoop *hadoop,
                                           const vonk__namenodes *namenodes)
{
    if (namenodes->rpc.count == 0 ||
        vonk__hadoop_flag(hadoop, "dfs.encrypt.data.transfer", false) ||
        vonk__hadoop_get(hadoop, "dfs.data.transfer.protection", NULL) != NULL ||
        crc_load(NULL) != VONK_OK)
        return NULL;
    vonk__block_client *client = VONK__NEW(vonk__block_client);
    pthread_mutex_init(&client->lock, NULL);
    client->namenode = vonk__namenodes_client(hadoop, namenodes, 0);
    client->use_host_names = vonk__hadoop_flag(hadoop, "dfs.client.use.datanode.hostname", false);
    return client;
}

static vonk_status note_failure(vonk__block_client *client, vonk_status status)
{
    if ((status == VONK_ENET || status == VONK_ETIMEOUT) && !client->has_worked)
        client->is_blocked = true;
    return status;
}

vonk_status vonk__block_open(vonk__block_client *client, const char *path, uint64_t offset,
                             uint64_t likely_end, uint64_t end, vonk__block_reader **out,
                             vonk_error *err)
{
    *out = NULL;
    if (client->is_blocked) return vonk__fail(err, VONK_ENET, "blocks cannot be read directly");
    likely_end = VONK__MAX(offset, VONK__MIN(likely_end, end));
    uint64_t overrun = VONK__MIN(LOCATED_OVERRUN_BYTES, likely_end - offset + OVERRUN_BYTES);
    Vonk__Pb__LocationsRequest request = {VONK__PB(locations_request), .path = (char *)path,
                                          .offset = offset, .size = likely_end - offset + overrun};
    Vonk__Pb__LocationsReply *reply;
    pthread_mutex_lock(&client->lock);
    vonk_status status =
        vonk__rpc_call(client->namenode, "getBlockLocations", &request.base,
                       &vonk__pb__locations_reply__descriptor, (void **)&reply, err);
    pthread_mutex_unlock(&client->lock);
    if (status != VONK_OK) return note_failure(client, status);
    const Vonk__Pb__LocatedBlocks *file = reply->located;
    if (file == NULL || file->being_written || file->encryption != NULL ||
        file->erasure_coding != NULL || file->file_size < end) {
        vonk__pb_free(reply);
        return vonk__fail(err, VONK_EIO, "%s is not a plain finished file of that size", path);
    }
    *out = VONK__NEW(vonk__block_reader);
    **out = (vonk__block_reader){.client = client,
                                 .locations = reply,
                                 .offset = offset,
                                 .likely_end = likely_end,
                                 .end = end,
                                 .range_end = offset,
                                 .peer = {.fd = -1, .timeout_ms = TIMEOUT_MS}};
    return VONK_OK;
}

void vonk__block_close(vonk__block_reader *reader)
{
    if (reader == NULL) return;
    vonk__peer_close(&reader->peer);
    vonk__pb_free(reader->locations);
    vonk__buf_free(&reader->packet);
    free(reader->address);
    free(reader);
}

static vonk_status malformed(const vonk__block_reader *reader, vonk_error *err)
{
    return vonk__fail(err, VONK_ECORRUPT, "the DataNode %s sent damaged data", reader->address);
}

/* Into the packet buffer, in place of what was there. */
static vonk_status receive(vonk__block_reader *reader, size_t size, vonk_error *err)
{
    return vonk__peer_receive(&reader->peer, vonk__buf_reserve(&reader->packet, size), size, err);
}

static vonk_status receive_reply(vonk__block_reader *reader, vonk_error *err)
{
    size_t size = 0;
    uint8_t byte = 0x80;
    for (int shift = 0; byte & 0x80; shift += 7) {
        VONK__TRY(vonk__peer_receive(&reader->peer, &byte, 1, err));
        size |= (size_t)(byte & 0x7f) << shift;
        if (size > MAX_REPLY_BYTES || shift > 21) return malformed(reader, err);
    }
    VONK__TRY(receive(reader, size, err));
    Vonk__Pb__ReadReply *reply = vonk__pb__read_reply__unpack(NULL, size, reader->packet.data);
    if (reply == NULL) return malformed(reader, err);
    vonk_status status = VONK_OK;
    if (reply->status != STATUS_SUCCESS || reply->checksum == NULL) {
        status = vonk__fail(err, VONK_EIO, "DataNode %s: %s", reader->address, reply->error);
    } else {
        reader->checksum_type = reply->checksum->checksum->type;
        reader->chunk_size = reply->checksum->checksum->chunk_size;
        if (reader->chunk_size == 0 || reader->checksum_type > CHECKSUM_CRC32C)
            status = malformed(reader, err);
    }
    vonk__pb_free(reply);
    return status;
}

/* Ask for no more than is likely to be read, since a range that is dropped wastes what was sent. */
static vonk_status open_range(vonk__block_reader *reader, const Vonk__Pb__LocatedBlock *block,
                              vonk_error *err)
{
    static const uint8_t read_block[] = {0, 28, 81};
    uint64_t beyond = reader->offset - VONK__MIN(reader->offset, reader->likely_end);
    uint64_t wanted_end = reader->likely_end + 2 * beyond + OVERRUN_BYTES;
    reader->block_start = block->offset;
    reader->range_end =
        VONK__MIN(VONK__MIN(wanted_end, reader->end), block->offset + block->block->size);
    Vonk__Pb__BlockAccess access = {VONK__PB(block_access), block->block, block->token};
    Vonk__Pb__BlockClient client = {VONK__PB(block_client), &access, "vonk"};
    Vonk__Pb__ReadRequest request = {VONK__PB(read_request), .client = &client,
                                     .offset = reader->offset - block->offset,
                                     .size = reader->range_end - reader->offset};
    if (reader->peer.fd < 0) VONK__TRY(vonk__peer_connect(&reader->peer, reader->address, err));
    vonk__buf bytes = {0};
    vonk__buf_append(&bytes, read_block, sizeof read_block);
    vonk__pb_put(&bytes, &request.base);
    vonk_status status = vonk__peer_send(&reader->peer, vonk__buf_span(&bytes), err);
    vonk__buf_free(&bytes);
    return status == VONK_OK ? receive_reply(reader, err) : status;
}

static bool verify(const vonk__block_reader *reader, const uint8_t *sums, vonk__span data)
{
    for (size_t at = 0; at < data.size; at += reader->chunk_size, sums += CRC_BYTES) {
        size_t size = VONK__MIN(reader->chunk_size, data.size - at);
        uint32_t sum = reader->checksum_type == CHECKSUM_CRC32C
                           ? ~crc.crc32_iscsi((uint8_t *)data.data + at, (int)size, ~0u)
                           : crc.crc32_gzip_refl(0, data.data + at, size);
        if (memcmp(sums, &(uint32_t){htonl(sum)}, CRC_BYTES) != 0) return false;
    }
    return true;
}

/* `*start` is where in the file the data lies. */
static vonk_status receive_packet(vonk__block_reader *reader, vonk__span *data, uint64_t *start,
                                  vonk_error *err)
{
    struct __attribute__((packed)) {
        uint32_t body; /* Counts itself, but not the header. */
        uint16_t header;
    } sizes;
    VONK__TRY(vonk__peer_receive(&reader->peer, &sizes, sizeof sizes, err));
    size_t body_size = ntohl(sizes.body) - sizeof sizes.body, header_size = ntohs(sizes.header);
    if (body_size > MAX_PACKET_BYTES) return malformed(reader, err);
    VONK__TRY(receive(reader, header_size + body_size, err));
    Vonk__Pb__PacketHeader *header =
        vonk__pb__packet_header__unpack(NULL, header_size, reader->packet.data);
    if (header == NULL) return malformed(reader, err);
    size_t size = (uint32_t)header->size;
    *start = reader->block_start + header->offset;
    vonk__pb_free(header);
    bool has_sums = reader->checksum_type != CHECKSUM_NONE;
    size_t sums_size =
        has_sums * CRC_BYTES * ((size + reader->chunk_size - 1) / reader->chunk_size);
    if (sums_size + size != body_size) return malformed(reader, err);
    const uint8_t *sums = reader->packet.data + header_size;
    *data = (vonk__span){sums + sums_size, size};
    return !has_sums || verify(reader, sums, *data) ? VONK_OK : malformed(reader, err);
}

static vonk_status finish_range(vonk__block_reader *reader, vonk_error *err)
{
    /* A message of two bytes, whose first field is the status. */
    static const uint8_t acknowledgement[] = {2, 1 << 3, STATUS_CHECKSUM_OK};
    vonk__span data;
    uint64_t start;
    VONK__TRY(receive_packet(reader, &data, &start, err));
    if (data.size != 0) return malformed(reader, err);
    return vonk__peer_send(&reader->peer, (vonk__span){acknowledgement, sizeof acknowledgement},
                           err);
}

static vonk_status next_packet(vonk__block_reader *reader, vonk_error *err)
{
    vonk__span data;
    uint64_t start;
    VONK__TRY(receive_packet(reader, &data, &start, err));
    if (start > reader->offset || start + data.size <= reader->offset)
        return malformed(reader, err);
    uint64_t stop = VONK__MIN(start + data.size, reader->range_end);
    if (stop == reader->range_end) {
        /* The end of the range is received into a buffer of its own. The data is good anyway. */
        vonk__buf kept = reader->packet;
        reader->packet = (vonk__buf){0};
        if (finish_range(reader, NULL) != VONK_OK) vonk__peer_close(&reader->peer);
        vonk__buf_free(&reader->packet);
        reader->packet = kept;
    }
    reader->unread = (vonk__span){data.data + (reader->offset - start), stop - reader->offset};
    reader->offset = stop;
    return VONK_OK;
}

static bool is_suspect(vonk__block_client *client, const char *address, bool from_now_on)
{
    pthread_mutex_lock(&client->lock);
    bool was = vonk__strings_have(&client->suspects, address);
    if (!was && from_now_on) VONK__PUSH(&client->suspects, vonk__strdup(address));
    pthread_mutex_unlock(&client->lock);
    return was;
}

/* Takes `address`. */
static vonk_status try_holder(vonk__block_reader *reader, const Vonk__Pb__LocatedBlock *block,
                              char *address, vonk_error *err)
{
    if (reader->peer.fd >= 0 &&
        (strcmp(address, reader->address) != 0 || vonk__peer_is_stale(&reader->peer)))
        vonk__peer_close(&reader->peer);
    free(reader->address);
    reader->address = address;
    vonk_status status = open_range(reader, block, err);
    if (status == VONK_OK) status = next_packet(reader, err);
    if (status == VONK_OK) return VONK_OK;
    vonk__peer_close(&reader->peer);
    reader->range_end = reader->offset;
    is_suspect(reader->client, address, true);
    return status;
}

/* The NameNode lists a block's holders with the nearest first. */
static vonk_status next_range(vonk__block_reader *reader, vonk_error *err)
{
    const Vonk__Pb__LocatedBlocks *file = reader->locations->located;
    const Vonk__Pb__LocatedBlock *block = NULL;
    for (size_t i = 0; i < file->n_blocks && block == NULL; i++)
        if (reader->offset - file->blocks[i]->offset < file->blocks[i]->block->size)
            block = file->blocks[i];
    if (block == NULL || block->corrupt || block->n_holders == 0)
        return vonk__fail(err, VONK_EIO, "no DataNode is known to hold that part of the file");
    vonk_status status = VONK_EIO;
    for (size_t i = 0; i < 2 * block->n_holders && status != VONK_OK; i++) {
        const Vonk__Pb__DataNodeId *node = block->holders[i % block->n_holders]->id;
        char *address =
            vonk__address(reader->client->use_host_names ? node->host : node->ip, node->port);
        if (i < block->n_holders && is_suspect(reader->client, address, false))
            free(address);
        else
            status = try_holder(reader, block, address, err);
    }
    if (status == VONK_OK) reader->client->has_worked = true;
    return note_failure(reader->client, status);
}

vonk_status vonk__block_read(vonk__block_reader *reader, void *bytes, size_t size, size_t *got,
                             vonk_error *err)
{
    *got = 0;
    if (reader->unread.size == 0 && reader->offset >= reader->end) return VONK_OK;
    if (reader->unread.size == 0 && reader->offset < reader->range_end &&
        next_packet(reader, err) != VONK_OK) {
        vonk__peer_close(&reader->peer);
        is_suspect(reader->client, reader->address, true);
    }
    if (reader->unread.size == 0) VONK__TRY(next_range(reader, err));
    *got = VONK__MIN(size, reader->unread.size);
    memcpy(bytes, reader->unread.data, *got);
    reader->unread = (vonk__span){reader->unread.data + *got, reader->unread.size - *got};
    return VONK_OK;
}
