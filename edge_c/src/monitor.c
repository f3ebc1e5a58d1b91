#include "rotorwatch/monitor.h"

#include "rotorwatch/status.h"

int rw_monitor_init(rw_monitor *monitor, const rw_signal *signal, const rw_machine *machine,
                    const rw_baseline *baseline, rw_arena *arena) {
    (void)baseline, (void)arena;
    *monitor = (rw_monitor){.signal = *signal};
    if (machine != NULL) {
        monitor->machine = *machine;
    }
    return RW_OK;
}
void rw_monitor_push(rw_monitor *monitor, const float *interleaved, size_t count) {
    (void)monitor, (void)interleaved, (void)count;
}
void rw_monitor_gap(rw_monitor *monitor) {
    (void)monitor;
}
void rw_monitor_end_snapshot(rw_monitor *monitor, rw_health *out) {
    (void)monitor;
    *out = (rw_health){.flags = RW_HEALTH_NO_BASELINE | RW_HEALTH_NO_INDEX,
                       .fault = RW_NONE,
                       .mode = RW_NONE,
                       .zone = RW_NONE,
                       .baseline_fault = RW_NONE};
}
int rw_monitor_learn(rw_monitor *monitor, const rw_lesson *lesson) {
    (void)monitor, (void)lesson;
    return RW_ERR_STATE;
}
int rw_monitor_finish_learning(rw_monitor *monitor) {
    (void)monitor;
    return RW_ERR_STATE;
}
void rw_monitor_acknowledge(rw_monitor *monitor) {
    (void)monitor;
}
void rw_monitor_get_status(const rw_monitor *monitor, rw_monitor_status *out) {
    (void)monitor;
    *out = (rw_monitor_status){0};
}
size_t rw_monitor_table_size(const rw_monitor *monitor) {
    (void)monitor;
    return 0;
}
int rw_monitor_write_table(const rw_monitor *monitor, rw_sink sink, void *context) {
    (void)monitor, (void)sink, (void)context;
    return RW_ERR_STATE;
}
const void *rw_monitor_checkpoint(const rw_monitor *monitor, size_t *size) {
    *size = 0;
    return monitor;
}
int rw_monitor_restore(rw_monitor *monitor, const void *bytes, size_t size, bool resume_learning) {
    (void)monitor, (void)bytes, (void)size, (void)resume_learning;
    return RW_ERR_STATE;
}
