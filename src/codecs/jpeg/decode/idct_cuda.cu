/* A thread for each block: decodes its coefficients from the place that indexing found, and turns
 * them into samples. The coefficients never cross device memory. */
#include "codecs/jpeg/decode/huffman.cuh"
#include "codecs/jpeg/decode/idct.cuh"

/* Coefficient k of a thread's block is own[k * PEL_IDCT_THREADS]. Two warps share each word, so
 * that the lanes of one are in different banks whatever coefficients they are at. */
static __device__ __forceinline__ int16_t *own_coefficients(int16_t *all) {
    const uint32_t thread = threadIdx.x;
    return all + thread / 64 * 64 + thread % 32 * 2 + thread / 32 % 2;
}

/* Past the end of its segment it reads zeros. A word is loaded a step before it is needed. */
struct bit_reader {
    const uint32_t *words;
    uint32_t end_word, position;
    uint32_t high, low, ahead;

    __device__ __forceinline__ uint32_t load(uint32_t index) const {
        return index < end_word ? __ldg(words + index) : 0;
    }
    __device__ __forceinline__ void start() {
        high = big_endian(load(position / 32));
        low = big_endian(load(position / 32 + 1));
        ahead = load(position / 32 + 2);
    }
    __device__ __forceinline__ uint32_t window() const {
        return __funnelshift_l(low, high, position);
    }
    __device__ __forceinline__ void skip(uint32_t bits) {
        const bool crosses = ((position + bits) ^ position) & 32;
        position += bits;
        high = crosses ? low : high;
        low = crosses ? big_endian(ahead) : low;
        ahead = crosses ? 0 : ahead;
        if (crosses & (position / 32 + 2 < end_word))
            ahead = __ldg(words + position / 32 + 2);
    }
};

/* A run past the end of the block puts its value last, as in libjpeg-turbo. The symbols without a
 * value store a zero where nothing has been stored yet. The inner loop has no branch. */
static __device__ __forceinline__ void decode_ac(bit_reader reader, const uint16_t *symbols,
                                                 const uint8_t *table, int16_t *own) {
    for (uint32_t coefficient = 0; coefficient < 63;) {
        uint32_t window = reader.window(), symbol = symbols[lookup_index(window)];
        if (symbol == 0)
            symbol = search_symbol(table, window, false);
        do {
            const int value = read_value(window, code_bits(symbol), value_bits(symbol));
            coefficient = min(coefficient + advance_of(symbol), 63u);
            reader.skip(code_bits(symbol) + value_bits(symbol));
            window = reader.window();
            symbol = symbols[lookup_index(window)];
            own[coefficient * PEL_IDCT_THREADS] = (int16_t)value;
        } while ((coefficient < 63) & (symbol != 0));
    }
}

/* Of the DC differences in the scan before a subsequence. */
static __device__ __forceinline__ uint64_t dc_sum_before(uint8_t *arena, const pel_scan_job &scan,
                                                         uint32_t index) {
    return in_arena<uint64_t>(arena, scan.group_dc_sums)[index / PEL_GROUP_SIZE] +
           in_arena<uint64_t>(arena, scan.dc_sums)[index];
}

static __device__ __forceinline__ void decode_block(uint8_t *arena, const pel_idct_job &job,
                                                    uint32_t x, uint32_t y, const uint16_t *symbols,
                                                    const uint8_t *table, int16_t *own) {
    const pel_scan_job &scan = job.scan;
    const uint32_t block =
        (y / job.vertical * scan.mcu_columns + x / job.horizontal) * scan.mcu_blocks +
        job.first_in_mcu + y % job.vertical * job.horizontal + x % job.horizontal;
    const uint32_t number = scan.segment_count > 1 ? block / scan.segment_blocks : 0;
    const pel_segment segment = in_arena<pel_segment>(arena, scan.segments)[number];
    if (block - number * scan.segment_blocks >= segment.decoded_blocks)
        return;
    const uint2 packed = __ldg(in_arena<uint2>(arena, scan.entries) + block);
    const pel_block_entry entry = {packed.x, (uint16_t)packed.y, (uint16_t)(packed.y >> 16)};
    const uint32_t base = 32 * segment.first_word;
    bit_reader reader = {in_arena<uint32_t>(arena, scan.stream),
                         PEL_CEIL_DIV(base + segment.bits, 32),
                         entry.position,
                         0,
                         0,
                         0};
    reader.start();

    /* The last subsequence also owns the blocks that start past the end of the data. */
    const uint32_t start = min(entry.position - entry.dc_bits - base, max(segment.bits, 1u) - 1);
    const uint32_t first = segment.first_subsequence;
    const uint64_t before = dc_sum_before(arena, scan, first + start / PEL_SUBSEQUENCE_BITS) -
                            (number ? dc_sum_before(arena, scan, first) : 0) + DC_BIAS;
    if (job.block_size > 1)
        decode_ac(reader, symbols, table, own);
    /* The two biases cancel. */
    own[0] = (int16_t)(entry.dc + (before >> 16 * pel_field_at(scan.components, job.first_in_mcu)));
}

static __device__ __forceinline__ void load_block(const uint4 *coefficients, int16_t *own) {
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const uint4 eight = __ldg(coefficients + i);
        const uint32_t pairs[4] = {eight.x, eight.y, eight.z, eight.w};
#pragma unroll
        for (int k = 0; k < 8; k++)
            own[(8 * i + k) * PEL_IDCT_THREADS] = (int16_t)(pairs[k / 2] >> k % 2 * 16);
    }
}

static __device__ __forceinline__ void write_samples(const int16_t *own, const int *quantization,
                                                     int size, uint8_t *out, size_t pitch) {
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
    __shared__ __align__(16) uint16_t symbols[PEL_LOOKUP_SIZE];
    __shared__ __align__(16) int quantization[64];
    const uint32_t number =
        fetch_job<PEL_IDCT_THREADS>(arena, list, &job) * PEL_IDCT_THREADS + threadIdx.x;
    const bool from_scan = job.coefficient_columns == 0;
    const pel_huffman_lookup *lookup = in_arena<pel_huffman_lookup>(arena, job.scan.lookups) +
                                       pel_field_at(job.scan.ac_lookups, job.first_in_mcu);
    if (from_scan)
        copy_together<PEL_IDCT_THREADS, sizeof symbols, uint4>(symbols, lookup->symbols);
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
            decode_block(arena, job, x, y, symbols, lookup->table, own);
        else
            load_block(in_arena<uint4>(arena, job.coefficients) +
                           8 * ((size_t)y * job.coefficient_columns + x),
                       own);
    }
    const size_t size = job.block_size, pitch = size * job.blocks.width;
    write_samples(own, quantization, job.block_size,
                  arena + job.samples + size * (row * pitch + column), pitch);
}

pel_status pel_launch_idcts(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs) {
    return pel_launch(queue, decode_blocks, jobs->idcts.blocks, PEL_IDCT_THREADS, 0, arena,
                      jobs->idcts);
}
