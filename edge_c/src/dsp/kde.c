/* Gaussian kernel densities on a grid, and their symmetrised KL divergence. */
#include "rotorwatch/kde.h"

#include "dsp/decibels.h"
#include "dsp/vector.h"

/* Keeps squared distances, and sums of them, far inside float32. */
#define MAX_BANDWIDTHS 1e6F
/* exp() of less than this is lost in any sum that holds a 1, and would be a slow denormal. */
#define NEGLIGIBLE_LOG (-60.0F)
/* exp() of less than this is under half a unit in the last place of 1. */
#define BELOW_ROUNDING_LOG (-17.0F)

/* Grid points are taken this many at a time, in loops that a compiler vectorises. Without vectors,
 * one point at a time keeps its sums in registers. */
enum { GRID_BLOCK = RW_LANES == 1 ? 1 : 32 };

/* count^-0.2 is taken through decibels, which spares flash another copy of exp and log. */
RW_INLINE_IN_ONE_FILE float rw_kde_bandwidth(float deviation, size_t count) {
    return 1.06F * deviation * rw_amplitude_of(-0.4F * rw_power_db((float)count));
}

static inline float exp_or_nothing(float x) {
    return rw_exp_normal(rw_max(x, NEGLIGIBLE_LOG));
}

/* Log-sum-exp over the kernels, about the nearest so that far tails do not underflow. */
static inline void sum_kernels(const float *values, size_t count, float inverse_bandwidth,
                               float start, float step, int points, float *restrict out) {
    float at[GRID_BLOCK];
    float nearest[GRID_BLOCK];
    float sum[GRID_BLOCK];
    for (int g = 0; g < points; g++) {
        at[g] = start + step * (float)g;
        nearest[g] = rw_abs(at[g] - values[0]);
        sum[g] = 0;
    }
    for (size_t i = 1; i < count; i++) {
        for (int g = 0; g < points; g++) {
            nearest[g] = rw_min(rw_abs(at[g] - values[i]), nearest[g]);
        }
    }
    for (int g = 0; g < points; g++) {
        const float u = rw_min(nearest[g] * inverse_bandwidth, MAX_BANDWIDTHS);
        out[g] = -0.5F * u * u;
    }
    if (!RW_PLAIN_KERNELS && count == 1) {
        return;
    }
    /* As a product, the difference of squares is exactly 0 for the nearest, however far it is. */
    const float root_half = 0.70710678F * inverse_bandwidth;
    for (size_t i = 0; i < count; i++) {
        for (int g = 0; g < points; g++) {
            const float offset = at[g] - values[i];
            const float relative =
                ((nearest[g] - offset) * root_half) * ((nearest[g] + offset) * root_half);
            const bool counts = relative > BELOW_ROUNDING_LOG;
            if (RW_LANES == 1) {
                if (!counts) {
                    continue; /* saves the exponential */
                }
                RW_KEEP_BRANCH();
            }
            sum[g] += counts ? rw_exp_normal(relative) : 0;
        }
    }
    for (int g = 0; g < points; g++) {
        /* An overflow above can lose the nearest's own 1. */
        out[g] += rw_log_normal(rw_max(sum[g], 1), 0);
    }
}

static int block_length(size_t first, size_t points) {
    return GRID_BLOCK > 1 && points - first < GRID_BLOCK ? (int)(points - first) : GRID_BLOCK;
}

static float total(const float *terms) {
    rw_vec sum = rw_load(terms);
    for (int g = RW_LANES; g < GRID_BLOCK; g += RW_LANES) {
        sum += rw_load(terms + g);
    }
    return rw_sum_lanes(sum);
}

static void normalise(float *log_density, size_t points) {
    float peaks[GRID_BLOCK];
    float masses[GRID_BLOCK] = {0};
    for (int g = 0; g < GRID_BLOCK; g++) {
        peaks[g] = log_density[0];
    }
    for (size_t first = 0; first < points; first += GRID_BLOCK) {
        for (int g = 0; g < block_length(first, points); g++) {
            peaks[g] = rw_max(peaks[g], log_density[first + g]);
        }
    }
    float peak = peaks[0];
    for (int g = 1; g < GRID_BLOCK; g++) {
        peak = rw_max(peak, peaks[g]);
    }
    for (size_t first = 0; first < points; first += GRID_BLOCK) {
        for (int g = 0; g < block_length(first, points); g++) {
            masses[g] += exp_or_nothing(log_density[first + g] - peak);
        }
    }
    const float log_mass = rw_log_normal(total(masses), 0);
    for (size_t g = 0; g < points; g++) {
        log_density[g] = (log_density[g] - peak) - log_mass;
    }
}

void rw_kde_log_density(const float *values, size_t count, float bandwidth, const rw_grid *grid,
                        float *log_density) {
    const float inverse_bandwidth = 1 / rw_max(bandwidth, FLT_MIN);
    for (size_t first = 0; first < grid->points; first += GRID_BLOCK) {
        const int points = block_length(first, grid->points);
        sum_kernels(values, count, inverse_bandwidth, grid->start + grid->step * (float)first,
                    grid->step, points, log_density + first);
    }
    normalise(log_density, grid->points);
}

RW_INLINE_IN_ONE_FILE float rw_symmetric_kl(const float *log_p, const float *log_q, size_t points) {
    float terms[GRID_BLOCK] = {0};
    for (size_t first = 0; first < points; first += GRID_BLOCK) {
        for (int g = 0; g < block_length(first, points); g++) {
            const float p = log_p[first + g];
            const float q = log_q[first + g];
            terms[g] += (exp_or_nothing(p) - exp_or_nothing(q)) * (p - q);
        }
    }
    return rw_at_least_0(0.5F * total(terms));
}
