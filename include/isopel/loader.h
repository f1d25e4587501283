/* Files to normalised batches, prepared in the background.
 *
 * Several batches are under way at once, each on threads and a stream of its own, so that reading,
 * the host phase and GPU work overlap. An epoch's order, crops and flips depend on the seed and the
 * epoch alone, not on the device, the threads or the batch size. */
#ifndef ISOPEL_LOADER_H
#define ISOPEL_LOADER_H

#include "codec.h"
#include "tensor.h"

PEL_BEGIN_DECLS

typedef struct pel_loader pel_loader;

typedef struct pel_loader_options {
    pel_tensor_options tensor; /* its width and height are required */
    /* The layout is gray, RGB (the default), BGR, RGBA or BGRA. Pixels are interleaved and u8. */
    pel_decode_options decode;
    int32_t batch_size; /* default: 1 */
    int32_t prefetch;   /* batches under way; default: 4, or the queue's threads if fewer */
    /* This loader takes every `world_size`-th sample of the epoch, from `rank` on. So that all
     * ranks take as many, the epoch's first samples come again at its end. */
    int32_t rank, world_size;
    uint64_t seed; /* the same on all ranks */
    bool shuffle;
    bool drop_last;   /* only whole batches, and no sample twice */
    bool skip_errors; /* a bad file is a warning, and its batch is that much smaller */
    bool random_flip; /* mirrors half of the samples */
    /* Takes a random part of each picture, as torchvision's RandomResizedCrop does. Its share of
     * the area and its width over its height lie within these ranges: by default 0.08 to 1, and
     * 3/4 to 4/3. */
    bool random_crop;
    float crop_area[2], crop_ratio[2];
    uint64_t reserved[6];
} pel_loader_options;

/* The arrays belong to the loader, and are valid until its next call. */
typedef struct pel_batch {
    pel_tensor tensor;      /* the caller's to free; empty if every file was skipped */
    const int64_t *indices; /* for each sample of the tensor, its place in `paths` */
    /* The outcome of each file tried, skipped ones included. Messages start with the path. */
    const pel_result *results;
    size_t file_count;
    uint64_t reserved[4];
} pel_batch;

/* Copies the paths. The work is shared among as many threads as the queue has, within its
 * batch_memory. A loader's calls share its queue's thread, and it is destroyed before the queue. */
PEL_API pel_status pel_loader_create(pel_loader **loader, pel_queue *queue,
                                     const char *const *paths, size_t count,
                                     const pel_loader_options *options);

/* Drops the batches that are under way and sets *loader to NULL. Delivered tensors stay valid. */
PEL_API void pel_loader_destroy(pel_loader **loader);

/* Batches in an epoch, the same on all ranks. Thread-safe. */
PEL_API size_t pel_loader_batch_count(const pel_loader *loader);

/* Starts an epoch from its first batch, dropping the rest of an earlier one. Without this call the
 * first pel_loader_next() starts epoch 0. */
PEL_API pel_status pel_loader_start(pel_loader *loader, uint64_t epoch);

/* Overwrites *batch with the next one, whose elements follow in the queue's order, or gives
 * PEL_END. An error loses that batch alone: the next call goes on with the one after it. */
PEL_API pel_status pel_loader_next(pel_loader *loader, pel_batch *batch);

PEL_END_DECLS
#endif
