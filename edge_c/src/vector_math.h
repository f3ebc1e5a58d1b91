/* Lane-by-lane choices and the exponential, for any vector width. */
#ifndef RW_VECTOR_MATH_H
#define RW_VECTOR_MATH_H

#include <stdint.h>

#include "vector.h"

/* exp() of anything lower is no longer a normal float. */
#define RW_LOWEST_EXPONENT (-87.0F)

#if RW_LANES > 1
typedef int32_t rw_vec_bits __attribute__((vector_size(4 * RW_LANES)));

/* `yes` where a < b, and `no` elsewhere, which includes NaN. */
static inline rw_vec rw_if_less(rw_vec a, rw_vec b, rw_vec yes, rw_vec no) {
    const rw_vec_bits less = a < b;
    return (rw_vec)((less & (rw_vec_bits)yes) | (~less & (rw_vec_bits)no));
}

/* exp(x) for RW_LOWEST_EXPONENT <= x <= 0, to 3e-7: x = n ln 2 + r, then a Taylor series in r. */
static inline rw_vec rw_exp_in_range(rw_vec x) {
    const rw_vec_bits n = __builtin_convertvector(x * 1.44269504F - 0.5F, rw_vec_bits);
    const rw_vec whole = __builtin_convertvector(n, rw_vec);
    /* ln 2 in two parts, the first so short that its product is exact. */
    const rw_vec r = x - whole * 0.693359375F + whole * 2.12194440e-4F;
    const rw_vec r2 = r * r;
    const rw_vec high = (1.0F / 24 + r * (1.0F / 120)) + r2 * (1.0F / 720);
    const rw_vec series = (1.0F + r) + r2 * ((0.5F + r * (1.0F / 6)) + r2 * high);
    return series * (rw_vec)((n + 127) << 23);
}

static inline float rw_first_lane(rw_vec v) {
    return v[0];
}
#else
static inline rw_vec rw_if_less(rw_vec a, rw_vec b, rw_vec yes, rw_vec no) {
    return a < b ? yes : no;
}

static inline rw_vec rw_exp_in_range(rw_vec x) {
    return rw_exp(x);
}

static inline float rw_first_lane(rw_vec v) {
    return v;
}
#endif

/* The lanes as an array. GCC and Clang let a vector and its elements alias. */
static inline float *rw_lanes_of(rw_vec *v) {
    return (float *)v;
}

/* The larger of the two; `b` if either is NaN. */
static inline rw_vec rw_larger(rw_vec a, rw_vec b) {
    return rw_if_less(b, a, a, b);
}

/* exp(x) for x <= 0. It never gives less than exp(RW_LOWEST_EXPONENT), which NaN gives too. */
static inline rw_vec rw_decay(rw_vec x) {
    return rw_exp_in_range(rw_larger(x, rw_splat(RW_LOWEST_EXPONENT)));
}

#endif
