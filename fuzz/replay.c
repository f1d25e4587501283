/* Drives a fuzz target without libFuzzer: runs it on files and folders of files, and then on
 * -runs=N mutations of them, chosen by -seed=N. An input that aborts is saved as crash-input;
 * abort_on_error=1 in the sanitizers' options makes their findings abort too. */
#include "target.h"

#include <isopel/helpers.h>

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { MAX_EDITS = 4, MAX_SPLICE = 16 };

static pel_bytes current;

static void save_current(int number) {
    const int descriptor = open("crash-input", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (write(descriptor, current.data, current.size) < 0)
        _exit(EXIT_FAILURE);
    signal(number, SIG_DFL);
    raise(number);
}

/* From a copy of its exact size, so that the sanitizers see a read beyond the end. */
static void run_target(const uint8_t *data, size_t size) {
    uint8_t *copy = malloc(PEL_MAX(size, 1));
    REQUIRE(copy);
    memcpy(copy, data, size);
    current = (pel_bytes){data, size};
    LLVMFuzzerTestOneInput(copy, size);
    free(copy);
}

static size_t random_below(unsigned short seed[3], size_t limit) {
    return limit ? (size_t)nrand48(seed) % limit : 0;
}

/* Changes a bit or a byte, cuts, removes or inserts. Headers get more than their share. */
static void edit(unsigned short seed[3], pel_buffer *input, const pel_buffer *donor) {
    static const uint8_t telling[] = {0, '0', '9', 0xFF};
    const size_t reach = random_below(seed, 2) ? input->size : PEL_MIN(input->size, 128);
    const size_t at = random_below(seed, reach), from = random_below(seed, donor->size);
    size_t length = 1 + random_below(seed, MAX_SPLICE);
    const size_t kind = input->size ? random_below(seed, 8) : 7;
    if (kind < 2) {
        input->data[at] ^= 1 << random_below(seed, 8);
    } else if (kind < 4) {
        input->data[at] =
            kind == 2 ? random_below(seed, 256) : telling[random_below(seed, sizeof telling)];
    } else if (kind == 4) {
        input->size = at;
    } else if (kind == 5) {
        length = PEL_MIN(length, input->size - at);
        input->size -= length;
        memmove(input->data + at, input->data + at + length, input->size - at);
    } else {
        length = PEL_MIN(length, donor->size - from);
        memmove(input->data + at + length, input->data + at, input->size - at);
        memcpy(input->data + at, donor->data + from, length);
        input->size += length;
    }
}

static void run_mutation(unsigned short seed[3], const pel_buffer *inputs, size_t count) {
    const pel_buffer *original = &inputs[random_below(seed, count)];
    pel_buffer input = {malloc(original->size + (size_t)MAX_EDITS * MAX_SPLICE), original->size, 0};
    REQUIRE(input.data && original->data);
    memcpy(input.data, original->data, original->size);
    for (size_t edits = 1 + random_below(seed, MAX_EDITS); edits > 0; edits--)
        edit(seed, &input, &inputs[random_below(seed, count)]);
    run_target(input.data, input.size);
    free(input.data);
}

int main(int argc, char **argv) {
    unsigned long runs = 0;
    unsigned short seed[3] = {0};
    glob_t paths = {0};
    for (int i = 1; i < argc; i++) {
        char pattern[4096];
        snprintf(pattern, sizeof pattern, "%s/*", argv[i]);
        const int flags = paths.gl_pathv ? GLOB_APPEND : 0;
        if (strncmp(argv[i], "-runs=", 6) == 0)
            runs = strtoul(argv[i] + 6, NULL, 10);
        else if (strncmp(argv[i], "-seed=", 6) == 0)
            seed[1] = (unsigned short)strtoul(argv[i] + 6, NULL, 10);
        else if (glob(pattern, flags, NULL, &paths) != 0)
            REQUIRE(glob(argv[i], flags | GLOB_NOCHECK, NULL, &paths) == 0);
    }
    const size_t count = paths.gl_pathc;
    REQUIRE(count > 0 && paths.gl_pathv);
    pel_buffer *inputs = calloc(count, sizeof *inputs);
    REQUIRE(inputs);
    signal(SIGABRT, save_current);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(pel_read_file(paths.gl_pathv[i], &inputs[i]) == PEL_OK);
        run_target(inputs[i].data, inputs[i].size);
    }
    for (unsigned long run = 0; run < runs; run++)
        run_mutation(seed, inputs, count);
    printf("%zu inputs and %lu mutations passed\n", count, runs);
    for (size_t i = 0; i < count; i++)
        pel_buffer_free(&inputs[i]);
    free(inputs);
    globfree(&paths);
    return 0;
}
