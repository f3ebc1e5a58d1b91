/* Part of protocol.h: who a node is, its settings and its status. */
#ifndef RW_PROTOCOL_STATUS_H
#define RW_PROTOCOL_STATUS_H

#include <stdint.h>

#include "rotorwatch/machine.h"
#include "rotorwatch/signal.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { RW_NODE_ID_BYTES = 12, RW_BOARD_NAME_BYTES = 16 };

typedef struct {
    uint32_t unix_s; /* the date, or 0 if the host does not know it */
} rw_hello;

typedef enum {
    RW_CAN_ENTER_BOOTLOADER = 1,
    RW_CAN_TAKE_TRAIN = 2,
    RW_CAN_GRADE = 4, /* severities, users' limits and speeds */
    RW_CAN_UPDATE = 8,
    RW_CAN_COUNT_PULSES = 32, /* it has an input for a tachometer */
} rw_capability;

typedef struct {
    uint8_t protocol_version;
    uint8_t firmware_version[3];
    uint8_t node_id[RW_NODE_ID_BYTES];
    char board[RW_BOARD_NAME_BYTES];
    uint32_t boot;              /* power-ups and resets in the life of the store */
    uint32_t capabilities;      /* rw_capability bits */
    uint32_t max_message_bytes; /* head and body, either way */
    uint32_t table_version;
    uint32_t max_table_bytes;
    uint32_t arena_bytes;
} rw_identity;

typedef enum {
    RW_RESET_UNKNOWN,
    RW_RESET_POWER_ON,
    RW_RESET_PIN,
    RW_RESET_SOFTWARE,
    RW_RESET_WATCHDOG,
    RW_RESET_BROWN_OUT,
    RW_RESET_CRASH
} rw_reset_cause;

/* How the sensor runs. */
typedef struct {
    float rate_hz;         /* the true rate of this very part */
    float units_per_count; /* one count of a sample, in the sensor's unit */
    float g_per_unit;      /* 1 for a sensor that measures in g; 0 if not a known acceleration */
    uint32_t channels;     /* 1 to RW_MAX_CHANNELS */
    uint8_t axes[RW_MAX_CHANNELS]; /* the rw_axis of each channel */
} rw_sensor_format;

enum { RW_SETTINGS_VERSION = 1, RW_DEFAULT_RANGE_G = 16, RW_MAX_INTERVAL_S = 86400 };

typedef struct {
    uint32_t version;
    uint32_t range_g;    /* 2, 4, 8 or 16 */
    uint32_t interval_s; /* from one snapshot's start to the next: 1 to RW_MAX_INTERVAL_S */
    rw_machine machine;  /* fields left at 0 come from each table */
} rw_settings;

typedef struct {
    uint32_t size;     /* 0 if no table is stored */
    uint32_t identity; /* the table's CRC-32 */
    int32_t status;    /* RW_OK, or why it does not run live */
} rw_slot;

/* Since the last reset. */
typedef struct {
    uint32_t damaged_frames;
    uint32_t serial_errors;
    uint32_t overruns;      /* times that wanted samples were lost */
    uint32_t clipped;       /* frames and snapshots */
    uint32_t stuck;         /* frames and snapshots from a sensor that was exactly constant */
    uint32_t sensor_losses; /* times that the sensor went missing */
    uint32_t flash_errors;
    uint32_t unlogged_changes; /* of state, which came too fast for the wear budget */
} rw_counters;

typedef struct {
    uint64_t uptime_ms;
    uint32_t boot;
    uint32_t reset_cause;
    uint32_t powered_s;          /* of the node, over all boots */
    uint32_t running_s;          /* of the machine, likewise */
    uint16_t load_permille;      /* in the last second */
    uint16_t peak_load_permille; /* in the busiest second */
    uint32_t stack_used_bytes;
    uint32_t stack_bytes;
    uint32_t arena_used_bytes;
    uint32_t capture_values; /* the samples x channels that fit beside the health monitor */
    uint32_t store_erases;   /* of all its sectors together */
    rw_slot classifier;
    rw_slot baseline;
    rw_settings settings;
    rw_sensor_format sensor;
    rw_signal monitored; /* those of its channels that the health monitor takes */
    uint8_t sensor_present;
    uint8_t state; /* the last snapshot's rw_state, or RW_NONE */
    uint8_t alarm_latched;
    uint8_t modes;    /* speeds and loads in the baseline */
    uint32_t learned; /* running snapshots so far, of */
    uint32_t wanted;  /* these; 0 unless learning is under way */
    uint32_t next_frame;
    uint32_t next_snapshot;
    uint32_t next_event;
    rw_counters counters;
} rw_node_status;

typedef enum {
    RW_STORE_NEWER = 1, /* nothing is watched, and since the latch is unknown it is shown as set */
    RW_STORE_INVALID_SETTINGS = 2, /* the defaults stand in for them */
    RW_STORE_WORN_OUT = 4          /* it takes no more records, so a reset would lose a new alarm */
} rw_store_problem;

typedef struct {
    uint32_t version;  /* of the store that was found; 0 if there is none */
    uint32_t problems; /* rw_store_problem bits */
} rw_store_status;

typedef struct {
    float temperature_c;      /* the sensor's; NaN if it is not known */
    uint32_t core_hz;         /* 0 on a simulated board */
    uint32_t crystal_hz;      /* behind that clock; 0 if it runs from an RC oscillator */
    uint32_t buffer_samples;  /* so many may wait while the node computes */
    uint32_t brown_out_reset; /* 1 if the chip is held in reset on a supply that is too low */
} rw_hardware_status;

typedef enum {
    RW_TACHOMETER_NONE,
    RW_TACHOMETER_IN_USE,
    RW_TACHOMETER_SILENT, /* the shaft stands, or a wire is broken */
    RW_TACHOMETER_IRREGULAR,
    RW_TACHOMETER_TOO_FAST, /* for the speed that is stated */
    RW_TACHOMETER_DOUBTED,  /* a whole ratio off what the vibration shows, or the mains */
    RW_TACHOMETER_UNTIMED,  /* the board runs from an RC oscillator */
    RW_TACHOMETER_WAITING   /* for its first reading */
} rw_tachometer_state;

typedef struct {
    uint32_t state;
    float shaft_hz; /* by its latest pulses, also if that is not in use; or 0 */
} rw_tachometer_status;

#ifdef __cplusplus
}
#endif

#endif
