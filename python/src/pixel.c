#include "binding.h"

PyMethodDef py_pixel_functions[] = {
    {0},
};
