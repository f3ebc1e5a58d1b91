/* The core's only source of memory: pieces cut from one block that the caller owns. */
#ifndef RW_ARENA_H
#define RW_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raised whenever a pipeline comes to need more arena for the same table. An exported header holds
 * the sizes of its own revision, and does not compile with a later one. */
#define RW_ARENA_REVISION 5

#ifdef __cplusplus
extern "C" {
#endif

enum { RW_ARENA_ALIGNMENT = 8 };

/* With a NULL base the arena only measures: takes give NULL and `used` adds up. */
typedef struct {
    uint8_t *base; /* aligned to RW_ARENA_ALIGNMENT */
    size_t capacity;
    size_t used; /* bytes asked for so far, whether they fitted or not */
} rw_arena;

/* Uninitialised memory, or NULL if it does not fit or the arena only measures. */
void *rw_arena_take(rw_arena *arena, size_t bytes);

/* Whether every take so far gave memory. */
bool rw_arena_fits(const rw_arena *arena);

#ifdef __cplusplus
}
#endif

#endif
