/* The live health monitor: snapshots on a schedule, learning, and the alarm. */
#ifndef RW_MONITORING_H
#define RW_MONITORING_H

#include "events.h"
#include "results.h"
#include "sensor.h"
#include "starts.h"
#include "stored.h"
#include "tachometer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const rw_board *board;
    const rw_clock *clock;
    rw_sensor *sensor;
    rw_stored *stored;
    rw_events *events;
    rw_results *results;
    const rw_pause *pause; /* between the parts of a verdict; it may empty the block being fed */

    rw_pipeline pipeline;
    rw_tap tap;
    size_t arena_bytes;
    bool running; /* false while a lease has the whole arena, and on a newer store */
    bool latched;
    bool learning;
    bool compares;    /* with a baseline */
    uint8_t severity; /* the rw_severity that stands */
    bool in_snapshot;
    bool drive_doubted;   /* the last snapshot belied the speed that it was told */
    bool missed;          /* samples or snapshots, since the last result */
    uint64_t due_ms;      /* when the next snapshot starts */
    uint32_t concluded_s; /* when the last one ended */
    float shaft_hz;       /* as a host last gave it, or 0 */
    float told_hz;        /* that, when the snapshot began */
    uint64_t vouched_ms;  /* until then the last snapshot vouches for the sensor and the monitor */
    rw_starts starts;
    rw_tachometer tachometer;

    uint32_t saved_s;        /* when the checkpoint was last stored */
    uint32_t saved_revision; /* of the learning in it */
    uint32_t counts_bytes;   /* of flash that the counts have taken in this boot */
} rw_monitoring;

/* The arena that the monitor takes for so many channels. */
size_t rw_monitoring_arena_bytes(uint32_t channels);

/* Starts the monitor from the stored baseline and checkpoint. It may overwrite any of the arena.
 * Without `resume_learning`, learning that was under way is abandoned. */
void rw_monitoring_start(rw_monitoring *job, bool resume_learning);

/* Saves what has been learned so far, and stops. */
void rw_monitoring_stop(rw_monitoring *job);

/* All zero while the monitor is not running. */
rw_monitor_status rw_monitoring_status(const rw_monitoring *job);

/* Stores the checkpoint, unless it is stored already. */
int rw_monitoring_save(rw_monitoring *job);

/* The first shaft's speed from the next snapshot on, or 0 to find it. It is not stored, and a
 * tachometer's goes before it. Returns RW_OK or RW_ERR_ARGUMENT. */
int rw_monitoring_set_speed(rw_monitoring *job, float shaft_hz);

/* The tachometer's speed, or else the one that was given, or 0 if neither is believed. */
float rw_monitoring_speed(const rw_monitoring *job);

/* Reads the tachometer, if that is due. */
void rw_monitoring_follow_speed(rw_monitoring *job);

/* Whether damage would raise an alarm that lasts: the monitor runs, with a baseline and a store,
 * its last snapshot found the sensor sound, and the next is not overdue. A machine at rest is
 * watched too. */
bool rw_monitoring_is_watching(const rw_monitoring *job);

/* Until samples are next wanted; UINT32_MAX while the monitor is not running. */
uint32_t rw_monitoring_quiet_ms(const rw_monitoring *job);
void rw_monitoring_feed(rw_monitoring *job, const rw_block *block);

/* Gives a `sensor-fault` result if the loss is `fresh` or a snapshot is due. */
void rw_monitoring_miss_sensor(rw_monitoring *job, bool fresh);

/* Both need a monitor that is running. Learning anew, or cancelling, starts it again. */
int rw_monitoring_acknowledge(rw_monitoring *job, bool by_button);
int rw_monitoring_learn(rw_monitoring *job, const rw_learn_request *asked);

#ifdef __cplusplus
}
#endif

#endif
