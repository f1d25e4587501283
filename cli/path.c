#include "path.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

pel_status format_path(char **path, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vasprintf(path, format, values);
    va_end(values);
    if (length >= 0)
        return PEL_OK;
    *path = NULL;
    return fail_memory();
}

const char *slash_after(const char *folder) {
    return *last_component(folder) ? "/" : "";
}

const char *last_component(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *extension_of(const char *path) {
    const char *name = last_component(path), *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

const char *without_path(const char *message, const char *path) {
    const size_t length = strlen(path);
    const bool has_path =
        strncmp(message, path, length) == 0 && strncmp(message + length, ": ", 2) == 0;
    return has_path ? message + length + 2 : message;
}
