/* Map outputs: which task's output stands for each map of each shuffle, and where it is.
 *
 * Every output is also on its executor's list, so a loss costs only as much as was lost. Sizes for
 * each reducer are kept only for narrow shuffles, so the memory for a wide one grows with its maps
 * and not with maps times reducers. */
#include "sched/modules.h"

sched_shuffle *vonk__tracker_open(vonk__sched *s, const sched_stage *stage)
{
    const vonk__node *reader = &stage->graph->nodes[stage->ref.node];
    uint32_t id = reader->deps[stage->ref.dep].shuffle;
    sched_shuffle *shuffle = vonk__map_get(&s->shuffles, id);
    if (shuffle != NULL) return shuffle;
    shuffle = VONK__NEW(sched_shuffle);
    shuffle->id = id;
    shuffle->map_count = stage->count;
    shuffle->reducer_count = reader->partitions;
    shuffle->outputs = vonk__alloc(shuffle->map_count, sizeof *shuffle->outputs);
    VONK__EACH (parent, &stage->parents)
        VONK__PUSH(&shuffle->inputs, (*parent)->shuffle->id);
    vonk__map_put(&s->shuffles, id, shuffle);
    list_append(&s->shuffle_list, &shuffle->link);
    return shuffle;
}

static uint8_t *keep_sizes(const sched_shuffle *shuffle, vonk__span sizes)
{
    bool wanted = shuffle->map_count < VONK__SIZED_SHUFFLE_LIMIT &&
                  shuffle->reducer_count < VONK__SIZED_SHUFFLE_LIMIT;
    if (!wanted || sizes.size != shuffle->reducer_count) return NULL;
    return vonk__memdup(sizes.data, sizes.size);
}

void vonk__tracker_add(vonk__sched *s, const sched_task *task, const vonk__task_report *report)
{
    sched_shuffle *shuffle = task->set->stage->shuffle;
    sched_output *output = &shuffle->outputs[task->index];
    bool differs = output->has_checksum && output->checksum != report->output.checksum;
    output->shuffle = shuffle;
    vonk__receipts_renew(s, output, task, report->updates, output->has_checksum && !differs);
    output->executor = task->executor;
    output->task = task->id;
    output->bytes = report->output.bytes;
    output->checksum = report->output.checksum;
    output->has_checksum = output->has_run = true;
    output->sizes = s->settings.local ? NULL : keep_sizes(shuffle, report->output.sizes);
    list_append(&task->executor->outputs, &output->link);
    shuffle->available++;
    vonk__cached_add(s, task, report, output->receipt);
    if (differs && shuffle->read) vonk__recovery_roll_back(s, shuffle, task->index);
}

static void forget(vonk__sched *s, sched_output *output, bool tell)
{
    if (output->executor == NULL) return;
    sched_shuffle *shuffle = output->shuffle;
    if (tell)
        vonk__sched_act(s, VONK__DO_DROP_OUTPUT, output->executor, output->task)->shuffle =
            shuffle->id;
    list_remove(&output->link);
    free(output->sizes);
    output->sizes = NULL;
    output->executor = NULL;
    shuffle->available--;
    vonk__shuffle_locations_release(shuffle->locations);
    shuffle->locations = NULL;
}

void vonk__tracker_lose(vonk__sched *s, sched_output *output, bool tell)
{
    sched_stage *stage = output->shuffle->stage;
    uint32_t map = (uint32_t)(output - output->shuffle->outputs);
    forget(s, output, tell);
    if (stage == NULL) return;
    s->review_due = true;
    if (stage->live == NULL) return;
    if (stage->barrier)
        vonk__barrier_on_failure(s, stage->live, "a task's output was lost", (vonk__span){0});
    else
        vonk__sets_retry(s, stage->live, map, "its output was lost");
}

void vonk__tracker_lose_executor(vonk__sched *s, sched_executor *executor, bool tell)
{
    while (executor->outputs.first != NULL)
        vonk__tracker_lose(s, LIST_ITEM(executor->outputs.first, sched_output, link), tell);
}

void vonk__tracker_lose_shuffle(vonk__sched *s, sched_shuffle *shuffle)
{
    for (uint32_t map = 0; map < shuffle->map_count; map++)
        forget(s, &shuffle->outputs[map], true);
}

void vonk__tracker_reset(vonk__sched *s, sched_shuffle *shuffle)
{
    vonk__tracker_lose_shuffle(s, shuffle);
    shuffle->read = false;
    for (uint32_t map = 0; map < shuffle->map_count; map++) {
        shuffle->outputs[map].has_checksum = false;
        /* A borrower may be counted before this map runs again and replaces the receipt. */
        if (!shuffle->lent) vonk__receipts_discard(s, &shuffle->outputs[map].receipt);
    }
}

static vonk__shuffle_locations *snapshot(const sched_shuffle *shuffle)
{
    vonk__shuffle_locations *locations =
        vonk__shuffle_locations_create(shuffle->id, shuffle->map_count);
    for (uint32_t map = 0; map < shuffle->map_count; map++) {
        const sched_output *output = &shuffle->outputs[map];
        sched_executor *executor = output->executor;
        if (executor->tally == 0)
            executor->tally = 1 + vonk__shuffle_locations_add_place(locations, &executor->place);
        locations->maps[map] =
            (vonk__map_location){output->task, output->bytes, (uint32_t)executor->tally - 1};
    }
    for (uint32_t map = 0; map < shuffle->map_count; map++)
        shuffle->outputs[map].executor->tally = 0;
    return locations;
}

vonk__shuffle_locations *vonk__tracker_locations(sched_shuffle *shuffle)
{
    if (shuffle->locations == NULL) shuffle->locations = snapshot(shuffle);
    return vonk__shuffle_locations_retain(shuffle->locations);
}

static void free_shuffle(vonk__sched *s, sched_shuffle *shuffle)
{
    for (uint32_t map = 0; map < shuffle->map_count; map++)
        vonk__receipts_discard(s, &shuffle->outputs[map].receipt);
    vonk__shuffle_locations_release(shuffle->locations);
    vonk__map_remove(&s->shuffles, shuffle->id);
    list_remove(&shuffle->link);
    VONK__VEC_FREE(&shuffle->inputs);
    vonk__map_free(&shuffle->lenders);
    free(shuffle->outputs);
    free(shuffle);
}

/* Shuffles can lend to each other, so counting borrowers would not free them. The scan is of every
 * shuffle, but only a job that failed leaves lenders behind. */
void vonk__tracker_free_dropped(vonk__sched *s)
{
    uint64_t mark = ++s->next_mark;
    sched_numbers needed = {0};
    LIST_EACH (sched_shuffle, shuffle, &s->shuffle_list, link)
        if (!shuffle->dropped || shuffle->stage != NULL) VONK__PUSH(&needed, shuffle->id);
    while (needed.count > 0) {
        sched_shuffle *shuffle = vonk__map_get(&s->shuffles, VONK__POP(&needed));
        if (shuffle == NULL || shuffle->mark == mark) continue;
        shuffle->mark = mark;
        VONK__MAP_EACH (entry, &shuffle->lenders)
            VONK__PUSH(&needed, (uint32_t)entry->key);
    }
    VONK__VEC_FREE(&needed);
    LIST_EACH (sched_shuffle, shuffle, &s->shuffle_list, link)
        if (shuffle->mark != mark) free_shuffle(s, shuffle);
}

void vonk__tracker_drop(vonk__sched *s, uint32_t id)
{
    sched_shuffle *shuffle = vonk__map_get(&s->shuffles, id);
    if (shuffle == NULL) return;
    shuffle->dropped = true;
    if (shuffle->stage != NULL) return;
    for (uint32_t map = 0; map < shuffle->map_count; map++)
        forget(s, &shuffle->outputs[map], false);
    if (shuffle->lent || shuffle->lenders.count > 0)
        vonk__tracker_free_dropped(s);
    else
        free_shuffle(s, shuffle);
}
