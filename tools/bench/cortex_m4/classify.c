/* In: a classifier table with its size, and one feature vector. Out: the closest class. */
#include "harness.h"
#include "rotorwatch/status.h"
#include "rotorwatch/table.h"

static _Alignas(RW_ARENA_ALIGNMENT) uint8_t memory[32768];

int bench_main(rw_reader *input) {
    const uint32_t size = bench_read_number(input);
    rw_table table;
    const int status = rw_table_load(&table, rw_read(input, size, 1), size);
    if (status != RW_OK) {
        return status;
    }
    const float *features = rw_read(input, table.classifier.inputs, sizeof(float));
    rw_arena arena = {memory, sizeof memory, 0};
    rw_classifier_state state;
    rw_classifier_init(&state, &table.classifier, &arena);
    if (!rw_arena_fits(&arena)) {
        return RW_ERR_NO_MEMORY;
    }
    rw_diagnosis diagnosis;
    bench_start();
    rw_classifier_step(&state, features, &diagnosis);
    bench_stop();
    bench_output(&diagnosis.closest, sizeof diagnosis.closest);
    return RW_OK;
}
