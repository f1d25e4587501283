/* Colour conversions. */
#include "binding.h"

static const char convert_color_doc[] =
    "convert_color($module, /, image, layout, *, source_layout=None, linear=False, out=None, "
    "device=None)\n--\n\n"
    "Converts to `layout`, as cv2.cvtColor: 'gray', 'gray-alpha', 'rgb', 'bgr', 'rgba' or 'bgra'\n"
    "for any type; 'ycrcb', 'ycbcr', 'yuv', 'hsv' or 'lab' for uint8 and float32.\n\n"
    "An Image knows its layout, and a plain array counts as RGB unless `source_layout` says\n"
    "otherwise. With `linear`, the RGB side of a Lab conversion is linear light, not sRGB.";

static PyObject *convert_color(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"image", "layout", "source_layout", "linear", "out", "device", NULL};
    PyObject *image, *out = NULL, *device = NULL;
    const char *layout, *source_layout = NULL;
    int linear = false;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "Os|$zpOO:convert_color", names, &image,
                                     &layout, &source_layout, &linear, &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_color_options options = {.layout = py_layout(&call, layout, "layout"),
                                       .linear = linear};
    const pel_layout named = py_layout(&call, source_layout, "source_layout");
    pel_image *source = py_source(&call, image, "image");
    if (source && named) {
        if (pel_layout_channels(named) != pel_layout_channels(source->layout))
            py_call_fail(&call, PyExc_ValueError,
                         "source_layout is '%s', but image has %d channels", source_layout,
                         pel_layout_channels(source->layout));
        source->layout = named;
    }
    pel_image *destination = py_destination(&call, out, "out");
    py_label(&call, destination, options.layout);
    PY_RUN(&call, pel_convert_color(call.queue, source, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

static const char convert_yuv_doc[] =
    "convert_yuv($module, /, planes, layout='rgb', *, matrix='bt601', range='limited', bits=0, "
    "high_bits=False, below_black=False, out=None, device=None)\n--\n\n"
    "Converts a video frame's planes to uint8 'rgb', 'bgr', 'rgba', 'bgra' or 'gray'.\n\n"
    "`planes` is (y, uv) as in NV12, (y, u, v) as in I420, or (y,); their sizes tell the\n"
    "subsampling. `matrix` is 'bt601', 'bt709' or 'bt2020', and `range` 'limited' or 'full'.\n"
    "A uint16 sample has `bits` bits (0 for all), the high ones with `high_bits`: P010 is\n"
    "bits=10, high_bits=True. Luma below black counts as black, as in OpenCV, unless\n"
    "`below_black`.";

static PyObject *convert_yuv(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"planes",    "layout",      "matrix", "range",  "bits",
                            "high_bits", "below_black", "out",    "device", NULL};
    static const char *const matrices[] = {
        [PEL_YUV_BT601] = "bt601", [PEL_YUV_BT709] = "bt709", [PEL_YUV_BT2020] = "bt2020"};
    static const char *const ranges[] = {[PEL_YUV_LIMITED] = "limited", [PEL_YUV_FULL] = "full"};
    PyObject *planes, *out = NULL, *device = NULL;
    const char *layout = "rgb", *matrix = NULL, *range = NULL;
    int bits = 0, high_bits = false, below_black = false;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|s$ssippOO:convert_yuv", names, &planes,
                                     &layout, &matrix, &range, &bits, &high_bits, &below_black,
                                     &out, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    pel_yuv_options options = {.bits = bits, .high_bits = high_bits, .below_black = below_black};
    options.layout = py_layout(&call, layout, "layout");
    options.matrix = PY_CHOICE(&call, matrix, "matrix", matrices);
    options.range = PY_CHOICE(&call, range, "range", ranges);
    if (!py_is_batch(planes))
        py_call_fail(&call, PyExc_TypeError,
                     "planes must be a list or tuple, such as (y, uv) or (y, u, v)");
    size_t count;
    const pel_image *sources = py_sources(&call, planes, "planes", &count);
    pel_image *destination = py_destination(&call, out, "out");
    py_label(&call, destination, options.layout);
    PY_RUN(&call, pel_convert_yuv(call.queue, sources, count, destination, &options));
    return py_call_end(&call, py_result(&call, destination));
}

PyMethodDef py_color_functions[] = {
    PY_FUNCTION(convert_color),
    PY_FUNCTION(convert_yuv),
    {0},
};
