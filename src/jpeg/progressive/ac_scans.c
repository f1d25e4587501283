/* AC scans. A refining scan skips zeros and gives a correction bit to each other coefficient on
 * its way. Here it never walks the block: the bitmap says where a run of zeros ends and so how many
 * corrections it passes, and those are gathered, to be spread over the block at its end. */
#include "jpeg/progressive/scans.h"

#if PEL_HAS_BMI2
#include <immintrin.h>
#endif

#define FIRST_COEFFICIENT (UINT64_C(1) << 63)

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
    return (FIRST_COEFFICIENT - 1) >> index;
}

#if PEL_HAS_BMI2
#define BMI2_FUNCTION __attribute__((target("avx2,bmi,bmi2,lzcnt,movbe,popcnt")))

BMI2_FUNCTION static inline uint64_t select_bit_bmi2(uint64_t bitmap, ptrdiff_t rank) {
    return _pdep_u64((uint64_t)1 << rank, bitmap);
}

BMI2_FUNCTION static inline void correct_bmi2(int16_t *block, uint64_t known, uint64_t corrections,
                                              int unit) {
    const __m256i chosen = _mm256_set1_epi64x((long long)_pdep_u64(corrections, known));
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

/* The bit of the zero that is `step` zeros past `index`, and so has `left` zeros after it. */
PEL_INLINE uint64_t find_zero(band in, uint64_t zeros, size_t index, size_t step, ptrdiff_t left) {
#if PEL_HAS_BMI2
    if (in.bmi2)
        return select_bit_bmi2(zeros, left);
#endif
    (void)in, (void)left;
    for (; step > 0; step--)
        index = (size_t)__builtin_clzll(zeros & after(index));
    return FIRST_COEFFICIENT >> index;
}

/* Moves away from zero each `known` coefficient whose correction is set. */
PEL_INLINE void correct(band in, int16_t *block, uint64_t known, uint64_t corrections) {
#if PEL_HAS_BMI2
    if (in.bmi2) {
        correct_bmi2(block, known, corrections, in.unit);
        return;
    }
#endif
    for (; corrections; corrections >>= 1, known &= known - 1) {
        int16_t *coefficient = &block[63 - __builtin_ctzll(known)];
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
            found |= FIRST_COEFFICIENT >> index;
        pel_bits_skip(&at->bits, code.length);
    } while (index < in.last);
    *bitmap = found;
    return regular;
}

/* Consumes a code and the `count` corrections after it, which it appends to the earlier ones. */
PEL_INLINE uint64_t pass_code(pel_bits *bits, pel_code code, uint64_t corrections, size_t count) {
    const size_t longest_code = PEL_CODE_LENGTHS + 1;
    pel_bits_skip(bits, code.length);
    if (__builtin_expect(count > PEL_BITS_READY - longest_code, 0))
        return pel_bits_take(bits, corrections, count);
    corrections = pel_bits_append(corrections, bits->window, count);
    pel_bits_skip(bits, count);
    return corrections;
}

PEL_INLINE bool refine_block(band in, cursor *at, int16_t *block, uint64_t *bitmap) {
    const uint64_t zeros = ~*bitmap & in.members;
    uint64_t corrections = 0, found = *bitmap;
    ptrdiff_t zeros_left = __builtin_popcountll(zeros);
    size_t index = in.before;
    do {
        const pel_code code = pel_codes_peek(in.codes, &at->bits);
        zeros_left -= code.step;
        if (zeros_left < 0) {
            if (!end_band(code, at))
                return false;
            break;
        }
        const uint64_t zero = find_zero(in, zeros, index, code.step, zeros_left);
        const size_t without_corrections = index + code.step;
        index = (size_t)__builtin_clzll(zero);
        block[index] = code.value;
        if (__builtin_expect(code.value != 0, 1))
            found |= zero;
        corrections = pass_code(&at->bits, code, corrections, index - without_corrections);
    } while (index < in.last);
    const uint64_t known = in.members ^ zeros;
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
