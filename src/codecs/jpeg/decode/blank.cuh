/* Blank stretches, as of a white page or a burnt-out sky, are periodic, so a walk that enters one
 * out of step stays so. But their bits are known beforehand: they show which states can be right,
 * and the state at any later place follows by arithmetic. */
#ifndef PEL_CODECS_JPEG_DECODE_BLANK_CUH
#define PEL_CODECS_JPEG_DECODE_BLANK_CUH

#include "codecs/jpeg/decode/walk.cuh"

/* A blank subsequence is followed by a whole period more, which ties it to the next one. */
enum { BLANK_SUBSEQUENCE_WORDS = PEL_SUBSEQUENCE_WORDS + PEL_BLANK_WORDS };

PEL_DEVICE uint32_t pattern_at(const pel_blank_pattern &blank, uint32_t place) {
    return __funnelshift_l(blank.words[place / 32 + 1], blank.words[place / 32], place);
}

/* Whether `count` words from bit `start` on are the pattern from its bit `place` on. */
PEL_DEVICE bool is_pattern(const walk_source &source, const pel_blank_pattern &blank,
                           uint32_t start, uint32_t place, uint32_t count) {
#pragma unroll 1
    for (uint32_t i = 0; i < count; i++, place = (place + 32) % blank.bits)
        if (source.window_at(start - source.first_bit, i) != pattern_at(blank, place))
            return false;
    return true;
}

/* To the first block that starts `bits` or more into the pattern, from its beginning. */
PEL_DEVICE passage reach_in_pattern(const pel_scan_job &scan, uint32_t bits) {
    const uint32_t rest = bits % scan.blank.bits;
    uint32_t phase = 0;
    while (scan.blank.starts[phase] < rest)
        phase++;
    return {state_of({scan.blank.starts[phase], phase == scan.period ? 0 : phase}, rest),
            bits / scan.blank.bits * scan.period + phase};
}

/* What walking `count` blank subsequences would give, from an entry that fits them. */
PEL_DEVICE passage pass_blanks(const pel_scan_job &scan, walk_state entry, uint32_t count) {
    const walk_place from = place_of(entry, 0);
    const passage reached = reach_in_pattern(
        scan, scan.blank.starts[from.phase] + count * PEL_SUBSEQUENCE_BITS - from.position);
    return {reached.exit, reached.blocks - from.phase};
}

/* Whether a walk from `entry` is in step with the blank blocks at `start`. */
PEL_DEVICE bool fits_blanks(const walk_source &source, const pel_scan_job &scan, uint32_t start,
                            walk_state entry) {
    const walk_place from = place_of(entry, 0);
    const uint32_t bits = scan.blank.bits;
    const uint32_t place = (scan.blank.starts[from.phase] + bits - from.position % bits) % bits;
    return from.position < PEL_SUBSEQUENCE_BITS &&
           is_pattern(source, scan.blank, start, place, PEL_BLANK_WORDS);
}

/* The quick test, which nearly all of a photo fails. */
PEL_DEVICE bool is_in_pattern(const pel_blank_pattern &blank, uint32_t window) {
    bool found = false;
    for (uint32_t word = 0; 32 * word < blank.bits; word++) {
        const uint32_t high = blank.words[word], low = blank.words[word + 1];
#pragma unroll
        for (uint32_t place = 0; place < 32; place++)
            found |= window == __funnelshift_l(low, high, place);
    }
    return found;
}

struct blankness {
    bool at_start, throughout;
    walk_state entry; /* one that fits */
};

PEL_DEVICE blankness find_blanks(const walk_source &source, const pel_scan_job &scan,
                                 subsequence own) {
    const pel_blank_pattern &blank = scan.blank;
    const uint32_t words_left = (own.segment_end - own.start) / 32;
    if (words_left < PEL_BLANK_WORDS)
        return {false, false, 0};
    const uint32_t window = source.window_at(own.start - source.first_bit, 0);
    if (!is_in_pattern(blank, window))
        return {false, false, 0};
    for (uint32_t place = 0; place < blank.bits; place++)
        if (window == pattern_at(blank, place) &&
            is_pattern(source, blank, own.start, place, PEL_BLANK_WORDS))
            return {true,
                    words_left >= BLANK_SUBSEQUENCE_WORDS &&
                        is_pattern(source, blank, own.start, place, BLANK_SUBSEQUENCE_WORDS),
                    reach_in_pattern(scan, place).exit};
    return {false, false, 0};
}

#endif
