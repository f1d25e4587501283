/* Our JPEG parsers and decoders against libjpeg-turbo. Where the build has a GPU, or its emulator,
 * that includes the kernels. The input's last byte and size pick the options. */
#include "target.h"

#include "support/jpeg_samples.h"
#include <isopel/helpers.h>

#include <string.h>

enum { MAX_PIXELS = 1 << 14 };

static void check_header(pel_bytes file) {
    pel_jpeg_info info;
    pel_buffer profile = {0};
    if (pel_jpeg_get_info(file, &info) < 0)
        return;
    REQUIRE(info.orientation >= 1 && info.orientation <= 8);
    REQUIRE(pel_jpeg_get_icc_profile(file, &profile) == PEL_OK);
    REQUIRE(profile.size == info.icc_profile_size);
    pel_buffer_free(&profile);
}

static void check_pixels(pel_queue *queue, const pel_image *image, const pel_image *expected) {
    pel_image host = {.memory = PEL_MEMORY_HOST};
    REQUIRE(pel_copy(queue, image, &host) == PEL_OK);
    REQUIRE(host.height == expected->height && host.pitch == expected->pitch);
    REQUIRE(memcmp(host.data, expected->data, host.pitch * (size_t)host.height) == 0);
    pel_image_free(&host);
}

static pel_status strict_verdict(pel_queue *queue, pel_bytes file, pel_decode_options options) {
    pel_image image = {0};
    options.strict = true;
    const pel_status status = pel_jpeg_decode(queue, &file, 1, &image, NULL, &options);
    pel_image_free(&image);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static pel_queue *queue, *cpu;
    if (!queue) {
        REQUIRE(pel_queue_create(&queue, &(pel_queue_options){.threads = 1}) == PEL_OK);
        REQUIRE(pel_queue_create(&cpu, &(pel_queue_options){.backend = PEL_BACKEND_CPU,
                                                            .threads = 1}) == PEL_OK);
    }
    const pel_bytes file = {data, size};
    const int choice = size ? data[size - 1] : 0;
    const pel_decode_options options = {.layout = choice & 4 ? PEL_LAYOUT_GRAY : PEL_LAYOUT_RGB,
                                        .shrink = choice & 32 ? 1 << choice % 4 : 1,
                                        .ignore_orientation = !(choice & 2),
                                        .max_pixels = MAX_PIXELS};
    pel_jpeg_info info = {0};
    pel_image image = {0};
    REQUIRE(setenv("ISOPEL_JPEG_PROGRESSIVE", size % 5 ? "gpu" : "hybrid", 1) == 0);
    check_header(file);
    if (size % 4 == 0)
        REQUIRE(strict_verdict(queue, file, options) == strict_verdict(cpu, file, options));
    const pel_status status = pel_jpeg_decode(queue, &file, 1, &image, NULL, &options);
    REQUIRE(status != PEL_ERROR_DEVICE && (image.data != NULL) == (status >= 0));
    /* Without a header of ours, nothing limits what libjpeg-turbo would take. */
    if (status != PEL_ERROR_LIMIT && status != PEL_ERROR_UNSUPPORTED &&
        pel_jpeg_get_info(file, &info) == PEL_OK) {
        const jpeg_reference reference = read_reference(file, options.layout, options.shrink);
        REQUIRE((status < 0) == (reference.status < 0));
        if (status >= 0 && reference.in_range &&
            (options.ignore_orientation || info.orientation == 1))
            check_pixels(queue, &image, &reference.image);
        free(reference.image.data);
    }
    pel_image_free(&image);
    return 0;
}
