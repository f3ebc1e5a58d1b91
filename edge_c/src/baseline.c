#include "rotorwatch/baseline.h"

#include "rotorwatch/status.h"

int rw_baseline_load(rw_baseline *out, rw_reader *payload, const rw_signal *signal) {
    out->head = rw_read(payload, 1, sizeof *out->head);
    out->channels = rw_read(payload, signal->channels, sizeof *out->channels);
    return rw_reader_finished(payload) ? RW_OK : RW_ERR_TABLE_CONTENT;
}
