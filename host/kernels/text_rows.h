/* The regular rows of delimited text, as columns of numbers. */
#ifndef RW_TEXT_ROWS_H
#define RW_TEXT_ROWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a column holds. A time of day becomes seconds since midnight. Text is stepped over. */
enum { RW_CELL_EMPTY = 1, RW_CELL_NUMBER, RW_CELL_TIME, RW_CELL_TEXT };

/* How a number is written, which tells decimal marks from thousands separators. 0 and 999 have no
 * form, since loggers write them for no reading among numbers of any form. */
enum {
    RW_FORM_SHORT_WHOLE = 1, /* 987 */
    RW_FORM_LONG_WHOLE = 2,  /* 1024 */
    RW_FORM_GROUPED = 4,     /* 1.024, which may be either */
    RW_FORM_FRACTION = 8     /* 0.987, 1.02 or 1e3 */
};

typedef struct {
    const uint8_t *kinds; /* [columns] */
    size_t columns;
    char delimiter; /* a space stands for any run of blanks */
    char decimal;
    bool skips_blank_lines;
    uint32_t *forms; /* [columns]: each number adds its form to its column's */
} rw_text_format;

typedef struct {
    size_t offset, lines, rows;
} rw_text_position;

/* Reads lines from `at` on, and moves it. Stops at the end, at `capacity` rows, or before a line
 * that is in any way odd, which is the caller's to judge.
 *
 * text  [length], ending in a line feed.
 * out   [columns that are not text][capacity]. An empty cell is NaN. Numbers of up to 15 digits
 *       and powers of up to 22 are rounded correctly, and others to a few units in the last place.
 */
void rw_text_rows(const rw_text_format *format, const char *text, size_t length, double *out,
                  size_t capacity, rw_text_position *at);

/* The number of line feeds. */
size_t rw_text_lines(const char *text, size_t length);

#endif
