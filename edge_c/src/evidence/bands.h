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

#endif
