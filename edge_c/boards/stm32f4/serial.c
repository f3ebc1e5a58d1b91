#include "serial.h"

#include "clock_tree.h"
#include "dma.h"
#include "pins.h"
#include "timebase.h"

enum { RECEIVE_STREAM = 2, SEND_STREAM = 7, SEND_BYTES = 512 };
#define USART1_REQUEST DMA_SxCR_CHSEL(4U)

/* Positions count bytes since start and wrap with their type, so both sizes are powers of two. */
static struct {
    volatile uint8_t ring[SERIAL_RECEIVE_BYTES];
    volatile uint32_t lap_start; /* the position of ring[0] in the running transfer */
    uint32_t taken;
    uint32_t errors;
    uint32_t line_error; /* the flags at the last look, so that each is counted once */
} in;

static struct {
    uint8_t ring[SEND_BYTES];
    volatile uint32_t queued;
    volatile uint32_t sent;
    volatile uint32_t in_flight;
    volatile bool driven;  /* whether what is sent raises the driver enable */
    volatile bool driving; /* and whether that is up */
} out;

static volatile uint32_t control; /* CR1, as it is while nothing is being sent */

static void start_lap(void) {
    dma_start(DMA2, RECEIVE_STREAM,
              USART1_REQUEST | DMA_SxCR_PL_HIGH | DMA_SxCR_MINC | DMA_SxCR_TCIE, in.ring,
              SERIAL_RECEIVE_BYTES);
}

void serial_init(void) {
    DMA2->stream[RECEIVE_STREAM].PAR = (uint32_t)(uintptr_t)&USART1->DR;
    DMA2->stream[SEND_STREAM].PAR = (uint32_t)(uintptr_t)&USART1->DR;
    enable_irq(IRQ_DMA2_STREAM2, PRIORITY_URGENT);
    enable_irq(IRQ_DMA2_STREAM7, PRIORITY_URGENT);
    start_lap();
    serial_set_line(&(rw_line){.baud = RW_DEFAULT_BAUD});
}

/* Each lap is started by hand rather than in circular mode: then the lap count and the stream's
 * counter always agree, and an overflow cannot go unnoticed. */
void serial_received_handler(void) {
    start_lap();
    in.lap_start += SERIAL_RECEIVE_BYTES;
}

static uint32_t received_position(void) {
    uint32_t lap_start = 0;
    uint32_t remaining = 0;
    do {
        lap_start = in.lap_start;
        remaining = DMA2->stream[RECEIVE_STREAM].NDTR;
    } while (lap_start != in.lap_start);
    return lap_start + SERIAL_RECEIVE_BYTES - remaining;
}

void serial_set_line(const rw_line *line) {
    const bool shared = line->address != 0;
    const bool has_parity = shared && line->parity != RW_PARITY_NONE;
    USART1->CR1 = 0;
    USART1->BRR = (APB2_HZ + (line->baud / 2)) / line->baud;
    USART1->CR2 = shared && !has_parity ? USART_CR2_STOP_2 : 0;
    USART1->CR3 = USART_CR3_DMAT | (shared ? 0 : USART_CR3_DMAR);
    in.taken = received_position();
    /* The parity bit is the ninth of a word. */
    control = USART_CR1_UE | USART_CR1_TE | USART_CR1_RE | (shared ? USART_CR1_RXNEIE : 0) |
              (has_parity ? USART_CR1_M | USART_CR1_PCE : 0) |
              (has_parity && line->parity == RW_PARITY_ODD ? USART_CR1_PS : 0);
    USART1->CR1 = control;
}

uint8_t *serial_spare_bytes(void) {
    return (uint8_t *)in.ring;
}

serial_event serial_handler(uint8_t *byte) {
    const uint32_t status = USART1->SR;
    serial_event event = SERIAL_NOTHING;
    const bool received = (control & USART_CR1_RXNEIE) && (status & (USART_SR_RXNE | USART_SR_ORE));
    if (received) {
        *byte = (uint8_t)USART1->DR; /* after the read of SR, this clears the errors too */
        const bool damaged = status & (USART_SR_PE | USART_SR_FE | USART_SR_ORE);
        if (!out.driving) { /* or it is our own echo */
            event = damaged ? SERIAL_DAMAGED_BYTE : SERIAL_BYTE;
            in.errors += damaged;
        }
    }
    if ((status & USART_SR_TC) && (out.driving || !received)) {
        USART1->CR1 = control;
        if (out.sent == out.queued) {
            pin_write(PIN_DRIVER_ENABLE, false);
            out.driving = false;
        }
    }
    return event;
}

static void count_line_errors(void) {
    const uint32_t flags = USART1->SR & (USART_SR_FE | USART_SR_NE | USART_SR_ORE);
    if (flags & ~in.line_error) {
        in.errors++;
    }
    in.line_error = flags;
}

size_t serial_read(void *context, uint8_t *bytes, size_t capacity) {
    (void)context;
    const uint32_t waiting = received_position() - in.taken;
    if (waiting == 0) {
        return 0;
    }
    count_line_errors();
    if (waiting > SERIAL_RECEIVE_BYTES) {
        in.errors += waiting;
        in.taken += waiting;
        return 0;
    }
    const size_t count = waiting < capacity ? waiting : capacity;
    for (size_t i = 0; i < count; i++) {
        bytes[i] = in.ring[(in.taken + i) % SERIAL_RECEIVE_BYTES];
    }
    in.taken += count;
    return count;
}

/* Sends what is queued, up to the end of the ring. No transfer may be running. */
static void send_next(void) {
    const uint32_t start = out.sent % SEND_BYTES;
    const uint32_t waiting = out.queued - out.sent;
    const uint32_t count = waiting < SEND_BYTES - start ? waiting : SEND_BYTES - start;
    out.in_flight = count;
    if (count > 0) {
        /* A lone byte never waits in the USART, so serial_sent_handler could not tell its TC from
         * that of the bytes before it. Those end within two bytes' time. */
        while (count == 1 && out.driving && !(USART1->SR & USART_SR_TC)) {
        }
        USART1->SR = ~USART_SR_TC; /* writing 0 clears a flag; writing 1 leaves it */
        if (out.driven) {
            out.driving = true;
            pin_write(PIN_DRIVER_ENABLE, true);
        }
        dma_start(DMA2, SEND_STREAM,
                  USART1_REQUEST | DMA_SxCR_DIR_TO_PERIPHERAL | DMA_SxCR_MINC | DMA_SxCR_TCIE,
                  &out.ring[start], count);
    } else if (out.driving) {
        USART1->CR1 = control | USART_CR1_TCIE; /* DMA ends two bytes before the wire does */
    }
}

void serial_sent_handler(void) {
    dma_clear_flags(DMA2, SEND_STREAM);
    /* The bytes before these may have ended, and set TC, just before their transfer began. It stays
     * set through a write by DMA, but cannot be true while a byte waits. */
    if (!(USART1->SR & USART_SR_TXE)) {
        USART1->SR = ~USART_SR_TC;
    }
    out.sent += out.in_flight;
    send_next();
}

void serial_drive(void *context, bool driven) {
    (void)context;
    if (driven && !out.driven) {
        serial_flush(); /* or the tail of what was not for the line would go onto it */
    }
    out.driven = driven;
}

/* Returns how many there was room for. */
static size_t queue(const uint8_t *bytes, size_t count) {
    const uint32_t position = out.queued;
    const uint32_t room = out.sent + SEND_BYTES - position;
    count = count < room ? count : room;
    for (size_t i = 0; i < count; i++) {
        out.ring[(position + i) % SEND_BYTES] = bytes[i];
    }
    memory_barrier();
    out.queued = position + count;
    if (out.in_flight == 0) { /* otherwise the handler is still to run, and will see these */
        send_next();
    }
    return count;
}

void serial_write(void *context, const uint8_t *bytes, size_t count) {
    (void)context;
    for (size_t done = queue(bytes, count); done < count;) {
        timebase_sleep();
        done += queue(bytes + done, count - done);
    }
}

/* From the ring's start, so that it goes in one transfer and has no gap. */
void serial_send_frame(const uint8_t *bytes, size_t count) {
    out.queued = out.sent = 0;
    (void)queue(bytes, count);
}

void serial_flush(void) {
    while (out.in_flight != 0 || out.driving || !(USART1->SR & USART_SR_TC)) {
        timebase_sleep();
    }
}

uint32_t serial_errors(void) {
    return in.errors;
}
