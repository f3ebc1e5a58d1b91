/* Checking a family, and making those of a bearing and of a shaft. */
#include "rotorwatch/family.h"

#include "numeric.h"
#include "rotorwatch/slip.h"

/* A race's or a ball's impacts fill four harmonics of a node's envelope. One impact in each turn of
 * a shaft or a cage gives a long row. */
enum { FEW_HARMONICS = 0x0F, ROW_HARMONICS = 0xFF };

#define SYNCHRONOUS_TOLERANCE ((float)RW_SYNCHRONOUS_PER_MILLE / 1000.0F)

/* A search between two orders. */
#define MIDDLE(low, high) (((low) + (high)) / 2)
#define HALF_SPAN(low, high) (((high) - (low)) / ((high) + (low)))

/* Looseness shows at orders 3 to 10, and at the odd half orders. */
const rw_family rw_first_shaft_families[RW_SHAFT_FAMILIES] = {
    {1, 1, 0, RW_MOTOR_SLIP, ROW_HARMONICS, RW_FAULT_UNEXPLAINED_IMPACTS, RW_DOMAIN_ENVELOPE, 0},
    {MIDDLE(RW_LOWEST_RACE_ORDER, RW_HIGHEST_RACE_ORDER), 1, 1,
     HALF_SPAN(RW_LOWEST_RACE_ORDER, RW_HIGHEST_RACE_ORDER), FEW_HARMONICS,
     RW_FAULT_UNEXPLAINED_IMPACTS, RW_DOMAIN_ENVELOPE, 0},
    {1, 1, 0, RW_MOTOR_SLIP, 0x001, RW_FAULT_UNBALANCE, RW_DOMAIN_VELOCITY, 0},
    {1, 1, 0, RW_MOTOR_SLIP, 0x00A, RW_FAULT_MISALIGNMENT, RW_DOMAIN_VELOCITY, 0},
    {1, 1, 0, RW_MOTOR_SLIP, 0x001, RW_FAULT_MISALIGNMENT, RW_DOMAIN_AXIAL_VELOCITY, 0},
    {1, 1, 0, RW_MOTOR_SLIP, 0x3FC, RW_FAULT_LOOSENESS, RW_DOMAIN_VELOCITY, 0},
    {0.5F, 1, 0, RW_MOTOR_SLIP, 0x055, RW_FAULT_LOOSENESS, RW_DOMAIN_VELOCITY, 0}};

static bool is_order(float order) {
    return rw_within(order, 1.0F / RW_MAX_FAMILY_ORDER, RW_MAX_FAMILY_ORDER);
}

bool rw_family_is_valid(const rw_family *family) {
    /* Only what is unexplained needs no shaft. */
    return is_order(family->order) &&
           (is_order(family->shaft_order) ||
            (family->shaft_order == 0 && family->tolerance >= RW_SEARCH_TOLERANCE)) &&
           (is_order(family->sideband) || family->sideband == 0) && family->tolerance >= 0 &&
           family->tolerance < 1 && family->harmonics != 0 && family->fault <= RW_LAST_FAULT &&
           family->domain <= RW_DOMAIN_AXIAL_VELOCITY;
}

static rw_family on_shaft(rw_family family, float shaft_order, float tolerance) {
    family.order *= shaft_order;
    family.sideband *= shaft_order;
    family.shaft_order = shaft_order;
    family.tolerance = family.tolerance < RW_SEARCH_TOLERANCE ? tolerance : family.tolerance;
    return family;
}

rw_family rw_family_of_shaft(float shaft_order, float tolerance) {
    return on_shaft(rw_first_shaft_families[RW_SHAFT_ROW], shaft_order, tolerance);
}

void rw_families_of_shaft(float shaft_order, float tolerance, bool bearings_are_known,
                          rw_family *out) {
    for (int f = 0; f < RW_SHAFT_FAMILIES; f++) {
        out[f] = on_shaft(rw_first_shaft_families[f], shaft_order,
                          rw_max(tolerance, SYNCHRONOUS_TOLERANCE));
    }
    if (!bearings_are_known) {
        out[RW_SHAFT_SEARCH].fault = RW_FAULT_BEARING;
    }
}

rw_family rw_family_between(rw_family family, float low, float high) {
    family.order = MIDDLE(low, high);
    family.tolerance = HALF_SPAN(low, high);
    return family;
}

RW_INLINE_IN_ONE_FILE bool rw_bearing_may_strike(float order, bool spins) {
    const float lowest_spin = 1.5F; /* no ball is over 0.3 of its pitch diameter */
    return rw_within(order, spins ? lowest_spin : RW_LOWEST_RACE_ORDER, RW_HIGHEST_RACE_ORDER) ||
           rw_within(order, RW_SLOWEST_CAGE_PER_CENT / 100.0F, RW_FASTEST_CAGE_PER_CENT / 100.0F);
}

RW_INLINE_IN_ONE_FILE bool rw_races_are_known(const float *orders) {
    return orders[RW_FAULT_OUTER_RACE] > 0 && orders[RW_FAULT_INNER_RACE] > 0;
}

/* Slip and an unsure speed seldom err the same way, and the evidence test corrects the speed if it
 * can. */
float rw_bearing_tolerance(float own, float shaft, float speed) {
    return own + shaft + (speed / 2);
}

RW_INLINE_IN_ONE_FILE rw_family rw_family_of_bearing(const float *orders, rw_fault part,
                                                     float shaft_order, float tolerance) {
    /* A defect passes the load zone with the ring or the cage that carries it. */
    const float sidebands[RW_BEARING_PARTS] = {0, 1, orders[RW_FAULT_CAGE], 0};
    /* One on a ball strikes both races in each spin. */
    const float strikes = part == RW_FAULT_BALL ? 2.0F : 1.0F;
    return (rw_family){.order = strikes * orders[part] * shaft_order,
                       .shaft_order = shaft_order,
                       .sideband = sidebands[part] * shaft_order,
                       .tolerance = tolerance,
                       .harmonics = part == RW_FAULT_CAGE ? ROW_HARMONICS : FEW_HARMONICS,
                       .fault = (uint8_t)part};
}
