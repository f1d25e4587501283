/* Builds Huffman codes. A team runs these functions together: a warp in a kernel, or one thread on
 * the host. */
#ifndef PEL_CODECS_PNG_ENCODE_HUFFMAN_H
#define PEL_CODECS_PNG_ENCODE_HUFFMAN_H

#include "codecs/png/encode/band.h"

#ifdef __cplusplus
#include "core/warp.cuh"
#define PEL_TEAM static __device__ inline
#define PEL_TEAM_SIZE 32
#define PEL_TEAM_MEMBER (threadIdx.x % 32)
#define pel_team_meet() __syncwarp()
#define pel_team_sum(value) warp_sum(value)
#else
#define PEL_TEAM static inline __attribute__((always_inline, unused))
#define PEL_TEAM_SIZE 1
#define PEL_TEAM_MEMBER 0
#define pel_team_meet() ((void)0)
#define pel_team_sum(value) (value)
#endif

/* A loop whose turns the team shares. */
#define PEL_TEAM_FOR(i, count)                                                                     \
    for (uint32_t i = PEL_TEAM_MEMBER; (i) < (count); (i) += PEL_TEAM_SIZE)

typedef struct pel_huffman_work {
    uint32_t keys[PEL_PNG_FIRST_DISTANCE]; /* of the symbols in use: a count above its symbol */
    uint32_t used;
    uint32_t nodes[PEL_PNG_FIRST_DISTANCE];
    uint16_t symbols[PEL_PNG_FIRST_DISTANCE]; /* the rarest first */
    uint32_t by_length[PEL_DEFLATE_MAX_CODE_BITS + 1];
} pel_huffman_work;

/* Takes at least two symbols, since decoders may refuse a code that is not complete. */
PEL_TEAM void pel_huffman_list_keys(pel_huffman_work *work, const uint32_t *counts, uint32_t size) {
    uint32_t used = 0;
    for (uint32_t symbol = 0; symbol < size; symbol++) {
        work->keys[used] = counts[symbol] << 9 | symbol;
        used += counts[symbol] > 0;
    }
    for (uint32_t symbol = 0; used < 2; symbol++)
        if (!counts[symbol])
            work->keys[used++] = symbol;
    work->used = used;
}

/* `nodes` holds rising weights. Each inner node takes the place of a leaf that is used up, and
 * holds its weight, then its parent, then its depth (Moffat and Katajainen's method). */
PEL_TEAM void pel_huffman_build_tree(uint32_t *nodes, uint32_t leaves) {
    for (uint32_t parent = 0, leaf = 0, inner = 0; parent < leaves - 1; parent++) {
        uint32_t weight = 0;
        for (int child = 0; child < 2; child++) {
            if (leaf < leaves && (inner == parent || nodes[leaf] <= nodes[inner])) {
                weight += nodes[leaf++];
            } else {
                weight += nodes[inner];
                nodes[inner++] = parent;
            }
        }
        nodes[parent] = weight;
    }
    nodes[leaves - 2] = 0;
}

/* Going down from the root, each inner node turns a leaf into two. Where those would be too deep,
 * it takes the deepest leaf that may still be split. */
PEL_TEAM void pel_huffman_count_lengths(pel_huffman_work *work, uint32_t limit) {
    for (uint32_t length = 0; length <= limit; length++)
        work->by_length[length] = length == 1 ? 2 : 0;
    for (uint32_t node = work->used - 2; node-- > 0;) {
        uint32_t depth = work->nodes[node] = work->nodes[work->nodes[node]] + 1;
        for (depth = PEL_MIN(depth, limit - 1); !work->by_length[depth];)
            depth--;
        work->by_length[depth]--;
        work->by_length[depth + 1] += 2;
    }
}

/* Gives each of `size` symbols a length of at most `limit`, or 0 if it is not in use. */
PEL_TEAM void pel_huffman_lengths(pel_huffman_work *work, const uint32_t *counts, uint32_t size,
                                  uint32_t limit, uint8_t *lengths) {
    if (PEL_TEAM_MEMBER == 0)
        pel_huffman_list_keys(work, counts, size);
    PEL_TEAM_FOR (symbol, size)
        lengths[symbol] = 0;
    pel_team_meet();
    const uint32_t used = work->used;
    PEL_TEAM_FOR (i, used) {
        const uint32_t key = work->keys[i];
        uint32_t rank = 0;
        for (uint32_t other = 0; other < used; other++)
            rank += work->keys[other] < key;
        work->nodes[rank] = key >> 9;
        work->symbols[rank] = key & 511;
    }
    pel_team_meet();
    if (PEL_TEAM_MEMBER == 0) {
        pel_huffman_build_tree(work->nodes, used);
        pel_huffman_count_lengths(work, limit);
    }
    pel_team_meet();
    PEL_TEAM_FOR (rank, used) {
        uint32_t length = limit;
        for (uint32_t longer = work->by_length[limit]; longer <= rank;)
            longer += work->by_length[--length];
        lengths[work->symbols[rank]] = (uint8_t)length;
    }
    pel_team_meet();
}

/* Gives each symbol its canonical code, first bit lowest, with its length from bit 16 on. */
PEL_TEAM void pel_huffman_codes(pel_huffman_work *work, const uint8_t *lengths, uint32_t size,
                                uint32_t *codes) {
    if (PEL_TEAM_MEMBER == 0) {
        uint32_t *next = work->by_length; /* as a fraction of 65536 */
        for (uint32_t length = 0; length <= PEL_DEFLATE_MAX_CODE_BITS; length++)
            next[length] = 0;
        for (uint32_t symbol = 0; symbol < size; symbol++)
            next[lengths[symbol]]++;
        for (uint32_t length = 1, first = 0; length <= PEL_DEFLATE_MAX_CODE_BITS; length++) {
            const uint32_t count = next[length];
            next[length] = first;
            first += count << (16 - length);
        }
        for (uint32_t symbol = 0; symbol < size; symbol++) {
            const uint32_t length = lengths[symbol];
            codes[symbol] = length ? length << 16 | next[length] : 0;
            next[length] += 65536U >> length;
        }
    }
    pel_team_meet();
    PEL_TEAM_FOR (symbol, size) {
        uint32_t code = codes[symbol];
        code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
        code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
        code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
        codes[symbol] = (codes[symbol] & ~0xffffU) | (code & 0xff) << 8 | code >> 8;
    }
    pel_team_meet();
}

#endif
