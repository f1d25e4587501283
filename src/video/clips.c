/* Chooses and decodes a clip's frames. Everything else about a batch of clips is the loader's. */
#include "video/video.h"

#include <isopel/clips.h>
#include <isopel/helpers.h>

#include <inttypes.h>
#include <isopel/background.h>
#include <stdio.h>
#include <stdlib.h>

/* The latest start at which the whole clip fits, or else 0. */
static pel_status find_last_start(const pel_clip_options *clip, const pel_video *video,
                                  int64_t frames, int64_t *start) {
    *start = PEL_MAX(frames - 1 - (int64_t)(clip->frames - 1) * clip->stride, 0);
    for (int64_t low = 0; clip->rate > 0 && low < *start;) {
        const int64_t middle = low + (*start - low + 1) / 2;
        size_t count = 0;
        PEL_TRY(pel_video_at_rate(video, middle, clip->rate, NULL, &count));
        if (count >= (size_t)clip->frames)
            low = middle;
        else
            *start = middle - 1;
    }
    return PEL_OK;
}

static pel_status choose_start(const pel_clip_options *clip, const pel_video *video, int64_t frames,
                               uint64_t random, int64_t *start) {
    if (clip->start == PEL_CLIP_FIXED) {
        *start = clip->first;
        return *start < frames
                   ? PEL_OK
                   : pel_fail(PEL_ERROR_DATA,
                              "it has %" PRId64 " frames, so no clip starts at %" PRId64, frames,
                              *start);
    }
    int64_t last;
    PEL_TRY(find_last_start(clip, video, frames, &last));
    *start = clip->start == PEL_CLIP_CENTER ? last / 2 : (int64_t)(random % (uint64_t)(last + 1));
    return PEL_OK;
}

static pel_status choose_frames(const pel_clip_options *clip, const pel_video *video,
                                int64_t frames, uint64_t random, int64_t *indices) {
    const size_t wanted = (size_t)clip->frames;
    size_t count = wanted;
    int64_t start = 0;
    PEL_TRY(choose_start(clip, video, frames, random, &start));
    if (clip->spread)
        PEL_TRY(pel_video_spread(video, wanted, indices));
    else if (clip->rate > 0)
        PEL_TRY(pel_video_at_rate(video, start, clip->rate, indices, &count));
    else
        for (count = 0; count < wanted && start < frames; start += clip->stride)
            indices[count++] = start;
    if (clip->on_short == PEL_SHORT_ERROR &&
        (count < wanted || (clip->spread && frames < clip->frames)))
        return pel_fail(PEL_ERROR_DATA, "its %" PRId64 " frames are too few for the clip", frames);
    for (size_t i = count; i < wanted; i++)
        indices[i] = indices[i - (clip->on_short == PEL_SHORT_LOOP ? count : 1)];
    return PEL_OK;
}

/* An MP4's table can turn out to list another number of frames than the file holds. The video then
 * has the right number, by which the clip is chosen again. */
static pel_status read_clip(const pel_clip_options *clip, pel_video *video, pel_image *frames,
                            int64_t *indices) {
    pel_status status = PEL_ERROR_DATA;
    for (int64_t count = -1; status == PEL_ERROR_DATA;) {
        pel_video_info info;
        PEL_TRY(pel_video_get_info(video, &info));
        if (info.frames == count)
            break;
        count = info.frames;
        PEL_TRY(choose_frames(clip, video, count, video->clip->random, indices));
        video->clip->full_size[0] = 0; /* the lowest frame, which is the first, sets it */
        status = pel_video_read_frames(video, indices, (size_t)clip->frames, frames, NULL);
    }
    return status;
}

/* `damaged` tells of a frame, and not of the file as a whole. */
static pel_status take_clip(const pel_clip_options *clip, const pel_clip_request *request,
                            bool prefer_software, pel_image *frames, int64_t *indices,
                            bool *damaged) {
    pel_video_options options = clip->video;
    options.layout = request->options->layout;
    options.ignore_orientation = request->options->ignore_orientation;
    options.strict = request->options->strict;
    options.max_pixels = request->options->max_pixels;
    options.prefer_software |= prefer_software;
    pel_video *video = NULL;
    const pel_status opened = pel_video_open_for_clip(&video, request, &options);
    PEL_TRY(opened);
    pel_result outcome = {.status = opened};
    snprintf(outcome.message, sizeof outcome.message, "%s", pel_last_error());
    const pel_status status = read_clip(clip, video, frames, indices);
    *damaged = status == PEL_WARNING;
    if (status != PEL_OK) {
        outcome.status = status;
        snprintf(outcome.message, sizeof outcome.message, "%s", pel_last_error());
    }
    pel_video_close(&video);
    return pel_fail(outcome.status, "%s", outcome.message);
}

static pel_status decode_clip(void *context, const pel_clip_request *request, pel_image *frames,
                              int64_t *indices) {
    const pel_clip_options *clip = context;
    pel_background_mark_thread(true); /* it is one of the loader's own */
    const int engines = pel_video_nvdec_engines(request->queue);
    const bool helps = engines > 0 && request->thread >= engines;
    bool damaged = false;
    const pel_status status = take_clip(clip, request, helps, frames, indices, &damaged);
    if (!damaged || !helps || clip->video.software || clip->video.prefer_software)
        return status;
    /* NVDEC passes over some damage, so the routes agree only on sound frames. The warning stays.
     */
    pel_result warning;
    snprintf(warning.message, sizeof warning.message, "%s", pel_last_error());
    for (int32_t i = 0; i < clip->frames; i++)
        pel_image_free(&frames[i]);
    PEL_TRY(take_clip(clip, request, false, frames, indices, &damaged));
    return pel_fail(PEL_WARNING, "%s", warning.message);
}

static pel_status check_options(const pel_clip_options *clip) {
    PEL_TRY(PEL_CHECK_RESERVED(clip));
    PEL_TRY(PEL_CHECK_RESERVED(&clip->video));
    if (clip->stride < 0 || !(clip->rate >= 0 && clip->rate <= 1e6) || clip->first < 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "a clip's stride, rate and start cannot be negative, "
                                            "and its rate is at most a million");
    if ((clip->stride > 0) + (clip->rate > 0) + clip->spread > 1)
        return pel_fail(PEL_ERROR_ARGUMENT, "give only one of stride, rate and spread");
    if ((unsigned)clip->start > PEL_CLIP_RANDOM || (unsigned)clip->on_short > PEL_SHORT_ERROR)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.start or options.on_short is no such value");
    if (clip->spread && (clip->start || clip->first))
        return pel_fail(PEL_ERROR_ARGUMENT, "a spread covers the whole video, so it has no start");
    if (clip->start && clip->first)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.first is for a fixed start alone");
    return PEL_OK;
}

pel_status pel_loader_source_take_clips(pel_loader_source **source,
                                        const pel_clip_options *options) {
    const pel_clip_options given = options ? *options : (pel_clip_options){0};
    pel_status status = check_options(&given);
    pel_clip_options *clip = status == PEL_OK ? malloc(sizeof *clip) : NULL;
    if (!clip) {
        pel_loader_source_destroy(source);
        return status < 0 ? status : pel_fail(PEL_ERROR_MEMORY, "out of host memory for a source");
    }
    *clip = given;
    if (!clip->stride && clip->rate == 0)
        clip->stride = 1;
    const pel_clip_decoder decoder = {clip->frames, decode_clip, clip, .destroy = free};
    return pel_loader_source_set_decoder(source, &decoder);
}
