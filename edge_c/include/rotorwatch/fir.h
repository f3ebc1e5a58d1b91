/* An FIR filter over one frame, for a classifier that was fitted on band-limited recordings. */
#ifndef RW_FIR_H
#define RW_FIR_H

#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/reader.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const float *taps; /* centred on the sample that they make, so there is no delay */
    uint32_t count;    /* odd, or 0 for no filter */
} rw_fir;

/* Payload: uint32 count, then as many floats from -1 to 1. The count is odd, and under twice
 * `length`, the frame's. Returns RW_OK or RW_ERR_TABLE_CONTENT. */
int rw_fir_load(rw_fir *out, rw_reader *payload, size_t length);

size_t rw_fir_work_floats(const rw_fir *fir, size_t length);

/* Filters `x` in place. Its ends are mirrored, so that an offset makes no transient. */
void rw_fir_apply(const rw_fir *fir, float *x, size_t length, float *work);

#ifdef __cplusplus
}
#endif

#endif
