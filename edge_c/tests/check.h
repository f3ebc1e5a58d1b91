/* Assertions for the C tests. The first one that fails ends the program. */
#ifndef RW_CHECK_H
#define RW_CHECK_H

#include <stdbool.h>

#define CHECK(condition) check_that((condition), #condition, __FILE__, __LINE__)
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
    check_near((double)(actual), (double)(expected), (double)(tolerance), #actual, __FILE__,       \
               __LINE__)

void check_that(bool holds, const char *text, const char *file, int line);
void check_near(double actual, double expected, double tolerance, const char *text,
                const char *file, int line);

#endif
