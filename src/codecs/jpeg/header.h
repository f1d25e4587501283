/* What a file says before its first scan, tables aside. */
#ifndef PEL_CODECS_JPEG_HEADER_H
#define PEL_CODECS_JPEG_HEADER_H

#include "codecs/jpeg/markers.h"

#include <isopel/jpeg.h>

typedef struct pel_jpeg_header {
    pel_jpeg_info info; /* without icc_profile_size */
    int max_horizontal, max_vertical;
    uint8_t component_ids[PEL_MAX_PLANES];
    uint8_t quantization_slots[PEL_MAX_PLANES];
    pel_bytes exif, xmp; /* within the file */
    const char *warning; /* or NULL */
} pel_jpeg_header;

pel_status pel_jpeg_read_header(pel_bytes file, pel_jpeg_header *header);

/* How the segments of EXIF and XMP start. */
#define PEL_EXIF_PREFIX PEL_SIGNATURE("Exif\0\0")
#define PEL_XMP_PREFIX PEL_SIGNATURE("http://ns.adobe.com/xap/1.0/\0")

/* The orientation that decoding with these options applies. */
int pel_jpeg_applied_orientation(const pel_jpeg_header *header, const pel_decode_options *options);

/* Whether the marker starts a frame, of any process. */
static inline bool pel_is_frame_marker(int marker) {
    return marker >= PEL_MARKER_SOF0 && marker <= PEL_MARKER_SOF15 && marker != PEL_MARKER_DHT &&
           marker != PEL_MARKER_JPG && marker != PEL_MARKER_DAC;
}

#endif
