/* Tunes the second-order filter sections, and runs the smoother and the decimator. */
#include "dsp/filters.h"

float rw_corner_gain(float cycles) {
    return rw_sin_pi(cycles) / rw_sin_pi(0.5F - cycles);
}

void rw_biquad_tune(rw_biquad *section, float gain, float quality) {
    section->gain = gain;
    section->feedback = gain + 1.0F / quality;
    section->scale = 1.0F / (1.0F + gain * section->feedback);
}

void rw_smoother_start(rw_smoother *smoother) {
    for (int i = 0; i < 2; i++) {
        rw_biquad_tune(&smoother->sections[i], rw_corner_gain(RW_SMOOTHER_CYCLES / 2),
                       RW_FOURTH_ORDER_Q(i));
        rw_biquad_clear(&smoother->sections[i]);
    }
}

float rw_smoother_step(rw_smoother *smoother, float x) {
    const float once = rw_biquad_step(&smoother->sections[0], x).low;
    return rw_biquad_step(&smoother->sections[1], once).low;
}

RW_INLINE_IN_ONE_FILE float rw_decimator_gain(const rw_decimator *d, float cycles) {
    const float factor = (float)d->factor;
    const float block_mean = rw_sin_pi(cycles) / (factor * rw_sin_pi(cycles / factor));
    return block_mean * block_mean;
}

size_t rw_decimate(rw_decimator *d, const float *x, size_t count, size_t stride, float offset,
                   float *restrict values) {
    rw_decimator decimator = *d;
    float *next = values;
    size_t at = 0;
    do {
        uint32_t claimed = rw_decimator_claim(&decimator, count);
        count -= claimed;
        do {
            rw_decimator_add(&decimator, x[at] - offset);
            at += stride;
        } while (--claimed > 0);
        if (decimator.due == 0) {
            *next++ = rw_decimator_take(&decimator);
        }
    } while (count > 0);
    *d = decimator;
    return (size_t)(next - values);
}
