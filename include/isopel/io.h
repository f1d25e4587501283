/* Image files of any supported format: JPEG, PNG, PNM and NPY. Reading goes by content and saving by
 * extension. Decoded pixels follow in the queue's order; encoded bytes are complete on return.
 * In the batch calls `results` may be NULL. */
#ifndef ISOPEL_IO_H
#define ISOPEL_IO_H

#include "jpeg.h"

PEL_BEGIN_DECLS

typedef struct pel_file_info {
    pel_format format;
    int32_t width, height; /* as stored */
    pel_type type;
    pel_layout layout;   /* as stored */
    int32_t orientation; /* EXIF's 1 to 8 */
    size_t icc_profile_size;
    uint64_t reserved[6];
} pel_file_info;

/* Reads a whole file into memory. This and the next three need no GPU and are thread-safe. */
PEL_API pel_status pel_read_file(const char *path, pel_buffer *contents);

/* Writes a file that appears whole or not at all. */
PEL_API pel_status pel_write_file(const char *path, pel_bytes contents);

/* Reads the header alone. */
PEL_API pel_status pel_get_info(pel_bytes file, pel_file_info *info);

/* The profile's size is 0 if there is none. */
PEL_API pel_status pel_get_icc_profile(pel_bytes file, pel_buffer *profile);

PEL_API pel_status pel_decode(pel_queue *queue, pel_bytes file, pel_image *image,
                              const pel_decode_options *options);

PEL_API pel_status pel_decode_batch(pel_queue *queue, const pel_bytes *files, size_t count,
                                    pel_image *images, pel_result *results,
                                    const pel_decode_options *options);

PEL_API pel_status pel_load(pel_queue *queue, const char *path, pel_image *image,
                            const pel_decode_options *options);

PEL_API pel_status pel_load_batch(pel_queue *queue, const char *const *paths, size_t count,
                                  pel_image *images, pel_result *results,
                                  const pel_decode_options *options);

/* The image may live in any kind of memory, here and below. */
PEL_API pel_status pel_encode(pel_queue *queue, const pel_image *image, pel_buffer *file,
                              const pel_encode_options *options);

PEL_API pel_status pel_encode_batch(pel_queue *queue, const pel_image *images, size_t count,
                                    pel_buffer *files, pel_result *results,
                                    const pel_encode_options *options);

/* The file appears whole or not at all. */
PEL_API pel_status pel_save(pel_queue *queue, const char *path, const pel_image *image,
                            const pel_encode_options *options);

PEL_END_DECLS
#endif
