/* As packets.c, from CMSIS-DSP's decimating FIR filter. */
#include "dsp/filtering_functions.h"
#include "dsp/statistics_functions.h"
#include "harness.h"

enum { MAX_LENGTH = 4096, MAX_BANDS = 64, MAX_TAPS = 32 };

/* Each band is followed by room for a copy of its start, which makes it periodic. */
static float buffers[2][MAX_LENGTH + MAX_BANDS * MAX_TAPS / 2];
static float state[MAX_LENGTH + MAX_TAPS];
static float high_pass[MAX_TAPS];
static float energies[MAX_BANDS];

static void decimate(const float *taps, uint32_t count, float *band, uint32_t length, float *out) {
    const uint32_t ahead = count / 2;
    const arm_fir_decimate_instance_f32 filter = {2, (uint16_t)count, taps, state};
    for (uint32_t i = 0; i + 1 < ahead; i++) {
        state[i] = band[length - (ahead - 1) + i];
    }
    for (uint32_t i = 0; i < ahead; i++) {
        state[ahead - 1 + i] = band[length + i] = band[i];
    }
    arm_fir_decimate_f32(&filter, band + ahead, out, length);
}

int bench_main(rw_reader *input) {
    const uint32_t levels = bench_read_number(input);
    const uint32_t count = bench_read_number(input);
    const float *low_pass = rw_read(input, count, sizeof(float));
    uint32_t length = bench_read_number(input);
    memcpy(buffers[0], rw_read(input, length, sizeof(float)), length * sizeof(float));
    for (uint32_t k = 0; k < count; k++) {
        high_pass[k] = k % 2 ? -low_pass[count - 1 - k] : low_pass[count - 1 - k];
    }
    const uint32_t room = count / 2;
    bench_start();
    for (uint32_t level = 0; level < levels; level++, length /= 2) {
        for (uint32_t band = 0; band < 1U << level; band++) {
            float *from = buffers[level % 2] + band * (length + room);
            float *to = buffers[1 - level % 2];
            const uint32_t low = 2 * band + band % 2;
            decimate(low_pass, count, from, length, to + low * (length / 2 + room));
            decimate(high_pass, count, from, length, to + (low ^ 1U) * (length / 2 + room));
        }
    }
    for (uint32_t band = 0; band < 1U << levels; band++) {
        arm_power_f32(buffers[levels % 2] + band * (length + room), length, &energies[band]);
    }
    bench_stop();
    bench_output(energies, sizeof(float) << levels);
    return 0;
}
