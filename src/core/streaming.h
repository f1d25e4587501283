/* Copies of host memory that write past the caches, which spares reading the destination first. */
#ifndef PEL_CORE_STREAMING_H
#define PEL_CORE_STREAMING_H

#include "core/common.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

static inline void pel_stream_bytes(uint8_t *to, const uint8_t *from, size_t size) {
    size_t done = 0;
#ifdef __SSE2__
    enum { LINE = 64 };
    done = PEL_MIN(-(uintptr_t)to % LINE, size);
    memcpy(to, from, done);
    for (const size_t end = done + (size - done) / LINE * LINE; done < end; done += 16)
        _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
#endif
    memcpy(to + done, from + done, size - done);
}

/* A thread calls this before it hands on what it has streamed. */
static inline void pel_finish_streaming(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}

#endif
