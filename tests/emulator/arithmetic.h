/* Vector types and arithmetic intrinsics. Included by device.h. */

#define EMU_VECTORS(name, T)                                                                       \
    struct alignas(2 * sizeof(T)) name##2 {                                                        \
        T x, y;                                                                                    \
    };                                                                                             \
    struct name##3 {                                                                               \
        T x, y, z;                                                                                 \
    };                                                                                             \
    struct alignas(4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16) name##4 {                              \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    static inline name##2 make_##name##2(T x, T y) {                                               \
        return {x, y};                                                                             \
    }                                                                                              \
    static inline name##3 make_##name##3(T x, T y, T z) {                                          \
        return {x, y, z};                                                                          \
    }                                                                                              \
    static inline name##4 make_##name##4(T x, T y, T z, T w) {                                     \
        return {x, y, z, w};                                                                       \
    }
EMU_VECTORS(uchar, uint8_t)
EMU_VECTORS(short, int16_t)
EMU_VECTORS(ushort, uint16_t)
EMU_VECTORS(int, int32_t)
EMU_VECTORS(uint, uint32_t)
EMU_VECTORS(float, float)
EMU_VECTORS(double, double)

template <typename A, typename B> static inline auto min(A a, B b) {
    using T = decltype(a + b);
    return (T)a < (T)b ? (T)a : (T)b;
}
template <typename A, typename B> static inline auto max(A a, B b) {
    using T = decltype(a + b);
    return (T)a > (T)b ? (T)a : (T)b;
}

template <typename To, typename From> static inline To emu_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

static inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const uint64_t bytes = (uint64_t)high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (unsigned)(bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
    return result;
}

/* Sums the products of `count` fields of `a` with bytes of `b`, signed as T is. */
template <typename T> static inline T emu_dot(T a, T b, T sum, int count, int first_byte) {
    const int bits = 32 / count;
    for (int i = 0; i < count; i++)
        sum += ((T)((unsigned)a << (32 - bits * (i + 1))) >> (32 - bits)) *
               ((T)((unsigned)b << (24 - 8 * (first_byte + i))) >> 24);
    return sum;
}

/* Applies `result`, of the fields x and y, to each field of type T. */
#define EMU_PACKED(name, T, result)                                                                \
    static inline unsigned name(unsigned a, unsigned b) {                                          \
        const unsigned bits = 8 * sizeof(T), mask = (1u << bits) - 1;                              \
        unsigned packed = 0;                                                                       \
        for (unsigned shift = 0; shift < 32; shift += bits) {                                      \
            const int x = (T)(a >> shift), y = (T)(b >> shift);                                    \
            packed |= ((unsigned)(result)&mask) << shift;                                          \
        }                                                                                          \
        return packed;                                                                             \
    }
EMU_PACKED(__vminu2, uint16_t, min(x, y))
EMU_PACKED(__vmaxu2, uint16_t, max(x, y))
EMU_PACKED(__vabsdiffu4, uint8_t, abs(x - y))
EMU_PACKED(__vcmpleu4, uint8_t, x <= y ? 255 : 0)

/* clang-format off */
static inline int __dp4a(int a, int b, int c) { return emu_dot(a, b, c, 4, 0); }
static inline unsigned __dp4a(unsigned a, unsigned b, unsigned c) { return emu_dot(a, b, c, 4, 0); }
static inline int __dp2a_lo(int a, int b, int c) { return emu_dot(a, b, c, 2, 0); }
static inline int __dp2a_hi(int a, int b, int c) { return emu_dot(a, b, c, 2, 2); }
static inline unsigned __dp2a_lo(unsigned a, unsigned b, unsigned c) { return emu_dot(a, b, c, 2, 0); }
static inline unsigned __dp2a_hi(unsigned a, unsigned b, unsigned c) { return emu_dot(a, b, c, 2, 2); }

static inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) { return ((uint64_t)high << 32 | low) << (shift & 31) >> 32; }
static inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) { return ((uint64_t)high << 32 | low) >> (shift & 31); }
static inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) { return ((uint64_t)high << 32 | low) >> min(shift, 32u); }
static inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) { return ((uint64_t)high << 32 | low) << min(shift, 32u) >> 32; }
static inline unsigned __brev(unsigned x) { x = __builtin_bswap32(x); x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f); x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333); return (x & 0x55555555) << 1 | (x >> 1 & 0x55555555); }
static inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
static inline int __ffs(int x) { return __builtin_ffs(x); }
static inline int __popc(unsigned x) { return __builtin_popcount(x); }
static inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t)a * b >> 32; }

static inline unsigned __float_as_uint(float x) { return emu_bits<unsigned>(x); }
static inline float __uint_as_float(unsigned x) { return emu_bits<float>(x); }
static inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }

#ifdef __clang__
#define _Float16 __fp16
#endif
struct __half { _Float16 value; };
static inline __half __float2half_rn(float x) { return {(_Float16)x}; }
static inline float __half2float(__half x) { return x.value; }
static inline uint16_t __half_as_ushort(__half x) { return emu_bits<uint16_t>(x); }
static inline __half __ushort_as_half(uint16_t x) { return emu_bits<__half>(x); }
/* clang-format on */
