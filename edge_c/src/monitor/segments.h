/* One channel's energy in each band and each stretch of a snapshot. They are kept apart, so that a
 * median can leave out a knock, a start or a stop. */
#ifndef RW_SEGMENTS_H
#define RW_SEGMENTS_H

#include <stdbool.h>

#include "numeric.h"
#include "rotorwatch/clipping.h"
#include "rotorwatch/indicator.h"

enum { RW_BLOCK = 256, RW_MAX_SEGMENTS = 16, RW_ALL_BANDS = RW_BANDS };

/* Each is a sum over blocks: the bands' energies about each block's mean, and then those means and
 * their squares, about rw_segments.offset. */
enum { RW_SUM_OF_SQUARES = RW_BANDS, RW_SUM_OF_MEANS, RW_SUMS };
typedef float rw_segment[RW_SUMS];

/* All zeros is an empty snapshot. */
typedef struct {
    uint32_t blocks;
    uint32_t shift; /* a segment is 2^shift blocks */
    float offset;   /* the first sample: taking it off keeps gravity out of the float32 sums */
    rw_clipping clipping;
    rw_segment segments[RW_MAX_SEGMENTS];
} rw_segments;

/* Powers are mean squares about `mean`, or about the offset's drift where it has one. */
typedef struct {
    bool transient;
    float mean;
    float power;
    float peak;
    float upper_power;               /* the upper quartile over the segments */
    float medians[RW_ALL_BANDS + 1]; /* over the segments: of each band, and of their sum */
} rw_levels;

/* Adds RW_BLOCK samples, and destroys them. `work` is as long. */
RW_INTERNAL void rw_segments_add(rw_segments *channel, float *block, float *work);

/* False if the channel is empty, constant or not finite. What is slower than `low_cycles` a sample
 * is no vibration. It destroys the sums. */
RW_INTERNAL bool rw_segments_levels(rw_segments *channel, float low_cycles, rw_levels *out);

#endif
