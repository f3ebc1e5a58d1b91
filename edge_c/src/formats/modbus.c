/* Modbus RTU's CRC and silence, and a point's state as registers. */
#include "rotorwatch/modbus.h"

#include "dsp/decibels.h"

enum {
    VERSION,
    SEVERITY,
    STATE,
    FLAGS,
    HEARTBEAT,
    FAULT,
    BLIND,
    ALARMS,
    LOSSES,
    AGE,
    CHANNEL,
    ZONE,
    SPEED,
    VELOCITY,
    VELOCITY_LIMIT,
    ACCELERATION,
    ACCELERATION_LIMIT,
    PEAK,
    INDEX,
    LEARNED,
    TEMPERATURE,
    FIRST_VELOCITY,
    FIRST_DB = 32,
    FIRST_SEVERITY = 64,
    UNKNOWN_SIGNED = 0x8000
};
_Static_assert((int)ALARMS == (int)RW_MAP_ALARMS, "one register");

/* It saturates, so that a large value never reads as a small one or as none. */
static uint16_t scaled(float value, float per_unit) {
    return value >= 0 ? (uint16_t)rw_min((value * per_unit) + 0.5F, RW_MAP_UNKNOWN - 1)
                      : (uint16_t)RW_MAP_UNKNOWN;
}

static uint16_t scaled_unless_zero(float value, float per_unit) {
    return value > 0 ? scaled(value, per_unit) : (uint16_t)RW_MAP_UNKNOWN;
}

static uint16_t scaled_signed(float value, float per_unit) {
    if (!rw_is_finite(value)) {
        return UNKNOWN_SIGNED;
    }
    const float steps = rw_clamp(value * per_unit, -INT16_MAX, INT16_MAX);
    return (uint16_t)(int16_t)(steps + (steps < 0 ? -0.5F : 0.5F));
}

static uint16_t counted_from(uint8_t code, uint16_t first) {
    return code == RW_NONE ? (uint16_t)RW_MAP_UNKNOWN : (uint16_t)(code + first);
}

static void fill_figures(const rw_point_figures *figures, uint16_t *registers) {
    const float g = figures->g_per_unit;
    registers[CHANNEL] = counted_from(figures->channel, 1);
    registers[ZONE] = counted_from(figures->zone, 1);
    registers[SPEED] = scaled_unless_zero(figures->shaft_hz, 60);
    registers[VELOCITY] = scaled_unless_zero(figures->velocity_mm_s, 100);
    registers[VELOCITY_LIMIT] = scaled_unless_zero(figures->velocity_limit_mm_s, 100);
    registers[ACCELERATION] = scaled_unless_zero(g * figures->rms, 1000);
    registers[ACCELERATION_LIMIT] = scaled_unless_zero(g * figures->rms_limit, 1000);
    registers[INDEX] = scaled(figures->ikl, 100);
    registers[LEARNED] = counted_from(figures->percent, 0);
    for (int c = 0; c < RW_MAX_CHANNELS; c++) {
        registers[FIRST_VELOCITY + c] = scaled_unless_zero(figures->velocities_mm_s[c], 100);
    }
    for (uint32_t i = 0; i < figures->reading_count; i++) {
        const rw_reading *reading = &figures->readings[i];
        if (reading->value == RW_NO_VALUE || reading->indicator >= FIRST_SEVERITY - FIRST_DB) {
            continue;
        }
        const float db = (float)reading->value / RW_STEPS_PER_DB;
        registers[FIRST_DB + reading->indicator] = scaled_signed(db, 100);
        registers[FIRST_SEVERITY + reading->indicator] = reading->severity;
        if (reading->indicator == RW_INDICATOR_PEAK) {
            registers[PEAK] = scaled_unless_zero(g * rw_amplitude_of(db), 100);
        }
    }
}

void rw_map_fill(const rw_point *point, uint16_t *registers) {
    for (int i = 0; i < RW_MAP_REGISTERS; i++) {
        registers[i] = i >= FIRST_DB && i < FIRST_SEVERITY ? UNKNOWN_SIGNED : RW_MAP_UNKNOWN;
    }
    registers[VERSION] = RW_MAP_VERSION;
    if (point->severity != RW_SEVERITY_NORMAL || point->blind == 0) {
        registers[SEVERITY] = counted_from(point->severity, 0);
    }
    registers[STATE] = point->state;
    registers[FLAGS] = point->flags;
    registers[HEARTBEAT] = point->heartbeat;
    registers[FAULT] = point->fault == RW_NONE ? 0 : point->fault + 1;
    registers[BLIND] = point->blind;
    registers[ALARMS] = point->alarms;
    registers[LOSSES] = point->losses;
    registers[AGE] = scaled(point->age_s, 1);
    registers[TEMPERATURE] = scaled_signed(point->temperature_c, 10);
    if (point->figures != NULL) {
        fill_figures(point->figures, registers);
    }
}

/* The remainders of the 16 nibbles under the reflected polynomial 0xA001. */
#define CRC16_STEP(c) (((c) >> 1U) ^ (((c) & 1U) * 0xA001U))
#define CRC16_NIBBLE(c) CRC16_STEP(CRC16_STEP(CRC16_STEP(CRC16_STEP(c))))
#define FOUR(c)                                                                                    \
    CRC16_NIBBLE(c), CRC16_NIBBLE((c) + 1U), CRC16_NIBBLE((c) + 2U), CRC16_NIBBLE((c) + 3U)

uint16_t rw_modbus_crc(const uint8_t *bytes, size_t count) {
    static const uint16_t remainders[16] = {FOUR(0U), FOUR(4U), FOUR(8U), FOUR(12U)};
    uint32_t crc = UINT16_MAX;
    for (size_t i = 0; i < count; i++) {
        crc ^= bytes[i];
        crc = (crc >> 4U) ^ remainders[crc & 15U];
        crc = (crc >> 4U) ^ remainders[crc & 15U];
    }
    return (uint16_t)crc;
}

/* "Modbus over serial line" 1.02, 2.5.1.1: 3.5 characters, and a fixed time above 19,200 baud. */
uint32_t rw_modbus_silence_us(uint32_t baud) {
    return baud > 19200 ? 1750 : ((3500000U * RW_MODBUS_CHARACTER_BITS) + baud - 1) / baud;
}
