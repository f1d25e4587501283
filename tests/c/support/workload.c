/* The jobs' inputs, and what is made of their results. The jobs themselves are in jobs.c. */
#include "support/workload.h"

#include "core/common.h"
#include "support/jpeg_samples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void encode_samples(pel_queue *queue, samples *in) {
    static const uint8_t profile[200] = {0, 0, 0, 200};
    const struct {
        const pel_image *image;
        pel_encode_options options;
    } kinds[SAMPLE_COUNT] = {
        [SAMPLE_BASELINE] = {&in->rgb[0], {.icc_profile = {profile, sizeof profile}}},
        [SAMPLE_RESTARTS] = {&in->rgb[1],
                             {.subsampling = PEL_SUBSAMPLING_444, .restart_interval = 2}},
        [SAMPLE_GRAY] = {&in->gray, {.optimize = true}},
        [SAMPLE_PNG] = {&in->rgb[0], {.format = PEL_FORMAT_PNG}},
        [SAMPLE_PNM] = {&in->gray, {.format = PEL_FORMAT_PNM}},
        [SAMPLE_NPY] = {&in->floats, {.format = PEL_FORMAT_NPY}},
    };
    for (int i = 0; i < SAMPLE_COUNT; i++)
        if (kinds[i].image)
            assert_ok(pel_encode(queue, kinds[i].image, &in->buffers[i], &kinds[i].options));

    const int width = in->gray.width, height = in->gray.height;
    in->buffers[SAMPLE_PROGRESSIVE] =
        make_jpeg((jpeg_recipe){.width = width, .height = height, .progressive = true});
    in->buffers[SAMPLE_ARITHMETIC] =
        make_jpeg((jpeg_recipe){.width = 30, .height = 11, .arithmetic = true});
    in->buffers[SAMPLE_CMYK] = make_jpeg(
        (jpeg_recipe){.width = 19, .height = 9, .color_space = PEL_LAYOUT_CMYK, .orientation = 6});
}

samples *samples_create(pel_queue *queue, bool large) {
    samples *in = calloc(1, sizeof *in);
    assert_non_null(in);
    uint64_t seed = 8;
    large = large && !on_emulator(queue);
    const int32_t width = large ? 250 : 26, height = large ? 190 : 10;
    in->rgb[0] = random_image(queue, &seed, width, height, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    in->rgb[1] = random_image(queue, &seed, height + 7, width / 2, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    in->gray = random_image(queue, &seed, width, height, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    in->chroma = random_image(queue, &seed, width / 2, height / 2, PEL_TYPE_U8, PEL_LAYOUT_UV);
    in->floats = random_image(queue, &seed, width / 2, height, PEL_TYPE_F32, PEL_LAYOUT_RGB);
    encode_samples(queue, in);

    const char *temporary = getenv("TMPDIR");
    snprintf(in->folder, sizeof in->folder, "%s/isopel-XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(in->folder));
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        char path[sizeof in->paths[i]];
        snprintf(path, sizeof path, "%s/%d", in->folder, i);
        memcpy(in->paths[i], path, sizeof path);
        in->files[i] = bytes_of(&in->buffers[i]);
        assert_ok(pel_write_file(path, in->files[i]));
    }
    assert_ok(pel_queue_wait(queue));
    return in;
}

void samples_destroy(samples *in) {
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        unlink(in->paths[i]);
        pel_buffer_free(&in->buffers[i]);
    }
    pel_image *const images[] = {&in->rgb[0], &in->rgb[1], &in->gray, &in->chroma, &in->floats};
    for (size_t i = 0; i < PEL_COUNT(images); i++)
        pel_image_free(images[i]);
    /* This fails if a job has left part of a file behind. */
    const int removed = rmdir(in->folder);
    free(in);
    assert_int_equal(removed, 0);
}

void outputs_free(outputs *out) {
    for (size_t i = 0; i < PEL_COUNT(out->images); i++)
        pel_image_free(&out->images[i]);
    for (size_t i = 0; i < PEL_COUNT(out->files); i++)
        pel_buffer_free(&out->files[i]);
    pel_tensor_free(&out->tensor);
}

static void hash_bytes(uint64_t *hash, const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        *hash = (*hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
}

static bool hash_image(pel_queue *queue, uint64_t *hash, const pel_image *image) {
    pel_image host = {.memory = PEL_MEMORY_HOST};
    if (!image->data)
        return true;
    if (pel_copy(queue, image, &host) < 0)
        return false;
    hash_bytes(hash, host.data, host.pitch * (size_t)host.height);
    pel_image_free(&host);
    return true;
}

uint64_t outputs_digest(pel_queue *queue, outputs *out) {
    uint64_t hash = 0xcbf29ce484222325;
    const pel_tensor *tensor = &out->tensor;
    const size_t row_size = pel_type_size(tensor->type) * (size_t)tensor->width;
    const pel_image elements = {.data = tensor->data,
                                .width = tensor->width,
                                .height = tensor->count * tensor->channels * tensor->height,
                                .pitch = row_size,
                                .type = tensor->type,
                                .layout = PEL_LAYOUT_GRAY,
                                .memory = tensor->memory,
                                .device = tensor->device};
    bool read = hash_image(queue, &hash, &elements);
    for (size_t i = 0; i < PEL_COUNT(out->images); i++)
        read = read && hash_image(queue, &hash, &out->images[i]);
    for (size_t i = 0; i < PEL_COUNT(out->files); i++)
        hash_bytes(&hash, out->files[i].data, out->files[i].size);
    hash_bytes(&hash, &out->statistics, sizeof out->statistics);
    outputs_free(out);
    return read ? hash : 0;
}

uint64_t job_digest(pel_queue *queue, const job *chosen, const samples *in) {
    outputs out = {0};
    if (chosen->run(queue, in, &out) == PEL_OK)
        return outputs_digest(queue, &out);
    outputs_free(&out);
    return 0;
}

uint64_t *reference_digests(const samples *in) {
    uint64_t *digests = calloc(job_count, sizeof *digests);
    assert_non_null(digests);
    pel_queue *queue = create_queue(&(pel_queue_options){.threads = 1});
    for (size_t i = 0; i < job_count; i++)
        if (!(digests[i] = job_digest(queue, &jobs[i], in)))
            fail_msg("%s: %s", jobs[i].name, pel_last_error());
    pel_queue_destroy(&queue);
    return digests;
}

void check_right_or_out_of_memory(pel_queue *queue, const job *chosen, pel_status status,
                                  outputs *out, uint64_t expected) {
    if (status == PEL_OK) {
        if (outputs_digest(queue, out) != expected)
            fail_msg("%s reported success, with wrong results", chosen->name);
        return;
    }
    const bool named = strcasestr(pel_last_error(), "memory") || strstr(pel_last_error(), "thread");
    if (status != PEL_ERROR_MEMORY || !named)
        fail_msg("%s gave %s: %s", chosen->name, pel_status_name(status), pel_last_error());
    for (size_t i = 0; i < PEL_COUNT(out->images) && !chosen->is_batch; i++)
        if (out->images[i].data)
            fail_msg("%s failed, but filled its destination", chosen->name);
    outputs_free(out);
}
