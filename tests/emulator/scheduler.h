/* Runs a kernel's threads as fibers on the calling thread: block after block, and within a block
 * each warp as far as it can go, which shows up most missing barriers. */
#ifndef PEL_EMULATOR_SCHEDULER_H
#define PEL_EMULATOR_SCHEDULER_H

#include "core/gpu.h"

PEL_BEGIN_DECLS

typedef struct emu_index {
    unsigned x, y, z;
} emu_index;

typedef struct emu_position {
    emu_index thread, block, block_size, grid_size;
    unsigned lane;
    uint8_t *shared_memory;
} emu_position;

/* The running thread's. */
extern __thread emu_position emu_here;

pel_status emu_run(emu_index grid, emu_index block, size_t shared_size, void (*kernel)(void *),
                   void *arguments);

/* The block's barrier. Returns how many threads came with `predicate` set. */
unsigned emu_barrier(bool predicate);

/* What the lanes of a warp brought to a meeting. */
typedef struct emu_meeting {
    unsigned present;
    uint64_t values[32];
} emu_meeting;

/* Waits for the lanes of `mask` that have not returned. */
const emu_meeting *emu_meet(unsigned mask, uint64_t value);

PEL_END_DECLS
#endif
