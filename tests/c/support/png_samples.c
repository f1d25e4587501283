#include "support/png_samples.h"

#include "codecs/png/chunks.h"
#include "codecs/png/deflate.h"
#include "core/buffer.h"
#include "support/random.h"

#include <libdeflate.h>
#include <png.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

static void require(bool condition) {
    if (!condition)
        abort();
}

static pel_buffer allocate(size_t capacity) {
    pel_buffer buffer = {0};
    require(pel_buffer_reserve(&buffer, capacity + 1) == PEL_OK);
    return buffer;
}

static pel_buffer pack_by_zlib(const png_recipe *recipe, const uint8_t *bytes, size_t size) {
    const size_t step = recipe->flush_size ? recipe->flush_size : size + 1;
    pel_buffer stream = allocate(2 * size + 32 * (size / step) + 256);
    z_stream zlib = {.next_in = bytes, .next_out = stream.data, .avail_out = (uInt)stream.capacity};
    require(deflateInit2(&zlib, recipe->level, Z_DEFLATED, MAX_WBITS,
                         recipe->memory_level ? recipe->memory_level : 8,
                         recipe->strategy) == Z_OK);
    for (int turn = 0; size - zlib.total_in > step; turn++) {
        zlib.avail_in = (uInt)step;
        require(deflate(&zlib, Z_PARTIAL_FLUSH + turn % 3) == Z_OK);
    }
    zlib.avail_in = (uInt)(size - zlib.total_in);
    require(deflate(&zlib, Z_FINISH) == Z_STREAM_END);
    stream.size = zlib.total_out;
    deflateEnd(&zlib);
    return stream;
}

static pel_buffer pack_by_libdeflate(const png_recipe *recipe, const uint8_t *bytes, size_t size) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(recipe->level);
    pel_buffer stream = allocate(libdeflate_zlib_compress_bound(compressor, size));
    stream.size = libdeflate_zlib_compress(compressor, bytes, size, stream.data, stream.capacity);
    libdeflate_free_compressor(compressor);
    return stream;
}

typedef struct bit_writer {
    uint8_t *bytes; /* zeroed */
    size_t at;
} bit_writer;

static void put_bits(bit_writer *writer, uint32_t bits, uint32_t count) {
    for (uint32_t i = 0; i < count; i++, writer->at++)
        writer->bytes[writer->at / 8] |= (uint8_t)((bits >> i & 1) << writer->at % 8);
}

static void put_word(bit_writer *writer, uint32_t word, uint32_t length) {
    while (length--)
        put_bits(writer, word >> length, 1);
}

typedef struct huffman_code {
    uint32_t lengths[PEL_DEFLATE_SYMBOLS], words[PEL_DEFLATE_SYMBOLS];
} huffman_code;

/* Splits random leaves of a tree until it has `count`, and writes their lengths in four bits. */
static huffman_code put_random_code(bit_writer *writer, uint64_t *seed, uint32_t count) {
    huffman_code code = {0};
    for (uint32_t leaves = 1; leaves < count;) {
        const uint32_t leaf = random_next(seed) % leaves;
        if (code.lengths[leaf] < PEL_DEFLATE_MAX_CODE_BITS)
            code.lengths[leaves++] = ++code.lengths[leaf];
    }
    for (uint32_t length = 1, next = 0; length <= PEL_DEFLATE_MAX_CODE_BITS; length++, next *= 2)
        for (uint32_t i = 0; i < count; i++)
            if (code.lengths[i] == length)
                code.words[i] = next++;
    for (uint32_t i = 0; i < count; i++)
        put_word(writer, code.lengths[i], 4);
    return code;
}

static void put_in_range(bit_writer *writer, const huffman_code *code, uint32_t first,
                         pel_deflate_range (*range_of)(uint32_t), uint32_t last, size_t value) {
    while (range_of(last).base > value)
        last--;
    put_word(writer, code->words[first + last], code->lengths[first + last]);
    put_bits(writer, (uint32_t)value - range_of(last).base, range_of(last).extra_bits);
}

static pel_deflate_range length_range(uint32_t index) {
    return pel_deflate_length_range(index);
}

static pel_deflate_range distance_range(uint32_t symbol) {
    return pel_deflate_distance_range(symbol);
}

static pel_buffer pack_one_block(uint64_t seed, const uint8_t *bytes, size_t size) {
    static const uint8_t order[] = PEL_DEFLATE_PRECODE_ORDER;
    pel_buffer stream = allocate(2 * size + 256);
    bit_writer writer = {memset(stream.data, 0, stream.capacity), 0};
    put_bits(&writer, 0x0178, 16);
    put_bits(&writer, 1 | PEL_DEFLATE_DYNAMIC << 1 | 29 << 3 | 29 << 8 | 15 << 13, 17);
    for (size_t i = 0; i < sizeof order; i++)
        put_bits(&writer, order[i] < 16 ? 4 : 0, 3);
    const huffman_code symbols = put_random_code(&writer, &seed, PEL_DEFLATE_SYMBOLS);
    const huffman_code distances = put_random_code(&writer, &seed, PEL_DEFLATE_DISTANCES);
    for (size_t at = 0, length; at < size; at += length) {
        const size_t distance = PEL_DEFLATE_WINDOW >> random_next(&seed) % 16;
        for (length = 0; distance <= at && length < PEL_MIN(size - at, PEL_DEFLATE_MAX_MATCH) &&
                         bytes[at + length] == bytes[at + length - distance];)
            length++;
        if (length < PEL_DEFLATE_MIN_MATCH) {
            put_word(&writer, symbols.words[bytes[at]], symbols.lengths[bytes[at]]);
            length = 1;
            continue;
        }
        put_in_range(&writer, &symbols, PEL_DEFLATE_FIRST_LENGTH, length_range, 28, length);
        put_in_range(&writer, &distances, 0, distance_range, PEL_DEFLATE_DISTANCES - 1, distance);
    }
    put_word(&writer, symbols.words[PEL_DEFLATE_END_OF_BLOCK],
             symbols.lengths[PEL_DEFLATE_END_OF_BLOCK]);
    stream.size = PEL_CEIL_DIV(writer.at, 8) + PEL_ZLIB_TRAILER_SIZE;
    png_save_uint_32(stream.data + stream.size - PEL_ZLIB_TRAILER_SIZE,
                     libdeflate_adler32(1, bytes, size));
    return stream;
}

static void paint(png_content content, uint64_t *seed, uint8_t *bytes, size_t size) {
    const size_t period = 1 + random_next(seed) % 7;
    for (size_t at = 0; at < size;) {
        const uint32_t dice = random_next(seed);
        size_t distance = 1 + (random_next(seed) % PEL_DEFLATE_WINDOW >> dice % 16), length = 0;
        if (content == PNG_PERIODIC) {
            distance = period;
            length = size;
        } else if (content != PNG_NOISE && dice >> 28 < (content == PNG_DRAWING ? 8U : 1U)) {
            length = random_next(seed) % (content == PNG_DRAWING ? 700 : 12);
        }
        for (; distance <= at && length > 0 && at < size; length--, at++)
            bytes[at] = bytes[at - distance];
        if (at < size)
            bytes[at++] = (uint8_t)((int8_t)(dice >> 8) >> (content == PNG_NOISE ? 0 : dice % 7));
    }
}

static void paint_nested(uint64_t *seed, uint8_t *bytes, size_t size) {
    paint(PNG_PHOTO, seed, bytes, size);
    pel_buffer stream = pack_by_zlib(&(png_recipe){.level = 1, .memory_level = 6}, bytes, size);
    memcpy(bytes, stream.data, PEL_MIN(stream.size, size));
    pel_buffer_free(&stream);
}

static size_t count_samples(int color_type) {
    return color_type == PNG_COLOR_TYPE_PALETTE
               ? 1
               : 1 + (size_t)(color_type & PNG_COLOR_MASK_COLOR) + (size_t)color_type / 4;
}

/* Returns the size of all rows, and gives each its filter if there are `bytes`. */
static size_t name_filters(png_recipe *recipe, uint8_t *bytes) {
    const size_t bits = count_samples(recipe->color_type) * (size_t)recipe->depth;
    size_t at = 0;
    for (int pass = 0; pass < (recipe->interlaced ? 7 : 1); pass++) {
        const int width = recipe->interlaced ? PNG_PASS_COLS(recipe->width, pass) : recipe->width;
        const int rows = recipe->interlaced ? PNG_PASS_ROWS(recipe->height, pass) : recipe->height;
        for (int y = 0; width > 0 && y < rows; y++, at += 1 + PEL_CEIL_DIV((size_t)width * bits, 8))
            if (bytes)
                bytes[at] =
                    (uint8_t)(recipe->filter == PNG_ANY_FILTER ? random_between(&recipe->seed, 0, 4)
                                                               : recipe->filter);
    }
    return at;
}

static pel_buffer make_stream(png_recipe *recipe) {
    const size_t whole = name_filters(recipe, NULL), size = whole + (size_t)recipe->spare_bytes;
    uint8_t *bytes = calloc(PEL_MAX(whole, size), 1);
    require(bytes);
    if (recipe->content == PNG_NESTED)
        paint_nested(&recipe->seed, bytes, whole);
    else
        paint(recipe->content, &recipe->seed, bytes, whole);
    if (recipe->transparent) /* so that the first pixel is the key */
        memset(bytes, 0, PEL_MIN(whole, 7));
    name_filters(recipe, bytes);
    const pel_buffer stream = recipe->packer == PNG_BY_ZLIB ? pack_by_zlib(recipe, bytes, size)
                              : recipe->packer == PNG_BY_LIBDEFLATE
                                  ? pack_by_libdeflate(recipe, bytes, size)
                                  : pack_one_block(recipe->seed, bytes, size);
    free(bytes);
    return stream;
}

static void add_chunk(pel_buffer *file, const char *type, const void *data, size_t size) {
    require(pel_buffer_reserve(file, file->size + size + PEL_PNG_CHUNK_OVERHEAD) == PEL_OK);
    uint8_t *chunk = file->data + file->size;
    png_save_uint_32(chunk, (png_uint_32)size);
    memcpy(chunk + 4, type, 4);
    memcpy(chunk + 8, data, size);
    png_save_uint_32(chunk + 8 + size, libdeflate_crc32(0, chunk + 4, 4 + size));
    file->size += size + PEL_PNG_CHUNK_OVERHEAD;
}

static void add_side_chunks(pel_buffer *file, png_recipe *recipe) {
    const size_t samples = count_samples(recipe->color_type);
    uint8_t data[3 * 256] = {0};
    if (recipe->gamma == 1)
        add_chunk(file, "sRGB", data, 1);
    png_save_uint_32(data, recipe->gamma);
    if (recipe->gamma > 1)
        add_chunk(file, "gAMA", data, 4);
    if (recipe->significant_bits)
        add_chunk(file, "sBIT", memset(data, recipe->significant_bits, 4), samples);
    uint8_t exif[26] = "II*\0\10\0\0\0\1\0\22\1\3\0\1\0\0\0";
    exif[18] = recipe->orientation;
    if (recipe->orientation)
        add_chunk(file, "eXIf", exif, sizeof exif);
    if (recipe->color_type == PNG_COLOR_TYPE_PALETTE) {
        const int32_t colors = random_between(&recipe->seed, 1, 1 << recipe->depth);
        paint(PNG_NOISE, &recipe->seed, data, sizeof data);
        add_chunk(file, "PLTE", data, 3 * (size_t)colors);
        if (recipe->transparent)
            add_chunk(file, "tRNS", data + 9, (size_t)random_between(&recipe->seed, 1, colors));
    } else if (recipe->transparent && samples % 2) {
        add_chunk(file, "tRNS", memset(data, 0, 6), 2 * samples);
    }
}

pel_buffer make_png(png_recipe recipe) {
    pel_buffer file = {0}, stream = make_stream(&recipe);
    require(pel_buffer_append(&file, "\x89PNG\r\n\x1a\n", PEL_PNG_SIGNATURE_SIZE) == PEL_OK);
    uint8_t header[13] = {
        [8] = (uint8_t)recipe.depth, [9] = (uint8_t)recipe.color_type, [12] = recipe.interlaced};
    png_save_uint_32(header, (png_uint_32)recipe.width);
    png_save_uint_32(header + 4, (png_uint_32)recipe.height);
    add_chunk(&file, "IHDR", header, sizeof header);
    add_side_chunks(&file, &recipe);
    const size_t step = recipe.chunk_size ? recipe.chunk_size : stream.size;
    for (size_t at = 0; at < stream.size; at += step) {
        add_chunk(&file, "IDAT", stream.data + at, PEL_MIN(step, stream.size - at));
        if (step % 2 && recipe.chunk_size)
            add_chunk(&file, "IDAT", "", 0);
    }
    add_chunk(&file, "IEND", "", 0);
    pel_buffer_free(&stream);
    return file;
}

png_recipe random_png_recipe(uint64_t *seed, int32_t max_side) {
    static const int kinds[][2] = {{0, 1}, {0, 2}, {0, 4}, {0, 8}, {0, 16}, {2, 8}, {2, 16}, {3, 1},
                                   {3, 2}, {3, 4}, {3, 8}, {4, 8}, {4, 16}, {6, 8}, {6, 16}};
    const int *kind = kinds[random_next(seed) % PEL_COUNT(kinds)];
    png_recipe recipe = {.seed = random_next(seed), .color_type = kind[0], .depth = kind[1]};
    recipe.width = random_between(seed, 1, max_side);
    recipe.height = random_between(seed, 1, max_side);
    recipe.filter = random_between(seed, 0, 2 * PNG_ANY_FILTER);
    recipe.filter = PEL_MIN(recipe.filter, PNG_ANY_FILTER);
    recipe.transparent = random_next(seed) % 3 == 0;
    recipe.content = (png_content)(random_next(seed) % PNG_CONTENTS);
    recipe.packer = (png_packer)(random_next(seed) % (PNG_PACKERS + 2) % PNG_PACKERS);
    recipe.level = random_between(seed, 0, 9);
    recipe.strategy = random_between(seed, Z_DEFAULT_STRATEGY, Z_FIXED);
    recipe.memory_level = random_between(seed, 7, 9);
    recipe.flush_size = random_next(seed) % 4 ? 0 : (size_t)max_side * (size_t)max_side;
    recipe.chunk_size = random_next(seed) % 2 ? 0 : (size_t)random_between(seed, 1, 300);
    return recipe;
}

/* `header` is IHDR's data. */
static void repair_stream(uint8_t *header, uint8_t *stream, size_t size) {
    enum { MOST = 1 << 20 };
    if (size < PEL_ZLIB_HEADER_SIZE + PEL_ZLIB_TRAILER_SIZE)
        return;
    uint8_t *bytes = malloc(MOST);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    size_t used, inflated;
    if (libdeflate_deflate_decompress_ex(decompressor, stream + PEL_ZLIB_HEADER_SIZE,
                                         size - PEL_ZLIB_HEADER_SIZE - PEL_ZLIB_TRAILER_SIZE, bytes,
                                         MOST, &used, &inflated) == LIBDEFLATE_SUCCESS) {
        png_save_uint_32(stream + PEL_ZLIB_HEADER_SIZE + used,
                         libdeflate_adler32(1, bytes, inflated));
        if (memcmp(header + 4, "\0\0\0\1\10\0", 6) == 0)
            png_save_uint_32(header, (png_uint_32)inflated - 1);
    }
    libdeflate_free_decompressor(decompressor);
    free(bytes);
}

void repair_png(uint8_t *file, size_t size) {
    enum { IHDR_DATA = 16, IHDR_END = 33 };
    const pel_bytes bytes = {file, size};
    for (pel_png_chunk chunk = {0}; size > IHDR_END && pel_png_next_chunk(bytes, &chunk);)
        if (pel_png_chunk_is(&chunk, "IDAT") && chunk.data > file + IHDR_END)
            repair_stream(file + IHDR_DATA, file + (chunk.data - file), chunk.size);
    for (pel_png_chunk chunk = {0}; pel_png_next_chunk(bytes, &chunk) && !chunk.cut;)
        png_save_uint_32(file + (chunk.data - file) + chunk.size,
                         libdeflate_crc32(0, chunk.type, 4 + chunk.size));
}

static void read_bytes(png_structp png, png_bytep data, size_t size) {
    pel_bytes *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_longjmp(png, 1);
    memcpy(data, rest->data, size);
    *rest = (pel_bytes){(const uint8_t *)rest->data + size, rest->size - size};
}

static void on_error(png_structp png, png_const_charp message) {
    (void)message;
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static bool read_rows(png_structp png, png_infop info, bool as_gray, pel_image *image) {
    static const pel_layout layouts[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_RGB,
                                         PEL_LAYOUT_RGBA};
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_read_info(png, info);
    png_set_expand(png);
    png_set_swap(png);
    if (as_gray)
        png_set_strip_alpha(png);
    if (as_gray && png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR)
        png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    *image = (pel_image){.width = (int32_t)png_get_image_width(png, info),
                         .height = (int32_t)png_get_image_height(png, info),
                         .pitch = png_get_rowbytes(png, info),
                         .type = png_get_bit_depth(png, info) > 8 ? PEL_TYPE_U16 : PEL_TYPE_U8,
                         .layout = layouts[png_get_channels(png, info) - 1],
                         .memory = PEL_MEMORY_HOST};
    image->data = calloc((size_t)image->height, image->pitch);
    require(image->data);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < (size_t)image->height; y++)
            png_read_row(png, (uint8_t *)image->data + y * image->pitch, NULL);
    return true;
}

pel_image read_with_libpng(pel_bytes file, bool as_gray) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    require(info);
    png_set_read_fn(png, &file, read_bytes);
    pel_image image = {0};
    if (!read_rows(png, info, as_gray, &image)) {
        free(image.data);
        image.data = NULL;
    }
    png_destroy_read_struct(&png, &info, NULL);
    return image;
}
