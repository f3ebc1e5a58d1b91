/* Rules that take more than one envelope spectrum, and so are a host's. */
#include "evidence/bands.h"

#include "evidence/grading.h"
#include "evidence/patterns.h"

void rw_bands_rule_out_tones(const rw_weighing *w, size_t family) {
    bool random = false;
    for (size_t s = 0; s < w->count; s++) {
        random |= w->spectra[s].whitened && rw_evidence_at(w, s, family)->score >= RW_CLEAR_SCORE;
    }
    for (size_t s = 0; random && s < w->count; s++) {
        rw_evidence *found = rw_evidence_at(w, s, family);
        if (found->grade == RW_GRADE_WEAK && w->spectra[s].tonal_share > RW_FULLY_TONAL &&
            !rw_is_unnamed(&w->train->families[family], found)) {
            /* The tones still leave a faint family in doubt. */
            rw_power_spectrum spectrum = w->spectra[s];
            spectrum.tonal_share = RW_FULLY_TONAL;
            rw_grade_family(&spectrum, w->train, &w->train->families[family], found);
        }
    }
}

void rw_bands_doubt_lone(const rw_weighing *w, size_t family) {
    rw_evidence *lone = NULL;
    for (size_t s = 0; s < w->count; s++) {
        rw_evidence *found = rw_evidence_at(w, s, family);
        if (found->grade == RW_GRADE_CLEAR) {
            if (lone != NULL || !rw_lines_searched(&w->spectra[s])) {
                return;
            }
            lone = found;
        }
    }
    if (lone != NULL && lone->strength <= RW_SWELL_DEPTH) {
        lone->grade = RW_GRADE_WEAK;
    }
}

const rw_evidence *rw_bands_slower_row(const rw_weighing *w, size_t family) {
    const rw_evidence *strongest = rw_strongest_clear(w, family);
    return strongest != NULL && rw_is_unnamed(&w->train->families[family], strongest) ? strongest
                                                                                      : NULL;
}

void rw_bands_name_search(const rw_weighing *w, rw_candidate *best) {
    const size_t search = best->family;
    for (size_t f = 0; f < w->train->count; f++) {
        const rw_family *family = &w->train->families[f];
        for (size_t s = 0; s < w->count && rw_pattern_of(family) == RW_PATTERN_BEARING; s++) {
            const rw_evidence *sought = rw_evidence_at(w, s, search);
            rw_evidence *found = rw_evidence_at(w, s, f);
            if (sought->grade == RW_GRADE_CLEAR && found->grade == RW_GRADE_WEAK &&
                found->rank == 0 && found->fault == family->fault &&
                rw_abs(found->line_hz - sought->line_hz) <= w->spectra[s].bin_hz) {
                found->grade = RW_GRADE_CLEAR;
                best->family = f;
                best->found = found;
                return;
            }
        }
    }
}
