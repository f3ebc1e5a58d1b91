/* In: a FEATURES section with its size, an rw_signal and one channel's frame. Out: the vector. */
#include "rotorwatch/features.h"

#include "harness.h"
#include "numeric.h"
#include "rotorwatch/status.h"

static float x[RW_MAX_FRAME];
static float work[RW_MAX_FRAME + 2];
static float vector[RW_MAX_FEATURES];

int bench_main(rw_reader *input) {
    const uint32_t size = bench_read_number(input);
    rw_reader section = {rw_read(input, size, 1), size, false};
    const rw_signal *signal = rw_read(input, 1, sizeof *signal);
    rw_features features;
    int status = rw_features_load(&features, &section, signal);
    if (status != RW_OK) {
        return status;
    }
    const size_t frame_bytes = signal->frame_length * sizeof(float);
    rw_copy(x, rw_read(input, frame_bytes, 1), frame_bytes);
    bench_start();
    status = rw_features_channel(&features, NULL, 0, x, work, vector);
    bench_stop();
    bench_output(vector, features.count * sizeof(float));
    return status;
}
