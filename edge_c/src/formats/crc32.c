/* The CRC-32 of tables, frames and records. */
#include "rotorwatch/crc32.h"

#include "numeric.h"

/* The remainders of the 16 nibbles under the reflected polynomial 0xEDB88320, and of the same
 * nibbles in a byte's low half. A CRC is linear, so two small tables do the work of one of 1 KB. */
#define CRC32_STEP(c) (((c) >> 1U) ^ (((c) & 1U) * 0xEDB88320U))
#define CRC32_NIBBLE(c) CRC32_STEP(CRC32_STEP(CRC32_STEP(CRC32_STEP(c))))
#define BYTE(c) CRC32_NIBBLE(CRC32_NIBBLE(c))
#define SIXTEEN(f)                                                                                 \
    {f(0U), f(1U), f(2U),  f(3U),  f(4U),  f(5U),  f(6U),  f(7U),                                  \
     f(8U), f(9U), f(10U), f(11U), f(12U), f(13U), f(14U), f(15U)}

static const uint32_t HIGH_NIBBLE[16] = SIXTEEN(CRC32_NIBBLE);
static const uint32_t LOW_NIBBLE[16] = SIXTEEN(BYTE);

uint32_t rw_crc32(uint32_t crc, const void *bytes, size_t size) {
    const uint8_t *data = bytes;
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        for (int bit = 0; RW_PLAIN_KERNELS && bit < 8; bit++) {
            crc = CRC32_STEP(crc);
        }
        if (!RW_PLAIN_KERNELS) {
            crc = (crc >> 8U) ^ LOW_NIBBLE[crc & 15U] ^ HIGH_NIBBLE[(crc >> 4U) & 15U];
        }
    }
    return ~crc;
}
