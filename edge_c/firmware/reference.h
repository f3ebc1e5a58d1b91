/* What the reference node has. The STM32F4 and virtual boards are built from these figures, and
 * `train`, which has no node to ask, weighs a model against them. */
#ifndef RW_REFERENCE_H
#define RW_REFERENCE_H

enum {
    /* A 4096-sample frame of three axes, its work space and a monitor. */
    RW_REFERENCE_ARENA_BYTES = (90 * 1024) + 512,
    RW_REFERENCE_CORE_HZ = 100000000,
    RW_REFERENCE_BUFFER_SAMPLES = 2432
};

#endif
