/* In: a length and the samples. Out: the spectrum. */
#include "rotorwatch/fft.h"

#include "harness.h"

static float spectrum[RW_FFT_MAX_LENGTH + 2];

int bench_main(rw_reader *input) {
    const uint32_t length = bench_read_number(input);
    const float *x = rw_read(input, length, sizeof(float));
    bench_start();
    rw_fft_real(x, length, spectrum);
    bench_stop();
    bench_output(spectrum, (length + 2) * sizeof(float));
    return 0;
}
