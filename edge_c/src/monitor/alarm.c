/* The one persistence test, and what it latches. */
#include "monitor/alarm.h"

#include "monitor/indicators.h"
#include "monitor/snapshot.h"
#include "monitor/steps.h"
#include "monitor/tuning.h"

/* A snapshot has a weight. Under a limit it takes that off the count, and over it adds RW_MISSES
 * times as much. A count goes on beyond FULL, so that a warning does not flap. */
enum {
    FLEETING_WEIGHT = 8, /* which leaves room for a part of it */
    STEADY_WEIGHT = RW_HASTE * FLEETING_WEIGHT,
    FULL = RW_LASTING * STEADY_WEIGHT * RW_MISSES,
    MOST = FULL + (RW_MISSES * STEADY_WEIGHT)
};
_Static_assert(MOST <= UINT8_MAX, "a count is a byte");

void rw_alarm_clear(rw_monitor *monitor) {
    rw_zero(monitor->counts->each, sizeof monitor->counts->each);
    monitor->counts->followed = 0;
    monitor->memory->latch = (rw_latch){.fault = RW_NONE};
    monitor->memory->component = 0;
}

/* The highest limit that a reading has been past for long enough. */
static uint32_t lasting_of(const rw_count *count) {
    uint32_t severity = RW_SEVERITY_NORMAL;
    for (int k = 0; k < RW_LIMITS; k++) {
        severity += count->over[k] >= FULL;
    }
    return severity;
}

rw_severity rw_alarm_severity(const rw_monitor *monitor) {
    const uint32_t latched = monitor->memory->latch.latched;
    bool warned = latched > 0;
    for (int i = 0; i < RW_MOST_READINGS; i++) {
        warned |= monitor->counts->each[i].over[0] >= FULL;
    }
    return (rw_severity)(warned + latched);
}

int32_t rw_reading_rank(const rw_reading *reading) {
    /* A family that is not clear is no nearer to a warning for standing high. */
    const bool barred = reading->indicator >= RW_INDICATOR_FAMILY && reading->severity == 0;
    const int32_t nearness = reading->value - (barred ? RW_NO_LIMIT : reading->limits[0]);
    return (reading->severity * 4 * RW_NO_LIMIT) + nearness;
}

/* A short snapshot misses most impacts. So once there has been one past danger, a snapshot without
 * any weighs by its share of a second, and less against their warning. */
static int quiet_weight(const rw_monitor *monitor, int limit) {
    const uint32_t samples = (monitor->snapshot->channels->segments.blocks + 1) * RW_BLOCK;
    const int weight = (int)(FLEETING_WEIGHT * (float)samples / monitor->signal.rate_hz);
    return rw_higher(rw_lower(weight / (limit == 0 ? RW_HASTE : 1), FLEETING_WEIGHT), 1);
}

/* A snapshot that is judged alone owes nothing to the last, unless a knock could have given it:
 * that is a warning at once, and more if it comes again. */
RW_CALLED_IF_PLAIN void count(const rw_monitor *monitor, const rw_reading *reading, bool steady,
                              bool alone, uint8_t *over) {
    const bool struck =
        reading->indicator == RW_INDICATOR_PEAK && over[RW_LIMITS - 1] > 0 && !alone;
    int weight = steady ? STEADY_WEIGHT : FLEETING_WEIGHT;
    weight *= steady && reading->severity == RW_SEVERITY_DANGER ? RW_HASTE : 1;
    weight *= alone ? RW_LASTING : 1;
    for (int k = 0; k < RW_LIMITS; k++) {
        const int own = alone && (k == 0 || steady) ? MOST : weight;
        const int change = reading->severity > k ? RW_MISSES * own
                           : struck              ? -quiet_weight(monitor, k)
                                                 : -own;
        over[k] = (uint8_t)rw_lower(rw_higher(over[k] + change, 0), MOST);
    }
}

static RW_INLINE_IN_ONE_FILE bool names_a_part(const rw_reading *reading) {
    return reading->severity > RW_SEVERITY_NORMAL &&
           reading->indicator < RW_INDICATOR_FAMILY + RW_FAULT_UNEXPLAINED_IMPACTS;
}

int rw_alarm_part(const rw_monitor *monitor, rw_shown least) {
    static const uint8_t least_counts[] = {0, (RW_MISSES * STEADY_WEIGHT) + 1, FULL};
    /* Once a part is named, only damage in another is news. */
    const int limit = monitor->memory->latch.fault != RW_NONE;
    int worst = -1;
    for (uint32_t i = monitor->first_family; i < monitor->reading_count; i++) {
        const rw_reading *reading = &monitor->readings[i];
        const rw_count *counts = &monitor->counts->each[i];
        if (names_a_part(reading) && !counts->told && counts->over[limit] >= least_counts[least] &&
            (worst < 0 || rw_reading_rank(reading) > rw_reading_rank(&monitor->readings[worst]))) {
            worst = (int)i;
        }
    }
    return worst;
}

void rw_alarm_note_fault(const rw_monitor *monitor, uint32_t *fault) {
    for (uint32_t i = monitor->first_family; i < monitor->reading_count; i++) {
        const rw_count *counts = &monitor->counts->each[i];
        if (names_a_part(&monitor->readings[i]) && (counts->told || counts->over[0] >= FULL)) {
            *fault = monitor->readings[i].indicator - (uint32_t)RW_INDICATOR_FAMILY;
        }
    }
}

/* An alarm needs less to name its first part. One snapshot can be a fluke, but where the views
 * take turns it may be all that has been heard. Returns whether a part is new. */
static bool name_part(rw_monitor *monitor, const rw_train *train, bool raised) {
    rw_memory *memory = monitor->memory;
    const rw_shown first = raised && monitor->snapshot->in_turns ? RW_SHOWN_NOW : RW_SHOWN_TWICE;
    const int part =
        rw_alarm_part(monitor, memory->latch.fault == RW_NONE ? first : RW_SHOWN_LASTING);
    if (part < 0) {
        return false;
    }
    const rw_reading *reading = &monitor->readings[part];
    const uint8_t fault = reading->indicator - RW_INDICATOR_FAMILY;
    const uint32_t component = rw_component_identity(
        monitor->train, train->families[(uint32_t)part - monitor->first_family].component);
    const bool known =
        fault == memory->latch.fault && (memory->component == component || memory->component == 0);
    monitor->counts->each[part].told = 1;
    memory->latch.fault = fault;
    memory->latch.channel = reading->channel;
    memory->component = component;
    return !known;
}

bool rw_alarm_count(rw_monitor *monitor, const rw_train *train, bool alone) {
    rw_memory *memory = monitor->memory;
    const rw_indicators *indicators = monitor->indicators;
    bool raised = false;
    monitor->counts->readings = (uint16_t)monitor->reading_count;
    monitor->counts->followed = 0;
    for (uint32_t i = 0; i < monitor->reading_count; i++) {
        const rw_reading *reading = &monitor->readings[i];
        rw_count *counts = &monitor->counts->each[i];
        const bool first = counts->over[0] == 0;
        const bool fresh =
            indicators->sources[i] != RW_SOURCE_HELD && reading->value != RW_NO_VALUE;
        if (fresh) {
            count(monitor, reading, indicators->sources[i] == RW_SOURCE_STEADY, alone,
                  counts->over);
        }
        const uint32_t lasting = lasting_of(counts);
        /* A view is followed until it has lasted, after one look at its channel's other zoom. */
        if (lasting < reading->severity && indicators->views[i] != RW_NONE) {
            const int other = first && fresh ? monitor->signal.channels : 0;
            monitor->counts->followed = (uint16_t)(indicators->views[i] + other + 1);
        }
        if (!fresh) {
            continue;
        }
        if (lasting >= RW_SEVERITY_ALARM) {
            memory->latch.cause |= rw_exceedance_of(monitor, i);
        }
        if (lasting > RW_SEVERITY_WARNING + (uint32_t)memory->latch.latched) {
            memory->latch.latched = (uint8_t)(lasting - RW_SEVERITY_WARNING);
            memory->latch.channel = reading->channel;
            raised = true;
        }
    }
    return (memory->latch.latched > 0 && name_part(monitor, train, raised)) || raised;
}
