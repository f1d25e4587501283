/* How an encoder on the GPU runs a batch. The batch is cut into parts, and three are under way:
 * while the GPU codes one, the one before crosses the bus, and the host's threads copy the one
 * before that into its files. */
#ifndef PEL_CODECS_PARTS_H
#define PEL_CODECS_PARTS_H

#include "codecs/encode_request.h"
#include "core/queue.h"

PEL_BEGIN_DECLS

enum { PEL_MAX_PART_IMAGES = 1024, PEL_PARTS_UNDER_WAY = 3 };

/* What the GPU writes of a file, which is all that follows its header: where in the part's output
 * it lies. Bodies are in the order of their images. */
typedef struct pel_body {
    uint64_t offset, size;
} pel_body;

typedef struct pel_part {
    const pel_encode_request *batch;
    pel_queue *queue; /* lends its threads */
    pel_queue *lane;  /* does the GPU's work, and no other meanwhile */
    void *state;      /* the encoder's own */
    size_t count;
    size_t items[PEL_MAX_PART_IMAGES]; /* indices into the batch */

    /* Of the files that have their header. */
    size_t place_count;
    pel_file_place places[PEL_MAX_PART_IMAGES];
    pel_body place_bodies[PEL_MAX_PART_IMAGES];

    pel_body *bodies; /* in `host`, for the kernels to fill */
    pel_block *device, *output, *staging;
    pel_block *host; /* kept for the next part, which comes before the pool would lend it again */
    size_t host_size;
} pel_part;

typedef struct pel_encode_cost {
    size_t work;   /* in the encoder's own unit */
    size_t memory; /* on the device, for the pixels that compress worst */
    bool apart;    /* shares a part only with other such images */
} pel_encode_cost;

typedef struct pel_part_encoder {
    /* A part is large enough to fill the GPU, and small enough that the steps overlap. */
    size_t least_work, most_work;
    pel_encode_cost (*cost)(const pel_image *image, const pel_encode_options *options);
    /* Takes the part's host and device memory, and queues all work up to the bodies' sizes. */
    pel_status (*code)(pel_part *part);
    /* Queues the work that writes the bodies, which take `size` bytes. */
    pel_status (*write)(const pel_part *part, uint8_t *output, size_t size);
    /* Gives the empty file of the part's image `index` its header, and `room` after it. */
    pel_status (*begin_file)(const pel_part *part, size_t index, size_t room, pel_buffer *file);
    /* Optional: encodes an image in host memory, if its part finds too little on the GPU. */
    pel_status (*encode_on_host)(pel_queue *queue, const pel_image *image, pel_buffer *file);
} pel_part_encoder;

/* `states` holds one state of `state_size` bytes for each part that is under way. */
void pel_encode_in_parts(pel_queue *queue, const pel_encode_request *batch,
                         const pel_part_encoder *encoder, void *states, size_t state_size);

/* Makes `host` pinned memory of `size` bytes, which `bodies` follows. */
pel_status pel_part_reserve_host(pel_part *part, size_t size);

static inline const pel_image *pel_part_image(const pel_part *part, size_t index) {
    return &part->batch->images[part->items[index]];
}

/* Appends an array to a layout of `*size` bytes, and gives its offset, a multiple of 16. */
static inline size_t pel_append_array(size_t *size, size_t count, size_t item_size) {
    const size_t offset = *size;
    *size += PEL_ROUND_UP(count * item_size, 16);
    return offset;
}

static inline void *pel_block_at(const pel_block *block, size_t offset) {
    return (uint8_t *)block->data + offset;
}

PEL_END_DECLS
#endif
