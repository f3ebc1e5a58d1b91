/* A monitor's life: its memory, its commands and what it stores. judgement.c ends its snapshots. */
#include "rotorwatch/monitor.h"

#include "monitor/alarm.h"
#include "monitor/indicators.h"
#include "monitor/learning.h"
#include "monitor/snapshot.h"
#include "monitor/stored_baseline.h"
#include "monitor/window.h"
#include "numeric.h"
#include "rotorwatch/status.h"

_Static_assert(offsetof(rw_memory, channels) ==
                   offsetof(rw_memory, head) + sizeof(rw_baseline_head),
               "the baseline in memory is a BASELINE payload");

enum { TABLE_SECTIONS = 5 };

static RW_INLINE_IN_ONE_FILE size_t memory_bytes(const rw_monitor *monitor) {
    return offsetof(rw_memory, head) + rw_baseline_bytes(monitor->signal.channels);
}

/* Nothing that was measured against another baseline stays. */
static void take_baseline(rw_monitor *monitor, const void *payload) {
    rw_memory *memory = monitor->memory;
    rw_baseline_unpack(payload, &monitor->signal, &memory->head);
    rw_zero(monitor->channels, monitor->signal.channels * sizeof *monitor->channels);
    rw_indicators_clear(monitor);
    monitor->window->pushed = 0;
}

static void *take_zeroed(rw_arena *arena, size_t bytes) {
    void *piece = rw_arena_take(arena, bytes);
    if (piece != NULL) {
        rw_zero(piece, bytes);
    }
    return piece;
}

int rw_monitor_init(rw_monitor *monitor, const rw_signal *signal, const rw_machine *machine,
                    const rw_baseline *baseline, bool hears_all, rw_arena *arena) {
    if (!rw_signal_is_valid(signal) || (machine != NULL && !rw_machine_is_valid(machine)) ||
        (baseline != NULL && baseline->channels != signal->channels)) {
        return RW_ERR_ARGUMENT;
    }
    const uint32_t channels = signal->channels;
    *monitor = (rw_monitor){.signal = *signal};
    monitor->signal.frame_length = 0;
    if (machine != NULL) {
        monitor->machine = *machine;
    }
    monitor->first_family = (uint16_t)(channels * RW_CHANNEL_INDICATORS);
    monitor->channels = take_zeroed(arena, channels * sizeof *monitor->channels);
    monitor->readings =
        take_zeroed(arena, (monitor->first_family + RW_MAX_FAMILIES) * sizeof(rw_reading));
    monitor->indicators = take_zeroed(arena, sizeof(rw_indicators));
    monitor->window =
        take_zeroed(arena, sizeof(rw_window) + (channels * sizeof *monitor->window->snapshots));
    monitor->counts = take_zeroed(arena, sizeof(rw_counts));
    monitor->memory = take_zeroed(arena, memory_bytes(monitor));
    monitor->snapshot = rw_snapshot_create(channels, hears_all, arena);
    if (monitor->snapshot == NULL) {
        return arena->base == NULL ? RW_OK : RW_ERR_NO_MEMORY;
    }

    rw_memory *memory = monitor->memory;
    const size_t learning_bytes = memory_bytes(monitor) - offsetof(rw_memory, learning);
    memory->version = RW_CHECKPOINT_VERSION;
    memory->latch_field = (rw_field_head){RW_CHECKPOINT_LATCH, sizeof memory->latch};
    memory->latch.fault = RW_NONE;
    memory->component_field = (rw_field_head){RW_CHECKPOINT_COMPONENT, sizeof memory->component};
    memory->learning_field = (rw_field_head){RW_CHECKPOINT_LEARNING, (uint16_t)learning_bytes};
    memory->learning.signal = monitor->signal;
    monitor->baseline =
        (rw_baseline){&memory->head, (uint32_t)rw_baseline_bytes(channels), channels};
    take_baseline(monitor, baseline != NULL ? baseline->bytes : NULL);
    memory->head.settled = memory->head.references;
    return RW_OK;
}

void rw_monitor_push(rw_monitor *monitor, const float *interleaved, size_t count) {
    rw_snapshot_push(monitor, &(rw_samples){interleaved, 0, monitor->signal.channels}, count);
}

void rw_monitor_gap(rw_monitor *monitor) {
    rw_snapshot_gap(monitor);
}

void rw_monitor_discard_snapshot(rw_monitor *monitor) {
    monitor->snapshot->open = false;
}

int rw_monitor_learn(rw_monitor *monitor, const rw_learning_settings *settings) {
    rw_memory *memory = monitor->memory;
    rw_baseline_head *head = &memory->head;
    const rw_band band = {settings->envelope_band_hz[0], settings->envelope_band_hz[1]};
    const bool default_band = rw_all_up_to(settings->envelope_band_hz, 2, 0);
    if (settings->snapshots == 0 || settings->snapshots > RW_MAX_LEARNING ||
        !(default_band || rw_band_is_valid(band, monitor->signal.rate_hz))) {
        return RW_ERR_ARGUMENT;
    }
    if (settings->add && (head->settled == 0 || memory->latch.latched > 0)) {
        return RW_ERR_STATE;
    }
    if (!settings->add) {
        rw_replaced own;
        rw_monitor_recall(monitor, &own);
        const rw_replaced *replaced = settings->replaced != NULL ? settings->replaced : &own;
        take_baseline(monitor, NULL);
        memory->replaced_shaft_hz = replaced->shaft_hz;
        for (uint32_t c = 0; c < head->channels; c++) {
            rw_copy(memory->channels[c].rises, replaced->usual[c], sizeof(rw_reference));
        }
        rw_copy(head->envelope_band_hz, settings->envelope_band_hz, sizeof head->envelope_band_hz);
        head->stated_shaft_hz = monitor->machine.shaft_hz;
        rw_zero(monitor->counts, sizeof(rw_counts));
    }
    monitor->counts->learned = memory->learning.learned = 0;
    memory->learning.wanted = settings->snapshots;
    memory->learning.adds = settings->add;
    return RW_OK;
}

int rw_monitor_finish_learning(rw_monitor *monitor) {
    const rw_memory *memory = monitor->memory;
    if (memory->learning.wanted == 0 || memory->learning.learned < RW_MIN_LEARNING ||
        memory->head.references == 0) {
        return RW_ERR_STATE;
    }
    rw_learning_end(monitor, true);
    return RW_OK;
}

void rw_monitor_acknowledge(rw_monitor *monitor) {
    rw_alarm_clear(monitor);
    monitor->window->pushed = 0; /* or the index would warn of what has been mended */
}

void rw_monitor_get_status(const rw_monitor *monitor, rw_monitor_status *out) {
    const rw_memory *memory = monitor->memory;
    *out = (rw_monitor_status){.has_baseline = rw_has_baseline(monitor->memory),
                               .latched = memory->latch.latched > 0,
                               .adds = memory->learning.adds != 0,
                               .severity = (uint8_t)rw_alarm_severity(monitor),
                               .learned = memory->learning.learned,
                               .wanted = memory->learning.wanted,
                               .revision = memory->revision};
    for (int m = 0; m < RW_MAX_MODES; m++) {
        out->modes += memory->head.modes[m].snapshots > 0;
    }
}

static RW_INLINE_IN_ONE_FILE size_t list_sections(const rw_monitor *monitor, rw_section *sections) {
    sections[0] = (rw_section){RW_SECTION_SIGNAL, sizeof(rw_signal), &monitor->signal};
    sections[1] = (rw_section){RW_SECTION_MACHINE, sizeof(rw_machine), &monitor->machine};
    sections[2] =
        (rw_section){RW_SECTION_BASELINE, monitor->baseline.size, monitor->baseline.bytes};
    size_t count = 3;
    const rw_compiled_train *train = monitor->train;
    if (train != NULL && train->count > 0) {
        sections[count++] = (rw_section){RW_SECTION_TRAIN, train->size, train->head};
    }
    if (monitor->speed_range.high_hz > 0) {
        sections[count++] =
            (rw_section){RW_SECTION_SPEED_RANGE, sizeof(rw_speed_range), &monitor->speed_range};
    }
    return count;
}

size_t rw_monitor_table_size(const rw_monitor *monitor) {
    rw_section sections[TABLE_SECTIONS];
    const size_t count = list_sections(monitor, sections);
    return rw_has_baseline(monitor->memory) ? rw_sections_size(sections, count) : 0;
}

int rw_monitor_write_table(const rw_monitor *monitor, rw_sink sink, void *context) {
    rw_section sections[TABLE_SECTIONS];
    const size_t count = list_sections(monitor, sections);
    return rw_has_baseline(monitor->memory) ? rw_sections_write(sections, count, sink, context)
                                            : RW_ERR_STATE;
}

const void *rw_monitor_checkpoint(const rw_monitor *monitor, size_t *size) {
    const size_t end = monitor->memory->learning.wanted > 0 ? memory_bytes(monitor)
                                                            : offsetof(rw_memory, learning_field);
    *size = end - offsetof(rw_memory, version);
    return (const uint8_t *)monitor->memory + offsetof(rw_memory, version);
}

const void *rw_monitor_counts(const rw_monitor *monitor, size_t *size) {
    const uint8_t *bytes = (const uint8_t *)monitor->counts;
    for (*size = sizeof(rw_counts); *size > offsetof(rw_counts, each) && bytes[*size - 1] == 0;) {
        --*size;
    }
    *size = (*size + 3) / 4 * 4;
    return bytes;
}

void rw_monitor_restore_counts(rw_monitor *monitor, const void *bytes, size_t size) {
    rw_counts *counts = monitor->counts;
    const rw_counts *saved = bytes;
    rw_family room[RW_SHORT_FAMILIES];
    const size_t families = rw_train_of(&monitor->machine, monitor->train, room).count;
    if (size < offsetof(rw_counts, each) || size > sizeof *counts) {
        return;
    }
    rw_learning *learning = &monitor->memory->learning;
    if (saved->learned > learning->learned && saved->learned <= RW_MAX_LEARNING) {
        learning->learned = saved->learned;
    }
    rw_zero(counts, sizeof *counts);
    if (saved->readings == monitor->first_family + families) {
        rw_copy(counts, saved, size);
    }
    counts->learned = learning->learned;
    monitor->snapshot->followed = counts->followed;
}

/* A latch is never refused: what this monitor cannot name of it is left out. */
static void restore_alarm(rw_monitor *monitor, const rw_checkpoint_parts *parts) {
    enum { KNOWN_CAUSES = (2 * RW_EXCEEDANCE_BEARING) - 1, DANGER = 2 };
    rw_latch *latch = &monitor->memory->latch;
    rw_alarm_clear(monitor);
    if (parts->latch.latched > 0) {
        latch->latched = parts->latch.latched == DANGER ? DANGER : 1;
        latch->cause = parts->latch.cause & (uint32_t)KNOWN_CAUSES;
        latch->channel = parts->latch.channel;
        if (parts->latch.fault <= RW_LAST_FAULT) {
            latch->fault = parts->latch.fault;
            monitor->memory->component = parts->component;
        }
    }
}

int rw_monitor_restore(rw_monitor *monitor, const void *bytes, size_t size, bool resume_learning) {
    rw_checkpoint_parts parts;
    rw_baseline baseline;
    int status = rw_checkpoint_open(&parts, bytes, size);
    const rw_learning *saved = NULL;
    if (status == RW_OK && resume_learning && parts.learning.next != NULL) {
        saved = rw_read(&parts.learning, 1, sizeof *saved);
        if (saved == NULL || saved->wanted > RW_MAX_LEARNING ||
            saved->learned > 2 * RW_MAX_LEARNING || !rw_signal_is_valid(&saved->signal)) {
            return RW_ERR_TABLE_CONTENT;
        }
        if (saved->wanted > 0) {
            status =
                rw_baseline_load_unfinished(&baseline, &parts.learning, saved->signal.channels);
        }
    }
    if (status != RW_OK) {
        return status;
    }
    restore_alarm(monitor, &parts);
    if (saved == NULL || saved->wanted == 0) {
        return RW_OK;
    }
    if (!rw_signal_accepts(&saved->signal, &monitor->signal)) {
        return RW_ERR_SIGNAL;
    }
    rw_copy(&monitor->memory->learning, saved, offsetof(rw_learning, signal));
    monitor->counts->learned = saved->learned;
    take_baseline(monitor, baseline.bytes);
    return RW_OK;
}
