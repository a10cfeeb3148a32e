/* The C calls that make RDDs of the driver's records, ranges, files and queries. */
#include "driver/jobs.h"
#include "rdd/files.h"
#include "rdd/operators.h"

static uint32_t partitions_or_default(vonk_context *sc, const vonk_options *options)
{
    return options->partitions > 0 ? options->partitions : vonk_default_parallelism(sc);
}

vonk_rdd *vonk_rdd_parallelize(vonk_context *sc, const vonk_type *declared, const void *records,
                               size_t count, const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("parallelize", options);
    vonk__registry *registry = vonk__context_registry(sc);
    const vonk__type *type;
    vonk_error err;
    if (vonk__type_from(declared, &type, &err) != VONK_OK)
        return vonk__publish(vonk__rdd_failed(registry, origin, &err));
    return vonk__publish(vonk__rdd_collection(registry, origin, type, (vonk__batch){records, count},
                                              partitions_or_default(sc, options), NULL));
}

vonk_rdd *vonk_rdd_range(vonk_context *sc, int64_t start, int64_t end, int64_t step,
                         const vonk_options *options)
{
    return vonk__publish(vonk__rdd_range(vonk__context_registry(sc),
                                         vonk__origin_of("range", options), start, end, step,
                                         partitions_or_default(sc, options)));
}

static vonk_rdd *read_files(vonk_context *sc, const char *name, const char *path,
                            const vonk_options *options, vonk__file_spec spec)
{
    spec.origin = vonk__origin_of(name, options);
    spec.settings = vonk__context_conf(sc);
    uint32_t usual = vonk_default_parallelism(sc) > 1 ? 2 : 1;
    spec.min_partitions = options->partitions > 0 ? options->partitions : usual;
    return vonk__publish(vonk__rdd_files(vonk__context_registry(sc), &spec, path));
}

vonk_rdd *vonk_rdd_text_file(vonk_context *sc, const char *path, const vonk_options *options)
{
    return read_files(sc, "text_file", path, options,
                      (vonk__file_spec){.format = VONK__TEXT_LINES});
}

vonk_rdd *vonk_rdd_whole_text_files(vonk_context *sc, const char *path, const vonk_options *options)
{
    return read_files(sc, "whole_text_files", path, options,
                      (vonk__file_spec){.format = VONK__WHOLE_TEXT});
}

vonk_rdd *vonk_rdd_binary_files(vonk_context *sc, const char *path, const vonk_options *options)
{
    return read_files(sc, "binary_files", path, options,
                      (vonk__file_spec){.format = VONK__WHOLE_BINARY});
}

vonk_rdd *vonk_rdd_binary_records(vonk_context *sc, const char *path, size_t size,
                                  const vonk_options *options)
{
    vonk__file_spec spec = {.format = VONK__FIXED_RECORDS, .record_size = size};
    return read_files(sc, "binary_records", path, options, spec);
}

vonk_rdd *vonk_rdd_object_file(vonk_context *sc, const vonk_type *type, const char *path,
                               const vonk_options *options)
{
    vonk__file_spec spec = {.format = VONK__OBJECTS};
    vonk_error err;
    if (vonk__type_from(type, &spec.type, &err) == VONK_OK)
        return read_files(sc, "object_file", path, options, spec);
    vonk__origin origin = vonk__origin_of("object_file", options);
    return vonk__publish(vonk__rdd_failed(vonk__context_registry(sc), origin, &err));
}

vonk_rdd *vonk_rdd_query(vonk_context *sc, const vonk_type *type, const vonk_query_options *options)
{
    vonk__registry *registry = vonk__context_registry(sc);
    vonk__origin origin = {"query", options->site};
    const vonk__type *row = NULL;
    vonk_error err;
    return vonk__publish(vonk__type_from(type, &row, &err) == VONK_OK
                             ? vonk__rdd_query(registry, origin, row, options)
                             : vonk__rdd_failed(registry, origin, &err));
}
