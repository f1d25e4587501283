#include "codecs/jpeg/damage.h"

#include "codecs/jpeg/frame.h"
#include "codecs/jpeg/progressive/codes.h"
#include "core/buffer.h"

pel_status pel_damage_status(pel_damage damage) {
    if (damage.short_data)
        return pel_fail(PEL_WARNING, "the JPEG is truncated or damaged: its data ends early");
    if (damage.bad_code)
        return pel_fail(PEL_WARNING, "the JPEG is damaged: it has an invalid Huffman code");
    if (damage.extra_data)
        return pel_fail(PEL_WARNING, "the JPEG is damaged: it has spare bytes before a marker");
    return PEL_OK;
}

typedef struct block_codes {
    pel_codes dc, ac;
} block_codes;

/* False at an invalid code. */
static bool pass_block(const block_codes *codes, pel_bits *bits) {
    pel_code code = pel_codes_peek(&codes->dc, bits);
    for (size_t next = code.step; next < 64; next += code.step) {
        pel_bits_skip(bits, code.length);
        code = pel_codes_peek(&codes->ac, bits);
    }
    pel_bits_skip(bits, code.length);
    return code.step != PEL_STEP_INVALID;
}

static pel_damage pass_segment(const block_codes *const *mcu, size_t mcu_blocks, size_t mcus,
                               pel_bits bits) {
    for (; mcus > 0; mcus--)
        for (size_t i = 0; i < mcu_blocks; i++) {
            const bool valid = pass_block(mcu[i], &bits);
            /* The ones that pad the last byte are no code either. */
            if (pel_bits_overrun(&bits) || (!valid && pel_bits_finished(&bits)))
                return (pel_damage){.short_data = 1};
            if (!valid)
                return (pel_damage){.bad_code = 1};
        }
    return (pel_damage){.extra_data = !pel_bits_finished(&bits)};
}

static pel_status check_scan(const pel_jpeg_frame *frame, const pel_jpeg_scan *scan,
                             pel_buffer *scratch) {
    const size_t codes_size = (size_t)scan->component_count * sizeof(block_codes);
    PEL_TRY(pel_buffer_reserve(scratch, codes_size + scan->stream_size + PEL_BITS_PADDING));
    block_codes *codes = (block_codes *)scratch->data;
    const block_codes *mcu[PEL_MAX_MCU_BLOCKS];
    size_t mcu_blocks = 0;
    for (int place = 0; place < scan->component_count; place++) {
        const pel_jpeg_component *own = &frame->header.info.components[scan->components[place]];
        pel_codes_build(&codes[place].dc, scan->dc_tables[place], PEL_SCAN_DC_FIRST, 0);
        pel_codes_build(&codes[place].ac, scan->ac_tables[place], PEL_SCAN_SEQUENTIAL, 0);
        for (int i = scan->component_count > 1 ? own->horizontal * own->vertical : 1; i > 0; i--)
            mcu[mcu_blocks++] = &codes[place];
    }
    uint8_t *stream = scratch->data + codes_size;
    pel_scan_unstuff(frame, scan, 0, scan->piece_count, pel_unstuff, stream);
    memset(stream + scan->stream_size, 0, PEL_BITS_PADDING);

    const pel_jpeg_piece *next = pel_scan_pieces(frame, scan);
    for (size_t left = (size_t)scan->mcu_columns * (size_t)scan->mcu_rows; left > 0;) {
        const pel_jpeg_segment segment = pel_next_segment(&next);
        const size_t mcus = PEL_MIN(left, scan->segment_mcus);
        const pel_bits bits = pel_bits_open(stream + segment.offset, segment.length);
        const pel_status status = pel_damage_status(pass_segment(mcu, mcu_blocks, mcus, bits));
        if (status != PEL_OK)
            return status;
        left -= mcus;
    }
    return PEL_OK;
}

pel_status pel_check_sequential_data(const pel_jpeg_frame *frame, pel_buffer *scratch) {
    pel_status status = PEL_OK;
    for (size_t i = 0; i < pel_frame_scan_count(frame) && status == PEL_OK; i++)
        status = check_scan(frame, &pel_frame_scans(frame)[i], scratch);
    return status;
}
