/* File systems behind one interface: the local one, and HDFS.
 *
 * What a user typed is resolved once, into a file system and an absolute path inside it. File
 * systems live as long as the process and are safe from any thread; a stream belongs to one thread
 * at a time. Every error names the path. */
#pragma once

#include "base/conf.h"

typedef struct vonk__fs vonk__fs;

typedef enum vonk__file_kind { VONK__REGULAR, VONK__DIRECTORY, VONK__SPECIAL } vonk__file_kind;

/* A file as it was when someone looked. */
typedef struct vonk__file_info {
    vonk__file_kind kind;
    uint64_t size, modified_ns, block_size;
    uint64_t id;          /* The inode. */
    uint64_t fingerprint; /* Of some of the content, if `pin` took one. */
} vonk__file_info;

typedef struct vonk__dir_entry {
    char *name;
    bool has_info; /* If not, only `info.kind` is set, and links count as VONK__SPECIAL. */
    vonk__file_info info;
} vonk__dir_entry;
typedef VONK__VEC(vonk__dir_entry) vonk__dir_entries;

/* A part of a file, and the hosts that store it. */
typedef struct vonk__file_block {
    uint64_t offset, size;
    vonk__strings hosts;
} vonk__file_block;
typedef VONK__VEC(vonk__file_block) vonk__file_blocks;

/* Bytes that are read in order. */
typedef struct vonk__input {
    /* Read up to `size` bytes, which is not 0. `*got` is 0 only at the end. */
    vonk_status (*read)(struct vonk__input *input, void *bytes, size_t size, size_t *got,
                        vonk_error *err);
    void (*close)(struct vonk__input *input);
    const char *name;      /* For messages. */
    uint64_t stored_bytes; /* Read so far, before any decompression. */
    /* Only the decoder of a compressed split sees where the split's own bytes end. It says whether
     * those of the latest read lay past that, and no read has both kinds. */
    bool sees_split, past_split;
} vonk__input;

/* Bytes that are written in order. There is no buffer, so write in large pieces. */
typedef struct vonk__output {
    vonk_status (*write)(struct vonk__output *output, const void *bytes, size_t size,
                         vonk_error *err);
    /* The file is complete only once this has succeeded. */
    vonk_status (*finish)(struct vonk__output *output, vonk_error *err);
    void (*close)(struct vonk__output *output); /* With or without `finish`. */
    uint64_t stored_bytes;                      /* Written so far, after any compression. */
} vonk__output;

/* Proof that the owner of a directory is alive. It lapses when the process ends. */
typedef struct vonk__claim {
    void (*release)(struct vonk__claim *claim);
} vonk__claim;

typedef struct vonk__fs_ops {
    /* Follows links. VONK_ENOENT if there is nothing. */
    vonk_status (*stat)(vonk__fs *fs, const char *path, vonk__file_info *info, vonk_error *err);
    /* Append a directory's entries, in any order. */
    vonk_status (*list)(vonk__fs *fs, const char *path, vonk__dir_entries *out, vonk_error *err);
    /* Complete `info`, which may be zeroed, with all that `open` needs to notice a change. */
    vonk_status (*pin)(vonk__fs *fs, const char *path, vonk__file_info *info, vonk_error *err);
    /* Append a file's blocks, in order. NULL if all hosts are equally near. */
    vonk_status (*locate)(vonk__fs *fs, const char *path, uint64_t size, vonk__file_blocks *out,
                          vonk_error *err);
    /* Read from `offset` to the pinned length; the caller expects to stop near `likely_end`. A file
     * that was replaced, rewritten or cut since it was pinned gives VONK_EIO. */
    vonk_status (*open)(vonk__fs *fs, const char *path, const vonk__file_info *pinned,
                        uint64_t offset, uint64_t likely_end, vonk__input **out, vonk_error *err);
    /* A new file in an existing directory. With `sync`, `finish` waits for the disk. */
    vonk_status (*create)(vonk__fs *fs, const char *path, bool sync, vonk__output **out,
                          vonk_error *err);
    /* Make a directory and its parents, unless it exists. The umask applies to `mode`. */
    vonk_status (*make_dirs)(vonk__fs *fs, const char *path, unsigned mode, vonk_error *err);
    /* Atomic. VONK_EEXIST if anything is at `to`. */
    vonk_status (*rename)(vonk__fs *fs, const char *from, const char *to, vonk_error *err);
    /* Remove a file or a whole directory, without following links. A missing one is no error. */
    vonk_status (*remove)(vonk__fs *fs, const char *path, vonk_error *err);
    /* Wait until a directory's entries are on disk. NULL if they always are. */
    vonk_status (*sync_dir)(vonk__fs *fs, const char *path, vonk_error *err);
    vonk_status (*claim)(vonk__fs *fs, const char *dir, vonk__claim **out, vonk_error *err);
    /* Whether the process that claimed `dir` is gone. False when in doubt. */
    bool (*is_abandoned)(vonk__fs *fs, const char *dir);
} vonk__fs_ops;

struct vonk__fs {
    const vonk__fs_ops *ops;
    const char *root;  /* Before a path it makes a URL: "file:" or "hdfs://host:8020". */
    const char *shown; /* The same for messages, where local paths go bare. */
};

extern vonk__fs vonk__local_fs;

/* Resolve a path or URL. One without a scheme is local, unless Hadoop's configuration names another
 * default. As in Hadoop, nothing is percent-decoded. Free `*path`. */
vonk_status vonk__fs_resolve(const vonk__conf *settings, const char *text, vonk__fs **fs,
                             char **path, vonk_error *err);
/* The same, but one without a scheme is always local: for files that a user ships. */
vonk_status vonk__fs_resolve_local(const vonk__conf *settings, const char *text, vonk__fs **fs,
                                   char **path, vonk_error *err);
/* Text that resolves to the same place in any process. Free it. */
char *vonk__fs_url(const vonk__fs *fs, const char *path) VONK__FRESH;

char *vonk__path_join(const char *dir, const char *name) VONK__FRESH;
char *vonk__path_parent(const char *path) VONK__FRESH;
const char *vonk__path_name(const char *path);

/* Read a whole file as it is now. */
vonk_status vonk__fs_open(vonk__fs *fs, const char *path, vonk__input **out, vonk_error *err);
/* Make a new file with the given content. */
vonk_status vonk__fs_write_file(vonk__fs *fs, const char *path, vonk__span content, bool sync,
                                vonk_error *err);
/* Copy one file to a new one. */
vonk_status vonk__fs_copy(vonk__fs *from_fs, const char *from, vonk__fs *to_fs, const char *to,
                          vonk_error *err);

/* Read `size` bytes, or fewer only at the end. */
vonk_status vonk__input_fill(vonk__input *input, void *bytes, size_t size, size_t *got,
                             vonk_error *err);
void vonk__input_close(vonk__input *input);    /* Accepts NULL. */
void vonk__output_close(vonk__output *output); /* Accepts NULL. */

/* The error of a pinned file that is no longer what it was; `how` is "replaced", for one. */
vonk_status vonk__file_changed(const char *name, const char *how, vonk_error *err);

void vonk__dir_entries_free(vonk__dir_entries *entries);
void vonk__file_blocks_free(vonk__file_blocks *blocks);
