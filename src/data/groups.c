#include "data/groups.h"

enum { AHEAD = 16 };

void vonk__groups_init(vonk__groups *groups, const vonk__type *pair)
{
    *groups = (vonk__groups){.pair = pair, .value = vonk__value_of(pair)->type, .one_each = true};
}

static vonk__column values_of(const vonk__groups *groups)
{
    return (vonk__column){groups->values.data, groups->value->size, groups->count};
}

static uint32_t *ids_of(const vonk__groups *groups)
{
    return (uint32_t *)(void *)groups->ids.data;
}

void vonk__groups_clear(vonk__groups *groups)
{
    vonk__drop(groups->value, values_of(groups));
    vonk__arena_reset(&groups->arena);
    vonk__region_free(&groups->values);
    vonk__region_free(&groups->ids);
    vonk__region_free(&groups->ends);
    groups->count = 0;
    groups->one_each = true;
}

void vonk__groups_free(vonk__groups *groups)
{
    vonk__groups_clear(groups);
    vonk__arena_free(&groups->arena);
}

static uint64_t groups_bytes(const vonk__groups *groups)
{
    /* Arranging needs the values a second time. */
    size_t copies = groups->one_each ? 1 : 2;
    return groups->count * (copies * groups->value->size + sizeof(uint32_t)) + groups->arena.bytes +
           vonk__foreign_bytes(groups->value, values_of(groups));
}

static vonk_status make_room(vonk__groups *groups, size_t count, vonk_error *err)
{
    size_t size = groups->value->size;
    VONK__TRY(vonk__region_need(&groups->ids, count * sizeof(uint32_t),
                                groups->count * sizeof(uint32_t), err));
    return vonk__region_need(&groups->values, count * size, groups->count * size, err);
}

static vonk_status add(vonk__groups *groups, vonk__keys *keys, vonk__batch batch, vonk_error *err)
{
    size_t before = groups->count, after = before + batch.count, size = groups->value->size;
    VONK__TRY(make_room(groups, after, err));
    uint32_t *ids = ids_of(groups) + before;
    groups->one_each &= keys->count == before;
    VONK__TRY(vonk__keys_add(keys, vonk__records_in(groups->pair, batch), ids, err));
    groups->one_each &= keys->count == after;
    for (size_t i = 0; i < batch.count; i++)
        ids[i] &= ~VONK__NEW_KEY;
    VONK__TRY(vonk__copy(groups->value, vonk__values_in(groups->pair, batch),
                         groups->values.data + before * size, &groups->arena, err));
    groups->count = after;
    vonk__memory_sweep();
    return VONK_OK;
}

vonk_status vonk__groups_load(vonk__groups *groups, vonk__keys *keys, vonk__stream *input,
                              uint64_t limit, bool *full, vonk_error *err)
{
    if (input->expected > 0 && input->expected <= limit / (groups->value->size + sizeof(uint32_t)))
        VONK__TRY(make_room(groups, input->expected, err));
    for (uint64_t weighed = 0; !*full;) {
        vonk__batch batch;
        VONK__TRY(vonk__pull(input, &batch, err));
        if (batch.count == 0) break;
        VONK__TRY(add(groups, keys, batch, err));
        if (vonk__is_time_to_weigh(groups->pair, groups->count, &weighed))
            *full = vonk__keys_bytes(keys) + groups_bytes(groups) > limit;
    }
    return VONK_OK;
}

vonk_status vonk__groups_unload(const vonk__groups *groups, const vonk__keys *keys,
                                vonk__splitter *to, size_t input, vonk_error *err)
{
    const vonk__type *pair = groups->pair;
    size_t capacity = vonk__batch_capacity(&(vonk__stream){.type = pair});
    vonk__region out;
    vonk_status status = vonk__region_alloc(&out, capacity * pair->size, VONK__WORK, err);
    for (size_t first = 0; status == VONK_OK && first < groups->count; first += capacity) {
        vonk__column values = {vonk__cell(values_of(groups), first), groups->value->size,
                               VONK__MIN(groups->count - first, capacity)};
        vonk__keys_get(keys, ids_of(groups) + first, 0, values.count, out.data, pair->size);
        vonk__gather(out.data + vonk__value_of(pair)->offset, pair->size, values, NULL,
                     values.stride);
        status = vonk__keyed_split(to, input, (vonk__batch){out.data, values.count}, err);
    }
    vonk__region_free(&out);
    return status;
}

VONK__INLINE void scatter(uint8_t *out, size_t *places, const uint32_t *ids, vonk__column values,
                          size_t size)
{
    for (size_t i = 0; i < values.count; i++) {
        if (i + 2 * AHEAD < values.count) {
            __builtin_prefetch(&places[ids[i + 2 * AHEAD]], 1);
            __builtin_prefetch(out + places[ids[i + AHEAD]] * size, 1);
        }
        memcpy(out + places[ids[i]]++ * size, values.data + i * size, size);
    }
}

vonk_status vonk__groups_arrange(vonk__groups *groups, const vonk__keys *keys, vonk_error *err)
{
    groups->one_each &= groups->count == keys->count;
    if (groups->one_each) return VONK_OK;
    size_t ends_size = (keys->count + 2UL) * sizeof(size_t);
    VONK__TRY(vonk__region_need(&groups->ends, ends_size, 0, err));
    size_t *ends = memset(groups->ends.data, 0, ends_size);
    const uint32_t *ids = ids_of(groups);
    if (keys->count == 1) return ends[1] = groups->count, VONK_OK;
    for (size_t i = 0; i < groups->count; i++)
        ends[ids[i] + 2]++;
    for (size_t id = 2; id < keys->count + 2UL; id++)
        ends[id] += ends[id - 1];
    /* Now ends[id + 1] is where the key starts, and scattering moves it on to where the key ends.
     */
    vonk__region arranged;
    vonk__column values = values_of(groups);
    VONK__TRY(vonk__region_alloc(&arranged, values.count * values.stride, VONK__WORK, err));
    VONK__WITH_SIZE(size, values.stride, scatter(arranged.data, ends + 1, ids, values, size));
    vonk__region_free(&groups->values);
    vonk__region_free(&groups->ids);
    groups->values = arranged;
    return VONK_OK;
}

typedef struct grouper {
    vonk__keyed keyed;
    vonk__keys keys;
    uint32_t emitted;
    vonk__region out;
    vonk__groups sides[];
} grouper;

static vonk_status grouper_load(vonk__keyed *keyed, uint64_t limit, bool *full, vonk_error *err)
{
    grouper *self = (grouper *)keyed;
    for (size_t i = 0; i < keyed->input_count && !*full; i++) {
        VONK__TRY(
            vonk__groups_load(&self->sides[i], &self->keys, keyed->inputs[i], limit, full, err));
        limit -= VONK__MIN(limit, groups_bytes(&self->sides[i]));
    }
    for (size_t i = 0; i < keyed->input_count && !*full; i++)
        VONK__TRY(vonk__groups_arrange(&self->sides[i], &self->keys, err));
    return VONK_OK;
}

static vonk_status grouper_unload(vonk__keyed *keyed, vonk__splitter *to, vonk_error *err)
{
    grouper *self = (grouper *)keyed;
    for (size_t i = 0; i < keyed->input_count; i++)
        VONK__TRY(vonk__groups_unload(&self->sides[i], &self->keys, to, i, err));
    return VONK_OK;
}

static vonk_status grouper_next(vonk__keyed *keyed, vonk__batch *batch, vonk_error *err)
{
    grouper *self = (grouper *)keyed;
    const vonk__type *type = keyed->stream.type;
    size_t count =
        VONK__MIN(self->keys.count - self->emitted, vonk__batch_capacity(&keyed->stream));
    if (count == 0) return VONK_OK;
    VONK__TRY(vonk__region_need(&self->out, count * type->size, 0, err));
    vonk__keys_get(&self->keys, NULL, self->emitted, count, self->out.data, type->size);
    for (size_t row = 0; row < count; row++, self->emitted++) {
        vonk__list *lists =
            (void *)(self->out.data + row * type->size + vonk__value_of(type)->offset);
        for (size_t i = 0; i < keyed->input_count; i++) {
            vonk__range range = vonk__group_of(&self->sides[i], self->emitted);
            lists[i] = (vonk__list){vonk__cell(values_of(&self->sides[i]), range.first),
                                    range.end - range.first};
        }
    }
    *batch = (vonk__batch){self->out.data, count};
    return VONK_OK;
}

static void grouper_clear(vonk__keyed *keyed)
{
    grouper *self = (grouper *)keyed;
    for (size_t i = 0; i < keyed->input_count; i++)
        vonk__groups_clear(&self->sides[i]);
    vonk__keys_clear(&self->keys);
    self->emitted = 0;
}

static void grouper_free(vonk__keyed *keyed)
{
    grouper *self = (grouper *)keyed;
    for (size_t i = 0; i < keyed->input_count; i++)
        vonk__groups_free(&self->sides[i]);
    vonk__keys_free(&self->keys);
    vonk__region_free(&self->out);
    free(self);
}

const vonk__type *vonk__group_type(const vonk__type *const *pairs, size_t count)
{
    const vonk__type **lists = vonk__alloc(count, sizeof *lists);
    for (size_t i = 0; i < count; i++)
        lists[i] = vonk__type_list(vonk__value_of(pairs[i])->type);
    const vonk__type *value = count == 1 ? lists[0] : vonk__type_struct(lists, (uint32_t)count);
    free(lists);
    return vonk__type_pair(vonk__key_of(pairs[0]), value);
}

vonk__stream *vonk__group(vonk__stream *const *inputs, size_t count, const vonk__work *work)
{
    static const vonk__keyed_ops ops = {grouper_load, grouper_unload, grouper_next, grouper_clear,
                                        grouper_free};
    grouper *self = vonk__alloc(1, sizeof *self + count * sizeof *self->sides);
    const vonk__type **pairs = vonk__alloc(count, sizeof *pairs);
    for (size_t i = 0; i < count; i++)
        vonk__groups_init(&self->sides[i], pairs[i] = inputs[i]->type);
    vonk__keyed_init(&self->keyed, &ops, vonk__group_type(pairs, count), inputs, count, work);
    vonk__keys_init(&self->keys, vonk__key_of(inputs[0]->type), 0);
    free(pairs);
    return &self->keyed.stream;
}
