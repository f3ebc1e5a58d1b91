/* Lines in a spectrum: how high each stands over the noise, how unlikely that is, and how to take
 * one out. Positions are in bins. */
#ifndef RW_LINES_H
#define RW_LINES_H

#include <stdbool.h>

#include "dsp/vector.h"
#include "numeric.h"
#include "rotorwatch/power_spectrum.h"

/* A spectrum's `work` holds each bin's height: its power over the mean power of the noise around
 * it. A height is negated where the line is a shaft's harmonic, which hides it from the bearings.
 */

static inline float rw_lines_tonal_share(const rw_power_spectrum *spectrum) {
    return RW_WITH_ANALYSIS ? spectrum->tonal_share : 0.0F;
}

static inline bool rw_lines_whitened(const rw_power_spectrum *spectrum) {
    return RW_WITH_ANALYSIS && spectrum->whitened;
}

/* Whether the spectrum's band is one of many that are tried. */
static inline bool rw_lines_searched(const rw_power_spectrum *spectrum) {
    return RW_WITH_ANALYSIS && spectrum->width_hz > 0;
}

/* Bins in one step of the resolution. A line is four such cells wide at its foot. */
RW_INLINE_IF_FAST float rw_lines_cell(const rw_power_spectrum *spectrum) {
    return spectrum->resolution_hz / spectrum->bin_hz;
}

RW_INLINE_UNLESS_PLAIN uint32_t rw_lines_bin(float position) {
    return (uint32_t)(position + 0.5F);
}

#define RW_NOISE_KURTOSIS 3.0F

enum { RW_FEWEST_CELLS = 64 };

/* Whether the spectrum has that many independent values, as a noise floor takes. */
RW_INTERNAL bool rw_lines_measurable(const rw_power_spectrum *spectrum);

/* Works out the heights of a measurable spectrum. */
RW_INTERNAL void rw_lines_measure(rw_power_spectrum *spectrum);

/* A lower bound on -log10 of the probability that noise gives `count` given bins this sum of
 * heights. */
RW_INTERNAL float rw_lines_score(const rw_power_spectrum *spectrum, float heights, uint32_t count);

/* The heights that values of `work` stand for. A hidden line counts only if `synchronous`. */
RW_INLINE rw_vec rw_lines_shown(rw_vec work, bool synchronous) {
    return rw_vec_if_less(work, rw_splat(0), synchronous ? -work : rw_splat(1), work);
}

/* The height at a position within the spectrum. */
RW_INLINE_IF_FAST float rw_lines_height(const rw_power_spectrum *spectrum, float position,
                                        bool synchronous) {
    const rw_vec work = rw_splat(spectrum->work[rw_lines_bin(position)]);
    return RW_LANE(rw_lines_shown(work, synchronous), 0);
}

/* The power of the line at any position, less the noise; 0 unless it stands out by itself. */
RW_INTERNAL float rw_lines_power(const rw_power_spectrum *spectrum, float position,
                                 bool synchronous);

/* The highest power within a bin of `position`, or 0 if that is outside the spectrum. */
RW_INTERNAL float rw_lines_top(const rw_power_spectrum *spectrum, float position);

/* Where the peak lies whose highest bin is at `position`. */
RW_INTERNAL float rw_lines_summit(const rw_power_spectrum *spectrum, float position);

/* Hides the peaks at the multiples of `spacing`, following them if it is off by up to that share.
 * Returns the spacing that they showed. On a host, those with more power than `most` stay. */
RW_INTERNAL float rw_lines_hide_harmonics(rw_power_spectrum *spectrum, float spacing,
                                          float tolerance, float most);

/* Hides whatever stands within `reach` of `position` or, with `erase`, takes it out. */
RW_INTERNAL void rw_lines_hide(rw_power_spectrum *spectrum, float position, float reach,
                               bool erase);

#endif
