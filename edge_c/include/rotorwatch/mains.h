/* Tells mains hum from the lines of a machine. */
#ifndef RW_MAINS_H
#define RW_MAINS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Bit k: a rectifier or a DC drive may fire k times in each cycle of the mains. */
enum { RW_MAINS_PULSES = 0x4E };

/* Which harmonic of 50 or 60 Hz a line at `hz` is, from 1 to 7, or 0 if it is none. 300 Hz is
 * the 6th.
 *
 * resolution_hz  one over the duration of the spectrum's segments, to allow for the error in
 *                placing the line; or 0 to take `hz` as exact. */
uint32_t rw_mains_harmonic(float hz, float resolution_hz);

#ifdef __cplusplus
}
#endif

#endif
