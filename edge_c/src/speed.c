#include "speed.h"

#include "rotorwatch/fft.h"
#include "traits.h"

/* A second fills the transform, and the lines reach the shaft speed of 12,000 rpm. */
#define TARGET_RATE_HZ 500.0F
/* Of that rate. Above it the filter lets aliases through at less than 10 dB down. */
#define HIGHEST_LINE 0.4F
/* Power over the local median. Noise reaches the first in about one spectrum in a thousand; the
 * second is enough where a line is already known. */
#define LINE_PROMINENCE 30.0F
#define KNOWN_LINE_PROMINENCE 8.0F
/* An induction motor slips by up to 3% between no load and full load. */
#define SLIP 0.03F
/* How well a weak peak can be located, in cells of one over the duration. */
#define LOCATION_CELLS 0.4F
/* A line at a quarter of its learned power is gone, rather than hidden under louder noise. */
#define GONE_DB 6.0F
/* The share of a mode's snapshots that must show a line for it to count. */
#define STEADY_SHARE 0.6F
/* Few drives span more, and a wider search pairs lines by chance. */
#define MAX_RATIO 4.0F
/* Damage can bury the old lines and add one of its own, which for a bearing lies above this
 * multiple of the shaft speed. */
#define MAX_BURIED_RATIO 2.5F
#define MAIN_LOBE_CELLS 2.5F /* on each side of a line, under the window below */
#define MAINS_TOLERANCE_HZ 0.2F

enum {
    BINS = RW_SPEED_LENGTH / 2,
    SETTLING_VALUES = 2,
    MIN_VALUES = 32,
    FLOOR_CELLS = 24, /* on each side: many more than the four that a line covers */
    LOWEST_CELL = 3   /* clear of what the window leaves of the offset */
};

static void restart(rw_speed *speed) {
    speed->count = -SETTLING_VALUES;
    speed->due = speed->factor;
    rw_zero(speed->sums, sizeof speed->sums);
    rw_zero(speed->carried, sizeof speed->carried);
}

void rw_speed_start(rw_speed *speed, float rate_hz) {
    speed->factor = (uint32_t)rw_max(rate_hz / TARGET_RATE_HZ, 1);
    speed->rate_hz = rate_hz / (float)speed->factor;
    speed->closed = false;
    restart(speed);
}

bool rw_speed_is_open(const rw_speed *speed) {
    return !speed->closed && speed->count < RW_SPEED_LENGTH;
}

/* The filter spans three periods. The running sums of one period give its share of each. */
static void end_period(rw_speed *speed) {
    const float factor = (float)speed->factor;
    const float *sums = speed->sums;
    const float last = sums[2];
    const float first = 0.5F * factor * (factor - 1) * sums[0] - factor * sums[1] + sums[2];
    const float middle = factor * factor * sums[0] - first - last;
    if (speed->count >= 0) {
        speed->values[speed->count] = (speed->carried[0] + last) / (factor * factor * factor);
    }
    speed->count++;
    speed->carried[0] = speed->carried[1] + middle;
    speed->carried[1] = first;
    speed->due = speed->factor;
    rw_zero(speed->sums, sizeof speed->sums);
}

void rw_speed_push(rw_speed *speed, const float *x, uint32_t count) {
    while (count > 0 && rw_speed_is_open(speed)) {
        const uint32_t run = count < speed->due ? count : speed->due;
        float once = speed->sums[0];
        float twice = speed->sums[1];
        float thrice = speed->sums[2];
        for (uint32_t i = 0; i < run; i++) {
            once += x[i];
            twice += once;
            thrice += twice;
        }
        speed->sums[0] = once;
        speed->sums[1] = twice;
        speed->sums[2] = thrice;
        x += run;
        count -= run;
        speed->due -= run;
        if (speed->due == 0) {
            end_period(speed);
        }
    }
}

void rw_speed_gap(rw_speed *speed) {
    if (speed->count >= BINS) {
        speed->closed = true;
    } else {
        restart(speed);
    }
}

static float bin_hz(const rw_speed *speed) {
    return speed->rate_hz / RW_SPEED_LENGTH;
}

static float tolerance_hz(const rw_speed *speed, float hz) {
    const float values = rw_max((float)speed->count, MIN_VALUES);
    return rw_max(SLIP * hz, LOCATION_CELLS * speed->rate_hz / values);
}

/* Whether a bin from 1 to BINS - 1 is a peak of `prominence` times the median around it. */
static bool stands_out(const rw_speed *speed, int bin, float prominence) {
    const float *power = speed->values;
    if (power[bin] <= power[bin - 1] || power[bin] < power[bin + 1]) {
        return false;
    }
    const int reach = FLOOR_CELLS * RW_SPEED_LENGTH / speed->count;
    const int first = bin > reach ? bin - reach : 1;
    const int last = bin + reach < BINS ? bin + reach : BINS;
    const float floor = power[bin] / prominence;
    int below = 0;
    for (int i = first; i <= last; i++) {
        below += power[i] < floor;
    }
    return 2 * below > last - first;
}

static rw_mode_line line_at(const rw_speed *speed, int bin) {
    const float left = rw_power_db(speed->values[bin - 1]);
    const float top = rw_power_db(speed->values[bin]);
    const float right = rw_power_db(speed->values[bin + 1]);
    const float shift = rw_clamp(0.5F * (left - right) / (left - 2 * top + right), -0.5F, 0.5F);
    return (rw_mode_line){((float)bin + shift) * bin_hz(speed), top, 1};
}

/* The window is (1 - u^2)^3, whose side lobes are 33 dB down and which needs no cosine. */
static void take_spectrum(rw_speed *speed, float *work) {
    const int count = speed->count;
    float mean = 0;
    for (int i = 0; i < count; i++) {
        mean += speed->values[i];
    }
    const float inverse = 1 / (float)count;
    mean *= inverse;
    for (int i = 0; i < RW_SPEED_LENGTH; i++) {
        const float u = (float)(2 * i + 1) * inverse - 1;
        const float arch = 1 - u * u;
        speed->values[i] = i < count ? (speed->values[i] - mean) * arch * arch * arch * inverse : 0;
    }
    rw_fft_power(speed->values, RW_SPEED_LENGTH, work);
    rw_copy(speed->values, work, (BINS + 1) * sizeof(float));
}

/* A strong line's side lobes stand out too, but each has a far higher neighbour. */
static bool is_side_lobe(const rw_speed *speed, int bin) {
    const int reach = (int)(MAIN_LOBE_CELLS * RW_SPEED_LENGTH) / speed->count + 1;
    for (int i = bin > reach ? bin - reach : 0; i <= bin + reach && i <= BINS; i++) {
        if (speed->values[i] > 2 * speed->values[bin]) {
            return true;
        }
    }
    return false;
}

void rw_speed_finish(rw_speed *speed, float *work) {
    speed->line_count = 0;
    rw_zero(speed->lines, sizeof speed->lines);
    if (speed->count < MIN_VALUES) {
        return;
    }
    take_spectrum(speed, work);
    const int last = (int)(HIGHEST_LINE * RW_SPEED_LENGTH);
    for (int bin = LOWEST_CELL * RW_SPEED_LENGTH / speed->count;
         bin <= last && speed->line_count < RW_MODE_LINES; bin++) {
        if (stands_out(speed, bin, LINE_PROMINENCE) && !is_side_lobe(speed, bin)) {
            speed->lines[speed->line_count++] = line_at(speed, bin);
        }
    }
}

int rw_line_near(const rw_speed *speed, const rw_mode_line *lines, float hz) {
    for (int i = 0; i < RW_MODE_LINES; i++) {
        if (lines[i].seen > 0 && rw_abs(lines[i].hz - hz) <= tolerance_hz(speed, hz)) {
            return i;
        }
    }
    return -1;
}

/* Electrical hum stays where it is at any speed. */
static bool is_hum(float hz) {
    static const float mains_hz[] = {50, 60, 100, 120};
    for (int i = 0; i < 4; i++) {
        if (rw_abs(hz - mains_hz[i]) < MAINS_TOLERANCE_HZ) {
            return true;
        }
    }
    return false;
}

bool rw_line_is_steady(const rw_mode_line *line, const rw_mode *mode) {
    return line->seen > 0 && (float)line->seen >= STEADY_SHARE * (float)mode->snapshots;
}

static bool is_rare(const rw_mode_line *line, const rw_mode *mode) {
    return 4 * line->seen < mode->snapshots;
}

typedef enum { LINE_PRESENT, LINE_HIDDEN, LINE_GONE } line_fate;

static line_fate fate_of(const rw_speed *speed, const rw_mode_line *line) {
    const float reach_hz = tolerance_hz(speed, line->hz);
    const int first = (int)rw_clamp((line->hz - reach_hz) / bin_hz(speed), 1, BINS - 1);
    const int last = (int)rw_clamp((line->hz + reach_hz) / bin_hz(speed) + 1, 1, BINS - 1);
    bool hidden = false;
    for (int bin = first; bin <= last; bin++) {
        if (stands_out(speed, bin, KNOWN_LINE_PROMINENCE) && !is_side_lobe(speed, bin) &&
            rw_abs(line_at(speed, bin).hz - line->hz) <= reach_hz) {
            return LINE_PRESENT;
        }
        hidden = hidden || rw_power_db(speed->values[bin]) > line->power_db - GONE_DB;
    }
    /* The power may be no more than the skirt of the same line, a little way off. */
    const float skirt_hz = MAIN_LOBE_CELLS * speed->rate_hz / (float)speed->count;
    for (uint32_t j = 0; j < speed->line_count; j++) {
        hidden = hidden && rw_abs(speed->lines[j].hz - line->hz) > skirt_hz;
    }
    return hidden ? LINE_HIDDEN : LINE_GONE;
}

/* A mode's steady lines, and what has become of them in this snapshot. */
typedef struct {
    float hz[RW_MODE_LINES];
    bool missing[RW_MODE_LINES];
    int count;
    int stayed; /* in halves: what looks like hum may be a two-pole motor's shaft, and is one */
    bool any_gone;
    float lowest_hz;
} census;

static census take_census(const rw_speed *speed, const rw_mode *mode) {
    census lines = {.lowest_hz = FLT_MAX};
    RW_ROLLED
    for (const rw_mode_line *line = mode->lines; line < mode->lines + RW_MODE_LINES; line++) {
        if (rw_line_is_steady(line, mode)) {
            const line_fate fate = fate_of(speed, line);
            lines.hz[lines.count] = line->hz;
            lines.missing[lines.count++] = fate != LINE_PRESENT;
            lines.stayed += fate == LINE_PRESENT ? 2 - is_hum(line->hz) : 0;
            lines.any_gone = lines.any_gone || fate == LINE_GONE;
            lines.lowest_hz = rw_min(lines.lowest_hz, line->hz);
        }
    }
    return lines;
}

/* How many lines turn up again if the one at `from_hz` has moved to `to_hz`; or 0 if that is no
 * sound account of what is missing. */
static int lines_explained(const rw_speed *speed, const census *lines, float from_hz, float to_hz) {
    const float ratio = to_hz / from_hz;
    int found = 0;
    bool finds_missing = false;
    RW_ROLLED
    for (int i = 0; i < lines->count; i++) {
        const bool there = rw_line_near(speed, speed->lines, ratio * lines->hz[i]) >= 0;
        found += there;
        finds_missing = finds_missing || (there && lines->missing[i]);
    }
    const bool may_be_damage =
        found == 1 && !lines->any_gone && (from_hz > lines->lowest_hz || ratio > MAX_BURIED_RATIO);
    return finds_missing && !may_be_damage && rw_within(ratio, 1 / MAX_RATIO, MAX_RATIO) ? found
                                                                                         : 0;
}

/* Each line that the mode never had is tried as the new place of each that it had. A ratio wins if
 * it accounts for more lines than have stayed. */
float rw_speed_ratio(const rw_speed *speed, const rw_mode *mode) {
    if (speed->line_count == 0) {
        return 1;
    }
    const census lines = take_census(speed, mode);
    int most = lines.stayed / 2;
    float ratio = 1;
    for (const rw_mode_line *line = speed->lines; line < speed->lines + speed->line_count; line++) {
        const int known = rw_line_near(speed, mode->lines, line->hz);
        for (int i = 0; i < lines.count && (known < 0 || is_rare(&mode->lines[known], mode)); i++) {
            const int explained = lines_explained(speed, &lines, lines.hz[i], line->hz);
            if (explained > most) {
                most = explained;
                ratio = line->hz / lines.hz[i];
            }
        }
    }
    return ratio;
}

void rw_speed_learn(const rw_speed *speed, rw_mode *mode) {
    for (const rw_mode_line *line = speed->lines; line < speed->lines + speed->line_count; line++) {
        const int known = rw_line_near(speed, mode->lines, line->hz);
        if (known >= 0) {
            rw_mode_line *learned = &mode->lines[known];
            learned->seen += learned->seen < mode->snapshots;
            learned->hz += (line->hz - learned->hz) / (float)learned->seen;
            learned->power_db += (line->power_db - learned->power_db) / (float)learned->seen;
            continue;
        }
        rw_mode_line *rarest = mode->lines;
        for (int i = 1; i < RW_MODE_LINES; i++) {
            rarest = mode->lines[i].seen < rarest->seen ? &mode->lines[i] : rarest;
        }
        if (is_rare(rarest, mode)) {
            *rarest = *line;
        }
    }
}
