/* An indicator is a number in dB with a name and three limits. One rule judges them all. */
#ifndef RW_INDICATOR_H
#define RW_INDICATOR_H

#include <stdint.h>

#include "rotorwatch/severity.h"

#ifdef __cplusplus
extern "C" {
#endif

/* These numbers are stored and go on the wire. Levels are re 1 of the signal's unit. */
typedef enum {
    RW_INDICATOR_LEVEL,         /* RMS: the median over a snapshot's segments */
    RW_INDICATOR_VELOCITY,      /* RMS, re 1 mm/s; an unknown unit counts as g */
    RW_INDICATOR_PEAK,          /* the largest distance from the mean */
    RW_INDICATOR_ENVELOPE_LINE, /* the tallest line that has a second harmonic, over the noise */
    RW_INDICATOR_BAND,          /* the first of RW_BANDS levels, each taken as the level is */
    RW_INDICATOR_KLID = 12,     /* the index of drift.h on the rises of those levels, re 1 nat */
    /* Plus an rw_fault: a family's lines, over the noise in an envelope, and else re 1 mm/s. */
    RW_INDICATOR_FAMILY
} rw_indicator;

enum {
    RW_BANDS = 8,               /* of equal width, from 0 Hz to half the rate */
    RW_LEARNED_INDICATORS = 12, /* those before the KLID, which a baseline holds */
    RW_CHANNEL_INDICATORS = 13, /* those that each channel has */
    RW_LIMITS = 3,              /* warning, alarm and danger */
    RW_STEPS_PER_DB = 50,       /* of every value and limit below */
    RW_NO_VALUE = -32768,
    RW_NO_LIMIT = 32767,
    RW_NONE = 255 /* in a byte that has no value */
};

/* One indicator of one snapshot. It has no padding. */
typedef struct {
    uint8_t indicator; /* an rw_indicator */
    uint8_t channel;   /* for a family, the one that shows it most */
    /* A family's rw_grade: unless that is clear, it passes no limit. An envelope line that may be a
     * beat is weak, and one in a band that is struck is clear. */
    uint8_t grade;
    uint8_t severity; /* the rw_severity of the highest limit that it passes, lasting or not */
    int16_t value;    /* RW_NO_VALUE if it could not be assessed */
    int16_t limits[RW_LIMITS];
} rw_reading;

/* Limits that take the place of the monitor's own. The velocity zones hold whatever they say. */
typedef struct {
    uint8_t indicator;
    uint8_t channel;           /* or RW_NONE for all */
    int16_t limits[RW_LIMITS]; /* RW_NO_VALUE leaves one as it is */
} rw_user_limit;

typedef struct {
    const rw_user_limit *rows; /* of two that apply, the later holds */
    uint32_t count;
} rw_user_limits;

#ifdef __cplusplus
}
#endif

#endif
