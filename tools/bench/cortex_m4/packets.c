/* In: a level, a tap count, the taps, a length and the samples. Out: the band energies. */
#include "harness.h"
#include "numeric.h"
#include "rotorwatch/signal.h"
#include "rotorwatch/wavelet.h"

static float x[RW_MAX_FRAME];
static float work[RW_MAX_FRAME];
static float energies[RW_WAVELET_MAX_BANDS];

int bench_main(rw_reader *input) {
    rw_wavelet wavelet;
    wavelet.level = bench_read_number(input);
    wavelet.tap_count = bench_read_number(input);
    wavelet.taps = rw_read(input, wavelet.tap_count, sizeof(float));
    const uint32_t length = bench_read_number(input);
    rw_copy(x, rw_read(input, length, sizeof(float)), length * sizeof(float));
    bench_start();
    rw_wavelet_energies(&wavelet, x, length, work, energies);
    bench_stop();
    bench_output(energies, sizeof(float) << wavelet.level);
    return 0;
}
