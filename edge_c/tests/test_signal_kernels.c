/* The FFT, packets and statistics against their definitions, in double precision.
 *
 * Buffers have exactly their documented sizes, so the address sanitizer sees any step outside them.
 */
#include <math.h>
#include <stdlib.h>

#include "check.h"
#include "dsp/cosines.h"
#include "rotorwatch/fft.h"
#include "rotorwatch/fir.h"
#include "rotorwatch/spectrum.h"
#include "rotorwatch/stats.h"
#include "rotorwatch/status.h"
#include "rotorwatch/wavelet.h"

#define PI 3.14159265358979323846

static const float HAAR[] = {0.70710678F, 0.70710678F};
static const float DB4[] = {0.23037781F,  0.71484657F, 0.63088077F, -0.02798377F,
                            -0.18703481F, 0.03084138F, 0.03288301F, -0.01059740F};

static float *floats(size_t count) {
    return malloc(count * sizeof(float));
}

static float *chirp(size_t length) {
    float *x = floats(length);
    for (size_t n = 0; n < length; n++) {
        x[n] = (float)sin(1 + 0.37 * (double)(n * n));
    }
    return x;
}

static void the_table_holds_cosines(void) {
    for (int k = 0; k <= RW_COSINE_STEPS; k++) {
        CHECK_NEAR(rw_cosines[k], cos(PI / 2 * k / RW_COSINE_STEPS), 3e-8);
    }
}

static void the_fft_equals_the_direct_sum(size_t length) {
    float *x = chirp(length);
    float *spectrum = floats(length + 2);
    float *power = floats(length + 2);
    rw_fft_real(x, length, spectrum);
    rw_fft_power(x, length, power);
    /* Every line of a short transform, and both ends and some of the rest of a long one. */
    for (size_t k = 0; k <= length / 2; k += k < 70 || k + 70 > length / 2 ? 1 : 13) {
        double re = 0;
        double im = 0;
        for (size_t n = 0; n < length; n++) {
            const double angle = 2 * PI * (double)(k * n % length) / (double)length;
            re += (double)x[n] * cos(angle);
            im -= (double)x[n] * sin(angle);
        }
        CHECK_NEAR(spectrum[2 * k], re, 2e-6 * sqrt((double)length));
        CHECK_NEAR(spectrum[2 * k + 1], im, 2e-6 * sqrt((double)length));
        CHECK_NEAR(power[k], re * re + im * im, 1e-5 * (double)length);
    }
    free(x);
    free(spectrum);
    free(power);
}

/* One branch of the packet tree, by the textbook's recursion. */
static double band_energy(const rw_wavelet *wavelet, const float *x, size_t length, size_t band) {
    const size_t taps = wavelet->tap_count;
    const size_t path = band ^ (band / 2); /* the Gray code */
    double coefficients[RW_FFT_MAX_LENGTH];
    double next[RW_FFT_MAX_LENGTH / 2];
    for (size_t n = 0; n < length; n++) {
        coefficients[n] = (double)x[n];
    }
    for (size_t level = wavelet->level; level > 0; level--, length /= 2) {
        const bool high = (path >> (level - 1)) % 2 == 1;
        for (size_t i = 0; i < length / 2; i++) {
            next[i] = 0;
            for (size_t k = 0; k < taps; k++) {
                const float tap = wavelet->taps[high ? taps - 1 - k : k] * (high && k % 2 ? -1 : 1);
                next[i] +=
                    (double)tap * coefficients[(2 * i + k + taps * length + 1 - taps / 2) % length];
            }
        }
        for (size_t i = 0; i < length / 2; i++) {
            coefficients[i] = next[i];
        }
    }
    double energy = 0;
    for (size_t i = 0; i < length; i++) {
        energy += coefficients[i] * coefficients[i];
    }
    return energy;
}

static void packets_equal_the_recursion(rw_wavelet wavelet, size_t length) {
    const size_t bands = (size_t)1 << wavelet.level;
    float *original = chirp(length);
    float *x = chirp(length);
    float *work = floats(length);
    float *energies = floats(bands);
    CHECK(rw_wavelet_is_valid(&wavelet));
    rw_wavelet_energies(&wavelet, x, length, work, energies);
    for (size_t band = 0; band < bands; band++) {
        CHECK_NEAR(energies[band], band_energy(&wavelet, original, length, band),
                   5e-7 * (double)length);
    }
    free(original);
    free(x);
    free(work);
    free(energies);
}

static void taps_that_are_not_orthogonal_are_refused(void) {
    CHECK(!rw_wavelet_is_valid(&(rw_wavelet){(float[]){1, 1}, 2, 1}));
    CHECK(!rw_wavelet_is_valid(&(rw_wavelet){(float[]){0.5F, 0.5F, 0.5F, 0.5F}, 4, 1}));
    CHECK(!rw_wavelet_is_valid(&(rw_wavelet){(float[]){NAN, 1}, 2, 1}));
    CHECK(!rw_wavelet_is_valid(&(rw_wavelet){DB4, 7, 1}));
    CHECK(!rw_wavelet_is_valid(&(rw_wavelet){DB4, 8, RW_WAVELET_MAX_LEVEL + 1}));
}

static void a_square_wave_on_an_offset_has_its_known_statistics(size_t length) {
    float *x = floats(length);
    float *work = floats(rw_spectrum_work_floats(length));
    for (size_t n = 0; n < length; n++) {
        x[n] = n % 2 ? 1e6F + 3 : 1e6F - 3;
    }
    rw_level level;
    float time[RW_STATS_COUNT];
    float spectral[RW_SPECTRUM_STAT_COUNT];
    CHECK(rw_stats_normalise(x, length, &level) == RW_OK);
    rw_stats_time(x, length, &level, time);
    rw_spectrum_amplitudes(x, length, work, NULL);
    rw_spectrum_stats(work, rw_spectrum_lines(length), 1000, spectral);
    CHECK_NEAR(time[RW_TIME_MEAN] * level.scale, 1e6, 0.2);
    CHECK_NEAR(time[RW_TIME_RMS] * level.scale, 3, 1e-5);
    CHECK_NEAR(time[RW_TIME_SKEWNESS], 0, 1e-5);
    CHECK_NEAR(time[RW_TIME_KURTOSIS], 1, 1e-5);
    CHECK_NEAR(time[RW_TIME_CLEARANCE], 1, 1e-5);
    CHECK_NEAR(spectral[RW_SPECTRAL_CENTROID], 500, 1e-2);
    free(x);
    free(work);
}

static void faulty_signals_are_told_apart(void) {
    rw_level level;
    CHECK(rw_stats_normalise((float[]){9.81F, 9.81F, 9.81F}, 3, &level) == RW_ERR_CONSTANT);
    CHECK(rw_stats_normalise((float[]){1, NAN, 2}, 3, &level) == RW_ERR_NOT_FINITE);
    CHECK(rw_stats_normalise((float[]){INFINITY, INFINITY}, 2, &level) == RW_ERR_NOT_FINITE);
    CHECK(rw_stats_normalise((float[]){-3e38F, 3e38F}, 2, &level) == RW_ERR_NOT_FINITE);
}

static int load_fir(rw_fir *fir, const void *payload, size_t size, size_t length) {
    return rw_fir_load(fir, &(rw_reader){payload, size, false}, length);
}

static void an_fir_filter_mirrors_the_ends_of_its_frame(void) {
    struct {
        uint32_t count;
        float taps[5];
    } payload = {5, {1, 0, 0, 0, 0.5F}};
    rw_fir fir;
    CHECK(load_fir(&fir, &payload, sizeof payload, 3) == RW_OK);
    float x[] = {2, 4, 8};
    float *work = floats(rw_fir_work_floats(&fir, 3));
    rw_fir_apply(&fir, x, 3, work);
    CHECK(x[0] == 4 + 4 && x[1] == 2 + 4 && x[2] == 2 + 2);
    free(work);

    CHECK(load_fir(&fir, &payload, sizeof payload, 2) == RW_ERR_TABLE_CONTENT);
    CHECK(load_fir(&fir, &payload, sizeof payload - 4, 3) == RW_ERR_TABLE_CONTENT);
    payload.count = 4;
    CHECK(load_fir(&fir, &payload, sizeof payload, 3) == RW_ERR_TABLE_CONTENT);
    payload.count = 5;
    payload.taps[2] = NAN;
    CHECK(load_fir(&fir, &payload, sizeof payload, 3) == RW_ERR_TABLE_CONTENT);
}

int main(void) {
    an_fir_filter_mirrors_the_ends_of_its_frame();
    the_table_holds_cosines();
    for (size_t length = RW_FFT_MIN_LENGTH; length <= RW_FFT_MAX_LENGTH; length *= 2) {
        the_fft_equals_the_direct_sum(length);
        a_square_wave_on_an_offset_has_its_known_statistics(length);
        a_square_wave_on_an_offset_has_its_known_statistics(3 * length + 6);
    }
    for (uint32_t level = 1; level <= RW_WAVELET_MAX_LEVEL; level++) {
        for (size_t per_band = 1; per_band <= 64; per_band += 7) {
            packets_equal_the_recursion((rw_wavelet){HAAR, 2, level}, per_band << level);
            packets_equal_the_recursion((rw_wavelet){DB4, 8, level}, per_band << level);
        }
    }
    taps_that_are_not_orthogonal_are_refused();
    faulty_signals_are_told_apart();
    return 0;
}
