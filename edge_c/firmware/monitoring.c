/* Runs the monitor on the sensor, and stores what it learns and latches. */
#include "monitoring.h"

#include "formats/checkpoint_parts.h"
#include "numeric.h"

/* What learning has taken is stored when the node's time since its start has doubled, and at least
 * this often. So a node that is powered for minutes at a time still keeps most of it. */
enum { CHECKPOINT_INTERVAL_S = 1800 };
/* The counts may take a byte of flash a second, and this much more, which is a failure's worth. */
enum { COUNTS_BURST_BYTES = 2048, RECORD_OVERHEAD_BYTES = 12 };
/* A shaft that needs longer, one of under 20 rpm, is left unassessed. */
#define LONGEST_SNAPSHOT_S 30.0F
/* A verdict is overdue this long after its snapshot was due: the longest one, and two erases. */
enum { OVERDUE_MS = 40000 };

static rw_monitor *monitor_of(rw_monitoring *job) {
    return &job->pipeline.monitor;
}

size_t rw_monitoring_arena_bytes(uint32_t channels) {
    /* Only the number of channels counts. */
    const rw_pipeline_config config = {.monitor = true,
                                       .signal = {.rate_hz = 1000, .channels = (uint16_t)channels}};
    const size_t bytes = rw_pipeline_arena_bytes(&config);
    return (bytes + RW_ARENA_ALIGNMENT - 1) / RW_ARENA_ALIGNMENT * RW_ARENA_ALIGNMENT;
}

rw_monitor_status rw_monitoring_status(const rw_monitoring *job) {
    rw_monitor_status status = {0};
    if (job->running) {
        rw_monitor_get_status(&job->pipeline.monitor, &status);
    }
    return status;
}

/* Brings what is known while the monitor is away into line with it. */
static void mirror(rw_monitoring *job) {
    const rw_monitor_status status = rw_monitoring_status(job);
    job->latched = status.latched;
    job->learning = status.wanted > 0;
    job->compares = status.has_baseline || (job->learning && status.adds);
    job->severity = status.severity;
}

/* Only once the latch is stored: the pin may trip a relay that cuts the node's own power. */
static void drive_pin(const rw_monitoring *job) {
    job->board->set_alarm(job->board->context, job->latched);
}

static bool is_stored(const rw_monitoring *job, rw_record_type type, const void *bytes,
                      size_t size) {
    const rw_record stored = rw_journal_latest(job->stored->journal, type);
    return stored.bytes == size && __builtin_memcmp(stored.data, bytes, size) == 0;
}

static int save_counts(rw_monitoring *job) {
    size_t size = 0;
    const void *counts = rw_monitor_counts(monitor_of(job), &size);
    if (is_stored(job, RW_RECORD_COUNTS, counts, size)) {
        return RW_OK;
    }
    job->counts_bytes += (uint32_t)size + RECORD_OVERHEAD_BYTES;
    return rw_journal_append(job->stored->journal, RW_RECORD_COUNTS, counts, (uint32_t)size);
}

int rw_monitoring_save(rw_monitoring *job) {
    if (!job->running) {
        return RW_OK;
    }
    (void)save_counts(job);
    size_t size = 0;
    const void *checkpoint = rw_monitor_checkpoint(monitor_of(job), &size);
    job->saved_s = job->clock->now_s;
    job->saved_revision = rw_monitoring_status(job).revision;
    const bool needless = !job->latched && !job->learning &&
                          rw_journal_latest(job->stored->journal, RW_RECORD_CHECKPOINT).bytes == 0;
    return needless || is_stored(job, RW_RECORD_CHECKPOINT, checkpoint, size)
               ? RW_OK
               : rw_journal_append(job->stored->journal, RW_RECORD_CHECKPOINT, checkpoint,
                                   (uint32_t)size);
}

/* Stores what a snapshot has changed, as far as the flash's wear allows. */
static void save_progress(rw_monitoring *job) {
    const uint32_t now_s = job->clock->now_s;
    const uint32_t unsaved_s = now_s - job->saved_s;
    if (rw_monitoring_status(job).revision != job->saved_revision &&
        (unsaved_s >= job->saved_s || unsaved_s >= CHECKPOINT_INTERVAL_S)) {
        (void)rw_monitoring_save(job);
    } else if (job->counts_bytes < now_s + COUNTS_BURST_BYTES) {
        (void)save_counts(job);
    }
}

/* Sets the monitor up on the channels of `baseline`, or on all of the sensor's if it is NULL. */
static int set_up(rw_monitoring *job, const rw_table *baseline) {
    rw_pipeline_config config = {.monitor = true, .baseline = baseline};
    rw_stored_describe(job->stored, &config);
    rw_sensor_tap(job->sensor, baseline != NULL ? &baseline->signal : NULL, &job->tap, &config);
    const int status =
        rw_pipeline_init(&job->pipeline, &config, job->board->arena, job->board->arena_bytes);
    job->running = status == RW_OK;
    job->arena_bytes = job->running ? rw_monitoring_arena_bytes(job->tap.channels) : 0;
    job->in_snapshot = false;
    job->starts.waiting = false;
    monitor_of(job)->turn = job->events->boot;
    monitor_of(job)->pause = job->pause;
    return status;
}

static int restore(rw_monitoring *job, bool resume_learning) {
    const rw_record saved = rw_journal_latest(job->stored->journal, RW_RECORD_CHECKPOINT);
    if (!job->running) {
        return RW_OK;
    }
    const int status = saved.bytes == 0 ? RW_OK
                                        : rw_monitor_restore(monitor_of(job), saved.data,
                                                             saved.bytes, resume_learning);
    const rw_record counts = rw_journal_latest(job->stored->journal, RW_RECORD_COUNTS);
    rw_monitor_restore_counts(monitor_of(job), counts.data, counts.bytes);
    job->saved_revision = rw_monitoring_status(job).revision;
    return status;
}

/* A latch that cannot be read may have been set, and so it is, until somebody acknowledges it. */
static void assume_latched(rw_monitoring *job) {
    const struct {
        uint32_t version;
        rw_field_head head;
        rw_latch latch;
    } latched = {RW_CHECKPOINT_VERSION,
                 {RW_CHECKPOINT_LATCH, sizeof(rw_latch)},
                 {.latched = 1, .fault = RW_NONE}};
    (void)rw_monitor_restore(monitor_of(job), &latched, sizeof latched, false);
    rw_events_log(job->events, RW_EVENT_UNREADABLE, RW_OBJECT_CHECKPOINT, NULL);
}

static void set_up_from_store(rw_monitoring *job) {
    rw_stored_table *baseline = &job->stored->baseline;
    if (baseline->loaded) {
        baseline->slot.status =
            baseline->band_limited ? RW_REFUSAL_BAND_LIMITED : set_up(job, &baseline->table);
    }
    if (!baseline->loaded || baseline->slot.status != RW_OK) {
        (void)set_up(job, NULL);
    }
}

void rw_monitoring_start(rw_monitoring *job, bool resume_learning) {
    if (rw_journal_is_newer(job->stored->journal)) {
        job->latched = true; /* for all that this firmware can tell */
        job->severity = RW_SEVERITY_ALARM;
        drive_pin(job);
        return;
    }
    bool abandoned = job->learning && !resume_learning;
    set_up_from_store(job);
    const bool restored = restore(job, resume_learning) == RW_OK;
    const rw_monitor_status found = rw_monitoring_status(job);
    if (resume_learning && (!restored || (found.wanted > 0 && !found.adds))) {
        /* Learning anew owes nothing to the old baseline: not its channels, nor its machine. */
        (void)set_up(job, NULL);
        if (restore(job, true) != RW_OK) {
            abandoned = true;
            set_up_from_store(job);
            if (restore(job, false) != RW_OK) {
                assume_latched(job);
            }
        }
    }
    job->due_ms = job->clock->now_ms;
    if (job->vouched_ms > job->due_ms + OVERDUE_MS) {
        job->vouched_ms = job->due_ms + OVERDUE_MS;
    }
    mirror(job);
    drive_pin(job);
    if (abandoned) {
        (void)rw_monitoring_save(job);
        rw_events_log(job->events, RW_EVENT_LEARNING_ABANDONED, 0, NULL);
    }
}

void rw_monitoring_stop(rw_monitoring *job) {
    (void)rw_monitoring_save(job);
    job->running = false;
    job->arena_bytes = 0;
}

typedef struct {
    rw_journal *journal;
    rw_draft draft;
} journal_sink;

static int write_to_journal(void *context, const void *bytes, size_t size) {
    journal_sink *sink = context;
    return rw_journal_write(sink->journal, &sink->draft, bytes, (uint32_t)size);
}

static int append_baseline(rw_monitoring *job) {
    /* The train is copied from flash, and making room may erase the sector that it has left. */
    rw_stored_follow(job->stored);
    journal_sink sink = {.journal = job->stored->journal};
    const uint32_t size = (uint32_t)rw_monitor_table_size(monitor_of(job));
    int status = rw_journal_begin(job->stored->journal, RW_RECORD_BASELINE, size, &sink.draft);
    if (status == RW_OK) {
        status = rw_monitor_write_table(monitor_of(job), write_to_journal, &sink);
    }
    rw_pause_take(job->pause);
    return status == RW_OK ? rw_journal_commit(job->stored->journal, &sink.draft) : status;
}

/* The table goes first: after a power cut in between, the end of the learning is done again. */
static int store_baseline(rw_monitoring *job) {
    int status = RW_ERR_IO;
    for (uint32_t i = 0; status == RW_ERR_IO && i < job->board->sector_count; i++) {
        status = append_baseline(job);
    }
    if (status != RW_OK) {
        return status;
    }
    rw_pause_take(job->pause);
    rw_stored_load(job->stored);
    rw_pause_take(job->pause);
    job->stored->baseline.slot.status = RW_OK;
    rw_events_log(job->events, RW_EVENT_LEARNED, job->stored->baseline.slot.identity, NULL);
    return rw_monitoring_save(job);
}

static bool has(const rw_health *health, rw_health_flag flag) {
    return (health->flags & (uint32_t)flag) != 0;
}

static void conclude(rw_monitoring *job, const rw_result *result, uint64_t end) {
    const rw_health *health = &result->health;
    rw_health_record record;
    rw_health_record_of(&record, health, monitor_of(job));
    mirror(job);
    job->severity = record.finding.severity;
    job->starts = (rw_starts){.waiting = health->state == RW_STATE_STOPPED,
                              .due_ms = job->clock->now_ms + RW_LOOK_INTERVAL_MS};
    if (health->state != RW_STATE_STOPPED && health->state != RW_STATE_SENSOR_FAULT) {
        job->events->running_s += job->clock->now_s - job->concluded_s;
    }
    job->concluded_s = job->clock->now_s;
    const uint64_t next_ms = job->due_ms > job->clock->now_ms ? job->due_ms : job->clock->now_ms;
    job->vouched_ms = health->state == RW_STATE_SENSOR_FAULT ? 0 : next_ms + OVERDUE_MS;
    /* The event goes before the latch, so that no power cut leaves an alarm out of the log. */
    if (has(health, RW_HEALTH_RAISED)) {
        rw_events_log(job->events, RW_EVENT_ALARM, job->stored->baseline.slot.identity, &record);
    }
    if (has(health, RW_HEALTH_LEARNED)) {
        (void)store_baseline(job);
    } else if (has(health, RW_HEALTH_RAISED)) {
        (void)rw_monitoring_save(job);
    } else {
        save_progress(job);
    }
    if (has(health, RW_HEALTH_LEARNING) && !job->learning && !has(health, RW_HEALTH_LEARNED)) {
        rw_events_log(job->events, RW_EVENT_LEARNING_ABANDONED, 0, NULL);
    }
    drive_pin(job);
    rw_stored_follow(job->stored); /* for the name of the component */
    rw_events_note_state(job->events, &record);
    rw_stored_follow(job->stored); /* and for the next snapshot */
    const rw_stamp stamp = {.first_sample = end - result->samples,
                            .uptime_ms = job->clock->now_ms,
                            .model = job->stored->baseline.slot.identity,
                            .samples = result->samples,
                            .after_gap = job->missed};
    rw_results_add_snapshot(job->results, stamp, &record);
    job->missed = false;
    job->in_snapshot = false;
}

int rw_monitoring_set_speed(rw_monitoring *job, float shaft_hz) {
    if (!rw_within(shaft_hz, 0, RW_MAX_SHAFT_HZ)) {
        return RW_ERR_ARGUMENT;
    }
    job->shaft_hz = shaft_hz;
    return RW_OK;
}

void rw_monitoring_follow_speed(rw_monitoring *job) {
    if (!job->in_snapshot || !job->running) {
        rw_tachometer_follow(&job->tachometer, job->stored->fields.pulses_per_turn,
                             monitor_of(job));
    }
}

float rw_monitoring_speed(const rw_monitoring *job) {
    const float tachometer_hz = rw_tachometer_speed(&job->tachometer);
    if (tachometer_hz > 0) {
        return tachometer_hz;
    }
    return job->drive_doubted ? 0 : job->shaft_hz;
}

static void give_speed(rw_monitoring *job, float tachometer_hz) {
    monitor_of(job)->shaft_hz = tachometer_hz > 0 ? tachometer_hz : job->told_hz;
    monitor_of(job)->has_pulses = tachometer_hz > 0;
}

bool rw_monitoring_is_watching(const rw_monitoring *job) {
    return job->running && job->compares && job->sensor->present &&
           !job->stored->journal->failing && job->clock->now_ms < job->vouched_ms;
}

static bool snapshot_is_due(const rw_monitoring *job) {
    return job->running && (job->in_snapshot || job->due_ms <= job->clock->now_ms);
}

uint32_t rw_monitoring_quiet_ms(const rw_monitoring *job) {
    if (!job->running) {
        return UINT32_MAX;
    }
    const bool looks = job->starts.waiting && job->starts.due_ms < job->due_ms;
    const uint64_t next_ms = looks ? job->starts.due_ms : job->due_ms;
    const bool due = job->in_snapshot || next_ms <= job->clock->now_ms;
    return due ? 0 : (uint32_t)(next_ms - job->clock->now_ms);
}

static void schedule_next(rw_monitoring *job) {
    const uint32_t interval_ms = job->stored->settings.interval_s * 1000;
    /* Keeping to the grid stops the small delay of each start from adding up. */
    const bool on_grid = job->clock->now_ms - job->due_ms < interval_ms;
    job->due_ms = (on_grid ? job->due_ms : job->clock->now_ms) + interval_ms;
}

static void begin_snapshot(rw_monitoring *job) {
    rw_monitor *monitor = monitor_of(job);
    job->told_hz = job->shaft_hz;
    give_speed(job, rw_tachometer_begin(&job->tachometer));
    monitor->interval_s = (float)job->stored->settings.interval_s;
    const float seconds = rw_min(rw_monitor_snapshot_s(monitor), LONGEST_SNAPSHOT_S);
    job->pipeline.config.snapshot_length =
        (uint32_t)rw_max((seconds * monitor->signal.rate_hz) + 0.5F, RW_MIN_SNAPSHOT);
    job->in_snapshot = true;
    schedule_next(job);
}

/* A start brings the next snapshot forward. The time at rest before it is no running time. */
static void look_for_start(rw_monitoring *job, const rw_block *block) {
    const uint64_t now_ms = job->clock->now_ms;
    if (rw_starts_look(&job->starts, &job->pipeline, &job->tap, block, now_ms)) {
        job->due_ms = now_ms + RW_RUN_UP_MS;
        job->concluded_s = job->clock->now_s;
    }
}

static void judge(rw_monitoring *job, uint64_t end) {
    rw_result result;
    rw_pause_take(job->pause);
    const float tachometer_hz = rw_tachometer_end(&job->tachometer, monitor_of(job));
    job->drive_doubted = tachometer_hz == 0 && job->told_hz > 0 &&
                         !rw_drive_speed_is_believed(job->told_hz, monitor_of(job));
    if (job->drive_doubted) {
        job->told_hz = 0;
    }
    give_speed(job, tachometer_hz);
    rw_pause_take(job->pause);
    (void)rw_pipeline_take(&job->pipeline, &result);
    rw_pause_take(job->pause);
    conclude(job, &result, end);
    rw_pause_take(job->pause);
    if (result.health.state == RW_STATE_SENSOR_FAULT) {
        rw_sensor_start(job->sensor); /* a stuck part may come free */
    }
}

void rw_monitoring_feed(rw_monitoring *job, const rw_block *block) {
    if (!snapshot_is_due(job) && rw_monitoring_quiet_ms(job) == 0) {
        look_for_start(job, block);
    }
    if (job->in_snapshot && block->after_gap) {
        rw_pipeline_gap(&job->pipeline, 0);
        job->missed = true;
    }
    for (size_t done = 0; done < block->samples && snapshot_is_due(job);) {
        if (!job->in_snapshot) {
            begin_snapshot(job);
        }
        done += rw_tap_push(&job->tap, &job->pipeline, block, done);
        if (job->pipeline.snapshot_ready) {
            judge(job, block->first_sample + done);
        }
    }
}

void rw_monitoring_miss_sensor(rw_monitoring *job, bool fresh) {
    if (!job->running || (!fresh && !snapshot_is_due(job))) {
        return;
    }
    /* A snapshot with no samples is a sensor fault. */
    rw_result result = {.kind = RW_RESULT_SNAPSHOT};
    rw_monitor_discard_snapshot(monitor_of(job));
    rw_monitor_end_snapshot(monitor_of(job), &result.health);
    job->due_ms = job->clock->now_ms;
    schedule_next(job);
    conclude(job, &result, job->sensor->sample);
}

int rw_monitoring_acknowledge(rw_monitoring *job, bool by_button) {
    rw_monitor_acknowledge(monitor_of(job));
    mirror(job);
    drive_pin(job);
    /* The event goes before the latch here too, so that no alarm ends without a word in the log. */
    rw_events_log(job->events, RW_EVENT_ACKNOWLEDGED, by_button, NULL);
    return rw_monitoring_save(job);
}

static int start_learning(rw_monitoring *job, const rw_learn_request *asked) {
    const uint32_t snapshots = asked->duration_s / job->stored->settings.interval_s;
    rw_learning_settings settings = {.snapshots = snapshots, .add = asked->action == RW_LEARN_ADD};
    rw_replaced replaced;
    if (snapshots < RW_MIN_LEARNING || snapshots > RW_MAX_LEARNING) {
        return RW_ERR_ARGUMENT;
    }
    if (!settings.add) {
        const rw_signal before = job->running ? monitor_of(job)->signal : (rw_signal){0};
        if (job->running) {
            rw_monitor_recall(monitor_of(job), &replaced);
        }
        (void)set_up(job, NULL);
        (void)restore(job, false);
        settings.replaced = rw_signal_accepts(&before, &monitor_of(job)->signal) ? &replaced : NULL;
    }
    int status = rw_monitor_learn(monitor_of(job), &settings);
    if (status != RW_OK) {
        return status;
    }
    mirror(job);
    job->due_ms = job->clock->now_ms;
    status = rw_monitoring_save(job);
    rw_events_log(job->events, RW_EVENT_LEARNING_STARTED, snapshots, NULL);
    return status;
}

int rw_monitoring_learn(rw_monitoring *job, const rw_learn_request *asked) {
    if (asked->action == RW_LEARN_ANEW || asked->action == RW_LEARN_ADD) {
        return start_learning(job, asked);
    }
    if (!job->learning) {
        return RW_ERR_STATE;
    }
    if (asked->action == RW_LEARN_CANCEL) {
        rw_monitoring_start(job, false);
        return RW_OK;
    }
    const int status = rw_monitor_finish_learning(monitor_of(job));
    mirror(job);
    return status == RW_OK ? store_baseline(job) : status;
}
