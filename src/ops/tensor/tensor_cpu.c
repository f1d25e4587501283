#include "ops/tensor/tensor_math.h"

typedef struct row_writer {
    const pel_tensor_job *job;
    uint32_t of_byte[4][256]; /* for u8 sources: each value's result, by channel */
    uint32_t of_fill[4];
} row_writer;

static uint32_t normalized(const pel_tensor_job *job, int channel, float value) {
    return pel_tensor_bits(value, job->full_scale, job->mean[channel], job->std[channel],
                           job->type);
}

PEL_INLINE void put(uint8_t *row, ptrdiff_t index, size_t size, uint32_t bits) {
    if (size == 4)
        memcpy(row + index * 4, &bits, 4);
    else if (size == 2)
        ((uint16_t *)row)[index] = (uint16_t)bits;
    else
        row[index] = (uint8_t)bits;
}

/* One channel of one row, from the picture's row `source` or, if that is NULL, from nothing.
 * Elements are `step` apart, which is negative for a flip. */
PEL_INLINE void write_channel(const row_writer *writer, const pel_tensor_picture *picture,
                              const uint8_t *source, int c, uint8_t *restrict to, ptrdiff_t step,
                              size_t size) {
    const pel_tensor_job *job = writer->job;
    const int channels = job->channels;
    const int32_t start = source ? picture->place.x : 0, width = source ? picture->place.width : 0;
    const uint32_t fill = picture->pixels ? writer->of_fill[c] : 0;
    for (int32_t x = 0; x < start; x++)
        put(to, x * step, size, fill);
    if (job->source_type == PEL_TYPE_U8) {
        for (int32_t x = 0; x < width; x++)
            put(to, (start + x) * step, size, writer->of_byte[c][source[x * channels + c]]);
    } else {
        for (int32_t x = 0; x < width; x++)
            put(to, (start + x) * step, size,
                normalized(job, c, pel_load_value(source, x * channels + c, job->source_type)));
    }
    for (int32_t x = start + width; x < job->width; x++)
        put(to, x * step, size, fill);
}

static void write_row(const row_writer *writer, size_t sample, int32_t y) {
    const pel_tensor_job *job = writer->job;
    const pel_tensor_picture *picture = &job->pictures[sample];
    const size_t size = pel_type_size(job->type), width = job->width, channels = job->channels;
    const int32_t row =
        pel_tensor_source_index(y, job->height, picture->flip_vertical, picture->place.y);
    const size_t pitch = picture->place.width * channels * pel_type_size(job->source_type);
    const uint8_t *source =
        row >= 0 && row < picture->place.height ? picture->pixels + row * pitch : NULL;
    const ptrdiff_t stride = job->planar ? 1 : job->channels;
    const ptrdiff_t step = picture->flip_horizontal ? -stride : stride;
    for (int c = 0; c < job->channels; c++) {
        const size_t first = job->planar ? ((sample * channels + c) * job->height + y) * width
                                         : (sample * job->height + y) * width * channels + c;
        uint8_t *to = job->data + (first + (step < 0 ? (width - 1) * stride : 0)) * size;
        if (size == 4)
            write_channel(writer, picture, source, c, to, step, 4);
        else if (size == 2)
            write_channel(writer, picture, source, c, to, step, 2);
        else
            write_channel(writer, picture, source, c, to, step, 1);
    }
}

/* Rows are numbered through all the samples. */
static void write_band(void *context, int32_t first_row, int32_t end_row, int worker) {
    (void)worker;
    const row_writer *writer = context;
    for (int32_t row = first_row; row < end_row; row++)
        write_row(writer, row / writer->job->height, row % writer->job->height);
}

void pel_tensor_write_cpu(pel_queue *queue, const pel_tensor_job *job) {
    row_writer writer = {.job = job};
    for (int c = 0; c < job->channels; c++) {
        writer.of_fill[c] = normalized(job, c, job->fill[c]);
        for (int value = 0; value < 256; value++)
            writer.of_byte[c][value] = normalized(job, c, (float)value);
    }
    pel_parallel_rows(queue, job->count * job->height,
                      (size_t)job->width * job->channels * sizeof(float), write_band, &writer);
}
