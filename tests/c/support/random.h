/* A seeded generator. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdint.h>

static inline uint32_t random_next(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 32);
}

/* Both ends included. */
static inline int32_t random_between(uint64_t *seed, int32_t low, int32_t high) {
    return low + (int32_t)(random_next(seed) % (uint32_t)(high - low + 1));
}

#endif
