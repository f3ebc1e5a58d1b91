/* Works out what the registers say of the node, so that no all-clear is given in doubt. */
#include "map.h"

#include "numeric.h"

static bool has(const rw_health *health, rw_health_flag flag) {
    return (health->flags & (uint32_t)flag) != 0;
}

static bool is_measured(const rw_health *health) {
    return health->state != RW_STATE_STOPPED && health->state != RW_STATE_SENSOR_FAULT;
}

/* NULL if there is none. `fields` gets what follows its health. */
static const rw_event *last_alarm(const rw_node *node, rw_reader *fields) {
    const rw_record last = rw_journal_latest(&node->journal, RW_RECORD_ALARM);
    *fields = (rw_reader){.next = last.data, .left = last.bytes};
    return last.bytes >= sizeof(rw_event) ? rw_read(fields, 1, sizeof(rw_event)) : NULL;
}

/* Never 0 once there is an alarm to acknowledge, nor what stands for unknown. */
static uint16_t alarm_number(const rw_node *node) {
    rw_reader fields;
    const rw_event *alarm = last_alarm(node, &fields);
    const uint32_t number = (alarm != NULL ? alarm->number : 0) + node->events.unlogged_alarms;
    return alarm != NULL || number != 0 ? (uint16_t)(2 + (number % (RW_MAP_UNKNOWN - 2)))
                                        : node->jobs.monitoring.latched;
}

/* Acknowledging a machine and switching it off does not mend it. */
static void recall_alarm(rw_map *map, const rw_node *node) {
    rw_reader fields;
    const rw_event *alarm = last_alarm(node, &fields);
    const rw_record ended = rw_journal_latest(&node->journal, RW_RECORD_ENDED);
    if (alarm == NULL ||
        (ended.bytes >= sizeof(uint32_t) && *(const uint32_t *)ended.data == alarm->number)) {
        return;
    }
    rw_finding finding = {.severity = RW_SEVERITY_ALARM, .fault = alarm->health.fault};
    rw_reader found = rw_field_find(fields, RW_TAG_FINDING);
    (void)rw_read_into(&found, &finding, sizeof finding);
    map->alarm = finding.severity == RW_SEVERITY_DANGER ? RW_SEVERITY_DANGER : RW_SEVERITY_ALARM;
    map->fault = finding.fault;
}

static void end_alarm(rw_map *map, rw_node *node) {
    map->alarm = 0;
    map->fault = RW_NONE;
    rw_reader fields;
    const rw_event *alarm = last_alarm(node, &fields);
    if (alarm != NULL) {
        const uint32_t number = alarm->number; /* making room may erase where it lies */
        (void)rw_journal_append(&node->journal, RW_RECORD_ENDED, &number, sizeof number);
    }
}

/* After an acknowledgement the monitor says "ok" until it has counted the exceedance again. So the
 * alarm stands here until the running machine has been without one for as long, which also gives
 * each channel's envelope its turn. */
static void follow_alarm(rw_map *map, rw_node *node, const rw_health_record *latest) {
    const rw_monitoring *monitoring = &node->jobs.monitoring;
    const uint32_t next = node->results.snapshot_ring.next;
    if (monitoring->latched) {
        map->alarm =
            monitoring->severity > RW_SEVERITY_ALARM ? monitoring->severity : RW_SEVERITY_ALARM;
        const bool named = latest != NULL && latest->finding.fault != RW_NONE;
        map->fault = named ? latest->finding.fault : map->fault;
        map->clean = 0;
    } else if (map->alarm != 0 && latest != NULL && next != map->judged &&
               is_measured(&latest->health)) {
        map->clean = latest->health.harm == 0 ? map->clean + 1 : 0;
        if (map->clean >= rw_monitor_lasting()) {
            end_alarm(map, node);
        }
    }
    map->judged = next;
}

static uint8_t state_of(const rw_node *node, const rw_health *latest) {
    if (!node->sensor.present) {
        return RW_STATE_SENSOR_FAULT;
    }
    if (latest == NULL || !node->jobs.monitoring.running) {
        return RW_POINT_WAITING;
    }
    if (!is_measured(latest)) {
        return latest->state;
    }
    const rw_monitor_status monitor = rw_monitoring_status(&node->jobs.monitoring);
    if (!monitor.has_baseline) {
        return monitor.wanted > 0 ? RW_STATE_LEARNING : RW_POINT_NO_BASELINE;
    }
    const bool outdated = has(latest, RW_HEALTH_LATCHED) || has(latest, RW_HEALTH_NO_BASELINE);
    return outdated ? RW_POINT_WAITING : latest->state;
}

static rw_point_figures figures_of(const rw_snapshot_record *snapshot) {
    const rw_health_record *record = &snapshot->record;
    const rw_health *health = &record->health;
    rw_point_figures figures = {
        .channel = health->channel,
        .zone = health->zone,
        .percent = has(health, RW_HEALTH_LEARNING) ? health->progress : RW_NONE,
        .ikl = has(health, RW_HEALTH_NO_INDEX) ? -1 : health->ikl,
        .rms = health->rms,
        .rms_limit = health->rms_limit,
        .velocity_limit_mm_s = health->velocity_limit_mm_s,
        .velocity_mm_s = health->velocity_mm_s,
        .g_per_unit = record->signal.g_per_unit,
        .shaft_hz = record->finding.shaft_hz,
        .readings = record->readings,
        .reading_count = record->reading_count,
    };
    for (int c = 0; c < RW_MAX_CHANNELS; c++) {
        figures.velocities_mm_s[c] = (float)record->measured.velocities[c] / RW_STEPS_PER_MM_S;
    }
    return figures;
}

static uint16_t flag_if(bool set, rw_point_flag flag) {
    return set ? (uint16_t)flag : 0;
}

static void describe(const rw_map *map, const rw_node *node, const rw_health_record *latest,
                     rw_point *point) {
    const rw_monitoring *monitoring = &node->jobs.monitoring;
    const uint8_t state = state_of(node, latest != NULL ? &latest->health : NULL);
    point->blind = state == RW_STATE_SENSOR_FAULT ? RW_BLIND_SENSOR_FAULT : 0;
    point->flags =
        flag_if(rw_monitoring_is_watching(monitoring), RW_FLAG_WATCHED) +
        flag_if(monitoring->latched, RW_FLAG_LATCHED) +
        flag_if(map->alarm != 0 && !monitoring->latched, RW_FLAG_ACKNOWLEDGED) +
        flag_if(state == RW_STATE_SENSOR_FAULT, RW_FLAG_SENSOR_FAULT) +
        flag_if(state == RW_STATE_STOPPED, RW_FLAG_STOPPED) +
        flag_if(point->blind != 0, RW_FLAG_WATCH_LOST) +
        flag_if(latest != NULL && has(&latest->health, RW_HEALTH_CLIPPED), RW_FLAG_CLIPPED);
    point->state = state;
    if (map->alarm != 0) {
        point->severity = map->alarm;
        point->fault = map->fault;
        point->state = monitoring->latched    ? RW_STATE_ALARM
                       : state == RW_STATE_OK ? RW_POINT_WAITING
                                              : state;
    } else if (latest != NULL && state != RW_POINT_WAITING) {
        point->severity = latest->finding.severity;
        point->fault = point->severity != RW_SEVERITY_NORMAL ? latest->finding.fault : RW_NONE;
    }
}

static uint32_t changes_of(const rw_node *node) {
    const uint32_t counts =
        node->clock.now_s + node->results.snapshot_ring.next + node->events.next;
    return (4 * counts) + (2U * node->jobs.monitoring.running) + node->jobs.monitoring.latched;
}

static void refresh(rw_map *map, rw_node *node) {
    const rw_snapshot_record *snapshot = rw_results_latest(&node->results);
    const rw_health_record *latest = snapshot != NULL ? &snapshot->record : NULL;
    follow_alarm(map, node, latest);
    rw_point point = {.severity = RW_NONE,
                      .fault = RW_NONE,
                      .heartbeat = (uint16_t)node->clock.now_s,
                      .alarms = alarm_number(node),
                      .losses = (uint16_t)node->sensor.losses,
                      .age_s = -1,
                      .temperature_c = node->sensor.temperature_c};
    describe(map, node, latest, &point);
    rw_point_figures figures;
    if (snapshot != NULL) {
        point.age_s = (float)(uint32_t)(node->clock.now_ms - snapshot->stamp.uptime_ms) / 1000;
        figures = figures_of(snapshot);
        const bool has_signal = node->sensor.present && latest->health.rms > 0;
        point.figures = has_signal ? &figures : NULL;
    }
    /* The interrupt reads the new ones from the stack while they are put in their place. */
    uint16_t fresh[RW_MAP_REGISTERS];
    rw_map_fill(&point, fresh);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    map->values = fresh;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    rw_copy(map->kept, fresh, sizeof fresh);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    map->values = map->kept;
    map->changes = changes_of(node);
}

void rw_map_init(rw_map *map, rw_node *node) {
    map->alarm = 0;
    map->fault = RW_NONE;
    map->clean = 0;
    recall_alarm(map, node);
    refresh(map, node);
}

void rw_map_follow(rw_map *map, rw_node *node) {
    if (map->changes != changes_of(node)) {
        refresh(map, node);
    }
}
