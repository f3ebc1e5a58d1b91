/* Time and sleep. The counter is a hardware timer, so it runs on while an erase stalls the core. */
#ifndef ROTORWATCH_STM32F4_TIMEBASE_H
#define ROTORWATCH_STM32F4_TIMEBASE_H

#include <stdint.h>

/* The tick drains the sensor, whose FIFO holds 19 ms, and wakes the main loop. */
enum { TICK_HZ = 250 };

void timebase_init(void);

/* Milliseconds since start. For the main loop only, which must ask at least once an hour. */
uint32_t timebase_ms(void);

/* Sleeps until the next interrupt has been served: one tick at most. */
void timebase_sleep(void);

/* Sleeps for at least this long. */
void timebase_delay_ms(uint32_t ms);

/* Total time asleep, without the interrupts that ended each sleep. */
uint32_t timebase_idle_us(void);

#endif
