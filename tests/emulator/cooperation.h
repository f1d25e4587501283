/* Barriers, warp collectives, atomics and cache hints. Included by device.h. */

static inline void __syncthreads() {
    emu_barrier(false);
}
static inline int __syncthreads_count(int predicate) {
    return (int)emu_barrier(predicate);
}
static inline int __syncthreads_or(int predicate) {
    return emu_barrier(predicate) > 0;
}
static inline void __syncwarp(unsigned mask = ~0u) {
    emu_meet(mask, 0);
}
static inline void __nanosleep(unsigned) {}
static inline void __threadfence() {}

/* Reading an absent lane is undefined on a GPU, so here it gives a value that stands out. */
template <typename T> static inline T emu_shuffle(unsigned mask, T value, unsigned lane) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    const emu_meeting *meeting = emu_meet(mask, bits);
    bits = meeting->present >> lane & 1 ? meeting->values[lane] : 0xA5A5A5A5A5A5A5A5u;
    memcpy(&value, &bits, sizeof value);
    return value;
}
template <typename T>
static inline T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
    return emu_shuffle(mask, value, (emu_here.lane & -width) | (lane & (width - 1)));
}
template <typename T>
static inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = emu_here.lane;
    return emu_shuffle(mask, value, lane % width >= delta ? lane - delta : lane);
}
template <typename T>
static inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = emu_here.lane;
    return emu_shuffle(mask, value, lane % width + delta < (unsigned)width ? lane + delta : lane);
}

static inline unsigned __ballot_sync(unsigned mask, int predicate) {
    const emu_meeting *meeting = emu_meet(mask, predicate != 0);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; lane++)
        votes |= (unsigned)meeting->values[lane] << lane & 1u << lane;
    return votes & meeting->present;
}

/* Stores `result`, of the values `old` and `operand`. */
#define EMU_ATOMIC(name, result)                                                                   \
    template <typename T, typename U> static inline T name(T *address, U given) {                  \
        const T old = *address, operand = (T)given;                                                \
        *address = (result);                                                                       \
        return old;                                                                                \
    }
EMU_ATOMIC(atomicAdd, old + operand)
EMU_ATOMIC(atomicOr, old | operand)
EMU_ATOMIC(atomicXor, old ^ operand)
EMU_ATOMIC(atomicMin, min(old, operand))
EMU_ATOMIC(atomicMax, max(old, operand))

template <typename T> static inline T __ldg(const T *address) {
    return *address;
}
