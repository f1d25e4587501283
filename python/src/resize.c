/* resize(), to_tensor() and tensor_placement(). */
#include "binding.h"

/* One positive factor, or one for each axis. They stay doubles, as OpenCV's do. */
static void read_scale(py_call *call, PyObject *scale, pel_resize_options *options) {
    if (call->failed || !py_given(scale))
        return;
    if (py_is_batch(scale)) {
        PyObject *pair = py_call_keep(call, PySequence_Tuple(scale));
        if (pair)
            PyArg_ParseTuple(pair, "dd", &options->scale_x, &options->scale_y);
    } else {
        options->scale_x = options->scale_y = PyFloat_AsDouble(scale);
    }
    const bool is_number = !PyErr_Occurred();
    if (call->failed || (is_number && options->scale_x > 0 && options->scale_y > 0))
        return;
    PyErr_Clear();
    py_call_fail(call, is_number ? PyExc_ValueError : PyExc_TypeError,
                 "scale is %R: give a positive factor, or one for x and one for y", scale);
}

static const char resize_doc[] =
    "resize($module, /, image, size=None, filter='linear', *, width=0, height=0, scale=None, "
    "like='opencv', antialias=False, out=None, device=None)\n--\n\n"
    "Resize an image, or a list of images of any sizes in one batch.\n\n"
    "The result is cv2.resize()'s or, with like='pillow', Image.resize()'s. Its size comes from "
    "one\n"
    "of: `size`, as (width, height); `width` or `height` alone, which keeps the aspect ratio;\n"
    "`scale`, as OpenCV's fx and fy; the shape of `out`.\n\n"
    "`filter` is nearest, linear, linear-exact, cubic, area, lanczos, catmull-rom, b-spline,\n"
    "mitchell, b05c03, box or hamming. `antialias` widens it by the factor of a reduction, as\n"
    "Pillow always does.";

static PyObject *resize(PyObject *module, PyObject *args, PyObject *kwargs) {
    (void)module;
    static char *keywords[] = {"image", "size",      "filter", "width",  "height", "scale",
                               "like",  "antialias", "out",    "device", NULL};
    PyObject *image, *size = NULL, *scale = NULL, *out = NULL, *device = NULL;
    const char *filter = NULL, *like = NULL;
    int antialias = 0;
    pel_resize_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|Os$iiOspOO:resize", keywords, &image, &size,
                                     &filter, &options.width, &options.height, &scale, &like,
                                     &antialias, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    if (py_given(size) && (options.width || options.height))
        py_call_fail(&call, PyExc_ValueError, "give either size, or width and height");
    py_size(&call, size, "size", &options.width, &options.height);
    read_scale(&call, scale, &options);
    options.filter = py_enum(&call, filter, "filter", pel_resize_filter_name);
    options.like = py_like(&call, like);
    options.antialias = antialias;
    if (py_is_batch(image)) {
        size_t count = 0;
        const pel_image *sources = py_sources(&call, image, "image", &count);
        pel_image *results = py_destinations(&call, out, "out", count);
        PY_RUN(&call, pel_resize_batch(call.queue, sources, count, results, NULL, &options));
        return py_call_end(&call, py_results(&call, results, count));
    }
    const pel_image *source = py_source(&call, image, "image");
    pel_image *result = py_destination(&call, out, "out");
    PY_RUN(&call, pel_resize(call.queue, source, result, &options));
    return py_call_end(&call, py_result(&call, result));
}

static void read_geometry(py_call *call, PyObject *size, const char *fit,
                          pel_tensor_options *options) {
    py_size(call, size, "size", &options->width, &options->height);
    options->fit = py_fit(call, fit);
}

/* The items of a sequence that has one for each image, borrowed. */
static PyObject *one_for_each(py_call *call, PyObject *object, const char *name, size_t count) {
    if (call->failed || !py_given(object))
        return NULL;
    PyObject *items = py_call_keep(call, PySequence_Tuple(object));
    if (items && (size_t)PyTuple_Size(items) != count)
        py_call_fail(call, PyExc_ValueError, "%s has %zd items, but there are %zu images", name,
                     PyTuple_Size(items), count);
    return call->failed ? NULL : items;
}

static bool flag_at(py_call *call, PyObject *flags, size_t index) {
    const int truth =
        flags && !call->failed ? PyObject_IsTrue(PyTuple_GetItem(flags, (Py_ssize_t)index)) : 0;
    call->failed |= truth < 0;
    return truth > 0;
}

static const pel_tensor_item *read_items(py_call *call, size_t count, PyObject *crops,
                                         PyObject *horizontal, PyObject *vertical) {
    pel_tensor_item *items = py_call_alloc(call, count, sizeof *items);
    crops = one_for_each(call, crops, "crops", count);
    horizontal = one_for_each(call, horizontal, "flip_horizontal", count);
    vertical = one_for_each(call, vertical, "flip_vertical", count);
    for (size_t i = 0; i < count && !call->failed; i++) {
        if (crops)
            items[i].crop = py_rect(call, PyTuple_GetItem(crops, (Py_ssize_t)i), "a crop");
        items[i].flip_horizontal = flag_at(call, horizontal, i);
        items[i].flip_vertical = flag_at(call, vertical, i);
    }
    return items;
}

static const char to_tensor_doc[] =
    "to_tensor($module, /, images, size=None, *, fit='stretch', shorter_side=0, crops=None, "
    "flip_horizontal=None, flip_vertical=None, filter='linear', like='opencv', antialias=False, "
    "fill=0.0, mean=0.0, std=1.0, full_scale=None, dtype=None, order='nchw', out=None, "
    "device=None)\n--\n\n"
    "Turn a list of images of any sizes into one normalised Tensor.\n\n"
    "Each image is cropped to its (x, y, width, height) in `crops`, resized to `size`, flipped if\n"
    "its item in `flip_horizontal` or `flip_vertical` is true, and stored as\n"
    "(value / full_scale - mean) / std. `full_scale` is 255 for uint8 images.\n\n"
    "`fit` is 'stretch'; 'center-crop', which is torchvision's Resize(shorter_side) and\n"
    "CenterCrop(size); or 'letterbox', which pads with `fill`. `dtype` is float32 (the default),\n"
    "float16, or uint8 for pixels that are not normalised. `order` is 'nchw' or 'nhwc'.";

static PyObject *to_tensor(PyObject *module, PyObject *args, PyObject *kwargs) {
    (void)module;
    static char *keywords[] = {"images",
                               "size",
                               "fit",
                               "shorter_side",
                               "crops",
                               "flip_horizontal",
                               "flip_vertical",
                               "filter",
                               "like",
                               "antialias",
                               "fill",
                               "mean",
                               "std",
                               "full_scale",
                               "dtype",
                               "order",
                               "out",
                               "device",
                               NULL};
    PyObject *images, *size = NULL, *crops = NULL, *horizontal = NULL, *vertical = NULL,
                      *fill = NULL, *mean = NULL, *std = NULL, *full_scale = NULL, *dtype = NULL,
                      *out = NULL, *device = NULL;
    const char *fit = NULL, *filter = NULL, *like = NULL, *order = NULL;
    int antialias = 0;
    pel_tensor_options options = {.std = {1, 1, 1, 1}};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|O$siOOOsspOOOOOsOO:to_tensor", keywords,
                                     &images, &size, &fit, &options.shorter_side, &crops,
                                     &horizontal, &vertical, &filter, &like, &antialias, &fill,
                                     &mean, &std, &full_scale, &dtype, &order, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    size_t count = 0;
    const pel_image *sources = py_sources(&call, images, "images", &count);
    const size_t channels = sources && count ? pel_layout_channels(sources->layout) : 0;
    const pel_tensor_item *items = read_items(&call, count, crops, horizontal, vertical);
    read_geometry(&call, size, fit, &options);
    options.filter = py_enum(&call, filter, "filter", pel_resize_filter_name);
    options.like = py_like(&call, like);
    options.antialias = antialias;
    py_channel_values(&call, fill, "fill", channels, options.fill);
    py_channel_values(&call, mean, "mean", channels, options.mean);
    py_channel_values(&call, std, "std", channels, options.std);
    bool divides_by_zero = py_floats(&call, full_scale, "full_scale", &options.full_scale, 1) &&
                           options.full_scale == 0;
    for (size_t c = 0; c < channels; c++)
        divides_by_zero |= options.std[c] == 0;
    if (divides_by_zero)
        py_call_fail(&call, PyExc_ValueError, "std and full_scale are divisors: neither can be 0");
    options.type = py_dtype(&call, dtype, "dtype");
    options.order = py_order(&call, order);
    pel_tensor *tensor = py_tensor_destination(&call, out, "out", options.order);
    PY_RUN(&call, pel_to_tensor(call.queue, sources, items, count, tensor, NULL, &options));
    return py_call_end(&call, py_tensor_result(&call, tensor));
}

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
    read_geometry(&call, size, fit, &options);
    if (!call.failed)
        py_call_check(&call, pel_tensor_get_placement(width, height, &place, &options));
    return py_call_end(
        &call,
        call.failed ? NULL : Py_BuildValue("iiii", place.x, place.y, place.width, place.height));
}

PyMethodDef py_resize_functions[] = {
    PY_FUNCTION(resize),
    PY_FUNCTION(to_tensor),
    PY_FUNCTION(tensor_placement),
    {0},
};
