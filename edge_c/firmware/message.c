#include "message.h"

#include "numeric.h"

bool rw_request_take(rw_reader *request, void *out, size_t size) {
    const void *bytes = rw_read(request, 1, size);
    if (bytes != NULL) {
        rw_copy(out, bytes, size);
    }
    return bytes != NULL;
}

bool rw_reply_add(rw_reply *reply, const void *data, size_t size) {
    if (reply->size + size > reply->capacity) {
        return false;
    }
    rw_copy(reply->bytes + reply->size, data, size);
    reply->size += size;
    return true;
}

bool rw_reply_add_item(rw_reply *reply, rw_item_kind kind, const void *item, size_t size) {
    const rw_item_head head = {.kind = (uint16_t)kind, .size = (uint16_t)size};
    return reply->size + sizeof head + size <= reply->capacity &&
           rw_reply_add(reply, &head, sizeof head) && rw_reply_add(reply, item, size);
}
