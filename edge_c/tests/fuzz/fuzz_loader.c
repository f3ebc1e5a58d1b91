/* The loader and the application's side of an update, on any images and any contents of the store.
 *
 * Input: steps, as take_steps() reads them. The harness seals what it is asked
 * to, so that checksums do not keep hostile contents out.
 *
 * The loader always has a whole image to start. No request installs one for another board, leaves
 * one on trial for good, or costs the node its settings. */
#include <string.h>

#include "fuzzing.h"
#include "rotorwatch/crc32.h"
#include "support/update_bench.h"

/* tools/fuzz_seeds.py reads these names, in this order. Beside each: what `argument` is. */
typedef enum {
    STEP_IMAGE,     /* the body is the host's image from now on; if odd, it is sealed */
    STEP_SEND,      /* the 255ths of the image that the node is to have */
    STEP_ASK,       /* 0 installs that image and 1 confirms it */
    STEP_REQUEST,   /* which of the update's requests has this body */
    STEP_SWAP,      /* the sector in which the body, as a sealed rw_swap, and the image are found */
    STEP_FLASH,     /* the 256ths of the store after which the body is found */
    STEP_SNAPSHOT,  /* if odd, the sensor is unplugged */
    STEP_WAIT,      /* seconds */
    STEP_RECORD,    /* the journal takes a record of so many times 32 bytes */
    STEP_CUT_POWER, /* its low 2 bits pick the tear, and the rest the flash operation */
    STEP_WEAR,      /* the store's worn sectors */
    STEP_RESET,     /* its cause */
    STEP_KINDS
} step_kind;

enum { MAX_STEPS = 40, INTERVAL_S = 4321 };

static rw_memory_board *const memory = &updated.memory;
static test_image image;
static bool store_tampered;

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static uint32_t image_bytes(void) {
    return (uint32_t)smaller(image.head.bytes, sizeof image) / 4 * 4;
}

static void take_image(step_head step, const uint8_t *body) {
    memset(&image, 0xFF, sizeof image);
    memcpy(&image, body, smaller(step.size, sizeof image));
    if (step.argument % 2 != 0 && image.head.bytes >= sizeof image.head &&
        image.head.bytes <= sizeof image) {
        seal_image(&image);
    } else if (step.argument % 2 != 0) {
        image.head.digest = rw_crc32(0, &image.head, offsetof(rw_image_head, digest));
    }
}

/* A digest of 0 stands for the slot's, and 1 for the host's image's. */
static uint32_t named(uint32_t digest) {
    return digest > 1 ? digest : (digest == 0 ? &chip.slot : &image)->head.digest;
}

static void plant_swap(step_head step, const uint8_t *body) {
    uint8_t *sector = chip.store + (step.argument % RW_MEMORY_SECTORS * SMALL_SECTOR_BYTES);
    rw_swap swap;
    memset(&swap, 0xFF, sizeof swap);
    memcpy(&swap, body, smaller(step.size, sizeof swap));
    swap.old_digest = named(swap.old_digest);
    swap.new_digest = named(swap.new_digest);
    swap.crc = rw_crc32(0, &swap, offsetof(rw_swap, crc));
    memcpy(sector, &swap, sizeof swap);
    memcpy(sector + sizeof swap, &image, sizeof image);
}

static void tamper(step_head step, const uint8_t *body) {
    const size_t offset = step.argument * (sizeof chip.store / 256);
    if (step.kind == STEP_SWAP) {
        plant_swap(step, body);
    } else {
        memcpy(chip.store + offset, body, smaller(step.size, sizeof chip.store - offset));
    }
    store_tampered = true;
    boot(RW_RESET_POWER_ON);
}

/* boot() checks that the loader always has an image to start. */
static void come_back(void) {
    while (!memory->powered || memory->reset_asked) {
        boot(memory->powered ? RW_RESET_SOFTWARE : RW_RESET_POWER_ON);
    }
}

static void take_step(step_head step, const uint8_t *body) {
    switch (step.kind) {
    case STEP_IMAGE:
        take_image(step, body);
        break;
    case STEP_SEND:
        (void)send_image(&image, image_bytes() * step.argument / 255 / 4 * 4, NULL);
        break;
    case STEP_ASK:
        (void)ask(RW_REQUEST_UPDATE_INSTALL + (step.argument % 2), &image);
        break;
    case STEP_REQUEST:
        (void)bench_request(&updated, RW_REQUEST_UPDATE_BEGIN + (step.argument % 5), body,
                            step.size);
        break;
    case STEP_SWAP:
    case STEP_FLASH:
        tamper(step, body);
        break;
    case STEP_SNAPSHOT: /* a real one would take a hundred times as long as the rest */
        updated.app.node.events.seen_state = step.argument % 2 != 0 ? RW_STATE_SENSOR_FAULT : 0;
        break;
    case STEP_WAIT:
        memory->clock_ms += 1000 * step.argument;
        (void)bench_send(&updated, NULL, 0);
        break;
    case STEP_RECORD:
        (void)rw_journal_append(&updated.app.node.journal, RW_RECORD_CLASSIFIER, &image,
                                32U * step.argument);
        break;
    case STEP_CUT_POWER:
        memory->cut_at = memory->flash_operations + 1 + (step.argument >> 2U);
        memory->tear_seed = step.argument;
        break;
    case STEP_WEAR:
        memory->worn_sectors = step.argument % (1U << RW_MEMORY_SECTORS);
        break;
    default:
        boot(step.argument % (RW_RESET_CRASH + 1));
    }
    come_back();
}

static void start_afresh(void) {
    static test_chip fresh;
    memory->cut_at = memory->worn_sectors = 0;
    if (fresh.slot.head.bytes == 0) {
        const rw_settings settings = {RW_SETTINGS_VERSION, 4, INTERVAL_S, {0}};
        memset(&chip, 0xFF, sizeof chip);
        make_image(&chip.slot, 1200, 1);
        boot(RW_RESET_POWER_ON);
        CHECK(bench_write_object(&updated, RW_OBJECT_SETTINGS, &settings, sizeof settings) == 0);
        fresh = chip;
    }
    chip = fresh;
    image = chip.slot;
    store_tampered = false;
    boot(RW_RESET_POWER_ON);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    start_afresh();
    take_steps(data, size, STEP_KINDS, MAX_STEPS, take_step);
    /* Left alone it settles, and no update has cost it its settings or given it a foreign image. */
    memory->cut_at = 0;
    boot(RW_RESET_POWER_ON);
    boot(RW_RESET_POWER_ON);
    if (!store_tampered) {
        CHECK(firmware().trial_left_s == 0 && strcmp(chip.slot.head.board, "bench") == 0);
        CHECK(bench_status(&updated).settings.interval_s == INTERVAL_S);
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed) {
    return mutate_words(data, size, max_size, seed);
}
