/* The CPU back end: libjpeg-turbo, a file on each of the queue's threads. */
#include "codecs/jpeg/coefficients.h"
#include "codecs/jpeg/decode/batch.h"
#include "codecs/jpeg/decode/host_pixels.h"

#include <stdlib.h>

typedef struct cpu_part {
    const pel_jpeg_batch *batch;
    size_t first;
} cpu_part;

static void decode_file_on_cpu(void *context, size_t task, int worker) {
    const cpu_part *part = context;
    const pel_jpeg_batch *batch = part->batch;
    const pel_decode_file *file = batch->order[part->first + task];
    const size_t index = (size_t)(file - batch->files);
    (void)worker;
    pel_batch_report(batch, index, pel_queue_check_interrupt(batch->queue));
    if (batch->results[index].status >= 0)
        pel_batch_report(
            batch, index,
            pel_decode_on_host(&file->frame, &file->plan, &batch->options, &file->output.target));
}

/* With several scans libjpeg-turbo holds all coefficients. Counts only if every thread could not.
 */
static size_t memory_on_cpu(const pel_jpeg_batch *batch, size_t place) {
    const pel_jpeg_frame *frame = &batch->order[place]->frame;
    if (batch->results[batch->order[place] - batch->files].status < 0 ||
        (!frame->irregular && pel_frame_scan_count(frame) == 1))
        return 0;
    size_t size = 0;
    for (int i = 0; i < frame->header.info.component_count; i++)
        size += pel_coefficient_size(&frame->header, i);
    return size > batch->queue->batch_memory / (size_t)batch->queue->threads ? size : 0;
}

static int larger_first(const void *a, const void *b) {
    const size_t first = (*(pel_decode_file *const *)a)->frame.file.size;
    const size_t second = (*(pel_decode_file *const *)b)->frame.file.size;
    return (first < second) - (first > second);
}

void pel_batch_decode_on_cpu(pel_jpeg_batch *batch, pel_image *images) {
    for (size_t i = 0; i < batch->count; i++) {
        pel_batch_open_output(batch, i, images);
        batch->order[i] = &batch->files[i];
    }
    /* With the quickest files last, the threads finish together. */
    if (batch->count > 1)
        qsort(batch->order, batch->count, sizeof *batch->order, larger_first);
    for (size_t end = 0; end < batch->count;) {
        cpu_part part = {batch, end};
        size_t memory = memory_on_cpu(batch, end++);
        while (end < batch->count &&
               (memory += memory_on_cpu(batch, end)) <= batch->queue->batch_memory)
            end++;
        pel_parallel_for(batch->queue, end - part.first, decode_file_on_cpu, &part);
    }
}
