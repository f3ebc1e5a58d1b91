/* The node application. A board's main() is:
 *
 *     static rw_app app;
 *     rw_app_init(&app, &board);
 *     for (;;) {
 *         if (!rw_app_step(&app)) {
 *             sleep_until_an_interrupt();
 *         }
 *     }
 *
 * Among its parts, includes and calls point down this list:
 *
 *     app                                           one step of the loop
 *     serial_link, modbus_link, tunnel, button      inputs; a transport only frames messages
 *     map                                           the node's state as registers
 *     commands, reports                             a message in and its reply out
 *     node                                          wires the parts below together
 *     objects, capture, replay, update, addressing  what a host transfers, borrows or changes
 *     jobs                                          shares the arena
 *     monitoring, labelling                         the live monitor and classifier
 *     tachometer, pulses                            a speed from pulses
 *     stored, settings, events, results, items      what is stored and reported
 *     loader, swap, image                           the loader, and what it shares with update
 *     journal, records, nor, sensor, clock          the board's flash, samples and time
 */
#ifndef RW_APP_H
#define RW_APP_H

#include "board.h"
#include "button.h"
#include "modbus_link.h"
#include "node.h"
#include "serial_link.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All of the node's state, apart from the arena. It is private to the application. */
typedef struct rw_app {
    rw_node node;
    rw_commands commands;
    rw_serial_link link;
    rw_modbus_link modbus;
    rw_button button;
} rw_app;

/* Mounts the store and resumes with what it holds. `board` must outlive `app`. */
void rw_app_init(rw_app *app, const rw_board *board);

/* Serves the link, the sensor and the button once, and feeds the watchdog. Returns false if there
 * was nothing to do. Call it at least every 20 ms or so, even when no data arrives. */
bool rw_app_step(rw_app *app);

/* Answers a frame of a shared line, which a silence has ended. `frame` holds RW_MODBUS_FRAME_BYTES,
 * and gets the reply. Returns its size, 0 to stay silent, or RW_REPLY_LATER. In that case call
 * rw_app_resume_frame() every fraction of a millisecond, and `at_once` after RW_REPLY_WAIT_US.
 *
 * Only these two may be called from an interrupt, and then a read is answered while the node
 * computes. Never send a reply late, as after an erase: the master has gone on. */
size_t rw_app_take_frame(rw_app *app, uint8_t *frame, size_t size);
size_t rw_app_resume_frame(rw_app *app, uint8_t *frame, bool at_once);

/* Whether a host waits for something that takes time. A simulated clock need only run then. */
bool rw_app_is_watched(const rw_app *app);

/* For how long no samples are needed. A board may drop them, or power its sensor down. */
uint32_t rw_app_quiet_ms(const rw_app *app);

#ifdef __cplusplus
}
#endif

#endif
