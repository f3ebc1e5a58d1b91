/* The noise floor of a spectrum, and the lines that stand above it. */
#include "evidence/lines.h"

#include "dsp/decibels.h"
#include "dsp/select.h"
#include "numeric.h"
#include "rotorwatch/peak.h"

/* The floor is a median over this many cells to each side: few enough to follow a transient's
 * slope, and enough that it scatters by only a fifth. Near 0 Hz the span shrinks to follow steeper
 * ones. */
enum { FLOOR_CELLS = RW_FEWEST_CELLS / 2, NARROWEST_FLOOR_CELLS = 4 };

/* That median is as good as a mean of this many independent values: the window makes neighbouring
 * cells alike (64 / 1.6), and a median of exponentials is half as efficient as their mean. */
#define FLOOR_WORTH 20.0F

/* Strengths under 1e-4 are the rounding of a steady tone, not noise to compare a line with. */
#define LOWEST_FLOOR 1e-8F

/* A line stands out by itself if noise gives its like less than once in 10^this. */
#define STANDING_SCORE 1.0F

/* A peak this close to a harmonic is that harmonic; a fault line is seldom closer. */
#define SAME_LINE_CELLS 0.6F
/* Only the first harmonics are sought as widely as a speed may be off: no race's line is there. */
enum { WIDELY_SOUGHT = 2 };
/* The given spacing is trusted as a measurement whose standard deviation is this share of its
 * tolerance. */
#define SPACING_DEVIATION 0.125F
/* A peak steers the search if noise gives its like less than once in 10^this. */
#define STEERING_SCORE 3.0F
/* Noise moves a peak by about cell / sqrt(this * height * averages). Beyond the most weight, the
 * interpolation's own error is larger. */
#define PEAK_SHARPNESS 2.0F
#define MOST_PEAK_WEIGHT 400.0F

static RW_INLINE_IN_ONE_FILE int cells_in(const rw_power_spectrum *spectrum) {
    return (int)((float)(spectrum->bins - 1) / rw_lines_cell(spectrum));
}

bool rw_lines_measurable(const rw_power_spectrum *spectrum) {
    return spectrum->bins > 0 && cells_in(spectrum) >= RW_FEWEST_CELLS;
}

/* The median power within `reach` cells of the cell `centre`, or of the last such span. */
static float median_around(const rw_power_spectrum *spectrum, int centre, int reach) {
    float values[2 * FLOOR_CELLS] = {0};
    const float cell = rw_lines_cell(spectrum);
    const int cells = cells_in(spectrum);
    const int last = centre + reach < cells ? centre + reach : cells;
    for (int i = 0; i < 2 * reach; i++) {
        values[i] = spectrum->power[(uint32_t)((float)(last - i) * cell)];
    }
    return rw_select(values, 2 * (uint32_t)reach, (uint32_t)reach);
}

/* By bisection, from a height that even a single segment's noise seldom reaches. */
static float standing_height(const rw_power_spectrum *spectrum) {
    float height = 1.0F;
    float step = 4.0F;
    for (int halvings = 0; halvings < 12; halvings++) {
        if (rw_lines_score(spectrum, height + step, 1) < STANDING_SCORE) {
            height += step;
        }
        step /= 2;
    }
    return height;
}

void rw_lines_measure(rw_power_spectrum *spectrum) {
    spectrum->standing_height = standing_height(spectrum);
    /* Wilson and Hilferty's median of a gamma distribution, over its mean. */
    const float root = 1.0F - 1.0F / (9.0F * spectrum->averages);
    const float to_mean = 1.0F / (root * root * root);
    /* The narrow spans scatter widely, so they may only raise the floor. */
    const float lowest_narrow = median_around(spectrum, FLOOR_CELLS, FLOOR_CELLS);

    uint32_t bin = 0;
    float from = 0.0F;
    float from_floor = 0.0F;
    for (int centre = NARROWEST_FLOOR_CELLS; bin < spectrum->bins;) {
        const int reach = centre < FLOOR_CELLS ? centre : FLOOR_CELLS;
        const float middle = median_around(spectrum, centre, reach);
        const float least = reach < FLOOR_CELLS ? lowest_narrow : 0.0F;
        const float to_floor = rw_max(rw_max(middle, least) * to_mean, LOWEST_FLOOR);
        const float to = (float)centre * rw_lines_cell(spectrum);
        const float slope = bin == 0 ? 0.0F : (from_floor - to_floor) / (to - from);
        for (; bin < spectrum->bins && (float)bin < to; bin++) {
            const float floor = rw_fma(slope, to - (float)bin, to_floor);
            spectrum->work[bin] = spectrum->power[bin] / rw_max(floor, LOWEST_FLOOR);
        }
        from = to;
        from_floor = to_floor;
        centre += reach;
    }
}

/* In noise a height is a ratio of two gamma variables, an F. This is Chernoff's bound on its tail.
 */
float rw_lines_score(const rw_power_spectrum *spectrum, float heights, uint32_t count) {
    const float mean_height = heights / (float)count;
    if (!(mean_height > 1.0F)) {
        return 0.0F;
    }
    const float pooled = (mean_height + FLOOR_WORTH) / (1.0F + FLOOR_WORTH);
    const float each_db = (1.0F + FLOOR_WORTH) * rw_power_db(pooled) - rw_power_db(mean_height);
    return 0.1F * each_db * (float)count * spectrum->averages;
}

float rw_lines_power(const rw_power_spectrum *spectrum, float position, bool synchronous) {
    if (!rw_within(position, 1.0F, (float)(spectrum->bins - 1))) {
        return 0.0F;
    }
    const float height = rw_lines_height(spectrum, position, synchronous);
    return height >= spectrum->standing_height
               ? spectrum->power[rw_lines_bin(position)] * (1.0F - 1.0F / height)
               : 0.0F;
}

float rw_lines_top(const rw_power_spectrum *spectrum, float position) {
    if (!rw_within(position, 1.0F, (float)(spectrum->bins - 2))) {
        return 0.0F;
    }
    const float *power = spectrum->power + rw_lines_bin(position);
    return rw_max(power[0], rw_max(power[-1], power[1]));
}

float rw_lines_summit(const rw_power_spectrum *spectrum, float position) {
    const uint32_t top = rw_lines_bin(rw_clamp(position, 1.0F, (float)(spectrum->bins - 2)));
    const float *power = spectrum->power + top;
    return (float)top + rw_peak_offset(power[-1], power[0], power[1]);
}

/* The top of the hill that `bin` is on. It is never the first or the last bin. */
static uint32_t climb(const rw_power_spectrum *spectrum, uint32_t bin) {
    const float *heights = spectrum->work;
    while (bin + 2 < spectrum->bins && heights[bin + 1] > rw_max(heights[bin], heights[bin - 1])) {
        bin++;
    }
    while (bin > 1 && heights[bin - 1] > heights[bin]) {
        bin--;
    }
    return bin;
}

/* Hides a hill down to its valleys, so that a neighbouring line stays. */
static void hide_hill(rw_power_spectrum *spectrum, uint32_t top) {
    float *heights = spectrum->work;
    heights[top] = -heights[top];
    for (int step = -1; step <= 1; step += 2) {
        for (uint32_t bin = top + step;
             bin < spectrum->bins && rw_within(heights[bin], 1.0F, -heights[bin - step]);
             bin += step) {
            heights[bin] = -heights[bin];
        }
    }
}

float rw_lines_hide_harmonics(rw_power_spectrum *spectrum, float spacing, float tolerance,
                              float most) {
    const float *heights = spectrum->work;
    const float cell = rw_lines_cell(spectrum);
    const float given_cells = rw_max(SPACING_DEVIATION * tolerance * spacing / cell, 1e-3F);
    float weight = 1.0F / (given_cells * given_cells);
    for (uint32_t k = 1; (float)k * spacing + 2.0F < (float)spectrum->bins; k++) {
        const float due = (float)k * spacing;
        const float allowed = SAME_LINE_CELLS * cell + (k <= WIDELY_SOUGHT ? tolerance * due : 0);
        const uint32_t start = rw_lines_bin(rw_max(due, 1.0F));
        const uint32_t top = heights[start] < 0 ? start : climb(spectrum, start);
        const float height = heights[top];
        if (height <= 1.0F || (RW_WITH_ANALYSIS && spectrum->power[top] > most)) {
            continue;
        }
        const float miss = rw_lines_summit(spectrum, (float)top) - due;
        if (rw_abs(miss) > allowed) {
            continue;
        }
        hide_hill(spectrum, top);
        if (rw_lines_score(spectrum, height, 1) >= STEERING_SCORE) {
            const float own = (float)(k * k) * rw_min(PEAK_SHARPNESS * height * spectrum->averages,
                                                      MOST_PEAK_WEIGHT);
            weight += own;
            spacing += own / weight * miss / (float)k;
        }
    }
    return spacing;
}

void rw_lines_hide(rw_power_spectrum *spectrum, float position, float reach, bool erase) {
    const float end = position + reach + 0.5F;
    const float start = rw_clamp(position - reach, 0.0F, (float)spectrum->bins);
    for (uint32_t bin = rw_lines_bin(start); bin < spectrum->bins && (float)bin < end; bin++) {
        const float height = rw_abs(spectrum->work[bin]);
        spectrum->work[bin] = height <= 1.0F ? height : erase ? 1.0F : -height;
    }
}
