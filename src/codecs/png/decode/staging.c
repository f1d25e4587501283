/* Joins a file's IDAT chunks in pinned memory, and verifies their checksums on the way. */
#include "codecs/arrange.h"
#include "codecs/png/decode/batch.h"
#include "core/streaming.h"

#include <libdeflate.h>
#include <zlib.h>

static void add_piece(pel_png_file *file, pel_png_piece piece) {
    piece.file = file;
    piece.offset = file->job.stream_size;
    file->pieces[file->piece_count++] = piece;
    file->job.stream_size += (uint32_t)piece.size;
}

static void add_chunk(pel_png_file *file, const pel_png_chunk *chunk) {
    pel_png_piece *last = &file->pieces[PEL_MAX(file->piece_count, 1) - 1];
    if (chunk->size > PEL_PNG_PIECE_SIZE) {
        for (size_t done = 0; done < chunk->size; done += PEL_PNG_PIECE_SIZE)
            add_piece(file, (pel_png_piece){.chunk = *chunk,
                                            .skipped = done,
                                            .size = PEL_MIN(chunk->size - done, PEL_PNG_PIECE_SIZE),
                                            .is_slice = true});
    } else if (file->piece_count > 0 && !last->is_slice && last->size < PEL_PNG_PIECE_SIZE) {
        last->size += chunk->size;
        last->chunks++;
        file->job.stream_size += (uint32_t)chunk->size;
    } else {
        add_piece(file, (pel_png_piece){.chunk = *chunk, .chunks = 1, .size = chunk->size});
    }
}

void pel_png_survey(pel_png_file *file) {
    const pel_decode_item *item = file->item;
    if (pel_png_make_plan(*item->file, &item->options, &file->plan) < 0 ||
        pel_plan_arrangement(file->plan.shape, &item->header.info, &item->options,
                             &file->job.arrangement) < 0)
        return;
    pel_png_chunk chunk = file->plan.header.pixels;
    do {
        if (chunk.cut) {
            file->piece_count = 0;
            return;
        }
        add_chunk(file, &chunk);
    } while (pel_png_next_pixels(*item->file, &chunk));
}

static uint8_t *staged_stream(const pel_png_file *file) {
    return file->group->staging + file->start.uploaded;
}

void pel_png_stage(pel_png_piece *piece) {
    const pel_png_file *file = piece->file;
    uint8_t *stream = staged_stream(file), *to = stream + piece->offset;
    pel_png_chunk chunk = piece->chunk;
    if (piece->is_slice) {
        pel_stream_bytes(to, chunk.data + piece->skipped, piece->size);
        piece->checksum = libdeflate_crc32(0, chunk.data + piece->skipped, piece->size);
    }
    for (size_t i = 0; i < piece->chunks && pel_png_chunk_is(&chunk, "IDAT"); i++) {
        piece->is_damaged |= !pel_png_is_intact(&chunk);
        pel_stream_bytes(to, chunk.data, chunk.size);
        to += chunk.size;
        pel_png_next_chunk(*file->item->file, &chunk);
    }
    if (piece == file->pieces) {
        const size_t end = pel_png_palette_offset(&file->job);
        memset(stream + file->job.stream_size, 0, end - file->job.stream_size);
        if (file->plan.format.is_indexed)
            pel_png_fill_palette(&file->plan.header, (uint32_t *)(stream + end));
    }
    pel_finish_streaming();
}

/* Deflate, a window of at most 32 KiB, no preset dictionary, and the check bits. */
static bool is_zlib_header(const uint8_t *bytes) {
    return (bytes[0] & 0x8f) == 8 && !(bytes[1] & 0x20) && (bytes[0] << 8 | bytes[1]) % 31 == 0;
}

bool pel_png_is_staged_whole(const pel_png_file *file) {
    uLong checksum = 0;
    for (const pel_png_piece *piece = file->pieces; piece < file->pieces + file->piece_count;
         piece++) {
        const pel_png_chunk *chunk = &piece->chunk;
        if (piece->is_damaged)
            return false;
        if (!piece->is_slice)
            continue;
        checksum = crc32_combine(piece->skipped ? checksum : libdeflate_crc32(0, chunk->type, 4),
                                 piece->checksum, (z_off_t)piece->size);
        if (piece->skipped + piece->size == chunk->size &&
            checksum != pel_png_u32(chunk->data + chunk->size))
            return false;
    }
    return is_zlib_header(staged_stream(file));
}
