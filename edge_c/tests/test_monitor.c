/* The monitor as firmware uses it: memory, tables, checkpoints and untrusted bytes. */
#include "rotorwatch/monitor.h"

#include <math.h>
#include <string.h>

#include "check.h"
#include "rotorwatch/status.h"
#include "rotorwatch/table.h"

enum { RATE_HZ = 2048, CHANNELS = 3, LEARNING = 16, ARENA_BYTES = 33 * 1024, STORED_BYTES = 8192 };

static const rw_signal SIGNAL = {.rate_hz = RATE_HZ, .g_per_unit = 1, .channels = CHANNELS};
static const rw_machine MACHINE = {.shaft_hz = 24, .orders = {3.585F, 5.415F, 2.357F, 0.398F}};

typedef struct {
    rw_monitor monitor;
    _Alignas(RW_ARENA_ALIGNMENT) uint8_t arena[ARENA_BYTES];
} node;

typedef struct {
    _Alignas(4) uint8_t bytes[STORED_BYTES];
    size_t size;
} stored;

static node first;
static node second;
static float samples[RATE_HZ * CHANNELS];

static uint32_t next_random(uint32_t *state) {
    *state = *state * 1664525U + 1013904223U;
    return *state >> 8U;
}

static rw_monitor *boot(node *into, const rw_baseline *baseline) {
    memset(into, 0xA5, sizeof *into);
    rw_arena arena = {into->arena, sizeof into->arena, 0};
    CHECK(rw_monitor_init(&into->monitor, &SIGNAL, &MACHINE, baseline, false, &arena) == RW_OK);
    return &into->monitor;
}

/* A second of a shaft tone in noise, on top of gravity, pushed `piece` samples at a time. */
static rw_health snapshot_in_pieces(rw_monitor *monitor, uint32_t seed, float gain, size_t piece) {
    for (size_t i = 0; i < RATE_HZ; i++) {
        const float tone = 0.05F * sinf(6.2831853F * MACHINE.shaft_hz * (float)i / RATE_HZ);
        for (size_t c = 0; c < CHANNELS; c++) {
            const float noise = (float)next_random(&seed) / 0x1p24F - 0.5F;
            samples[i * CHANNELS + c] = 1 + gain * (tone + 0.2F * noise);
        }
    }
    for (size_t i = 0; i < RATE_HZ; i += piece) {
        rw_monitor_push(monitor, samples + i * CHANNELS, RATE_HZ - i < piece ? RATE_HZ - i : piece);
    }
    rw_health health;
    rw_monitor_end_snapshot(monitor, &health);
    return health;
}

static rw_health snapshots(rw_monitor *monitor, uint32_t from, uint32_t to, float gain) {
    rw_health health = {0};
    for (uint32_t seed = from; seed < to; seed++) {
        health = snapshot_in_pieces(monitor, seed * 7919, gain, RATE_HZ);
    }
    return health;
}

static bool flagged(rw_health health, rw_health_flag flag) {
    return (health.flags & (unsigned)flag) != 0;
}

static rw_monitor *learning(node *into, uint32_t done) {
    rw_monitor *monitor = boot(into, NULL);
    CHECK(rw_monitor_learn(monitor, &(rw_learning_settings){.snapshots = LEARNING}) == RW_OK);
    CHECK(flagged(snapshots(monitor, 0, done, 1), RW_HEALTH_LEARNED) == (done == LEARNING));
    return monitor;
}

static stored table_of(const rw_monitor *monitor) {
    stored table = {.size = rw_monitor_table_size(monitor)};
    uint8_t *cursor = table.bytes;
    CHECK(table.size <= STORED_BYTES);
    CHECK(rw_monitor_write_table(monitor, rw_memory_sink, (void *)&cursor) == RW_OK);
    CHECK(cursor == table.bytes + table.size);
    return table;
}

static stored checkpoint_of(const rw_monitor *monitor) {
    stored checkpoint = {0};
    const void *bytes = rw_monitor_checkpoint(monitor, &checkpoint.size);
    CHECK(checkpoint.size <= STORED_BYTES && checkpoint.size % 4 == 0);
    memcpy(checkpoint.bytes, bytes, checkpoint.size);
    return checkpoint;
}

static void it_takes_the_memory_that_it_measured_and_refuses_less(void) {
    rw_arena measure = {0};
    CHECK(rw_monitor_init(&first.monitor, &SIGNAL, NULL, NULL, false, &measure) == RW_OK);
    CHECK(measure.used <= ARENA_BYTES);
    rw_arena exact = {first.arena, measure.used, 0};
    CHECK(rw_monitor_init(&first.monitor, &SIGNAL, NULL, NULL, false, &exact) == RW_OK);
    rw_arena less = {first.arena, measure.used - 1, 0};
    CHECK(rw_monitor_init(&first.monitor, &SIGNAL, NULL, NULL, false, &less) == RW_ERR_NO_MEMORY);
}

static void without_a_baseline_it_says_so_and_has_none_to_give(void) {
    rw_monitor *monitor = boot(&first, NULL);
    const rw_health health = snapshots(monitor, 0, 1, 1);
    CHECK(health.state == RW_STATE_LEARNING && flagged(health, RW_HEALTH_NO_BASELINE));
    CHECK_NEAR(health.rms, sqrt(0.05 * 0.05 / 2 + 0.2 * 0.2 / 12), 0.003);
    CHECK(rw_monitor_table_size(monitor) == 0);
    CHECK(rw_monitor_write_table(monitor, rw_memory_sink, NULL) == RW_ERR_STATE);
    CHECK(rw_monitor_learn(monitor, &(rw_learning_settings){.snapshots = LEARNING, .add = true}) ==
          RW_ERR_STATE);
    CHECK(rw_monitor_learn(monitor, &(rw_learning_settings){.snapshots = 0}) == RW_ERR_ARGUMENT);
    CHECK(rw_monitor_finish_learning(learning(&first, RW_MIN_LEARNING - 1)) == RW_ERR_STATE);
}

static void a_verdict_depends_neither_on_the_pushes_nor_on_a_discarded_snapshot(void) {
    const rw_health whole = snapshot_in_pieces(learning(&first, LEARNING), 1, 1.2F, RATE_HZ);
    rw_monitor *monitor = learning(&second, LEARNING);
    rw_monitor_push(monitor, samples, 700);
    rw_monitor_discard_snapshot(monitor);
    const rw_health pieces = snapshot_in_pieces(monitor, 1, 1.2F, 37);
    CHECK(whole.ikl == pieces.ikl && whole.rms == pieces.rms && whole.ikl > 0);
    CHECK(whole.velocity_mm_s == pieces.velocity_mm_s);
}

static void an_empty_snapshot_is_a_sensor_fault(void) {
    rw_health health;
    rw_monitor_end_snapshot(learning(&first, LEARNING), &health);
    CHECK(health.state == RW_STATE_SENSOR_FAULT);
}

static void learning_resumes_from_a_checkpoint_within_the_journals_budget(void) {
    const stored checkpoint = checkpoint_of(learning(&first, LEARNING / 2));
    CHECK(checkpoint.size < 4 * 30 * 60); /* four bytes a second, at one every half hour */
    rw_monitor *monitor = boot(&second, NULL);
    CHECK(rw_monitor_restore(monitor, checkpoint.bytes, checkpoint.size, true) == RW_OK);
    CHECK(flagged(snapshots(monitor, LEARNING / 2, LEARNING, 1), RW_HEALTH_LEARNED));
    const rw_baseline_head *resumed = monitor->baseline.bytes;
    const rw_baseline_head *unbroken = learning(&first, LEARNING)->baseline.bytes;
    CHECK(memcmp(resumed, unbroken, sizeof *resumed) == 0);
    const rw_reference *one = ((const rw_channel_baseline *)(resumed + 1))[2].references;
    const rw_reference *other = ((const rw_channel_baseline *)(unbroken + 1))[2].references;
    for (int row = 0; row < LEARNING; row++) {
        CHECK(one[row][RW_INDICATOR_LEVEL] == other[row][RW_INDICATOR_LEVEL]);
    }
}

static void learning_of_another_signal_is_not_resumed(void) {
    const stored checkpoint = checkpoint_of(learning(&first, LEARNING / 2));
    const rw_signal faster = {.rate_hz = 2 * RATE_HZ, .g_per_unit = 1, .channels = 1};
    rw_arena arena = {second.arena, ARENA_BYTES, 0};
    CHECK(rw_monitor_init(&second.monitor, &faster, NULL, NULL, false, &arena) == RW_OK);
    CHECK(rw_monitor_restore(&second.monitor, checkpoint.bytes, checkpoint.size, true) ==
          RW_ERR_SIGNAL);
}

static void the_table_and_the_latch_outlive_a_reset(void) {
    rw_monitor *monitor = learning(&first, LEARNING);
    const stored bytes = table_of(monitor);
    CHECK(flagged(snapshots(monitor, 20, 24, 3), RW_HEALTH_RAISED));
    CHECK(!flagged(snapshots(monitor, 24, 25, 3), RW_HEALTH_RAISED));
    const stored checkpoint = checkpoint_of(monitor);
    CHECK(checkpoint.size < 64);

    rw_table table;
    CHECK(rw_table_load(&table, bytes.bytes, bytes.size) == RW_OK);
    monitor = boot(&second, &table.baseline);
    CHECK(snapshots(monitor, 30, 31, 1).state == RW_STATE_OK);
    CHECK(rw_monitor_restore(monitor, checkpoint.bytes, checkpoint.size, true) == RW_OK);
    CHECK(snapshots(monitor, 31, 32, 1).state == RW_STATE_ALARM);
    rw_monitor_acknowledge(monitor);
    CHECK(snapshots(monitor, 32, 33, 1).state == RW_STATE_OK);
}

static void counts_carry_an_exceedance_through_resets_and_are_few_bytes_without_one(void) {
    const stored bytes = table_of(learning(&first, LEARNING));
    rw_table table;
    CHECK(rw_table_load(&table, bytes.bytes, bytes.size) == RW_OK);
    stored counts = {0};
    for (uint32_t start = 0; start < 6; start++) {
        rw_monitor *monitor = boot(&second, &table.baseline);
        rw_monitor_restore_counts(monitor, counts.bytes, counts.size);
        const rw_health health = snapshots(monitor, start, start + 1, start < 2 ? 1 : 3);
        CHECK(flagged(health, RW_HEALTH_RAISED) == (start == 5));
        const void *now = rw_monitor_counts(monitor, &counts.size);
        memcpy(counts.bytes, now, counts.size);
        CHECK((counts.size == 8) == (start < 2));
    }
}

static void a_standing_alarm_keeps_its_channel_once_the_machine_is_quiet(void) {
    for (size_t loud = 0; loud < CHANNELS; loud++) {
        rw_monitor *monitor = learning(&first, LEARNING);
        for (size_t i = 0; i < RATE_HZ; i++) {
            samples[i * CHANNELS + loud] *= 4;
        }
        rw_health health;
        for (int repeat = 0; repeat < 4; repeat++) {
            rw_monitor_push(monitor, samples, RATE_HZ);
            rw_monitor_end_snapshot(monitor, &health);
        }
        CHECK(health.state == RW_STATE_ALARM && health.channel == loud);
        const stored bytes = table_of(monitor);
        const stored checkpoint = checkpoint_of(monitor);
        rw_table table;
        CHECK(rw_table_load(&table, bytes.bytes, bytes.size) == RW_OK);
        monitor = boot(&second, &table.baseline);
        CHECK(rw_monitor_restore(monitor, checkpoint.bytes, checkpoint.size, true) == RW_OK);
        CHECK(snapshots(monitor, 30, 36, 1).channel == loud);
    }
}

static void a_stored_line_at_no_frequency_gives_no_speed(void) {
    const float frequencies_hz[] = {-0.0F, 0.0F, 1e-44F};
    stored bytes = table_of(learning(&first, LEARNING));
    rw_table table;
    CHECK(rw_table_load(&table, bytes.bytes, bytes.size) == RW_OK);
    for (size_t i = 0; i < 3; i++) {
        ((rw_baseline_head *)table.baseline.bytes)->modes[0].lines[0].hz = frequencies_hz[i];
        CHECK(snapshots(boot(&second, &table.baseline), 30, 31, 1).speed_ratio == 1);
    }
}

static void a_newer_or_a_cut_checkpoint_is_refused(void) {
    stored checkpoint = checkpoint_of(learning(&first, 3));
    rw_monitor *monitor = boot(&second, NULL);
    for (size_t size = 0; size < checkpoint.size; size += 4) {
        const bool between_fields = size == 12 || size == 20;
        CHECK(rw_monitor_restore(monitor, checkpoint.bytes, size, true) ==
              (between_fields ? RW_OK : RW_ERR_TABLE_CONTENT));
    }
    checkpoint.bytes[0]++;
    CHECK(rw_monitor_restore(monitor, checkpoint.bytes, checkpoint.size, true) ==
          RW_ERR_TABLE_VERSION);
}

/* Whatever a damaged checkpoint gets through, the monitor must stay in bounds and finite. */
static void a_damaged_checkpoint_is_refused_or_harmless(void) {
    const stored sound = checkpoint_of(learning(&first, LEARNING - 1));
    const uint32_t words[] = {0,           1,           6,           33,         0xFFFFFFFFU,
                              0x7F800000U, 0x00800000U, 0x43960000U, 0xC3960000U};
    uint32_t random = 1;
    int accepted = 0;
    for (int trial = 0; trial < 400; trial++) {
        stored damaged = sound;
        const size_t reach = trial % 2 ? sound.size : 400; /* the heads are at the front */
        for (int hit = 0; hit < 3; hit++) {
            const size_t at = next_random(&random) % (reach / 4) * 4;
            memcpy(damaged.bytes + at, &words[next_random(&random) % (sizeof words / 4)], 4);
        }
        rw_monitor *monitor = boot(&second, NULL);
        if (rw_monitor_restore(monitor, damaged.bytes, damaged.size, true) == RW_OK) {
            const rw_health health = snapshots(monitor, 0, 2, 1);
            CHECK(isfinite(health.ikl + health.ikl_limit + health.rms_limit + health.speed_ratio));
            accepted++;
        }
    }
    CHECK(accepted > 20 && accepted < 380);
}

int main(void) {
    it_takes_the_memory_that_it_measured_and_refuses_less();
    without_a_baseline_it_says_so_and_has_none_to_give();
    a_verdict_depends_neither_on_the_pushes_nor_on_a_discarded_snapshot();
    an_empty_snapshot_is_a_sensor_fault();
    learning_resumes_from_a_checkpoint_within_the_journals_budget();
    learning_of_another_signal_is_not_resumed();
    the_table_and_the_latch_outlive_a_reset();
    counts_carry_an_exceedance_through_resets_and_are_few_bytes_without_one();
    a_standing_alarm_keeps_its_channel_once_the_machine_is_quiet();
    a_stored_line_at_no_frequency_gives_no_speed();
    a_newer_or_a_cut_checkpoint_is_refused();
    a_damaged_checkpoint_is_refused_or_harmless();
    return 0;
}
