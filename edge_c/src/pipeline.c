/* Cuts samples into frames and snapshots, and hands them to the classifier and the monitor. */
#include "rotorwatch/pipeline.h"

#include "monitor/snapshot.h"
#include "numeric.h"
#include "rotorwatch/clipping.h"
#include "rotorwatch/status.h"

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static size_t value_bytes(const rw_pipeline_config *config) {
    return config->format == RW_FORMAT_INT16 ? sizeof(int16_t) : sizeof(float);
}

/* With its switch at 0, each of these is a constant, and the linker drops what it guards. */
static bool has_model(const rw_pipeline_config *config) {
    return RW_WITH_ANY_CLASSIFIER && config->model != NULL;
}

static bool has_monitor(const rw_pipeline_config *config) {
    return RW_WITH_MONITOR && config->monitor;
}

static RW_INLINE_IN_ONE_FILE int check_table(const rw_table *table, uint32_t kind,
                                             const rw_signal *signal) {
    if (table == NULL) {
        return RW_OK;
    }
    if (table->kind != kind) {
        return RW_ERR_ARGUMENT;
    }
    if (table->host_only) {
        return RW_ERR_HOST_ONLY;
    }
    return rw_signal_accepts(&table->signal, signal) ? RW_OK : RW_ERR_SIGNAL;
}

static int check_config(const rw_pipeline_config *config) {
    const bool format_known =
        config->format == RW_FORMAT_FLOAT32 ||
        (config->format == RW_FORMAT_INT16 && rw_is_positive(config->units_per_count));
    if (!format_known || !rw_within(config->clip_level, 0, FLT_MAX) ||
        !rw_signal_is_valid(&config->signal) || !rw_machine_is_valid(&config->machine) ||
        !rw_speed_range_is_valid(&config->speed_range)) {
        return RW_ERR_ARGUMENT;
    }
    if (has_model(config) != (config->model != NULL) || has_monitor(config) != config->monitor) {
        return RW_ERR_SWITCHED_OFF;
    }
    const int status = check_table(config->model, RW_KIND_CLASSIFIER, &config->signal);
    return status != RW_OK ? status
                           : check_table(config->baseline, RW_KIND_BASELINE, &config->signal);
}

/* Takes from the table what the configuration leaves unknown of the machine. */
RW_CALLED_IF_PLAIN void complete(rw_pipeline_config *config, const rw_table *table) {
    rw_machine *machine = &config->machine;
    const rw_machine *stored = &table->machine;
    if (machine->shaft_hz == 0 && config->speed_range.high_hz == 0) {
        machine->shaft_hz = stored->shaft_hz;
        config->speed_range = table->speed_range;
    }
    const bool has_train = config->train != NULL && config->train->count > 0;
    if (!rw_train_is_described(machine, config->train) &&
        (!has_train || rw_train_is_described(stored, &table->train))) {
        rw_copy(machine->orders, stored->orders, sizeof stored->orders);
        config->train = &table->train;
    }
    if (machine->zone_limits_mm_s[0] == 0) {
        rw_copy(machine->zone_limits_mm_s, stored->zone_limits_mm_s,
                sizeof stored->zone_limits_mm_s);
    }
}

/* Shares out the arena, which may be one that only measures. */
static int lay_out(rw_pipeline *pipeline, const rw_pipeline_config *config, rw_arena *arena) {
    const int status = check_config(config);
    if (status != RW_OK) {
        return status;
    }
    rw_zero(pipeline, sizeof *pipeline);
    pipeline->config = *config;
    const rw_table *model = config->model;
    if (has_model(config)) {
        const size_t length = model->signal.frame_length;
        rw_pipeline_config known = *config;
        complete(&known, model);
        pipeline->model_machine = known.machine;
        pipeline->model_train = known.train;
        pipeline->frame =
            rw_arena_take(arena, length * model->signal.channels * value_bytes(config));
        if (config->format == RW_FORMAT_INT16) {
            pipeline->channel = rw_arena_take(arena, length * sizeof(float));
        }
        const size_t work = larger(rw_features_work_floats(&model->features),
                                   rw_fir_work_floats(&model->fir, length));
        pipeline->work = rw_arena_take(arena, work * sizeof(float));
        pipeline->features = rw_arena_take(arena, model->features.count * sizeof(float));
        rw_classifier_init(&pipeline->classifier, &model->classifier, arena);
    }
    if (!has_monitor(config)) {
        return RW_OK;
    }
    if (config->baseline != NULL) {
        complete(&pipeline->config, config->baseline);
    }
    const int started = rw_monitor_init(
        &pipeline->monitor, &pipeline->config.signal, &pipeline->config.machine,
        config->baseline != NULL ? &config->baseline->baseline : NULL, config->hears_all, arena);
    pipeline->monitor.user_limits = config->user_limits;
    pipeline->monitor.train = pipeline->config.train;
    pipeline->monitor.speed_range = pipeline->config.speed_range;
    return started;
}

size_t rw_pipeline_arena_bytes(const rw_pipeline_config *config) {
    rw_pipeline scratch;
    rw_arena measure = {0};
    return lay_out(&scratch, config, &measure) == RW_OK ? measure.used : 0;
}

int rw_pipeline_init(rw_pipeline *pipeline, const rw_pipeline_config *config, void *arena,
                     size_t arena_bytes) {
    if (arena == NULL || (uintptr_t)arena % RW_ARENA_ALIGNMENT != 0) {
        return RW_ERR_ARGUMENT;
    }
    rw_arena memory = {arena, arena_bytes, 0};
    const int status = lay_out(pipeline, config, &memory);
    return status == RW_OK && !rw_arena_fits(&memory) ? RW_ERR_NO_MEMORY : status;
}

static rw_samples samples_at(const rw_pipeline_config *config, const void *values) {
    const bool counted = config->format == RW_FORMAT_INT16;
    return (rw_samples){values, counted ? config->units_per_count : 0, config->signal.channels};
}

/* Counts stay interleaved until they are converted. Floats are worked on where they are put. */
static void fill_frame(rw_pipeline *pipeline, const rw_samples *samples, size_t count) {
    const size_t channels = samples->channels;
    const size_t length = pipeline->config.model->signal.frame_length;
    if (pipeline->config.format == RW_FORMAT_INT16) {
        rw_copy_run((int16_t *)pipeline->frame + pipeline->frame_fill * channels, samples->values,
                    count * channels * sizeof(int16_t));
    } else {
        for (size_t channel = 0; channel < channels; channel++) {
            float *to = (float *)pipeline->frame + channel * length + pipeline->frame_fill;
            rw_samples_channel(samples, channel, 0, count, to);
        }
    }
    pipeline->frame_fill += (uint32_t)count;
    pipeline->frame_ready = pipeline->frame_fill == length;
}

static void fill_snapshot(rw_pipeline *pipeline, const rw_samples *samples, size_t count) {
    const rw_pipeline_config *config = &pipeline->config;
    if (pipeline->snapshot_fill == 0) {
        pipeline->snapshot_start = pipeline->sample;
    }
    rw_snapshot_push(&pipeline->monitor, samples, count);
    pipeline->snapshot_fill += (uint32_t)smaller(count, UINT32_MAX - pipeline->snapshot_fill);
    pipeline->snapshot_ready = pipeline->snapshot_fill == config->snapshot_length;
}

/* How many samples may be taken before a frame, a snapshot or a pause ends. */
static size_t room(const rw_pipeline *pipeline, size_t count) {
    const rw_pipeline_config *config = &pipeline->config;
    if (has_model(config)) {
        count = smaller(count, config->model->signal.frame_length - pipeline->frame_fill);
    }
    if (pipeline->pause_left > 0) {
        return smaller(count, pipeline->pause_left);
    }
    const bool timed = config->monitor && config->snapshot_length > 0;
    return timed ? smaller(count, config->snapshot_length - pipeline->snapshot_fill) : count;
}

size_t rw_pipeline_push(rw_pipeline *pipeline, const void *samples, size_t count) {
    const rw_pipeline_config *config = &pipeline->config;
    const size_t sample_bytes = config->signal.channels * value_bytes(config);
    size_t taken = 0;
    while (taken < count && !pipeline->frame_ready && !pipeline->snapshot_ready) {
        const rw_samples next = samples_at(config, (const uint8_t *)samples + taken * sample_bytes);
        const size_t part = room(pipeline, count - taken);
        const bool monitors = config->monitor && pipeline->pause_left == 0;
        if ((has_model(config) || monitors) &&
            rw_clipping_reaches(config->clip_level, next.values, part * next.channels,
                                next.units_per_count)) {
            pipeline->frame_flags |= (uint32_t)RW_FRAME_CLIPPED;
            pipeline->snapshot_clipped = pipeline->snapshot_clipped || monitors;
        }
        if (has_model(config)) {
            fill_frame(pipeline, &next, part);
        }
        if (pipeline->pause_left > 0) {
            pipeline->pause_left -= (uint32_t)part;
        } else if (has_monitor(config)) {
            fill_snapshot(pipeline, &next, part);
        }
        pipeline->sample += part;
        taken += part;
    }
    return taken;
}

void rw_pipeline_gap(rw_pipeline *pipeline, uint64_t lost) {
    pipeline->sample += lost;
    pipeline->pause_left -= lost < pipeline->pause_left ? (uint32_t)lost : pipeline->pause_left;
    if (has_model(&pipeline->config)) {
        pipeline->frame_fill = 0;
        pipeline->frame_ready = false;
        pipeline->frame_flags = RW_FRAME_AFTER_GAP;
        rw_classifier_reset(&pipeline->classifier);
    }
    if (RW_WITH_MONITOR && pipeline->snapshot_fill > 0) {
        rw_monitor_gap(&pipeline->monitor);
    }
}

void rw_pipeline_end_snapshot(rw_pipeline *pipeline) {
    pipeline->snapshot_ready = pipeline->snapshot_fill > 0;
}

static void diagnose_frame(rw_pipeline *pipeline, rw_diagnosis *out) {
    const rw_pipeline_config *config = &pipeline->config;
    const size_t length = config->model->signal.frame_length;
    rw_family families[RW_SHORT_FAMILIES];
    rw_train train = rw_train_of(&pipeline->model_machine, pipeline->model_train, families);
    if (pipeline->monitor.shaft_hz > 0) {
        train.shaft_hz = pipeline->monitor.shaft_hz;
    }
    pipeline->classifier.shaft_hz = train.shaft_hz;
    bool sound = true;
    for (uint32_t channel = 0; channel < config->signal.channels; channel++) {
        float *x = pipeline->channel;
        if (config->format == RW_FORMAT_INT16) {
            const rw_samples frame = samples_at(config, pipeline->frame);
            rw_samples_channel(&frame, channel, 0, length, x);
        } else {
            x = (float *)pipeline->frame + channel * length;
        }
        rw_fir_apply(&config->model->fir, x, length, pipeline->work);
        const int status = rw_features_channel(&config->model->features, &train, channel, x,
                                               pipeline->work, pipeline->features);
        sound = sound && status == RW_OK;
    }
    rw_classifier_step(&pipeline->classifier, sound ? pipeline->features : NULL, out);
    out->flags = pipeline->frame_flags;
}

bool rw_pipeline_take_frame(rw_pipeline *pipeline, rw_result *out) {
    if (!RW_WITH_ANY_CLASSIFIER || !pipeline->frame_ready) {
        return false;
    }
    *out = (rw_result){.first_sample = pipeline->sample - pipeline->frame_fill,
                       .kind = RW_RESULT_FRAME,
                       .samples = pipeline->frame_fill};
    diagnose_frame(pipeline, &out->diagnosis);
    pipeline->frame_fill = 0;
    pipeline->frame_flags = 0;
    pipeline->frame_ready = false;
    return true;
}

bool rw_pipeline_take(rw_pipeline *pipeline, rw_result *out) {
    if (rw_pipeline_take_frame(pipeline, out)) {
        return true;
    }
    if (RW_WITH_MONITOR && pipeline->snapshot_ready) {
        *out = (rw_result){.first_sample = pipeline->snapshot_start,
                           .kind = RW_RESULT_SNAPSHOT,
                           .samples = pipeline->snapshot_fill};
        rw_monitor_end_snapshot(&pipeline->monitor, &out->health);
        /* The monitor can only infer clipping, from flat tops. Here the level is known. */
        out->health.flags |= (uint16_t)(pipeline->snapshot_clipped ? RW_HEALTH_CLIPPED : 0);
        pipeline->snapshot_fill = 0;
        pipeline->snapshot_clipped = false;
        pipeline->pause_left = pipeline->config.snapshot_pause;
        pipeline->snapshot_ready = false;
        return true;
    }
    return false;
}
