#include "border.h"

#define BORDER_DOC                                                                                 \
    "border is 'reflect101' (the default), 'replicate', 'reflect', 'wrap' or 'constant',\n"        \
    "whose border_value is a number, or one for each channel. A view's neighbours come\n"          \
    "from its parent, unless it is isolated."

#define LIMIT_DOC "A kernel wider or higher than max_size raises LimitError."

static const char box_blur_doc[] =
    "box_blur($module, /, image, size=3, *, border=None, border_value=None, max_size=1023, "
    "out=None, device=None)\n--\n\n"
    "The mean of each window, as cv2.blur. size is (width, height), or one number.\n\n" BORDER_DOC
    "\n" LIMIT_DOC;

static PyObject *box_blur(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image",    "size", "border", "border_value",
                               "max_size", "out",  "device", NULL};
    PyObject *image, *size = NULL, *value = NULL, *out = NULL, *device = NULL;
    const char *border = NULL;
    pel_box_blur_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|O$zOiOO:box_blur", keywords, &image, &size,
                                     &border, &value, &options.max_size, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    py_size(&call, size, "size", &options.width, &options.height);
    options.border = py_border(&call, border, value);
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_box_blur(call.queue, source, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

/* In double precision, because the integer taps can turn on a sigma's last digits. */
static void read_sigmas(py_call *call, PyObject *sigma, pel_gaussian_blur_options *options) {
    float checked[2];
    const size_t count = py_floats(call, sigma, "sigma", checked, PEL_COUNT(checked));
    double *const fields[] = {&options->sigma_x, &options->sigma_y};
    for (size_t i = 0; i < count; i++) {
        PyObject *item = PySequence_GetItem(sigma, (Py_ssize_t)i);
        PyErr_Clear();
        *fields[i] = PyFloat_AsDouble(item ? item : sigma);
        Py_XDECREF(item);
        if (PyErr_Occurred()) {
            PyErr_Clear();
            py_call_fail(call, PyExc_TypeError, "sigma is %R: give a number, or (x, y)", sigma);
        }
    }
}

static const char gaussian_blur_doc[] =
    "gaussian_blur($module, /, image, size=None, sigma=None, *, border=None, border_value=None, "
    "max_size=1023, out=None, device=None)\n--\n\n"
    "As cv2.GaussianBlur. size is odd, and it and sigma are (x, y) or one number. Either\n"
    "follows from the other; with neither the size is 3.\n\n" BORDER_DOC "\n" LIMIT_DOC;

static PyObject *gaussian_blur(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image",    "size", "sigma",  "border", "border_value",
                               "max_size", "out",  "device", NULL};
    PyObject *image, *size = NULL, *sigma = NULL, *value = NULL, *out = NULL, *device = NULL;
    const char *border = NULL;
    pel_gaussian_blur_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|OO$zOiOO:gaussian_blur", keywords, &image,
                                     &size, &sigma, &border, &value, &options.max_size, &out,
                                     &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    py_size(&call, size, "size", &options.width, &options.height);
    read_sigmas(&call, sigma, &options);
    options.border = py_border(&call, border, value);
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_gaussian_blur(call.queue, source, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

static const char median_blur_doc[] =
    "median_blur($module, /, image, size=3, *, border=None, border_value=None, out=None, "
    "device=None)\n--\n\n"
    "The median of each 3x3 or 5x5 window, as cv2.medianBlur.\n\n"
    "border and border_value are as for box_blur(), but the default is 'replicate', which\n"
    "is what OpenCV's median uses.";

static PyObject *median_blur(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image", "size", "border", "border_value", "out", "device", NULL};
    PyObject *image, *value = NULL, *out = NULL, *device = NULL;
    const char *border = NULL;
    pel_median_blur_options options = {.size = 3};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|i$zOOO:median_blur", keywords, &image,
                                     &options.size, &border, &value, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    if (options.size == 0)
        py_call_fail(&call, PyExc_ValueError, "size is 0: the median takes 3 or 5");
    options.border = py_border(&call, border, value);
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_median_blur(call.queue, source, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

static PyObject *call_numpy(py_call *call, const char *function, PyObject *object) {
    PyObject *numpy = call->failed ? NULL : py_call_keep(call, PyImport_ImportModule("numpy"));
    return numpy ? py_call_keep(call, PyObject_CallMethod(numpy, function, "(O)", object)) : NULL;
}

static void read_kernel(py_call *call, PyObject *kernel, pel_correlate_options *options) {
    PyObject *array = call_numpy(call, "float32", kernel);
    PyObject *shape = call_numpy(call, "shape", array);
    int32_t sides[2] = {0};
    if (shape && PyTuple_Size(shape) != 2)
        py_call_fail(call, PyExc_ValueError,
                     "kernel has the shape %R: give rows of weights, such as [[1, 2, 1]]", shape);
    py_integers(call, shape, "kernel's shape", "(rows, columns)", sides, 2);
    PyObject *bytes =
        call->failed ? NULL : py_call_keep(call, PyObject_CallMethod(array, "tobytes", NULL));
    float *weights = bytes ? py_call_alloc(call, (size_t)PyBytes_Size(bytes) + 1, 1) : NULL;
    if (weights)
        options->weights = memcpy(weights, PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes));
    options->height = sides[0];
    options->width = sides[1];
}

static const char correlate_doc[] =
    "correlate($module, /, image, kernel, *, anchor=None, offset=0.0, dtype=None, border=None, "
    "border_value=None, max_size=1023, out=None, device=None)\n--\n\n"
    "Applies your own two-dimensional kernel without mirroring it, as cv2.filter2D.\n\n"
    "anchor is the (x, y) of the weight that lies on the pixel being computed, counted from\n"
    "the kernel's centre. offset is added to every sum. dtype is the result's, by default\n"
    "the image's; integers are rounded and saturated.\n\n" BORDER_DOC "\n" LIMIT_DOC;

static PyObject *correlate(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image",        "kernel",   "anchor", "offset", "dtype", "border",
                               "border_value", "max_size", "out",    "device", NULL};
    PyObject *image, *kernel, *anchor = NULL, *dtype = NULL, *value = NULL, *out = NULL,
                              *device = NULL;
    const char *border = NULL;
    pel_correlate_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OO|$OfOzOiOO:correlate", keywords, &image,
                                     &kernel, &anchor, &options.offset, &dtype, &border, &value,
                                     &options.max_size, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    read_kernel(&call, kernel, &options);
    int32_t position[2] = {0};
    py_integers(&call, anchor, "anchor", "(x, y)", position, 2);
    options.anchor_x = position[0];
    options.anchor_y = position[1];
    options.type = py_dtype(&call, dtype, "dtype");
    options.border = py_border(&call, border, value);
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_correlate(call.queue, source, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

static const char *const output_names[] = {"x", "y", "magnitude", "angle"};

/* The outputs as a tuple of names. */
static PyObject *list_outputs(py_call *call, PyObject *outputs) {
    if (call->failed)
        return NULL;
    if (!py_given(outputs))
        return py_call_keep(call, Py_BuildValue("(ss)", "x", "y"));
    return py_call_keep(call, py_is_batch(outputs) ? PySequence_Tuple(outputs)
                                                   : PyTuple_Pack(1, outputs));
}

/* Points each named entry of `wanted` at its destination. */
static void assign_outputs(py_call *call, PyObject *names, pel_image *destinations,
                           pel_image **wanted) {
    for (Py_ssize_t i = 0; !call->failed && i < PyTuple_Size(names); i++) {
        PyObject *name = py_call_keep(call, PyObject_Str(PyTuple_GetItem(names, i)));
        PyObject *bytes = name ? py_call_keep(call, PyUnicode_AsUTF8String(name)) : NULL;
        const char *text = bytes ? PyBytes_AsString(bytes) : NULL;
        const unsigned index = PY_CHOICE(call, text, "outputs", output_names);
        if (wanted[index])
            py_call_fail(call, PyExc_ValueError, "outputs has '%s' twice", output_names[index]);
        wanted[index] = &destinations[i];
    }
}

static const char gradient_doc[] =
    "gradient($module, /, image, outputs=None, *, kernel='sobel', norm='l2', dtype=None, "
    "border=None, border_value=None, out=None, device=None)\n--\n\n"
    "The 3x3 'sobel', 'prewitt' or 'scharr' gradient, in one pass.\n\n"
    "outputs names one result, or a tuple of them; the default is ('x', 'y'). 'x' is right\n"
    "minus left, 'y' lower minus upper, 'magnitude' their 'l2' or 'l1' norm, and 'angle' is\n"
    "atan2(y, x) as float32 radians from 0 to 2 pi. dtype is that of the first three: by\n"
    "default int16 for a uint8 image, else float32.\n\n" BORDER_DOC;

static PyObject *gradient(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"image",  "outputs",      "kernel", "norm",   "dtype",
                               "border", "border_value", "out",    "device", NULL};
    PyObject *image, *outputs = NULL, *dtype = NULL, *value = NULL, *out = NULL, *device = NULL;
    const char *kernel = NULL, *norm = NULL, *border = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|O$ssOzOOO:gradient", keywords, &image,
                                     &outputs, &kernel, &norm, &dtype, &border, &value, &out,
                                     &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    pel_gradient_options options = {0};
    options.kernel = py_enum(&call, kernel, "kernel", pel_gradient_kernel_name);
    options.norm = py_enum(&call, norm, "norm", pel_norm_name);
    options.type = py_dtype(&call, dtype, "dtype");
    options.border = py_border(&call, border, value);
    const bool single = py_given(outputs) && !py_is_batch(outputs);
    PyObject *names = list_outputs(&call, outputs);
    const size_t count = names ? (size_t)PyTuple_Size(names) : 0;
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destinations =
        single ? py_destination(&call, out, "out") : py_destinations(&call, out, "out", count);
    pel_image *wanted[PEL_COUNT(output_names)] = {NULL};
    assign_outputs(&call, names, destinations, wanted);
    PY_RUN(&call,
           pel_gradient(call.queue, source, wanted[0], wanted[1], wanted[2], wanted[3], &options));
    return py_call_end(&call, single ? py_result(&call, destinations)
                                     : py_result_tuple(&call, destinations, count));
}

PyMethodDef py_filter_functions[] = {
    PY_FUNCTION(box_blur),  PY_FUNCTION(gaussian_blur), PY_FUNCTION(median_blur),
    PY_FUNCTION(correlate), PY_FUNCTION(gradient),      {0},
};
