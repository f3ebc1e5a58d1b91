/* Names the state, the worst channel and the part, and copies out their figures. */
#include "monitor/report.h"

#include "monitor/alarm.h"
#include "monitor/indicators.h"
#include "monitor/operating_point.h"
#include "monitor/snapshot.h"
#include "monitor/steps.h"
#include "monitor/tuning.h"

_Static_assert(sizeof(rw_health) == 56 && sizeof(rw_finding) == 12 && sizeof(rw_reading) == 12,
               "they go on the wire and have no padding");

_Static_assert((uint8_t)(RW_ZONE_NONE - RW_ZONE_A) == RW_NONE, "no zone is reported as none");

static const rw_reading NO_READING = {.value = RW_NO_VALUE};

/* Of those with a value and this indicator, or any if that is RW_NONE; or NO_READING. */
static const rw_reading *worst_reading(const rw_monitor *monitor, uint32_t indicator) {
    const rw_reading *worst = &NO_READING;
    for (uint32_t i = 0; i < monitor->reading_count; i++) {
        const rw_reading *reading = &monitor->readings[i];
        if (reading->value != RW_NO_VALUE &&
            (indicator == RW_NONE || indicator == reading->indicator) &&
            (worst == &NO_READING || rw_reading_rank(reading) > rw_reading_rank(worst))) {
            worst = reading;
        }
    }
    return worst;
}

uint32_t rw_monitor_summarise(const rw_monitor *monitor, rw_reading *out) {
    uint32_t count = 0;
    for (uint32_t i = 0; i <= RW_INDICATOR_FAMILY + RW_LAST_FAULT; i++) {
        const rw_reading *worst = worst_reading(monitor, i);
        /* Where there is no room for all, what passes a limit takes the last place. */
        if (worst != &NO_READING && (count < RW_SUMMARY_READINGS || worst->severity > 0)) {
            count += count < RW_SUMMARY_READINGS;
            out[count - 1] = *worst;
        }
    }
    return count;
}

static void find(rw_monitor *monitor, const rw_outcome *outcome, const rw_train *train) {
    const rw_memory *memory = monitor->memory;
    const rw_severity standing = rw_alarm_severity(monitor);
    const bool doubtful = standing == RW_SEVERITY_NORMAL && outcome->running &&
                          (outcome->flags & (RW_HEALTH_NEW_SPEED | RW_HEALTH_UNHEARD));
    rw_finding *finding = &monitor->finding;
    *finding = (rw_finding){.severity = (uint8_t)(standing + doubtful),
                            .fault = memory->latch.fault,
                            .indicator = RW_NONE,
                            .baseline_fault = (uint8_t)memory->head.fault,
                            .dead_channels = (uint16_t)outcome->dead};
    monitor->component = memory->component;
    if (!outcome->running) {
        return;
    }
    finding->shaft_hz = train->shaft_hz;
    const int part =
        standing == RW_SEVERITY_WARNING ? rw_alarm_part(monitor, RW_SHOWN_LASTING) : -1;
    for (uint32_t i = monitor->first_family; i < monitor->reading_count; i++) {
        const rw_family *family = &train->families[i - monitor->first_family];
        /* No channel is known to be axial, and the radial family of that fault stands in. */
        if (monitor->readings[i].value == RW_NO_VALUE &&
            family->domain != RW_DOMAIN_AXIAL_VELOCITY) {
            finding->not_assessed |= (uint16_t)(1U << family->fault);
        }
        if ((int)i == part) {
            finding->fault = monitor->readings[i].indicator - RW_INDICATOR_FAMILY;
            monitor->component = rw_component_identity(monitor->train, family->component);
        }
    }
}

static rw_state state_of(const rw_monitor *monitor, const rw_outcome *outcome) {
    if (outcome->dead != 0 || outcome->moved >= 0) {
        return RW_STATE_SENSOR_FAULT;
    }
    if (!outcome->running) {
        return outcome->flags & RW_HEALTH_UNHEARD ? RW_STATE_SENSOR_FAULT : RW_STATE_STOPPED;
    }
    if (monitor->finding.severity >= RW_SEVERITY_ALARM) {
        return RW_STATE_ALARM;
    }
    if (outcome->flags & RW_HEALTH_NO_INDEX) {
        return RW_STATE_LEARNING;
    }
    return monitor->finding.severity == RW_SEVERITY_WARNING ? RW_STATE_CHANGED : RW_STATE_OK;
}

/* A standing alarm is reported on its own channel, however quiet that has become. */
static uint32_t channel_of(const rw_monitor *monitor, const rw_outcome *outcome,
                           const rw_reading *worst) {
    const rw_latch *latch = &monitor->memory->latch;
    if (latch->latched > 0) {
        const bool alarming =
            worst->severity >= RW_SEVERITY_ALARM && !(outcome->flags & RW_HEALTH_RAISED);
        return alarming ? worst->channel : latch->channel % monitor->signal.channels;
    }
    if (outcome->dead != 0) {
        return (uint32_t)__builtin_ctz(outcome->dead);
    }
    return outcome->moved >= 0 ? (uint32_t)outcome->moved : worst->channel;
}

/* 0 if there is none. */
static float alarm_limit(const rw_reading *reading) {
    const int16_t steps = reading->limits[RW_SEVERITY_ALARM - 1];
    const bool none = steps == RW_NO_LIMIT || reading->value == RW_NO_VALUE;
    return none ? 0 : rw_amplitude_of(rw_db_of(steps));
}

/* To the nearest. */
static int32_t whole_db(int32_t steps, int32_t lowest, int32_t highest) {
    const int32_t half = steps < 0 ? -RW_STEPS_PER_DB / 2 : RW_STEPS_PER_DB / 2;
    return rw_lower(rw_higher((steps + half) / RW_STEPS_PER_DB, lowest), highest);
}

static void report_channel(const rw_monitor *monitor, rw_health *out) {
    const rw_channel_health *channel = &monitor->channels[out->channel];
    const rw_reading *own = rw_readings_of(monitor, out->channel);
    out->ikl = channel->ikl;
    out->ikl_limit = RW_KLID_WARNING;
    out->rms = channel->rms;
    out->rms_limit = alarm_limit(own + RW_INDICATOR_LEVEL);
    out->zone = RW_NONE;
    if (monitor->signal.g_per_unit > 0) {
        out->velocity_mm_s = channel->velocity_mm_s;
        out->velocity_limit_mm_s = alarm_limit(own + RW_INDICATOR_VELOCITY);
        /* The zone is that of the fastest channel, as ISO 20816 asks. */
        const float mm_s = monitor->channels[monitor->snapshot->fastest].velocity_mm_s;
        if (mm_s > 0) {
            out->zone = (uint8_t)(rw_velocity_zone(&monitor->machine, mm_s) - RW_ZONE_A);
        }
    }
    for (uint32_t b = 0; b < RW_BANDS; b++) {
        const int32_t steps = rw_steps_of(channel->band_change_db[b]);
        out->band_change_db[b] = (int8_t)whole_db(steps, INT8_MIN, INT8_MAX);
        out->moved_bands |= (uint8_t)((__builtin_abs(steps) >= RW_STEPS(RW_WARNING_DB)) << b);
    }
}

RW_CALLED_IF_PLAIN uint32_t flags_of_channels(const rw_monitor *monitor) {
    uint32_t flags = 0;
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        const rw_snapshot_channel *measured = &monitor->snapshot->channels[c];
        flags |= rw_flag(RW_HEALTH_TRANSIENT, measured->levels.transient);
        flags |= rw_flag(RW_HEALTH_CLIPPED, rw_clipping_samples(&measured->segments.clipping) > 0);
        for (int i = 0; i < RW_LEARNED_INDICATORS && monitor->memory->head.settled > 0; i++) {
            flags |= rw_flag(RW_HEALTH_RISING, monitor->memory->channels[c].rises[i] > 0);
        }
    }
    return flags;
}

static uint8_t bearing_part(uint8_t fault) {
    return fault < RW_BEARING_PARTS ? fault : RW_NONE;
}

static void report_faults(const rw_monitor *monitor, rw_health *out) {
    const rw_finding *finding = &monitor->finding;
    out->fault = bearing_part(finding->fault);
    out->baseline_fault = bearing_part(finding->baseline_fault);
    for (uint32_t part = 0; part < RW_BEARING_PARTS; part++) {
        const int32_t steps = worst_reading(monitor, RW_INDICATOR_FAMILY + part)->value;
        out->fault_db[part] = (uint8_t)whole_db(steps, 0, UINT8_MAX);
    }
    if (worst_reading(monitor, RW_INDICATOR_FAMILY + finding->fault)->grade >= RW_GRADE_WEAK) {
        out->line_hz = monitor->indicators->lines_hz[finding->fault];
    }
    for (uint32_t i = 0; i < monitor->reading_count; i++) {
        if (monitor->readings[i].severity >= RW_SEVERITY_ALARM) {
            out->harm |= rw_exceedance_of(monitor, i);
        }
    }
}

void rw_report(rw_monitor *monitor, const rw_outcome *outcome, const rw_train *train,
               rw_health *out) {
    rw_memory *memory = monitor->memory;
    const rw_reading *worst = worst_reading(monitor, RW_NONE);
    find(monitor, outcome, train);
    if (worst->severity > RW_SEVERITY_NORMAL) {
        monitor->finding.indicator = worst->indicator;
    }
    *out = (rw_health){.mode = RW_NONE, .speed_ratio = 1};
    out->state = (uint8_t)state_of(monitor, outcome);
    out->channel = (uint8_t)channel_of(monitor, outcome, worst);
    out->flags = (uint16_t)(outcome->flags | flags_of_channels(monitor) |
                            rw_flag(RW_HEALTH_LATCHED, memory->latch.latched > 0) |
                            rw_flag(RW_HEALTH_MOVED, outcome->moved >= 0));
    out->cause = memory->latch.cause;
    if (outcome->wanted > 0) {
        out->progress =
            (uint8_t)rw_lower((int32_t)(100 * memory->learning.learned / outcome->wanted), 100);
    }
    const rw_mode *mode = rw_nearest_mode(memory->head.modes, outcome->speed);
    if (outcome->running && mode->snapshots > 0) {
        out->mode = (uint8_t)(mode - memory->head.modes);
        if (outcome->flags & RW_HEALTH_NEW_SPEED) {
            out->speed_ratio = outcome->speed / mode->speed;
        }
    }
    report_channel(monitor, out);
    report_faults(monitor, out);
}
