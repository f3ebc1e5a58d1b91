/* The first shaft's speed from a tachometer's pulses, where they can be believed.
 *
 * A speed that is too high would lift the monitor's limits, and any wrong one hides a fault's
 * lines. So in any doubt there is none, and the monitor goes on as it does without a tachometer. In
 * particular, only the vibration says that a machine has stopped. */
#ifndef RW_TACHOMETER_H
#define RW_TACHOMETER_H

#include "clock.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const rw_board *board;
    const rw_clock *clock;

    rw_tachometer_status status;
    uint32_t pulses_per_turn; /* at the last reading; 0 if there is no tachometer */
    uint32_t opened_ms;       /* the board's time when the present sums began */
    uint32_t wait_ms;         /* for which they should run, between snapshots */
    float doubted_hz;         /* the speed that the last snapshot did not bear out, or 0 */
} rw_tachometer;

/* Between snapshots: reads it now and then, for the status and for the next snapshot's length. */
void rw_tachometer_follow(rw_tachometer *tach, uint32_t pulses_per_turn, const rw_monitor *monitor);

/* A snapshot begins. Returns the speed that is expected, or 0. */
float rw_tachometer_begin(rw_tachometer *tach);

/* The snapshot is whole, and must be judged next. Returns its mean speed, or 0. */
float rw_tachometer_end(rw_tachometer *tach, rw_monitor *monitor);

/* Likewise, of a speed that a drive gave. One in the wrong unit is far from the stated speed, or
 * from what the snapshot's lines show. */
bool rw_drive_speed_is_believed(float hz, rw_monitor *monitor);

/* By the latest reading, or 0 if that is not in use. */
float rw_tachometer_speed(const rw_tachometer *tach);

#ifdef __cplusplus
}
#endif

#endif
