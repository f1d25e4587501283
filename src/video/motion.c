#include <isopel/helpers.h>

#include <isopel/pixel.h>
#include <isopel/video.h>

/* Every colour channel weighs enough in gray that one marked channel leaves it above zero. */
static pel_status mark_any_channel(pel_queue *queue, pel_image marks, pel_image *mask) {
    const int channels = pel_layout_channels(marks.layout);
    pel_image planes[PEL_MAX_PLANES] = {{0}};
    pel_status status;
    if (channels == 3) {
        marks.layout = PEL_LAYOUT_RGB;
        status = pel_convert_color(queue, &marks, planes,
                                   &(pel_color_options){.layout = PEL_LAYOUT_GRAY});
    } else {
        /* Alpha has no weight, so the planes are joined one by one: a < b is "b and not a". */
        status = pel_split(queue, &marks, planes, channels);
        for (int i = 1; status >= 0 && i < channels; i++) {
            status = pel_compare(queue, planes, &planes[i], &planes[i], PEL_COMPARE_LT);
            if (status >= 0)
                status = pel_absdiff(queue, planes, &planes[i], planes);
        }
    }
    if (status >= 0)
        status = pel_compare_value(queue, planes, mask, PEL_COMPARE_GT, 0);
    for (int i = 0; i < PEL_MAX_PLANES; i++)
        pel_image_free(&planes[i]);
    return status;
}

pel_status pel_detect_motion(pel_queue *queue, const pel_image *previous, const pel_image *current,
                             pel_image *mask, pel_rect *bounds, double threshold) {
    if (!(threshold >= 0))
        return pel_fail(PEL_ERROR_ARGUMENT, "threshold is %g: use 0 or more", threshold);
    pel_image difference = {0}, marks = {0};
    pel_statistics statistics = {0};
    pel_status status = pel_absdiff(queue, previous, current, &difference);
    if (status >= 0)
        status = pel_compare_value(queue, &difference, &marks, PEL_COMPARE_GT, threshold);
    if (status >= 0 && bounds)
        status = pel_get_statistics(queue, &marks, &statistics);
    if (status >= 0 && mask)
        status = mark_any_channel(queue, marks, mask);
    if (bounds)
        *bounds = statistics.bounds;
    pel_image_free(&difference);
    pel_image_free(&marks);
    return status;
}
