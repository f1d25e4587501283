#ifndef PEL_OPS_TENSOR_PLACEMENT_H
#define PEL_OPS_TENSOR_PLACEMENT_H

#include <isopel/tensor.h>

/* Checks all that needs no image. The size must be there. */
pel_status pel_check_tensor_options(const pel_tensor_options *options);

/* pel_tensor_get_placement() of checked arguments. */
pel_status pel_tensor_place(int32_t width, int32_t height, const pel_tensor_options *options,
                            pel_rect *placement);

#endif
