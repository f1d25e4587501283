#include "target.h"

#include "codecs/exif.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int orientation = pel_exif_orientation(data, size);
    REQUIRE(orientation >= 1 && orientation <= 8);
    return 0;
}
