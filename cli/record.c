#include "record.h"

#include "report.h"

#include <inttypes.h>
#include <math.h>

static void begin_value(record *out, const char *key) {
    if (out->json) {
        printf("%s\"%s\": ", out->has_values ? ", " : "", key);
    } else {
        fputs(!out->in_list ? "\n  " : out->has_values ? ", " : "\n    ", stdout);
        for (; *key; key++)
            putchar(*key == '_' ? ' ' : *key);
        fputs(out->in_list ? " " : ": ", stdout);
    }
    out->has_values = true;
}

void record_begin(record *out, const char *key, const char *title) {
    out->has_values = false;
    if (out->json) {
        fputs(out->has_records ? ",\n  {" : "[\n  {", stdout);
        record_text(out, key, title);
    } else {
        print_text(stdout, title);
    }
    out->has_records = true;
}

void record_end(record *out) {
    putchar(out->json ? '}' : '\n');
}

void records_finish(record *out) {
    if (out->json)
        puts(out->has_records ? "\n]" : "[]");
}

void record_text(record *out, const char *key, const char *value) {
    begin_value(out, key);
    (out->json ? print_json_string : print_text)(stdout, value);
}

void record_int(record *out, const char *key, int64_t value) {
    begin_value(out, key);
    printf("%" PRId64, value);
}

void record_real(record *out, const char *key, double value) {
    begin_value(out, key);
    if (out->json && !isfinite(value))
        fputs("null", stdout);
    else
        printf(out->json ? "%.15g" : "%g", value);
}

void record_bool(record *out, const char *key, bool value) {
    begin_value(out, key);
    fputs(out->json ? (value ? "true" : "false") : (value ? "yes" : "no"), stdout);
}

void record_begin_list(record *out, const char *key) {
    if (out->json) {
        begin_value(out, key);
        putchar('[');
    } else {
        printf("\n  %s:", key);
    }
    out->in_list = true;
    out->has_items = false;
}

void record_item(record *out) {
    if (out->json)
        fputs(out->has_items ? "}, {" : "{", stdout);
    out->has_items = true;
    out->has_values = false;
}

void record_end_list(record *out) {
    if (out->json)
        fputs(out->has_items ? "}]" : "]", stdout);
    out->in_list = false;
    out->has_values = true;
}
