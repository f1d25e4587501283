#include "codecs/jpeg/stuffing.h"

#include "core/common.h"

#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* Few enough pairs that a byte counts them. */
enum { STRETCH = 256 };

enum { CACHE_LINE = 64, PREFETCH_DISTANCE = 4096 };

/* The processor's own prefetching stops at each page's end. The address may be past the file's. */
static inline void prefetch(const uint8_t *data) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    __builtin_prefetch((const void *)((uintptr_t)data + PREFETCH_DISTANCE), 0, 2);
}

/* Passes over whole stretches that hold no marker. */
PEL_VECTORIZED static pel_stuffed_run measure_stretches(const uint8_t *data, size_t end) {
    size_t at = 0, stuffed = 0;
    for (; at + STRETCH < end; at += STRETCH) {
        uint8_t count = 0, marker = 0;
        for (size_t line = 0; line < STRETCH; line += CACHE_LINE)
            prefetch(data + at + line);
        for (size_t i = 0; i < STRETCH; i++) {
            const uint8_t is_ff = data[at + i] == 0xff ? 0xff : 0;
            count -= is_ff;
            marker |= is_ff & data[at + i + 1];
        }
        if (marker)
            break;
        stuffed += count;
    }
    return (pel_stuffed_run){at, at - stuffed};
}

pel_stuffed_run pel_measure_stuffed(const uint8_t *data, const uint8_t *file_end, size_t limit) {
    const size_t available = (size_t)(file_end - data), end = PEL_MIN(available, limit);
    const pel_stuffed_run stretches = measure_stretches(data, end);
    size_t at = stretches.size, stuffed = stretches.size - stretches.length;
    while (at < end) {
        const uint8_t *ff = memchr(data + at, 0xff, end - at);
        at = ff ? (size_t)(ff - data) : end;
        if (!ff || at + 1 == available || ff[1] != 0)
            break;
        at += 2;
        stuffed++;
    }
    return (pel_stuffed_run){at, at - stuffed};
}

size_t pel_unstuff(const uint8_t *data, size_t size, uint8_t *out) {
    const uint8_t *end = data + size, *first_out = out;
#ifdef __SSE2__
    /* Copies 32 bytes, and keeps them up to the first 0xff. At least half of what is left is
     * output, so the rest is overwritten later. */
    while (end - data >= 64) {
        prefetch(data);
        const __m128i low = _mm_loadu_si128((const __m128i *)data), ff = _mm_set1_epi8(-1);
        const __m128i high = _mm_loadu_si128((const __m128i *)data + 1);
        _mm_storeu_si128((__m128i *)out, low);
        _mm_storeu_si128((__m128i *)out + 1, high);
        const uint32_t found = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(low, ff)) |
                               (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(high, ff)) << 16;
        const int kept = found ? __builtin_ctz(found) + 1 : 32;
        out += kept;
        data += found ? kept + 1 : 32;
    }
#endif
    while (data < end) {
        *out++ = *data;
        data += *data == 0xff ? 2 : 1;
    }
    return (size_t)(out - first_out);
}

#ifdef __SSE2__
#define VBMI2_FUNCTION __attribute__((target("avx512bw,avx512vbmi,avx512vbmi2,bmi2,popcnt")))

VBMI2_FUNCTION static inline uint64_t first_lanes(size_t count) {
    return _bzhi_u64(UINT64_MAX, (unsigned)PEL_MIN(count, CACHE_LINE));
}

/* Joins the compressed vectors into the destination's lines in registers, at the speed of a plain
 * copy however many bytes are stuffed. */
VBMI2_FUNCTION static pel_stuffed_run unstuff_to_marker_vbmi2(const uint8_t *data, size_t size,
                                                              uint8_t *out) {
    const __m512i lanes = _mm512_set_epi64(
        0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
        0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    size_t filled = (uintptr_t)out % CACHE_LINE;
    uint8_t *line = out - filled;
    uint64_t own = ~first_lanes(filled); /* the first line starts with others' bytes */
    uint64_t after_ff = 0;
    __m512i pending = _mm512_setzero_si512();
    for (size_t at = 0; at < size; at += CACHE_LINE) {
        prefetch(data + at);
        const __m512i loaded = _mm512_maskz_loadu_epi8(first_lanes(size - at), data + at);
        const __m512i next = _mm512_maskz_loadu_epi8(first_lanes(size - at - 1), data + at + 1);
        const uint64_t found = _mm512_cmpeq_epi8_mask(loaded, _mm512_set1_epi8(-1));
        const uint64_t markers = _mm512_mask_test_epi8_mask(found, next, next);
        if (__builtin_expect(markers != 0, 0)) {
            size = at + (size_t)__builtin_ctzll(markers);
            __asm__ volatile(""); /* a branch, so that the next load need not wait for this */
        }
        const uint64_t kept = first_lanes(size - at) & ~(found << 1 | after_ff);
        after_ff = found >> 63;
        const __m512i rotated =
            _mm512_permutexvar_epi8(_mm512_sub_epi8(lanes, _mm512_set1_epi8((char)filled)),
                                    _mm512_maskz_compress_epi8(kept, loaded));
        pending = _mm512_mask_blend_epi8(first_lanes(filled), rotated, pending);
        filled += (size_t)__builtin_popcountll(kept);
        if (filled < CACHE_LINE)
            continue;
        if (own == UINT64_MAX)
            _mm512_stream_si512((__m512i *)line, pending);
        else
            _mm512_mask_storeu_epi8(line, own, pending);
        own = UINT64_MAX;
        pending = rotated;
        line += CACHE_LINE;
        filled -= CACHE_LINE;
    }
    _mm512_mask_storeu_epi8(line, own & first_lanes(filled), pending);
    return (pel_stuffed_run){size, (size_t)(line + filled - out)};
}

static size_t unstuff_for_upload_sse2(const uint8_t *data, size_t size, uint8_t *out) {
    enum { STEP = 4096 };
    if (size < STEP)
        return pel_unstuff(data, size, out);
    const uint8_t *first_out = out;
    /* Mirrors the destination's lines, from the one that `out` is in. */
    _Alignas(CACHE_LINE) uint8_t lines[STEP + 2 * CACHE_LINE];
    size_t skipped = (uintptr_t)out % CACHE_LINE, filled = skipped;
    while (size > 0) {
        size_t step = PEL_MIN(size, STEP);
        step += data[step - 1] == 0xff;
        filled += pel_unstuff(data, step, lines + filled);
        data += step;
        size -= step;
        const size_t head = PEL_ROUND_UP(skipped, CACHE_LINE),
                     whole = filled / CACHE_LINE * CACHE_LINE;
        memcpy(out, lines + skipped, head - skipped);
        out += head - skipped;
        for (size_t i = head; i < whole; i += 16, out += 16)
            _mm_stream_si128((__m128i *)out, _mm_load_si128((const __m128i *)(lines + i)));
        memmove(lines, lines + whole, filled - whole);
        filled -= whole;
        skipped = 0;
    }
    memcpy(out, lines, filled);
    return (size_t)(out - first_out) + filled;
}
#endif

size_t pel_unstuff_for_upload(const uint8_t *data, size_t size, uint8_t *out) {
#ifdef __SSE2__
    return __builtin_cpu_supports("avx512vbmi2") ? unstuff_to_marker_vbmi2(data, size, out).length
                                                 : unstuff_for_upload_sse2(data, size, out);
#else
    return pel_unstuff(data, size, out);
#endif
}

pel_stuffed_run pel_unstuff_to_marker(const uint8_t *data, const uint8_t *file_end, uint8_t *out) {
    enum { CACHED_SIZE = 32 << 10 };
#ifdef __SSE2__
    if (__builtin_cpu_supports("avx512vbmi2"))
        return unstuff_to_marker_vbmi2(data, (size_t)(file_end - data), out);
#endif
    pel_stuffed_run total = {0, 0}, run;
    do {
        run = pel_measure_stuffed(data + total.size, file_end, CACHED_SIZE);
        total.length += pel_unstuff_for_upload(data + total.size, run.size, out + total.length);
        total.size += run.size;
    } while (run.size >= CACHED_SIZE);
    return total;
}

void pel_finish_unstuffing(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}
