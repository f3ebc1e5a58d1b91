"""The protocol's layouts and numbers are those that clients were promised. Lines are only added."""

import re

import pytest

from rotorwatch.bindings.native import c_words, ffi, lib

# Each structure, its size in bytes, and its fields in order.
STRUCTURES = """
rw_message_head 4: u8 kind, i8 status, u16 sequence
rw_hello 4: u32 unix_s
rw_identity 56: u8 protocol_version, u8[3] firmware_version, u8[12] node_id, char[16] board, u32
    boot, u32 capabilities, u32 max_message_bytes, u32 table_version, u32 max_table_bytes, u32
    arena_bytes
rw_node_status 208: u64 uptime_ms, u32 boot, u32 reset_cause, u32 powered_s, u32 running_s, u16
    load_permille, u16 peak_load_permille, u32 stack_used_bytes, u32 stack_bytes, u32
    arena_used_bytes, u32 capture_values, u32 store_erases, rw_slot classifier, rw_slot baseline,
    rw_settings settings, rw_sensor_format sensor, rw_signal monitored, u8 sensor_present, u8 state,
    u8 alarm_latched, u8 modes, u32 learned, u32 wanted, u32 next_frame, u32 next_snapshot, u32
    next_event, rw_counters counters
rw_field_head 4: u16 tag, u16 size
rw_store_status 8: u32 version, u32 problems
rw_hardware_status 20: f32 temperature_c, u32 core_hz, u32 crystal_hz, u32 buffer_samples, u32
    brown_out_reset
rw_tachometer_status 8: u32 state, f32 shaft_hz
rw_slot 12: u32 size, u32 identity, i32 status
rw_settings 44: u32 version, u32 range_g, u32 interval_s, rw_machine machine
rw_machine 32: f32 shaft_hz, f32[4] orders, f32[3] zone_limits_mm_s
rw_sensor_format 20: f32 rate_hz, f32 units_per_count, f32 g_per_unit, u32 channels, u8[4] axes
rw_signal 16: f32 rate_hz, f32 g_per_unit, u16 channels, u16 frame_length, u8[4] axes
rw_counters 32: u32 damaged_frames, u32 serial_errors, u32 overruns, u32 clipped, u32 stuck, u32
    sensor_losses, u32 flash_errors, u32 unlogged_changes
rw_poll 20: u32 boot, u32 next_frame, u32 next_snapshot, u32 next_event, u16 max_bytes, u8 kinds, u8
    wait
rw_poll_head 32: u64 uptime_ms, u8[12] node_id, u32 boot, u32 powered_s, u8 alarm_latched, u8 more,
    u16 reserved
rw_item_head 4: u16 kind, u16 size
rw_frame_item 48: rw_stamp stamp, rw_diagnosis diagnosis
rw_snapshot_item 88: rw_stamp stamp, rw_health health
rw_stamp 32: u64 first_sample, u64 uptime_ms, u32 sequence, u32 model, u32 samples, u32 after_gap
rw_diagnosis 16: i16 label, i16 closest, u32 flags, f32 strangeness, f32 margin
rw_health 56: u8 state, u8 channel, u8 fault, u8 harm, u16 flags, u8 cause, u8 mode, u8 zone, u8
    baseline_fault, u8 moved_bands, u8 progress, f32 ikl, f32 ikl_limit, f32 rms, f32 rms_limit, f32
    velocity_mm_s, f32 velocity_limit_mm_s, f32 speed_ratio, f32 line_hz, i8[8] band_change_db,
    u8[4] fault_db
rw_finding 12: u8 severity, u8 fault, u8 indicator, u8 baseline_fault, u16 dead_channels, u16
    not_assessed, f32 shaft_hz
rw_reading 12: u8 indicator, u8 channel, u8 grade, u8 severity, i16 value, i16[3] limits
rw_user_limit 8: u8 indicator, u8 channel, i16[3] limits
rw_conditions 8: f32 shaft_hz, f32 interval_s
rw_event 88: u32 number, u32 kind, u32 detail, u32 boot, u32 uptime_s, u32 powered_s, u32 running_s,
    u32 unix_s, rw_health health
rw_read_request 12: u32 object, u32 offset, u32 count
rw_read_head 8: u32 size, u32 crc
rw_write_begin 8: u32 object, u32 size
rw_learn_request 8: u32 action, u32 duration_s
rw_capture_request 8: u32 samples, u32 channels
rw_capture_head 32: u64 uptime_ms, u32 samples, rw_sensor_format format
rw_replay_begin 56: u32 mode, u32 learning_snapshots, rw_signal signal, rw_machine machine
rw_measured 10: u16[4] velocities, i16 temperature
rw_line 8: u32 baud, u8 address, u8 parity, u16 reserved
rw_reset_request 8: u32 boot, u32 into_bootloader
rw_image_head 40: u32 magic, u32 format, char[16] board, u8[3] firmware_version, u8 store_version,
    u32 bytes, u32 code_crc, u32 digest
rw_firmware_status 64: rw_image_head image, u32 room_bytes, u32 trial_left_s, u32 staged_digest, u32
    staged_bytes, rw_last_update last
rw_last_update 8: u32 digest, u32 outcome
"""

# Each prefix of constants, and all that start with it.
ENUMS = """
REQUEST: 1 hello, 2 status, 3 poll, 4 read, 5 write-begin, 6 write, 7 write-commit, 8 learn, 9
    acknowledge, 10 capture, 11 replay-begin, 12 replay, 13 release, 14 reset, 15 erase, 16
    replay-train, 17 speed, 18 update-begin, 19 update-write, 20 update-install, 21 update-confirm,
    22 firmware, 24 line
REFUSAL: 1 unknown-request, 2 malformed, 3 interrupted, 4 no-table, 5 wrong-kind, 6 no-sensor, 7
    overruns, 8 no-bootloader, 9 newer-store, 10 no-replay, 11 bad-image, 12 wrong-board, 13
    older-image, 14 on-trial, 15 unproven, 16 update-failed, 17 no-line, 20 unsuited, 21
    band-limited
ERR: -17 switched-off, -16 io, -15 state, -14 signal, -13 host-only, -12 table-content, -11
    table-feature, -10 table-section, -9 table-checksum, -8 table-too-large, -7 table-truncated, -6
    table-version, -5 not-a-table, -4 no-memory, -3 constant, -2 not-finite, -1 argument
TAG: 1 store, 2 signal, 3 train, 4 speed-range, 5 train-size, 6 component, 7 settings-crc, 8
    finding, 9 readings, 10 limits, 11 severity, 16 measured, 17 line, 20 hardware, 21 watching, 22
    tachometer, 23 pulses-per-turn
EVENT: 1 boot, 2 dated, 3 state, 4 alarm, 5 acknowledged, 6 classifier, 7 baseline, 8 settings, 9
    learning-started, 10 learned, 11 learning-abandoned, 12 restored, 13 unreadable, 14 erased, 15
    update-started, 16 updated, 17 update-failed, 20 address
OBJECT: 0 classifier, 1 baseline, 2 settings, 3 checkpoint, 4 capture, 5 features, 6 learned, 7
    image
ITEM: 1 frame, 2 snapshot, 4 event
LEARN: 0 anew, 1 add, 2 finish, 3 cancel
REPLAY: 0 classify, 1 monitor, 2 learn
SAMPLES: 1 after-gap, 2 end-snapshot, 4 after-learning, 8 after-conditions
STATE: 0 learning, 1 ok, 2 changed, 3 alarm, 4 stopped, 5 sensor-fault
FAULT: 0 outer-race, 1 inner-race, 2 ball, 3 cage, 4 bearing, 5 unbalance, 6 misalignment, 7
    looseness, 8 gear-tooth, 9 gear-wear, 10 belt, 11 blade-pass, 12 unexplained-impacts, 13
    unexplained-vibration
SEVERITY: 0 normal, 1 warning, 2 alarm, 3 danger
INDICATOR: 0 level, 1 velocity, 2 peak, 3 envelope-line, 4 band, 12 klid, 13 family
GRADE: 0 untested, 1 none, 2 weak, 3 clear
EXCEEDANCE: 1 level, 2 velocity, 4 bearing
HEALTH: 1 latched, 2 clipped, 4 transient, 8 new-speed, 16 learning, 32 learned, 64 no-index, 128
    no-baseline, 256 baseline-full, 512 raised, 1024 again, 2048 moved, 4096 rising, 8192 alone,
    16384 unheard
FRAME: 1 clipped, 2 after-gap
LABEL: -2 sensor-fault, -1 unknown
CAN: 1 enter-bootloader, 2 take-train, 4 grade, 8 update, 32 count-pulses
RESET: 0 unknown, 1 power-on, 2 pin, 3 software, 4 watchdog, 5 brown-out, 6 crash
OUTCOME: 0 none, 1 kept, 2 hung, 3 crashed, 4 reset, 5 unconfirmed, 6 damaged, 7 flash-failed, 8
    no-way-back, 16 lost-sensor, 17 lost-classifier, 18 lost-baseline, 19 lost-settings, 20
    lost-store
STORE: 1 newer, 2 invalid-settings, 4 worn-out
TACHOMETER: 0 none, 1 in-use, 2 silent, 3 irregular, 4 too-fast, 5 doubted, 6 untimed, 7 waiting
AXIS: 0 unnamed, 1 x, 2 y, 3 z
PARITY: 0 even, 1 none, 2 odd
FUNCTION: 17 identify, 65 send, 66 fetch
PIECE: 0 unknown, 1 taken, 2 working, 3 held, 4 reply
"""

CONSTANTS = {
    "PROTOCOL_VERSION": 1,
    "DEFAULT_BAUD": 921_600,
    "REPLY": 0x80,
    "REPLY_DAMAGED": 0xFF,
    "MAX_ITEM_BYTES": 468,
    "MAX_SETTINGS_BYTES": 5120,
    "MAX_USER_LIMITS": 16,
    "MAX_PULSES_PER_TURN": 1024,
    "MAX_COMPONENT_BYTES": 64,
    "MAX_INTERVAL_S": 86_400,
    "SETTINGS_VERSION": 1,
    "STEPS_PER_DB": 50,
    "STEPS_PER_MM_S": 100,
    "STEPS_PER_DEGREE": 10,
    "NO_VALUE": -32768,
    "NO_LIMIT": 32767,
    "NONE": 255,
    "IMAGE_MAGIC": int.from_bytes(b"RWFW", "little"),
    "IMAGE_FORMAT": 1,
    "TUNNEL_STATES": 8,
    "TUNNEL_LAST": 0x8000,
    "REPLY_WAIT_US": 6000,
    "LINE_TRIAL_S": 20,
}


def entries(text):
    """`head: body`, where an indented line goes on with the one before."""
    return dict(line.split(": ") for line in re.sub(r"\n +", " ", text).strip().splitlines())


def described(name, kind):
    length = f"[{kind.length}]" if kind.kind == "array" else ""
    element = (kind.item if length else kind).cname
    short = re.sub(r"^(u|i)i?nt(\d+)_t$", r"\1\2", element).replace("float", "f32")
    return f"{short}{length} {name}"


@pytest.mark.parametrize("head", entries(STRUCTURES))
def test_a_structure_keeps_its_fields_and_has_no_padding(head):
    name, size = head.split()
    fields = {field_name: field.type for field_name, field in ffi.typeof(name).fields}
    assert ", ".join(map(described, fields, fields.values())) == entries(STRUCTURES)[head]
    assert int(size) == ffi.sizeof(name) == sum(map(ffi.sizeof, fields.values()))


@pytest.mark.parametrize("prefix", entries(ENUMS))
def test_an_enum_keeps_its_numbers(prefix):
    listed = ", ".join(f"{number} {word}" for number, word in c_words(f"RW_{prefix}_").items())
    assert listed == entries(ENUMS)[prefix]


def test_the_constants_keep_their_values():
    assert {name: getattr(lib, f"RW_{name}") for name in CONSTANTS} == CONSTANTS
