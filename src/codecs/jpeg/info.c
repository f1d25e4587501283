/* Header information and ICC profiles, for callers. */
#include "codecs/jpeg/header.h"
#include "core/buffer.h"

/* Each piece has a signature, its number from 1, and the number of pieces. */
enum { PIECE_NUMBER = 12, PIECE_COUNT = 13, PIECE_PREFIX = 14 };

typedef struct profile_pieces {
    int count;
    pel_bytes pieces[UINT8_MAX];
} profile_pieces;

/* Returns the profile's size: 0 if there is none, or if its pieces do not add up. */
static size_t find_profile(pel_marker_reader reader, profile_pieces *profile) {
    pel_marker_segment segment;
    size_t size = 0;
    int found = 0;
    *profile = (profile_pieces){0};
    while (pel_markers_next(&reader, &segment) && segment.marker != PEL_MARKER_SOS) {
        if (!pel_segment_is(&segment, PEL_MARKER_APP2, PEL_SIGNATURE("ICC_PROFILE\0"),
                            PIECE_PREFIX))
            continue;
        const int number = segment.data[PIECE_NUMBER], count = segment.data[PIECE_COUNT];
        if (segment.bad_length || (found && count != profile->count) || number < 1 ||
            number > count || profile->pieces[number - 1].data)
            return 0;
        profile->count = count;
        profile->pieces[number - 1] =
            (pel_bytes){segment.data + PIECE_PREFIX, segment.size - PIECE_PREFIX};
        size += segment.size - PIECE_PREFIX;
        found++;
    }
    return found == profile->count ? size : 0;
}

pel_status pel_jpeg_get_info(pel_bytes file, pel_jpeg_info *info) {
    if (!info)
        return pel_fail(PEL_ERROR_ARGUMENT, "info is NULL");
    pel_jpeg_header header;
    pel_marker_reader reader;
    profile_pieces profile;
    PEL_TRY(pel_jpeg_read_header(file, &header));
    PEL_TRY(pel_markers_begin(file, &reader));
    *info = header.info;
    info->icc_profile_size = find_profile(reader, &profile);
    return PEL_OK;
}

pel_status pel_jpeg_get_icc_profile(pel_bytes file, pel_buffer *profile) {
    if (!profile)
        return pel_fail(PEL_ERROR_ARGUMENT, "profile is NULL");
    pel_marker_reader reader;
    profile_pieces found;
    profile->size = 0;
    PEL_TRY(pel_markers_begin(file, &reader));
    const size_t size = find_profile(reader, &found);
    PEL_TRY(pel_buffer_reserve(profile, size));
    for (int i = 0; size > 0 && i < found.count; i++)
        PEL_TRY(pel_buffer_append(profile, found.pieces[i].data, found.pieces[i].size));
    return PEL_OK;
}

const char *pel_jpeg_process_name(pel_jpeg_process process) {
    static const char *const names[] = {"baseline", "extended", "progressive", "lossless",
                                        "hierarchical"};
    return (size_t)process < PEL_COUNT(names) ? names[process] : NULL;
}

const char *pel_jpeg_subsampling_name(const pel_jpeg_info *info) {
    if (!info)
        return NULL;
    static const struct {
        int horizontal, vertical;
        const char *name;
    } ratios[] = {{1, 1, "4:4:4"}, {2, 1, "4:2:2"}, {2, 2, "4:2:0"},
                  {1, 2, "4:4:0"}, {4, 1, "4:1:1"}, {4, 2, "4:1:0"}};
    const pel_jpeg_component *parts = info->components;
    if (info->component_count == 1)
        return "none";
    for (size_t i = 0; i < PEL_COUNT(ratios); i++) {
        bool fits = true;
        for (int c = 1; c < PEL_MIN(info->component_count, PEL_MAX_PLANES); c++) {
            const bool is_chroma = c < 3; /* black goes with the first component */
            fits &= parts[0].horizontal ==
                        parts[c].horizontal * (is_chroma ? ratios[i].horizontal : 1) &&
                    parts[0].vertical == parts[c].vertical * (is_chroma ? ratios[i].vertical : 1);
        }
        if (fits)
            return ratios[i].name;
    }
    return "other";
}
