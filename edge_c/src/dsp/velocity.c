/* Integrates acceleration to velocity RMS, and finds its ISO zone. */
#include "rotorwatch/velocity.h"

#include "dsp/filters.h"
#include "rotorwatch/signal.h"
#include "rotorwatch/status.h"

/* Four times the band's top: what the decimator folds into the band is down by 19 dB or more. */
#define WORKING_RATE_HZ 4000.0F

/* With the integrator's leak this makes a third-order high-pass. A Butterworth's Q of 1 would
 * read 0.8% low at twice the corner; this is within 0.4% from there up. */
#define HIGH_PASS_Q 1.04F

/* A fourth-order Chebyshev with 0.1 dB of ripple, which is 3 dB down at the edge.
 * Corners are in multiples of the edge, and the gain centres the ripple on 1. */
#define LOW_PASS_EDGE_HZ 1000.0F
#define LOW_PASS_GAIN 0.9943F
#define HIGHEST_EDGE_CYCLES 0.46F
static const float LOW_PASS_CORNERS[2] = {0.65061F, 0.95068F};
static const float LOW_PASS_QS[2] = {0.61880F, 2.18293F};

/* The response is made exact here, which spreads the remaining error evenly up to 800 Hz. */
#define MATCH_HZ 730.0F
#define HIGHEST_MATCH_CYCLES 0.3F

/* The first sample is a poor guess of the offset, and a 10 Hz filter would ring on the error for
 * a third of a second. So the corner starts high and falls as GLIDE_CYCLES / time. These times are
 * in cycles of the final corner. */
#define GLIDE_CYCLES 1.0F
#define SETTLED_CYCLES 1.5F
enum { EARLY_DIVISOR = 8 }; /* the rough figure starts after this share of the settling time */

enum { BATCH_VALUES = 64 }; /* decimated before any is filtered; they wait on the stack */

float rw_velocity_low_hz(float shaft_hz) {
    return shaft_hz > 0.0F && shaft_hz < (float)RW_SLOW_RPM / 60 ? 2.0F : 10.0F;
}

/* The b for which (1 + b) x[n] - b x[n-1] undoes the decimator's droop and the summing
 * integrator's excess at `cycles` per decimated value. */
static RW_INLINE_IN_ONE_FILE float lift_for(const rw_decimator *decimator, float cycles) {
    const float sine = rw_sin_pi(cycles);
    const float gain = sine / (RW_PI * cycles * rw_decimator_gain(decimator, cycles));
    return 0.5F * (rw_sqrt(rw_at_least_0(1.0F + (gain * gain - 1.0F) / (sine * sine))) - 1.0F);
}

RW_INLINE_IN_ONE_FILE int rw_velocity_start(rw_velocity *velocity, float rate_hz, float g_per_unit,
                                            float shaft_hz) {
    rw_zero(velocity, sizeof *velocity);
    if (!rw_within(rate_hz, RW_VELOCITY_MIN_RATE_HZ, RW_MAX_RATE_HZ) ||
        !rw_is_positive(g_per_unit)) {
        return RW_ERR_ARGUMENT;
    }
    velocity->decimator.factor = rw_decimation(rate_hz, WORKING_RATE_HZ);
    const float factor = (float)velocity->decimator.factor;
    const float step_s = factor / rate_hz;
    const float low_cycles = rw_velocity_low_hz(shaft_hz) * step_s;
    const float edge_gain = rw_corner_gain(rw_min(LOW_PASS_EDGE_HZ * step_s, HIGHEST_EDGE_CYCLES));
    for (int i = 0; i < 2; i++) {
        rw_biquad_tune(&velocity->low_pass[i], edge_gain * LOW_PASS_CORNERS[i], LOW_PASS_QS[i]);
    }
    velocity->corner_gain = rw_corner_gain(low_cycles);
    velocity->settled_age = (uint32_t)(SETTLED_CYCLES / low_cycles);
    velocity->lift =
        lift_for(&velocity->decimator, rw_min(MATCH_HZ * step_s, HIGHEST_MATCH_CYCLES));
    velocity->mm_s_per_sum =
        g_per_unit * RW_MM_S2_PER_G * LOW_PASS_GAIN * step_s / (factor * factor);
    rw_velocity_gap(velocity);
    return RW_OK;
}

void rw_velocity_gap(rw_velocity *velocity) {
    rw_decimator_clear(&velocity->decimator);
    rw_biquad_clear(&velocity->high_pass);
    rw_biquad_clear(&velocity->low_pass[0]);
    rw_biquad_clear(&velocity->low_pass[1]);
    velocity->previous = 0.0F;
    velocity->integral = 0.0F;
    velocity->age = 0;
}

/* Kahan's sum, so that hours of signal lose nothing. */
RW_INLINE void add_square(rw_squares *squares, float x) {
    const float term = rw_fma(x, x, squares->lost);
    const float sum = squares->sum + term;
    squares->lost = term - (sum - squares->sum);
    squares->sum = sum;
    squares->count++;
}

RW_INLINE float integrate(rw_velocity *v, float acceleration) {
    const float high = rw_biquad_step(&v->high_pass, acceleration).high;
    const float lifted = rw_fma(v->lift, high - v->previous, high);
    v->previous = high;
    v->integral = rw_fma(-v->leak, v->integral, lifted + v->integral) * v->leak_scale;
    const float low = rw_biquad_step(&v->low_pass[0], v->integral).low;
    return rw_biquad_step(&v->low_pass[1], low).low * v->mm_s_per_sum;
}

/* Moves the corner on by one value while settling. Returns where that value's square belongs. */
static rw_squares *glide(rw_velocity *v, rw_squares *too_early) {
    v->age++;
    v->leak = rw_clamp(RW_PI * GLIDE_CYCLES / (float)v->age, v->corner_gain, 1.0F);
    v->leak_scale = 1.0F / (1.0F + v->leak);
    rw_biquad_tune(&v->high_pass, v->leak, HIGH_PASS_Q);
    return v->age * EARLY_DIVISOR > v->settled_age ? &v->early : too_early;
}

/* The inner loop has no call and no other pointer to `v`, so the filters stay in registers. */
static void take_values(rw_velocity *v, const float *restrict values, size_t count) {
    while (count > 0) {
        const bool settling = v->age < v->settled_age;
        rw_squares unused = {0};
        rw_squares *total = settling ? glide(v, &unused) : &v->settled;
        rw_squares squares = *total;
        size_t run = settling || RW_PLAIN_KERNELS ? 1 : count;
        count -= run;
        for (; run > 0; run--) {
            add_square(&squares, integrate(v, *values++));
        }
        *total = squares;
    }
}

RW_INLINE_IN_ONE_FILE void rw_velocity_push(rw_velocity *velocity, const float *x, size_t count,
                                            size_t stride) {
    const uint32_t factor = velocity->decimator.factor;
    if (factor == 0 || count == 0) {
        return;
    }
    if (velocity->age == 0 && velocity->decimator.due == factor) {
        velocity->offset = x[0];
    }
    const size_t batch = (size_t)BATCH_VALUES * factor;
    for (size_t done = 0; done < count; done += batch) {
        float values[BATCH_VALUES];
        const size_t run = count - done < batch ? count - done : batch;
        take_values(velocity, values,
                    rw_decimate(&velocity->decimator, x + done * stride, run, stride,
                                velocity->offset, values));
    }
}

RW_INLINE_IN_ONE_FILE int rw_velocity_rms(const rw_velocity *velocity, float *mm_s) {
    *mm_s = 0.0F;
    float sum = velocity->settled.sum;
    float count = (float)velocity->settled.count;
    if (velocity->settled.count < velocity->settled_age) {
        sum += velocity->early.sum;
        count += (float)velocity->early.count;
    }
    if (count == 0.0F) {
        return RW_ERR_STATE;
    }
    if (!rw_is_finite(sum)) {
        return RW_ERR_NOT_FINITE;
    }
    *mm_s = rw_sqrt(sum / count);
    return RW_OK;
}

rw_zone rw_velocity_zone(const rw_machine *machine, float mm_s) {
    const float *limits = machine->zone_limits_mm_s;
    if (limits[0] <= 0.0F) {
        return RW_ZONE_NONE;
    }
    int passed = 0;
    while (passed < RW_ZONE_LIMITS && mm_s >= limits[passed]) {
        passed++;
    }
    return (rw_zone)(RW_ZONE_A + passed);
}
