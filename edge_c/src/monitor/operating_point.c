/* Finds the speed, a stop and a sensor that has moved. */
#include "monitor/operating_point.h"

#include "evidence/lines.h"
#include "monitor/indicators.h"
#include "monitor/snapshot.h"
#include "monitor/steps.h"
#include "monitor/tuning.h"
#include "monitor/usual.h"
#include "rotorwatch/config.h"
#include "rotorwatch/mains.h"
#include "rotorwatch/slip.h"

/* As a height over the mean of exponential noise, which is its median over ln 2. */
#define PROMINENT (0.693F * RW_TURNING_PROMINENCE)
/* Below this cell lies what the window leaves of the offset. */
enum { LOWEST_CELL = 3, SHAFT_HARMONICS = 3 };

/* An account's merit is this for each line that speaks for it. Of two with as many, the one that
 * rests on the stronger is better, by that line's steps. */
enum { LINE = 4 * RW_MAX_STEPS };

typedef struct {
    rw_mode_line line; /* what `look` last found */
    int32_t height;    /* and how many steps that lies over the floor */
    float speed;       /* by the best account so far of where the lines are */
    int32_t merit;
    rw_power_spectrum *all; /* it has no bins if it is too short to show any */
} search;

/* Whether a peak of that height lies within a share of `hz`. The line's power is the highest there
 * in any case, and out of the spectrum's reach above any other. */
static bool look(search *s, float hz, float share, float height) {
    const float *power = s->all->power;
    const float middle = rw_min(hz / s->all->bin_hz, 2 * RW_TONE_BINS);
    const int32_t first = rw_higher((int32_t)rw_lines_bin(middle * (1 - share)), 1);
    const int32_t last =
        rw_lower((int32_t)rw_lines_bin(middle * (1 + share)), (int32_t)s->all->bins - 2);
    float highest = first > last ? FLT_MAX : 0;
    s->line = (rw_mode_line){0};
    for (int32_t bin = first; bin <= last; bin++) {
        if (power[bin] > highest) {
            highest = power[bin];
            if (s->all->work[bin] >= height && highest > power[bin - 1] &&
                highest >= power[bin + 1]) {
                s->line.hz = rw_lines_summit(s->all, (float)bin) * s->all->bin_hz;
                s->line.seen = 1;
                s->height = rw_steps_of_power(s->all->work[bin]);
            }
        }
    }
    s->line.power_db = rw_power_db(highest);
    return s->line.seen > 0;
}

static bool stands(search *s, float hz) {
    return look(s, hz, RW_MOTOR_SLIP, RW_STANDING_HEIGHT);
}

static bool is_hum(const search *s, const rw_mode_line *line) {
    return rw_mains_harmonic(line->hz, s->all->resolution_hz) > 0;
}

static void list_lines(search *s, rw_mode_line *lines) {
    const rw_mode_line *end = lines + RW_MODE_LINES;
    for (uint32_t bin = 0; bin < s->all->bins && lines < end; bin++) {
        const float hz = (float)bin * s->all->bin_hz;
        if (rw_within(hz, LOWEST_CELL * s->all->resolution_hz, RW_TURNING_TOP_HZ) &&
            look(s, hz, 0, PROMINENT)) {
            *lines++ = s->line;
        }
    }
}

/* A line that is too faint to be listed can still be known by its place. */
static void add_faint_shaft(search *s, float shaft_hz, rw_mode_line *lines) {
    if (lines[RW_MODE_LINES - 1].seen == 0 && stands(s, shaft_hz)) {
        lines[RW_MODE_LINES - 1] = s->line;
    }
}

static void consider(search *s, float speed, int32_t merit) {
    if (merit > s->merit) {
        s->speed = speed;
        s->merit = merit;
    }
}

static int32_t lines_at(search *s, const rw_mode *mode, float ratio) {
    int32_t found = 0;
    for (const rw_mode_line *line = mode->lines; line < mode->lines + RW_MODE_LINES; line++) {
        found += rw_line_is_steady(line, mode) &&
                 look(s, ratio * line->hz, RW_BEARING_SLIP, RW_STANDING_HEIGHT);
    }
    return found;
}

/* Considers that one of a mode's lines has moved to another. Faint lines come and go by themselves,
 * so that takes several that agree, or the shaft's own. Damage too can hide the lines and add its
 * own, but a race's or a cage's lie far off: so a long way takes old lines that have `left`. */
static void weigh_move(search *s, const rw_mode *mode, const rw_mode_line *from,
                       const rw_mode_line *to, bool left, float shaft_hz) {
    const bool near = rw_speed_distance(from->hz, to->hz) < RW_LOWEST_RACE_ORDER - 1;
    if (to->seen == 0 || !(near || left)) {
        return;
    }
    const float ratio = to->hz / from->hz;
    const int32_t found = lines_at(s, mode, ratio);
    /* Hum, and a lone line that is far off, must have followed the speed in size. */
    const bool faster = ratio > 1;
    const bool follows = faster == (to->power_db > from->power_db);
    const bool credible =
        is_hum(s, to) ? follows && (faster || found > 1) : follows || found > 1 || near;
    const bool proven =
        10 * from->seen >= RW_USUAL_PERCENT / 10 * mode->snapshots && from->seen >= RW_MIN_LEARNING;
    if (credible && (found + (left ? 1 + proven : 0) >= RW_AGREEING_LINES ||
                     (rw_is_same_speed(from->hz, shaft_hz) && !stands(s, from->hz)))) {
        /* A misaligned shaft's even orders fit twice its speed too. A line left over at half of
         * that breaks the tie. */
        const bool left_over = look(s, 0.5F * ratio * mode->lines->hz, RW_BEARING_SLIP, PROMINENT);
        consider(s, mode->speed * ratio,
                 (LINE * (found + !left)) + rw_steps_of(to->power_db) - (left_over * LINE / 4));
    }
}

/* To stay is the simpler account: it wins a tie, and by a line more if its lines may be hidden.
 * Returns whether most of the mode's lines are gone, and the lowest among them. */
static bool weigh_mode(search *s, const rw_mode_line *lines, const rw_mode *mode, float shaft_hz) {
    int32_t count = 0;
    int32_t stayed = 0;
    int32_t gone = 0; /* rather than hidden under louder noise */
    bool lowest_gone = false;
    float slip = 1; /* of the line that has moved least, since damage can add one beside another */
    for (const rw_mode_line *line = mode->lines; line < mode->lines + RW_MODE_LINES; line++) {
        if (!rw_line_is_steady(line, mode)) {
            continue;
        }
        count++;
        if (stands(s, line->hz)) {
            const float own = s->line.hz / line->hz;
            slip = stayed++ == 0 || rw_abs(own - 1) < rw_abs(slip - 1) ? own : slip;
        } else if (s->line.power_db < line->power_db - RW_GONE_DB) {
            gone++;
            lowest_gone |= stayed == 0;
        }
    }
    /* At twice the speed, as many harmonics stay as go. */
    const bool left = gone + lowest_gone > stayed;
    const int32_t commoner = LINE / 10 / (int32_t)mode->snapshots;
    consider(s, mode->speed * slip,
             (LINE * (stayed + (!left && count > 0))) + (LINE / 2) - commoner);
    for (int pair = 0; stayed < count && pair < RW_MODE_LINES * RW_MODE_LINES; pair++) {
        const rw_mode_line *from = &mode->lines[pair / RW_MODE_LINES];
        if (rw_line_is_steady(from, mode)) {
            weigh_move(s, mode, from, &lines[pair % RW_MODE_LINES], left, mode->speed * shaft_hz);
        }
    }
    return gone > stayed && lowest_gone;
}

/* An order's line speaks for a trial speed, and places it. One half an order lower speaks against
 * it, since twice the true speed has a line on every harmonic too. Hum counts half. */
static void weigh_order(search *s, float order, float *hz, int32_t *merit) {
    if (look(s, rw_abs(order - 0.5F) * *hz, RW_MEASURED_SPEED_SHARE, RW_STANDING_HEIGHT)) {
        *merit -= s->height;
    }
    if (look(s, order * *hz, RW_MEASURED_SPEED_SHARE, RW_STANDING_HEIGHT)) {
        *merit += s->height >> is_hum(s, &s->line);
        *hz = s->line.hz / order;
    }
}

/* The speed at which most stands on the shaft's harmonics, the first counted twice, and on the
 * orders that were learned; or 0. */
static float search_range(const rw_monitor *monitor, search *s) {
    const rw_baseline_head *head = &monitor->memory->head;
    const float high_hz = monitor->speed_range.high_hz * (1 + RW_MOTOR_SLIP);
    s->speed = 0;
    s->merit = 0;
    float trial_hz =
        rw_max(monitor->speed_range.low_hz * (1 - RW_MOTOR_SLIP), LOWEST_CELL * s->all->bin_hz);
    while (trial_hz < high_hz) {
        float hz = trial_hz;
        int32_t merit = 0;
        for (int k = 0; k <= SHAFT_HARMONICS; k++) {
            weigh_order(s, (float)rw_higher(k, 1), &hz, &merit);
        }
        for (const rw_mode *mode = head->modes; mode < head->modes + RW_MAX_MODES; mode++) {
            for (const rw_mode_line *line = mode->lines; line < mode->lines + RW_MODE_LINES;
                 line++) {
                if (rw_line_is_steady(line, mode)) {
                    weigh_order(s, line->hz / (mode->speed * head->shaft_hz), &hz, &merit);
                }
            }
        }
        consider(s, hz, merit);
        if (RW_WITH_ANY_CLASSIFIER) {
            rw_pause_take(monitor->pause);
        }
        trial_hz *= 1 + 2 * RW_MEASURED_SPEED_SHARE;
    }
    return s->speed;
}

/* A stated speed is a nameplate's, unless it is another than the baseline was learned with. */
static float given_hz(const rw_monitor *monitor, search *s) {
    const float stated_hz = monitor->machine.shaft_hz;
    const float learned_hz = monitor->memory->head.stated_shaft_hz;
    if (monitor->shaft_hz > 0) {
        return monitor->shaft_hz;
    }
    if (stated_hz * learned_hz > 0 && !rw_is_same_speed(stated_hz, learned_hz)) {
        return stated_hz;
    }
    return search_range(monitor, s);
}

/* A range that lies within a motor's slip of its middle is as good as a nameplate. */
static float nameplate_hz(const rw_monitor *monitor) {
    const float middle_hz = 0.5F * (monitor->speed_range.low_hz + monitor->speed_range.high_hz);
    const bool narrow = rw_is_same_speed(monitor->speed_range.high_hz, middle_hz);
    return narrow && monitor->machine.shaft_hz == 0 ? middle_hz : monitor->machine.shaft_hz;
}

/* Sets `turning`, and moves the speed to the shaft's own line. Unless that is just where it is due,
 * it may be another shaft's. */
static void look_for_shaft(search *s, rw_operating_point *point) {
    const float due_hz = point->shaft_hz;
    for (const rw_mode_line *line = point->lines; line < point->lines + RW_MODE_LINES; line++) {
        if (line->seen == 0 || is_hum(s, line)) {
            continue;
        }
        point->turning = point->turning == RW_TURNING_NONE ? RW_TURNING_ANY : point->turning;
        for (int k = 1; k <= SHAFT_HARMONICS; k++) {
            if (rw_is_same_speed(line->hz, (float)k * due_hz)) {
                point->turning = RW_TURNING_OWN;
            }
        }
    }
    if (point->turning != RW_TURNING_OWN) {
        add_faint_shaft(s, due_hz, point->lines);
    }
    if (look(s, due_hz, RW_MOTOR_SLIP, point->given ? PROMINENT : RW_STANDING_HEIGHT) &&
        !is_hum(s, &s->line)) {
        point->shaft_hz = s->line.hz;
        point->measured = rw_speed_distance(s->line.hz, due_hz) <= RW_MEASURED_SPEED_SHARE;
    }
}

void rw_operating_point_find(rw_monitor *monitor, rw_operating_point *out) {
    rw_baseline_head *head = &monitor->memory->head;
    search s = {.speed = 1, .all = &monitor->snapshot->tones};
    if (s.all->bins > 0) {
        rw_lines_measure(s.all);
    }
    rw_zero(out, sizeof *out);
    list_lines(&s, out->lines);
    rw_mode_line targets[RW_MODE_LINES];
    rw_copy(targets, out->lines, sizeof targets);
    add_faint_shaft(&s, monitor->snapshot->shaft_hz, targets);
    bool lost = head->settled > 0;
    for (const rw_mode *mode = head->modes; mode < head->modes + RW_MAX_MODES; mode++) {
        if (mode->snapshots > 0) {
            lost &= weigh_mode(&s, targets, mode, head->shaft_hz);
        }
    }
    const float found = s.speed;
    const float hz = given_hz(monitor, &s);
    out->given = hz > 0;
    if (head->shaft_hz == 0) {
        head->shaft_hz = out->given ? hz / found : nameplate_hz(monitor);
    }
    out->speed = rw_clamp(out->given ? hz / head->shaft_hz : found, 1 / RW_MAX_SPEED, RW_MAX_SPEED);
    out->shaft_hz = rw_min(out->speed * head->shaft_hz, RW_MAX_SHAFT_HZ);
    look_for_shaft(&s, out);
    out->learned = rw_is_same_speed(rw_nearest_mode(head->modes, out->speed)->speed, out->speed);
    out->unheard = lost && out->learned;
}

/* Lines can mislead, so a speed that rests on them alone excuses less than one that is given. */
void rw_operating_point_neighbours(const rw_baseline_head *head, const rw_operating_point *point,
                                   rw_neighbours *out) {
    rw_neighbours_find(out, head->speeds, 0, head->settled, point->speed);
    for (uint32_t n = 0; n < out->end && !point->given; n++) {
        out->lifts[n] = (int16_t)rw_lower(out->lifts[n], RW_STEPS(RW_DANGER_DB - RW_RESONANCE_DB));
    }
}

/* How far a channel lies under the level that the machine keeps up at its lowest speed. While a
 * first baseline is learned there is none, unless a `provisional` one will do. */
RW_CALLED_IF_PLAIN int32_t drop_of(const rw_monitor *monitor, uint32_t c, bool provisional) {
    const rw_memory *memory = monitor->memory;
    const rw_baseline_head *head = &memory->head;
    const uint32_t end = provisional && head->settled == 0 ? head->references : head->settled;
    float speed = RW_MAX_SPEED;
    for (uint32_t row = 0; row < end; row++) {
        speed = rw_min(speed, head->speeds[row]);
    }
    rw_neighbours slowest;
    rw_neighbours_find(&slowest, head->speeds, 0, end, speed);
    int32_t values[RW_REFERENCES];
    values[0] = -RW_NEVER;
    const uint32_t count =
        rw_neighbours_values(&slowest, memory->channels[c].references, RW_INDICATOR_LEVEL, values);
    return values[rw_higher((int32_t)count - RW_MIN_LEARNING, 0)] -
           rw_steps_of_power(monitor->snapshot->channels[c].levels.upper_power);
}

/* A machine that runs for a quarter of a snapshot, or reaches zone C over all of it, has run. So
 * has one that is struck, unless it is as quiet as a still sensor and known to run louder. */
bool rw_is_stopped(const rw_monitor *monitor, rw_turning turning, bool unheard) {
    int32_t drop = unheard ? 0 : RW_STEPS(RW_STOP_DROP_DB);
    /* Within a range it may only have slowed. */
    if (monitor->speed_range.low_hz > 0) {
        const float ratio = monitor->memory->head.shaft_hz / monitor->speed_range.low_hz;
        drop = rw_higher(drop, 2 * RW_SLOWING_EXPONENT * rw_steps_of_power(ratio));
    }
    const float g_per_unit = monitor->signal.g_per_unit;
    const float fastest_mm_s = monitor->channels[monitor->snapshot->fastest].velocity_mm_s;
    if (g_per_unit > 0 &&
        fastest_mm_s >= rw_velocity_limit(monitor->machine.zone_limits_mm_s, RW_SEVERITY_WARNING)) {
        return false;
    }
    bool still = true;
    bool dropped = true;
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        const rw_levels *levels = &monitor->snapshot->channels[c].levels;
        if (monitor->channels[c].rms > 0) {
            /* A transient is left out of the level, but not of the velocity. */
            const bool unusable = levels->transient && turning == RW_TURNING_NONE;
            const float mm_s = unusable ? 0 : monitor->channels[c].velocity_mm_s;
            still &= rw_is_standstill(rw_sqrt(levels->upper_power) * g_per_unit, mm_s, turning);
            /* A baseline's start may be too loud, so it serves only for want of a unit. */
            dropped &= drop_of(monitor, c, g_per_unit == 0) > drop;
        }
    }
    const bool struck = monitor->indicators->struck;
    return still ? dropped || !struck : dropped && !struck && turning == RW_TURNING_NONE;
}

int rw_deaf_channel(const rw_monitor *monitor) {
    const int32_t most = RW_STEPS(RW_FAINT_DB) *
                         (monitor->memory->learning.wanted > 0 ? RW_LEARNING_DROP_FACTOR : 1);
    int deaf = -1;
    bool heard = false;
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        if (monitor->channels[c].rms > 0) {
            const int32_t drop = drop_of(monitor, c, true);
            heard |= drop < RW_STEPS(RW_WARNING_DB);
            deaf = drop > most ? (int)c : deaf;
        }
    }
    return heard ? deaf : -1;
}

int rw_moved_channel(const rw_monitor *monitor) {
    float learned = 0;
    float change = 0;
    float most = 0;
    int moved = -1;
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        const float before_g = monitor->memory->channels[c].gravity_g;
        const float shift_g = (monitor->channels[c].mean * monitor->signal.g_per_unit) - before_g;
        learned += before_g * before_g;
        if (monitor->channels[c].rms > 0) {
            change += shift_g * shift_g;
            if (shift_g * shift_g > most) {
                most = shift_g * shift_g;
                moved = (int)c;
            }
        }
    }
    /* Any other offset is an amplifier's, and says nothing of where the sensor is. */
    const bool gravity =
        monitor->memory->head.settled > 0 && rw_abs(rw_sqrt(learned) - 1) < RW_MOVED_G;
    return gravity && change > RW_MOVED_G * RW_MOVED_G ? moved : -1;
}

rw_mode *rw_nearest_mode(rw_mode *modes, float speed) {
    rw_mode *nearest = modes;
    float least = FLT_MAX;
    for (rw_mode *mode = modes; mode < modes + RW_MAX_MODES; mode++) {
        const float distance = rw_speed_distance(mode->speed, speed);
        if (mode->snapshots > 0 && distance < least) {
            least = distance;
            nearest = mode;
        }
    }
    return nearest;
}
