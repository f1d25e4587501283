/* Opening, describing and closing a video. */
#include "video/video.h"

#include <libavutil/avstring.h>
#include <math.h>
#include <unistd.h>

#define DEFAULT_LOOKAHEAD_MEMORY ((size_t)2 << 30)

pel_status pel_video_name_file(const char *path, pel_status status) {
    if (path && (status < 0 || status == PEL_WARNING))
        pel_set_last_error("%s: %s", path, pel_last_error());
    return status;
}

pel_status pel_video_check(const pel_video *video) {
    if (!video)
        return pel_fail(PEL_ERROR_ARGUMENT, "video is NULL: open one with pel_video_open()");
    if (video->process != getpid())
        return pel_fail(PEL_ERROR_DEVICE,
                        "a video does not survive fork(): open it in the child process");
    return PEL_OK;
}

static pel_status check_options(const pel_video_options *options) {
    PEL_TRY(PEL_CHECK_RESERVED(options));
    const pel_layout layout = options->layout;
    if (layout != PEL_LAYOUT_DEFAULT && layout != PEL_LAYOUT_GRAY &&
        (layout < PEL_LAYOUT_RGB || layout > PEL_LAYOUT_BGRA))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.layout is %s: use gray, rgb, bgr, rgba or bgra, or read planes",
                        pel_layout_name(layout) ? pel_layout_name(layout) : "unknown");
    if (options->engines < PEL_VIDEO_ALL_ENGINES || options->engines > PEL_VIDEO_MAX_ENGINES)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.engines is %d: use 1 to %d, or %d for all that the card has",
                        options->engines, PEL_VIDEO_MAX_ENGINES, PEL_VIDEO_ALL_ENGINES);
    if (options->type != PEL_TYPE_DEFAULT && options->type != PEL_TYPE_U8 &&
        options->type != PEL_TYPE_U16)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.type is %s: use u8 or u16",
                        pel_type_name(options->type) ? pel_type_name(options->type) : "unknown");
    if ((unsigned)options->matrix > PEL_YUV_BT2020 ||
        (options->matrix && !options->override_matrix))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.matrix is %d: use a pel_yuv_matrix, and set override_matrix",
                        options->matrix);
    if (options->width < 0 || options->height < 0 || !options->width != !options->height ||
        (options->width && options->square_pixels))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the size is %dx%d: give both sides or neither, and not with square_pixels",
                        options->width, options->height);
    return PEL_OK;
}

/* The matrix sends (x, y) to (a x + c y, b x + d y). Other angles go to the nearest right one. */
static int32_t orientation_of(const int32_t *matrix) {
    if (!matrix)
        return 1;
    const int64_t a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    if (llabs(a) >= llabs(b))
        return a < 0 ? (d < 0 ? 3 : 2) : (d < 0 ? 4 : 1);
    return b > 0 ? (c > 0 ? 5 : 6) : (c < 0 ? 7 : 8);
}

pel_frame_info pel_video_describe(const pel_video *video, const pel_picture *picture,
                                  int64_t index) {
    pel_frame_info info = picture->info;
    info.index = index;
    info.time = pel_video_time_of(video, index);
    info.duration = pel_video_time_of(video, index + 1) - info.time;
    if (pel_swaps_axes(video->orientation))
        FFSWAP(int32_t, info.width, info.height);
    const double aspect = video->options.square_pixels ? video->info.pixel_aspect : 1;
    int32_t *stretched = aspect > 1 ? &info.width : &info.height;
    *stretched = (int32_t)fmin(round(*stretched * fmax(aspect, 1 / aspect)), PEL_MAX_SIDE);
    if (video->options.width) {
        info.width = video->options.width;
        info.height = video->options.height;
    }
    return info;
}

/* Timestamps are rounded, so the container's own figure is better where the two agree. */
static double average_frame_rate(const pel_index *index, AVRational stated) {
    const double measured =
        index->picture_count / (index->times[index->picture_count] - index->times[0]);
    return stated.den && fabs(av_q2d(stated) / measured - 1) < 0.005 ? av_q2d(stated) : measured;
}

static void name_colors(pel_video_info *info) {
    const int32_t transfer = info->first.transfer;
    const char *name = transfer == PEL_TRANSFER_PQ    ? "pq"
                       : transfer == PEL_TRANSFER_HLG ? "hlg"
                                                      : av_color_transfer_name(transfer);
    snprintf(info->transfer, sizeof info->transfer, "%s", name ? name : "unknown");
    name = info->first.primaries == PEL_PRIMARIES_DISPLAY_P3
               ? "display-p3"
               : av_color_primaries_name(info->first.primaries);
    snprintf(info->primaries, sizeof info->primaries, "%s", name ? name : "unknown");
}

static pel_status describe_first_frame(pel_video *video, pel_reader *reader) {
    const AVFrame *frame = NULL;
    pel_picture first = {0};
    pel_reader_expect(reader, pel_selection_one(0));
    PEL_TRY(pel_reader_fetch(reader, 0, &frame));
    PEL_TRY(pel_picture_describe(&first, reader, frame));

    const AVStream *stream = reader->demuxer.stream;
    const bool interlaced =
        first.info.interlaced || stream->codecpar->field_order > AV_FIELD_PROGRESSIVE;
    video->media.fields = video->options.field_rate && interlaced ? 2 : 1;
    const AVRational aspect =
        stream->sample_aspect_ratio.num ? stream->sample_aspect_ratio : frame->sample_aspect_ratio;

    pel_video_info *info = &video->info;
    info->pixel_aspect = aspect.num > 0 && aspect.den > 0 ? av_q2d(aspect) : 1;
    if (pel_swaps_axes(video->orientation))
        info->pixel_aspect = 1 / info->pixel_aspect;
    snprintf(info->pixel_format, sizeof info->pixel_format, "%s",
             av_get_pix_fmt_name(pel_frame_format(frame)));
    info->frames = (int64_t)video->media.index.picture_count * video->media.fields;
    info->first = pel_video_describe(video, &first, 0);
    name_colors(info);
    return PEL_OK;
}

static pel_status describe_video(pel_video *video, pel_reader *reader) {
    const pel_video_options *options = &video->options;
    const pel_index *index = &video->media.index;
    const AVStream *stream = reader->demuxer.stream;
    pel_video_info *info = &video->info;
    *info = (pel_video_info){
        .frames = index->picture_count,
        .duration = index->times[index->picture_count] - index->times[0],
        .frame_rate = average_frame_rate(index, stream->avg_frame_rate),
        .orientation = orientation_of(pel_display_matrix(stream)),
        .truncated = index->truncated,
        .holes = index->hole_count,
    };
    video->orientation = options->ignore_orientation ? 1 : info->orientation;
    const char *names = reader->demuxer.format->iformat->name;
    if (av_match_name("mp4", names))
        names = "mp4";
    snprintf(info->container, sizeof info->container, "%.*s", (int)strcspn(names, ","), names);
    snprintf(info->codec, sizeof info->codec, "%s", avcodec_get_name(stream->codecpar->codec_id));
    if (!video->clip || options->field_rate || options->square_pixels)
        PEL_TRY(describe_first_frame(video, reader));
    info->frame_rate *= video->media.fields;
    return PEL_OK;
}

static pel_status report_loss(const pel_video *video) {
    const pel_video_info *info = &video->info;
    const pel_status status = video->options.strict ? PEL_ERROR_DATA : PEL_WARNING;
    if (info->holes)
        return pel_fail(status,
                        "the file is damaged at byte %" PRId64
                        "%s%s, and frames may be lost; %" PRId64 " are there",
                        video->media.index.first_hole, info->holes > 1 ? " and further on" : "",
                        info->truncated ? " and truncated" : "", info->frames);
    if (info->truncated)
        return pel_fail(status, "the file is truncated; %" PRId64 " frames are there",
                        info->frames);
    return PEL_OK;
}

static pel_status index_video(pel_video *video, bool may_use_table) {
    pel_reader *reader;
    PEL_TRY(pel_engine_pool_reader(&video->pool, &reader));
    pel_status status = pel_reader_build_index(reader, &video->media.index, may_use_table);
    if (status >= 0)
        status = describe_video(video, reader);
    video->pool.misled = reader->misled;
    return status;
}

pel_status pel_video_rescan(pel_video *video) {
    pel_index table = video->media.index;
    const pel_video_info info = video->info;
    video->media.index = (pel_index){0};
    pel_engine_pool_close_readers(&video->pool);
    const pel_status status = index_video(video, false);
    if (status < 0) {
        pel_engine_pool_close_readers(&video->pool);
        FFSWAP(pel_index, table, video->media.index);
        video->info = info;
    }
    pel_index_free(&table);
    return status;
}

static pel_status prepare(pel_video *video) {
    pel_video_options *options = &video->options;
    pel_media *media = &video->media;
    media->queue = video->queue;
    media->max_pixels = options->max_pixels ? options->max_pixels : PEL_DEFAULT_MAX_PIXELS;
    media->threads = PEL_CEIL_DIV(pel_queue_threads(video->queue), PEL_MAX(options->engines, 1));
    media->strict = options->strict;
    media->fields = 1;
    media->code_values = options->code_values;
    media->prefer_software = options->prefer_software;
    media->matrix = options->override_matrix ? &options->matrix : NULL;
    media->keep_alpha = options->keep_alpha;
    if (!options->software && pel_driver_open(&video->driver, video->queue))
        media->driver = &video->driver;

    const pel_status status = index_video(video, true);
    PEL_TRY(video->pool.misled ? pel_video_rescan(video) : status);

    if (!options->lookahead_memory)
        options->lookahead_memory = DEFAULT_LOOKAHEAD_MEMORY;
    video->selection = (pel_selection){.step = 1, .count = video->info.frames};
    return report_loss(video);
}

static pel_status open_video(pel_video **video, pel_queue *queue, const char *path,
                             pel_video_file file, const pel_video_options *options,
                             const pel_clip_request *clip) {
    if (!queue)
        return pel_fail(PEL_ERROR_ARGUMENT, "queue is NULL: make one with pel_queue_create()");
    if (options)
        PEL_TRY(check_options(options));
    pel_video *self = av_mallocz(sizeof *self);
    if (!self)
        return pel_out_of_memory();
    *self = (pel_video){.queue = queue, .process = getpid(), .clip = clip, .media.file = file};
    self->pool = pel_engine_pool_make(&self->media, queue);
    if (options)
        self->options = *options;
    pel_status status = PEL_OK;
    if (path) {
        self->path = av_strdup(path);
        status = self->path ? PEL_OK : pel_out_of_memory();
    }
    if (status >= 0 && path && !file.source.read)
        status = pel_video_file_open(&self->media.file, path);
    if (status >= 0)
        status = prepare(self);
    if (status < 0)
        pel_video_close(&self);
    *video = self;
    return pel_video_name_file(path, status);
}

pel_status pel_video_open(pel_video **video, pel_queue *queue, const char *path,
                          const pel_video_options *options) {
    if (video)
        *video = NULL;
    if (!video || !path)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", video ? "path" : "video");
    return open_video(video, queue, path, pel_video_file_wrap((pel_bytes){0}), options, NULL);
}

pel_status pel_video_open_bytes(pel_video **video, pel_queue *queue, pel_bytes file,
                                const pel_video_options *options) {
    if (video)
        *video = NULL;
    if (!video || (!file.data && file.size))
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", video ? "file.data" : "video");
    return open_video(video, queue, NULL, pel_video_file_wrap(file), options, NULL);
}

pel_status pel_video_open_source(pel_video **video, pel_queue *queue,
                                 const pel_video_source *source, const pel_video_options *options) {
    if (video)
        *video = NULL;
    if (!video || !source || !source->read)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL",
                        !video   ? "video"
                        : source ? "source.read"
                                 : "source");
    PEL_TRY(PEL_CHECK_RESERVED(source));
    if (source->size < 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "source.size is negative: give the file's size");
    const pel_video_file file = {.descriptor = -1, .size = source->size, .source = *source};
    return open_video(video, queue, source->name, file, options, NULL);
}

pel_status pel_video_open_for_clip(pel_video **video, const pel_clip_request *request,
                                   const pel_video_options *options) {
    const pel_input *file = &request->file;
    return open_video(video, request->queue, file->path,
                      pel_video_file_wrap(file->path ? (pel_bytes){0} : file->contents), options,
                      request);
}

pel_status pel_video_probe(const char *path) {
    if (!path)
        return pel_fail(PEL_ERROR_ARGUMENT, "path is NULL");
    pel_video_file file;
    pel_demuxer demuxer = {0};
    pel_status status = pel_video_file_open(&file, path);
    if (status >= 0)
        status = pel_demuxer_open(&demuxer, &file);
    pel_demuxer_close(&demuxer);
    pel_video_file_close(&file);
    return pel_video_name_file(path, status);
}

void pel_video_close(pel_video **video) {
    pel_video *self = video ? *video : NULL;
    if (!self)
        return;
    *video = NULL;
    /* A forked child has none of the threads, and their locks may be held. */
    if (self->process != getpid())
        return;
    pel_engine_pool_free(&self->pool);
    pel_index_free(&self->media.index);
    pel_video_file_close(&self->media.file);
    pel_driver_close(&self->driver);
    av_free(self->path);
    av_free(self);
}

pel_status pel_video_get_info(const pel_video *video, pel_video_info *info) {
    PEL_TRY(pel_video_check(video));
    if (!info)
        return pel_fail(PEL_ERROR_ARGUMENT, "info is NULL");
    *info = video->info;
    return PEL_OK;
}
