#include "rotorwatch/klid.h"

#include "numeric.h"
#include "rotorwatch/status.h"

/* Bounds on a table's numbers, so that sums and ratios of them stay finite. */
#define LARGEST 1e30F
#define MAX_GAIN 1e12F
#define MIN_LIMIT 1e-12F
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

/* Turns `log_added` into the logarithm of (1 - share) * before + share * added. */
static void mix(const float *restrict log_before, float *restrict log_added, size_t points,
                float share) {
    const float log_keep = rw_log(1 - share);
    const float log_share = rw_log(share);
    for (size_t g = 0; g < points; g++) {
        const float kept = log_before[g] + log_keep;
        const float added = log_added[g] + log_share;
        const float apart = rw_min(rw_abs(kept - added), SOFTPLUS_REACH);
        log_added[g] = rw_max(kept, added) + rw_log(1 + rw_exp(-apart));
    }
}

size_t rw_klid_work_floats(size_t count, const rw_grid *grid) {
    return 2 * (size_t)grid->points + count + 1;
}

void rw_klid_exact(const float *values, size_t count, const rw_klid_rule *rule, const rw_grid *grid,
                   const float *probes, size_t probe_count, float *work, float *divergences) {
    float *before = work;
    float *after = before + grid->points;
    float *joined = after + grid->points;
    const float bandwidth = bandwidth_of(values, count, rule);
    rw_kde_log_density(values, count, bandwidth, grid, before);
    rw_copy(joined, values, count * sizeof *values);
    for (size_t i = 0; i < probe_count; i++) {
        if (rule->added_share > 0) {
            rw_kde_log_density(&probes[i], 1, bandwidth, grid, after);
            mix(before, after, grid->points, rule->added_share);
        } else {
            joined[count] = probes[i];
            rw_kde_log_density(joined, count + 1, bandwidth_of(joined, count + 1, rule), grid,
                               after);
        }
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
    out->limits = rw_read_floats(payload, classes, MIN_LIMIT, LARGEST);
    out->axes = rw_read(payload, inputs, sizeof *out->axes);
    out->coefficients = rw_read(payload, inputs, *knots * classes * sizeof(int16_t));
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
    const uint32_t spans = klid->knots - 3;
    for (size_t c = 0; c < classes; c++) {
        scores[c] = 0;
    }
    for (size_t j = 0; j < klid->inputs; j++) {
        const rw_klid_axis *axis = &klid->axes[j];
        const float at = rw_clamp((x[j] - axis->start) * axis->spans_per_unit, 0, (float)spans);
        const uint32_t span = (uint32_t)at < spans ? (uint32_t)at : spans - 1;
        const float t = at - (float)span;
        const float s = 1 - t;
        const float gain = axis->gain * (1.0F / 6);
        const float w0 = gain * s * s * s;
        const float w1 = gain * (4 + t * t * (3 * t - 6));
        const float w2 = gain * (4 + s * s * (3 * s - 6));
        const float w3 = gain * t * t * t;
        const int16_t *k = klid->coefficients + (j * klid->knots + span) * classes;
        for (size_t c = 0; c < classes; c++) {
            scores[c] += w0 * (float)k[c] + w1 * (float)k[c + classes] +
                         w2 * (float)k[c + 2 * classes] + w3 * (float)k[c + 3 * classes];
        }
    }
}

void rw_klid_classify(const rw_klid *klid, const float *x, rw_verdict *out) {
    float scores[RW_MAX_CLASSES] = {0};
    rw_klid_scores(klid, x, scores);
    uint32_t closest = 0;
    float runner_up = FLT_MAX;
    for (uint32_t c = 1; c < klid->classes; c++) {
        runner_up = rw_min(runner_up, rw_max(scores[c], scores[closest]));
        closest = scores[c] < scores[closest] ? c : closest;
    }
    out->closest = closest;
    out->strangeness = rw_clamp(scores[closest] / klid->limits[closest], 0, LARGEST);
    out->familiar = out->strangeness <= 1;
    out->margin = klid->classes > 1 ? runner_up - scores[closest] : 0;
}
