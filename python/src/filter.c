#include "binding.h"

PyMethodDef py_filter_functions[] = {
    {0},
};
