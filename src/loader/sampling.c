/* Which samples make each batch of an epoch. */
#include "loader/loader.h"
#include "recipe/random.h"

/* The purposes of the loader's own generators. */
#define FOR_ORDER UINT64_MAX
#define FOR_STAND_INS (UINT64_MAX - 1)

size_t pel_loader_sample_count(const pel_loader_plan *plan) {
    const size_t count = plan->source->count, ranks = (size_t)plan->options.world_size;
    const size_t batch_size = (size_t)plan->options.batch_size;
    return plan->options.drop_last ? count / ranks / batch_size * batch_size
                                   : PEL_CEIL_DIV(count, ranks);
}

size_t pel_loader_batch_size(const pel_loader_plan *plan, size_t batch) {
    const size_t whole = (size_t)plan->options.batch_size;
    const size_t remaining = pel_loader_sample_count(plan) - batch * whole;
    return PEL_MIN(whole, remaining);
}

void pel_loader_draw_order(pel_loader_plan *plan) {
    uint64_t state = pel_random_start(plan->options.seed, plan->epoch, FOR_ORDER);
    for (size_t i = 0; i < plan->source->count; i++) {
        const size_t other = plan->options.shuffle ? pel_random_next(&state) % (i + 1) : i;
        plan->order[i] = plan->order[other];
        plan->order[other] = i;
    }
}

/* In the epoch of all ranks. */
static size_t place_of(const pel_loader_plan *plan, size_t batch, size_t member) {
    const size_t sample = batch * (size_t)plan->options.batch_size + member;
    return sample * (size_t)plan->options.world_size + (size_t)plan->options.rank;
}

size_t pel_loader_index(const pel_loader_plan *plan, size_t batch, size_t member) {
    return plan->order[place_of(plan, batch, member) % plan->source->count];
}

/* Bad files lie together, as in a folder that is missing, so the attempts leap through the source.
 * A prime that is larger than any count makes a leap that misses nothing. */
size_t pel_loader_stand_in(const pel_loader_plan *plan, size_t batch, size_t attempt) {
    const uint64_t prime = UINT64_C(18446744073709551557);
    uint64_t state = pel_random_skip(
        pel_random_start(plan->options.seed, plan->epoch, FOR_STAND_INS), place_of(plan, batch, 0));
    const __uint128_t place = pel_random_next(&state) + (__uint128_t)attempt * prime;
    return (size_t)(place % plan->source->count);
}
