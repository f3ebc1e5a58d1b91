/* What a program needs to have its Cortex-M4F instructions counted in QEMU. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/reader.h"

/* Each program defines this. `input` holds the bytes that the host gave. Returns 0 on success. */
int bench_main(rw_reader *input);

/* The next uint32 of the input. */
uint32_t bench_read_number(rw_reader *input);

/* Instructions between a start and the following stop are added to the count. */
void bench_start(void);
void bench_stop(void);

/* Hands results to the host, which checks that the counted work was done, and done right. */
void bench_output(const void *bytes, size_t size);

#endif
