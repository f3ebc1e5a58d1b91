/* Interleaved samples in either format that the pipeline takes. */
#ifndef RW_SAMPLES_H
#define RW_SAMPLES_H

#include <stddef.h>

typedef struct {
    const void *values; /* int16 counts, or floats if `units_per_count` is 0 */
    float units_per_count;
    size_t channels;
} rw_samples;

/* Writes `count` samples of one channel as floats, from sample `first` on. */
void rw_samples_channel(const rw_samples *samples, size_t channel, size_t first, size_t count,
                        float *restrict to);

#endif
