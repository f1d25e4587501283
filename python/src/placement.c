/* tensor_placement(). */
#include "binding.h"

static const char tensor_placement_doc[] =
    "tensor_placement($module, /, image_size, size, *, fit='stretch', shorter_side=0)\n--\n\n"
    "Where to_tensor() puts a picture of `image_size`, as (x, y, width, height), before any "
    "flip.\n\n"
    "Use it to map boxes and points. It reaches beyond the tensor where the picture is cropped.";

static PyObject *tensor_placement(PyObject *module, PyObject *args, PyObject *kwargs) {
    (void)module;
    static char *keywords[] = {"image_size", "size", "fit", "shorter_side", NULL};
    PyObject *image_size, *size;
    const char *fit = NULL;
    pel_tensor_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OO|$si:tensor_placement", keywords, &image_size,
                                     &size, &fit, &options.shorter_side))
        return NULL;
    py_call call;
    py_call_begin(&call, NULL);
    int32_t width = 0, height = 0;
    pel_rect place = {0};
    py_size(&call, image_size, "image_size", &width, &height);
    py_size(&call, size, "size", &options.width, &options.height);
    options.fit = py_tensor_choice(&call, fit, "fit");
    if (!call.failed)
        py_call_check(&call, pel_tensor_get_placement(width, height, &place, &options));
    return py_call_end(
        &call,
        call.failed ? NULL : Py_BuildValue("iiii", place.x, place.y, place.width, place.height));
}

PyMethodDef py_placement_functions[] = {
    PY_FUNCTION(tensor_placement),
    {0},
};
