/* Gaussian interpolation of a spectral peak. */
#include "rotorwatch/peak.h"

#include "dsp/decibels.h"

/* Any smooth window's main lobe is nearly Gaussian, so a parabola fits the logarithms. */
RW_INLINE_IN_ONE_FILE float rw_peak_offset(float left, float top, float right) {
    const float below = rw_power_db(left / top);
    const float above = rw_power_db(right / top);
    return rw_clamp(0.5F * (below - above) / rw_min(below + above, -FLT_EPSILON), -0.5F, 0.5F);
}
