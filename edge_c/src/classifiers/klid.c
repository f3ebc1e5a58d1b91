/* KDE-KLID: the exact divergences for training, and the splines that classify. */
#include "rotorwatch/klid.h"

#include "classifiers/klid_steps.h"
#include "numeric.h"
#include "rotorwatch/status.h"

/* Bounds on a table's numbers, so that sums and ratios of them stay finite. */
#define LARGEST_SCORE 1e30F
#define MAX_GAIN 1e12F
#define LEAST_KLID_LIMIT 1e-12F
/* log(1 + exp(-x)) is 0 in float32 from here on. */
#define SOFTPLUS_REACH 20.0F

static float bandwidth_of(const float *values, size_t count, const rw_klid_rule *rule) {
    float mean = 0;
    float squares = 0;
    for (size_t i = 0; i < count; i++) {
        mean += values[i] - values[0];
    }
    mean = values[0] + mean / (float)count;
    for (size_t i = 0; i < count; i++) {
        squares += (values[i] - mean) * (values[i] - mean);
    }
    const float deviation = count > 1 ? rw_sqrt(squares / (float)(count - 1)) : 0;
    return rw_max(rw_kde_bandwidth(deviation, count), rule->min_bandwidth);
}

static inline float log_of_sum(float log_a, float log_b) {
    const float apart = rw_min(rw_abs(log_a - log_b), SOFTPLUS_REACH);
    return rw_max(log_a, log_b) + rw_log(1 + rw_exp(-apart));
}

float rw_klid_density(const float *values, size_t count, const rw_klid_rule *rule,
                      const rw_grid *grid, float *log_density) {
    const float bandwidth = bandwidth_of(values, count, rule);
    rw_kde_log_density(values, count, bandwidth, grid, log_density);
    if (rule->background > 0) {
        const size_t points = grid->points;
        const float log_keep = rw_log(1 - rule->background);
        const float log_even = rw_log(rule->background / (float)points);
        for (size_t g = 0; g < points; g++) {
            log_density[g] = log_of_sum(log_density[g] + log_keep, log_even);
        }
    }
    return bandwidth;
}

void rw_klid_disturb(const float *log_density, float bandwidth, float share, const rw_grid *grid,
                     const float *probes, size_t probe_count, float *work, float *divergences) {
    rw_disturb(log_density, bandwidth, share, grid, probes, probe_count, work, divergences);
}

size_t rw_klid_work_floats(size_t count, const rw_grid *grid) {
    return (1 + PROBES) * (size_t)grid->points + count + 1;
}

void rw_klid_exact(const float *values, size_t count, const rw_klid_rule *rule, const rw_grid *grid,
                   const float *probes, size_t probe_count, float *work, float *divergences) {
    float *before = work;
    const float bandwidth = rw_klid_density(values, count, rule, grid, before);
    if (rule->added_share > 0) {
        rw_klid_disturb(before, bandwidth, rule->added_share, grid, probes, probe_count, work,
                        divergences);
        return;
    }
    float *after = before + grid->points;
    float *joined = after + grid->points;
    rw_copy(joined, values, count * sizeof *values);
    for (size_t i = 0; i < probe_count; i++) {
        joined[count] = probes[i];
        rw_klid_density(joined, count + 1, rule, grid, after);
        divergences[i] = rw_symmetric_kl(before, after, grid->points);
    }
}

int rw_klid_load(rw_klid *out, rw_reader *payload, uint32_t inputs, uint32_t classes) {
    const uint32_t *knots = rw_read(payload, 1, sizeof *knots);
    if (knots == NULL || *knots < RW_KLID_MIN_KNOTS || *knots > RW_KLID_MAX_KNOTS || classes < 1 ||
        classes > RW_MAX_CLASSES) {
        return RW_ERR_TABLE_CONTENT;
    }
    *out = (rw_klid){.inputs = inputs, .classes = classes, .knots = *knots};
    out->limits = rw_read_floats(payload, classes, LEAST_KLID_LIMIT, LARGEST_SCORE);
    out->axes = rw_read(payload, inputs, sizeof *out->axes);
    out->roots = rw_read(payload, inputs, (size_t)*knots * classes);
    if (!rw_reader_finished(payload)) {
        return RW_ERR_TABLE_CONTENT;
    }
    for (const rw_klid_axis *axis = out->axes; axis < out->axes + inputs; axis++) {
        if (!rw_is_finite(axis->start) || !rw_within(axis->spans_per_unit, 0, FLT_MAX) ||
            !rw_within(axis->gain, 0, MAX_GAIN)) {
            return RW_ERR_TABLE_CONTENT;
        }
    }
    return RW_OK;
}

void rw_klid_scores(const rw_klid *klid, const float *x, float *restrict scores) {
    const size_t classes = klid->classes;
    const int32_t spans = (int32_t)klid->knots - 3;
    for (size_t c = 0; c < classes; c++) {
        scores[c] = 0;
    }
    for (size_t j = 0; j < klid->inputs; j++) {
        const rw_spline_place at = rw_spline_place_of(&klid->axes[j], spans, x[j]);
        const uint8_t *k = klid->roots + (j * klid->knots + (size_t)at.span) * classes;
        for (size_t c = 0; c < classes; c++) {
            scores[c] += at.weights[0] * rw_spline_coefficient(k[c]) +
                         at.weights[1] * rw_spline_coefficient(k[c + classes]) +
                         at.weights[2] * rw_spline_coefficient(k[c + 2 * classes]) +
                         at.weights[3] * rw_spline_coefficient(k[c + 3 * classes]);
        }
    }
}

void rw_klid_classify(const rw_klid *klid, const float *x, rw_verdict *out) {
    float scores[RW_MAX_CLASSES] = {0};
    rw_klid_scores(klid, x, scores);
    rw_choose_cheapest(scores, klid->classes, out);
    out->novelty_score =
        rw_clamp(scores[out->closest] / klid->limits[out->closest], 0, LARGEST_SCORE);
    out->familiar = out->novelty_score <= 1;
}
