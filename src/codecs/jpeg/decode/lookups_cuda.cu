/* Turns Huffman tables into the lookups that huffman.cuh describes. */
#include "codecs/jpeg/decode/huffman.cuh"

enum { TABLE_THREADS = 512 };

static __device__ uint32_t widest_stride(const uint16_t *symbols, uint32_t window) {
    const uint32_t single = single_stride(symbols[lookup_index(window)], false);
    uint32_t bits = single & 255, advance = single >> 8 & 255;
    while (bits < HEAD_BITS && advance < STRIDE_ENDS_BLOCK) {
        const uint32_t next = symbols[lookup_index(window << bits)];
        if (!next || bits + code_bits(next) > HEAD_BITS || advance + advance_of(next) % 64 >= 64)
            break;
        bits += code_bits(next) + value_bits(next);
        advance += stride_advance(next);
    }
    return (single & 0xffff0000) | advance << 8 | bits;
}

static __device__ uint32_t window_of_index(uint32_t index) {
    return index < TAIL_INDEX ? index << (32 - HEAD_BITS) : (index - TAIL_INDEX + TAIL_START) << 16;
}

static __global__ __launch_bounds__(TABLE_THREADS) void build_lookups(uint8_t *arena, size_t jobs) {
    __shared__ pel_table_job job;
    __shared__ uint16_t symbols[PEL_LOOKUP_SIZE];
    const pel_table_job *given = in_arena<pel_table_job>(arena, jobs) + blockIdx.x;
    copy_together<TABLE_THREADS, sizeof job>(&job, given);
    __syncthreads();
    pel_huffman_lookup *lookup = in_arena<pel_huffman_lookup>(arena, job.lookup);
    copy_together<TABLE_THREADS, sizeof job.table>(lookup->table, given->table);
    for (uint32_t i = threadIdx.x; i < PEL_LOOKUP_SIZE; i += TABLE_THREADS) {
        const uint32_t symbol = search_symbol(job.table, window_of_index(i), job.use);
        /* Valid codes come first, so what starts like an invalid one is invalid. */
        const bool decided = i >= TAIL_INDEX || code_bits(symbol) <= HEAD_BITS ||
                             code_bits(symbol) == INVALID_CODE_BITS;
        symbols[i] = decided ? symbol : 0;
        if (job.use == PEL_TABLE_AC)
            lookup->steps[i] = ac_step(symbols[i]);
        else if (job.use == PEL_TABLE_BAND)
            lookup->symbols[i] = symbols[i];
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < PEL_LOOKUP_SIZE; i += TABLE_THREADS)
        lookup->strides[i] = !symbols[i] || job.use == PEL_TABLE_BAND ? symbols[i]
                             : job.use == PEL_TABLE_AC ? widest_stride(symbols, window_of_index(i))
                                                       : single_stride(symbols[i], true);
}

pel_status pel_launch_lookups(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs) {
    return pel_launch(queue, build_lookups, jobs->tables.count, TABLE_THREADS, 0, arena,
                      jobs->tables.jobs);
}
