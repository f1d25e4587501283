/* Replaces matches by the bytes that they stand for.
 *
 * A thread block takes a stretch of the file a tile at a time, with the window in shared memory.
 * Bytes that come from the tile itself point there, and pointer jumping resolves them in a few
 * rounds. A stretch other than the first does not know the window before it, so it copies marks
 * that name places in that window, and a second kernel fills them in. */
#include "codecs/png/decode/matches.cuh"

enum { OWN = 8, THREADS = PEL_PNG_TILE_SIZE / OWN, WINDOW = PEL_DEFLATE_WINDOW };

/* A value is a byte, or one of these plus a place. */
enum { IN_FIRST_WINDOW = 256, IN_TILE = 0xc000 };

struct own_values {
    uint32_t values[OWN];

    __device__ __forceinline__ uint4 as_halves() const {
        return make_uint4(values[0] + (values[1] << 16), values[2] + (values[3] << 16),
                          values[4] + (values[5] << 16), values[6] + (values[7] << 16));
    }

    __device__ __forceinline__ bool point_into_tile() const {
        uint32_t most = 0;
#pragma unroll
        for (int i = 0; i < OWN; i++)
            most = max(most, values[i]);
        return most >= IN_TILE;
    }
};

PEL_DEVICE uint2 halves_to_bytes(uint4 halves) {
    return make_uint2(__byte_perm(halves.x, halves.y, 0x6420),
                      __byte_perm(halves.z, halves.w, 0x6420));
}

/* What a thread reads of a tile: its bytes, and the next few for a match that starts late. */
struct tile_input {
    uint32_t words[3], starts, open_match;

    __device__ __forceinline__ uint32_t from_byte(int index) const {
        return index < 4 ? __funnelshift_r(words[0], words[1], 8 * index)
                         : __funnelshift_r(words[1], words[2], 8 * index);
    }
};

struct tile_source {
    const uint8_t *literals, *starts;
    const uint32_t *open_matches;

    __device__ __forceinline__ tile_input read(uint32_t at) const {
        const uint2 own = __ldg((const uint2 *)(literals + at));
        return {{own.x, own.y, __ldg((const uint32_t *)(literals + at + OWN))},
                __ldg(starts + at / 8),
                __ldg(open_matches + at / PEL_PNG_WARP_SIZE)};
    }
};

/* Where a match ends, from the thread's first byte, and how far back it reads. */
struct running_match {
    int end, distance;
};

/* The match that runs into a thread's bytes, if any. One that overlaps itself repeats a pattern, so
 * it is read from the first repetition, which keeps chains of pointers short. */
PEL_DEVICE running_match find_running_match(const tile_input &input, uint32_t lanes_with_starts) {
    const int lane = threadIdx.x % 32, last = 31 - __clz(input.starts | 1);
    const uint32_t earlier = lanes_with_starts & ((1u << lane) - 1);
    const int other = 31 - __clz(earlier | 1);
    const uint32_t latest = input.from_byte(last) % (1 << MATCH_BITS) | last << MATCH_BITS;
    const uint32_t shared = __shfl_sync(PEL_FULL_WARP, latest, other);
    const uint32_t match = earlier ? shared : input.open_match;
    const int gone = earlier ? OWN * (lane - other) - (int)(match >> MATCH_BITS)
                             : OWN * lane + (int)(match >> MATCH_BITS);
    running_match running = {earlier || match ? match_length(match) - gone : 0,
                             match_distance(match)};
    if (running.end > 0 && gone >= running.distance)
        running.distance += gone - (uint32_t)gone % (uint32_t)running.distance;
    return running;
}

PEL_DEVICE own_values first_values(const tile_input &input, const uint16_t *window, uint32_t tile) {
    own_values own;
#pragma unroll
    for (int i = 0; i < OWN; i++)
        own.values[i] = __byte_perm(input.words[i / 4], 0, 0x4440 + i % 4);
    const uint32_t lanes_with_starts = __ballot_sync(PEL_FULL_WARP, input.starts);
    if (!lanes_with_starts && !input.open_match)
        return own;
    running_match match = find_running_match(input, lanes_with_starts);
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        if (input.starts >> i & 1)
            match = {i + match_length(own.values[i]), match_distance(input.from_byte(i))};
        const uint32_t source = IN_TILE + threadIdx.x * OWN + i - match.distance;
        own.values[i] = i < match.end ? source : own.values[i];
    }
    /* For now, a place before the tile is a value between the bytes and IN_TILE. */
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        const uint16_t *source = window + (own.values[i] + (tile - IN_TILE)) % WINDOW;
        if (own.values[i] - 256 < IN_TILE - 256)
            own.values[i] = *source;
    }
    return own;
}

/* For a whole block, with barriers. The tile takes the place of the window's oldest bytes. */
PEL_DEVICE uint4 resolve_tile(own_values own, uint16_t *tile) {
    bool unresolved = own.point_into_tile();
    uint4 halves = own.as_halves();
    __syncthreads();
    ((uint4 *)tile)[threadIdx.x] = halves;
    while (__syncthreads_or(unresolved)) {
        if (unresolved)
#pragma unroll
            for (int i = 0; i < OWN; i++)
                if (own.values[i] >= IN_TILE)
                    own.values[i] = tile[own.values[i] - IN_TILE];
        __syncthreads();
        if (unresolved) {
            ((uint4 *)tile)[threadIdx.x] = halves = own.as_halves();
            unresolved = own.point_into_tile();
        }
    }
    return halves;
}

static __global__ void __launch_bounds__(THREADS) resolve_matches(pel_png_jobs all) {
    uint16_t *window = (uint16_t *)pel_shared_memory();
    const file_share share = find_share(all, PEL_PNG_BY_STRETCH);
    const pel_png_job &job = share.job;
    if (job.progress->given_up)
        return;
    const uint32_t begin = share.block * job.stretch_size, own = threadIdx.x * OWN;
    const uint32_t end = min(begin + job.stretch_size, job.inflated_size);
    const tile_source source = {job.literals, (const uint8_t *)job.match_starts, job.open_matches};
    uint8_t *filtered = in_global(job.filtered);
    uint16_t *marked = in_global(job.marked);
    tile_input next = source.read(begin + own);
    if (begin > 0) {
        for (uint32_t i = threadIdx.x; i < WINDOW / 2; i += THREADS)
            ((uint32_t *)window)[i] = (IN_FIRST_WINDOW + 2 * i) * 0x10001 + 0x10000;
        __syncthreads();
    }
    for (uint32_t tile = begin; tile < end; tile += PEL_PNG_TILE_SIZE) {
        const tile_input input = next;
        if (tile + PEL_PNG_TILE_SIZE < end)
            next = source.read(tile + PEL_PNG_TILE_SIZE + own);
        const uint4 halves =
            resolve_tile(first_values(input, window, tile), window + tile % WINDOW);
        if (begin == 0)
            *(uint2 *)(filtered + tile + own) = halves_to_bytes(halves);
        else
            *(uint4 *)(marked + (tile + own - job.stretch_size)) = halves;
    }
}

/* Follows eight places of the window before a stretch back through the earlier ones. */
PEL_DEVICE uint2 trace_window(const pel_png_job &job, uint32_t stretch, uint32_t first_place) {
    own_values own;
#pragma unroll
    for (int i = 0; i < OWN; i++)
        own.values[i] = IN_FIRST_WINDOW + first_place + i;
    for (uint32_t all = IN_FIRST_WINDOW; all >= IN_FIRST_WINDOW; stretch--) {
        const uint32_t window = stretch * job.stretch_size - WINDOW;
        const uint8_t *bytes = job.filtered + window;
        const uint16_t *marks = job.marked + (stretch > 1 ? window - job.stretch_size : 0);
        all = 0;
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const uint32_t place = own.values[i] - IN_FIRST_WINDOW;
            if (own.values[i] >= IN_FIRST_WINDOW)
                own.values[i] = stretch > 1 ? marks[place] : bytes[place];
        }
#pragma unroll
        for (int i = 0; i < OWN; i++)
            all |= own.values[i];
    }
    return halves_to_bytes(own.as_halves());
}

enum { FILLERS = 1024 };

static __global__ void __launch_bounds__(FILLERS) fill_in_marks(pel_png_jobs all) {
    uint8_t *window = pel_shared_memory();
    const file_share share = find_share(all, PEL_PNG_BY_STRETCH);
    const pel_png_job &job = share.job;
    if (share.block == 0 || job.progress->given_up)
        return;
    for (uint32_t place = threadIdx.x * OWN; place < WINDOW; place += FILLERS * OWN)
        *(uint2 *)(window + place) = trace_window(job, share.block, place);
    __syncthreads();
    const uint32_t begin = share.block * job.stretch_size;
    const uint32_t size = min(job.stretch_size, PEL_ROUND_UP(job.inflated_size, 16) - begin);
    const uint4 *marked = (const uint4 *)(job.marked + (begin - job.stretch_size));
    uint2 *filtered = (uint2 *)(job.filtered + begin);
#pragma unroll 4
    for (uint32_t at = threadIdx.x; at < size / OWN; at += FILLERS) {
        const uint4 halves = __ldg(marked + at);
        const uint32_t pairs[] = {halves.x, halves.y, halves.z, halves.w};
        own_values own;
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const uint32_t value = pairs[i / 2] >> i % 2 * 16 & 0xffff;
            own.values[i] = value >= IN_FIRST_WINDOW ? window[value - IN_FIRST_WINDOW] : value;
        }
        filtered[at] = halves_to_bytes(own.as_halves());
    }
}

pel_status pel_png_launch_matches(const pel_queue *queue, const pel_png_jobs *jobs) {
    const uint32_t blocks = jobs->blocks[PEL_PNG_BY_STRETCH];
    PEL_TRY(pel_launch(queue, resolve_matches, blocks, THREADS, 2 * WINDOW, *jobs));
    return blocks > jobs->count ? pel_launch(queue, fill_in_marks, blocks, FILLERS, WINDOW, *jobs)
                                : PEL_OK;
}
