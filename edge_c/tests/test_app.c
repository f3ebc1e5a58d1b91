/* The node application through repeated requests, noise, power cuts and failing flash. */
#include <string.h>

#include "check.h"
#include "rotorwatch/crc32.h"
#include "support/node_bench.h"

static node_bench bench;

static void set_interval(uint32_t interval_s) {
    const rw_settings settings = {RW_SETTINGS_VERSION, 16, interval_s, {0}};
    CHECK(bench_write_object(&bench, RW_OBJECT_SETTINGS, &settings, sizeof settings) == RW_OK);
}

static int learn(uint32_t duration_s) {
    const rw_learn_request request = {RW_LEARN_ANEW, duration_s};
    return bench_request(&bench, RW_REQUEST_LEARN, &request, sizeof request);
}

static uint32_t alarms_logged(void) {
    return bench.app.node.journal.count[RW_RECORD_ALARM];
}

static void start_watching(void) {
    bench_new(&bench);
    set_interval(10);
    CHECK(learn(200) == RW_OK);
    bench_run(&bench, 220, 0.1F);
    CHECK(bench_status(&bench).state == RW_STATE_OK);
}

static void a_repeated_request_is_answered_again_and_done_once(void) {
    bench_new(&bench);
    CHECK(learn(6000) == RW_OK);
    const uint32_t events = bench.app.node.events.next;
    bench.sequence--;
    CHECK(learn(6000) == RW_OK && bench.app.node.events.next == events);
    CHECK(learn(6000) == RW_OK && bench.app.node.events.next == events + 1);
}

static void a_repeated_reset_does_not_reset_again(void) {
    bench_new(&bench);
    const rw_reset_request request = {.boot = 1};
    CHECK(bench_request(&bench, RW_REQUEST_RESET, &request, sizeof request) == RW_OK);
    CHECK(bench.memory.reset_asked);
    bench_power_cycle(&bench);
    bench.sequence--;
    CHECK(bench_request(&bench, RW_REQUEST_RESET, &request, sizeof request) == RW_OK);
    CHECK(!bench.memory.reset_asked);
}

static void noise_is_reported_and_an_echo_is_not_answered(void) {
    bench_new(&bench);
    CHECK(bench_send(&bench, (const uint8_t *)"noise", 6) == RW_REPLY_DAMAGED);
    CHECK(bench_request(&bench, RW_REPLY + RW_REQUEST_STATUS, NULL, 0) == NO_REPLY);
    CHECK(bench_request(&bench, 99, NULL, 0) == RW_REFUSAL_UNKNOWN_REQUEST);
    CHECK(bench_request(&bench, RW_REQUEST_POLL, "abc", 3) == RW_REFUSAL_MALFORMED);
    CHECK(bench_status(&bench).counters.damaged_frames == 1);
}

static void random_requests_leave_it_answering(void) {
    bench_new(&bench);
    uint32_t random = 7;
    for (int i = 0; i < 20000; i++) {
        uint32_t body[16];
        for (size_t word = 0; word < 16; word++) {
            body[word] = bench_random(&random) % 4 == 0 ? random : bench_random(&random) % 6;
        }
        const uint8_t kind = (uint8_t)(bench_random(&random) % 16);
        (void)bench_request(&bench, kind, body, bench_random(&random) % sizeof body);
    }
    CHECK(bench_status(&bench).counters.flash_errors == 0);
}

static void the_schedule_holds_while_the_boards_clock_wraps(void) {
    bench_new(&bench);
    bench.memory.clock_ms = 0x1p32 - 90000;
    rw_app_init(&bench.app, &bench.memory.board);
    bench_run(&bench, 200, 0.1F);
    const rw_node_status status = bench_status(&bench);
    CHECK(status.next_snapshot == 4); /* at 0, 60, 120 and 180 s */
    CHECK_NEAR(status.uptime_ms, 200000, 100);
}

static void results_are_counted_on_past_the_wrap_of_their_sequence(void) {
    static rw_results results = {.frame_ring = {.next = UINT32_MAX - 1}};
    for (int i = 0; i < 4; i++) {
        rw_results_add_frame(&results, (rw_stamp){0}, &(rw_diagnosis){0});
    }
    uint8_t bytes[512];
    rw_items items = {{bytes, 0, sizeof bytes}, sizeof bytes};
    CHECK(rw_results_report(&results, RW_ITEM_FRAME, UINT32_MAX, &items));
    CHECK(items.writer.size == 3 * (sizeof(rw_item_head) + sizeof(rw_frame_item)));
}

static void no_cut_leaves_a_latched_alarm_out_of_the_log(void) {
    static node_bench before;
    start_watching();
    before = bench;
    bool cut = true;
    for (uint32_t trial = 0; cut; trial++) {
        bench = before;
        bench.memory.cut_at = bench.memory.flash_operations + 1 + (trial / 2);
        bench.memory.tear_seed = 1 + (trial % 2);
        for (int i = 0; i < 20 && !bench.memory.alarm_pin; i++) {
            bench_run(&bench, 10, 1.0F);
        }
        cut = !bench.memory.powered;
        bench_power_cycle(&bench);
        CHECK(alarms_logged() >= bench.memory.alarm_pin);
    }
    CHECK(bench.memory.alarm_pin && alarms_logged() == 1);
}

/* Follows on from the alarm above. */
static void only_a_real_press_of_the_button_clears_the_alarm(void) {
    bench.memory.button_down = true; /* jammed since before power-up */
    rw_app_init(&bench.app, &bench.memory.board);
    bench_run(&bench, 2, 0.1F);
    for (int bounce = 0; bounce < 7; bounce++) {
        bench.memory.button_down = !bench.memory.button_down;
        (void)bench_send(&bench, NULL, 0);
        bench_run(&bench, 0.01, 0.1F);
    }
    CHECK(bench.memory.alarm_pin);
    bench.memory.button_down = true;
    (void)bench_send(&bench, NULL, 0);
    bench_run(&bench, 0.1, 0.1F);
    CHECK(!bench.memory.alarm_pin);
    bench_power_cycle(&bench);
    CHECK(!bench.memory.alarm_pin);
}

static void raise_alarm(void) {
    for (int i = 0; i < 20 && !bench.memory.alarm_pin; i++) {
        bench_run(&bench, 10, 1.0F);
    }
    CHECK(bench.memory.alarm_pin);
}

static bool was_logged(rw_event_kind kind) {
    bool found = false;
    rw_record record;
    for (uint32_t cursor = 0;
         rw_journal_next_logged(&bench.app.node.journal, 0, &cursor, &record);) {
        found = found || ((const rw_event *)record.data)->kind == kind;
    }
    return found;
}

static void an_alarm_that_cuts_the_nodes_own_power_stays_latched(void) {
    start_watching();
    bench.memory.alarm_cuts_power = true;
    raise_alarm();
    bench_power_cycle(&bench);
    CHECK(bench.memory.alarm_pin && alarms_logged() == 1);
}

/* This and the next two follow on from the alarm above. */
static void a_checkpoint_that_cannot_be_stored_clears_no_alarm(void) {
    static node_bench before;
    before = bench;
    CHECK(bench_request(&bench, RW_REQUEST_ACKNOWLEDGE, NULL, 0) == RW_OK);
    const rw_record stored = rw_journal_latest(&bench.app.node.journal, RW_RECORD_CHECKPOINT);
    uint32_t clear[32] = {0}; /* an offset, then the bytes */
    memcpy(clear + 1, stored.data, stored.bytes);
    bench = before;
    const rw_write_begin begin = {RW_OBJECT_CHECKPOINT, stored.bytes};
    const uint32_t crc = rw_crc32(0, (const uint8_t *)(clear + 1), stored.bytes);
    CHECK(bench_request(&bench, RW_REQUEST_WRITE_BEGIN, &begin, sizeof begin) == RW_OK);
    CHECK(bench_request(&bench, RW_REQUEST_WRITE, clear, 4 + stored.bytes) == RW_OK);
    bench.memory.worn_sectors = UINT32_MAX;
    CHECK(bench_request(&bench, RW_REQUEST_WRITE_COMMIT, &crc, sizeof crc) == RW_ERR_IO);
    bench_run(&bench, 12, 0.1F);
    CHECK(bench.memory.alarm_pin);
    bench = before;
}

static void no_cell_that_decays_clears_the_alarm(void) {
    static node_bench before;
    before = bench;
    const rw_journal *journal = &before.app.node.journal;
    const uint32_t start = journal->latest[RW_RECORD_CHECKPOINT];
    const uint32_t size =
        rw_record_footprint(rw_journal_latest(journal, RW_RECORD_CHECKPOINT).bytes);
    for (uint32_t bit = 8 * start; bit < 8 * (start + size); bit++) {
        bench.flash[bit / 8] |= (uint8_t)(1U << (bit % 8));
        bench_power_cycle(&bench);
        CHECK(bench.memory.alarm_pin);
        bench = before;
    }
}

static void no_cut_clears_an_alarm_without_a_word_in_the_log(void) {
    static node_bench before;
    before = bench;
    bool cut = true;
    for (uint32_t trial = 1; cut; trial++) {
        bench = before;
        bench.memory.cut_at = bench.memory.flash_operations + trial;
        cut = bench_request(&bench, RW_REQUEST_ACKNOWLEDGE, NULL, 0) == NO_REPLY;
        bench_power_cycle(&bench);
        CHECK(bench.memory.alarm_pin || was_logged(RW_EVENT_ACKNOWLEDGED));
    }
    CHECK(!bench.memory.alarm_pin);
}

static void a_learned_baseline_outlives_the_sector_that_fails_under_it(void) {
    bench_new(&bench);
    set_interval(10);
    CHECK(learn(200) == RW_OK);
    while (bench_status(&bench).learned < 19) {
        bench_run(&bench, 5, 0.1F);
    }
    bench.memory.worn_sectors = 1U << bench.app.node.journal.sector;
    bench_run(&bench, 20, 0.1F);
    bench_power_cycle(&bench);
    const rw_node_status status = bench_status(&bench);
    CHECK(status.baseline.size > 0 && status.wanted == 0);
}

static void the_stall_of_an_erase_is_a_gap_and_no_missing_sensor(void) {
    bench_new(&bench);
    bench_run(&bench, 0.5, 0.1F);
    bench.memory.clock_ms += 4000;
    bench.memory.samples_lost = true;
    (void)bench_send(&bench, NULL, 0);
    bench_run(&bench, 1, 0.1F);
    const rw_node_status status = bench_status(&bench);
    CHECK(status.counters.sensor_losses == 0 && status.counters.overruns == 1);
    CHECK(status.next_snapshot == 1 && status.state == RW_STATE_LEARNING);
}

static void a_lease_that_its_host_forgets_comes_back(void) {
    bench_new(&bench);
    const rw_capture_request everything = {RW_MEMORY_ARENA_BYTES / 2, 1};
    CHECK(bench_request(&bench, RW_REQUEST_CAPTURE, &everything, sizeof everything) == NO_REPLY);
    bench_run(&bench, 30, 0.1F);
    CHECK(bench_status(&bench).next_snapshot == 0);
    bench_run(&bench, 100, 0.1F);
    CHECK(bench_status(&bench).next_snapshot > 0);
}

static void a_flapping_state_stays_within_the_ten_year_wear_budget(void) {
    enum { DAYS = 10, DAY_S = 86400, RATED_ERASES = 10000 };
    bench_new(&bench);
    for (uint32_t second = 0; second < DAYS * DAY_S; second++) {
        const rw_health_record health = {
            .health.state = second % 2 ? RW_STATE_OK : RW_STATE_CHANGED, .reading_count = 1};
        rw_events_pass_time(&bench.app.node.events, 1);
        rw_events_note_state(&bench.app.node.events, &health);
    }
    const uint32_t erases = bench.memory.erases;
    CHECK(erases > 0 && erases * 3653 / DAYS / RW_MEMORY_SECTORS < RATED_ERASES / 10);
    CHECK(bench_status(&bench).counters.unlogged_changes > 0);
}

static void a_smallest_link_buffer_carries_the_largest_event(void) {
    bench_new(&bench);
    uint32_t event[(RW_MAX_ITEM_BYTES / 4) + 1] = {1, RW_EVENT_STATE};
    CHECK(rw_journal_append(&bench.app.node.journal, RW_RECORD_EVENT, event, RW_MAX_ITEM_BYTES) ==
          RW_OK);
    event[0] = 2; /* and one that is too long goes without its fields */
    CHECK(rw_journal_append(&bench.app.node.journal, RW_RECORD_EVENT, event, sizeof event) ==
          RW_OK);
    bench.memory.board.link_buffer_bytes = RW_MIN_LINK_BUFFER_BYTES;
    rw_app_init(&bench.app, &bench.memory.board);
    const size_t sizes[] = {468, 88};
    for (uint32_t i = 0; i < 2; i++) {
        const rw_poll poll = {.next_event = 1 + i, .kinds = RW_ITEM_EVENT};
        CHECK(bench_request(&bench, RW_REQUEST_POLL, &poll, sizeof poll) == RW_OK);
        CHECK(bench.reply_bytes == sizeof(rw_poll_head) + sizeof(rw_item_head) + sizes[i]);
    }
}

static void settings_keep_an_unknown_field_through_moves_and_cuts(void) {
    static node_bench before;
    struct {
        rw_settings head;
        rw_field_head field;
        uint8_t payload[2048];
    } grown = {{RW_SETTINGS_VERSION, 16, 1, {0}}, {999, 2048}, {1, 2, 3}};
    bench_new(&bench);
    CHECK(bench_write_object(&bench, RW_OBJECT_SETTINGS, &grown, sizeof grown) == RW_OK);
    const rw_journal *journal = &bench.app.node.journal;
    /* At the end of the sector, so that the draft, the merged record or the event opens the next.
     */
    for (uint32_t room = 0; room < 2400; room += 400) {
        while (room + 16 <= ((journal->sector + 1) * RW_MEMORY_SECTOR_BYTES) - journal->head) {
            CHECK(rw_journal_append(&bench.app.node.journal, RW_RECORD_TALLY, "", 0) == RW_OK);
        }
        before = bench;
        bool cut = true;
        for (uint32_t trial = 1; cut; trial++) {
            bench = before;
            bench.memory.cut_at = bench.memory.flash_operations + trial;
            bench.memory.tear_seed = trial;
            grown.head.interval_s = 100 + room;
            cut =
                bench_write_object(&bench, RW_OBJECT_SETTINGS, &grown, sizeof grown.head) != RW_OK;
            bench_power_cycle(&bench);
            const rw_record kept = rw_journal_latest(journal, RW_RECORD_SETTINGS);
            CHECK(kept.bytes == sizeof grown && !memcmp(kept.data + 44, &grown.field, 2052));
        }
        CHECK(bench_status(&bench).settings.interval_s == 100 + room);
    }
}

static void a_command_needs_no_serial_line(void) {
    start_watching();
    raise_alarm();
    uint32_t reply[4] = {0};
    rw_commands other = {.node = &bench.app.node, .reply = {(uint8_t *)reply, 0, sizeof reply}};
    const rw_message_head request = {.kind = RW_REQUEST_ACKNOWLEDGE, .sequence = 7};
    CHECK(rw_commands_take(&other, (const uint8_t *)&request, sizeof request, 0));
    CHECK(reply[0] == 0x00070089 && !bench.memory.alarm_pin && bench.memory.output_bytes == 0);
}

int main(void) {
    a_smallest_link_buffer_carries_the_largest_event();
    settings_keep_an_unknown_field_through_moves_and_cuts();
    a_command_needs_no_serial_line();
    a_repeated_request_is_answered_again_and_done_once();
    a_repeated_reset_does_not_reset_again();
    noise_is_reported_and_an_echo_is_not_answered();
    random_requests_leave_it_answering();
    the_schedule_holds_while_the_boards_clock_wraps();
    results_are_counted_on_past_the_wrap_of_their_sequence();
    no_cut_leaves_a_latched_alarm_out_of_the_log();
    only_a_real_press_of_the_button_clears_the_alarm();
    an_alarm_that_cuts_the_nodes_own_power_stays_latched();
    a_checkpoint_that_cannot_be_stored_clears_no_alarm();
    no_cell_that_decays_clears_the_alarm();
    no_cut_clears_an_alarm_without_a_word_in_the_log();
    a_learned_baseline_outlives_the_sector_that_fails_under_it();
    the_stall_of_an_erase_is_a_gap_and_no_missing_sensor();
    a_lease_that_its_host_forgets_comes_back();
    a_flapping_state_stays_within_the_ten_year_wear_budget();
    return 0;
}
