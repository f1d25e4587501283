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
static inline int __syncthreads_and(int predicate) {
    return emu_barrier(!predicate) == 0;
}
static inline void __syncwarp(unsigned mask = ~0u) {
    emu_meet(mask, 0);
}
static inline void __nanosleep(unsigned) {}
static inline void __threadfence() {}
static inline void __threadfence_block() {}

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
template <typename T> static inline T __shfl_xor_sync(unsigned mask, T value, int bits, int = 32) {
    return emu_shuffle(mask, value, emu_here.lane ^ bits);
}

static inline unsigned __ballot_sync(unsigned mask, int predicate) {
    const emu_meeting *meeting = emu_meet(mask, predicate != 0);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; lane++)
        votes |= (unsigned)meeting->values[lane] << lane & 1u << lane;
    return votes & meeting->present;
}
static inline int __any_sync(unsigned mask, int predicate) {
    return __ballot_sync(mask, predicate) != 0;
}
static inline int __all_sync(unsigned mask, int predicate) {
    return __ballot_sync(mask, !predicate) == 0;
}

#define EMU_ATOMIC(name, result)                                                                   \
    template <typename T, typename U> static inline T name(T *address, U operand) {                \
        const T old = *address, value = (T)operand;                                                \
        *address = result;                                                                         \
        return old;                                                                                \
    }
EMU_ATOMIC(atomicAdd, old + value)
EMU_ATOMIC(atomicSub, old - value)
EMU_ATOMIC(atomicOr, old | value)
EMU_ATOMIC(atomicAnd, (old & value))
EMU_ATOMIC(atomicMin, old < value ? old : value)
EMU_ATOMIC(atomicMax, old > value ? old : value)
EMU_ATOMIC(atomicExch, value)

template <typename T> static inline T atomicCAS(T *address, T expected, T value) {
    const T old = *address;
    *address = old == expected ? value : old;
    return old;
}

#define EMU_LOAD(name)                                                                             \
    template <typename T> static inline T name(const T *address) {                                 \
        return *address;                                                                           \
    }
#define EMU_STORE(name)                                                                            \
    template <typename T> static inline void name(T *address, T value) {                           \
        *address = value;                                                                          \
    }
EMU_LOAD(__ldg)
EMU_LOAD(__ldcs)
EMU_LOAD(__ldcg)
EMU_STORE(__stcs)
EMU_STORE(__stcg)
