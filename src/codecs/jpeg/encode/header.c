#include "codecs/jpeg/encode/header.h"

#include "core/buffer.h"

#include <string.h>

/* Bounds on everything but the profile, and on what surrounds each piece of that. */
enum { MAX_PLAIN_HEADER = 1536, ICC_PIECE_OVERHEAD = 18 };

static void put_bytes(pel_buffer *file, const void *bytes, size_t size) {
    memcpy(file->data + file->size, bytes, size);
    file->size += size;
}

static void put_byte(pel_buffer *file, size_t value) {
    file->data[file->size++] = (uint8_t)value;
}

static void put_word(pel_buffer *file, size_t value) {
    put_byte(file, value >> 8);
    put_byte(file, value);
}

static void open_segment(pel_buffer *file, pel_marker marker, size_t size) {
    put_word(file, 0xff00U | marker);
    put_word(file, size + 2);
}

static void put_jfif(pel_buffer *file) {
    /* Version 1.1, square pixels, no thumbnail. */
    static const uint8_t jfif[] = {'J', 'F', 'I', 'F', 0, 1, 1, 0, 0, 1, 0, 1, 0, 0};
    open_segment(file, PEL_MARKER_APP0, sizeof jfif);
    put_bytes(file, jfif, sizeof jfif);
}

static void put_icc_profile(pel_buffer *file, pel_bytes profile) {
    static const char name[] = "ICC_PROFILE";
    for (size_t done = 0; done < profile.size; done += PEL_ICC_PIECE_SIZE) {
        const size_t size = PEL_MIN(profile.size - done, PEL_ICC_PIECE_SIZE);
        open_segment(file, PEL_MARKER_APP2, sizeof name + 2 + size);
        put_bytes(file, name, sizeof name);
        put_byte(file, done / PEL_ICC_PIECE_SIZE + 1);
        put_byte(file, PEL_CEIL_DIV(profile.size, PEL_ICC_PIECE_SIZE));
        put_bytes(file, (const uint8_t *)profile.data + done, size);
    }
}

static void put_steps(pel_buffer *file, size_t selector, const uint8_t steps[64]) {
    static const uint8_t zigzag[64] = PEL_ZIGZAG_ORDER;
    open_segment(file, PEL_MARKER_DQT, 65);
    put_byte(file, selector);
    for (int i = 0; i < 64; i++)
        put_byte(file, steps[zigzag[i]]);
}

static void put_frame(pel_buffer *file, const pel_image *image, size_t components,
                      pel_sampling luma) {
    open_segment(file, PEL_MARKER_SOF0, 6 + 3 * components);
    put_byte(file, 8);
    put_word(file, (size_t)image->height);
    put_word(file, (size_t)image->width);
    put_byte(file, components);
    for (size_t i = 0; i < components; i++) {
        put_byte(file, i + 1);
        put_byte(file, i ? 0x11 : (size_t)(luma.horizontal << 4 | luma.vertical));
        put_byte(file, i > 0);
    }
}

static void put_code_list(pel_buffer *file, size_t selector, const pel_code_list *list) {
    size_t symbols = 0;
    for (int i = 0; i < PEL_CODE_LENGTHS; i++)
        symbols += list->counts[i];
    open_segment(file, PEL_MARKER_DHT, 1 + sizeof list->counts + symbols);
    put_byte(file, selector);
    put_bytes(file, list->counts, sizeof list->counts);
    put_bytes(file, list->symbols, symbols);
}

static void put_scan(pel_buffer *file, size_t components) {
    static const uint8_t whole_spectrum[] = {0, 63, 0};
    open_segment(file, PEL_MARKER_SOS, 1 + 2 * components + sizeof whole_spectrum);
    put_byte(file, components);
    for (size_t i = 0; i < components; i++) {
        put_byte(file, i + 1);
        put_byte(file, i ? 0x11 : 0);
    }
    put_bytes(file, whole_spectrum, sizeof whole_spectrum);
}

pel_status pel_write_jpeg_header(pel_buffer *file, size_t body_size, const pel_image *image,
                                 const pel_encode_options *options,
                                 const pel_quality_tables *tables, const pel_code_lists *lists) {
    const size_t components = image->layout == PEL_LAYOUT_GRAY ? 1 : 3;
    const size_t selectors = PEL_MIN(components, 2);
    const size_t icc_size = options->icc_profile.size;
    const size_t icc_overhead = PEL_CEIL_DIV(icc_size, PEL_ICC_PIECE_SIZE) * ICC_PIECE_OVERHEAD;
    file->size = 0;
    PEL_TRY(pel_buffer_reserve(file, MAX_PLAIN_HEADER + icc_size + icc_overhead + body_size));

    put_word(file, 0xff00U | PEL_MARKER_SOI);
    put_jfif(file);
    put_icc_profile(file, options->icc_profile);
    for (size_t i = 0; i < selectors; i++)
        put_steps(file, i, tables->steps[i]);
    put_frame(file, image, components, pel_luma_sampling(image->layout, options));
    for (size_t i = 0; i < selectors; i++) {
        put_code_list(file, i, &lists->lists[i][0]);
        put_code_list(file, 0x10 | i, &lists->lists[i][1]);
    }
    if (options->restart_interval) {
        open_segment(file, PEL_MARKER_DRI, 2);
        put_word(file, (size_t)options->restart_interval);
    }
    put_scan(file, components);
    return PEL_OK;
}
