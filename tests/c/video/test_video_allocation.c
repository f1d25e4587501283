/* Each request that a video makes of the core for a resource is refused in turn. */
#include "clip.h"
#include "faults/faults.h"

enum { STEP = 25 };

static const clip spec = {.width = 48, .height = 16, .frames = 3 * STEP + 1, .gop = 50};

/* Only one request is refused, so a call that fails must work when it is repeated. */
#define assert_ok_again(call)                                                                      \
    do {                                                                                           \
        const pel_status first_ = (call);                                                          \
        assert_ok(first_ == PEL_ERROR_MEMORY ? (call) : first_);                                   \
    } while (0)

static bool refuse_one_request(pel_bytes file, long granted) {
    const long held = faults_held();
    pel_queue *queue = create_queue(&(pel_queue_options){.threads = 1});
    pel_video *video = NULL;
    pel_image planes[4][PEL_VIDEO_PLANES] = {{{0}}};
    const pel_video_options options = {.engines = 2, .software = true};
    faults_arm(granted, false);
    assert_ok_again(pel_video_open_bytes(&video, queue, file, &options));
    assert_ok(pel_video_select(video, 0, spec.frames, STEP));
    for (int i = 0; i < 4; i++)
        assert_ok_again(pel_video_read_planes(video, planes[i], NULL));
    clip_expect_end(video);
    pel_video_close(&video);
    const bool reached = faults_disarm();
    for (int i = 0; i < 4; i++)
        clip_check_planes(queue, &spec, i * STEP, -1, planes[i]);
    pel_queue_destroy(&queue);
    if (faults_held() != held)
        fail_msg("%ld resources leak when request %ld fails", faults_held() - held, granted);
    return reached;
}

static void a_failed_read_loses_no_frame(void **state) {
    pel_bytes file = {0};
    clip_write(&spec, &file);
    long granted = 0;
    while (refuse_one_request(file, granted))
        granted += on_real_gpu(*state) ? 7 : 1;
    assert_true(granted > 20);
    clip_free(&file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failed_read_loses_no_frame)};
    return RUN_SUITE(tests, argc, argv);
}
