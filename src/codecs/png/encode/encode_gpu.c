/* The PNG encoder's steps for one part of a batch. */
#include "codecs/png/encode/backends.h"
#include "codecs/png/encode/kernels.h"

static uint64_t filtered_size(const pel_png_source *source) {
    return ((uint64_t)source->row_size + 1) * source->height;
}

/* Appends a job's arrays to a layout. With the device's memory, it also points the job to them. */
static void place_arrays(pel_png_encode_job *job, size_t *size, const pel_block *device) {
    const size_t count = job->source.bands;
    const size_t bands = pel_append_array(size, count, sizeof *job->bands);
    const size_t blocks = pel_append_array(size, count, sizeof *job->blocks);
    const size_t slots =
        pel_append_array(size, 2 * count * job->source.slot_size, sizeof *job->slots);
    const size_t filtered =
        pel_append_array(size, filtered_size(&job->source) + PEL_PNG_OVERREAD, 1);
    if (device) {
        job->bands = pel_block_at(device, bands);
        job->blocks = pel_block_at(device, blocks);
        job->slots = pel_block_at(device, slots);
        job->filtered = pel_block_at(device, filtered);
    }
}

/* Work counts in filtered bytes. */
static pel_encode_cost cost_of_image(const pel_image *image, const pel_encode_options *options) {
    (void)options;
    pel_png_encode_job job = {.source = pel_png_describe_source(image)};
    const size_t work = filtered_size(&job.source);
    size_t memory = sizeof job + pel_png_body_size(work + 16 * (size_t)job.source.bands);
    place_arrays(&job, &memory, NULL);
    return (pel_encode_cost){.work = work, .memory = memory};
}

static pel_status code_part(pel_part *part) {
    size_t upload_size = 0;
    pel_append_array(&upload_size, part->count, sizeof(pel_png_encode_job));
    const size_t ends = pel_append_array(&upload_size, part->count, sizeof(uint32_t));
    PEL_TRY(pel_part_reserve_host(part, upload_size));
    pel_png_encode_job *jobs = part->host->data;
    uint32_t *band_ends = pel_block_at(part->host, ends), bands = 0;
    size_t size = upload_size;
    for (size_t i = 0; i < part->count; i++) {
        jobs[i] = (pel_png_encode_job){.source = pel_png_describe_source(pel_part_image(part, i))};
        band_ends[i] = bands += jobs[i].source.bands;
        place_arrays(&jobs[i], &size, NULL);
    }
    PEL_TRY(pel_scratch_acquire(part->lane, PEL_MEMORY_DEVICE, size, &part->device));
    size = upload_size;
    for (size_t i = 0; i < part->count; i++)
        place_arrays(&jobs[i], &size, part->device);

    pel_png_encode_part *launch = part->state;
    *launch = (pel_png_encode_part){part->device->data, pel_block_at(part->device, ends),
                                    part->bodies, (uint32_t)part->count, bands};
    PEL_TRY(pel_queue_copy_bytes(part->lane, jobs, launch->jobs, upload_size));
    PEL_TRY(pel_png_launch_filter(part->lane, launch));
    PEL_TRY(pel_png_launch_parse(part->lane, launch));
    return pel_png_launch_plan(part->lane, launch);
}

static pel_status write_part(const pel_part *part, uint8_t *output, size_t size) {
    PEL_TRY(pel_gpu_fill(&part->lane->gpu, part->lane->stream, output, 0, size));
    return pel_png_launch_write(part->lane, part->state, output);
}

static pel_status begin_file(const pel_part *part, size_t index, size_t room, pel_buffer *file) {
    return pel_png_begin_file(pel_part_image(part, index), room, file);
}

void pel_png_encode_gpu(pel_queue *queue, const pel_encode_request *batch) {
    static const pel_part_encoder encoder = {.least_work = 50 << 20,
                                             .most_work = 80 << 20,
                                             .cost = cost_of_image,
                                             .code = code_part,
                                             .write = write_part,
                                             .begin_file = begin_file,
                                             .encode_on_host = pel_png_encode_cpu};
    pel_png_encode_part launches[PEL_PARTS_UNDER_WAY];
    pel_encode_in_parts(queue, batch, &encoder, launches, sizeof *launches);
}
