/* The arguments `border` and `border_value`, which the filters and pad share. */
#ifndef PEL_PYTHON_BORDER_H
#define PEL_PYTHON_BORDER_H

#include "binding.h"

/* A value without a mode means "constant". */
static inline pel_border py_border(py_call *call, const char *mode, PyObject *value) {
    pel_border border = {.mode = py_enum(call, mode, "border", pel_border_mode_name)};
    if (!py_floats(call, value, "border_value", border.value, PEL_COUNT(border.value)))
        return border;
    if (mode && border.mode != PEL_BORDER_CONSTANT)
        py_call_fail(call, PyExc_ValueError,
                     "border_value is given, but border is '%s': use border='constant'", mode);
    border.mode = PEL_BORDER_CONSTANT;
    return border;
}

#endif
