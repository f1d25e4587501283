#include "codecs/jpeg/header.h"

#include "codecs/exif.h"

#include <string.h>

enum { JFIF_SIZE = 14, JFIF_MAJOR = 5, ADOBE_SIZE = 12, ADOBE_TRANSFORM = 11, EXIF_PREFIX = 6 };

typedef struct color_hints {
    bool jfif, adobe;
    int transform;
} color_hints;

/* The low four bits of a frame's marker: arithmetic, differential, and two for the process. */
static void read_process(int marker, pel_jpeg_info *info) {
    info->arithmetic = marker & 8;
    info->process = marker & 4 ? PEL_JPEG_HIERARCHICAL : (pel_jpeg_process)(marker & 3);
}

static pel_status read_components(const uint8_t *data, pel_jpeg_header *header) {
    pel_jpeg_info *info = &header->info;
    for (int i = 0; i < info->component_count; i++, data += 3) {
        const int horizontal = data[1] >> 4, vertical = data[1] & 15;
        if (horizontal < 1 || horizontal > 4 || vertical < 1 || vertical > 4)
            return pel_fail(PEL_ERROR_DATA, "the JPEG has sampling factors %dx%d, outside 1 to 4",
                            horizontal, vertical);
        header->component_ids[i] = data[0];
        header->quantization_slots[i] = data[2];
        info->components[i] = (pel_jpeg_component){.horizontal = horizontal, .vertical = vertical};
        header->max_horizontal = PEL_MAX(header->max_horizontal, horizontal);
        header->max_vertical = PEL_MAX(header->max_vertical, vertical);
    }
    for (int i = 0; i < info->component_count; i++) {
        pel_jpeg_component *component = &info->components[i];
        component->width =
            PEL_CEIL_DIV(info->width * component->horizontal, header->max_horizontal);
        component->height = PEL_CEIL_DIV(info->height * component->vertical, header->max_vertical);
    }
    return PEL_OK;
}

static pel_status read_frame(const pel_marker_segment *segment, pel_jpeg_header *header) {
    const uint8_t *data = segment->data;
    pel_jpeg_info *info = &header->info;
    if (info->component_count)
        return pel_fail(PEL_ERROR_DATA, "the JPEG has two frame headers");
    if (segment->size < 9 || segment->size != 6 + 3U * data[5] || pel_read_u16(data + 3) == 0)
        return pel_fail(PEL_ERROR_DATA, "the JPEG's frame header is %s",
                        segment->bad_length ? "truncated" : "damaged");
    if (data[5] == 2 || data[5] > PEL_MAX_PLANES)
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "the JPEG has %d components; a colour space has 1, 3 or 4", data[5]);
    read_process(segment->marker, info);
    info->precision = data[0];
    info->height = pel_read_u16(data + 1);
    info->width = pel_read_u16(data + 3);
    info->component_count = data[5];
    return read_components(data + 6, header);
}

static void read_application_data(const pel_marker_segment *segment, pel_jpeg_header *header,
                                  color_hints *hints) {
    if (pel_segment_is(segment, PEL_MARKER_APP0, PEL_SIGNATURE("JFIF\0"), JFIF_SIZE)) {
        hints->jfif = true;
        if (segment->data[JFIF_MAJOR] != 1)
            header->warning = "the JPEG has an unknown JFIF version";
    } else if (pel_segment_is(segment, PEL_MARKER_APP14, PEL_SIGNATURE("Adobe"), ADOBE_SIZE)) {
        hints->adobe = true;
        hints->transform = segment->data[ADOBE_TRANSFORM];
    } else if (pel_segment_is(segment, PEL_MARKER_APP1, PEL_SIGNATURE("Exif\0"), EXIF_PREFIX) &&
               !header->exif.data) {
        header->exif = (pel_bytes){segment->data + EXIF_PREFIX, segment->size - EXIF_PREFIX};
    } else if (pel_segment_is(segment, PEL_MARKER_APP1, PEL_XMP_PREFIX, 0)) {
        header->xmp =
            (pel_bytes){segment->data + PEL_XMP_PREFIX.size, segment->size - PEL_XMP_PREFIX.size};
    }
}

static pel_layout choose_color_space(pel_jpeg_header *header, color_hints hints) {
    const bool four = header->info.component_count == 4;
    if (header->info.component_count == 1)
        return PEL_LAYOUT_GRAY;
    if (!four && hints.jfif)
        return PEL_LAYOUT_YCBCR;
    if (!hints.adobe && !four)
        return memcmp(header->component_ids, "RGB", 3) == 0 ? PEL_LAYOUT_RGB : PEL_LAYOUT_YCBCR;
    if (hints.transform == 0)
        return four ? PEL_LAYOUT_CMYK : PEL_LAYOUT_RGB;
    if (hints.transform != (four ? 2 : 1))
        header->warning = "the JPEG has an unknown Adobe colour transform";
    return four ? PEL_LAYOUT_YCCK : PEL_LAYOUT_YCBCR;
}

pel_status pel_jpeg_read_header(pel_bytes file, pel_jpeg_header *header) {
    pel_marker_reader reader;
    pel_marker_segment segment;
    color_hints hints = {0};
    bool hierarchical = false;
    *header = (pel_jpeg_header){0};
    PEL_TRY(pel_markers_begin(file, &reader));
    while (pel_markers_next(&reader, &segment) && segment.marker != PEL_MARKER_SOS &&
           segment.marker != PEL_MARKER_EOI) {
        hierarchical |= segment.marker == PEL_MARKER_DHP;
        if (pel_is_frame_marker(segment.marker))
            PEL_TRY(read_frame(&segment, header));
        else if (segment.marker == PEL_MARKER_DRI && segment.size == 2)
            header->info.restart_interval = pel_read_u16(segment.data);
        else
            read_application_data(&segment, header, &hints);
    }
    if (header->info.component_count == 0)
        return pel_fail(PEL_ERROR_DATA, "the JPEG %s",
                        segment.marker < 0 ? "is truncated before its frame header"
                                           : "has no frame header");
    if (hierarchical)
        header->info.process = PEL_JPEG_HIERARCHICAL;
    header->info.color_space = choose_color_space(header, hints);
    header->info.orientation = pel_exif_orientation(header->exif.data, header->exif.size);
    return PEL_OK;
}

int pel_jpeg_applied_orientation(const pel_jpeg_header *header, const pel_decode_options *options) {
    pel_file_info info = {.orientation = header->info.orientation};
    if (options->upright)
        info.upright_orientation = pel_upright_orientation(header->exif, header->xmp);
    return pel_applied_orientation(&info, options);
}
