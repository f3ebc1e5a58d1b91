/* Checks a stored baseline, and converts one of the first release. */
#include "monitor/stored_baseline.h"

#include "monitor/steps.h"
#include "monitor/tones.h"
#include "numeric.h"
#include "rotorwatch/machine.h"
#include "rotorwatch/status.h"

/* Counts stay below this, so that nothing that adds to them or scales them overflows. */
enum { MAX_COUNT = 400000000 };

/* Version 1 has a mean and a variance in dB for each mode, of the level, the velocity, the kurtosis
 * and each band's share. What is not named here is not used. */
enum { V1_LEVEL, V1_VELOCITY, V1_KURTOSIS, V1_BAND, V1_INDICATORS = V1_BAND + RW_BANDS };

typedef struct {
    uint32_t version;
    uint32_t channels;
    float envelope_band_hz[2];
    float stated_shaft_hz;
    uint32_t offered;
    uint32_t references;
    uint8_t reference_modes[32];
    rw_mode modes[RW_MAX_MODES];
} v1_head;

typedef struct {
    float mean[V1_INDICATORS];
    float variance[V1_INDICATORS];
    float held[V1_INDICATORS];
} v1_statistics;

typedef struct {
    v1_statistics modes[RW_MAX_MODES];
    uint8_t index[992];
    uint32_t heard;
    uint32_t clear[RW_BEARING_PARTS]; /* of those snapshots, the ones that showed each fault */
    float fault_db[RW_BEARING_PARTS];
} v1_channel;

RW_INLINE_IN_ONE_FILE bool rw_line_is_steady(const rw_mode_line *line, const rw_mode *mode) {
    return 2 * line->seen > mode->snapshots;
}

/* How many are in use, or a negative number if one is not valid. */
static int count_modes(const rw_mode *modes) {
    int count = 0;
    for (const rw_mode *mode = modes; mode < modes + RW_MAX_MODES; mode++) {
        const bool used = mode->snapshots > 0;
        if (mode->snapshots > MAX_COUNT || mode->settled > 1 ||
            !rw_within(mode->speed, used ? 1 / RW_MAX_SPEED : 0, RW_MAX_SPEED)) {
            return -1;
        }
        for (const rw_mode_line *line = mode->lines; line < mode->lines + RW_MODE_LINES; line++) {
            if (line->seen > mode->snapshots || !rw_all_up_to(&line->hz, 1, RW_MAX_RATE_HZ) ||
                !(rw_abs(line->power_db) <= RW_MAX_DB)) {
                return -1;
            }
        }
        count += used;
    }
    return count;
}

/* Whether it has learned anything, or -1 if it is not valid. */
static int check_head(const rw_baseline_head *head) {
    const bool valid =
        head->references <= RW_REFERENCES && head->settled <= head->references &&
        (head->fault <= RW_LAST_FAULT || head->fault == RW_NONE) &&
        rw_all_up_to(&head->shaft_hz, 1, FLT_MAX) && rw_all_up_to(&head->interval_s, 1, FLT_MAX) &&
        rw_all_within(head->speeds, head->references, 1 / RW_MAX_SPEED, RW_MAX_SPEED) &&
        count_modes(head->modes) >= 0;
    return valid ? head->settled > 0 : -1;
}

static int load_parts(rw_baseline *out, rw_reader *payload, uint32_t channels, int fewest) {
    /* Both versions start alike, and each channel starts with all the floats that are used of it.
     */
    *out = (rw_baseline){payload->next, (uint32_t)payload->left, channels};
    const v1_head *head = rw_read(payload, 1, offsetof(v1_head, offered));
    if (head == NULL || head->version == 0) {
        return RW_ERR_TABLE_CONTENT;
    }
    if (head->version > RW_BASELINE_VERSION) {
        return RW_ERR_TABLE_VERSION;
    }
    const bool old = head->version == 1;
    (void)rw_read(payload, 1,
                  (old ? sizeof(v1_head) : sizeof(rw_baseline_head)) - offsetof(v1_head, offered));
    for (uint32_t c = 0; c < channels; c++) {
        const size_t floats = old ? offsetof(v1_channel, index) / sizeof(float) : 1;
        (void)rw_read_floats(payload, floats, -FLT_MAX, FLT_MAX);
        (void)rw_read(payload, 1,
                      (old ? sizeof(v1_channel) : sizeof(rw_channel_baseline)) -
                          (floats * sizeof(float)));
    }
    const bool valid = rw_reader_finished(payload) && head->channels == channels &&
                       rw_all_up_to(head->envelope_band_hz, 2, RW_MAX_RATE_HZ) &&
                       rw_all_up_to(&head->stated_shaft_hz, 1, RW_MAX_SHAFT_HZ) &&
                       (old ? count_modes(head->modes) : check_head(out->bytes)) >= fewest;
    return valid ? RW_OK : RW_ERR_TABLE_CONTENT;
}

int rw_baseline_load_unfinished(rw_baseline *out, rw_reader *payload, uint32_t channels) {
    return load_parts(out, payload, channels, 0);
}

RW_INLINE_IN_ONE_FILE int rw_baseline_load(rw_baseline *out, rw_reader *payload,
                                           const rw_signal *signal) {
    return load_parts(out, payload, signal->channels, 1);
}

/* A reference that lies so many deviations from a mode's mean. */
RW_CALLED_IF_PLAIN void draw_reference(const v1_statistics *learned, float deviations,
                                       int16_t *out) {
    _Static_assert(V1_BAND + 1 == RW_INDICATOR_BAND && V1_KURTOSIS == (int)RW_INDICATOR_PEAK,
                   "only the envelope line has come in between");
    for (int i = 0; i < V1_INDICATORS; i++) {
        int32_t steps = rw_steps_of(learned->mean[i] +
                                    (deviations * rw_sqrt(rw_at_least_0(learned->variance[i]))));
        /* A second of noise has a kurtosis of 4.8 dB and a crest factor of 12.5 dB. Rare impacts
         * raise both by about as much. */
        if (i == V1_KURTOSIS) {
            steps = RW_STEPS(12.5F) + rw_higher(steps - RW_STEPS(4.8F), 0);
        }
        out[i + (i >= V1_BAND)] =
            (int16_t)(i > V1_VELOCITY ? out[RW_INDICATOR_LEVEL] + steps : steps);
    }
    out[RW_INDICATOR_ENVELOPE_LINE] = RW_NO_VALUE;
}

static void convert_mode(const v1_channel *learned, int m, float g_per_unit,
                         rw_baseline_head *head) {
    enum { EACH = RW_REFERENCES / RW_MAX_MODES };
    rw_mode *mode = &head->modes[m];
    /* Its lines are accelerations, under a window whose mean is 16/35. */
    for (int i = 0; i < RW_MODE_LINES; i++) {
        rw_mode_line *line = &mode->lines[i];
        const float peak_g = rw_amplitude_of(line->power_db) * g_per_unit * (35.0F / 8);
        line->power_db = rw_power_db(rw_tones_power_of_g(line->hz / peak_g));
    }
    for (int k = 0; k < EACH; k++) {
        const uint32_t row = head->references++;
        head->speeds[row] = mode->speed;
        for (uint32_t c = 0; c < head->channels; c++) {
            rw_channel_baseline *channel = (rw_channel_baseline *)(head + 1) + c;
            /* The last but one, which is taken for usual, lies at a Gaussian's 90th percentile. */
            draw_reference(&learned[c].modes[m], (float)((2 * k) - EACH + 1) / 4,
                           channel->references[row]);
        }
    }
}

static void convert(const v1_head *old, float g_per_unit, rw_baseline_head *head) {
    const v1_channel *learned = (const v1_channel *)(old + 1);
    rw_copy(head, old, offsetof(v1_head, offered));
    rw_copy(head->modes, old->modes, sizeof old->modes);
    head->shaft_hz = head->stated_shaft_hz;
    /* The settled modes come first. */
    for (int turn = 0; turn < 2 * RW_MAX_MODES; turn++) {
        const rw_mode *mode = &head->modes[turn % RW_MAX_MODES];
        if (mode->snapshots > 0 && mode->settled == (turn < RW_MAX_MODES)) {
            convert_mode(learned, turn % RW_MAX_MODES, g_per_unit, head);
            head->settled = mode->settled ? head->references : head->settled;
        }
    }
    for (uint32_t c = 0; c < head->channels; c++, learned++) {
        for (uint32_t part = 0; part < RW_BEARING_PARTS; part++) {
            head->fault = learned->clear[part] > learned->heard / 10 ? part : head->fault;
        }
    }
}

void rw_baseline_unpack(const void *payload, const rw_signal *signal, rw_baseline_head *head) {
    const size_t bytes = rw_baseline_bytes(signal->channels);
    const v1_head *old = payload;
    rw_zero(head, bytes);
    head->channels = signal->channels;
    head->fault = RW_NONE;
    if (old != NULL && old->version == RW_BASELINE_VERSION) {
        rw_copy(head, old, bytes);
    } else if (old != NULL) {
        convert(old, signal->g_per_unit > 0 ? signal->g_per_unit : 1, head);
    }
    head->version = RW_BASELINE_VERSION;
}
