/* The event log, in flash, and the boots and hours that stand in for a calendar. */
#ifndef RW_EVENTS_H
#define RW_EVENTS_H

#include "items.h"
#include "journal.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    rw_journal *journal;
    uint32_t next; /* the number of the next event */
    uint32_t boot;
    uint32_t uptime_s;
    uint32_t powered_s;
    uint32_t running_s;   /* the caller adds to it */
    uint32_t boot_unix_s; /* 0 until a host gives the date */
    uint32_t unlogged_changes;
    uint32_t unlogged_alarms; /* which the store would not take */
    uint8_t seen_state;       /* of the last snapshot, or RW_NONE */

    uint32_t saved_powered_s;
    uint32_t credit_s; /* towards logging changes of state */
    uint32_t skipped;  /* changes since the last one logged */
    uint8_t logged_state;
} rw_events;

/* Takes up the counts where the last boot left them, and logs this one. */
void rw_events_init(rw_events *events, rw_journal *journal, rw_reset_cause cause);

void rw_events_pass_time(rw_events *events, uint32_t seconds);

/* The date now. Only the first one of a boot is logged. */
void rw_events_set_date(rw_events *events, uint32_t unix_s);

/* `health` may be NULL. */
void rw_events_log(rw_events *events, rw_event_kind kind, uint32_t detail,
                   const rw_health_record *health);

/* Logs a snapshot's state if it has changed, or later if changes come too fast for the flash. */
void rw_events_note_state(rw_events *events, const rw_health_record *health);

/* Adds the events from number `first` on, oldest first. Returns false if some did not fit. */
bool rw_events_report(const rw_events *events, uint32_t first, rw_items *items);

#ifdef __cplusplus
}
#endif

#endif
