/* What a reader can leave out, given the frames that it expects to be asked for. */
#ifndef PEL_VIDEO_OMISSIONS_H
#define PEL_VIDEO_OMISSIONS_H

#include "video/reader.h"

/* Unless the selection is final, the pictures after it count too, so that they stay within reach.
 */
bool pel_reader_wants(const pel_reader *reader, int32_t picture);

/* The packet after the last that the group's wanted pictures need, if it pays to end there. */
int32_t pel_reader_find_stop(const pel_reader *reader, int32_t gop);

/* Whether the decoder need not see this packet, which the demuxer has just read. If it is `barred`,
 * its picture counts as not wanted. */
bool pel_reader_can_omit(const pel_reader *reader, int32_t number, bool barred);

#endif
