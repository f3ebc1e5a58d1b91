/* The velocity spectrum of the start of one channel's snapshot, where a rotor's lines lie. */
#ifndef RW_TONES_H
#define RW_TONES_H

#include <stddef.h>

#include "numeric.h"
#include "rotorwatch/filter.h"
#include "rotorwatch/power_spectrum.h"

enum { RW_TONE_VALUES = 512, RW_TONE_BINS = 224 };

typedef struct {
    int32_t count; /* negative while the filter settles */
    bool closed;
    bool odd; /* the decimator gives two values for each that is kept */
    rw_decimator decimator;
    rw_smoother smoother;
    float rate_hz; /* of `values` */
    float offset;
    float values[RW_TONE_VALUES]; /* after rw_tones_finish, the spectrum's power and work */
} rw_tones;

/* The last two are the speeds of the machine's slowest and fastest shafts. */
RW_INTERNAL void rw_tones_start(rw_tones *tones, float rate_hz, float slowest_hz, float fastest_hz);
/* `work` is as long as `x`, which is not empty. */
RW_INTERNAL void rw_tones_push(rw_tones *tones, const float *x, size_t count, float *work);
RW_INTERNAL void rw_tones_gap(rw_tones *tones);

/* Raises each bin of `all` to this channel's power, unless it had too little to show a line. The
 * first such channel lends it its memory. `work` holds RW_TONE_VALUES + 2 floats. */
RW_INTERNAL void rw_tones_finish(rw_tones *tones, float g_per_unit, float *work,
                                 rw_power_spectrum *all);

/* The power in (mm/s)^2 of a sine of 1 g at its peak. */
RW_INTERNAL float rw_tones_power_of_g(float hz);

#endif
