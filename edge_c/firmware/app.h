/* The node application. A board's main() is:
 *
 *     static rw_app app;
 *     rw_app_init(&app, &board);
 *     for (;;) {
 *         if (!rw_app_step(&app)) {
 *             sleep_until_an_interrupt();
 *         }
 *     }
 */
#ifndef RW_APP_H
#define RW_APP_H

#include "board.h"

typedef struct {
    const rw_board *board;
} rw_app;

/* Mounts the store and resumes with what it holds. `board` must outlive `app`. */
void rw_app_init(rw_app *app, const rw_board *board);

/* Serves the link, the sensor and the button once, and feeds the watchdog. Returns false if there
 * was nothing to do. Call it at least every 20 ms or so, even when no data arrives. */
bool rw_app_step(rw_app *app);

#endif
