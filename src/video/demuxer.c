#include "video/demuxer.h"

#include "video/bitstream.h"
#include "video/index.h"

#include <errno.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#define BARE_STREAMS "mpegts,mpeg,h264,hevc,mpegvideo,m4v"

enum { BUFFER_SIZE = 1 << 16, FIRST_READ = 2048 };

/* Containers that hold their own video. Playlists and scripts, which name other files, are not. */
static const char containers[] =
    BARE_STREAMS ",mov,matroska,avi,flv,asf,ogg,mxf,nut,ivf,yuv4mpegpipe,gif,obu,av1";

static bool is_io_buffer(const pel_demuxer *demuxer, const uint8_t *address) {
    return (uintptr_t)address - (uintptr_t)demuxer->io->buffer <
           (uintptr_t)demuxer->io->buffer_size;
}

static int read_bytes(void *opaque, uint8_t *buffer, int size) {
    pel_demuxer *demuxer = opaque;
    /* A seek often leads only to a short header, such as that of an MP4's fragment. */
    if (demuxer->has_jumped && is_io_buffer(demuxer, buffer))
        size = PEL_MIN(size, FIRST_READ);
    demuxer->has_jumped = false;
    const bool skimmed = demuxer->offset >= demuxer->skim_start &&
                         demuxer->offset + size <= demuxer->skim_end &&
                         !is_io_buffer(demuxer, buffer);
    const int count =
        skimmed ? size : pel_video_file_read(demuxer->file, demuxer->offset, buffer, size);
    if (count < 0) {
        demuxer->read_error = -count;
        return AVERROR(-count);
    }
    demuxer->offset += count;
    return count ? count : AVERROR_EOF;
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence) {
    pel_demuxer *demuxer = opaque;
    if (whence == AVSEEK_SIZE)
        return demuxer->file->size;
    if (whence != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    demuxer->has_jumped = true;
    return demuxer->offset = offset;
}

static int refuse_to_open(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                          AVDictionary **options) {
    (void)format, (void)io, (void)url, (void)flags, (void)options;
    return AVERROR(EPERM);
}

/* FFmpeg's one log level is the only way to keep its demuxers from printing. A level that the
 * program has chosen for itself is left alone. */
static void silence_ffmpeg(void) {
    if (av_log_get_level() == AV_LOG_INFO)
        av_log_set_level(getenv("ISOPEL_FFMPEG_LOG") ? AV_LOG_VERBOSE : AV_LOG_QUIET);
}

/* The errors that lie with the machine and not with the file's contents. FFmpeg also calls it a
 * lack of memory when it turns down a damaged size, so errno must be cleared before its call. */
static pel_status system_status(const pel_demuxer *demuxer, int result) {
    if (demuxer->read_error)
        return pel_fail(PEL_ERROR_FILE, "%s", strerror(demuxer->read_error));
    return result == AVERROR(ENOMEM) && errno == ENOMEM ? pel_out_of_memory() : PEL_OK;
}

static pel_status open_container(pel_demuxer *demuxer) {
    const AVInputFormat *kind = NULL;
    errno = 0;
    int result = av_probe_input_buffer2(demuxer->io, &kind, "", NULL, 0, 0);
    PEL_TRY(system_status(demuxer, result));
    if (result < 0)
        return pel_fail(PEL_ERROR_DATA, "not a video in any known format");
    if (av_match_list(kind->name, containers, ',') <= 0)
        return pel_fail(PEL_ERROR_DATA,
                        "its format, %s, is not one of the video containers that are read "
                        "(playlists are never followed)",
                        kind->name);

    demuxer->format = avformat_alloc_context();
    if (!demuxer->format || av_opt_set(demuxer->format, "protocol_whitelist", "none", 0) < 0)
        return pel_out_of_memory();
    demuxer->format->pb = demuxer->io;
    demuxer->format->io_open = refuse_to_open;
    /* Raw streams are otherwise read a kilobyte at a time. */
    AVDictionary *options = NULL;
    av_dict_set_int(&options, "raw_packet_size", BUFFER_SIZE, 0);
    errno = 0;
    result = avformat_open_input(&demuxer->format, "", kind, &options);
    av_dict_free(&options);
    PEL_TRY(system_status(demuxer, result));
    if (result < 0)
        return pel_fail(PEL_ERROR_DATA, "the video's header (%s) is damaged or missing%s",
                        kind->name,
                        av_match_name("mp4", kind->name)
                            ? "; an MP4 file that is cut short loses it, unless it comes first"
                            : "");
    return PEL_OK;
}

static AVStream *best_stream(AVFormatContext *format) {
    const int found = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    if (found < 0 || format->streams[found]->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return NULL;
    return format->streams[found];
}

static pel_status choose_stream(pel_demuxer *demuxer) {
    AVFormatContext *format = demuxer->format;
    demuxer->stream = best_stream(format);
    const AVCodecParameters *known = demuxer->stream ? demuxer->stream->codecpar : NULL;
    demuxer->tags = known ? (pel_color_tags){known->color_space, known->color_range,
                                             known->color_trc, known->color_primaries}
                          : (pel_color_tags){AVCOL_SPC_UNSPECIFIED, AVCOL_RANGE_UNSPECIFIED,
                                             AVCOL_TRC_UNSPECIFIED, AVCOL_PRI_UNSPECIFIED};
    demuxer->field_order = known ? known->field_order : AV_FIELD_UNKNOWN;
    demuxer->listed = known ? avformat_index_get_entries_count(demuxer->stream) : 0;
    /* Looking into the streams decodes frames on the host, so it is left out where it can be. */
    if (!known || (!known->width && !pel_has_parameter_sets(known->codec_id)) ||
        format->ctx_flags & AVFMTCTX_NOHEADER) {
        errno = 0;
        PEL_TRY(system_status(demuxer, avformat_find_stream_info(format, NULL)));
        demuxer->stream = best_stream(format);
    }
    if (!demuxer->stream)
        return pel_fail(PEL_ERROR_DATA, "the file has no video stream");
    for (unsigned i = 0; i < format->nb_streams; i++)
        if (format->streams[i] != demuxer->stream)
            format->streams[i]->discard = AVDISCARD_ALL;
    return PEL_OK;
}

pel_status pel_demuxer_open(pel_demuxer *demuxer, const pel_video_file *file) {
    silence_ffmpeg();
    *demuxer = (pel_demuxer){.file = file};
    if (file->size == 0)
        return pel_fail(PEL_ERROR_DATA, "the file is empty");
    uint8_t *buffer = av_malloc(BUFFER_SIZE);
    if (buffer)
        demuxer->io =
            avio_alloc_context(buffer, BUFFER_SIZE, 0, demuxer, read_bytes, NULL, seek_bytes);
    if (!demuxer->io)
        av_free(buffer);
    demuxer->packet = av_packet_alloc();
    demuxer->rest = av_packet_alloc();
    if (!demuxer->io || !demuxer->packet || !demuxer->rest)
        return pel_out_of_memory();
    PEL_TRY(open_container(demuxer));
    return choose_stream(demuxer);
}

void pel_demuxer_close(pel_demuxer *demuxer) {
    av_packet_free(&demuxer->packet);
    av_packet_free(&demuxer->rest);
    avformat_close_input(&demuxer->format);
    if (demuxer->io)
        av_freep(&demuxer->io->buffer);
    avio_context_free(&demuxer->io);
    demuxer->stream = NULL;
}

pel_status pel_demuxer_restart(pel_demuxer *demuxer) {
    pel_demuxer_close(demuxer);
    return pel_demuxer_open(demuxer, demuxer->file);
}

/* Whether a wrong keyframe flag does no harm. */
static bool flags_are_checked(enum AVCodecID codec) {
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get(codec);
    return pel_codec_marks_keyframes(codec) ||
           (descriptor && descriptor->props & AV_CODEC_PROP_INTRA_ONLY);
}

/* AVI's demuxer times and flags its packets by counting them, which a hole in the file upsets. The
 * file's table of contents still knows them by position. Without that table, the demuxer takes
 * every packet for a keyframe. */
static void correct_avi_packet(const pel_demuxer *demuxer, AVPacket *packet) {
    AVStream *stream = demuxer->stream;
    enum { CHUNK_HEADER_SIZE = 8 };
    const int64_t position = packet->pos - CHUNK_HEADER_SIZE;
    int low = 0, high = demuxer->listed;
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        *(avformat_index_get_entry(stream, middle)->pos <= position ? &low : &high) = middle;
    }
    const AVIndexEntry *entry = avformat_index_get_entry(stream, low);
    const bool listed = demuxer->listed && entry->pos == position;
    if (!listed && !flags_are_checked(stream->codecpar->codec_id))
        packet->flags &= ~AV_PKT_FLAG_KEY;
    if (!listed || packet->dts == AV_NOPTS_VALUE || entry->timestamp <= packet->dts)
        return;
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts += entry->timestamp - packet->dts;
    packet->dts = entry->timestamp;
    packet->flags &= ~AV_PKT_FLAG_KEY;
    packet->flags |= entry->flags & AVINDEX_KEYFRAME ? AV_PKT_FLAG_KEY : 0;
}

static pel_status read_from_container(pel_demuxer *demuxer) {
    AVPacket *packet = demuxer->packet;
    do {
        av_packet_unref(packet);
        errno = 0;
        const int result = av_read_frame(demuxer->format, packet);
        PEL_TRY(system_status(demuxer, result));
        if (result < 0 && result != AVERROR(EAGAIN)) {
            demuxer->gave_up_at = result == AVERROR_EOF ? 0 : avio_tell(demuxer->io);
            return PEL_END;
        }
    } while (packet->size <= 0 || packet->stream_index != demuxer->stream->index);
    if (pel_demuxer_is(demuxer, "avi"))
        correct_avi_packet(demuxer, packet);
    return PEL_OK;
}

/* FFmpeg tells a packet's time of display only with the packet. In direct mode it asks for a
 * packet's bytes in one piece, and without a parser it never looks at them. */
pel_status pel_demuxer_skim(pel_demuxer *demuxer) {
    const AVIndexEntry *entry = avformat_index_get_entry(demuxer->stream, demuxer->next);
    const int flags = demuxer->format->flags;
    demuxer->skim_start = entry ? entry->pos : 0;
    demuxer->skim_end = entry ? entry->pos + entry->size : 0;
    demuxer->format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    demuxer->io->direct = 1;
    const pel_status status = read_from_container(demuxer);
    demuxer->io->direct = 0;
    demuxer->format->flags = flags;
    demuxer->skim_end = 0;
    demuxer->next += status == PEL_OK;
    return status;
}

/* libavcodec would keep a second picture for later, and give it as the next packet's. */
static pel_status split_packed_pictures(pel_demuxer *demuxer) {
    AVPacket *packet = demuxer->packet, *rest = demuxer->rest;
    const int size = pel_mpeg4_first_picture_size(packet);
    if (size == packet->size)
        return PEL_OK;
    if (av_packet_ref(rest, packet) < 0)
        return pel_out_of_memory();
    av_packet_free_side_data(rest);
    rest->flags &= ~AV_PKT_FLAG_KEY;
    rest->data += size;
    rest->size -= size;
    packet->size = size;
    return PEL_OK;
}

pel_status pel_demuxer_read(pel_demuxer *demuxer) {
    if (!demuxer->unread) {
        demuxer->unpacked = demuxer->rest->size > 0;
        av_packet_unref(demuxer->packet);
        av_packet_move_ref(demuxer->packet, demuxer->rest);
        const pel_status status = demuxer->unpacked ? PEL_OK : read_from_container(demuxer);
        if (status != PEL_OK)
            return status;
        if (demuxer->stream->codecpar->codec_id == AV_CODEC_ID_MPEG4)
            PEL_TRY(split_packed_pictures(demuxer));
    }
    demuxer->unread = false;
    demuxer->next++;
    return PEL_OK;
}

bool pel_demuxer_is(const pel_demuxer *demuxer, const char *names) {
    return av_match_list(demuxer->format->iformat->name, names, ',') > 0;
}

bool pel_demuxer_is_bare(const pel_demuxer *demuxer) {
    return pel_demuxer_is(demuxer, BARE_STREAMS);
}

/* Containers with a table of contents seek by time, and the others by position. Either is only
 * approximate. */
static bool seek_near(pel_demuxer *demuxer, const pel_packet *target) {
    AVFormatContext *format = demuxer->format;
    const int stream = demuxer->stream->index;
    const int64_t time = target->pts != AV_NOPTS_VALUE ? target->pts : target->dts;
    demuxer->unread = false;
    av_packet_unref(demuxer->rest);
    if (pel_demuxer_is(demuxer, BARE_STREAMS ",ivf"))
        return av_seek_frame(format, stream, target->position, AVSEEK_FLAG_BYTE) >= 0;
    return time != AV_NOPTS_VALUE && av_seek_frame(format, stream, time, AVSEEK_FLAG_BACKWARD) >= 0;
}

/* Reads on until it recognises packet `number`. PEL_END if that lies behind. */
static pel_status find_packet(pel_demuxer *demuxer, const pel_index *index, int32_t number) {
    const pel_packet *target = &index->packets[number];
    /* An edit list can show the same bytes twice. */
    const bool timed = pel_demuxer_is(demuxer, "mp4");
    for (;;) {
        const pel_status status = pel_demuxer_read(demuxer);
        const AVPacket *packet = demuxer->packet;
        if (status != PEL_OK)
            return status;
        if (packet->pos > target->position)
            return PEL_END;
        if (packet->pos == target->position && packet->size == target->size &&
            (!timed || packet->pts == target->pts))
            break;
    }
    demuxer->unread = true;
    demuxer->next = number;
    return PEL_OK;
}

/* Lands at or before the group's first packet, backing off until it knows where it is. */
static pel_status seek_before(pel_demuxer *demuxer, const pel_index *index, int32_t gop) {
    int32_t known = index->gops[gop].packet;
    while (known > 0 && index->packets[known].position < 0)
        known--;
    for (int64_t back = 0; back <= gop; back = 2 * back + 1) {
        const int32_t start = PEL_MIN(known, index->gops[gop - back].packet);
        if (index->packets[start].position < 0 || !seek_near(demuxer, &index->packets[start]))
            continue;
        const pel_status status = find_packet(demuxer, index, known);
        if (status != PEL_END)
            return status;
    }
    return pel_demuxer_restart(demuxer);
}

pel_status pel_demuxer_attach_headers(pel_demuxer *demuxer, const pel_index *index,
                                      int32_t number) {
    if (index->packets[number].headers < 0)
        return PEL_OK;
    const AVBufferRef *headers = index->headers[index->packets[number].headers];
    uint8_t *data = av_packet_new_side_data(
        demuxer->packet, pel_header_side_data(demuxer->stream->codecpar->codec_id), headers->size);
    if (!data)
        return pel_out_of_memory();
    memcpy(data, headers->data, headers->size);
    return PEL_OK;
}

pel_status pel_demuxer_seek(pel_demuxer *demuxer, const pel_index *index, int32_t gop) {
    const int32_t target = index->gops[gop].packet;
    if (demuxer->next != target)
        PEL_TRY(seek_before(demuxer, index, gop));
    while (demuxer->next < target) {
        const pel_status status = pel_demuxer_read(demuxer);
        if (status == PEL_END)
            return pel_fail(PEL_ERROR_FILE, "the file has changed since it was opened");
        PEL_TRY(status);
    }
    PEL_TRY(pel_demuxer_read(demuxer));
    demuxer->unread = true;
    demuxer->next = target;
    return pel_demuxer_attach_headers(demuxer, index, target);
}

int pel_demuxer_cell_size(const pel_demuxer *demuxer) {
    int64_t size = 0;
    av_opt_get_int(demuxer->format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &size);
    return (int)size;
}

/* The leading zeros tell how many further bytes there are. */
int64_t pel_matroska_size(const uint8_t *bytes, int *length) {
    *length = 8 - av_log2(bytes[0]);
    const uint64_t open = (UINT64_C(1) << 7 * *length) - 1;
    uint64_t size = 0;
    for (int i = 0; i < *length; i++)
        size = (size << 8 | bytes[i]) & open;
    return size == open ? -1 : (int64_t)size;
}

/* Where the top-level Matroska element at `offset` ends, or -1 if it does not say. */
static int64_t element_end(const pel_video_file *file, int64_t offset) {
    enum { NAME_SIZE = 4 };
    uint8_t bytes[8];
    if (offset < 0 || pel_video_file_read(file, offset + NAME_SIZE, bytes, 8) != 8 || !bytes[0])
        return -1;
    int length;
    const int64_t size = pel_matroska_size(bytes, &length);
    return size < 0 ? -1 : offset + NAME_SIZE + length + size;
}

bool pel_demuxer_truncated(const pel_demuxer *demuxer) {
    const pel_video_file *file = demuxer->file;
    if (pel_demuxer_is(demuxer, "matroska"))
        return element_end(file, element_end(file, 0)) > file->size;
    const int cell = pel_demuxer_cell_size(demuxer);
    if (cell > 0)
        return file->size % cell != 0;
    const int entries = avformat_index_get_entries_count(demuxer->stream);
    const AVIndexEntry *last = avformat_index_get_entry(demuxer->stream, entries - 1);
    return last && last->pos > file->size - last->size;
}
