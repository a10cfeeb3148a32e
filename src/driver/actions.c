/* The C API's basic actions. */
#include <vonk/actions.h>

#include "driver/answers.h"

vonk_status vonk_rdd_count(vonk_rdd *rdd, uint64_t *count, const vonk_options *options)
{
    return vonk__count(rdd, vonk__origin_of("count", options), vonk__count_sink, count, NULL,
                       vonk__last_error());
}

vonk_status vonk_rdd_collect(vonk_rdd *rdd, const vonk_type *type, const void **records,
                             size_t *count, const vonk_options *options)
{
    return vonk__give_all(rdd, vonk__origin_of("collect", options), type, records, count);
}

vonk_status vonk_rdd_take(vonk_rdd *rdd, size_t most, const vonk_type *type, const void **records,
                          size_t *count, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("take", options);
    vonk__rows rows = {0};
    vonk_status status = vonk__expect_type(rdd, origin, rdd->type, type);
    if (status == VONK_OK) status = vonk__take(rdd, origin, most, &rows, vonk__last_error());
    return vonk__give_records(rdd->handle.registry, status, &rows, records, count);
}

vonk_status vonk_rdd_first(vonk_rdd *rdd, const vonk_type *type, void *record,
                           const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("first", options);
    vonk__rows rows = {0};
    vonk_status status = vonk__expect_type(rdd, origin, rdd->type, type);
    if (status == VONK_OK) status = vonk__take(rdd, origin, 1, &rows, vonk__last_error());
    return vonk__give_record(rdd->handle.registry, origin, status, &rows, type, record);
}

vonk_status vonk_rdd_reduce(vonk_rdd *rdd, const vonk_fn *fn, const vonk_type *type, void *record,
                            const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("reduce", options);
    vonk__rows rows = {0};
    vonk_status status = vonk__expect_type(rdd, origin, rdd->type, type);
    if (status == VONK_OK)
        status = vonk__fold_all(rdd, origin, &(vonk__fold_functions){.add = fn}, rdd->type, false,
                                &rows);
    return vonk__give_record(rdd->handle.registry, origin, status, &rows, type, record);
}
