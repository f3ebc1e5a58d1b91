/* Scales a snapshot's spectra for the machine, and feeds them and its levels a block at a time. */
#include "monitor/snapshot.h"

#include "monitor/memory.h"
#include "monitor/tuning.h"
#include "numeric.h"

_Static_assert(RW_BLOCK == (int)RW_MIN_SNAPSHOT, "a snapshot needs one block");

rw_snapshot *rw_snapshot_create(uint32_t channels, bool hears_all, rw_arena *arena) {
    const uint32_t count = hears_all ? RW_ZOOMS * channels : 1;
    rw_snapshot *snapshot = rw_arena_take(arena, sizeof *snapshot);
    rw_snapshot_channel *each = rw_arena_take(arena, channels * sizeof *each);
    float *scratch = rw_arena_take(arena, RW_SCRATCH_FLOATS * sizeof(float));
    rw_whitened_envelope *envelopes = rw_arena_take(arena, count * sizeof *envelopes);
    rw_envelope envelope;
    (void)rw_envelope_init(&envelope, RW_ENVELOPE_NODE_LENGTH, arena);
    for (uint32_t e = 0; e < count; e++) {
        if (e > 0) {
            rw_envelope_branch(&envelope, arena);
        }
        if (rw_arena_fits(arena)) {
            envelopes[e].envelope = envelope;
        }
    }
    if (!rw_arena_fits(arena)) {
        return NULL;
    }
    rw_zero(snapshot, sizeof *snapshot);
    snapshot->channels = each;
    snapshot->scratch = scratch;
    snapshot->envelopes = envelopes;
    snapshot->hears_all = hears_all;
    snapshot->tones.domain = RW_DOMAIN_VELOCITY;
    snapshot->tones.bin_hz = 1;
    snapshot->tones.averages = 1;
    return snapshot;
}

/* In orders. */
typedef struct {
    float slowest;       /* of the shafts and belts */
    float slowest_rotor; /* of the shafts */
    float fastest;
    float top; /* that the fast envelope must reach */
} extent;

static RW_INLINE_IN_ONE_FILE extent extent_of(const rw_monitor *monitor) {
    rw_family room[RW_SHORT_FAMILIES];
    const rw_train train = rw_train_of(&monitor->machine, monitor->train, room);
    extent orders = {1, 1, 1, rw_evidence_top_order(train.families, train.count)};
    for (size_t f = 0; f < train.count; f++) {
        const float order = train.families[f].shaft_order;
        if (order > 0) {
            orders.slowest = rw_min(orders.slowest, order);
            orders.fastest = rw_max(orders.fastest, order);
        }
        if (train.families[f].fault == RW_FAULT_UNBALANCE) {
            orders.slowest_rotor = rw_min(orders.slowest_rotor, order);
        }
    }
    return orders;
}

/* The first that is known. */
static float either(float hz, float other_hz) {
    return hz > 0 ? hz : other_hz;
}

float rw_monitor_snapshot_s(const rw_monitor *monitor) {
    const float stated_hz = either(monitor->speed_range.low_hz, monitor->machine.shaft_hz);
    const float slowest_hz = either(monitor->shaft_hz, stated_hz) * extent_of(monitor).slowest;
    return slowest_hz > 0 ? rw_max(RW_TURNS / slowest_hz, 1) : 1;
}

static void start_envelopes(rw_monitor *monitor, extent orders, float shaft_hz) {
    rw_snapshot *snapshot = monitor->snapshot;
    const uint32_t channels = monitor->signal.channels;
    const float rate_hz = monitor->signal.rate_hz;
    const rw_baseline_head *head = &monitor->memory->head;
    const rw_band chosen = {head->envelope_band_hz[0], head->envelope_band_hz[1]};
    const rw_band band =
        rw_band_is_valid(chosen, rate_hz) ? chosen : rw_envelope_default_band(rate_hz);
    const float slow_top = RW_ENVELOPE_NODE_CELLS * orders.slowest / RW_TURNS;
    const uint32_t views = 2 * slow_top < orders.top ? RW_ZOOMS * channels : channels;
    const uint32_t due = snapshot->followed > 0 ? snapshot->followed - 1 : monitor->turn;
    snapshot->first_view = snapshot->hears_all || views == 0 ? 0 : (uint8_t)(due % views);
    snapshot->views = snapshot->hears_all ? (uint8_t)views : 1;
    snapshot->in_turns = snapshot->views < views;
    for (uint32_t e = 0; e < snapshot->views; e++) {
        const float top = snapshot->first_view + e < channels ? orders.top : slow_top;
        rw_whitening_start(&snapshot->envelopes[e], rate_hz, band, top * shaft_hz);
    }
}

/* A rise in velocity is a ratio, so it can be seen in any unit. */
static float g_per_unit_of(const rw_monitor *monitor) {
    return either(monitor->signal.g_per_unit, 1);
}

/* The bands that it sets do not follow the speed, so that one snapshot compares with the next. */
static float stated_hz_of(const rw_monitor *monitor) {
    return either(either(monitor->machine.shaft_hz, monitor->speed_range.high_hz),
                  either(monitor->shaft_hz, RW_ASSUMED_SHAFT_HZ));
}

static void start(rw_monitor *monitor) {
    rw_snapshot *snapshot = monitor->snapshot;
    const float rate_hz = monitor->signal.rate_hz;
    const extent orders = extent_of(monitor);
    const float stated_hz = stated_hz_of(monitor);
    snapshot->low_cycles = rw_velocity_low_hz(stated_hz * orders.slowest_rotor) / rate_hz;
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        rw_snapshot_channel *channel = &snapshot->channels[c];
        rw_zero(&channel->segments, sizeof channel->segments);
        (void)rw_velocity_start(&channel->velocity, rate_hz, g_per_unit_of(monitor),
                                stated_hz * orders.slowest_rotor);
        rw_tones_start(&channel->tones, rate_hz, stated_hz * orders.slowest,
                       stated_hz * orders.fastest);
    }
    start_envelopes(monitor, orders,
                    either(monitor->shaft_hz, either(snapshot->shaft_hz, stated_hz)));
    snapshot->filled = 0;
    snapshot->open = true;
}

static void take_blocks(rw_snapshot *snapshot, uint32_t channels) {
    float *work = snapshot->scratch + RW_SCRATCH_FLOATS - RW_BLOCK;
    for (uint32_t e = 0; e < snapshot->views; e++) {
        const size_t c = rw_channel_of_view(snapshot->first_view + e, channels);
        rw_whitening_push(&snapshot->envelopes[e], snapshot->scratch + (c * RW_BLOCK), work);
    }
    for (size_t c = 0; c < channels; c++) {
        rw_snapshot_channel *channel = &snapshot->channels[c];
        float *block = snapshot->scratch + (c * RW_BLOCK);
        rw_tones_push(&channel->tones, block, RW_BLOCK, work);
        rw_velocity_push(&channel->velocity, block, RW_BLOCK, 1);
        rw_segments_add(&channel->segments, block, work);
    }
    snapshot->filled = 0;
}

/* Working in whole blocks makes the result the same however the samples are cut into pushes. */
void rw_snapshot_push(rw_monitor *monitor, const rw_samples *samples, size_t count) {
    rw_snapshot *snapshot = monitor->snapshot;
    const uint32_t channels = monitor->signal.channels;
    if (!snapshot->open) {
        start(monitor);
    }
    for (size_t done = 0; done < count;) {
        const uint32_t room = RW_BLOCK - snapshot->filled;
        const uint32_t run = count - done < room ? (uint32_t)(count - done) : room;
        for (size_t c = 0; c < channels; c++) {
            rw_samples_channel(samples, c, done, run,
                               snapshot->scratch + (c * RW_BLOCK) + snapshot->filled);
        }
        snapshot->filled += run;
        done += run;
        if (snapshot->filled == RW_BLOCK) {
            take_blocks(snapshot, channels);
        }
    }
}

void rw_snapshot_gap(rw_monitor *monitor) {
    rw_snapshot *snapshot = monitor->snapshot;
    if (!snapshot->open) {
        return;
    }
    for (uint32_t e = 0; e < snapshot->views; e++) {
        rw_whitening_gap(&snapshot->envelopes[e]);
    }
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        rw_velocity_gap(&snapshot->channels[c].velocity);
        rw_tones_gap(&snapshot->channels[c].tones);
    }
    snapshot->filled = 0;
}

uint32_t rw_snapshot_finish(rw_monitor *monitor) {
    rw_snapshot *snapshot = monitor->snapshot;
    if (snapshot->finished) {
        snapshot->finished = false;
        return snapshot->dead;
    }
    if (!snapshot->open) {
        start(monitor);
    }
    snapshot->open = false;
    uint32_t dead = 0;
    snapshot->fastest = 0;
    snapshot->tones.bins = 0;
    for (uint32_t c = 0; c < monitor->signal.channels; c++) {
        rw_snapshot_channel *channel = &snapshot->channels[c];
        rw_channel_health *measured = &monitor->channels[c];
        *measured = (rw_channel_health){.ikl = measured->ikl};
        if (rw_segments_levels(&channel->segments, snapshot->low_cycles, &channel->levels)) {
            measured->rms = rw_sqrt(channel->levels.power);
            measured->mean = channel->levels.mean;
            (void)rw_velocity_rms(&channel->velocity, &measured->velocity_mm_s);
        } else {
            channel->tones.count = 0;
            dead |= 1U << c;
        }
        if (measured->velocity_mm_s > monitor->channels[snapshot->fastest].velocity_mm_s) {
            snapshot->fastest = (uint8_t)c;
        }
        rw_tones_finish(&channel->tones, g_per_unit_of(monitor), snapshot->scratch,
                        &snapshot->tones);
    }
    return dead;
}
