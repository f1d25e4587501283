/* A thread for each block: decodes its coefficients from the place that indexing found, and turns
 * them into samples. The coefficients never cross device memory. */
#include "codecs/jpeg/decode/block.cuh"
#include "codecs/jpeg/decode/idct.cuh"

PEL_DEVICE void load_block(const uint4 *coefficients, int16_t *own) {
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const uint4 eight = __ldg(coefficients + i);
        const uint32_t pairs[4] = {eight.x, eight.y, eight.z, eight.w};
#pragma unroll
        for (int k = 0; k < 8; k++)
            own[(8 * i + k) * PEL_IDCT_THREADS] = (int16_t)(pairs[k / 2] >> k % 2 * 16);
    }
}

PEL_DEVICE void write_samples(const int16_t *own, const int *quantization, int size, uint8_t *out,
                              size_t pitch) {
    if (size == 1) {
        /* libjpeg-turbo has only C code for this size, which keeps ten bits before it clamps. */
        const int level = (int)((uint32_t)(own[0] * quantization[0] + 4) << 19) >> 22;
        *out = (uint8_t)pack_clamped(level + 128, 0, 0, 0);
        return;
    }
    const uint8_t zigzag[64] = PEL_ZIGZAG_ORDER;
    int block[64];
#pragma unroll
    for (int k = 0; k < 64; k++)
        block[zigzag[k]] = own[k * PEL_IDCT_THREADS] * quantization[k];
    if (size == 8)
        inverse_dct<8>(block, out, pitch);
    else if (size == 4)
        inverse_dct<4>(block, out, pitch);
    else
        inverse_dct<2>(block, out, pitch);
}

static __global__ __launch_bounds__(PEL_IDCT_THREADS, 6) void decode_blocks(uint8_t *arena,
                                                                            pel_job_list list) {
    __shared__ pel_idct_job job;
    __shared__ __align__(16) int16_t coefficients[64 * PEL_IDCT_THREADS];
    __shared__ __align__(16) uint32_t steps[PEL_LOOKUP_SIZE];
    __shared__ __align__(16) int quantization[64];
    const uint32_t number =
        load_job<PEL_IDCT_THREADS>(arena, list, &job) * PEL_IDCT_THREADS + threadIdx.x;
    const bool from_scan = job.coefficient_columns == 0;
    const pel_huffman_lookup *lookup = in_arena<pel_huffman_lookup>(arena, job.scan.lookups) +
                                       pel_field_at(job.scan.ac_lookups, job.order.first_in_mcu);
    if (from_scan && job.scan.band.last > 0)
        copy_together<PEL_IDCT_THREADS, sizeof steps, uint4>(steps, lookup->steps);
#pragma unroll
    for (int i = 0; i < 8; i++)
        ((uint4 *)coefficients)[i * PEL_IDCT_THREADS + threadIdx.x] = make_uint4(0, 0, 0, 0);
    if (threadIdx.x < 64)
        quantization[threadIdx.x] = (int16_t)job.quantization[threadIdx.x];
    __syncthreads();

    const uint32_t row = number / job.blocks.width, column = number % job.blocks.width;
    if (row >= (uint32_t)job.blocks.height)
        return;
    const uint32_t x = job.blocks.x + column, y = job.blocks.y + row;
    int16_t *own = own_coefficients(coefficients);
    if (x < (uint32_t)job.real_columns) {
        if (from_scan)
            decode_block(arena, job, x, y, steps, lookup->table, own);
        else
            load_block(in_arena<uint4>(arena, job.coefficients) +
                           8 * ((size_t)y * job.coefficient_columns + x),
                       own);
        for (uint32_t i = 0; i < job.later_scan_count; i++) {
            const pel_later_scan scan = in_arena<pel_later_scan>(arena, job.later_scans)[i];
            if (job.block_size > 1 || scan.band.last == 0)
                apply_later_scan(arena, scan, x, y, own);
        }
    }
    const size_t size = job.block_size, pitch = size * job.blocks.width;
    write_samples(own, quantization, job.block_size,
                  arena + job.samples + size * (row * pitch + column), pitch);
}

pel_status pel_launch_idcts(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs) {
    return pel_launch(queue, decode_blocks, jobs->idcts.blocks, PEL_IDCT_THREADS, 0, arena,
                      jobs->idcts);
}
