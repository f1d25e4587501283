/* The progressive entropy decoder, against the coefficients that libjpeg-turbo reads. */
#include "support/jpeg_samples.h"
#include "support/progressive_samples.h"
#include "support/suite.h"

#include "codecs/jpeg/libjpeg_errors.h"
#include "codecs/jpeg/progressive/progressive.h"
#include "codecs/options.h"
#include "core/buffer.h"

#include <stdlib.h>
#include <string.h>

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
    pel_buffer file = make_progressive(seed, wanted);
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
    check_clean(&seed, (outline){1001, 703, 3, .busy_blocks = 256, .scans = SCANS_LIBJPEG});
    check_clean(&seed, (outline){1200, 900, 1, .restart_interval = 9000, .busy_blocks = 256});
}

static void the_longest_end_of_band_runs_cross_rows(void **state) {
    (void)state;
    uint64_t seed = 3;
    check_clean(&seed, (outline){1600, 1600, 1, .busy_blocks = 0, .scans = SCANS_LIBJPEG});
}

static void damaged_files_are_exact_or_declined(void **state) {
    (void)state;
    uint64_t seed = 4;
    int verdicts[CLEAN + 1] = {0};
    for (int i = 0; i < 100; i++) {
        pel_buffer original = make_progressive(&seed, random_outline(&seed, 40));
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
