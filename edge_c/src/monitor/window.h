/* The latest running snapshots, and their KLID from the baseline. */
#ifndef RW_WINDOW_H
#define RW_WINDOW_H

#include "monitor/usual.h"
#include "numeric.h"
#include "rotorwatch/drift.h"
#include "rotorwatch/monitor.h"

typedef struct rw_window {
    uint32_t pushed;
    float speeds[RW_DRIFT_WINDOW];
    rw_reference snapshots[][RW_DRIFT_WINDOW]; /* of each channel */
} rw_window;

/* Takes the monitor's readings in place of the oldest. */
RW_INTERNAL void rw_window_push(rw_monitor *monitor, float speed);

/* The index of one channel, between the snapshots and the references that are near that speed. */
RW_INTERNAL float rw_window_index(const rw_monitor *monitor, uint32_t channel,
                                  const rw_neighbours *references, const rw_usual *usual,
                                  float speed);

#endif
