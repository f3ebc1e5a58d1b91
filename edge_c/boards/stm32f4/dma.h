/* One-shot byte transfers between a data register and memory. */
#ifndef ROTORWATCH_STM32F4_DMA_H
#define ROTORWATCH_STM32F4_DMA_H

#include "cpu.h"

static inline void dma_clear_flags(dma_registers *dma, uint32_t stream) {
    /* The four streams of a flag register start at bits 0, 6, 16 and 22. */
    dma->IFCR[stream / 4U] = DMA_STREAM_FLAGS << (((stream & 1U) * 6U) + ((stream & 2U) * 8U));
}

/* The stream must have finished, and its PAR be set. `control` holds DMA_SxCR bits. */
static inline void dma_start(dma_registers *dma, uint32_t stream, uint32_t control,
                             const volatile void *memory, uint32_t count) {
    dma_clear_flags(dma, stream);
    dma->stream[stream].M0AR = (uint32_t)(uintptr_t)memory;
    dma->stream[stream].NDTR = count;
    memory_barrier();
    dma->stream[stream].CR = control | DMA_SxCR_EN;
}

#endif
