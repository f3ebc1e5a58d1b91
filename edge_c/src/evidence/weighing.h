/* The evidence test's state: what each of a recording's spectra shows of each family. */
#ifndef RW_WEIGHING_H
#define RW_WEIGHING_H

#include "numeric.h"
#include "rotorwatch/evidence.h"

typedef struct {
    rw_power_spectrum *spectra;
    size_t count;
    const rw_train *train;
    rw_evidence *evidence;
    uint8_t rank; /* of the latest family that was found clear */
} rw_weighing;

/* The best clear evidence so far, and whose it is. There is none while `found` is NULL. */
typedef struct {
    float merit;
    size_t family;
    const rw_evidence *found;
} rw_candidate;

RW_INLINE_UNLESS_PLAIN rw_evidence *rw_evidence_at(const rw_weighing *w, size_t spectrum,
                                                   size_t family) {
    return &w->evidence[spectrum * w->train->count + family];
}

/* A family's clear evidence with the most strength, or NULL. */
static inline const rw_evidence *rw_strongest_clear(const rw_weighing *w, size_t family) {
    const rw_evidence *strongest = NULL;
    for (size_t s = 0; s < w->count; s++) {
        const rw_evidence *found = rw_evidence_at(w, s, family);
        if (found->grade == RW_GRADE_CLEAR &&
            (strongest == NULL || found->strength > strongest->strength)) {
            strongest = found;
        }
    }
    return strongest;
}

#endif
