#include "binding.h"

PyMethodDef py_resize_functions[] = {
    {0},
};
