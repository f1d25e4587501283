#include "ops/pixel/move.h"
#include "ops/spans.h"

#include <string.h>

/* Source rows that a transposition reads from at a time: their cache lines serve many columns. */
enum { TILE = 32 };

static void fill_pixels(const pel_padding *plan, uint8_t *out, int32_t count) {
    const size_t size = (size_t)count * (size_t)plan->pixel_size;
    size_t done = PEL_MIN(size, (size_t)plan->pixel_size);
    memcpy(out, plan->fill, done);
    for (; done < size; done *= 2)
        memcpy(out + done, out, PEL_MIN(done, size - done));
}

static void pad_rows(const void *context, int32_t first_row, int32_t end_row, void *scratch) {
    (void)scratch;
    const pel_padding *plan = context;
    const int64_t size = plan->pixel_size;
    const int32_t begin = plan->begin, end = plan->end, width = plan->destination.width;
    for (int32_t y = first_row; y < end_row; y++) {
        const uint8_t *in = pel_padded_row(plan, y);
        uint8_t *out = pel_surface_row(&plan->destination, y);
        if (!in) {
            fill_pixels(plan, out, width);
            continue;
        }
        memcpy(out + begin * size, in + (begin - plan->left) * size,
               (size_t)((end - begin) * size));
        if (plan->mode == PEL_BORDER_CONSTANT) {
            fill_pixels(plan, out, begin);
            fill_pixels(plan, out + end * size, width - end);
            continue;
        }
        for (int32_t x = 0; x < begin; x++)
            pel_pad_pixel(plan, in, out, x);
        for (int32_t x = end; x < width; x++)
            pel_pad_pixel(plan, in, out, x);
    }
}

/* Packs `count` pixels that lie `step` bytes apart. */
PEL_INLINE void collect(const uint8_t *restrict in, int64_t step, uint8_t *restrict out,
                        int64_t count, int size) {
    /* Between the ends, three channels move as four, which is one access. */
    const int moved = size % 3 ? size : size / 3 * 4;
    memcpy(out, in, (size_t)size);
    for (int64_t i = 1; i < count - 1; i++)
        memcpy(out + i * size, in + i * step, (size_t)moved);
    memcpy(out + (count - 1) * size, in + (count - 1) * step, (size_t)size);
}

PEL_INLINE void turn_band(const pel_turn *plan, int32_t first_row, int32_t end_row, int size) {
    const int64_t width = plan->destination.width;
    if (!plan->transposes) {
        for (int32_t y = first_row; y < end_row; y++)
            collect(pel_surface_row(&plan->source, y) + (width - 1) * size, -size,
                    pel_surface_row(&plan->destination, y), width, size);
        return;
    }
    /* Through a copy of the tile: at a pitch that is a power of two, its rows would evict each
     * other. */
    uint8_t tile[TILE * TILE * 16];
    const int rows = end_row - first_row;
    for (int64_t x = 0; x < width; x += TILE) {
        const int64_t count = PEL_MIN(width - x, TILE);
        for (int64_t i = 0; i < count; i++)
            memcpy(tile + i * TILE * size,
                   pel_surface_row(&plan->source, x + i) + (int64_t)first_row * size,
                   (size_t)rows * (size_t)size);
        for (int i = 0; i < rows; i++)
            collect(tile + i * size, TILE * size,
                    pel_surface_row(&plan->destination, first_row + i) + x * size, count, size);
    }
}

/* The bands are counted in tiles. */
PEL_VECTORIZED static void turn_bands(const void *context, int32_t first, int32_t end,
                                      void *scratch) {
    (void)scratch;
    const pel_turn plan = *(const pel_turn *)context;
    const size_t pixel_size = pel_surface_pixel_size(&plan.source);
    for (int32_t y = first * TILE; y < end * TILE; y += TILE) {
#define TURN(size) turn_band(&plan, y, PEL_MIN(y + TILE, plan.destination.height), size)
        PEL_FOR_PIXEL_SIZE(pixel_size, TURN);
    }
}

PEL_INLINE void weave_row(const pel_weave *plan, int32_t y, size_t size, int channels) {
    const size_t width = (size_t)plan->whole.width;
    uint8_t *whole = pel_surface_row(&plan->whole, y), *planes[4];
    for (int c = 0; c < channels; c++)
        planes[c] = pel_surface_row(&plan->planes[c], y);
    if (plan->splits) {
        PEL_IN_PLACE_LOOP
        for (size_t x = 0; x < width; x++)
            for (int c = 0; c < channels; c++)
                memcpy(planes[c] + x * size, whole + (x * channels + c) * size, size);
    } else {
        PEL_IN_PLACE_LOOP
        for (size_t x = 0; x < width; x++)
            for (int c = 0; c < channels; c++)
                memcpy(whole + (x * channels + c) * size, planes[c] + x * size, size);
    }
}

PEL_INLINE void weave_elements(const pel_weave *plan, int32_t y, size_t size) {
    if (plan->channels == 2)
        weave_row(plan, y, size, 2);
    else if (plan->channels == 3)
        weave_row(plan, y, size, 3);
    else
        weave_row(plan, y, size, 4);
}

PEL_VECTORIZED static void weave_rows(const void *context, int32_t first_row, int32_t end_row,
                                      void *scratch) {
    (void)scratch;
    const pel_weave *plan = context;
    const size_t size = pel_type_size(plan->whole.type);
    for (int32_t y = first_row; y < end_row; y++)
        if (size == 1)
            weave_elements(plan, y, 1);
        else if (size == 2)
            weave_elements(plan, y, 2);
        else
            weave_elements(plan, y, 4);
}

pel_status pel_move_cpu(pel_jobs *jobs, void *plan) {
    const pel_move *move = plan;
    const pel_surface *whole = move->kind == PEL_MOVE_PAD    ? &move->padding.destination
                               : move->kind == PEL_MOVE_TURN ? &move->turn.destination
                                                             : &move->weave.whole;
    pel_rows_work work = {.rows = whole->height, .row_cost = 2 * pel_surface_row_size(whole)};
    if (move->kind == PEL_MOVE_PAD) {
        work.function = pad_rows;
        return pel_jobs_add_rows(jobs, work, &move->padding, sizeof move->padding);
    }
    if (move->kind == PEL_MOVE_WEAVE) {
        work.function = weave_rows;
        return pel_jobs_add_rows(jobs, work, &move->weave, sizeof move->weave);
    }
    work.function = turn_bands;
    work.rows = PEL_CEIL_DIV(work.rows, TILE);
    work.row_cost *= 2 * TILE;
    return pel_jobs_add_rows(jobs, work, &move->turn, sizeof move->turn);
}
