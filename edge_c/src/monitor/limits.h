/* Stage 4: each reading's three limits, and the highest that it passes. */
#ifndef RW_LIMITS_H
#define RW_LIMITS_H

#include "monitor/usual.h"
#include "numeric.h"

/* How many steps above its base a learned indicator has its limit of this rw_severity. */
RW_INTERNAL int32_t rw_limits_margin(uint32_t indicator, uint32_t severity);

/* Writes the limits and the severity of a channel's readings, from what is usual on it. `shared`
 * is the rise in steps that all its bands have, which is no fault of a rotor. */
RW_INTERNAL void rw_limits_set(rw_monitor *monitor, uint32_t channel, const rw_usual *usual,
                               int32_t shared);

#endif
