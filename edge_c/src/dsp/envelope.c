/* The envelope spectrum of a stream: band-pass, square, decimate and average. */
#include "rotorwatch/envelope.h"

#include "dsp/filters.h"
#include "dsp/vector.h"
#include "rotorwatch/fft.h"
#include "rotorwatch/signal.h"
#include "rotorwatch/status.h"

/* Housings ring at a few kilohertz, and the IIS3DWB is flat to 6.3 kHz. */
#define DEFAULT_HIGH_HZ 6000.0F
#define DEFAULT_BAND_RATIO 3.0F
#define HIGHEST_BAND_CYCLES 0.45F

/* Butterworth sections. The lower edge is the steep one, since shaft and gear lines lie there. */
#define SECOND_ORDER_Q 0.70711F

enum {
    SHORTEST_LENGTH = 256,
    SHORTEST_SEGMENT = 32,
    FRESH_DIVISOR = 8 /* a last segment with less new than this share of a full one adds nothing */
};

/* Welch's figure for Hamming windows that overlap by half: each further one is worth this much. */
#define OVERLAP_WORTH 0.9F

static uint32_t most_bins(uint32_t length) {
    return (length / SHORTEST_LENGTH * (uint32_t)(RW_SMOOTHED_TOP_CYCLES * SHORTEST_LENGTH)) + 1;
}

RW_INLINE_IN_ONE_FILE void rw_envelope_branch(rw_envelope *copy, rw_arena *arena) {
    copy->segment = rw_arena_take(arena, copy->length * sizeof(float));
    copy->power = rw_arena_take(arena, most_bins(copy->length) * sizeof(float));
}

RW_INLINE_IN_ONE_FILE int rw_envelope_init(rw_envelope *envelope, uint32_t length,
                                           rw_arena *arena) {
    rw_zero(envelope, sizeof *envelope);
    if (length < SHORTEST_LENGTH || !rw_fft_accepts(length)) {
        return RW_ERR_ARGUMENT;
    }
    envelope->work = rw_arena_take(arena, (length + 2) * sizeof(float));
    envelope->length = length;
    rw_envelope_branch(envelope, arena);
    return RW_OK;
}

RW_INLINE_IN_ONE_FILE rw_band rw_envelope_default_band(float rate_hz) {
    const float high_hz = rw_min(DEFAULT_HIGH_HZ, HIGHEST_BAND_CYCLES * rate_hz);
    return (rw_band){high_hz / DEFAULT_BAND_RATIO, high_hz};
}

RW_INLINE_IN_ONE_FILE bool rw_band_is_valid(rw_band band, float rate_hz) {
    return band.low_hz > 0.0F && band.low_hz < band.high_hz && band.high_hz < 0.5F * rate_hz;
}

static void restart(rw_envelope *e) {
    for (int i = 0; i < 2; i++) {
        rw_biquad_clear(&e->filters.high_pass[i]);
    }
    rw_smoother_start(&e->smoother);
    rw_biquad_clear(&e->filters.low_pass);
    rw_decimator_clear(&e->filters.decimator);
    e->age = 0;
    e->filled = 0;
    e->fresh = 0;
}

RW_INLINE_IN_ONE_FILE int rw_envelope_start(rw_envelope *envelope, float rate_hz, rw_band band,
                                            float top_hz) {
    rw_envelope *e = envelope;
    rw_zero(&e->open, sizeof *e - offsetof(rw_envelope, open)); /* all but its memory */
    if (!e->segment || !e->work || !e->power) {
        return RW_ERR_NO_MEMORY;
    }
    if (!rw_within(rate_hz, RW_MIN_RATE_HZ, RW_MAX_RATE_HZ) || !rw_band_is_valid(band, rate_hz) ||
        !(top_hz > 0.0F)) {
        return RW_ERR_ARGUMENT;
    }
    /* Two components of the band beat at most at its width. */
    e->top_hz = band.high_hz - band.low_hz;
    e->filters.decimator.factor =
        rw_decimation(rate_hz, 2.0F * rw_min(top_hz, e->top_hz) / RW_SMOOTHED_TOP_CYCLES);
    e->envelope_rate_hz = rate_hz / (2.0F * (float)e->filters.decimator.factor);
    for (int i = 0; i < 2; i++) {
        rw_biquad_tune(&e->filters.high_pass[i], rw_corner_gain(band.low_hz / rate_hz),
                       RW_FOURTH_ORDER_Q(i));
    }
    rw_biquad_tune(&e->filters.low_pass, rw_corner_gain(band.high_hz / rate_hz), SECOND_ORDER_Q);
    rw_zero(e->power, most_bins(e->length) * sizeof(float));
    restart(e);
    e->open = true;
    return RW_OK;
}

/* Hamming's, because it is nowhere 0: the half that the next segment shares is recovered by a
 * division, and needs no second buffer. */
#define WINDOW_MEAN 0.54F
static float window(uint32_t index, float step) {
    return rw_fma(0.92F, rw_hann(index, step), 0.08F);
}

/* Adds the spectrum of the segment so far, and moves its second half to the front. */
static void add_segment(rw_envelope *e) {
    float *x = e->segment;
    const uint32_t count = e->filled;
    const float step = 1.0F / (float)count;
    float mean = 0.0F;
    float size = 0.0F; /* the smoother rings, so values can be negative */
    for (uint32_t i = 0; i < count; i++) {
        mean += x[i];
        size += rw_abs(x[i]);
    }
    mean *= step;
    const float reference = rw_max(rw_max(e->reference, FLT_MIN), size * step);
    const float shrink = e->reference / reference;
    const float kept = shrink * shrink;
    const float scale = 1.0F / reference;
    float variance = 0.0F;
    for (uint32_t i = 0; i < count; i++) {
        x[i] = (x[i] - mean) * scale * window(i, step);
        variance = rw_fma(x[i], x[i], variance);
    }
    rw_zero(x + count, (e->length - count) * sizeof *x);
    rw_fft_power(x, e->length, e->work);
    for (uint32_t bin = 0, bins = most_bins(e->length); bin < bins; bin++) {
        e->power[bin] = rw_fma(e->power[bin], kept, e->work[bin]);
    }
    const float full_depth = 0.5F * WINDOW_MEAN * (float)count * mean * scale;
    e->carrier = e->carrier * kept + full_depth * full_depth;
    e->variance_sum = e->variance_sum * kept + variance;
    e->variance_squares = e->variance_squares * kept * kept + variance * variance;
    e->reference = reference;
    e->longest = count > e->longest ? count : e->longest;

    const uint32_t half = count / 2;
    for (uint32_t i = half; i < count; i++) {
        x[i - half] = rw_fma(x[i] / window(i, step), reference, mean);
    }
    e->filled = count - half;
    e->fresh = 0;
}

static void take_value(rw_envelope *e, float power) {
    const float smooth = rw_smoother_step(&e->smoother, power);
    if (++e->age < RW_SMOOTHER_SETTLING + 2) {
        return;
    }
    e->age = RW_SMOOTHER_SETTLING;
    e->segment[e->filled++] = smooth;
    e->fresh++;
    if (e->filled == e->length) {
        add_segment(e);
    }
}

/* A processor with vectors also overlaps its instructions, and waits only on each section's
 * states. Written as what a sample adds to them, they are two operations deep instead of six. */
typedef struct {
    float band_by_input, band_by_band, low_by_input, low_by_band;
} increments;

RW_INLINE increments increments_of(const rw_biquad *s) {
    const float by_input = 2 * s->gain * s->scale;
    return (increments){by_input, -by_input * s->feedback, by_input * s->gain, by_input};
}

/* As rw_biquad_step, but the high-pass output lacks the section's scale, and the low is doubled. */
RW_INLINE rw_biquad_output shallow_step(rw_biquad *s, const increments *by, float x) {
    const float band = s->band_state;
    const float low = s->low_state;
    const float input = x - low;
    s->band_state = rw_fma(by->band_by_input, input, rw_fma(by->band_by_band, band, band));
    s->low_state = rw_fma(by->low_by_input, input, rw_fma(by->low_by_band, band, low));
    return (rw_biquad_output){rw_fma(-s->feedback, band, input), low + s->low_state};
}

RW_INLINE float band_pass(rw_envelope_filters *f, const increments *by, float x) {
    if (RW_LANES == 1) {
        const float once = rw_biquad_step(&f->high_pass[0], x).high;
        const float twice = rw_biquad_step(&f->high_pass[1], once).high;
        return rw_biquad_step(&f->low_pass, twice).low;
    }
    const float gain = 0.5F * f->high_pass[0].scale * f->high_pass[1].scale;
    const float once = shallow_step(&f->high_pass[0], &by[0], gain * x).high;
    const float twice = shallow_step(&f->high_pass[1], &by[1], once).high;
    return shallow_step(&f->low_pass, &by[2], twice).low;
}

void rw_envelope_push(rw_envelope *envelope, const float *x, size_t count, size_t stride) {
    if (!envelope->open || count == 0) {
        return;
    }
    rw_envelope_filters own = envelope->filters; /* a copy stays in registers */
    if (envelope->age == 0 && own.decimator.due == own.decimator.factor) {
        envelope->offset = x[0];
    }
    const float offset = envelope->offset;
    const increments by[] = {increments_of(&own.high_pass[0]), increments_of(&own.high_pass[1]),
                             increments_of(&own.low_pass)};
    envelope->samples += (float)count;
    size_t at = 0;
    while (count > 0) {
        uint32_t claimed = rw_decimator_claim(&own.decimator, count);
        count -= claimed;
        RW_UNROLL(1)
        for (; claimed > 0; claimed--, at += stride) {
            const float ringing = band_pass(&own, by, x[at] - offset);
            const float power = ringing * ringing;
            rw_decimator_add(&own.decimator, power);
            own.squares += power;
            own.fourths = rw_fma(power, power, own.fourths);
        }
        if (own.decimator.due == 0) {
            take_value(envelope, rw_decimator_take(&own.decimator));
        }
    }
    envelope->filters = own;
}

void rw_envelope_gap(rw_envelope *envelope) {
    /* A short stretch among long ones would only blur the lines. */
    if (envelope->fresh >= SHORTEST_SEGMENT &&
        envelope->fresh >= envelope->longest / FRESH_DIVISOR) {
        add_segment(envelope);
    }
    restart(envelope);
}

int rw_envelope_finish(rw_envelope *envelope, rw_power_spectrum *spectrum) {
    rw_envelope *e = envelope;
    *spectrum = (rw_power_spectrum){.power = e->power, .work = e->work};
    if (!e->open) {
        return RW_ERR_STATE;
    }
    /* A NaN stays in the states for good, though it may have reached no segment yet. */
    const bool finite =
        rw_is_finite(e->smoother.sections[0].band_state + e->filters.high_pass[0].band_state);
    rw_envelope_gap(e);
    e->open = false;
    if (!finite || !rw_is_finite(e->variance_squares)) {
        return RW_ERR_NOT_FINITE;
    }
    if (e->longest == 0) {
        return RW_ERR_STATE;
    }
    if (e->variance_squares < FLT_MIN || e->carrier < FLT_MIN) {
        return RW_ERR_CONSTANT;
    }
    spectrum->bin_hz = e->envelope_rate_hz / (float)e->length;
    spectrum->resolution_hz = e->envelope_rate_hz / (float)e->longest;
    spectrum->bins = (uint32_t)rw_min((float)most_bins(e->length), e->top_hz / spectrum->bin_hz);
    /* One segment with a knock in it outweighs all the others, and is then worth one. */
    const float segments = e->variance_sum * e->variance_sum / e->variance_squares;
    spectrum->averages = 1.0F + OVERLAP_WORTH * rw_at_least_0(segments - 1.0F);
    spectrum->kurtosis = e->filters.fourths / e->filters.squares / e->filters.squares * e->samples;
    const float scale = 1.0F / e->carrier;
    for (uint32_t bin = 0; bin < spectrum->bins; bin++) {
        e->power[bin] *= scale;
    }
    return RW_OK;
}
