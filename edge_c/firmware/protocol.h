/* The messages between a host and a node. */
#ifndef RW_PROTOCOL_H
#define RW_PROTOCOL_H

#include <stdint.h>

enum {
    RW_DEFAULT_BAUD = 921600,
    RW_NODE_ID_BYTES = 12,
    RW_BOARD_NAME_BYTES = 16,
    RW_MIN_LINK_BUFFER_BYTES = 1024
};

typedef enum {
    RW_RESET_UNKNOWN,
    RW_RESET_POWER_ON,
    RW_RESET_PIN,
    RW_RESET_SOFTWARE,
    RW_RESET_WATCHDOG,
    RW_RESET_BROWN_OUT,
    RW_RESET_CRASH
} rw_reset_cause;

#endif
