/* Which build of the kernels this processor can run. */
#ifndef RW_CPU_H
#define RW_CPU_H

#include <stdbool.h>

bool rw_cpu_runs_avx2(void);

#endif
