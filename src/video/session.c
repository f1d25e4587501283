#include "video/session.h"

#include "video/vp9.h"

#include <isopel/background.h>
#include <math.h>
#include <pthread.h>
#include <time.h>

/* Surfaces beyond the stream's needs let decoding run ahead of copying. */
enum { SPARE_SURFACES = 3, SURFACE_STEP = 4 };

static bool succeeds(CUresult result, const char *action) {
    if (result != CUDA_SUCCESS)
        av_log(NULL, AV_LOG_VERBOSE, "NVDEC could not %s: error %d\n", action, (int)result);
    return result == CUDA_SUCCESS;
}

static void destroy(pel_spare *spare) {
    pel_session *session = (pel_session *)spare;
    int saved;
    if (session->decoder && pel_driver_enter(&session->driver, &saved)) {
        pel_disruption_begin();
        pel_cuvid_load()->destroy_decoder(session->decoder);
        pel_disruption_end();
        pel_driver_leave(&session->driver, saved);
    }
    pel_driver_close(&session->driver);
    av_free(session->rewritten.data);
    av_free(session);
}

/* Small videos come in every size and both ways up, so their sessions have room for a square. */
static void choose_room(CUVIDDECODECREATEINFO *shape, const CUVIDDECODECAPS *card) {
    enum { SMALL = 768, MEDIUM = 1280, STEP = 128 };
    const unsigned long longer = PEL_MAX(shape->ulWidth, shape->ulHeight);
    const unsigned long side = longer <= SMALL ? SMALL : (longer <= MEDIUM ? MEDIUM : 0);
    const unsigned long width = side ? side : PEL_ROUND_UP(shape->ulWidth, STEP);
    const unsigned long height = side ? side : PEL_ROUND_UP(shape->ulHeight, STEP);
    const bool fits = width <= card->nMaxWidth && height <= card->nMaxHeight &&
                      width * height / 256 <= card->nMaxMBCount;
    shape->ulMaxWidth = fits ? width : shape->ulWidth;
    shape->ulMaxHeight = fits ? height : shape->ulHeight;
}

/* The whole coded picture is put out, unscaled, so that a session knows nothing of any crop. */
static CUVIDDECODECREATEINFO shape_of(const CUVIDEOFORMAT *format) {
    const bool deep = format->bit_depth_luma_minus8;
    const int surfaces =
        PEL_ROUND_UP(format->min_num_decode_surfaces + SPARE_SURFACES, SURFACE_STEP);
    return (CUVIDDECODECREATEINFO){
        .CodecType = format->codec,
        .ChromaFormat = format->chroma_format,
        .bitDepthMinus8 = format->bit_depth_luma_minus8,
        .OutputFormat =
            format->chroma_format == cudaVideoChromaFormat_444
                ? (deep ? cudaVideoSurfaceFormat_YUV444_16Bit : cudaVideoSurfaceFormat_YUV444)
                : (deep ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12),
        .ulWidth = format->coded_width,
        .ulHeight = format->coded_height,
        .ulTargetWidth = format->coded_width,
        .ulTargetHeight = format->coded_height,
        .display_area = {0, 0, (short)format->coded_width, (short)format->coded_height},
        .ulNumDecodeSurfaces = PEL_MIN(surfaces, PEL_MAX_SURFACES),
        .ulNumOutputSurfaces = 1,
        .ulCreationFlags = cudaVideoCreate_PreferCUVID,
    };
}

typedef struct answer {
    int device;
    CUVIDDECODECAPS card;
} answer;

/* The driver takes as long to answer as to start a session, so its answers are kept. Without
 * `may_ask` it says whether this one is known. */
static bool look_up(answer *asked, bool may_ask) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static answer answers[128];
    static size_t count;
    pthread_mutex_lock(&lock);
    const answer *known = answers;
    while (known < answers + count &&
           (known->device != asked->device ||
            memcmp(&known->card, &asked->card, offsetof(CUVIDDECODECAPS, reserved1)) != 0))
        known++;
    const bool is_known = known < answers + count;
    if (is_known)
        *asked = *known;
    else if (may_ask &&
             succeeds(pel_cuvid_load()->get_capabilities(&asked->card), "tell what it decodes") &&
             count < PEL_COUNT(answers))
        answers[count++] = *asked;
    pthread_mutex_unlock(&lock);
    return is_known;
}

static CUVIDDECODECAPS find_capabilities(int device, const CUVIDDECODECREATEINFO *shape) {
    answer asked = {device,
                    {.eCodecType = shape->CodecType,
                     .eChromaFormat = shape->ChromaFormat,
                     .nBitDepthMinus8 = (unsigned)shape->bitDepthMinus8}};
    if (!look_up(&asked, false)) {
        pel_disruption_begin();
        look_up(&asked, true);
        pel_disruption_end();
    }
    return asked.card;
}

static bool fit_to_card(int device, CUVIDDECODECREATEINFO *shape) {
    const CUVIDDECODECAPS card = find_capabilities(device, shape);
    choose_room(shape, &card);
    return card.bIsSupported && shape->ulWidth >= card.nMinWidth &&
           shape->ulHeight >= card.nMinHeight && shape->ulWidth <= card.nMaxWidth &&
           shape->ulHeight <= card.nMaxHeight &&
           shape->ulWidth * shape->ulHeight / 256 <= card.nMaxMBCount;
}

enum { UNSUITED, NEEDS_RESIZING, READY };

static int rate(const pel_spare *spare, const void *wanted) {
    const CUVIDDECODECREATEINFO *has = &((const pel_session *)spare)->shape, *needs = wanted;
    if (has->CodecType != needs->CodecType || has->ChromaFormat != needs->ChromaFormat ||
        has->bitDepthMinus8 != needs->bitDepthMinus8 || has->ulMaxWidth != needs->ulMaxWidth ||
        has->ulMaxHeight != needs->ulMaxHeight ||
        has->ulNumDecodeSurfaces < needs->ulNumDecodeSurfaces)
        return UNSUITED;
    return has->ulWidth == needs->ulWidth && has->ulHeight == needs->ulHeight ? READY
                                                                              : NEEDS_RESIZING;
}

static bool resize(pel_session *session, CUVIDDECODECREATEINFO shape) {
    shape.ulNumDecodeSurfaces = session->shape.ulNumDecodeSurfaces;
    CUVIDRECONFIGUREDECODERINFO request = {
        .ulWidth = (unsigned)shape.ulWidth,
        .ulHeight = (unsigned)shape.ulHeight,
        .ulTargetWidth = (unsigned)shape.ulWidth,
        .ulTargetHeight = (unsigned)shape.ulHeight,
        .ulNumDecodeSurfaces = (unsigned)shape.ulNumDecodeSurfaces,
        .display_area = {0, 0, (short)shape.ulWidth, (short)shape.ulHeight}};
    session->shape = shape;
    session->broken = !succeeds(pel_cuvid_load()->reconfigure_decoder(session->decoder, &request),
                                "change its size");
    return !session->broken;
}

static size_t rows_of_planes(const CUVIDDECODECREATEINFO *shape, size_t height) {
    return shape->ChromaFormat == cudaVideoChromaFormat_444 ? 3 * height : height + height / 2;
}

static pel_session *create(const pel_queue *queue, const pel_spare *like,
                           const CUVIDDECODECREATEINFO *shape) {
    pel_session *session = av_mallocz(sizeof *session);
    if (!session)
        return NULL;
    *session = (pel_session){.spare = *like, .shape = *shape};
    session->spare.memory = (shape->ulNumDecodeSurfaces + shape->ulNumOutputSurfaces) *
                            rows_of_planes(shape, shape->ulMaxHeight) * shape->ulMaxWidth *
                            (shape->bitDepthMinus8 ? 2 : 1);
    CUresult result = CUDA_ERROR_NOT_READY;
    if (pel_driver_open(&session->driver, queue)) {
        pel_disruption_begin();
        result = pel_cuvid_load()->create_decoder(&session->decoder, &session->shape);
        pel_disruption_end();
    }
    if (succeeds(result, "start a session"))
        return session;
    session->decoder = NULL;
    destroy(&session->spare);
    return NULL;
}

bool pel_session_acquire(pel_session **session, const pel_queue *queue,
                         const CUVIDEOFORMAT *format) {
    CUVIDDECODECREATEINFO shape = shape_of(format);
    const bool decodable = format->min_num_decode_surfaces <= PEL_MAX_SURFACES &&
                           fit_to_card(pel_queue_device(queue), &shape);
    if (*session && (!decodable || rate(&(*session)->spare, &shape) == UNSUITED))
        pel_session_release(session);
    if (!decodable)
        return false;
    const pel_spare like = {.destroy = destroy, .device = pel_queue_device(queue)};
    if (!*session)
        *session = (pel_session *)pel_spare_take(&like, rate, &shape);
    if (*session && rate(&(*session)->spare, &shape) != READY && !resize(*session, shape))
        pel_session_release(session);
    if (!*session)
        *session = create(queue, &like, &shape);
    if (*session)
        (*session)->needs_painting = true;
    return *session;
}

void pel_session_release(pel_session **session) {
    pel_session *self = *session;
    *session = NULL;
    if (!self)
        return;
    /* NVDEC reports no damage in AV1, which could then show what a surface held. */
    if (self->broken || self->shape.CodecType == cudaVideoCodec_AV1)
        destroy(&self->spare);
    else
        pel_spare_keep(&self->spare);
}

static bool submit(pel_session *session, CUVIDPICPARAMS *picture) {
    session->broken |=
        !succeeds(pel_cuvid_load()->decode_picture(session->decoder, picture), "take a picture");
    return !session->broken;
}

static bool submit_rewritten(pel_session *session, CUVIDPICPARAMS picture, int surface) {
    picture.CurrPicIdx = surface;
    picture.pBitstreamData = session->rewritten.data;
    picture.nBitstreamDataLen = session->rewritten.size;
    return submit(session, &picture);
}

/* Padding serves for damage by chance. A file could still be made to stop NVDEC on purpose, so the
 * surfaces are painted over too. Only the decoder can write to them. */
static bool decode_vp9(pel_session *session, const CUVIDPICPARAMS *picture) {
    const CUVIDVP9PICPARAMS *header = &picture->CodecSpecific.vp9;
    const pel_vp9_picture coded = {.data = {picture->pBitstreamData, picture->nBitstreamDataLen},
                                   .header_size = header->frameTagSize,
                                   .probabilities_size = header->offsetToDctParts,
                                   .width = (uint16_t)header->width,
                                   .height = (uint16_t)header->height,
                                   .log2_tile_columns = header->log2_tile_columns,
                                   .log2_tile_rows = header->log2_tile_rows};
    if (session->needs_painting) {
        if (!picture->intra_pic_flag || !pel_vp9_make_blank(&coded, &session->rewritten))
            return false;
        for (int i = 0; i < (int)session->shape.ulNumDecodeSurfaces; i++)
            if (!submit_rewritten(session, *picture, i))
                return false;
        session->needs_painting = false;
    }
    return pel_vp9_pad_tiles(&coded, &session->rewritten) &&
           submit_rewritten(session, *picture, picture->CurrPicIdx);
}

bool pel_session_decode(pel_session *session, CUVIDPICPARAMS *picture) {
    return session->shape.CodecType == cudaVideoCodec_VP9 ? decode_vp9(session, picture)
                                                          : submit(session, picture);
}

pel_status pel_session_copy(pel_session *session, pel_queue *queue, int surface, pel_image *image) {
    const pel_cuvid *cuvid = pel_cuvid_load();
    const CUVIDDECODECREATEINFO *shape = &session->shape;
    CUVIDPROCPARAMS request = {.progressive_frame = 1, .output_stream = pel_queue_stream(queue)};
    unsigned long long address = 0;
    unsigned pitch = 0;
    session->broken |= !succeeds(
        cuvid->map_frame(session->decoder, surface, &address, &pitch, &request), "map a picture");
    if (!address)
        return pel_fail(PEL_ERROR_DEVICE, "NVDEC gives no picture");
    const pel_image mapped = {.data = (void *)address, /* NOLINT(performance-no-int-to-ptr) */
                              .width = (int32_t)shape->ulWidth,
                              .height = (int32_t)rows_of_planes(shape, shape->ulHeight),
                              .pitch = pitch,
                              .type = shape->bitDepthMinus8 ? PEL_TYPE_U16 : PEL_TYPE_U8,
                              .layout = PEL_LAYOUT_GRAY,
                              .memory = PEL_MEMORY_DEVICE,
                              .device = pel_queue_device(queue)};
    const pel_status copied = pel_copy(queue, &mapped, image);
    /* Giving a surface back to NVDEC is not ordered with the stream. */
    const pel_status waited = pel_queue_wait(queue);
    session->broken |= !succeeds(cuvid->unmap_frame(session->decoder, address), "unmap a picture");
    return copied < 0 ? copied : waited;
}

bool pel_session_met_damage(const pel_session *session, int surface) {
    enum { PAUSE = 100000, MAX_PAUSES = 5000 };
    for (int i = 0; i < MAX_PAUSES; i++) {
        CUVIDGETDECODESTATUS status = {0};
        /* It has an answer only for H.264 and HEVC. */
        if (pel_cuvid_load()->get_status(session->decoder, surface, &status) != CUDA_SUCCESS)
            return false;
        if (status.decodeStatus != cuvidDecodeStatus_InProgress)
            return status.decodeStatus >= cuvidDecodeStatus_Error;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
    }
    return true;
}

/* New sessions start one after another, each in the time that an engine takes for about this many
 * pixels. With n of them a job lasts work / n + n * SESSION_COST. Idle ones cost next to nothing.
 */
#define SESSION_COST 4e7

int pel_session_count_worthwhile(const pel_session *session, int64_t pictures) {
    enum { SMALLEST_PICTURE = 1 << 18 }; /* smaller ones are no quicker */
    const double pixels =
        PEL_MAX(session->shape.ulWidth * session->shape.ulHeight, SMALLEST_PICTURE);
    const double fresh = round(sqrt((double)pictures * pixels / SESSION_COST));
    const int ready = 1 + pel_spare_count(&session->spare, rate, &session->shape);
    return (int)fmin(fmax(fresh, ready), PEL_VIDEO_MAX_ENGINES);
}

int pel_video_nvdec_engines(const pel_queue *queue) {
    pel_driver driver;
    if (!queue || !pel_driver_open(&driver, queue))
        return 0;
    const CUVIDDECODECREATEINFO usual = {.CodecType = cudaVideoCodec_H264,
                                         .ChromaFormat = cudaVideoChromaFormat_420};
    CUVIDDECODECAPS card = {0};
    int saved;
    if (pel_cuvid_load() && pel_driver_enter(&driver, &saved)) {
        card = find_capabilities(pel_queue_device(queue), &usual);
        pel_driver_leave(&driver, saved);
    }
    pel_driver_close(&driver);
    return card.bIsSupported ? PEL_MAX(card.nNumNVDECs, 1) : 0;
}
