#include "codecs/jpeg/progressive/scans.h"

static bool decode_first(const pel_codes *codes, int low_bit, pel_scan_state *state,
                         const pel_mcu_run *run) {
    pel_bits bits = state->bits;
    for (size_t mcu = 0; mcu < run->count; mcu++) {
        for (int i = 0; i < run->member_count; i++) {
            const pel_mcu_member *member = &run->members[i];
            const pel_code code = pel_codes_peek(&codes[member->place], &bits);
            const int value = state->predictions[member->place] + code.value;
            if (code.step != 1 || value < INT16_MIN || value > INT16_MAX)
                return false;
            pel_bits_skip(&bits, code.length);
            state->predictions[member->place] = value;
            member->block[mcu * member->step] = (int16_t)(value * (1 << low_bit));
        }
        if (pel_bits_overrun(&bits))
            return false;
    }
    state->bits = bits;
    return true;
}

static bool refine(int low_bit, pel_scan_state *state, const pel_mcu_run *run) {
    pel_bits bits = state->bits;
    for (size_t mcu = 0; mcu < run->count; mcu++) {
        pel_bits_refill(&bits);
        for (int i = 0; i < run->member_count; i++) {
            int16_t *dc = &run->members[i].block[mcu * run->members[i].step];
            *dc = (int16_t)(*dc | (int)(bits.window >> 63) << low_bit);
            pel_bits_skip(&bits, 1);
        }
        if (pel_bits_overrun(&bits))
            return false;
    }
    state->bits = bits;
    return true;
}

bool pel_decode_dc_run(const pel_jpeg_scan *scan, const pel_codes *codes, pel_scan_state *state,
                       const pel_mcu_run *run) {
    return scan->high_bit ? refine(scan->low_bit, state, run)
                          : decode_first(codes, scan->low_bit, state, run);
}
