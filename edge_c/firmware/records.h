/* The journal's bytes in flash, and what a power cut or a decayed cell makes of them.
 *
 * A torn write leaves at 1 some bits that should be 0. So it cannot make a word and its inverse,
 * nor put a 0 in a CRC where a 1 belongs, and that tells it from decay. One bit that flips in a
 * header or a CRC does no harm. docs/reference/store.md gives the bytes. */
#ifndef RW_RECORDS_H
#define RW_RECORDS_H

#include "board.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { RW_SECTOR_MAGIC = 0x534A5752 }; /* "RWJS" */

#define RW_RECORD_LENGTH_BITS 24U

typedef struct {
    uint32_t magic;
    uint32_t version;
    uint32_t generation;
    uint32_t crc;
} rw_sector_header;

typedef struct {
    uint32_t tag; /* the type, above the payload's length */
    uint32_t inverse;
} rw_record_header;

/* A view of flash. It is good until the journal's `generation` changes. */
typedef struct {
    const uint8_t *data; /* aligned to 4 bytes */
    uint32_t bytes;
    uint32_t type;
} rw_record;

typedef enum { RW_UNCOMMITTED, RW_COMMITTED, RW_DECAYED } rw_record_state;

/* Of a record with so long a payload. */
static inline uint32_t rw_record_footprint(uint32_t bytes) {
    return (uint32_t)(sizeof(rw_record_header) + ((bytes + 3U) & ~3U) + sizeof(uint32_t));
}

uint32_t rw_sector_header_crc(const rw_sector_header *header);
/* Returns false if the sector has no sound one. */
bool rw_sector_header_read(const rw_board *board, uint32_t sector, rw_sector_header *header);

/* Offsets count from the start of the store. */
uint32_t rw_store_word(const rw_board *board, uint32_t offset);
bool rw_store_is_erased(const rw_board *board, uint32_t from, uint32_t to);

/* Moves `*cursor` past the next record before `end`, in whatever state, and returns that record's
 * offset. Returns 0 at the free space, with `*cursor` at its start. */
uint32_t rw_record_step(const rw_board *board, uint32_t *cursor, uint32_t end);

/* These take the offset of a record that has been stepped over, or begun. */
rw_record rw_record_at(const rw_board *board, uint32_t offset);
uint32_t rw_record_crc(const rw_board *board, uint32_t offset);
rw_record_state rw_record_state_at(const rw_board *board, uint32_t offset);

#ifdef __cplusplus
}
#endif

#endif
