/* Hadoop's rule: a split is as long as the input divided by the minimum number of partitions, but
 * no longer than a block, and a file's last split may be a tenth longer than the others. */
#include "fs/splits.h"

#include "fs/codec.h"

#define MIN_SIZE "spark.hadoop.mapreduce.input.fileinputformat.split.minsize"
#define LOCAL_BLOCK "spark.hadoop.fs.local.block.size"

enum {
    MOST_SPLITS = 10000000,
    MOST_HOSTS = 3,
    MANY_FILES = 1000,
    SMALL_FILE_BYTES = 1 << 20,
    GROUP_BYTES = 128 << 20, /* Whole files are grouped up to this size. */
    OPEN_COST_BYTES = 4096,  /* What a file weighs in a group, apart from its content. */
};

static uint64_t total_size(const vonk__listing *files)
{
    uint64_t total = 0;
    VONK__EACH (file, files)
        total += file->info.size;
    return total;
}

static void add_split(vonk__split_plan *plan, uint32_t file, uint64_t start, uint64_t end,
                      bool new_partition)
{
    if (new_partition)
        VONK__PUSH(&plan->partitions, (vonk__split_group){.first = (uint32_t)plan->splits.count});
    VONK__LAST(&plan->partitions).count++;
    VONK__PUSH(&plan->splits, (vonk__file_split){file, start, end});
}

static bool can_cut(const vonk__file *file, vonk__split_rule rule)
{
    const vonk__codec *codec = vonk__codec_of_path(file->path);
    if (codec != NULL) return rule == VONK__SPLIT_LINES && codec->split != NULL;
    return rule != VONK__SPLIT_NEVER;
}

static vonk_status cut_files(const vonk__conf *settings, const vonk__split_options *options,
                             vonk__split_plan *plan, vonk_error *err)
{
    uint64_t goal = total_size(&plan->files) / VONK__MAX(options->min_partitions, 1);
    uint64_t unit = options->rule == VONK__SPLIT_RECORDS ? options->record_size : 1;
    uint64_t least = (uint64_t)vonk__conf_int(settings, MIN_SIZE);
    uint64_t local_block = (uint64_t)vonk__conf_int(settings, LOCAL_BLOCK);
    for (uint32_t i = 0; i < plan->files.count; i++) {
        const vonk__file *file = &plan->files.items[i];
        uint64_t block = file->info.block_size;
        if (file->fs == &vonk__local_fs && local_block > 0) block = local_block;
        uint64_t length = VONK__MAX(VONK__MAX(least, VONK__MIN(goal, block)) / unit, 1) * unit;
        uint64_t start = 0, size = file->info.size;
        if (can_cut(file, options->rule)) {
            if (plan->splits.count + size / length > MOST_SPLITS)
                return vonk__fail(err, VONK_ELIMIT, "the input would have over %d partitions",
                                  MOST_SPLITS);
            for (; (double)(size - start) / (double)length > 1.1; start += length)
                add_split(plan, i, start, start + length, true);
        }
        add_split(plan, i, start, size, true);
    }
    return VONK_OK;
}

/* A group closes once it has its share, as in Hadoop's CombineFileInputFormat. */
static void group_files(const vonk__split_options *options, vonk__split_plan *plan)
{
    uint64_t total = total_size(&plan->files) + plan->files.count * OPEN_COST_BYTES;
    uint64_t count = VONK__MAX(options->min_partitions, 1);
    uint64_t share = VONK__MIN((total + count - 1) / count, GROUP_BYTES), filled = share;
    for (uint32_t i = 0; i < plan->files.count; i++) {
        uint64_t size = plan->files.items[i].info.size;
        /* With a partition to spare for every file, each gets its own. */
        bool full = filled >= share || plan->files.count <= count;
        add_split(plan, i, 0, size, full);
        filled = (full ? 0 : filled) + size + OPEN_COST_BYTES;
    }
}

typedef struct holder {
    const char *host;
    uint64_t bytes;
} holder;
typedef VONK__VEC(holder) holders;

static void credit(holders *all, const char *host, uint64_t bytes)
{
    size_t i = 0;
    while (i < all->count && strcmp(all->items[i].host, host) != 0)
        i++;
    if (i == all->count) VONK__PUSH(all, (holder){host, 0});
    all->items[i].bytes += bytes;
    for (; i > 0 && all->items[i].bytes > all->items[i - 1].bytes; i--) {
        holder moved = all->items[i];
        all->items[i] = all->items[i - 1];
        all->items[i - 1] = moved;
    }
}

static void credit_split(holders *all, const vonk__file_split *split,
                         const vonk__file_blocks *blocks)
{
    size_t low = 0;
    for (size_t high = blocks->count; low + 1 < high;) {
        size_t middle = low + (high - low) / 2;
        *(blocks->items[middle].offset <= split->start ? &low : &high) = middle;
    }
    for (; low < blocks->count && blocks->items[low].offset < split->end; low++) {
        const vonk__file_block *block = &blocks->items[low];
        uint64_t from = VONK__MAX(block->offset, split->start);
        uint64_t to = VONK__MIN(block->offset + block->size, split->end);
        VONK__EACH (host, &block->hosts)
            credit(all, *host, to > from ? to - from : 0);
    }
}

/* A partition prefers the hosts that hold at least half as much of it as the best one. */
static void choose_hosts(const vonk__split_plan *plan, const vonk__file_blocks *blocks,
                         vonk__split_group *group)
{
    holders all = {0};
    for (uint32_t i = group->first; i < group->first + group->count; i++)
        credit_split(&all, &plan->splits.items[i], &blocks[plan->splits.items[i].file]);
    for (size_t i = 0; i < all.count; i++) {
        uint64_t bytes = all.items[i].bytes, best = all.items[0].bytes;
        if (bytes == best || (i < MOST_HOSTS && bytes >= best / 2))
            VONK__PUSH(&group->hosts, vonk__strdup(all.items[i].host));
    }
    VONK__VEC_FREE(&all);
}

static vonk_status locate(vonk__split_plan *plan, vonk_error *err)
{
    vonk__file_blocks *blocks = vonk__alloc(plan->files.count, sizeof *blocks);
    vonk_status status = VONK_OK;
    for (size_t i = 0; i < plan->files.count && status == VONK_OK; i++) {
        const vonk__file *file = &plan->files.items[i];
        /* Each answer is a round trip, one after another, and a small file is cheap to fetch. */
        uint64_t worth_asking = plan->files.count > MANY_FILES ? SMALL_FILE_BYTES : 1;
        if (file->fs->ops->locate != NULL && file->info.size >= worth_asking)
            status = file->fs->ops->locate(file->fs, file->path, file->info.size, &blocks[i], err);
    }
    VONK__EACH (group, &plan->partitions)
        choose_hosts(plan, blocks, group);
    for (size_t i = 0; i < plan->files.count; i++)
        vonk__file_blocks_free(&blocks[i]);
    free(blocks);
    return status;
}

vonk_status vonk__split_files(const vonk__conf *settings, const vonk__split_options *options,
                              vonk__split_plan *plan, vonk_error *err)
{
    if (options->rule == VONK__SPLIT_GROUPED)
        group_files(options, plan);
    else
        VONK__TRY(cut_files(settings, options, plan, err));
    return locate(plan, err);
}

void vonk__split_plan_free(vonk__split_plan *plan)
{
    VONK__EACH (group, &plan->partitions)
        vonk__strings_free(&group->hosts);
    VONK__VEC_FREE(&plan->partitions);
    VONK__VEC_FREE(&plan->splits);
    vonk__listing_free(&plan->files);
}

vonk_status vonk__split_open(const vonk__file *file, uint64_t start, uint64_t end,
                             vonk__input **out, vonk_error *err)
{
    VONK__TRY(file->fs->ops->open(file->fs, file->path, &file->info, start, end, out, err));
    const vonk__codec *codec = vonk__codec_of_path(file->path);
    if (codec == NULL) return VONK_OK;
    if (codec->split != NULL && (start > 0 || end < file->info.size)) {
        *out = codec->split(*out, start, end);
        return VONK_OK;
    }
    vonk_status status = vonk__codec_decompress(codec, out, err);
    if (status != VONK_OK) {
        vonk__input_close(*out);
        *out = NULL;
    }
    return status;
}
