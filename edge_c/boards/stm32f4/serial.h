/* USART1, 8N1 at RW_DEFAULT_BAUD, moved by DMA in both directions. */
#ifndef ROTORWATCH_STM32F4_SERIAL_H
#define ROTORWATCH_STM32F4_SERIAL_H

#include <stddef.h>
#include <stdint.h>

/* The longest burst that may arrive unread. */
enum { SERIAL_RECEIVE_BYTES = 2048 };

void serial_init(void);

/* As in board.h. */
size_t serial_read(void *context, uint8_t *bytes, size_t capacity);
void serial_write(void *context, const uint8_t *bytes, size_t count);

/* Returns when the last queued bit has left the pin. */
void serial_flush(void);

/* Overflows of the receive ring, and line errors. DMA clears a line error with the next byte, so
 * not every one is seen; the link's checksum catches the rest. */
uint32_t serial_errors(void);

void serial_received_handler(void);
void serial_sent_handler(void);

#endif
