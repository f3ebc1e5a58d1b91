/* Writes the event log and the hour counts, and reads the log back. */
#include "events.h"

#include "numeric.h"

enum {
    /* A power cut loses at most this much of the hour counts, for 20 bytes of flash each time. */
    TALLY_INTERVAL_S = 900,
    /* From this uptime on they are also saved whenever it has doubled, or short boots would never
       count. */
    FIRST_TALLY_S = 100,
    /* A state that flaps is logged once in five minutes, 0.4 bytes a second, after a burst
     * that is long enough for any real episode. */
    STATE_COST_S = 300,
    STATE_BURST = 32,
    BARE_EVENT_BYTES = offsetof(rw_event, health)
};

typedef struct {
    uint32_t powered_s;
    uint32_t running_s;
} tally;

static uint32_t larger(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

void rw_events_init(rw_events *events, rw_journal *journal, rw_reset_cause cause) {
    *events = (rw_events){.journal = journal,
                          .credit_s = STATE_BURST * STATE_COST_S,
                          .seen_state = RW_NONE,
                          .logged_state = RW_NONE};
    const rw_record saved = rw_journal_latest(journal, RW_RECORD_TALLY);
    if (saved.bytes >= sizeof(tally)) {
        events->powered_s = ((const tally *)saved.data)->powered_s;
        events->running_s = ((const tally *)saved.data)->running_s;
    }
    for (int type = RW_RECORD_EVENT; type <= RW_RECORD_ALARM; type++) {
        const rw_record record = rw_journal_latest(journal, type);
        if (record.bytes >= BARE_EVENT_BYTES) {
            const rw_event *last = (const rw_event *)record.data;
            events->next = larger(events->next, last->number + 1);
            events->boot = larger(events->boot, last->boot);
            events->powered_s = larger(events->powered_s, last->powered_s);
            events->running_s = larger(events->running_s, last->running_s);
        }
    }
    events->boot++;
    rw_events_log(events, RW_EVENT_BOOT, cause, NULL);
}

void rw_events_pass_time(rw_events *events, uint32_t seconds) {
    events->uptime_s += seconds;
    events->powered_s += seconds;
    events->credit_s += events->credit_s < STATE_BURST * STATE_COST_S ? seconds : 0;
    const uint32_t unsaved_s = events->powered_s - events->saved_powered_s;
    if (unsaved_s >= TALLY_INTERVAL_S ||
        (events->uptime_s >= FIRST_TALLY_S && 2 * unsaved_s >= events->uptime_s)) {
        const tally now = {events->powered_s, events->running_s};
        events->saved_powered_s = events->powered_s;
        (void)rw_journal_append(events->journal, RW_RECORD_TALLY, &now, sizeof now);
    }
}

void rw_events_set_date(rw_events *events, uint32_t unix_s) {
    if (unix_s > events->uptime_s) {
        const bool first = events->boot_unix_s == 0;
        events->boot_unix_s = unix_s - events->uptime_s;
        if (first) {
            rw_events_log(events, RW_EVENT_DATED, 0, NULL);
        }
    }
}

void rw_events_log(rw_events *events, rw_event_kind kind, uint32_t detail,
                   const rw_health_record *health) {
    rw_event event = {
        .number = events->next,
        .kind = kind,
        .detail = detail,
        .boot = events->boot,
        .uptime_s = events->uptime_s,
        .powered_s = events->powered_s,
        .running_s = events->running_s,
        .unix_s = events->boot_unix_s == 0 ? 0 : events->boot_unix_s + events->uptime_s,
    };
    _Alignas(4) uint8_t bytes[offsetof(rw_event, health) + RW_HEALTH_RECORD_BYTES];
    rw_writer record = {.bytes = bytes, .capacity = sizeof bytes};
    (void)rw_write(&record, &event, BARE_EVENT_BYTES);
    if (health != NULL) {
        rw_health_record_write(health, true, &record);
    }
    /* The journal counts its failures, and snapshots still carry the latch to the host. */
    if (rw_journal_append(events->journal,
                          kind == RW_EVENT_ALARM ? RW_RECORD_ALARM : RW_RECORD_EVENT, bytes,
                          (uint32_t)record.size) == RW_OK) {
        events->next++;
    } else {
        events->unlogged_alarms += kind == RW_EVENT_ALARM;
    }
    events->saved_powered_s = events->powered_s;
}

void rw_events_note_state(rw_events *events, const rw_health_record *record) {
    const rw_health *health = &record->health;
    /* A state that ends before there was credit to log it is lost, and counted. */
    if (health->state != events->seen_state && events->seen_state != events->logged_state) {
        events->skipped++;
        events->unlogged_changes++;
    }
    events->seen_state = health->state;
    if ((health->flags & (uint32_t)RW_HEALTH_RAISED) != 0) {
        events->logged_state = health->state; /* the alarm's own event says so */
    } else if (health->state != events->logged_state && events->credit_s >= STATE_COST_S) {
        rw_events_log(events, RW_EVENT_STATE, events->skipped, record);
        events->logged_state = health->state;
        events->credit_s -= STATE_COST_S;
        events->skipped = 0;
    }
}

bool rw_events_report(const rw_events *events, uint32_t first, rw_items *items) {
    if (first == events->next) {
        return true;
    }
    /* A host that is ahead knew a store that has since been erased. */
    first = first > events->next ? 0 : first;
    rw_record record;
    for (uint32_t cursor = 0; rw_journal_next_logged(events->journal, first, &cursor, &record);) {
        /* Fields that later firmware stored go out as they are, if a reply can hold them. */
        const size_t size =
            record.bytes <= RW_MAX_ITEM_BYTES ? record.bytes / 4 * 4 : sizeof(rw_event);
        if (size >= BARE_EVENT_BYTES && !rw_items_add(items, RW_ITEM_EVENT, record.data, size)) {
            return false;
        }
    }
    return true;
}
