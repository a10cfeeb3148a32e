/* A NameNode answers 403 to nearly every failure, so the Java exception's name decides what to do:
 * try the next NameNode, wait, or give up. */
#include "fs/webhdfs.h"

#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/library.h"
#include "base/thread.h"
#include "hadoop/rpc.h"

/* clang-format off */
#define JSON_FUNCTIONS(X)                                                      \
    X(json_loadb) X(json_delete) X(json_object_get) X(json_array_size)         \
    X(json_array_get) X(json_string_value) X(json_integer_value)
/* clang-format on */
VONK__LIBRARY(json, "libjansson.so.4", "libjansson4", JSON_FUNCTIONS);

/* A failover or the end of safe mode is worth waiting for; a lone server that is away, less so. */
enum { FAILOVER_PATIENCE_MS = 90000, LONE_PATIENCE_MS = 10000, LONGEST_PAUSE_MS = 2000 };

static json_t *parse(const vonk__buf *text)
{
    return json.json_loadb((const char *)text->data, text->size, 0, NULL);
}

/* Every one of these takes NULL, or a value of another type, and then gives NULL, "" or 0. */
static json_t *member(const json_t *object, const char *name)
{
    return json.json_object_get(object, name);
}

static uint64_t number(const json_t *object, const char *name)
{
    return (uint64_t)json.json_integer_value(member(object, name));
}

static const char *text_of(const json_t *value)
{
    const char *text = json.json_string_value(value);
    return text != NULL ? text : "";
}

/* VONK_ECLUSTER stands for "not now". */
static vonk_status status_of(const char *exception, int code)
{
    static const struct {
        const char *exception;
        vonk_status status;
    } known[] = {
        {"StandbyException", VONK_ECLUSTER},     {"RetriableException", VONK_ECLUSTER},
        {"SafeModeException", VONK_ECLUSTER},    {"ObserverRetryOnActiveException", VONK_ECLUSTER},
        {"FileNotFoundException", VONK_ENOENT},  {"FileAlreadyExistsException", VONK_EEXIST},
        {"AccessControlException", VONK_EACCES}, {"SecurityException", VONK_EACCES},
        {"InvalidToken", VONK_EACCES},
    };
    for (size_t i = 0; i < VONK__COUNT(known); i++)
        if (strcmp(exception, known[i].exception) == 0) return known[i].status;
    return code == 401 ? VONK_EACCES : code == 400 ? VONK_EINVAL : VONK_EIO;
}

static vonk_status explain(int code, const vonk__buf *body, vonk_error *err)
{
    json_t *root = parse(body);
    const json_t *remote = member(root, "RemoteException");
    const char *exception = text_of(member(remote, "exception"));
    vonk__buf message = {0};
    vonk__java_message(text_of(member(remote, "message")), &message);
    if (remote == NULL && code == 401)
        vonk__buf_printf(&message, "the server did not accept who we are (HTTP 401): check "
                                   "hadoop.security.authentication, and run kinit");
    else if (remote == NULL)
        vonk__buf_printf(&message, "HTTP status %d: is WebHDFS enabled at this address?", code);
    else if (message.size == 0)
        vonk__buf_printf(&message, "%s", exception);
    vonk_status status = status_of(exception, code);
    /* A standby that is shown a token reports its state inside a security error, and a path below a
     * file is reported as a denial. */
    if (status == VONK_EACCES && strstr(vonk__buf_text(&message), "StandbyException") != NULL)
        status = VONK_ECLUSTER;
    if (status == VONK_EACCES && strstr(vonk__buf_text(&message), "is not a directory") != NULL)
        status = VONK_ENOENT;
    if (status == VONK_EACCES && strstr(vonk__buf_text(&message), "Permission denied") != NULL)
        vonk__buf_printf(&message, "; choose another path, or have its owner grant access with "
                                   "`hdfs dfs -chmod` or `-setfacl`");
    vonk__error_set(err, status, "%s", vonk__buf_text(&message));
    vonk__buf_free(&message);
    json.json_delete(root);
    return vonk__failure(status);
}

vonk_status vonk__web_refusal(vonk__exchange *http, vonk_error *err)
{
    vonk__buf body = {0};
    vonk_status status = vonk__exchange_read_all(http, &body, err);
    if (status == VONK_OK) status = explain(vonk__exchange_code(http), &body, err);
    vonk__buf_free(&body);
    return status;
}

static vonk_status put_parameter(const char *name, const char *value, vonk__buf *url,
                                 vonk_error *err)
{
    if (name == NULL || value == NULL) return VONK_OK;
    vonk__buf_printf(url, "&%s=", name);
    return vonk__url_escape(value, url, err);
}

static vonk_status start(const vonk__hdfs *hdfs, const char *server, const vonk__web_call *call,
                         vonk__exchange **http, vonk_error *err)
{
    vonk__web_auth auth;
    VONK__TRY(vonk__namenodes_web_auth(hdfs->hadoop, &hdfs->namenodes, &auth, err));
    vonk__buf url = {0};
    vonk__buf_printf(&url, "%s/webhdfs/v1", server);
    vonk_status status = vonk__url_escape(call->path, &url, err);
    vonk__buf_printf(&url, "?%s", call->query);
    if (status == VONK_OK) status = put_parameter(call->name, call->value, &url, err);
    if (status == VONK_OK) status = put_parameter(auth.parameter, auth.value, &url, err);
    vonk__exchange_request request = {call->method, vonk__buf_text(&url), auth.parameter == NULL,
                                      false};
    if (status == VONK_OK) status = vonk__exchange_start(&request, http, err);
    vonk__buf_free(&url);
    free(auth.value);
    return status;
}

static vonk_status ask(const vonk__hdfs *hdfs, const char *server, vonk__web_call *call,
                       vonk_error *err)
{
    vonk__exchange *http = NULL;
    VONK__TRY(start(hdfs, server, call, &http, err));
    call->body.size = 0;
    vonk_status status = vonk__exchange_read_all(http, &call->body, err);
    int code = vonk__exchange_code(http);
    const char *location = vonk__exchange_location(http);
    if (status == VONK_OK && code == 307 && location != NULL)
        call->location = vonk__strdup(location);
    else if (status == VONK_OK && code != 200)
        status = explain(code, &call->body, err);
    vonk__exchange_close(http);
    return status;
}

static vonk_status ask_any(vonk__hdfs *hdfs, vonk__web_call *call, vonk_error *err)
{
    const vonk__strings *servers = &hdfs->namenodes.web;
    uint64_t began_ms = vonk__now_ms(), pause_ms = 50;
    size_t first = atomic_load(&hdfs->active);
    for (size_t tries = 1;; tries++) {
        size_t at = (first + tries - 1) % servers->count;
        vonk_status status = ask(hdfs, servers->items[at], call, err);
        if (status != VONK_ENET && status != VONK_ECLUSTER) {
            atomic_store(&hdfs->active, at);
            return status;
        }
        call->repeated |= status == VONK_ENET;
        if (tries % servers->count != 0) continue;
        bool lone = servers->count == 1 && status == VONK_ENET;
        if (vonk__now_ms() - began_ms > (lone ? LONE_PATIENCE_MS : FAILOVER_PATIENCE_MS))
            return vonk__wrap(err, status,
                              "no NameNode is serving (check dfs.namenode.http-address); %s",
                              servers->items[at]);
        usleep((useconds_t)pause_ms * 1000);
        pause_ms = VONK__MIN(2 * pause_ms, LONGEST_PAUSE_MS);
    }
}

vonk_status vonk__web_perform(vonk__hdfs *hdfs, vonk__web_call *call, vonk_error *err)
{
    VONK__TRY(json_load(err));
    vonk_status status = vonk__fault(VONK__FAULT_IO)
                             ? vonk__fail(err, VONK_EIO, "Input/output error")
                             : ask_any(hdfs, call, err);
    return status == VONK_OK ? status : vonk__wrap(err, status, "%s%s", hdfs->fs.root, call->path);
}

void vonk__web_call_free(vonk__web_call *call)
{
    vonk__buf_free(&call->body);
    free(call->location);
    call->location = NULL;
}

/* Make a call and free it. `*value` is the member `name` of the answer, which the caller deletes.
 */
static vonk_status get(vonk__fs *fs, vonk__web_call call, const char *name, json_t **answer,
                       const json_t **value, vonk_error *err)
{
    call.method = "GET";
    vonk_status status = vonk__web_perform((vonk__hdfs *)fs, &call, err);
    *answer = status == VONK_OK ? parse(&call.body) : NULL;
    vonk__web_call_free(&call);
    VONK__TRY(status);
    *value = member(*answer, name);
    if (*value != NULL) return VONK_OK;
    json.json_delete(*answer);
    return vonk__fail(err, VONK_EIO, "%s%s: the answer to %s has no %s", fs->root, call.path,
                      call.query, name);
}

static vonk__file_info info_of(const json_t *status)
{
    const char *type = text_of(member(status, "type"));
    return (vonk__file_info){
        .kind = strcmp(type, "FILE") == 0        ? VONK__REGULAR
                : strcmp(type, "DIRECTORY") == 0 ? VONK__DIRECTORY
                                                 : VONK__SPECIAL,
        .size = number(status, "length"),
        .modified_ns = number(status, "modificationTime") * 1000000,
        .block_size = number(status, "blockSize"),
        .id = number(status, "fileId"),
    };
}

vonk_status vonk__web_stat(vonk__fs *fs, const char *path, vonk__file_info *info, vonk_error *err)
{
    json_t *answer = NULL;
    const json_t *status = NULL;
    vonk__web_call call = {.path = path, .query = "op=GETFILESTATUS"};
    VONK__TRY(get(fs, call, "FileStatus", &answer, &status, err));
    *info = info_of(status);
    json.json_delete(answer);
    return VONK_OK;
}

static size_t add_entries(const json_t *statuses, vonk__dir_entries *out)
{
    const json_t *list = member(statuses, "FileStatus");
    for (size_t i = 0; i < json.json_array_size(list); i++) {
        const json_t *status = json.json_array_get(list, i);
        char *name = vonk__strdup(text_of(member(status, "pathSuffix")));
        VONK__PUSH(out, (vonk__dir_entry){name, true, info_of(status)});
    }
    return json.json_array_size(list);
}

vonk_status vonk__web_list(vonk__fs *fs, const char *path, vonk__dir_entries *out, vonk_error *err)
{
    vonk__web_call call = {.path = path, .query = "op=LISTSTATUS_BATCH", .name = "startafter"};
    for (bool more = true; more;) {
        json_t *answer = NULL;
        const json_t *page = NULL;
        VONK__TRY(get(fs, call, "DirectoryListing", &answer, &page, err));
        size_t added = add_entries(member(member(page, "partialListing"), "FileStatuses"), out);
        more = added > 0 && number(page, "remainingEntries") > 0;
        if (more) call.value = VONK__LAST(out).name;
        json.json_delete(answer);
    }
    return VONK_OK;
}

vonk_status vonk__web_locate(vonk__fs *fs, const char *path, uint64_t size, vonk__file_blocks *out,
                             vonk_error *err)
{
    json_t *answer = NULL;
    const json_t *located = NULL;
    /* Every Hadoop has this older form of the call. Gateways have neither, and no locality. */
    char *query = vonk__format("op=GET_BLOCK_LOCATIONS&offset=0&length=%" PRIu64, size);
    vonk__web_call call = {.path = path, .query = query};
    vonk_status status = get(fs, call, "LocatedBlocks", &answer, &located, err);
    free(query);
    if (status != VONK_OK) return status == VONK_EINVAL ? VONK_OK : status;
    const json_t *blocks = member(located, "locatedBlocks");
    for (size_t i = 0; i < json.json_array_size(blocks); i++) {
        const json_t *found = json.json_array_get(blocks, i), *holders = member(found, "locations");
        vonk__file_block block = {.offset = number(found, "startOffset"),
                                  .size = number(member(found, "block"), "numBytes")};
        for (size_t h = 0; h < json.json_array_size(holders); h++) {
            const json_t *host = member(json.json_array_get(holders, h), "hostName");
            VONK__PUSH(&block.hosts, vonk__strdup(text_of(host)));
        }
        VONK__PUSH(out, block);
    }
    json.json_delete(answer);
    return VONK_OK;
}

void vonk__web_put_mode(const vonk__hdfs *hdfs, unsigned mode, vonk__buf *query)
{
    char *end = NULL;
    const char *setting = vonk__hadoop_get(hdfs->hadoop, "fs.permissions.umask-mode", "022");
    unsigned mask = (unsigned)strtoul(setting, &end, 8);
    /* For the symbolic form, which is rare, err on the side of privacy. */
    if (*end != '\0') mask = 077;
    vonk__buf_printf(query, "&permission=%o&unmaskedpermission=%o", mode & ~mask, mode);
}
