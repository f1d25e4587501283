/* The warps of a row share it out in pieces. They write vectors that are aligned in the
 * destination, and shift the source's bytes to fit. */
#include "ops/pixel/move.h"
#include "ops/runs.cuh"

enum { IN_FLIGHT = 4, PIECE_VECTORS = 32 * IN_FLIGHT };

/* This warp's place among those of its row. */
struct share {
    uint32_t index, count;
};

/* Bytes before the first aligned vector, and whole vectors. */
struct stretch {
    uint32_t head, vectors;
    int64_t edge; /* this thread's byte outside the vectors, or -1 */
};

PEL_DEVICE stretch measure(const uint8_t *out, int64_t size, share warp) {
    const uint32_t head = (uint32_t)PEL_MIN((int64_t)(-(uintptr_t)out & 15), size);
    const uint32_t vectors = (uint32_t)((size - head) >> 4), lane = pel_lane();
    const int64_t edge = lane < head ? lane : lane + 16 * (int64_t)vectors;
    return {head, vectors, warp.index == 0 && edge < size ? edge : -1};
}

PEL_DEVICE void copy_bytes(const uint8_t *in, uint8_t *out, int64_t size, share warp) {
    const stretch part = measure(out, size, warp);
    const uint8_t edge = part.edge >= 0 ? in[part.edge] : 0;
    const uint32_t first = warp.index * PIECE_VECTORS + pel_lane();
    const uint8_t *source = in + part.head + 16 * (int64_t)first;
    pel_run<16> runs[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
        pel_fetch_bytes(runs[i], source + 512 * i, 0, first + 32 * i < part.vectors ? 16 : 0);
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
        pel_align_run(runs[i]);
        if (first + 32 * i < part.vectors)
            ((uint4 *)(out + part.head) + first)[32 * i] = pel_pack_vector(runs[i].words);
    }
    if (part.edge >= 0)
        out[part.edge] = edge;
}

/* The 16 bytes of the constant that start `offset` bytes into a run of it. */
PEL_DEVICE uint4 constant_at(const pel_padding &plan, uint32_t offset) {
    pel_run<16> run;
#pragma unroll
    for (int i = 0; i < 8; i++)
        run.words[i] = plan.fill[i];
    run.offset = (int)(offset % (uint32_t)plan.pixel_size);
    pel_align_run(run);
    return pel_pack_vector(run.words);
}

PEL_DEVICE void fill_pixels(const pel_padding &plan, uint8_t *row, int32_t begin, int32_t end,
                            share warp) {
    const int64_t size = (int64_t)(end - begin) * plan.pixel_size;
    if (size <= 512 * (int64_t)warp.index)
        return;
    uint8_t *out = row + (int64_t)begin * plan.pixel_size;
    const stretch part = measure(out, size, warp);
    for (uint32_t i = 32 * warp.index + pel_lane(); i < part.vectors; i += 32 * warp.count)
        ((uint4 *)(out + part.head))[i] = constant_at(plan, part.head + 16 * i);
    if (part.edge >= 0)
        out[part.edge] = (uint8_t)constant_at(plan, (uint32_t)part.edge).x;
}

PEL_DEVICE void pad_piece(const pel_padding &plan, const pel_segments &pieces, uint32_t index) {
    const uint32_t y = index / pieces.per_row;
    const share warp = {index - y * pieces.per_row, pieces.per_row};
    const uint8_t *in = pel_padded_row(&plan, (int32_t)y);
    uint8_t *out = pel_surface_row(&plan.destination, y);
    const int64_t size = plan.pixel_size;
    const int32_t width = plan.destination.width, copied = plan.end - plan.begin;
    if (in)
        copy_bytes(in + (plan.begin - plan.left) * size, out + plan.begin * size, copied * size,
                   warp);
    if (plan.mode == PEL_BORDER_CONSTANT) {
        fill_pixels(plan, out, 0, in ? plan.begin : width, warp);
        /* Counted from the other end, so that the first warp does not get both sides. */
        fill_pixels(plan, out, in ? plan.end : width, width,
                    {warp.count - 1 - warp.index, warp.count});
        return;
    }
    for (int32_t i = 32 * warp.index + pel_lane(); i < width - copied; i += 32 * warp.count)
        pel_pad_pixel(&plan, in, out, i < plan.begin ? i : i + copied);
}

static pel_status add_padding(pel_jobs *jobs, const pel_padding &plan) {
    const int32_t copied = plan.end - plan.begin, added = plan.destination.width - copied;
    const int64_t size = (int64_t)PEL_MAX(copied, added) * plan.pixel_size;
    return pel_add_runs<pad_piece>(
        jobs, plan, pel_cut_rows(size, plan.destination.height, 16 * IN_FLIGHT, false), 0);
}

pel_status pel_move_launch(pel_jobs *jobs, void *plan) {
    const pel_move *move = (const pel_move *)plan;
    if (move->kind == PEL_MOVE_PAD)
        return add_padding(jobs, move->padding);
    return move->kind == PEL_MOVE_TURN ? pel_turn_launch(jobs, &move->turn)
                                       : pel_weave_launch(jobs, &move->weave);
}
