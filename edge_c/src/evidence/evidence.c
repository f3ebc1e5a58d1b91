/* Explaining lines away, strongest family first, across all the spectra of a recording. */
#include "rotorwatch/evidence.h"

#include "evidence/bands.h"
#include "evidence/grading.h"
#include "evidence/patterns.h"
#include "numeric.h"
#include "rotorwatch/mains.h"

/* The spectrum holds three harmonics of the fastest family, and enough cells for a floor. */
#define TOP_HARMONICS 3.1F
#define LOWEST_TOP_ORDER 12.0F
/* A shaft's harmonics stand apart, and can be hidden, if they are this many cells apart. */
#define PARTED_CELLS 3.0F
/* One fault leaves by-products at other faults' lines, so a second must be of the first's size.
 * Down to the second share it is a weak sign. */
#define SECOND_FAULT_SHARE 0.5F
#define SECOND_SIGN_SHARE 0.25F
/* Where two bearings' lines coincide, the one that is due nearer is preferred: a family at the edge
 * of its tolerance counts as a tenth weaker. */
#define MISS_PENALTY 0.1F
/* Sidebands that fit a fault speak for it, though less than its lines do. */
#define SIDEBAND_WORTH 0.5F
/* In a search, sidebands in one band say more than their absence in another, and either says more
 * than a band that does not tell the race. */
#define OUTER_RACE_WORTH 0.7F
#define UNTOLD_RACE_WORTH 0.5F
/* A bearing that is not described is likelier than no cause at all. */
#define UNEXPLAINED_WORTH 0.4F
/* A row at under half a shaft's speed may be a cage's, so a family that cannot name it gives way.
 */
#define SLOW_ROW_WORTH 0.25F
/* A row of half orders with this share of the first order, without its tallest, is no accident. */
#define LOOSE_HALVES 0.2F
/* An unbalance sways the noise at its first few multiples. So many are a knock, which a
 * spectrum that is weighed alone may hear only faintly. */
enum { RATTLE_HARMONICS = 6 };
/* A motor's magnetic forces modulate its noise at twice the mains frequency. */
enum { MAGNETIC_HARMONIC = 2 };
/* They do so smoothly. Noise that swells as 1 + cos has lines of 4/3 and 1/3: this, together. */
#define SMOOTH_STRENGTH 1.38F

RW_INLINE_IN_ONE_FILE float rw_evidence_top_order(const rw_family *families, size_t count) {
    float top = 0.0F;
    for (const rw_family *family = families; family < families + count; family++) {
        if (family->domain == RW_DOMAIN_ENVELOPE) {
            top = rw_max(
                top, rw_max(TOP_HARMONICS * family->order, LOWEST_TOP_ORDER * family->shaft_order));
        }
    }
    return top;
}

static bool is_envelope(uint32_t domain) {
    return domain == RW_DOMAIN_ENVELOPE;
}

static void prepare(rw_power_spectrum *spectrum, const rw_train *train) {
    spectrum->order_bins = 0.0F; /* which leaves every family untested */
    if (!rw_lines_measurable(spectrum)) {
        return;
    }
    rw_lines_measure(spectrum);
    spectrum->order_bins = train->shaft_hz / spectrum->bin_hz;
    for (size_t f = 0; f < train->count && is_envelope(spectrum->domain); f++) {
        const rw_family *family = &train->families[f];
        const float spacing = family->order * spectrum->order_bins;
        if (rw_pattern_of(family) == RW_PATTERN_ROW &&
            spacing >= PARTED_CELLS * rw_lines_cell(spectrum)) {
            const float shown = rw_lines_hide_harmonics(
                spectrum, spacing, rw_tolerance_in(train, family),
                RW_WITH_ANALYSIS ? rw_bands_tallest_harmonic(spectrum, family) : 0);
            spectrum->order_bins = family->order == 1.0F ? shown : spectrum->order_bins;
        }
    }
}

static float merit(const rw_power_spectrum *spectrum, const rw_family *family,
                   const rw_evidence *found) {
    const rw_pattern pattern = rw_pattern_of(family);
    float worth = 1;
    if (pattern == RW_PATTERN_BEARING) {
        const float due_hz = family->order * spectrum->order_bins * spectrum->bin_hz;
        const float miss = rw_abs(found->line_hz / due_hz - 1.0F);
        worth -= MISS_PENALTY * miss / rw_max(family->tolerance, miss + FLT_MIN);
    } else if (pattern == RW_PATTERN_TONES) {
        worth /= rw_tone_ratio(family);
    } else if (pattern == RW_PATTERN_SEARCH && found->fault != RW_FAULT_INNER_RACE) {
        worth = found->fault == RW_FAULT_OUTER_RACE ? OUTER_RACE_WORTH
                : found->fault == RW_FAULT_BEARING  ? UNTOLD_RACE_WORTH
                                                    : UNEXPLAINED_WORTH;
    }
    return worth * rw_sqrt(found->strength * found->strength +
                           SIDEBAND_WORTH * found->sidebands * found->sidebands);
}

/* Each fault of a rotor shows in the others' orders too. Blades and bearings are parts of their
 * own.
 */
static RW_INLINE_IN_ONE_FILE bool is_the_rotors(const rw_family *family) {
    return family->fault != RW_FAULT_BLADE_PASS && family->fault >= RW_BEARING_PARTS;
}

/* The highest grade that a family may have beside one that was found before it, whose strength is
 * `here` in the same spectrum and `anywhere` at its highest. */
static rw_grade grade_beside(const rw_family *family, float strength, const rw_family *earlier,
                             float here, float anywhere) {
    const bool same_shaft = family->shaft_order == earlier->shaft_order;
    switch (rw_pattern_of(family)) {
    case RW_PATTERN_STRAY:
        return RW_GRADE_CLEAR;
    case RW_PATTERN_TONES:
        if (!same_shaft || !is_the_rotors(family) || !is_the_rotors(earlier)) {
            return RW_GRADE_CLEAR;
        }
        return strength >= SECOND_FAULT_SHARE * anywhere && family->fault != earlier->fault &&
                       earlier->fault != RW_FAULT_LOOSENESS
                   ? RW_GRADE_WEAK
                   : RW_GRADE_NONE;
    case RW_PATTERN_SEARCH:
        return strength >= anywhere ? RW_GRADE_CLEAR : RW_GRADE_NONE;
    default:
        if (family->fault == RW_FAULT_CAGE && earlier->fault == RW_FAULT_BALL && same_shaft) {
            return RW_GRADE_NONE; /* a damaged ball travels with the cage */
        }
        /* Another shaft's parts may ring in another band, where the first fault is faint. */
        if (strength >= SECOND_SIGN_SHARE * anywhere) {
            return strength >= SECOND_FAULT_SHARE * (same_shaft ? anywhere : here) ? RW_GRADE_CLEAR
                   : rw_pattern_of(family) == RW_PATTERN_BEARING                   ? RW_GRADE_WEAK
                                                                                   : RW_GRADE_NONE;
        }
        return !same_shaft && strength >= SECOND_FAULT_SHARE * here ? RW_GRADE_WEAK : RW_GRADE_NONE;
    }
}

static void discount_by_products(const rw_weighing *w, size_t f) {
    const rw_family *family = &w->train->families[f];
    for (size_t e = 0; e < w->train->count; e++) {
        const rw_family *earlier = &w->train->families[e];
        if (rw_evidence_at(w, 0, e)->rank == 0 ||
            is_envelope(earlier->domain) != is_envelope(family->domain)) {
            continue;
        }
        const rw_evidence *strongest = rw_strongest_clear(w, e);
        const float anywhere = strongest != NULL ? strongest->strength : 0.0F;
        for (size_t s = 0; s < w->count; s++) {
            rw_evidence *found = rw_evidence_at(w, s, f);
            const rw_grade most = grade_beside(family, found->strength, earlier,
                                               rw_evidence_at(w, s, e)->strength, anywhere);
            found->grade = found->grade > most ? (uint8_t)most : found->grade;
            if (RW_WITH_ANALYSIS) {
                rw_bands_doubt_cage(&w->spectra[s], family, earlier, found);
            }
        }
    }
}

/* A defect that travels with a shaft gives that shaft's row too, and a cage may turn about as fast
 * as another shaft. */
static bool may_feign(const rw_family *family, const rw_family *row) {
    return family->fault == RW_FAULT_CAGE ? rw_keeps_pace(family, row)
                                          : family->shaft_order == row->order;
}

static bool waits_for_a_bearing(const rw_weighing *w, const rw_family *row) {
    for (size_t f = 0; f < w->train->count; f++) {
        const rw_family *family = &w->train->families[f];
        const bool feigns = may_feign(family, row);
        for (size_t s = 0; s < w->count && (feigns || RW_WITH_ANALYSIS); s++) {
            const rw_evidence *found = rw_evidence_at(w, s, f);
            if (found->grade == RW_GRADE_CLEAR && found->rank == 0 &&
                (rw_pattern_of(family) == RW_PATTERN_BEARING ||
                 found->fault == RW_FAULT_INNER_RACE) &&
                (feigns || rw_bands_tower_over(w, s, f, row))) {
                return true;
            }
        }
    }
    return false;
}

/* The clear evidence of a family that has most merit. */
static RW_INLINE_IN_ONE_FILE rw_candidate best_spectrum(const rw_weighing *w, size_t f) {
    const rw_evidence *row = RW_WITH_ANALYSIS ? rw_bands_slower_row(w, f) : NULL;
    rw_candidate best = {.family = f};
    for (size_t s = 0; s < w->count; s++) {
        const rw_evidence *found = rw_evidence_at(w, s, f);
        const bool counts = row == NULL ? found->grade == RW_GRADE_CLEAR : found == row;
        const float own = counts ? merit(&w->spectra[s], &w->train->families[f], found) : 0.0F;
        if (own > best.merit) {
            best.merit = own;
            best.found = found;
        }
    }
    return best;
}

/* Whether a cage, a belt or a slower shaft may be what strikes at this rate. */
static bool may_be_named(const rw_train *train, float hz) {
    for (const rw_family *other = train->families; other < train->families + train->count;
         other++) {
        if (other->fault == RW_FAULT_BEARING ||
            (is_envelope(other->domain) && other->tolerance < RW_SEARCH_TOLERANCE &&
             rw_abs(hz / (other->order * train->shaft_hz) - 1) <= 2 * other->tolerance)) {
            return true;
        }
    }
    return false;
}

/* Weighs the open families of one pattern, and keeps the best clear one if it beats `best`. */
static void weigh_pattern(const rw_weighing *w, rw_pattern pattern, rw_candidate *best) {
    for (size_t f = 0; f < w->train->count; f++) {
        const rw_family *family = &w->train->families[f];
        if (rw_pattern_of(family) != pattern || rw_evidence_at(w, 0, f)->rank != 0 ||
            (pattern == RW_PATTERN_ROW && waits_for_a_bearing(w, family))) {
            continue;
        }
        for (size_t s = 0; s < w->count; s++) {
            rw_grade_family(&w->spectra[s], w->train, family, rw_evidence_at(w, s, f));
        }
        if (RW_WITH_ANALYSIS) {
            rw_bands_rule_out_tones(w, f);
            rw_bands_doubt_lone(w, f);
        }
        discount_by_products(w, f);
        rw_candidate own = best_spectrum(w, f);
        if (own.found != NULL && rw_is_unnamed(family, own.found) &&
            2 * own.found->line_hz < family->shaft_order * w->train->shaft_hz &&
            (!rw_lines_searched(w->spectra) || may_be_named(w->train, own.found->line_hz))) {
            own.merit *= SLOW_ROW_WORTH;
        }
        if (own.merit > best->merit) {
            *best = own;
        }
    }
}

/* What is described comes before what is searched for. */
static rw_candidate next_fault(const rw_weighing *w, bool impacts) {
    rw_candidate best = {0};
    weigh_pattern(w, impacts ? RW_PATTERN_BEARING : RW_PATTERN_TONES, &best);
    if (RW_WITH_ANALYSIS && best.found != NULL) {
        rw_bands_prefer_known(w, &best);
    }
    if (best.found == NULL || best.found->fault == RW_FAULT_UNEXPLAINED_IMPACTS) {
        weigh_pattern(w, impacts ? RW_PATTERN_SEARCH : RW_PATTERN_STRAY, &best);
        if (RW_WITH_ANALYSIS && best.found != NULL &&
            rw_pattern_of(&w->train->families[best.family]) == RW_PATTERN_SEARCH) {
            rw_bands_name_search(w, &best);
        }
    }
    if (impacts) {
        weigh_pattern(w, RW_PATTERN_ROW, &best);
    }
    return best;
}

/* A search finds a rectifier's pulses at any of their rates. A described part meets them only by
 * chance, and so is doubted only where every motor hums. */
static bool may_be_hum(const rw_power_spectrum *spectrum, const rw_family *family, float hz) {
    const bool search = family->fault == RW_FAULT_BEARING;
    const uint32_t rates = search ? RW_MAINS_PULSES : 1U << MAGNETIC_HARMONIC;
    return (rates >> rw_mains_harmonic(hz, search ? spectrum->resolution_hz : 0) & 1U) != 0;
}

/* A described bearing's impacts are no hum if they are sharp, and outlast the steady tones. */
static bool is_struck(const rw_power_spectrum *spectrum, const rw_family *family,
                      const rw_evidence *found) {
    return rw_lines_whitened(spectrum) && family->fault < RW_BEARING_PARTS &&
           found->strength > SMOOTH_STRENGTH;
}

/* Explains the clear families of the velocity, or of the envelope, away one by one. What may be hum
 * is only a sign, but explains its lines too, so that they name no other part. */
static void settle(rw_weighing *w, bool impacts) {
    for (rw_candidate best; (best = next_fault(w, impacts)).found != NULL;) {
        const rw_family *family = &w->train->families[best.family];
        w->rank += w->rank < RW_RANK_MASKED - 1;
        for (size_t s = 0; s < w->count; s++) {
            rw_power_spectrum *spectrum = &w->spectra[s];
            rw_evidence *found = rw_evidence_at(w, s, best.family);
            found->rank = w->rank;
            if (found->fault != best.found->fault) {
                found->fault = best.found->fault;
                found->line_hz = best.found->line_hz;
            }
            if (impacts && found->grade == RW_GRADE_CLEAR &&
                may_be_hum(spectrum, family, best.found->line_hz) &&
                !is_struck(spectrum, family, found)) {
                found->grade = RW_GRADE_WEAK;
            }
            if (spectrum->order_bins > 0 && is_envelope(spectrum->domain) == impacts) {
                rw_explain(spectrum, family, best.found);
            }
        }
    }
}

/* Looseness raises the first order too, while no unbalance gives a long row or half orders. */
static void put_looseness_first(const rw_weighing *w, size_t spectrum, size_t shaken) {
    rw_evidence *unbalance = rw_evidence_at(w, spectrum, shaken);
    for (size_t f = 0; f < w->train->count; f++) {
        const rw_family *family = &w->train->families[f];
        rw_evidence *row = rw_evidence_at(w, spectrum, f);
        if (unbalance->fault == RW_FAULT_UNBALANCE && unbalance->grade == RW_GRADE_CLEAR &&
            row->fault == RW_FAULT_LOOSENESS &&
            family->shaft_order == w->train->families[shaken].shaft_order &&
            (row->grade == RW_GRADE_WEAK ||
             (family->order < family->shaft_order &&
              row->strength >= LOOSE_HALVES * unbalance->strength))) {
            row->grade = RW_GRADE_CLEAR;
            unbalance->grade = RW_GRADE_WEAK;
        }
    }
}

/* Whether this is the row of a shaft that is unbalanced or loose, and knocks in each turn. A
 * race's sidebands fill such a row too, but under a line that towers in some band. */
static bool rattles(const rw_weighing *w, const rw_family *row) {
    bool shaken = false;
    for (size_t f = 0; f < w->train->count; f++) {
        const rw_family *cause = &w->train->families[f];
        shaken =
            shaken || (rw_evidence_at(w, 0, f)->rank != 0 && cause->shaft_order == row->order &&
                       (cause->fault == RW_FAULT_UNBALANCE || cause->fault == RW_FAULT_LOOSENESS));
    }
    bool knocks = false;
    for (size_t s = 0; shaken && s < w->count; s++) {
        rw_evidence found;
        rw_grade_family(&w->spectra[s], w->train, row, &found);
        if (found.grade >= RW_GRADE_WEAK ||
            (!rw_lines_searched(&w->spectra[s]) && found.harmonics >= RATTLE_HARMONICS)) {
            if (!rw_starts_tall(&w->spectra[s], found.line_hz)) {
                return false;
            }
            knocks = true;
        }
    }
    return knocks && !(RW_WITH_ANALYSIS && rw_bands_part_race(w, row));
}

/* Such a shaft's impacts have their cause, and they drown the bearing lines beside its harmonics.
 */
static void mask_rattle(const rw_weighing *w, const rw_family *row) {
    for (size_t s = 0; s < w->count; s++) {
        if (w->spectra[s].order_bins > 0 && is_envelope(w->spectra[s].domain)) {
            rw_hide_rattle(&w->spectra[s], row);
        }
    }
    for (size_t f = 0; f < w->train->count; f++) {
        const rw_family *family = &w->train->families[f];
        const bool drowned = rw_pattern_of(family) == RW_PATTERN_BEARING &&
                             family->shaft_order == row->order &&
                             rw_off_whole_order(family) < RW_CLUSTER_ORDERS;
        if (drowned || (family == row && row->fault == RW_FAULT_UNEXPLAINED_IMPACTS)) {
            for (size_t s = 0; s < w->count; s++) {
                rw_evidence_at(w, s, f)->rank = RW_RANK_MASKED;
            }
        }
    }
}

void rw_evidence_weigh(rw_power_spectrum *spectra, size_t count, const rw_train *train,
                       rw_evidence *evidence) {
    rw_weighing w = {spectra, count, train, evidence, 0};
    for (size_t s = 0; s < count; s++) {
        prepare(&spectra[s], train);
        for (size_t f = 0; f < train->count; f++) {
            *rw_evidence_at(&w, s, f) = (rw_evidence){.fault = train->families[f].fault};
        }
    }
    if (count == 0) {
        return;
    }
    /* Causes come before their effects. */
    settle(&w, false);
    for (size_t f = 0; f < train->count; f++) {
        const rw_family *family = &train->families[f];
        if (rw_pattern_of(family) == RW_PATTERN_ROW && rattles(&w, family)) {
            mask_rattle(&w, family);
        }
        for (size_t s = 0; s < count; s++) {
            put_looseness_first(&w, s, f);
        }
    }
    settle(&w, true);
}
