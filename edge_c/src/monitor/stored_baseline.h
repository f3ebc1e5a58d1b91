/* Reads a BASELINE payload of any version. */
#ifndef RW_STORED_BASELINE_H
#define RW_STORED_BASELINE_H

#include "monitor/memory.h"
#include "numeric.h"

/* The size of a payload of the present version. */
static inline size_t rw_baseline_bytes(uint32_t channels) {
    return sizeof(rw_baseline_head) + (channels * sizeof(rw_channel_baseline));
}

/* As rw_baseline_load, but it also accepts one whose learning has not ended. */
RW_INTERNAL int rw_baseline_load_unfinished(rw_baseline *out, rw_reader *payload,
                                            uint32_t channels);

/* Writes a checked payload in the present version: the head, and the channels after that. With
 * NULL, it is an empty one. */
RW_INTERNAL void rw_baseline_unpack(const void *payload, const rw_signal *signal,
                                    rw_baseline_head *head);

#endif
