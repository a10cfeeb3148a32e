#include "data/radix.h"

enum {
    FEW = 24,
    MOST_BITS = 11,
    /* Keys that share more than this many words are compared instead, which bounds the recursion.
     */
    DEEPEST_WORD = 16,
    AHEAD = 16,
};

typedef struct sorting {
    vonk__ordering by;
    vonk__column records;
    const vonk__step *text;       /* The key's first string, if it has one. */
    const vonk__rank *needed_end; /* The ranks from here on may stay in any order. */
    bool one_word;                /* Keys with equal first words are equal. */
} sorting;

/* Breaking a tie reads a record and then its string or object, and both lie anywhere in memory. So
 * a walk over the ranks asks for the one two steps ahead, and for the other one step ahead. */
VONK__INLINE void fetch_behind(const sorting *s, vonk__rank rank, size_t depth)
{
    const uint8_t *record = vonk__cell(s->records, rank.row);
    if (s->text != NULL) {
        const vonk_str *text = (const void *)(record + s->text->offset);
        __builtin_prefetch(text->data + VONK__MIN(text->size, (depth + 1) * sizeof(uint64_t)));
    } else if (s->by.key->kind == VONK_KIND_FOREIGN) {
        vonk__prefetch_object(*(void *const *)record);
    }
}

VONK__INLINE void fetch_ahead(const sorting *s, const vonk__rank *ranks, size_t left, size_t depth)
{
    if (left > 2 * AHEAD) __builtin_prefetch(vonk__cell(s->records, ranks[2 * AHEAD].row));
    if (left > AHEAD) fetch_behind(s, ranks[AHEAD], depth);
}

static bool goes_before(const sorting *s, vonk__rank a, vonk__rank b)
{
    return vonk__order(s->by, vonk__cell(s->records, a.row), vonk__cell(s->records, b.row)) < 0;
}

static void merge_sort(const sorting *s, vonk__rank *ranks, vonk__rank *spare, size_t count)
{
    if (count < 2) return;
    size_t half = count / 2;
    merge_sort(s, ranks, spare, half);
    merge_sort(s, ranks + half, spare, count - half);
    if (!goes_before(s, ranks[half], ranks[half - 1])) return;
    memcpy(spare, ranks, half * sizeof *ranks);
    for (size_t left = 0, right = half; left < half;) {
        bool from_right = right < count && goes_before(s, ranks[right], spare[left]);
        ranks[left + right - half] = from_right ? ranks[right] : spare[left];
        right += from_right;
        left += !from_right;
    }
}

static void sort_words(const sorting *s, vonk__rank *ranks, vonk__rank *spare, size_t count,
                       size_t depth);

VONK__INLINE unsigned next_word(const sorting *s, vonk__rank *rank, size_t depth)
{
    unsigned word_class =
        vonk__key_word(s->by.key, vonk__cell(s->records, rank->row), depth + 1, &rank->word);
    if (s->by.descending) rank->word = ~rank->word;
    return word_class;
}

/* These keys are equal up to and including word `depth`. */
static void break_tie(const sorting *s, vonk__rank *ranks, vonk__rank *spare, size_t count,
                      size_t depth)
{
    unsigned shared = depth < DEEPEST_WORD ? next_word(s, ranks, depth) : VONK__NO_WORDS;
    /* Only foreign keys can go on in different ways. */
    if (shared == VONK__NO_MORE && s->by.key->foreign == NULL) return;
    for (size_t i = 1; i < count && shared != VONK__NO_WORDS; i++) {
        fetch_ahead(s, ranks + i, count - i, depth);
        if (next_word(s, ranks + i, depth) != shared) shared = VONK__NO_WORDS;
    }
    if (shared >= VONK__WORD) sort_words(s, ranks, spare, count, depth + 1);
    if (shared == VONK__NO_WORDS) merge_sort(s, ranks, spare, count);
}

VONK__INLINE bool is_tied(const vonk__rank *rank)
{
    return (rank->word == rank[-1].word) | (rank->word == rank[1].word);
}

/* These are in the order of their words. */
static void break_ties(const sorting *s, vonk__rank *ranks, vonk__rank *spare, size_t count,
                       size_t depth)
{
    if (s->one_word) return;
    for (size_t first = 0, end = 1; end <= count && ranks + first < s->needed_end; end++) {
        if (end + 2 * AHEAD + 1 < count) {
            if (is_tied(ranks + end + 2 * AHEAD))
                __builtin_prefetch(vonk__cell(s->records, ranks[end + 2 * AHEAD].row));
            if (is_tied(ranks + end + AHEAD)) fetch_behind(s, ranks[end + AHEAD], depth);
        }
        if (end < count && ranks[end].word == ranks[first].word) continue;
        if (end - first > 1) break_tie(s, ranks + first, spare, end - first, depth);
        first = end;
    }
}

static void sort_few(const sorting *s, vonk__rank *ranks, vonk__rank *spare, size_t count,
                     size_t depth)
{
    for (size_t i = 1; i < count; i++) {
        vonk__rank moving = ranks[i];
        size_t at = i;
        for (; at > 0 && ranks[at - 1].word > moving.word; at--)
            ranks[at] = ranks[at - 1];
        ranks[at] = moving;
    }
    break_ties(s, ranks, spare, count, depth);
}

static bool is_in_order(const vonk__rank *ranks, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (ranks[i].word < ranks[i - 1].word) return false;
    return true;
}

/* Deal the ranks out by the leading bits of their distance from the least word. Returns the shift
 * that gives those bits. Not inlined, so that its counts stay out of the recursion's frames. */
static __attribute__((noinline)) unsigned deal(vonk__rank *ranks, vonk__rank *spare, size_t count,
                                               uint64_t least, uint64_t most)
{
    unsigned bits = VONK__MIN(64 - __builtin_clzl(count), MOST_BITS);
    unsigned span = 64 - (unsigned)__builtin_clzl(most - least);
    unsigned shift = span > bits ? span - bits : 0;
    size_t buckets = ((most - least) >> shift) + 1, places[(1 << MOST_BITS) + 1];
    memset(places, 0, (buckets + 1) * sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[((ranks[i].word - least) >> shift) + 1]++;
    for (size_t i = 1; i < buckets; i++)
        places[i] += places[i - 1];
    for (size_t i = 0; i < count; i++)
        spare[places[(ranks[i].word - least) >> shift]++] = ranks[i];
    memcpy(ranks, spare, count * sizeof *ranks);
    return shift;
}

static void sort_words(const sorting *s, vonk__rank *ranks, vonk__rank *spare, size_t count,
                       size_t depth)
{
    if (count <= FEW) {
        sort_few(s, ranks, spare, count, depth);
        return;
    }
    if (is_in_order(ranks, count)) {
        break_ties(s, ranks, spare, count, depth);
        return;
    }
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = VONK__MIN(least, ranks[i].word);
        most = VONK__MAX(most, ranks[i].word);
    }
    unsigned shift = deal(ranks, spare, count, least, most);
    while (ranks + count > s->needed_end &&
           (ranks[count - 1].word - least) >> shift != (s->needed_end[-1].word - least) >> shift)
        count--;
    /* Small buckets are left to one insertion sort over the whole stretch of them. */
    size_t first = 0;
    for (size_t at = 0; at + FEW < count;) {
        uint64_t bucket = (ranks[at].word - least) >> shift;
        size_t end = at + FEW;
        if ((ranks[end].word - least) >> shift != bucket) {
            at++;
            continue;
        }
        while (end < count && (ranks[end].word - least) >> shift == bucket)
            end++;
        sort_few(s, ranks + first, spare, at - first, depth);
        sort_words(s, ranks + at, spare, end - at, depth);
        first = at = end;
    }
    sort_few(s, ranks + first, spare, count - first, depth);
}

void vonk__sort_ranks(vonk__ordering by, vonk__column records, vonk__rank *ranks, vonk__rank *spare,
                      size_t needed, bool has_words)
{
    if (needed == 0) return;
    sorting s = {by, records, vonk__first_string(by.key), ranks + needed,
                 by.key->kind <= VONK_KIND_FLOAT};
    if (has_words)
        sort_words(&s, ranks, spare, records.count, 0);
    else
        merge_sort(&s, ranks, spare, records.count);
}
