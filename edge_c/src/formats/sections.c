/* Opens and writes a table's container of sections. */
#include "rotorwatch/sections.h"

#include "numeric.h"
#include "rotorwatch/crc32.h"
#include "rotorwatch/status.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tables are read in place");

enum { CHECKSUM_BYTES = 4, EMPTY_TABLE_BYTES = sizeof(rw_table_header) + CHECKSUM_BYTES };

static int check_header(const rw_table_header *header, size_t size) {
    if (size >= sizeof header->magic && header->magic != RW_TABLE_MAGIC) {
        return RW_ERR_NOT_A_TABLE;
    }
    if (size < sizeof *header) {
        return RW_ERR_TABLE_TRUNCATED;
    }
    if (header->version > RW_TABLE_VERSION) {
        return RW_ERR_TABLE_VERSION;
    }
    if (header->size > RW_TABLE_MAX_BYTES) {
        return RW_ERR_TABLE_TOO_LARGE;
    }
    if (header->size > size) {
        return RW_ERR_TABLE_TRUNCATED;
    }
    const bool sane =
        header->version > 0 && header->size >= EMPTY_TABLE_BYTES && header->size % 4 == 0;
    return sane ? RW_OK : RW_ERR_TABLE_CONTENT;
}

static int find_payloads(rw_sections *out, rw_reader body) {
    while (body.left > 0) {
        const rw_section_header *section = rw_read(&body, 1, sizeof *section);
        const uint8_t *payload = section != NULL ? rw_read(&body, section->size, 1) : NULL;
        if (payload == NULL) {
            return RW_ERR_TABLE_CONTENT;
        }
        if (section->type == 0 || section->type > RW_LAST_SECTION) {
            if ((section->flags & (unsigned)RW_OPTIONAL_SECTION) == 0) {
                return RW_ERR_TABLE_SECTION;
            }
        } else if (out->payloads[section->type].next != NULL) {
            return RW_ERR_TABLE_CONTENT;
        } else {
            out->payloads[section->type] = (rw_reader){payload, section->size, false};
        }
    }
    return RW_OK;
}

int rw_sections_open(rw_sections *out, const void *bytes, size_t size) {
    if (bytes == NULL || (uintptr_t)bytes % 4 != 0) {
        return RW_ERR_ARGUMENT;
    }
    const rw_table_header *header = bytes;
    const int status = check_header(header, size);
    if (status != RW_OK) {
        return status;
    }
    const uint8_t *start = bytes;
    const size_t checked = header->size - CHECKSUM_BYTES;
    *out = (rw_sections){.size = header->size};
    rw_copy(&out->checksum, start + checked, CHECKSUM_BYTES);
    if (rw_crc32(0, start, checked) != out->checksum) {
        return RW_ERR_TABLE_CHECKSUM;
    }
    return find_payloads(out, (rw_reader){start + sizeof *header, checked - sizeof *header, false});
}

static size_t padding(size_t size) {
    return (4 - size % 4) % 4;
}

RW_INLINE_IN_ONE_FILE size_t rw_sections_size(const rw_section *sections, size_t count) {
    size_t size = EMPTY_TABLE_BYTES;
    for (size_t i = 0; i < count; i++) {
        size += sizeof(rw_section_header) + sections[i].size + padding(sections[i].size);
    }
    return size;
}

typedef struct {
    rw_sink sink;
    void *context;
    uint32_t checksum;
    int status;
} writer;

static void put(writer *to, const void *bytes, size_t size) {
    if (to->status == RW_OK && size > 0) {
        to->status = to->sink(to->context, bytes, size);
        to->checksum = rw_crc32(to->checksum, bytes, size);
    }
}

RW_INLINE_IN_ONE_FILE int rw_sections_write(const rw_section *sections, size_t count, rw_sink sink,
                                            void *context) {
    const size_t size = rw_sections_size(sections, count);
    if (size > RW_TABLE_MAX_BYTES) {
        return RW_ERR_TABLE_TOO_LARGE;
    }
    writer to = {sink, context, 0, RW_OK};
    const rw_table_header header = {RW_TABLE_MAGIC, RW_TABLE_VERSION, (uint32_t)size};
    const uint32_t zeros = 0;
    put(&to, &header, sizeof header);
    for (const rw_section *section = sections; section < sections + count; section++) {
        const uint16_t flags = section->type == RW_SECTION_READING ? RW_OPTIONAL_SECTION : 0;
        const rw_section_header label = {(uint16_t)section->type, flags, section->size};
        put(&to, &label, sizeof label);
        put(&to, section->payload, section->size);
        put(&to, &zeros, padding(section->size));
    }
    const uint32_t checksum = to.checksum;
    put(&to, &checksum, sizeof checksum);
    return to.status;
}

int rw_memory_sink(void *context, const void *bytes, size_t size) {
    uint8_t **next = (uint8_t **)context;
    rw_copy(*next, bytes, size);
    *next += size;
    return RW_OK;
}
