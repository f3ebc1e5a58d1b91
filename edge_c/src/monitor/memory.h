/* All of a monitor that outlives a power cut. From `version` on, its bytes are the checkpoint,
 * field heads and all, which ends before `learning_field` unless learning is under way. */
#ifndef RW_MEMORY_H
#define RW_MEMORY_H

#include "formats/checkpoint_parts.h"
#include "rotorwatch/monitor.h"

enum { RW_MOST_READINGS = (RW_MAX_CHANNELS * RW_CHANNEL_INDICATORS) + RW_MAX_FAMILIES };

/* Every speed lies between this and its inverse. */
#define RW_MAX_SPEED 1e6F

/* How long one reading has been past each of its limits. */
typedef struct {
    uint8_t over[RW_LIMITS];
    union {
        uint8_t told; /* of a family: an alarm has named it */
        int8_t
            struck; /* of an envelope line: above 0 if impacts have been usual in this learning */
    };
} rw_count;

typedef struct rw_counts {
    uint32_t learned;  /* as in rw_learning */
    uint16_t readings; /* how many there were, which tells the counts of another machine */
    uint16_t followed; /* rw_snapshot's */
    rw_count each[RW_MOST_READINGS];
} rw_counts;

/* What the learning field starts with, in every version. */
typedef struct {
    uint32_t wanted; /* 0 unless learning */
    uint32_t learned;
    uint32_t adds; /* not 0 if the learning adds to a baseline */
    rw_signal signal;
} rw_learning;

typedef struct rw_memory {
    uint32_t revision;       /* rw_monitor_status's */
    float replaced_shaft_hz; /* rw_replaced's, until the power is cut */
    uint32_t version;
    rw_field_head latch_field;
    rw_latch latch;
    rw_field_head component_field;
    uint32_t component; /* the rw_component_identity of the latch's fault */
    rw_field_head learning_field;
    rw_learning learning;
    rw_baseline_head head;
    rw_channel_baseline channels[];
} rw_memory;

static inline bool rw_has_baseline(const rw_memory *memory) {
    return memory->learning.wanted == 0 && memory->head.settled > 0;
}

#endif
