#include "ops/border_math.h"

#include "ops/element_math.h"
#include "ops/op.h"

#include <math.h>

const char *const pel_border_names[] = {NULL,      "reflect101", "replicate",
                                        "reflect", "wrap",       "constant"};

const char *pel_border_mode_name(pel_border_mode mode) {
    if (mode == PEL_BORDER_DEFAULT)
        return "default";
    return (size_t)mode < PEL_COUNT(pel_border_names) ? pel_border_names[mode] : NULL;
}

pel_status pel_check_border(const pel_border *border, pel_type type) {
    if (border->mode != PEL_BORDER_CONSTANT || pel_type_is_float(type))
        return PEL_OK;
    for (size_t i = 0; i < PEL_COUNT(border->value); i++)
        if (!isfinite(border->value[i]))
            return pel_fail(PEL_ERROR_ARGUMENT,
                            "options.border.value[%zu] is %g: a %s image needs a finite one", i,
                            (double)border->value[i], pel_type_name(type));
    return PEL_OK;
}
