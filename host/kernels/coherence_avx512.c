/* The Welch's sums of coherence.c once more, for AVX-512. Only the AVX2 build holds them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX2__)
#include "private/avx512.h"

#include "private/welch.h"

int rw_segment_powers_avx512(const float *envelopes, size_t columns, size_t to,
                             const rw_segments *segments, float *powers, float *energies) {
    return segment_powers(envelopes, columns, 0, to, segments, powers, energies);
}

RW_AVX512_END
#endif
