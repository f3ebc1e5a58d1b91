/* The container of a table: a header, typed sections and a CRC-32, all little-endian.
 * docs/reference/table.md gives the bytes. */
#ifndef RW_SECTIONS_H
#define RW_SECTIONS_H

#include <stddef.h>
#include <stdint.h>

#include "rotorwatch/reader.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RW_TABLE_MAGIC = 0x42545752, /* "RWTB" */
    RW_TABLE_VERSION = 1,
    RW_TABLE_MAX_BYTES = 49152,
    RW_OPTIONAL_SECTION = 1 /* a flag: a reader that does not know the type may skip it */
};

typedef enum {
    RW_SECTION_SIGNAL = 1,
    RW_SECTION_MACHINE = 2,
    RW_SECTION_LABELS = 3,
    RW_SECTION_FEATURES = 4,
    RW_SECTION_HOST_FEATURES = 5,
    RW_SECTION_DISCRIMINANT = 6,
    RW_SECTION_KERNEL_PCA = 7,
    RW_SECTION_KLID = 8,
    RW_SECTION_CHMM = 9,
    RW_SECTION_HOST_KLID = 10, /* the training values of a host-only classifier */
    RW_SECTION_BASELINE = 11,
    RW_SECTION_READING = 12, /* JSON for the host: how recordings are read for this table */
    RW_SECTION_TRAIN = 13,
    RW_SECTION_SPEED_RANGE = 14,
    RW_SECTION_SPEED_SPANS = 15,
    RW_SECTION_GUARD = 16,
    RW_SECTION_FIR = 17
} rw_section_type;

enum { RW_LAST_SECTION = RW_SECTION_FIR };

typedef struct {
    uint32_t magic;
    uint32_t version;
    uint32_t size; /* of the whole table, checksum included */
} rw_table_header;

typedef struct {
    uint16_t type;
    uint16_t flags;
    uint32_t size; /* of the payload, without the zeros that pad it to a multiple of 4 */
} rw_section_header;

/* A checked container. It points into the table's bytes. */
typedef struct {
    uint32_t size;
    uint32_t checksum;
    rw_reader payloads[RW_LAST_SECTION + 1]; /* by type; `next` is NULL for one that is absent */
} rw_sections;

/* Checks the container and finds its sections, without looking into them. `bytes` is aligned to 4
 * bytes, and `size` may go past the table's end. Returns RW_OK or an RW_ERR_*TABLE* reason. */
int rw_sections_open(rw_sections *out, const void *bytes, size_t size);

/* One section to be written. */
typedef struct {
    uint32_t type;
    uint32_t size;
    const void *payload;
} rw_section;

/* Takes the next bytes of a table. Returns RW_OK, or a negative status that stops the writing. */
typedef int (*rw_sink)(void *context, const void *bytes, size_t size);

/* The size of the table that holds these sections. */
size_t rw_sections_size(const rw_section *sections, size_t count);

/* Streams that table into `sink`. Returns RW_OK, RW_ERR_TABLE_TOO_LARGE or the sink's error. */
int rw_sections_write(const rw_section *sections, size_t count, rw_sink sink, void *context);

/* A sink that fills memory. `context` is a `uint8_t **`, which it moves on. */
int rw_memory_sink(void *context, const void *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif
