#include "codecs/jpeg/coefficients.h"

#include "codecs/jpeg/libjpeg_session.h"
#include "codecs/jpeg/progressive/progressive.h"

static void copy_blocks(struct jpeg_decompress_struct *codec, jvirt_barray_ptr array,
                        const jpeg_component_info *component, const pel_coefficient_plane *plane) {
    static const uint8_t zigzag[64] = PEL_ZIGZAG_ORDER;
    for (JDIMENSION y = 0; y < component->height_in_blocks; y++) {
        JBLOCKROW row = codec->mem->access_virt_barray((j_common_ptr)codec, array, y, 1, FALSE)[0];
        int16_t *out = plane->blocks + (size_t)y * (size_t)plane->columns * 64;
        for (JDIMENSION x = 0; x < component->width_in_blocks; x++)
            for (int k = 0; k < 64; k++)
                *out++ = row[x][zigzag[k]];
    }
}

static void read_with_libjpeg(struct jpeg_decompress_struct *codec, const void *context) {
    const pel_coefficient_plane *planes = context;
    jvirt_barray_ptr *arrays = jpeg_read_coefficients(codec);
    for (int i = 0; i < codec->num_components; i++)
        copy_blocks(codec, arrays[i], &codec->comp_info[i], &planes[i]);
}

pel_status pel_jpeg_read_coefficients(const pel_jpeg_frame *frame,
                                      const pel_decode_options *options, pel_buffer *scratch,
                                      const pel_coefficient_plane *planes) {
    bool clean = false;
    if (pel_is_progressive_huffman(&frame->header.info))
        PEL_TRY(pel_read_progressive(frame, pel_best_instruction_set(), scratch, planes, &clean));
    if (clean)
        return frame->warning ? pel_fail(PEL_WARNING, "%s", frame->warning) : PEL_OK;
    return pel_libjpeg_run(frame, options, read_with_libjpeg, planes);
}
