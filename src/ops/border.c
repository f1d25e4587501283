#include "ops/border_math.h"

#include "ops/element_math.h"

#include <math.h>

const char *pel_border_mode_name(pel_border_mode mode) {
    static const char *const names[] = {"default", "reflect101", "replicate",
                                        "reflect", "wrap",       "constant"};
    return (size_t)mode < PEL_COUNT(names) ? names[mode] : NULL;
}

pel_status pel_check_border(const pel_border *border, pel_type type) {
    if (!pel_border_mode_name(border->mode))
        return pel_fail(PEL_ERROR_ARGUMENT, "options.border.mode is %d: use a PEL_BORDER_ value",
                        (int)border->mode);
    if (border->mode != PEL_BORDER_CONSTANT || pel_type_is_float(type))
        return PEL_OK;
    for (size_t i = 0; i < PEL_COUNT(border->value); i++)
        if (!isfinite(border->value[i]))
            return pel_fail(PEL_ERROR_ARGUMENT,
                            "options.border.value[%zu] is %g: a %s image needs a finite one", i,
                            (double)border->value[i], pel_type_name(type));
    return PEL_OK;
}
