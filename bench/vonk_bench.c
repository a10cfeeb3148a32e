/* The benchmark's workloads through the public API: vonk-bench DATA OUT RUNS WORKLOAD...
 * Prints "vonk WORKLOAD SECONDS RESULT" for each run. README.md describes them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <vonk/vonk.h>

#include "harness.h"

VONK_PAIR(word_count, vonk_str, int64_t);
VONK_PAIR(numbers, int64_t, int64_t);
VONK_PAIR(joined, int64_t, numbers);
VONK_PAIR(bare_line, vonk_str, vonk_unit);
VONK_LIST(pages, int64_t);
VONK_PAIR(page_rank, int64_t, double);
VONK_STRUCT(ranked_links, (pages, to), (double, rank));

typedef struct run {
    vonk_context *sc;
    const char *data, *out;
    char result[32];
} run;

static vonk_rdd *lines_of(const run *r, const char *file)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", r->data, file);
    return vonk_text_file(r->sc, path);
}

VONK_MAP(numbers, parse_pair, vonk_str, line)
{
    int64_t key = vonk_to_int(call, vonk_cut(&line, ' '));
    return (numbers){key, vonk_to_int(call, line)};
}

static vonk_rdd *pairs_of(const run *r, const char *file)
{
    return vonk_map(lines_of(r, file), parse_pair);
}

static vonk_status report_count(run *r, vonk_rdd *rdd)
{
    uint64_t count;
    vonk_status status = vonk_count(rdd, &count);
    snprintf(r->result, sizeof r->result, "%" PRIu64, count);
    return status;
}

VONK_FLAT_MAP(vonk_str, split_words, vonk_str, line)
{
    vonk_emit_words(call, line, ' ');
}

VONK_MAP(word_count, with_one, vonk_str, word)
{
    return (word_count){word, 1};
}

static vonk_status wordcount(run *r)
{
    vonk_rdd *words = vonk_flat_map(lines_of(r, "text.txt"), split_words);
    return vonk_save_as_text_file(vonk_reduce_by_key(vonk_map(words, with_one), vonk_sum), r->out);
}

VONK_FILTER(value_is_round, numbers, pair)
{
    return pair.value % 10 == 0;
}

static vonk_status aggregate(run *r)
{
    vonk_rdd *sums = vonk_reduce_by_key(pairs_of(r, "facts.txt"), vonk_sum);
    return report_count(r, vonk_filter(sums, value_is_round));
}

VONK_FILTER(sum_is_round, joined, pair)
{
    return (pair.value.key + pair.value.value) % 10 == 0;
}

static vonk_status join(run *r)
{
    vonk_rdd *both = vonk_join(pairs_of(r, "facts.txt"), pairs_of(r, "keys.txt"));
    return report_count(r, vonk_filter(both, sum_is_round));
}

VONK_MAP(bare_line, as_key, vonk_str, line)
{
    return (bare_line){line, 0};
}

static vonk_status sort(run *r)
{
    vonk_rdd *sorted = vonk_sort_by_key(vonk_map(lines_of(r, "records.txt"), as_key));
    return vonk_save_as_text_file(vonk_keys(sorted), r->out);
}

VONK_MAP(double, first_rank, pages, to)
{
    (void)to;
    return 1.0;
}

VONK_FLAT_MAP(page_rank, share_rank, ranked_links, links)
{
    VONK_EACH (page, links.to)
        vonk_emit(call, (page_rank){*page, links.rank / (double)links.to.count});
}

VONK_MAP(double, damp, double, sum)
{
    return 0.15 + 0.85 * sum;
}

static vonk_status pagerank(run *r)
{
    vonk_rdd *links = vonk_cache(vonk_group_by_key(pairs_of(r, "links.txt"), .partitions = 4));
    vonk_rdd *ranks = vonk_map_values(links, first_rank);
    for (int round = 0; round < 10; round++) {
        vonk_rdd *shares = vonk_flat_map(vonk_values(vonk_join(links, ranks)), share_rank);
        ranks = vonk_map_values(vonk_reduce_by_key(shares, vonk_sum, .partitions = 4), damp);
    }
    double total;
    vonk_status status = vonk_reduce(vonk_values(ranks), vonk_sum, double, &total);
    vonk_unpersist(links);
    snprintf(r->result, sizeof r->result, "%.3f", total);
    return status;
}

static vonk_rdd *first_numbers(const run *r, size_t count, uint32_t partitions)
{
    static int64_t all[20000];
    for (size_t i = 0; i < count; i++)
        all[i] = (int64_t)i;
    return vonk_parallelize(r->sc, int64_t, all, count, .partitions = partitions);
}

static vonk_status tasks(run *r)
{
    return report_count(r, first_numbers(r, 20000, 20000));
}

VONK_MAP(numbers, by_last_digit, int64_t, number)
{
    return (numbers){number % 10, 1};
}

static vonk_status jobs(run *r)
{
    uint64_t total = 0, count;
    for (int job = 0; job < 200; job++, total += count) {
        vonk_rdd *digits = vonk_map(first_numbers(r, 1000, 4), by_last_digit);
        vonk_status status = vonk_count(vonk_reduce_by_key(digits, vonk_sum), &count);
        if (status != VONK_OK) return status;
    }
    snprintf(r->result, sizeof r->result, "%" PRIu64, total);
    return VONK_OK;
}

static vonk_status start(run *r)
{
    return report_count(r, first_numbers(r, 1000, 2));
}

typedef struct workload {
    const char *name;
    vonk_status (*run)(run *r);
} workload;

static const workload workloads[] = {
    {"wordcount", wordcount}, {"aggregate", aggregate}, {"join", join},
    {"sort", sort},           {"pagerank", pagerank},   {"tasks", tasks},
    {"jobs", jobs},           {"start", start},         {NULL, NULL}};

static vonk_status time_once(vonk_context *sc, const workload *w, char **argv)
{
    char out[4096];
    snprintf(out, sizeof out, "%s/vonk-%s", argv[2], w->name);
    run r = {sc, argv[1], out, "None"};
    vonk_status status = VONK_OK;
    VONK_SCOPE (sc) {
        double before = seconds();
        remove_output(out); /* The peers, too, write over their last run's output. */
        status = w->run(&r);
        if (status == VONK_OK) printf("vonk %s %.4f %s\n", w->name, seconds() - before, r.result);
    }
    fflush(stdout);
    return status;
}

static int driver(vonk_context *sc, int argc, char **argv)
{
    if (argc < 5) return fputs("usage: vonk-bench DATA OUT RUNS WORKLOAD...\n", stderr), 1;
    long runs = strtol(argv[3], NULL, 10);
    for (char **name = argv + 4; *name != NULL; name++) {
        const workload *w = workloads;
        while (w->name != NULL && strcmp(w->name, *name) != 0)
            w++;
        if (w->name == NULL) return fprintf(stderr, "there is no workload named %s\n", *name), 1;
        for (long number = 1; number <= runs; number++)
            if (time_once(sc, w, argv) != VONK_OK) return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    return vonk_main(argc, argv, driver);
}
