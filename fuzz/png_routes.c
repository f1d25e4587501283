/* PNG's kernels against the host's decoder, and both against libpng. Checksums are repaired first,
 * so that changes reach the decoders. */
#include "target.h"

#include "support/png_samples.h"

#include <string.h>

static const pel_decode_options options = {
    .layout = PEL_LAYOUT_NATIVE, .ignore_orientation = true, .max_pixels = 1 << 17};

static void check_bytes(const pel_image *a, const pel_image *b) {
    REQUIRE(a->height == b->height && a->pitch == b->pitch && a->layout == b->layout);
    REQUIRE(memcmp(a->data, b->data, a->pitch * (size_t)a->height) == 0);
}

static pel_result decode(pel_queue *queue, pel_bytes file, pel_image *on_host) {
    pel_image image = {0};
    pel_result result;
    pel_decode_batch(queue, &file, 1, &image, &result, &options);
    REQUIRE(result.status != PEL_ERROR_DEVICE && (image.data != NULL) == (result.status >= 0));
    *on_host = (pel_image){.memory = PEL_MEMORY_HOST};
    REQUIRE(!image.data || pel_copy(queue, &image, on_host) == PEL_OK);
    pel_image_free(&image);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static pel_queue *queue, *cpu_queue;
    pel_format format;
    if (pel_format_from_bytes((pel_bytes){data, size}, &format) < 0 || format != PEL_FORMAT_PNG)
        return 0;
    if (!queue) {
        REQUIRE(pel_queue_create(&queue, &(pel_queue_options){.threads = 1}) == PEL_OK);
        cpu_queue = create_cpu_queue();
    }
    uint8_t *repaired = malloc(size);
    REQUIRE(repaired);
    repair_png(memcpy(repaired, data, size), size);
    const pel_bytes file = {repaired, size};
    pel_image image, expected;
    const pel_result result = decode(queue, file, &image);
    const pel_result of_cpu = decode(cpu_queue, file, &expected);
    REQUIRE(result.status == of_cpu.status && strcmp(result.message, of_cpu.message) == 0);
    if (result.status >= 0)
        check_bytes(&image, &expected);
    /* libdeflate passes a few streams that zlib refuses, so libpng may have no pixels to compare.
     */
    if (result.status == PEL_OK) {
        const pel_image reference = read_with_libpng(file, false);
        if (reference.data)
            check_bytes(&image, &reference);
        free(reference.data);
    }
    pel_image_free(&image);
    pel_image_free(&expected);
    free(repaired);
    return 0;
}
