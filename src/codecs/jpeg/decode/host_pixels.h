/* Whole decodes by libjpeg-turbo: the CPU back end, and irregular files on a GPU. */
#ifndef PEL_CODECS_JPEG_DECODE_HOST_PIXELS_H
#define PEL_CODECS_JPEG_DECODE_HOST_PIXELS_H

#include "codecs/jpeg/decode/plan.h"
#include "codecs/jpeg/frame.h"

pel_status pel_decode_on_host(const pel_jpeg_frame *frame, const pel_decode_plan *plan,
                              const pel_decode_options *options, const pel_pixel_target *target);

/* The components that the plan needs, whole, each at the size of its grid. */
pel_status pel_decode_samples_on_host(const pel_jpeg_frame *frame, const pel_decode_plan *plan,
                                      const pel_decode_options *options,
                                      const pel_channel_target *planes);

#endif
