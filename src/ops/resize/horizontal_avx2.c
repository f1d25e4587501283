/* The horizontal pass with AVX2. Colour goes two pixels at a time, one in each half of a vector,
 * and gray goes eight at a time. Loads reach past their taps, so a row's last pixels are left
 * undone. */
#include "ops/resize/rows.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define AVX2_INLINE static inline __attribute__((target("avx2"), always_inline))

/* The leading pixels that have `reach` bytes of the row from their first tap on. */
static int32_t pixels_within(const pel_resize_job *job, size_t reach) {
    const size_t pixel_size = job->channels * pel_type_size(job->type);
    int32_t count = job->x.length;
    while (count && (job->x.source - job->x_table[count - 1].first) * pixel_size < reach)
        count--;
    return count;
}

AVX2_INLINE __m256i load_halves(const void *low, const void *high) {
    return _mm256_loadu2_m128i(high, low);
}

AVX2_INLINE __m256i broadcast_halves(const pel_weight *low, const pel_weight *high) {
    return _mm256_blend_epi32(_mm256_set1_epi32(low->fixed), _mm256_set1_epi32(high->fixed), 0xf0);
}

/* With three channels the second pixel covers the first one's spare value. */
AVX2_INLINE void store_halves(uint32_t *sums, int channels, __m256i both) {
    _mm_storeu_si128((__m128i *)sums, _mm256_castsi256_si128(both));
    _mm_storeu_si128((__m128i *)(sums + channels), _mm256_extracti128_si256(both, 1));
}

/* Picks two neighbouring pixels' bytes as 16-bit pairs, channel by channel. */
AVX2_INLINE __m256i pairing(int channels) {
    const int pair = (int)(0x80008000u | (unsigned)channels << 16), next = 0x00010001;
    return _mm256_broadcastsi128_si256(
        _mm_setr_epi32(pair, pair + next, pair + 2 * next, pair + 3 * next));
}

/* OpenCV's weights fit 16 bits, so one multiplication takes two taps. */
AVX2_INLINE int32_t sum_color_pairs(const pel_resize_job *job, const uint8_t *source,
                                    uint32_t *sums, int taps) {
    const int channels = job->channels;
    const int32_t count = pixels_within(job, (size_t)(taps - 2) * channels + 16) & ~1;
    const pel_span *spans = job->x_table;
    const pel_weight *weights = pel_axis_weights(&job->x, spans, 0);
    const __m256i pairs = pairing(channels), low_halves = _mm256_set1_epi32(0x05040100);
    const __m256i two_weights = _mm256_add_epi32(
        low_halves, _mm256_setr_epi64x(0, 0, 0x0808080808080808, 0x0808080808080808));
    for (int32_t x = 0; x < count; x += 2, weights += 2 * taps, sums += 2 * channels) {
        const uint8_t *left = source + spans[x].first * channels;
        const uint8_t *right = source + spans[x + 1].first * channels;
        __m256i sum = _mm256_setzero_si256();
        for (int k = 0; k < taps; k += 2) {
            const __m256i both = taps == 2 ? load_halves(weights, weights)
                                           : load_halves(weights + k, weights + taps + k - 2);
            const __m256i pixels = load_halves(left + k * channels, right + k * channels);
            sum = _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, pairs),
                                                          _mm256_shuffle_epi8(both, two_weights)));
        }
        store_halves(sums, channels, sum);
    }
    return count;
}

/* The first four values in each half, as 32-bit integers or, for f32, as they are. */
AVX2_INLINE __m256i widen_halves(__m256i values, pel_type type) {
    if (type == PEL_TYPE_F32)
        return values;
    if (type == PEL_TYPE_U8)
        return _mm256_shuffle_epi8(
            values, _mm256_setr_epi32(-256, -255, -254, -253, -256, -255, -254, -253));
    const __m256i doubled = _mm256_unpacklo_epi16(values, values);
    return type == PEL_TYPE_U16 ? _mm256_srli_epi32(doubled, 16) : _mm256_srai_epi32(doubled, 16);
}

/* Sums and weights are floats, as bits, if `real`. */
AVX2_INLINE __m256i add_tap(__m256i sum, __m256i values, __m256i weights, pel_type type,
                            bool real) {
    if (!real)
        return _mm256_add_epi32(sum, _mm256_mullo_epi32(values, weights));
    const __m256 weight = _mm256_castsi256_ps(weights);
    const __m256 value =
        type == PEL_TYPE_F32
            ? _mm256_and_ps(_mm256_castsi256_ps(values),
                            _mm256_cmp_ps(weight, _mm256_setzero_ps(), _CMP_NEQ_OQ))
            : _mm256_cvtepi32_ps(values);
    return _mm256_castps_si256(
        _mm256_add_ps(_mm256_castsi256_ps(sum), _mm256_mul_ps(value, weight)));
}

AVX2_INLINE int32_t sum_color(const pel_resize_job *job, const uint8_t *source, uint32_t *sums,
                              pel_type type, bool real) {
    const int channels = job->channels, taps = job->x.taps;
    const size_t size = channels * pel_type_size(type);
    const int32_t count = pixels_within(job, (taps - 1) * size + 16) & ~1;
    const pel_span *spans = job->x_table;
    const pel_weight *weights = pel_axis_weights(&job->x, spans, 0);
    for (int32_t x = 0; x < count; x += 2, weights += 2 * (size_t)taps, sums += 2 * channels) {
        const uint8_t *left = source + spans[x].first * size;
        const uint8_t *right = source + spans[x + 1].first * size;
        __m256i sum = _mm256_setzero_si256();
#pragma GCC unroll 4
        for (int k = 0; k < taps; k++)
            sum = add_tap(sum, widen_halves(load_halves(left + k * size, right + k * size), type),
                          broadcast_halves(weights + k, weights + taps + k), type, real);
        store_halves(sums, channels, sum);
    }
    return count;
}

/* Turns four values in each half of four vectors into four vectors of eight. */
AVX2_INLINE void transpose(__m256i v[4]) {
    const __m256i a = _mm256_unpacklo_epi32(v[0], v[1]), b = _mm256_unpackhi_epi32(v[0], v[1]);
    const __m256i c = _mm256_unpacklo_epi32(v[2], v[3]), d = _mm256_unpackhi_epi32(v[2], v[3]);
    v[0] = _mm256_unpacklo_epi64(a, c);
    v[1] = _mm256_unpackhi_epi64(a, c);
    v[2] = _mm256_unpacklo_epi64(b, d);
    v[3] = _mm256_unpackhi_epi64(b, d);
}

/* Four taps at a time. The last group's spare weights are the next pixel's, and go unused. */
AVX2_INLINE int32_t sum_gray(const pel_resize_job *job, const uint8_t *source, uint32_t *sums,
                             pel_type type, bool real) {
    const size_t size = pel_type_size(type), taps = job->x.taps;
    const int32_t within = pixels_within(job, (taps - 1) * size + 16);
    const int32_t count = PEL_MAX(PEL_MIN(within, job->x.length - 3), 0) & ~7;
    const pel_span *spans = job->x_table;
    const pel_weight *weights = pel_axis_weights(&job->x, spans, 0);
    for (int32_t x = 0; x < count; x += 8, weights += 8 * taps) {
        __m256i sum = _mm256_setzero_si256();
        for (size_t k = 0; k < taps; k += 4) {
            __m256i values[4], factors[4];
            for (int i = 0; i < 4; i++) {
                values[i] = widen_halves(load_halves(source + (spans[x + i].first + k) * size,
                                                     source + (spans[x + i + 4].first + k) * size),
                                         type);
                factors[i] = load_halves(weights + i * taps + k, weights + (i + 4) * taps + k);
            }
            transpose(values);
            transpose(factors);
            for (size_t i = 0; i < 4; i++)
                if (k + i < taps)
                    sum = add_tap(sum, values[i], factors[i], type, real);
        }
        _mm256_storeu_si256((__m256i *)(sums + x), sum);
    }
    return count;
}

AVX2_INLINE short pair_at(const uint8_t *source, pel_span span) {
    short pair;
    memcpy(&pair, source + span.first, sizeof pair);
    return pair;
}

/* Linear in 16 bits, as sum_color_pairs(). */
AVX2_INLINE int32_t sum_gray_pairs(const pel_resize_job *job, const uint8_t *source,
                                   uint32_t *sums) {
    const int32_t count = pixels_within(job, 2) & ~7;
    const pel_span *spans = job->x_table;
    const pel_weight *weights = pel_axis_weights(&job->x, spans, 0);
    for (int32_t x = 0; x < count; x += 8, spans += 8, weights += 16) {
        const __m128i pairs = _mm_setr_epi16(pair_at(source, spans[0]), pair_at(source, spans[1]),
                                             pair_at(source, spans[2]), pair_at(source, spans[3]),
                                             pair_at(source, spans[4]), pair_at(source, spans[5]),
                                             pair_at(source, spans[6]), pair_at(source, spans[7]));
        const __m256i factors = _mm256_packs_epi32(load_halves(weights, weights + 8),
                                                   load_halves(weights + 4, weights + 12));
        _mm256_storeu_si256((__m256i *)(sums + x),
                            _mm256_madd_epi16(_mm256_cvtepu8_epi16(pairs), factors));
    }
    return count;
}

AVX2_INLINE int32_t sum_taps(const pel_resize_job *job, const uint8_t *source, uint32_t *sums,
                             pel_type type, bool real) {
    return job->channels == 1 ? sum_gray(job, source, sums, type, real)
                              : sum_color(job, source, sums, type, real);
}

static AVX2 int32_t resample(const pel_resize_job *job, const uint8_t *source, uint32_t *sums) {
    if (job->type == PEL_TYPE_F32)
        return sum_taps(job, source, sums, PEL_TYPE_F32, true);
    if (job->type == PEL_TYPE_U16)
        return sum_taps(job, source, sums, PEL_TYPE_U16, true);
    if (job->type == PEL_TYPE_S16)
        return sum_taps(job, source, sums, PEL_TYPE_S16, true);
    if (job->blend == PEL_BLEND_FLOAT)
        return sum_taps(job, source, sums, PEL_TYPE_U8, true);
    if (job->x.unit == PEL_UNIT_OPENCV && job->channels == 1 && job->x.taps == 2)
        return sum_gray_pairs(job, source, sums);
    if (job->x.unit != PEL_UNIT_OPENCV || job->channels == 1)
        return sum_taps(job, source, sums, PEL_TYPE_U8, false);
    return job->x.taps == 2   ? sum_color_pairs(job, source, sums, 2)
           : job->x.taps == 4 ? sum_color_pairs(job, source, sums, 4)
                              : sum_color_pairs(job, source, sums, 8);
}

/* Each half of a vector makes as many whole pixels as fit 8 bytes. */
static AVX2 int32_t halve(const pel_resize_job *job, const uint8_t *upper, const uint8_t *lower,
                          uint8_t *result) {
    const int channels = job->channels, made = 8 / channels * channels;
    const int32_t values = job->x.length * channels;
    uint8_t order[16];
    for (int i = 0; i < 16; i++)
        order[i] = (i / 2 + (i / 2 / channels + i % 2) * channels) % 16;
    const __m256i pairs = load_halves(order, order), ones = _mm256_set1_epi8(1);
    int32_t i = 0;
    for (; i + made + 8 <= values; i += 2 * made) {
        const __m256i top = load_halves(upper + 2 * i, upper + 2 * (i + made));
        const __m256i bottom = load_halves(lower + 2 * i, lower + 2 * (i + made));
        const __m256i sum =
            _mm256_add_epi16(_mm256_maddubs_epi16(_mm256_shuffle_epi8(top, pairs), ones),
                             _mm256_maddubs_epi16(_mm256_shuffle_epi8(bottom, pairs), ones));
        const __m256i mean = _mm256_mulhrs_epi16(sum, _mm256_set1_epi16(1 << 13));
        const __m256i bytes = _mm256_packus_epi16(mean, mean);
        _mm_storeu_si64(result + i, _mm256_castsi256_si128(bytes));
        _mm_storeu_si64(result + i + made, _mm256_extracti128_si256(bytes, 1));
    }
    return i / channels;
}

int32_t pel_resample_row_avx2(const pel_resize_job *job, const uint8_t *source, void *sums) {
    return __builtin_cpu_supports("avx2") ? resample(job, source, sums) : 0;
}

int32_t pel_halve_rows_avx2(const pel_resize_job *job, const uint8_t *upper, const uint8_t *lower,
                            uint8_t *result) {
    return __builtin_cpu_supports("avx2") ? halve(job, upper, lower, result) : 0;
}

#else

int32_t pel_resample_row_avx2(const pel_resize_job *job, const uint8_t *source, void *sums) {
    (void)job, (void)source, (void)sums;
    return 0;
}

int32_t pel_halve_rows_avx2(const pel_resize_job *job, const uint8_t *upper, const uint8_t *lower,
                            uint8_t *result) {
    (void)job, (void)upper, (void)lower, (void)result;
    return 0;
}

#endif
