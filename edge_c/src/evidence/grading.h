/* The grade that one family's lines in one spectrum deserve. */
#ifndef RW_GRADING_H
#define RW_GRADING_H

#include "numeric.h"
#include "rotorwatch/evidence.h"

/* No sound bearing's swell is deeper. */
#define RW_SWELL_DEPTH 0.35F
/* Tones can beat. From this share of a band on, they may be all there is to a faint family. */
#define RW_FULLY_TONAL 0.15F

/* Weighs the lines that are not explained yet. */
RW_INTERNAL void rw_grade_family(const rw_power_spectrum *spectrum, const rw_train *train,
                                 const rw_family *family, rw_evidence *found);

#endif
