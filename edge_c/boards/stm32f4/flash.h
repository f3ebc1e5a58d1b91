/* The store: flash sectors 5 to 7. The core stalls while either operation runs. */
#ifndef ROTORWATCH_STM32F4_FLASH_H
#define ROTORWATCH_STM32F4_FLASH_H

#include <stdbool.h>
#include <stdint.h>

#define STORE ((uint8_t *)0x08020000U)
enum { STORE_SECTOR_BYTES = 128 * 1024, STORE_SECTORS = 3 };

/* As in board.h. Both refuse anything outside the store, so the image cannot be harmed. */
bool flash_erase(void *context, uint32_t sector);
bool flash_program(void *context, uint32_t offset, const uint8_t *bytes, uint32_t count);

#endif
