/* From reset to main(), and the stack. */
#ifndef ROTORWATCH_STM32F4_STARTUP_H
#define ROTORWATCH_STM32F4_STARTUP_H

#include <stdint.h>

_Noreturn void reset_handler(void);
int main(void);

uint32_t stack_bytes(void);

/* The most that has been used since reset. */
uint32_t stack_used_bytes(void);

#endif
