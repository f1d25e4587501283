/* The progressive entropy decoder, against the coefficients that libjpeg-turbo reads. */
#include "support/jpeg_samples.h"
#include "support/suite.h"

#include "codecs/jpeg/libjpeg_errors.h"
#include "codecs/jpeg/progressive/progressive.h"
#include "codecs/options.h"
#include "core/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SCANS = 500 };

/* How a generated file looks. Its scans and coefficients come from the seed. */
typedef struct outline {
    int width, height, components;
    int restart_interval;
    int busy_blocks; /* of 256; the others have no AC coefficients */
    bool usual_scans;
} outline;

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

static pel_buffer make_file(uint64_t *seed, outline wanted) {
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
    if (!wanted.usual_scans) {
        write_script(&plan, seed, wanted.components);
        codec.scan_info = plan.scans;
        codec.num_scans = plan.count;
    }
    write_blocks(&codec, seed, wanted);
    jpeg_destroy_compress(&codec);
    return (pel_buffer){data, size, size};
}

static outline random_outline(uint64_t *seed, int largest) {
    outline wanted = {.components = (int[]){1, 3, 3, 4}[random_between(seed, 0, 3)]};
    wanted.width = random_between(seed, 1, largest);
    wanted.height = random_between(seed, 1, largest);
    wanted.restart_interval = random_between(seed, 0, 1) ? 0 : random_between(seed, 1, 20);
    wanted.busy_blocks = 256 >> random_between(seed, 0, 4);
    wanted.usual_scans = random_between(seed, 0, 3) == 0;
    return wanted;
}

static void compare_plane(j_decompress_ptr codec, jvirt_barray_ptr array, int component,
                          const pel_coefficient_plane *plane) {
    static const uint8_t zigzag[64] = PEL_ZIGZAG_ORDER;
    const jpeg_component_info *info = &codec->comp_info[component];
    for (JDIMENSION y = 0; y < info->height_in_blocks; y++) {
        JBLOCKROW row = codec->mem->access_virt_barray((j_common_ptr)codec, array, y, 1, FALSE)[0];
        const int16_t *actual = plane->blocks + 64 * (size_t)y * (size_t)plane->columns;
        for (size_t i = 0; i < 64 * (size_t)info->width_in_blocks; i++)
            if (actual[i] != row[i / 64][zigzag[i % 64]])
                fail_msg("component %d, block %zu,%u, coefficient %zu is %d, not %d", component,
                         i / 64, y, i % 64, actual[i], row[i / 64][zigzag[i % 64]]);
    }
}

static void compare_with_libjpeg(const pel_jpeg_frame *frame, const pel_coefficient_plane *planes) {
    pel_libjpeg_errors errors;
    struct jpeg_decompress_struct codec = {.err = pel_libjpeg_errors_init(&errors)};
    if (setjmp(errors.escape))
        fail_msg("libjpeg-turbo refuses a file that passed as clean: %s", errors.message);
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, frame->file.data, frame->file.size);
    jpeg_read_header(&codec, TRUE);
    jvirt_barray_ptr *arrays = jpeg_read_coefficients(&codec);
    if (errors.status != PEL_OK && !frame->warning)
        fail_msg("libjpeg-turbo warns of a file that passed as clean: %s", errors.message);
    for (int i = 0; i < PEL_MAX_PLANES && planes[i].blocks; i++)
        compare_plane(&codec, arrays[i], i, &planes[i]);
    jpeg_destroy_decompress(&codec);
}

/* Planes and scratch are exactly as large as they must be, for the sanitizers. */
static bool decode_and_compare(const pel_jpeg_frame *frame, pel_instruction_set instructions) {
    pel_coefficient_plane planes[PEL_MAX_PLANES] = {0};
    for (int i = 0; i < frame->header.info.component_count; i++) {
        planes[i] = pel_coefficient_grid(&frame->header, i);
        const size_t size = 128 * (size_t)planes[i].columns * (size_t)planes[i].rows;
        planes[i].blocks = aligned_alloc(128, size);
        assert_non_null(planes[i].blocks);
        memset(planes[i].blocks, 0x5a, size);
    }
    pel_buffer scratch = {0};
    bool clean = false;
    assert_ok(pel_read_progressive(frame, instructions, &scratch, planes, &clean));
    if (clean)
        compare_with_libjpeg(frame, planes);
    pel_buffer_free(&scratch);
    for (int i = 0; i < PEL_MAX_PLANES; i++)
        free(planes[i].blocks);
    return clean;
}

typedef enum verdict { NOT_OFFERED, DECLINED, CLEAN } verdict;

/* Whatever the verdict, both instruction sets agree on it, and a clean file is exact. */
static verdict judge(const pel_buffer *file) {
    static const pel_standard_tables unused;
    pel_decode_options options;
    assert_ok(pel_settle_decode_options(&(pel_decode_options){.max_pixels = 1 << 22}, &options));
    pel_jpeg_frame frame = {0};
    const pel_jpeg_info *info = &frame.header.info;
    verdict outcome = NOT_OFFERED;
    if (pel_jpeg_parse(bytes_of(file), &options, &unused, NULL, &frame) >= 0 && !frame.irregular &&
        info->process == PEL_JPEG_PROGRESSIVE && !info->arithmetic) {
        const bool clean = decode_and_compare(&frame, PEL_INSTRUCTIONS_PORTABLE);
        assert_int_equal(decode_and_compare(&frame, pel_best_instruction_set()), clean);
        outcome = clean ? CLEAN : DECLINED;
    }
    pel_jpeg_frame_free(&frame);
    return outcome;
}

static void check_clean(uint64_t *seed, outline wanted) {
    pel_buffer file = make_file(seed, wanted);
    assert_int_equal(judge(&file), CLEAN);
    pel_buffer_free(&file);
}

static void random_scripts_give_libjpeg_coefficients(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 400; i++)
        check_clean(&seed, random_outline(&seed, i % 8 ? 50 : 200));
}

/* These have codes of 16 bits, and segments of several pieces. */
static void large_files_give_libjpeg_coefficients(void **state) {
    (void)state;
    uint64_t seed = 2;
    check_clean(&seed, (outline){1001, 703, 3, .busy_blocks = 256, .usual_scans = true});
    check_clean(&seed, (outline){1200, 900, 1, .restart_interval = 9000, .busy_blocks = 256});
}

static void the_longest_end_of_band_runs_cross_rows(void **state) {
    (void)state;
    uint64_t seed = 3;
    check_clean(&seed, (outline){1600, 1600, 1, .busy_blocks = 0, .usual_scans = true});
}

static void damaged_files_are_exact_or_declined(void **state) {
    (void)state;
    uint64_t seed = 4;
    int verdicts[CLEAN + 1] = {0};
    for (int i = 0; i < 100; i++) {
        pel_buffer original = make_file(&seed, random_outline(&seed, 40));
        for (int attempt = 0; attempt < 100; attempt++) {
            pel_buffer damaged = {0};
            assert_ok(pel_buffer_append(&damaged, original.data, original.size));
            mutate_jpeg(&damaged, &seed);
            verdicts[judge(&damaged)]++;
            pel_buffer_free(&damaged);
        }
        pel_buffer_free(&original);
    }
    assert_in_range(verdicts[CLEAN], 500, 9500);
    assert_in_range(verdicts[DECLINED], 500, 9500);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_scripts_give_libjpeg_coefficients),
        cmocka_unit_test(large_files_give_libjpeg_coefficients),
        cmocka_unit_test(the_longest_end_of_band_runs_cross_rows),
        cmocka_unit_test(damaged_files_are_exact_or_declined),
    };
    return RUN_SUITE(tests, argc, argv);
}
