/* Cut each user's clicks into sessions, with a secondary sort: sessions CLICKS OUTPUT
 *
 * Each line of CLICKS is "USER,SECONDS,PAGE", in any order. A session ends after 30 minutes without
 * a click. The shuffle partitions by user and sorts by (user, time), so one pass finds the sessions
 * and no user's clicks need to fit in memory. */
#include <stdio.h>

#include <vonk/vonk.h>

enum { LONGEST_PAUSE_SECONDS = 30 * 60 };

VONK_STRUCT(moment, (vonk_str, user), (int64_t, seconds));
VONK_PAIR(click, moment, vonk_str);
VONK_STRUCT(session, (vonk_str, user), (int64_t, start), (int64_t, end), (int64_t, clicks),
            (vonk_str, first_page));

VONK_FLAT_MAP(click, parse, vonk_str, line)
{
    if (line.size == 0) return;
    vonk_str fields[3];
    int64_t seconds;
    if (vonk_split(line, ',', fields, 3) == 3 && fields[0].size > 0 && fields[2].size > 0 &&
        vonk_parse_int(fields[1], &seconds))
        vonk_emit(call, (click){{fields[0], seconds}, fields[2]});
    else
        vonk_fail(call, "\"%.*s\" is not USER,SECONDS,PAGE", VONK_STR_ARG(line));
}

VONK_MAP(uint64_t, hash_of_user, moment, m)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < m.user.size; i++)
        hash = hash * 31 + (unsigned char)m.user.data[i];
    return hash;
}

VONK_MAP_PARTITIONS(session, find_sessions, click)
{
    session s = {0};
    VONK_HOLD(call, session, s); /* Its strings come from an earlier click. */
    for (click c; vonk_next(call, &c);) {
        bool goes_on = s.clicks > 0 && vonk_str_equal(s.user, c.key.user) &&
                       (uint64_t)c.key.seconds - (uint64_t)s.end <= LONGEST_PAUSE_SECONDS;
        if (!goes_on) {
            if (s.clicks > 0) vonk_emit(call, s);
            s = (session){.user = c.key.user, .start = c.key.seconds, .first_page = c.value};
        }
        s.end = c.key.seconds;
        s.clicks++;
    }
    if (s.clicks > 0) vonk_emit(call, s);
}

static int driver(vonk_context *sc, int argc, char **argv)
{
    if (argc != 3) return fputs("usage: sessions CLICKS OUTPUT\n", stderr), 1;
    vonk_rdd *clicks = vonk_flat_map(vonk_text_file(sc, argv[1]), parse);
    vonk_rdd *in_order = vonk_repartition_and_sort(clicks, .partition_by = hash_of_user);
    return vonk_save_as_text_file(vonk_map_partitions(in_order, find_sessions), argv[2]);
}

int main(int argc, char **argv)
{
    return vonk_main(argc, argv, driver);
}
