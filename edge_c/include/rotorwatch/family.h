/* A family: the lines that one fault of one component would show, and where. The host compiles a
 * machine's shafts, bearings, gears, belts and blades into a list of these. */
#ifndef RW_FAMILY_H
#define RW_FAMILY_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These numbers are stored and go on the wire: append, never reorder. */
typedef enum {
    RW_FAULT_OUTER_RACE,
    RW_FAULT_INNER_RACE,
    RW_FAULT_BALL,
    RW_FAULT_CAGE,
    RW_FAULT_BEARING, /* of unknown geometry */
    RW_FAULT_UNBALANCE,
    RW_FAULT_MISALIGNMENT,
    RW_FAULT_LOOSENESS,
    RW_FAULT_GEAR_TOOTH,
    RW_FAULT_GEAR_WEAR,
    RW_FAULT_BELT,
    RW_FAULT_BLADE_PASS,
    RW_FAULT_UNEXPLAINED_IMPACTS,
    RW_FAULT_UNEXPLAINED_VIBRATION
} rw_fault;

enum {
    RW_BEARING_PARTS = RW_FAULT_CAGE + 1,
    RW_LAST_FAULT = RW_FAULT_UNEXPLAINED_VIBRATION,
    RW_MAX_FAMILY_ORDER = 1000000 /* and no order is below its inverse */
};

/* A family with at least this tolerance is a search: its order says only where to look. */
#define RW_SEARCH_TOLERANCE 0.5F

/* Where the lines of any bearing lie: from a BPFO of 6 balls to a BPFI of 27 rollers. */
#define RW_LOWEST_RACE_ORDER 2.15F
#define RW_HIGHEST_RACE_ORDER 15.0F
/* And how fast any cage turns. */
enum { RW_SLOWEST_CAGE_PER_CENT = 33, RW_FASTEST_CAGE_PER_CENT = 47 };

/* The kind of spectrum in which a family shows. A velocity is radial unless known to be axial. */
typedef enum { RW_DOMAIN_ENVELOPE, RW_DOMAIN_VELOCITY, RW_DOMAIN_AXIAL_VELOCITY } rw_domain;

/* Orders are multiples of the speed of the machine's first shaft. It has no padding. */
typedef struct {
    float order;        /* of the fundamental; a ball's is twice its spin */
    float shaft_order;  /* of the shaft or belt that carries the component; 0 if there is none */
    float sideband;     /* the spacing, in orders, of the sidebands that this fault has; or 0 */
    float tolerance;    /* the fundamental may lie this share of `order` to either side; below 1 */
    uint16_t harmonics; /* bit k - 1 is set if the k-th harmonic is one of the family's lines */
    uint8_t fault;      /* an rw_fault */
    uint8_t domain;     /* an rw_domain */
    uint32_t component; /* the host's number for the bearing, gear, belt or rotor */
} rw_family;

/* Whether every field is finite and within the limits above. */
bool rw_family_is_valid(const rw_family *family);

/* Whether it is of impacts that keep no step with a shaft, as a tooth's or a belt's do. */
bool rw_family_slips(const rw_family *family);

/* The row of harmonics that one impact in each turn of a shaft gives. A list of families needs one
 * for each shaft, the first shaft's first, so that those lines are not taken for a bearing's. */
rw_family rw_family_of_shaft(float shaft_order, float tolerance);

/* What every shaft has: that row, a search for bearings' lines, and then its rotor's tones. */
enum { RW_SHAFT_ROW, RW_SHAFT_SEARCH, RW_SHAFT_FAMILIES = 7 };

/* Those of a first shaft whose speed is a nameplate's, and whose bearings are known. */
extern const rw_family rw_first_shaft_families[RW_SHAFT_FAMILIES];

/* Writes any shaft's. What the search finds is a bearing's, unless the shaft's
 * `bearings_are_known`. */
void rw_families_of_shaft(float shaft_order, float tolerance, bool bearings_are_known,
                          rw_family *out);

/* The family as a search between two orders, the second at least thrice the first. */
rw_family rw_family_between(rw_family family, float low, float high);

/* Whether a part of some bearing strikes at this order of its shaft. With `spins`, it may also be a
 * ball's spin, which is half its strikes. */
bool rw_bearing_may_strike(float order, bool spins);

/* Whether a bearing with these orders leaves nothing for a search to find. */
bool rw_races_are_known(const float *orders);

/* For a bearing's families: from its own, its shaft's and that of the first shaft's speed. */
float rw_bearing_tolerance(float own, float shaft, float speed);

/* One of the RW_BEARING_PARTS. `orders` are BPFO, BPFI, BSF and FTF in multiples of the speed of
 * the bearing's own shaft. The result is not valid if that part's is 0. */
rw_family rw_family_of_bearing(const float *orders, rw_fault part, float shaft_order,
                               float tolerance);

#ifdef __cplusplus
}
#endif

#endif
