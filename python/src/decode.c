#include "binding.h"

PyMethodDef py_decode_functions[] = {
    {0},
};
