/* Loads a table, and validates every section of it. */
#include "rotorwatch/table.h"

#include "rotorwatch/status.h"

/* Payload: uint32 classes, then as many names, each ended by a zero byte. */
static uint32_t load_labels(rw_table *out, rw_reader *payload) {
    const uint32_t *classes = rw_read(payload, 1, sizeof *classes);
    const size_t size = payload->left;
    out->labels = rw_read(payload, size, 1);
    if (classes == NULL || out->labels == NULL) {
        return 0;
    }
    uint32_t names = 0;
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        if (out->labels[i] != '\0') {
            length++;
        } else if (length >= 1 && length <= RW_MAX_LABEL_BYTES) {
            names++;
            length = 0;
        } else {
            return 0;
        }
    }
    return length == 0 && names == *classes && names <= RW_MAX_CLASSES ? names : 0;
}

/* Payload: uint32 count, then as many uint16 numbers that only the host understands. */
static uint32_t count_host_features(rw_reader *payload) {
    const uint32_t *count = rw_read(payload, 1, sizeof *count);
    const bool whole = count != NULL && rw_read(payload, *count, sizeof(uint16_t)) != NULL;
    return whole && *count <= RW_MAX_HOST_FEATURES ? *count : 0;
}

static int load_classifier(rw_table *out, rw_sections *sections) {
    uint32_t inputs = 0;
    if (out->host_only) {
        inputs = count_host_features(&sections->payloads[RW_SECTION_HOST_FEATURES]);
    } else {
        rw_reader *payload = &sections->payloads[RW_SECTION_FEATURES];
        const int status = rw_features_load(&out->features, payload, &out->signal);
        if (status != RW_OK) {
            return status;
        }
        inputs = out->features.count;
    }
    const uint32_t classes = load_labels(out, &sections->payloads[RW_SECTION_LABELS]);
    if (inputs == 0 || classes == 0 || out->signal.frame_length == 0) {
        return RW_ERR_TABLE_CONTENT;
    }
    if (out->host_only) {
        /* The host reads and checks this section; the core never runs such a classifier. */
        rw_reader *values = &sections->payloads[RW_SECTION_HOST_KLID];
        out->classifier = (rw_classifier){.inputs = inputs, .classes = classes};
        return rw_read(values, values->left, 1) != NULL ? RW_OK : RW_ERR_TABLE_CONTENT;
    }
    rw_reader *fir = &sections->payloads[RW_SECTION_FIR];
    if (fir->next != NULL && rw_fir_load(&out->fir, fir, out->signal.frame_length) != RW_OK) {
        return RW_ERR_TABLE_CONTENT;
    }
    return rw_classifier_load(&out->classifier, sections, inputs, classes);
}

static int load_baseline(rw_table *out, rw_sections *sections) {
    if (out->host_only && count_host_features(&sections->payloads[RW_SECTION_HOST_FEATURES]) == 0) {
        return RW_ERR_TABLE_CONTENT;
    }
    return rw_baseline_load(&out->baseline, &sections->payloads[RW_SECTION_BASELINE], &out->signal);
}

/* Each of these sections may be left out. */
static int load_machine(rw_table *out, rw_reader *payloads) {
    (void)rw_read_into(&payloads[RW_SECTION_MACHINE], &out->machine, sizeof out->machine);
    (void)rw_read_into(&payloads[RW_SECTION_SPEED_RANGE], &out->speed_range,
                       sizeof out->speed_range);
    if (!rw_machine_is_valid(&out->machine) || !rw_speed_range_is_valid(&out->speed_range)) {
        return RW_ERR_TABLE_CONTENT;
    }
    rw_reader *train = &payloads[RW_SECTION_TRAIN];
    return train->next != NULL ? rw_train_load(&out->train, train) : RW_OK;
}

/* A section that nothing read, or read only in part, says something that would be ignored. */
static bool all_read(const rw_sections *sections) {
    for (int type = 1; type <= RW_LAST_SECTION; type++) {
        const rw_reader *payload = &sections->payloads[type];
        if (type != RW_SECTION_READING && payload->next != NULL && !rw_reader_finished(payload)) {
            return false;
        }
    }
    return true;
}

int rw_table_load(rw_table *out, const void *bytes, size_t size) {
    rw_sections sections;
    int status = rw_sections_open(&sections, bytes, size);
    if (status != RW_OK) {
        return status;
    }
    rw_reader *payloads = sections.payloads;
    const rw_signal *signal = rw_read(&payloads[RW_SECTION_SIGNAL], 1, sizeof *signal);
    if (signal == NULL || !rw_signal_is_valid(signal)) {
        return RW_ERR_TABLE_CONTENT;
    }
    const bool is_baseline = payloads[RW_SECTION_BASELINE].next != NULL;
    *out = (rw_table){.kind = is_baseline ? RW_KIND_BASELINE : RW_KIND_CLASSIFIER,
                      .size = sections.size,
                      .identity = sections.checksum,
                      .host_only = payloads[RW_SECTION_HOST_FEATURES].next != NULL,
                      .signal = *signal};
    status = load_machine(out, payloads);
    if (status != RW_OK) {
        return status;
    }
    if (is_baseline) {
        status = RW_WITH_MONITOR ? load_baseline(out, &sections) : RW_ERR_SWITCHED_OFF;
    } else {
        status = RW_WITH_ANY_CLASSIFIER ? load_classifier(out, &sections) : RW_ERR_SWITCHED_OFF;
    }
    return status == RW_OK && !all_read(&sections) ? RW_ERR_TABLE_CONTENT : status;
}

const char *rw_table_label(const rw_table *table, uint32_t index) {
    if (index >= table->classifier.classes) {
        return NULL;
    }
    const char *name = table->labels;
    for (; index > 0; name++) {
        index -= *name == '\0';
    }
    return name;
}
