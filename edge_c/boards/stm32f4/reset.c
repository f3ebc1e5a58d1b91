#include "reset.h"

#include <stdbool.h>

#include "cpu.h"

/* A note from before the reset: NOTE_MARK plus a restart_kind. RAM is random after power-up. */
#define NOTE_MARK 0x52574E30U
static volatile uint32_t note __attribute__((section(".noinit")));

/* 16 s, or 11 s with the fastest LSI oscillator: more than the longest erase, which is 4 s. */
#define WATCHDOG_RELOAD 0xFFFU

_Noreturn void restart(restart_kind kind) {
    note = NOTE_MARK + kind;
    memory_barrier();
    SCB_AIRCR = SCB_AIRCR_SYSRESETREQ;
    for (;;) {
        memory_barrier();
    }
}

void enter_bootloader_if_asked(void) {
    if (note != NOTE_MARK + RESTART_IN_BOOTLOADER) {
        return;
    }
    note = 0;
    RCC->APB2ENR |= RCC_APB2_SYSCFG;
    (void)RCC->APB2ENR;
    SYSCFG_MEMRMP = SYSCFG_MEMRMP_SYSTEM_FLASH; /* its vector table must be at address 0 */
    memory_barrier();
    __asm__ volatile("msr msp, %0\n bx %1" : : "r"(SYSTEM_MEMORY[0]), "r"(SYSTEM_MEMORY[1]));
    __builtin_unreachable();
}

rw_reset_cause take_reset_cause(void) {
    const uint32_t flags = RCC->CSR;
    const bool crashed = note == NOTE_MARK + RESTART_AFTER_CRASH;
    RCC->CSR |= RCC_CSR_RMVF;
    note = 0;

    /* The order matters: every reset also sets the pin's flag, and power-on the brown-out flag. */
    if (flags & RCC_CSR_PORRSTF) {
        return RW_RESET_POWER_ON;
    }
    if (flags & RCC_CSR_BORRSTF) {
        return RW_RESET_BROWN_OUT;
    }
    if (flags & RCC_CSR_IWDGRSTF) {
        return RW_RESET_WATCHDOG;
    }
    if (flags & RCC_CSR_SFTRSTF) {
        return crashed ? RW_RESET_CRASH : RW_RESET_SOFTWARE;
    }
    return (flags & RCC_CSR_PINRSTF) ? RW_RESET_PIN : RW_RESET_UNKNOWN;
}

void watchdog_start(void) {
    IWDG->KR = IWDG_KEY_START;
    IWDG->KR = IWDG_KEY_UNLOCK;
    IWDG->PR = IWDG_PR_DIV128;
    IWDG->RLR = WATCHDOG_RELOAD;
    while (IWDG->SR != 0) { /* the new values are crossing into the slow clock's domain */
    }
    IWDG->KR = IWDG_KEY_RELOAD;
}

void watchdog_feed(void *context) {
    (void)context;
    IWDG->KR = IWDG_KEY_RELOAD;
}
