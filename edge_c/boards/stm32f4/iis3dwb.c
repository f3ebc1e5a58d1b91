#include "iis3dwb.h"

#include "cpu.h"
#include "numeric.h"
#include "spi.h"
#include "timebase.h"

/* Registers and values, named as in the datasheet. */
enum {
    FIFO_CTRL3 = 0x09,
    FIFO_CTRL4 = 0x0A,
    WHO_AM_I = 0x0F,
    CTRL1_XL = 0x10,
    CTRL3_C = 0x12,
    CTRL4_C = 0x13,
    FIFO_STATUS1 = 0x3A,
    INTERNAL_FREQ_FINE = 0x63,
    FIFO_DATA_OUT_TAG = 0x78,
    READ = 0x80
};
enum {
    BDR_XL_26667_HZ = 10,
    FIFO_MODE_BYPASS = 0,
    FIFO_MODE_STREAM = 6,
    DEVICE_ID = 0x7B,
    XL_EN = 5 << 5,
    FS_XL_SHIFT = 2,
    SW_RESET = 1 << 0,
    IF_INC = 1 << 2,
    BDU = 1 << 6,
    I2C_DISABLE = 1 << 2,
    DIFF_FIFO = 0x3FF, /* this and the next two span FIFO_STATUS1 and FIFO_STATUS2 */
    FIFO_OVR_LATCHED = 1 << 11,
    FIFO_OVR_IA = 1 << 14,
    TAG_SHIFT = 3,
    TAG_ACCELERATION = 2
};

#define NOMINAL_RATE_HZ 26667.0F
#define RATE_STEP 0.0015F /* of INTERNAL_FREQ_FINE */
#define G_PER_COUNT_AT_2_G 0.000061F

enum {
    AXES = 3,
    BOOT_MS = 10,   /* from power or reset until the registers answer */
    SETTLE_MS = 10, /* from enabling until the filters have settled */
    /* A tick brings 107 words; the rest is for catching up. A full burst takes 1.4 ms. */
    BURST_WORDS = 160,
    RING_SAMPLES = 2048 /* a power of two, since positions wrap with their type */
};

typedef struct {
    int16_t counts[AXES];
} sample;

typedef struct __attribute__((packed)) {
    uint8_t tag;
    sample value; /* low bytes first, as on this core */
} fifo_word;

static struct {
    volatile bool running;
    volatile uint32_t burst_words; /* not 0 while a burst holds the bus */
    fifo_word burst[BURST_WORDS];
} bus;

/* After a loss the handler stores nothing until the reader has emptied the ring and cleared `lost`.
 * So the ring never holds a gap, and one flag says where it lies. */
static struct {
    sample samples[RING_SAMPLES];
    volatile uint32_t stored;
    volatile uint32_t taken;
    volatile bool lost;
    bool gap_ahead;
} ring;

static void write_register(uint8_t address, uint8_t value) {
    spi_select();
    spi_exchange(address);
    spi_exchange(value);
    spi_release();
}

static uint32_t read_registers(uint8_t address, uint32_t count) {
    uint32_t value = 0;
    spi_select();
    spi_exchange(address | READ);
    for (uint32_t i = 0; i < count; i++) {
        value |= (uint32_t)spi_exchange(0) << (8U * i);
    }
    spi_release();
    return value;
}

static void restart_fifo(void) {
    write_register(FIFO_CTRL4, FIFO_MODE_BYPASS);
    write_register(FIFO_CTRL4, FIFO_MODE_STREAM);
}

static void stop(void) {
    bus.running = false;
    while (bus.burst_words != 0) {
        timebase_sleep();
    }
    ring.taken = ring.stored;
    ring.lost = false;
    ring.gap_ahead = false;
}

static uint8_t full_scale_code(uint32_t range_g) {
    static const uint8_t ranges_g[] = {2, 16, 4, 8};
    uint8_t code = 0;
    while (code < sizeof ranges_g - 1 && ranges_g[code] != range_g) {
        code++;
    }
    return code;
}

bool iis3dwb_start(void *context, const rw_sensor_wish *wish, rw_sensor_format *format) {
    (void)context;
    *format = (rw_sensor_format){
        .rate_hz = NOMINAL_RATE_HZ,
        .units_per_count = G_PER_COUNT_AT_2_G * (float)wish->range_g / 2.0F,
        .g_per_unit = 1.0F,
        .channels = AXES,
        .axes = {1, 2, 3},
    };
    stop();
    timebase_delay_ms(BOOT_MS);
    if (read_registers(WHO_AM_I, 1) != DEVICE_ID) {
        return false;
    }
    /* The sensor keeps its settings through our reset. It is powered down before its own. */
    write_register(CTRL1_XL, 0);
    write_register(CTRL3_C, SW_RESET | IF_INC);
    timebase_delay_ms(1);
    write_register(CTRL3_C, BDU | IF_INC);
    write_register(CTRL4_C, I2C_DISABLE);
    write_register(FIFO_CTRL3, BDR_XL_26667_HZ);

    const uint8_t mode = (uint8_t)(XL_EN | full_scale_code(wish->range_g) << FS_XL_SHIFT);
    write_register(CTRL1_XL, mode);
    if (read_registers(CTRL1_XL, 1) != mode) {
        return false;
    }
    format->rate_hz *= 1.0F + (RATE_STEP * (float)(int8_t)read_registers(INTERNAL_FREQ_FINE, 1));
    timebase_delay_ms(SETTLE_MS);
    restart_fifo();
    bus.running = true;
    return true;
}

void iis3dwb_tick_handler(void) {
    if (!bus.running || bus.burst_words != 0) {
        return;
    }
    const uint32_t status = read_registers(FIFO_STATUS1, 2);
    if (status & (FIFO_OVR_LATCHED | FIFO_OVR_IA)) { /* an unplugged sensor reads so too */
        ring.lost = true;
        restart_fifo(); /* a full FIFO would be overwritten as we read it */
        return;
    }
    const uint32_t level = status & DIFF_FIFO;
    if (level > 0) {
        bus.burst_words = level < BURST_WORDS ? level : BURST_WORDS;
        spi_select();
        spi_exchange(FIFO_DATA_OUT_TAG | READ); /* the address wraps after each word */
        spi_start_burst((uint8_t *)bus.burst, bus.burst_words * sizeof(fifo_word));
    }
}

static uint32_t until_ring_ends(uint32_t position, uint32_t count) {
    const uint32_t room = RING_SAMPLES - (position % RING_SAMPLES);
    return count < room ? count : room;
}

static void unpack(const fifo_word *words, uint32_t count, sample *out) {
    RW_UNROLL(4)
    for (uint32_t i = 0; i < count; i++) {
        out[i] = words[i].value;
    }
}

/* Returns false, storing nothing, if there is no room or the burst went wrong. Only acceleration is
 * batched, so a wrong tag means a slip or a broken wire, which lasts to the burst's last word. */
static bool store_burst(uint32_t count) {
    const uint32_t position = ring.stored;
    if (count > RING_SAMPLES - (position - ring.taken) ||
        bus.burst[0].tag >> TAG_SHIFT != TAG_ACCELERATION ||
        bus.burst[count - 1].tag >> TAG_SHIFT != TAG_ACCELERATION) {
        return false;
    }
    const uint32_t first = until_ring_ends(position, count);
    unpack(bus.burst, first, &ring.samples[position % RING_SAMPLES]);
    unpack(bus.burst + first, count - first, ring.samples);
    memory_barrier();
    ring.stored = position + count;
    return true;
}

void iis3dwb_burst_handler(void) {
    spi_finish_burst();
    spi_release();
    if (!ring.lost && !store_burst(bus.burst_words)) {
        ring.lost = true;
    }
    bus.burst_words = 0;
}

size_t iis3dwb_read(void *context, int16_t *counts, size_t capacity, bool *gap) {
    (void)context;
    const bool lost = ring.lost; /* read first: once it is set, `stored` stands still */
    const uint32_t waiting = ring.stored - ring.taken;
    if (waiting == 0) {
        if (lost) {
            ring.gap_ahead = true;
            ring.lost = false;
        }
        return 0;
    }
    if (ring.gap_ahead) {
        ring.gap_ahead = false;
        *gap = true;
    }
    const uint32_t count = until_ring_ends(ring.taken, waiting < capacity ? waiting : capacity);
    memory_barrier();
    rw_copy(counts, &ring.samples[ring.taken % RING_SAMPLES], count * sizeof(sample));
    memory_barrier();
    ring.taken += count;
    return count;
}
