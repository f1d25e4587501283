#include "emulator/scheduler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef __x86_64__
#error "the emulator switches stacks in x86-64 assembly"
#endif

/* The odd kibibyte spreads the stacks over the cache's sets. */
enum { STACK_SIZE = 65 << 10, MAX_THREADS = 1024, WARP = 32, MAX_SHARED = 227 << 10 };

typedef struct fiber {
    void *stack_pointer;
    emu_index index;
    unsigned mask;
    uint64_t value;
    const emu_meeting *meeting;
} fiber;

typedef struct warp {
    unsigned alive, runnable, meeting_lanes; /* a bit for each lane */
    /* By lowest lane. That lane may go on to another meeting before the others have looked. */
    emu_meeting meetings[WARP][2];
    uint8_t turns[WARP];
} warp;

typedef struct block_state {
    void (*kernel)(void *);
    void *arguments;
    void *scheduler_stack_pointer;
    uint8_t *stacks;
    unsigned threads, current, votes, counted_votes;
    fiber fibers[MAX_THREADS];
    warp warps[MAX_THREADS / WARP];
} block_state;

__thread emu_position emu_here;
static __thread block_state *running;

/* Saves the registers that a callee must keep on this stack, and resumes the other. */
void emu_switch(void **save, void *resume);
__asm__(".text\n.hidden emu_switch\n.globl emu_switch\nemu_switch:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "pop %rax; jmp *%rax\n");

static void fail(const char *fault) {
    (void)fprintf(stderr, "emulated GPU: %s, in block (%u, %u, %u)\n", fault, emu_here.block.x,
                  emu_here.block.y, emu_here.block.z);
    abort();
}

static void suspend(block_state *state) {
    emu_switch(&state->fibers[state->current].stack_pointer, state->scheduler_stack_pointer);
}

static void fiber_main(void) {
    block_state *state = running;
    state->kernel(state->arguments);
    state->warps[state->current / WARP].alive &= ~(1U << state->current % WARP);
    suspend(state);
}

unsigned emu_barrier(bool predicate) {
    block_state *state = running;
    state->votes += predicate;
    suspend(state);
    return state->counted_votes;
}

const emu_meeting *emu_meet(unsigned mask, uint64_t value) {
    block_state *state = running;
    fiber *self = &state->fibers[state->current];
    if (!(mask >> state->current % WARP & 1))
        fail("a lane is missing from its own mask");
    self->mask = mask;
    self->value = value;
    state->warps[state->current / WARP].meeting_lanes |= 1U << state->current % WARP;
    suspend(state);
    return self->meeting;
}

static void hold_meetings(warp *group, fiber *lanes) {
    for (unsigned left = group->meeting_lanes; left;) {
        const int first = __builtin_ctz(left);
        const unsigned wanted = lanes[first].mask & group->alive;
        emu_meeting *meeting = &group->meetings[first][group->turns[first] ^= 1];
        meeting->present = 0;
        for (int lane = first; lane < WARP; lane++) {
            if (!((wanted & left) >> lane & 1) || lanes[lane].mask != lanes[first].mask)
                continue;
            meeting->present |= 1U << lane;
            meeting->values[lane] = lanes[lane].value;
            lanes[lane].meeting = meeting;
        }
        left &= ~meeting->present;
        if (meeting->present == wanted) {
            group->meeting_lanes &= ~wanted;
            group->runnable |= wanted;
        }
    }
}

/* Until each lane has returned or reached the block's barrier. */
static void run_warp(block_state *state, unsigned number) {
    warp *group = &state->warps[number];
    group->runnable = group->alive;
    while (group->runnable) {
        for (; group->runnable; group->runnable &= group->runnable - 1) {
            emu_here.lane = (unsigned)__builtin_ctz(group->runnable);
            state->current = number * WARP + emu_here.lane;
            emu_here.thread = state->fibers[state->current].index;
            emu_switch(&state->scheduler_stack_pointer,
                       state->fibers[state->current].stack_pointer);
        }
        hold_meetings(group, &state->fibers[(size_t)number * WARP]);
    }
    if (group->meeting_lanes)
        fail("lanes wait for others of their warp that never come");
}

static void run_block(block_state *state) {
    enum { SAVED_REGISTERS = 6 };
    const unsigned warps = PEL_CEIL_DIV(state->threads, WARP);
    for (unsigned i = 0; i < state->threads; i++) {
        void **top = (void **)(state->stacks + (size_t)(i + 1) * STACK_SIZE);
        top[-1] = NULL; /* fiber_main's return address */
        top[-2] = (void *)fiber_main;
        state->fibers[i].stack_pointer = top - 2 - SAVED_REGISTERS;
        state->warps[i / WARP].alive |= 1U << i % WARP;
    }
    for (unsigned alive = 1; alive;) {
        alive = 0;
        for (unsigned number = 0; number < warps; number++) {
            run_warp(state, number);
            alive |= state->warps[number].alive;
        }
        state->counted_votes = state->votes;
        state->votes = 0;
    }
}

static void run_grid(block_state *state, size_t shared_size) {
    const emu_index grid = emu_here.grid_size, size = emu_here.block_size;
    for (unsigned i = 0; i < state->threads; i++)
        state->fibers[i].index = (emu_index){i % size.x, i / size.x % size.y, i / size.x / size.y};
    for (unsigned z = 0; z < grid.z; z++)
        for (unsigned y = 0; y < grid.y; y++)
            for (unsigned x = 0; x < grid.x; x++) {
                emu_here.block = (emu_index){x, y, z};
                memset(emu_here.shared_memory, 0xA5, shared_size);
                run_block(state);
            }
}

/* Mapped once for each host thread, and never returned: fresh stacks are slow to fault in. */
static block_state *thread_state(void) {
    const size_t stacks_size = (size_t)MAX_THREADS * STACK_SIZE;
    if (!running) {
        uint8_t *memory = mmap(NULL, stacks_size + sizeof(block_state), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED)
            fail("no memory for stacks");
        running = (block_state *)(memory + stacks_size);
        running->stacks = memory;
    }
    return running;
}

pel_status emu_run(emu_index grid, emu_index block, size_t shared_size, void (*kernel)(void *),
                   void *arguments) {
    const size_t threads = (size_t)block.x * block.y * block.z;
    if (threads == 0 || threads > MAX_THREADS || block.z > 64 || shared_size > MAX_SHARED ||
        grid.x - 1 >= INT32_MAX || grid.y - 1 >= 65535 || grid.z - 1 >= 65535)
        return pel_fail(PEL_ERROR_DEVICE,
                        "invalid launch: grid %ux%ux%u, block %ux%ux%u, %zu bytes of shared memory",
                        grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_size);
    uint8_t *shared_memory = aligned_alloc(16, PEL_ROUND_UP(PEL_MAX(shared_size, 1), 16));
    if (!shared_memory)
        return pel_fail(PEL_ERROR_MEMORY, "out of memory for a launch");
    block_state *state = thread_state();
    state->kernel = kernel;
    state->arguments = arguments;
    state->threads = (unsigned)threads;
    emu_here =
        (emu_position){.block_size = block, .grid_size = grid, .shared_memory = shared_memory};
    pel_gpu_enter(NULL);
    run_grid(state, shared_size);
    pel_gpu_leave(NULL);
    free(shared_memory);
    return PEL_OK;
}
