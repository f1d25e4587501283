/* Messages, progress and interruption. Thread-safe. Control characters and bytes that are not UTF-8
 * are printed as escapes, so that a file's name stays text on one line. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <isopel/status.h>
#include <stdio.h>

/* Prints "isopel: MESSAGE" to standard error. */
void report(const char *format, ...) PEL_PRINTF(1, 2);

/* Prints an error or a warning, and nothing for other statuses. `path` is put in front unless it is
 * NULL or the message starts with it. Returns whether there is a result: status >= 0. */
bool report_status(const char *path, pel_status status, const char *message);

/* Reports a wrong command line, points to --help and returns EXIT_USAGE. */
int report_usage(const char *format, ...) PEL_PRINTF(1, 2);

void print_text(FILE *stream, const char *text);
void print_json_string(FILE *stream, const char *text);

double monotonic_seconds(void);

/* Shows "done/total unit" once work has lasted half a second, if standard error is a terminal.
 * `total` is 0 when it is not known. */
void progress_show(uint64_t done, uint64_t total, const char *unit);
void progress_clear(void);

/* From here on Ctrl-C and SIGTERM only set a flag, so that long work can discard unfinished files;
 * main() then ends by that signal. Work that is blocked, as on a pipe, gets two seconds for that,
 * and a second Ctrl-C ends the process at once. */
void catch_interrupts(void);

/* The signal that was caught, or 0. */
int interrupted(void);

#endif
