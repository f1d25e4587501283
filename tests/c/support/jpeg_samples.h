/* JPEG files made and read by libjpeg-turbo itself, for tests and fuzzers. */
#ifndef TESTS_SUPPORT_JPEG_SAMPLES_H
#define TESTS_SUPPORT_JPEG_SAMPLES_H

#include <isopel/isopel.h>

typedef enum picture_kind {
    PICTURE_PHOTO,
    PICTURE_FLAT,
    PICTURE_STRIPES,
    PICTURE_NOISE,
    PICTURE_PAGE, /* blank, with patches of noise in bands */
    PICTURE_GRID, /* white, ruled at every `seed`th pixel */
    PICTURE_CHECKS
} picture_kind;

typedef struct jpeg_recipe {
    int width, height;
    picture_kind picture;
    uint32_t seed;
    pel_layout color_space; /* default YCbCr */
    /* Two digits for each component, such as "221111" for 4:2:0. Missing ones are 1. */
    const char *sampling;
    int quality; /* default 90; below 25 the quantisation tables need 16 bits */
    int restart_interval;
    bool optimize, progressive, arithmetic, scan_each_component;
    bool high_table_slots;
    bool sparse_codes; /* unless it fits its own: of random lengths, with most codes unused */
    int orientation;
} jpeg_recipe;

/* Free it with pel_buffer_free(). */
pel_buffer make_jpeg(jpeg_recipe recipe);

/* Any kind of file, with sides up to `max_side`. */
jpeg_recipe random_recipe(uint64_t *seed, int max_side);

/* Changes, inserts, removes or cuts off a few bytes. */
void mutate_jpeg(pel_buffer *file, uint64_t *seed);

typedef struct jpeg_reference {
    pel_status status;
    pel_image image; /* in ordinary memory: free(image.data) */
    /* No block is large enough to overflow libjpeg-turbo's 16-bit vector arithmetic. Its own
     * versions disagree on those that are. */
    bool in_range;
} jpeg_reference;

/* As stored. `layout` is gray, RGB, BGR, RGBA, BGRA or native; CMYK goes by OpenCV's formula. */
jpeg_reference read_reference(pel_bytes file, pel_layout layout, int shrink);

static inline pel_bytes bytes_of(const pel_buffer *buffer) {
    return (pel_bytes){buffer->data, buffer->size};
}

#endif
