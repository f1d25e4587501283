/* The tables of lab_math.h, rounded as OpenCV rounds its own. */
#include "ops/color/lab_math.h"

static double srgb_decode(double value) {
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

static double srgb_encode(double light) {
    return light <= 0.0031308 ? light * 12.92 : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

/* OpenCV's cube root: Ken Turkowski's rational approximation on [1/8, 1), truncated to f32. With a
 * correct one, some entries round the other way. */
static float approximate_cube_root(float value) {
    static const double numerator[] = {45.25483397568030, 192.2798368355061, 119.1654824285582,
                                       13.43250139086240, 0.1636161226585754};
    static const double denominator[] = {14.80884093219135, 151.9714051044436, 168.5254414101568,
                                         33.99059413502156, 1};
    const int octaves = (int)floor(ilogbf(value) / 3.0) + 1;
    const double reduced = ldexp(value, -3 * octaves);
    double above = 0, below = 0;
    for (size_t i = 0; i < PEL_COUNT(numerator); i++) {
        above = above * reduced + numerator[i];
        below = below * reduced + denominator[i];
    }
    const double root = ldexp(above / below, octaves);
    const float nearest = (float)root;
    return nearest > root ? nextafterf(nearest, 0) : nearest;
}

static float curve(float t) {
    return t > PEL_LAB_KNEE ? approximate_cube_root(t) : fmaf(t, PEL_LAB_SLOPE, PEL_LAB_BIAS);
}

static void build_to_lab(const void *linear, void *memory) {
    pel_to_lab_table *table = memory;
    for (int i = 0; i < 256; i++)
        table->light[i] =
            *(const bool *)linear ? 8 * i : (int32_t)lrint(PEL_LAB_WHITE * srgb_decode(i / 255.0));
    for (size_t i = 0; i < PEL_COUNT(table->curve); i++)
        table->curve[i] = pel_round_small(32768 * curve((float)i * (1.0f / PEL_LAB_WHITE)));
}

static void build_from_lab(const void *linear, void *memory) {
    pel_from_lab_table *table = memory;
    for (int i = 0; i < 256; i++) {
        const double lightness = i * 100 / 255.0, fy = (lightness + 16) / 116;
        const double y = lightness > 8 ? fy * fy * fy : lightness * 27 / 24389;
        table->lightness[i] = (int32_t)(lrint(16384 * y) | lrint(16384 * fy) << 16);
    }
    for (int i = 0; i < PEL_LAB_LEVELS; i++)
        table->encoded[i] = *(const bool *)linear
                                ? 255 * i / PEL_LAB_LEVELS
                                : (int32_t)lrint(255 * srgb_encode((double)i / PEL_LAB_LEVELS));
}

static uint64_t grid_node(float r, float g, float b) {
    const pel_float_pixel xyz = pel_xyz_from_light(r, g, b);
    const pel_float_pixel lab =
        pel_lab_from_curved(xyz.c[1], curve(xyz.c[0]), curve(xyz.c[1]), curve(xyz.c[2]));
    return (uint64_t)pel_round_small(16384 * lab.c[0] / 100) |
           (uint64_t)pel_round_small(64 * (lab.c[1] + 128)) << 16 |
           (uint64_t)pel_round_small(64 * (lab.c[2] + 128)) << 32;
}

static void build_grid(const void *key, void *memory) {
    (void)key;
    uint64_t *node = ((pel_lab_grid *)memory)->nodes;
    float light[PEL_LAB_GRID + 1];
    for (int i = 0; i <= PEL_LAB_GRID; i++)
        light[i] = (float)srgb_decode(fmin(i / (PEL_LAB_GRID - 1.0), 1));
    for (int r = 0; r <= PEL_LAB_GRID; r++)
        for (int g = 0; g <= PEL_LAB_GRID; g++)
            for (int b = 0; b <= PEL_LAB_GRID; b++)
                *node++ = grid_node(light[r], light[g], light[b]);
}

/* A natural cubic spline through evenly spaced knots. Near black it strays from the true curve by
 * up to 1e-4 of full scale, as OpenCV's does. Only linear light goes to Lab by a spline. */
static void build_spline(const void *linear, void *memory) {
    enum { PIECES = PEL_SPLINE_PIECES };
    pel_spline *table = memory;
    double knot[PIECES + 1], pivot[PIECES] = {0}, square[PIECES + 1] = {0};
    for (int i = 0; i <= PIECES; i++)
        knot[i] = *(const bool *)linear ? curve((float)i * PEL_LAB_CURVE_END / PIECES)
                                        : srgb_encode((double)i / PIECES);
    for (int i = 1; i < PIECES; i++) {
        pivot[i] = 1 / (4 - pivot[i - 1]);
        square[i] = (3 * (knot[i - 1] - 2 * knot[i] + knot[i + 1]) - square[i - 1]) * pivot[i];
    }
    for (int i = PIECES - 1; i >= 0; i--) {
        square[i] -= pivot[i] * square[i + 1];
        float *piece = table->pieces[i];
        piece[0] = (float)knot[i];
        piece[1] = (float)(knot[i + 1] - knot[i] - (2 * square[i] + square[i + 1]) / 3);
        piece[2] = (float)square[i];
        piece[3] = (float)((square[i + 1] - square[i]) / 3);
    }
}

pel_status pel_get_lab_table(pel_queue *queue, pel_type type, bool to_lab, bool linear,
                             const void **table) {
    pel_table_builder build = build_spline;
    size_t size = sizeof(pel_spline);
    if (type == PEL_TYPE_U8) {
        build = to_lab ? build_to_lab : build_from_lab;
        size = to_lab ? sizeof(pel_to_lab_table) : sizeof(pel_from_lab_table);
    } else if (to_lab && !linear) {
        build = build_grid;
        size = sizeof(pel_lab_grid);
    } else if (!to_lab && linear) {
        *table = NULL;
        return PEL_OK;
    }
    return pel_queue_table(queue, build, &linear, sizeof linear, size, table);
}
