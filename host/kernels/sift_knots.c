/* The knots of the envelopes: the signal's extrema, and their mirror images beyond its ends. */
#include "private/sift.h"

void rw_mask_tables_fill(rw_mask_tables *tables) {
    rw_zero(tables, sizeof *tables);
    for (uint32_t mask = 0; mask < RW_LANE_MASKS; mask++) {
        uint32_t count = 0;
        for (uint32_t lane = 0; lane < RW_LANES; lane++) {
            tables->set_lanes[mask][count] = (int32_t)lane;
            count += (mask >> lane) & 1U;
            tables->rank[mask][lane] = (int32_t)(count - (mask & 1U));
        }
        tables->count[mask] = (uint8_t)count;
    }
}

static void toggle_mark(rw_knots *knots, int32_t position) {
    knots->marks[position / RW_LANES] ^= (uint8_t)(1U << ((uint32_t)position % RW_LANES));
}

/* Takes whole vectors from `at` until one holds two equal neighbours. Returns where it stopped. */
static int32_t scan_vectors(rw_knots *knots, const float *x, int32_t at, int32_t length) {
    const rw_mask_tables *masks = &knots->masks;
    int32_t *position = knots->position + knots->count;
    float *value = knots->value + knots->count;
    uint8_t *mark = knots->marks + at / RW_LANES;
    rw_ints first = (rw_ints){0} + at;
    const float *here = x + at;
    size_t found = 0;
    for (; here < x + length - RW_LANES; here += RW_LANES, first += RW_LANES) {
        rw_vec centre = rw_load(here);
        rw_vec next = rw_load(here + 1);
        if (rw_lane_bits(centre == next)) {
            break;
        }
        uint32_t turns = rw_lane_bits((centre > rw_load(here - 1)) ^ (next > centre));
        const int32_t *lanes = masks->set_lanes[turns];
        rw_vec extrema = rw_pick(here, lanes);
        rw_store_ints(position + found, first + rw_load_ints(lanes));
        rw_store(value + found, extrema);
        found += masks->count[turns];
        *mark++ = (uint8_t)turns;
    }
    knots->count += (int32_t)found;
    return (int32_t)(here - x);
}

/* Takes the run of equal samples that starts at `at`. A flat top or bottom, as clipping leaves,
 * is one extremum at its middle. Returns the first sample after the run. */
static int32_t scan_run(rw_knots *knots, const float *x, int32_t at, int32_t length) {
    int32_t after = at + 1;
    while (after < length && x[after] == x[at]) {
        after++;
    }
    if (at > 0 && after < length && (x[at] > x[at - 1]) != (x[after] > x[at])) {
        int32_t twice = at + after - 1;
        int32_t middle = (twice + twice / 2 % 2) / 2; /* halves go to even: no side bias */
        knots->position[knots->count] = middle;
        knots->value[knots->count++] = x[at];
        toggle_mark(knots, middle);
    }
    return after;
}

/* Neighbouring extrema are dropped in pairs, so that the rest still alternate. */
static void drop_ripple(rw_knots *knots, float ripple) {
    int32_t kept = 0;
    for (int32_t k = 0; k < knots->count; k++) {
        if (kept > 0 && rw_abs(knots->value[k] - knots->value[kept - 1]) < ripple) {
            toggle_mark(knots, knots->position[k]);
            toggle_mark(knots, knots->position[--kept]);
        } else {
            knots->position[kept] = knots->position[k];
            knots->value[kept++] = knots->value[k];
        }
    }
    knots->count = kept;
}

/* The end rule of Rilling, Flandrin and Goncalves: the mirror stands at the outermost extremum,
 * unless the signal's end swings beyond the next one, or lies too far out for the mirrored knots
 * to reach it. Then the end itself is a knot, and the mirror. `inward` is 1 or -1. */
static bool end_is_knot(const rw_knots *knots, int32_t outermost, int32_t inward, int32_t end,
                        float end_value) {
    const int32_t *position = knots->position + outermost;
    const float *value = knots->value + outermost;
    bool beyond =
        value[0] > value[inward] ? end_value <= value[inward] : end_value >= value[inward];
    return beyond || (position[0] - end) * inward > (position[2 * inward] - position[0]) * inward;
}

static void mirror_ends(rw_knots *knots, const float *x, int32_t length) {
    int32_t *position = knots->position;
    float *value = knots->value;
    int32_t first = 0;
    int32_t last = knots->count - 1;
    if (end_is_knot(knots, first, 1, 0, x[0])) {
        position[--first] = 0;
        value[first] = x[0];
    }
    if (end_is_knot(knots, last, -1, length - 1, x[length - 1])) {
        position[++last] = length - 1;
        value[last] = x[length - 1];
    }
    /* Both ends grow in step, because with few knots each mirrors the other's images. */
    for (int32_t k = 1; k < RW_MIRRORED_KNOTS; k++) {
        position[first - k] = position[first] - (position[first + k] - position[first]);
        value[first - k] = value[first + k];
        position[last + k] = position[last] + (position[last] - position[last - k]);
        value[last + k] = value[last - k];
    }
    for (int32_t k = -1; position[k] > 0; k--) {
        toggle_mark(knots, position[k]);
    }
    for (int32_t k = knots->count; position[k] < length; k++) {
        toggle_mark(knots, position[k]);
    }
}

bool rw_find_knots(rw_knots *knots, const float *x, int32_t length, float ripple) {
    knots->count = 0;
    rw_zero(knots->marks, (size_t)length / RW_LANES + 1);
    for (int32_t at = scan_run(knots, x, 0, length); at < length;) {
        if (at % RW_LANES == 0) {
            at = scan_vectors(knots, x, at, length);
        }
        at = scan_run(knots, x, at, length);
    }
    if (ripple > 0) {
        drop_ripple(knots, ripple);
    }
    if (knots->count < 3) {
        return false;
    }
    mirror_ends(knots, x, length);
    return true;
}
