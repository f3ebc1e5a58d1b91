/* Sets limits over the baseline, then the user's, and then the velocity zones. */
#include "monitor/limits.h"

#include "monitor/indicators.h"
#include "monitor/snapshot.h"
#include "monitor/tuning.h"

/* As in `analyze`, lines say what is wrong, and only a level can say that it is a danger. */
int32_t rw_limits_margin(uint32_t indicator, uint32_t severity) {
    static const int16_t margins[] = {0, RW_STEPS(RW_WARNING_DB), RW_STEPS(RW_ALARM_DB),
                                      RW_STEPS(RW_DANGER_DB)};
    if (indicator == RW_INDICATOR_ENVELOPE_LINE && severity == RW_SEVERITY_DANGER) {
        return RW_NEVER;
    }
    const bool wide = indicator == RW_INDICATOR_PEAK || indicator >= RW_INDICATOR_BAND;
    return wide ? margins[severity] * RW_WIDE_PERCENT / 100 : margins[severity];
}

/* What rose during learning goes on being a warning, by what was usual before it did. And for a
 * warning, a loud minority counts as at most three times the median. It may be a load that was
 * learned on purpose, so it does lift the alarm. */
static int32_t learned_limit(const rw_monitor *monitor, const rw_usual *usual,
                             const rw_reading *reading, uint32_t severity) {
    const uint32_t i = reading->indicator;
    int32_t base = usual[i].base;
    if (severity == RW_SEVERITY_WARNING) {
        const int32_t most =
            rw_higher(usual[i].median + RW_STEPS(RW_WARNING_DB + RW_ALARM_DB), usual[i].least);
        base -= monitor->memory->channels[reading->channel].rises[i];
        base = rw_lower(base, most);
    }
    return base + rw_limits_margin(i, severity);
}

/* A clear tone is no trifle, and is held against the velocity as it was learned. */
static int32_t tone_limit(const rw_usual *velocity, uint32_t severity) {
    return (severity == RW_SEVERITY_DANGER ? velocity->base : velocity->usual) +
           rw_limits_margin(RW_INDICATOR_VELOCITY, severity);
}

/* A motor's magnetic tones beat at twice its supply's frequency, whatever a drive makes that: just
 * over its speed times its number of poles. */
static bool may_be_magnetic(const rw_monitor *monitor, uint32_t fault) {
    enum { MOST_POLE_PAIRS = 4 };
    const float pairs = monitor->indicators->lines_hz[fault] / (2 * monitor->snapshot->shaft_hz);
    return fault <= RW_FAULT_BEARING && pairs < MOST_POLE_PAIRS + 1 &&
           rw_is_same_speed(pairs, (float)(int)pairs);
}

/* Clear damage is an alarm, and a danger in zone D. Impacts that fit no part may be how the machine
 * works: a baseline's envelope line judges them, and until there is one they are a warning. It also
 * judges lines that may be magnetic, which stay a warning. */
static int32_t impacts_limit(const rw_monitor *monitor, const rw_reading *reading,
                             uint32_t severity) {
    const uint32_t fault = reading->indicator - (uint32_t)RW_INDICATOR_FAMILY;
    bool holds = severity == RW_SEVERITY_WARNING;
    if (fault == RW_FAULT_UNEXPLAINED_IMPACTS) {
        holds = holds && monitor->memory->head.settled == 0;
    } else if (!holds && !may_be_magnetic(monitor, fault)) {
        holds = severity == RW_SEVERITY_ALARM ||
                (monitor->signal.g_per_unit > 0 &&
                 monitor->channels[reading->channel].velocity_mm_s >=
                     rw_velocity_limit(monitor->machine.zone_limits_mm_s, RW_SEVERITY_ALARM));
    }
    return holds ? 0 : RW_NEVER;
}

static int32_t users_limit(const rw_user_limits *user, const rw_reading *reading, uint32_t severity,
                           int32_t limit) {
    for (uint32_t row = 0; user != NULL && row < user->count; row++) {
        const rw_user_limit *own = &user->rows[row];
        if (own->indicator == reading->indicator && own->limits[severity - 1] != RW_NO_VALUE &&
            (own->channel == RW_NONE || own->channel == reading->channel)) {
            limit = own->limits[severity - 1];
        }
    }
    return limit;
}

static int32_t limit_of(const rw_monitor *monitor, const rw_usual *usual, uint32_t i,
                        uint32_t severity, int32_t shared) {
    const rw_reading *reading = &monitor->readings[i];
    const bool velocity = rw_exceedance_of(monitor, i) == RW_EXCEEDANCE_VELOCITY;
    int32_t limit = RW_NEVER;
    if (i >= monitor->first_family) {
        limit = velocity ? tone_limit(usual + RW_INDICATOR_VELOCITY, severity) + shared
                         : impacts_limit(monitor, reading, severity);
    } else if (reading->indicator != RW_INDICATOR_KLID) {
        /* An envelope line in a band that is less peaked than noise is of tones that beat. */
        if (reading->grade != RW_GRADE_WEAK || severity == RW_SEVERITY_WARNING) {
            limit = learned_limit(monitor, usual, reading, severity);
        }
    } else if (severity == RW_SEVERITY_WARNING) {
        limit = rw_steps_of_power(RW_KLID_WARNING);
    }
    limit = limit > RW_MAX_STEPS ? RW_NO_LIMIT : rw_higher(limit, -RW_MAX_STEPS);
    limit = users_limit(monitor->user_limits, reading, severity, limit);
    if (velocity && monitor->signal.g_per_unit > 0) {
        const float mm_s =
            rw_velocity_limit(monitor->machine.zone_limits_mm_s, (rw_severity)severity);
        limit = rw_lower(limit, rw_steps_of_power(mm_s * mm_s));
    }
    return limit;
}

/* One spectrum cannot tell a race's line from a shaft's harmonic that it lies on, and so grades it
 * weak. A baseline can: the line is damage if it is the one that has risen to an alarm. Of its four
 * harmonics, only the first two need be as high as that. */
static void confirm_race(const rw_reading *line, rw_reading *race) {
    if (race->grade == RW_GRADE_WEAK && line->severity == RW_SEVERITY_ALARM &&
        race->indicator <= RW_INDICATOR_FAMILY + RW_FAULT_INNER_RACE &&
        race->value + RW_STEPS(RW_WARNING_DB) >= line->value) {
        race->grade = RW_GRADE_CLEAR;
    }
}

void rw_limits_set(rw_monitor *monitor, uint32_t channel, const rw_usual *usual, int32_t shared) {
    for (uint32_t i = 0; i < monitor->reading_count; i++) {
        rw_reading *reading = &monitor->readings[i];
        if (reading->channel != channel) {
            continue;
        }
        if (i >= monitor->first_family) {
            confirm_race(rw_readings_of(monitor, channel) + RW_INDICATOR_ENVELOPE_LINE, reading);
        }
        reading->severity = RW_SEVERITY_NORMAL;
        for (uint32_t severity = RW_SEVERITY_WARNING; severity <= RW_LIMITS; severity++) {
            const int32_t limit = limit_of(monitor, usual, i, severity, shared);
            reading->limits[severity - 1] = (int16_t)limit;
            if (reading->value >= limit &&
                (i < monitor->first_family || reading->grade == RW_GRADE_CLEAR)) {
                reading->severity = (uint8_t)severity;
            }
        }
    }
}
