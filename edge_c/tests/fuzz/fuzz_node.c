/* The node application on a board made of memory.
 *
 * Input: steps, as take_steps() reads them. The harness frames the requests
 * and seals the objects, so that checksums do not keep hostile contents out.
 *
 * All replies are whole and all results finite. Afterwards the node still answers and stores. No
 * request or power cut leaves a table that does not load. It runs a microcontroller's kernels. */
#include <stdlib.h>
#include <string.h>

#include "app.h"
#include "fuzzing.h"
#include "memory_board.h"
#include "rotorwatch/crc32.h"

/* tools/fuzz_seeds.py reads these names, in this order. Beside each: what `argument` is. */
typedef enum {
    STEP_REQUEST,     /* its kind */
    STEP_NOISE,       /* the body goes on the line as it is */
    STEP_OBJECT,      /* the rw_object that a host writes */
    STEP_RECORD,      /* the rw_record_type that is found in the journal at the next power-up */
    STEP_FLASH,       /* the 256ths of the store after which the body is found at the next */
    STEP_VIBRATE,     /* its low 4 bits count blocks, and the rest set the level */
    STEP_WAIT,        /* the time's binary logarithm, in ms; with the top bit, samples are lost */
    STEP_CUT_POWER,   /* its low 2 bits pick the tear, and the rest the flash operation */
    STEP_POWER_CYCLE, /* if odd, the sensor is then a fixed IIS3DWB, with a buffer */
    STEP_SWITCHES,    /* bit 0 presses the button, and bit 1 unplugs the sensor */
    STEP_KINDS
} step_kind;

enum {
    SECTOR_BYTES = 32 * 1024, /* small, so that a few steps reach a compaction */
    LINK_BYTES = 2 * 1056,
    PIECE_BYTES = 1024,
    BLOCK_SAMPLES = 256,
    MAX_BLOCKS = 48, /* of one input, to bound its time; a table may set any rate */
    MAX_STEPS = 64,
    NO_REPLY = 1000
};

/* Apart, so that ASan guards the ends of each. */
static rw_memory_board memory;
static rw_app app;
static _Alignas(8) uint8_t flash[RW_MEMORY_SECTORS * SECTOR_BYTES];
static _Alignas(32) uint8_t arena[RW_MEMORY_ARENA_BYTES];
static _Alignas(4) uint8_t link_buffer[LINK_BYTES];

static struct {
    uint16_t sequence;
    uint32_t phase;
    uint32_t blocks;
    bool sensor_fixed;
    bool store_tampered;
} host;

static void power_up(void) {
    rw_memory_board_init(&memory, flash, SECTOR_BYTES);
    memory.sensor_fixed = host.sensor_fixed;
    memory.board.buffer_samples = host.sensor_fixed ? BLOCK_SAMPLES : 0;
    memory.board.arena = memset(arena, 0xFF, sizeof arena);
    memory.board.serial_set_line = NULL; /* fuzz_modbus.c has the node with an address */
    memory.board.link_buffer = link_buffer;
    memory.board.link_buffer_bytes = sizeof link_buffer;
    rw_app_init(&app, &memory.board);
}

static void check_items(const uint8_t *items, size_t size) {
    for (rw_item_head head; size > 0; size -= head.size, items += head.size) {
        CHECK(size >= sizeof head);
        memcpy(&head, items, sizeof head);
        items += sizeof head;
        size -= sizeof head;
        CHECK(head.size <= size);
        if (head.kind == RW_ITEM_FRAME) {
            rw_frame_item frame;
            memcpy(&frame, items, sizeof frame);
            check_diagnosis(&frame.diagnosis, app.node.stored.classifier.table.classifier.classes);
        } else if (head.kind == RW_ITEM_SNAPSHOT) {
            rw_snapshot_item snapshot;
            memcpy(&snapshot, items, sizeof snapshot);
            check_health(&snapshot.health);
        }
    }
}

/* All that the node sends is whole frames. Returns the status in the last, or else `status`. */
static int read_replies(int status) {
    static uint8_t reply[LINK_BYTES / 2];
    rw_link_decoder decoder;
    rw_link_decoder_init(&decoder, reply, sizeof reply);
    for (size_t done = 0, taken = 0; memory.powered && done < memory.output_bytes; done += taken) {
        CHECK(rw_link_decode(&decoder, memory.output + done, memory.output_bytes - done, &taken) ==
              RW_LINK_FRAME);
        rw_message_head head;
        memcpy(&head, reply, sizeof head);
        CHECK(decoder.payload_bytes >= sizeof head && head.kind >= RW_REPLY);
        status = head.status;
        const bool polled = head.kind == RW_REPLY + RW_REQUEST_POLL;
        if (status == RW_OK && (polled || head.kind == RW_REPLY + RW_REQUEST_REPLAY)) {
            const size_t start = sizeof head + (polled ? sizeof(rw_poll_head) : 0);
            check_items(reply + start, decoder.payload_bytes - start);
        }
    }
    memory.output_bytes = 0;
    return status;
}

static int send(const uint8_t *bytes, size_t count) {
    memory.input = bytes;
    memory.input_left = count;
    int status = NO_REPLY;
    while (memory.powered && !memory.reset_asked && rw_app_step(&app)) {
        status = read_replies(status);
    }
    if (!memory.powered || memory.reset_asked) {
        power_up();
    }
    return status;
}

static int request(uint8_t kind, const void *body, size_t size) {
    static uint8_t message[sizeof(rw_message_head) + UINT16_MAX + RW_LINK_CRC_BYTES];
    static uint8_t frame[2 * sizeof message];
    const rw_message_head head = {.kind = kind, .sequence = ++host.sequence};
    memcpy(message, &head, sizeof head);
    memcpy(message + sizeof head, body, size);
    return send(frame, rw_link_encode(message, sizeof head + size, frame));
}

static int write_object(uint32_t object, const void *data, uint32_t size) {
    const rw_write_begin begin = {object, size};
    int status = request(RW_REQUEST_WRITE_BEGIN, &begin, sizeof begin);
    for (uint32_t offset = 0; status == RW_OK && offset < size; offset += PIECE_BYTES) {
        uint8_t body[sizeof offset + PIECE_BYTES];
        const size_t count = size - offset < PIECE_BYTES ? size - offset : PIECE_BYTES;
        memcpy(body, &offset, sizeof offset);
        memcpy(body + sizeof offset, (const uint8_t *)data + offset, count);
        status = request(RW_REQUEST_WRITE, body, sizeof offset + count);
    }
    const uint32_t crc = rw_crc32(0, data, size);
    return status == RW_OK ? request(RW_REQUEST_WRITE_COMMIT, &crc, sizeof crc) : status;
}

static void store(step_head step, const uint8_t *body) {
    const uint32_t type = step.argument % RW_RECORD_TYPES;
    uint8_t *sealed = exact_copy(body, step.size);
    if (type <= RW_OBJECT_BASELINE) {
        reseal_table(sealed, step.size);
    }
    if (step.kind == STEP_OBJECT) {
        (void)write_object(type, sealed, step.size);
    } else {
        (void)rw_journal_append(&app.node.journal, type, sealed, step.size);
        host.store_tampered = true;
        power_up();
    }
    free(sealed);
}

static void overwrite_flash(step_head step, const uint8_t *body) {
    const size_t offset = step.argument * (sizeof flash / 256);
    const size_t room = sizeof flash - offset;
    memcpy(flash + offset, body, step.size < room ? step.size : room);
    host.store_tampered = true;
    power_up();
}

static void shake(uint8_t argument) {
    static float samples_g[RW_MAX_CHANNELS * BLOCK_SAMPLES];
    static const uint32_t edges_us[] = {0, 125000, 250000, 375000, 500000, 625000, 750000, 875000};
    const uint32_t level = argument >> 4U;
    const float peak_g = level == 0 ? 0 : 0.002F * (float)(1U << level);
    for (uint32_t i = 0; i <= argument % 16U && host.blocks++ < MAX_BLOCKS; i++) {
        memory.clock_ms += rw_app_quiet_ms(&app);
        vibrate(samples_g, memory.format.channels * BLOCK_SAMPLES, peak_g, &host.phase);
        rw_memory_board_shake(&memory, samples_g, BLOCK_SAMPLES);
        rw_memory_board_turn(&memory, edges_us, sizeof edges_us / sizeof *edges_us);
        (void)send(NULL, 0);
    }
}

static void take_step(step_head step, const uint8_t *body) {
    switch (step.kind) {
    case STEP_REQUEST:
        (void)request(step.argument, body, step.size);
        break;
    case STEP_NOISE:
        (void)send(body, step.size);
        break;
    case STEP_OBJECT:
    case STEP_RECORD:
        store(step, body);
        break;
    case STEP_FLASH:
        overwrite_flash(step, body);
        break;
    case STEP_VIBRATE:
        shake(step.argument);
        break;
    case STEP_WAIT:
        memory.clock_ms += 1U << (step.argument % 32U);
        memory.samples_lost = step.argument >= 128;
        (void)send(NULL, 0);
        break;
    case STEP_CUT_POWER:
        memory.cut_at = memory.flash_operations + 1 + (step.argument >> 2U);
        memory.tear_seed = step.argument;
        break;
    case STEP_POWER_CYCLE:
        host.sensor_fixed = step.argument % 2 != 0;
        power_up();
        break;
    default:
        memory.button_down = (step.argument & 1U) != 0;
        memory.sensor_unplugged = (step.argument & 2U) != 0;
        (void)send(NULL, 0);
    }
}

/* Whatever has happened, the node still answers, and what it says it has stored is stored. */
static void check_alive(void) {
    const rw_poll poll = {.max_bytes = UINT16_MAX, .kinds = RW_ITEM_FRAME | RW_ITEM_SNAPSHOT};
    const rw_settings settings = {.version = RW_SETTINGS_VERSION, .range_g = 4, .interval_s = 4321};
    memory.cut_at = 0;
    if (rw_journal_is_newer(&app.node.journal)) {
        CHECK(request(RW_REQUEST_ERASE, "", 0) == RW_OK);
    }
    CHECK(request(RW_REQUEST_POLL, &poll, sizeof poll) == RW_OK);
    CHECK(request(RW_REQUEST_STATUS, "", 0) == RW_OK);
    const int status = write_object(RW_OBJECT_SETTINGS, &settings, sizeof settings);
    CHECK(status == RW_OK || status == RW_ERR_TABLE_TOO_LARGE); /* these sectors can fill up */
    power_up();
    CHECK(status != RW_OK || app.node.stored.settings.interval_s == settings.interval_s);
    /* No request and no power cut leaves a table in the store that does not load. */
    CHECK(host.store_tampered || app.node.stored.classifier.loaded ||
          app.node.stored.classifier.slot.size == 0);
    CHECK(host.store_tampered || app.node.stored.baseline.loaded ||
          app.node.stored.baseline.slot.size == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    memset(&host, 0, sizeof host);
    memset(flash, 0xFF, sizeof flash);
    power_up();
    take_steps(data, size, STEP_KINDS, MAX_STEPS, take_step);
    check_alive();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed) {
    return mutate_words(data, size, max_size, seed);
}
