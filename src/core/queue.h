/* The inside of a queue, and the services that it gives to operations and codecs. */
#ifndef PEL_CORE_QUEUE_H
#define PEL_CORE_QUEUE_H

#include "core/pool.h"

PEL_BEGIN_DECLS

/* Side lanes come after the others. They serve work that runs beside that of the others, and whose
 * chains of kernels are so long that more of them must overlap. */
enum { PEL_LANES = 4, PEL_SIDE_LANES = 7, PEL_ALL_LANES = PEL_LANES + PEL_SIDE_LANES };

/* State that a module keeps with a queue between calls. */
typedef enum pel_attachment_slot {
    PEL_ATTACHMENT_JPEG_DECODER,
    PEL_ATTACHMENT_JPEG_ENCODER,
    PEL_ATTACHMENT_ENCODER_PARTS,
    PEL_ATTACHMENT_JOBS,
    PEL_ATTACHMENT_TABLES,
    PEL_ATTACHMENT_COUNT,
} pel_attachment_slot;

typedef struct pel_attachment {
    void *state;
    void (*destroy)(void *state); /* called after the queue's work is done, on destroy and trim */
} pel_attachment;

struct pel_queue {
    bool on_gpu;
    pel_gpu gpu;
    void *stream;
    bool owns_stream;
    void *idle; /* the event that pel_queue_wait() records */
    int threads;
    struct pel_workers *workers;
    size_t batch_memory;
    unsigned fork_generation;
    pel_pool *pools[PEL_MEMORY_DEVICE + 1]; /* by pel_memory */
    pel_queue *lanes[PEL_ALL_LANES];
    pel_queue *parent; /* of a lane */
    pel_attachment attachments[PEL_ATTACHMENT_COUNT];
    bool (*interrupt_wanted)(void *context);
    void *interrupt_context;
};

/* Every public call starts here: refuses NULL, and a queue inherited through fork(). */
pel_status pel_queue_check(const pel_queue *queue);

/* A further stream of a GPU queue, with pools of its own, for work that overlaps. The queue owns
 * it. Order it with pel_queue_after_stream(), and make the queue follow it before the call returns.
 */
pel_status pel_queue_lane(pel_queue *queue, int index, pel_queue **lane);

/* PEL_MEMORY_DEFAULT and, on the CPU back end, PEL_MEMORY_PINNED become what the queue has. */
pel_memory pel_queue_resolve_memory(const pel_queue *queue, pel_memory memory);

/* Uninitialised pooled memory. Release it as soon as the work that uses it is queued: device and
 * pinned memory is reused only in the stream's order. Releasing NULL does nothing. */
pel_status pel_scratch_acquire(pel_queue *queue, pel_memory memory, size_t size, pel_block **block);
void pel_scratch_release(pel_block **block);

/* Scratch where the queue computes, holding a copy of `data`, which is not needed on return. */
pel_status pel_scratch_upload(pel_queue *queue, const void *data, size_t size, pel_block **block);

/* A constant table where the queue computes. `build` writes its `size` bytes on the host, and runs
 * again only when the queue has lately seen no call with the same `build` and key bytes (at most
 * PEL_TABLE_KEY_SIZE; mind struct padding). The table stays valid for the next PEL_TABLES - 1
 * requests, and for all work queued until then. */
enum { PEL_TABLES = 64, PEL_TABLE_KEY_SIZE = 96 };
typedef void (*pel_table_builder)(const void *key, void *table);
pel_status pel_queue_table(pel_queue *queue, pel_table_builder build, const void *key,
                           size_t key_size, size_t size, const void **table);

/* Queues a copy of contiguous bytes on a GPU queue's stream. */
pel_status pel_queue_copy_bytes(const pel_queue *queue, const void *source, void *destination,
                                size_t size);

/* Runs task(context, index, worker) for each index below `count` on the queue's threads, and
 * returns when all are done. `worker` is below queue->threads, for indexing scratch; 0 is the
 * calling thread, and no other may use the queue. Loops do not nest, and pel_fail() in a task sets
 * that worker's message only. Every task runs, so one that takes long starts with
 * pel_queue_check_interrupt(). */
typedef void (*pel_task)(void *context, size_t index, int worker);
void pel_parallel_for(pel_queue *queue, size_t count, pel_task task, void *context);

/* The same, but the calling thread first does own_work(context), if that is not NULL, while the
 * others start. That may call anything but these loops. */
void pel_parallel_beside(pel_queue *queue, size_t count, pel_task task, void (*own_work)(void *),
                         void *context);

/* Starts a loop that the other threads work on whenever they have no task of the loops above, which
 * the caller may run meanwhile. One at a time: the second call joins in, and waits for its end. */
void pel_background_start(pel_queue *queue, size_t count, pel_task task, void *context);
void pel_background_finish(pel_queue *queue);

/* A parallel loop over bands of rows, as many as `row_cost` (about the bytes touched for a row)
 * repays. */
typedef void (*pel_band_task)(void *context, int32_t first_row, int32_t end_row, int worker);
void pel_parallel_rows(pel_queue *queue, int32_t rows, size_t row_cost, pel_band_task task,
                       void *context);

PEL_END_DECLS
#endif
