/* Finds where every block of a sequential or first progressive scan starts, and its DC value. */
#include "codecs/jpeg/decode/record.cuh"
#include "codecs/jpeg/decode/seams.cuh"

/* Each group by itself, from guesses. */
static __global__ __launch_bounds__(PEL_GROUP_THREADS,
                                    3) void synchronize_groups(uint8_t *arena, pel_job_list list) {
    __shared__ pel_scan_job scan;
    __shared__ group_walks group;
    const uint32_t thread = threadIdx.x, number = load_job<PEL_GROUP_THREADS>(arena, list, &scan);
    if (number * PEL_GROUP_SIZE >= scan.subsequence_count)
        return; /* the host has allowed for more data than it then found */
    const uint32_t lead = number ? PEL_GROUP_LEAD : 0;
    const uint32_t index = number * PEL_GROUP_SIZE - lead + thread;
    const group_member own = join_group(arena, scan, group, index, (number + 1) * PEL_GROUP_SIZE);
    group.offers[thread + 1] = NO_STATE;
    if (thread == 0)
        group.offers[0] = NO_STATE;
    if (index == 0)
        *in_arena<pel_scan_board>(arena, scan.board) = {0, 0};
    __syncthreads();
    settle(load_group(arena, scan, group.starts[0]), scan, group, own);
    if (own.present && thread >= lead) {
        in_arena<subsequence_states>(arena, scan.states)[index] = {group.entries[thread],
                                                                   group.offers[thread + 1]};
        in_arena<uint32_t>(arena, scan.block_counts)[index] = group.blocks[thread];
    }
    publish(arena, scan, number, group, own, lead);
}

/* The whole block. The scan's last group to come here turns all their totals into running sums. */
PEL_DEVICE void sum_dc_of_groups(uint8_t *arena, const pel_scan_job &scan, uint32_t number,
                                 uint64_t total) {
    volatile uint64_t *sums = in_arena<uint64_t>(arena, scan.group_dc_sums);
    const uint32_t count = PEL_CEIL_DIV(scan.subsequence_count, PEL_GROUP_SIZE);
    uint32_t indexed = 0;
    if (threadIdx.x == 0) {
        sums[number] = total;
        __threadfence();
        indexed = atomicAdd(&in_arena<pel_scan_board>(arena, scan.board)->indexed_groups, 1) + 1;
        __threadfence();
    }
    if (!__syncthreads_or(indexed == count))
        return;
    uint64_t carried = 0;
    for (uint32_t base = 0; base < count; base += PEL_GROUP_THREADS) {
        const uint32_t i = base + threadIdx.x;
        const block_sum<uint64_t> sum = sum_over_block<uint64_t>(i < count ? sums[i] : 0);
        if (i < count)
            sums[i] = carried + sum.before;
        carried += sum.total;
    }
}

/* The last walk, from the true entries. */
static __global__ __launch_bounds__(PEL_GROUP_THREADS, 3) void index_blocks(uint8_t *arena,
                                                                            pel_job_list list,
                                                                            pel_damage *damage) {
    __shared__ pel_scan_job scan;
    __shared__ group_walks group;
    __shared__ uint32_t first_group; /* of the segment in which this one starts */
    const uint32_t thread = threadIdx.x, number = load_job<PEL_GROUP_THREADS>(arena, list, &scan);
    const uint32_t first = number * PEL_GROUP_SIZE, index = first + thread;
    if (first >= scan.subsequence_count)
        return;
    const group_member own = join_group(arena, scan, group, index, first + PEL_GROUP_SIZE);
    subsequence_states states = {0, 0};
    if (own.present)
        states = in_arena<subsequence_states>(arena, scan.states)[index];
    group.entries[thread] = states.entry;
    group.note(thread, {states.exit,
                        own.present ? in_arena<uint32_t>(arena, scan.block_counts)[index] : 0});
    if (thread == 0)
        first_group = own.place.first_of_segment / PEL_GROUP_SIZE;
    __syncthreads();
    walk_source source = load_group(arena, scan, group.starts[0]);
    const uint32_t earlier = mend_seams(arena, scan, number, source, group, own, first_group);

    const uint32_t before = group.blocks[thread] = sum_over_block(group.blocks[thread]).before;
    source.link_phases(scan, scan.mcu_blocks);
    __syncthreads();
    uint64_t dc_sum = 0;
    const bool near_end = __ballot_sync(PEL_FULL_WARP, own.present && is_near_end(own.place));
    if (own.present) {
        const uint32_t segment_start = own.place.first_of_segment;
        const uint32_t first_block =
            segment_start < first ? earlier + before : before - group.blocks[segment_start - first];
        const walk_state entry = group.entries[thread];
        damage += scan.file;
        if (scan.band.first)
            record_band(arena, scan, source, own.place, entry, first_block, damage);
        else if (near_end)
            dc_sum =
                record_blocks<true>(arena, scan, source, own.place, entry, first_block, damage);
        else
            dc_sum =
                record_blocks<false>(arena, scan, source, own.place, entry, first_block, damage);
    }
    const block_sum<uint64_t> dc_sums = sum_over_block(dc_sum);
    if (own.present)
        in_arena<uint64_t>(arena, scan.dc_sums)[index] = dc_sums.before;
    sum_dc_of_groups(arena, scan, number, dc_sums.total);
}

pel_status pel_launch_indexing(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs,
                               pel_damage *damage) {
    const pel_job_list scans = jobs->scans;
    const size_t shared_size = group_shared_size(jobs->most_lookups);
    PEL_TRY(pel_launch(queue, synchronize_groups, scans.blocks, PEL_GROUP_THREADS, shared_size,
                       arena, scans));
    return pel_launch(queue, index_blocks, scans.blocks, PEL_GROUP_THREADS, shared_size, arena,
                      scans, damage);
}
