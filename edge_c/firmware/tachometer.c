/* Makes a speed of the pulses' sums, and holds it against the machine and its vibration. */
#include "tachometer.h"

#include "numeric.h"
#include "rotorwatch/mains.h"
#include "rotorwatch/slip.h"

enum {
    US_PER_MS = 1000,
    FEWEST_PERIODS = 3, /* noise has a regular one now and then */
    SILENT_PERIODS = 3, /* one or two pulses may be missing */
    /* A reading between snapshots waits for so many periods, within these bounds. */
    WANTED_PERIODS = 8,
    SHORTEST_WAIT_MS = 1000,
    LONGEST_WAIT_MS = 30000,
    LAMP_HARMONIC = 2, /* a loose wire picks up the mains, and an optical probe a lamp's flicker */
    HIGHEST_MISCOUNT = 4
};
/* Periods further apart than this are no one speed's, but include a run of halves or doubles. */
#define WIDEST_SPREAD 1.5F
/* A drive may run a 50 Hz motor at 60 Hz. */
#define MOST_OVER_STATED 1.25F

static void take(rw_tachometer *tach, rw_pulses *pulses, uint32_t *now_us) {
    *now_us = tach->board->take_pulses(tach->board->context, pulses);
    tach->opened_ms = tach->board->clock_ms(tach->board->context);
}

static uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static rw_tachometer_state state_of(const rw_pulses *pulses, uint32_t now_us, uint32_t open_ms) {
    const uint32_t silent_us = now_us - pulses->last_us;
    if (pulses->edges == 0 ||
        (pulses->regular > 0 && silent_us / SILENT_PERIODS > pulses->longest_us)) {
        return RW_TACHOMETER_SILENT;
    }
    /* The first period may reach far back, to before a stop. */
    const uint32_t span_ms = smaller(pulses->span_us / US_PER_MS, open_ms);
    const bool regular = pulses->regular >= FEWEST_PERIODS &&
                         2 * (pulses->regular_us / US_PER_MS) >= span_ms &&
                         (float)pulses->longest_us < WIDEST_SPREAD * (float)pulses->shortest_us;
    return regular ? RW_TACHOMETER_IN_USE : RW_TACHOMETER_IRREGULAR;
}

static float highest_stated_hz(const rw_monitor *monitor) {
    return rw_max(monitor->machine.shaft_hz, monitor->speed_range.high_hz);
}

static void read_speed(rw_tachometer *tach, const rw_monitor *monitor) {
    const uint32_t opened_ms = tach->opened_ms;
    rw_pulses pulses;
    uint32_t now_us = 0;
    take(tach, &pulses, &now_us);
    const uint32_t period_ms = smaller(pulses.periods_us[0], pulses.periods_us[1]) / US_PER_MS;
    tach->wait_ms = pulses.edges > 0 ? smaller(WANTED_PERIODS * period_ms, LONGEST_WAIT_MS) : 0;
    tach->status =
        (rw_tachometer_status){state_of(&pulses, now_us, tach->opened_ms - opened_ms), 0};
    if (tach->status.state != RW_TACHOMETER_IN_USE) {
        return;
    }
    const float turns = (float)pulses.regular / (float)tach->pulses_per_turn;
    tach->status.shaft_hz = 1e6F * turns / (float)pulses.regular_us;
    const float stated_hz = highest_stated_hz(monitor);
    if (tach->status.shaft_hz > RW_MAX_SHAFT_HZ ||
        (stated_hz > 0 && tach->status.shaft_hz > MOST_OVER_STATED * stated_hz)) {
        tach->status.state = RW_TACHOMETER_TOO_FAST;
    }
}

static bool is_near(float hz, float other_hz, float share) {
    return rw_abs(hz - other_hz) <= share * other_hz;
}

/* What pulses that are regular and yet wrong look like: a whole ratio, or the mains' frequency. */
static bool is_doubtful(const rw_tachometer *tach, float heard_hz, float stated_hz) {
    const float hz = tach->status.shaft_hz;
    for (int ratio = 2; ratio <= HIGHEST_MISCOUNT; ratio++) {
        if (is_near(rw_max(hz, heard_hz), (float)ratio * rw_min(hz, heard_hz), RW_BEARING_SLIP)) {
            return true;
        }
    }
    const uint32_t harmonic = rw_mains_harmonic(hz * (float)tach->pulses_per_turn, 0);
    return harmonic >= 1 && harmonic <= LAMP_HARMONIC &&
           !is_near(hz, heard_hz > 0 ? heard_hz : stated_hz, RW_MOTOR_SLIP);
}

bool rw_drive_speed_is_believed(float hz, rw_monitor *monitor) {
    const float stated_hz = highest_stated_hz(monitor);
    if (stated_hz > 0 && hz > HIGHEST_MISCOUNT * stated_hz) {
        return false;
    }
    const float heard_hz = rw_monitor_heard_hz(monitor);
    const bool too_fast = hz > MOST_OVER_STATED * rw_max(heard_hz, stated_hz);
    return heard_hz == 0 || !(too_fast || heard_hz > HIGHEST_MISCOUNT * hz);
}

static bool is_read(const rw_tachometer *tach) {
    return tach->status.state != RW_TACHOMETER_NONE && tach->status.state != RW_TACHOMETER_UNTIMED;
}

float rw_tachometer_speed(const rw_tachometer *tach) {
    return tach->status.state == RW_TACHOMETER_IN_USE ? tach->status.shaft_hz : 0;
}

static void set_up(rw_tachometer *tach, uint32_t pulses_per_turn) {
    const rw_board *board = tach->board;
    *tach =
        (rw_tachometer){.board = board, .clock = tach->clock, .pulses_per_turn = pulses_per_turn};
    if (pulses_per_turn > 0 && board->take_pulses != NULL) {
        const bool on_rc_oscillator = board->core_hz != 0 && board->crystal_hz == 0;
        tach->status.state = on_rc_oscillator ? RW_TACHOMETER_UNTIMED : RW_TACHOMETER_WAITING;
    }
    (void)rw_tachometer_begin(tach);
}

void rw_tachometer_follow(rw_tachometer *tach, uint32_t pulses_per_turn,
                          const rw_monitor *monitor) {
    if (pulses_per_turn != tach->pulses_per_turn) {
        set_up(tach, pulses_per_turn);
    }
    /* Signed, since the sums may have begun after this step did. */
    const int32_t open_ms = (int32_t)(tach->clock->board_ms - tach->opened_ms);
    if (is_read(tach) && open_ms >= SHORTEST_WAIT_MS && open_ms >= (int32_t)tach->wait_ms) {
        read_speed(tach, monitor);
        if (rw_tachometer_speed(tach) > 0 &&
            is_near(rw_tachometer_speed(tach), tach->doubted_hz, RW_MOTOR_SLIP)) {
            tach->status.state = RW_TACHOMETER_DOUBTED;
        }
    }
}

float rw_tachometer_begin(rw_tachometer *tach) {
    if (is_read(tach)) {
        rw_pulses earlier;
        uint32_t now_us = 0;
        take(tach, &earlier, &now_us);
    }
    return rw_tachometer_speed(tach);
}

float rw_tachometer_end(rw_tachometer *tach, rw_monitor *monitor) {
    if (!is_read(tach)) {
        return 0;
    }
    read_speed(tach, monitor);
    tach->doubted_hz = 0;
    if (rw_tachometer_speed(tach) > 0 &&
        is_doubtful(tach, rw_monitor_heard_hz(monitor), monitor->machine.shaft_hz)) {
        tach->doubted_hz = tach->status.shaft_hz;
        tach->status.state = RW_TACHOMETER_DOUBTED;
    }
    return rw_tachometer_speed(tach);
}
