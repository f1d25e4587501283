#include "target.h"

#include "codecs/exif.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int orientation = pel_exif_orientation(data, size);
    REQUIRE(orientation >= 1 && orientation <= 8);
    uint8_t *copy = malloc(size + 1);
    REQUIRE(copy);
    memcpy(copy, data, size);
    pel_metadata metadata = {.exif = {copy, size, size}};
    pel_update_metadata(&metadata, &(pel_image){.width = 70000, .height = 1}, true);
    REQUIRE(metadata.exif.size <= size);
    REQUIRE(pel_count_previews((pel_bytes){data, size}) <= (int64_t)size);
    free(copy);
    return 0;
}
