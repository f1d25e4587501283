/* Which decoder gives each frame when NVDEC refuses some packets. libavcodec plays NVDEC here, so
 * that the tests can choose those packets, and need no GPU. */
#include "clip.h"

#include "video/reader.h"

enum { FRAMES = 30, PIPELINE = 3 };
typedef enum refusal { TAKEN, AT_ONCE, AS_DAMAGED, IN_RUN } refusal; /* the last is for keyframes */

static refusal refusals[2 * FRAMES]; /* for each packet */
static atomic_int packets_sent;
static bool has_fields;

struct pel_nvdec {
    AVCodecContext *codec;
    pel_nvdec_refusal refusal;
    int64_t damaged; /* the tag of the first such picture, which is noticed late; or -1 */
    int since_damage, since_flush;
};

bool __wrap_pel_driver_open(pel_driver *driver, const pel_queue *queue);

bool __wrap_pel_driver_open(pel_driver *driver, const pel_queue *queue) {
    (void)queue;
    *driver = (pel_driver){0};
    return true;
}

pel_nvdec *pel_nvdec_create(const pel_driver *driver, pel_queue *queue,
                            const AVCodecParameters *parameters, int64_t max_pixels) {
    (void)driver, (void)queue, (void)max_pixels;
    pel_nvdec *self = av_mallocz(sizeof *self);
    assert_non_null(self);
    self->codec = avcodec_alloc_context3(avcodec_find_decoder(parameters->codec_id));
    assert_true(avcodec_parameters_to_context(self->codec, parameters) >= 0);
    self->codec->flags2 |= AV_CODEC_FLAG2_SHOW_ALL; /* as after a seek to an open group */
    assert_true(avcodec_open2(self->codec, NULL, NULL) >= 0);
    return self;
}

void pel_nvdec_destroy(pel_nvdec **nvdec) {
    if (*nvdec)
        avcodec_free_context(&(*nvdec)->codec);
    av_freep(nvdec);
}

void pel_nvdec_flush(pel_nvdec *self) {
    avcodec_flush_buffers(self->codec);
    *self = (pel_nvdec){.codec = self->codec, .damaged = -1};
}

static int refuse(pel_nvdec *self, int64_t tag, bool damaged) {
    self->refusal = (pel_nvdec_refusal){tag, damaged};
    return AVERROR_EXTERNAL;
}

int pel_nvdec_send(pel_nvdec *self, const pel_nvdec_input *input) {
    if (!input)
        return avcodec_send_packet(self->codec, NULL);
    const int64_t tag = input->packet->pts;
    const refusal kind = refusals[pel_packet_of_tag(tag)];
    packets_sent++;
    if (kind == AT_ONCE || (kind == IN_RUN && input->key && self->since_flush))
        return refuse(self, tag, false);
    self->since_flush++;
    if (input->use == PEL_PACKET_UNDECODABLE)
        return 0;
    if (kind == AS_DAMAGED && self->damaged < 0)
        self->damaged = has_fields ? tag & ~1 : tag; /* a picture has its first field's */
    if (self->damaged >= 0 && ++self->since_damage > PIPELINE)
        return refuse(self, self->damaged, true);
    return avcodec_send_packet(self->codec, input->packet);
}

/* Its frames are told from the software decoder's by their matrix. */
int pel_nvdec_receive(pel_nvdec *self, AVFrame *frame) {
    const int result = avcodec_receive_frame(self->codec, frame);
    frame->colorspace = AVCOL_SPC_BT709;
    frame->flags &= ~AV_FRAME_FLAG_CORRUPT;
    return result >= 0 && self->damaged >= 0 && frame->pts >= self->damaged
               ? refuse(self, self->damaged, true)
               : result;
}

pel_nvdec_refusal pel_nvdec_get_refusal(const pel_nvdec *self) {
    return self->refusal;
}

int pel_nvdec_worthwhile_sessions(const pel_nvdec *self, int64_t pictures) {
    (void)self, (void)pictures;
    return 1;
}

/* The packets of a group come in the order 0 3 1 2 6 4 5 of its frames. */
static const clip closed = {
    .width = 32, .height = 32, .frames = FRAMES, .gop = 10, .reorder = true};

static char letter_of(pel_frame_info info) {
    return info.matrix == PEL_YUV_BT709 ? 'g' : 'c';
}

static void read_in_order(pel_queue *queue, const clip *spec, pel_bytes file, int engines,
                          char routes[FRAMES + 1]) {
    pel_video *video = clip_open(queue, file, &(pel_video_options){.engines = engines});
    for (int i = 0; i < FRAMES; i++)
        routes[i] = letter_of(clip_expect(queue, video, spec, i, i));
    routes[FRAMES] = '\0';
    pel_video_close(&video);
}

static void check_routes(pel_queue *queue, int packet, refusal kind, const char *expected) {
    pel_bytes file = {0};
    char routes[FRAMES + 1];
    clip_write(&closed, &file);
    memset(refusals, 0, sizeof refusals);
    refusals[packet] = kind;
    packets_sent = 0;
    read_in_order(queue, &closed, file, 1, routes);
    assert_string_equal(routes, expected);
    assert_in_range(packets_sent, 1, 2 * FRAMES);
    clip_free(&file);
}

static void software_takes_only_what_needs_the_packet(void **state) {
    for (refusal kind = AT_ONCE; kind <= AS_DAMAGED; kind++) {
        check_routes(*state, 15, kind, "ggggggggggggggcggggggggggggggg");
        check_routes(*state, 14, kind, "ggggggggggggggccccccgggggggggg");
        check_routes(*state, 10, kind, "ggggggggggccccccccccgggggggggg");
    }
    check_routes(*state, 10, IN_RUN, "gggggggggggggggggggggggggggggg");
    check_routes(*state, 0, AS_DAMAGED, "ccccccccccgggggggggggggggggggg");
}

static void software_takes_all_if_the_start_is_refused(void **state) {
    check_routes(*state, 0, AT_ONCE, "cccccccccccccccccccccccccccccc");
    assert_int_equal(packets_sent, 1);
}

static void check_list(pel_video *video, uint64_t *seed, const char *routes) {
    enum { MOST = 5 };
    int64_t indices[MOST];
    pel_image images[MOST] = {{0}};
    pel_frame_info infos[MOST];
    const size_t count = 1 + random_next(seed) % MOST;
    for (size_t i = 0; i < count; i++)
        indices[i] = random_next(seed) % FRAMES;
    assert_ok(pel_video_read_frames(video, indices, count, images, infos));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(letter_of(infos[i]), routes[indices[i]]);
        pel_image_free(&images[i]);
    }
}

static void a_frame_has_one_route_by_every_way(void **state) {
    uint64_t seed = seed_of_mutations(1);
    for (long round = 0; round < count_mutations(40); round++) {
        clip spec = closed;
        spec.open_gop = round % 2;
        spec.gop = spec.open_gop ? 9 : 10;
        has_fields = spec.fields = round % 3 == 2; /* whose packets are never left out */
        pel_bytes file = {0};
        clip_write(&spec, &file);
        memset(refusals, 0, sizeof refusals);
        for (int i = 0; i <= round % 5; i++)
            refusals[random_next(&seed) % (FRAMES << spec.fields)] =
                AT_ONCE + random_next(&seed) % 3;
        char routes[FRAMES + 1], in_parts[FRAMES + 1];
        read_in_order(*state, &spec, file, 1, routes);
        read_in_order(*state, &spec, file, 2, in_parts);
        assert_string_equal(in_parts, routes);
        for (int way = 0; way < 3; way++) {
            pel_video *video = clip_open(*state, file, NULL);
            check_list(video, &seed, routes);
            const int frame = (int)(random_next(&seed) % FRAMES);
            assert_ok(pel_video_seek(video, frame));
            for (int i = frame; i < FFMIN(frame + 3, FRAMES); i++)
                assert_int_equal(letter_of(clip_expect(*state, video, &spec, i, i)), routes[i]);
            check_list(video, &seed, routes);
            pel_video_close(&video);
        }
        clip_free(&file);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(software_takes_only_what_needs_the_packet),
                                       cmocka_unit_test(software_takes_all_if_the_start_is_refused),
                                       cmocka_unit_test(a_frame_has_one_route_by_every_way)};
    return RUN_SUITE(tests, argc, argv);
}
