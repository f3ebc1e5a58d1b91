/* Takes a finished snapshot through the five stages. */
#include "monitor/alarm.h"
#include "monitor/indicators.h"
#include "monitor/learning.h"
#include "monitor/limits.h"
#include "monitor/report.h"
#include "monitor/snapshot.h"
#include "monitor/steps.h"
#include "monitor/tuning.h"
#include "monitor/window.h"
#include "rotorwatch/config.h"
#include "rotorwatch/mains.h"
#include "rotorwatch/slip.h"

float rw_monitor_alone_s(void) {
    return RW_ALONE_S;
}

float rw_monitor_faint_db(void) {
    return RW_FAINT_DB;
}

uint32_t rw_monitor_lasting(void) {
    return RW_LASTING;
}

/* Damage that is clear is a sign of turning, however quiet it is. Hum can pass for damage. */
static rw_turning turning_of(const rw_monitor *monitor, const rw_operating_point *point) {
    const float cell_hz =
        2 * point->shaft_hz / RW_TURNS; /* of the shortest envelope that will do */
    for (uint32_t i = monitor->first_family; i < monitor->reading_count; i++) {
        const rw_reading *reading = &monitor->readings[i];
        if (reading->grade == RW_GRADE_CLEAR && monitor->indicators->sources[i] != RW_SOURCE_HELD &&
            reading->indicator < RW_INDICATOR_FAMILY + RW_BEARING_PARTS) {
            const float hz =
                monitor->indicators->lines_hz[reading->indicator - RW_INDICATOR_FAMILY];
            if (rw_mains_harmonic(hz, cell_hz) == 0) {
                return RW_TURNING_OWN;
            }
        }
    }
    return point->turning;
}

/* A baseline of the first release has no envelope line. Where a band has since risen out of its
 * scatter, which that release would have noticed, the line may be damage that must not be filled
 * in, and is held against what noise gives. */
static void doubt_unlearned_line(rw_usual *line) {
    line->base = line->base > RW_MAX_STEPS ? rw_steps_of_power(RW_STANDING_HEIGHT) : line->base;
}

/* The bands' changes, the KLID and the limits. At a new speed every band is expected to differ. */
static void compare(rw_monitor *monitor, const rw_neighbours *neighbours, uint32_t c, float speed) {
    rw_channel_health *channel = &monitor->channels[c];
    rw_channel_usual usual;
    rw_usual_find(monitor, neighbours, c, usual);
    int32_t shared = 0;
    if (neighbours->end > 0 && channel->rms > 0) {
        shared = RW_MAX_STEPS;
        for (uint32_t b = 0; b < RW_BANDS; b++) {
            const int32_t steps = rw_readings_of(monitor, c)[RW_INDICATOR_BAND + b].value;
            const rw_usual *band = &usual[RW_INDICATOR_BAND + b];
            channel->band_change_db[b] = rw_db_of(steps - band->median);
            shared = rw_lower(shared, steps - band->median);
            if (steps - band->usual > 2 * (band->usual - band->median)) {
                doubt_unlearned_line(&usual[RW_INDICATOR_ENVELOPE_LINE]);
            }
        }
        if (!neighbours->far) {
            channel->ikl = rw_window_index(monitor, c, neighbours, usual, speed);
            /* Under a thousandth of a nat it is rounding. */
            rw_reading_set(monitor, (c * RW_CHANNEL_INDICATORS) + RW_INDICATOR_KLID,
                           rw_max(channel->ikl, 1e-3F), RW_SOURCE_STEADY);
        }
    }
    rw_limits_set(monitor, c, usual, rw_higher(shared, 0));
}

static bool any_passes(const rw_monitor *monitor, rw_severity limit) {
    bool passes = false;
    for (uint32_t i = 0; i < monitor->reading_count; i++) {
        passes |= monitor->readings[i].severity >= limit;
    }
    return passes;
}

/* Nothing that a baseline takes for damage is added to it. A snapshot from a faulty sensor is
 * judged, but not learned. */
static void learn(rw_monitor *monitor, const rw_operating_point *point, rw_outcome *outcome) {
    rw_memory *memory = monitor->memory;
    if (memory->learning.adds && (outcome->flags & RW_HEALTH_RAISED)) {
        rw_learning_end(monitor, false);
        return;
    }
    if (outcome->dead != 0 || outcome->moved >= 0 ||
        (memory->learning.adds &&
         (any_passes(monitor, RW_SEVERITY_ALARM) || rw_alarm_part(monitor, RW_SHOWN_NOW) >= 0))) {
        return;
    }
    rw_alarm_note_fault(monitor, &memory->head.fault);
    rw_learning_take(monitor, point);
    if (memory->learning.learned >= memory->learning.wanted) {
        rw_learning_end(monitor, true);
        outcome->flags |= RW_HEALTH_LEARNED;
    }
}

static void judge(rw_monitor *monitor, const rw_operating_point *point, const rw_train *train,
                  rw_outcome *outcome) {
    rw_memory *memory = monitor->memory;
    const uint32_t again = rw_flag(RW_HEALTH_AGAIN, memory->latch.latched > 0);
    if ((monitor->interval_s > 0 ? monitor->interval_s : memory->head.interval_s) >= RW_ALONE_S) {
        outcome->flags |= RW_HEALTH_ALONE;
        monitor->window->pushed = 0;
    }
    monitor->snapshot->shaft_hz = point->shaft_hz;
    rw_neighbours neighbours;
    rw_operating_point_neighbours(&memory->head, point, &neighbours);
    rw_window_push(monitor, point->speed);
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        if (RW_WITH_ANY_CLASSIFIER) {
            rw_pause_take(monitor->pause);
        }
        compare(monitor, &neighbours, c, point->speed);
    }
    if (rw_alarm_count(monitor, train, outcome->flags & RW_HEALTH_ALONE)) {
        outcome->flags |= RW_HEALTH_RAISED | again;
    }

    monitor->turn += monitor->snapshot->followed == 0;
    monitor->snapshot->followed = monitor->counts->followed;
    if (!neighbours.far && !any_passes(monitor, RW_SEVERITY_WARNING)) {
        rw_learning_fill_in(monitor, &neighbours);
    }
    if (outcome->wanted > 0) {
        learn(monitor, point, outcome);
    } else if (neighbours.far && neighbours.end > 0) {
        outcome->flags |= RW_HEALTH_NEW_SPEED;
    } else if (point->unheard && point->turning != RW_TURNING_OWN) {
        outcome->flags |= RW_HEALTH_UNHEARD;
    }
}

void rw_monitor_end_snapshot(rw_monitor *monitor, rw_health *out) {
    const rw_memory *memory = monitor->memory;
    rw_outcome outcome = {.dead = rw_snapshot_finish(monitor), .wanted = memory->learning.wanted};
    if (!rw_has_baseline(memory)) {
        outcome.flags =
            RW_HEALTH_NO_INDEX | (outcome.wanted > 0 ? RW_HEALTH_LEARNING : RW_HEALTH_NO_BASELINE);
    }
    rw_operating_point point;
    rw_operating_point_find(monitor, &point);
    rw_family room[RW_SHORT_FAMILIES];
    rw_train train = rw_train_of(&monitor->machine, monitor->train, room);
    train.shaft_hz = point.shaft_hz;
    if (RW_WITH_ANY_CLASSIFIER) {
        train.pause = monitor->pause;
    }
    if (point.measured) {
        train.spare_tolerance = RW_MOTOR_SLIP - RW_MEASURED_SPEED_SHARE;
    }
    rw_indicators_measure(monitor, &train);

    outcome.speed = point.speed;
    outcome.moved = rw_moved_channel(monitor);
    outcome.running = !rw_is_stopped(monitor, turning_of(monitor, &point), point.unheard);
    if (outcome.running) {
        if (outcome.moved < 0 && point.learned) {
            outcome.moved = rw_deaf_channel(monitor);
        }
        judge(monitor, &point, &train, &outcome);
    } else {
        rw_indicators_clear(monitor);
        outcome.flags |= rw_flag(RW_HEALTH_UNHEARD, monitor->has_pulses && point.learned);
    }
    rw_report(monitor, &outcome, &train, out);
}
