/* Resize on host threads. Each goes down a band of output rows, and keeps the source rows that it
 * has prepared for the vertical pass in a ring. */
#include "ops/resize/rows.h"

enum { LINE = 64 };

/* A thread's memory. */
typedef struct workspace {
    const void **taps;
    void *sums;
    uint8_t *bytes; /* a row as wide as the source */
    uint8_t *ring;
    size_t ring_pitch;
    int32_t ring_rows;
    size_t size;
} workspace;

static size_t padded(size_t size) {
    return PEL_ROUND_UP(size + PEL_SUMS_SLACK, LINE);
}

/* With no memory, only measures. */
static workspace workspace_of(const pel_resize_job *job, uint8_t *memory) {
    const size_t source_values = (size_t)job->x.source * job->channels;
    const size_t values =
        job->vertical_first ? source_values : (size_t)job->x.length * job->channels;
    const size_t sums = padded(job->y.taps * sizeof(void *));
    const size_t bytes =
        sums + padded(PEL_MAX(values, (size_t)job->x.length * job->channels) * sizeof(float));
    const size_t ring = bytes + (job->blend == PEL_BLEND_PILLOW ? padded(source_values) : 0);
    workspace space = {
        .ring_pitch = padded(values * (job->blend == PEL_BLEND_PILLOW ? 1 : sizeof(float))),
        .ring_rows = PEL_MIN(job->y.taps, job->y.source),
    };
    space.size = ring + space.ring_pitch * space.ring_rows;
    if (memory) {
        space.taps = (const void **)memory;
        space.sums = memory + sums;
        space.bytes = memory + bytes;
        space.ring = memory + ring;
    }
    return space;
}

static const uint8_t *source_row(const pel_resize_job *job, int32_t y) {
    return job->source + y * job->source_pitch;
}

static uint8_t *result_row(const pel_resize_job *job, int32_t y) {
    return job->destination + y * job->destination_pitch;
}

PEL_INLINE void map_colors(const uint8_t *from, int32_t pixels, int channels, bool multiplies,
                           uint8_t *to) {
    for (int32_t i = 0; i < pixels * channels; i += channels) {
        const uint8_t alpha = from[i + channels - 1];
        for (int c = 0; c < channels - 1; c++)
            to[i + c] = multiplies ? pel_premultiply_byte(from[i + c], alpha)
                                   : pel_unpremultiply_byte(from[i + c], alpha);
        to[i + channels - 1] = alpha;
    }
}

PEL_VECTORIZED static const uint8_t *premultiply(const pel_resize_job *job, const uint8_t *row,
                                                 uint8_t *result) {
    if (job->channels == 4)
        map_colors(row, job->x.source, 4, true, result);
    else
        map_colors(row, job->x.source, 2, true, result);
    return result;
}

static void resample_to_bytes(const pel_resize_job *job, const uint8_t *row, void *sums,
                              uint8_t *result) {
    pel_resample_row(job, row, sums);
    pel_round_sums(sums, job->x.length * job->channels, result);
}

static void prepare_row(const pel_resize_job *job, const workspace *space, const uint8_t *row,
                        uint8_t *slot) {
    if (job->blend != PEL_BLEND_PILLOW)
        pel_resample_row(job, row, slot);
    else if (job->vertical_first)
        premultiply(job, row, slot);
    else
        resample_to_bytes(job, job->premultiplies ? premultiply(job, row, space->bytes) : row,
                          space->sums, slot);
}

/* Rows before `*prepared` are in the ring, or no longer needed. */
static pel_row_taps gather_taps(const pel_resize_job *job, const workspace *space, int32_t y,
                                int32_t *prepared) {
    const pel_span span = job->y_table[y];
    const bool as_they_are = job->vertical_first && !job->premultiplies;
    for (int32_t k = 0; k < span.count; k++) {
        const int32_t row = PEL_CLAMP(span.first + k, 0, job->y.source - 1);
        uint8_t *slot = space->ring + row % space->ring_rows * space->ring_pitch;
        space->taps[k] = as_they_are ? source_row(job, row) : slot;
        if (!as_they_are && row >= *prepared) {
            prepare_row(job, space, source_row(job, row), slot);
            *prepared = row + 1;
        }
    }
    return (pel_row_taps){space->taps, pel_axis_weights(&job->y, job->y_table, y), span.count,
                          (job->vertical_first ? job->x.source : job->x.length) * job->channels};
}

__attribute__((nonnull)) static void blend_band(const pel_resize_job *job, int32_t first,
                                                int32_t end, uint8_t *memory) {
    const workspace space = workspace_of(job, memory);
    int32_t prepared = 0;
    for (int32_t y = first; y < end; y++) {
        const pel_row_taps taps = gather_taps(job, &space, y, &prepared);
        uint8_t *result = result_row(job, y);
        pel_blend_rows(job, taps, y, space.sums, job->vertical_first ? space.bytes : result);
        if (job->vertical_first)
            resample_to_bytes(job, space.bytes, space.sums, result);
        if (job->premultiplies)
            map_colors(result, job->x.length, job->channels, false, result);
    }
}

static void copy_band(const pel_resize_job *job, int32_t first, int32_t end) {
    const size_t row_size = job->x.length * pel_type_size(job->type) * job->channels;
    for (int32_t y = first; y < end; y++) {
        const int32_t row = job->y_table[y].first;
        if (y > first && row == job->y_table[y - 1].first)
            memcpy(result_row(job, y), result_row(job, y - 1), row_size);
        else
            pel_resample_row_nearest(job, source_row(job, row), result_row(job, y));
    }
}

static void halve_band(const pel_resize_job *job, int32_t first, int32_t end) {
    for (int32_t y = first; y < end; y++) {
        const uint8_t *upper =
            source_row(job, 2 * (job->y.offset + y)) + 2 * job->x.offset * job->channels;
        pel_halve_rows(job, upper, upper + job->source_pitch, result_row(job, y));
    }
}

static void run_band(const void *context, int32_t first, int32_t end, void *memory) {
    const pel_resize_job *job = context;
    if (job->blend == PEL_BLEND_NONE)
        copy_band(job, first, end);
    else if (job->blend == PEL_BLEND_LINEAR && job->halves)
        halve_band(job, first, end);
    else
        blend_band(job, first, end, memory);
}

pel_status pel_resize_cpu(pel_jobs *jobs, void *plan) {
    pel_resize_job *job = plan;
    PEL_TRY(pel_axis_get_table(jobs, &job->x, &job->x_table));
    PEL_TRY(pel_axis_get_table(jobs, &job->y, &job->y_table));
    const size_t values =
        ((size_t)job->x.source * job->y.source + (size_t)job->x.length * job->y.length) *
        job->channels;
    /* Several bands to a thread even out the load, while they repeat few of each other's rows. */
    const int32_t threads = pel_jobs_queue(jobs)->threads;
    const pel_rows_work work = {
        .function = run_band,
        .rows = job->y.length,
        .row_cost = values / job->y.length,
        .scratch_size = workspace_of(job, NULL).size,
        .most_bands = threads * PEL_MAX(job->y.source / 16 / job->y.taps / threads, 1),
        .stage = PEL_RESIZE_FIRST_PASS};
    return pel_jobs_add_rows(jobs, work, job, sizeof *job);
}
