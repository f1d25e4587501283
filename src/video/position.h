/* What reader.c does for recovery.c, which decides how to go on where a picture is damaged. */
#ifndef PEL_VIDEO_POSITION_H
#define PEL_VIDEO_POSITION_H

#include "video/reader.h"

/* Starts decoding anew at a group's keyframe. */
pel_status pel_reader_jump(pel_reader *reader, int32_t gop);

/* Makes `current` the wanted picture, or the last before it if that never comes. */
pel_status pel_reader_advance(pel_reader *reader, int32_t picture);

/* Whether `current` is that picture, and sound. */
bool pel_reader_is_intact(const pel_reader *reader, int32_t picture);

/* Since the last jump. */
bool pel_reader_has_omitted(const pel_reader *reader);

/* Both are harmless twice. */
pel_status pel_reader_open_fallback(pel_reader *reader);
void pel_reader_close_fallback(pel_reader *reader);

#endif
