/* The wavelet-packet transform, and the energy of each band. */
#include "rotorwatch/wavelet.h"

#include <float.h>

#include "dsp/lattice.h"
#include "dsp/shuffle.h"
#include "numeric.h"

enum {
    /* Vectors that each filter gives in a block. */
    BLOCK_VECTORS = RW_PLAIN_KERNELS ? 1
    : RW_LANES == 1                  ? RW_LATTICE_PAIRS
                                     : 4,
    BLOCK = BLOCK_VECTORS * RW_LANES,
    /* Vectors filtered together, so that they share each tap that is loaded. */
    GROUP = RW_PLAIN_KERNELS ? 1 : 4,
    FAST_TAP_COUNT = 8, /* db4 and sym4, whose taps stay in vector registers */
    WITH_LATTICE = RW_UNROLL_KERNELS && !RW_PLAIN_KERNELS && RW_LANES == 1
};

/* PyWavelets' "dmey" only approximates an orthogonal wavelet: its taps miss by 0.0023. */
#define ORTHOGONALITY_TOLERANCE 0.005F

/* Where the two halves of a band go: coefficients, or at the last level one running energy each. */
typedef struct {
    float *low;
    float *high;
    bool as_energy;
} halves;

RW_INLINE bool is_fast(size_t tap_count) {
    return RW_UNROLL_KERNELS && RW_LANES > 1 && tap_count == FAST_TAP_COUNT;
}

/* Adds taps k and k + 1. The high-pass filter is the low-pass one backwards with every other sign
 * changed, so one set of taps and one pass over the samples give both halves. */
RW_INLINE void add_taps(const float *taps, size_t tap_count, size_t k, const float *x, rw_vec *low,
                        rw_vec *high) {
    const float *mirrored = taps + tap_count - 2 - k;
    RW_UNROLL(4)
    for (size_t j = 0; j < GROUP; j++) {
        rw_vec even;
        rw_vec odd;
        rw_load_pairs(x + 2 * j * RW_LANES + k, &even, &odd);
        low[j] = k == 0 ? even * taps[k] : rw_vec_fma(even, rw_splat(taps[k]), low[j]);
        high[j] = k == 0 ? even * mirrored[1] : rw_vec_fma(even, rw_splat(mirrored[1]), high[j]);
        low[j] = rw_vec_fma(odd, rw_splat(taps[k + 1]), low[j]);
        high[j] = rw_vec_fma(-odd, rw_splat(mirrored[0]), high[j]);
    }
}

RW_INLINE void filter_group(const float *taps, size_t tap_count, const float *x, rw_vec *low,
                            rw_vec *high) {
    add_taps(taps, tap_count, 0, x, low, high);
    if (is_fast(tap_count)) {
        add_taps(taps, tap_count, 2, x, low, high);
        add_taps(taps, tap_count, 4, x, low, high);
        add_taps(taps, tap_count, 6, x, low, high);
        return;
    }
    for (size_t k = 2; k < tap_count; k += 2) {
        add_taps(taps, tap_count, k, x, low, high);
    }
}

/* With a lattice, `taps` are its first rotation. */
RW_INLINE void filter_blocks_as(rw_lattice *lattice, const float *taps, size_t tap_count,
                                bool as_energy, const float *x, size_t blocks, float *low_out,
                                float *high_out) {
    const size_t vectors = lattice ? BLOCK_VECTORS : GROUP;
    rw_vec low_energy = rw_splat(0.0F);
    rw_vec high_energy = rw_splat(0.0F);
    for (size_t done = 0; done != blocks * BLOCK; done += vectors * RW_LANES) {
        rw_vec low[BLOCK_VECTORS];
        rw_vec high[BLOCK_VECTORS];
        if (lattice) {
            rw_lattice_block(lattice, taps, x + 2 * done, (float *)low, (float *)high);
        } else {
            filter_group(taps, tap_count, x + 2 * done, low, high);
        }
        RW_UNROLL(8)
        for (size_t j = 0; j < vectors; j++) {
            if (as_energy) {
                low_energy = rw_vec_fma(low[j], low[j], low_energy);
                high_energy = rw_vec_fma(high[j], high[j], high_energy);
            } else {
                rw_store(low_out + done + j * RW_LANES, low[j]);
                rw_store(high_out + done + j * RW_LANES, high[j]);
            }
        }
    }
    if (as_energy) {
        *low_out += rw_sum_lanes(low_energy);
        *high_out += rw_sum_lanes(high_energy);
    }
}

/* Filters `blocks` whole blocks and moves `out` past them. Constant arguments let the compiler
 * unroll the taps into registers and drop the branch from the loop. */
static void filter_blocks(const rw_wavelet *wavelet, rw_lattice *lattice, const float *x,
                          size_t blocks, halves *out) {
    if (WITH_LATTICE && lattice) {
        const float first[] = {lattice->first[0], lattice->first[1]};
        if (out->as_energy) {
            filter_blocks_as(lattice, first, 2, true, x, blocks, out->low, out->high);
        } else {
            filter_blocks_as(lattice, first, 2, false, x, blocks, out->low, out->high);
        }
    } else if (is_fast(wavelet->tap_count)) {
        float taps[FAST_TAP_COUNT]; /* a copy, which no store can be suspected of changing */
        RW_UNROLL(8)
        for (size_t k = 0; k < FAST_TAP_COUNT; k++) {
            taps[k] = wavelet->taps[k];
        }
        if (out->as_energy) {
            filter_blocks_as(NULL, taps, FAST_TAP_COUNT, true, x, blocks, out->low, out->high);
        } else {
            filter_blocks_as(NULL, taps, FAST_TAP_COUNT, false, x, blocks, out->low, out->high);
        }
    } else {
        filter_blocks_as(NULL, wavelet->taps, wavelet->tap_count, out->as_energy, x, blocks,
                         out->low, out->high);
    }
    if (!out->as_energy) {
        out->low += blocks * BLOCK;
        out->high += blocks * BLOCK;
    }
}

/* Filters one block and keeps only its first `count` outputs. */
static void filter_part(const rw_wavelet *wavelet, rw_lattice *lattice, const float *x,
                        size_t count, const halves *out) {
    float low[BLOCK];
    float high[BLOCK];
    filter_blocks(wavelet, lattice, x, 1, &(halves){low, high, false});
    for (size_t i = 0; i < count; i++) {
        if (out->as_energy) {
            *out->low += low[i] * low[i];
            *out->high += high[i] * high[i];
        } else {
            out->low[i] = low[i];
            out->high[i] = high[i];
        }
    }
}

/* Copies `count` samples from `start` on, as if the band repeated. */
static void copy_periodic(float *to, size_t count, const float *band, size_t length, size_t start) {
    for (; count > 0; start = 0) {
        const size_t run = length - start < count ? length - start : count;
        const float *from = band + start;
        count -= run;
        for (size_t left = run / RW_LANES; left > 0; left--, to += RW_LANES, from += RW_LANES) {
            rw_store(to, rw_load(from));
        }
        for (size_t left = run % RW_LANES; left > 0; left--) {
            *to++ = *from++;
        }
    }
}

/* Output i comes from the samples from 2 i + phase on, wrapping round at the end of the band. With
 * enough `spare` floats after the band, its start is repeated there and no whole block wraps. A
 * lattice ends its output i on those two samples, and is first given the end of the band. */
static void split_band(const rw_wavelet *wavelet, rw_lattice *lattice, float *band, size_t length,
                       size_t spare, size_t phase, halves *out) {
    const size_t overhang = lattice ? 0 : wavelet->tap_count - 2;
    float wrapped[2 * BLOCK + RW_WAVELET_MAX_TAPS - 2];
    size_t readable = length;
    if (!RW_PLAIN_KERNELS && spare >= overhang + phase) {
        copy_periodic(band + length, overhang + phase, band, length, 0);
        readable += overhang + phase;
    }
    if (WITH_LATTICE && lattice) {
        const size_t span = 2 * (size_t)BLOCK;
        const size_t start = (span * length + phase - span) % length;
        const bool wraps = start + span > readable;
        if (wraps) {
            copy_periodic(wrapped, span, band, length, start);
        }
        halves unused = {wrapped, wrapped + BLOCK, false};
        filter_blocks(wavelet, lattice, wraps ? wrapped : band + start, 1, &unused);
    }
    const size_t inside =
        readable > overhang + phase ? (readable - overhang - phase) / 2 / BLOCK : 0;
    if (inside > 0) {
        filter_blocks(wavelet, lattice, band + phase, inside, out);
    }
    for (size_t done = inside * BLOCK; done < length / 2; done += BLOCK) {
        copy_periodic(wrapped, 2 * (size_t)BLOCK + overhang, band, length, 2 * done + phase);
        if (RW_PLAIN_KERNELS || length / 2 - done >= BLOCK) {
            filter_blocks(wavelet, lattice, wrapped, 1, out);
        } else {
            filter_part(wavelet, lattice, wrapped, length / 2 - done, out);
        }
    }
}

RW_INLINE_IN_ONE_FILE void rw_wavelet_energies(const rw_wavelet *wavelet, float *x, size_t length,
                                               float *work, float *energies) {
    const size_t bands = (size_t)1 << wavelet->level;
    rw_zero(energies, bands * sizeof *energies);
    /* PyWavelets centres the filter on its output, which wraps at both ends of a band. Starting at
     * the band's first samples wraps once and only rotates the output. Energy ignores a rotation,
     * but the next level must know it, to keep the same half of the samples as PyWavelets does. */
    size_t rotation = 0;
    rw_lattice factors;
    rw_lattice *lattice =
        WITH_LATTICE && rw_lattice_factor(&factors, wavelet->taps, wavelet->tap_count) ? &factors
                                                                                       : NULL;
    for (uint32_t level = 1; level <= wavelet->level; level++) {
        const bool last = level == wavelet->level;
        const size_t half = length >> level;
        const size_t shift = rotation + wavelet->tap_count / 2 - 1;
        const size_t phase = shift % 2;
        float *to = last ? energies : work;
        const size_t size = last ? 1 : half;
        /* Backwards, so that the bands after this one are done with. */
        for (size_t band = (size_t)1 << (level - 1U); band-- > 0;) {
            /* Decimation mirrors the spectrum of every odd band, so its halves change places. */
            const size_t low = 2 * band + band % 2;
            halves out = {to + low * size, to + (low ^ 1) * size, last};
            const size_t first = 2 * band * half;
            split_band(wavelet, lattice, x + first, 2 * half, length - first - 2 * half, phase,
                       &out);
        }
        /* A lattice's outputs come later. Only the low bits count, so this may wrap. */
        rotation = (shift + phase) / 2 - (lattice ? wavelet->tap_count / 2 - 1 : 0);
        work = x;
        x = to;
    }
}

float rw_wavelet_shares(float *energies, size_t count) {
    float total = 0.0F;
    for (size_t band = 0; band < count; band++) {
        total += energies[band];
    }
    total = rw_max(total, FLT_MIN);
    float entropy = 0.0F;
    for (size_t band = 0; band < count; band++) {
        const float share = energies[band] / total;
        energies[band] = share;
        entropy -= share * rw_log(rw_max(share, FLT_MIN));
    }
    return entropy;
}

bool rw_wavelet_is_valid(const rw_wavelet *wavelet) {
    const size_t count = wavelet->tap_count;
    if (count < 2 || count > RW_WAVELET_MAX_TAPS || count % 2 != 0 || wavelet->level < 1 ||
        wavelet->level > RW_WAVELET_MAX_LEVEL) {
        return false;
    }
    /* The taps have unit energy and are orthogonal to their own even shifts. NaN fails too. */
    for (size_t shift = 0; shift < count; shift += 2) {
        float error = shift == 0 ? -1.0F : 0.0F;
        for (size_t k = shift; k < count; k++) {
            error += wavelet->taps[k] * wavelet->taps[k - shift];
        }
        if (!(rw_abs(error) <= ORTHOGONALITY_TOLERANCE)) {
            return false;
        }
    }
    return true;
}
