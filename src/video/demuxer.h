/* The packets of a file's video stream, numbered from 0 in file order. */
#ifndef PEL_VIDEO_DEMUXER_H
#define PEL_VIDEO_DEMUXER_H

#include "video/ffmpeg.h"
#include "video/file.h"

struct pel_index;

/* It must not move while it is open. */
typedef struct pel_demuxer {
    const pel_video_file *file;
    int64_t offset;
    int read_error; /* errno */
    AVIOContext *io;
    AVFormatContext *format;
    AVStream *stream;
    AVPacket *packet; /* what pel_demuxer_read() gave last */
    bool unread;      /* the next read gives that packet again */
    int32_t next;     /* the number of the packet that the next read gives */
} pel_demuxer;

/* Close the demuxer whatever the outcome. */
pel_status pel_demuxer_open(pel_demuxer *demuxer, const pel_video_file *file);
void pel_demuxer_close(pel_demuxer *demuxer);

/* PEL_END where the file ends, or stops making sense. */
pel_status pel_demuxer_read(pel_demuxer *demuxer);

/* A stream that can be cut or joined anywhere, such as raw H.264 or MPEG-TS. */
bool pel_demuxer_is_bare(const pel_demuxer *demuxer);

/* Makes exactly the first packet of this run the next, with the parameter sets that it needs. */
pel_status pel_demuxer_seek(pel_demuxer *demuxer, const struct pel_index *index, int32_t gop);

/* Whether the container's own sizes reach past the end of the file. */
bool pel_demuxer_truncated(const pel_demuxer *demuxer);

#endif
