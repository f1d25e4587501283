/* AC scans. A refining scan skips zeros and gives a correction bit to each other coefficient on
 * its way. Here it never walks the block: the bitmap says where a run of zeros ends and so how many
 * corrections it passes, and those are gathered, to be spread over the block at its end. */
#include "codecs/jpeg/progressive/scans.h"

#if PEL_HAS_BMI2
#include <immintrin.h>
#endif

typedef struct band {
    const pel_codes *codes;
    size_t before, last; /* indices of coefficients */
    uint64_t members;
    int unit;  /* the value of the scan's lowest bit */
    bool bmi2; /* constant wherever this is inlined */
} band;

/* What of a scan's state stays in registers. */
typedef struct cursor {
    pel_bits bits;
    size_t ended_blocks;
} cursor;

PEL_INLINE uint64_t after(size_t index) {
    return ~UINT64_C(1) << index;
}

#if PEL_HAS_BMI2
#define BMI2_FUNCTION __attribute__((target("avx2,bmi,bmi2,lzcnt,movbe,popcnt")))

BMI2_FUNCTION static inline uint64_t select_bit_bmi2(uint64_t bitmap, uint64_t selector) {
    return _pdep_u64(selector, bitmap);
}

PEL_INLINE uint64_t swap_bits(uint64_t word, uint64_t mask, int distance) {
    return (word >> distance & mask) | (word & mask) << distance;
}

PEL_INLINE uint64_t mirror(uint64_t word) {
    word = swap_bits(__builtin_bswap64(word), 0x0f0f0f0f0f0f0f0f, 4);
    return swap_bits(swap_bits(word, 0x3333333333333333, 2), 0x5555555555555555, 1);
}

BMI2_FUNCTION static inline void correct_bmi2(int16_t *block, uint64_t known, uint64_t corrections,
                                              int unit) {
    const __m256i chosen = _mm256_set1_epi64x((long long)_pdep_u64(corrections, mirror(known)));
    const __m256i lanes = _mm256_setr_epi16(INT16_MIN, 1 << 14, 1 << 13, 1 << 12, 1 << 11, 1 << 10,
                                            1 << 9, 1 << 8, 128, 64, 32, 16, 8, 4, 2, 1);
    for (int i = 0; i < 4; i++) {
        __m256i *sixteen = (__m256i *)block + i;
        const __m256i own =
            _mm256_shuffle_epi8(chosen, _mm256_set1_epi16((int16_t)(0x0706 - 0x0202 * i)));
        const __m256i set = _mm256_cmpeq_epi16(_mm256_and_si256(own, lanes), lanes);
        const __m256i steps = _mm256_and_si256(set, _mm256_set1_epi16((int16_t)unit));
        *sixteen = _mm256_add_epi16(*sixteen, _mm256_sign_epi16(steps, *sixteen));
    }
}
#endif

/* Of the bitmap's set bits, the one that the selector's bit counts to. Zero if there are too few.
 */
PEL_INLINE uint64_t select_bit(band in, uint64_t bitmap, uint64_t selector) {
#if PEL_HAS_BMI2
    if (in.bmi2)
        return select_bit_bmi2(bitmap, selector);
#endif
    (void)in;
    for (; selector > 1; selector >>= 1)
        bitmap &= bitmap - 1;
    return bitmap & -bitmap;
}

/* Moves away from zero each `known` coefficient whose correction is set; the last is lowest. */
PEL_INLINE void correct(band in, int16_t *block, uint64_t known, uint64_t corrections) {
#if PEL_HAS_BMI2
    if (in.bmi2) {
        correct_bmi2(block, known, corrections, in.unit);
        return;
    }
#endif
    for (; corrections; corrections >>= 1) {
        const int index = 63 - __builtin_clzll(known);
        known ^= UINT64_C(1) << index;
        int16_t *coefficient = &block[index];
        const int change = in.unit & -(int)(corrections & 1), sign = *coefficient >> 15;
        *coefficient = (int16_t)(*coefficient + ((change ^ sign) - sign));
    }
}

/* For a code whose step does not fit the band: false unless it ends this block and maybe others. */
PEL_INLINE bool end_band(pel_code code, cursor *at) {
    at->ended_blocks = (uint16_t)code.value;
    pel_bits_skip(&at->bits, code.length);
    return code.step == PEL_STEP_END_OF_BAND;
}

PEL_INLINE bool start_block(band in, cursor *at, int16_t *block, uint64_t *bitmap) {
    uint64_t found = *bitmap;
    bool regular = true;
    size_t index = in.before;
    do {
        const pel_code code = pel_codes_peek(in.codes, &at->bits);
        index += code.step;
        if (index > in.last) {
            regular = end_band(code, at);
            break;
        }
        block[index] = code.value;
        if (__builtin_expect(code.value != 0, 1))
            found |= UINT64_C(1) << index;
        pel_bits_skip(&at->bits, code.length);
    } while (index < in.last);
    *bitmap = found;
    return regular;
}

/* Consumes a code and the `count` corrections after it, which it appends to the earlier ones. */
PEL_INLINE uint64_t pass_code(pel_bits *bits, pel_code code, uint64_t corrections, size_t count) {
    const size_t length = code.length + count;
    if (__builtin_expect(length > PEL_BITS_READY, 0)) {
        pel_bits_skip(bits, code.length);
        return pel_bits_take(bits, corrections, count);
    }
    const uint64_t fresh = bits->window >> (-length & 63) & ((UINT64_C(1) << count) - 1);
    pel_bits_skip(bits, length);
    return corrections << count | fresh;
}

/* As pel_codes_peek(), and gives the code's selector too. False if the code has no run. */
PEL_INLINE bool peek_run(const pel_codes *codes, pel_bits *bits, pel_code *code,
                         uint64_t *selector) {
    const size_t entry = bits->window >> (64 - PEL_LOOKUP_BITS);
    *code = codes->lookup[entry];
    *selector = codes->selectors[entry];
    pel_bits_refill(bits);
    if (__builtin_expect(code->step < PEL_STEP_END_OF_BAND, 1))
        return true;
    if (__builtin_expect(code->step != PEL_STEP_TOO_LONG, 1))
        return false;
    *code = pel_codes_search(codes, bits->window);
    *selector = pel_code_selector(*code);
    return code->step < PEL_STEP_END_OF_BAND;
}

PEL_INLINE bool refine_block(band in, cursor *at, int16_t *block, uint64_t *bitmap) {
    const uint64_t known = *bitmap & in.members;
    uint64_t zeros = in.members ^ known, corrections = 0, found = *bitmap;
    size_t index = in.before;
    do {
        pel_code code;
        uint64_t selector;
        if (!peek_run(in.codes, &at->bits, &code, &selector)) {
            if (!end_band(code, at))
                return false;
            break;
        }
        const uint64_t zero = select_bit(in, zeros, selector);
        if (!zero)
            return false;
        const size_t without_corrections = index + code.step;
        index = (size_t)__builtin_ctzll(zero);
        corrections = pass_code(&at->bits, code, corrections, index - without_corrections);
        zeros &= ~(zero ^ (zero - 1));
        block[index] = code.value;
        found |= code.value ? zero : 0;
    } while (index < in.last);
    const size_t rest = (size_t)__builtin_popcountll(known & after(index));
    correct(in, block, known, pel_bits_take(&at->bits, corrections, rest));
    *bitmap = found;
    return true;
}

PEL_INLINE bool start_blocks(band in, cursor *at, pel_block_run run) {
    size_t i = at->ended_blocks;
    for (; i < run.count; i += 1 + at->ended_blocks) {
        at->ended_blocks = 0;
        if (!start_block(in, at, run.blocks + 64 * i, &run.bitmaps[i]) ||
            pel_bits_overrun(&at->bits))
            return false;
    }
    at->ended_blocks = i - run.count;
    return true;
}

PEL_INLINE bool refine_blocks(band in, cursor *at, pel_block_run run) {
    for (size_t i = 0; i < run.count; i++) {
        int16_t *block = run.blocks + 64 * i;
        /* Refining is slow enough to hide the fetch of the next row from memory. */
        __builtin_prefetch(block + run.ahead, 1, 2);
        __builtin_prefetch(block + run.ahead + 32, 1, 2);
        if (at->ended_blocks) {
            at->ended_blocks--;
            const uint64_t known = run.bitmaps[i] & in.members;
            correct(in, block, known,
                    pel_bits_take(&at->bits, 0, (size_t)__builtin_popcountll(known)));
        } else if (!refine_block(in, at, block, &run.bitmaps[i])) {
            return false;
        }
        if (pel_bits_overrun(&at->bits))
            return false;
    }
    return true;
}

PEL_INLINE bool decode(const pel_jpeg_scan *scan, const pel_codes *codes, pel_scan_state *state,
                       pel_block_run run, bool bmi2) {
    const size_t before = (size_t)scan->first - 1, last = (size_t)scan->last;
    const band in = {codes, before, last, after(before) ^ after(last), 1 << scan->low_bit, bmi2};
    cursor at = {state->bits, state->ended_blocks};
    const bool regular = scan->high_bit ? refine_blocks(in, &at, run) : start_blocks(in, &at, run);
    state->bits = at.bits;
    state->ended_blocks = at.ended_blocks;
    return regular;
}

#if PEL_HAS_BMI2
BMI2_FUNCTION __attribute__((flatten)) static bool decode_bmi2(const pel_jpeg_scan *scan,
                                                               const pel_codes *codes,
                                                               pel_scan_state *state,
                                                               pel_block_run run) {
    return decode(scan, codes, state, run, true);
}
#endif

bool pel_decode_ac_run(const pel_jpeg_scan *scan, const pel_codes *codes, pel_scan_state *state,
                       pel_block_run run, pel_instruction_set instructions) {
#if PEL_HAS_BMI2
    if (instructions == PEL_INSTRUCTIONS_BMI2)
        return decode_bmi2(scan, codes, state, run);
#endif
    (void)instructions;
    return decode(scan, codes, state, run, false);
}

pel_instruction_set pel_best_instruction_set(void) {
#if PEL_HAS_BMI2
    /* AMD's processors before Zen 3 take a step of microcode for each bit that pdep moves. */
    const bool slow_deposit = __builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h");
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && !slow_deposit)
        return PEL_INSTRUCTIONS_BMI2;
#endif
    return PEL_INSTRUCTIONS_PORTABLE;
}
