#include "ops/pixel/statistics.h"

static pel_status shape(const pel_item *item, pel_shapes *shapes) {
    (void)item;
    shapes->of[0] = (pel_shape){sizeof(pel_statistics), 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY};
    return PEL_OK;
}

static void plan_summary(const pel_item *item, void *plan) {
    *(pel_summary_plan *)plan =
        (pel_summary_plan){.source = pel_surface_of(item->sources[0]),
                           .channels = pel_layout_channels(item->sources[0]->layout),
                           .statistics = item->destinations[0]->data};
}

const pel_operation pel_statistics_operation = {
    .name = "statistics",
    .summary = "Summarises an image in one pass. For each of its channels there are the minimum, "
               "maximum, mean, mean_square and nonzero count. For the whole, nonzero counts the "
               "pixels with any channel that is not zero, and bounds is the rectangle round them.",
    .equals = "cv2.minMaxLoc, mean, countNonZero and boundingRect",
    .types = PEL_COLOR_TYPES,
    PEL_ONE_TO_ONE,
    .measures = true,
    .gives = PEL_GIVES_STATISTICS,
    .implementation = &(const pel_implementation){.shape = shape,
                                                  .plan = plan_summary,
                                                  .cpu = pel_statistics_cpu,
                                                  PEL_LAUNCH(pel_statistics_launch)},
};

pel_status pel_get_statistics(pel_queue *queue, const pel_image *source,
                              pel_statistics *statistics) {
    if (!statistics)
        return pel_fail(PEL_ERROR_ARGUMENT, "statistics is NULL");
    *statistics = (pel_statistics){0};
    pel_image found = {0}, on_host = {.memory = PEL_MEMORY_PINNED};
    PEL_TRY(pel_apply_one(queue, &pel_statistics_operation, source, &found, NULL));
    pel_status status = pel_copy(queue, &found, &on_host);
    if (status >= 0)
        status = pel_queue_wait(queue);
    if (status >= 0)
        memcpy(statistics, on_host.data, sizeof *statistics);
    pel_image_free(&on_host);
    pel_image_free(&found);
    return status;
}
