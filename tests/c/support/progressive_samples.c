#include "support/progressive_samples.h"

#include "codecs/jpeg/libjpeg_errors.h"
#include "support/random.h"

#include <string.h>

enum { MAX_SCANS = 500 };

typedef struct script {
    jpeg_scan_info scans[MAX_SCANS];
    int count;
    int low_bits[PEL_MAX_PLANES][64]; /* -1 before a coefficient's first scan */
} script;

/* Adds a scan for the next bits of the band, which all have come equally far. */
static void add_scan(script *plan, uint64_t *seed, jpeg_scan_info scan) {
    const int reached = plan->low_bits[scan.component_index[0]][scan.Ss];
    scan.Ah = PEL_MAX(reached, 0);
    scan.Al = reached < 0 ? random_between(seed, 0, 4) : reached - 1;
    for (int i = 0; i < scan.comps_in_scan; i++)
        for (int k = scan.Ss; k <= scan.Se; k++)
            plan->low_bits[scan.component_index[i]][k] = scan.Al;
    plan->scans[plan->count++] = scan;
}

/* From `first` on, a band of coefficients or, for DC, a set of components that can share a scan. */
static jpeg_scan_info random_scan(const script *plan, uint64_t *seed, int components, int component,
                                  int first) {
    const int *low_bits = plan->low_bits[component];
    jpeg_scan_info scan = {1, {component}, first, first, 0, 0};
    for (int other = component + 1; first == 0 && other < components; other++)
        if (plan->low_bits[other][0] == low_bits[0] && random_between(seed, 0, 3))
            scan.component_index[scan.comps_in_scan++] = other;
    const bool whole = plan->count > 100 || random_between(seed, 0, 1);
    const int limit = whole ? 63 : random_between(seed, first, 63);
    while (first > 0 && scan.Se < limit && low_bits[scan.Se + 1] == low_bits[first])
        scan.Se++;
    return scan;
}

static void write_script(script *plan, uint64_t *seed, int components) {
    plan->count = 0;
    memset(plan->low_bits, -1, sizeof plan->low_bits);
    for (unsigned unfinished = (1U << components) - 1; unfinished;) {
        const int component = random_between(seed, 0, components - 1);
        const int *low_bits = plan->low_bits[component];
        int first = low_bits[0] < 0 ? 0 : random_between(seed, 0, 1);
        while (first < 64 && low_bits[first] == 0)
            first++;
        if (first < 64)
            add_scan(plan, seed, random_scan(plan, seed, components, component, first));
        else if (low_bits[0] == 0)
            unfinished &= ~(1U << component);
    }
}

/* The choices that mozjpeg searches: the whole DC, for all components or each; then for each
 * component two bands that may leave out some low bits, and a scan for each of those. */
static void write_mozjpeg_script(script *plan, uint64_t *seed, int components) {
    static const int splits[] = {2, 5, 8, 12, 18};
    const bool shares_dc = random_between(seed, 0, 1);
    plan->count = 0;
    for (int i = 0; i < (shares_dc ? 1 : components); i++)
        plan->scans[plan->count++] =
            (jpeg_scan_info){shares_dc ? components : 1, {i, 1, 2, 3}, 0, 0, 0, 0};
    for (int i = 0; i < components; i++) {
        const int split = splits[random_between(seed, 0, 4)], low_bit = random_between(seed, 0, 3);
        plan->scans[plan->count++] = (jpeg_scan_info){1, {i}, 1, split, 0, low_bit};
        plan->scans[plan->count++] = (jpeg_scan_info){1, {i}, split + 1, 63, 0, low_bit};
        for (int bit = low_bit; bit > 0; bit--)
            plan->scans[plan->count++] = (jpeg_scan_info){1, {i}, 1, 63, bit, bit - 1};
    }
}

/* Any density and size, so that there are long runs of zeros and long runs of corrections. */
static void fill_block(JCOEF *block, uint64_t *seed, int busy_blocks) {
    block[0] = (JCOEF)(random_between(seed, -1023, 1023) >> random_between(seed, 0, 8));
    if (random_between(seed, 0, 255) >= busy_blocks)
        return;
    const int density = 1 << random_between(seed, 0, 6), limit = 1023 >> random_between(seed, 0, 9);
    for (int k = 1; k < 64; k++)
        if (random_between(seed, 0, 63) < density)
            block[k] =
                (JCOEF)(random_between(seed, 0, 31) ? random_between(seed, -limit, limit) : 1);
}

static void choose_sampling(j_compress_ptr codec, uint64_t *seed) {
    static const uint8_t factors[][4] = {{0x11, 0x11, 0x11, 0x11}, {0x22, 0x11, 0x11, 0x22},
                                         {0x21, 0x11, 0x11, 0x21}, {0x12, 0x11, 0x11, 0x11},
                                         {0x41, 0x11, 0x21, 0x11}, {0x11, 0x22, 0x12, 0x21},
                                         {0x32, 0x11, 0x11, 0x12}, {0x14, 0x12, 0x11, 0x11}};
    const uint8_t *chosen = factors[random_between(seed, 0, PEL_COUNT(factors) - 1)];
    for (int i = 0; i < codec->num_components; i++) {
        codec->comp_info[i].h_samp_factor = chosen[i] >> 4;
        codec->comp_info[i].v_samp_factor = chosen[i] & 15;
    }
}

static void write_blocks(j_compress_ptr codec, uint64_t *seed, outline wanted) {
    j_common_ptr common = (j_common_ptr)codec;
    const JDIMENSION columns = (JDIMENSION)wanted.width / 8 + 4;
    const JDIMENSION rows = (JDIMENSION)wanted.height / 8 + 4;
    jvirt_barray_ptr arrays[PEL_MAX_PLANES];
    for (int i = 0; i < wanted.components; i++)
        arrays[i] = codec->mem->request_virt_barray(common, JPOOL_IMAGE, TRUE, columns, rows, 4);
    jpeg_write_coefficients(codec, arrays);
    for (int i = 0; i < wanted.components; i++)
        for (JDIMENSION y = 0; y < rows; y++) {
            JBLOCKROW row = codec->mem->access_virt_barray(common, arrays[i], y, 1, TRUE)[0];
            for (JDIMENSION x = 0; x < columns; x++)
                fill_block(row[x], seed, wanted.busy_blocks);
        }
    jpeg_finish_compress(codec);
}

pel_buffer make_progressive(uint64_t *seed, outline wanted) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    script plan;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &data, &size);
    codec.image_width = (JDIMENSION)wanted.width;
    codec.image_height = (JDIMENSION)wanted.height;
    codec.input_components = wanted.components;
    codec.in_color_space =
        (J_COLOR_SPACE[]){JCS_GRAYSCALE, JCS_UNKNOWN, JCS_YCbCr, JCS_CMYK}[wanted.components - 1];
    jpeg_set_defaults(&codec);
#if JPEG_LIB_VERSION >= 70
    jpeg_calc_jpeg_dimensions(&codec);
#endif
    choose_sampling(&codec, seed);
    codec.restart_interval = (unsigned)wanted.restart_interval;
    jpeg_simple_progression(&codec);
    if (wanted.scans != SCANS_LIBJPEG) {
        (wanted.scans == SCANS_MOZJPEG ? write_mozjpeg_script : write_script)(&plan, seed,
                                                                              wanted.components);
        codec.scan_info = plan.scans;
        codec.num_scans = plan.count;
    }
    write_blocks(&codec, seed, wanted);
    jpeg_destroy_compress(&codec);
    return (pel_buffer){data, size, size};
}

outline random_outline(uint64_t *seed, int largest) {
    outline wanted = {.components = (int[]){1, 3, 3, 4}[random_between(seed, 0, 3)]};
    wanted.width = random_between(seed, 1, largest);
    wanted.height = random_between(seed, 1, largest);
    wanted.restart_interval = random_between(seed, 0, 1) ? 0 : random_between(seed, 1, 20);
    wanted.busy_blocks = 256 >> random_between(seed, 0, 4);
    wanted.scans = random_between(seed, 0, 1)
                       ? SCANS_RANDOM
                       : (scan_style)random_between(seed, SCANS_LIBJPEG, SCANS_MOZJPEG);
    return wanted;
}
