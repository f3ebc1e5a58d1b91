/* The IIS3DWB accelerometer. Interrupts move its FIFO into a ring that holds 77 ms, so sampling
 * goes on while the main loop computes a frame. */
#ifndef ROTORWATCH_STM32F4_IIS3DWB_H
#define ROTORWATCH_STM32F4_IIS3DWB_H

#include "board.h"

/* As sensor_start and sensor_read in board.h. */
bool iis3dwb_start(void *context, const rw_sensor_wish *wish, rw_sensor_format *format);
size_t iis3dwb_read(void *context, int16_t *counts, size_t capacity, bool *gap);

/* These two must not preempt each other. The tick polls the FIFO's level, which saves the wire for
 * an interrupt line and cannot be left waiting for an edge that was missed. */
void iis3dwb_tick_handler(void);
void iis3dwb_burst_handler(void);

#endif
