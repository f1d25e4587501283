/* The video module's entry, and what `info` prints. */
#include "frames.h"

static const char *const matrix_names[] = {
    [PEL_YUV_BT601] = "bt601", [PEL_YUV_BT709] = "bt709", [PEL_YUV_BT2020] = "bt2020"};

static void print_info(const pel_video_info *info, record *out) {
    const pel_frame_info *first = &info->first;
    record_text(out, "format", info->container);
    record_text(out, "codec", info->codec);
    record_int(out, "width", first->width);
    record_int(out, "height", first->height);
    record_int(out, "frames", info->frames);
    record_real(out, "frame_rate", info->frame_rate);
    record_real(out, "start", first->time);
    record_real(out, "duration", info->duration);
    record_text(out, "pixel_format", info->pixel_format);
    record_int(out, "bits", first->bits);
    if (first->color_space == PEL_LAYOUT_YUV)
        record_text(out, "matrix", matrix_names[first->matrix]);
    record_text(out, "range", first->range == PEL_YUV_FULL ? "full" : "limited");
    record_text(out, "transfer", info->transfer);
    record_text(out, "primaries", info->primaries);
    record_bool(out, "interlaced", first->interlaced);
    record_real(out, "pixel_aspect", info->pixel_aspect);
    record_int(out, "orientation", info->orientation);
    record_bool(out, "truncated", info->truncated);
    record_int(out, "holes", info->holes);
}

static pel_status describe(const char *path, record *out) {
    pel_queue *queue = NULL;
    pel_video *video = NULL;
    pel_video_info info;
    PEL_TRY(
        pel_queue_create(&queue, &(pel_queue_options){.backend = PEL_BACKEND_CPU, .threads = 1}));
    /* Sizes are as stored, as they are for images. */
    const pel_status status =
        pel_video_open(&video, queue, path, &(pel_video_options){.ignore_orientation = true});
    if (status >= 0 && pel_video_get_info(video, &info) == PEL_OK)
        print_info(&info, out);
    pel_video_close(&video);
    pel_queue_destroy(&queue);
    return status;
}

PEL_API const video_module isopel_module = {pel_video_probe, describe, frames_convert,
                                            pel_video_check_nvdec};
