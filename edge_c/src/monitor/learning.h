/* Builds a baseline, a running snapshot at a time. */
#ifndef RW_LEARNING_H
#define RW_LEARNING_H

#include "monitor/operating_point.h"
#include "monitor/usual.h"
#include "numeric.h"

/* Learns the monitor's readings. */
RW_INTERNAL void rw_learning_take(rw_monitor *monitor, const rw_operating_point *point);

/* Ends learning. What it added is kept, or else dropped. */
RW_INTERNAL void rw_learning_end(rw_monitor *monitor, bool keep);

/* Gives a reading to a neighbour that lacks it, as one from the first release does. */
RW_INTERNAL void rw_learning_fill_in(rw_monitor *monitor, const rw_neighbours *neighbours);

#endif
