/* Selecting frames, and taking them from the engines in order. */
#include "video/nvdec.h"
#include "video/video.h"

static int64_t frame_at(const pel_video *video, int64_t position) {
    return video->selection.first + position * video->selection.step;
}

/* The next read starts the engines again, at the wanted frame. */
static void stop(pel_video *video) {
    pel_engine_pool_stop(&video->pool);
    video->running = false;
}

static int wanted_engines(const pel_video *video) {
    const pel_frame_info *first = &video->info.first;
    if (video->options.engines != PEL_VIDEO_ALL_ENGINES)
        return PEL_MAX(video->options.engines, 1);
    /* A software decoder has all the threads already. */
    if (first->route != PEL_ROUTE_GPU)
        return 1;
    /* Where H.264's keyframes are not IDR pictures, each part would need a new session. */
    const pel_index *index = &video->clip.index;
    if (index->packets[index->gops[index->gop_count - 1].packet].order != 0 &&
        strcmp(video->info.codec, "h264") == 0)
        return 1;
    /* Frames that a step passes over are decoded too, as far back as a keyframe. */
    const int64_t each = PEL_MIN(video->selection.step, index->picture_count / index->gop_count);
    const int worthwhile = pel_nvdec_worthwhile_sessions(video->selection.count * PEL_MAX(each, 1),
                                                         (int64_t)first->width * first->height);
    return worthwhile > 1 ? FFMIN(worthwhile, pel_nvdec_engines(video->queue)) : 1;
}

/* No more engines than there are parts. */
static int useful_engines(const pel_video *video) {
    pel_selection selection = video->selection;
    selection.engines = wanted_engines(video);
    int engines = 0;
    for (int64_t start = 0; start < selection.count && engines < selection.engines; engines++)
        start = pel_selection_part_end(&video->clip, &selection, start);
    return PEL_MAX(engines, 1);
}

static pel_status start(pel_video *video) {
    pel_selection *selection = &video->selection;
    selection->first = frame_at(video, video->wanted);
    selection->count -= video->wanted;
    selection->engines = useful_engines(video);
    selection->memory = video->options.lookahead_memory / selection->engines;
    video->wanted = video->taken = 0;
    video->running = true;
    return pel_engine_pool_start(&video->pool, selection);
}

static void pass_frame(pel_video *video, const pel_slot *slot) {
    pel_engine_pool_release(&video->pool, slot);
    video->taken++;
}

static pel_status peek_wanted(pel_video *video, pel_slot **slot) {
    if (!video->running)
        PEL_TRY(start(video));
    for (;;) {
        PEL_TRY(pel_engine_pool_wait(&video->pool, video->taken, slot));
        if (video->taken == video->wanted)
            return PEL_OK;
        pass_frame(video, *slot);
    }
}

/* Writes `image`, or else `planes`. */
static pel_status convert(pel_video *video, const pel_slot *slot, pel_image *image,
                          pel_image *planes) {
    const pel_picture *picture = &slot->picture;
    const pel_status status =
        image ? pel_picture_to_image(picture, video->queue, image, video->options.layout,
                                     video->orientation)
              : pel_picture_to_planes(picture, video->queue, planes, video->orientation);
    /* Work that was queued before a failure reads the picture too. */
    if (pel_event_record(slot->used, video->queue) < 0)
        pel_queue_wait(video->queue);
    return status;
}

static pel_status read_frame(pel_video *video, pel_image *image, pel_image *planes,
                             pel_frame_info *info) {
    if (video->wanted == video->selection.count)
        return PEL_END;
    pel_slot *slot = NULL;
    const pel_status status = peek_wanted(video, &slot);
    if (status < 0) {
        stop(video);
        video->wanted += status == PEL_ERROR_DATA && video->taken == video->wanted;
        return status;
    }
    const int64_t index = frame_at(video, video->wanted);
    const bool damaged = slot->damaged, strict = video->options.strict;
    if (info)
        *info = pel_video_describe(video, &slot->picture, index);
    if (!damaged || !strict)
        PEL_TRY(convert(video, slot, image, planes));
    pass_frame(video, slot);
    video->wanted++;
    if (damaged)
        return pel_fail(strict ? PEL_ERROR_DATA : PEL_WARNING,
                        "frame %" PRId64 " is damaged or truncated", index);
    return PEL_OK;
}

pel_status pel_video_read(pel_video *video, pel_image *image, pel_frame_info *info) {
    PEL_TRY(pel_video_check(video));
    if (!image)
        return pel_fail(PEL_ERROR_ARGUMENT, "image is NULL");
    return pel_video_name_file(video->path, read_frame(video, image, NULL, info));
}

pel_status pel_video_read_planes(pel_video *video, pel_image planes[PEL_VIDEO_PLANES],
                                 pel_frame_info *info) {
    PEL_TRY(pel_video_check(video));
    if (!planes)
        return pel_fail(PEL_ERROR_ARGUMENT, "planes is NULL");
    return pel_video_name_file(video->path, read_frame(video, NULL, planes, info));
}

/* Whether the new selection is the rest of the running one, from a frame that is decoded or about
 * to be. Starting again would then only mean going back to a keyframe. */
static bool is_just_ahead(const pel_video *video, const pel_selection *next) {
    const pel_selection *now = &video->selection;
    const int64_t position = now->count - next->count;
    return video->running && next->step == now->step && position >= video->wanted &&
           position <= video->taken + PEL_LOOKAHEAD && frame_at(video, position) == next->first;
}

pel_status pel_video_select(pel_video *video, int64_t first, int64_t end, int64_t step) {
    PEL_TRY(pel_video_check(video));
    const int64_t frames = video->info.frames;
    if (step == 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "step is 0: use 1 for every frame");
    if (first < 0 || first > frames - (step < 0))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the first frame is %" PRId64 ", but the video's are 0 to %" PRId64, first,
                        frames - 1);
    end = PEL_CLAMP(end, -1, frames);
    step = PEL_CLAMP(step, -frames, frames);
    const int64_t distance = PEL_MAX(step > 0 ? end - first : first - end, 0);
    const pel_selection next = {
        .first = first, .step = step, .count = PEL_CEIL_DIV(distance, llabs(step))};
    if (is_just_ahead(video, &next)) {
        video->wanted = video->selection.count - next.count;
        return PEL_OK;
    }
    stop(video);
    video->selection = next;
    video->wanted = video->taken = 0;
    return PEL_OK;
}

pel_status pel_video_seek(pel_video *video, int64_t index) {
    return pel_video_select(video, index, INT64_MAX, 1);
}

pel_status pel_video_seek_time(pel_video *video, double time) {
    int64_t index = 0;
    PEL_TRY(pel_video_get_index(video, time, &index));
    return pel_video_seek(video, index);
}
