/* The trials of eemd.c once more, for AVX-512. Only the AVX2 build holds them. */
#include <stdlib.h>

#if defined(__AVX2__)
#include "private/avx512.h"

#include "private/eemd_trials.h"

bool rw_eemd_work_avx512(rw_eemd_job *job, double *sums) {
    return run_trials(job, sums);
}

RW_AVX512_END
#endif
