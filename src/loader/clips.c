/* Takes clips into a batch's tensors. Each of the team's threads has a queue of its own, on which
 * it takes one clip at a time from its file through the recipes, so that only that many clips are
 * ever in memory at their full size. */
#include "core/result.h"
#include "loader/loader.h"
#include "recipe/random.h"
#include "recipe/recipe.h"

#include <pthread.h>
#include <string.h>

/* No view has this number, so a clip's start is independent of the recipes' draws. */
#define FOR_START UINT64_MAX

typedef struct clip_batch {
    const pel_batch_work *work;
    pthread_mutex_t lock; /* for the workspace's queue */
} clip_batch;

/* The recipes stay whole, since their first step does nothing to a frame that has its size. */
static void offer_resize(const pel_loader_plan *plan, pel_clip_request *request) {
    const pel_resize_options *first = pel_find_first_resize(plan->views->recipe);
    for (size_t view = 1; first && view < plan->view_count; view++) {
        const pel_resize_options *other = pel_find_first_resize(plan->views[view].recipe);
        if (!other || other->width != first->width || other->height != first->height)
            return;
    }
    request->width = first ? first->width : 0;
    request->height = first ? first->height : 0;
}

/* All the frames have the sample's number, and so its draws. */
static pel_status run_recipes(const pel_batch_work *work, pel_clip_thread *thread, size_t number,
                              const int32_t full_size[2]) {
    const pel_loader_plan *plan = work->plan;
    pel_batch_sample *sample = &work->space->items[number].sample;
    pel_image *borrowed = thread->frames + plan->frames;
    uint64_t *numbers = (uint64_t *)(borrowed + plan->frames);
    sample->width = full_size[0] ? full_size[0] : thread->frames->width;
    sample->height = full_size[1] ? full_size[1] : thread->frames->height;
    for (size_t i = 0; i < plan->frames; i++) {
        numbers[i] = sample->number;
        if (!thread->frames[i].data)
            return pel_fail(PEL_ERROR_DATA, "frame %zu of its clip is missing", i);
    }
    for (size_t view = 0; view < plan->view_count; view++) {
        const pel_recipe_run_options options = pel_loader_run_options(plan, numbers, view);
        pel_tensor part =
            pel_tensor_part(work->output->tensors[view], number * plan->frames, plan->frames);
        pel_image *images = pel_images_for_view(plan, view, thread->frames, plan->frames, borrowed);
        PEL_TRY(pel_recipe_to_tensor(thread->queue, plan->views[view].recipe, images, plan->frames,
                                     &part, NULL, &options));
    }
    return PEL_OK;
}

/* The batch follows what the thread has queued, even if that ended in an error. */
static pel_status fill_tensors(clip_batch *batch, pel_clip_thread *thread, size_t number,
                               const int32_t full_size[2]) {
    pel_loader_workspace *space = batch->work->space;
    PEL_TRY(pel_queue_after_event(thread->queue, space->tensor_ready));
    const pel_status status = run_recipes(batch->work, thread, number, full_size);
    pthread_mutex_lock(&batch->lock);
    const pel_status ordered =
        pel_queue_after_stream(space->queue, pel_queue_stream(thread->queue));
    pthread_mutex_unlock(&batch->lock);
    return ordered < 0 ? ordered : status;
}

static void convert_clip(void *context, size_t number, pel_clip_thread *thread) {
    clip_batch *batch = context;
    const pel_batch_work *work = batch->work;
    const pel_loader_plan *plan = work->plan;
    pel_loader_workspace *space = work->space;
    const pel_location *location = space->items[number].files[PEL_PICTURE].location;
    pel_result *result = &work->results[number];
    if (result->status < 0)
        return;
    const uint64_t draws = pel_random_start(plan->options.seed, plan->sampler.epoch,
                                            space->items[number].sample.number);
    pel_clip_request request = {
        .file = {location->member ? NULL : location->path, location->contents},
        .queue = thread->queue,
        .options = &plan->options.decode,
        .random = pel_random_start(draws, FOR_START, 0),
        .thread = thread->number,
        .full_size = (int32_t[2]){0}};
    offer_resize(plan, &request);
    pel_status status = pel_queue_check_interrupt(thread->queue);
    if (status == PEL_OK && location->member)
        status = pel_location_read(location, NULL, SIZE_MAX, &thread->file, &request.file.contents);
    if (status < 0) {
        pel_result_set(result, status, PEL_ROUTE_NONE);
        return;
    }
    const pel_clip_decoder *decoder = plan->clips->decoder;
    pel_result own;
    pel_result_set(&own,
                   decoder->decode(decoder->context, &request, thread->frames,
                                   work->output->frame_indices + number * plan->frames),
                   PEL_ROUTE_NONE);
    if (own.status >= 0 && (status = fill_tensors(batch, thread, number, request.full_size)) < 0)
        pel_result_set(&own, status, PEL_ROUTE_NONE);
    for (size_t i = 0; i < plan->frames; i++)
        pel_image_free(&thread->frames[i]);
    if (!request.file.path ||
        strncmp(own.message, request.file.path, strlen(request.file.path)) != 0)
        pel_location_blame(location, space->indices[number], &own);
    if (own.status < 0 || result->status == PEL_OK)
        *result = own;
}

static pel_image clip_as_image(const pel_loader_plan *plan, pel_tensor tensor, size_t number) {
    const pel_tensor part = pel_tensor_part(tensor, number * plan->frames, plan->frames);
    return (pel_image){.data = part.data,
                       .width = part.width,
                       .height = part.count * part.channels * part.height,
                       .pitch = (size_t)part.width * pel_type_size(part.type),
                       .type = part.type,
                       .layout = PEL_LAYOUT_GRAY,
                       .memory = part.memory,
                       .device = part.device};
}

/* Moves the clip up over the places of the bad ones before it. */
static pel_status keep_clip(pel_batch_work *work, size_t number) {
    const pel_loader_plan *plan = work->plan;
    pel_loader_output *output = work->output;
    const size_t place = work->written++;
    for (size_t view = 0; view < plan->view_count && place != number; view++) {
        const pel_image from = clip_as_image(plan, output->tensors[view], number);
        pel_image to = clip_as_image(plan, output->tensors[view], place);
        PEL_TRY(pel_copy(work->space->queue, &from, &to));
    }
    output->indices[place] = work->space->indices[number];
    output->samples[place] = work->space->items[number].sample;
    output->samples[place].frame_indices =
        memmove(output->frame_indices + place * plan->frames,
                output->frame_indices + number * plan->frames, plan->frames * sizeof(int64_t));
    return PEL_OK;
}

pel_status pel_loader_convert_clips(pel_batch_work *work, size_t count) {
    clip_batch batch = {work, PTHREAD_MUTEX_INITIALIZER};
    pel_clip_team_run(work->plan->clip_team, work->batch, count, convert_clip, &batch);
    for (size_t i = 0; i < count; i++) {
        PEL_TRY(pel_loader_fail_unless_skipped(work->plan, &work->results[i]));
        if (work->results[i].status >= 0)
            PEL_TRY(keep_clip(work, i));
    }
    return PEL_OK;
}
