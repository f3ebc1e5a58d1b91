/* The replies that only tell: who the node is, how it is, and what it has found. */
#include "app.h"
#include "numeric.h"

_Static_assert(sizeof(rw_message_head) + sizeof(rw_node_status) + RW_LINK_CRC_BYTES <=
                   RW_MIN_LINK_BUFFER_BYTES / 2,
               "every fixed reply fits the smallest buffer");

int rw_report_identity(rw_app *app, rw_reader *request, rw_reply *reply) {
    const rw_board *board = app->board;
    rw_hello hello;
    if (!rw_request_take(request, &hello, sizeof hello)) {
        return RW_REFUSAL_MALFORMED;
    }
    rw_events_set_date(&app->events, hello.unix_s);
    rw_identity identity = {
        .protocol_version = RW_PROTOCOL_VERSION,
        .firmware_version = {RW_FIRMWARE_MAJOR, RW_FIRMWARE_MINOR, RW_FIRMWARE_PATCH},
        .boot = app->events.boot,
        .capabilities = board->enter_bootloader != NULL ? RW_CAN_ENTER_BOOTLOADER : 0,
        .max_message_bytes = (uint32_t)reply->capacity,
        .table_version = RW_TABLE_VERSION,
        .max_table_bytes = RW_TABLE_MAX_BYTES,
        .arena_bytes = (uint32_t)board->arena_bytes};
    rw_copy(identity.node_id, board->id, sizeof identity.node_id);
    rw_copy(identity.board, board->name, sizeof identity.board);
    (void)rw_reply_add(reply, &identity, sizeof identity);
    return RW_OK;
}

int rw_report_status(rw_app *app, rw_reply *reply) {
    const rw_board *board = app->board;
    rw_board_meters meters;
    board->read_meters(board->context, &meters);
    const rw_monitor_status monitor = rw_monitoring_status(app);
    const size_t spare_bytes = board->arena_bytes - app->monitoring.arena_bytes;
    const rw_node_status status = {
        .uptime_ms = app->clock.now_ms,
        .boot = app->events.boot,
        .reset_cause = board->reset_cause,
        .powered_s = app->events.powered_s,
        .running_s = app->events.running_s,
        .load_permille = app->clock.load_permille,
        .peak_load_permille = app->clock.peak_load_permille,
        .stack_used_bytes = meters.stack_used_bytes,
        .stack_bytes = meters.stack_bytes,
        .arena_used_bytes = (uint32_t)(app->monitoring.arena_bytes + app->labelling.arena_bytes),
        .capture_values = (uint32_t)(spare_bytes / sizeof(int16_t)),
        .store_erases = app->journal.generation,
        .classifier = app->classifier.slot,
        .baseline = app->baseline.slot,
        .settings = app->settings,
        .sensor = app->sensor.format,
        .monitored = app->monitoring.pipeline.config.signal,
        .sensor_present = app->sensor.present,
        .state = app->events.seen_state,
        .alarm_latched = app->monitoring.latched,
        .modes = (uint8_t)monitor.modes,
        .learned = monitor.learned,
        .wanted = monitor.wanted,
        .next_frame = app->results.frame_ring.next,
        .next_snapshot = app->results.snapshot_ring.next,
        .next_event = app->events.next,
        .counters = {.damaged_frames = app->requests.damaged,
                     .serial_errors = meters.serial_errors,
                     .overruns = app->sensor.overruns,
                     .clipped = app->clipped,
                     .stuck = app->stuck,
                     .sensor_losses = app->sensor.losses,
                     .flash_errors = app->journal.errors,
                     .unlogged_changes = app->events.unlogged_changes}};
    (void)rw_reply_add(reply, &status, sizeof status);
    return RW_OK;
}

static bool wants(const rw_poll *poll, rw_item_kind kind) {
    return (poll->kinds & (uint32_t)kind) != 0;
}

/* Events go first, then snapshots: what matters most is never stuck behind a flood of frames. */
static bool add_items(const rw_app *app, const rw_poll *poll, rw_reply *items) {
    const bool same_boot = poll->boot == app->events.boot;
    const uint32_t snapshot = same_boot ? poll->next_snapshot : 0;
    const uint32_t frame = same_boot ? poll->next_frame : 0;
    return (!wants(poll, RW_ITEM_EVENT) ||
            rw_events_report(&app->events, poll->next_event, items)) &&
           (!wants(poll, RW_ITEM_SNAPSHOT) ||
            rw_results_report(&app->results, RW_ITEM_SNAPSHOT, snapshot, items)) &&
           (!wants(poll, RW_ITEM_FRAME) ||
            rw_results_report(&app->results, RW_ITEM_FRAME, frame, items));
}

int rw_report_items(rw_app *app, const rw_poll *poll, rw_reply *reply) {
    enum { LARGEST_ITEM = sizeof(rw_item_head) + sizeof(rw_event) };
    _Static_assert(sizeof(rw_event) >= sizeof(rw_snapshot_item), "an event is the largest item");
    const size_t start = reply->size + sizeof(rw_poll_head);
    const size_t asked = poll->max_bytes > LARGEST_ITEM ? poll->max_bytes : LARGEST_ITEM;
    rw_reply items = {.bytes = reply->bytes + start,
                      .capacity =
                          asked < reply->capacity - start ? asked : reply->capacity - start};
    const bool all = add_items(app, poll, &items);
    if (items.size == 0 && poll->wait != 0 && poll->boot == app->events.boot) {
        return RW_NOT_YET;
    }
    rw_poll_head head = {.uptime_ms = app->clock.now_ms,
                         .boot = app->events.boot,
                         .powered_s = app->events.powered_s,
                         .alarm_latched = app->monitoring.latched,
                         .more = !all};
    rw_copy(head.node_id, app->board->id, sizeof head.node_id);
    (void)rw_reply_add(reply, &head, sizeof head);
    reply->size += items.size;
    return RW_OK;
}
