#include "codecs/raster.h"

#include <stdlib.h>

pel_image pel_host_image(const void *data, pel_shape shape) {
    pel_image image = {.data = (void *)data,
                       .width = shape.width,
                       .height = shape.height,
                       .type = shape.type,
                       .layout = shape.layout,
                       .memory = PEL_MEMORY_HOST};
    image.pitch = pel_image_row_size(&image);
    return image;
}

pel_status pel_raster_alloc(pel_raster *raster, pel_shape shape) {
    raster->image = pel_host_image(NULL, shape);
    raster->owned = raster->image.data = malloc(raster->image.pitch * (size_t)shape.height);
    return raster->owned ? PEL_OK
                         : pel_fail(PEL_ERROR_MEMORY, "out of host memory for %dx%d pixels",
                                    shape.width, shape.height);
}

void pel_raster_free(pel_raster *raster) {
    free(raster->owned);
    *raster = (pel_raster){0};
}
