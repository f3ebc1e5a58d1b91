/* Measures a snapshot as its samples stream, in memory that does not depend on its length. */
#ifndef RW_SNAPSHOT_H
#define RW_SNAPSHOT_H

#include "dsp/samples.h"
#include "monitor/segments.h"
#include "monitor/tones.h"
#include "monitor/whitening.h"
#include "numeric.h"
#include "rotorwatch/monitor.h"
#include "rotorwatch/velocity.h"

/* One envelope spectrum cannot both reach a fast shaft's lines and part a slow one's. So a channel
 * has a second where the train needs it. A view is one of these: the channel, plus the number of
 * channels for the slow one. */
enum { RW_ZOOMS = 2, RW_SCRATCH_FLOATS = (RW_MAX_CHANNELS + 1) * RW_BLOCK };

typedef struct {
    /* Set by rw_snapshot_finish: */
    rw_levels levels;

    rw_velocity velocity;
    rw_segments segments;
    rw_tones tones;
} rw_snapshot_channel;

typedef struct rw_snapshot {
    rw_snapshot_channel *channels;
    float *scratch; /* a block for each channel and one to work in; free between snapshots */
    rw_whitened_envelope *envelopes;
    bool hears_all;
    bool open;
    bool in_turns;      /* some views are not heard in this snapshot */
    uint8_t first_view; /* that of the first envelope; the others have the next ones */
    uint8_t views;
    uint8_t fastest; /* set by rw_snapshot_finish: the channel with the highest velocity */
    bool finished;   /* ahead of its verdict, with */
    uint8_t dead;    /* this outcome */
    uint32_t filled;
    float low_cycles; /* where the velocity's band starts, in cycles a sample */
    /* Set these between snapshots: */
    uint32_t followed; /* a view that is to be heard out of turn, plus 1; or 0 */
    float shaft_hz;    /* as it was last found, or 0 */
    /* Set by rw_snapshot_finish: the velocity's, with each bin as strong as any channel has it. It
     * has no bins if it is too short to show a line. */
    rw_power_spectrum tones;
} rw_snapshot;

static inline uint32_t rw_channel_of_view(uint32_t view, uint32_t channels) {
    return view < channels ? view : view - channels;
}

/* NULL if the arena gives no memory. */
RW_INTERNAL rw_snapshot *rw_snapshot_create(uint32_t channels, bool hears_all, rw_arena *arena);

RW_INTERNAL void rw_snapshot_push(rw_monitor *monitor, const rw_samples *samples, size_t count);
RW_INTERNAL void rw_snapshot_gap(rw_monitor *monitor);

/* Closes the snapshot, and writes what was measured to monitor->channels. Returns a bit for each
 * channel that is constant, not finite or too short. The envelopes are yet to be finished. */
RW_INTERNAL uint32_t rw_snapshot_finish(rw_monitor *monitor);

#endif
