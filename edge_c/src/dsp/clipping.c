/* The tests for clipping, with the sensor's range known and unknown. */
#include "rotorwatch/clipping.h"

#include "dsp/vector.h"

enum {
    /* An end of the range holds more than this many times the samples of the next value. The crest
     * of a rounded sine holds at most 2.4 times as many. */
    PILE_UP = 3,
    /* Rounded noise piles up by chance in fours, but hardly ever in eights. */
    FEWEST_CLIPPED = 8,
    /* A signal that spans fewer steps of the converter piles up by rounding alone. */
    FEWEST_STEPS = 4,
    /* Samples that are passed over together if none is extreme. */
    RUN = 32
};

static void tally(rw_extreme *side, float x) {
    if (side->counts[0] == 0 || x > side->values[0]) {
        *side = (rw_extreme){{x, side->values[0]}, {1, side->counts[0]}};
    } else if (x == side->values[0]) {
        side->counts[0]++;
    } else if (side->counts[1] == 0 || x > side->values[1]) {
        side->values[1] = x;
        side->counts[1] = 1;
    } else if (x == side->values[1]) {
        side->counts[1]++;
    }
}

/* Whether RUN samples all lie inside the values that are kept, as nearly all runs do. */
static bool is_inside(const rw_clipping *clipping, const float *x) {
    const float high = clipping->high.values[1];
    const float low = -clipping->low.values[1];
    const float middle = 0.5F * (high + low);
    rw_vec furthest = rw_splat(0);
    RW_UNROLL(32)
    for (int i = 0; i < RUN; i += RW_LANES) {
        furthest = rw_vec_max(furthest, rw_vec_abs(rw_load(x + i) - middle));
    }
    return clipping->high.counts[1] > 0 &&
           rw_max_lanes(furthest) < rw_min(high - middle, middle - low);
}

RW_INLINE_IN_ONE_FILE void rw_clipping_push(rw_clipping *clipping, const float *x, size_t count) {
    for (size_t first = 0; first < count; first += RUN) {
        const bool whole = count - first >= RUN;
        if (!RW_PLAIN_KERNELS && whole && is_inside(clipping, x + first)) {
            continue;
        }
        for (size_t i = first; i < (whole ? first + RUN : count); i++) {
            tally(&clipping->high, x[i]);
            tally(&clipping->low, -x[i]);
        }
    }
}

static uint32_t piled_up(const rw_extreme *side, float span) {
    const bool piled = side->counts[1] > 0 && side->counts[0] > (uint64_t)PILE_UP * side->counts[1];
    const float step = side->values[0] - side->values[1];
    return piled && span >= FEWEST_STEPS * step ? side->counts[0] : 0;
}

uint32_t rw_clipping_samples(const rw_clipping *clipping) {
    const float span = clipping->high.values[0] + clipping->low.values[0];
    const uint32_t samples = piled_up(&clipping->high, span) + piled_up(&clipping->low, span);
    return samples >= FEWEST_CLIPPED ? samples : 0;
}

/* A power of two that no magnitude exceeds, found two counts at a time: a count is within 2^k if
 * no bit above k differs from the bit below it. */
static float magnitude_bound(const int16_t *counts, size_t length) {
    const uint32_t last = length % 2 != 0 ? (uint16_t)counts[length - 1] : 0;
    uint32_t changes = (last ^ (last << 1U)) & UINT16_MAX;
    RW_UNROLL(8)
    for (size_t i = 0; i < length / 2; i++) {
        uint32_t pair = 0;
        rw_copy(&pair, counts + (2 * i), sizeof pair);
        changes |= pair ^ (pair << 1U);
    }
    changes = (changes | (changes >> 16U)) & UINT16_MAX;
    uint32_t bound = 1U << 15U;
    while (bound > changes) {
        bound >>= 1U;
    }
    return (float)bound;
}

RW_INLINE_IN_ONE_FILE bool rw_clipping_reaches(float level, const void *values, size_t count,
                                               float units_per_count) {
    const int16_t *counts = values;
    const bool counted = units_per_count > 0;
    if (level == 0 || (!RW_PLAIN_KERNELS && counted &&
                       magnitude_bound(counts, count) * units_per_count < level)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        const float value =
            counted ? (float)counts[i] * units_per_count : ((const float *)values)[i];
        if (rw_abs(value) >= level) {
            return true;
        }
    }
    return false;
}
