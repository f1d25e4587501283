/* A cursor over the text in PNM and NPY files, which need not end with a zero. */
#ifndef PEL_CODECS_TEXT_H
#define PEL_CODECS_TEXT_H

#include "core/common.h"

typedef struct pel_text {
    const uint8_t *at, *end;
} pel_text;

static inline size_t pel_text_left(const pel_text *text) {
    return (size_t)(text->end - text->at);
}

/* The next byte, or -1 at the end. */
static inline int pel_text_peek(const pel_text *text) {
    return text->at < text->end ? *text->at : -1;
}

static inline bool pel_is_space(int byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline bool pel_is_digit(int byte) {
    return byte >= '0' && byte <= '9';
}

/* Reads decimal digits, if any come next. A value beyond 32 bits becomes UINT32_MAX. */
static inline bool pel_text_number(pel_text *text, uint32_t *value) {
    const uint8_t *start = text->at;
    uint64_t sum = 0;
    for (; pel_is_digit(pel_text_peek(text)); text->at++)
        sum = PEL_MIN(sum * 10 + (uint64_t)(*text->at - '0'), UINT32_MAX);
    *value = (uint32_t)sum;
    return text->at > start;
}

/* A width or height that a header of this format gives. */
static inline pel_status pel_check_side(const char *format, const char *name, uint32_t value) {
    if (value == 0)
        return pel_fail(PEL_ERROR_DATA, "the %s header gives a %s of 0", format, name);
    if (value > INT32_MAX)
        return pel_fail(PEL_ERROR_LIMIT, "the %s header gives a %s past the limit of %d pixels",
                        format, name, INT32_MAX);
    return PEL_OK;
}

#endif
