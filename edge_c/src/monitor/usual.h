/* Stage 3, the baseline: what is usual at a speed, from the references that lie nearest to it. */
#ifndef RW_USUAL_H
#define RW_USUAL_H

#include "monitor/steps.h"
#include "numeric.h"
#include "rotorwatch/monitor.h"

typedef struct {
    uint32_t first; /* those before it, and from `end` on, are left out */
    uint32_t end;
    bool far;      /* the speed lies beyond a motor's slip from all of them */
    int32_t doubt; /* what a resonance may then add, in steps */
    uint8_t rows[RW_REFERENCES];
    int16_t lifts[RW_REFERENCES]; /* how much louder each may have become at this speed */
} rw_neighbours;

/* One indicator, in steps. Without a reference, `low` is under every limit and the rest above. */
typedef struct {
    int32_t low;    /* what it stayed at or over, in the usual share of the references */
    int32_t median; /* of the peak, the upper quartile */
    int32_t usual;
    int32_t base;  /* that, or the least that it counts as: limits are set over this */
    int32_t least; /* A trifle can double what is next to nothing. */
} rw_usual;

typedef rw_usual rw_channel_usual[RW_LEARNED_INDICATORS];

/* By what share the higher of two speeds exceeds the lower. */
RW_INTERNAL float rw_speed_distance(float one, float other);

/* Whether they lie within a motor's slip. A speed of 0 is like no other. */
RW_INTERNAL bool rw_is_same_speed(float one, float other);

/* Among the rows from `first` to before `end`: the nearest, and those within a motor's slip more.
 */
RW_INTERNAL void rw_neighbours_find(rw_neighbours *out, const float *speeds, uint32_t first,
                                    uint32_t end, float speed);

/* Writes their values of one indicator as at that speed, lowest first. Returns how many have one.
 */
RW_INTERNAL uint32_t rw_neighbours_values(const rw_neighbours *neighbours,
                                          const rw_reference *references, uint32_t indicator,
                                          int32_t *out);

/* Writes what is usual of each of a channel's learned indicators. */
RW_INTERNAL void rw_usual_find(const rw_monitor *monitor, const rw_neighbours *neighbours,
                               uint32_t channel, rw_usual *out);

#endif
