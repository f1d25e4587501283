/* Arithmetic on single pixels, and statistics. */
#include "binding.h"

#include <float.h>

/* In C's options zero asks for the default. This is not zero there, and is zero as an f32. */
static double explicit_value(double value) {
    return value == 0 ? DBL_MIN : value;
}

static double number(py_call *call, PyObject *object) {
    const double value = call->failed ? 0 : PyFloat_AsDouble(object);
    call->failed |= PyErr_Occurred() != NULL;
    return value;
}

/* Arrays claim to be numbers too, but they have a length or export themselves. */
static bool is_number(PyObject *object) {
    return PyNumber_Check(object) && !PySequence_Check(object) &&
           !PyObject_HasAttrString(object, "__dlpack__");
}

static const char compare_doc[] =
    "compare($module, /, image, comparison, other, *, out=None, device=None)\n--\n\n"
    "A uint8 mask that is 255 where the comparison holds, as cv2.compare. `comparison` is 'eq',\n"
    "'ne', 'lt', 'le', 'gt' or 'ge', and `other` a number or an image of the same shape and type.";

static PyObject *compare(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "comparison", "other", "out", "device", NULL};
    static const char *const comparisons[] = {
        [PEL_COMPARE_EQ] = "eq", [PEL_COMPARE_NE] = "ne", [PEL_COMPARE_LT] = "lt",
        [PEL_COMPARE_LE] = "le", [PEL_COMPARE_GT] = "gt", [PEL_COMPARE_GE] = "ge"};
    PyObject *image, *other, *out = NULL, *device = NULL;
    const char *name;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OsO|$OO:compare", names, &image, &name,
                                     &other, &out, &device))
        return NULL;
    const bool constant = is_number(other);
    py_call call;
    py_call_begin(&call, device);
    const pel_comparison comparison = PY_CHOICE(&call, name, "comparison", comparisons);
    const double value = constant ? number(&call, other) : 0;
    const pel_image *a = py_source(&call, image, "image");
    const pel_image *b = constant ? NULL : py_source(&call, other, "other");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, constant ? pel_compare_value(call.queue, a, destination, comparison, value)
                           : pel_compare(call.queue, a, b, destination, comparison));
    return py_call_end(&call, py_result(&call, destination));
}

static const char absdiff_doc[] =
    "absdiff($module, /, a, b, *, out=None, device=None)\n--\n\n"
    "|a - b|, saturated, as cv2.absdiff. The two have one shape and type.";

static PyObject *absdiff(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"a", "b", "out", "device", NULL};
    PyObject *first, *second, *out = NULL, *device = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|$OO:absdiff", names, &first, &second, &out,
                                     &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_image *a = py_source(&call, first, "a");
    const pel_image *b = py_source(&call, second, "b");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_absdiff(call.queue, a, b, destination));
    return py_call_end(&call, py_result(&call, destination));
}

static const char threshold_doc[] =
    "threshold($module, /, image, threshold, *, mode='binary', value=None, out=None, "
    "device=None)\n--\n\n"
    "As cv2.threshold. An element x above the threshold, and any other, become: 'binary' value, "
    "0;\n"
    "'binary-inverted' 0, value; 'truncate' threshold, x; 'to-zero' x, 0; 'to-zero-inverted' 0, "
    "x.\n"
    "`value` is by default an integer type's largest, and 1 for floats.";

static PyObject *threshold(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "threshold", "mode", "value", "out", "device", NULL};
    static const char *const modes[] = {
        [PEL_THRESHOLD_BINARY] = "binary",
        [PEL_THRESHOLD_BINARY_INVERTED] = "binary-inverted",
        [PEL_THRESHOLD_TRUNCATE] = "truncate",
        [PEL_THRESHOLD_TO_ZERO] = "to-zero",
        [PEL_THRESHOLD_TO_ZERO_INVERTED] = "to-zero-inverted",
    };
    PyObject *image, *value = NULL, *out = NULL, *device = NULL;
    const char *mode = NULL;
    pel_threshold_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "Od|$sOOO:threshold", names, &image,
                                     &options.threshold, &mode, &value, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    options.mode = PY_CHOICE(&call, mode, "mode", modes);
    if (py_given(value))
        options.value = explicit_value(number(&call, value));
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_threshold(call.queue, source, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

static const char convert_type_doc[] =
    "convert_type($module, /, image, dtype=None, *, scale=1.0, offset=0.0, absolute=False, "
    "out=None, device=None)\n--\n\n"
    "image * scale + offset as `dtype`, which is by default that of `out` or else of the image.\n"
    "Integers are rounded half to even and saturated, as by OpenCV's convertTo. With `absolute`\n"
    "the sign is dropped first, as by cv2.convertScaleAbs.";

static PyObject *convert_type(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "dtype", "scale", "offset", "absolute", "out", "device", NULL};
    PyObject *image, *dtype = NULL, *out = NULL, *device = NULL;
    double scale = 1, offset = 0;
    int absolute = false;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O$ddpOO:convert_type", names, &image,
                                     &dtype, &scale, &offset, &absolute, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_type_options options = {.type = py_dtype(&call, dtype, "dtype"),
                                      .scale = explicit_value(scale),
                                      .offset = offset,
                                      .absolute = absolute};
    const pel_image *source = py_source(&call, image, "image");
    pel_image *destination = py_destination(&call, out, "out");
    PY_RUN(&call, pel_convert_type(call.queue, source, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

static PyObject *describe_channels(py_call *call, const pel_statistics *found, int count) {
    PyObject *list = py_call_keep(call, PyList_New(count));
    for (int c = 0; c < count && !call->failed; c++) {
        const pel_channel_statistics *channel = &found->channels[c];
        PyObject *item =
            Py_BuildValue("{sdsdsdsdsK}", "minimum", channel->minimum, "maximum", channel->maximum,
                          "mean", channel->mean, "mean_square", channel->mean_square, "nonzero",
                          (unsigned long long)channel->nonzero);
        call->failed = !item || PyList_SetItem(list, c, item) < 0;
    }
    return list;
}

static PyObject *describe(py_call *call, const pel_statistics *found, int count) {
    const pel_rect box = found->bounds;
    PyObject *channels = describe_channels(call, found, count);
    if (call->failed)
        return NULL;
    PyObject *bounds = found->nonzero ? Py_BuildValue("(iiii)", box.x, box.y, box.width, box.height)
                                      : Py_NewRef(Py_None);
    return Py_BuildValue("{sOsKsN}", "channels", channels, "nonzero",
                         (unsigned long long)found->nonzero, "bounds", bounds);
}

static const char statistics_doc[] =
    "statistics($module, /, image, *, device=None)\n--\n\n"
    "Summarises an image in one pass, as a dict. 'nonzero' counts the pixels with any channel "
    "that\n"
    "is not zero, and 'bounds' is their (x, y, width, height), or None. 'channels' has a dict for\n"
    "each channel, with 'minimum', 'maximum', 'mean', 'mean_square' and 'nonzero'.";

static PyObject *statistics(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "device", NULL};
    PyObject *image, *device = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$O:statistics", names, &image, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    pel_statistics found = {0};
    const pel_image *source = py_source(&call, image, "image");
    PY_RUN(&call, pel_get_statistics(call.queue, source, &found));
    return py_call_end(
        &call, call.failed ? NULL : describe(&call, &found, pel_layout_channels(source->layout)));
}

PyMethodDef py_pixel_functions[] = {
    PY_FUNCTION(compare),      PY_FUNCTION(absdiff),    PY_FUNCTION(threshold),
    PY_FUNCTION(convert_type), PY_FUNCTION(statistics), {0},
};
