#include "driver/action.h"

#include "data/frame.h"
#include "rdd/snapshot.h"

/* When take needs more partitions, it tries up to this many times those it has tried. */
enum { TAKE_GROWTH = 4 };

vonk_status vonk__action_start(vonk__action *action, vonk_rdd *rdd, const vonk__action_spec *spec,
                               vonk_error *err)
{
    *action = (vonk__action){0};
    vonk_status status = vonk__rdd_check(rdd, err);
    if (status != VONK_OK) return vonk__discard(rdd), status;
    action->graph = vonk__snapshot(rdd, spec->sink);
    action->result_count = spec->partitions != NULL ? spec->partition_count : rdd->partitions;
    vonk__job_spec job = {action->graph,     spec->partitions,  spec->partition_count,
                          spec->origin.name, spec->origin.site, spec->on_result,
                          spec->user};
    return vonk__job_submit(rdd->handle.registry->sc, &job, &action->job, err);
}

static vonk_status save_checkpoint(vonk_rdd *rdd, vonk_error *err)
{
    pthread_mutex_lock(&rdd->handle.registry->lock);
    __typeof__(rdd->save) save = rdd->save;
    rdd->save = NULL;
    pthread_mutex_unlock(&rdd->handle.registry->lock);
    if (save == NULL) return VONK_OK;
    vonk_rdd *stand_in;
    vonk_status status = save(rdd, &stand_in, err);
    if (status == VONK_OK) vonk__rdd_replace(rdd, stand_in);
    if (status != VONK_ECANCELED) return status;
    /* Nothing is wrong with the checkpoint, so the next job saves it. */
    pthread_mutex_lock(&rdd->handle.registry->lock);
    rdd->save = save;
    pthread_mutex_unlock(&rdd->handle.registry->lock);
    return status;
}

vonk_status vonk__action_wait(vonk__action *action, int64_t timeout_ms, vonk_error *err)
{
    VONK__TRY(vonk__job_wait(action->job, timeout_ms, err));
    for (uint32_t node = 0; node < action->graph->node_count; node++)
        VONK__TRY(save_checkpoint(vonk__snapshot_rdd(action->graph, node), err));
    return VONK_OK;
}

vonk_status vonk__action_run(vonk__action *action, vonk_rdd *rdd, const vonk__action_spec *spec,
                             vonk_error *err)
{
    VONK__TRY(vonk__action_start(action, rdd, spec, err));
    return vonk__action_wait(action, -1, err);
}

void vonk__action_free(vonk__action *action)
{
    /* The graph goes first: its RDDs need the context, which the job keeps alive. */
    vonk__graph_release(action->graph);
    if (action->job != NULL) vonk__job_free(action->job);
    *action = (vonk__action){0};
}

vonk_status vonk__action_rows(const vonk__action *action, vonk__rows *rows, vonk_error *err)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < action->result_count; i++)
        count += vonk__frames_count(vonk__job_result(action->job, i));
    if (count > 0) VONK__TRY(vonk__rows_reserve(rows, count, err));
    for (uint32_t i = 0; i < action->result_count; i++)
        VONK__TRY(vonk__rows_add_frames(rows, vonk__job_result(action->job, i), err));
    return VONK_OK;
}

vonk_status vonk__add_results(vonk_rdd *rdd, const vonk__action_spec *spec, vonk__rows *rows,
                              vonk_error *err)
{
    vonk__action action;
    vonk_status status = vonk__action_run(&action, rdd, spec, err);
    if (status == VONK_OK) status = vonk__action_rows(&action, rows, err);
    vonk__action_free(&action);
    return status;
}

vonk_status vonk__collect(vonk_rdd *rdd, vonk__origin origin, vonk__rows *rows, vonk_error *err)
{
    *rows = (vonk__rows){rdd->type};
    return vonk__add_results(rdd, &(vonk__action_spec){origin, {vonk__records_sink}}, rows, err);
}

static vonk_status take_from(vonk_rdd *rdd, vonk__origin origin, uint32_t first, uint32_t count,
                             size_t most, vonk__rows *rows, vonk_error *err)
{
    uint32_t *partitions = vonk__alloc(count, sizeof *partitions);
    for (uint32_t i = 0; i < count; i++)
        partitions[i] = first + i;
    vonk__buf params = {0};
    vonk__put_uint(&params, most);
    vonk__action_spec spec = {
        origin, {vonk__records_sink, vonk__buf_span(&params)}, partitions, count};
    vonk_status status = vonk__add_results(rdd, &spec, rows, err);
    vonk__buf_free(&params);
    free(partitions);
    return status;
}

/* How many more partitions should give `most` records, when `tried` of them gave `found`. */
static uint64_t partitions_to_try(uint32_t tried, size_t found, size_t most)
{
    double ample = found == 0 ? (double)tried * TAKE_GROWTH
                              : 1.5 * (double)(most - found) * tried / (double)found;
    return (uint64_t)VONK__MAX(VONK__MIN(ample, (double)tried * TAKE_GROWTH), 1);
}

vonk_status vonk__take(vonk_rdd *rdd, vonk__origin origin, size_t most, vonk__rows *rows,
                       vonk_error *err)
{
    *rows = (vonk__rows){rdd->type};
    vonk__retain(rdd);
    vonk_error failure;
    vonk_status status = vonk__rdd_check(rdd, &failure);
    uint64_t widest = UINT32_MAX;
    for (uint32_t tried = 0; status == VONK_OK && tried < rdd->partitions && rows->count < most;) {
        uint64_t count = VONK__MIN(partitions_to_try(tried, rows->count, most), widest);
        count = VONK__MIN(count, rdd->partitions - tried);
        status = take_from(rdd, origin, tried, (uint32_t)count, most - rows->count, rows, &failure);
        if (status == VONK_OK) tried += (uint32_t)count;
        if (status != VONK_ETASK || count == 1) continue;
        /* The failure may lie beyond the last record wanted, so narrow down on it. */
        widest = count / 2;
        status = VONK_OK;
    }
    if (rows->count > most) {
        vonk__column all = vonk__rows_column(rows);
        vonk__drop(rows->type, (vonk__column){vonk__cell(all, most), all.stride, all.count - most});
        rows->count = most;
    }
    vonk__release(rdd);
    return status == VONK_OK ? VONK_OK : vonk__fail(err, status, "%s", failure.message);
}

vonk_status vonk__count(vonk_rdd *rdd, vonk__origin origin, const vonk__op *sink, uint64_t *total,
                        uint64_t *starts, vonk_error *err)
{
    vonk__action action;
    vonk_status status = vonk__action_run(&action, rdd, &(vonk__action_spec){origin, {sink}}, err);
    *total = 0;
    for (uint32_t i = 0; status == VONK_OK && i < action.result_count; i++) {
        vonk__reader result = vonk__reader_of(vonk__job_result(action.job, i));
        if (starts != NULL) starts[i] = *total;
        *total += vonk__get_uint(&result);
    }
    vonk__action_free(&action);
    return status;
}
