/* A spectrum in which the evidence test looks for lines. */
#ifndef RW_POWER_SPECTRUM_H
#define RW_POWER_SPECTRUM_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    /* Per bin, the square of a line's strength. In an envelope spectrum that is the depth of
     * modulation: a band whose power goes as 1 + m cos(2 pi f t) has m^2 at f. In a velocity
     * spectrum it is mm/s RMS. */
    const float *power;
    float *work; /* `bins` floats that rw_evidence_weigh may use */
    uint32_t bins;
    uint32_t domain; /* an rw_domain */
    float bin_hz;
    float resolution_hz; /* one over a segment's duration */
    float averages;      /* how many independent segments the mean is worth */

    /* Of an envelope, what its band is like. These count only with RW_WITH_ANALYSIS. */
    float width_hz;    /* if it is one of many that are tried; else 0 */
    float tonal_share; /* of its power, in steady tones; 0 if that was not measured */
    bool whitened;     /* those tones were levelled before the envelope was taken */
    bool quiet;        /* it is weaker than most of the signal's spectrum */
    uint16_t beat_count;
    const float *beats_hz; /* the rates at which steady tones are known to beat in its channel */

    /* rw_evidence_weigh's own. */
    float order_bins; /* the first shaft's speed, as this spectrum shows it */
    float standing_height;

    float kurtosis; /* of an envelope's band; 0 if that was not measured */
} rw_power_spectrum;

#ifdef __cplusplus
}
#endif

#endif
