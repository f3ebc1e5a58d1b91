/* The helpers that the fuzz targets share. */
#include "fuzzing.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "rotorwatch/crc32.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static uint32_t scramble(uint32_t x) {
    x = (x ^ (x >> 16U)) * 0x45D9F3BU;
    x = (x ^ (x >> 16U)) * 0x45D9F3BU;
    return x ^ (x >> 16U);
}

static uint32_t edge_word(uint32_t random) {
    static const float floats[] = {NAN,  INFINITY, FLT_MAX, FLT_MIN, FLT_TRUE_MIN, 0,   1,
                                   1e3F, 1e6F,     1e12F,   1e-6F,   1e-12F,       0.5F};
    const uint32_t pick = random >> 3U;
    const uint32_t sign = random << 31U;
    uint32_t word = 0;
    switch ((random >> 1U) % 4) {
    case 0:
        memcpy(&word, &floats[pick % COUNT_OF(floats)], sizeof word);
        return word ^ sign;
    case 1: /* a power of two as a float, which finds the ends of any range */
        return ((pick % 255) << 23U) ^ sign;
    case 2: /* and as a count, with its neighbours */
        return (uint32_t)(1ULL << (pick % 33)) + ((pick / 33) % 3) - 1;
    default:
        return pick % 40;
    }
}

size_t mutate_words(uint8_t *data, size_t size, size_t max_size, unsigned int seed) {
    const size_t words = size / 4;
    if (scramble(seed) % 2 == 0 || words == 0) {
        return LLVMFuzzerMutate(data, size, max_size);
    }
    /* Counts and scales stand at the start, before the long arrays. */
    const size_t reach = scramble(seed + 1) % 2 == 0 && words > 128 ? 128 : words;
    const size_t first = scramble(seed + 2) % reach;
    const size_t run = scramble(seed + 3) % 4 == 0 ? 1 + (scramble(seed + 4) % 64) : 1;
    const uint32_t word = edge_word(scramble(seed + 5));
    for (size_t i = first; i < first + run && i < words; i++) {
        memcpy(data + (4 * i), &word, sizeof word);
    }
    return size;
}

void take_steps(const uint8_t *data, size_t size, uint8_t kinds, size_t most,
                void (*take)(step_head step, const uint8_t *body)) {
    step_head step;
    for (size_t done = 0, steps = 0; done + sizeof step <= size && steps < most; steps++) {
        memcpy(&step, data + done, sizeof step);
        done += sizeof step;
        step.kind %= kinds;
        step.size = step.size < size - done ? step.size : (uint16_t)(size - done);
        take(step, data + done);
        done += (step.size + 3U) / 4 * 4;
    }
}

uint8_t *exact_copy(const void *bytes, size_t size) {
    return memcpy(malloc(size), bytes, size);
}

void reseal_table(uint8_t *table, size_t size) {
    const uint32_t whole = (uint32_t)size;
    if (size >= sizeof(rw_table_header) + sizeof whole) {
        memcpy(table + offsetof(rw_table_header, size), &whole, sizeof whole);
        const uint32_t crc = rw_crc32(0, table, size - sizeof crc);
        memcpy(table + size - sizeof crc, &crc, sizeof crc);
    }
}

void vibrate(float *values, size_t count, float peak, uint32_t *phase) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t at = (*phase)++;
        const float noise = ((float)(scramble(at) >> 8U) / 0x1p24F) - 0.5F;
        const float tone = fabsf(((float)(at % 400) / 200) - 1) - 0.5F;
        values[i] = peak * ((at % 111 < 6 ? 2 : 0.4F) * noise + (0.5F * tone));
    }
}

void check_diagnosis(const rw_diagnosis *diagnosis, uint32_t classes) {
    CHECK(isfinite(diagnosis->strangeness));
    CHECK(isfinite(diagnosis->margin) && diagnosis->margin >= 0);
    if (diagnosis->label == RW_LABEL_SENSOR_FAULT) {
        CHECK(diagnosis->closest == RW_LABEL_SENSOR_FAULT);
    } else {
        CHECK(diagnosis->closest >= 0 && (uint32_t)diagnosis->closest < classes);
        CHECK(diagnosis->label == diagnosis->closest || diagnosis->label == RW_LABEL_UNKNOWN);
    }
}

void check_health(const rw_health *health) {
    CHECK(isfinite(health->ikl) && isfinite(health->ikl_limit));
    CHECK(isfinite(health->rms) && isfinite(health->rms_limit));
    CHECK(isfinite(health->velocity_mm_s) && isfinite(health->velocity_limit_mm_s));
    CHECK(isfinite(health->speed_ratio) && isfinite(health->line_hz));
    CHECK(health->state <= RW_STATE_SENSOR_FAULT);
    CHECK(health->channel < RW_MAX_CHANNELS);
    CHECK(health->progress <= 100);
    CHECK(health->fault < RW_BEARING_PARTS || health->fault == RW_NONE);
    CHECK(health->baseline_fault < RW_BEARING_PARTS || health->baseline_fault == RW_NONE);
    CHECK(health->mode < RW_MAX_MODES || health->mode == RW_NONE);
}
