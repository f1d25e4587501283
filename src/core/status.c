#include "core/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Room for the longest path and a sentence about it. */
enum { MESSAGE_SIZE = 4096 + 512 };

static _Thread_local char last_error[MESSAGE_SIZE];

const char *pel_last_error(void) {
    return last_error;
}

void pel_set_last_error(const char *format, ...) {
    char message[MESSAGE_SIZE]; /* an argument may be last_error itself */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

const char *pel_status_name(pel_status status) {
    switch (status) {
    case PEL_OK:
        return "ok";
    case PEL_WARNING:
        return "warning";
    case PEL_END:
        return "end";
    case PEL_ERROR_ARGUMENT:
        return "argument error";
    case PEL_ERROR_MEMORY:
        return "out of memory";
    case PEL_ERROR_DEVICE:
        return "device error";
    case PEL_ERROR_FILE:
        return "file error";
    case PEL_ERROR_DATA:
        return "data error";
    case PEL_ERROR_UNSUPPORTED:
        return "unsupported";
    case PEL_ERROR_LIMIT:
        return "past a limit";
    case PEL_ERROR_INTERRUPTED:
        return "interrupted";
    }
    return "unknown status";
}

const char *pel_route_name(pel_route route) {
    static const char *const names[] = {"none", "cpu", "hybrid", "gpu"};
    return (size_t)route < PEL_COUNT(names) ? names[route] : "unknown route";
}

#define QUOTE(text) #text
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

const char *pel_version(void) {
    return VERSION_TEXT(PEL_VERSION_MAJOR, PEL_VERSION_MINOR, PEL_VERSION_PATCH);
}
