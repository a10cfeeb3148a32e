/* The C API's sets, numberings and samples, each a short chain of simpler steps. */
#include <math.h>

#include <vonk/derived.h>

#include "driver/distinct.h"
#include "driver/shuffles.h"
#include "rdd/lineage.h"
#include "rdd/picking.h"

vonk_rdd *vonk_rdd_glom(vonk_rdd *rdd, const vonk_options *options)
{
    return vonk__publish(vonk__rdd_glom(rdd, vonk__origin_of("glom", options)));
}

vonk_rdd *vonk_rdd_distinct(vonk_rdd *rdd, const vonk_options *options)
{
    return vonk__publish(vonk__distinct(rdd, "distinct", options));
}

/* Pairs whose keys are the records of `a` that pass a semi or anti join with those of `b`. */
static vonk_rdd *sift(vonk_rdd *a, vonk_rdd *b, vonk__origin origin, vonk__join_kind kind,
                      const vonk_options *options)
{
    if (a->type != b->type) {
        vonk_error err;
        vonk__error_set(&err, VONK_ETYPE, "one RDD holds %s and another %s", a->type->text,
                        b->type->text);
        return vonk__rdd_refuse((vonk_rdd *[]){a, b}, 2, origin, &err);
    }
    a = vonk__rdd_map(a, origin, VONK__ADD_UNIT, NULL, false);
    b = vonk__rdd_map(b, origin, VONK__ADD_UNIT, NULL, false);
    return vonk__join_by_key(a, b, origin.name, kind, options);
}

vonk_rdd *vonk_rdd_intersection(vonk_rdd *a, vonk_rdd *b, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("intersection", options);
    /* With no options, the join's partitioning is kept. */
    vonk_rdd *common = vonk__combine_by_key(sift(a, b, origin, VONK__SEMI_JOIN, options),
                                            origin.name, &(vonk__fold_functions){.add = vonk_sum},
                                            &(vonk_options){origin.site});
    return vonk__publish(vonk__rdd_map(common, origin, VONK__TAKE_KEY, NULL, false));
}

vonk_rdd *vonk_rdd_subtract(vonk_rdd *a, vonk_rdd *b, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("subtract", options);
    return vonk__publish(vonk__rdd_map(sift(a, b, origin, VONK__ANTI_JOIN, options), origin,
                                       VONK__TAKE_KEY, NULL, false));
}

vonk_rdd *vonk_rdd_zip_with_index(vonk_rdd *rdd, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("zip_with_index", options);
    uint64_t total, *starts = vonk__alloc(rdd->partitions, sizeof *starts);
    vonk_error err;
    vonk_status status = rdd->partitions > 1
                             ? vonk__count(rdd, origin, vonk__size_sink, &total, starts, &err)
                             : VONK_OK;
    rdd = status == VONK_OK ? vonk__rdd_number(rdd, origin, (vonk__numbering){starts, .step = 1})
                            : vonk__rdd_refuse(&rdd, 1, origin, &err);
    free(starts);
    return vonk__publish(rdd);
}

vonk_rdd *vonk_rdd_zip_with_unique_id(vonk_rdd *rdd, const vonk_options *options)
{
    return vonk__publish(vonk__rdd_number(rdd, vonk__origin_of("zip_with_unique_id", options),
                                          (vonk__numbering){.first_step = 1, rdd->partitions}));
}

vonk_rdd *vonk_rdd_sample(vonk_rdd *rdd, bool with_replacement, double fraction, uint64_t seed,
                          const vonk_options *options)
{
    return vonk__publish(vonk__rdd_sample(rdd, vonk__origin_of("sample", options),
                                          &(vonk__sampling){with_replacement, seed, 0, fraction}));
}

vonk_rdd *vonk_rdd_sample_by_key(vonk_rdd *pairs, bool with_replacement, const vonk_type *type,
                                 const void *fractions, size_t count, uint64_t seed,
                                 const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("sample_by_key", options);
    vonk__sampling how = {with_replacement, seed, .fractions = {fractions, count}};
    vonk_error err;
    if (vonk__type_from(type, &how.by_key, &err) != VONK_OK)
        return vonk__publish(vonk__rdd_refuse(&pairs, 1, origin, &err));
    return vonk__publish(vonk__rdd_sample(pairs, origin, &how));
}

void vonk_rdd_random_split(vonk_rdd *rdd, const double *weights, size_t count, uint64_t seed,
                           vonk_rdd **parts, const vonk_options *options)
{
    static const vonk_error refusal = {
        VONK_EINVAL, "the weights must be finite and not negative, and one must be above 0"};
    vonk__origin origin = vonk__origin_of("random_split", options);
    double total = 0, so_far = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i] >= 0 ? weights[i] : NAN;
    for (size_t i = 0; i < count; i++) {
        vonk__sampling how = {false, seed, so_far / total};
        so_far += weights[i];
        how.to = so_far / total;
        parts[i] = vonk__publish(total > 0 && isfinite(total)
                                     ? vonk__rdd_sample(rdd, origin, &how)
                                     : vonk__rdd_refuse(&rdd, 1, origin, &refusal));
    }
}

vonk_rdd *vonk_local_checkpoint(vonk_rdd *rdd)
{
    /* It fails only for an RDD that already carries an error. */
    (void)vonk__rdd_local_checkpoint(rdd, NULL);
    return rdd;
}

char *vonk_lineage(vonk_rdd *rdd)
{
    return vonk__lineage_text(rdd);
}
