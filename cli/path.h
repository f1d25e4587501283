/* File names as text. */
#ifndef CLI_PATH_H
#define CLI_PATH_H

#include <isopel/helpers.h>

static inline pel_status fail_memory(void) {
    return pel_fail(PEL_ERROR_MEMORY, "out of memory");
}

/* The caller frees the path. */
pel_status format_path(char **path, const char *format, ...) PEL_PRINTF(2, 3);

/* What joins a name to this folder: "/", or "" if it ends with one. */
const char *slash_after(const char *folder);

const char *last_component(const char *path);

/* The extension with its dot, or the empty string at the path's end. */
const char *extension_of(const char *path);

/* The message after a leading "PATH: ", or all of it. */
const char *without_path(const char *message, const char *path);

#endif
