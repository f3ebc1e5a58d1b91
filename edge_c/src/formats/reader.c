/* Reads untrusted bytes in place, within their bounds. */
#include "rotorwatch/reader.h"

#include "numeric.h"

const void *rw_read(rw_reader *reader, size_t count, size_t size) {
    if (reader->failed || reader->next == NULL || count > reader->left / size) {
        reader->failed = true;
        return NULL;
    }
    const void *items = reader->next;
    const size_t padded = (count * size + 3) / 4 * 4;
    const size_t step = padded < reader->left ? padded : reader->left;
    reader->next += step;
    reader->left -= step;
    return items;
}

bool rw_read_into(rw_reader *reader, void *out, size_t size) {
    const void *bytes = rw_read(reader, 1, size);
    if (bytes != NULL) {
        rw_copy(out, bytes, size);
    }
    return bytes != NULL;
}

RW_INLINE_IN_ONE_FILE const float *rw_read_floats(rw_reader *reader, size_t count, float low,
                                                  float high) {
    const float *values = rw_read(reader, count, sizeof(float));
    if (values != NULL && !rw_all_within(values, count, low, high)) {
        reader->failed = true;
        return NULL;
    }
    return values;
}

RW_INLINE_IN_ONE_FILE bool rw_reader_finished(const rw_reader *reader) {
    return !reader->failed && reader->left == 0;
}
