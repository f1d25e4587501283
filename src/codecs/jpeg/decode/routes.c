/* Chooses where each file's entropy-coded data is decoded. */
#include "codecs/jpeg/coefficients.h"
#include "codecs/jpeg/decode/batch.h"
#include "core/result.h"

#include <stdlib.h>
#include <string.h>

/* Nanoseconds that a progressive file takes, as measured on an H200 and its host. The GPU's time is
 * that of the file's longest refining walk, however many files it has; the host's is for a thread.
 */
enum { GPU_START = 400000, GPU_REFINED_BYTE = 46, GPU_REFINED_BLOCK = 118 };
enum { HOST_BYTE = 9, HOST_BLOCK = 60 };

/* Threads that share cores and memory each take this much of the time that one alone does. */
enum { CROWDED_PERCENT = 170 };

/* The host starts on its own files so much later if it first stages others for the GPU. */
enum { HOST_DELAY = 600000 };

/* Each scan of a band has an entry for every block. Past this they outweigh the coefficients. */
enum { MOST_BANDS_FOR_BLOCK = 16, FEW_ENTRIES = 1 << 18 };

static uint64_t blocks_of(const pel_jpeg_scan *scan) {
    return (uint64_t)scan->mcu_columns * (uint64_t)scan->mcu_rows;
}

/* The GPU does not walk a DC refinement, so this is all the checking that it gets. */
static bool has_a_bit_for_each_block(const pel_jpeg_frame *frame, const pel_jpeg_scan *scan) {
    const pel_jpeg_piece *next = pel_scan_pieces(frame, scan);
    const uint64_t mcu_blocks = pel_scan_mcu_blocks(frame, scan);
    for (uint64_t left = blocks_of(scan); left > 0; left -= PEL_MIN(left, scan->segment_mcus))
        if (pel_next_segment(&next).length !=
            PEL_CEIL_DIV(PEL_MIN(left, scan->segment_mcus) * mcu_blocks, 8))
            return false;
    return true;
}

/* False for a progressive file that the GPU cannot take, or would only find to be damaged. */
static bool estimate_times(pel_decode_file *file) {
    const pel_jpeg_frame *frame = &file->frame;
    uint64_t blocks = 0, entries = 0, longest_walk = 0;
    for (int i = 0; i < frame->header.info.component_count; i++)
        blocks += pel_coefficient_size(&frame->header, i) / (64 * sizeof(int16_t));
    file->host_time = HOST_BLOCK * blocks;
    for (size_t i = 0; i < pel_frame_scan_count(frame); i++) {
        const pel_jpeg_scan *scan = &pel_frame_scans(frame)[i];
        if (scan->stream_size > PEL_MAX_BAND_STREAM_SIZE ||
            (scan->kind == PEL_SCAN_DC_REFINE && !has_a_bit_for_each_block(frame, scan)))
            return false;
        entries += scan->first > 0 ? blocks_of(scan) : 0;
        file->host_time += HOST_BYTE * (uint64_t)scan->stream_size;
        if (scan->kind == PEL_SCAN_AC_REFINE) {
            const uint64_t whole = GPU_REFINED_BYTE * (uint64_t)scan->stream_size +
                                   GPU_REFINED_BLOCK * blocks_of(scan);
            const uint64_t series =
                PEL_CEIL_DIV(blocks_of(scan), pel_series_blocks(scan->segment_mcus));
            longest_walk = PEL_MAX(longest_walk, whole / series);
        }
    }
    file->gpu_time = GPU_START + longest_walk;
    return !frame->warning && entries <= FEW_ENTRIES + MOST_BANDS_FOR_BLOCK * blocks;
}

void pel_file_choose_route(const pel_jpeg_batch *batch, pel_decode_file *file) {
    const pel_jpeg_info *info = &file->frame.header.info;
    file->gpu_time = 0;
    if (!batch->queue->on_gpu || file->frame.irregular)
        file->route = PEL_ROUTE_CPU;
    else if (pel_is_progressive_huffman(info))
        file->route = batch->pass == PEL_PASS_PROGRESSIVE && estimate_times(file)
                          ? PEL_ROUTE_GPU
                          : PEL_ROUTE_HYBRID;
    else
        file->route = info->arithmetic ? PEL_ROUTE_HYBRID : PEL_ROUTE_GPU;
    if (batch->queue->on_gpu)
        pel_file_measure(file, &batch->options);
    /* Such files take turns, so that a progressive one would keep the GPU to itself. */
    const bool oversized = pel_usage_size(&file->usage) > batch->queue->batch_memory / PEL_LANES;
    if (file->usage.most_lookups > pel_lookups_that_fit(&batch->queue->gpu) ||
        (oversized && file->gpu_time > 0)) {
        file->route = PEL_ROUTE_HYBRID;
        pel_file_measure(file, &batch->options);
    }
}

static int slower_on_gpu_first(const void *a, const void *b) {
    const uint64_t first = (*(pel_decode_file *const *)a)->gpu_time;
    const uint64_t second = (*(pel_decode_file *const *)b)->gpu_time;
    return (first < second) - (first > second);
}

/* How many of the sorted files the host should take for both to be done soonest. The GPU has as
 * many files under way as its lanes' chunks hold. */
static size_t count_for_host(const pel_jpeg_batch *batch, size_t count) {
    const char *forced = getenv("ISOPEL_JPEG_PROGRESSIVE");
    if (forced && (strcmp(forced, "gpu") == 0 || strcmp(forced, "hybrid") == 0))
        return strcmp(forced, "gpu") == 0 ? 0 : count;
    const size_t at_once = PEL_LANES * pel_chunk_memory(batch);
    const uint64_t threads = (uint64_t)batch->queue->threads;
    size_t memory = 0, best = 0;
    for (size_t i = 0; i < count; i++)
        memory += pel_usage_size(&batch->order[i]->usage);
    uint64_t host_total = 0, host_longest = 0, best_time = UINT64_MAX;
    for (size_t taken = 0;; taken++) {
        const pel_decode_file *next = taken < count ? batch->order[taken] : NULL;
        const uint64_t gpu = next ? next->gpu_time * PEL_CEIL_DIV(memory, at_once) : 0;
        const uint64_t shared =
            threads > 1 ? host_total * CROWDED_PERCENT / 100 / threads : host_total;
        const uint64_t host = PEL_MAX(host_longest, shared) + (next && taken ? HOST_DELAY : 0);
        /* The host's threads have other work, so they must gain clearly. */
        if (PEL_MAX(gpu, host) < best_time - best_time / 8) {
            best_time = PEL_MAX(gpu, host);
            best = taken;
        }
        if (!next)
            return best;
        memory -= pel_usage_size(&next->usage);
        host_total += next->host_time;
        host_longest = PEL_MAX(host_longest, next->host_time);
    }
}

bool pel_batch_balance_routes(pel_jpeg_batch *batch) {
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->results[i].status >= 0 && batch->files[i].route == PEL_ROUTE_GPU &&
            batch->files[i].gpu_time > 0)
            batch->order[count++] = &batch->files[i];
    if (count == 0)
        return false;
    qsort(batch->order, count, sizeof *batch->order, slower_on_gpu_first);
    const size_t for_host = count_for_host(batch, count);
    for (size_t i = 0; i < for_host; i++) {
        pel_decode_file *file = batch->order[i];
        batch->results[file - batch->files].route = file->route = PEL_ROUTE_HYBRID;
        pel_file_measure(file, &batch->options);
    }
    /* The GPU's files take long, so they start before the host begins on its own. */
    for (size_t i = 0; for_host < count && i < batch->count; i++)
        if (batch->files[i].route != PEL_ROUTE_GPU)
            pel_batch_report(batch, i, PEL_POSTPONED);
    return for_host < count;
}
