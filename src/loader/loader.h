/* The loader's parts: options.c checks the options, recipe_text.c turns them into recipes,
 * sampler.c orders the samples of a source, gather.c finds the files of a batch, batch.c or clips.c
 * makes them into tensors, and loader.c runs the threads. */
#ifndef PEL_LOADER_LOADER_H
#define PEL_LOADER_LOADER_H

#include "core/image.h"
#include "loader/clip_team.h"
#include "loader/shard_stream.h"

enum { PEL_MAX_VIEWS = 64 };

typedef struct pel_loader_view {
    pel_recipe *recipe; /* all that happens to a file */
    int32_t channels;   /* of the tensor */
} pel_loader_view;

/* What the workers read. It changes only while all of them are idle. */
typedef struct pel_loader_plan {
    pel_loader_options options; /* with the defaults filled in */
    pel_loader_view views[PEL_MAX_VIEWS];
    size_t view_count;    /* 1 for a loader without options.views */
    size_t sample_files;  /* 1, or 2 with masks */
    bool decodes_regions; /* a leading crop is left to the decoder */
    size_t frames;        /* of a sample: 1, unless it is a clip */
    pel_loader_source *source, *masks;
    pel_loader_source *clips; /* has the decoder of the source's files, if they give clips */
    pel_clip_team *clip_team; /* likewise */
    pel_sampler sampler;
    pel_shard_stream *stream; /* of shards; the workers take from it in turn */
} pel_loader_plan;

/* Checks the options against the plan's source, and fills the fields before that and `masks`. */
pel_status pel_loader_settle(pel_loader_plan *plan, const pel_queue *queue,
                             const pel_loader_options *given);

/* recipe_text.c. Makes the view's recipe of the `given` one, which may be all zeros, and of the
 * settled options. It reads the view's channels. */
pel_status pel_loader_write_recipe(const pel_loader_options *options, const pel_recipe_info *given,
                                   pel_loader_view *view);

bool pel_has_same_background(const pel_decode_options *a, const pel_decode_options *b);

/* A batch on its way to the caller. The arrays have room for a whole batch. */
typedef struct pel_loader_output {
    pel_result outcome;
    /* The views' tensors and then their masks', from the caller's queue, so that they may outlive
     * the loader. */
    pel_tensor *tensors;
    int64_t *indices;
    pel_batch_sample *samples;
    pel_result *results;
    pel_shard_sample *shard_samples; /* of the files tried, where the source is shards */
    int64_t *frame_indices;          /* of clips */
    size_t file_count;
    size_t capacity;
} pel_loader_output;

/* What a worker has of a sample's picture or its mask. */
typedef struct pel_loader_file {
    const pel_location *location;
    pel_buffer buffer;
    pel_bytes contents;
    bool postponed; /* it is large, and only its size is known yet */
} pel_loader_file;

/* A sample that a worker is trying. */
typedef struct pel_loader_item {
    pel_batch_sample sample;
    pel_loader_file files[PEL_SAMPLE_FILES];
    pel_rect region;
    size_t pixel_bytes;
} pel_loader_item;

/* One worker's queue and memory, reused from batch to batch. */
typedef struct pel_loader_workspace {
    pel_queue *queue;
    pel_event *tensor_ready; /* the caller's queue is done with the tensors' memory */
    size_t file_memory;      /* for the files' bytes */
    size_t capacity;         /* of each array; they lie in one allocation, which `items` starts */
    pel_loader_item *items;
    int64_t *indices;
    pel_location *locations[PEL_SAMPLE_FILES];
    pel_result *stand_in_results;
    /* The part of the batch that is being decoded. */
    size_t *origins; /* places in `items` */
    pel_bytes *contents;
    pel_rect *regions;
    uint64_t *numbers;
    pel_image *images[PEL_SAMPLE_FILES], *borrowed;
    pel_result *results[PEL_SAMPLE_FILES];
} pel_loader_workspace;

/* workspace.c. `share` is the worker's part of the caller's batch_memory. On failure the workspace
 * must still be freed. */
pel_status pel_loader_workspace_init(pel_loader_workspace *space, const pel_queue *caller,
                                     int32_t threads, size_t share);
void pel_loader_workspace_free(pel_loader_workspace *space);
void pel_loader_output_free(pel_loader_output *output);

/* Make room for a batch of `count`. On failure there is room for none. */
pel_status pel_loader_workspace_reserve(pel_loader_workspace *space, size_t count);
pel_status pel_loader_output_reserve(pel_loader_output *output, const pel_loader_plan *plan,
                                     size_t count);

/* What the steps of making a batch share. */
typedef struct pel_batch_work {
    const pel_loader_plan *plan;
    size_t batch;
    pel_loader_workspace *space;
    pel_loader_output *output;
    pel_result *results; /* of the items being tried */
    size_t first;        /* of the stretch of them being read */
    size_t written;      /* samples in the tensors so far */
} pel_batch_work;

/* gather.c. Fills the workspace's items with the batch's samples and where their files are. Workers
 * call it one at a time, in the order of their batches. */
pel_status pel_loader_gather(const pel_batch_work *work);

/* The same for `count` samples to stand in for the batch's, after `tried` others. `*stream` starts
 * as NULL, and is the caller's to destroy. */
pel_status pel_loader_gather_stand_ins(const pel_batch_work *work, size_t tried, size_t count,
                                       pel_shard_stream **stream);

/* batch.c. Queues the gathered batch on the workspace's queue, into the output's tensors, whose
 * counts it lowers to the number of samples written. */
pel_status pel_loader_make_batch(pel_batch_work *work);

/* Gives a bad file's error, unless the batch goes on without the file. */
pel_status pel_loader_fail_unless_skipped(const pel_loader_plan *plan, const pel_result *result);

/* pixels.c. Decodes the `count` items that the workspace's origins name, and adds them to the
 * tensors. */
pel_status pel_loader_convert_part(pel_batch_work *work, size_t count);

/* Finds from an item's headers which part of its picture is needed, and how much memory. */
pel_status pel_loader_measure(const pel_loader_plan *plan, pel_loader_item *item, size_t file);

pel_recipe_run_options pel_loader_run_options(const pel_loader_plan *plan, const uint64_t *numbers,
                                              size_t view);

/* A recipe frees the images that it is given, so all views but the last get them as `borrowed`. */
pel_image *pel_images_for_view(const pel_loader_plan *plan, size_t view, pel_image *images,
                               size_t count, pel_image *borrowed);

/* Some of a tensor's images, as a tensor that owns nothing. */
pel_tensor pel_tensor_part(pel_tensor whole, size_t first, size_t count);

/* clips.c. Takes the workspace's first `count` items into the tensors, of which none is written. */
pel_status pel_loader_convert_clips(pel_batch_work *work, size_t count);

#endif
