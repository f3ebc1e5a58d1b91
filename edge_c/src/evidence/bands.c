/* Rules that take more than one envelope spectrum, and so are a host's. */
#include "evidence/bands.h"

#include "evidence/grading.h"
#include "evidence/lines.h"
#include "evidence/patterns.h"

/* A line is no part of a harmonic that has under this share of its power. */
#define PARTED_SHARE 0.05F
/* Two spectra place one line to within this share. */
#define SAME_LINE_SHARE 0.005F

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

bool rw_bands_tower_over(const rw_weighing *w, size_t spectrum, size_t family,
                         const rw_family *row) {
    const rw_power_spectrum *own = &w->spectra[spectrum];
    return rw_lines_searched(own) &&
           !rw_is_unnamed(&w->train->families[family], rw_evidence_at(w, spectrum, family)) &&
           !rw_starts_tall(own, row->order * own->order_bins * own->bin_hz);
}

/* Whether this spectrum parts a clear race's line from the nearest of the shaft's harmonics. */
static bool parts_race(const rw_power_spectrum *spectrum, const rw_train *train,
                       const rw_family *race) {
    rw_evidence found;
    rw_grade_family(spectrum, train, race, &found);
    const float line = found.line_hz / spectrum->bin_hz;
    const float shaft = race->shaft_order * spectrum->order_bins;
    return found.grade == RW_GRADE_CLEAR && found.fault == race->fault &&
           PARTED_SHARE * rw_lines_top(spectrum, line) >
               rw_lines_top(spectrum, shaft * (float)rw_lines_bin(line / shaft));
}

bool rw_bands_part_race(const rw_weighing *w, const rw_family *row) {
    for (const rw_power_spectrum *own = w->spectra; own < w->spectra + w->count; own++) {
        for (size_t f = 0; f < w->train->count && rw_lines_searched(own); f++) {
            const rw_family *race = &w->train->families[f];
            if (race->fault == RW_FAULT_INNER_RACE && race->shaft_order == row->order &&
                parts_race(own, w->train, race)) {
                return true;
            }
        }
    }
    return false;
}

float rw_bands_tallest_harmonic(const rw_power_spectrum *spectrum, const rw_family *row) {
    if (!rw_lines_searched(spectrum) || row->order == 1) {
        return FLT_MAX;
    }
    const float spacing = row->order * spectrum->order_bins;
    return rw_max(rw_lines_top(spectrum, spacing), rw_lines_top(spectrum, 2 * spacing)) /
           RW_ROW_START_SHARE;
}

void rw_bands_doubt_cage(const rw_power_spectrum *spectrum, const rw_family *family,
                         const rw_family *earlier, rw_evidence *found) {
    if (rw_lines_searched(spectrum) && found->grade == RW_GRADE_CLEAR &&
        family->fault == RW_FAULT_CAGE && earlier->fault == RW_FAULT_OUTER_RACE) {
        found->grade = RW_GRADE_WEAK;
    }
}

void rw_bands_prefer_known(const rw_weighing *w, rw_candidate *best) {
    const rw_family *families = w->train->families;
    for (size_t f = 0; f < w->train->count && rw_is_estimate(&families[best->family]); f++) {
        const rw_evidence *known = rw_strongest_clear(w, f);
        if (known != NULL && known->rank == 0 && known->fault == families[f].fault &&
            rw_pattern_of(&families[f]) == RW_PATTERN_BEARING && !rw_is_estimate(&families[f]) &&
            rw_lines_searched(w->spectra) &&
            rw_abs(known->line_hz - best->found->line_hz) < SAME_LINE_SHARE * known->line_hz) {
            best->family = f;
            best->found = known;
        }
    }
}
