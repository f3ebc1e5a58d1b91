#include "harness.h"

/* With -icount shift=0, QEMU's TIM2 ticks once for each instruction. */
#define TIM2_CR1 (*(volatile uint32_t *)0x40000000)
#define TIM2_CNT (*(volatile uint32_t *)0x40000024)
#define TIM2_ARR (*(volatile uint32_t *)0x4000002C)
#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define CPACR_FPU_ON (0xFU << 20)

/* From Arm's semihosting specification. */
enum { SYS_OPEN = 0x01, SYS_WRITE = 0x05, SYS_EXIT_EXTENDED = 0x20 };
enum { MODE_WRITE_BINARY = 5, APPLICATION_EXIT = 0x20026 };

extern const uint8_t constants_start[], constants_end[], input_start[], input_end[], stack_top[];

static uint32_t output_file;
static uint32_t started;
static uint32_t instructions;

static uint32_t semihost(uint32_t operation, const uint32_t *arguments) {
    register uint32_t r0 __asm__("r0") = operation;
    register const uint32_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

uint32_t bench_read_number(rw_reader *input) {
    return *(const uint32_t *)rw_read(input, 1, sizeof(uint32_t));
}

void bench_start(void) {
    started = TIM2_CNT;
}

void bench_stop(void) {
    instructions += TIM2_CNT - started;
}

void bench_output(const void *bytes, size_t size) {
    semihost(SYS_WRITE, (uint32_t[]){output_file, (uint32_t)bytes, size});
}

static void finish(uint32_t status) {
    semihost(SYS_EXIT_EXTENDED, (uint32_t[]){APPLICATION_EXIT, status});
}

static void fault(void) {
    finish(UINT8_MAX);
}

/* QEMU loads every section in place and starts with zeroed RAM, so there is nothing to copy. */
void _start(void) {
    CPACR |= CPACR_FPU_ON;
    __asm__ volatile("dsb; isb" ::: "memory");
    TIM2_ARR = UINT32_MAX;
    TIM2_CR1 = 1;
    static char name[] = "output.bin";
    output_file =
        semihost(SYS_OPEN, (uint32_t[]){(uint32_t)name, MODE_WRITE_BINARY, sizeof name - 1});
    rw_reader input = {input_start, (uintptr_t)input_end - (uintptr_t)input_start, false};
    const int status = bench_main(&input);
    const uint32_t trailer[] = {instructions,
                                (uintptr_t)constants_end - (uintptr_t)constants_start};
    bench_output(trailer, sizeof trailer);
    finish(status < 0 ? -status : status);
}

__attribute__((section(".vectors"), used)) static const uintptr_t VECTORS[] = {
    (uintptr_t)stack_top, (uintptr_t)_start, (uintptr_t)fault, (uintptr_t)fault};
