/* The table and the JSON. */
#include "bench.h"

static double copy_share(const bench_machine *machine, const bench_result *result) {
    return result->ours_us ? result->bytes / result->ours_us / machine->copy_bytes_per_us : 0;
}

void bench_print_heading(const bench_machine *machine) {
    printf("GPU: %s; a copy moves %.0f GB/s; %d host threads\n", machine->name,
           machine->copy_bytes_per_us / 1e3, machine->threads);
    printf("%-27s%11s%11s%8s%8s%7s%7s%10s  %s\n", "case", "ours us", "peer us", "ratio", "target",
           "", "copy %", "items/s", "peer");
}

static void print_cell(int width, int decimals, double value) {
    if (value)
        printf("%*.*f", width, decimals, value);
    else
        printf("%*s", width, "-");
}

void bench_print_row(const bench_machine *machine, const bench_case *entry,
                     const bench_result *result) {
    const double ratio = result->ours_us ? result->peer_us / result->ours_us : 0;
    const char *verdict = !ratio || !entry->target ? "" : ratio >= entry->target ? "met" : "MISSED";
    printf("%-27s", entry->name);
    print_cell(11, 1, result->ours_us);
    print_cell(11, 1, result->peer_us);
    print_cell(8, 2, ratio);
    print_cell(8, 2, entry->target);
    printf("%7s", *result->error ? "FAILED" : verdict);
    print_cell(7, 0, 100 * copy_share(machine, result));
    print_cell(10, 0, result->ours_us ? 1e6 * (double)result->items / result->ours_us : 0);
    printf("  %s%s%s\n", result->peer, *result->peer && *result->note ? "; " : "", result->note);
    if (*result->error)
        printf("    %s\n", result->error);
}

static void write_string(FILE *file, const char *key, const char *text) {
    fprintf(file, "\"%s\": \"", key);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(file, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    fputc('"', file);
}

static void write_number(FILE *file, const char *key, double value) {
    if (value)
        fprintf(file, ", \"%s\": %.6g", key, value);
    else
        fprintf(file, ", \"%s\": null", key);
}

static void write_case(FILE *file, const bench_machine *machine, const bench_case *entry,
                       const bench_result *result) {
    const bool failed = *result->error;
    write_string(file, "case", entry->name);
    fputs(", ", file);
    write_string(file, "peer", result->peer);
    write_number(file, "ours_us", failed ? 0 : result->ours_us);
    write_number(file, "peer_us", result->peer_us);
    write_number(file, "target", entry->target);
    write_number(file, "items", (double)result->items);
    write_number(file, "copy_share", failed ? 0 : copy_share(machine, result));
    fputs(", ", file);
    write_string(file, failed ? "error" : "note", failed ? result->error : result->note);
}

void bench_write_json(FILE *file, const bench_machine *machine, const bench_case *const *cases,
                      const bench_result *results, size_t count) {
    fputc('{', file);
    write_string(file, "gpu", machine->name);
    write_number(file, "copy_gb_per_s", machine->copy_bytes_per_us / 1e3);
    write_number(file, "threads", machine->threads);
    for (int studies = 0; studies < 2; studies++) {
        const char *separator = "";
        fprintf(file, ",\n \"%s\": [", studies ? "studies" : "cases");
        for (size_t i = 0; i < count; i++) {
            if ((cases[i]->target == 0) != studies)
                continue;
            fprintf(file, "%s\n  {", separator);
            write_case(file, machine, cases[i], &results[i]);
            fputc('}', file);
            separator = ",";
        }
        fputc(']', file);
    }
    fputs("}\n", file);
}
