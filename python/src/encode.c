#include "binding.h"

PyMethodDef py_encode_functions[] = {
    {0},
};
