/* As fft.c. FFT_INIT names the set-up for one length, so only that length's tables are linked. */
#include "dsp/transform_functions.h"
#include "harness.h"

enum { MAX_LENGTH = 4096 };

static float x[MAX_LENGTH];
static float spectrum[MAX_LENGTH + 2];

int bench_main(rw_reader *input) {
    const uint32_t length = bench_read_number(input);
    memcpy(x, rw_read(input, length, sizeof(float)), length * sizeof(float));
    arm_rfft_fast_instance_f32 fft;
    const arm_status status = FFT_INIT(&fft);
    bench_start();
    arm_rfft_fast_f32(&fft, x, spectrum, 0);
    bench_stop();
    spectrum[length] = spectrum[1]; /* where CMSIS-DSP packs the last line */
    spectrum[1] = 0.0F;
    bench_output(spectrum, (length + 2) * sizeof(float));
    return status;
}
