/* Decodes batches of mixed formats: the JPEGs together, and the others on the queue's threads. */
#include "codecs/decode.h"

#include "codecs/arrange.h"
#include "codecs/jpeg/options.h"
#include "core/result.h"

#include <stdlib.h>
#include <string.h>

/* Files that the host decodes before their pixels go to the destinations. */
enum { GROUP_SIZE = 32 };

typedef struct batch {
    pel_queue *queue;
    const pel_bytes *files;
    size_t count;
    pel_image *images;
    size_t images_per_file;
    pel_result *results;
    pel_decode_options options;
} batch;

typedef struct host_item {
    size_t index;
    pel_file_info info;
    pel_raster stored, arranged[PEL_MAX_PLANES];
} host_item;

typedef struct host_group {
    const batch *work;
    host_item items[GROUP_SIZE];
    size_t count, bytes;
} host_group;

pel_status pel_begin_decoding(const pel_queue *queue, const void *inputs, const char *inputs_name,
                              size_t count, const pel_image *images,
                              const pel_decode_options *options, pel_decode_options *settled) {
    PEL_TRY(pel_queue_check(queue));
    if (count > 0 && (!inputs || !images))
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", inputs ? "images" : inputs_name);
    return pel_settle_decode_options(options, settled);
}

pel_status pel_check_pixel_limit(const pel_file_info *info, const pel_decode_options *settled) {
    PEL_TRY(pel_check_pixel_count(info->width, info->height, settled));
    if (info->width > PEL_MAX_SIDE || info->height > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_LIMIT, "the picture is %dx%d, past the limit of %d pixels a side",
                        info->width, info->height, PEL_MAX_SIDE);
    return PEL_OK;
}

static bool is_jpeg(pel_bytes file) {
    pel_format format;
    return pel_format_from_bytes(file, &format) == PEL_OK && format == PEL_FORMAT_JPEG;
}

static pel_image *images_of(const batch *work, size_t index) {
    return &work->images[index * work->images_per_file];
}

static pel_status read_header(pel_bytes file, const pel_decode_options *options,
                              pel_file_info *info) {
    pel_format format;
    PEL_TRY(pel_format_from_bytes(file, &format));
    pel_file_header header;
    PEL_TRY(pel_format_reader(format)->read_header(file, &header));
    PEL_TRY(pel_check_pixel_limit(&header.info, options));
    PEL_TRY(pel_check_metadata_size(header.metadata_size, options));
    if (options->shrink != 1)
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "options.shrink is %d, but the file is %s and only JPEG shrinks while it "
                        "is decoded: resize it afterwards",
                        options->shrink, pel_format_name(format));
    *info = header.info;
    return PEL_OK;
}

/* Settles the layout that the options leave to a filled destination. */
static pel_decode_options options_for(const batch *work, const host_item *item) {
    pel_decode_options options = work->options;
    const pel_image *destination = images_of(work, item->index);
    if (options.planes == PEL_PLANES_SUBSAMPLED)
        options.layout = PEL_LAYOUT_NATIVE;
    if (options.layout == PEL_LAYOUT_DEFAULT && !options.planes && destination->data) {
        const pel_layout layout = destination->layout;
        const bool convertible =
            layout == PEL_LAYOUT_GRAY || (layout >= PEL_LAYOUT_RGB && layout <= PEL_LAYOUT_BGRA);
        options.layout = convertible ? layout : PEL_LAYOUT_NATIVE;
    }
    return options;
}

static void decode_task(void *context, size_t index, int worker) {
    (void)worker;
    host_group *group = context;
    host_item *item = &group->items[index];
    const batch *work = group->work;
    const pel_decode_options options = options_for(work, item);
    pel_status status = pel_format_reader(item->info.format)
                            ->read_pixels(work->files[item->index], &options, &item->stored);
    if (status == PEL_OK)
        status = pel_arrange(&item->stored.image, &item->info, &options, item->arranged);
    pel_result_set(&work->results[item->index], status, PEL_ROUTE_NONE);
}

/* Every plane is checked before any is written. */
static pel_status deliver(const batch *work, const host_item *item) {
    pel_image *destinations = images_of(work, item->index);
    size_t count = 0;
    while (count < work->images_per_file && item->arranged[count].image.data)
        count++;
    bool allocated[PEL_MAX_PLANES] = {false};
    pel_status status = PEL_OK;
    for (size_t i = 0; i < count && status == PEL_OK; i++)
        status = pel_prepare_destination(work->queue, &destinations[i], "image",
                                         pel_image_shape(&item->arranged[i].image), &allocated[i]);
    for (size_t i = 0; i < count && status == PEL_OK; i++)
        status = pel_copy(work->queue, &item->arranged[i].image, &destinations[i]);
    for (size_t i = 0; i < count; i++)
        (void)pel_finish_destination(&destinations[i], allocated[i], status);
    return status;
}

static void decode_group(host_group *group) {
    const batch *work = group->work;
    pel_parallel_for(work->queue, group->count, decode_task, group);
    for (size_t i = 0; i < group->count; i++) {
        host_item *item = &group->items[i];
        pel_result *result = &work->results[item->index];
        if (result->status == PEL_OK)
            pel_result_set(result, deliver(work, item), PEL_ROUTE_CPU);
        pel_raster_free(&item->stored);
        for (int plane = 0; plane < PEL_MAX_PLANES; plane++)
            pel_raster_free(&item->arranged[plane]);
    }
    group->count = group->bytes = 0;
}

static void decode_others(const batch *work) {
    host_group group = {.work = work};
    for (size_t i = 0; i < work->count; i++) {
        if (is_jpeg(work->files[i]))
            continue;
        host_item item = {.index = i};
        const pel_status status = read_header(work->files[i], &work->options, &item.info);
        if (status < 0) {
            pel_result_set(&work->results[i], status, PEL_ROUTE_NONE);
            continue;
        }
        /* At most four channels, both as stored and as arranged. */
        const size_t bytes = (size_t)item.info.width * (size_t)item.info.height *
                             pel_type_size(item.info.type) * 2 * PEL_MAX_PLANES;
        if (group.count == GROUP_SIZE ||
            (group.count > 0 && group.bytes + bytes > work->queue->batch_memory))
            decode_group(&group);
        group.items[group.count++] = item;
        group.bytes += bytes;
    }
    if (group.count > 0)
        decode_group(&group);
}

/* Moves the JPEGs into `packed`, decodes them as one batch, and moves them back. */
static void decode_packed(const batch *work, const batch *packed, pel_bytes *packed_files) {
    for (size_t i = 0, next = 0; i < work->count; i++)
        if (is_jpeg(work->files[i])) {
            packed_files[next] = work->files[i];
            memcpy(images_of(packed, next++), images_of(work, i),
                   work->images_per_file * sizeof(pel_image));
        }
    (void)pel_jpeg_decode(work->queue, packed_files, packed->count, packed->images, packed->results,
                          &work->options);
    for (size_t i = 0, next = 0; i < work->count; i++)
        if (is_jpeg(work->files[i])) {
            work->results[i] = packed->results[next];
            memcpy(images_of(work, i), images_of(packed, next++),
                   work->images_per_file * sizeof(pel_image));
        }
}

static void decode_jpegs(const batch *work, size_t count) {
    pel_bytes *files = calloc(count, sizeof *files);
    const batch packed = {.count = count,
                          .images = calloc(count, work->images_per_file * sizeof(pel_image)),
                          .images_per_file = work->images_per_file,
                          .results = calloc(count, sizeof(pel_result))};
    if (files && packed.images && packed.results)
        decode_packed(work, &packed, files);
    else
        for (size_t i = 0; i < work->count; i++)
            if (is_jpeg(work->files[i]))
                pel_result_set(&work->results[i], pel_fail_batch_memory(count), PEL_ROUTE_NONE);
    free(packed.results);
    free(packed.images);
    free(files);
}

pel_status pel_decode_batch(pel_queue *queue, const pel_bytes *files, size_t count,
                            pel_image *images, pel_result *results,
                            const pel_decode_options *options) {
    batch work = {.queue = queue, .files = files, .count = count, .images = images};
    pel_status status =
        pel_begin_decoding(queue, files, "files", count, images, options, &work.options);
    if (status < 0 || count == 0)
        return pel_results_fail(results, count, status);
    size_t jpegs = 0;
    for (size_t i = 0; i < count; i++)
        jpegs += is_jpeg(files[i]);
    if (jpegs == count)
        return pel_jpeg_decode(queue, files, count, images, results, options);

    work.images_per_file = work.options.planes ? PEL_MAX_PLANES : 1;
    work.results = results ? results : calloc(count, sizeof *results);
    if (!work.results)
        return pel_fail_batch_memory(count);
    if (jpegs > 0)
        decode_jpegs(&work, jpegs);
    decode_others(&work);
    status = pel_results_summarize(work.results, count);
    if (work.results != results)
        free(work.results);
    return status;
}

pel_status pel_decode(pel_queue *queue, pel_bytes file, pel_image *image,
                      const pel_decode_options *options) {
    pel_result result;
    return pel_decode_batch(queue, &file, 1, image, &result, options);
}
