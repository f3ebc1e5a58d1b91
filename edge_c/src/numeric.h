/* The little that the core needs of a C library, which a freestanding target may lack. */
#ifndef RW_NUMERIC_H
#define RW_NUMERIC_H

#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/config.h"

#define RW_PI 3.14159265358979F

/* For the parts of a kernel that are only fast once they have melted into their caller. */
#define RW_INLINE static inline __attribute__((always_inline))

/* RW_ONE_COPY leaves one copy for the whole program, where `static` would leave one in each file:
 * the linker keeps the first of several weak definitions. RW_INTERNAL marks what only the core
 * calls. Where the core is compiled as one file, both can be static, which takes less flash. So it
 * does to inline some functions there, even public ones, whose own copies the linker then drops. */
#ifdef RW_ONE_FILE
#define RW_ONE_COPY static __attribute__((noinline, unused))
#define RW_INTERNAL static __attribute__((unused))
#ifdef __clang__
#define RW_INLINE_IN_ONE_FILE __attribute__((always_inline))
#else
#define RW_INLINE_IN_ONE_FILE inline __attribute__((always_inline))
#endif
#else
#define RW_ONE_COPY __attribute__((weak))
#define RW_INTERNAL
#define RW_INLINE_IN_ONE_FILE
#endif

/* A classifier works on every sample, but a monitor on one second in many. So where that is alone
 * and size is asked for, the kernels leave out their tables and their short cuts. */
#if !RW_WITH_ANY_CLASSIFIER && (!RW_UNROLL_KERNELS || defined(__OPTIMIZE_SIZE__))
#define RW_PLAIN_KERNELS 1
#define RW_INLINE_UNLESS_PLAIN RW_ONE_COPY
#define RW_CALLED_IF_PLAIN static __attribute__((noinline))
#else
#define RW_PLAIN_KERNELS 0
#define RW_INLINE_UNLESS_PLAIN static inline
#define RW_CALLED_IF_PLAIN static
#endif

/* For small functions with many callers. GCC at -Os copies them too, though it was asked for size.
 * Clang's -Os builds the node's image, which needs the speed. */
#if RW_PLAIN_KERNELS || !RW_UNROLL_KERNELS || (defined(__OPTIMIZE_SIZE__) && !defined(__clang__))
#define RW_INLINE_IF_FAST RW_ONE_COPY
#else
#define RW_INLINE_IF_FAST static inline
#endif

#if RW_UNROLL_KERNELS && !RW_PLAIN_KERNELS
#define RW_INLINE_IF_UNROLLED RW_INLINE
#else
#define RW_INLINE_IF_UNROLLED RW_ONE_COPY
#endif

#define RW_PRAGMA(text) _Pragma(#text)
#if RW_UNROLL_KERNELS
#define RW_UNROLL(times) RW_PRAGMA(GCC unroll times)
#else
#define RW_UNROLL(times) RW_PRAGMA(GCC unroll 1)
#endif
/* Within an `if`, keeps it a branch, where a compiler would do the work anyway and then choose. */
#define RW_KEEP_BRANCH() __atomic_signal_fence(__ATOMIC_ACQUIRE)

/* a * b + c, in one instruction where there is one. Clang does not fuse for a Cortex-M unasked. */
RW_INLINE float rw_fma(float a, float b, float c) {
#ifdef __ARM_FEATURE_FMA
    return __builtin_fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

static inline float rw_sqrt(float x) {
    return __builtin_sqrtf(x);
}

static inline float rw_abs(float x) {
    return __builtin_fabsf(x);
}

RW_INLINE_UNLESS_PLAIN float rw_min(float a, float b) {
    return a < b ? a : b;
}

RW_INLINE_UNLESS_PLAIN float rw_max(float a, float b) {
    return a > b ? a : b;
}

/* NaN becomes 0. */
RW_INLINE_UNLESS_PLAIN float rw_at_least_0(float x) {
    return rw_max(x, 0);
}

/* NaN becomes `low`. */
RW_INLINE_IF_FAST float rw_clamp(float x, float low, float high) {
    return rw_min(rw_max(x, low), high);
}

/* False for NaN. */
RW_INLINE_IF_FAST bool rw_within(float x, float low, float high) {
    return x >= low && x <= high;
}

/* Whether it is a normal float above 0. */
RW_INLINE_IF_FAST bool rw_is_positive(float x) {
    return rw_within(x, FLT_MIN, FLT_MAX);
}

RW_INLINE_IF_FAST bool rw_all_within(const float *values, size_t count, float low, float high) {
    while (count > 0 && rw_within(values[count - 1], low, high)) {
        count--;
    }
    return count == 0;
}

/* From 0. */
RW_INLINE_IF_FAST bool rw_all_up_to(const float *values, size_t count, float high) {
    return rw_all_within(values, count, 0, high);
}

static inline bool rw_is_finite(float x) {
    return rw_abs(x) <= FLT_MAX;
}

static inline void rw_copy(void *to, const void *from, size_t bytes) {
    __builtin_memcpy(to, from, bytes);
}

/* The same for long runs, which a small C library would move a word at a time. */
static inline void rw_copy_run(void *to, const void *from, size_t bytes) {
    enum { PIECE_BYTES = 48 };
    uint8_t *out = to;
    const uint8_t *in = from;
    if (!RW_PLAIN_KERNELS && ((uintptr_t)out | (uintptr_t)in) % 4 == 0) {
        for (; bytes >= PIECE_BYTES; bytes -= PIECE_BYTES, out += PIECE_BYTES, in += PIECE_BYTES) {
            rw_copy(__builtin_assume_aligned(out, 4), __builtin_assume_aligned(in, 4), PIECE_BYTES);
        }
    }
    rw_copy(out, in, bytes);
}

static inline void rw_zero(void *to, size_t bytes) {
    __builtin_memset(to, 0, bytes);
}

typedef union {
    float value;
    uint32_t bits;
} rw_float_bits;

enum { RW_MANTISSA_BITS = 23 };

/* ln 2 in two parts. The first is so short that its product with any exponent is exact. */
#define RW_LN2_HIGH (355.0F / 512.0F)
#define RW_LN2_LOW (-2.12194440e-4F)

/* rw_exp and rw_log have no branch, call or table, so a plain loop over them vectorises. */

/* rw_exp where the result is known to be a normal float. */
RW_INLINE_IF_UNROLLED float rw_exp_normal(float x) {
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest integer in the low bits */
    const rw_float_bits rounded = {rw_fma(x, 1.44269504F, rounder)};
    const float doublings = rounded.value - rounder;
    const float r = rw_fma(doublings, -RW_LN2_LOW, rw_fma(doublings, -RW_LN2_HIGH, x));
    float series = rw_fma(r, 1.0F / 720, 1.0F / 120);
    series = rw_fma(series, r, 1.0F / 24);
    series = rw_fma(series, r, 1.0F / 6);
    series = rw_fma(series, r, 0.5F);
    series = rw_fma(series, r, 1.0F);
    rw_float_bits result = {rw_fma(series, r, 1.0F)};
    result.bits += rounded.bits << RW_MANTISSA_BITS;
    return result.value;
}

/* e^x to a relative error of 3e-7. What would fall below FLT_MIN is 0. */
RW_INLINE_IF_FAST float rw_exp(float x) {
    const float lowest = -87.3365F; /* ln FLT_MIN */
    const float highest = 88.7228F; /* ln FLT_MAX */
    const float result = rw_exp_normal(x);
    const float above = x + __builtin_inff(); /* NaN stays NaN */
    return x < lowest ? 0.0F : x <= highest ? result : above;
}

/* ln(x * 2^shift), where x is known to be a positive normal float. */
RW_INLINE_IF_UNROLLED float rw_log_normal(float x, int32_t shift) {
    const rw_float_bits sqrt_half = {0.70710678F};
    rw_float_bits mantissa = {x};
    /* x = mantissa * 2^exponent, with the mantissa within a factor of sqrt 2 of 1. */
    const int32_t exponent = (int32_t)(mantissa.bits - sqrt_half.bits) >> RW_MANTISSA_BITS;
    mantissa.bits -= (uint32_t)exponent << RW_MANTISSA_BITS;
    const float doublings = (float)(exponent + shift);
    /* ln m = 2 atanh((m - 1) / (m + 1)) */
    const float s = (mantissa.value - 1.0F) / (mantissa.value + 1.0F);
    const float s2 = s * s;
    float series = rw_fma(s2, 2.0F / 9, 2.0F / 7);
    series = rw_fma(series, s2, 2.0F / 5);
    series = rw_fma(series, s2, 2.0F / 3);
    series = rw_fma(series, s2, 2.0F);
    return rw_fma(doublings, RW_LN2_HIGH, rw_fma(series, s, doublings * RW_LN2_LOW));
}

/* ln x to a relative error of 3e-7. It is -infinity at 0, and NaN below. */
RW_INLINE_IF_FAST float rw_log(float x) {
    const bool subnormal = x < FLT_MIN;
    const float result =
        rw_log_normal(subnormal ? x * 0x1p23F : x, subnormal ? -RW_MANTISSA_BITS : 0);
    const float below = x == 0.0F ? -__builtin_inff() : __builtin_nanf("");
    return x <= 0.0F ? below : x <= FLT_MAX ? result : x;
}

/* sin(pi x) for x from -0.5 to 1.5. The polynomial is a least-squares fit, within 1e-8. */
RW_INLINE_IF_FAST float rw_sin_pi(float x) {
    const float turn = rw_min(x, 1.0F - x);
    const float square = turn * turn;
    float series = rw_fma(square, 0.0776551532F, -0.598294298F);
    series = rw_fma(series, square, 2.55007914F);
    series = rw_fma(series, square, -5.16771029F);
    return turn * rw_fma(series, square, RW_PI);
}

#endif
