/* Finds the tones in the spectrum of a snapshot's first samples, and filters the rest. */
#include "monitor/notches.h"

#include "dsp/filters.h"
#include "dsp/select.h"
#include "monitor/segments.h"
#include "monitor/steps.h"
#include "monitor/tuning.h"
#include "rotorwatch/fft.h"
#include "rotorwatch/peak.h"

enum { LENGTH = RW_ENVELOPE_NODE_LENGTH, BINS = LENGTH / 2, BINS_A_BIT = BINS / 16 };

/* Of a notch's poles. */
#define RADIUS (1 - (2 * RW_PI * RW_NOTCH_BINS / LENGTH))

static void apply(rw_notch *notch, float *block) {
    const float coefficient = notch->coefficient;
    float last = notch->states[0];
    float before = notch->states[1];
    RW_UNROLL(4)
    for (int i = 0; i < RW_BLOCK; i++) {
        const float turned = coefficient * last;
        const float next = rw_fma(RADIUS, rw_fma(-RADIUS, before, turned), block[i]);
        block[i] = next + (before - turned);
        before = last;
        last = next;
    }
    notch->states[0] = last;
    notch->states[1] = before;
}

/* Leaves the power that passes the band's edges in the envelope's work space, each a bin lower than
 * it belongs: Hann's window is applied to the spectrum, so that the segment stays as it is. */
static void measure(const rw_envelope *envelope) {
    float *power = envelope->work;
    rw_fft_real(envelope->segment, LENGTH, power);
    for (size_t i = 0; i < BINS - 1; i++) {
        const float *parts = power + (2 * i);
        const float real = parts[0] + parts[4] - parts[2] - parts[2];
        const float imaginary = parts[1] + parts[5] - parts[3] - parts[3];
        const float gain = rw_corner_gain((float)(i + 1) / LENGTH);
        const float below = envelope->filters.high_pass->gain / gain;
        const float outside =
            rw_max(below * below, 1) * rw_max(gain / envelope->filters.low_pass.gain, 1);
        power[i] =
            rw_fma(real, real, imaginary * imaginary) / (outside * outside * (outside * outside));
    }
}

/* Notches the tallest line that the earlier notches leave, for as long as that is a tone. */
static void tune(rw_notched_envelope *notched, float *work) {
    float *power = notched->envelope.work;
    measure(&notched->envelope);
    rw_copy(power + BINS, power, BINS * sizeof *power);
    for (float height = RW_NOTCHED_HEIGHT; notched->count < RW_MOST_NOTCHES;
         height = RW_NOTCHED_HEIGHT / 2) {
        int32_t top = 1;
        for (int32_t i = 1; i < BINS - 2; i++) {
            top = power[i] > power[top] ? i : top;
        }
        const int32_t first =
            rw_lower(rw_higher(top - (RW_NOTCH_FLOOR_BINS / 2), 0), BINS - RW_NOTCH_FLOOR_BINS);
        rw_copy(work, power + BINS + first, RW_NOTCH_FLOOR_BINS * sizeof *work);
        if (!(power[top] >
              height * rw_select(work, RW_NOTCH_FLOOR_BINS, RW_NOTCH_FLOOR_BINS / 2)) ||
            !(notched->allowed >> (top / BINS_A_BIT) & 1U)) {
            return;
        }
        /* The two bits that lie nearest, so that the tone may move by half of one. */
        notched->tones |= (uint16_t)(3U << ((top + (BINS_A_BIT / 2)) / BINS_A_BIT) >> 1U);
        const float place = (float)top + rw_peak_offset(power[top - 1], power[top], power[top + 1]);
        notched->notches[notched->count++].coefficient = 2 * rw_sin_pi(0.5F - ((place + 1) / BINS));
        for (int i = 0; i < BINS; i++) {
            const float nearness = RW_NOTCH_BINS / ((float)i - place);
            power[i] /= rw_fma(nearness, nearness, 1);
        }
    }
}

void rw_notches_push(rw_notched_envelope *notched, const float *block, float *work) {
    rw_envelope *envelope = &notched->envelope;
    rw_copy(notched->held < LENGTH ? envelope->segment + notched->held : work, block,
            RW_BLOCK * sizeof *block);
    if (notched->held == LENGTH) {
        for (uint32_t n = 0; n < notched->count; n++) {
            apply(&notched->notches[n], work);
        }
        rw_envelope_push(envelope, work, notched->ringing ? 0 : RW_BLOCK, 1);
        notched->ringing = 0;
        return;
    }
    notched->held += RW_BLOCK;
    if (notched->held < LENGTH) {
        return;
    }
    tune(notched, work);
    /* In place: it writes fewer values than it has read. */
    rw_envelope_push(envelope, envelope->segment, LENGTH, 1);
    /* Damage that hardly slips gives tall tones too, but nothing drowns those impacts. */
    if (rw_envelope_kurtosis(envelope) > RW_STRUCK_KURTOSIS) {
        notched->count = notched->tones = 0;
    }
    if (notched->count > 0) {
        envelope->filters.squares = envelope->filters.fourths = envelope->samples = 0;
        envelope->fresh = 0;
        rw_notches_gap(notched);
    }
}

void rw_notches_gap(rw_notched_envelope *notched) {
    rw_envelope *envelope = &notched->envelope;
    if (notched->held < LENGTH) {
        rw_envelope_push(envelope, envelope->segment, notched->held, 1);
        notched->held = 0;
    }
    notched->ringing = notched->count;
    rw_envelope_gap(envelope);
}
