/* Answers each function of Modbus, or gives its exception. A reply overwrites its request. */
#include "modbus_link.h"

#include "numeric.h"

/* "Modbus application protocol" 1.1b3. Its numbers are big-endian. */
enum { READ_HOLDING = 3, READ_INPUT = 4, WRITE_ONE = 6, WRITE_SEVERAL = 16, EXCEPTION = 0x80 };
enum { ILLEGAL_FUNCTION = 1, ILLEGAL_ADDRESS = 2, ILLEGAL_VALUE = 3 };
enum { MOST_READ = 125, MOST_WRITTEN = 123, RUNNING = 0xFF };

/* Places in a frame. */
enum { ADDRESS, FUNCTION, BODY, BYTE_COUNT = BODY, COUNTED, CRC_BYTES = 2 };
enum { HOLDINGS = 2, SPEED = 0, ACKNOWLEDGE = RW_HOLDING_ACKNOWLEDGE - RW_HOLDING_SPEED };

static uint16_t word_at(const uint8_t *bytes) {
    return (uint16_t)((bytes[0] * 256U) + bytes[1]);
}

static void put_word(uint8_t *bytes, uint16_t word) {
    bytes[0] = (uint8_t)(word / 256U);
    bytes[1] = (uint8_t)word;
}

static size_t sealed(uint8_t *frame, size_t size) {
    const uint16_t crc = rw_modbus_crc(frame, size);
    frame[size] = (uint8_t)crc;
    frame[size + 1] = (uint8_t)(crc / 256U);
    return size + CRC_BYTES;
}

static size_t counted(uint8_t *frame, size_t count) {
    frame[BYTE_COUNT] = (uint8_t)count;
    return sealed(frame, COUNTED + count);
}

static size_t refused(uint8_t *frame, uint8_t code) {
    frame[FUNCTION] += EXCEPTION;
    frame[BODY] = code;
    return sealed(frame, BODY + 1);
}

static bool are_holdings(size_t first, size_t count) {
    return first >= RW_HOLDING_SPEED && first + count <= RW_HOLDING_SPEED + HOLDINGS;
}

static size_t read_registers(const rw_modbus_link *link, uint8_t *frame, size_t body_bytes) {
    const size_t count = body_bytes == 4 ? word_at(frame + BODY + 2) : 0;
    if (count == 0 || count > MOST_READ) {
        return refused(frame, ILLEGAL_VALUE);
    }
    const size_t first = word_at(frame + BODY);
    const bool held = frame[FUNCTION] == READ_HOLDING && are_holdings(first, count);
    if (!held && first + count > RW_MAP_REGISTERS) {
        return refused(frame, ILLEGAL_ADDRESS);
    }
    const uint16_t *values = link->map.values;
    for (size_t i = first; i < first + count; i++) {
        put_word(frame + COUNTED + (2 * (i - first)),
                 held ? link->holdings[i - RW_HOLDING_SPEED].value : values[i]);
    }
    return counted(frame, 2 * count);
}

static size_t write_registers(rw_modbus_link *link, uint8_t *frame, size_t body_bytes) {
    size_t count = body_bytes == 4;
    const uint8_t *values = frame + BODY + 2;
    if (frame[FUNCTION] == WRITE_SEVERAL) {
        count = body_bytes > 5 ? word_at(frame + BODY + 2) : 0;
        count = body_bytes == 5 + (2 * count) && frame[BODY + 4] == 2 * count ? count : 0;
        values = frame + BODY + 5;
    }
    if (count == 0 || count > MOST_WRITTEN) {
        return refused(frame, ILLEGAL_VALUE);
    }
    const size_t first = word_at(frame + BODY);
    if (!are_holdings(first, count)) {
        return refused(frame, ILLEGAL_ADDRESS);
    }
    for (size_t i = 0; i < count; i++) {
        rw_holding *holding = &link->holdings[first - RW_HOLDING_SPEED + i];
        holding->value = word_at(values + (2 * i));
        holding->written = holding->served + 1;
    }
    return sealed(frame, BODY + 4);
}

static size_t report_identity(const rw_modbus_link *link, uint8_t *frame, size_t body_bytes) {
    static const char name[] = "rotorwatch";
    if (body_bytes != 0) {
        return refused(frame, ILLEGAL_VALUE);
    }
    uint8_t *next = frame + COUNTED;
    *next++ = RW_MAP_VERSION;
    *next++ = RUNNING;
    rw_copy(next, name, sizeof name);
    rw_copy(next + sizeof name, link->node->board->id, RW_NODE_ID_BYTES);
    return counted(frame, 2 + sizeof name + RW_NODE_ID_BYTES);
}

/* Every answer of the tunnel tells of alarms, so that a master can serve that node first. */
static size_t tell_state(rw_modbus_link *link, uint8_t *frame, rw_tunnel_state state,
                         uint16_t offset) {
    frame[COUNTED] = frame[BODY]; /* the tag */
    frame[COUNTED + 1] = (uint8_t)(state + (link->map.values[RW_MAP_ALARMS] * RW_TUNNEL_STATES));
    if (state != RW_PIECE_REPLY) {
        return counted(frame, 2);
    }
    size_t count = RW_MODBUS_FRAME_BYTES - COUNTED - 4 - CRC_BYTES;
    const uint16_t place = rw_tunnel_get(&link->tunnel, offset, frame + COUNTED + 4, &count);
    put_word(frame + COUNTED + 2, place);
    return counted(frame, 4 + count);
}

size_t rw_modbus_link_resume(rw_modbus_link *link, uint8_t *frame, bool at_once) {
    if (frame[ADDRESS] != link->address) { /* the line is changing, and the tunnel with it */
        return 0;
    }
    const rw_tunnel_state state = rw_tunnel_state_of(&link->tunnel, frame[BODY]);
    return state == RW_PIECE_WORKING && !at_once ? RW_REPLY_LATER
                                                 : tell_state(link, frame, state, 0);
}

static size_t take_piece(rw_modbus_link *link, uint8_t *frame, size_t body_bytes) {
    if (body_bytes <= 3) {
        return refused(frame, ILLEGAL_VALUE);
    }
    rw_tunnel *tunnel = &link->tunnel;
    if (rw_tunnel_put(tunnel, frame[BODY], word_at(frame + BODY + 1), frame + BODY + 3,
                      body_bytes - 3)) {
        return rw_modbus_link_resume(link, frame, false);
    }
    return tell_state(link, frame, RW_PIECE_UNKNOWN, 0);
}

static size_t give_piece(rw_modbus_link *link, uint8_t *frame, size_t body_bytes) {
    return body_bytes == 3 ? tell_state(link, frame, rw_tunnel_state_of(&link->tunnel, frame[BODY]),
                                        word_at(frame + BODY + 1))
                           : refused(frame, ILLEGAL_VALUE);
}

/* A broadcast is ignored: on a mixed line, it is meant for other makers' registers. */
size_t rw_modbus_link_take(rw_modbus_link *link, uint8_t *frame, size_t size) {
    if (size < BODY + CRC_BYTES || size > RW_MODBUS_FRAME_BYTES || link->address == 0 ||
        frame[ADDRESS] != link->address || frame[FUNCTION] >= EXCEPTION ||
        rw_modbus_crc(frame, size) != 0) {
        return 0;
    }
    const size_t body_bytes = size - BODY - CRC_BYTES;
    switch (frame[FUNCTION]) {
    case READ_HOLDING:
    case READ_INPUT:
        return read_registers(link, frame, body_bytes);
    case WRITE_ONE:
    case WRITE_SEVERAL:
        return write_registers(link, frame, body_bytes);
    case RW_FUNCTION_IDENTIFY:
        return report_identity(link, frame, body_bytes);
    case RW_FUNCTION_SEND:
        return take_piece(link, frame, body_bytes);
    case RW_FUNCTION_FETCH:
        return give_piece(link, frame, body_bytes);
    default:
        return refused(frame, ILLEGAL_FUNCTION);
    }
}

void rw_modbus_link_init(rw_modbus_link *link, rw_commands *commands, uint8_t address,
                         uint8_t *request, size_t capacity) {
    link->address = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    link->node = commands->node;
    rw_zero(link->holdings, sizeof link->holdings);
    rw_tunnel_init(&link->tunnel, commands, request, capacity);
    rw_map_init(&link->map, link->node);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    link->address = address;
}

static bool was_written(rw_holding *holding) {
    const uint8_t written = holding->written;
    const bool fresh = written != holding->served;
    holding->served = written;
    return fresh;
}

bool rw_modbus_link_serve(rw_modbus_link *link) {
    rw_node *node = link->node;
    rw_map_follow(&link->map, node);
    if (was_written(&link->holdings[SPEED])) {
        const int16_t value = (int16_t)link->holdings[SPEED].value; /* a drive may reverse */
        const bool unknown = value == (int16_t)RW_MAP_UNKNOWN || value == INT16_MIN;
        const float rpm = unknown ? 0 : rw_abs(value);
        (void)rw_monitoring_set_speed(&node->jobs.monitoring, rpm / 60);
    }
    /* By its number, so that a PLC which writes in every cycle clears no alarm unseen. */
    if (was_written(&link->holdings[ACKNOWLEDGE]) &&
        link->holdings[ACKNOWLEDGE].value == link->map.kept[RW_MAP_ALARMS]) {
        (void)rw_jobs_acknowledge(&node->jobs, false);
    }
    const bool served = rw_tunnel_serve(&link->tunnel);
    rw_map_follow(&link->map, node);
    return served;
}
