#include "io/path.h"

#include <isopel/io.h>

pel_status pel_save(pel_queue *queue, const char *path, const pel_image *image,
                    const pel_encode_options *options) {
    if (!path)
        return pel_fail(PEL_ERROR_ARGUMENT, "path is NULL");
    pel_encode_options settled = options ? *options : (pel_encode_options){0};
    if (settled.format == PEL_FORMAT_DEFAULT)
        PEL_TRY(pel_format_from_path(path, &settled.format));
    pel_buffer file = {0};
    pel_status status = pel_blame_path(path, pel_encode(queue, image, &file, &settled));
    if (status >= 0) {
        const pel_status written = pel_write_file(path, (pel_bytes){file.data, file.size});
        status = written < 0 ? written : status;
    }
    pel_buffer_free(&file);
    return status;
}
