/* Filters a frame in the direct form. */
#include "rotorwatch/fir.h"

#include "numeric.h"
#include "rotorwatch/status.h"

int rw_fir_load(rw_fir *out, rw_reader *payload, size_t length) {
    (void)rw_read_into(payload, &out->count, sizeof out->count);
    out->taps = rw_read_floats(payload, out->count, -1, 1);
    const bool valid = out->taps != NULL && out->count % 2 == 1 && out->count / 2 < length;
    return valid ? RW_OK : RW_ERR_TABLE_CONTENT;
}

size_t rw_fir_work_floats(const rw_fir *fir, size_t length) {
    return fir->count > 0 ? length + fir->count - 1 : 0;
}

void rw_fir_apply(const rw_fir *fir, float *x, size_t length, float *work) {
    if (fir->count == 0) {
        return;
    }
    const size_t half = fir->count / 2;
    rw_copy(work + half, x, length * sizeof *x);
    for (size_t i = 0; i < half; i++) {
        work[half - 1 - i] = x[i];
        work[half + length + i] = x[length - 1 - i];
    }
    for (size_t i = 0; i < length; i++) {
        float sum = 0;
        for (size_t tap = 0; tap < fir->count; tap++) {
            sum = rw_fma(fir->taps[tap], work[i + tap], sum);
        }
        x[i] = sum;
    }
}
