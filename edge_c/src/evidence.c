#include "rotorwatch/evidence.h"

#include "lines.h"
#include "numeric.h"

#define DB_PER_LN 4.342945F
#define LOG10_PER_LN 0.4342945F

/* Slip moves a bearing's lines by 1 to 2%. */
#define SLIP 0.02F

/* The spectrum holds three harmonics of the fastest fault, and enough cells for a floor. */
#define TOP_HARMONICS 3.1F
#define LOWEST_TOP_ORDER 12.0F

enum { RACE_HARMONICS = 4, CAGE_HARMONICS = 6, FEWEST_HARMONICS = 2, SIDEBANDS = 3 };

/* Scores are -log10 of a bound on the chance in noise. A node weighs a million spectra in its
 * life, hence the clear one. */
#define CLEAR_SCORE 6.0F
#define WEAK_SCORE 2.0F
/* One line may be any two tones beating, so the others must stand out without the highest. */
#define SUPPORT_SCORE 2.0F
#define STANDING_SCORE 1.0F

/* Sound bearings modulate their noise a little as each element passes the load. */
#define CLEAR_DEPTH 0.2F

/* A motor's magnetic forces modulate its noise at twice the mains frequency, held to 0.2%. */
#define MAINS_TOLERANCE 0.002F
static const float TWICE_MAINS_HZ[2] = {100.0F, 120.0F};

/* A slipping line is this share of its frequency wide, to each side, on top of the window's foot.
 */
#define LINE_SPREAD 0.004F
#define FOOT_CELLS 1.5F

typedef struct {
    const rw_envelope_spectrum *spectrum;
    const rw_machine *machine;
    rw_lines lines;
    float shaft; /* in bins */
} scene;

float rw_evidence_order(const rw_machine *machine, rw_fault fault) {
    return machine->orders[fault] * (fault == RW_FAULT_BALL ? 2.0F : 1.0F);
}

float rw_evidence_top_hz(const rw_machine *machine) {
    float highest = 0.0F;
    for (int fault = 0; fault < RW_FAULTS; fault++) {
        highest = rw_max(highest, rw_evidence_order(machine, (rw_fault)fault));
    }
    const float order = rw_max(TOP_HARMONICS * highest, LOWEST_TOP_ORDER);
    return highest > 0.0F ? order * machine->shaft_hz : 0.0F;
}

static uint32_t bin_of(float fundamental, uint32_t harmonic) {
    return (uint32_t)rw_fma(fundamental, (float)harmonic, 0.5F);
}

/* The fundamental whose harmonics have the largest sum of amplitudes. That prefers a family to one
 * tall line, which a sum of powers would not. */
static float best_fundamental(const rw_lines *lines, float due, uint32_t harmonics) {
    const float step = 0.5F / (float)harmonics;
    const int steps = (int)(SLIP * due / step);
    float best = due;
    float best_sum = 0.0F;
    for (int i = -steps; i <= steps; i++) {
        const float fundamental = due + (float)i * step;
        float sum = 0.0F;
        for (uint32_t harmonic = 1; harmonic <= harmonics; harmonic++) {
            sum += rw_sqrt(lines->heights[bin_of(fundamental, harmonic)]);
        }
        if (sum > best_sum) {
            best = fundamental;
            best_sum = sum;
        }
    }
    return best;
}

static bool is_mains(float line_hz) {
    return rw_abs(line_hz / TWICE_MAINS_HZ[0] - 1.0F) < MAINS_TOLERANCE ||
           rw_abs(line_hz / TWICE_MAINS_HZ[1] - 1.0F) < MAINS_TOLERANCE;
}

static rw_fault_evidence weigh_fault(const scene *s, rw_fault fault) {
    const rw_lines *lines = &s->lines;
    rw_fault_evidence found = {.grade = RW_GRADE_UNTESTED};
    const float due = rw_evidence_order(s->machine, fault) * s->shaft;
    if (due < 2.0F * lines->cell) {
        return found;
    }
    const float sought = fault == RW_FAULT_CAGE ? CAGE_HARMONICS : RACE_HARMONICS;
    const uint32_t count =
        (uint32_t)rw_min(sought, (float)(lines->bins - 1) / (due * (1.0F + SLIP)));
    if (count < FEWEST_HARMONICS) {
        return found;
    }
    const float fundamental = best_fundamental(lines, due, count);
    float sum = 0.0F;
    float highest = 0.0F;
    float depth_squared = 0.0F;
    bool first_stands = false;
    for (uint32_t harmonic = 1; harmonic <= count; harmonic++) {
        const uint32_t bin = bin_of(fundamental, harmonic);
        const float height = lines->heights[bin];
        sum += height;
        highest = rw_max(highest, height);
        if (rw_lines_score(lines, height, 1) >= STANDING_SCORE) {
            found.harmonics++;
            first_stands = first_stands || harmonic == 1;
            depth_squared += s->spectrum->power[bin] * (1.0F - 1.0F / height);
        }
    }
    const float tries = 1.0F + 2.0F * SLIP * due * (float)count / lines->cell;
    const float mean = sum / (float)count;
    const float support = rw_lines_score(lines, (sum - highest) / (float)(count - 1), count - 1);
    found.line_hz = fundamental * s->spectrum->bin_hz;
    found.height_db = DB_PER_LN * rw_log(rw_max(mean, 1.0F));
    found.depth = rw_sqrt(depth_squared);
    found.score = rw_max(rw_lines_score(lines, mean, count) - LOG10_PER_LN * rw_log(tries), 0.0F);

    /* Anything that travels with the cage sways the envelope at its first few multiples. Only a
     * knock on each turn gives nearly all of them. */
    const uint32_t needed = fault == RW_FAULT_CAGE ? count - 1 : FEWEST_HARMONICS;
    const bool family = first_stands && found.harmonics >= needed && support >= SUPPORT_SCORE;
    if (family && found.score >= CLEAR_SCORE && found.depth >= CLEAR_DEPTH &&
        !is_mains(found.line_hz)) {
        found.grade = RW_GRADE_CLEAR;
    } else {
        found.grade = found.score >= WEAK_SCORE ? RW_GRADE_WEAK : RW_GRADE_NONE;
    }
    return found;
}

/* Takes out a fault's harmonics and sidebands, which would otherwise speak for other faults too. */
static void explain(const scene *s, rw_fault fault, float line_hz) {
    const rw_lines *lines = &s->lines;
    const float fundamental = line_hz / s->spectrum->bin_hz;
    if (fault == RW_FAULT_CAGE) {
        rw_lines_erase_harmonics(lines, fundamental);
        return;
    }
    /* A defect passes the load zone with the ring or the cage that carries it. */
    const float sideband =
        s->shaft * (fault == RW_FAULT_BALL ? s->machine->orders[RW_FAULT_CAGE] : 1.0F);
    const int sidebands = fault == RW_FAULT_OUTER_RACE ? 1 : SIDEBANDS;
    for (uint32_t harmonic = 1; bin_of(fundamental, harmonic - 1) < lines->bins; harmonic++) {
        const float line = fundamental * (float)harmonic;
        const float reach = FOOT_CELLS * lines->cell + LINE_SPREAD * line;
        for (int i = -sidebands; i <= sidebands; i++) {
            rw_lines_erase_around(lines, line + (float)i * sideband, reach);
        }
    }
}

void rw_evidence_weigh(const rw_envelope_spectrum *spectrum, const rw_machine *machine,
                       rw_evidence *evidence) {
    *evidence = (rw_evidence){.fault = -1};
    if (!rw_lines_measurable(spectrum) ||
        machine->shaft_hz < (float)RW_EVIDENCE_MIN_TURNS * spectrum->resolution_hz) {
        return;
    }
    scene s = {spectrum, machine, rw_lines_of(spectrum), machine->shaft_hz / spectrum->bin_hz};
    s.shaft = rw_lines_erase_harmonics(&s.lines, s.shaft);

    /* Each round settles the strongest clear fault, and weighs the rest without its lines. */
    rw_fault_evidence *faults = evidence->faults;
    bool settled[RW_FAULTS] = {false};
    for (;;) {
        int strongest = -1;
        for (int fault = 0; fault < RW_FAULTS; fault++) {
            if (settled[fault]) {
                continue;
            }
            faults[fault] = weigh_fault(&s, (rw_fault)fault);
            if (faults[fault].grade == RW_GRADE_CLEAR &&
                (strongest < 0 || faults[fault].depth > faults[strongest].depth)) {
                strongest = fault;
            }
        }
        if (strongest < 0) {
            return;
        }
        evidence->fault = evidence->fault < 0 ? strongest : evidence->fault;
        settled[strongest] = true;
        explain(&s, (rw_fault)strongest, faults[strongest].line_hz);
    }
}
