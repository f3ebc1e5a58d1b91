/* Samples the learning snapshots, notes their operating states, and looks for a rise among them. */
#include "monitor/learning.h"

#include "monitor/indicators.h"
#include "monitor/limits.h"
#include "monitor/steps.h"
#include "monitor/tuning.h"

/* Its own, or else a free one, or one that was only passed through, or the nearest. */
static rw_mode *mode_for(rw_mode *modes, float speed) {
    rw_mode *nearest = rw_nearest_mode(modes, speed);
    rw_mode *rarest = modes;
    for (rw_mode *mode = modes; mode < modes + RW_MAX_MODES; mode++) {
        rarest = mode->snapshots < rarest->snapshots ? mode : rarest;
    }
    if ((nearest->snapshots > 0 && rw_is_same_speed(nearest->speed, speed)) ||
        rarest->snapshots >= RW_LASTING || (rarest->snapshots > 0 && rarest->settled)) {
        return nearest;
    }
    *rarest = (rw_mode){.speed = speed};
    return rarest;
}

/* A mode has the lines of one snapshot, and takes another's if none of them comes back. */
static void note_mode(rw_mode *modes, const rw_operating_point *point) {
    rw_mode *mode = mode_for(modes, point->speed);
    const float ratio = point->speed / mode->speed;
    bool steady = false;
    mode->snapshots++;
    for (rw_mode_line *line = mode->lines; line < mode->lines + RW_MODE_LINES; line++) {
        for (int i = 0; i < RW_MODE_LINES && line->seen > 0; i++) {
            if (rw_is_same_speed(point->lines[i].hz, ratio * line->hz)) {
                line->power_db = rw_min(line->power_db, point->lines[i].power_db);
                line->seen++;
                break;
            }
        }
        steady |= rw_line_is_steady(line, mode);
    }
    if (!steady) {
        rw_copy(mode->lines, point->lines, sizeof mode->lines);
        for (rw_mode_line *line = mode->lines; line < mode->lines + RW_MODE_LINES; line++) {
            line->hz /= ratio;
            line->seen *= (mode->snapshots / 2) + 1;
        }
    }
}

/* Lines give only ratios. The stated speed is that of the mode whose lowest line is there, or else
 * of the commonest. Any line of it that is so near is the shaft's, and better than a nameplate. */
RW_CALLED_IF_PLAIN void anchor_speeds(rw_baseline_head *head) {
    uint32_t best = 0;
    for (const rw_mode *mode = head->modes; mode < head->modes + RW_MAX_MODES; mode++) {
        uint32_t merit = mode->snapshots;
        float hz = head->stated_shaft_hz;
        for (int i = 0; i < RW_MODE_LINES; i++) {
            if (rw_line_is_steady(&mode->lines[i], mode) &&
                rw_is_same_speed(mode->lines[i].hz, head->stated_shaft_hz)) {
                hz = mode->lines[i].hz;
                merit += i == 0 ? RW_MAX_LEARNING : 0;
            }
        }
        if (merit > best) {
            best = merit;
            head->shaft_hz = hz / mode->speed;
        }
    }
}

/* Multiples of the golden ratio stand in for random numbers below `end`: they spread evenly, and
 * give the same baseline on every run. */
static uint32_t draw(uint32_t number, uint32_t end) {
    return (uint32_t)((uint64_t)(number * 0x9E3779B9U) * end >> 32U);
}

/* How many references of the same learning share a speed. */
static uint32_t crowd_at(const rw_baseline_head *head, bool settled, float speed) {
    uint32_t crowd = 0;
    for (uint32_t row = 0; row < head->references; row++) {
        crowd += (row < head->settled) == settled && rw_is_same_speed(head->speeds[row], speed);
    }
    return crowd;
}

/* One of the commonest speed goes, so that every speed keeps its share. */
static void drop_reference(rw_memory *memory) {
    rw_baseline_head *head = &memory->head;
    uint32_t dropped = 0;
    uint32_t most = 0;
    for (uint32_t row = 0; row < head->references; row++) {
        enum { LOTS = 65536 };
        const uint32_t crowd = (LOTS * crowd_at(head, row < head->settled, head->speeds[row])) +
                               draw((row + 1) * memory->learning.learned, LOTS);
        if (crowd > most) {
            most = crowd;
            dropped = row;
        }
    }
    head->settled -= dropped < head->settled;
    head->references--;
    for (uint32_t row = dropped; row < head->references; row++) {
        head->speeds[row] = head->speeds[row + 1];
        for (uint32_t c = 0; c < head->channels; c++) {
            rw_reference *references = memory->channels[c].references;
            rw_copy(references[row], references[row + 1], sizeof *references);
        }
    }
}

/* Reservoir sampling, which also takes any speed that it does not hold yet. */
static void offer_reference(rw_monitor *monitor, float speed) {
    rw_memory *memory = monitor->memory;
    rw_baseline_head *head = &memory->head;
    const uint32_t learned = memory->learning.learned;
    const uint32_t room = head->settled > 0 ? RW_REFERENCES / 2 : RW_REFERENCES;
    if (draw(learned, learned) >= room && crowd_at(head, false, speed) > 0) {
        return;
    }
    memory->revision++;
    if (head->references == RW_REFERENCES) {
        drop_reference(memory);
    }
    for (uint32_t c = 0; c < head->channels; c++) {
        rw_channel_baseline *channel = &memory->channels[c];
        const float mean_g = monitor->channels[c].mean * monitor->signal.g_per_unit;
        channel->gravity_g = rw_clamp(mean_g, -FLT_MAX, FLT_MAX);
        rw_reference_take(monitor, c, channel->references[head->references]);
    }
    head->speeds[head->references++] = speed;
}

/* Impacts are usual where the snapshots without any are too few to count. */
static void count_impacts(rw_monitor *monitor) {
    for (uint32_t line = RW_INDICATOR_ENVELOPE_LINE; line < monitor->first_family;
         line += RW_CHANNEL_INDICATORS) {
        int8_t *struck = &monitor->counts->each[line].struck;
        if (monitor->indicators->sources[line] != RW_SOURCE_HELD) {
            const int32_t vote = monitor->readings[line].grade == RW_GRADE_CLEAR ? 1 : -RW_MISSES;
            *struck = (int8_t)rw_lower(rw_higher(*struck + vote, INT8_MIN), INT8_MAX);
        }
    }
}

void rw_learning_take(rw_monitor *monitor, const rw_operating_point *point) {
    rw_memory *memory = monitor->memory;
    rw_baseline_head *head = &memory->head;
    monitor->counts->learned = ++memory->learning.learned;
    head->interval_s = monitor->interval_s;
    note_mode(head->modes, point);
    if (!point->given && head->settled == 0 && head->stated_shaft_hz > 0) {
        anchor_speeds(head);
    }
    offer_reference(monitor, point->speed);
    count_impacts(monitor);
}

/* How far `now` is set over `earlier`, if `later` passes a limit over that; or else 0. */
RW_CALLED_IF_PLAIN int32_t rise_of(const rw_usual *now, int32_t earlier, int32_t later,
                                   int32_t margin) {
    return rw_lower(now->base, later) - earlier >= margin ? now->base - earlier : 0;
}

void rw_monitor_recall(const rw_monitor *monitor, rw_replaced *out) {
    const rw_memory *memory = monitor->memory;
    const rw_baseline_head *head = &memory->head;
    const bool learned = head->settled > 0;
    const float speed = head->speeds[head->settled - learned];
    rw_neighbours last;
    rw_neighbours_find(&last, head->speeds, 0, head->settled, speed);
    out->shaft_hz = learned ? head->shaft_hz * speed : memory->replaced_shaft_hz;
    for (uint32_t c = 0; c < head->channels; c++) {
        const int16_t *rises = memory->channels[c].rises;
        rw_channel_usual usual;
        rw_usual_find(monitor, &last, c, usual);
        for (uint32_t i = 0; i < RW_LEARNED_INDICATORS; i++) {
            /* An odd step is never taken for the 0 that stands for none. */
            const int32_t base = rw_lower(usual[i].base - rises[i], RW_NO_LIMIT) | 1;
            out->usual[c][i] = (int16_t)(learned ? base : rises[i]);
        }
    }
}

/* Sets `rises` to the larger of two.
 *
 * One is how far a new baseline lies over the one that it replaces, where it stayed past that one's
 * alarm limit at the same speed. A speed that is not known is taken to be the same. With or without
 * one, an envelope line is held against the tallest that noise gives, and the peak of impacts that
 * are usual counts as an alarm's worth too high: they give no line if they are uneven, or the
 * snapshots are short. To add is to confirm these.
 *
 * The other is what rose by a warning's worth in this learning, at its last speed: from its first
 * third to its end, or from its start to all that came after that third. The start's usual is that
 * of its RW_LASTING quietest references, so a shorter warm-up does not count. A first third that
 * lifts the usual by an alarm's worth counts too: it may be a run-in, which never comes back. */
RW_CALLED_IF_PLAIN void note_rises(rw_monitor *monitor, uint32_t c) {
    rw_memory *memory = monitor->memory;
    const rw_baseline_head *head = &memory->head;
    rw_channel_baseline *channel = &memory->channels[c];
    const uint32_t last = head->references - 1;
    const float replaced_speed = memory->replaced_shaft_hz / head->shaft_hz;
    const bool known = rw_is_positive(replaced_speed);
    rw_neighbours near;
    rw_channel_usual same, all, start, first_third, rest;
    rw_neighbours_find(&near, head->speeds, 0, last + 1,
                       known ? replaced_speed : head->speeds[last]);
    rw_usual_find(monitor, &near, c, same);
    const bool comparable = !near.far;
    rw_neighbours_find(&near, head->speeds, head->settled, last + 1, head->speeds[last]);
    rw_usual_find(monitor, &near, c, all);
    const uint32_t third = near.first = (near.end + 2) / 3;
    rw_usual_find(monitor, &near, c, rest);
    near.first = 0;
    near.end = third;
    rw_usual_find(monitor, &near, c, first_third);
    near.end = third > RW_LASTING ? RW_LASTING + 1 : third;
    rw_usual_find(monitor, &near, c, start);
    rw_count *line =
        &monitor->counts->each[(c * RW_CHANNEL_INDICATORS) + RW_INDICATOR_ENVELOPE_LINE];
    const bool struck = line->struck > 0;
    line->struck = 0;
    for (uint32_t i = 0; i < RW_LEARNED_INDICATORS; i++) {
        const int32_t alarm = rw_limits_margin(i, RW_SEVERITY_ALARM);
        int32_t earlier = comparable && channel->rises[i] != 0 ? channel->rises[i] : RW_NEVER;
        if (i == RW_INDICATOR_ENVELOPE_LINE) {
            earlier = rw_lower(earlier, rw_steps_of_power(RW_STANDING_HEIGHT));
        } else if (i == RW_INDICATOR_PEAK && struck) {
            earlier = rw_lower(earlier, same[i].low - alarm);
        }
        const int32_t since = head->settled > 0
                                  ? 0
                                  : rw_higher(rise_of(&same[i], earlier, same[i].low, alarm),
                                              rise_of(&all[i], rest[i].base, RW_NEVER, alarm));
        const int32_t margin = rw_limits_margin(i, RW_SEVERITY_WARNING);
        const int32_t late =
            rise_of(&all[i], first_third[i].base, channel->references[last][i], margin);
        const int32_t early = rise_of(&all[i], start[i].base, rest[i].low, margin);
        channel->rises[i] =
            (int16_t)rw_lower(rw_higher(since, rw_higher(early, late)), RW_MAX_STEPS);
    }
}

void rw_learning_end(rw_monitor *monitor, bool keep) {
    rw_baseline_head *head = &monitor->memory->head;
    if (keep) {
        for (uint32_t c = 0; c < head->channels; c++) {
            note_rises(monitor, c);
        }
        if (monitor->memory->learning.adds) { /* what was a warning is now known */
            rw_zero(monitor->counts->each, sizeof monitor->counts->each);
        }
        head->stated_shaft_hz = monitor->machine.shaft_hz;
        head->settled = head->references;
    }
    head->references = head->settled;
    /* A speed that was only passed through needs no lines to be known by. */
    uint32_t fewest = keep ? 1 : UINT32_MAX;
    for (const rw_mode *mode = head->modes; mode < head->modes + RW_MAX_MODES; mode++) {
        if (!mode->settled && mode->snapshots > fewest) {
            fewest = mode->snapshots < RW_LASTING ? mode->snapshots : RW_LASTING;
        }
    }
    for (rw_mode *mode = head->modes; mode < head->modes + RW_MAX_MODES; mode++) {
        mode->settled |= mode->snapshots >= fewest;
        if (!mode->settled) {
            rw_zero(mode, sizeof *mode);
        }
    }
    monitor->memory->learning.wanted = 0;
}

void rw_learning_fill_in(rw_monitor *monitor, const rw_neighbours *neighbours) {
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        const uint32_t line = (c * RW_CHANNEL_INDICATORS) + RW_INDICATOR_ENVELOPE_LINE;
        bool fresh = monitor->indicators->sources[line] != RW_SOURCE_HELD;
        for (uint32_t n = 0; fresh && n < neighbours->end; n++) {
            int16_t *learned = monitor->memory->channels[c].references[neighbours->rows[n]];
            fresh = learned[RW_INDICATOR_ENVELOPE_LINE] != RW_NO_VALUE;
            learned[RW_INDICATOR_ENVELOPE_LINE] =
                fresh ? learned[RW_INDICATOR_ENVELOPE_LINE] : monitor->readings[line].value;
        }
    }
}
