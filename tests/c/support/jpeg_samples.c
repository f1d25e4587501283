#include "support/jpeg_samples.h"

#include "codecs/jpeg/libjpeg_errors.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

static J_COLOR_SPACE space_of(pel_layout layout) {
    static const J_COLOR_SPACE spaces[] = {
        [PEL_LAYOUT_DEFAULT] = JCS_YCbCr, [PEL_LAYOUT_GRAY] = JCS_GRAYSCALE,
        [PEL_LAYOUT_RGB] = JCS_RGB,       [PEL_LAYOUT_BGR] = JCS_EXT_BGR,
        [PEL_LAYOUT_RGBA] = JCS_EXT_RGBA, [PEL_LAYOUT_BGRA] = JCS_EXT_BGRA,
        [PEL_LAYOUT_YCBCR] = JCS_YCbCr,   [PEL_LAYOUT_CMYK] = JCS_CMYK,
        [PEL_LAYOUT_YCCK] = JCS_YCCK};
    return spaces[layout];
}

static uint8_t paint(const jpeg_recipe *recipe, int x, int y, int channel, uint64_t *seed) {
    const uint32_t tint = recipe->seed * 37 + (uint32_t)channel * 71;
    switch (recipe->picture) {
    case PICTURE_FLAT:
        return (uint8_t)tint;
    case PICTURE_STRIPES:
        return x / 2 % 2 ? 255 : (uint8_t)(tint % 64);
    case PICTURE_NOISE:
        return (uint8_t)random_next(seed);
    case PICTURE_PAGE:
        return (recipe->seed + (uint32_t)y / 40) % 7 < 2 && (x / 21 + y / 9) % 23 == 0
                   ? (uint8_t)random_next(seed)
                   : 255;
    case PICTURE_GRID:
        return (uint32_t)x % recipe->seed && (uint32_t)y % recipe->seed ? 255 : 0;
    case PICTURE_CHECKS:
        return (x + y) % 2 ? 255 : 0;
    default: /* ramps with edges, and grain that comes and goes */
        return (uint8_t)(tint + (uint32_t)(x * (channel + 1) + y * (3 - channel)) / 2 +
                         random_next(seed) % (uint32_t)(1 + (x / 13 + y / 11) % 5 * 9));
    }
}

static void use_high_slots(struct jpeg_compress_struct *codec) {
    for (int i = 0; i < 2; i++) {
        codec->quant_tbl_ptrs[3 - i] = codec->quant_tbl_ptrs[i];
        codec->dc_huff_tbl_ptrs[3 - i] = codec->dc_huff_tbl_ptrs[i];
        codec->ac_huff_tbl_ptrs[2 + i] = codec->ac_huff_tbl_ptrs[i];
    }
    for (int i = 0; i < codec->num_components; i++) {
        codec->comp_info[i].quant_tbl_no = 3 - i % 2;
        codec->comp_info[i].dc_tbl_no = 3 - i % 2;
        codec->comp_info[i].ac_tbl_no = 2 + i / 2;
    }
}

static void draw_code_lengths(JHUFF_TBL *table, int shortest, uint64_t *seed) {
    int symbols = 0;
    for (int length = 1; length <= 16; length++) {
        symbols += table->bits[length];
        table->bits[length] = 0;
    }
    while (symbols-- > 0)
        table->bits[random_between(seed, shortest, 16)]++;
}

static void configure(struct jpeg_compress_struct *codec, const jpeg_recipe *recipe,
                      jpeg_scan_info *scans) {
    const char *digits = recipe->sampling ? recipe->sampling : "";
    codec->image_width = (JDIMENSION)recipe->width;
    codec->image_height = (JDIMENSION)recipe->height;
    codec->in_color_space = space_of(recipe->color_space);
    codec->input_components = recipe->color_space ? pel_layout_channels(recipe->color_space) : 3;
    jpeg_set_defaults(codec);
    jpeg_set_colorspace(codec, codec->in_color_space);
    jpeg_set_quality(codec, recipe->quality ? recipe->quality : 90, FALSE);
    for (int i = 0; i < codec->num_components; i++) {
        codec->comp_info[i].h_samp_factor = *digits ? *digits++ - '0' : 1;
        codec->comp_info[i].v_samp_factor = *digits ? *digits++ - '0' : 1;
        scans[i] = (jpeg_scan_info){.comps_in_scan = 1, .component_index = {i}, .Se = 63};
    }
    if (recipe->high_table_slots)
        use_high_slots(codec);
    codec->restart_interval = (unsigned)recipe->restart_interval;
    codec->arith_code = recipe->arithmetic;
    codec->optimize_coding = recipe->optimize && !recipe->arithmetic;
    if (recipe->progressive) {
        jpeg_simple_progression(codec);
    } else if (recipe->scan_each_component) {
        codec->scan_info = scans;
        codec->num_scans = codec->num_components;
    }
}

static void write_orientation(struct jpeg_compress_struct *codec, int orientation) {
    uint8_t little[] = "Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0?\0\0\0\0\0\0";
    uint8_t big[] = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0\0\0\0";
    uint8_t *exif = orientation % 2 ? little : big;
    *(uint8_t *)memchr(exif, '?', sizeof big) = (uint8_t)orientation;
    jpeg_write_marker(codec, JPEG_APP0 + 1, exif, sizeof big);
}

pel_buffer make_jpeg(jpeg_recipe recipe) {
    struct jpeg_compress_struct codec;
    struct jpeg_error_mgr errors;
    jpeg_scan_info scans[PEL_MAX_PLANES];
    unsigned char *data = NULL;
    unsigned long size = 0;
    uint64_t seed = recipe.seed;
    codec.err = jpeg_std_error(&errors);
    errors.trace_level = -1; /* 16-bit tables draw a remark */
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &data, &size);
    configure(&codec, &recipe, scans);
    for (int i = 0; recipe.sparse_codes && i < NUM_HUFF_TBLS; i++)
        if (codec.dc_huff_tbl_ptrs[i]) {
            draw_code_lengths(codec.dc_huff_tbl_ptrs[i], 4, &seed);
            draw_code_lengths(codec.ac_huff_tbl_ptrs[i], 8, &seed);
        }
    jpeg_start_compress(&codec, TRUE);
    if (recipe.orientation)
        write_orientation(&codec, recipe.orientation);
    const int channels = codec.input_components;
    JSAMPARRAY row = codec.mem->alloc_sarray((j_common_ptr)&codec, JPOOL_IMAGE,
                                             (JDIMENSION)(recipe.width * channels), 1);
    for (int y = 0; y < recipe.height; y++) {
        for (int i = 0; i < recipe.width * channels; i++)
            row[0][i] = paint(&recipe, i / channels, y, i % channels, &seed);
        jpeg_write_scanlines(&codec, row, 1);
    }
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    return (pel_buffer){data, size, size};
}

#define PICK(seed, choices) (choices)[random_next(seed) % PEL_COUNT(choices)]

jpeg_recipe random_recipe(uint64_t *seed, int max_side) {
    static const pel_layout spaces[] = {PEL_LAYOUT_YCBCR, PEL_LAYOUT_YCBCR, PEL_LAYOUT_YCBCR,
                                        PEL_LAYOUT_GRAY,  PEL_LAYOUT_RGB,   PEL_LAYOUT_CMYK,
                                        PEL_LAYOUT_YCCK};
    /* The last two have ten blocks in an MCU already, with three components. */
    static const char *const samplings[] = {"11",     "22",   "22", "21", "12",     "41",
                                            "14",     "31",   "13", "32", "222112", "112222",
                                            "121212", "4121", "42", "24"};
    static const int qualities[] = {5, 50, 75, 90, 95, 100};
    jpeg_recipe recipe = {.color_space = PICK(seed, spaces)};
    const size_t usable =
        PEL_COUNT(samplings) - (pel_layout_channels(recipe.color_space) == 4 ? 2 : 0);
    recipe.sampling = samplings[random_next(seed) % usable];
    recipe.width = random_between(seed, 1, max_side);
    recipe.height = random_between(seed, 1, max_side);
    recipe.picture = random_next(seed) % 2 ? PICTURE_PHOTO : (picture_kind)(random_next(seed) % 5);
    recipe.seed = random_next(seed);
    recipe.quality = PICK(seed, qualities);
    recipe.restart_interval = random_next(seed) % 3 ? 0 : random_between(seed, 1, 40);
    recipe.optimize = random_next(seed) % 2;
    recipe.progressive = random_next(seed) % 6 == 0;
    recipe.arithmetic = random_next(seed) % 10 == 0;
    recipe.scan_each_component = random_next(seed) % 5 == 0;
    recipe.high_table_slots = random_next(seed) % 5 == 0;
    recipe.sparse_codes = recipe.seed % 8 == 0;
    return recipe;
}

void mutate_jpeg(pel_buffer *file, uint64_t *seed) {
    static const uint8_t telling[] = {0x00, 0x01, 0x11, 0x7f, 0xc4, 0xd0,
                                      0xd1, 0xd9, 0xda, 0xff, 0xff};
    for (int edits = random_between(seed, 1, 3); edits > 0 && file->size > 16; edits--) {
        const size_t at = 2 + random_next(seed) % (file->size - 2), after = file->size - at - 1;
        const size_t wanted = (size_t)random_between(seed, 1, 40), span = PEL_MIN(wanted, after);
        switch (random_next(seed) % 8) {
        case 0:
            file->size = at;
            break;
        case 1:
            memmove(file->data + at, file->data + at + span, file->size - at - span);
            file->size -= span;
            break;
        case 2: /* inserts a byte, at the cost of the last */
            memmove(file->data + at + 1, file->data + at, after);
            break;
        case 3:
            memset(file->data + at, random_next(seed) % 2 ? 0 : 0xfe, span);
            break;
        case 4:
            file->data[at] = PICK(seed, telling);
            break;
        default:
            file->data[at] ^= (uint8_t)(1 << random_next(seed) % 8);
        }
    }
}

static bool blocks_are_in_range(struct jpeg_decompress_struct *codec) {
    /* The first pass multiplies a column's sum by at most 5.55. */
    enum { LARGEST_SUM = 5900 };
    jvirt_barray_ptr *arrays = jpeg_read_coefficients(codec);
    for (int i = 0; i < codec->num_components; i++) {
        const jpeg_component_info *component = &codec->comp_info[i];
        for (JDIMENSION y = 0; component->quant_table && y < component->height_in_blocks; y++) {
            JBLOCKROW row =
                codec->mem->access_virt_barray((j_common_ptr)codec, arrays[i], y, 1, FALSE)[0];
            for (JDIMENSION x = 0; x < component->width_in_blocks; x++) {
                int64_t sum = 0;
                for (int k = 0; k < 64; k++)
                    sum += llabs((int64_t)row[x][k] * component->quant_table->quantval[k]);
                if (sum > LARGEST_SUM)
                    return false;
            }
        }
    }
    return true;
}

static void store_ink(const uint8_t *ink, pel_layout layout, uint8_t *pixel) {
    uint8_t rgba[4] = {[3] = 255};
    const bool swapped = layout == PEL_LAYOUT_BGR || layout == PEL_LAYOUT_BGRA;
    for (int i = 0; i < 3; i++)
        rgba[swapped ? 2 - i : i] = (uint8_t)(ink[3] - ((255 - ink[i]) * ink[3] >> 8));
    if (layout == PEL_LAYOUT_GRAY)
        rgba[0] = (uint8_t)((4899 * rgba[0] + 9617 * rgba[1] + 1868 * rgba[2] + 8192) >> 14);
    memcpy(pixel, rgba, (size_t)pel_layout_channels(layout));
}

static void read_pixels(struct jpeg_decompress_struct *codec, pel_layout layout, pel_image *image) {
    static const pel_layout native[] = {
        [1] = PEL_LAYOUT_GRAY, [2] = PEL_LAYOUT_UV, [3] = PEL_LAYOUT_YCBCR, [4] = PEL_LAYOUT_CMYK};
    const bool converts_ink = codec->num_components == 4 && layout != PEL_LAYOUT_NATIVE;
    if (!converts_ink)
        codec->out_color_space =
            layout == PEL_LAYOUT_NATIVE ? codec->jpeg_color_space : space_of(layout);
    jpeg_start_decompress(codec);
    *image =
        (pel_image){.width = (int32_t)codec->output_width,
                    .height = (int32_t)codec->output_height,
                    .type = PEL_TYPE_U8,
                    .layout = layout == PEL_LAYOUT_NATIVE ? native[codec->num_components] : layout,
                    .memory = PEL_MEMORY_HOST};
    image->pitch = pel_image_row_size(image);
    image->data = malloc(image->pitch * (size_t)image->height);
    JSAMPARRAY ink =
        codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, 4 * codec->output_width, 1);
    for (int y = 0; y < image->height; y++) {
        uint8_t *row = (uint8_t *)image->data + (size_t)y * image->pitch;
        jpeg_read_scanlines(codec, converts_ink ? ink : &row, 1);
        for (int x = 0; converts_ink && x < image->width; x++)
            store_ink(ink[0] + 4 * x, layout, row + x * pel_layout_channels(layout));
    }
    jpeg_finish_decompress(codec);
}

static void read_twice(struct jpeg_decompress_struct *codec, pel_libjpeg_errors *errors,
                       pel_bytes file, pel_layout layout, int shrink, jpeg_reference *reference) {
    if (setjmp(errors->escape))
        return;
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, file.data, file.size);
    jpeg_read_header(codec, TRUE);
    codec->scale_denom = (unsigned)shrink;
    read_pixels(codec, layout, &reference->image);
    jpeg_destroy_decompress(codec); /* or else the second reading would know the last tables */
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, file.data, file.size);
    jpeg_read_header(codec, TRUE);
    reference->in_range = blocks_are_in_range(codec);
}

jpeg_reference read_reference(pel_bytes file, pel_layout layout, int shrink) {
    jpeg_reference reference = {0};
    pel_libjpeg_errors errors;
    struct jpeg_decompress_struct codec = {.err = pel_libjpeg_errors_init(&errors)};
    read_twice(&codec, &errors, file, layout, shrink, &reference);
    jpeg_destroy_decompress(&codec);
    reference.status = errors.status;
    return reference;
}
