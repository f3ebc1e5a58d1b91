/* What a monitor has learned of a healthy machine: the payload of a table's BASELINE section.
 *
 * It is a sample of the learning snapshots, the references, each with its speed. What is usual at
 * any speed is a high percentile of the references that lie nearest to it. */
#ifndef RW_BASELINE_H
#define RW_BASELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/indicator.h"
#include "rotorwatch/reader.h"
#include "rotorwatch/signal.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RW_BASELINE_VERSION = 2,
    RW_REFERENCES = 48,
    RW_MAX_MODES = 6, /* operating states */
    RW_MODE_LINES = 6
};

/* A line in the velocity spectrum of all channels together. */
typedef struct {
    float hz;
    float power_db; /* re 1 mm/s: the least that it had */
    uint32_t seen;  /* in this many of the mode's snapshots; 0 for a free slot */
} rw_mode_line;

/* An operating state: a speed, and the lines by which it is known when nobody gives it. */
typedef struct {
    uint32_t snapshots; /* 0 for a free slot */
    uint32_t settled;   /* 1 once the learning that found it has ended */
    float speed;
    rw_mode_line lines[RW_MODE_LINES];
} rw_mode;

/* Speeds are ratios, so that they can be learned where none is known in hertz. */
typedef struct {
    uint32_t version;
    uint32_t channels;
    float envelope_band_hz[2]; /* low and high edge; zeros for the default */
    float stated_shaft_hz;     /* the machine's while it was learned, or 0 */
    float shaft_hz;            /* of the first shaft at a speed of 1, or 0 */
    float interval_s;          /* between the last two snapshots that it learned, or 0 */
    uint32_t fault;            /* the rw_fault that was named while it was learned, or RW_NONE */
    uint32_t references;       /* oldest first */
    uint32_t settled;          /* how many of them come from a learning that has ended */
    float speeds[RW_REFERENCES];
    rw_mode modes[RW_MAX_MODES];
} rw_baseline_head;

typedef int16_t rw_reference[RW_LEARNED_INDICATORS];

typedef struct {
    float gravity_g; /* the channel's mean */
    /* How far each indicator rose during learning or since the baseline before, if that was a
     * warning. Until any reference is settled: what was usual in that baseline, or 0. */
    rw_reference rises;
    rw_reference references[RW_REFERENCES];
} rw_channel_baseline;

/* A checked payload, which it points into. In this version it is the head, followed by one
 * rw_channel_baseline for each channel. A monitor converts an earlier one as it starts. */
typedef struct {
    const void *bytes;
    uint32_t size;
    uint32_t channels;
} rw_baseline;

/* Checks the whole payload. Returns RW_OK, RW_ERR_TABLE_VERSION or RW_ERR_TABLE_CONTENT. */
int rw_baseline_load(rw_baseline *out, rw_reader *payload, const rw_signal *signal);

/* Whether most of a mode's snapshots showed the line, so that it stands for the mode's speed. */
bool rw_line_is_steady(const rw_mode_line *line, const rw_mode *mode);

#ifdef __cplusplus
}
#endif

#endif
