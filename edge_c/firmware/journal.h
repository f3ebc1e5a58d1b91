/* The store: a power-safe, append-only journal of typed records on NOR flash.
 *
 * One sector is current. A record that does not fit in it opens the next sector, the records still
 * wanted are copied there, and that sector's header is written last. So at every instant the newest
 * sound header leads to a complete store. A sector that fails is passed over until its next turn.
 * docs/reference/store.md gives the bytes.
 *
 * After a power cut, a record's torn header is told by its inverse, and those 8 bytes are skipped.
 * A record without its CRC is skipped whole. A half-made sector is erased again before use.
 *
 * Wear: at 10,000 erases a sector, ten years allow about 12 bytes a second with an empty store.
 * With the largest classifier and a full log, 85 KB is copied at each move, which leaves about 4.
 * A train adds up to 4 KB each to the settings and the baseline, and a name to each alarm.
 *
 *     Source                                        Bytes a second
 *     Hour counts                                   0.02
 *     A state that flaps without end                0.4
 *     A power cut every hour                        0.04
 *     Counts, while an indicator hovers at a limit  1
 *     Power for 110 s at a time                     2.5, or 5 while the machine is failing
 *     Learning on three axes, while it lasts        3, or about 15 with such boots
 */
#ifndef RW_JOURNAL_H
#define RW_JOURNAL_H

#include "records.h"
#include "rotorwatch/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* These numbers are stored. A record replaces the earlier ones of its type, and an empty one
 * deletes them; but events and alarms are logs, of which the newest are kept. A type that a later
 * firmware adds is no log, so that this one can keep its newest record without knowing it. */
typedef enum {
    RW_RECORD_CLASSIFIER = RW_OBJECT_CLASSIFIER,
    RW_RECORD_BASELINE = RW_OBJECT_BASELINE,
    RW_RECORD_SETTINGS = RW_OBJECT_SETTINGS,
    RW_RECORD_CHECKPOINT = RW_OBJECT_CHECKPOINT,
    RW_RECORD_TALLY = 4,
    RW_RECORD_EVENT = 5,
    RW_RECORD_ALARM = 6,
    RW_RECORD_COUNTS = 7, /* the monitor's, written before any checkpoint and so never older */
    RW_RECORD_LINE = 8,   /* an rw_line */
    RW_RECORD_UPDATE = 9, /* an rw_last_update */
    RW_RECORD_ENDED = 10, /* uint32: the last alarm's event whose cause was seen to have ended */
} rw_record_type;

enum { RW_RECORD_TYPES = RW_RECORD_ENDED + 1, RW_JOURNAL_VERSION = 2 };

/* Of each log. Alarms have their own, so that no flood of other events can push one out. */
enum { RW_JOURNAL_LOG_KEPT = 128 };

/* A function that writes returns RW_OK or, with the store's contents unchanged, RW_ERR_IO,
 * RW_ERR_TABLE_TOO_LARGE (no room), RW_ERR_STATE (the draft has lost its place) or
 * RW_REFUSAL_NEWER_STORE. */
typedef struct {
    const rw_board *board;
    uint32_t sector;                  /* the current one */
    uint32_t version;                 /* of that sector; 0 if there is no store */
    uint32_t spare;                   /* the one to open next */
    uint32_t generation;              /* sectors opened in the life of the store; 0 if none */
    uint32_t head;                    /* offset of the first free byte */
    uint32_t latest[RW_RECORD_TYPES]; /* offset of each type's newest record, or 0 */
    uint32_t count[RW_RECORD_TYPES];
    bool decayed[RW_RECORD_TYPES]; /* that record has, since it was written */
    bool failing;                  /* no sector took the last record that was appended */
    uint32_t epoch;                /* changes whenever an open draft may have lost its place */
    uint32_t errors;               /* erases and writes that failed */
    /* Bit n stands for sector n. */
    uint32_t lent;     /* left alone, unless another one fails */
    uint32_t reserved; /* left alone, whatever happens */
} rw_journal;

/* What a sector's header says. Version and generation are 0 if it has no sound one. */
typedef struct {
    uint32_t sector;
    uint32_t version;
    uint32_t generation;
} rw_journal_sector;

/* A record being written. Others may be appended meanwhile. To abandon it, forget it. */
typedef struct {
    uint32_t type;
    uint32_t offset;
    uint32_t bytes;
    uint32_t written;
    uint32_t epoch;
    uint32_t log_kept; /* entries of each log that move with it, if it opens a sector */
    bool opens_sector;
} rw_draft;

/* These two hold for a store of any version. With no store, the last sector is the current one. */
rw_journal_sector rw_journal_sector_at(const rw_board *board, uint32_t sector);
rw_journal_sector rw_journal_find(const rw_board *board);

/* Finds the current sector and its records. Any flash contents are safe; nothing is written.
 * A store of version 1 becomes version 2 with the next record, which opens a sector. */
void rw_journal_mount(rw_journal *journal, const rw_board *board);

/* Whether newer firmware wrote the store. It then shows no record, and takes none. */
bool rw_journal_is_newer(const rw_journal *journal);

/* Lets the next record begin an empty store in place of a newer one. */
void rw_journal_give_up(rw_journal *journal);

/* Leaves a sector other than the current one to an update. For a `trial` it is reserved, and so is
 * the current one if it is of an older version: a rollback goes back to both. */
void rw_journal_lend(rw_journal *journal, uint32_t sector, bool trial);
/* Erases the spare sector, and lends that. Returns false if the erase fails. */
bool rw_journal_lend_erased(rw_journal *journal, uint32_t *sector);
void rw_journal_take_back(rw_journal *journal);

/* The newest record of a type; `bytes` is 0 if there is none. One that has decayed lets no earlier
 * one come back, and is unreadable: a table by its own CRC, and any other as a single byte. */
rw_record rw_journal_latest(const rw_journal *journal, rw_record_type type);

/* Steps through the events and alarms, oldest first. Each starts with its number, and those below
 * `first` are skipped without the cost of their CRC. Start with `*cursor` at 0. */
bool rw_journal_next_logged(const rw_journal *journal, uint32_t first, uint32_t *cursor,
                            rw_record *record);

/* After a failure of the flash it tries again, in each other sector. */
int rw_journal_append(rw_journal *journal, rw_record_type type, const void *data, uint32_t bytes);

/* The same in steps. Every piece but the last is a multiple of 4 bytes. */
int rw_journal_begin(rw_journal *journal, rw_record_type type, uint32_t bytes, rw_draft *draft);
int rw_journal_write(rw_journal *journal, rw_draft *draft, const void *data, uint32_t bytes);
/* What has been written, to be checked before the commit; NULL if the draft has lost its place. */
const uint8_t *rw_journal_draft_data(const rw_journal *journal, const rw_draft *draft);
int rw_journal_commit(rw_journal *journal, const rw_draft *draft);

#ifdef __cplusplus
}
#endif

#endif
