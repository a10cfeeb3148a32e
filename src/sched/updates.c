/* Accumulator updates, counted exactly once.
 *
 * The updates of the task that stands for a map output or a result are kept as a receipt. The first
 * job to succeed with that shuffle in its lineage, or with that result, counts them. A map that has
 * been counted is never counted again, however often it reruns.
 *
 * A task that reads a cached block skips the updates that computing it would make. So a block
 * stands or falls with the receipt of the task that cached it: until that is counted, only a job
 * that will count it may read the block, and if it is discarded, so is the block. A shuffle
 * that read such a block may outlive that job, so counting it also counts the block's shuffle, its
 * *lender*, whose receipts are kept for that even if it is dropped or rolled back. A block that was
 * computed from such a block is held back in the same way, by a receipt that may be empty. */
#include "sched/modules.h"

typedef VONK__VEC(vonk__span) spans;

sched_receipt *vonk__receipts_issue(const sched_task *task, vonk__span updates)
{
    if (updates.size == 0 && !task->borrows) return NULL;
    const sched_stage *stage = task->set->stage;
    sched_receipt *receipt = vonk__alloc(1, sizeof *receipt + updates.size);
    receipt->of_map = stage->shuffle != NULL;
    receipt->owner = receipt->of_map ? stage->shuffle->id : stage->job->id;
    receipt->size = updates.size;
    if (updates.size > 0) memcpy(receipt->bytes, updates.data, updates.size);
    return receipt;
}

static void close_receipt(vonk__sched *s, sched_receipt **receipt, spans *counted)
{
    if (*receipt == NULL) return;
    if (counted != NULL && (*receipt)->size > 0)
        VONK__PUSH(counted, (vonk__span){(*receipt)->bytes, (*receipt)->size});
    vonk__cached_settle(s, *receipt, counted != NULL);
    VONK__VEC_FREE(&(*receipt)->blocks);
    vonk__sched_litter(s, *receipt);
    *receipt = NULL;
}

void vonk__receipts_renew(vonk__sched *s, sched_output *output, const sched_task *task,
                          vonk__span updates, bool is_repeat)
{
    if (output->counted || (is_repeat && output->receipt != NULL)) return;
    close_receipt(s, &output->receipt, NULL);
    output->receipt = vonk__receipts_issue(task, updates);
    /* The first run's updates stand even if it had none, but this run's blocks need a receipt. */
    if (is_repeat && output->receipt != NULL) output->receipt->size = 0;
    output->shuffle->uncounted = true;
}

void vonk__receipts_discard(vonk__sched *s, sched_receipt **receipt)
{
    close_receipt(s, receipt, NULL);
}

static void count_shuffle(vonk__sched *s, sched_shuffle *shuffle, spans *counted,
                          sched_numbers *lenders)
{
    if (!shuffle->uncounted) return;
    shuffle->uncounted = shuffle->lent = false;
    for (uint32_t map = 0; map < shuffle->map_count; map++) {
        sched_output *output = &shuffle->outputs[map];
        output->counted |= output->has_checksum || output->receipt != NULL;
        close_receipt(s, &output->receipt, counted);
    }
    VONK__MAP_EACH (entry, &shuffle->lenders)
        VONK__PUSH(lenders, (uint32_t)entry->key);
    vonk__map_free(&shuffle->lenders);
}

void vonk__receipts_count(vonk__sched *s, sched_job *job, vonk__job_end *end)
{
    spans counted = {0};
    sched_numbers lenders = {0};
    VONK__EACH (stage, &job->stages)
        if ((*stage)->shuffle != NULL) count_shuffle(s, (*stage)->shuffle, &counted, &lenders);
    bool frees_lenders = false;
    while (lenders.count > 0) {
        sched_shuffle *lender = vonk__map_get(&s->shuffles, VONK__POP(&lenders));
        if (lender == NULL) continue;
        count_shuffle(s, lender, &counted, &lenders);
        frees_lenders |= lender->dropped;
    }
    VONK__VEC_FREE(&lenders);
    if (frees_lenders) vonk__tracker_free_dropped(s);
    for (uint32_t i = 0; i < job->count; i++)
        close_receipt(s, &job->results[i].receipt, &counted);
    end->updates = vonk__sched_litter(s, counted.items);
    end->update_count = counted.count;
}

void vonk__receipts_lend(vonk__sched *s, const sched_receipt *receipt, sched_task *reader)
{
    if (receipt == NULL) return;
    reader->borrows = true;
    sched_shuffle *borrower = reader->set->stage->shuffle;
    if (borrower == NULL || borrower->id == receipt->owner) return;
    sched_shuffle *lender = vonk__map_get(&s->shuffles, receipt->owner);
    lender->lent = true;
    vonk__map_put(&borrower->lenders, lender->id, borrower);
}

static bool is_needed_by(const sched_stage *stage, const sched_job *job)
{
    VONK__EACH (each, &stage->jobs)
        if (*each == job) return true;
    return false;
}

bool vonk__receipts_cover(const vonk__sched *s, const sched_receipt *receipt, const sched_set *set,
                          uint32_t index)
{
    if (receipt == NULL) return true;
    const sched_stage *reader = set->stage;
    if (!receipt->of_map) return reader->job != NULL && reader->job->id == receipt->owner;
    const sched_shuffle *shuffle = vonk__map_get(&s->shuffles, receipt->owner);
    if (shuffle->stage == NULL) return false;
    /* A rerun may replace a receipt that others rely on, so it must make all the updates itself. */
    const sched_output *own = reader->shuffle != NULL ? &reader->shuffle->outputs[index] : NULL;
    if (own != NULL && own->has_run && !own->counted) return false;
    VONK__EACH (job, &reader->jobs)
        if (!is_needed_by(shuffle->stage, *job)) return false;
    return true;
}
