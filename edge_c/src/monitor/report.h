/* Puts what the stages made of a snapshot into its rw_health and rw_finding. */
#ifndef RW_REPORT_H
#define RW_REPORT_H

#include "numeric.h"
#include "rotorwatch/monitor.h"

typedef struct {
    bool running;
    uint32_t wanted; /* rw_learning's, before the snapshot */
    uint32_t dead;   /* a bit for each channel */
    int moved;       /* the channel on which gravity has turned, or -1 */
    float speed;
    uint32_t flags; /* those rw_health_flag bits that the stages know */
} rw_outcome;

static inline uint32_t rw_flag(rw_health_flag flag, bool holds) {
    return (uint32_t)flag * holds;
}

RW_INTERNAL void rw_report(rw_monitor *monitor, const rw_outcome *outcome, const rw_train *train,
                           rw_health *out);

#endif
