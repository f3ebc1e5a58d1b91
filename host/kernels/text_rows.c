/* The regular rows of delimited text. No scan passes a line feed, so none needs the length. */
#include "text_rows.h"

#include <math.h>
#include <string.h>

enum { MOST_DIGITS = 19, EXACT_POWER = 22, LONGEST_ZONE = 4 };

static const double POWERS[EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                               1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                               1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline unsigned digit(char c) {
    return (unsigned)(unsigned char)c - '0';
}
static inline bool is_digit(char c) {
    return digit(c) <= 9;
}
static inline bool is_letter(char c) {
    return (unsigned)((unsigned char)c | 0x20U) - 'a' < 26;
}
static inline bool ends_line(char c) {
    return c == '\n' || c == '\r';
}

static inline const char *append_digits(const char *p, uint64_t *value) {
    uint64_t sum = *value;
    for (; is_digit(*p); p++) {
        sum = 10 * sum + digit(*p);
    }
    *value = sum;
    return p;
}

static inline const char *past_blanks(const char *p, char delimiter) {
    while (*p == ' ' || (*p == '\t' && delimiter != '\t')) {
        p++;
    }
    return p;
}

/* The leading digits of a number that has too many for 64 bits. The others go into `power`. */
static uint64_t leading_digits(const char *p, const char *end, int *power) {
    uint64_t sum = 0;
    for (int kept = 0; p < end; p++) {
        if (!is_digit(*p)) {
            continue;
        }
        if (kept == MOST_DIGITS) {
            ++*power;
        } else {
            sum = 10 * sum + digit(*p);
            kept += sum > 0;
        }
    }
    return sum;
}

/* Each reader returns the end of what it read, or NULL. */
static inline const char *read_number(const char *p, char decimal, double *value) {
    static const double SIGNS[2] = {1, -1};
    const bool negative = *p == '-';
    p += negative | (*p == '+');
    const char *first = p;
    uint64_t whole = 0;
    p = append_digits(p, &whole);
    ptrdiff_t digits = p - first;
    int power = 0;
    if (*p == decimal) {
        const char *fraction = p + 1;
        p = append_digits(fraction, &whole);
        power = (int)(fraction - p);
        digits -= power;
    }
    if (digits == 0) {
        return NULL;
    }
    if (digits > MOST_DIGITS) {
        whole = leading_digits(first, p, &power);
    }
    if (*p == 'e' || *p == 'E') {
        const bool down = p[1] == '-';
        const char *start = p + 1 + (down | (p[1] == '+'));
        uint64_t exponent = 0;
        p = append_digits(start, &exponent);
        if (p == start || p - start > 4) {
            return NULL;
        }
        power += down ? -(int)exponent : (int)exponent;
    }
    double size = (double)whole;
    if (power < -EXACT_POWER) {
        size /= POWERS[EXACT_POWER];
        power += EXACT_POWER;
    }
    if (power < -EXACT_POWER || power > EXACT_POWER) {
        return NULL;
    }
    *value = SIGNS[negative] * (power <= 0 ? size / POWERS[-power] : size * POWERS[power]);
    return p;
}

static bool is_sixtieths(const char *p) {
    return *p == ':' && is_digit(p[1]) && is_digit(p[2]);
}

/* Any date, then h:mm:ss with any fraction, then any zone. `stop` ends the cell. */
static const char *read_time(const char *p, char stop, double *value) {
    const char *start = p;
    for (bool dated = false; *p != ':'; p++) {
        if (ends_line(*p) || *p == '"') {
            return NULL;
        }
        if (*p == stop && (stop != ' ' || dated || p == start || !is_digit(p[1]))) {
            return NULL;
        }
        dated |= *p == stop;
    }
    if (p == start || !is_digit(p[-1]) || !is_sixtieths(p) || !is_sixtieths(p + 3)) {
        return NULL;
    }
    const unsigned hours =
        digit(p[-1]) + (p - start > 1 && is_digit(p[-2]) ? 10 * digit(p[-2]) : 0);
    const unsigned minutes = 10 * digit(p[1]) + digit(p[2]);
    uint64_t ticks = 10 * digit(p[4]) + digit(p[5]);
    ptrdiff_t decimals = 0;
    p += 6;
    if (*p == '.' || *p == ':' || (*p == ',' && stop != ',')) {
        const char *fraction = p + 1;
        p = append_digits(fraction, &ticks);
        decimals = p - fraction;
        if (decimals == 0 || decimals > 12 || (fraction[-1] == ':' && decimals != 3)) {
            return NULL;
        }
    }
    *value = 3600.0 * hours + 60.0 * minutes + (double)ticks / POWERS[decimals];
    p += *p == ' ' && stop != ' ' && is_letter(p[1]);
    for (int letters = 0; letters < LONGEST_ZONE && is_letter(*p); letters++) {
        p++;
    }
    if ((*p == '+' || *p == '-') && is_digit(p[1]) && is_digit(p[2])) {
        p += 3 + (p[3] == ':');
        if (!is_digit(p[0]) || !is_digit(p[1])) {
            return NULL;
        }
        p += 2;
    }
    return p + (*p == ']');
}

static const char *read_text(const char *p, char stop) {
    for (; *p != stop && !ends_line(*p); p++) {
        if (*p == '"' || (stop == ' ' && (*p == '\t' || *p == '(' || *p == '['))) {
            return NULL;
        }
    }
    return p;
}

/* Words at the start of a line may be `Total` or a comment, unless the line above has them too. */
static bool starts_anew(const char *text, const char *line, const char *end) {
    for (const char *p = line; p < end && *line != '#'; p++) {
        if (is_digit(*p)) {
            return false;
        }
    }
    if (line == text) {
        return end > line;
    }
    const char *above = line - 1;
    while (above > text && above[-1] != '\n') {
        above--;
    }
    return *line == '#' || memcmp(above, line, (size_t)(end - line)) != 0;
}

/* The form of the number from `p` to `end`, whose value is `value`. */
static inline uint32_t form_of(const char *p, const char *end, char decimal, double value) {
    p += !is_digit(*p) && *p != decimal;
    uint64_t whole = 0;
    const char *mark = append_digits(p, &whole);
    if (mark == end) {
        if (value == 0 || fabs(value) == 999) {
            return 0;
        }
        return end - p > 3 ? RW_FORM_LONG_WHOLE : RW_FORM_SHORT_WHOLE;
    }
    const bool grouped = whole > 0 && *p != '0' && mark - p <= 3 && *mark == decimal &&
                         end - mark == 4 && append_digits(mark + 1, &whole) == end;
    return grouped ? RW_FORM_GROUPED : RW_FORM_FRACTION;
}

/* A cell that is not a bare number. */
static const char *read_cell(const rw_text_format *format, uint8_t kind, const char *p,
                             double *value) {
    const bool quoted = *p == '"';
    const char stop = (char)(quoted ? '"' : format->delimiter);
    p += quoted;
    *value = (double)NAN;
    if (kind == RW_CELL_TEXT) {
        p = read_text(p, stop);
    } else if (kind == RW_CELL_TIME) {
        p = read_time(p, stop, value);
    } else if (*p != stop && !ends_line(*p)) {
        p = read_number(p, format->decimal, value);
    }
    if (p && quoted) {
        return *p == '"' ? p + 1 : NULL;
    }
    return p;
}

static const char *read_row(const rw_text_format *format, const char *text, const char *line,
                            double *out, size_t capacity) {
    const char delimiter = format->delimiter, decimal = format->decimal;
    const char *p = line;
    bool filled = false;
    for (size_t column = 0; column < format->columns; column++) {
        const uint8_t kind = format->kinds[column];
        const char *start = past_blanks(p, delimiter);
        if (column > 0 && delimiter == ' ') {
            if (start == p || ends_line(*start)) {
                return NULL;
            }
        } else if (column > 0) {
            if (*start != delimiter) {
                return NULL;
            }
            start = past_blanks(start + 1, delimiter);
        }
        double value;
        p = kind == RW_CELL_NUMBER ? read_number(start, decimal, &value) : NULL;
        if (!p) {
            p = read_cell(format, kind, start, &value);
        }
        if (!p) {
            return NULL;
        }
        const bool ends_cell = *p == delimiter || ends_line(*p) || *p == ' ' || *p == '\t';
        if (format->forms[column] < RW_FORM_FRACTION && kind == RW_CELL_NUMBER && ends_cell &&
            !isnan(value)) {
            const bool quoted = *start == '"';
            format->forms[column] |= form_of(start + quoted, p - quoted, decimal, value);
        }
        if (kind != RW_CELL_TEXT) {
            filled |= !isnan(value);
            *out = value;
            out += capacity;
        } else if (column == 0 && starts_anew(text, line, p)) {
            return NULL;
        }
    }
    p = past_blanks(p, delimiter);
    p += *p == '\r';
    return filled && *p == '\n' ? p + 1 : NULL;
}

void rw_text_rows(const rw_text_format *format, const char *text, size_t length, double *out,
                  size_t capacity, rw_text_position *at) {
    rw_text_position now = *at;
    while (now.offset < length && now.rows < capacity) {
        const char *line = text + now.offset, *next = line + (*line == '\r');
        if (*next == '\n' && format->skips_blank_lines) {
            next++;
        } else {
            next = read_row(format, text, line, out + now.rows, capacity);
            if (!next) {
                break;
            }
            now.rows++;
        }
        now.offset = (size_t)(next - text);
        now.lines++;
    }
    *at = now;
}

size_t rw_text_lines(const char *text, size_t length) {
    enum { RUN = 224 }; /* so few that a byte counts them, which lets the compiler use vectors */
    size_t lines = 0, i = 0;
    for (; i + RUN <= length; i += RUN) {
        uint8_t found = 0;
        for (size_t k = 0; k < RUN; k++) {
            found = (uint8_t)(found + (text[i + k] == '\n'));
        }
        lines += found;
    }
    for (; i < length; i++) {
        lines += text[i] == '\n';
    }
    return lines;
}
