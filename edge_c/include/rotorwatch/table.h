/* A table tells the core what to compute. It holds either a classifier or a health baseline.
 *
 * A table's bytes are not trusted. Whatever they are, loading reads nothing outside them and
 * takes time in proportion to their size, and a table that loads gives finite results. */
#ifndef RW_TABLE_H
#define RW_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/classifier.h"
#include "rotorwatch/features.h"
#include "rotorwatch/fir.h"
#include "rotorwatch/monitor.h"
#include "rotorwatch/sections.h"
#include "rotorwatch/signal.h"
#include "rotorwatch/train.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { RW_KIND_CLASSIFIER = 1, RW_KIND_BASELINE = 2 } rw_table_kind;

enum { RW_MAX_LABEL_BYTES = 64, RW_MAX_HOST_FEATURES = 1024 };

/* A loaded table. It points into the table's bytes, which must stay where they are. */
typedef struct {
    uint32_t kind; /* an rw_table_kind */
    uint32_t size;
    uint32_t identity; /* the table's CRC-32 */
    bool host_only;    /* its features come from EEMD, which only the host computes */
    rw_signal signal;
    rw_machine machine;         /* all zeros if the table does not say */
    rw_compiled_train train;    /* likewise; it stands in for the machine's orders */
    rw_speed_range speed_range; /* likewise */
    const char *labels;         /* see rw_table_label */
    rw_features features;
    rw_classifier classifier;
    rw_baseline baseline;
    rw_fir fir; /* what a frame goes through before its features are taken */
} rw_table;

/* Validates the whole table. `bytes` is aligned to 4 bytes, and `size` may go past the table's
 * end. Returns RW_OK or the reason for refusing it, and then `out` is not to be used. */
int rw_table_load(rw_table *out, const void *bytes, size_t size);

/* The name of a class, in UTF-8, or NULL if there is no such class. */
const char *rw_table_label(const rw_table *table, uint32_t index);

#ifdef __cplusplus
}
#endif

#endif
