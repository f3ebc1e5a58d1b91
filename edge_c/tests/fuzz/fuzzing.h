/* What the fuzz targets share. */
#ifndef RW_FUZZING_H
#define RW_FUZZING_H

#include "check.h"
#include "rotorwatch/pipeline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);

/* libFuzzer's own mutations, or half the time a few aligned words set to values at the edges of
 * floats and counts, which changes of single bytes seldom reach. */
size_t mutate_words(uint8_t *data, size_t size, size_t max_size, unsigned int seed);

typedef struct {
    uint8_t kind;
    uint8_t argument;
    uint16_t size;
} step_head;

/* Reads any input as at most `most` steps, each a head and a body padded to 4 bytes. */
void take_steps(const uint8_t *data, size_t size, uint8_t kinds, size_t most,
                void (*take)(step_head step, const uint8_t *body));

/* A copy in a block of exactly that size, so that ASan sees one byte too many. Free it. */
uint8_t *exact_copy(const void *bytes, size_t size);

/* Makes a table's size field and checksum right, so that its contents get looked at. */
void reseal_table(uint8_t *table, size_t size);

/* `count` values of noise, a tone and knocks, about `peak` high. `phase` counts the values made. */
void vibrate(float *values, size_t count, float peak, uint32_t *phase);

/* The promises of table.h and monitor.h: each figure is finite and each number names something. */
void check_diagnosis(const rw_diagnosis *diagnosis, uint32_t classes);
void check_health(const rw_health *health);

#endif
