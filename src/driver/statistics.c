/* Statistics and histograms of numbers. A task sends a summary of its partition, and the driver
 * merges the summaries in order. Squared deviations are summed about each batch's own mean and then
 * shifted (Chan, Golub and LeVeque), so a large mean costs the variance no digits. */
#include <math.h>

#include <vonk/queries.h>

#include "driver/answers.h"

typedef struct moments {
    uint64_t count;
    double sum, mean, squares, min, max;
} moments;

static const moments NO_MOMENTS = {.min = INFINITY, .max = -INFINITY};

static bool is_number(const vonk__type *type)
{
    return type->kind > VONK_KIND_BOOL && type->kind <= VONK_KIND_FLOAT;
}

/* The batch as doubles: itself, or widened into `room`. */
static const double *doubles_of(const vonk__type *type, vonk__batch batch, double *room)
{
    if (vonk__is_double(type)) return batch.records;
    bool is_int64 = type->kind == VONK_KIND_INT && type->size == sizeof(int64_t);
    for (size_t i = 0; i < batch.count; i++)
        room[i] = is_int64 ? (double)((const int64_t *)batch.records)[i]
                           : vonk__load_double(type, vonk__cell(vonk__records_in(type, batch), i));
    return room;
}

static void merge_moments(moments *all, moments more)
{
    if (more.count == 0) return;
    double before = (double)all->count, added = (double)more.count, shift = more.mean - all->mean;
    all->count += more.count;
    all->sum += more.sum;
    all->mean = isfinite(shift) ? all->mean + shift * (added / (before + added))
                                : all->mean / 2 + more.mean / 2;
    all->squares +=
        more.squares + (before > 0 ? shift * shift * before * added / (before + added) : 0);
    all->min = isnan(more.min) || more.min < all->min ? more.min : all->min;
    all->max = isnan(more.max) || more.max > all->max ? more.max : all->max;
}

static moments moments_of(const double *numbers, size_t count)
{
    moments m = NO_MOMENTS;
    bool has_nan = false;
    for (size_t i = 0; i < count; i++) {
        m.sum += numbers[i];
        m.min = numbers[i] < m.min ? numbers[i] : m.min;
        m.max = numbers[i] > m.max ? numbers[i] : m.max;
        has_nan |= isnan(numbers[i]) != 0;
    }
    m.count = count;
    /* Rounding must not give equal numbers a variance. */
    m.mean = m.min == m.max && !has_nan ? m.min : m.sum / (double)count;
    for (size_t i = 0; i < count; i++)
        m.squares += (numbers[i] - m.mean) * (numbers[i] - m.mean);
    if (has_nan) m.min = m.max = NAN;
    return m;
}

static vonk_status send_moments(vonk__opening *at, vonk__stream *input, vonk_error *err)
{
    if (!is_number(input->type)) return vonk__bad_plan(err);
    moments all = NO_MOMENTS;
    for (vonk__batch batch;;) {
        VONK__TRY(vonk__pull(input, &batch, err));
        if (batch.count == 0) break;
        double room[VONK__BATCH];
        merge_moments(&all, moments_of(doubles_of(input->type, batch, room), batch.count));
    }
    vonk__buf_append(&at->run->task->result, &all, sizeof all);
    return VONK_OK;
}

VONK__OPERATOR(moments_op, "moments", .consume = send_moments);

/* Free the action whatever this returns. */
static vonk_status run_on_numbers(vonk__action *action, vonk_rdd *rdd, vonk__origin origin,
                                  vonk__recipe sink)
{
    if (!is_number(rdd->type)) {
        vonk_error err;
        vonk__error_set(&err, VONK_ETYPE, "it needs numbers, but the RDD holds %s",
                        rdd->type->text);
        rdd = vonk__rdd_refuse(&rdd, 1, origin, &err);
    }
    return vonk__action_run(action, rdd, &(vonk__action_spec){origin, sink}, vonk__last_error());
}

static vonk_status find_moments(vonk_rdd *rdd, vonk__origin origin, moments *all)
{
    vonk__action action;
    vonk_status status = run_on_numbers(&action, rdd, origin, (vonk__recipe){&moments_op});
    *all = NO_MOMENTS;
    for (uint32_t i = 0; status == VONK_OK && i < action.result_count; i++) {
        vonk__span result = vonk__job_result(action.job, i);
        VONK__ASSERT(result.size == sizeof *all);
        merge_moments(all, *(const moments *)(const void *)result.data);
    }
    vonk__action_free(&action);
    return status;
}

vonk_status vonk_rdd_stats(vonk_rdd *rdd, vonk_statistics *statistics, const vonk_options *options)
{
    moments m;
    *statistics = (vonk_statistics){0};
    VONK__TRY(find_moments(rdd, vonk__origin_of("stats", options), &m));
    double variance = m.count > 0 ? m.squares / (double)m.count : NAN;
    double of_sample = m.count > 1 ? m.squares / (double)(m.count - 1) : NAN;
    *statistics = (vonk_statistics){m.count,        m.sum,     m.count > 0 ? m.mean : NAN,
                                    m.min,          m.max,     variance,
                                    sqrt(variance), of_sample, sqrt(of_sample)};
    return VONK_OK;
}

typedef struct histogram {
    const vonk__type *type;
    double *edges;
    size_t buckets;
    uint64_t *counts;
} histogram;

/* The last bucket that starts at or before `number`, which lies within the edges. */
static size_t bucket_of(const histogram *self, double number, double buckets_per_unit)
{
    /* Edges are usually even, and then this guess is nearly always right. */
    double guess = (number - self->edges[0]) * buckets_per_unit;
    size_t low = guess >= 0 && guess < (double)self->buckets ? (size_t)guess : 0;
    if (self->edges[low] <= number && number < self->edges[low + 1]) return low;
    low = 0;
    for (size_t left = self->buckets; left > 1; left -= left / 2)
        low += self->edges[low + left / 2] <= number ? left / 2 : 0;
    return low;
}

static vonk_status count_into_buckets(void *user, vonk__batch batch, vonk_error *err)
{
    (void)err;
    const histogram self = *(histogram *)user;
    double room[VONK__BATCH], first = self.edges[0], last = self.edges[self.buckets];
    double buckets_per_unit = last > first ? (double)self.buckets / (last - first) : 0;
    const double *numbers = doubles_of(self.type, batch, room);
    for (size_t i = 0; i < batch.count; i++)
        if (numbers[i] >= first && numbers[i] <= last)
            self.counts[bucket_of(&self, numbers[i], buckets_per_unit)]++;
    return VONK_OK;
}

/* Its parameters are the edges, as they lie in memory. */
static vonk_status send_histogram(vonk__opening *at, vonk__stream *input, vonk_error *err)
{
    if (!is_number(input->type) || at->params.left < 2 * sizeof(double)) return vonk__bad_plan(err);
    histogram self = {input->type, vonk__memdup(at->params.at, at->params.left),
                      at->params.left / sizeof(double) - 1};
    self.counts = vonk__alloc(self.buckets, sizeof *self.counts);
    vonk_status status = vonk__drain(input, count_into_buckets, &self, err);
    for (size_t i = 0; status == VONK_OK && i < self.buckets; i++)
        vonk__put_uint(&at->run->task->result, self.counts[i]);
    free(self.edges);
    free(self.counts);
    return status;
}

VONK__OPERATOR(histogram_op, "histogram", .consume = send_histogram);

static vonk_status refuse(vonk__origin origin, vonk_status status, const char *why)
{
    return vonk__fail(vonk__last_error(), status, "%s at %s: %s", origin.name, origin.site, why);
}

vonk_status vonk_rdd_histogram(vonk_rdd *rdd, const double *edges, size_t buckets, uint64_t *counts,
                               const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("histogram", options);
    if (buckets == 0) return refuse(origin, VONK_EINVAL, "it needs a bucket or more");
    memset(counts, 0, buckets * sizeof *counts);
    for (size_t i = 0; i < buckets; i++)
        if (!(edges[i] <= edges[i + 1]))
            return refuse(origin, VONK_EINVAL, "the edges must be in ascending order, with no NaN");
    vonk__span params = {(const uint8_t *)edges, (buckets + 1) * sizeof *edges};
    vonk__action action;
    vonk_status status =
        run_on_numbers(&action, rdd, origin, (vonk__recipe){&histogram_op, params});
    for (uint32_t p = 0; status == VONK_OK && p < action.result_count; p++) {
        vonk__reader result = vonk__reader_of(vonk__job_result(action.job, p));
        for (size_t i = 0; i < buckets; i++)
            counts[i] += vonk__get_uint(&result);
    }
    vonk__action_free(&action);
    return status;
}

vonk_status vonk_rdd_even_histogram(vonk_rdd *rdd, double *edges, size_t buckets, uint64_t *counts,
                                    const vonk_options *options)
{
    vonk__origin origin = vonk__origin_of("histogram", options);
    if (buckets == 0) return refuse(origin, VONK_EINVAL, "it needs a bucket or more");
    memset(edges, 0, (buckets + 1) * sizeof *edges);
    memset(counts, 0, buckets * sizeof *counts);
    moments m;
    VONK__TRY(find_moments(rdd, origin, &m));
    if (m.count == 0) return refuse(origin, VONK_EEMPTY, "the RDD has no records");
    if (!isfinite(m.min) || !isfinite(m.max))
        return refuse(origin, VONK_EINVAL,
                      "even buckets cannot span infinity or NaN; give the edges");
    for (size_t i = 0; i < buckets; i++) /* In long double, the span cannot overflow. */
        edges[i] = (double)(m.min + ((long double)m.max - m.min) * i / buckets);
    edges[buckets] = m.max;
    return vonk_rdd_histogram(rdd, edges, buckets, counts, options);
}
