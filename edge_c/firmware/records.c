/* Reads the journal's headers and records, and checks them. */
#include "records.h"

#include "numeric.h"
#include "rotorwatch/crc32.h"

enum { WORD = 4, WORD_BITS = 32 };

static bool within_a_bit(uint32_t a, uint32_t b) {
    const uint32_t flipped = a ^ b;
    return (flipped & (flipped - 1)) == 0;
}

uint32_t rw_store_word(const rw_board *board, uint32_t offset) {
    uint32_t word = 0;
    __builtin_memcpy(&word, board->flash + offset, WORD);
    return word;
}

bool rw_store_is_erased(const rw_board *board, uint32_t from, uint32_t to) {
    while (from < to && rw_store_word(board, from) == UINT32_MAX) {
        from += WORD;
    }
    return from >= to;
}

uint32_t rw_sector_header_crc(const rw_sector_header *header) {
    return rw_crc32(0, header, sizeof *header - WORD);
}

bool rw_sector_header_read(const rw_board *board, uint32_t sector, rw_sector_header *header) {
    rw_copy(header, board->flash + ((size_t)sector * board->sector_bytes), sizeof *header);
    if (!within_a_bit(header->magic, RW_SECTOR_MAGIC)) {
        return false;
    }
    header->magic = RW_SECTOR_MAGIC;
    bool sound = within_a_bit(header->crc, rw_sector_header_crc(header));
    for (uint32_t bit = 0; !sound && bit < 2 * WORD_BITS; bit++) {
        uint32_t *word = bit < WORD_BITS ? &header->version : &header->generation;
        *word ^= 1U << (bit % WORD_BITS);
        sound = header->crc == rw_sector_header_crc(header);
        *word ^= (uint32_t)!sound << (bit % WORD_BITS);
    }
    return sound;
}

static uint32_t length_in(uint32_t tag) {
    return tag & ((1U << RW_RECORD_LENGTH_BITS) - 1);
}

static uint32_t crc_with(const rw_board *board, uint32_t offset, uint32_t tag) {
    const rw_record_header header = {tag, ~tag};
    const uint32_t so_far = rw_crc32(0, &header, sizeof header);
    /* Without its top bit, so that it never equals the erased word of an uncommitted record. */
    return rw_crc32(so_far, board->flash + offset + sizeof header, length_in(tag)) & 0x7FFFFFFFU;
}

static rw_record_state state_with(const rw_board *board, uint32_t offset, uint32_t tag) {
    const uint32_t size = rw_record_footprint(length_in(tag));
    if (size > board->sector_bytes - (offset % board->sector_bytes)) {
        return RW_UNCOMMITTED;
    }
    const uint32_t crc = crc_with(board, offset, tag);
    const uint32_t stored = rw_store_word(board, offset + size - WORD);
    if (within_a_bit(stored, crc)) {
        return RW_COMMITTED;
    }
    return (stored & crc) == crc ? RW_UNCOMMITTED : RW_DECAYED;
}

/* Where the header's two words disagree, the CRC shows which is right. */
static uint32_t tag_at(const rw_board *board, uint32_t offset) {
    const uint32_t first = rw_store_word(board, offset);
    const uint32_t second = ~rw_store_word(board, offset + WORD);
    return first == second || state_with(board, offset, second) != RW_COMMITTED ? first : second;
}

rw_record rw_record_at(const rw_board *board, uint32_t offset) {
    const uint32_t tag = tag_at(board, offset);
    return (rw_record){.data = board->flash + offset + sizeof(rw_record_header),
                       .bytes = length_in(tag),
                       .type = tag >> RW_RECORD_LENGTH_BITS};
}

uint32_t rw_record_crc(const rw_board *board, uint32_t offset) {
    return crc_with(board, offset, tag_at(board, offset));
}

rw_record_state rw_record_state_at(const rw_board *board, uint32_t offset) {
    return state_with(board, offset, tag_at(board, offset));
}

uint32_t rw_record_step(const rw_board *board, uint32_t *cursor, uint32_t end) {
    while (end - *cursor >= rw_record_footprint(0)) {
        const uint32_t offset = *cursor;
        uint32_t tag = rw_store_word(board, offset);
        const uint32_t inverse = rw_store_word(board, offset + WORD);
        if ((tag & inverse) == UINT32_MAX) {
            break;
        }
        bool sound = rw_record_footprint(length_in(tag)) <= end - offset;
        if (tag != ~inverse) {
            tag = tag_at(board, offset);
            sound = state_with(board, offset, tag) == RW_COMMITTED;
        }
        if (sound) {
            *cursor += rw_record_footprint(length_in(tag));
            return offset;
        }
        *cursor += sizeof(rw_record_header); /* a torn header: no payload was written after it */
    }
    return 0;
}
