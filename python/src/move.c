/* Operations that move pixels without changing them. */
#include "border.h"

static const char pad_doc[] =
    "pad($module, /, image, size, *, border=None, border_value=None, out=None, device=None)\n--\n\n"
    "Adds `size` pixels at every edge, or (left, top, right, bottom), as cv2.copyMakeBorder.\n"
    "`border` is 'reflect101' (the default), 'replicate', 'reflect', 'wrap' or 'constant', with\n"
    "`border_value` for all channels or for each. A view is padded with its parent's pixels first.";

static PyObject *pad(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "size", "border", "border_value", "out", "device", NULL};
    PyObject *image, *size, *value = NULL, *out = NULL, *device = NULL;
    const char *border = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|$zOOO:pad", names, &image, &size, &border,
                                     &value, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    int32_t sides[4] = {0};
    py_integers(&call, size, "size", "(left, top, right, bottom)", sides, PEL_COUNT(sides));
    const pel_pad_options options = {.size = {sides[0], sides[1], sides[2], sides[3]},
                                     .border = py_border(&call, border, value)};
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_pad(call.queue, source, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

static const char crop_doc[] =
    "crop($module, /, image, rect, *, out=None, device=None)\n--\n\n"
    "A copy of the part (x, y, width, height). Slicing an Image crops without copying.";

static PyObject *crop(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "rect", "out", "device", NULL};
    PyObject *image, *part, *out = NULL, *device = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|$OO:crop", names, &image, &part, &out,
                                     &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_rect rect = py_rect(&call, part, "rect");
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_crop(call.queue, source, destination, rect));
    return py_call_end(&call, py_result(&call, destination));
}

static const char flip_doc[] =
    "flip($module, /, image, direction, *, out=None, device=None)\n--\n\n"
    "Flips 'horizontal' (left and right change places), 'vertical' or 'both'.";

static PyObject *flip(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "direction", "out", "device", NULL};
    static const char *const directions[] = {[PEL_FLIP_NONE] = "none",
                                             [PEL_FLIP_HORIZONTAL] = "horizontal",
                                             [PEL_FLIP_VERTICAL] = "vertical",
                                             [PEL_FLIP_BOTH] = "both"};
    PyObject *image, *out = NULL, *device = NULL;
    const char *name;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "Os|$OO:flip", names, &image, &name, &out,
                                     &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_flip_direction direction = PY_CHOICE(&call, name, "direction", directions);
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_flip(call.queue, source, destination, direction));
    return py_call_end(&call, py_result(&call, destination));
}

static PyObject *turn(PyObject *args, PyObject *keywords, const char *format, char **names,
                      pel_status (*operation)(pel_queue *, const pel_image *, pel_image *,
                                              int32_t)) {
    PyObject *image, *out = NULL, *device = NULL;
    int amount;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, format, names, &image, &amount, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, operation(call.queue, source, destination, amount));
    return py_call_end(&call, py_result(&call, destination));
}

static const char rotate_doc[] =
    "rotate($module, /, image, degrees, *, out=None, device=None)\n--\n\n"
    "Rotates clockwise by a multiple of 90 degrees.";

static PyObject *rotate(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "degrees", "out", "device", NULL};
    return turn(args, keywords, "Oi|$OO:rotate", names, pel_rotate);
}

static const char orient_doc[] =
    "orient($module, /, image, orientation, *, out=None, device=None)\n--\n\n"
    "Turns upright an image stored with EXIF's `orientation`, 1 to 8. 5 transposes.";

static PyObject *orient(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "orientation", "out", "device", NULL};
    return turn(args, keywords, "Oi|$OO:orient", names, pel_orient);
}

static const char split_doc[] =
    "split($module, /, image, *, out=None, device=None)\n--\n\n"
    "A tuple with a gray image for each channel. `out` is a sequence of as many.";

static PyObject *split(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "out", "device", NULL};
    PyObject *image, *out = NULL, *device = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$OO:split", names, &image, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_image *source = py_source(&call, image, "image");
    const size_t count = source ? (size_t)pel_layout_channels(source->layout) : 0;
    pel_image *planes = py_destinations(&call, out, "out", count);
    PY_RUN(&call, pel_split(call.queue, source, planes, count));
    return py_call_end(&call, py_result_tuple(&call, planes, count));
}

static const char merge_doc[] =
    "merge($module, /, planes, layout=None, *, out=None, device=None)\n--\n\n"
    "Interleaves 1 to 4 gray images. The layout is by default that of `out`, or else 'gray',\n"
    "'gray-alpha', 'rgb' or 'rgba'.";

static PyObject *merge(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"planes", "layout", "out", "device", NULL};
    PyObject *planes, *out = NULL, *device = NULL;
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|z$OO:merge", names, &planes, &name, &out,
                                     &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_layout layout = py_layout(&call, name, "layout");
    size_t count;
    const pel_image *sources = py_sources(&call, planes, "planes", &count);
    pel_image *destination = py_destination(&call, out, "out");
    py_label(&call, destination, layout);
    PY_RUN(&call, pel_merge(call.queue, sources, count, destination, layout));
    return py_call_end(&call, py_result(&call, destination));
}

PyMethodDef py_move_functions[] = {
    PY_FUNCTION(pad),    PY_FUNCTION(crop),  PY_FUNCTION(flip),  PY_FUNCTION(rotate),
    PY_FUNCTION(orient), PY_FUNCTION(split), PY_FUNCTION(merge), {0},
};
