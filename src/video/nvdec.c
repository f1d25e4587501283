/* NVIDIA's parser reads each packet and calls back: for a new format, for a picture to decode, and
 * for a picture whose turn it is to be shown. Pictures lie in the session's surfaces, which the
 * parser hands out, until they are copied. */
#include "video/nvdec.h"

#include "video/sequence.h"
#include "video/session.h"
#include "video/units.h"

/* Waiting for a picture leaves the engine idle, unless so many more are queued behind it. */
enum { PICTURES_AHEAD = 2 };
enum { MAX_SHOWN = 2 * PEL_MAX_SURFACES, CARRY_ON = 1, STOP = 0 };

/* What is known of the picture in a surface. */
typedef struct surface {
    int64_t tag;    /* its packet's pts */
    int64_t serial; /* its place among the pictures sent to the engine */
    pel_sequence sequence;
    bool wanted, key, interlaced;
    bool unchecked; /* NVDEC has not been asked yet whether it is damaged */
} surface;

typedef struct shown_picture {
    AVFrame *frame;
    int surface; /* -1 once the frame has its own copy */
    int64_t serial;
} shown_picture;

struct pel_nvdec {
    const pel_driver *driver;
    int saved_mode; /* of the thread, between enter() and leave() */
    pel_queue *queue;
    AVCodecParameters *parameters;
    int64_t max_pixels;
    cudaVideoCodec codec;
    CUvideoparser parser; /* NULL until the first packet after a flush */
    pel_session *session;
    CUVIDEOFORMAT format;
    pel_sequence sequence;
    const void *sequence_headers; /* from which that was read */
    bool failed, ended;
    pel_nvdec_refusal refusal;

    const pel_nvdec_input *input; /* during a call, as are the next three */
    bool sequence_is_fresh, packet_is_shown;
    int pictures_in_packet;
    pel_byte_stream stream;

    int64_t submitted;
    surface surfaces[PEL_MAX_SURFACES];
    shown_picture shown[MAX_SHOWN]; /* the first is the next to be received */
    int shown_count;
};

static bool refuse(pel_nvdec *self, pel_nvdec_refusal refusal, const char *reason) {
    if (self->failed)
        return false;
    av_log(NULL, AV_LOG_VERBOSE, "NVDEC gives way to the software decoder: %s\n", reason);
    self->failed = true;
    self->refusal = refusal;
    return false;
}

static bool refuse_packet(pel_nvdec *self, const char *reason) {
    return refuse(self, (pel_nvdec_refusal){.tag = self->input ? self->input->packet->pts : -1},
                  reason);
}

/* VP9 and AV1 show a picture with each packet: its own, or one that was decoded earlier. */
static bool shows_at_once(const pel_nvdec *self) {
    return self->codec == cudaVideoCodec_VP9 || self->codec == cudaVideoCodec_AV1;
}

/* In a damaged picture NVDEC may leave what the surface held before, even from another file. So no
 * picture is delivered until it and all before it are known to be sound. */
static bool check_up_to(pel_nvdec *self, int64_t serial) {
    int64_t first_damaged = INT64_MAX;
    for (int i = 0; i < PEL_MAX_SURFACES; i++) {
        surface *place = &self->surfaces[i];
        if (!place->unchecked || place->serial > serial)
            continue;
        place->unchecked = false;
        if (pel_session_met_damage(self->session, i))
            first_damaged = PEL_MIN(first_damaged, place->tag);
    }
    return first_damaged == INT64_MAX ||
           refuse(self, (pel_nvdec_refusal){first_damaged, .damaged = true},
                  "a picture is damaged");
}

static bool copy_out(pel_nvdec *self, shown_picture *shown) {
    if (shown->surface < 0)
        return true;
    AVFrame *frame = shown->frame;
    pel_image *planes = &((pel_nvdec_picture *)frame->opaque)->planes;
    if (pel_session_copy(self->session, self->queue, shown->surface, planes) < 0)
        return refuse_packet(self, pel_last_error());
    shown->surface = -1;
    for (int i = 0; i * frame->height < planes->height; i++) {
        frame->data[i] = (uint8_t *)planes->data + planes->pitch * frame->height * i;
        frame->linesize[i] = (int)planes->pitch;
    }
    return check_up_to(self, shown->serial);
}

/* Before a surface is written again. */
static bool vacate(pel_nvdec *self, int number) {
    for (int i = 0; i < self->shown_count; i++)
        if (self->shown[i].surface == number && !copy_out(self, &self->shown[i]))
            return false;
    return !self->surfaces[number].unchecked || check_up_to(self, self->surfaces[number].serial);
}

static bool read_sequence(pel_nvdec *self) {
    const pel_nvdec_input *input = self->input;
    self->sequence_headers = input->headers.data;
    self->sequence_is_fresh = pel_sequence_read(&self->sequence, self->parameters, input->headers,
                                                input->packet, self->max_pixels);
    return self->sequence_is_fresh || refuse_packet(self, "the headers do not tell enough");
}

static bool change_format(pel_nvdec *self, CUVIDEOFORMAT format) {
    const bool same = self->session && memcmp(&format, &self->format, sizeof format) == 0;
    if (!same && !(self->input && self->input->key))
        return refuse_packet(self, "the format changes between keyframes");
    if (!same && !self->sequence_is_fresh && !read_sequence(self))
        return false;
    if (!pel_sequence_is_exact(&self->sequence, &format))
        return refuse_packet(self, "it is not exact for this size or pixel format");
    const bool resized = format.coded_width != self->format.coded_width ||
                         format.coded_height != self->format.coded_height;
    const pel_session *before = self->session;
    bool awaited = false;
    for (int i = 0; i < PEL_MAX_SURFACES; i++) {
        awaited |= self->surfaces[i].wanted;
        if (!vacate(self, i))
            return false;
    }
    self->format = format;
    if (!same && !pel_session_acquire(&self->session, self->queue, &format))
        return refuse_packet(self, "the card does not take this format");
    return !awaited || (!resized && self->session == before) ||
           refuse_packet(self, "pictures of the earlier format are lost");
}

/* Gives the parser the number of surfaces. */
static int on_format(void *context, CUVIDEOFORMAT *format) {
    pel_nvdec *self = context;
    return !self->failed && change_format(self, *format)
               ? (int)self->session->shape.ulNumDecodeSurfaces
               : STOP;
}

/* NVDEC would scale a picture of another size to the session's. */
static bool has_sequence_size(const pel_nvdec *self, const CUVIDPICPARAMS *picture) {
    const unsigned width = self->sequence.width, height = self->sequence.height;
    if (self->codec == cudaVideoCodec_VP9)
        return picture->CodecSpecific.vp9.width == width &&
               picture->CodecSpecific.vp9.height == height;
    return self->codec != cudaVideoCodec_AV1 || (picture->CodecSpecific.av1.width == width &&
                                                 picture->CodecSpecific.av1.height == height);
}

static bool decode(pel_nvdec *self, CUVIDPICPARAMS *picture) {
    const pel_nvdec_input *input = self->input;
    const int number = picture->CurrPicIdx;
    if (!input || !self->session || number < 0 || number >= PEL_MAX_SURFACES)
        return refuse_packet(self, "a picture comes out of turn");
    if (!has_sequence_size(self, picture) || !pel_sequence_is_exact(&self->sequence, &self->format))
        return refuse_packet(self, "a picture does not have the format of its stream");
    surface *place = &self->surfaces[number];
    const bool second_field = picture->field_pic_flag && picture->second_field;
    if (!second_field) {
        if (++self->pictures_in_packet > 1 && !shows_at_once(self))
            return refuse_packet(self, "a packet holds several pictures");
        if (input->starts_gop && self->pictures_in_packet == 1 && !picture->intra_pic_flag)
            return refuse_packet(self, "a group starts without a keyframe");
        if (!vacate(self, number))
            return false;
        *place = (surface){
            .tag = input->packet->pts,
            .sequence = self->sequence,
            .wanted = input->use == PEL_PACKET_WANTED && !shows_at_once(self),
            .key = input->key && picture->intra_pic_flag,
            .interlaced = self->codec == cudaVideoCodec_H264 &&
                          (picture->field_pic_flag || picture->CodecSpecific.h264.MbaffFrameFlag)};
    }
    if (second_field ? !place->serial : input->use == PEL_PACKET_UNDECODABLE)
        return true;
    place->serial = ++self->submitted;
    place->unchecked = true;
    if (pel_session_decode(self->session, picture))
        return true;
    const pel_nvdec_refusal refusal = {input->packet->pts, .damaged = !self->session->broken};
    return refuse(self, refusal, "a picture is rejected");
}

static int on_picture(void *context, CUVIDPICPARAMS *picture) {
    pel_nvdec *self = context;
    return !self->failed && decode(self, picture) ? CARRY_ON : STOP;
}

static bool show(pel_nvdec *self, const CUVIDPARSERDISPINFO *display) {
    const int number = display->picture_index;
    if (number < 0 || number >= PEL_MAX_SURFACES || self->shown_count == MAX_SHOWN)
        return refuse_packet(self, "a picture is shown out of turn");
    surface *place = &self->surfaces[number];
    if (shows_at_once(self) && self->input) {
        place->tag = self->input->packet->pts;
        place->key = self->input->key;
        self->packet_is_shown = true;
        place->wanted = self->input->use == PEL_PACKET_WANTED;
    }
    if (!place->wanted)
        return true;
    place->wanted = false;
    if (display->repeat_first_field < 0 || !place->serial)
        return refuse(self, (pel_nvdec_refusal){.tag = place->tag}, "a picture is incomplete");
    AVFrame *frame = pel_sequence_make_frame(&place->sequence, &self->format);
    if (!frame)
        return refuse_packet(self, "out of memory");
    const bool interlaced = self->codec == cudaVideoCodec_H264
                                ? place->interlaced
                                : !self->format.progressive_sequence && !display->progressive_frame;
    frame->pts = place->tag;
    pel_set_frame_flags(frame, place->key, interlaced, display->top_field_first);
    self->shown[self->shown_count++] = (shown_picture){frame, number, place->serial};
    return true;
}

static int on_display(void *context, CUVIDPARSERDISPINFO *display) {
    pel_nvdec *self = context;
    return !self->failed && (!display || show(self, display)) ? CARRY_ON : STOP;
}

static bool create_parser(pel_nvdec *self) {
    CUVIDPARSERPARAMS request = {.CodecType = self->codec,
                                 .ulMaxNumDecodeSurfaces = 1, /* until on_format() */
                                 .ulErrorThreshold = 100,
                                 .pUserData = self,
                                 .pfnSequenceCallback = on_format,
                                 .pfnDecodePicture = on_picture,
                                 .pfnDisplayPicture = on_display};
    return pel_cuvid_load()->create_parser(&self->parser, &request) == CUDA_SUCCESS ||
           refuse_packet(self, "its parser cannot be made");
}

static bool parse(pel_nvdec *self, CUVIDSOURCEDATAPACKET packet) {
    const CUresult result = pel_cuvid_load()->parse(self->parser, &packet);
    return result == CUDA_SUCCESS ? !self->failed
                                  : refuse_packet(self, "a packet cannot be parsed");
}

/* The parser takes start codes, and finds the headers only in the stream. */
static bool make_stream(pel_nvdec *self, const pel_nvdec_input *input) {
    const enum AVCodecID codec = self->parameters->codec_id;
    const pel_bytes headers = input->headers;
    const bool with_headers =
        !self->parser || av_packet_get_side_data(input->packet, AV_PKT_DATA_NEW_EXTRADATA, NULL);
    self->stream.size = 0;
    return ((!with_headers ||
             pel_byte_stream_add(&self->stream, pel_units_of_headers(codec, headers))) &&
            pel_byte_stream_add(&self->stream,
                                pel_units_of_packet(codec, headers, input->packet))) ||
           refuse_packet(self, "a packet is malformed");
}

/* The index follows the parameter sets, except those inside packets of MP4's style. */
static bool may_have_new_headers(const pel_nvdec *self, const pel_nvdec_input *input) {
    const pel_units units =
        pel_units_of_packet(self->parameters->codec_id, input->headers, input->packet);
    return !self->session || input->headers.data != self->sequence_headers || shows_at_once(self) ||
           (units.length_size && pel_units_have_sequence_set(units));
}

static bool send_packet(pel_nvdec *self, const pel_nvdec_input *input) {
    self->pictures_in_packet = 0;
    self->sequence_is_fresh = self->packet_is_shown = false;
    if ((input->starts_gop && may_have_new_headers(self, input) && !read_sequence(self)) ||
        !make_stream(self, input) || (!self->parser && !create_parser(self)) ||
        !parse(self, (CUVIDSOURCEDATAPACKET){.flags = CUVID_PKT_ENDOFPICTURE,
                                             .payload = self->stream.data,
                                             .payload_size = self->stream.size}))
        return false;
    /* Pictures are known by the packet during which the parser finds them. */
    const bool has_picture = input->use == PEL_PACKET_WANTED || input->use == PEL_PACKET_UNWANTED;
    const bool gave_picture =
        shows_at_once(self) ? self->packet_is_shown : self->pictures_in_packet;
    return gave_picture || !has_picture || refuse_packet(self, "a packet gives no picture");
}

static bool enter(pel_nvdec *self) {
    return pel_driver_enter(self->driver, &self->saved_mode) ||
           refuse_packet(self, "the context cannot be used");
}

static int leave(pel_nvdec *self) {
    pel_driver_leave(self->driver, self->saved_mode);
    return self->failed ? AVERROR_EXTERNAL : 0;
}

int pel_nvdec_send(pel_nvdec *self, const pel_nvdec_input *input) {
    if (self->failed || !enter(self))
        return AVERROR_EXTERNAL;
    self->input = input;
    self->ended = !input;
    if (input)
        send_packet(self, input);
    else if (self->parser)
        parse(self, (CUVIDSOURCEDATAPACKET){.flags = CUVID_PKT_ENDOFSTREAM});
    self->input = NULL;
    return leave(self);
}

int pel_nvdec_receive(pel_nvdec *self, AVFrame *frame) {
    shown_picture *next = &self->shown[0];
    if (self->failed)
        return AVERROR_EXTERNAL;
    if (self->shown_count == 0)
        return self->ended ? AVERROR_EOF : AVERROR(EAGAIN);
    if (next->surface >= 0) {
        if (!self->ended && self->submitted - next->serial < PICTURES_AHEAD &&
            self->shown_count <= PICTURES_AHEAD)
            return AVERROR(EAGAIN);
        if (!enter(self))
            return AVERROR_EXTERNAL;
        copy_out(self, next);
        if (leave(self) < 0)
            return AVERROR_EXTERNAL;
    }
    av_frame_move_ref(frame, next->frame);
    av_frame_free(&next->frame);
    memmove(next, next + 1, --self->shown_count * sizeof *next);
    return 0;
}

void pel_nvdec_flush(pel_nvdec *self) {
    while (self->shown_count)
        av_frame_free(&self->shown[--self->shown_count].frame);
    if (self->parser && enter(self)) {
        /* The session's next user finds it idle. */
        for (int i = 0; self->session && i < PEL_MAX_SURFACES; i++)
            if (self->surfaces[i].unchecked)
                pel_session_met_damage(self->session, i);
        pel_cuvid_load()->destroy_parser(self->parser);
        leave(self);
    }
    memset(self->surfaces, 0, sizeof self->surfaces);
    self->parser = NULL;
    /* The next session starts from the headers again, which may be what was damaged. */
    if (self->failed)
        pel_session_release(&self->session);
    self->failed = self->ended = false;
}

pel_nvdec *pel_nvdec_create(const pel_driver *driver, pel_queue *queue,
                            const AVCodecParameters *parameters, int64_t max_pixels) {
    /* NVDEC has MPEG-2 as well, but rounds it its own way and passes over damage in silence. */
    static const enum AVCodecID codecs[] = {[cudaVideoCodec_H264] = AV_CODEC_ID_H264,
                                            [cudaVideoCodec_HEVC] = AV_CODEC_ID_HEVC,
                                            [cudaVideoCodec_VP9] = AV_CODEC_ID_VP9,
                                            [cudaVideoCodec_AV1] = AV_CODEC_ID_AV1};
    size_t codec = 0;
    while (codec < PEL_COUNT(codecs) && codecs[codec] != parameters->codec_id)
        codec++;
    if (codec == PEL_COUNT(codecs) || !codecs[codec] || !pel_cuvid_load())
        return NULL;
    pel_nvdec *self = av_mallocz(sizeof *self);
    if (!self)
        return NULL;
    self->driver = driver;
    self->queue = queue;
    self->max_pixels = max_pixels;
    self->codec = (cudaVideoCodec)codec;
    self->parameters = avcodec_parameters_alloc();
    if (!self->parameters || avcodec_parameters_copy(self->parameters, parameters) < 0)
        pel_nvdec_destroy(&self);
    return self;
}

void pel_nvdec_destroy(pel_nvdec **nvdec) {
    pel_nvdec *self = *nvdec;
    if (!self)
        return;
    pel_nvdec_flush(self);
    pel_session_release(&self->session);
    avcodec_parameters_free(&self->parameters);
    av_free(self->stream.data);
    av_freep(nvdec);
}

pel_nvdec_refusal pel_nvdec_get_refusal(const pel_nvdec *self) {
    return self->refusal;
}

int pel_nvdec_worthwhile_sessions(const pel_nvdec *self, int64_t pictures) {
    return self->session ? pel_session_count_worthwhile(self->session, pictures) : 1;
}
