/* The node as a Modbus RTU device. Expected frames follow the Modbus specifications. */
#include <string.h>

#include "check.h"
#include "reports.h"
#include "rotorwatch/crc32.h"
#include "support/node_bench.h"

enum { ADDRESS = 17, SILENT = -1 };
enum { SEVERITY = 1, STATE = 2, FLAGS = 3, HEARTBEAT = 4 };

static node_bench bench;
static uint8_t frame[RW_MODBUS_FRAME_BYTES + 8];
static size_t reply_bytes;

static size_t seal(uint8_t address, const uint8_t *pdu, size_t size) {
    frame[0] = address;
    memcpy(frame + 1, pdu, size);
    const uint16_t crc = rw_modbus_crc(frame, size + 1);
    frame[size + 1] = (uint8_t)crc;
    frame[size + 2] = (uint8_t)(crc >> 8U);
    return size + 3;
}

/* Returns SILENT, an exception's code, or 0. The main loop runs only afterwards. */
static int ask_at(uint8_t address, const uint8_t *pdu, size_t size) {
    reply_bytes = rw_app_take_frame(&bench.app, frame, seal(address, pdu, size));
    if (reply_bytes == RW_REPLY_LATER) {
        CHECK(rw_app_resume_frame(&bench.app, frame, false) == RW_REPLY_LATER);
        (void)rw_app_step(&bench.app);
        reply_bytes = rw_app_resume_frame(&bench.app, frame, true);
    }
    if (reply_bytes == 0) {
        return SILENT;
    }
    CHECK(frame[0] == address && (frame[1] & 0x7FU) == pdu[0]);
    CHECK(rw_modbus_crc(frame, reply_bytes) == 0);
    return frame[1] >= 0x80 ? frame[2] : 0;
}

#define ASK(...) ask_at(ADDRESS, (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void settle(void) {
    CHECK(bench_send(&bench, NULL, 0) == NO_REPLY);
}

static unsigned input(uint8_t number) {
    CHECK(ASK(4, 0, number, 0, 1) == 0 && reply_bytes == 7);
    return (frame[3] * 256U) + frame[4];
}

static void hold(uint8_t number, unsigned value) {
    CHECK(ASK(6, 0, number, (uint8_t)(value >> 8U), (uint8_t)value) == 0 && reply_bytes == 8);
    settle();
}

/* Sends a request in one piece, with `flip` in its CRC-32, and returns the tunnel's state. */
static int tunnel(uint8_t kind, const void *body, size_t size, uint32_t flip) {
    uint8_t pdu[64] = {RW_FUNCTION_SEND, (uint8_t)++bench.sequence, RW_TUNNEL_LAST >> 8U, 0};
    const rw_message_head head = {.kind = kind, .sequence = bench.sequence};
    memcpy(pdu + 4, &head, sizeof head);
    memcpy(pdu + 8, body, size);
    const uint32_t crc = rw_crc32(0, pdu + 4, 4 + size) ^ flip;
    memcpy(pdu + 8 + size, &crc, sizeof crc);
    CHECK(ask_at(ADDRESS, pdu, 12 + size) == 0);
    const int state = frame[4] % RW_TUNNEL_STATES;
    settle();
    return state;
}

static void propose(void) {
    const rw_line line = {.baud = 19200, .address = ADDRESS};
    CHECK(bench_request(&bench, RW_REQUEST_LINE, &line, sizeof line) == RW_OK);
    CHECK(bench.memory.line.address == ADDRESS && bench.memory.line.baud == 19200);
}

static void commission(void) {
    bench_new(&bench);
    propose();
    CHECK(tunnel(RW_REQUEST_HELLO, &(rw_hello){0}, sizeof(rw_hello), 0) == RW_PIECE_REPLY);
}

static void test_the_crc_and_the_silence_are_the_standard_ones(void) {
    CHECK(rw_modbus_crc((const uint8_t *)"123456789", 9) == 0x4B37);
    CHECK(rw_modbus_silence_us(9600) == 4011 && rw_modbus_silence_us(115200) == 1750);
}

static void test_it_is_silent_unless_a_sound_frame_has_its_address(void) {
    const uint8_t read[] = {4, 0, 0, 0, 1};
    bench_new(&bench);
    CHECK(ask_at(0, read, sizeof read) == SILENT && ask_at(1, read, sizeof read) == SILENT);
    commission();
    for (int address = 0; address < 256; address++) {
        CHECK(ask_at((uint8_t)address, read, sizeof read) == (address == ADDRESS ? 0 : SILENT));
    }
    for (unsigned bit = 0; bit < 64; bit++) {
        const size_t size = seal(ADDRESS, read, sizeof read);
        frame[bit / 8] ^= (uint8_t)(1U << (bit % 8));
        CHECK(rw_app_take_frame(&bench.app, frame, size) == 0);
    }
    CHECK(ASK(0x84, 2) == SILENT);
}

static void test_each_bad_request_gets_its_exception(void) {
    commission();
    CHECK(ASK(1, 0, 0, 0, 1) == 1 && ASK(5, 0, 0, 0xFF, 0) == 1 && ASK(43, 14, 1, 0) == 1);
    CHECK(ASK(4, 0, 0, 0, 96) == 0 && reply_bytes == 197);
    CHECK(ASK(4, 0, 0, 0, 97) == 2 && ASK(3, 0, 96, 0, 1) == 2 && ASK(4, 255, 255, 0, 2) == 2);
    CHECK(ASK(4, 0, 200, 0, 1) == 2 && ASK(3, 0, 200, 0, 2) == 0 && ASK(3, 0, 200, 0, 3) == 2);
    CHECK(ASK(4, 0, 0, 0, 0) == 3 && ASK(3, 0, 0, 0, 126) == 3 && ASK(4, 0, 0, 0) == 3);
    CHECK(ASK(6, 0, 1, 0, 0) == 2 && ASK(6, 0, 202, 0, 0) == 2 && ASK(6, 0, 200, 0) == 3);
    CHECK(ASK(16, 0, 200, 0, 2, 4, 5, 220, 0, 0) == 0 && reply_bytes == 8);
    CHECK(ASK(16, 0, 201, 0, 2, 4, 0, 0, 0, 0) == 2 && ASK(16, 0, 200, 0, 2, 2, 0, 0) == 3);
    CHECK(ASK(16, 0, 200, 0, 0, 0) == 3);
}

static void test_a_written_speed_reaches_the_monitor_in_either_direction(void) {
    commission();
    hold(RW_HOLDING_SPEED, 1500);
    CHECK_NEAR(bench.app.node.jobs.monitoring.shaft_hz, 25, 1e-6);
    hold(RW_HOLDING_SPEED, 65536 - 900);
    CHECK_NEAR(bench.app.node.jobs.monitoring.shaft_hz, 15, 1e-6);
    hold(RW_HOLDING_SPEED, 65535); /* the map's two words for unknown */
    CHECK(bench.app.node.jobs.monitoring.shaft_hz == 0);
    hold(RW_HOLDING_SPEED, 32768);
    CHECK(bench.app.node.jobs.monitoring.shaft_hz == 0);
}

static void learn_the_machine(void) {
    const rw_learn_request learn = {RW_LEARN_ANEW, 20 * RW_DEFAULT_INTERVAL_S};
    CHECK(tunnel(RW_REQUEST_LEARN, &learn, sizeof learn, 0) == RW_PIECE_REPLY);
    bench_run(&bench, 22 * RW_DEFAULT_INTERVAL_S, 0.2F);
}

static void test_a_worn_out_store_is_told_and_lets_no_alarm_be_cleared_unseen(void) {
    commission();
    learn_the_machine();
    bench_run(&bench, 6 * RW_DEFAULT_INTERVAL_S, 4);
    const unsigned first = input(RW_MAP_ALARMS);
    CHECK((input(FLAGS) & RW_FLAG_WATCHED) != 0 && rw_report_store(&bench.app.node).problems == 0);
    bench.memory.worn_sectors = ~(1U << bench.app.node.journal.sector);
    bench.app.node.journal.head = (bench.app.node.journal.sector + 1) * RW_MEMORY_SECTOR_BYTES;
    for (int snapshot = 0; snapshot < 8; snapshot++) {
        bench_run(&bench, RW_DEFAULT_INTERVAL_S, 4);
        hold(RW_HOLDING_ACKNOWLEDGE, first);
    }
    CHECK(bench.memory.alarm_pin && input(RW_MAP_ALARMS) != first);
    CHECK((input(FLAGS) & RW_FLAG_WATCHED) == 0 && !bench.memory.watch_pin);
    CHECK(rw_report_store(&bench.app.node).problems == RW_STORE_WORN_OUT);
    bench.memory.worn_sectors = 0; /* it was the supply */
    hold(RW_HOLDING_ACKNOWLEDGE, input(RW_MAP_ALARMS));
    CHECK((input(FLAGS) & RW_FLAG_WATCHED) != 0 && !bench.memory.alarm_pin);
}

static void test_only_an_alarms_number_acknowledges_it_and_no_all_clear_follows(void) {
    commission();
    CHECK(input(SEVERITY) == RW_MAP_UNKNOWN && input(STATE) == RW_POINT_WAITING);
    learn_the_machine();
    CHECK(input(SEVERITY) == 0 && input(STATE) == RW_STATE_OK && input(FLAGS) == RW_FLAG_WATCHED);
    CHECK(input(HEARTBEAT) == 22 * RW_DEFAULT_INTERVAL_S);

    bench_run(&bench, 6 * RW_DEFAULT_INTERVAL_S, 4);
    const unsigned first = input(RW_MAP_ALARMS);
    CHECK(input(SEVERITY) >= RW_SEVERITY_ALARM && input(STATE) == RW_STATE_ALARM);
    hold(RW_HOLDING_ACKNOWLEDGE, 0);
    hold(RW_HOLDING_ACKNOWLEDGE, 1);
    CHECK(bench.memory.alarm_pin);
    hold(RW_HOLDING_ACKNOWLEDGE, first);
    CHECK(!bench.memory.alarm_pin && (input(FLAGS) & RW_FLAG_ACKNOWLEDGED) != 0);
    for (int snapshot = 0; snapshot < 6; snapshot++) {
        CHECK(input(SEVERITY) >= RW_SEVERITY_ALARM && input(STATE) != RW_STATE_OK);
        bench_run(&bench, RW_DEFAULT_INTERVAL_S, 4);
        hold(RW_HOLDING_ACKNOWLEDGE, first);
    }
    CHECK(bench.memory.alarm_pin && input(RW_MAP_ALARMS) != first);

    bench_power_cycle(&bench);
    CHECK(input(SEVERITY) >= RW_SEVERITY_ALARM);
    hold(RW_HOLDING_ACKNOWLEDGE, input(RW_MAP_ALARMS));
    const unsigned severity = input(SEVERITY);
    bench_power_cycle(&bench);
    bench_run(&bench, 60 * RW_DEFAULT_INTERVAL_S, 0.002F);
    CHECK(input(STATE) == RW_STATE_STOPPED && input(SEVERITY) == severity);
    bench_run(&bench, 6 * RW_DEFAULT_INTERVAL_S, 0.2F);
    CHECK(input(SEVERITY) == 0 && input(FLAGS) == RW_FLAG_WATCHED);
    bench_power_cycle(&bench);
    bench_run(&bench, 2, 0.2F);
    CHECK(input(SEVERITY) == 0);

    bench.memory.sensor_unplugged = true;
    bench_run(&bench, 2 * RW_DEFAULT_INTERVAL_S, 0);
    CHECK(input(SEVERITY) == RW_MAP_UNKNOWN && input(STATE) == RW_STATE_SENSOR_FAULT);
    CHECK((input(FLAGS) & RW_FLAG_WATCHED) == 0 && input(13) == RW_MAP_UNKNOWN);
}

static void test_an_address_is_kept_only_once_a_request_has_come_through_it(void) {
    bench_new(&bench);
    propose();
    CHECK(input(0) == RW_MAP_VERSION);
    CHECK(tunnel(RW_REQUEST_HELLO, &(rw_hello){0}, sizeof(rw_hello), 1) == RW_PIECE_UNKNOWN);
    for (int second = 0; second <= RW_LINE_TRIAL_S; second++) {
        bench_run(&bench, 1, 0.2F);
    }
    CHECK(ASK(4, 0, 0, 0, 1) == SILENT && bench_status(&bench).boot == 1);
    propose();
    bench_power_cycle(&bench);
    CHECK(bench.memory.line.address == 0);

    commission();
    bench_power_cycle(&bench);
    CHECK(bench.memory.line.address == ADDRESS && input(0) == RW_MAP_VERSION);
}

static bool keeps_address_after_holding(int seconds) {
    commission();
    bench.memory.button_down = true;
    bench_run(&bench, seconds, 0.2F);
    bench.memory.button_down = false;
    settle();
    bench_power_cycle(&bench);
    return bench.memory.line.address == ADDRESS;
}

static void test_holding_the_button_drops_the_address_and_a_press_or_a_jam_does_not(void) {
    CHECK(keeps_address_after_holding(1) && keeps_address_after_holding(100));
    CHECK(!keeps_address_after_holding(7));
}

static void test_a_new_node_on_a_shared_line_does_not_drive_it_to_object(void) {
    bench_new(&bench);
    const uint8_t modbus[] = {3, 4, 0, 0, 0, 1, 0x30, 0x28, 0};
    CHECK(bench_send(&bench, modbus, sizeof modbus) == RW_REPLY_DAMAGED && !bench.memory.driven);
    CHECK(bench_status(&bench).boot == 1 && bench.memory.driven);
}

static void test_a_reply_that_is_owed_is_dropped_when_the_line_changes(void) {
    commission();
    const uint8_t piece[] = {RW_FUNCTION_SEND, 0, RW_TUNNEL_LAST >> 8U, 0, 1};
    CHECK(rw_app_take_frame(&bench.app, frame, seal(ADDRESS, piece, sizeof piece)) ==
          RW_REPLY_LATER);
    rw_addressing_forget(&bench.app.node.addressing);
    (void)rw_app_step(&bench.app);
    CHECK(bench.memory.line.address == 0);
    CHECK(rw_app_resume_frame(&bench.app, frame, true) == 0);
}

int main(void) {
    test_the_crc_and_the_silence_are_the_standard_ones();
    test_it_is_silent_unless_a_sound_frame_has_its_address();
    test_each_bad_request_gets_its_exception();
    test_a_written_speed_reaches_the_monitor_in_either_direction();
    test_a_worn_out_store_is_told_and_lets_no_alarm_be_cleared_unseen();
    test_only_an_alarms_number_acknowledges_it_and_no_all_clear_follows();
    test_an_address_is_kept_only_once_a_request_has_come_through_it();
    test_holding_the_button_drops_the_address_and_a_press_or_a_jam_does_not();
    test_a_new_node_on_a_shared_line_does_not_drive_it_to_object();
    test_a_reply_that_is_owed_is_dropped_when_the_line_changes();
    return 0;
}
