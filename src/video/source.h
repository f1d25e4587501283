/* The bytes of one file, which any number of demuxers read at once. */
#ifndef PEL_VIDEO_SOURCE_H
#define PEL_VIDEO_SOURCE_H

#include <isopel/codec.h>

typedef struct pel_source {
    int descriptor; /* -1 for a file in memory */
    const uint8_t *data;
    int64_t size;
} pel_source;

/* Close the source whatever the outcome. */
pel_status pel_source_open(pel_source *source, const char *path);
pel_source pel_source_wrap(pel_bytes file);
void pel_source_close(pel_source *source);

/* The number of bytes read, which is 0 at the end, or minus errno. */
int pel_source_read(const pel_source *source, int64_t offset, uint8_t *buffer, int size);

#endif
