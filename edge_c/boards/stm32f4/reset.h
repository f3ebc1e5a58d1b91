/* Every way in which the node restarts, and how it tells them apart afterwards. */
#ifndef ROTORWATCH_STM32F4_RESET_H
#define ROTORWATCH_STM32F4_RESET_H

#include "protocol.h"

typedef enum { RESTART_NORMAL, RESTART_AFTER_CRASH, RESTART_IN_BOOTLOADER } restart_kind;

_Noreturn void restart(restart_kind kind);

/* Hands over to the ROM bootloader if the restart asked for it. Call it first after reset, while
 * the chip is as the bootloader expects it and the watchdog, which cannot be stopped, is off. */
void enter_bootloader_if_asked(void);

/* Clears what it reads, so ask once. */
rw_reset_cause take_reset_cause(void);

void watchdog_start(void);
void watchdog_feed(void *context);

#endif
