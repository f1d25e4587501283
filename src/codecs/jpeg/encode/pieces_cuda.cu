/* Joins pieces into files. Which bytes need stuffing depends on the bit at which a piece starts, so
 * there are two prefix sums: of bits, then of stuffed bytes. A warp takes a piece, and with it the
 * bytes whose first bit lies in it. */
#include "codecs/jpeg/encode/kernels.h"
#include "core/warp.cuh"

enum { PIECES_IN_BLOCK = 8, ROUNDS_IN_FLIGHT = 4, SUM_THREADS = 1024, SUM_ITEMS = 8 };

/* A piece as whole bytes. */
struct piece_bytes {
    const uint32_t *words;
    uint32_t bits, skipped; /* `skipped` bits belong to the last byte of the piece before */
    uint32_t following;     /* the bits after it: the next piece's, or padding */
    uint32_t count;
    uint32_t marker;
};

static __device__ __forceinline__ const uint32_t *slot_of(const pel_encode_part &part,
                                                          const pel_piece &piece) {
    return part.slots + (size_t)piece.first_block * PEL_SLOT_WORDS;
}

/* A piece of under eight bits that is not the first of its interval is the last, so one neighbour
 * always completes a byte. */
static __device__ __forceinline__ piece_bytes open_piece(const pel_encode_part &part,
                                                         uint32_t index) {
    const pel_piece piece = part.pieces[index];
    piece_bytes bytes;
    bytes.words = slot_of(part, piece);
    bytes.bits = piece.bits;
    bytes.skipped =
        (uint32_t)(part.bit_offsets[piece.interval_start] - part.bit_offsets[index]) % 8;
    bytes.following = piece.bits && !piece.marker ? *slot_of(part, part.pieces[index + 1]) : ~0U;
    bytes.count = (piece.bits + 7 - bytes.skipped) / 8;
    bytes.marker = piece.marker;
    return bytes;
}

/* This and four_bytes() always load, so that several loads can be in flight. */
static __device__ __forceinline__ uint32_t stream_word(const piece_bytes &bytes, uint32_t index) {
    const uint32_t word = __ldg(&bytes.words[min(index, (bytes.bits - 1) / 32)]);
    const int own = (int)(bytes.bits - 32 * index);
    const uint32_t mixed = word & ~__funnelshift_rc(~bytes.following, 0, (uint32_t)own);
    return own > 0 ? mixed : __funnelshift_l(0, bytes.following, (uint32_t)-own);
}

/* Bytes 4 * index onwards, the first one on top. Those past the end are zero. */
static __device__ __forceinline__ uint32_t four_bytes(const piece_bytes &bytes, uint32_t index) {
    const uint32_t word =
        __funnelshift_l(stream_word(bytes, index + 1), stream_word(bytes, index), bytes.skipped);
    const int left = max((int)(bytes.count - 4 * index), 0);
    return word & ~__funnelshift_rc(~0U, 0, 8 * (uint32_t)left);
}

static __device__ __forceinline__ uint32_t count_ff(uint32_t word) {
    return (uint32_t)__popc(((word & 0x7f7f7f7f) + 0x01010101) & word & 0x80808080);
}

/* One thread block turns `count` sizes into count + 1 offsets, in place. A round's sum fits 32 bits
 * because no piece has 2^19 bits. */
static __device__ __forceinline__ void sizes_to_offsets(uint64_t *values, uint32_t count) {
    static_assert(PEL_TILE_MCUS * 6 * PEL_SLOT_WORDS * 32ULL * SUM_THREADS * SUM_ITEMS < 1ULL << 32,
                  "a round's sum overflows");
    uint64_t carried = 0;
    for (uint32_t round = 0; round <= count; round += blockDim.x * SUM_ITEMS) {
        const uint32_t first = round + threadIdx.x * SUM_ITEMS;
        uint32_t sizes[SUM_ITEMS], own = 0;
#pragma unroll
        for (int i = 0; i < SUM_ITEMS; i++) {
            sizes[i] = first + i < count ? (uint32_t)values[first + i] : 0;
            own += sizes[i];
        }
        const block_sum<uint32_t> sum = sum_over_block(own);
        uint64_t offset = carried + sum.before;
        carried += sum.total;
#pragma unroll
        for (int i = 0; i < SUM_ITEMS; i++) {
            if (first + i <= count)
                values[first + i] = offset;
            offset += sizes[i];
        }
    }
    __syncthreads();
}

static __global__ void __launch_bounds__(SUM_THREADS) sum_bits(const pel_encode_part part) {
    sizes_to_offsets(part.bit_offsets, part.piece_count);
}

static __global__ void __launch_bounds__(SUM_THREADS) sum_bytes(const pel_encode_part part) {
    sizes_to_offsets(part.byte_offsets, part.piece_count);
    for (uint32_t i = threadIdx.x; i < part.source_count; i += blockDim.x) {
        const uint32_t end =
            i + 1 < part.source_count ? part.sources[i + 1].first_piece : part.piece_count;
        const uint64_t offset = part.byte_offsets[part.sources[i].first_piece];
        part.bodies[i] = {offset, part.byte_offsets[end] - offset};
    }
}

static __global__ void measure_pieces(const pel_encode_part part) {
    const uint32_t index = blockIdx.x * PIECES_IN_BLOCK + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (index >= part.piece_count)
        return;
    const piece_bytes bytes = open_piece(part, index);
    uint32_t stuffed = 0;
    for (uint32_t first = 0; 4 * first < bytes.count; first += 32 * ROUNDS_IN_FLIGHT)
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS_IN_FLIGHT; round++)
            stuffed += count_ff(four_bytes(bytes, first + 32 * round + lane));
    stuffed = warp_sum_through(stuffed);
    if (lane == 31)
        part.byte_offsets[index] = bytes.count + stuffed + (bytes.marker ? 2 : 0);
}

/* Each lane writes four bytes, or those that are `left`. Returns the zeros that the warp added. */
static __device__ __forceinline__ uint32_t write_stuffed(uint8_t *out, uint32_t four, int left) {
    const uint32_t own = count_ff(four), through = warp_sum_through(own);
    out += through - own;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const uint8_t byte = (uint8_t)(four >> (24 - 8 * i));
        if (i < left)
            *out++ = byte;
        if (byte == 0xff)
            *out++ = 0;
    }
    return __shfl_sync(PEL_FULL_WARP, through, 31);
}

static __global__ void write_pieces(const pel_encode_part part, uint8_t *__restrict__ output) {
    const uint32_t index = blockIdx.x * PIECES_IN_BLOCK + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (index >= part.piece_count)
        return;
    const piece_bytes bytes = open_piece(part, index);
    output += part.byte_offsets[index];
    uint32_t stuffed = 0;
    for (uint32_t first = 0; 4 * first < bytes.count; first += 32 * ROUNDS_IN_FLIGHT) {
        uint32_t fours[ROUNDS_IN_FLIGHT];
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS_IN_FLIGHT; round++)
            fours[round] = four_bytes(bytes, first + 32 * round + lane);
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS_IN_FLIGHT; round++) {
            const uint32_t start = 4 * (first + 32 * round), own = start + 4 * lane;
            if (start < bytes.count)
                stuffed +=
                    write_stuffed(output + own + stuffed, fours[round], (int)(bytes.count - own));
        }
    }
    if (bytes.marker && lane < 2)
        output[bytes.count + stuffed + lane] = (uint8_t)(lane ? bytes.marker : 0xff);
}

static dim3 piece_grid(const pel_encode_part *part) {
    return dim3(PEL_CEIL_DIV(part->piece_count, PIECES_IN_BLOCK));
}

pel_status pel_launch_place_pieces(const pel_queue *queue, const pel_encode_part *part) {
    const dim3 summers(
        PEL_MIN(32 * (part->piece_count / (32 * SUM_ITEMS) + 1), (uint32_t)SUM_THREADS));
    PEL_TRY(pel_launch(queue, sum_bits, dim3(1), summers, 0, *part));
    PEL_TRY(
        pel_launch(queue, measure_pieces, piece_grid(part), dim3(32 * PIECES_IN_BLOCK), 0, *part));
    return pel_launch(queue, sum_bytes, dim3(1), summers, 0, *part);
}

pel_status pel_launch_write_pieces(const pel_queue *queue, const pel_encode_part *part,
                                   uint8_t *output) {
    return pel_launch(queue, write_pieces, piece_grid(part), dim3(32 * PIECES_IN_BLOCK), 0, *part,
                      output);
}
