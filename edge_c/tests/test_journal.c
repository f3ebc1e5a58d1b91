/* The flash journal through power cuts and torn writes. */
#include <string.h>

#include "check.h"
#include "rotorwatch/crc32.h"
#include "support/node_bench.h"

/* Small sectors, so that a short history opens many of them. */
enum { SECTOR_BYTES = 8192, LARGEST = 4600, TEARS = 8 };

static _Alignas(4) uint8_t flash[RW_MEMORY_SECTORS * SECTOR_BYTES];
static rw_memory_board memory;
static rw_journal journal;

static void power_up(void) {
    rw_memory_board_init(&memory, flash, SECTOR_BYTES);
    rw_journal_mount(&journal, &memory.board);
}

static void start_blank(void) {
    memset(flash, 0xFF, sizeof flash);
    power_up();
}

/* Version n of a record. Some are over half a sector, and most end inside a word. */
static uint32_t version(uint32_t n, uint8_t *out) {
    const uint32_t size = n == 0 ? 0 : 1 + (n * 1237 % LARGEST);
    for (uint32_t i = 0, random = n; i < size; i++) {
        out[i] = (uint8_t)bench_random(&random);
    }
    return size;
}

static int put(rw_record_type type, uint32_t n) {
    uint8_t data[LARGEST];
    return rw_journal_append(&journal, type, data, version(n, data));
}

static bool holds(rw_record_type type, uint32_t n) {
    uint8_t data[LARGEST];
    const rw_record record = rw_journal_latest(&journal, type);
    return record.bytes == version(n, data) && (n == 0 || !memcmp(record.data, data, record.bytes));
}

static int log_number(rw_record_type type, uint32_t number) {
    return rw_journal_append(&journal, type, &number, sizeof number);
}

/* Checks that the log is in order, and returns how many entries of a type it has. */
static uint32_t logged(rw_record_type type) {
    uint32_t count = 0;
    uint32_t last = 0;
    rw_record record;
    for (uint32_t cursor = 0; rw_journal_next_logged(&journal, 0, &cursor, &record);) {
        CHECK(*(const uint32_t *)record.data > last);
        last = *(const uint32_t *)record.data;
        count += record.type == type;
    }
    return count;
}

static void a_cut_at_any_operation_leaves_the_old_record_or_the_new(void) {
    static uint8_t before[sizeof flash];
    start_blank();
    CHECK(put(RW_RECORD_BASELINE, 4) == RW_OK);
    uint32_t cuts = 0;
    for (uint32_t n = 1; n <= 16; n++) {
        CHECK(log_number(RW_RECORD_ALARM, n) == RW_OK);
        memcpy(before, flash, sizeof flash);
        for (uint32_t trial = 0;; trial++, cuts++) {
            memcpy(flash, before, sizeof flash);
            power_up();
            memory.cut_at = 1 + (trial / TEARS);
            memory.tear_seed = trial;
            if (put(RW_RECORD_CLASSIFIER, n) == RW_OK) {
                break;
            }
            /* The power also fails during the second attempt, and not during the third. */
            for (int attempt = 2; attempt <= 3; attempt++) {
                power_up();
                CHECK(holds(RW_RECORD_CLASSIFIER, n - 1) || holds(RW_RECORD_CLASSIFIER, n));
                CHECK(holds(RW_RECORD_BASELINE, 4) && logged(RW_RECORD_ALARM) == n);
                memory.cut_at = attempt == 2 ? 1 + (trial % 5) : 0;
                memory.tear_seed = trial / 5;
                CHECK(put(RW_RECORD_CLASSIFIER, n) == RW_OK || attempt == 2);
            }
            power_up();
            CHECK(holds(RW_RECORD_CLASSIFIER, n) && holds(RW_RECORD_BASELINE, 4));
        }
        power_up();
        CHECK(holds(RW_RECORD_CLASSIFIER, n));
    }
    CHECK(journal.generation > RW_MEMORY_SECTORS && cuts > 1000);
}

static void a_cut_while_an_entry_opens_a_sector_keeps_the_log(void) {
    static uint8_t before[sizeof flash];
    start_blank();
    uint32_t number = 1;
    for (CHECK(log_number(RW_RECORD_ALARM, 1) == RW_OK); journal.generation < 2;) {
        memcpy(before, flash, sizeof flash);
        CHECK(log_number(RW_RECORD_EVENT, ++number) == RW_OK);
    }
    for (uint32_t trial = 0; trial == 0 || journal.generation < 2; trial++) {
        memcpy(flash, before, sizeof flash);
        power_up();
        memory.cut_at = 1 + trial;
        memory.tear_seed = 2 + (trial % 2);
        (void)log_number(RW_RECORD_EVENT, number);
        power_up();
        CHECK(logged(RW_RECORD_ALARM) == 1 && logged(RW_RECORD_EVENT) >= RW_JOURNAL_LOG_KEPT);
    }
}

static void a_flood_of_events_pushes_out_no_alarm_and_wears_evenly(void) {
    start_blank();
    for (uint32_t number = 1; number <= 5000; number++) {
        CHECK(log_number(number % 500 == 1 ? RW_RECORD_ALARM : RW_RECORD_EVENT, number) == RW_OK);
    }
    CHECK(logged(RW_RECORD_ALARM) == 10);
    CHECK(logged(RW_RECORD_EVENT) >= RW_JOURNAL_LOG_KEPT && logged(RW_RECORD_EVENT) < 512);
    CHECK(journal.generation > 10 && journal.sector == (journal.generation - 1) % 3);
}

static void entries_logged_during_a_draft_survive_its_commit(void) {
    for (uint32_t old = 1; old <= 3; old += 2) { /* the draft fits beside one, and not the other */
        start_blank();
        CHECK(put(RW_RECORD_CLASSIFIER, old) == RW_OK);
        uint8_t data[LARGEST];
        const uint32_t size = version(11, data);
        rw_draft draft;
        CHECK(put(RW_RECORD_SETTINGS, 4) == RW_OK);
        CHECK(rw_journal_begin(&journal, RW_RECORD_CLASSIFIER, size, &draft) == RW_OK);
        CHECK(draft.opens_sector == (old == 3));
        CHECK(log_number(RW_RECORD_ALARM, 1) == RW_OK);
        CHECK(rw_journal_write(&journal, &draft, data, size) == RW_OK);
        CHECK(holds(RW_RECORD_CLASSIFIER, old) && rw_journal_commit(&journal, &draft) == RW_OK);
        power_up();
        CHECK(holds(RW_RECORD_CLASSIFIER, 11) && logged(RW_RECORD_ALARM) == 1);
    }
}

static void a_draft_that_was_overtaken_is_refused(void) {
    start_blank();
    CHECK(put(RW_RECORD_SETTINGS, 4) == RW_OK);
    rw_draft draft;
    CHECK(rw_journal_begin(&journal, RW_RECORD_BASELINE, 0, &draft) == RW_OK);
    CHECK(put(RW_RECORD_BASELINE, 1) == RW_OK);
    CHECK(rw_journal_commit(&journal, &draft) == RW_ERR_STATE && holds(RW_RECORD_BASELINE, 1));
}

static void what_cannot_fit_is_refused_and_nothing_is_lost(void) {
    start_blank();
    CHECK(put(RW_RECORD_BASELINE, 11) == RW_OK);
    CHECK(put(RW_RECORD_CLASSIFIER, 11) == RW_ERR_TABLE_TOO_LARGE);
    CHECK(holds(RW_RECORD_BASELINE, 11) && memory.erases == 0);
}

static void flash_full_of_anything_becomes_an_empty_store(void) {
    for (uint32_t seed = 0; seed < 50; seed++) {
        start_blank();
        CHECK(put(RW_RECORD_BASELINE, 1) == RW_OK);
        /* Every other time, the sector's header is spared. */
        for (uint32_t i = 16 * (seed % 2), random = seed; i < sizeof flash; i++) {
            flash[i] = (uint8_t)bench_random(&random);
        }
        power_up();
        CHECK(holds(RW_RECORD_BASELINE, 0) && put(RW_RECORD_BASELINE, 2) == RW_OK);
        power_up();
        CHECK(holds(RW_RECORD_BASELINE, 2));
    }
}

static void a_worn_sector_is_passed_over_whenever_it_fails(void) {
    for (uint32_t worn = 0; worn < RW_MEMORY_SECTORS; worn++) {
        for (uint32_t from = 1; from <= 8; from++) {
            start_blank();
            for (uint32_t n = 1; n <= 24; n++) {
                memory.worn_sectors = n >= from ? 1U << worn : 0;
                CHECK(put(RW_RECORD_CLASSIFIER, n) == RW_OK);
                CHECK(log_number(RW_RECORD_ALARM, n) == RW_OK);
                power_up();
                CHECK(holds(RW_RECORD_CLASSIFIER, n) && logged(RW_RECORD_ALARM) == n);
            }
        }
    }
}

static void with_every_sector_worn_nothing_stored_is_lost(void) {
    start_blank();
    CHECK(put(RW_RECORD_BASELINE, 1) == RW_OK);
    memory.worn_sectors = UINT32_MAX;
    CHECK(put(RW_RECORD_BASELINE, 2) == RW_ERR_IO && journal.errors > 0);
    power_up();
    CHECK(holds(RW_RECORD_BASELINE, 1));
}

static void no_flipped_bit_brings_an_earlier_record_back_or_harms_another(void) {
    static const rw_record_type types[] = {RW_RECORD_SETTINGS, RW_RECORD_CHECKPOINT,
                                           RW_RECORD_LINE};
    static uint8_t before[sizeof flash];
    uint32_t words[] = {0, UINT32_MAX, UINT32_MAX, UINT32_MAX}; /* which look like free space */
    start_blank();
    while (journal.generation < 2 || words[0] % 8 != 0) {
        words[0]++;
        for (uint32_t i = 0; i < 3; i++) {
            CHECK(rw_journal_append(&journal, types[i], words, sizeof words) == RW_OK);
        }
    }
    memcpy(before, flash, sizeof flash);
    const rw_journal whole = journal;
    uint32_t unreadable = 0;
    for (uint32_t bit = 8 * whole.sector * SECTOR_BYTES; bit < 8 * whole.head; bit++) {
        memcpy(flash, before, sizeof flash);
        flash[bit / 8] ^= (uint8_t)(1U << (bit % 8));
        for (int moved = 0; moved < 2; moved++) {
            power_up();
            for (uint32_t i = 0; i < 3; i++) {
                const bool hit = (bit / 8) - (whole.latest[types[i]] + 8) < sizeof words;
                const rw_record record = rw_journal_latest(&journal, types[i]);
                CHECK(record.bytes == (hit ? 1 : sizeof words));
                CHECK(hit || !memcmp(record.data, words, sizeof words));
                unreadable += hit;
            }
            while (journal.generation == whole.generation) {
                CHECK(put(RW_RECORD_CLASSIFIER, 3) == RW_OK);
            }
        }
    }
    CHECK(unreadable == 2 * 3 * 8 * sizeof words);
}

/* The header of the current sector, as firmware of another version would have written it. */
static void set_version(uint32_t number) {
    uint32_t *header = (uint32_t *)(flash + (journal.sector * SECTOR_BYTES));
    header[1] = number;
    header[3] = rw_crc32(0, (const uint8_t *)header, 12);
    power_up();
}

static void a_cut_at_any_operation_of_the_migration_loses_nothing(void) {
    enum { ENTRIES = RW_JOURNAL_LOG_KEPT + 50 };
    static uint8_t before[sizeof flash];
    start_blank();
    CHECK(put(RW_RECORD_BASELINE, 1) == RW_OK && put(RW_RECORD_CHECKPOINT, 4) == RW_OK);
    for (uint32_t number = 1; number <= ENTRIES; number++) {
        CHECK(log_number(RW_RECORD_ALARM, number) == RW_OK);
    }
    set_version(1);
    memcpy(before, flash, sizeof flash);
    bool cut = true;
    uint32_t trial = 0;
    for (; cut; trial++) {
        memcpy(flash, before, sizeof flash);
        power_up();
        memory.cut_at = 1 + (trial / 4);
        memory.tear_seed = trial;
        cut = log_number(RW_RECORD_EVENT, 1000) != RW_OK;
        CHECK(!memcmp(flash, before, SECTOR_BYTES)); /* nothing of version 2 in the old sector */
        power_up();
        CHECK(log_number(RW_RECORD_EVENT, 1001) == RW_OK);
        power_up();
        CHECK(journal.version == 2 && logged(RW_RECORD_ALARM) == ENTRIES);
        CHECK(holds(RW_RECORD_BASELINE, 1) && holds(RW_RECORD_CHECKPOINT, 4));
    }
    CHECK(trial > 4 * ENTRIES);
}

static void a_full_store_of_version_1_migrates_with_its_newest_entries(void) {
    start_blank();
    uint32_t number = 0;
    while (number == 0 || journal.head < SECTOR_BYTES) {
        CHECK(log_number(RW_RECORD_EVENT, ++number) == RW_OK);
    }
    set_version(1);
    CHECK(log_number(RW_RECORD_EVENT, ++number) == RW_OK);
    CHECK(journal.version == 2 && logged(RW_RECORD_EVENT) == RW_JOURNAL_LOG_KEPT + 1);
}

static void a_newer_store_takes_no_record_until_it_is_given_up(void) {
    start_blank();
    CHECK(put(RW_RECORD_BASELINE, 1) == RW_OK);
    set_version(3);
    CHECK(put(RW_RECORD_SETTINGS, 4) == RW_REFUSAL_NEWER_STORE && memory.flash_operations == 0);
    rw_journal_give_up(&journal);
    CHECK(put(RW_RECORD_SETTINGS, 4) == RW_OK);
    power_up();
    CHECK(holds(RW_RECORD_SETTINGS, 4) && holds(RW_RECORD_BASELINE, 0));
}

/* As later firmware would: written as a known type, then given another. */
static void put_unknown(uint32_t type, uint32_t n) {
    CHECK(put(RW_RECORD_TALLY, n) == RW_OK);
    const uint32_t bytes = rw_journal_latest(&journal, RW_RECORD_TALLY).bytes;
    uint32_t *words = (uint32_t *)(flash + journal.latest[RW_RECORD_TALLY]);
    words[0] = type << 24U | bytes;
    words[1] = ~words[0];
    words[2 + ((bytes + 3) / 4)] = rw_crc32(0, (const uint8_t *)words, 8 + bytes) & 0x7FFFFFFFU;
    power_up();
}

static bool sector_has(uint32_t n) {
    uint8_t data[LARGEST];
    const uint32_t size = version(n, data);
    bool found = false;
    for (uint32_t at = 0; at + size <= SECTOR_BYTES; at += 4) {
        found = found || !memcmp(flash + (journal.sector * SECTOR_BYTES) + at, data, size);
    }
    return found;
}

static void the_newest_record_of_each_unknown_type_moves_with_the_rest(void) {
    start_blank();
    put_unknown(200, 4);
    put_unknown(200, 8);
    put_unknown(RW_RECORD_TYPES, 12);
    for (uint32_t number = 1; journal.generation < 5; number++) {
        CHECK(log_number(RW_RECORD_EVENT, number) == RW_OK);
    }
    CHECK(sector_has(8) && sector_has(12) && !sector_has(4));
}

int main(void) {
    a_cut_at_any_operation_of_the_migration_loses_nothing();
    a_full_store_of_version_1_migrates_with_its_newest_entries();
    a_newer_store_takes_no_record_until_it_is_given_up();
    the_newest_record_of_each_unknown_type_moves_with_the_rest();
    a_cut_at_any_operation_leaves_the_old_record_or_the_new();
    a_cut_while_an_entry_opens_a_sector_keeps_the_log();
    a_flood_of_events_pushes_out_no_alarm_and_wears_evenly();
    entries_logged_during_a_draft_survive_its_commit();
    a_draft_that_was_overtaken_is_refused();
    what_cannot_fit_is_refused_and_nothing_is_lost();
    flash_full_of_anything_becomes_an_empty_store();
    a_worn_sector_is_passed_over_whenever_it_fails();
    with_every_sector_worn_nothing_stored_is_lost();
    no_flipped_bit_brings_an_earlier_record_back_or_harms_another();
    return 0;
}
