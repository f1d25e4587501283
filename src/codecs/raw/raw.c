/* Packed rows with no header, which can only be written. */
#include "codecs/codec.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): the table's signature */
static size_t write_header(const pel_image *image, uint8_t header[PEL_NPY_HEADER_SIZE]) {
    (void)image;
    (void)header;
    return 0;
}

const pel_codec pel_raw_codec = {
    .format = PEL_FORMAT_RAW,
    .info = {.name = "raw",
             .title = "raw pixels",
             .types = ~PEL_TYPE_BIT(PEL_TYPE_DEFAULT),
             .holds_alpha = true,
             .holds_arrays = true},
    .write_header = write_header,
};
