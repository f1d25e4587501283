/* A reader's way from the demuxer's packets, through either decoder, to the next picture. */
#ifndef PEL_VIDEO_DECODING_H
#define PEL_VIDEO_DECODING_H

#include "video/reader.h"

/* Decodes a picture into `ahead` and tells which packet started it, or gives PEL_END. */
pel_status pel_reader_decode(pel_reader *reader, int32_t *packet);

/* The least that keeps this packet from NVDEC, given where the last jump went. */
pel_bar pel_reader_bar_for(const pel_reader *reader, int32_t number);

/* Whether decoding has stopped, because it is cancelled or NVDEC has refused a packet. */
bool pel_reader_is_interrupted(const pel_reader *reader);

/* Whether the frames that may refer to a lost picture come marked as damaged already. */
bool pel_reader_awaits_pictures(const pel_reader *reader);

#endif
