/* Checks a table's list of features, and computes them from a frame.
 *
 * A new family takes the next number in rw_feature_family, a row in FAMILIES, a step in
 * rw_features_channel, and names in rotorwatch/features/catalogue.py. An older node refuses a table
 * with an ID that it lacks. */
#include "rotorwatch/features.h"

#include "numeric.h"
#include "rotorwatch/modulation.h"
#include "rotorwatch/spectrum.h"
#include "rotorwatch/stats.h"
#include "rotorwatch/status.h"

/* Logarithms stop here, 120 dB below the frame's own level: beneath any sensor's noise, and above
 * the float32 rounding that would otherwise decide the value of an empty band. */
#define LOG_FLOOR 1e-12F

#define BIT(n) (1U << (n))
#define FROM_SPECTRUM (BIT(RW_FAMILY_SPECTRAL) | BIT(RW_FAMILY_PROFILE))

/* One channel's values, family after family. */
enum {
    TIME_VALUES = 0,
    SPECTRAL_VALUES = TIME_VALUES + RW_STATS_COUNT,
    PACKET_VALUES = SPECTRAL_VALUES + RW_SPECTRUM_STAT_COUNT,
    PROFILE_VALUES = PACKET_VALUES + 1 + RW_WAVELET_MAX_BANDS,
    LINE_VALUES = PROFILE_VALUES + RW_PROFILE_BANDS,
    ALL_VALUES = LINE_VALUES + RW_BEARING_PARTS
};

/* The masks have a bit for each index in the family. The last bit stands for all later ones. */
typedef struct {
    uint8_t first_value;
    uint8_t count;
    uint16_t may_be_negative;
    uint16_t in_units;         /* grows with the signal */
    uint16_t in_units_squared; /* grows with its square */
} feature_family;

static const feature_family FAMILIES[] = {
    [RW_FAMILY_TIME] = {.first_value = TIME_VALUES,
                        .count = RW_STATS_COUNT,
                        .may_be_negative = BIT(RW_TIME_MEAN) | BIT(RW_TIME_SKEWNESS),
                        .in_units = BIT(RW_TIME_MEAN) | BIT(RW_TIME_STD) | BIT(RW_TIME_RMS) |
                                    BIT(RW_TIME_PEAK) | BIT(RW_TIME_ROOT_AMPLITUDE)},
    [RW_FAMILY_SPECTRAL] = {.first_value = SPECTRAL_VALUES,
                            .count = RW_SPECTRUM_STAT_COUNT,
                            .may_be_negative = BIT(RW_SPECTRAL_SKEWNESS),
                            .in_units = BIT(RW_SPECTRAL_MEAN),
                            .in_units_squared = BIT(RW_SPECTRAL_VARIANCE)},
    [RW_FAMILY_PACKETS] = {.first_value = PACKET_VALUES, .count = 1 + RW_WAVELET_MAX_BANDS},
    [RW_FAMILY_PROFILE] = {.first_value = PROFILE_VALUES,
                           .count = RW_PROFILE_BANDS,
                           .in_units = UINT16_MAX},
    [RW_FAMILY_LINES] = {.first_value = LINE_VALUES, .count = RW_BEARING_PARTS},
};

static uint32_t family_of(uint32_t id) {
    return id % RW_FEATURE_LOG / RW_FEATURE_FAMILY_STEP;
}

static uint32_t index_of(uint32_t id) {
    return id % RW_FEATURE_FAMILY_STEP;
}

static bool has(uint16_t mask, uint32_t index) {
    return (mask & BIT(index < 15 ? index : 15)) != 0;
}

static bool is_known(uint32_t id) {
    if (family_of(id) >= sizeof FAMILIES / sizeof FAMILIES[0]) {
        return false;
    }
    const feature_family *own = &FAMILIES[family_of(id)];
    return index_of(id) < own->count &&
           !(id >= RW_FEATURE_LOG && has(own->may_be_negative, index_of(id)));
}

int rw_features_load(rw_features *out, rw_reader *payload, const rw_signal *signal) {
    const rw_features_header *header = rw_read(payload, 1, sizeof *header);
    if (header == NULL || !rw_signal_is_valid(signal) || signal->frame_length == 0) {
        return RW_ERR_TABLE_CONTENT;
    }
    *out = (rw_features){
        .count = header->count, .frame_length = signal->frame_length, .rate_hz = signal->rate_hz};
    const float *taps = rw_read(payload, header->tap_count, sizeof(float));
    out->wavelet = (rw_wavelet){taps, header->tap_count, header->level};
    out->entries = rw_read(payload, header->count, sizeof(rw_feature));
    if (!rw_reader_finished(payload) || out->count == 0 || out->count > RW_MAX_FEATURES) {
        return RW_ERR_TABLE_CONTENT;
    }
    const bool has_wavelet = header->tap_count > 0;
    if (has_wavelet && !rw_wavelet_is_valid(&out->wavelet)) {
        return RW_ERR_TABLE_CONTENT;
    }
    for (uint32_t i = 0; i < out->count; i++) {
        const rw_feature entry = out->entries[i];
        if (!is_known(entry.id)) {
            return RW_ERR_TABLE_FEATURE;
        }
        const bool lacks_band = family_of(entry.id) == RW_FAMILY_PACKETS &&
                                (!has_wavelet || index_of(entry.id) > BIT(header->level));
        if (entry.channel >= signal->channels || lacks_band) {
            return RW_ERR_TABLE_CONTENT;
        }
        out->families[entry.channel] |= (uint8_t)BIT(family_of(entry.id));
    }
    return RW_OK;
}

size_t rw_features_work_floats(const rw_features *features) {
    uint16_t needed = 0;
    for (int channel = 0; channel < RW_MAX_CHANNELS; channel++) {
        needed |= features->families[channel];
    }
    const size_t length = features->frame_length;
    const size_t spectrum =
        needed & (FROM_SPECTRUM | BIT(RW_FAMILY_LINES)) ? rw_spectrum_work_floats(length) : 0;
    const size_t packets = has(needed, RW_FAMILY_PACKETS) ? length : 0;
    return spectrum > packets ? spectrum : packets;
}

/* The frame's scale comes back only here, so a logarithm is right even where the feature itself
 * would not fit a float. */
static float feature_value(uint32_t id, const float *values, float scale, float log_scale) {
    const feature_family *own = &FAMILIES[family_of(id)];
    const uint32_t index = index_of(id);
    const int degree = has(own->in_units_squared, index) ? 2 : has(own->in_units, index);
    float value = values[own->first_value + index];
    if (id >= RW_FEATURE_LOG) {
        return rw_log(rw_max(value, LOG_FLOOR)) + (float)degree * log_scale;
    }
    for (int i = 0; i < degree; i++) {
        value *= scale;
    }
    return rw_clamp(value, -FLT_MAX, FLT_MAX);
}

int rw_features_channel(const rw_features *features, const rw_train *train, uint32_t channel,
                        float *x, float *work, float *vector) {
    if (channel >= RW_MAX_CHANNELS) {
        return RW_ERR_ARGUMENT;
    }
    const size_t length = features->frame_length;
    rw_level level;
    const int status = rw_stats_normalise(x, length, &level);
    if (status != RW_OK) {
        return status;
    }

    const uint16_t needed = features->families[channel];
    float values[ALL_VALUES] = {0};
    if (has(needed, RW_FAMILY_TIME)) {
        rw_stats_time(x, length, &level, values + TIME_VALUES);
    }
    if (needed & FROM_SPECTRUM) {
        float *profile = has(needed, RW_FAMILY_PROFILE) ? values + PROFILE_VALUES : NULL;
        rw_spectrum_amplitudes(x, length, work, profile);
    }
    if (has(needed, RW_FAMILY_SPECTRAL)) {
        rw_spectrum_stats(work, rw_spectrum_lines(length), features->rate_hz,
                          values + SPECTRAL_VALUES);
    }
    if (has(needed, RW_FAMILY_LINES) && train != NULL) {
        rw_modulation_lines(x, length, features->rate_hz, train, work, values + LINE_VALUES);
    }
    if (has(needed, RW_FAMILY_PACKETS)) { /* last, since it destroys x */
        const size_t bands = BIT(features->wavelet.level);
        float *energies = values + PACKET_VALUES + 1;
        rw_wavelet_energies(&features->wavelet, x, length - length % bands, work, energies);
        values[PACKET_VALUES] = rw_wavelet_shares(energies, bands);
    }

    const float log_scale = rw_log(level.scale);
    for (uint32_t i = 0; i < features->count; i++) {
        if (features->entries[i].channel == channel) {
            vector[i] = feature_value(features->entries[i].id, values, level.scale, log_scale);
        }
    }
    return RW_OK;
}
