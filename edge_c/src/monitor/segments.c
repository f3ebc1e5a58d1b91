/* Adds up a channel's wavelet packets in segments, and takes their medians. */
#include "monitor/segments.h"

#include "dsp/filters.h"
#include "dsp/select.h"
#include "dsp/vector.h"
#include "monitor/tuning.h"
#include "rotorwatch/wavelet.h"

enum { WAVELET_LEVEL = 3 };
_Static_assert(RW_BANDS == 1U << WAVELET_LEVEL, "one band for each wavelet packet");

/* Daubechies' scaling filter with four vanishing moments. */
static const float DB4[] = {0.230377813F,  0.714846571F,  0.630880768F,  -0.0279837694F,
                            -0.187034812F, 0.0308413818F, 0.0328830117F, -0.0105974018F};

/* Leaves `part` empty. */
static void move_into(float *total, float *part) {
    for (int i = 0; i < RW_SUMS; i++) {
        total[i] += part[i];
        part[i] = 0;
    }
}

RW_CALLED_IF_PLAIN float *open_segment(rw_segments *channel) {
    if (channel->blocks >> channel->shift == RW_MAX_SEGMENTS) {
        for (int s = 1; s < RW_MAX_SEGMENTS; s++) {
            move_into(channel->segments[s / 2], channel->segments[s]);
        }
        channel->shift++;
    }
    return channel->segments[channel->blocks++ >> channel->shift];
}

void rw_segments_add(rw_segments *channel, float *block, float *work) {
    if (channel->blocks == 0) {
        channel->offset = block[0];
    }
    const float offset = channel->offset;
    rw_vec sums = rw_splat(0);
    RW_UNROLL(8)
    for (int i = 0; i < RW_BLOCK; i += RW_LANES) {
        sums += rw_load(block + i) - offset;
    }
    rw_clipping_push(&channel->clipping, block, RW_BLOCK);

    const float mean = rw_sum_lanes(sums) / RW_BLOCK;
    const float centre = offset + mean;
    RW_UNROLL(4)
    for (int i = 0; i < RW_BLOCK; i += RW_LANES) {
        rw_store(block + i, rw_load(block + i) - centre);
    }
    static const rw_wavelet wavelet = {DB4, sizeof DB4 / sizeof *DB4, WAVELET_LEVEL};
    rw_segment part;
    rw_wavelet_energies(&wavelet, block, RW_BLOCK, work, part);
    part[RW_SUM_OF_MEANS] = mean;
    part[RW_SUM_OF_SQUARES] = mean * mean;
    move_into(open_segment(channel), part);
}

/* Whether the segments' means bend less than a sine of `cycles` a segment does. A second difference
 * multiplies a sine by 4 sin^2, and from a gain of 1 up, noise could pass for a drift. */
static bool is_drifting(const float *means, uint32_t count, float mean, float cycles) {
    const float sine = rw_sin_pi(rw_min(cycles, 1.0F / 6));
    const float gain = 4 * sine * sine;
    float excess = 0;
    for (uint32_t s = 0; s < count; s++) {
        const float bend =
            s > 0 && s + 1 < count ? means[s - 1] - (2 * means[s]) + means[s + 1] : 0;
        const float swing = gain * (means[s] - mean);
        excess += (bend * bend) - (swing * swing);
    }
    return count >= RW_MAX_SEGMENTS / 2 && excess < 0;
}

/* The power that the slope of a drift adds within one segment. */
static float ramp_power(const float *means, uint32_t count, uint32_t s) {
    const uint32_t before = s - (s > 0);
    const uint32_t after = s + (s + 1 < count);
    const float rise = (means[after] - means[before]) / (float)(after - before);
    return rise * rise / 12;
}

bool rw_segments_levels(rw_segments *channel, float low_cycles, rw_levels *out) {
    const uint32_t full = 1U << channel->shift;
    uint32_t count = 0;
    float blocks[RW_MAX_SEGMENTS];
    float means[RW_MAX_SEGMENTS];
    float mean = 0;
    for (int32_t left = (int32_t)channel->blocks; left > 0; left -= (int32_t)full, count++) {
        const float sum = channel->segments[count][RW_SUM_OF_MEANS];
        blocks[count] = (float)(left < (int32_t)full ? left : (int32_t)full);
        means[count] = sum / blocks[count];
        mean += sum / (float)channel->blocks;
    }
    const bool drifting = is_drifting(means, count, mean, low_cycles * (float)(RW_BLOCK * full));
    /* The range of the centre. A drift starts from the first sample. */
    float top = drifting ? 0 : mean;
    float bottom = top;
    float loudest = 0;
    float power = 0;
    for (uint32_t s = 0; s < count; s++) {
        float *sums = channel->segments[s];
        const float centre = drifting ? means[s] : mean;
        top = rw_max(top, centre);
        bottom = rw_min(bottom, centre);
        /* The blocks' means hold the vibration that is too slow to show within one. */
        float slow = rw_at_least_0((sums[RW_SUM_OF_SQUARES] / blocks[s]) -
                                   (centre * (2 * means[s] - centre)));
        slow -= drifting ? ramp_power(means, count, s) : 0;
        float all = 0;
        for (int b = 0; b < RW_BANDS; b++, slow = 0) {
            sums[b] = rw_at_least_0(slow + (sums[b] / (blocks[s] * RW_BLOCK)));
            all += sums[b];
        }
        sums[RW_ALL_BANDS] = all;
        power += all * blocks[s] / (float)channel->blocks;
        loudest = rw_max(loudest, all);
    }
    *out = (rw_levels){.mean = channel->offset + mean, .power = power};
    if (!rw_is_positive(power)) {
        return false;
    }
    for (int b = 0; b <= RW_ALL_BANDS; b++) {
        float powers[RW_MAX_SEGMENTS];
        for (uint32_t s = 0; s < count; s++) {
            powers[s] = channel->segments[s][b];
        }
        out->medians[b] = rw_select(powers, count, count / 2);
        out->upper_power = rw_select(powers, count, 3 * count / 4); /* their sum comes last */
    }
    out->transient = loudest > RW_TRANSIENT_RATIO * out->medians[RW_ALL_BANDS];
    out->peak = rw_max(channel->clipping.high.values[0] - (channel->offset + top),
                       channel->clipping.low.values[0] + (channel->offset + bottom));
    return true;
}
