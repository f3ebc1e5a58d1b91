/* How strongly spectra point to each of a machine's families. A family is the lines that one
 * fault of one component would show. They must be unlikely in noise, shaped as the fault's are, and
 * strong. Impacts are sought in envelope spectra, and a rotor's faults in the velocity's.
 */
#ifndef RW_EVIDENCE_H
#define RW_EVIDENCE_H

#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/machine.h"
#include "rotorwatch/pause.h"
#include "rotorwatch/power_spectrum.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    RW_GRADE_UNTESTED, /* too few turns, or too little bandwidth */
    RW_GRADE_NONE,
    RW_GRADE_WEAK, /* more than noise, but a sound machine can show as much */
    RW_GRADE_CLEAR
} rw_grade;

enum {
    RW_EVIDENCE_MIN_TURNS = 6,
    RW_CLEAR_SCORE = 6, /* a node weighs a million spectra in its life */
    /* The load zone gives a travelling defect's lines sidebands of half their size or more, taken
     * together. From this share they count as its own. */
    RW_OWN_SIDEBANDS_PER_CENT = 35,
    RW_RANK_MASKED = 255 /* an unbalanced or loose shaft rattles where its lines would be */
};

/* What one spectrum shows of one family. */
typedef struct {
    uint8_t grade; /* an rw_grade */
    /* The family's rw_fault, or for RW_FAULT_BEARING the race that its sidebands tell. */
    uint8_t fault;
    uint8_t harmonics; /* how many of the lines stand out, each by itself */
    uint8_t rank;      /* 1 for the first family that was found clear, and so on; else 0 */
    float line_hz;     /* the family's fundamental, as found */
    float height_db;   /* the lines' mean power over the noise floor; 0 or more */
    float strength;    /* root sum of squares of the lines: a depth of modulation, or mm/s RMS */
    float sidebands;   /* likewise of the sidebands beside them */
    float score;       /* noise alone gives such lines less than once in 10^score spectra */
} rw_evidence;

/* The machine as it runs. */
typedef struct {
    const rw_family *families; /* valid ones */
    size_t count;
    float shaft_hz;                         /* of the first shaft */
    float zone_limits_mm_s[RW_ZONE_LIMITS]; /* zeros if they are not known */
    /* Where the speed is better known than the families allow for: what comes off the tolerance of
     * those that keep step with a shaft. Else 0. */
    float spare_tolerance;
    const rw_pause *pause; /* taken before each search for lines; or NULL */
} rw_train;

/* How far an envelope spectrum should reach for these families, in orders; 0 if none shows there.
 */
float rw_evidence_top_order(const rw_family *families, size_t count);

/* Weighs every family in every spectrum of its domain. The strongest clear family explains its
 * lines away in all of them, and the rest are weighed again, so several faults can be clear.
 *
 * spectra   of the same stretch of time, such as of several bands or channels. Their `power`
 *           stays, so they may be weighed again with another speed.
 * evidence  out: `train->count` for each spectrum in turn. */
void rw_evidence_weigh(rw_power_spectrum *spectra, size_t count, const rw_train *train,
                       rw_evidence *evidence);

#ifdef __cplusplus
}
#endif

#endif
