/* Wires the node's parts together, and moves time and samples through them. */
#include "node.h"

#include "numeric.h"

static void feed_others(rw_node *node, const rw_block *block) {
    rw_capture_feed(&node->capture, block);
    rw_labelling_feed(&node->jobs.labelling, block, rw_monitoring_speed(&node->jobs.monitoring));
}

/* Empties the board's buffer while the monitor judges or stores, which may take longer than that
 * lasts. The monitor gets none of these samples, nor the rest of its block, which lie before them.
 */
static void catch_up(void *context) {
    rw_node *node = context;
    if (node->block == NULL || node->board->buffer_samples == 0) {
        return;
    }
    rw_stored_follow(&node->stored);
    /* With a bound, or a classifier that cannot keep up would hold the verdict back for ever. */
    for (size_t taken = 0; taken < node->board->buffer_samples; taken += node->block->samples) {
        rw_sensor_read(&node->sensor, &node->clock, true, node->block);
        if (node->block->samples == 0) {
            break;
        }
        feed_others(node, node->block);
    }
    node->block->samples = 0;
}

static void wire(rw_node *node, const rw_board *board) {
    rw_jobs *jobs = &node->jobs;
    node->board = node->sensor.board = jobs->board = jobs->monitoring.board = board;
    jobs->monitoring.tachometer = (rw_tachometer){.board = board, .clock = &node->clock};
    node->stored.journal = &node->journal;
    jobs->clock = jobs->monitoring.clock = jobs->labelling.clock = &node->clock;
    jobs->monitoring.sensor = node->objects.sensor = &node->sensor;
    jobs->labelling.sensor = node->capture.sensor = node->results.sensor = &node->sensor;
    jobs->monitoring.stored = jobs->labelling.stored = node->objects.stored = &node->stored;
    jobs->monitoring.results = jobs->labelling.results = node->objects.results = &node->results;
    jobs->monitoring.events = node->objects.events = &node->events;
    node->capture.jobs = node->replay.jobs = node->objects.jobs = jobs;
    node->replay.stored = &node->stored;
    node->update = (rw_update){.board = board,
                               .journal = &node->journal,
                               .events = &node->events,
                               .stored = &node->stored,
                               .sensor = &node->sensor,
                               .monitoring = &jobs->monitoring};
    node->pause = (rw_pause){catch_up, node};
    jobs->monitoring.pause = &node->pause;
}

void rw_node_init(rw_node *node, const rw_board *board) {
    rw_zero(node, sizeof *node);
    wire(node, board);
    rw_clock_init(&node->clock, board);
    rw_journal_mount(&node->journal, board);
    rw_update_mount(&node->update);
    rw_events_init(&node->events, &node->journal, board->reset_cause);
    rw_update_report(&node->update);
    rw_addressing_init(&node->addressing, &node->events);
    rw_stored_load(&node->stored);
    if (node->stored.settings_invalid) {
        rw_events_log(&node->events, RW_EVENT_UNREADABLE, RW_OBJECT_SETTINGS, NULL);
        rw_stored_follow(&node->stored);
    }
    (void)rw_sensor_tune(&node->sensor, rw_stored_wish(&node->stored));
    node->sensor.losses = !node->sensor.present;
    rw_jobs_start(&node->jobs, true);
}

void rw_node_tick(rw_node *node) {
    const uint32_t seconds = rw_clock_tick(&node->clock, node->board);
    rw_events_pass_time(&node->events, seconds);
    rw_addressing_pass_time(&node->addressing, seconds);
    rw_jobs_expire_lease(&node->jobs);
    rw_update_tick(&node->update);
}

bool rw_node_sample(rw_node *node) {
    rw_jobs *jobs = &node->jobs;
    rw_stored_follow(&node->stored);
    rw_monitoring_follow_speed(&jobs->monitoring);
    const bool wanted = rw_node_quiet_ms(node) == 0;
    const bool was_present = node->sensor.present;
    rw_block block;
    rw_sensor_read(&node->sensor, &node->clock, wanted, &block);
    const bool sampled = block.samples > 0;
    if (!node->sensor.present) {
        rw_monitoring_miss_sensor(&jobs->monitoring, was_present);
    } else if (!was_present) {
        /* The part that has come back may be another, with its own true rate. */
        rw_jobs_end_lease(jobs);
        rw_monitoring_stop(&jobs->monitoring);
        rw_jobs_start(jobs, true);
    } else if (wanted && sampled) {
        feed_others(node, &block);
        node->block = &block;
        rw_monitoring_feed(&jobs->monitoring, &block);
        node->block = NULL;
    }
    node->board->set_watching(node->board->context, rw_monitoring_is_watching(&jobs->monitoring));
    return sampled;
}

uint32_t rw_node_quiet_ms(const rw_node *node) {
    const rw_jobs *jobs = &node->jobs;
    if (jobs->labelling.running || rw_capture_is_filling(&node->capture) || !node->sensor.present) {
        return 0;
    }
    return jobs->monitoring.running ? rw_monitoring_quiet_ms(&jobs->monitoring)
                                    : RW_LEASE_PATIENCE_MS;
}
