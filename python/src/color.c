#include "binding.h"

PyMethodDef py_color_functions[] = {
    {0},
};
