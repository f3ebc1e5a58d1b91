/* Stage 2: the value of each indicator, from a finished snapshot. */
#ifndef RW_INDICATORS_H
#define RW_INDICATORS_H

#include "monitor/memory.h"
#include "numeric.h"

/* What a reading rests on. */
typedef enum {
    RW_SOURCE_HELD,     /* an earlier snapshot, which has been counted */
    RW_SOURCE_FLEETING, /* this one, but a single knock could have given it */
    RW_SOURCE_STEADY
} rw_source;

/* What is kept beside the monitor's readings, by their index. */
typedef struct rw_indicators {
    uint8_t sources[RW_MOST_READINGS];
    uint8_t views[RW_MOST_READINGS];   /* of those that come from an envelope; else RW_NONE */
    float lines_hz[RW_LAST_FAULT + 1]; /* where each fault last showed */
    bool struck; /* impacts repeat in this snapshot, at a rate that is not the mains' */
} rw_indicators;

static inline rw_reading *rw_readings_of(const rw_monitor *monitor, uint32_t channel) {
    return monitor->readings + ((size_t)channel * RW_CHANNEL_INDICATORS);
}

/* Writes a channel's learned indicators. */
RW_INTERNAL void rw_reference_take(const rw_monitor *monitor, uint32_t channel, int16_t *out);

/* The rw_exceedance that the reading of this index is. */
RW_INTERNAL uint8_t rw_exceedance_of(const rw_monitor *monitor, uint32_t reading);

/* Gives the reading of this index a power, unless that is 0. */
RW_INTERNAL void rw_reading_set(rw_monitor *monitor, uint32_t reading, float power,
                                rw_source source);

/* Leaves every reading without a value. */
RW_INTERNAL void rw_indicators_clear(rw_monitor *monitor);

/* Writes all but the KLID. The train's speed is 0 if it is not known. */
RW_INTERNAL void rw_indicators_measure(rw_monitor *monitor, const rw_train *train);

#endif
