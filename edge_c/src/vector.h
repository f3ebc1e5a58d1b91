/* As many floats as the target works on at once, so that a kernel is written once for all. */
#ifndef RW_VECTOR_H
#define RW_VECTOR_H

#include "numeric.h"

#if defined(__AVX2__)
#define RW_LANES 8
#elif defined(__SSE2__) || defined(__aarch64__)
#define RW_LANES 4
#else
#define RW_LANES 1
#endif

#if RW_LANES > 1
typedef float rw_vec __attribute__((vector_size(4 * RW_LANES)));
#else
typedef float rw_vec;
#endif

static inline rw_vec rw_load(const float *from) {
    rw_vec v;
    rw_copy(&v, from, sizeof v);
    return v;
}

static inline void rw_store(float *to, rw_vec v) {
    rw_copy(to, &v, sizeof v);
}

static inline rw_vec rw_splat(float x) {
    return x - (rw_vec){0};
}

static inline float rw_sum_lanes(rw_vec v) {
    float lanes[RW_LANES];
    rw_store(lanes, v);
    float sum = lanes[0];
    for (int i = 1; i < RW_LANES; i++) {
        sum += lanes[i];
    }
    return sum;
}

#endif
