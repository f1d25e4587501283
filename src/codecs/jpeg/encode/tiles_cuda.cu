/* Takes tiles from pixels to Huffman codes without leaving shared memory. A thread has one block
 * and a warp the same block of 32 MCUs, so luma and chroma never wait for each other in a warp. */
#include "codecs/jpeg/encode/transform.cuh"
#include "core/jobs.cuh"
#include "core/warp.cuh"

enum { MAX_BLOCKS_IN_MCU = 6, END_OF_BLOCK = 0x00, SIXTEEN_ZEROS = 0xf0 };

/* The DC value of a block that only fills up its MCU. Such a block repeats the DC before it. */
enum { DUMMY = 1 << 20 };

/* The start of shared memory; the blocks follow. Arrays of blocks are in the file's order. */
struct tile_header {
    uint32_t table[2][PEL_TABLE_SYMBOLS]; /* codes, or counts */
    int dc[32 * MAX_BLOCKS_IN_MCU];
    uint32_t lengths[32 * MAX_BLOCKS_IN_MCU];
};

/* One thread's block. */
struct tile_place {
    uint32_t source;    /* its index */
    uint32_t first_mcu; /* of the tile, which is lane 1's */
    uint32_t mcu;
    int lane, position, index;
    bool coded; /* not the MCU before the tile, nor past the image */
    bool chroma;
    uint32_t *block;
};

struct symbol_counter {
    uint32_t *counts;

    __device__ __forceinline__ void put(int symbol, uint32_t) {
        atomicAdd(&counts[symbol], 1U);
    }
};

/* Whole table entries serve as lengths: a funnel shift reads only the low five bits, and a sum of
 * entries is right in its low six. */
struct code_writer {
    const uint32_t *codes;
    uint32_t *block;
    int stored;       /* in steps of WORD_STRIDE, which makes it a number of bits too */
    uint32_t pending; /* its low `count` % 32 bits are not yet stored */
    uint32_t count;

    __device__ __forceinline__ void put(int symbol, uint32_t value_bits) {
        const uint32_t code = codes[symbol], before = count;
        const uint32_t overflow = __funnelshift_l(pending, 0, code);
        pending = __funnelshift_l(0, pending, code) | code >> PEL_CODE_LENGTH_BITS | value_bits;
        count += code;
        if ((count ^ before) & 32) {
            block[stored] = __funnelshift_r(pending, overflow, count);
            stored += WORD_STRIDE;
        }
    }
};

/* The place of the highest set bit, or -1. */
static __device__ __forceinline__ int top_bit(uint32_t value) {
#ifdef PEL_EMULATED_GPU
    return 31 - __clz((int)value);
#else
    int place;
    asm("bfind.u32 %0, %1;" : "=r"(place) : "r"(value));
    return place;
#endif
}

template <typename Sink>
static __device__ __forceinline__ void put_value(Sink &sink, int symbol_base, int value) {
    const int size = top_bit((uint32_t)abs(value)) + 1;
    sink.put(symbol_base + size, (uint32_t)(value + (value >> 31)) & ~(~0U << size));
}

template <typename Sink>
static __device__ __forceinline__ void put_block(Sink &sink, const uint32_t *block,
                                                 block_summary summary) {
    put_value(sink, PEL_DC_SYMBOLS, summary.dc);
    int previous = -1; /* places count down, in each half from 31 */
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const uint32_t *last_pair = block + (FIRST_COEFFICIENT_WORD + 16 * half + 15) * WORD_STRIDE;
        uint32_t present = summary.present[half] & (half ? ~0U : ~0U >> 1);
        previous += 32;
        while (present) {
            const int place = top_bit(present);
            present ^= 1U << place;
            const uint32_t pair = last_pair[-(place >> 1) * WORD_STRIDE];
            int run = previous - place - 1;
            previous = place;
#pragma unroll 1
            for (; run > 15; run -= 16)
                sink.put(SIXTEEN_ZEROS, 0);
            put_value(sink, 16 * run, (int)__funnelshift_l(0, pair, 16 * place) >> 16);
        }
    }
    if (previous > 0)
        sink.put(END_OF_BLOCK, 0);
}

static __device__ __forceinline__ uint32_t *tile_blocks(tile_header *tile) {
    return (uint32_t *)(tile + 1);
}

static __device__ __forceinline__ tile_place find_place(const pel_encode_part &part,
                                                        tile_header *tile) {
    tile_place place;
    const pel_job_place found = pel_find_job(part.tile_ends, part.source_count, blockIdx.x);
    place.source = found.job;
    const pel_encode_source &source = part.sources[place.source];
    place.lane = (int)threadIdx.x % 32;
    place.position = (int)threadIdx.x / 32;
    place.index = place.lane * part.blocks_in_mcu + place.position;
    place.first_mcu = found.block * PEL_TILE_MCUS;
    const uint32_t mcu = place.first_mcu + place.lane - 1;
    place.coded = place.lane > 0 && mcu < source.mcus;
    place.mcu = min(mcu, source.mcus - 1);
    place.chroma = place.position >= part.horizontal * part.vertical;
    place.block = tile_blocks(tile) + place.position * POSITION_STRIDE + place.lane;
    return place;
}

static __device__ __forceinline__ int
predicted_dc(const pel_encode_part &part, const tile_header *tile, const tile_place &place) {
    int before = place.index - 1;
    if (place.chroma || place.position == 0) {
        if (place.mcu % part.interval == 0)
            return 0;
        before = place.index - part.blocks_in_mcu +
                 (place.chroma ? 0 : part.horizontal * part.vertical - 1);
    }
    while (tile->dc[before] == DUMMY)
        before--;
    return tile->dc[before];
}

/* Leaves the block's coefficients in its column. The summary's DC is the difference to code. */
static __device__ __forceinline__ block_summary prepare_block(const pel_encode_part &part,
                                                              tile_header *tile,
                                                              const tile_place &place) {
    const pel_encode_source source = part.sources[place.source];
    const int mcu_y = (int)(place.mcu / source.mcus_across);
    const int mcu_x = (int)(place.mcu - mcu_y * source.mcus_across);
    gather_samples(part, source, mcu_x, mcu_y, tile_blocks(tile));
    const bool dummy =
        !place.chroma && (8 * (mcu_x * part.horizontal + place.position % 2) >= source.width ||
                          8 * (mcu_y * part.vertical + place.position / 2) >= source.height);
    __syncthreads();

    block_summary summary = transform_block(place.block, part.reciprocals[place.chroma]);
    tile->dc[place.index] = dummy ? DUMMY : summary.dc;
    __syncthreads();

    if (dummy || !place.coded)
        return {{0, 0}, 0};
    summary.dc -= predicted_dc(part, tile, place);
    return summary;
}

static __global__ void __launch_bounds__(32 * MAX_BLOCKS_IN_MCU, 4)
    count_symbols(const __grid_constant__ pel_encode_part part) {
    tile_header *tile = (tile_header *)pel_shared_memory();
    const tile_place place = find_place(part, tile);
    for (unsigned i = threadIdx.x; i < PEL_TABLE_SYMBOLS; i += blockDim.x)
        tile->table[0][i] = tile->table[1][i] = 0;

    const block_summary summary = prepare_block(part, tile, place);
    symbol_counter counter = {tile->table[place.chroma]};
    if (place.coded)
        put_block(counter, place.block, summary);
    __syncthreads();

    for (int table = 0; table < 2; table++)
        for (unsigned i = threadIdx.x; i < PEL_TABLE_SYMBOLS; i += blockDim.x)
            if (tile->table[table][i])
                atomicAdd(&part.counts[place.source].counts[table][i],
                          (unsigned long long)tile->table[table][i]);
}

/* Turns the block's coefficients into its codes, in place, and returns their length in bits. */
static __device__ __forceinline__ uint32_t code_block(const tile_header *tile,
                                                      const tile_place &place,
                                                      block_summary summary) {
    code_writer writer = {tile->table[place.chroma], place.block, 0, 0, 0};
    put_block(writer, place.block, summary);
    const uint32_t rest = writer.count % 32;
    if (rest)
        place.block[writer.stored] = writer.pending << (32 - rest);
    return writer.stored + rest;
}

/* The MCUs of a thread's piece, and the bits that come before its block there. */
struct piece_place {
    uint32_t first_mcu, end_mcu;
    uint32_t offset;
};

static __device__ __forceinline__ piece_place find_piece(const pel_encode_part &part,
                                                         const tile_header *tile,
                                                         const tile_place &place) {
    uint32_t in_mcu = 0, before_block = 0;
#pragma unroll
    for (int position = 0; position < MAX_BLOCKS_IN_MCU; position++) {
        if (position == place.position)
            before_block = in_mcu;
        if (position < part.blocks_in_mcu)
            in_mcu += tile->lengths[place.lane * part.blocks_in_mcu + position];
    }
    const uint32_t through_mcu = warp_sum_through(in_mcu);

    const uint32_t interval_start = place.mcu - place.mcu % part.interval;
    piece_place piece;
    piece.first_mcu = max(place.first_mcu, interval_start);
    piece.end_mcu = min(min(place.first_mcu + PEL_TILE_MCUS, interval_start + part.interval),
                        part.sources[place.source].mcus);
    const uint32_t before_piece =
        __shfl_sync(PEL_FULL_WARP, through_mcu, (int)(piece.first_mcu - place.first_mcu) % 32);
    piece.offset = through_mcu - in_mcu - before_piece + before_block;
    return piece;
}

/* Completes a word that has `filled` bits from the blocks after this one, then with ones. */
static __device__ __forceinline__ uint32_t complete_word(const pel_encode_part &part,
                                                         tile_header *tile, const tile_place &place,
                                                         const piece_place &piece, uint32_t word,
                                                         uint32_t filled) {
    const int end_lane = (int)(piece.end_mcu - place.first_mcu) + 1;
    int lane = place.lane, position = place.position;
    for (int index = place.index + 1; filled < 32; index++) {
        if (++position == part.blocks_in_mcu) {
            position = 0;
            if (++lane == end_lane)
                return word | ~0U >> filled;
        }
        word |= tile_blocks(tile)[position * POSITION_STRIDE + lane] >> filled;
        filled += tile->lengths[index];
    }
    return word;
}

/* Each block writes the words of the slot whose first bit is its own, so none is shared. */
static __device__ __forceinline__ void write_words(const pel_encode_part &part, tile_header *tile,
                                                   const tile_place &place,
                                                   const piece_place &piece, uint32_t *slot,
                                                   uint32_t length) {
    const uint32_t skipped = -piece.offset % 32;
    const uint32_t *own = place.block;
    uint32_t *out = slot + PEL_CEIL_DIV(piece.offset, 32);
    int left = (int)(length - skipped);
    if (left <= 0)
        return;
    uint32_t current = *own;
#pragma unroll 1
    for (; left > 32; left -= 32) {
        own += WORD_STRIDE;
        const uint32_t following = *own;
        *out++ = __funnelshift_l(following, current, skipped);
        current = following;
    }
    const uint32_t following = left + skipped > 32 ? own[WORD_STRIDE] : 0;
    *out = complete_word(part, tile, place, piece, __funnelshift_l(following, current, skipped),
                         (uint32_t)left);
}

static __device__ __forceinline__ void describe_piece(const pel_encode_part &part,
                                                      const pel_encode_source &source,
                                                      const piece_place &piece,
                                                      uint32_t first_block, uint32_t bits) {
    const uint32_t interval = piece.first_mcu / part.interval, start = interval * part.interval;
    const uint32_t index = source.first_piece + pel_piece_of_mcu(piece.first_mcu, part.interval);
    uint32_t marker = 0;
    if (piece.end_mcu == source.mcus)
        marker = PEL_MARKER_EOI;
    else if (piece.end_mcu == start + part.interval)
        marker = PEL_MARKER_RST0 + interval % 8;
    part.pieces[index] = {first_block, source.first_piece + pel_piece_of_mcu(start, part.interval),
                          bits, marker};
    part.bit_offsets[index] = bits;
    if (start && piece.first_mcu == start && start % PEL_TILE_MCUS == 0) {
        part.pieces[index - 1] = {first_block, index - 1, 0, 0};
        part.bit_offsets[index - 1] = 0;
    }
}

static __global__ void __launch_bounds__(32 * MAX_BLOCKS_IN_MCU, 4)
    code_tiles(const __grid_constant__ pel_encode_part part) {
    tile_header *tile = (tile_header *)pel_shared_memory();
    const tile_place place = find_place(part, tile);
    const uint4 *codes = (const uint4 *)&part.tables[part.own_tables ? place.source : 0];
    for (unsigned i = threadIdx.x; i < sizeof tile->table / sizeof *codes; i += blockDim.x)
        ((uint4 *)tile->table)[i] = __ldg(codes + i);

    const block_summary summary = prepare_block(part, tile, place);
    const uint32_t length = place.coded ? code_block(tile, place, summary) : 0;
    tile->lengths[place.index] = length;
    __syncthreads();

    const piece_place piece = find_piece(part, tile, place);
    if (!place.coded)
        return;
    const pel_encode_source &source = part.sources[place.source];
    const uint32_t first_block = source.first_block + piece.first_mcu * part.blocks_in_mcu;
    write_words(part, tile, place, piece, part.slots + (size_t)first_block * PEL_SLOT_WORDS,
                length);
    if (place.mcu + 1 == piece.end_mcu && place.position + 1 == part.blocks_in_mcu)
        describe_piece(part, source, piece, first_block, piece.offset + length);
}

static pel_status launch_tiles(const pel_queue *queue, void (*kernel)(pel_encode_part),
                               const pel_encode_part *part) {
    const size_t shared_size =
        sizeof(tile_header) + sizeof(uint32_t) * POSITION_STRIDE * part->blocks_in_mcu;
    return pel_launch(queue, kernel, dim3(part->tile_count), dim3(32 * part->blocks_in_mcu),
                      shared_size, *part);
}

pel_status pel_launch_count_symbols(const pel_queue *queue, const pel_encode_part *part) {
    return launch_tiles(queue, count_symbols, part);
}

pel_status pel_launch_code_tiles(const pel_queue *queue, const pel_encode_part *part) {
    return launch_tiles(queue, code_tiles, part);
}
