/* The test for mains hum. */
#include "rotorwatch/mains.h"

#include "numeric.h"

/* A grid holds its frequency to 0.2%, and a motor under any load slips by more. */
#define GRID_TOLERANCE 0.002F
/* Noise moves a weak peak by up to this share of the resolution. */
#define PLACING_ERROR 0.2F
/* A rectifier's ripple is the 6th, and its currents the 5th and 7th. Higher ones are faint, and a
 * machine's lines would meet them by chance. */
enum { HIGHEST_HARMONIC = 7 };

uint32_t rw_mains_harmonic(float hz, float resolution_hz) {
    const float reach_hz = rw_max(GRID_TOLERANCE * hz, PLACING_ERROR * resolution_hz);
    for (uint32_t k = HIGHEST_HARMONIC; k > 0; k--) {
        if (rw_min(rw_abs(hz - 50.0F * (float)k), rw_abs(hz - 60.0F * (float)k)) < reach_hz) {
            return k;
        }
    }
    return 0;
}
