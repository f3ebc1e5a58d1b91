/* The little that the core needs of a C library, which a freestanding target may lack. */
#ifndef RW_NUMERIC_H
#define RW_NUMERIC_H

#include <float.h>
#include <stdbool.h>
#include <stddef.h>

#define RW_PI 3.14159265358979F

static inline float rw_sqrt(float x) {
    return __builtin_sqrtf(x);
}

static inline float rw_exp(float x) {
    return __builtin_expf(x);
}

static inline float rw_log(float x) {
    return __builtin_logf(x);
}

static inline float rw_abs(float x) {
    return __builtin_fabsf(x);
}

static inline float rw_min(float a, float b) {
    return a < b ? a : b;
}

static inline float rw_max(float a, float b) {
    return a > b ? a : b;
}

/* NaN becomes `low`. */
static inline float rw_clamp(float x, float low, float high) {
    return rw_min(rw_max(x, low), high);
}

/* False for NaN. */
static inline bool rw_within(float x, float low, float high) {
    return x >= low && x <= high;
}

static inline bool rw_is_finite(float x) {
    return rw_abs(x) <= FLT_MAX;
}

static inline void rw_copy(void *to, const void *from, size_t bytes) {
    __builtin_memcpy(to, from, bytes);
}

static inline void rw_zero(void *to, size_t bytes) {
    __builtin_memset(to, 0, bytes);
}

#endif
