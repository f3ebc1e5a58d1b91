/* How the lines of each kind of fault are shaped, and which other lines they account for. */
#ifndef RW_PATTERNS_H
#define RW_PATTERNS_H

#include "evidence/harmonics.h"
#include "numeric.h"
#include "rotorwatch/evidence.h"

typedef enum {
    RW_PATTERN_TONES,   /* lines in the velocity, in step with a shaft or a belt */
    RW_PATTERN_STRAY,   /* any other line there */
    RW_PATTERN_BEARING, /* a few harmonics in the envelope, which slip against the shaft */
    RW_PATTERN_SEARCH,  /* the same at an order that is not known */
    RW_PATTERN_ROW      /* a long, level row of harmonics in the envelope: an impact in each turn */
} rw_pattern;

RW_INTERNAL rw_pattern rw_pattern_of(const rw_family *family);

/* How far the family's fundamental may lie from its order in this train, as a share. */
RW_INTERNAL float rw_tolerance_in(const rw_train *train, const rw_family *family);

/* Late in its life a race no longer rings, and shakes the machine at its own rate. */
static inline bool rw_is_worn_race(const rw_family *family) {
    return RW_WITH_ANALYSIS && family->fault < RW_BEARING_PARTS &&
           family->domain != RW_DOMAIN_ENVELOPE;
}

/* Beyond this tolerance, which no slip reaches, orders are estimates: they vouch for little, and
 * the ball's range overlaps the races'. */
#define RW_ESTIMATE_TOLERANCE 0.1F

RW_INTERNAL bool rw_is_estimate(const rw_family *family);

/* Whether a bearing's family has found lines that are not a bearing's. */
RW_INTERNAL bool rw_is_unnamed(const rw_family *family, const rw_evidence *found);

/* Whether the sidebands are those of a defect that travels through the load zone. */
static inline bool rw_has_own_sidebands(const rw_evidence *found) {
    return 100 * found->sidebands >= RW_OWN_SIDEBANDS_PER_CENT * found->strength;
}

/* Whether nearly all the lines stand out, and the upper ones hold their share. */
RW_INTERNAL bool rw_is_level_row(const rw_harmonics *lines);

/* A row does not climb: its first two lines have this share of any other's power, at the least. */
#define RW_ROW_START_SHARE 0.25F

/* Whether no line towers over a row's first two, as a race's does over its sidebands. */
RW_INTERNAL bool rw_starts_tall(const rw_power_spectrum *spectrum, float row_hz);

/* Whether the envelope line at `line` is only a sideband, a harmonic or the skirt of a taller one.
 */
RW_INTERNAL bool rw_is_outranked(const rw_power_spectrum *spectrum, const rw_train *train,
                                 const rw_family *family, float line);

/* The power of the envelope lines that this fault would leave unexplained. */
RW_INTERNAL float rw_stray_power(const rw_power_spectrum *spectrum, const rw_family *family,
                                 const rw_evidence *found);

/* The spacing, in bins, of a row of slower impacts that these lines are only some of; or 0. */
RW_INTERNAL float rw_slower_row(const rw_power_spectrum *spectrum, const rw_family *family,
                                const rw_harmonics *lines, const rw_evidence *found);

/* Takes out what the fault accounts for. `found` may come from another spectrum. */
RW_INTERNAL void rw_explain(rw_power_spectrum *spectrum, const rw_family *family,
                            const rw_evidence *found);

/* How many orders of its own shaft a family lies from the nearest whole one. */
RW_INTERNAL float rw_off_whole_order(const rw_family *family);

/* Whether a bearing's line is due on a harmonic of its own shaft, and near none of another's. */
RW_INTERNAL bool rw_is_whole_order(const rw_train *train, const rw_family *family);

/* Whether a line lies on a harmonic of a rate at which steady tones are known to beat. */
RW_INTERNAL bool rw_is_known_beat(const rw_power_spectrum *spectrum, float hz);

/* Whether this order is a whole or a half one of the family's shaft. */
RW_INTERNAL bool rw_is_shaft_harmonic(const rw_family *family, float order);

/* Whether a cage turns about as fast as the shaft or the belt that has this row. */
RW_INTERNAL bool rw_keeps_pace(const rw_family *cage, const rw_family *row);

/* Whether no other shaft, and no belt, turns in the train. */
RW_INTERNAL bool rw_has_one_shaft(const rw_train *train);

/* Whether a shaft turns, or teeth or blades pass, at this order, which modulates any sound
 * machine's noise. */
RW_INTERNAL bool rw_is_passing_rate(const rw_train *train, float order);

/* The share of its shaft's first order from which a family in the velocity is the likelier fault.
 */
RW_INTERNAL float rw_tone_ratio(const rw_family *family);

/* A rattle makes each shaft harmonic a cluster, about this many orders wide to each side. */
#define RW_CLUSTER_ORDERS 0.15F

/* Takes out those clusters of the shaft whose row this is. A gear's row can still see them. */
RW_INTERNAL void rw_hide_rattle(rw_power_spectrum *spectrum, const rw_family *row);

#endif
