/* The search for a family's fundamental, and the sums over its harmonics and sidebands. */
#include "evidence/harmonics.h"

#include "dsp/decibels.h"
#include "numeric.h"

/* A line at a lower position is lost in the window's own peak at 0 Hz. */
#define LOWEST_CELLS 2.0F

/* The multiples of the fundamental at which a family has its lines, from the lowest up. */
typedef struct {
    float multiples[RW_HIGHEST_HARMONIC];
    uint32_t count;
} comb;

static void make_comb(const rw_family *family, comb *teeth) {
    teeth->count = 0;
    for (uint32_t k = 1; k <= RW_HIGHEST_HARMONIC; k++) {
        if (rw_has_harmonic(family, k)) {
            teeth->multiples[teeth->count++] = (float)k;
        }
    }
}

static uint32_t fitting(const rw_power_spectrum *spectrum, const comb *teeth, float fundamental) {
    uint32_t count = teeth->count;
    while (count > 0 && teeth->multiples[count - 1] * fundamental > (float)(spectrum->bins - 1)) {
        count--;
    }
    return count;
}

/* What the line at each position adds to a fundamental's sum: nothing beyond the spectrum. */
RW_INLINE rw_vec amplitudes_at(const rw_power_spectrum *spectrum, rw_vec lines, bool synchronous) {
    if (spectrum->domain == RW_DOMAIN_ENVELOPE) {
        const rw_vec top = rw_splat((float)(spectrum->bins - 1));
        /* With one lane, the caller has left out what is beyond. */
        const rw_vec inside = RW_LANES > 1 ? rw_vec_if_less(top, lines, top, lines) : lines;
        const rw_vec work = rw_vec_look_up(spectrum->work, spectrum->bins, inside + 0.5F);
        const rw_vec excess = rw_vec_sqrt(rw_lines_shown(work, synchronous)) - 1.0F;
        return RW_LANES > 1 ? rw_vec_if_less(top, lines, rw_splat(0), excess) : excess;
    }
    /* A velocity's floor falls steeply, so its highest line need not be its strongest. */
    rw_vec powers = lines;
    for (int lane = 0; lane < RW_LANES; lane++) {
        RW_LANE(powers, lane) = rw_lines_power(spectrum, RW_LANE(lines, lane), synchronous);
    }
    return rw_vec_sqrt(powers);
}

/* The fundamental whose lines have the largest sum of amplitudes over the noise. That prefers a
 * family to one tall line, which a sum of powers would not. */
static float best_fundamental(const rw_power_spectrum *spectrum, const comb *teeth, float low,
                              float high, bool synchronous) {
    const float middle = 0.5F * (low + high);
    const float step = 0.5F / teeth->multiples[teeth->count - 1];
    const int steps = (int)((high - middle) / step);
    const rw_vec last = rw_splat((float)steps);
    rw_vec best = rw_splat(middle);
    rw_vec best_sums = rw_splat(-FLT_MAX);
    for (int i = -steps; i <= steps; i += RW_LANES) {
        const rw_vec tried = (float)i + rw_ramp();
        const rw_vec within = RW_LANES > 1 ? rw_vec_if_less(tried, last, tried, last) : tried;
        const rw_vec fundamentals = middle + within * step;
        rw_vec sums = rw_splat(0);
        for (uint32_t n = fitting(spectrum, teeth, RW_LANE(fundamentals, 0)); n > 0; n--) {
            sums += amplitudes_at(spectrum, fundamentals * teeth->multiples[n - 1], synchronous);
        }
        best = rw_vec_if_less(best_sums, sums, fundamentals, best);
        best_sums = rw_vec_if_less(best_sums, sums, sums, best_sums);
    }
    /* Of equal sums the lowest fundamental wins, however many lanes there are. */
    const rw_vec most = rw_splat(rw_max_lanes(best_sums));
    return -rw_max_lanes(rw_vec_if_less(best_sums, most, rw_splat(-FLT_MAX), -best));
}

void rw_harmonics_find(const rw_power_spectrum *spectrum, const rw_family *family, float tolerance,
                       bool synchronous, rw_harmonics *found) {
    comb teeth;
    make_comb(family, &teeth);
    rw_zero(found, sizeof *found);
    const float cell = rw_lines_cell(spectrum);
    const float due = family->order * spectrum->order_bins;
    /* One line may be any two tones beating, so an envelope must hold a second. */
    const uint32_t fewest = family->domain == RW_DOMAIN_ENVELOPE ? 2 : 1;
    if (teeth.count < fewest) {
        return;
    }
    const float low = rw_max(due * (1.0F - tolerance), LOWEST_CELLS * cell / teeth.multiples[0]);
    const float high =
        rw_min(due * (1.0F + tolerance), (float)(spectrum->bins - 2) / teeth.multiples[fewest - 1]);
    if (!rw_within(tolerance >= RW_SEARCH_TOLERANCE ? low : due, low, high)) {
        return;
    }
    found->fundamental = best_fundamental(spectrum, &teeth, low, high, synchronous);
    const uint32_t sought = fitting(spectrum, &teeth, found->fundamental);
    if (sought < fewest) {
        return;
    }

    const float spacing = family->sideband * spectrum->order_bins;
    float sum = 0.0F;
    float highest = 0.0F;
    for (uint32_t n = 0; n < sought; n++) {
        const float line = found->fundamental * teeth.multiples[n];
        const float height = rw_lines_height(spectrum, line, synchronous);
        const float power = rw_lines_power(spectrum, line, synchronous);
        sum += height;
        highest = rw_max(highest, height);
        if (power > 0) {
            found->standing++;
            found->power += power;
            found->highest_power = rw_max(found->highest_power, power);
            if (n == 0) {
                found->first_power = power;
            } else if (2 * n >= sought) {
                found->upper_power += power;
            }
            float away = 0;
            for (int pair = 0; pair < RW_SIDEBAND_PAIRS && spacing >= LOWEST_CELLS * cell; pair++) {
                away += spacing;
                found->sideband_power[pair] += rw_lines_power(spectrum, line - away, false) +
                                               rw_lines_power(spectrum, line + away, false);
            }
        }
    }
    const float tries = 1.0F + (high - low) * teeth.multiples[sought - 1] / cell;
    found->sought = sought;
    found->height = sum / (float)sought;
    found->score = rw_at_least_0(rw_lines_score(spectrum, sum, sought) - 0.1F * rw_power_db(tries));
    found->support_score = sought > 1 ? rw_lines_score(spectrum, sum - highest, sought - 1) : 0.0F;
}
