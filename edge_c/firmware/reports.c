/* Gathers the node's identity, status and items. */
#include "reports.h"

#include "numeric.h"

rw_identity rw_report_identity(const rw_node *node, uint32_t max_message_bytes) {
    const rw_board *board = node->board;
    rw_identity identity = {
        .protocol_version = RW_PROTOCOL_VERSION,
        .firmware_version = {RW_FIRMWARE_MAJOR, RW_FIRMWARE_MINOR, RW_FIRMWARE_PATCH},
        .boot = node->events.boot,
        .capabilities = RW_CAN_TAKE_TRAIN + RW_CAN_GRADE +
                        (rw_update_is_possible(board) ? RW_CAN_UPDATE : 0) +
                        (board->take_pulses != NULL ? RW_CAN_COUNT_PULSES : 0) +
                        (board->enter_bootloader != NULL ? RW_CAN_ENTER_BOOTLOADER : 0),
        .max_message_bytes = max_message_bytes,
        .table_version = RW_TABLE_VERSION,
        .max_table_bytes = RW_TABLE_MAX_BYTES,
        .arena_bytes = (uint32_t)board->arena_bytes};
    rw_copy(identity.node_id, board->id, sizeof identity.node_id);
    rw_copy(identity.board, board->name, sizeof identity.board);
    return identity;
}

rw_node_status rw_report_status(const rw_node *node) {
    const rw_board *board = node->board;
    rw_board_meters meters;
    board->read_meters(board->context, &meters);
    const rw_monitor_status monitor = rw_monitoring_status(&node->jobs.monitoring);
    const size_t spare_bytes = board->arena_bytes - node->jobs.monitoring.arena_bytes;
    return (rw_node_status){.uptime_ms = node->clock.now_ms,
                            .boot = node->events.boot,
                            .reset_cause = board->reset_cause,
                            .powered_s = node->events.powered_s,
                            .running_s = node->events.running_s,
                            .load_permille = node->clock.load_permille,
                            .peak_load_permille = node->clock.peak_load_permille,
                            .stack_used_bytes = meters.stack_used_bytes,
                            .stack_bytes = meters.stack_bytes,
                            .arena_used_bytes = (uint32_t)(node->jobs.monitoring.arena_bytes +
                                                           node->jobs.labelling.arena_bytes),
                            .capture_values = (uint32_t)(spare_bytes / sizeof(int16_t)),
                            .store_erases = node->journal.generation,
                            .classifier = node->stored.classifier.slot,
                            .baseline = node->stored.baseline.slot,
                            .settings = node->stored.settings,
                            .sensor = node->sensor.format,
                            .monitored = node->jobs.monitoring.pipeline.config.signal,
                            .sensor_present = node->sensor.present,
                            .state = node->events.seen_state,
                            .alarm_latched = node->jobs.monitoring.latched,
                            .modes = (uint8_t)monitor.modes,
                            .learned = monitor.learned,
                            .wanted = monitor.wanted,
                            .next_frame = node->results.frame_ring.next,
                            .next_snapshot = node->results.snapshot_ring.next,
                            .next_event = node->events.next,
                            .counters = {.damaged_frames = node->damaged_frames,
                                         .serial_errors = meters.serial_errors,
                                         .overruns = node->sensor.overruns,
                                         .clipped = node->results.clipped,
                                         .stuck = node->results.stuck,
                                         .sensor_losses = node->sensor.losses,
                                         .flash_errors = node->journal.errors,
                                         .unlogged_changes = node->events.unlogged_changes}};
}

rw_store_status rw_report_store(const rw_node *node) {
    const uint32_t newer = rw_journal_is_newer(&node->journal) ? RW_STORE_NEWER : 0;
    const uint32_t invalid = node->stored.settings_invalid ? RW_STORE_INVALID_SETTINGS : 0;
    const uint32_t worn = node->journal.failing ? RW_STORE_WORN_OUT : 0;
    return (rw_store_status){.version = node->journal.version, .problems = newer | invalid | worn};
}

rw_hardware_status rw_report_hardware(const rw_node *node) {
    return (rw_hardware_status){.temperature_c = node->sensor.temperature_c,
                                .core_hz = node->board->core_hz,
                                .crystal_hz = node->board->crystal_hz,
                                .buffer_samples = node->board->buffer_samples,
                                .brown_out_reset = node->board->brown_out_reset};
}

static bool wants(const rw_poll *poll, rw_item_kind kind) {
    return (poll->kinds & (uint32_t)kind) != 0;
}

/* Events go first, then snapshots: what matters most is never stuck behind a flood of frames. */
static bool add_items(const rw_node *node, const rw_poll *poll, rw_items *items) {
    const bool same_boot = poll->boot == node->events.boot;
    const uint32_t snapshot = same_boot ? poll->next_snapshot : 0;
    const uint32_t frame = same_boot ? poll->next_frame : 0;
    return (!wants(poll, RW_ITEM_EVENT) ||
            rw_events_report(&node->events, poll->next_event, items)) &&
           (!wants(poll, RW_ITEM_SNAPSHOT) ||
            rw_results_report(&node->results, RW_ITEM_SNAPSHOT, snapshot, items)) &&
           (!wants(poll, RW_ITEM_FRAME) ||
            rw_results_report(&node->results, RW_ITEM_FRAME, frame, items));
}

int rw_report_items(const rw_node *node, const rw_poll *poll, rw_writer *reply) {
    const size_t start = reply->size + sizeof(rw_poll_head);
    rw_items items = {{.bytes = reply->bytes + start, .capacity = reply->capacity - start},
                      poll->max_bytes};
    const bool all = add_items(node, poll, &items);
    if (items.writer.size == 0 && poll->wait != 0 && poll->boot == node->events.boot) {
        return RW_NOT_YET;
    }
    rw_poll_head head = {.uptime_ms = node->clock.now_ms,
                         .boot = node->events.boot,
                         .powered_s = node->events.powered_s,
                         .alarm_latched = node->jobs.monitoring.latched,
                         .more = !all};
    rw_copy(head.node_id, node->board->id, sizeof head.node_id);
    (void)rw_write(reply, &head, sizeof head);
    reply->size += items.writer.size;
    return RW_OK;
}
