/* vonk-sweep DATA OUT RUNS RECORDS file|memory OPERATION/INPUT...
 * Prints "CASE SECONDS RESULT" for each run of each case that the C API has. */
#include <stdio.h>
#include <stdlib.h>

#include "sweep.h"

enum { DATA = 1, OUT, RUNS, RECORDS, START, CASES };

static const operation *find(const operation *table, vonk_str name)
{
    for (; table->name != NULL; table++)
        if (vonk_str_equal(vonk_str_of(table->name), name)) return table;
    return NULL;
}

static vonk_status time_once(run *r, const operation *op, const char *input, bool from_memory)
{
    r->start = seconds();
    open_input(r, input);
    if (from_memory) {
        uint64_t count;
        vonk_status status =
            vonk_count(vonk_union(vonk_cache(r->left), vonk_cache(r->right)), &count);
        if (status != VONK_OK) return status;
        r->lines = r->left;
        r->start = seconds();
    }
    bool sorts = strncmp(op->name, "sort", 4) == 0;
    vonk_status status = op->act != NULL ? op->act(r) : report_digest(r, op->transform(r), sorts);
    if (r->stop == 0) r->stop = seconds();
    return status;
}

static vonk_status time_case(vonk_context *sc, char **argv, const char *name)
{
    vonk_str input = vonk_str_of(name), op_name = vonk_cut(&input, '/');
    const operation *op = find(transformations, op_name);
    if (op == NULL) op = find(actions, op_name);
    vonk_status status = VONK_OK;
    for (long left = strtol(argv[RUNS], NULL, 10); op != NULL && left > 0; left--) {
        char folder[4096], out[4096];
        snprintf(folder, sizeof folder, "%s/%s", argv[DATA], input.data);
        snprintf(out, sizeof out, "%s/%s-%s-%ld", argv[OUT], op->name, input.data, left);
        run r = {
            .sc = sc, .folder = folder, .out = out, .records = strtol(argv[RECORDS], NULL, 10)};
        VONK_SCOPE (sc)
            status = time_once(&r, op, input.data, strcmp(argv[START], "memory") == 0);
        remove_output(out);
        if (status != VONK_OK) break;
        printf("%s %.6f %s\n", name, r.stop - r.start, r.result);
    }
    fflush(stdout);
    return status;
}

static int driver(vonk_context *sc, int argc, char **argv)
{
    if (argc <= CASES) return fputs("usage: see bench/sweep/run --help\n", stderr), 1;
    for (int at = CASES; at < argc; at++)
        if (time_case(sc, argv, argv[at]) != VONK_OK) return 1;
    return 0;
}

int main(int argc, char **argv)
{
    return vonk_main(argc, argv, driver);
}
