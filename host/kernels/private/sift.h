/* One sift: find the extrema, then subtract the mean of the two cubic-spline envelopes.
 *
 * Maxima and minima alternate, so both stand in one list of knots, and each envelope passes
 * through every second knot. One pass over that list then serves both envelopes. */
#ifndef RW_SIFT_H
#define RW_SIFT_H

#include "lanes.h"

enum {
    RW_LANE_MASKS = 1 << RW_LANES,
    /* Knots mirrored beyond each end: more than the spline solver reaches, with its vectors. */
    RW_MIRRORED_KNOTS = 64,
};

/* For each bit mask over the lanes of a vector. */
typedef struct {
    _Alignas(
        32) int32_t set_lanes[RW_LANE_MASKS][RW_LANES]; /* the set lanes, packed to the front */
    int32_t rank[RW_LANE_MASKS][RW_LANES];              /* set lanes from lane 1 up to each */
    uint8_t count[RW_LANE_MASKS];
} rw_mask_tables;

/* `position` and `value` have room for a knot per sample and RW_MIRRORED_KNOTS on either side. */
typedef struct {
    int32_t *position;
    float *value;
    int32_t count;  /* without the mirrored ones */
    uint8_t *marks; /* for each vector of samples, a mask of those that are knots */
    rw_mask_tables masks;
} rw_knots;

void rw_mask_tables_fill(rw_mask_tables *tables);

/* Finds the knots of `x`, passing over swings smaller than `ripple`. False if there are under
 * three extrema, so that `x` is a trend. */
bool rw_find_knots(rw_knots *knots, const float *x, int32_t length, float ripple);

/* `x` has room for whole vectors. */
void rw_subtract_mean_envelope(const rw_knots *knots, float *x, int32_t length);

#endif
