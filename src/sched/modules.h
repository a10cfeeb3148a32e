/* What the scheduler's modules ask of each other. Each file opens with its own design. */
#pragma once

#include "sched/state.h"

/* notify.c: actions and listener events */

/* Append an action for the caller to fill in. `executor` may be NULL. */
vonk__sched_action *vonk__sched_act(vonk__sched *s, vonk__action_kind kind,
                                    const sched_executor *executor, uint64_t task);
/* Free `block` when the next step begins, so that actions may point into it. Returns it. */
void *vonk__sched_litter(vonk__sched *s, void *block);
/* Text that lasts until the next step. */
#define SCHED_TEXT(s, ...) ((const char *)vonk__sched_litter(s, vonk__format(__VA_ARGS__)))
#define SCHED_WARN(s, ...) vonk__sched_warn(s, SCHED_TEXT(s, __VA_ARGS__))
void vonk__sched_warn(vonk__sched *s, const char *text);
void vonk__sched_emit(vonk__sched *s, vonk_event *event);
void vonk__sched_emit_stage(vonk__sched *s, vonk_event_kind kind, const sched_set *set,
                            vonk_outcome outcome, const char *error);
void vonk__sched_emit_task(vonk__sched *s, vonk_event_kind kind, const sched_task *task,
                           vonk_outcome outcome, const char *error, const vonk__metrics *metrics);
/* "stage 3 (map at a.c:12)" */
const char *vonk__sched_stage_title(vonk__sched *s, const sched_stage *stage);

/* lineage.c: one walk at a time, in depth-first order, meeting nothing twice */

void vonk__lineage_of_node(sched_walk *walk, const vonk__graph *graph, uint32_t node);
void vonk__lineage_of_partition(sched_walk *walk, const vonk__graph *graph, uint32_t node,
                                uint32_t partition);
/* NULL at the end. */
const vonk__node *vonk__lineage_next(sched_walk *walk);
void vonk__lineage_free(sched_walk *walk);

/* jobs.c */

void vonk__dag_add_job(vonk__sched *s, const vonk__job_request *request);
void vonk__dag_end_job(vonk__sched *s, sched_job *job, vonk_status status, const char *message,
                       vonk__span detail);
void vonk__dag_release_properties(sched_properties *properties);

/* planning.c */

/* Give the job its stages, sharing those that other jobs have, and announce it. */
void vonk__dag_plan(vonk__sched *s, sched_job *job, const vonk__job_request *request);
/* Take the job off its stages, and delete those that no other job needs. */
void vonk__dag_unplan(vonk__sched *s, sched_job *job, const char *reason);

/* stages.c */

/* Start whatever the stages in `to_visit` need. Runs before a step ends. */
void vonk__dag_settle(vonk__sched *s);
/* The stage has all of its outputs or results. */
void vonk__dag_complete(vonk__sched *s, sched_stage *stage);
/* Make the stage idle. Its running tasks go on, and their successes still count. */
void vonk__dag_stop(vonk__sched *s, sched_stage *stage, vonk_outcome outcome, const char *reason);
/* Stop the stage and kill its tasks. Nothing that they report will count. */
void vonk__dag_void(vonk__sched *s, sched_stage *stage, vonk_outcome outcome, const char *reason);
void vonk__dag_retry_later(vonk__sched *s, sched_stage *stage);
/* Fail the jobs that cannot do without the stage. */
void vonk__dag_abort(vonk__sched *s, sched_stage *stage, vonk_status status, const char *message,
                     vonk__span detail);

/* results.c */

void vonk__results_on_stored(vonk__sched *s, uint64_t id, uint64_t bytes);
/* Undo the above, when the task ends. */
void vonk__results_forget_stored(sched_task *task);
/* Returns false if the result is over the limit, which ends the job. */
bool vonk__results_add(vonk__sched *s, const sched_task *task, const vonk__task_report *report);
/* Have the job compute every result again. Returns false if it has ended instead. */
bool vonk__results_take_back(vonk__sched *s, sched_job *job, const char *reason);

/* recovery.c */

void vonk__recovery_on_fetch_failure(vonk__sched *s, const sched_task *task,
                                     const vonk__task_report *report);
/* Count a failed attempt of the set's stage, then retry the stage or abort it. */
void vonk__recovery_fail_attempt(vonk__sched *s, sched_set *set, uint32_t blamed,
                                 vonk_status status, const char *message, vonk__span detail);
/* A rerun of `map` differs from the output that it replaces. */
void vonk__recovery_roll_back(vonk__sched *s, sched_shuffle *changed, uint32_t map);

/* tracker.c: map outputs */

/* The record of the stage's shuffle, which is made if it is new. */
sched_shuffle *vonk__tracker_open(vonk__sched *s, const sched_stage *stage);
void vonk__tracker_add(vonk__sched *s, const sched_task *task, const vonk__task_report *report);
/* Both keep the checksums. With `tell`, the executor frees the data. */
void vonk__tracker_lose(vonk__sched *s, sched_output *output, bool tell);
void vonk__tracker_lose_executor(vonk__sched *s, sched_executor *executor, bool tell);
void vonk__tracker_lose_shuffle(vonk__sched *s, sched_shuffle *shuffle);
/* As if it had never run, but for the receipts of a lender. */
void vonk__tracker_reset(vonk__sched *s, sched_shuffle *shuffle);
/* A new reference. The shuffle must be complete. */
vonk__shuffle_locations *vonk__tracker_locations(sched_shuffle *shuffle);
void vonk__tracker_drop(vonk__sched *s, uint32_t id);
/* Free the dropped shuffles that were kept as lenders, unless they still are. */
void vonk__tracker_free_dropped(vonk__sched *s);

/* cached.c: cached blocks */

void vonk__cached_open(vonk__sched *s, const vonk__graph *graph, uint32_t index);
bool vonk__cached_is_whole(const vonk__sched *s, const vonk__node *node);
/* The block, if it exists and the set's task for `index` may read it. */
const sched_block *vonk__cached_find(const vonk__sched *s, const sched_set *set, uint32_t index,
                                     const vonk__node *node, uint32_t partition);
void vonk__cached_list(vonk__sched *s, sched_task *task, vonk__launch *launch);
/* Register the blocks of a task that counts. `receipt` may be NULL. */
void vonk__cached_add(vonk__sched *s, const sched_task *task, const vonk__task_report *report,
                      sched_receipt *receipt);
/* Have the blocks of a task that does not count freed. */
void vonk__cached_refuse(vonk__sched *s, const vonk__task_report *report);
/* Detach the receipt from its blocks, which are dropped unless it was counted. */
void vonk__cached_settle(vonk__sched *s, const sched_receipt *receipt, bool counted);
void vonk__cached_on_change(vonk__sched *s, uint64_t task, const vonk__block_status *status);
void vonk__cached_lose_executor(vonk__sched *s, sched_executor *executor);
void vonk__cached_clear(vonk__sched *s, sched_cache *cache);
void vonk__cached_drop(vonk__sched *s, uint32_t rdd);

/* updates.c: accumulators */

/* NULL if the task neither made updates nor relied on uncounted ones. */
sched_receipt *vonk__receipts_issue(const sched_task *task, vonk__span updates);
/* Give a map output its receipt. `is_repeat`: it has the checksum of the run before. */
void vonk__receipts_renew(vonk__sched *s, sched_output *output, const sched_task *task,
                          vonk__span updates, bool is_repeat);
/* Sets `*receipt` to NULL, which it may already be. */
void vonk__receipts_discard(vonk__sched *s, sched_receipt **receipt);
/* Hand over everything that the job has used and that nobody has counted. */
void vonk__receipts_count(vonk__sched *s, sched_job *job, vonk__job_end *end);
/* Note that `reader` relies on it. `receipt` may be NULL. */
void vonk__receipts_lend(vonk__sched *s, const sched_receipt *receipt, sched_task *reader);
/* Whether the set's task for `index` may rely on work whose updates are in `receipt`. */
bool vonk__receipts_cover(const vonk__sched *s, const sched_receipt *receipt, const sched_set *set,
                          uint32_t index);

/* cancel.c */

void vonk__cancel_apply(vonk__sched *s, const vonk__cancellation *cancel);
/* Why a new job must not run, or NULL. */
const char *vonk__cancel_refusal(vonk__sched *s, const sched_job *job);

/* sets.c */

void vonk__sets_start(vonk__sched *s, sched_stage *stage);
/* The set launches nothing more. */
void vonk__sets_retire(vonk__sched *s, sched_set *set);
void vonk__sets_close_if_idle(vonk__sched *s, sched_set *set);
void vonk__sets_free(sched_set *set);
/* Move an index of a live set to another state. */
void vonk__sets_mark(vonk__sched *s, sched_set *set, uint32_t index, sched_item_state state);
/* Make an index pending again, unless it has had too many attempts. `cause` ended the last. */
void vonk__sets_retry(vonk__sched *s, sched_set *set, uint32_t index, const char *cause);
/* Take from `queue` the first pending index that the executor may run. */
bool vonk__sets_pick(vonk__sched *s, sched_set *set, sched_numbers *queue,
                     const sched_executor *executor, uint32_t *index);
/* Whether `queue` has a pending index. If so, it is the last item. */
bool vonk__sets_peek(const sched_set *set, sched_numbers *queue);

/* tasks.c */

/* The task is queued if the executor has no free slot. */
void vonk__tasks_launch(vonk__sched *s, sched_set *set, const sched_placement *placement);
/* Tell listeners of a started task, unless they know. */
void vonk__tasks_announce(vonk__sched *s, sched_task *task);
void vonk__tasks_kill(vonk__sched *s, sched_task *task, const char *reason);
/* Take the task off its executor and its set. It stays readable until the next launch. */
void vonk__tasks_remove(vonk__sched *s, sched_task *task, bool has_run);

/* outcomes.c */

void vonk__outcomes_on_report(vonk__sched *s, const vonk__task_report *report);
void vonk__outcomes_on_loss(vonk__sched *s, sched_executor *executor,
                            const vonk__executor_loss *loss);

/* roster.c: executors and hosts */

sched_host *vonk__roster_host(vonk__sched *s, const char *name, size_t length);
void vonk__roster_add(vonk__sched *s, const vonk__executor_arrival *arrival);
void vonk__roster_drain(vonk__sched *s, uint32_t id);
void vonk__roster_remove(vonk__sched *s, const vonk__executor_loss *loss);
/* Remove an executor that is still there, and have its process ended. */
void vonk__roster_dismiss(vonk__sched *s, const vonk__executor_loss *loss, bool replace);
/* Call after a change to its tasks, or to whether it may have any. */
void vonk__roster_refresh(vonk__sched *s, sched_executor *executor);
void vonk__roster_free(vonk__sched *s);

/* offers.c */

void vonk__offers_make(vonk__sched *s);
/* Find a free executor for a pending index of `queue`. */
bool vonk__offers_anywhere(vonk__sched *s, sched_set *set, sched_numbers *queue,
                           sched_placement *out);

/* queueing.c */

void vonk__queueing_top_up(vonk__sched *s);
void vonk__queueing_rebalance(vonk__sched *s);
void vonk__queueing_on_set_start(vonk__sched *s, sched_set *set);
void vonk__queueing_on_success(sched_set *set, const vonk__metrics *metrics);
/* Does nothing for a task that has started. */
void vonk__queueing_recall(vonk__sched *s, sched_task *task);

/* pools.c and pool_file.c */

vonk_status vonk__pools_create(vonk__sched *s, vonk__span file, vonk_error *err);
vonk_status vonk__pools_read_file(vonk__sched *s, vonk__span file, vonk_error *err);
/* An unknown name makes a pool. */
sched_pool *vonk__pools_named(vonk__sched *s, const char *name);
/* Call after a change to what the set has to launch. */
void vonk__pools_refresh(vonk__sched *s, sched_set *set);
/* The set that deserves the next slot, of those that are not spent in this round. */
sched_set *vonk__pools_next(vonk__sched *s);
void vonk__pools_free(vonk__sched *s);

/* preferences.c */

/* Whether any task of the stage could have a preference. */
bool vonk__preferences_possible(const vonk__sched *s, const sched_stage *stage);
/* Pass each of the task's preferences to vonk__locality_prefer(). Returns false if it has none. */
bool vonk__preferences_find(vonk__sched *s, sched_set *set, uint32_t index);

/* locality.c */

void vonk__locality_open(vonk__sched *s, sched_set *set);
void vonk__locality_close(vonk__sched *s, sched_set *set);
/* File a newly pending index under its preferences. */
void vonk__locality_enqueue(vonk__sched *s, sched_set *set, uint32_t index);
void vonk__locality_prefer(sched_set *set, uint32_t index, sched_host *host, uint32_t executor);
bool vonk__locality_matters(const sched_set *set);
/* Add to each host's tally the pending tasks that prefer it. */
void vonk__locality_tally_hosts(const sched_set *set);
bool vonk__locality_place(vonk__sched *s, sched_set *set, sched_placement *out);
void vonk__locality_end_round(vonk__sched *s);
void vonk__locality_on_executor(vonk__sched *s, const sched_executor *executor);

/* exclusion.c */

void vonk__exclusion_on_failure(vonk__sched *s, sched_set *set, uint32_t index,
                                const sched_executor *executor);
/* Only for a set that has `failures`. */
bool vonk__exclusion_refuses(const vonk__sched *s, const sched_set *set, uint32_t index,
                             const sched_executor *executor);
bool vonk__exclusion_failed_on_host(const sched_set *set, uint32_t index, const sched_host *host);
void vonk__exclusion_on_set_success(vonk__sched *s, const sched_set *set);
void vonk__exclusion_on_fetch_failure(vonk__sched *s, sched_executor *source);
/* After a round: deal with tasks that are barred everywhere. */
void vonk__exclusion_review(vonk__sched *s);
void vonk__exclusion_close(vonk__sched *s, sched_set *set);

/* speculation.c */

void vonk__speculation_open(vonk__sched *s, sched_set *set);
void vonk__speculation_close(vonk__sched *s, sched_set *set);
void vonk__speculation_on_success(vonk__sched *s, const sched_task *task,
                                  const vonk__metrics *metrics);
bool vonk__speculation_waits(const sched_set *set);
bool vonk__speculation_place(vonk__sched *s, sched_set *set, sched_placement *out);

/* barrier.c */

/* Why the job's barrier stages cannot run, or NULL. */
const char *vonk__barrier_refusal(vonk__sched *s, const sched_job *job);
void vonk__barrier_open(vonk__sched *s, sched_set *set);
void vonk__barrier_close(vonk__sched *s, sched_set *set);
/* Whether the cluster is large enough for the set. If not, it has a while to grow. */
bool vonk__barrier_fits(vonk__sched *s, sched_set *set);
void vonk__barrier_on_launch(sched_set *set, const sched_task *task);
void vonk__barrier_on_call(vonk__sched *s, uint64_t id, const char *message);
void vonk__barrier_on_success(vonk__sched *s, const sched_task *task);
/* A task of a live barrier set has ended badly, or its output is lost. */
void vonk__barrier_on_failure(vonk__sched *s, sched_set *set, const char *message,
                              vonk__span detail);

/* liveness.c */

void vonk__liveness_advance(vonk__sched *s, uint64_t now_ms);
void vonk__liveness_heard(vonk__sched *s, sched_executor *executor);
void vonk__liveness_on_heartbeat(vonk__sched *s, uint32_t id, const vonk__task_progress *tasks,
                                 size_t count);
/* After a round: notice that there are tasks and no executor. */
void vonk__liveness_review(vonk__sched *s);

/* allocation.c */

void vonk__allocation_start(vonk__sched *s);
void vonk__allocation_on_load(vonk__sched *s, sched_executor *executor);
void vonk__allocation_review(vonk__sched *s);

static inline void sched_after(vonk__sched *s, sched_timer *timer, uint64_t ms, sched_alarm *fire)
{
    vonk__timers_set(&s->timers, timer, s->now_ms + ms, fire);
}
