/* What one of many bands' spectra says about the others. */
#ifndef RW_BANDS_H
#define RW_BANDS_H

#include "evidence/weighing.h"

/* Grades a family's weak signs again, if a whitened spectrum shows that tones are not their cause.
 */
RW_INTERNAL void rw_bands_rule_out_tones(const rw_weighing *w, size_t family);

/* Bands overlap, so damage is clear in several. Among hundreds, one alone is a weak sign, if it is
 * no deeper than a sound bearing's swell. */
RW_INTERNAL void rw_bands_doubt_lone(const rw_weighing *w, size_t family);

/* The family's strongest clear evidence, if that is of a slower row; else NULL. Short segments blur
 * such a row's lines into sidebands, which would lend another spectrum more merit. */
RW_INTERNAL const rw_evidence *rw_bands_slower_row(const rw_weighing *w, size_t family);

/* Gives what a search found to the described part that has a weak sign at the same line, if any. */
RW_INTERNAL void rw_bands_name_search(const rw_weighing *w, rw_candidate *best);

/* Whether a bearing's lines stand over the start of a row, which its sidebands may then fill. */
RW_INTERNAL bool rw_bands_tower_over(const rw_weighing *w, size_t spectrum, size_t family,
                                     const rw_family *row);

/* Whether an inner race is clear beside the harmonics of the shaft whose row this is. */
RW_INTERNAL bool rw_bands_part_race(const rw_weighing *w, const rw_family *row);

/* The most power that a harmonic of this row can have. Any line lies near some harmonic of a slow
 * shaft or a belt, and would be hidden as that. The first shaft's have no limit. */
RW_INTERNAL float rw_bands_tallest_harmonic(const rw_power_spectrum *spectrum,
                                            const rw_family *row);

/* Unequal elements strike an outer race in a pattern that repeats with the cage, which the long
 * segments of a slow shaft show. So beside that race, a cage is a weak sign. */
RW_INTERNAL void rw_bands_doubt_cage(const rw_power_spectrum *spectrum, const rw_family *family,
                                     const rw_family *earlier, rw_evidence *found);

/* Gives an estimated bearing's line to a known one that is clear there too: an estimate's range is
 * so wide that it holds some line by chance. */
RW_INTERNAL void rw_bands_prefer_known(const rw_weighing *w, rw_candidate *best);

#endif
