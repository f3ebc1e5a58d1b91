/* Finds the references near a speed, and their percentiles. */
#include "monitor/usual.h"

#include "monitor/memory.h"
#include "monitor/tuning.h"
#include "rotorwatch/slip.h"

float rw_speed_distance(float one, float other) {
    return (one > other ? one / other : other / one) - 1;
}

bool rw_is_same_speed(float one, float other) {
    return rw_speed_distance(one, other) <= RW_MOTOR_SLIP;
}

void rw_neighbours_find(rw_neighbours *out, const float *speeds, uint32_t first, uint32_t end,
                        float speed) {
    float nearest = RW_MAX_SPEED;
    for (uint32_t row = first; row < end; row++) {
        nearest = rw_min(nearest, rw_speed_distance(speeds[row], speed));
    }
    int32_t most_doubt = 0;
    out->first = out->end = 0;
    for (uint32_t row = first; row < end; row++) {
        if (rw_speed_distance(speeds[row], speed) <= nearest + RW_MOTOR_SLIP) {
            const int32_t change = 2 * rw_steps_of_power(speed / speeds[row]);
            /* What drives a resonance falls at least in step with the speed. */
            most_doubt = rw_higher(most_doubt, change > 0 ? RW_STEPS(RW_RESONANCE_DB)
                                                          : RW_STEPS(RW_WARNING_DB) + change);
            /* Not every source gets quieter with a lower speed, so none is taken to. */
            out->lifts[out->end] =
                (int16_t)rw_lower(RW_SPEED_EXPONENT * rw_higher(change, 0), RW_MAX_STEPS);
            out->rows[out->end++] = (uint8_t)row;
        }
    }
    const int32_t doubt = rw_steps_of(RW_RESONANCE_DB_PER_RATIO * (nearest - RW_MOTOR_SLIP));
    out->far = doubt > 0;
    out->doubt = rw_lower(rw_higher(doubt, 0), most_doubt);
}

uint32_t rw_neighbours_values(const rw_neighbours *neighbours, const rw_reference *references,
                              uint32_t indicator, int32_t *out) {
    uint32_t count = 0;
    for (uint32_t n = neighbours->first; n < neighbours->end; n++) {
        int32_t steps = references[neighbours->rows[n]][indicator];
        if (steps != RW_NO_VALUE) {
            /* A height over the noise does not grow with the level. */
            steps += indicator == RW_INDICATOR_ENVELOPE_LINE ? 0 : neighbours->lifts[n];
            int32_t *place = out + count++;
            for (; place > out && place[-1] > steps; place--) {
                *place = place[-1];
            }
            *place = steps;
        }
    }
    return count;
}

void rw_usual_find(const rw_monitor *monitor, const rw_neighbours *neighbours, uint32_t channel,
                   rw_usual *out) {
    const rw_reference *references = monitor->memory->channels[channel].references;
    for (uint32_t i = 0; i < RW_LEARNED_INDICATORS; i++) {
        rw_usual *own = &out[i];
        int32_t values[RW_REFERENCES];
        const uint32_t count = rw_neighbours_values(neighbours, references, i, values);
        own->low = own->least = -RW_NEVER;
        own->median = own->usual = RW_NEVER;
        if (count > 0) {
            own->low = values[count * (100 - RW_USUAL_PERCENT) / 100];
            /* Impacts count once they come in over a quarter of the snapshots, so that many make
             * them a part of how the machine works. */
            own->median = values[(count - 1) * (i == RW_INDICATOR_PEAK ? 3 : 2) / 4];
            own->usual = values[(count - 1) * RW_USUAL_PERCENT / 100] + neighbours->doubt;
        }
        if (i >= RW_INDICATOR_BAND) {
            own->least = out[RW_INDICATOR_LEVEL].usual - RW_STEPS(RW_EMPTY_BAND_DB);
        } else if (i == RW_INDICATOR_ENVELOPE_LINE) {
            own->least = RW_STEPS(RW_LEAST_LINE_DB);
        } else if (i == RW_INDICATOR_VELOCITY && monitor->signal.g_per_unit > 0) {
            const float *zones = rw_zone_limits(monitor->machine.zone_limits_mm_s);
            own->least = 2 * rw_steps_of_power(RW_SIGNIFICANT_SHARE * zones[1]);
        }
        own->base = rw_higher(own->usual, own->least);
    }
}
