/* Notches tall tones out of what an envelope hears. A drive's whine would drown a bearing's impacts
 * there, and its tones beat as impacts do. The notches are tuned anew at the start of each
 * snapshot, since a drive's tones follow its speed. Impacts that come exactly in time are tones
 * too, so once there is a baseline, only tones that lie where it had some are notched. */
#ifndef RW_NOTCHES_H
#define RW_NOTCHES_H

#include "numeric.h"
#include "rotorwatch/envelope.h"

/* A carrier and its next two harmonics, each with its sidebands. */
enum { RW_MOST_NOTCHES = 20 };

typedef struct {
    float coefficient; /* twice the cosine of its frequency, in radians a sample */
    float states[2];
} rw_notch;

/* Start the envelope, which has a node's length, set `allowed`, and zero the rest. */
typedef struct {
    rw_envelope envelope;
    uint16_t allowed; /* where it may notch, as rw_baseline_head's `tones` */
    uint16_t tones;   /* likewise where it does, with a margin */
    uint32_t held;    /* samples that wait in the envelope's segment until it is full */
    uint32_t count;
    uint32_t ringing; /* not 0 while the notches have yet to settle */
    rw_notch notches[RW_MOST_NOTCHES];
} rw_notched_envelope;

/* Takes RW_BLOCK samples. `work` is as long. */
RW_INTERNAL void rw_notches_push(rw_notched_envelope *notched, const float *block, float *work);

/* Ends a stretch of samples. Call it before the envelope is finished, too. */
RW_INTERNAL void rw_notches_gap(rw_notched_envelope *notched);

#endif
