#include "codecs/jpeg/encode/part.h"

#include "codecs/jpeg/encode/header.h"
#include "core/result.h"

#include <string.h>

enum { NO_RESTARTS = 1 << 30, ARRAY_ALIGNMENT = 16, DELIVERY_SLICE = 128 << 10 };

static uint32_t interval_of(const pel_encode_options *options) {
    return options->restart_interval ? (uint32_t)options->restart_interval : NO_RESTARTS;
}

static int blocks_in_mcu(pel_layout layout, pel_sampling luma) {
    return layout == PEL_LAYOUT_GRAY ? 1 : luma.horizontal * luma.vertical + 2;
}

static pel_encode_source describe_source(const pel_image *image, pel_sampling luma) {
    const uint32_t across = (uint32_t)PEL_CEIL_DIV(image->width, 8 * luma.horizontal);
    return (pel_encode_source){
        .pixels = image->data,
        .pitch = image->pitch,
        .width = image->width,
        .height = image->height,
        .channels = (uint16_t)pel_layout_channels(image->layout),
        .blue_first = pel_is_blue_first(image->layout),
        .mcus_across = across,
        .mcus = across * (uint32_t)PEL_CEIL_DIV(image->height, 8 * luma.vertical),
    };
}

pel_encode_cost pel_cost_of_image(const pel_image *image, const pel_encode_options *options) {
    const pel_sampling luma = pel_luma_sampling(image->layout, options);
    const uint32_t mcus = describe_source(image, luma).mcus;
    const size_t blocks = (size_t)mcus * (size_t)blocks_in_mcu(image->layout, luma);
    const size_t pieces = pel_piece_of_mcu(mcus - 1, interval_of(options)) + 1;
    /* A block's slot, and twice that in the output if every byte is stuffed. */
    const size_t block_size = sizeof(uint32_t) * PEL_SLOT_WORDS * 3;
    const size_t piece_size = sizeof(pel_piece) + 2 * sizeof(uint64_t) + 2;
    const size_t image_size =
        sizeof(pel_encode_source) + sizeof(pel_code_tables) + sizeof(pel_symbol_counts);
    return (pel_encode_cost){blocks, blocks * block_size + pieces * piece_size + image_size};
}

/* Appends an array to a layout of `*size` bytes, and gives its offset. */
static size_t append_array(size_t *size, size_t count, size_t item_size) {
    const size_t offset = *size;
    *size += PEL_ROUND_UP(count * item_size, ARRAY_ALIGNMENT);
    return offset;
}

static void *at_offset(const pel_block *block, size_t offset) {
    return (uint8_t *)block->data + offset;
}

/* Fills in the launch but for its arrays, and returns the number of blocks. */
static size_t describe_part(pel_part *part, pel_encode_source *sources) {
    const pel_encode_request *batch = part->batch;
    const pel_layout layout = batch->images[part->items[0]].layout;
    const pel_sampling luma = pel_luma_sampling(layout, &batch->options);
    pel_encode_part *launch = &part->launch;
    *launch = (pel_encode_part){.source_count = (uint32_t)part->count,
                                .interval = interval_of(&batch->options),
                                .horizontal = luma.horizontal,
                                .vertical = luma.vertical,
                                .blocks_in_mcu = blocks_in_mcu(layout, luma),
                                .own_tables = batch->options.optimize};
    memcpy(launch->reciprocals, part->tables->reciprocals, sizeof launch->reciprocals);
    uint32_t blocks = 0;
    for (size_t i = 0; i < part->count; i++) {
        pel_encode_source *source = &sources[i];
        *source = describe_source(&batch->images[part->items[i]], luma);
        source->first_tile = launch->tile_count;
        source->first_piece = launch->piece_count;
        source->first_block = blocks;
        launch->tile_count += PEL_CEIL_DIV(source->mcus, PEL_TILE_MCUS);
        launch->piece_count += pel_piece_of_mcu(source->mcus - 1, launch->interval) + 1;
        blocks += source->mcus * (uint32_t)launch->blocks_in_mcu;
    }
    return blocks;
}

static pel_status reserve_host(pel_part *part, size_t size) {
    if (part->host && size <= part->host_size)
        return PEL_OK;
    pel_scratch_release(&part->host);
    part->host_size = size;
    return pel_scratch_acquire(part->lane, PEL_MEMORY_PINNED, size, &part->host);
}

/* Host and device memory start alike, with the sources, the codes and the counts. */
static pel_status lay_out(pel_part *part) {
    const size_t count = part->count, fitted = part->batch->options.optimize ? count : 0;
    size_t size = 0;
    append_array(&size, count, sizeof(pel_encode_source));
    const size_t codes = append_array(&size, PEL_MAX(fitted, 1), sizeof(pel_code_tables));
    const size_t counts = append_array(&size, fitted, sizeof(pel_symbol_counts));

    size_t host_size = size;
    const size_t lists = append_array(&host_size, fitted, sizeof(pel_code_lists));
    const size_t file_offsets = append_array(&host_size, count + 1, sizeof(uint64_t));
    PEL_TRY(reserve_host(part, host_size));
    const size_t blocks = describe_part(part, part->host->data);
    pel_encode_part *launch = &part->launch;
    part->codes = at_offset(part->host, codes);
    part->counts = at_offset(part->host, counts);
    part->lists = at_offset(part->host, lists);
    launch->file_offsets = at_offset(part->host, file_offsets);

    const size_t pieces = append_array(&size, launch->piece_count, sizeof(pel_piece));
    const size_t bit_offsets = append_array(&size, launch->piece_count + 1, sizeof(uint64_t));
    const size_t byte_offsets = append_array(&size, launch->piece_count + 1, sizeof(uint64_t));
    const size_t slots = append_array(&size, blocks, sizeof(uint32_t) * PEL_SLOT_WORDS);
    PEL_TRY(pel_scratch_acquire(part->lane, PEL_MEMORY_DEVICE, size, &part->device));
    launch->sources = part->device->data;
    launch->tables = at_offset(part->device, codes);
    launch->counts = at_offset(part->device, counts);
    launch->pieces = at_offset(part->device, pieces);
    launch->bit_offsets = at_offset(part->device, bit_offsets);
    launch->byte_offsets = at_offset(part->device, byte_offsets);
    launch->slots = at_offset(part->device, slots);
    return PEL_OK;
}

static pel_status upload_until(const pel_part *part, const void *end) {
    const size_t size = (size_t)((const uint8_t *)end - (const uint8_t *)part->host->data);
    return pel_queue_copy_bytes(part->lane, part->host->data, part->device->data, size);
}

static void fit_one(void *context, size_t index, int worker) {
    (void)worker;
    const pel_part *part = context;
    pel_fit_codes(&part->counts[index], &part->lists[index], &part->codes[index]);
}

/* Transforming the pixels twice is cheaper than keeping their coefficients. */
static pel_status fit_codes(pel_part *part) {
    pel_queue *lane = part->lane;
    const size_t size = part->count * sizeof(pel_symbol_counts);
    PEL_TRY(upload_until(part, part->codes));
    PEL_TRY(pel_gpu_fill(&lane->gpu, lane->stream, part->launch.counts, 0, size));
    PEL_TRY(pel_launch_count_symbols(lane, &part->launch));
    PEL_TRY(pel_queue_copy_bytes(lane, part->launch.counts, part->counts, size));
    PEL_TRY(pel_queue_wait(lane));
    pel_parallel_for(part->queue, part->count, fit_one, part);
    return PEL_OK;
}

pel_status pel_part_code(pel_part *part) {
    PEL_TRY(lay_out(part));
    if (part->batch->options.optimize)
        PEL_TRY(fit_codes(part));
    else
        *part->codes = part->tables->standard_codes;
    PEL_TRY(upload_until(part, part->counts));
    PEL_TRY(pel_launch_code_tiles(part->lane, &part->launch));
    return pel_launch_place_pieces(part->lane, &part->launch);
}

pel_status pel_part_download(pel_part *part) {
    pel_queue *lane = part->lane;
    PEL_TRY(pel_queue_wait(lane));
    const size_t size = part->launch.file_offsets[part->count];
    PEL_TRY(pel_scratch_acquire(lane, PEL_MEMORY_DEVICE, size, &part->output));
    PEL_TRY(pel_scratch_acquire(lane, PEL_MEMORY_PINNED, size, &part->staging));
    PEL_TRY(pel_launch_write_pieces(lane, &part->launch, part->output->data));
    return pel_queue_copy_bytes(lane, part->output->data, part->staging->data, size);
}

/* Gives each file its header and its final size. */
static void open_files(const pel_part *part) {
    const pel_encode_request *batch = part->batch;
    for (size_t i = 0; i < part->count; i++) {
        const size_t item = part->items[i];
        const size_t body_size = part->launch.file_offsets[i + 1] - part->launch.file_offsets[i];
        const pel_status status = pel_write_jpeg_header(
            &batch->files[item], body_size, &batch->images[item], &batch->options, part->tables,
            batch->options.optimize ? &part->lists[i] : &part->tables->standard_lists);
        if (status == PEL_OK)
            batch->files[item].size += body_size;
        pel_result_set(&batch->results[item], status, PEL_ROUTE_GPU);
    }
}

/* Slices ignore where files end, so that one large file also keeps all threads busy. */
static void deliver_slice(void *context, size_t slice, int worker) {
    (void)worker;
    const pel_part *part = context;
    const uint64_t *offsets = part->launch.file_offsets;
    const size_t begin = slice * DELIVERY_SLICE, end = begin + DELIVERY_SLICE;
    for (size_t i = 0; i < part->count && offsets[i] < end; i++) {
        const pel_buffer *file = &part->batch->files[part->items[i]];
        if (offsets[i + 1] <= begin || !file->size)
            continue;
        const size_t from = PEL_MAX(begin, offsets[i]), to = PEL_MIN(end, offsets[i + 1]);
        memcpy(file->data + file->size - (offsets[i + 1] - from), at_offset(part->staging, from),
               to - from);
    }
}

pel_status pel_part_deliver(pel_part *part) {
    open_files(part);
    PEL_TRY(pel_queue_wait(part->lane));
    const size_t size = part->launch.file_offsets[part->count];
    pel_parallel_for(part->queue, PEL_CEIL_DIV(size, DELIVERY_SLICE), deliver_slice, part);
    return PEL_OK;
}

void pel_part_end(pel_part *part, pel_status status) {
    if (status < 0) {
        for (size_t i = 0; i < part->count; i++)
            pel_result_set(&part->batch->results[part->items[i]], status, PEL_ROUTE_NONE);
        /* The caller may free the images as soon as the call returns. */
        if (part->lane)
            (void)pel_queue_wait(part->lane);
    }
    pel_scratch_release(&part->device);
    pel_scratch_release(&part->output);
    pel_scratch_release(&part->staging);
    part->count = 0;
}
