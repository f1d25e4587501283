/* In entropy-coded data each 0xff is followed by a stuffed zero, which tells it from a marker. */
#ifndef PEL_CODECS_JPEG_STUFFING_H
#define PEL_CODECS_JPEG_STUFFING_H

#include <stddef.h>
#include <stdint.h>

typedef struct pel_stuffed_run {
    size_t size;   /* in the file */
    size_t length; /* without the stuffed zeros */
} pel_stuffed_run;

/* Measures the data up to the first marker, the end of the file, or about `limit` bytes. */
pel_stuffed_run pel_measure_stuffed(const uint8_t *data, const uint8_t *file_end, size_t limit);

/* Copies a measured run without its stuffed zeros, writing exactly its `length` bytes, which it
 * returns. */
size_t pel_unstuff(const uint8_t *data, size_t size, uint8_t *out);

/* The same, for memory that only the GPU will read: writing past the caches spares reading it
 * first. The thread calls pel_finish_unstuffing() before another may use the bytes. */
size_t pel_unstuff_for_upload(const uint8_t *data, size_t size, uint8_t *out);
void pel_finish_unstuffing(void);

/* Measures and copies for upload in one pass, up to the first marker, of which there must be one.
 */
pel_stuffed_run pel_unstuff_to_marker(const uint8_t *data, const uint8_t *file_end, uint8_t *out);

typedef size_t (*pel_unstuffer)(const uint8_t *data, size_t size, uint8_t *out);

#endif
