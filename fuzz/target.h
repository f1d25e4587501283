/* What a fuzz target defines, and how it reports a broken promise. */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <isopel/isopel.h>

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s is false; last message: %s\n", __FILE__, __LINE__,          \
                    #condition, pel_last_error());                                                 \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* One thread, and no cache that would hide a freed image from the sanitizers. */
static inline pel_queue *create_cpu_queue(void) {
    pel_queue *queue;
    const pel_queue_options options = {.backend = PEL_BACKEND_CPU, .threads = 1, .cache_memory = 1};
    REQUIRE(pel_queue_create(&queue, &options) == PEL_OK);
    return queue;
}

#endif
