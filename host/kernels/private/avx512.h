/* From here to RW_AVX512_END, all is compiled for AVX-512 and with its lanes. Include the system's
 * headers first. */
#ifndef RW_AVX512_H
#define RW_AVX512_H

#include <immintrin.h>

#include "numeric.h"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vpopcntdq"))),          \
                             apply_to = function)
#define RW_AVX512_END _Pragma("clang attribute pop")
#else
#pragma GCC target("avx512f,avx512dq,avx512vpopcntdq")
#define RW_AVX512_END
#endif

#define RW_SIFT_AVX512

#endif
