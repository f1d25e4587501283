#ifndef PEL_OPS_TENSOR_TENSOR_H
#define PEL_OPS_TENSOR_TENSOR_H

#include <isopel/tensor.h>

/* An uninitialised tensor of the options' size, type and order. Thread-safe. */
pel_status pel_tensor_acquire(pel_queue *queue, pel_tensor *tensor, size_t count, int32_t channels,
                              const pel_tensor_options *options);

/* A view of each sample, as the to_tensor operation writes it for images of this layout, which may
 * be unknown. */
pel_status pel_tensor_get_samples(const pel_tensor *tensor, pel_layout layout, pel_image *samples);

#endif
