/* Finding and measuring one family's lines in one spectrum. */
#ifndef RW_HARMONICS_H
#define RW_HARMONICS_H

#include "evidence/lines.h"
#include "numeric.h"
#include "rotorwatch/family.h"

enum { RW_HIGHEST_HARMONIC = 16 }; /* the bits of a family's `harmonics` */
enum { RW_SIDEBAND_PAIRS = 2 };

/* Powers are those of the lines that stand out and are not explained yet, less the noise. */
typedef struct {
    float fundamental; /* in bins */
    uint32_t sought;   /* 0 if the spectrum cannot show the family */
    uint32_t standing;
    float height;        /* the lines' mean */
    float score;         /* -log10 of a bound on the chance of that height in noise */
    float support_score; /* the same without the highest line */
    float power;
    float first_power;
    float highest_power;
    float upper_power;                       /* of the upper half of the lines */
    float sideband_power[RW_SIDEBAND_PAIRS]; /* the nearest pair first */
} rw_harmonics;

static inline bool rw_has_harmonic(const rw_family *family, uint32_t k) {
    return (family->harmonics >> (k - 1) & 1U) != 0;
}

/* The best fit within that tolerance. Lines that are hidden as a shaft's harmonics count
 * only for a family that is `synchronous` with its shaft. */
RW_INTERNAL void rw_harmonics_find(const rw_power_spectrum *spectrum, const rw_family *family,
                                   float tolerance, bool synchronous, rw_harmonics *found);

#endif
