#include "timebase.h"

#include "clock_tree.h"
#include "cpu.h"

enum {
    TIM2_INPUT_HZ = 2 * APB1_HZ, /* timers run at twice the rate of a divided bus */
    US_PER_S = 1000000,
    US_PER_MS = 1000
};

static uint32_t elapsed_ms;
static uint32_t counted_us; /* the timer's value at `elapsed_ms` */
static uint32_t idle_us;

void timebase_init(void) {
    TIM2->PSC = (TIM2_INPUT_HZ / US_PER_S) - 1;
    TIM2->ARR = UINT32_MAX;
    TIM2->EGR = TIM_EGR_UG; /* loads the prescaler */
    TIM2->CR1 = TIM_CR1_CEN;

    SCB_SYSTICK_PRIORITY = PRIORITY_NORMAL;
    SYSTICK->LOAD = (CORE_HZ / TICK_HZ) - 1;
    SYSTICK->VAL = 0;
    SYSTICK->CTRL = SYSTICK_CTRL_CLKSOURCE_CORE | SYSTICK_CTRL_TICKINT | SYSTICK_CTRL_ENABLE;
}

uint32_t timebase_ms(void) {
    const uint32_t new_ms = (TIM2->CNT - counted_us) / US_PER_MS;
    counted_us += new_ms * US_PER_MS;
    elapsed_ms += new_ms;
    return elapsed_ms;
}

void timebase_sleep(void) {
    /* A masked interrupt still ends the sleep, but its handler waits until the time is taken. */
    mask_interrupts();
    const uint32_t start_us = TIM2->CNT;
    __asm__ volatile("dsb\n wfi" ::: "memory");
    idle_us += TIM2->CNT - start_us;
    unmask_interrupts();
}

void timebase_delay_ms(uint32_t ms) {
    const uint32_t start_us = TIM2->CNT;
    while (TIM2->CNT - start_us < ms * US_PER_MS) {
        timebase_sleep();
    }
}

uint32_t timebase_idle_us(void) {
    return idle_us;
}
