/* Takes an image through the GPU's steps, a stripe at a time. */
#include "codecs/png/encode/backends.h"
#include "codecs/png/encode/band_cpu.h"
#include "codecs/png/encode/block.h"
#include "core/buffer.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

typedef struct encoder {
    pel_queue *queue;
    pel_png_source source;
    pel_png_stream stream;
    uint8_t *body;

    /* The stripe at hand. */
    uint32_t first;
    pel_png_band *bands;
    pel_png_block *blocks;
    uint16_t *slots; /* two for each band */
    uint8_t *filtered;
} encoder;

static void for_each(encoder *e, size_t count, pel_task task) {
    if (e->queue)
        pel_parallel_for(e->queue, count, task, e);
    else
        for (size_t i = 0; i < count; i++)
            task(e, i, 0);
}

static pel_png_extent extent_of(const encoder *e, size_t i) {
    return pel_png_extent_of(&e->source, e->first + (uint32_t)i);
}

static uint8_t *filtered_of(const encoder *e, size_t i) {
    return e->filtered + (extent_of(e, i).offset - extent_of(e, 0).offset);
}

static uint16_t *slot_of(const encoder *e, size_t i, bool searched) {
    return e->slots + (2 * i + searched) * e->source.slot_size;
}

/* The parse that lost makes room for the band's bits. */
static uint8_t *bits_of(const encoder *e, size_t i) {
    return (uint8_t *)slot_of(e, i, !e->bands[i].searched);
}

static void filter_band(void *context, size_t i, int worker) {
    (void)worker;
    const encoder *e = context;
    const pel_png_extent extent = extent_of(e, i);
    pel_png_filter_cpu(&e->source, extent, (uint8_t *)slot_of(e, i, false), filtered_of(e, i));
    e->bands[i].sums = libdeflate_adler32(0, filtered_of(e, i), extent.size);
}

static void parse_band(void *context, size_t i, int worker) {
    (void)worker;
    const encoder *e = context;
    pel_png_parse_cpu(filtered_of(e, i), extent_of(e, i).size,
                      pel_png_history_size(&e->source, e->first + (uint32_t)i),
                      slot_of(e, i, false), slot_of(e, i, true), &e->bands[i]);
}

PEL_VECTORIZED static void plan_block(void *context, size_t i, int worker) {
    (void)worker;
    const encoder *e = context;
    pel_png_block_work work;
    pel_png_plan_block(&e->source, e->first + (uint32_t)i, &e->bands[i], &e->blocks[i], &work);
}

typedef struct bit_writer {
    uint8_t *next;
    uint64_t pending;
    uint32_t count;
} bit_writer;

/* There is room for 56 bits between two flushes. */
PEL_INLINE void put(bit_writer *writer, pel_png_bits bits) {
    writer->pending |= (uint64_t)bits.value << writer->count;
    writer->count += bits.count;
}

/* Also stores the byte that is not yet whole. */
PEL_INLINE void flush(bit_writer *writer) {
    memcpy(writer->next, &writer->pending, sizeof writer->pending);
    writer->next += writer->count / 8;
    writer->pending >>= writer->count & 56;
    writer->count %= 8;
}

PEL_CLONED("bmi2")
static bit_writer put_tokens(bit_writer writer, const uint32_t *codes, const uint16_t *tokens,
                             uint32_t count) {
    pel_png_bits table[PEL_PNG_SHORT_TOKENS];
    for (uint32_t token = 0; token < PEL_PNG_SHORT_TOKENS; token++)
        table[token] = pel_png_token_bits(codes, token);
    for (const uint16_t *end = tokens + count; tokens < end; flush(&writer)) {
        if (end - tokens >= 3 && (tokens[0] | tokens[1] | tokens[2]) < 256) {
            for (int i = 0; i < 3; i++)
                put(&writer, table[*tokens++]);
            continue;
        }
        const bool is_match = *tokens >= PEL_DEFLATE_FIRST_LENGTH;
        put(&writer, table[*tokens++]);
        if (is_match)
            put(&writer, pel_png_token_bits(codes, *tokens++));
    }
    return writer;
}

static void copy_to_stream(uint8_t *body, uint64_t at, const uint8_t *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part, at += part) {
        part = PEL_MIN(size - done, PEL_PNG_IDAT_SIZE - at % PEL_PNG_IDAT_SIZE);
        memcpy(body + pel_png_place_in_body(at), bytes + done, part);
    }
}

/* Leaves out the first byte, which the band before may share. */
static void write_band(void *context, size_t i, int worker) {
    (void)worker;
    const encoder *e = context;
    const pel_png_band *band = &e->bands[i];
    const pel_png_block *block = &e->blocks[band->block - e->first];
    uint8_t *bytes = bits_of(e, i);
    bit_writer writer = {bytes, 0, band->start % 8};
    if (band->bits) {
        for (uint32_t at = 0; block == &e->blocks[i] && at < block->header_bits; at += 32) {
            put(&writer,
                (pel_png_bits){block->header[at / 32], PEL_MIN(block->header_bits - at, 32)});
            flush(&writer);
        }
        writer = put_tokens(writer, block->codes, slot_of(e, i, band->searched), band->token_count);
        if (band->ends_block)
            put(&writer, pel_png_token_bits(block->codes, PEL_DEFLATE_END_OF_BLOCK));
    } else {
        const uint32_t size = extent_of(e, i).size;
        const uint64_t at = pel_png_stored_byte(band->start);
        put(&writer,
            (pel_png_bits){e->first + i + 1 == e->source.bands, (uint32_t)(8 * at - band->start)});
        put(&writer, (pel_png_bits){pel_png_stored_size(size), 32});
        copy_to_stream(e->body, at + 4, filtered_of(e, i), size);
    }
    flush(&writer);
    copy_to_stream(e->body, band->start / 8 + 1, bytes + 1,
                   (size_t)(writer.next - bytes) - !writer.count);
}

static void seal_idat(void *context, size_t index, int worker) {
    (void)worker;
    const encoder *e = context;
    const pel_png_idat idat = pel_png_find_idat(e->body, pel_png_stream_size(&e->stream), index);
    pel_png_frame_idat(idat, libdeflate_crc32(PEL_PNG_IDAT_CRC, idat.data, idat.size));
}

static pel_status encode_stripe(encoder *e, pel_buffer *file) {
    const size_t count = PEL_MIN(e->source.bands - e->first, PEL_PNG_STRIPE_BANDS);
    for_each(e, count, filter_band);
    memset(filtered_of(e, count - 1) + extent_of(e, count - 1).size, 0, PEL_PNG_OVERREAD);
    for_each(e, count, parse_band);
    for_each(e, count, plan_block);
    for (size_t i = 0; i < count; i++) {
        pel_png_band *band = &e->bands[i];
        band->start = e->stream.bits;
        pel_png_append(&e->stream, extent_of(e, i).size, band->bits, band->sums);
    }
    PEL_TRY(
        pel_buffer_reserve(file, file->size + pel_png_body_size(pel_png_stream_size(&e->stream))));
    e->body = file->data + file->size;
    for_each(e, count, write_band);
    for (size_t i = 0; i < count; i++) {
        uint8_t *first = e->body + pel_png_place_in_body(e->bands[i].start / 8);
        *first = (e->bands[i].start % 8 ? *first : 0) | *bits_of(e, i);
    }
    return PEL_OK;
}

static pel_status encode_body(encoder *e, pel_buffer *file) {
    do {
        if (e->queue)
            PEL_TRY(pel_queue_check_interrupt(e->queue));
        PEL_TRY(encode_stripe(e, file));
    } while ((e->first += PEL_PNG_STRIPE_BANDS) < e->source.bands);

    const uint64_t size = pel_png_stream_size(&e->stream);
    const uint8_t header[] = {PEL_PNG_ZLIB_HEADER & 255, PEL_PNG_ZLIB_HEADER >> 8};
    uint8_t trailer[PEL_ZLIB_TRAILER_SIZE];
    pel_png_store_u32(trailer, pel_png_adler(&e->stream));
    copy_to_stream(e->body, 0, header, sizeof header);
    copy_to_stream(e->body, size - sizeof trailer, trailer, sizeof trailer);
    for_each(e, PEL_CEIL_DIV(size, PEL_PNG_IDAT_SIZE), seal_idat);
    file->size += pel_png_body_size(size);
    return PEL_OK;
}

pel_status pel_png_encode_cpu(pel_queue *queue, const pel_image *image, pel_buffer *file) {
    PEL_TRY(pel_png_begin_file(image, 0, file));
    encoder e = {queue, pel_png_describe_source(image), PEL_PNG_EMPTY_STREAM, .first = 0};
    const size_t count = PEL_MIN(e.source.bands, PEL_PNG_STRIPE_BANDS);
    const size_t slot_size = e.source.slot_size;
    size_t size = 0;
    pel_append_array(&size, count, sizeof *e.bands);
    const size_t blocks = pel_append_array(&size, count, sizeof *e.blocks);
    const size_t slots = pel_append_array(&size, 2 * count * slot_size, sizeof *e.slots);
    const size_t filtered = pel_append_array(&size, 1 + count * slot_size + PEL_PNG_OVERREAD, 1);
    uint8_t *memory = malloc(size);
    if (!memory)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for the PNG encoder (%zu bytes)",
                        size);
    e.bands = (pel_png_band *)memory;
    e.blocks = (pel_png_block *)(memory + blocks);
    e.slots = (uint16_t *)(memory + slots);
    memory[filtered] = 0; /* a parse looks at the byte before its first */
    e.filtered = memory + filtered + 1;
    const pel_status status = encode_body(&e, file);
    free(memory);
    return status;
}
