/* Order statistics. */
#ifndef RW_SELECT_H
#define RW_SELECT_H

#include <stdint.h>

/* The value that would stand at `rank` (below `count`) if they were sorted. It reorders them. */
float rw_select(float *values, uint32_t count, uint32_t rank);

#endif
