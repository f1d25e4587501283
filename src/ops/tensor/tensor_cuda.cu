#include "core/jobs.cuh"
#include "ops/tensor/tensor_math.h"

/* A thread writes RUN pixels of a column; a block first works out what each u8 value becomes. */
enum { WARP = 32, WARPS = 8, THREADS = WARP * WARPS, RUN = 4, COLUMNS = 256, ROWS = WARPS * RUN };
static_assert(THREADS == 256, "a thread for each value of a byte");

template <pel_type TYPE>
PEL_DEVICE void normalize_bytes(const pel_sample_job &job, uint32_t (&of_byte)[4][256]) {
#pragma unroll
    for (int c = 0; c < 4; c++)
        if (c < job.channels)
            of_byte[c][threadIdx.x] = pel_tensor_bits(&job, c, (float)threadIdx.x, TYPE);
    __syncthreads();
}

template <typename Element> struct alignas(4 * sizeof(Element)) four_of { Element values[4]; };

/* The usual sample: three channels, all of them picture, with rows of whole aligned fours. */
template <typename Element> static bool goes_by_fours(const pel_sample_job &job) {
    return job.channels == 3 && job.place.width == job.width && job.place.height == job.height &&
           ((uintptr_t)job.pixels | job.pitch | job.width) % 4 == 0 &&
           ((uintptr_t)job.sample.data | job.sample.pitch) % sizeof(four_of<Element>) == 0;
}

/* A thread takes four neighbouring pixels of several rows, so its loads and stores are wide. */
template <pel_type TYPE, typename Element>
PEL_DEVICE void write_planes(const pel_sample_job &given, uint32_t block) {
    enum { ACROSS = COLUMNS / 4, DOWN = THREADS / ACROSS };
    __shared__ uint32_t of_byte[4][256];
    normalize_bytes<TYPE>(given, of_byte);
    const pel_sample_job job = given; /* in registers, where no store can change it */
    const uint32_t across = PEL_CEIL_DIV(job.width, COLUMNS);
    const int32_t left = block % across * COLUMNS, top = block / across * ROWS;
    const int32_t x = left + threadIdx.x % ACROSS * 4, bottom = min(top + ROWS, job.height);
    if (x >= job.width)
        return;
    const bool mirrors = job.flip_horizontal;
    const uint8_t *column = job.pixels + 3 * (size_t)(mirrors ? job.width - 4 - x : x);
#pragma unroll 2
    for (int32_t y = top + threadIdx.x / ACROSS; y < bottom; y += DOWN) {
        const uint32_t *from =
            (const uint32_t *)(column +
                               pel_tensor_source_index(y, job.height, job.flip_vertical, 0) *
                                   job.pitch);
        const uint32_t words[3] = {from[0], from[1], from[2]};
#pragma unroll
        for (int c = 0; c < 3; c++) {
            const auto byte_of = [&](int pixel) {
                return words[(3 * pixel + c) / 4] >> (3 * pixel + c) % 4 * 8 & 255;
            };
            four_of<Element> four;
#pragma unroll
            for (int i = 0; i < 4; i++)
                four.values[i] = of_byte[c][mirrors ? byte_of(3 - i) : byte_of(i)];
            ((four_of<Element> *)pel_surface_row(&job.sample, (int64_t)c * job.height + y))[x / 4] =
                four;
        }
    }
}

/* A thread takes four neighbouring elements of many rows, so that a warp's stores leave no gaps. */
enum { FOURS_ACROSS = 32, INTERLEAVED_ROWS = 128 };

template <pel_type TYPE, typename Element>
PEL_DEVICE void write_interleaved(const pel_sample_job &given, uint32_t block) {
    __shared__ uint32_t of_byte[4][256];
    normalize_bytes<TYPE>(given, of_byte);
    const pel_sample_job job = given; /* in registers, where no store can change it */
    const uint32_t fours = job.width / 4 * 3, across = PEL_CEIL_DIV(fours, FOURS_ACROSS);
    const uint32_t x = block % across * FOURS_ACROSS + threadIdx.x % FOURS_ACROSS;
    const int32_t top = block / across * INTERLEAVED_ROWS;
    if (x >= fours)
        return;
    uint32_t channels[4], columns[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        channels[i] = (4 * x + i) % 3;
        columns[i] =
            3 * pel_tensor_source_index((4 * x + i) / 3, job.width, job.flip_horizontal, 0) +
            channels[i];
    }
#pragma unroll 4
    for (int32_t y = top + threadIdx.x / FOURS_ACROSS; y < min(top + INTERLEAVED_ROWS, job.height);
         y += THREADS / FOURS_ACROSS) {
        const uint8_t *row =
            job.pixels + pel_tensor_source_index(y, job.height, job.flip_vertical, 0) * job.pitch;
        four_of<Element> four;
#pragma unroll
        for (int i = 0; i < 4; i++)
            four.values[i] = of_byte[channels[i]][__ldg(row + columns[i])];
        ((four_of<Element> *)pel_surface_row(&job.sample, y))[x] = four;
    }
}

template <pel_type TYPE, typename Element, bool FROM_BYTES>
PEL_DEVICE void write_sample(const pel_sample_job &job, uint32_t block) {
    __shared__ uint32_t of_byte[4][256];
    const auto normalized = [&](int c, float value) {
        return pel_tensor_bits(&job, c, value, TYPE);
    };
    if (FROM_BYTES)
        normalize_bytes<TYPE>(job, of_byte);
    const uint32_t across = PEL_CEIL_DIV(job.width, COLUMNS);
    const int32_t left = block % across * COLUMNS, right = min(left + COLUMNS, job.width);
    const int32_t top = block / across * ROWS + threadIdx.x / WARP * RUN;
    const size_t row_step = job.sample.pitch / sizeof(Element);
    const size_t channel_step = job.planar ? row_step * job.height : 1,
                 pixel_step = job.planar ? 1 : job.channels;
    Element *sample = (Element *)job.sample.data;
    for (int32_t x = left + threadIdx.x % WARP; x < right; x += WARP) {
        const uint32_t column =
            pel_tensor_source_index(x, job.width, job.flip_horizontal, job.place.x);
        uint32_t values[RUN][4];
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const uint32_t row =
                pel_tensor_source_index(top + i, job.height, job.flip_vertical, job.place.y);
            const bool inside =
                column < (uint32_t)job.place.width && row < (uint32_t)job.place.height;
            const uint8_t *source = (const uint8_t *)((uintptr_t)job.pixels + row * job.pitch);
#pragma unroll
            for (int c = 0; c < 4; c++) {
                const bool reads = inside && c < job.channels;
                const uint32_t index = column * job.channels + c;
                if (FROM_BYTES)
                    values[i][c] = reads ? source[index] : (uint32_t)job.fill[c];
                else
                    values[i][c] = __float_as_uint(
                        reads ? pel_load_value(source, index, job.source_type) : job.fill[c]);
            }
        }
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            Element *to = sample + (top + i) * row_step + x * pixel_step;
#pragma unroll
            for (int c = 0; c < 4; c++)
                if (top + i < job.height && c < job.channels)
                    to[c * channel_step] = FROM_BYTES
                                               ? of_byte[c][values[i][c]]
                                               : normalized(c, __uint_as_float(values[i][c]));
        }
    }
}

template <auto BODY>
static pel_status add_tiles(pel_jobs *jobs, const pel_sample_job &job, int32_t columns,
                            int32_t tile_columns, int32_t tile_rows) {
    return pel_jobs_add<BODY, THREADS, 0, PEL_COMPILED_ONCE>(
        jobs, job, PEL_CEIL_DIV(columns, tile_columns) * PEL_CEIL_DIV(job.height, tile_rows), 0,
        PEL_RESIZE_DONE);
}

template <pel_type TYPE, typename Element>
static pel_status add(pel_jobs *jobs, const pel_sample_job &job) {
    if constexpr (TYPE != PEL_TYPE_U8)
        if (job.source_type != PEL_TYPE_U8)
            return add_tiles<write_sample<TYPE, Element, false>>(jobs, job, job.width, COLUMNS,
                                                                 ROWS);
    if (!goes_by_fours<Element>(job))
        return add_tiles<write_sample<TYPE, Element, true>>(jobs, job, job.width, COLUMNS, ROWS);
    if (job.planar)
        return add_tiles<write_planes<TYPE, Element>>(jobs, job, job.width, COLUMNS, ROWS);
    return add_tiles<write_interleaved<TYPE, Element>>(jobs, job, job.width / 4 * 3, FOURS_ACROSS,
                                                       INTERLEAVED_ROWS);
}

pel_status pel_sample_launch(pel_jobs *jobs, void *plan) {
    pel_sample_plan *sample = (pel_sample_plan *)plan;
    if (pel_sample_is_linear(sample))
        return pel_linear_sample_launch(jobs, sample);
    PEL_TRY(pel_sample_add_resize(jobs, sample, pel_resize_launch));
    const pel_type type = sample->write.sample.type;
    return (type == PEL_TYPE_F32    ? add<PEL_TYPE_F32, uint32_t>
            : type == PEL_TYPE_F16  ? add<PEL_TYPE_F16, uint16_t>
            : type == PEL_TYPE_BF16 ? add<PEL_TYPE_BF16, uint16_t>
                                    : add<PEL_TYPE_U8, uint8_t>)(jobs, sample->write);
}
