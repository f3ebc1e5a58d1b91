/* The health monitor: learns a machine's baseline, and gives each snapshot a state and a severity.
 * docs/reference/health.md gives the rules. */
#ifndef RW_MONITOR_H
#define RW_MONITOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/arena.h"
#include "rotorwatch/baseline.h"
#include "rotorwatch/sections.h"
#include "rotorwatch/signal.h"
#include "rotorwatch/train.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RW_MIN_SNAPSHOT = 256, /* samples; a shorter snapshot is a sensor fault */
    RW_MIN_LEARNING = 10,  /* running snapshots, unless they lie days apart */
    RW_MAX_LEARNING = 10000000,
    /* Defaults for a live machine. A day of running is three shifts of a pump that works eight
     * hours a day, and so holds three warm-ups. */
    RW_DEFAULT_INTERVAL_S = 60,
    RW_DEFAULT_LEARNING_S = 86400,
    RW_SUMMARY_READINGS = 20
};

/* The numbers of these three enums go on the wire and never change. */
typedef enum {
    RW_STATE_LEARNING,
    RW_STATE_OK,
    RW_STATE_CHANGED, /* a warning stands */
    RW_STATE_ALARM,   /* or danger */
    RW_STATE_STOPPED,
    RW_STATE_SENSOR_FAULT
} rw_state;

typedef enum {
    RW_HEALTH_LATCHED = 1,         /* an alarm has not been acknowledged */
    RW_HEALTH_CLIPPED = 2,         /* a channel hit the end of its range */
    RW_HEALTH_TRANSIENT = 4,       /* a part of the snapshot was far louder than the rest */
    RW_HEALTH_NEW_SPEED = 8,       /* the baseline does not hold this shaft speed */
    RW_HEALTH_LEARNING = 16,       /* learning is under way, whatever the state */
    RW_HEALTH_LEARNED = 32,        /* learning ended with this snapshot: store the baseline */
    RW_HEALTH_NO_INDEX = 64,       /* `ikl` means nothing yet */
    RW_HEALTH_NO_BASELINE = 128,   /* and none is being learned */
    RW_HEALTH_BASELINE_FULL = 256, /* only from the first release's firmware */
    RW_HEALTH_RAISED = 512,        /* the alarm latched, got worse or named another part */
    RW_HEALTH_AGAIN = 1024,        /* it was raised, and had been latched before */
    RW_HEALTH_MOVED = 2048,        /* gravity has turned, or one channel alone is far quieter */
    RW_HEALTH_RISING = 4096,       /* the baseline holds a trend, or an envelope line */
    RW_HEALTH_ALONE = 8192,        /* days after the last snapshot, and so judged by itself */
    RW_HEALTH_UNHEARD = 16384      /* it runs, but what was learned of its sound has gone */
} rw_health_flag;

typedef enum {
    RW_EXCEEDANCE_LEVEL = 1,    /* the level, the peak, a band or the envelope's line */
    RW_EXCEEDANCE_VELOCITY = 2, /* the velocity, or a family in it */
    RW_EXCEEDANCE_BEARING = 4   /* a family in the envelope */
} rw_exceedance;

/* The verdict on one snapshot. It has no padding. The figures are those of `channel`, the worst. */
typedef struct {
    uint8_t state;          /* rw_state */
    uint8_t channel;        /* zero-based; in a sensor fault with no alarm, the faulty one */
    uint8_t fault;          /* rw_finding's, if it is one of the RW_BEARING_PARTS; else RW_NONE */
    uint8_t harm;           /* rw_exceedance bits: what is past its alarm limit, lasting or not */
    uint16_t flags;         /* rw_health_flag bits */
    uint8_t cause;          /* rw_exceedance bits: what has lasted since the alarm latched */
    uint8_t mode;           /* the learned operating state that is nearest, or RW_NONE */
    uint8_t zone;           /* 0 to 3 for A to D, or RW_NONE */
    uint8_t baseline_fault; /* likewise rw_finding's */
    uint8_t moved_bands;    /* bit b: band b has changed by as much as a warning takes */
    uint8_t progress;       /* of learning, in percent */
    float ikl;              /* the index: integrated KL divergence from the baseline, in nats */
    float ikl_limit;        /* above it is a warning */
    float rms;              /* as measured, in the signal's unit, about the mean */
    float rms_limit;        /* the level's alarm limit, or 0 */
    float velocity_mm_s;    /* RMS, as measured; 0 unless the unit is a known acceleration */
    float velocity_limit_mm_s;
    float speed_ratio;                  /* to the speed of `mode`; 1 unless RW_HEALTH_NEW_SPEED */
    float line_hz;                      /* where the fault shows, or 0 */
    int8_t band_change_db[RW_BANDS];    /* of each band's level from the baseline's median */
    uint8_t fault_db[RW_BEARING_PARTS]; /* the highest reading of each */
} rw_health;

/* The rest of that verdict. It has no padding. */
typedef struct {
    uint8_t severity;       /* an rw_severity, which no state hides */
    uint8_t fault;          /* the rw_fault that is named, or RW_NONE */
    uint8_t indicator;      /* the worst, if it passes a limit; else RW_NONE */
    uint8_t baseline_fault; /* the rw_fault that was named while learning, or RW_NONE */
    uint16_t dead_channels; /* bit c: channel c is constant, not finite or missing */
    uint16_t not_assessed;  /* bit f: a family of the rw_fault f has no reading */
    float shaft_hz;         /* of the first shaft, as given or found; 0 if it is not known */
} rw_finding;

/* What a new baseline is held against: what was usual in the old one, at its last speed. */
typedef struct {
    float shaft_hz;                      /* or 0 */
    rw_reference usual[RW_MAX_CHANNELS]; /* 0 for none */
} rw_replaced;

/* What to learn. */
typedef struct {
    uint32_t snapshots; /* of a running machine: 1 to RW_MAX_LEARNING */
    bool add;           /* keep the baseline and add speeds or loads to it; else start over */
    float envelope_band_hz[2];   /* zeros for the default; ignored with `add` */
    const rw_replaced *replaced; /* from a monitor of the same signal; NULL for this one's own */
} rw_learning_settings;

/* One channel of the latest snapshot. */
typedef struct {
    float rms;           /* about the mean; 0 if the channel is dead */
    float mean;          /* which holds gravity */
    float velocity_mm_s; /* 0 if it could not be measured; an unknown unit counts as g */
    float ikl;           /* it keeps its value at a stop or a new speed */
    float band_change_db[RW_BANDS];
} rw_channel_health;

typedef struct {
    /* The caller may read these. */
    rw_finding finding;
    uint32_t component; /* of the finding's fault, for rw_component_find; or 0 */
    rw_signal signal;
    rw_baseline baseline; /* as far as it has been learned, in the present version */
    rw_channel_health *channels;
    /* RW_CHANNEL_INDICATORS for each channel in turn, and then one for each family. */
    rw_reading *readings;
    uint32_t reading_count;
    uint16_t first_family;

    /* These are private. */
    struct rw_snapshot *snapshot;
    struct rw_indicators *indicators;
    struct rw_window *window;
    struct rw_counts *counts;
    struct rw_memory *memory;

    /* The caller may set these between snapshots, to valid values. */
    rw_machine machine;
    /* In place of the machine's orders, or NULL. It is read in place. The monitor keeps no pointer
     * into it, so between calls it may be loaded again from where its bytes have moved. */
    const rw_compiled_train *train;
    const rw_user_limits *user_limits; /* or NULL; read in the same way */
    rw_speed_range speed_range;
    float shaft_hz;        /* as a tachometer, a drive or a file gives it; 0 to find it */
    bool has_pulses;       /* a tachometer gives it, so the machine is known to run */
    float interval_s;      /* from the last snapshot to the next; 0 takes the baseline's */
    uint32_t turn;         /* picks whose envelope is next. Start it elsewhere at each power-up. */
    const rw_pause *pause; /* taken often while a snapshot is judged; or NULL */
} rw_monitor;

/* Copies its arguments, so the table may go away. `machine` and `baseline` may be NULL.
 *
 * With `hears_all`, every channel's envelope is taken in every snapshot. Without, they take turns,
 * each keeps its last evidence, and one that passes a limit is followed until that is settled. The
 * memory taken depends only on that and on the number of channels.
 *
 * Returns RW_OK, also when the arena only measures; else RW_ERR_ARGUMENT or RW_ERR_NO_MEMORY. */
int rw_monitor_init(rw_monitor *monitor, const rw_signal *signal, const rw_machine *machine,
                    const rw_baseline *baseline, bool hears_all, rw_arena *arena);

/* How long a snapshot should be: a second, or more for enough turns of the slowest shaft. */
float rw_monitor_snapshot_s(const rw_monitor *monitor);

/* A snapshot that comes this long after the last is judged by itself. */
float rw_monitor_alone_s(void);

/* A channel that lies this far under its usual level may no longer hear its machine. */
float rw_monitor_faint_db(void);

/* Otherwise an exceedance counts after this many in a row. */
uint32_t rw_monitor_lasting(void);

/* Adds `count` samples of every channel to the open snapshot. */
void rw_monitor_push(rw_monitor *monitor, const float *interleaved, size_t count);

/* Samples were lost. Nothing is computed across the gap; the snapshot stays open. */
void rw_monitor_gap(rw_monitor *monitor);

/* Forgets the open snapshot, and opens the next. */
void rw_monitor_discard_snapshot(rw_monitor *monitor);

/* The first shaft's speed by the lines that were learned, whatever is given or stated; 0 if the
 * open snapshot does not show it. The next call must be the one that judges that snapshot, and
 * `shaft_hz` may be set in between. */
float rw_monitor_heard_hz(rw_monitor *monitor);

/* Judges the open snapshot, learns from it if that is under way, and opens the next. */
void rw_monitor_end_snapshot(rw_monitor *monitor, rw_health *out);

/* Writes the worst reading of each indicator, at most RW_SUMMARY_READINGS, and returns how many. */
uint32_t rw_monitor_summarise(const rw_monitor *monitor, rw_reading *out);

/* Of the monitor's baseline, less what rose in it; or of the one that it is already replacing. */
void rw_monitor_recall(const rw_monitor *monitor, rw_replaced *out);

/* Starts learning. The latch stays as it is. Absolute limits and families hold meanwhile, and with
 * `add` so does the baseline: an alarm then ends the learning, and nothing is added. Returns RW_OK,
 * RW_ERR_ARGUMENT, or RW_ERR_STATE for `add` with no baseline or with the alarm latched. */
int rw_monitor_learn(rw_monitor *monitor, const rw_learning_settings *settings);

/* Ends learning early. Returns RW_OK, or RW_ERR_STATE before RW_MIN_LEARNING running snapshots. */
int rw_monitor_finish_learning(rw_monitor *monitor);

/* Clears the latch. An exceedance that goes on raises the alarm again. */
void rw_monitor_acknowledge(rw_monitor *monitor);

typedef struct {
    bool has_baseline; /* a finished one, and no learning is under way */
    bool latched;
    bool adds;        /* the latest learning adds to a baseline */
    uint8_t severity; /* the rw_severity that stands */
    uint32_t learned; /* running snapshots so far, of */
    uint32_t wanted;  /* these; 0 unless learning is under way */
    uint32_t modes;
    uint32_t revision; /* it changes whenever learning takes a reference */
} rw_monitor_status;

void rw_monitor_get_status(const rw_monitor *monitor, rw_monitor_status *out);

/* The size of a whole table with the signal, the machine and the baseline; 0 without a baseline. */
size_t rw_monitor_table_size(const rw_monitor *monitor);

/* Streams that table in pieces that are multiples of 4 bytes. Returns RW_OK, RW_ERR_STATE without
 * a baseline, or the sink's error. */
int rw_monitor_write_table(const rw_monitor *monitor, rw_sink sink, void *context);

/* What must outlive a power cut, as a view of `*size` bytes (a multiple of 4) that is good until
 * the monitor's next call. It holds the latch, in under 64 bytes, and while learning is under way
 * all that was learned, in under 2.5 KB a channel. Store it when the alarm is raised or
 * acknowledged, when learning starts or ends (after the table), and now and then in between. */
const void *rw_monitor_checkpoint(const rw_monitor *monitor, size_t *size);

/* Takes up a checkpoint (aligned to 4 bytes) after rw_monitor_init: its latch, and with
 * `resume_learning` its learning. Returns RW_OK; RW_ERR_TABLE_VERSION or RW_ERR_TABLE_CONTENT with
 * nothing changed; or RW_ERR_SIGNAL, with only the latch taken, if it learned another signal.
 * Without `resume_learning` the latch is taken even if the rest cannot be read. */
int rw_monitor_restore(rw_monitor *monitor, const void *bytes, size_t size, bool resume_learning);

/* What any snapshot may change, as such a view: the counts of learned snapshots and of exceedances.
 * They take 8 bytes on a healthy machine and at most 600, and so can be stored often. Then an alarm
 * comes even if the power never lasts for as many snapshots as it takes. */
const void *rw_monitor_counts(const rw_monitor *monitor, size_t *size);

/* Takes them up, after rw_monitor_restore. Those of another machine's readings are ignored. */
void rw_monitor_restore_counts(rw_monitor *monitor, const void *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif
