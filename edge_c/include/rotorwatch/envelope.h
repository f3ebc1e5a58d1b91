/* The spectrum of the squared envelope of one band of one channel, as the samples stream.
 *
 * A damaged bearing rings the housing at each impact. The rate of the impacts is not in the
 * signal's own spectrum, but it is in that of the ringing's power. For each snapshot:
 *
 *     rw_envelope_start(&envelope, rate_hz, band, shaft_hz * rw_evidence_top_order(families,
 * count)); rw_envelope_push(&envelope, samples, count, stride);    as often as needed
 *     rw_envelope_finish(&envelope, &spectrum);
 *     rw_evidence_weigh(&spectrum, 1, &train, evidence);      see evidence.h
 */
#ifndef RW_ENVELOPE_H
#define RW_ENVELOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/arena.h"
#include "rotorwatch/filter.h"
#include "rotorwatch/power_spectrum.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Envelope values in a segment on a node: about 25 turns of the shaft, in 10 KB. */
enum { RW_ENVELOPE_NODE_LENGTH = 1024, RW_ENVELOPE_NODE_CELLS = 448 /* below its top */ };

typedef struct {
    float low_hz;
    float high_hz;
} rw_band;

/* What each sample passes through. */
typedef struct {
    rw_decimator decimator;
    rw_biquad high_pass[2];
    rw_biquad low_pass;
    float squares; /* summed over what passes */
    float fourths;
} rw_envelope_filters;

/* The fields are private. */
typedef struct {
    float *segment;
    float *work;
    float *power;
    uint32_t length;
    bool open;
    uint32_t age; /* decimated values since the start or the last gap */
    uint32_t filled;
    uint32_t fresh; /* values in `segment` that no spectrum has used */
    uint32_t longest;
    float envelope_rate_hz;
    float top_hz;
    float offset;
    float reference; /* the highest mean power of a segment, which keeps the sums in range */
    float carrier;
    float variance_sum;
    float variance_squares;
    float samples;
    rw_envelope_filters filters;
    rw_smoother smoother;
} rw_envelope;

/* Takes about 10 bytes of the arena for each of `length`, a power of two from 256 to 4096.
 * RW_ERR_ARGUMENT for another length. The caller checks that the arena fits. */
int rw_envelope_init(rw_envelope *envelope, uint32_t length, rw_arena *arena);

/* Makes a copy of an initialised envelope into another, in about 6 bytes for each of its length.
 * The two share their work space, so use one's spectrum before pushing to or finishing the other.
 */
void rw_envelope_branch(rw_envelope *copy, rw_arena *arena);

/* 2 to 6 kHz, where most housings ring; at lower rates, the top two thirds of what is sampled. */
rw_band rw_envelope_default_band(float rate_hz);

/* Whether 0 < low_hz < high_hz < rate_hz / 2. */
bool rw_band_is_valid(rw_band band, float rate_hz);

/* Begins a snapshot whose spectrum reaches `top_hz`, or less if the band's width or the rate
 * allows no more. RW_ERR_ARGUMENT for an invalid band or a `top_hz` that is not above 0; pushes
 * then do nothing, and rw_envelope_finish gives RW_ERR_STATE. */
int rw_envelope_start(rw_envelope *envelope, float rate_hz, rw_band band, float top_hz);

/* Takes x[0], x[stride], ... x[(count - 1) stride], in any unit and with any offset. Each half
 * segment costs one FFT. */
void rw_envelope_push(rw_envelope *envelope, const float *x, size_t count, size_t stride);

/* Samples were lost: the filters restart, and no segment spans the gap. */
void rw_envelope_gap(rw_envelope *envelope);

/* Ends the snapshot. The spectrum points into the envelope's memory, and holds until that is
 * started again. Its top is lowered by the filters' droop. RW_ERR_STATE if none is open or it is
 * too short for a spectrum, RW_ERR_CONSTANT if the band is empty, RW_ERR_NOT_FINITE if a sample or
 * its square was not finite. After an error the spectrum has no bins, and weighs as no evidence. */
int rw_envelope_finish(rw_envelope *envelope, rw_power_spectrum *spectrum);

#ifdef __cplusplus
}
#endif

#endif
