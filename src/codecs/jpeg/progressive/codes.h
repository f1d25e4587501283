/* Huffman tables that give a code's run, its value and their length in one lookup. */
#ifndef PEL_CODECS_JPEG_PROGRESSIVE_CODES_H
#define PEL_CODECS_JPEG_PROGRESSIVE_CODES_H

#include "codecs/jpeg/format.h"
#include "codecs/jpeg/progressive/bits.h"

/* Steps that no band has room for, so that one comparison catches them all. */
enum { PEL_STEP_END_OF_BAND = 64, PEL_STEP_TOO_LONG, PEL_STEP_INVALID };

typedef struct pel_code {
    uint8_t length; /* with the bits that follow it */
    uint8_t step;   /* one more than the run of zeros */
    /* A DC difference; an AC coefficient at its scale, which is zero in a run of sixteen zeros; or
     * the further blocks that an end of band covers. */
    int16_t value;
} pel_code;

typedef struct pel_codes {
    pel_code lookup[1 << PEL_LOOKUP_BITS];
    /* Refining AC scans only: 1 << run for each entry, a cycle or two sooner than a shift. */
    uint16_t selectors[1 << PEL_LOOKUP_BITS];
    const uint8_t *table;
    uint32_t first_long_code, first_long_symbol;
    pel_scan_kind kind;
    int low_bit;
} pel_codes;

/* `table` is valid, and outlives `codes`. A sequential scan's DC table goes as PEL_SCAN_DC_FIRST.
 */
void pel_codes_build(pel_codes *codes, const uint8_t *table, pel_scan_kind kind, int low_bit);

/* For a refilled window whose lookup gave PEL_STEP_TOO_LONG. */
__attribute__((pure)) pel_code pel_codes_search(const pel_codes *codes, uint64_t window);

PEL_INLINE uint16_t pel_code_selector(pel_code code) {
    return (uint16_t)(1U << (code.step - 1U) % 16);
}

/* Refills, and gives the next code without consuming it. */
PEL_INLINE pel_code pel_codes_peek(const pel_codes *codes, pel_bits *bits) {
    const pel_code code = codes->lookup[bits->window >> (64 - PEL_LOOKUP_BITS)];
    pel_bits_refill(bits);
    if (__builtin_expect(code.step == PEL_STEP_TOO_LONG, 0))
        return pel_codes_search(codes, bits->window);
    return code;
}

#endif
