/* Label each node of a graph with the least node that it is connected to:
 * components EDGES CHECKPOINTS OUTPUT
 *
 * Each line of EDGES is two node numbers, with a space or a tab between, or a comment that starts
 * with #. Labels spread one edge in a round, so the loop can be long: it frees each round as it
 * goes, and checkpoints to let the earlier shuffles go. */
#include <stdio.h>

#include <vonk/vonk.h>

enum { ROUNDS_PER_CHECKPOINT = 10 };

VONK_PAIR(numbers, int64_t, int64_t);
VONK_PAIR(joined, int64_t, numbers);

VONK_FLAT_MAP(numbers, both_ways, vonk_str, line)
{
    if (line.size == 0 || line.data[0] == '#') return;
    char separator = vonk_str_contains(line, VONK_STR("\t")) ? '\t' : ' ';
    int64_t a = vonk_to_int(call, vonk_cut(&line, separator)), b = vonk_to_int(call, line);
    vonk_emit(call, (numbers){a, b});
    vonk_emit(call, (numbers){b, a});
}

VONK_MAP(numbers, own_label, numbers, edge)
{
    return (numbers){edge.key, edge.key};
}

/* Takes (old label, least label of a neighbour), and counts the changes. */
VONK_MAP(int64_t, relabel, numbers, labels)
{
    if (labels.key <= labels.value) return labels.key;
    vonk_accumulate(call, vonk_captured(call, vonk_accumulator), int64_t, 1);
    return labels.value;
}

/* Replace `*labels` with the next round's. */
static vonk_status spread(vonk_context *sc, vonk_rdd *edges, vonk_rdd **labels, bool checkpoint,
                          int64_t *changes)
{
    vonk_accumulator changed = vonk_counter(sc);
    vonk_rdd *offers = vonk_reduce_by_key(vonk_values(vonk_join(edges, *labels)), vonk_least);
    vonk_rdd *next = vonk_cache(
        vonk_map_values(vonk_join(*labels, offers), vonk_with(relabel, vonk_accumulator, changed)));
    if (checkpoint) next = vonk_checkpoint(next);
    uint64_t nodes;
    vonk_status status = vonk_count(next, &nodes);
    if (status != VONK_OK) return status;
    vonk_release(*labels);
    *labels = vonk_keep(next);
    return vonk_accumulated(changed, int64_t, changes);
}

static int driver(vonk_context *sc, int argc, char **argv)
{
    if (argc != 4) return fputs("usage: components EDGES CHECKPOINTS OUTPUT\n", stderr), 1;
    if (vonk_set_checkpoint_dir(sc, argv[2]) != VONK_OK) return 1;
    vonk_rdd *edges =
        vonk_cache(vonk_partition_by(vonk_flat_map(vonk_text_file(sc, argv[1]), both_ways)));
    vonk_rdd *labels = vonk_reduce_by_key(vonk_map(edges, own_label), vonk_least);
    int64_t changes = 1;
    for (int round = 1; changes > 0; round++) {
        VONK_SCOPE (sc) {
            bool checkpoint = round % ROUNDS_PER_CHECKPOINT == 0;
            if (spread(sc, edges, &labels, checkpoint, &changes) != VONK_OK) return 1;
        }
    }
    return vonk_save_as_text_file(labels, argv[3]);
}

int main(int argc, char **argv)
{
    return vonk_main(argc, argv, driver);
}
