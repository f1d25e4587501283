#include "report.h"

#include "command.h"
#include "path.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MESSAGE_SIZE = 10000, GRACE_SECONDS = 2 };

#define PROGRESS_DELAY 0.5
#define PROGRESS_PERIOD 0.1

/* Guards standard error and `progress`. */
static pthread_mutex_t terminal_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    double due;
    bool started, enabled, visible;
} progress;

static atomic_int caught_signal;

/* Decodes the UTF-8 character at `text`. Returns its length, or 0 if the bytes are none. */
static int decode_character(const unsigned char *text, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xC0 || text[0] > 0xF4)
        return 0;
    const int length = text[0] < 0xE0 ? 2 : text[0] < 0xF0 ? 3 : 4;
    *code &= 0x7FU >> length;
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3FU);
    }
    const bool is_surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < smallest[length] || *code > 0x10FFFF || is_surrogate ? 0 : length;
}

static void print_escaped(FILE *stream, const char *text, bool json) {
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code;
        const int length = decode_character(at, &code);
        if (length == 0) /* in JSON, the lone surrogate that Python's os.fsdecode() gives */
            fprintf(stream, json ? "\\udc%02x" : "\\x%02x", *at);
        else if (code == '\n')
            fputs("\\n", stream);
        else if (code < 0x20 || (code >= 0x7F && code < 0xA0))
            fprintf(stream, json || code >= 0x80 ? "\\u%04x" : "\\x%02x", (unsigned)code);
        else if (json && (code == '"' || code == '\\'))
            fprintf(stream, "\\%c", *at);
        else
            fwrite(at, 1, (size_t)length, stream);
        at += PEL_MAX(length, 1);
    }
}

void print_text(FILE *stream, const char *text) {
    print_escaped(stream, text, false);
}

void print_json_string(FILE *stream, const char *text) {
    fputc('"', stream);
    print_escaped(stream, text, true);
    fputc('"', stream);
}

static void erase_progress(void) {
    if (progress.visible) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    progress.visible = false;
}

static void report_list(const char *format, va_list values) {
    char message[MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, values);
    pthread_mutex_lock(&terminal_lock);
    erase_progress();
    fputs("isopel: ", stderr);
    print_text(stderr, message);
    fputc('\n', stderr);
    fflush(stderr);
    pthread_mutex_unlock(&terminal_lock);
}

void report(const char *format, ...) {
    va_list values;
    va_start(values, format);
    report_list(format, values);
    va_end(values);
}

int report_usage(const char *format, ...) {
    va_list values;
    va_start(values, format);
    report_list(format, values);
    va_end(values);
    fputs("Try 'isopel --help'.\n", stderr);
    return EXIT_USAGE;
}

bool report_status(const char *path, pel_status status, const char *message) {
    if (status >= 0 && status != PEL_WARNING)
        return true;
    const char *label = status == PEL_WARNING ? "warning: " : "";
    if (path)
        report("%s%s: %s", label, path, without_path(message, path));
    else
        report("%s%s", label, message);
    return status >= 0;
}

double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void progress_show(uint64_t done, uint64_t total, const char *unit) {
    const double now = monotonic_seconds();
    pthread_mutex_lock(&terminal_lock);
    if (!progress.started) {
        progress.started = true;
        progress.enabled = isatty(STDERR_FILENO);
        progress.due = now + PROGRESS_DELAY;
    }
    if (progress.enabled && now >= progress.due) {
        fprintf(stderr, "\r%" PRIu64, done);
        if (total)
            fprintf(stderr, "/%" PRIu64, total);
        fprintf(stderr, " %s\033[K", unit);
        fflush(stderr);
        progress.visible = true;
        progress.due = now + PROGRESS_PERIOD;
    }
    pthread_mutex_unlock(&terminal_lock);
}

void progress_clear(void) {
    pthread_mutex_lock(&terminal_lock);
    erase_progress();
    pthread_mutex_unlock(&terminal_lock);
}

/* By now the caught signal has its default action again. */
static void on_deadline(int number) {
    (void)number;
    raise(caught_signal);
}

static void on_signal(int number) {
    caught_signal = number;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_deadline}, NULL);
    alarm(GRACE_SECONDS);
}

void catch_interrupts(void) {
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < PEL_COUNT(signals); i++) {
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) /* as by nohup */
            sigaction(signals[i], &action, NULL);
    }
}

int interrupted(void) {
    return caught_signal;
}
