/* Stage 1: how fast the machine turns, whether it runs at all, and whether its sensor is in place.
 *
 * Where nobody gives the speed, it comes from the lines of the velocity spectrum. Damage adds lines
 * and noise, but leaves the shaft's lines where they are. Another speed takes them away, and puts
 * them elsewhere, all by one ratio. A stated range is searched for the orders that were learned. */
#ifndef RW_OPERATING_POINT_H
#define RW_OPERATING_POINT_H

#include "monitor/usual.h"
#include "numeric.h"
#include "rotorwatch/monitor.h"
#include "rotorwatch/standstill.h"

typedef struct {
    bool given;    /* rather than found by the baseline's lines */
    bool measured; /* by the first shaft's own line */
    bool learned;  /* the speed is that of an operating state */
    bool unheard;  /* the lines that were learned are gone, and no other speed explains that */
    rw_turning turning;
    float speed;                       /* on the baseline's scale */
    float shaft_hz;                    /* 0 if it is not known */
    rw_mode_line lines[RW_MODE_LINES]; /* the lowest that stand out, with `seen` 1 */
} rw_operating_point;

/* Of the snapshot that has just been finished. */
RW_INTERNAL void rw_operating_point_find(rw_monitor *monitor, rw_operating_point *out);

/* The baseline's references for that speed. */
RW_INTERNAL void rw_operating_point_neighbours(const rw_baseline_head *head,
                                               const rw_operating_point *point, rw_neighbours *out);

/* Whether every channel that is not dead is at rest. */
RW_INTERNAL bool rw_is_stopped(const rw_monitor *monitor, rw_turning turning, bool unheard);

/* A channel that has fallen to a third of its running level while another has not; else -1. In
 * learning, where a load may be new, it takes a ninth. */
RW_INTERNAL int rw_deaf_channel(const rw_monitor *monitor);

/* The channel on which gravity has changed most, if it has turned; else -1. */
RW_INTERNAL int rw_moved_channel(const rw_monitor *monitor);

/* The operating state whose speed is nearest; or a free one, with no snapshots, if there is none.
 */
RW_INTERNAL rw_mode *rw_nearest_mode(rw_mode *modes, float speed);

#endif
