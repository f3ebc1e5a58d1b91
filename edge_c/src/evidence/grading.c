/* The one evidence test: lines must be unlikely in noise, shaped as the fault's are, and strong. */
#include "evidence/grading.h"

#include "dsp/decibels.h"
#include "evidence/patterns.h"
#include "numeric.h"
#include "rotorwatch/config.h"
#include "rotorwatch/severity.h"
#include "rotorwatch/slip.h"
#include "rotorwatch/velocity.h"

/* A host weighs some hundreds of spectra for one recording. */
#define WEAK_SCORE 5.0F
/* One line may be any two tones beating, so the others must stand out without the highest. */
#define SUPPORT_SCORE 2.0F

/* A long recording makes any line significant, so impacts must also modulate their band deeply.
 * docs/reference/analyze.md says which recordings these depths were settled on. */

static const struct {
    float faint; /* is damage only where nothing else shows */
    float sure;  /* is damage among any other lines */
} DEPTHS[] = {
    /* Impacts with a twentieth of the band's power give the first. Sound bearings, and steady tones
     * that beat, reach about 0.5 among a thicket of other lines. */
    [RW_PATTERN_BEARING] = {0.17F, 0.7F},
    /* A search has no geometry to vouch for it, and so starts higher. */
    [RW_PATTERN_SEARCH] = {0.3F, 0.8F},
    /* Every shaft sways its machine's noise in each turn, and sound ones reach 0.7. */
    [RW_PATTERN_ROW] = {0.6F, 1.0F},
};
/* Many tones that fill a band beat to this depth together, if their phases are unrelated. */
#define BEAT_DEPTH 1.41F
/* A power is never negative, so tones make no line deeper than this many times their share. That
 * is measured a little low, which lets the brief pulses of exactly periodic impacts through. */
#define DEEPEST_LINE 2.0F
/* Noise whose level is modulated gains 1.5 times the lines' power in kurtosis, and a resonance that
 * dies away before the next impact 0.75 times or more. Three equal tones in phase gain 0.07. */
#define SWELL_KURTOSIS 1.5F
#define BEAT_KURTOSIS 0.25F
/* Three deviations of the kurtosis of a second of a node's band, or half of all swells would pass.
 */
#define KURTOSIS_SCATTER 0.15F
/* A weak sign takes this share of what a clear one would. */
#define WEAK_SHARE 0.75F
/* Nothing else shows if the unexplained lines hold less than this share of the family's power, and
 * tones hold none of the band. */
#define STRAY_SHARE 0.75F
enum { FAINT_HARMONICS = 3, SEARCH_HARMONICS = 4 };
/* Half of a row. */
enum { PARTED_HARMONICS = 4 };
/* An impact is short, and so wide in frequency, while a search always finds some narrow band that
 * sways. A band narrower than a node's counts for less, down to a third of its power. */
#define FULL_WIDTH_HZ 4000.0F
#define LEAST_WIDTH_SHARE 0.33F

/* An unbalance gives an outer race sidebands too, though hardly a second pair. So a search asks
 * of both pairs what the mildest load zone gives, a power that goes as 1 + cos. */
#define LOAD_ZONE_SHARE 0.7F
#define OUTER_SIDEBANDS 0.15F
/* An outer race's lines leave less than this share of their power unexplained. */
#define OUTER_STRAY_SHARE 0.3F
/* In fewer turns, a ball's wandering line looks as sharp as a race's. */
#define OUTER_TURNS 16.0F
/* BPFI is over half the number of rolling elements, which is seven or more. */
#define LOWEST_INNER_ORDER 4.0F
/* A search's first line has at least this share of the highest one's power, or it is a subharmonic.
 */
#define FIRST_LINE_SHARE 0.25F

/* Lines in the velocity are a fault from where the most lenient ISO class's zone A ends, and an
 * unbalance from ISO 21940's balance grade G 2.5, which is that many mm/s at the peak. On a machine
 * of known class, both limits move to within its zone B. */
#define TONE_MM_S 3.5F
#define UNBALANCE_MM_S 1.77F

/* Looseness is a weak sign from this share of the limit. */
#define WEAK_ROW_SHARE 0.5F
/* A line's power is spread over this many cells by a Hann window. */
#define LINE_WIDTH_CELLS 1.5F

/* A shaft whose nameplate is at the limit does not count, however it slips. */
#define SLOW_RPM ((float)RW_SLOW_RPM * (1 - RW_MOTOR_SLIP))

/* Of the family's own shaft, in one segment. */
static RW_INLINE_IN_ONE_FILE float turns_of(const rw_power_spectrum *spectrum,
                                            const rw_family *family) {
    return family->shaft_order * spectrum->order_bins / rw_lines_cell(spectrum);
}

RW_INLINE_IN_ONE_FILE bool rw_family_slips(const rw_family *family) {
    const rw_pattern pattern = rw_pattern_of(family);
    return pattern == RW_PATTERN_BEARING || pattern == RW_PATTERN_SEARCH;
}

static uint8_t race_of(const rw_power_spectrum *spectrum, const rw_family *family,
                       const rw_harmonics *lines, const rw_evidence *found) {
    const float sidebands = found->sidebands / found->strength;
    const bool low =
        lines->fundamental < LOWEST_INNER_ORDER * family->shaft_order * spectrum->order_bins;
    /* A load zone's sidebands fall off, so a taller second pair is something else's. */
    const float second = rw_min(rw_sqrt(lines->sideband_power[1]) / found->strength, sidebands);
    /* Whitening levels a line and its sidebands. */
    if (!low && !rw_lines_whitened(spectrum) && sidebands + second >= LOAD_ZONE_SHARE) {
        return RW_FAULT_INNER_RACE;
    }
    /* A ball's lines have no sidebands of the shaft either, but they scatter others about. */
    return (low || sidebands <= OUTER_SIDEBANDS) && turns_of(spectrum, family) >= OUTER_TURNS &&
                   rw_stray_power(spectrum, family, found) <= OUTER_STRAY_SHARE * lines->power
               ? RW_FAULT_OUTER_RACE
               : RW_FAULT_BEARING;
}

static bool has_its_shape(const rw_power_spectrum *spectrum, const rw_train *train,
                          const rw_family *family, const rw_harmonics *lines) {
    const rw_pattern pattern = rw_pattern_of(family);
    const float least_first = pattern == RW_PATTERN_SEARCH ? FIRST_LINE_SHARE : 0.0F;
    if (lines->first_power <= least_first * lines->highest_power) {
        return false;
    }
    return pattern == RW_PATTERN_ROW || family->fault == RW_FAULT_CAGE
               ? rw_is_level_row(lines)
               : !rw_is_outranked(spectrum, train, family, lines->fundamental);
}

/* A sound bearing's noise swells as each element passes the load, at the outer race's rate, and a
 * shaft's with each turn. */
static bool may_swell(const rw_family *family) {
    return family->fault != RW_FAULT_INNER_RACE && family->fault != RW_FAULT_BALL &&
           family->fault != RW_FAULT_CAGE;
}

static float width_share(const rw_power_spectrum *spectrum) {
    const float share = rw_lines_searched(spectrum) ? spectrum->width_hz / FULL_WIDTH_HZ : 1.0F;
    return rw_clamp(share, LEAST_WIDTH_SHARE, 1.0F);
}

/* A swell is smooth, so there the first line counts as no deeper than the others. */
static float depth_of(const rw_family *family, const rw_harmonics *lines, float width) {
    const float sharp_power =
        (lines->power - lines->first_power) * (float)lines->sought / (float)(lines->sought - 1);
    const float depth = rw_sqrt(lines->power * width);
    const float sharp = rw_min(rw_sqrt(sharp_power * width), depth);
    if (rw_pattern_of(family) == RW_PATTERN_ROW) {
        return sharp;
    }
    return may_swell(family) ? rw_max(sharp, depth - RW_SWELL_DEPTH) : depth;
}

static bool stands_alone(const rw_power_spectrum *spectrum, const rw_family *family,
                         const rw_harmonics *lines, const rw_evidence *found) {
    const bool partless =
        rw_pattern_of(family) == RW_PATTERN_ROW && family->fault == RW_FAULT_UNEXPLAINED_IMPACTS;
    return !partless && lines->standing >= FAINT_HARMONICS &&
           !(rw_lines_searched(spectrum) && spectrum->quiet && may_swell(family)) &&
           rw_stray_power(spectrum, family, found) <= STRAY_SHARE * lines->power;
}

/* How far a faint family may be something else: from 0, not at all, to 1. */
static float doubt_of(const rw_power_spectrum *spectrum, const rw_train *train,
                      const rw_family *family, const rw_harmonics *lines,
                      const rw_evidence *found) {
    const float tonal = rw_min(rw_lines_tonal_share(spectrum) / RW_FULLY_TONAL, 1.0F);
    /* A ball's spin wanders, which scatters its lines, and which no levelled tone can feign. The
     * harmonics of two shafts can, as they mix. */
    if (family->fault == RW_FAULT_BALL && !rw_is_estimate(family) && rw_has_one_shaft(train)) {
        return rw_lines_whitened(spectrum) ? 0.0F : tonal;
    }
    return stands_alone(spectrum, family, lines, found) ? tonal : 1.0F;
}

static rw_grade grade_impacts(const rw_power_spectrum *spectrum, const rw_train *train,
                              const rw_family *family, const rw_harmonics *lines,
                              const rw_evidence *found) {
    if (!has_its_shape(spectrum, train, family, lines)) {
        return RW_GRADE_NONE;
    }
    const rw_pattern pattern = rw_pattern_of(family);
    const bool known = pattern == RW_PATTERN_BEARING;
    const float faint = DEPTHS[rw_is_estimate(family) ? RW_PATTERN_SEARCH : pattern].faint;
    const float tones = rw_lines_whitened(spectrum) ? 0.0F : rw_lines_tonal_share(spectrum);
    const float sure = rw_max(DEPTHS[pattern].sure, BEAT_DEPTH * tones);
    const float width = width_share(spectrum);
    const float plain = DEPTHS[RW_PATTERN_BEARING].sure;
    const bool deep = known && lines->power * width >= plain * plain;
    if (lines->standing < 2) { /* two tones may beat, or a narrow resonance ring */
        return deep ? RW_GRADE_WEAK : RW_GRADE_NONE;
    }
    const float depth = depth_of(family, lines, width);
    const float doubt = rw_within(depth, WEAK_SHARE * faint, sure)
                            ? doubt_of(spectrum, train, family, lines, found)
                            : 1;
    const float needed = faint + (sure - faint) * doubt;
    const bool certain = lines->score >= RW_CLEAR_SCORE && lines->support_score >= SUPPORT_SCORE;
    /* A tooth's or a belt's impacts keep step, and so are steady tones themselves. */
    const float beat = pattern == RW_PATTERN_ROW ? 0.0F : DEEPEST_LINE * tones;
    if (certain && depth >= needed && lines->power > beat * beat * (float)lines->standing) {
        return RW_GRADE_CLEAR;
    }
    /* A slow bearing's impacts are so faint that no depth can clear it. */
    const bool slow = rw_lines_searched(spectrum) && known &&
                      family->shaft_order * train->shaft_hz * 60 < SLOW_RPM;
    /* Among many other lines, a search always finds something. If that is deep, it is a sign of
     * impacts, though not enough to blame a bearing. */
    const bool struck = rw_lines_searched(spectrum) && family->fault != RW_FAULT_BEARING &&
                        lines->power * width >= sure * sure;
    const float share = pattern == RW_PATTERN_SEARCH && doubt == 1 && !struck ? 1.0F : WEAK_SHARE;
    return depth >= share * needed || deep || (slow && certain) ? RW_GRADE_WEAK : RW_GRADE_NONE;
}

/* Whether a first order holds most of the velocity from there up. */
static bool holds_most(const rw_power_spectrum *spectrum, const rw_harmonics *lines) {
    const float cell = rw_lines_cell(spectrum);
    float above = 0.0F;
    for (uint32_t bin = rw_lines_bin(lines->fundamental + 2 * cell); bin < spectrum->bins; bin++) {
        above += spectrum->power[bin];
    }
    return lines->power * LINE_WIDTH_CELLS * cell > above;
}

/* A fourth order alone is no coupling's, and one harmonic alone is no row. */
static float counted_power(const rw_family *family, const rw_harmonics *lines) {
    if (family->fault == RW_FAULT_MISALIGNMENT) {
        return rw_min(lines->power, 2.0F * lines->first_power);
    }
    if (family->fault == RW_FAULT_LOOSENESS || rw_is_worn_race(family)) {
        const bool row = 2 * lines->standing >= lines->sought;
        return row ? rw_at_least_0(lines->power - lines->highest_power) : 0.0F;
    }
    return lines->power;
}

static rw_grade grade_tones(const rw_power_spectrum *spectrum, const rw_train *train,
                            const rw_family *family, const rw_harmonics *lines) {
    const float order = lines->fundamental / spectrum->order_bins;
    const bool race = rw_is_worn_race(family);
    if (race && (rw_is_shaft_harmonic(family, order) || rw_is_passing_rate(train, order))) {
        return RW_GRADE_NONE;
    }
    const float *zones = rw_zone_limits(train->zone_limits_mm_s);
    const bool unbalance = family->fault == RW_FAULT_UNBALANCE && holds_most(spectrum, lines);
    const float limit_mm_s =
        rw_clamp(unbalance ? UNBALANCE_MM_S : TONE_MM_S, train->zone_limits_mm_s[0], zones[1]);
    const float ratio = rw_tone_ratio(family);
    /* A fault that raises the lower orders too is as strong as all of them. */
    float all_power = lines->power;
    const float shaft = family->shaft_order * spectrum->order_bins;
    const float first_power = rw_lines_top(spectrum, shaft);
    if (ratio < 1 && !race) {
        all_power += first_power;
    }
    if (family->fault == RW_FAULT_LOOSENESS) {
        all_power += rw_lines_top(spectrum, 2 * shaft);
    }
    const float counted = counted_power(family, lines) / (ratio * ratio);
    const float mm_s = rw_sqrt(rw_min(all_power, counted));
    if (mm_s >= limit_mm_s && lines->score >= RW_CLEAR_SCORE) {
        return RW_GRADE_CLEAR;
    }
    /* Every rotor has a first and a second order, but a sound one has no long row of others. */
    const bool odd = race || (family->fault == RW_FAULT_LOOSENESS && counted >= first_power);
    return mm_s >= (odd ? WEAK_ROW_SHARE : 1.0F) * limit_mm_s ? RW_GRADE_WEAK : RW_GRADE_NONE;
}

/* Whether the lines from `bin` up are too shallow for even a weak sign in a search. */
static bool is_shallow(const rw_power_spectrum *spectrum, uint32_t bin, bool synchronous) {
    const rw_vec standing = rw_splat(spectrum->standing_height);
    rw_vec most = rw_splat(0);
    for (; bin < spectrum->bins; bin += RW_LANES) {
        const uint32_t at = bin + RW_LANES <= spectrum->bins ? bin : spectrum->bins - RW_LANES;
        const rw_vec heights = rw_lines_shown(rw_load(spectrum->work + at), synchronous);
        const rw_vec powers = rw_load(spectrum->power + at);
        most = rw_vec_max(most, rw_vec_if_less(heights, standing, rw_splat(0), powers));
    }
    const float least = WEAK_SHARE * DEPTHS[RW_PATTERN_SEARCH].faint;
    return SEARCH_HARMONICS * rw_max_lanes(most) * width_share(spectrum) < least * least;
}

/* Searching many bands takes most of a host's time. Where it can find nothing, a search tries only
 * its lowest order. */
static void find_lines(const rw_power_spectrum *spectrum, const rw_train *train,
                       const rw_family *family, bool synchronous, rw_harmonics *lines) {
    if (RW_LANES > 1 && rw_lines_searched(spectrum) && rw_pattern_of(family) == RW_PATTERN_SEARCH &&
        family->harmonics >> SEARCH_HARMONICS == 0) {
        rw_family lowest = *family;
        lowest.order *= 1.0F - family->tolerance;
        if (is_shallow(spectrum, rw_lines_bin(lowest.order * spectrum->order_bins), synchronous)) {
            rw_harmonics_find(spectrum, &lowest, 0.0F, synchronous, lines);
            return;
        }
    }
    rw_harmonics_find(spectrum, family, rw_tolerance_in(train, family), synchronous, lines);
}

/* Impacts make a band more peaked than noise, by about as much as they modulate it. This is whether
 * it gains less than that many times the lines' power. */
static bool is_smooth(const rw_power_spectrum *spectrum, const rw_harmonics *lines, float gain) {
    return spectrum->kurtosis > 0 &&
           spectrum->kurtosis < RW_NOISE_KURTOSIS + KURTOSIS_SCATTER + gain * lines->power;
}

/* Takes a bearing's name from lines that something else gives. A row is still the damage of a
 * bearing with no geometry, if one of its parts can strike at that rate. */
RW_CALLED_IF_PLAIN void doubt_name(const rw_power_spectrum *spectrum, const rw_family *family,
                                   const rw_harmonics *lines, rw_evidence *found) {
    const float row = rw_slower_row(spectrum, family, lines, found);
    if (row > 0) {
        const float order = row / (family->shaft_order * spectrum->order_bins);
        /* A ball strikes twice in each spin, so its second line is much the taller. */
        const bool spins = 2 * rw_lines_top(spectrum, row) < rw_lines_top(spectrum, 2 * row);
        const bool own = family->fault == RW_FAULT_BEARING && rw_bearing_may_strike(order, spins);
        found->fault = own ? RW_FAULT_BEARING : RW_FAULT_UNEXPLAINED_IMPACTS;
        found->line_hz = row * spectrum->bin_hz;
    }
    if (found->strength >= DEPTHS[RW_PATTERN_BEARING].sure &&
        is_smooth(spectrum, lines, BEAT_KURTOSIS)) {
        found->fault = RW_FAULT_UNEXPLAINED_IMPACTS; /* steady tones that beat deeply */
    }
    /* A bent shaft loads the races, and the noise swells as each element passes. */
    if (found->fault <= RW_FAULT_INNER_RACE && found->strength <= RW_SWELL_DEPTH &&
        is_smooth(spectrum, lines, SWELL_KURTOSIS)) {
        found->grade = RW_GRADE_NONE;
    }
}

/* Whether a search has found a row that is too deep for an all-clear, whatever gives it. */
static bool is_deep_row(const rw_power_spectrum *spectrum, const rw_family *family,
                        const rw_harmonics *lines) {
    const float sure = DEPTHS[RW_PATTERN_SEARCH].sure;
    return rw_lines_searched(spectrum) && rw_pattern_of(family) == RW_PATTERN_SEARCH &&
           lines->standing >= FAINT_HARMONICS && lines->score >= RW_CLEAR_SCORE &&
           lines->power * width_share(spectrum) >= sure * sure;
}

/* Leaves `found` as it is if the spectrum cannot show the family. */
static void weigh_lines(const rw_power_spectrum *spectrum, const rw_train *train,
                        const rw_family *family, bool synchronous, rw_evidence *found) {
    rw_harmonics lines;
    find_lines(spectrum, train, family, synchronous, &lines);
    if (lines.sought == 0) {
        return;
    }
    /* Several harmonics place a fundamental between the bins, and one line has to by its shape. */
    const float fundamental =
        family->harmonics == 1 ? rw_lines_summit(spectrum, lines.fundamental) : lines.fundamental;
    found->grade = RW_GRADE_NONE;
    found->harmonics = (uint8_t)lines.standing;
    found->line_hz = fundamental * spectrum->bin_hz;
    found->height_db = rw_power_db(rw_max(lines.height, 1.0F));
    found->strength = rw_sqrt(counted_power(family, &lines));
    found->sidebands = rw_sqrt(lines.sideband_power[0]);
    found->score = lines.score;
    if (lines.score >= WEAK_SCORE) {
        found->grade = (uint8_t)(family->domain == RW_DOMAIN_ENVELOPE
                                     ? grade_impacts(spectrum, train, family, &lines, found)
                                     : grade_tones(spectrum, train, family, &lines));
    }
    if (RW_WITH_ANALYSIS && found->grade == RW_GRADE_CLEAR && rw_family_slips(family) &&
        rw_is_known_beat(spectrum, found->line_hz)) {
        found->grade = RW_GRADE_WEAK;
    }
    if (RW_WITH_ANALYSIS && found->grade == RW_GRADE_NONE && !synchronous &&
        is_deep_row(spectrum, family, &lines)) {
        found->grade = RW_GRADE_WEAK;
        found->fault = RW_FAULT_UNEXPLAINED_IMPACTS;
    }
    if (family->fault == RW_FAULT_BEARING && found->grade == RW_GRADE_CLEAR) {
        found->fault = race_of(spectrum, family, &lines, found);
    } else if (family->fault == RW_FAULT_BALL && rw_is_estimate(family) &&
               !rw_has_own_sidebands(found)) {
        found->fault = RW_FAULT_BEARING; /* only sidebands of the cage would vouch for it */
    }
    if (found->grade >= RW_GRADE_WEAK && family->fault <= RW_FAULT_BEARING &&
        family->domain == RW_DOMAIN_ENVELOPE) {
        doubt_name(spectrum, family, &lines, found);
    }
}

static void give_way(const rw_train *train) {
    if (RW_WITH_ANY_CLASSIFIER) {
        rw_pause_take(train->pause);
    }
}

void rw_grade_family(const rw_power_spectrum *spectrum, const rw_train *train,
                     const rw_family *family, rw_evidence *found) {
    rw_evidence shared = {.grade = RW_GRADE_UNTESTED, .fault = family->fault};
    *found = shared;
    /* Wear raises lines that every gear has, so only a baseline can show it. */
    if (spectrum->order_bins == 0 || family->domain != spectrum->domain ||
        (family->shaft_order > 0 && turns_of(spectrum, family) < RW_EVIDENCE_MIN_TURNS) ||
        family->fault == RW_FAULT_GEAR_WEAR) {
        return;
    }
    const rw_pattern pattern = rw_pattern_of(family);
    give_way(train);
    weigh_lines(spectrum, train, family, pattern == RW_PATTERN_ROW || pattern == RW_PATTERN_TONES,
                found);
    if (found->grade != RW_GRADE_NONE || !rw_family_slips(family)) {
        return;
    }
    /* A cage parts from a shaft of nearly its speed only at its higher harmonics. */
    if (family->fault == RW_FAULT_CAGE) {
        bool paced = false;
        for (size_t f = 0; f < train->count; f++) {
            paced |= rw_keeps_pace(family, &train->families[f]);
        }
        if (paced && found->harmonics >= PARTED_HARMONICS) {
            weigh_lines(spectrum, train, family, true, found);
        }
        return;
    }
    /* Lines that were hidden as a shaft's may be a bearing's, above all if the speed is a little
     * off. They are a sign if they would have been clear, or weak where no speed could part the
     * two. */
    give_way(train);
    weigh_lines(spectrum, train, family, true, &shared);
    const bool inseparable = rw_lines_searched(spectrum) && pattern == RW_PATTERN_BEARING &&
                             rw_is_whole_order(train, family);
    if (shared.grade >= (inseparable ? RW_GRADE_WEAK : RW_GRADE_CLEAR) &&
        !rw_is_passing_rate(train, shared.line_hz / spectrum->bin_hz / spectrum->order_bins)) {
        shared.grade = RW_GRADE_WEAK;
        shared.fault = pattern == RW_PATTERN_SEARCH ? RW_FAULT_UNEXPLAINED_IMPACTS : shared.fault;
        *found = shared;
    }
}
