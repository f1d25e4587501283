/* Writes the bands' bits straight into their IDAT chunks, and then the chunks' checksums. */
#include "codecs/png/encode/kernels.h"
#include "core/jobs.cuh"
#include "core/warp.cuh"

enum { THREADS = 256 };

/* Adds bits to a zlib stream that starts as zeros, so that writers may share a word. */
struct bit_writer {
    uint32_t *body;
    uint64_t word;
    uint32_t pending, count;

    __device__ __forceinline__ bit_writer(uint8_t *zeros, uint64_t first_bit)
        : body((uint32_t *)zeros), word(first_bit / 32), pending(0), count(first_bit % 32) {}

    __device__ __forceinline__ void flush() {
        if (pending)
            atomicOr(body + pel_png_place_in_body(4 * word) / 4, pending);
    }

    /* At most 32. */
    __device__ __forceinline__ void put(pel_png_bits bits) {
        const uint32_t overflow = __funnelshift_l(bits.value, 0, count);
        pending |= bits.value << count;
        count += bits.count;
        if (count >= 32) {
            flush();
            word++;
            pending = overflow;
            count -= 32;
        }
    }
};

PEL_DEVICE void put_word(uint8_t *body, uint64_t first_bit, uint32_t value) {
    bit_writer writer(body, first_bit);
    writer.put({value, 32});
    writer.flush();
}

PEL_DEVICE void write_stored(const pel_png_encode_job &job, uint32_t index, uint8_t *body) {
    const pel_png_extent extent = pel_png_extent_of(&job.source, index);
    const uint8_t *bytes = job.filtered + extent.offset;
    const uint64_t start = job.bands[index].start, at = pel_png_stored_byte(start);
    if (threadIdx.x == 0) {
        put_word(body, start, index + 1 == job.source.bands);
        put_word(body, 8 * at, pel_png_stored_size(extent.size));
    }
    for (uint32_t first = 4 * threadIdx.x; first < extent.size; first += 4 * THREADS) {
        uint32_t word = 0;
#pragma unroll
        for (uint32_t i = 0; i < 4; i++)
            word |= first + i < extent.size ? (uint32_t)__ldg(bytes + first + i) << 8 * i : 0;
        put_word(body, 8 * (at + 4 + first), word);
    }
}

PEL_DEVICE void write_tokens(const pel_png_encode_job &job, uint32_t index, uint8_t *body) {
    /* A token's bits above five that count them. */
    __shared__ uint32_t table[PEL_PNG_SHORT_TOKENS];
    const pel_png_band &band = job.bands[index];
    const pel_png_block &block = job.blocks[band.block];
    for (uint32_t token = threadIdx.x; token < PEL_PNG_SHORT_TOKENS; token += THREADS) {
        const pel_png_bits bits = pel_png_token_bits(block.codes, token);
        table[token] = bits.value << 5 | bits.count;
    }
    const uint32_t header_bits = band.block == index ? block.header_bits : 0;
    if (32 * threadIdx.x < header_bits)
        put_word(body, band.start + 32 * threadIdx.x, block.header[threadIdx.x]);
    __syncthreads();

    const uint16_t *tokens = job.slots + (2 * (size_t)index + band.searched) * job.source.slot_size;
    const uint32_t count = band.token_count;
    uint64_t at = band.start + header_bits;
    for (uint32_t round = 0; round < count; round += THREADS * PEL_PNG_THREAD_TOKENS) {
        const uint32_t first = round + threadIdx.x * PEL_PNG_THREAD_TOKENS;
        const uint4 *own = (const uint4 *)(tokens + (first < count ? first : 0));
        const uint4 low = __ldg(own), high = __ldg(own + 1);
        const uint32_t pairs[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
        pel_png_bits bits[PEL_PNG_THREAD_TOKENS];
        uint32_t length = 0;
#pragma unroll
        for (uint32_t i = 0; i < PEL_PNG_THREAD_TOKENS; i++) {
            const uint32_t token = pairs[i / 2] >> 16 * (i % 2) & 0xffff;
            if (first + i >= count)
                bits[i] = {0, 0};
            else if (token > PEL_PNG_DISTANCE_TOKEN)
                bits[i] = pel_png_token_bits(block.codes, token);
            else
                bits[i] = {table[token] >> 5, table[token] & 31};
            length += bits[i].count;
        }
        const block_sum<uint32_t> sum = sum_over_block(length);
        bit_writer writer(body, at + sum.before);
#pragma unroll
        for (uint32_t i = 0; i < PEL_PNG_THREAD_TOKENS; i++)
            writer.put(bits[i]);
        writer.flush();
        at += sum.total;
    }
    if (threadIdx.x == 0 && band.ends_block)
        put_word(body, at, table[PEL_DEFLATE_END_OF_BLOCK] >> 5);
}

static __global__ void __launch_bounds__(THREADS)
    write_bands(const pel_png_encode_part part, uint8_t *output) {
    const pel_job_place place = pel_find_job(part.band_ends, part.job_count, blockIdx.x);
    const pel_png_encode_job &job = part.jobs[place.job];
    uint8_t *body = output + job.body_offset;
    if (place.block == 0 && threadIdx.x == 0) {
        put_word(body, 0, PEL_PNG_ZLIB_HEADER);
        put_word(body, 8 * (pel_png_stream_size(&job.stream) - PEL_ZLIB_TRAILER_SIZE),
                 __byte_perm(pel_png_adler(&job.stream), 0, 0x0123));
    }
    if (job.bands[place.block].bits)
        write_tokens(job, place.block, body);
    else
        write_stored(job, place.block, body);
}

/* A CRC is linear, so thread t takes every THREADS-th word as if zeros lay between them. Its
 * remainder is then moved to the end of the chunk, and all are added. A polynomial has x^0 in its
 * top bit. */
struct crc_tables {
    uint32_t leaps[4][256];   /* each byte of a remainder, times x^(32 THREADS) */
    uint32_t to_end[THREADS]; /* x^(32 (THREADS - t)) */
};

PEL_INLINE uint32_t times_x(uint32_t polynomial, int power) {
    for (int i = 0; i < power; i++)
        polynomial = polynomial >> 1 ^ (polynomial & 1 ? 0xedb88320 : 0);
    return polynomial;
}

PEL_INLINE uint32_t multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (int i = 0; i < 32; i++)
        product = times_x(product, 1) ^ (a >> i & 1 ? b : 0);
    return product;
}

static void build_crc_tables(const void *, void *table) {
    crc_tables &tables = *(crc_tables *)table;
    uint32_t power = 1U << 31;
    for (int thread = THREADS; thread-- > 0;)
        tables.to_end[thread] = power = times_x(power, 32);
    for (uint32_t i = 0; i < 4 * 256; i++)
        tables.leaps[i / 256][i % 256] = multiply(i % 256 << 8 * (i / 256), power);
}

/* An image never has more chunks than bands. */
static __global__ void __launch_bounds__(THREADS)
    seal_chunks(const pel_png_encode_part part, const crc_tables *__restrict__ tables,
                uint8_t *output) {
    static_assert(THREADS == 256, "a thread loads a column of the table");
    __shared__ uint32_t leaps[4][256], total;
    const pel_job_place place = pel_find_job(part.band_ends, part.job_count, blockIdx.x);
    const pel_png_encode_job &job = part.jobs[place.job];
    const uint64_t stream_size = pel_png_stream_size(&job.stream);
    if ((uint64_t)place.block * PEL_PNG_IDAT_SIZE >= stream_size)
        return;
    for (int i = 0; i < 4; i++)
        leaps[i][threadIdx.x] = tables->leaps[i][threadIdx.x];
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();

    /* The last word is the last thread's. Zeros before the first change nothing. */
    const pel_png_idat idat = pel_png_find_idat(output + job.body_offset, stream_size, place.block);
    const int words = (int)(idat.size / 4);
    uint32_t remainder = 0;
#pragma unroll 8
    for (int i = words - PEL_ROUND_UP(words, THREADS) + (int)threadIdx.x; i < words; i += THREADS) {
        const uint32_t word = i < 0 ? 0 : ((const uint32_t *)idat.data)[i];
        remainder = leaps[0][remainder & 255] ^ leaps[1][remainder >> 8 & 255] ^
                    leaps[2][remainder >> 16 & 255] ^ leaps[3][remainder >> 24] ^ word ^
                    (i == 0 ? ~PEL_PNG_IDAT_CRC : 0);
    }
    atomicXor(&total, multiply(remainder, tables->to_end[threadIdx.x]));
    __syncthreads();

    if (threadIdx.x == 0) {
        remainder = words ? total : ~PEL_PNG_IDAT_CRC;
        for (uint32_t i = 4 * (uint32_t)words; i < idat.size; i++)
            remainder = times_x(remainder ^ idat.data[i], 8);
        pel_png_frame_idat(idat, ~remainder);
    }
}

pel_status pel_png_launch_write(pel_queue *queue, const pel_png_encode_part *part,
                                uint8_t *output) {
    const dim3 grid(part->band_count), block(THREADS);
    const void *tables = nullptr;
    PEL_TRY(pel_queue_table(queue, build_crc_tables, nullptr, 0, sizeof(crc_tables), &tables));
    PEL_TRY(pel_launch(queue, write_bands, grid, block, 0, *part, output));
    return pel_launch(queue, seal_chunks, grid, block, 0, *part, (const crc_tables *)tables,
                      output);
}
