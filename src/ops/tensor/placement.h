#ifndef PEL_OPS_TENSOR_PLACEMENT_H
#define PEL_OPS_TENSOR_PLACEMENT_H

#include <isopel/tensor.h>

pel_status pel_check_tensor_size(int32_t width, int32_t height);

/* pel_tensor_get_placement() of checked arguments. */
pel_status pel_tensor_place(int32_t width, int32_t height, const pel_tensor_options *options,
                            pel_rect *placement);

#endif
