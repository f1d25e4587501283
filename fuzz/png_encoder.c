/* The PNG encoder's two back ends against each other and against libpng. The input is a script for
 * a picture of a few bands. */
#include "target.h"

#include "support/png_writing.h"

#include <string.h>

enum { MOST_BYTES = 100000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static pel_queue *queue, *cpu;
    if (!queue) {
        REQUIRE(pel_queue_create(&queue, &(pel_queue_options){.threads = 1}) == PEL_OK);
        cpu = create_cpu_queue();
    }
    const pel_encode_options options = {.format = PEL_FORMAT_PNG};
    const pel_image picture = draw_script((pel_bytes){data, size}, MOST_BYTES);
    pel_image copy = {0};
    pel_buffer expected = {0}, file = {0};
    REQUIRE(pel_encode(cpu, &picture, &expected, &options) == PEL_OK);
    REQUIRE(libpng_reads_back((pel_bytes){expected.data, expected.size}, &picture));
    REQUIRE(pel_copy(queue, &picture, &copy) == PEL_OK);
    REQUIRE(pel_encode(queue, &copy, &file, &options) == PEL_OK);
    REQUIRE(file.size == expected.size && memcmp(file.data, expected.data, file.size) == 0);
    pel_buffer_free(&file);
    pel_buffer_free(&expected);
    pel_image_free(&copy);
    free(picture.data);
    return 0;
}
