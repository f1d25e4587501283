/* Where a code fits the lookup but its value does not, the entry has the code's length and symbol.
 * Where the code itself does not fit, the length is zero. */
#include "codecs/jpeg/progressive/codes.h"

enum { MAGNITUDE_BITS = 15, SIXTEEN_ZEROS = 0xf0 };

static const pel_code invalid_code = {.step = PEL_STEP_INVALID};

static bool ends_band(const pel_codes *codes, int symbol) {
    return codes->kind != PEL_SCAN_DC_FIRST && symbol % 16 == 0 && symbol != SIXTEEN_ZEROS;
}

static int following_bits(const pel_codes *codes, int symbol) {
    const bool has_run = ends_band(codes, symbol) && codes->kind != PEL_SCAN_SEQUENTIAL;
    return has_run ? symbol / 16 : symbol % 16;
}

/* AC values that overflow 16 bits count as invalid: refining those has quirks. */
static pel_code describe(const pel_codes *codes, int code_length, int symbol, int following) {
    const int size = following_bits(codes, symbol), mask = (1 << size) - 1;
    const uint8_t length = (uint8_t)(code_length + size);
    if (ends_band(codes, symbol))
        return (pel_code){length, PEL_STEP_END_OF_BAND, (int16_t)(mask + following)};
    const int value = following > mask / 2 ? following : following - mask;
    if (codes->kind == PEL_SCAN_DC_FIRST)
        return (pel_code){length, 1, (int16_t)value};
    if (size > (codes->kind == PEL_SCAN_AC_REFINE ? 1 : MAGNITUDE_BITS - codes->low_bit))
        return invalid_code;
    return (pel_code){length, (uint8_t)(symbol / 16 + 1), (int16_t)(value * (1 << codes->low_bit))};
}

static pel_code *repeat(pel_code *entry, pel_code code, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++)
        entry[i] = code;
    return entry + count;
}

static pel_code *enter_symbol(const pel_codes *codes, pel_code *entry, int length, int symbol) {
    const int spare = PEL_LOOKUP_BITS - length, size = following_bits(codes, symbol);
    if (size > spare)
        return repeat(entry, (pel_code){(uint8_t)length, PEL_STEP_TOO_LONG, (int16_t)symbol},
                      1 << spare);
    for (int following = 0; following < 1 << size; following++)
        entry = repeat(entry, describe(codes, length, symbol, following), 1 << (spare - size));
    return entry;
}

void pel_codes_build(pel_codes *codes, const uint8_t *table, pel_scan_kind kind, int low_bit) {
    codes->table = table;
    codes->kind = kind;
    codes->low_bit = low_bit;
    pel_code *entry = codes->lookup;
    uint32_t symbol = PEL_CODE_LENGTHS;
    for (int length = 1; length <= PEL_LOOKUP_BITS; length++)
        for (int i = 0; i < table[length - 1]; i++)
            entry = enter_symbol(codes, entry, length, table[symbol++]);
    codes->first_long_code = (uint32_t)(entry - codes->lookup);
    codes->first_long_symbol = symbol;
    repeat(entry, (pel_code){.step = PEL_STEP_TOO_LONG},
           (1 << PEL_LOOKUP_BITS) - codes->first_long_code);
    for (int i = 0; kind == PEL_SCAN_AC_REFINE && i < 1 << PEL_LOOKUP_BITS; i++)
        codes->selectors[i] = pel_code_selector(codes->lookup[i]);
}

static pel_code complete(const pel_codes *codes, uint64_t window, int length, int symbol) {
    const uint64_t following =
        pel_bits_append(0, window << length, (size_t)following_bits(codes, symbol));
    return describe(codes, length, symbol, (int)following);
}

pel_code pel_codes_search(const pel_codes *codes, uint64_t window) {
    const pel_code entry = codes->lookup[window >> (64 - PEL_LOOKUP_BITS)];
    if (entry.length)
        return complete(codes, window, entry.length, entry.value);
    uint32_t first = codes->first_long_code, symbol = codes->first_long_symbol;
    for (int length = PEL_LOOKUP_BITS + 1; length <= PEL_CODE_LENGTHS; length++) {
        first *= 2;
        const uint32_t rank = (uint32_t)(window >> (64 - length)) - first;
        const uint32_t count = codes->table[length - 1];
        if (rank < count)
            return complete(codes, window, length, codes->table[symbol + rank]);
        first += count;
        symbol += count;
    }
    return invalid_code;
}
