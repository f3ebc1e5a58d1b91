/* The shapes of faults' lines: rows, sidebands and by-products. */
#include "evidence/patterns.h"

#include "numeric.h"

/* Anything that travels with a shaft or a cage sways the envelope at its first few multiples. Only
 * an impact in each turn gives a level row, with up to half the power in its upper half. */
#define ROW_UPPER_SHARE 0.2F
/* A slipping line is this share of its frequency wide, to each side, on top of the window's foot.
 */
#define LINE_SPREAD 0.004F
#define FOOT_CELLS 1.5F
/* A defect that passes the load zone has this many sidebands worth counting to each side. One that
 * stays there is passed by the unbalance's force, which is smoother. */
#define LOAD_ZONE_SIDEBANDS 3.0F
#define UNBALANCE_SIDEBANDS 2.0F
/* One that travels also gives the harmonics of its carrier, none taller than its own first line,
 * which is at most this share of the family's strength. */
#define CARRIER_SHARE 0.7F
/* An outer race's line is the cage's harmonic by the number of elements, which is seven or more. A
 * ball accounts only for those below. */
#define CAGE_HARMONICS 6.5F
/* Lines under this share of a family's power are no rivals: noise gives dozens of them. */
#define STRAY_LINE_SHARE 0.05F
/* A ball has no sidebands of the shaft. Beside a line of this share of its power, it is a race's.
 */
#define BALL_SIDEBAND_SHARE 0.25F
/* Analysts take a second order for misalignment from three quarters of the first, and a row of
 * harmonics or half orders for looseness from half of it. */
#define MISALIGNED_RATIO 0.75F
#define LOOSE_RATIO 0.5F
/* A bearing's order this near to another cannot be told from it, since it slips by as much. */
#define SAME_ORDER_SHARE 0.005F
/* A line at half a family's order, which is no shaft's, is the true fundamental from this share of
 * the power. */
#define SUBHARMONIC_SHARE 0.5F
/* A row's lines stand apart if they are this many cells from each other. */
#define ROW_CELLS 4.0F
/* Several strikes in a cycle make a row uneven. Most of its lines still have this share of any
 * one's power: of two equal strikes, three in four. */
#define ROW_LINE_SHARE 0.125F
/* Sidebands fill a row whose spacing is within this share of their own. */
#define CARRIER_REACH 0.03F
/* One line may be another fault's, so a row takes two. It is given up once so many are missing. */
#define ROW_VOTES 2.0F
#define ROW_GAP 3.0F

rw_pattern rw_pattern_of(const rw_family *family) {
    const bool search = family->tolerance >= RW_SEARCH_TOLERANCE;
    if (family->domain != RW_DOMAIN_ENVELOPE) {
        return RW_WITH_ANALYSIS && search ? RW_PATTERN_STRAY : RW_PATTERN_TONES;
    }
    if (search) {
        return RW_PATTERN_SEARCH;
    }
    return family->fault < RW_BEARING_PARTS ? RW_PATTERN_BEARING : RW_PATTERN_ROW;
}

float rw_tolerance_in(const rw_train *train, const rw_family *family) {
    const bool in_step =
        family->fault > RW_FAULT_BEARING && family->tolerance < RW_SEARCH_TOLERANCE;
    return in_step ? rw_at_least_0(family->tolerance - train->spare_tolerance) : family->tolerance;
}

RW_INLINE_IN_ONE_FILE bool rw_is_unnamed(const rw_family *family, const rw_evidence *found) {
    return found->fault == RW_FAULT_UNEXPLAINED_IMPACTS && family->fault != found->fault;
}

bool rw_is_estimate(const rw_family *family) {
    return rw_pattern_of(family) == RW_PATTERN_BEARING && family->tolerance > RW_ESTIMATE_TOLERANCE;
}

bool rw_is_level_row(const rw_harmonics *lines) {
    return 4 * lines->standing >= 3 * lines->sought &&
           lines->upper_power >= ROW_UPPER_SHARE * lines->power;
}

bool rw_starts_tall(const rw_power_spectrum *spectrum, float row_hz) {
    const uint32_t third = (uint32_t)(2.5F * row_hz / spectrum->bin_hz);
    float tallest = 0;
    for (uint32_t bin = third / 4; bin < spectrum->bins; bin++) {
        if (bin < third) {
            tallest = rw_max(tallest, spectrum->power[bin]);
        } else if (RW_ROW_START_SHARE * spectrum->power[bin] > tallest) {
            return false;
        }
    }
    return true;
}

/* How far `position`, which is not negative, lies above the nearest multiple of `spacing`. */
RW_CALLED_IF_PLAIN float miss(float position, float spacing) {
    return position - ((float)rw_lines_bin(position / spacing) * spacing);
}

RW_CALLED_IF_PLAIN bool is_multiple(float position, float spacing, float reach) {
    return rw_abs(miss(position, spacing)) <= reach;
}

float rw_off_whole_order(const rw_family *family) {
    return rw_abs(miss(family->order / family->shaft_order, 1.0F));
}

bool rw_is_whole_order(const rw_train *train, const rw_family *family) {
    const float order = family->order;
    for (size_t f = 0; f < train->count; f++) {
        const rw_family *row = &train->families[f];
        if (rw_pattern_of(row) == RW_PATTERN_ROW && row->order != family->shaft_order &&
            is_multiple(order, row->order, family->tolerance * order)) {
            return false;
        }
    }
    return is_multiple(order, family->shaft_order, SAME_ORDER_SHARE * order);
}

bool rw_is_shaft_harmonic(const rw_family *family, float order) {
    return is_multiple(order, family->shaft_order / 2, SAME_ORDER_SHARE * order);
}

bool rw_keeps_pace(const rw_family *cage, const rw_family *row) {
    return rw_pattern_of(row) == RW_PATTERN_ROW &&
           rw_abs(cage->order - row->order) <= 2 * cage->tolerance * cage->order;
}

bool rw_has_one_shaft(const rw_train *train) {
    size_t rows = 0;
    for (size_t f = 0; f < train->count; f++) {
        rows += rw_pattern_of(&train->families[f]) == RW_PATTERN_ROW;
    }
    return rows <= 1;
}

bool rw_is_passing_rate(const rw_train *train, float order) {
    for (const rw_family *part = train->families; part < train->families + train->count; part++) {
        if ((part->fault == RW_FAULT_BLADE_PASS || part->fault == RW_FAULT_GEAR_WEAR ||
             rw_pattern_of(part) == RW_PATTERN_ROW) &&
            rw_abs(order - part->order) <= (SAME_ORDER_SHARE + part->tolerance) * order) {
            return true;
        }
    }
    return false;
}

bool rw_is_known_beat(const rw_power_spectrum *spectrum, float hz) {
    for (size_t b = 0; b < spectrum->beat_count; b++) {
        if (is_multiple(hz, spectrum->beats_hz[b], spectrum->resolution_hz)) {
            return true;
        }
    }
    return false;
}

float rw_tone_ratio(const rw_family *family) {
    if (family->fault == RW_FAULT_LOOSENESS || rw_is_worn_race(family)) {
        return LOOSE_RATIO;
    }
    const bool radial = family->domain == RW_DOMAIN_VELOCITY;
    return family->fault == RW_FAULT_MISALIGNMENT && radial ? MISALIGNED_RATIO : 1.0F;
}

/* A train of impacts, however it is modulated, has no sideband taller than its line. */
bool rw_is_outranked(const rw_power_spectrum *spectrum, const rw_train *train,
                     const rw_family *family, float line) {
    const float own = rw_lines_top(spectrum, line);
    float rival = rw_max(rw_lines_top(spectrum, line / 2), rw_lines_top(spectrum, line / 3));
    if (rw_lines_power(spectrum, line / 2, false) > SUBHARMONIC_SHARE * own) {
        return true;
    }
    for (size_t f = 0; f < train->count; f++) {
        const rw_family *row = &train->families[f];
        const bool own_shaft = row->order == family->shaft_order;
        /* A search has no order to vouch for it, so every shaft's sidebands count against it. */
        if (rw_pattern_of(row) != RW_PATTERN_ROW ||
            !(own_shaft || rw_pattern_of(family) == RW_PATTERN_SEARCH)) {
            continue;
        }
        const float shaft = row->order * spectrum->order_bins;
        for (int i = -2; i <= 2; i++) {
            float parent = line + (float)i * shaft;
            if (family->fault == RW_FAULT_BALL && i * i == 1 &&
                rw_lines_power(spectrum, parent, true) >
                    BALL_SIDEBAND_SHARE * rw_lines_power(spectrum, line, true)) {
                return true;
            }
            if (i == 0 && is_multiple(line, shaft, RW_CLUSTER_ORDERS * shaft)) {
                parent -= miss(line, shaft);
            }
            if (parent >= shaft / 2) {
                rival = rw_max(rival, rw_lines_top(spectrum, parent));
            }
        }
    }
    return rival > own;
}

/* Where a fault's lines lie in one spectrum, in bins. */
typedef struct {
    float fundamental;
    float carrier;   /* the ring or the cage that takes the defect through the load zone */
    float sidebands; /* to each side, spaced by `carrier` */
    float foot;
    float spread;
    float carried; /* up to here the carrier's own harmonics are the fault's too */
} footprint;

static void find_footprint(const rw_power_spectrum *spectrum, const rw_family *family,
                           const rw_evidence *found, footprint *lines) {
    *lines = (footprint){.fundamental = found->line_hz / spectrum->bin_hz,
                         .foot = FOOT_CELLS * rw_lines_cell(spectrum)};
    if (rw_pattern_of(family) != RW_PATTERN_ROW && found->fault != RW_FAULT_CAGE) {
        lines->spread = LINE_SPREAD;
        if (rw_is_unnamed(family, found)) {
            return;
        }
        const float order = family->sideband > 0 ? family->sideband : family->shaft_order;
        lines->carrier = order * spectrum->order_bins;
        lines->sidebands = UNBALANCE_SIDEBANDS;
        if (family->sideband > 0 && found->fault != RW_FAULT_OUTER_RACE) {
            lines->sidebands = LOAD_ZONE_SIDEBANDS;
            lines->carried =
                found->fault == RW_FAULT_BALL ? CAGE_HARMONICS * lines->carrier : FLT_MAX;
        }
    }
}

static bool is_harmonic_or_sideband(const footprint *lines, float position) {
    const float reach = lines->foot + lines->spread * position;
    const float span = lines->sidebands * lines->carrier + reach;
    const uint32_t first = (uint32_t)rw_max((position - span) / lines->fundamental + 1.0F, 1.0F);
    for (uint32_t k = first; (float)k * lines->fundamental <= position + span; k++) {
        const float offset = rw_abs(position - (float)k * lines->fundamental);
        if (rw_abs(lines->carrier > 0 ? miss(offset, lines->carrier) : offset) <= reach) {
            return true;
        }
    }
    return false;
}

static bool accounts_for(const rw_power_spectrum *spectrum, const footprint *lines, float strength,
                         uint32_t bin) {
    const float position = (float)bin;
    const float most = CARRIER_SHARE * strength;
    return is_harmonic_or_sideband(lines, position) ||
           (position < lines->carried && is_multiple(position, lines->carrier, lines->foot) &&
            rw_lines_top(spectrum, position - miss(position, lines->carrier)) <= most * most);
}

float rw_stray_power(const rw_power_spectrum *spectrum, const rw_family *family,
                     const rw_evidence *found) {
    footprint lines;
    find_footprint(spectrum, family, found, &lines);
    const float *power = spectrum->power;
    const float least = STRAY_LINE_SHARE * found->strength * found->strength;
    float sum = 0.0F;
    for (uint32_t bin = 1; bin + 1 < spectrum->bins; bin++) {
        const float line = rw_lines_power(spectrum, (float)bin, true);
        if (line > least && power[bin] >= rw_max(power[bin - 1], power[bin + 1]) &&
            !accounts_for(spectrum, &lines, found->strength, bin)) {
            sum += line;
        }
    }
    return sum;
}

/* Whether a row with that spacing shows, up to the family's first line or beyond. Each line votes
 * from -1 to 1, by how far it stands over the noise and the gap below it. The fault's own lines and
 * a shaft's cannot vote for it. Nor can the harmonics of a later first voter, since that may be a
 * second fault's line. */
static bool fills_row(const rw_power_spectrum *spectrum, const footprint *own,
                      const rw_harmonics *lines, float spacing) {
    float votes = 0;
    uint32_t first = 0;
    for (uint32_t j = 1; votes > -ROW_GAP; j++) {
        const float line = spacing * (float)j;
        const uint32_t bin = rw_lines_bin(line);
        if (bin >= spectrum->bins) {
            break;
        }
        const float floor = spectrum->power[bin] / rw_abs(spectrum->work[bin]);
        const float gap = spectrum->power[rw_lines_bin(line - (spacing / 2))];
        const float power = spectrum->power[bin] - rw_max(floor, gap);
        const bool mute = spectrum->work[bin] < 0 || is_harmonic_or_sideband(own, line) ||
                          (first > 1 && j % first == 0);
        const float vote =
            rw_clamp((power / (ROW_LINE_SHARE * lines->first_power)) - 1, -1, mute ? 0 : 1);
        first = first == 0 && vote > 0 ? j : first;
        votes += vote;
        if (line + (spacing / 2) > lines->fundamental && votes >= ROW_VOTES) {
            return true;
        }
    }
    return false;
}

float rw_slower_row(const rw_power_spectrum *spectrum, const rw_family *family,
                    const rw_harmonics *lines, const rw_evidence *found) {
    footprint own;
    find_footprint(spectrum, family, found, &own);
    const float carrier = own.carrier;
    own.foot /= 3; /* a row's line is looked for in one bin, so only a line's top can feign it */
    if (family->sideband > 0 && !rw_has_own_sidebands(found)) {
        own.carrier = 0;
    }
    if (family->fault == RW_FAULT_BALL) {
        own.fundamental /= 2; /* it may strike one race harder than the other */
    }
    for (uint32_t k = (uint32_t)(lines->fundamental / (ROW_CELLS * rw_lines_cell(spectrum))); k > 1;
         k--) {
        const float spacing = lines->fundamental / (float)k;
        if (rw_abs(carrier - spacing) > CARRIER_REACH * spacing &&
            fills_row(spectrum, &own, lines, spacing)) {
            return spacing;
        }
    }
    return 0;
}

static void explain_tones(rw_power_spectrum *spectrum, const rw_family *family,
                          const rw_evidence *found) {
    const float fundamental = found->line_hz / spectrum->bin_hz;
    const float foot = 2.0F * rw_lines_cell(spectrum);
    const float most = found->strength / rw_tone_ratio(family);
    /* A force that is strong enough to be a fault is no pure sine. */
    for (uint32_t k = 1; k <= RW_HIGHEST_HARMONIC; k++) {
        const float line = fundamental * (float)k;
        const bool own = rw_has_harmonic(family, k);
        if (own || rw_lines_top(spectrum, line) <= most * most) {
            rw_lines_hide(spectrum, line, foot, own);
        }
    }
}

void rw_explain(rw_power_spectrum *spectrum, const rw_family *family, const rw_evidence *found) {
    if (family->domain != RW_DOMAIN_ENVELOPE) {
        explain_tones(spectrum, family, found);
        return;
    }
    footprint lines;
    find_footprint(spectrum, family, found, &lines);
    for (uint32_t bin = 1; bin < spectrum->bins; bin++) {
        if (rw_abs(spectrum->work[bin]) > 1.0F &&
            accounts_for(spectrum, &lines, found->strength, bin)) {
            spectrum->work[bin] = 1.0F;
        }
    }
}

void rw_hide_rattle(rw_power_spectrum *spectrum, const rw_family *row) {
    const float shaft = row->order * spectrum->order_bins;
    for (uint32_t k = 1; (float)k * shaft < (float)spectrum->bins; k++) {
        rw_lines_hide(spectrum, (float)k * shaft, RW_CLUSTER_ORDERS * shaft,
                      row->fault == RW_FAULT_UNEXPLAINED_IMPACTS);
    }
}
