/* Whitens what an envelope hears. A drive's whine would drown a bearing's impacts there, and its
 * tones beat as impacts do. The filter is a linear predictor's, fitted to the start of each
 * snapshot, since a whine follows its drive's speed and settings. It is too short to part the lines
 * of impacts that come exactly in time, and leaves any impact brief. */
#ifndef RW_WHITENING_H
#define RW_WHITENING_H

#include "monitor/tuning.h"
#include "numeric.h"
#include "rotorwatch/envelope.h"

/* At a high rate the taps lie up to this many samples apart, and so are as sharp in the band. */
enum { RW_WIDEST_STRIDE = 4, RW_WHITENING_SPAN = RW_WIDEST_STRIDE * RW_WHITENING_TAPS };

typedef struct {
    rw_envelope envelope; /* of a node's length */
    uint32_t held;        /* samples that wait in the envelope's segment until it is full */
    uint32_t unsettled;   /* how many of the next outputs lack their earlier samples */
    uint32_t first_bin;   /* the band, in a spectrum of that segment */
    uint32_t bins;
    uint32_t stride;
    float taps[RW_WHITENING_TAPS + 1];
    float earlier[RW_WHITENING_SPAN];
} rw_whitened_envelope;

/* As rw_envelope_start. */
RW_INTERNAL void rw_whitening_start(rw_whitened_envelope *whitened, float rate_hz, rw_band band,
                                    float top_hz);

/* Takes RW_BLOCK samples. `work` is as long. */
RW_INTERNAL void rw_whitening_push(rw_whitened_envelope *whitened, const float *block, float *work);

/* Ends a stretch of samples. Call it before the envelope is finished, too. */
RW_INTERNAL void rw_whitening_gap(rw_whitened_envelope *whitened);

#endif
