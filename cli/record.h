/* Prints records of named values to standard output, as indented text or as JSON. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include <stdbool.h>
#include <stdint.h>

/* Start from `{.json = ...}`. */
typedef struct record {
    bool json;
    bool in_list;
    bool has_values; /* in the current record or item */
    bool has_records, has_items;
} record;

/* In JSON the records form an array: call this after the last, also if there was none. */
void records_finish(record *out);

/* The record's first value is its title: the heading of the text, and `key` in JSON. */
void record_begin(record *out, const char *key, const char *title);
void record_end(record *out);

/* Keys are in snake_case. */
void record_text(record *out, const char *key, const char *value);
void record_int(record *out, const char *key, int64_t value);
void record_real(record *out, const char *key, double value);
void record_bool(record *out, const char *key, bool value);

/* A list of small records: call record_item() before the values of each. */
void record_begin_list(record *out, const char *key);
void record_item(record *out);
void record_end_list(record *out);

#endif
