#include "codecs/jpeg/libjpeg_session.h"

#include "codecs/options.h"

#include <string.h>

typedef struct session {
    struct jpeg_decompress_struct codec;
    pel_libjpeg_errors errors;
    struct jpeg_progress_mgr progress;
    const pel_decode_options *options;
    pel_status limit_status;
} session;

/* In a damaged file libjpeg-turbo may find scans where our parser found none. */
static void watch_scans(j_common_ptr codec) {
    session *self = (session *)codec;
    self->limit_status = pel_check_scan_count(self->codec.input_scan_number, self->options);
    if (self->limit_status < 0)
        longjmp(self->errors.escape, 1);
}

/* Buffers are sized by our reading of the header. */
static bool agrees(const struct jpeg_decompress_struct *codec, const pel_jpeg_info *info) {
    bool same = codec->image_width == (JDIMENSION)info->width &&
                codec->image_height == (JDIMENSION)info->height &&
                codec->num_components == info->component_count;
    for (int i = 0; same && i < info->component_count; i++)
        same = codec->comp_info[i].h_samp_factor == info->components[i].horizontal &&
               codec->comp_info[i].v_samp_factor == info->components[i].vertical;
    return same;
}

static pel_status run(session *self, const pel_jpeg_frame *frame, pel_libjpeg_work work,
                      const void *context) {
    struct jpeg_decompress_struct *codec = &self->codec;
    codec->err = pel_libjpeg_errors_init(&self->errors);
    if (setjmp(self->errors.escape))
        return self->limit_status < 0 ? self->limit_status : pel_libjpeg_status(&self->errors);
    jpeg_create_decompress(codec);
    codec->progress = &self->progress;
    jpeg_mem_src(codec, frame->file.data, frame->file.size);
    jpeg_read_header(codec, TRUE);
    if (!agrees(codec, &frame->header.info))
        return pel_fail(PEL_ERROR_DATA, "the JPEG's header is damaged");
    codec->scale_num = 1;
    codec->scale_denom = (unsigned)self->options->shrink;
    work(codec, context);
    return pel_libjpeg_status(&self->errors);
}

pel_status pel_libjpeg_run(const pel_jpeg_frame *frame, const pel_decode_options *options,
                           pel_libjpeg_work work, const void *context) {
    session self = {.progress.progress_monitor = watch_scans, .options = options};
    const pel_status status = run(&self, frame, work, context);
    jpeg_destroy_decompress(&self.codec);
    return status;
}

static pel_status copy_defaults(struct jpeg_compress_struct *codec, pel_libjpeg_errors *errors,
                                pel_standard_tables *standard) {
    codec->err = pel_libjpeg_errors_init(errors);
    if (setjmp(errors->escape))
        return pel_libjpeg_status(errors);
    jpeg_create_compress(codec);
    codec->in_color_space = JCS_RGB;
    jpeg_set_defaults(codec);
    for (int i = 0; i < 4; i++) {
        const JHUFF_TBL *from = (i / 2 ? codec->ac_huff_tbl_ptrs : codec->dc_huff_tbl_ptrs)[i % 2];
        uint8_t *to = standard->tables[i / 2][i % 2];
        memcpy(to, from->bits + 1, PEL_CODE_LENGTHS);
        memcpy(to + PEL_CODE_LENGTHS, from->huffval, sizeof from->huffval);
    }
    return PEL_OK;
}

pel_status pel_libjpeg_get_standard_tables(pel_standard_tables *standard) {
    struct jpeg_compress_struct codec = {0};
    pel_libjpeg_errors errors;
    const pel_status status = copy_defaults(&codec, &errors, standard);
    jpeg_destroy_compress(&codec);
    return status;
}
