/* Header information, for callers. */
#include "codecs/jpeg/header.h"
#include "codecs/jpeg/metadata.h"

pel_status pel_jpeg_get_info(pel_bytes file, pel_jpeg_info *info) {
    if (!info)
        return pel_fail(PEL_ERROR_ARGUMENT, "info is NULL");
    pel_jpeg_header header;
    PEL_TRY(pel_jpeg_read_header(file, &header));
    *info = header.info;
    info->icc_profile_size = pel_jpeg_profile_size(file);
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
