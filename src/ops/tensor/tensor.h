#ifndef PEL_OPS_TENSOR_TENSOR_H
#define PEL_OPS_TENSOR_TENSOR_H

#include <isopel/tensor.h>

/* An uninitialised tensor of the options' size, type and order. Thread-safe. */
pel_status pel_tensor_acquire(pel_queue *queue, pel_tensor *tensor, size_t count, int32_t channels,
                              const pel_tensor_options *options);

#endif
