/* Encodes and saves images in any format, from any kind of memory. */
#include "codecs/decode.h"
#include "codecs/formats.h"
#include "core/buffer.h"
#include "core/result.h"
#include "io/path.h"

#include <stdlib.h>

/* Images that are copied to the host before its threads encode them. */
enum { GROUP_SIZE = 32 };

typedef struct batch {
    pel_queue *queue;
    const pel_image *images;
    size_t count;
    pel_buffer *files;
    pel_result *results;
    pel_encode_options options;
} batch;

typedef struct host_group {
    const batch *work;
    size_t first;
    pel_image copies[GROUP_SIZE]; /* of the images that are on a GPU */
} host_group;

static void set_host_result(const batch *work, size_t index, pel_status status) {
    pel_result_set(&work->results[index], status, PEL_ROUTE_CPU);
    if (status < 0)
        work->files[index].size = 0;
}

/* NPY and raw files are the packed rows, so the image is copied straight into them. */
static pel_status encode_packed(pel_queue *queue, const pel_image *image, pel_format format,
                                pel_buffer *file) {
    PEL_TRY(pel_check_image(image, "image"));
    const size_t header_size = format == PEL_FORMAT_NPY ? PEL_NPY_HEADER_SIZE : 0;
    const size_t size = header_size + pel_image_row_size(image) * (size_t)image->height;
    PEL_TRY(pel_buffer_reserve(file, size));
    if (format == PEL_FORMAT_NPY)
        pel_npy_write_header(image, file->data);
    pel_image rows = pel_host_image(file->data + header_size, pel_image_shape(image));
    PEL_TRY(pel_copy(queue, image, &rows));
    file->size = size;
    return PEL_OK;
}

static pel_status check_for_png_or_pnm(const pel_image *image, pel_format format) {
    PEL_TRY(pel_check_image(image, "image"));
    const char *name = format == PEL_FORMAT_PNG ? "PNG" : "PNM";
    if (image->type != PEL_TYPE_U8 && image->type != PEL_TYPE_U16)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the image is %s, but %s holds u8 or u16: save it as NPY, or convert it",
                        pel_type_name(image->type), name);
    if (image->layout == PEL_LAYOUT_CMYK || image->layout == PEL_LAYOUT_YCCK ||
        image->layout == PEL_LAYOUT_UV)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the image is %s, whose last channel %s would take for alpha: save it as "
                        "NPY, or convert it",
                        pel_layout_name(image->layout), name);
    return PEL_OK;
}

static pel_status bring_to_host(const batch *work, const pel_image *image, pel_image *copy) {
    PEL_TRY(check_for_png_or_pnm(image, work->options.format));
    if (image->memory != PEL_MEMORY_DEVICE)
        return image->memory == PEL_MEMORY_PINNED ? pel_queue_wait(work->queue) : PEL_OK;
    copy->memory = PEL_MEMORY_HOST;
    return pel_copy(work->queue, image, copy);
}

static void encode_task(void *context, size_t index, int worker) {
    (void)worker;
    const host_group *group = context;
    const batch *work = group->work;
    const size_t item = group->first + index;
    if (work->results[item].status < 0)
        return;
    const pel_image *image =
        group->copies[index].data ? &group->copies[index] : &work->images[item];
    set_host_result(work, item,
                    work->options.format == PEL_FORMAT_PNG
                        ? pel_png_write(image, work->options.icc_profile, &work->files[item])
                        : pel_pnm_write(image, &work->files[item]));
}

static void encode_on_host(const batch *work) {
    for (size_t first = 0, count; first < work->count; first += count) {
        host_group group = {.work = work, .first = first};
        const size_t limit = PEL_MIN(work->count - first, GROUP_SIZE);
        size_t bytes = 0;
        for (count = 0; count < limit && bytes <= work->queue->batch_memory; count++) {
            pel_image *copy = &group.copies[count];
            set_host_result(work, first + count,
                            bring_to_host(work, &work->images[first + count], copy));
            bytes += copy->pitch * (size_t)copy->height;
        }
        pel_parallel_for(work->queue, count, encode_task, &group);
        for (size_t i = 0; i < count; i++)
            pel_image_free(&group.copies[i]);
    }
}

static bool is_resident(const pel_queue *queue, const pel_image *image) {
    if (image->memory != PEL_MEMORY_DEVICE)
        return !queue->on_gpu;
    return image->device == pel_queue_device(queue);
}

static void encode_foreign_jpeg(const batch *work, size_t index) {
    pel_image copy = {0};
    const pel_status status = pel_copy(work->queue, &work->images[index], &copy);
    if (status < 0)
        set_host_result(work, index, status);
    else
        (void)pel_jpeg_encode(work->queue, &copy, 1, &work->files[index], &work->results[index],
                              &work->options);
    pel_image_free(&copy);
}

/* Each run of images that are where the queue computes is one batch. */
static void encode_jpegs(const batch *work) {
    for (size_t first = 0, end; first < work->count; first = end) {
        for (end = first; end < work->count && is_resident(work->queue, &work->images[end]);)
            end++;
        if (end > first)
            (void)pel_jpeg_encode(work->queue, &work->images[first], end - first,
                                  &work->files[first], &work->results[first], &work->options);
        else
            encode_foreign_jpeg(work, end++);
    }
}

static pel_status check_batch(const batch *work) {
    PEL_TRY(pel_queue_check(work->queue));
    if (work->count > 0 && (!work->images || !work->files))
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", work->images ? "files" : "images");
    PEL_TRY(PEL_CHECK_RESERVED(&work->options));
    if (!pel_format_name(work->options.format))
        return pel_fail(PEL_ERROR_ARGUMENT, "options.format is %d: use a pel_format value",
                        (int)work->options.format);
    if (work->options.icc_profile.size && !work->options.icc_profile.data)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.icc_profile has a size, but its data is NULL");
    return PEL_OK;
}

pel_status pel_encode_batch(pel_queue *queue, const pel_image *images, size_t count,
                            pel_buffer *files, pel_result *results,
                            const pel_encode_options *options) {
    batch work = {queue, images,  count,
                  files, results, options ? *options : (pel_encode_options){0}};
    for (size_t i = 0; files && i < count; i++)
        files[i].size = 0;
    pel_status status = check_batch(&work);
    if (status < 0 || count == 0)
        return pel_results_fail(results, count, status);
    if (!results && !(work.results = calloc(count, sizeof *results)))
        return pel_fail_batch_memory(count);

    const pel_format format = work.options.format;
    if (format == PEL_FORMAT_NPY || format == PEL_FORMAT_RAW)
        for (size_t i = 0; i < count; i++)
            set_host_result(&work, i, encode_packed(queue, &images[i], format, &files[i]));
    else if (format == PEL_FORMAT_PNG || format == PEL_FORMAT_PNM)
        encode_on_host(&work);
    else
        encode_jpegs(&work);
    status = pel_results_summarize(work.results, count);
    if (work.results != results)
        free(work.results);
    return status;
}

pel_status pel_encode(pel_queue *queue, const pel_image *image, pel_buffer *file,
                      const pel_encode_options *options) {
    pel_result result;
    return pel_encode_batch(queue, image, 1, file, &result, options);
}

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
