/* The steps of the filters in rotorwatch/filter.h.
 *
 * Inline, so that a loop that works on a local copy of a filter keeps all of it in registers. */
#ifndef RW_FILTERS_H
#define RW_FILTERS_H

#include "numeric.h"
#include "rotorwatch/filter.h"

/* Hann's window, for one of 1 / `step` values. */
RW_INLINE_IF_FAST float rw_hann(uint32_t index, float step) {
    const float sine = rw_sin_pi(((float)index + 0.5F) * step);
    return sine * sine;
}

/* The integrator gain for a corner at `cycles` per sample, which is below one half. */
float rw_corner_gain(float cycles);

/* Leaves the states as they are. */
void rw_biquad_tune(rw_biquad *section, float gain, float quality);

static inline void rw_biquad_clear(rw_biquad *section) {
    section->band_state = 0.0F;
    section->low_state = 0.0F;
}

typedef struct {
    float high;
    float low;
} rw_biquad_output;

RW_INLINE_IF_UNROLLED rw_biquad_output rw_biquad_step(rw_biquad *s, float x) {
    const float high = rw_fma(-s->feedback, s->band_state, x - s->low_state) * s->scale;
    const float band = rw_fma(s->gain, high, s->band_state);
    const float low = rw_fma(s->gain, band, s->low_state);
    s->band_state = rw_fma(s->gain, high, band);
    s->low_state = rw_fma(s->gain, band, low);
    return (rw_biquad_output){high, low};
}

/* Butterworth's two sections. */
#define RW_FOURTH_ORDER_Q(section) ((section) == 0 ? 0.54120F : 1.30656F)

/* In cycles per value that is kept: the smoother's corner, and how far a spectrum then reaches.
 * What folds onto that top is 18 dB down, and more below it. */
#define RW_SMOOTHER_CYCLES 0.4F
#define RW_SMOOTHED_TOP_CYCLES 0.4375F
/* Its step response is within 0.2% after so many values, kept or not. */
enum { RW_SMOOTHER_SETTLING = 16 };

void rw_smoother_start(rw_smoother *smoother);
float rw_smoother_step(rw_smoother *smoother, float x);

/* The most samples in a block. Beyond this, float32 sums would lose the small ones. */
#define RW_MOST_DECIMATION 65536.0F

/* The largest factor that leaves at least `wanted_hz`, or 1. */
static inline uint32_t rw_decimation(float rate_hz, float wanted_hz) {
    return (uint32_t)rw_clamp(rate_hz / wanted_hz, 1.0F, RW_MOST_DECIMATION);
}

static inline void rw_decimator_clear(rw_decimator *d) {
    *d = (rw_decimator){.factor = d->factor, .due = d->factor};
}

/* How many of `count` samples belong to the present block. The caller adds just that many. */
RW_INLINE uint32_t rw_decimator_claim(rw_decimator *d, size_t count) {
    const uint32_t claimed = count < d->due ? (uint32_t)count : d->due;
    d->due -= claimed;
    return claimed;
}

RW_INLINE void rw_decimator_add(rw_decimator *d, float x) {
    d->sum += x;
    d->sum_of_sums += d->sum;
}

/* Once nothing is due: the next value, times factor^2. */
RW_INLINE float rw_decimator_take(rw_decimator *d) {
    const float value = d->carried + d->sum_of_sums;
    d->carried = rw_fma((float)d->factor, d->sum, -d->sum_of_sums);
    d->sum = 0.0F;
    d->sum_of_sums = 0.0F;
    d->due = d->factor;
    return value;
}

/* What it leaves of a sine's amplitude, at so many cycles per value that is kept. */
float rw_decimator_gain(const rw_decimator *d, float cycles);

/* Takes x[0], x[stride] and so on, at least one, each less `offset`. Writes the values that they
 * complete, and returns how many. */
size_t rw_decimate(rw_decimator *d, const float *x, size_t count, size_t stride, float offset,
                   float *restrict values);

#endif
