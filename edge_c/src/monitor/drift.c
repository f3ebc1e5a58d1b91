/* The KLID between a window of scores and a baseline's.
 * It adds little to the other indicators: without it no alarm moves on the public runs. What only
 * it sees is a rise of about 12 dB in every fourth snapshot. */
#include "rotorwatch/drift.h"

#include "numeric.h"
#include "rotorwatch/kde.h"

/* Silverman's bandwidth for 32 standardised scores; a narrower kernel would resolve only noise. */
#define MIN_BANDWIDTH 0.5F
/* A sum over points this many bandwidths apart integrates a Gaussian to better than 1e-4. */
#define GRID_STEP 1.25F
/* Beyond this many bandwidths from every score, neither density has mass worth counting. */
#define GRID_MARGIN 3.0F
/* The baseline's references are a sample, and miss its rarest states. */
#define LIMIT_MARGIN 1.5F
/* The index of a shift by one standard deviation in every component of a constant baseline. */
#define LEAST_INDEX_LIMIT 2.0F

enum { MAX_GRID_POINTS = 32 };

/* Both densities take the baseline's bandwidth: the window's own would shrink on a quiet stretch
 * and report that as a change. */
float rw_drift_divergence(const float *scores, uint32_t count, const float *window,
                          uint32_t length) {
    float sum = 0;
    float squares = 0;
    float low = scores[0];
    float high = low;
    for (uint32_t i = 0; i < count + length; i++) {
        const float score = i < count ? scores[i] : window[i - count];
        low = rw_min(low, score);
        high = rw_max(high, score);
        if (i < count) {
            sum += score;
            squares += score * score;
        }
    }
    const float mean = sum / (float)count;
    const float deviation = rw_sqrt(rw_at_least_0(squares / (float)count - mean * mean));
    const float bandwidth = rw_max(rw_kde_bandwidth(deviation, count), MIN_BANDWIDTH);
    const float span = high - low + 2 * GRID_MARGIN * bandwidth;
    const uint32_t steps =
        (uint32_t)rw_clamp(span / (GRID_STEP * bandwidth), 1, MAX_GRID_POINTS - 2);
    const rw_grid grid = {low - GRID_MARGIN * bandwidth, span / (float)(steps + 1), steps + 2};
    float baseline[MAX_GRID_POINTS];
    float recent[MAX_GRID_POINTS];
    rw_kde_log_density(scores, count, bandwidth, &grid, baseline);
    rw_kde_log_density(window, length, bandwidth, &grid, recent);
    return rw_symmetric_kl(baseline, recent, grid.points);
}

static float weighted_index(const rw_drift_reference *reference, const float *window,
                            uint32_t length, uint32_t stride) {
    float index = 0;
    for (uint32_t j = 0; j < reference->components; j++) {
        if (reference->weights[j] > 0) {
            const float *scores = reference->scores + j * reference->count;
            index += reference->weights[j] *
                     rw_drift_divergence(scores, reference->count, window + j * stride, length);
        }
    }
    return index;
}

float rw_drift_index(const rw_drift_reference *reference, const float *window, uint32_t count) {
    return weighted_index(reference, window, count, count);
}

float rw_drift_limit(const rw_drift_reference *reference) {
    uint32_t farthest = 0;
    float longest = 0;
    for (uint32_t i = 0; i < reference->count; i++) {
        float distance = 0;
        for (uint32_t j = 0; j < reference->components; j++) {
            const float score = reference->scores[j * reference->count + i];
            distance += reference->weights[j] * score * score;
        }
        if (distance > longest) {
            longest = distance;
            farthest = i;
        }
    }
    const float dwelling =
        weighted_index(reference, reference->scores + farthest, 1, reference->count);
    return rw_max(LIMIT_MARGIN * dwelling, LEAST_INDEX_LIMIT);
}

bool rw_drift_is_changed(float index, float limit, bool was_changed) {
    return index > (was_changed ? limit / LIMIT_MARGIN : limit);
}
