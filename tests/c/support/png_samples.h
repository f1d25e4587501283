/* Generated PNGs, and libpng's reading of any PNG. */
#ifndef TESTS_SUPPORT_PNG_SAMPLES_H
#define TESTS_SUPPORT_PNG_SAMPLES_H

#include <isopel/isopel.h>

/* What the filtered bytes look like. */
typedef enum png_content {
    PNG_PHOTO,    /* small differences, with some short repeats */
    PNG_DRAWING,  /* long runs, and long copies from anywhere in the window */
    PNG_NOISE,    /* every byte alike, so that walks hardly fall into step */
    PNG_PERIODIC, /* one short pattern, so that they never do */
    PNG_NESTED,   /* a deflate stream, whose headers look real once they are stored */
    PNG_CONTENTS
} png_content;

typedef enum png_packer {
    PNG_BY_ZLIB,
    PNG_BY_LIBDEFLATE,
    PNG_ONE_BLOCK, /* as fpng writes, but with random codes of up to 15 bits */
    PNG_PACKERS
} png_packer;

enum { PNG_ANY_FILTER = 5 };

typedef struct png_recipe {
    uint64_t seed;
    int32_t width, height;
    int depth, color_type, filter;
    bool interlaced, transparent;
    png_content content;
    png_packer packer;
    int level, strategy, memory_level; /* zlib's; a memory level of 0 is its default */
    size_t flush_size, chunk_size;     /* between zlib's flushes, and of an IDAT; 0 for no limit */
    uint32_t gamma;                    /* for gAMA, or 1 for sRGB */
    uint8_t significant_bits, orientation;
    ptrdiff_t spare_bytes; /* more inflated bytes than the picture has, or fewer */
} png_recipe;

pel_buffer make_png(png_recipe recipe);

/* Any depth, colour type, content and packing, but not interlaced, and with no gamma. */
png_recipe random_png_recipe(uint64_t *seed, int32_t max_side);

/* Makes a changed file's checksums right again where it can, so that the change reaches the
 * decoder. A single row of 8-bit gray also gets the width that its stream now has. */
void repair_png(uint8_t *file, size_t size);

/* Expanded to whole bytes, or as OpenCV has libpng make it gray. The data is from malloc(), and
 * NULL if libpng fails. */
pel_image read_with_libpng(pel_bytes file, bool as_gray);

#endif
