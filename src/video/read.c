/* Selecting frames, and taking them from the engines in order. */
#include "video/video.h"

static int64_t frame_at(const pel_video *video, int64_t position) {
    return pel_selection_at(&video->selection, position);
}

/* The next read starts the engines again, at the wanted frame. */
static void stop(pel_video *video) {
    pel_engine_pool_stop(&video->pool);
    video->running = false;
}

static int wanted_engines(pel_video *video) {
    if (video->options.engines != PEL_VIDEO_ALL_ENGINES)
        return PEL_MAX(video->options.engines, 1);
    /* A software decoder has all the threads already. */
    pel_reader *reader;
    if (video->selection.count < 2 || pel_engine_pool_reader(&video->pool, &reader) < 0 ||
        !reader->nvdec)
        return 1;
    /* Frames that are passed over are decoded too, as far back as a keyframe. */
    const pel_index *index = &video->media.index;
    const int64_t count = video->selection.count;
    const int64_t pictures = PEL_MIN(frame_at(video, count - 1) - frame_at(video, 0),
                                     count * (index->picture_count / index->gop_count));
    const int worthwhile = pel_nvdec_worthwhile_sessions(reader->nvdec, PEL_MAX(pictures, 1));
    return worthwhile > 1 ? FFMIN(worthwhile, pel_video_nvdec_engines(video->queue)) : 1;
}

static pel_status start(pel_video *video) {
    video->selection =
        pel_selection_slice(&video->selection, video->wanted, video->selection.count);
    video->wanted = video->taken = 0;
    video->running = true;
    pel_task task = {.frames = video->selection, .engines = wanted_engines(video)};
    /* No more engines than there are parts. */
    int parts = 0;
    for (int64_t start = 0; start < task.frames.count && parts < task.engines; parts++)
        start = pel_task_part_end(&video->media, &task, start);
    task.engines = PEL_MAX(parts, 1);
    task.memory = video->options.lookahead_memory / task.engines;
    return pel_engine_pool_start(&video->pool, &task);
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

static pel_rendition choose_look(const pel_video *video, const pel_picture *picture,
                                 const pel_frame_info *info) {
    const pel_rendition full = {video->options.layout, video->options.type, video->orientation,
                                info->width, info->height};
    const pel_clip_request *clip = video->clip;
    /* One resize does not give the bytes of two. */
    const bool resized = full.width != picture->info.width || full.height != picture->info.height;
    if (!clip || !clip->width || resized)
        return full;
    /* Frames that are converted whole anyway are left to the recipe, which resizes them together.
     */
    const pel_rendition small = {full.layout, full.type, full.orientation, clip->width,
                                 clip->height};
    return pel_picture_shrinks_from_planes(picture, small) ? small : full;
}

/* Writes `image`, or else `planes`. */
static pel_status convert(pel_video *video, const pel_slot *slot, pel_image *image,
                          pel_image *planes) {
    const pel_picture *picture = &slot->picture;
    const pel_frame_info info = pel_video_describe(video, picture, 0);
    const pel_rendition look = choose_look(video, picture, &info);
    if (video->clip && !video->clip->full_size[0]) {
        video->clip->full_size[0] = info.width;
        video->clip->full_size[1] = info.height;
    }
    if (image)
        PEL_TRY(pel_check_frame_size(info.width, info.height, video->media.max_pixels));
    const pel_status status =
        image ? pel_picture_to_image(picture, video->queue, image, look)
              : pel_picture_to_planes(picture, video->queue, planes, video->orientation);
    /* Work that was queued before a failure reads the picture too. */
    if (pel_event_record(slot->used, video->queue) < 0)
        pel_queue_wait(video->queue);
    return status;
}

/* Goes on with an index that the packets bear out. Only with the same count are its numbers those
 * that the caller means. */
static pel_status recover(pel_video *video) {
    const int64_t listed = video->info.frames;
    stop(video);
    const pel_status status = pel_video_rescan(video);
    video->wanted += status == PEL_ERROR_DATA;
    PEL_TRY(status);
    if (video->info.frames == listed)
        return PEL_OK;
    video->selection = (pel_selection){.step = 1};
    video->wanted = video->taken = 0;
    return pel_fail(PEL_ERROR_DATA,
                    "the file's table lists %" PRId64 " frames, but its packets hold %" PRId64
                    ": select frames again",
                    listed, video->info.frames);
}

static pel_status read_frame(pel_video *video, pel_image *image, pel_image *planes,
                             pel_frame_info *info) {
    if (video->wanted == video->selection.count)
        return PEL_END;
    pel_slot *slot = NULL;
    pel_status status = peek_wanted(video, &slot);
    if (status == PEL_ERROR_DATA && video->pool.misled) {
        PEL_TRY(recover(video));
        status = peek_wanted(video, &slot);
    }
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

typedef struct request {
    int64_t index;
    size_t place; /* in the caller's arrays */
} request;

static int compare_requests(const void *a, const void *b) {
    const request *first = a, *second = b;
    return first->index != second->index ? FFDIFFSIGN(first->index, second->index)
                                         : FFDIFFSIGN(first->place, second->place);
}

/* The selection is the requests' frames, each once. */
static pel_status read_requests(pel_video *video, const request *requests, size_t count,
                                pel_image *images, pel_frame_info *infos) {
    pel_result warning = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t place = requests[i].place;
        if (i > 0 && requests[i].index == requests[i - 1].index) {
            PEL_TRY(pel_copy(video->queue, &images[requests[i - 1].place], &images[place]));
            if (infos)
                infos[place] = infos[requests[i - 1].place];
            continue;
        }
        const pel_status status =
            read_frame(video, &images[place], NULL, infos ? &infos[place] : NULL);
        PEL_TRY(status);
        if (status == PEL_WARNING && !warning.status) {
            warning.status = status;
            snprintf(warning.message, sizeof warning.message, "%s", pel_last_error());
        }
    }
    return warning.status ? pel_fail(PEL_WARNING, "%s", warning.message) : PEL_OK;
}

static pel_status read_list(pel_video *video, request *requests, int64_t *list, size_t count,
                            pel_image *images, pel_frame_info *infos) {
    qsort(requests, count, sizeof *requests, compare_requests);
    int64_t length = 0;
    for (size_t i = 0; i < count; i++)
        if (length == 0 || list[length - 1] != requests[i].index)
            list[length++] = requests[i].index;
    stop(video);
    const pel_selection before =
        pel_selection_slice(&video->selection, video->wanted, video->selection.count);
    const int64_t frames = video->info.frames;
    /* A clip is mostly all that is read of its file, but a second list has others to follow. */
    const bool only = !video->has_read_list;
    video->has_read_list = true;
    video->selection = (pel_selection){.step = 1, .count = length, .list = list, .final = only};
    video->wanted = video->taken = 0;
    const pel_status status = read_requests(video, requests, count, images, infos);
    stop(video);
    video->selection = video->info.frames == frames ? before : (pel_selection){.step = 1};
    video->wanted = video->taken = 0;
    return status;
}

pel_status pel_video_read_frames(pel_video *video, const int64_t *indices, size_t count,
                                 pel_image *images, pel_frame_info *infos) {
    PEL_TRY(pel_video_check(video));
    if (count == 0)
        return PEL_OK;
    if (!indices || !images)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", indices ? "images" : "indices");
    for (size_t i = 0; i < count; i++)
        if (indices[i] < 0 || indices[i] >= video->info.frames)
            return pel_fail(PEL_ERROR_ARGUMENT, "indices[%zu] is %" PRId64 ": use 0 to %" PRId64, i,
                            indices[i], video->info.frames - 1);
    request *requests = av_calloc(count, sizeof *requests);
    int64_t *list = av_calloc(count, sizeof *list);
    pel_image *results = av_calloc(count, sizeof *results);
    pel_status status = requests && list && results ? PEL_OK : pel_out_of_memory();
    for (size_t i = 0; status >= 0 && i < count; i++) {
        requests[i] = (request){indices[i], i};
        results[i] = images[i];
    }
    if (status >= 0)
        status = read_list(video, requests, list, count, results, infos);
    for (size_t i = 0; results && i < count; i++) {
        if (status >= 0)
            images[i] = results[i];
        else if (!images[i].data)
            pel_image_free(&results[i]);
    }
    av_free(requests);
    av_free(list);
    av_free(results);
    return pel_video_name_file(video->path, status);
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
