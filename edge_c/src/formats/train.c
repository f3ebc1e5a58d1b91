/* Loads a compiled train, or makes one of a machine that is written the short way. */
#include "rotorwatch/train.h"

#include "numeric.h"
#include "rotorwatch/crc32.h"
#include "rotorwatch/slip.h"
#include "rotorwatch/status.h"

/* The short way's components, as the host names them. */
enum { SHAFT, BEARING };
static const char SHORT_NAMES[] = "shaft\0shaft bearing";

bool rw_speed_range_is_valid(const rw_speed_range *range) {
    return (range->low_hz == 0 && range->high_hz == 0) ||
           (range->low_hz > 0 && rw_within(range->high_hz, range->low_hz, RW_MAX_SHAFT_HZ));
}

/* The bytes of the character at `text`, or 0 if it is a control character or not UTF-8. It reads no
 * further than a zero byte. */
RW_CALLED_IF_PLAIN size_t character_bytes(const uint8_t *text) {
    static const uint32_t lowest[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    if (text[0] < 0x80) {
        return text[0] >= lowest[1] && text[0] != 0x7F;
    }
    const size_t bytes = 2U + (text[0] >= 0xE0) + (text[0] >= 0xF0);
    uint32_t code = text[0] & (0xFFU >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xC0U) != 0x80) {
            return 0;
        }
        code = code << 6U | (text[i] & 0x3FU);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return text[0] >= 0xC0 && code >= lowest[bytes] && code <= 0x10FFFF && !surrogate ? bytes : 0;
}

/* 0 unless all are valid. */
static uint32_t count_names(const uint8_t *names, size_t size) {
    if (size == 0 || names[size - 1] != 0) {
        return 0;
    }
    uint32_t count = 0;
    for (size_t at = 0; at < size; at++, count++) {
        const size_t start = at;
        do {
            const size_t bytes = character_bytes(names + at);
            at += bytes;
            if (bytes == 0 || at - start > RW_MAX_COMPONENT_BYTES) {
                return 0;
            }
        } while (names[at] != 0);
    }
    return count;
}

RW_INLINE_IN_ONE_FILE int rw_train_load(rw_compiled_train *out, rw_reader *payload) {
    const size_t size = payload->left;
    const rw_train_head *head = rw_read(payload, 1, sizeof *head);
    *out = (rw_compiled_train){0};
    if (head == NULL || head->version == 0) {
        return RW_ERR_TABLE_CONTENT;
    }
    if (head->version > RW_TRAIN_VERSION) {
        return RW_ERR_TABLE_VERSION;
    }
    if (size > RW_TRAIN_MAX_BYTES || head->families > RW_MAX_FAMILIES) {
        return RW_ERR_TABLE_TOO_LARGE;
    }
    const rw_family *families = rw_read(payload, head->families, sizeof *families);
    const uint8_t *names = rw_read(payload, head->name_bytes, 1);
    (void)rw_read(payload, head->description_bytes, 1);
    if (head->families == 0 || size % 4 != 0 || !rw_reader_finished(payload)) {
        return RW_ERR_TABLE_CONTENT;
    }
    const uint32_t components = count_names(names, head->name_bytes);
    for (size_t f = 0; f < head->families; f++) {
        if (!rw_family_is_valid(&families[f]) || families[f].component >= components) {
            return RW_ERR_TABLE_CONTENT;
        }
    }
    *out = (rw_compiled_train){head, (uint32_t)size, head->families, families, (const char *)names};
    return RW_OK;
}

static RW_INLINE_IN_ONE_FILE bool is_train(const rw_compiled_train *compiled) {
    return compiled != NULL && compiled->count > 0;
}

bool rw_train_is_described(const rw_machine *machine, const rw_compiled_train *compiled) {
    bool described = false;
    for (size_t f = 0; is_train(compiled) && f < compiled->count; f++) {
        const rw_family *family = &compiled->families[f];
        described = described || family->fault < RW_BEARING_PARTS || family->shaft_order != 1;
    }
    for (int part = 0; part < RW_BEARING_PARTS; part++) {
        described = described || machine->orders[part] > 0;
    }
    return described;
}

/* In the host's order: the shaft's row, the bearing's parts, and the rest of the shaft's. */
static size_t list_short_families(const float *orders, rw_family *out) {
    const rw_family *own = rw_first_shaft_families;
    size_t count = 0;
    out[count++] = own[RW_SHAFT_ROW];
    const float tolerance = rw_bearing_tolerance(RW_BEARING_SLIP, 0, RW_MOTOR_SLIP);
    for (int part = 0; part < RW_BEARING_PARTS; part++) {
        out[count] = rw_family_of_bearing(orders, (rw_fault)part, 1, tolerance);
        out[count].component = BEARING;
        count += rw_family_is_valid(&out[count]);
    }
    rw_copy(out + count, own + RW_SHAFT_SEARCH, (RW_SHAFT_FAMILIES - 1) * sizeof *own);
    if (!rw_races_are_known(orders)) {
        out[count].fault = RW_FAULT_BEARING;
        out[count].component = BEARING;
    }
    return count + RW_SHAFT_FAMILIES - 1;
}

RW_INLINE_IN_ONE_FILE rw_train rw_train_of(const rw_machine *machine,
                                           const rw_compiled_train *compiled, rw_family *room) {
    rw_train train = {.families = room, .shaft_hz = machine->shaft_hz};
    rw_copy(train.zone_limits_mm_s, machine->zone_limits_mm_s, sizeof train.zone_limits_mm_s);
    if (is_train(compiled)) {
        train.families = compiled->families;
        train.count = compiled->count;
    } else {
        train.count = list_short_families(machine->orders, room);
    }
    return train;
}

static RW_INLINE_IN_ONE_FILE const char *first_name(const rw_compiled_train *compiled) {
    return is_train(compiled) ? compiled->names : SHORT_NAMES;
}

size_t rw_component_bytes(const char *name) {
    size_t length = 0;
    while (length < RW_MAX_COMPONENT_BYTES && name[length] != '\0') {
        length++;
    }
    return length;
}

static RW_INLINE_IN_ONE_FILE uint32_t identity_of(const char *name) {
    return rw_crc32(0, name, rw_component_bytes(name));
}

RW_INLINE_IN_ONE_FILE const char *rw_component_name(const rw_compiled_train *compiled,
                                                    uint32_t component) {
    const char *name = first_name(compiled);
    for (; component > 0; component--) {
        name += rw_component_bytes(name) + 1;
    }
    return name;
}

uint32_t rw_component_identity(const rw_compiled_train *compiled, uint32_t component) {
    return identity_of(rw_component_name(compiled, component));
}

const char *rw_component_find(const rw_compiled_train *compiled, uint32_t identity) {
    const char *name = first_name(compiled);
    const char *end = name + (is_train(compiled) ? compiled->head->name_bytes : sizeof SHORT_NAMES);
    for (; identity != 0 && name < end; name += rw_component_bytes(name) + 1) {
        if (identity_of(name) == identity) {
            return name;
        }
    }
    return NULL;
}
