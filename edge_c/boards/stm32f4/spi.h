/* SPI2 as master of one device: mode 0, 6.25 MHz. */
#ifndef ROTORWATCH_STM32F4_SPI_H
#define ROTORWATCH_STM32F4_SPI_H

#include <stdint.h>

void spi_init(void);

void spi_select(void);
void spi_release(void);

/* Sends a byte and returns the one received. */
uint8_t spi_exchange(uint8_t byte);

/* Receives `count` bytes by DMA. IRQ_DMA1_STREAM3 marks the end, and its handler must call
 * spi_finish_burst(). */
void spi_start_burst(uint8_t *bytes, uint32_t count);
void spi_finish_burst(void);

#endif
