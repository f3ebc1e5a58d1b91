/* The test for a stopped machine. */
#include "rotorwatch/standstill.h"

/* An IIS3DWB's noisiest axis may give 15 mg over 6.3 kHz, and its filter's skirt a tenth more.
 * That is from memory of its data sheet, and was not measured. */
#define NOISE_G 0.017F
/* The smoothest that ISO 20816 knows. That noise gives 0.2 mm/s from 2 Hz, and scatters widely. */
#define NOISE_MM_S 0.71F
/* A line under a fifth of that comes through the floor, not from the rotor. */
#define NEIGHBOUR_MM_S 0.14F

bool rw_is_standstill(float rms_g, float velocity_mm_s, rw_turning turning) {
    /* A quieter sensor's noise gives less velocity. More may be a line too slow to stand out. */
    const float noise_mm_s = turning == RW_TURNING_ANY ? 0 : NOISE_MM_S / NOISE_G * rms_g;
    return turning != RW_TURNING_OWN && rms_g > 0 && rms_g < NOISE_G &&
           (velocity_mm_s < NEIGHBOUR_MM_S || velocity_mm_s < noise_mm_s);
}
