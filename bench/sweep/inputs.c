/* All that depends on the type of the key: parsing a line, and adding a pair to a digest. */
#include <inttypes.h>
#include <stdio.h>

#include "sweep.h"

enum { MANY_PARTITIONS = 2000 };

VONK_STRUCT(place, (int32_t, number), (vonk_str, street));

static place to_place(vonk_call *call, vonk_str *line)
{
    int32_t number = (int32_t)vonk_to_int(call, vonk_cut(line, '\t'));
    return (place){number, vonk_cut(line, '\t')};
}

static inline digest add_pair(digest total, uint64_t weight, int64_t value)
{
    return (digest){total.count + 1, total.sum + weight + (uint64_t)value, total.weights + weight,
                    total.order + total.count * weight};
}

#define KEY_KIND(name, Key, read_key, weight)                   \
    VONK_PAIR(name##_pair, Key, int64_t);                       \
    VONK_MAP(name##_pair, parse_##name, vonk_str, line)         \
    {                                                           \
        Key key = read_key;                                     \
        return (name##_pair){key, vonk_to_int(call, line)};     \
    }                                                           \
    VONK_FOLD(digest, add_##name, total, name##_pair, pair)     \
    {                                                           \
        return add_pair(total, (uint64_t)(weight), pair.value); \
    }

KEY_KIND(integer, int64_t, vonk_to_int(call, vonk_cut(&line, '\t')), pair.key & 0xffff)
KEY_KIND(real, double, vonk_to_double(call, vonk_cut(&line, '\t')), pair.key > 0)
KEY_KIND(text, vonk_str, vonk_cut(&line, '\t'), pair.key.size)
KEY_KIND(place, place, to_place(call, &line), pair.key.street.size + (size_t)pair.key.number)

static const key_kind kinds[] = {
    {"doubles", parse_real, add_real},  {"words", parse_text, add_text},
    {"long", parse_text, add_text},     {"struct", parse_place, add_place},
    {NULL, parse_integer, add_integer},
};

static vonk_rdd *lines_in(const run *r, const char *side)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", r->folder, side);
    return vonk_text_file(r->sc, path, .partitions = r->partitions);
}

void open_input(run *r, const char *input)
{
    r->kind = kinds;
    while (r->kind->input != NULL && strcmp(r->kind->input, input) != 0)
        r->kind++;
    r->partitions = strcmp(input, "wide") == 0 ? MANY_PARTITIONS : 0;
    r->lines = lines_in(r, "left");
    r->left = vonk_map(r->lines, r->kind->parse);
    r->right = vonk_map(lines_in(r, "right"), r->kind->parse);
}

VONK_REDUCE(digest, append, a, b)
{
    return (digest){a.count + b.count, a.sum + b.sum, a.weights + b.weights,
                    a.order + b.order + a.count * b.weights};
}

vonk_status report(run *r, vonk_status status, uint64_t count, uint64_t sum)
{
    snprintf(r->result, sizeof r->result, "%" PRIu64 ",%" PRIu64, count, sum);
    return status;
}

vonk_status report_digest(run *r, vonk_rdd *pairs, bool with_order)
{
    digest zero = {0}, total;
    vonk_status status =
        vonk_aggregate(pairs, digest, &zero, r->kind->add_to_digest, append, &total);
    return report(r, status, total.count, total.sum + (with_order ? total.order : 0));
}

VONK_MAP(numbers, under_zero, int64_t, number)
{
    return (numbers){0, number};
}

vonk_rdd *without_keys(vonk_rdd *integers)
{
    return vonk_map(integers, under_zero);
}
