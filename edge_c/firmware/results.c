#include "results.h"

static uint32_t claim(rw_ring *ring, uint32_t capacity) {
    ring->held += ring->held < capacity;
    return ring->next++;
}

void rw_results_add(rw_results *results, rw_stamp stamp, const rw_result *result) {
    if (result->kind == RW_RESULT_FRAME) {
        stamp.sequence = claim(&results->frame_ring, RW_FRAMES_KEPT);
        results->frames[stamp.sequence % RW_FRAMES_KEPT] =
            (rw_frame_item){stamp, result->diagnosis};
    } else {
        stamp.sequence = claim(&results->snapshot_ring, RW_SNAPSHOTS_KEPT);
        results->snapshots[stamp.sequence % RW_SNAPSHOTS_KEPT] =
            (rw_snapshot_item){stamp, result->health};
    }
}

bool rw_results_report(const rw_results *results, rw_item_kind kind, uint32_t first,
                       rw_reply *reply) {
    const bool frames = kind == RW_ITEM_FRAME;
    const rw_ring *ring = frames ? &results->frame_ring : &results->snapshot_ring;
    if (ring->next - first > ring->held) {
        first = ring->next - ring->held;
    }
    for (uint32_t sequence = first; sequence != ring->next; sequence++) {
        const void *item = frames ? (const void *)&results->frames[sequence % RW_FRAMES_KEPT]
                                  : (const void *)&results->snapshots[sequence % RW_SNAPSHOTS_KEPT];
        if (!rw_reply_add_item(reply, kind, item,
                               frames ? sizeof(rw_frame_item) : sizeof(rw_snapshot_item))) {
            return false;
        }
    }
    return true;
}
