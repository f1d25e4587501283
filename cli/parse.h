/* Strict parsers for the command line. Each takes a cursor and moves it past what it reads; a
 * failure sets the thread's message, in which `what` names the value. For "N[:SIGMA]":
 *
 *     PEL_TRY(parse_int(&text, "the size", 1, 255, &size));
 *     if (parse_skip(&text, ':'))
 *         PEL_TRY(parse_real(&text, "sigma", 0, 1000, &sigma));
 *     return parse_end(text);
 */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include <isopel/helpers.h>

/* Decimal digits with an optional minus sign. */
pel_status parse_int(const char **text, const char *what, int32_t low, int32_t high,
                     int32_t *value);
pel_status parse_int64(const char **text, const char *what, int64_t low, int64_t high,
                       int64_t *value);

/* A finite decimal number, such as 2, -0.5 or 1e-3. */
pel_status parse_real(const char **text, const char *what, double low, double high, double *value);

/* WxH, each from 1 to PEL_MAX_SIDE. */
pel_status parse_size(const char **text, int32_t *width, int32_t *height);

typedef struct choice {
    const char *name;
    int value;
} choice;

/* A name, in any letter case, that runs to the next colon or the end. `choices` ends with {0}. */
pel_status parse_choice(const char **text, const char *what, const choice *choices, int *value);

/* Moves past `expected` if it comes next, and says whether it did. */
bool parse_skip(const char **text, char expected);

/* The same where it must come next. */
pel_status parse_expect(const char **text, char expected);

/* Nothing is left. */
pel_status parse_end(const char *text);

#endif
