/* In: a number of turns. Counts a loop of exactly two instructions a turn. */
#include "harness.h"

int bench_main(rw_reader *input) {
    uint32_t turns = bench_read_number(input);
    bench_start();
    __asm__ volatile("1: subs %0, #1; bne 1b" : "+r"(turns) : : "cc");
    bench_stop();
    return 0;
}
