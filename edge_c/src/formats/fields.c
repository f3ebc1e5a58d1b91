/* Reading and writing tagged fields. */
#include "rotorwatch/fields.h"

#include "numeric.h"

RW_INLINE_IN_ONE_FILE bool rw_field_next(rw_reader *fields, uint16_t *tag, rw_reader *payload) {
    rw_field_head head;
    if (fields->left == 0 || !rw_read_into(fields, &head, sizeof head)) {
        return false;
    }
    *tag = head.tag;
    *payload = (rw_reader){.next = rw_read(fields, head.size, 1), .left = head.size};
    return !fields->failed;
}

rw_reader rw_field_find(rw_reader fields, uint16_t tag) {
    rw_reader payload;
    for (uint16_t found = 0; rw_field_next(&fields, &found, &payload);) {
        if (found == tag) {
            return payload;
        }
    }
    return (rw_reader){0};
}

RW_INLINE_IN_ONE_FILE bool rw_fields_are_whole(rw_reader fields) {
    const bool padded = fields.left % 4 == 0;
    rw_reader payload;
    for (uint16_t tag = 0; rw_field_next(&fields, &tag, &payload);) {
    }
    return padded && !fields.failed;
}

bool rw_write(rw_writer *writer, const void *data, size_t size) {
    if (size > writer->capacity - writer->size) {
        return false;
    }
    if (size > 0) {
        rw_copy(writer->bytes + writer->size, data, size);
        writer->size += size;
    }
    return true;
}

bool rw_field_write(rw_writer *writer, uint16_t tag, const void *payload, size_t size) {
    const rw_field_head head = {tag, (uint16_t)size};
    const uint32_t zeros = 0;
    const size_t padding = (4 - (size % 4)) % 4;
    return size <= UINT16_MAX && sizeof head + size + padding <= writer->capacity - writer->size &&
           rw_write(writer, &head, sizeof head) && rw_write(writer, payload, size) &&
           rw_write(writer, &zeros, padding);
}
