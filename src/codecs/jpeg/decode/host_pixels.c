#include "codecs/jpeg/decode/host_pixels.h"

#include "codecs/jpeg/libjpeg_session.h"

#include <string.h>

/* Rows read at a time. Turning that many together keeps a rotated write within cache lines. */
enum { BAND = 16 };

/* Cropping makes libjpeg-turbo treat the cut as the picture's edge, which alters pixels near it. */
enum { CROP_MARGIN = 8 };

typedef struct host_decode {
    const pel_jpeg_frame *frame;
    const pel_decode_plan *plan;
    const pel_pixel_target *target;
    const pel_channel_target *planes;
    bool strict;
} host_decode;

static JSAMPARRAY allocate_rows(struct jpeg_decompress_struct *codec, JDIMENSION size, int count) {
    return codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, size, (JDIMENSION)count);
}

/* Writes one channel of `count` rows, whose bytes are `stride` apart, from row `y` of the target.
 */
static void scatter(JSAMPARRAY rows, size_t offset, int stride, pel_rect band,
                    const pel_channel_target *target) {
    const int64_t step_x = target->step_x, step_y = target->step_y;
    const int32_t run = step_x == 1 ? band.width : 64;
    for (int32_t first = 0; first < band.width; first += run)
        for (int32_t row = 0; row < band.height; row++) {
            const uint8_t *from = rows[row] + offset;
            uint8_t *to = target->origin + (band.y + row) * step_y;
            if (stride == 1 && step_x == 1)
                memcpy(to, from, (size_t)band.width);
            else
                for (int32_t x = first; x < PEL_MIN(first + run, band.width); x++)
                    to[x * step_x] = from[x * stride];
        }
}

static void read_samples(struct jpeg_decompress_struct *codec, const void *context) {
    const host_decode *job = context;
    JSAMPARRAY rows[PEL_MAX_PLANES] = {0};
    int heights[PEL_MAX_PLANES] = {0};
    codec->raw_data_out = TRUE;
    jpeg_start_decompress(codec);
    for (int i = 0; i < codec->num_components; i++) {
        const jpeg_component_info *component = &codec->comp_info[i];
        heights[i] = component->v_samp_factor * job->plan->grids[i].block_size;
        rows[i] = allocate_rows(codec, component->width_in_blocks * DCTSIZE, heights[i]);
    }
    for (int32_t mcu_row = 0; codec->output_scanline < codec->output_height; mcu_row++) {
        jpeg_read_raw_data(codec, rows, (JDIMENSION)codec->max_v_samp_factor * DCTSIZE);
        for (int i = 0; i < job->plan->component_count; i++) {
            const pel_sample_grid *grid = &job->plan->grids[i];
            const int32_t y = mcu_row * heights[i];
            const pel_rect band = {0, y, grid->width, PEL_MIN(heights[i], grid->height - y)};
            scatter(rows[i], 0, 1, band, &job->planes[i]);
        }
    }
    jpeg_finish_decompress(codec);
}

pel_status pel_decode_samples_on_host(const pel_jpeg_frame *frame, const pel_decode_plan *plan,
                                      const pel_decode_options *options,
                                      const pel_channel_target *planes) {
    const host_decode job = {.frame = frame, .plan = plan, .planes = planes};
    return pel_libjpeg_run(frame, options, read_samples, &job);
}

static bool takes_gray_from_rgb(const host_decode *job) {
    return job->target->layout == PEL_LAYOUT_GRAY && job->plan->color_space == PEL_LAYOUT_YCBCR &&
           job->target->like_pillow;
}

static J_COLOR_SPACE choose_output(const host_decode *job, J_COLOR_SPACE stored) {
    static const J_COLOR_SPACE converted[] = {[PEL_LAYOUT_GRAY] = JCS_GRAYSCALE,
                                              [PEL_LAYOUT_RGB] = JCS_EXT_RGB,
                                              [PEL_LAYOUT_BGR] = JCS_EXT_BGR,
                                              [PEL_LAYOUT_RGBA] = JCS_EXT_RGBA,
                                              [PEL_LAYOUT_BGRA] = JCS_EXT_BGRA};
    if (job->target->layout == job->plan->color_space)
        return stored;
    if (pel_has_inks(job->plan->color_space))
        return JCS_CMYK;
    return takes_gray_from_rgb(job) ? JCS_EXT_RGB : converted[job->target->layout];
}

/* In place: the result is never wider than CMYK. */
static void convert_ink(uint8_t *row, int32_t width, const pel_pixel_target *target) {
    const int channels = target->channel_count, red = pel_is_blue_first(target->layout) ? 2 : 0;
    const bool like_pillow = target->like_pillow;
    for (int32_t x = 0; x < width; x++) {
        const uint8_t *ink = row + 4 * x;
        uint8_t pixel[4] = {[3] = 255};
        for (int i = 0; i < 3; i++)
            pixel[red ? 2 - i : i] = (uint8_t)pel_light_from_ink(ink[i], ink[3], like_pillow);
        if (channels == 1)
            pixel[0] = (uint8_t)pel_gray_from_light(pixel[0], pixel[1], pixel[2], !like_pillow);
        for (int i = 0; i < channels; i++)
            row[channels * x + i] = pixel[i];
    }
}

static void convert_to_gray(uint8_t *row, int32_t width) {
    for (int32_t x = 0; x < width; x++)
        row[x] = (uint8_t)pel_gray_from_light(row[3 * x], row[3 * x + 1], row[3 * x + 2], false);
}

static void deliver(JSAMPARRAY rows, size_t offset, pel_rect band, const pel_pixel_target *target) {
    const int channels = target->channel_count;
    if (target->plain_rows)
        scatter(rows, offset, 1, (pel_rect){0, band.y, band.width * channels, band.height},
                &(pel_channel_target){target->channels[0].origin, 1, target->channels[0].step_y});
    else
        for (int i = 0; i < channels; i++)
            scatter(rows, offset + (size_t)i, channels, band, &target->channels[i]);
}

/* libjpeg-turbo's cropping miscounts the samples of a component that a shrunk decode enlarges. That
 * shows where they are then interpolated. */
static bool can_crop(const pel_decode_plan *plan, int shrink) {
    for (int i = 0; i < plan->component_count; i++)
        if (plan->grids[i].interpolated && plan->grids[i].block_size * shrink > DCTSIZE)
            return false;
    return true;
}

/* Spares libjpeg-turbo what lies left, right and above. Returns the first column that it gives. */
static int32_t skip_to_region(struct jpeg_decompress_struct *codec, const host_decode *job) {
    const pel_rect source = job->plan->source;
    if (job->frame->irregular)
        return 0; /* block smoothing reaches further than the margin */
    JDIMENSION left = (JDIMENSION)PEL_MAX(source.x - CROP_MARGIN, 0);
    JDIMENSION width =
        (JDIMENSION)PEL_MIN(source.x + source.width + CROP_MARGIN, job->plan->width) - left;
    if (can_crop(job->plan, (int)codec->scale_denom))
        jpeg_crop_scanline(codec, &left, &width);
    else
        left = 0;
    if (source.y > 0)
        jpeg_skip_scanlines(codec, (JDIMENSION)source.y);
    return (int32_t)left;
}

static void read_rows(struct jpeg_decompress_struct *codec, JSAMPARRAY rows, int32_t count) {
    for (JDIMENSION done = 0; done < (JDIMENSION)count;)
        done += jpeg_read_scanlines(codec, rows + done, (JDIMENSION)count - done);
}

static void read_pixels(struct jpeg_decompress_struct *codec, const void *context) {
    const host_decode *job = context;
    const pel_pixel_target *target = job->target;
    const pel_rect source = job->plan->source;
    codec->out_color_space = choose_output(job, codec->jpeg_color_space);
    jpeg_start_decompress(codec);
    const size_t offset =
        (size_t)(source.x - skip_to_region(codec, job)) * (size_t)codec->output_components;
    const bool from_ink = codec->out_color_space == JCS_CMYK && target->layout != PEL_LAYOUT_CMYK;
    const bool converts = from_ink || takes_gray_from_rgb(job);
    const bool direct =
        target->plain_rows && !converts && codec->output_width == (JDIMENSION)source.width;
    JSAMPARRAY rows =
        allocate_rows(codec, codec->output_width * (JDIMENSION)codec->output_components, BAND);
    while (codec->output_scanline < (JDIMENSION)source.y)
        read_rows(codec, rows, 1);

    for (int32_t y = 0; y < source.height; y += BAND) {
        const pel_rect band = {0, y, source.width, PEL_MIN(BAND, source.height - y)};
        for (int32_t row = 0; direct && row < band.height; row++)
            rows[row] = target->channels[0].origin + (y + row) * target->channels[0].step_y;
        read_rows(codec, rows, band.height);
        for (int32_t row = 0; converts && row < band.height; row++)
            if (from_ink)
                convert_ink(rows[row] + offset, source.width, target);
            else
                convert_to_gray(rows[row] + offset, source.width);
        if (!direct)
            deliver(rows, offset, band, target);
    }
    /* A strict verdict is on the whole file. `rows` may point into the destination by now. */
    rows = allocate_rows(codec, codec->output_width * (JDIMENSION)codec->output_components, 1);
    while (job->strict && codec->output_scanline < codec->output_height)
        read_rows(codec, rows, 1);
    if (codec->output_scanline == codec->output_height)
        jpeg_finish_decompress(codec);
}

pel_status pel_decode_on_host(const pel_jpeg_frame *frame, const pel_decode_plan *plan,
                              const pel_decode_options *options, const pel_pixel_target *target) {
    if (options->planes == PEL_PLANES_SUBSAMPLED)
        return pel_decode_samples_on_host(frame, plan, options, target->channels);
    const host_decode job = {
        .frame = frame, .plan = plan, .target = target, .strict = options->strict};
    return pel_libjpeg_run(frame, options, read_pixels, &job);
}
