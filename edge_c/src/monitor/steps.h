/* Decibels in the steps of rotorwatch/indicator.h. */
#ifndef RW_STEPS_H
#define RW_STEPS_H

#include "dsp/decibels.h"
#include "numeric.h"
#include "rotorwatch/indicator.h"

/* Of a constant that is not negative, to the nearest. */
#define RW_STEPS(db) (((int32_t)((db) * 2 * RW_STEPS_PER_DB) + 1) / 2)
#define RW_MAX_STEPS RW_STEPS(RW_MAX_DB)
/* What lies above RW_MAX_STEPS is no limit, and this stays there whatever is taken off. */
#define RW_NEVER (8 * RW_MAX_STEPS)

RW_INTERNAL int32_t rw_steps_of(float db);
RW_INTERNAL int32_t rw_steps_of_power(float power);

static inline float rw_db_of(int32_t steps) {
    return (float)steps * (1.0F / RW_STEPS_PER_DB);
}

static inline int32_t rw_lower(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static inline int32_t rw_higher(int32_t a, int32_t b) {
    return a > b ? a : b;
}

#endif
