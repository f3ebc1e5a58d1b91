/* Finding the parts of a stored checkpoint. */
#include "formats/checkpoint_parts.h"

#include "numeric.h"
#include "rotorwatch/status.h"

/* Version 1 has the latch, its own counts and the learning, back to back and without heads. */
enum { VERSION_1_TALLY_BYTES = 16 };

static bool read_field(const rw_reader *fields, uint16_t tag, void *out, size_t size) {
    rw_reader field = rw_field_find(*fields, tag);
    return rw_read_into(&field, out, size);
}

RW_INLINE_IN_ONE_FILE int rw_checkpoint_open(rw_checkpoint_parts *out, const void *bytes,
                                             size_t size) {
    rw_reader reader = {bytes, size, (uintptr_t)bytes % 4 != 0};
    uint32_t version = 0;
    if (!rw_read_into(&reader, &version, sizeof version) || version == 0) {
        return RW_ERR_TABLE_CONTENT;
    }
    if (version > RW_CHECKPOINT_VERSION) {
        return RW_ERR_TABLE_VERSION;
    }
    out->component = 0;
    bool readable = false;
    if (version == 1) {
        readable = rw_read_into(&reader, &out->latch, sizeof out->latch);
        (void)rw_read(&reader, 1, VERSION_1_TALLY_BYTES);
        out->learning = reader;
    } else {
        readable = read_field(&reader, RW_CHECKPOINT_LATCH, &out->latch, sizeof out->latch);
        (void)read_field(&reader, RW_CHECKPOINT_COMPONENT, &out->component, sizeof out->component);
        out->learning = rw_field_find(reader, RW_CHECKPOINT_LEARNING);
        if (!rw_fields_are_whole(reader)) {
            out->learning.next = reader.next;
            out->learning.failed = true;
        }
    }
    return readable ? RW_OK : RW_ERR_TABLE_CONTENT;
}
