/* isopel.Image. */
#include "objects.h"

static void describe(const pel_image *restrict image, py_elements *restrict elements) {
    const Py_ssize_t channels = pel_layout_channels(image->layout),
                     size = (Py_ssize_t)pel_type_size(image->type);
    *elements = (py_elements){.data = image->data,
                              .axes = channels == 1 ? 2 : 3,
                              .shape = {image->height, image->width, channels},
                              .strides = {(Py_ssize_t)image->pitch, channels * size, size},
                              .type = image->type,
                              .memory = image->memory,
                              .device = image->memory == PEL_MEMORY_DEVICE ? image->device : -1};
}

py_array *py_image_adopt(PyTypeObject *type, py_queue *queue, pel_image *image) {
    py_array *self = py_array_new(type, queue);
    if (self) {
        self->image = *image;
        describe(image, &self->elements);
        *image = (pel_image){0};
    }
    return self;
}

/* `pixels` lie in the memory of `image`, and own nothing. */
static py_array *adopt_view(PyTypeObject *type, py_array *image, pel_image *pixels) {
    py_array *view = py_image_adopt(type, NULL, pixels);
    if (view) {
        view->parent = (py_array *)Py_NewRef((PyObject *)py_array_root(image));
        view->route = image->route;
        view->elements.readonly = image->elements.readonly;
    }
    return view;
}

py_array *py_image_view(py_array *image, pel_rect rect) {
    pel_image pixels = {0};
    const pel_status status = pel_image_view(&image->image, rect, &pixels);
    return py_report(status, pel_last_error()) ? adopt_view(py_class.image, image, &pixels) : NULL;
}

static pel_rect whole(const pel_image *image) {
    return (pel_rect){0, 0, image->width, image->height};
}

py_array *py_image_bring(py_array *image, py_queue *queue) {
    const pel_image *inner = &image->image;
    const pel_margins margins = inner->margins;
    if (!margins.left && !margins.top && !margins.right && !margins.bottom)
        return py_array_copy(image, queue);
    py_array *root = py_array_root(image);
    py_array *parent = py_array_copy(root, queue);
    if (!parent)
        return NULL;
    /* The margins may end short of the root's edges, and the view may have another layout. */
    const size_t offset = (size_t)((char *)inner->data - (char *)root->image.data);
    const size_t pixel_size = pel_image_row_size(inner) / (size_t)inner->width;
    py_array *view = py_image_view(parent, (pel_rect){(int32_t)(offset % inner->pitch / pixel_size),
                                                      (int32_t)(offset / inner->pitch),
                                                      inner->width, inner->height});
    Py_DECREF((PyObject *)parent);
    if (view) {
        view->image.margins = margins;
        view->image.layout = inner->layout;
    }
    return view;
}

static PyObject *image_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"array", "layout", "device", "planar", NULL};
    PyObject *array = NULL, *device = NULL;
    const char *layout_name = NULL;
    int planar = 0;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|zO$p:Image", keywords, &array, &layout_name,
                                     &device, &planar))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_layout layout = py_layout(&call, layout_name, "layout");
    if (planar && !call.failed)
        array = py_call_keep(&call, (PyObject *)py_interleave(array, "array"));
    py_array *image = call.failed ? NULL : py_image_from(array, "array", call.owner, false);
    if (!py_call_keep(&call, (PyObject *)image) || !image)
        return py_call_end(&call, NULL);
    const int channels = pel_layout_channels(image->image.layout);
    if (layout && pel_layout_channels(layout) != channels)
        py_call_fail(&call, PyExc_ValueError, "layout is '%s': the array has %d channels",
                     layout_name, channels);
    else if (call.queue && pel_queue_device(call.queue) != image->elements.device)
        image = (py_array *)py_call_keep(&call, (PyObject *)py_array_copy(image, call.owner));
    pel_image pixels = {0};
    if (!call.failed)
        py_call_check(&call, pel_image_view(&image->image, whole(&image->image), &pixels));
    pixels.layout = layout ? layout : pixels.layout;
    return py_call_end(&call, call.failed ? NULL : (PyObject *)adopt_view(type, image, &pixels));
}

static const char view_doc[] =
    "view($self, /, rect=None, *, isolated=False)\n--\n\n"
    "The part (x, y, width, height), sharing this image's memory and keeping it alive.\n\n"
    "Filters read a view's real neighbours in its parent, so tiles join without seams, unless it\n"
    "is isolated. image[y0:y1, x0:x1] is a view too.";

static PyObject *view(PyObject *self, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"rect", "isolated", NULL};
    PyObject *rect = NULL;
    int isolated = 0;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|O$p:view", keywords, &rect, &isolated))
        return NULL;
    py_array *image = (py_array *)self;
    py_call call;
    py_call_begin(&call, NULL);
    const pel_rect part = py_given(rect) ? py_rect(&call, rect, "rect") : whole(&image->image);
    py_array *result = call.failed ? NULL : py_image_view(image, part);
    if (result && isolated)
        result->image.margins = (pel_margins){0};
    return py_call_end(&call, (PyObject *)result);
}

static bool read_slice(PyObject *slice, int32_t *first, int32_t *length) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Check(slice) && PySlice_Unpack(slice, &start, &stop, &step) < 0)
        return false;
    if (step != 1) {
        PyErr_Format(PyExc_TypeError,
                     "an Image takes [y0:y1, x0:x1] without steps, not %R: index numpy() instead",
                     slice);
        return false;
    }
    *length = (int32_t)PySlice_AdjustIndices(*length, &start, &stop, step);
    *first = (int32_t)start;
    return true;
}

static PyObject *subscript(py_array *self, PyObject *key) {
    const bool pair = PyTuple_Check(key) && PyTuple_Size(key) == 2;
    pel_rect rect = whole(&self->image);
    if (!read_slice(pair ? PyTuple_GetItem(key, 0) : key, &rect.y, &rect.height) ||
        (pair && !read_slice(PyTuple_GetItem(key, 1), &rect.x, &rect.width)))
        return NULL;
    return (PyObject *)py_image_view(self, rect);
}

static PyObject *get_width(py_array *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(self->image.width);
}

static PyObject *get_height(py_array *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(self->image.height);
}

static PyObject *get_channels(py_array *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(pel_layout_channels(self->image.layout));
}

static PyObject *get_pitch(py_array *self, void *Py_UNUSED(closure)) {
    return PyLong_FromSize_t(self->image.pitch);
}

static PyObject *get_layout(py_array *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(pel_layout_name(self->image.layout));
}

static PyObject *get_route(py_array *self, void *Py_UNUSED(closure)) {
    return self->route ? PyUnicode_FromString(pel_route_name(self->route)) : Py_NewRef(Py_None);
}

static PyObject *image_repr(py_array *self) {
    const pel_image *image = &self->image;
    PyObject *device = py_device_name(self->elements.device);
    PyObject *text = device ? PyUnicode_FromFormat("<isopel.Image %dx%d %s %s on %U>", image->width,
                                                   image->height, pel_layout_name(image->layout),
                                                   py_types[image->type].numpy, device)
                            : NULL;
    Py_XDECREF(device);
    return text;
}

static PyMethodDef methods[] = {
    PY_FUNCTION(view),
    {0},
};

static PyGetSetDef properties[] = {
    {"width", (getter)get_width, NULL, "Pixels in a row.", NULL},
    {"height", (getter)get_height, NULL, "Rows.", NULL},
    {"channels", (getter)get_channels, NULL, "Values in a pixel.", NULL},
    {"pitch", (getter)get_pitch, NULL, "Bytes from one row to the next.", NULL},
    {"layout", (getter)get_layout, NULL, "The channels in memory order, such as 'rgb'.", NULL},
    {"route", (getter)get_route, NULL,
     "Where it was decoded: 'gpu', 'hybrid' (entropy stage on the host), 'cpu', or None.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "Image(array, layout=None, device=None, *, planar=False)\n--\n\n"
     "Pixels on the CPU or a GPU, shaped (height, width, channels), or (height, width) if gray.\n\n"
     "Wraps any NumPy or DLPack array without a copy, unless device names another place for it.\n"
     "layout names the channels and converts nothing; by their number it is 'gray',\n"
     "'gray-alpha', 'rgb' or 'rgba'. With planar the array is (channels, height, width), and is\n"
     "copied unless its channels are interleaved in memory."},
    {Py_tp_new, image_new},
    {Py_tp_dealloc, py_array_dealloc}, /* inheriting it goes by way of a slower one */
    {Py_tp_repr, image_repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_mp_subscript, subscript},
    {0},
};

PyType_Spec py_image_spec = {"isopel.Image", sizeof(py_array), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_BASETYPE,
                             slots};
