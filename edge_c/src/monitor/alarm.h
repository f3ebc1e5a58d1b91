/* Stage 5: whether an exceedance has lasted, and the latch. */
#ifndef RW_ALARM_H
#define RW_ALARM_H

#include "monitor/memory.h"
#include "numeric.h"

/* Clears the latch and the counts of exceedances. */
RW_INTERNAL void rw_alarm_clear(rw_monitor *monitor);

/* Counts a running snapshot's readings. Returns whether that raises the alarm: it latches, gets
 * worse, or names another part. */
RW_INTERNAL bool rw_alarm_count(rw_monitor *monitor, const rw_train *train, bool alone);

/* The latch's, or a warning if one stands. */
RW_INTERNAL rw_severity rw_alarm_severity(const rw_monitor *monitor);

/* Orders readings: by their severity, and then by how near each is to a warning. */
RW_INTERNAL int32_t rw_reading_rank(const rw_reading *reading);

/* How often a family must have been past a limit. */
typedef enum { RW_SHOWN_NOW, RW_SHOWN_TWICE, RW_SHOWN_LASTING } rw_shown;

/* The index of the worst family that names a part, or -1. */
RW_INTERNAL int rw_alarm_part(const rw_monitor *monitor, rw_shown least);

/* Sets `fault` if this snapshot shows one that has lasted, or that an alarm has named. */
RW_INTERNAL void rw_alarm_note_fault(const rw_monitor *monitor, uint32_t *fault);

#endif
