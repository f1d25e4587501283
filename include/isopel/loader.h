/* Files to normalised batches, prepared in the background.
 *
 * Several batches are under way at once, each on threads and a stream of its own, so that reading,
 * the host phase and GPU work overlap. An epoch's order and draws depend on the seed and the
 * epoch alone, not on the device, the threads or the batch size. */
#ifndef ISOPEL_LOADER_H
#define ISOPEL_LOADER_H

#include "codec.h"
#include "recipe.h"

PEL_BEGIN_DECLS

typedef struct pel_loader pel_loader;

/* Each file is decoded and goes through `recipe`, then through the random crop, the tensor's fit,
 * the random flip and the tensor's normalising. */
typedef struct pel_loader_options {
    /* Its width and height are required, unless the recipe gives all pictures one size. `fill` and
     * `full_scale` are those for 8-bit files, and are scaled for 16-bit ones. */
    pel_tensor_options tensor;
    /* The layout is gray, RGB (the default), BGR, RGBA or BGRA, and pixels are interleaved. A
     * 16-bit file keeps its depth, unless the tensor is u8 or `eight_bit` is set. */
    pel_decode_options decode;
    int32_t batch_size; /* default: 1 */
    int32_t prefetch;   /* batches under way; default: 4, or the queue's threads if fewer */
    /* This loader takes every `world_size`-th sample of the epoch, from `rank` on. So that all
     * ranks take as many, the epoch's first samples come again at its end. */
    int32_t rank, world_size;
    uint64_t seed; /* the same on all ranks */
    bool shuffle;
    bool drop_last; /* only whole batches, and no sample twice */
    /* A bad file is a warning, and its batch is that much smaller. Where there are several ranks,
     * other files stand in for a batch that would be empty, so that no rank misses a step. */
    bool skip_errors;
    bool random_flip; /* mirrors half of the samples */
    /* Takes a random part of each picture, as torchvision's RandomResizedCrop does. Its share of
     * the area and its width over its height lie within these ranges: by default 0.08 to 1, and
     * 3/4 to 4/3. A range without `random_crop` is an error. */
    bool random_crop;
    float crop_area[2], crop_ratio[2];
    /* Optional, and copied. One that ends in --tensor says everything, so `tensor` and the random
     * crop and flip are then left at zero. Files are decoded like the recipe's `like`. */
    const pel_recipe *recipe;
    uint64_t reserved[5];
} pel_loader_options;

/* The arrays belong to the loader, and are valid until its next call. */
typedef struct pel_batch {
    pel_tensor tensor;      /* the caller's to free; empty if every file was skipped */
    const int64_t *indices; /* for each sample of the tensor, its place in the source */
    /* The outcome of each file tried, skipped ones included. Messages start with its name. */
    const pel_result *results;
    size_t file_count;
    uint64_t reserved[4];
} pel_batch;

/* Where a loader's samples come from. */
typedef struct pel_loader_source pel_loader_source;

/* Sample i is the file at paths[i] or, where that is NULL, the bytes contents[i]. Either array may
 * be NULL. Paths are copied; the bytes are borrowed until the loader is destroyed. */
PEL_API pel_status pel_loader_source_create(pel_loader_source **source, const char *const *paths,
                                            const pel_bytes *contents, size_t count);

/* For a source that no loader took. Sets *source to NULL; harmless twice. */
PEL_API void pel_loader_source_destroy(pel_loader_source **source);

/* Takes over the source and sets *source to NULL, also when it fails. The work is shared among as
 * many threads as the queue has. Pixels under way stay within the queue's batch_memory, and so do
 * the files' bytes. A loader's calls share its queue's thread, and it is destroyed before it. */
PEL_API pel_status pel_loader_create_from(pel_loader **loader, pel_queue *queue,
                                          pel_loader_source **source,
                                          const pel_loader_options *options);

/* The same for a list of paths. */
PEL_API pel_status pel_loader_create(pel_loader **loader, pel_queue *queue,
                                     const char *const *paths, size_t count,
                                     const pel_loader_options *options);

/* Drops the batches that are under way and sets *loader to NULL. Delivered tensors stay valid. */
PEL_API void pel_loader_destroy(pel_loader **loader);

/* Batches in an epoch, the same on all ranks. Thread-safe. */
PEL_API size_t pel_loader_batch_count(const pel_loader *loader);

/* Everything that the loader does to a decoded picture, its options included, so that serving can
 * do the same. Valid while the loader is. Thread-safe. */
PEL_API const pel_recipe *pel_loader_recipe(const pel_loader *loader);

/* Starts an epoch from its first batch, dropping the rest of an earlier one. Without this call the
 * first pel_loader_next() starts epoch 0. */
PEL_API pel_status pel_loader_start(pel_loader *loader, uint64_t epoch);

/* Overwrites *batch with the next one, whose elements follow in the queue's order, or gives
 * PEL_END. An error loses that batch alone: the next call goes on with the one after it. An
 * interrupted call loses nothing. */
PEL_API pel_status pel_loader_next(pel_loader *loader, pel_batch *batch);

PEL_END_DECLS
#endif
