#include "parse.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* How much of a wrong value a message repeats. */
enum { SHOWN = 40 };

static pel_status fail_value(const char *text, size_t length, const char *what,
                             const char *remedy) {
    if (length == 0)
        length = strcspn(text, ":");
    if (length == 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is missing: give %s", what, remedy);
    return pel_fail(PEL_ERROR_ARGUMENT, "%s is '%.*s': give %s", what, (int)PEL_MIN(length, SHOWN),
                    text, remedy);
}

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

pel_status parse_int64(const char **text, const char *what, int64_t low, int64_t high,
                       int64_t *value) {
    const size_t sign = **text == '-', digits = count_digits(*text + sign);
    errno = 0;
    const long long number = digits ? strtoll(*text, NULL, 10) : 0;
    const bool has_fraction = digits && (*text)[sign + digits] == '.';
    if (!digits || has_fraction || errno == ERANGE || number < low || number > high) {
        char remedy[96];
        snprintf(remedy, sizeof remedy, "a whole number from %" PRId64 " to %" PRId64, low, high);
        return fail_value(*text, digits && !has_fraction ? sign + digits : 0, what, remedy);
    }
    *text += sign + digits;
    *value = number;
    return PEL_OK;
}

pel_status parse_int(const char **text, const char *what, int32_t low, int32_t high,
                     int32_t *value) {
    int64_t number = 0;
    PEL_TRY(parse_int64(text, what, low, high, &number));
    *value = (int32_t)number;
    return PEL_OK;
}

pel_status parse_real(const char **text, const char *what, double low, double high, double *value) {
    /* strtod() alone would also take blanks, "nan", "inf" and hexadecimal. */
    const size_t decimal = strspn(*text, "0123456789.eE+-");
    char *end;
    const double number = strtod(*text, &end);
    const size_t length = (size_t)(end - *text);
    if (length == 0 || length > decimal || !(number >= low && number <= high)) {
        char remedy[96];
        snprintf(remedy, sizeof remedy, "a number from %g to %g", low, high);
        return fail_value(*text, length, what, remedy);
    }
    *text = end;
    *value = number;
    return PEL_OK;
}

pel_status parse_size(const char **text, int32_t *width, int32_t *height) {
    PEL_TRY(parse_int(text, "the width", 1, PEL_MAX_SIDE, width));
    PEL_TRY(parse_expect(text, 'x'));
    return parse_int(text, "the height", 1, PEL_MAX_SIDE, height);
}

pel_status parse_choice(const char **text, const char *what, const choice *choices, int *value) {
    const size_t length = strcspn(*text, ":");
    char names[256] = "";
    for (const choice *next = choices; next->name; next++) {
        if (strlen(next->name) == length && strncasecmp(*text, next->name, length) == 0) {
            *text += length;
            *value = next->value;
            return PEL_OK;
        }
        const char *separator = next == choices ? "" : next[1].name ? ", " : " or ";
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", separator, next->name);
    }
    return fail_value(*text, length, what, names);
}

bool parse_skip(const char **text, char expected) {
    const bool found = **text == expected;
    *text += found;
    return found;
}

pel_status parse_expect(const char **text, char expected) {
    if (parse_skip(text, expected))
        return PEL_OK;
    if (**text == '\0')
        return pel_fail(PEL_ERROR_ARGUMENT, "it ends where '%c' should follow", expected);
    return pel_fail(PEL_ERROR_ARGUMENT, "'%c' should come before '%.*s'", expected, SHOWN, *text);
}

pel_status parse_end(const char *text) {
    return *text ? pel_fail(PEL_ERROR_ARGUMENT, "'%.*s' is left over at its end", SHOWN, text)
                 : PEL_OK;
}
