/* Takes each channel's levels, and weighs the families in the spectra that were heard. */
#include "monitor/indicators.h"

#include "evidence/lines.h"
#include "monitor/snapshot.h"
#include "monitor/steps.h"
#include "monitor/tuning.h"
#include "rotorwatch/mains.h"

enum { TONES, ENVELOPE, SPECTRA };
_Static_assert(sizeof(rw_evidence) * SPECTRA * RW_MAX_FAMILIES <= RW_SCRATCH_FLOATS * sizeof(float),
               "the scratch holds the evidence");

/* Below this cell the floor is too steep to measure a line against. */
enum { FIRST_ENVELOPE_CELL = 4 };

void rw_reference_take(const rw_monitor *monitor, uint32_t channel, int16_t *out) {
    for (int i = 0; i < RW_LEARNED_INDICATORS; i++) {
        out[i] = rw_readings_of(monitor, channel)[i].value;
    }
}

uint8_t rw_exceedance_of(const rw_monitor *monitor, uint32_t reading) {
    if (reading >= monitor->first_family) {
        return monitor->indicators->views[reading] == RW_NONE ? RW_EXCEEDANCE_VELOCITY
                                                              : RW_EXCEEDANCE_BEARING;
    }
    return reading % RW_CHANNEL_INDICATORS == RW_INDICATOR_VELOCITY ? RW_EXCEEDANCE_VELOCITY
                                                                    : RW_EXCEEDANCE_LEVEL;
}

void rw_indicators_clear(rw_monitor *monitor) {
    for (uint32_t i = 0; i < (uint32_t)monitor->first_family + RW_MAX_FAMILIES; i++) {
        monitor->readings[i] = (rw_reading){
            .indicator = (uint8_t)(i % RW_CHANNEL_INDICATORS),
            .channel = (uint8_t)(i < monitor->first_family ? i / RW_CHANNEL_INDICATORS : 0),
            .value = RW_NO_VALUE};
        monitor->indicators->views[i] = RW_NONE;
    }
}

void rw_reading_set(rw_monitor *monitor, uint32_t reading, float power, rw_source source) {
    monitor->readings[reading].value =
        (int16_t)(power > 0 ? rw_steps_of_power(power) : RW_NO_VALUE);
    monitor->indicators->sources[reading] = (uint8_t)source;
}

static void measure_levels(rw_monitor *monitor, uint32_t c) {
    const rw_levels *levels = &monitor->snapshot->channels[c].levels;
    const float mm_s = monitor->channels[c].velocity_mm_s;
    const uint32_t own = c * RW_CHANNEL_INDICATORS;
    rw_reading_set(monitor, own + RW_INDICATOR_VELOCITY, mm_s * mm_s,
                   levels->transient ? RW_SOURCE_FLEETING : RW_SOURCE_STEADY);
    rw_reading_set(monitor, own + RW_INDICATOR_PEAK, levels->peak * levels->peak,
                   RW_SOURCE_FLEETING);
    for (uint32_t b = 0; b <= RW_ALL_BANDS; b++) {
        const uint32_t i = b == RW_ALL_BANDS ? RW_INDICATOR_LEVEL : RW_INDICATOR_BAND + b;
        rw_reading_set(monitor, own + i, levels->medians[b], RW_SOURCE_STEADY);
    }
}

/* One line may be any two tones beating, so each counts as no taller than its second harmonic. */
static float tallest_line(rw_power_spectrum *envelope, bool *struck) {
    if (!rw_lines_measurable(envelope)) {
        return 0;
    }
    rw_lines_measure(envelope);
    const float *heights = envelope->work;
    float tallest = 1;
    float line_hz = 0;
    for (uint32_t second = (uint32_t)(2 * FIRST_ENVELOPE_CELL * rw_lines_cell(envelope));
         second < envelope->bins; second++) {
        const float first = rw_max(heights[second / 2], heights[(second + 1) / 2]);
        const float height = rw_min(first, heights[second]);
        if (height > tallest) {
            tallest = height;
            line_hz = 0.5F * (float)second * envelope->bin_hz;
        }
    }
    *struck |= tallest >= RW_STANDING_HEIGHT &&
               rw_mains_harmonic(line_hz, 2 * envelope->resolution_hz) == 0;
    return tallest;
}

/* A family keeps the evidence of the view that shows it most, until that is heard again. */
static void hold(rw_monitor *monitor, uint32_t i, const rw_evidence *found, uint32_t channel,
                 uint32_t view) {
    rw_indicators *kept = monitor->indicators;
    rw_reading *reading = &monitor->readings[i];
    /* Where no line stands out there is no strength, and that reads as a micron a second. */
    const float mm_s = rw_max(found->strength, 1e-3F);
    int32_t value =
        view == RW_NONE ? rw_steps_of_power(mm_s * mm_s) : rw_steps_of(found->height_db);
    value = found->grade == RW_GRADE_UNTESTED ? RW_NO_VALUE : value;
    if (kept->views[i] == view ||
        (found->grade != reading->grade ? found->grade > reading->grade : value > reading->value)) {
        reading->indicator = (uint8_t)(RW_INDICATOR_FAMILY + found->fault);
        reading->channel = (uint8_t)channel;
        reading->grade = found->grade;
        reading->value = (int16_t)value;
        kept->views[i] = (uint8_t)view;
        kept->sources[i] = RW_SOURCE_STEADY;
    }
    if (found->grade >= RW_GRADE_WEAK) {
        kept->lines_hz[found->fault] = found->line_hz;
    }
}

/* The spectrum may end before a loose shaft's row does, whose first orders then look like unbalance
 * or misalignment. So those must hold most of the velocity's power. And since no channel is known
 * to be axial, a first order is no unbalance beside other orders of half its size, whose families
 * follow its own. */
static void doubt_rotor(rw_evidence *found, float mm_s) {
    const bool unbalance = found->fault == RW_FAULT_UNBALANCE;
    bool doubted = 2 * found->strength * found->strength < mm_s * mm_s;
    for (const rw_evidence *next = found + 1;
         unbalance && (next->fault == RW_FAULT_MISALIGNMENT || next->fault == RW_FAULT_LOOSENESS);
         next++) {
        doubted |= 2 * next->strength >= found->strength;
    }
    if (doubted && found->grade == RW_GRADE_CLEAR &&
        (unbalance || found->fault == RW_FAULT_MISALIGNMENT)) {
        found->grade = RW_GRADE_WEAK;
    }
}

/* A rotor's faults are put on the fastest channel, as its zone is. */
static void listen(rw_monitor *monitor, const rw_train *train, uint32_t e) {
    rw_snapshot *snapshot = monitor->snapshot;
    const uint32_t view = snapshot->first_view + e;
    const uint32_t c = rw_channel_of_view(view, monitor->signal.channels);
    rw_power_spectrum spectra[SPECTRA];
    spectra[TONES] = snapshot->tones;
    rw_whitening_gap(&snapshot->envelopes[e]);
    (void)rw_envelope_finish(&snapshot->envelopes[e].envelope, &spectra[ENVELOPE]);
    if (monitor->signal.g_per_unit == 0) {
        spectra[TONES].bins = 0;
    }
    if (monitor->channels[c].rms == 0) {
        spectra[ENVELOPE].bins = 0;
    }
    if (view == c) {
        const uint32_t line = (c * RW_CHANNEL_INDICATORS) + RW_INDICATOR_ENVELOPE_LINE;
        rw_reading_set(monitor, line,
                       tallest_line(&spectra[ENVELOPE], &monitor->indicators->struck),
                       RW_SOURCE_STEADY);
        monitor->indicators->views[line] = (uint8_t)view;
        const float kurtosis = spectra[ENVELOPE].kurtosis;
        monitor->readings[line].grade = kurtosis < RW_NOISE_KURTOSIS    ? RW_GRADE_WEAK
                                        : kurtosis < RW_STRUCK_KURTOSIS ? RW_GRADE_UNTESTED
                                                                        : RW_GRADE_CLEAR;
    }
    rw_evidence *found = (void *)snapshot->scratch;
    rw_evidence_weigh(spectra, SPECTRA, train, found);
    for (uint32_t f = 0; f < train->count; f++) {
        if (train->families[f].domain == RW_DOMAIN_ENVELOPE) {
            hold(monitor, monitor->first_family + f, &found[train->count + f], c, view);
        } else {
            doubt_rotor(&found[f], monitor->channels[snapshot->fastest].velocity_mm_s);
            hold(monitor, monitor->first_family + f, &found[f], snapshot->fastest, RW_NONE);
        }
    }
}

/* The evidence test explains a fault's by-products away within a spectrum. Those in the other zoom
 * are out of its reach, so only the zoom with the tallest clear family is believed. */
RW_CALLED_IF_PLAIN void discount_other_zoom(rw_monitor *monitor) {
    int32_t tallest[RW_ZOOMS] = {RW_NO_VALUE, RW_NO_VALUE};
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = monitor->first_family; i < monitor->reading_count; i++) {
            rw_reading *reading = &monitor->readings[i];
            const uint32_t view = monitor->indicators->views[i];
            const bool slow = view >= monitor->signal.channels;
            if (view != RW_NONE && reading->grade == RW_GRADE_CLEAR) {
                tallest[slow] = rw_higher(tallest[slow], reading->value);
                reading->grade -= pass > 0 && tallest[slow] < tallest[!slow];
            }
        }
    }
}

void rw_indicators_measure(rw_monitor *monitor, const rw_train *train) {
    rw_snapshot *snapshot = monitor->snapshot;
    if (snapshot->hears_all) {
        rw_indicators_clear(monitor);
    }
    rw_zero(monitor->indicators->sources, sizeof monitor->indicators->sources);
    monitor->indicators->struck = false;
    monitor->reading_count = monitor->first_family + (uint32_t)train->count;
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        measure_levels(monitor, c);
    }
    for (uint32_t e = 0; e < snapshot->views; e++) {
        listen(monitor, train, e);
    }
    discount_other_zoom(monitor);
}
