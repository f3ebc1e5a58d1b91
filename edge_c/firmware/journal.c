/* Reads and appends the store's records, and moves them from sector to sector. */
#include "journal.h"

#include "nor.h"
#include "numeric.h"

enum { WORD = 4 };

static bool is_log(uint32_t type) {
    return type == RW_RECORD_EVENT || type == RW_RECORD_ALARM;
}

static uint32_t sector_start(const rw_journal *journal, uint32_t sector) {
    return sector * journal->board->sector_bytes;
}

static uint32_t first_record(const rw_journal *journal, uint32_t sector) {
    return sector_start(journal, sector) + (uint32_t)sizeof(rw_sector_header);
}

/* It is not, only if every other sector is reserved. */
static bool spare_is_free(const rw_journal *journal) {
    return journal->spare != journal->sector &&
           ((journal->lent | journal->reserved) >> journal->spare & 1U) == 0;
}

/* Makes the next sector in turn the spare one, which takes the place of any draft in the last. */
static void turn_spare(rw_journal *journal) {
    uint32_t left = journal->board->sector_count;
    do {
        journal->spare = (journal->spare + 1) % journal->board->sector_count;
    } while (!spare_is_free(journal) && --left > 0);
    journal->epoch++;
}

/* ---- Reading ---- */

static rw_record record_at(const rw_journal *journal, uint32_t offset) {
    return rw_record_at(journal->board, offset);
}

static bool is_committed(const rw_journal *journal, uint32_t offset) {
    return rw_record_state_at(journal->board, offset) == RW_COMMITTED;
}

static uint32_t step(const rw_journal *journal, uint32_t *cursor) {
    return rw_record_step(journal->board, cursor, sector_start(journal, journal->sector + 1));
}

static void index_record(rw_journal *journal, uint32_t type, uint32_t offset, bool decayed) {
    journal->latest[type] = offset;
    journal->count[type]++;
    journal->decayed[type] = decayed;
}

static void index_records(rw_journal *journal) {
    rw_zero(journal->latest, sizeof journal->latest);
    rw_zero(journal->count, sizeof journal->count);
    journal->head = first_record(journal, journal->sector);
    for (uint32_t offset = 0; (offset = step(journal, &journal->head)) != 0;) {
        const uint32_t type = record_at(journal, offset).type;
        const rw_record_state state = rw_record_state_at(journal->board, offset);
        if (type < RW_RECORD_TYPES &&
            (state == RW_COMMITTED || (state == RW_DECAYED && !is_log(type)))) {
            index_record(journal, type, offset, state == RW_DECAYED);
        }
    }
}

rw_journal_sector rw_journal_sector_at(const rw_board *board, uint32_t sector) {
    rw_sector_header header;
    return rw_sector_header_read(board, sector, &header)
               ? (rw_journal_sector){sector, header.version, header.generation}
               : (rw_journal_sector){.sector = sector};
}

rw_journal_sector rw_journal_find(const rw_board *board) {
    rw_journal_sector current = {.sector = board->sector_count - 1};
    for (uint32_t sector = 0; sector < board->sector_count; sector++) {
        const rw_journal_sector found = rw_journal_sector_at(board, sector);
        if (found.generation > current.generation) {
            current = found;
        }
    }
    return current;
}

void rw_journal_mount(rw_journal *journal, const rw_board *board) {
    /* With no usable sector, a full one stands in, so that the first record opens the next. */
    const rw_journal_sector current = rw_journal_find(board);
    *journal = (rw_journal){.board = board,
                            .sector = current.sector,
                            .version = current.version,
                            .spare = current.sector,
                            .generation = current.generation};
    turn_spare(journal);
    if (journal->version != 0 && !rw_journal_is_newer(journal)) {
        index_records(journal);
    }
    if (journal->version != RW_JOURNAL_VERSION) {
        journal->head = sector_start(journal, journal->sector + 1);
    }
}

bool rw_journal_is_newer(const rw_journal *journal) {
    return journal->version > RW_JOURNAL_VERSION;
}

void rw_journal_give_up(rw_journal *journal) {
    journal->version = 0;
}

rw_record rw_journal_latest(const rw_journal *journal, rw_record_type type) {
    if (journal->latest[type] == 0) {
        return (rw_record){.type = type};
    }
    rw_record record = record_at(journal, journal->latest[type]);
    if (journal->decayed[type] && type > RW_RECORD_BASELINE) {
        record.bytes = 1;
    }
    return record;
}

bool rw_journal_next_logged(const rw_journal *journal, uint32_t first, uint32_t *cursor,
                            rw_record *record) {
    if (journal->count[RW_RECORD_EVENT] + journal->count[RW_RECORD_ALARM] == 0) {
        return false;
    }
    if (*cursor == 0) {
        *cursor = first_record(journal, journal->sector);
    }
    for (uint32_t offset = 0; (offset = step(journal, cursor)) != 0;) {
        *record = record_at(journal, offset);
        if (is_log(record->type) &&
            rw_store_word(journal->board, offset + sizeof(rw_record_header)) >= first &&
            is_committed(journal, offset)) {
            return true;
        }
    }
    return false;
}

/* ---- Writing ---- */

/* After a failure at `offset`, the next record opens another sector. The current one takes no more
 * even if it was the spare that failed, since that may have been left with a sound header. */
static void note_failure(rw_journal *journal, uint32_t offset) {
    journal->head = sector_start(journal, journal->sector + 1);
    journal->errors++;
    if (offset / journal->board->sector_bytes == journal->spare) {
        journal->lent = 0; /* an alarm matters more than an update */
        turn_spare(journal);
    }
}

/* Programs whole words and reads them back. */
static bool program(rw_journal *journal, uint32_t offset, const void *data, uint32_t bytes) {
    const bool sound = rw_store_is_erased(journal->board, offset, offset + bytes) &&
                       rw_nor_store(journal->board, offset, data, bytes);
    if (!sound) {
        note_failure(journal, offset);
    }
    return sound;
}

static bool erase_spare(rw_journal *journal) {
    const rw_board *board = journal->board;
    const uint32_t sector = journal->spare;
    journal->epoch++;
    /* A torn erase can read as blank and yet hold data badly, so only a new chip is spared. */
    if (journal->generation == 0 &&
        rw_store_is_erased(journal->board, sector_start(journal, sector),
                           sector_start(journal, sector + 1))) {
        return true;
    }
    board->feed_watchdog(board->context);
    const bool erased = board->flash_erase(board->context, sector);
    if (!erased) {
        note_failure(journal, sector_start(journal, sector));
    }
    return erased;
}

void rw_journal_lend(rw_journal *journal, uint32_t sector, bool trial) {
    const bool migrates = journal->version != 0 && journal->version < RW_JOURNAL_VERSION;
    if (trial) {
        journal->reserved = (1U << sector) | ((uint32_t)migrates << journal->sector);
    } else {
        journal->lent = 1U << sector;
    }
    if (!spare_is_free(journal)) {
        turn_spare(journal);
    }
}

bool rw_journal_lend_erased(rw_journal *journal, uint32_t *sector) {
    *sector = journal->spare;
    const bool erased = spare_is_free(journal) && erase_spare(journal);
    if (erased) {
        rw_journal_lend(journal, *sector, false);
    }
    return erased;
}

void rw_journal_take_back(rw_journal *journal) {
    const bool had_spare = spare_is_free(journal);
    journal->lent = journal->reserved = 0;
    if (!had_spare) {
        turn_spare(journal);
    }
}

/* For a type that has no place in `latest`. */
static bool is_newest_of_its_type(const rw_journal *journal, uint32_t offset) {
    const rw_record record = record_at(journal, offset);
    uint32_t cursor = offset + rw_record_footprint(record.bytes);
    for (uint32_t later = 0; (later = step(journal, &cursor)) != 0;) {
        if (record_at(journal, later).type == record.type && is_committed(journal, later)) {
            return false;
        }
    }
    return true;
}

/* Goes through the records that outlive the current sector once `draft` is committed, moving `*to`
 * past each and, with `copy`, copying it there. */
static bool carry_over(rw_journal *journal, const rw_draft *draft, uint32_t *to, bool copy) {
    if (journal->version == 0) {
        return true;
    }
    uint32_t left[RW_RECORD_TYPES];
    rw_copy(left, journal->count, sizeof left);
    uint32_t cursor = first_record(journal, journal->sector);
    for (uint32_t offset = 0; (offset = step(journal, &cursor)) != 0;) {
        const rw_record record = record_at(journal, offset);
        bool wanted = record.type != draft->type;
        if (is_log(record.type)) {
            wanted = is_committed(journal, offset) && left[record.type]-- <= draft->log_kept;
        } else if (record.type < RW_RECORD_TYPES) {
            wanted = wanted && offset == journal->latest[record.type];
        } else {
            wanted =
                wanted && is_committed(journal, offset) && is_newest_of_its_type(journal, offset);
        }
        if (wanted) {
            const uint32_t size = rw_record_footprint(record.bytes);
            if (copy && !program(journal, *to, journal->board->flash + offset, size)) {
                return false;
            }
            *to += size;
        }
    }
    return true;
}

static uint32_t end_in_spare(rw_journal *journal, const rw_draft *draft) {
    uint32_t end = first_record(journal, journal->spare) + rw_record_footprint(draft->bytes);
    carry_over(journal, draft, &end, false);
    return end;
}

/* Places a draft in the spare sector, after room for the records that will be carried over. The old
 * record of its type is not among them, so a table may take up more than half a sector. */
static int place_in_spare(rw_journal *journal, rw_draft *draft) {
    const uint32_t sector = journal->spare;
    /* A change of version is no reason to shorten the logs. */
    draft->log_kept = UINT32_MAX;
    if (journal->version == RW_JOURNAL_VERSION ||
        end_in_spare(journal, draft) > sector_start(journal, sector + 1)) {
        draft->log_kept = RW_JOURNAL_LOG_KEPT;
    }
    const uint32_t end = end_in_spare(journal, draft);
    if (end > sector_start(journal, sector + 1) || !spare_is_free(journal)) {
        return RW_ERR_TABLE_TOO_LARGE;
    }
    if (!erase_spare(journal)) {
        return RW_ERR_IO;
    }
    draft->opens_sector = true;
    /* A log entry must follow the older ones, and is committed at once. Any other draft goes first,
     * since more may be appended to the current sector before its commit. */
    draft->offset = is_log(draft->type) ? end - rw_record_footprint(draft->bytes)
                                        : first_record(journal, sector);
    return RW_OK;
}

int rw_journal_begin(rw_journal *journal, rw_record_type type, uint32_t bytes, rw_draft *draft) {
    if (rw_journal_is_newer(journal)) {
        return RW_REFUSAL_NEWER_STORE;
    }
    if (bytes >= journal->board->sector_bytes) {
        return RW_ERR_TABLE_TOO_LARGE;
    }
    *draft = (rw_draft){.type = type, .offset = journal->head, .bytes = bytes};
    const uint32_t end = journal->head + rw_record_footprint(bytes);
    if (end <= sector_start(journal, journal->sector + 1) &&
        rw_store_is_erased(journal->board, journal->head, end)) {
        journal->head = end;
    } else {
        const int status = place_in_spare(journal, draft);
        if (status != RW_OK) {
            return status;
        }
    }
    draft->epoch = journal->epoch;
    const uint32_t tag = ((uint32_t)type << RW_RECORD_LENGTH_BITS) | bytes;
    const rw_record_header header = {.tag = tag, .inverse = ~tag};
    return program(journal, draft->offset, &header, sizeof header) ? RW_OK : RW_ERR_IO;
}

const uint8_t *rw_journal_draft_data(const rw_journal *journal, const rw_draft *draft) {
    /* A later record of the same type would win at the next mount. */
    const bool overtaken = !draft->opens_sector && journal->latest[draft->type] > draft->offset;
    return draft->epoch != journal->epoch || overtaken ? NULL
                                                       : record_at(journal, draft->offset).data;
}

int rw_journal_write(rw_journal *journal, rw_draft *draft, const void *data, uint32_t bytes) {
    if (rw_journal_draft_data(journal, draft) == NULL || draft->written % WORD != 0 ||
        bytes > draft->bytes - draft->written) {
        return RW_ERR_STATE;
    }
    const uint32_t offset = draft->offset + (uint32_t)sizeof(rw_record_header) + draft->written;
    const uint32_t whole = bytes - (bytes % WORD);
    bool sound = program(journal, offset, data, whole);
    if (sound && whole < bytes) {
        uint32_t tail = UINT32_MAX;
        rw_copy(&tail, (const uint8_t *)data + whole, bytes - whole);
        sound = program(journal, offset + whole, &tail, WORD);
    }
    draft->written += sound ? bytes : 0;
    return sound ? RW_OK : RW_ERR_IO;
}

static int open_sector(rw_journal *journal, const rw_draft *draft) {
    const uint32_t sector = journal->spare;
    const uint32_t start = first_record(journal, sector) +
                           (is_log(draft->type) ? 0 : rw_record_footprint(draft->bytes));
    uint32_t end = start;
    carry_over(journal, draft, &end, false);
    if (end > sector_start(journal, sector + 1)) {
        return RW_ERR_TABLE_TOO_LARGE;
    }
    /* A failed attempt uses its generation up, so that no two sound headers have the same. */
    rw_sector_header header = {RW_SECTOR_MAGIC, RW_JOURNAL_VERSION, ++journal->generation, 0};
    header.crc = rw_sector_header_crc(&header);
    end = start;
    if (!carry_over(journal, draft, &end, true) ||
        !program(journal, sector_start(journal, sector), &header, sizeof header)) {
        return RW_ERR_IO;
    }
    journal->sector = sector;
    journal->version = RW_JOURNAL_VERSION;
    turn_spare(journal);
    index_records(journal);
    return RW_OK;
}

int rw_journal_commit(rw_journal *journal, const rw_draft *draft) {
    if (rw_journal_draft_data(journal, draft) == NULL || draft->written != draft->bytes) {
        return RW_ERR_STATE;
    }
    const uint32_t crc = rw_record_crc(journal->board, draft->offset);
    if (!program(journal, draft->offset + rw_record_footprint(draft->bytes) - WORD, &crc, WORD)) {
        return RW_ERR_IO;
    }
    if (draft->opens_sector) {
        return open_sector(journal, draft);
    }
    index_record(journal, draft->type, draft->offset, false);
    return RW_OK;
}

static int append_once(rw_journal *journal, rw_record_type type, const void *data, uint32_t bytes) {
    rw_draft draft;
    int status = rw_journal_begin(journal, type, bytes, &draft);
    if (status == RW_OK && bytes > 0) {
        status = rw_journal_write(journal, &draft, data, bytes);
    }
    return status == RW_OK ? rw_journal_commit(journal, &draft) : status;
}

int rw_journal_append(rw_journal *journal, rw_record_type type, const void *data, uint32_t bytes) {
    int status = RW_ERR_IO;
    for (uint32_t i = 0; status == RW_ERR_IO && i < journal->board->sector_count; i++) {
        status = append_once(journal, type, data, bytes);
    }
    journal->failing = status != RW_OK && status != RW_REFUSAL_NEWER_STORE;
    return status;
}
