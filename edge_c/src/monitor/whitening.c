/* Fits a predictor to the spectrum of a snapshot's first samples, and filters with its error. */
#include "monitor/whitening.h"

#include "dsp/filters.h"
#include "dsp/select.h"
#include "dsp/vector.h"
#include "monitor/segments.h"
#include "rotorwatch/fft.h"

enum { LENGTH = RW_ENVELOPE_NODE_LENGTH, BINS = LENGTH / 2, TAPS = RW_WHITENING_TAPS };
/* As many sums as fit in registers share each tap. */
enum { SUMS = 8, NODE_STRIDE = 2 };
enum { TAPS_AT_ONCE = RW_LANES == 1 && RW_UNROLL_KERNELS && !RW_PLAIN_KERNELS ? TAPS : 1 };
_Static_assert(RW_BLOCK % (SUMS * RW_LANES) == 0 && (int)RW_WHITENING_SPAN < RW_BLOCK,
               "a block is whole vectors, and outlasts the filter");

/* This share of the whole is added as white noise, so that a float's rounding decides nothing. */
#define ROUNDING_SHARE 1e-5F
/* No float holds both a taller line and a floor, and the sums stay finite. */
#define HIGHEST_HEIGHT 1e20F

void rw_whitening_start(rw_whitened_envelope *whitened, float rate_hz, rw_band band, float top_hz) {
    (void)rw_envelope_start(&whitened->envelope, rate_hz, band, top_hz);
    whitened->held = 0;
    whitened->unsettled = RW_WHITENING_SPAN;
    const float bin_hz = rate_hz / LENGTH;
    const uint32_t end = (uint32_t)(band.high_hz / bin_hz) + 1;
    whitened->first_bin = (uint32_t)(band.low_hz / bin_hz);
    whitened->bins = end - whitened->first_bin;
    const uint32_t stride = BINS / end;
    whitened->stride = stride < RW_WIDEST_STRIDE ? stride : RW_WIDEST_STRIDE;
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

/* Of what stands out of the band's floor, squared. To whiten that leaves a whine far under the
 * floor, where its beats would still show if it were only level with it. */
static void correlate(const rw_whitened_envelope *whitened, float *lags) {
    float *power = whitened->envelope.work;
    const uint32_t count = whitened->bins;
    measure(&whitened->envelope);
    rw_copy(power + BINS, power + whitened->first_bin, count * sizeof *power);
    const float usual = rw_select(power + BINS, count, count / 2);
    const float unit = RW_WHITENED_SHARE * (float)count;
    rw_zero(lags, (TAPS + 1) * sizeof *lags);
    for (uint32_t i = 0; i < BINS - 1; i++) {
        const float height = power[i] / usual;
        if (rw_within(height, RW_STANDING_HEIGHT, HIGHEST_HEIGHT)) {
            const float excess = (height - RW_STANDING_HEIGHT) / unit;
            const float turn = (float)((i + 1) * whitened->stride % LENGTH) / BINS;
            const float cosine = -rw_sin_pi(turn - 0.5F);
            float term = excess * rw_min(excess, RW_WHITENED_DEPTH);
            float before = term * cosine;
            for (int lag = 0; lag <= TAPS; lag++) {
                lags[lag] += term;
                const float next = rw_fma(cosine + cosine, term, -before);
                before = term;
                term = next;
            }
        }
    }
    lags[0] += (ROUNDING_SHARE * lags[0]) + (BINS / (float)whitened->stride);
}

/* Levinson and Durbin's recursion. */
static void predict(const float *lags, float *taps) {
    float error = lags[0];
    taps[0] = 1;
    for (int order = 1; order <= TAPS; order++) {
        float missed = 0;
        for (int t = 0; t < order; t++) {
            missed = rw_fma(taps[t], lags[order - t], missed);
        }
        const float reflection = -missed / error;
        error = rw_fma(reflection, missed, error);
        taps[order] = 0;
        for (int low = 0, high = order; low <= high; low++, high--) {
            const float lower = taps[low];
            const float higher = taps[high];
            taps[low] = rw_fma(reflection, higher, lower);
            taps[high] = rw_fma(reflection, lower, higher);
        }
    }
}

RW_INLINE void convolve(const float *taps, size_t stride, const float *block, float *out) {
    for (size_t i = 0; i < RW_BLOCK; i += (size_t)SUMS * RW_LANES) {
        const float *x = block + i;
        rw_vec sums[SUMS];
        RW_UNROLL(SUMS)
        for (size_t s = 0; s < SUMS; s++) {
            sums[s] = rw_load(x + (s * RW_LANES)); /* the first tap is 1 */
        }
        RW_UNROLL(TAPS_AT_ONCE)
        for (int t = 1; t <= TAPS; t++) {
            x -= stride;
            RW_UNROLL(SUMS)
            for (size_t s = 0; s < SUMS; s++) {
                sums[s] = rw_vec_fma(rw_splat(taps[t]), rw_load(x + (s * RW_LANES)), sums[s]);
            }
        }
        RW_UNROLL(SUMS)
        for (size_t s = 0; s < SUMS; s++) {
            rw_store(out + i + (s * RW_LANES), sums[s]);
        }
    }
}

static void filter(rw_whitened_envelope *whitened, const float *block, float *out) {
    float *joined = whitened->envelope.work;
    rw_copy_run(joined, whitened->earlier, sizeof whitened->earlier);
    rw_copy_run(joined + RW_WHITENING_SPAN, block, RW_BLOCK * sizeof *block);
    rw_copy_run(whitened->earlier, joined + RW_BLOCK, sizeof whitened->earlier);
    /* With its stride known, a node loads each sample once for several taps. */
    if (TAPS_AT_ONCE > 1 && whitened->stride == NODE_STRIDE) {
        convolve(whitened->taps, NODE_STRIDE, joined + RW_WHITENING_SPAN, out);
    } else {
        convolve(whitened->taps, whitened->stride, joined + RW_WHITENING_SPAN, out);
    }
    const uint32_t unsettled = whitened->unsettled;
    rw_envelope_push(&whitened->envelope, out + unsettled, RW_BLOCK - unsettled, 1);
    whitened->unsettled = 0;
}

void rw_whitening_push(rw_whitened_envelope *whitened, const float *block, float *work) {
    float *segment = whitened->envelope.segment;
    const float *end = block + RW_BLOCK;
    if (whitened->held < LENGTH) {
        rw_copy(segment + whitened->held, block, RW_BLOCK * sizeof *block);
        whitened->held += RW_BLOCK;
        if (whitened->held < LENGTH) {
            return;
        }
        correlate(whitened, work);
        predict(work, whitened->taps);
        /* In place: the envelope writes fewer values than it has read. */
        block = segment;
        end = segment + LENGTH;
    }
    for (; block < end; block += RW_BLOCK) {
        filter(whitened, block, work);
    }
}

void rw_whitening_gap(rw_whitened_envelope *whitened) {
    rw_envelope *envelope = &whitened->envelope;
    if (whitened->held < LENGTH) {
        rw_envelope_push(envelope, envelope->segment, whitened->held, 1);
        whitened->held = 0;
    }
    whitened->unsettled = RW_WHITENING_SPAN;
    rw_envelope_gap(envelope);
}
