/* The node application on a board made of memory, with a minimal host. */
#ifndef RW_NODE_BENCH_H
#define RW_NODE_BENCH_H

#include "app.h"
#include "memory_board.h"

enum { NO_REPLY = 1000 };

typedef struct {
    rw_memory_board memory;
    rw_app app;
    uint16_t sequence;
    uint32_t random;
    const uint8_t *reply; /* the body of the last one */
    size_t reply_bytes;
    _Alignas(8) uint8_t received[RW_MEMORY_LINK_BYTES];
    _Alignas(8) uint8_t flash[RW_MEMORY_SECTORS * RW_MEMORY_SECTOR_BYTES];
} node_bench;

/* Erases the flash and powers up. */
void bench_new(node_bench *bench);
void bench_power_cycle(node_bench *bench);

/* Steps the node until it is idle, with these bytes on its line. Returns the status of the last
 * frame that it sent, or NO_REPLY. */
int bench_send(node_bench *bench, const uint8_t *bytes, size_t count);

/* The same for a request, with the next sequence number. */
int bench_request(node_bench *bench, uint8_t kind, const void *body, size_t size);

int bench_write_object(node_bench *bench, rw_object object, const void *data, uint32_t size);
rw_node_status bench_status(node_bench *bench);

/* Lets time pass while the sensor feels uniform noise of up to `peak_g`. */
void bench_run(node_bench *bench, double seconds, float peak_g);

uint32_t bench_random(uint32_t *state);

#endif
