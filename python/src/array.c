/* isopel.Array: what Image and Tensor share. */
#include "objects.h"

/* A batch makes and drops hundreds of Images at a time, so their objects are kept for the next. */
static struct {
    size_t count;
    py_array *objects[1024];
} spare; /* under the GIL */

static py_array *allocate(PyTypeObject *type) {
    if (type != py_class.image || spare.count == 0)
        return (py_array *)PyType_GenericAlloc(type, 0);
    py_array *self = spare.objects[--spare.count];
    *self = (py_array){0};
    return (py_array *)PyObject_Init((PyObject *)self, type);
}

py_array *py_array_new(PyTypeObject *type, py_queue *queue) {
    py_array *self = allocate(type);
    if (self)
        self->queue = (py_queue *)Py_XNewRef((PyObject *)queue);
    return self;
}

/* Its deleter may run Python code, which must not meet an exception that is under way. */
static void release_lender(PyObject *lender) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Py_DECREF(lender);
    PyErr_Restore(type, error, traceback);
}

void py_array_dealloc(py_array *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    if (self->lender)
        release_lender(self->lender);
    else if (self->sharing)
        py_queue_take_back(self->queue, &self->image);
    else
        pel_image_free(&self->image);
    Py_XDECREF((PyObject *)self->parent);
    Py_XDECREF((PyObject *)self->planes);
    Py_XDECREF((PyObject *)self->queue);
    if (type == py_class.image && spare.count < PEL_COUNT(spare.objects))
        spare.objects[spare.count++] = self;
    else
        ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

bool py_elements_packed(const py_elements *elements, int first_axis) {
    size_t stride = pel_type_size(elements->type);
    for (int axis = elements->axes - 1; axis >= first_axis; axis--) {
        if (elements->shape[axis] > 1 && (size_t)elements->strides[axis] != stride)
            return false;
        stride *= (size_t)elements->shape[axis];
    }
    return true;
}

void py_elements_pack_strides(py_elements *elements) {
    size_t stride = pel_type_size(elements->type);
    for (int axis = elements->axes - 1; axis >= 0; axis--) {
        elements->strides[axis] = (Py_ssize_t)stride;
        stride *= (size_t)elements->shape[axis];
    }
}

static PyObject *tuple_of(const Py_ssize_t values[PY_MAX_AXES], int count) {
    static const char *const formats[] = {"()", "(n)", "(nn)", "(nnn)", "(nnnn)", "(nnnnn)"};
    return Py_BuildValue(formats[count], values[0], values[1], values[2], values[3], values[4]);
}

PyObject *py_elements_shape(const py_elements *elements) {
    return tuple_of(elements->shape, elements->axes);
}

bool py_array_settle(py_array *array) {
    if (array->elements.memory != PEL_MEMORY_PINNED)
        return true;
    PyObject *none = PyObject_CallMethod((PyObject *)py_array_root(array)->queue, "wait", NULL);
    Py_XDECREF(none);
    return none;
}

static py_array *adopt_copy(const py_array *original, py_queue *queue, pel_image *pixels) {
    const bool tensor = Py_IS_TYPE((PyObject *)original, py_class.tensor);
    py_array *copy = py_image_adopt(tensor ? py_class.tensor : py_class.image, queue, pixels);
    if (!copy)
        return NULL;
    copy->route = original->route;
    copy->sample_layout = original->sample_layout;
    copy->planar = original->planar;
    copy->elements.axes = original->elements.axes;
    memcpy(copy->elements.shape, original->elements.shape, sizeof copy->elements.shape);
    py_elements_pack_strides(&copy->elements);
    return copy;
}

py_array *py_array_copy(py_array *array, py_queue *queue) {
    const int from = array->elements.device, to = pel_queue_device(queue->queue);
    /* What leaves a GPU is read by a queue of that GPU, and goes by way of the host. */
    const bool download = from >= 0 && from != to;
    py_call call;
    py_call_begin(&call, download ? NULL : (PyObject *)queue);
    const pel_image *source = py_call_use(&call, array);
    pel_image pixels = {.memory = download ? PEL_MEMORY_HOST : PEL_MEMORY_DEFAULT};
    PY_RUN(&call, pel_copy(call.queue, source, &pixels));
    py_queue *home = download && to >= 0 ? NULL : queue;
    py_array *copy = call.failed ? NULL : adopt_copy(array, home, &pixels);
    pel_image_free(&pixels);
    if (copy && !home)
        copy = py_call_keep(&call, (PyObject *)copy) ? py_array_copy(copy, queue) : NULL;
    return (py_array *)py_call_end(&call, (PyObject *)copy);
}

static PyObject *move(py_array *self, py_queue *queue, bool copy) {
    if (!queue)
        return NULL;
    const bool stays = !copy && self->elements.device == pel_queue_device(queue->queue);
    PyObject *moved = stays ? Py_NewRef((PyObject *)self) : (PyObject *)py_array_copy(self, queue);
    Py_DECREF((PyObject *)queue);
    return moved;
}

static const char to_doc[] =
    "to($self, /, device, *, copy=False)\n--\n\n"
    "This array on a device: itself if it is there already and copy is false, else a packed copy.";

static PyObject *to(PyObject *self, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"device", "copy", NULL};
    PyObject *device = NULL;
    int copy = 0;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|$p:to", keywords, &device, &copy))
        return NULL;
    return move((py_array *)self, py_queue_from(device), copy);
}

static const char no_bfloat16[] =
    "NumPy has no bfloat16: take the array with torch.from_dlpack(), or ask for float32";

static PyObject *to_numpy(PyObject *self, PyObject *Py_UNUSED(args)) {
    if (((py_array *)self)->elements.type == PEL_TYPE_BF16)
        return PyErr_Format(PyExc_TypeError, no_bfloat16);
    py_call call;
    py_call_begin(&call, NULL);
    PyObject *host = py_call_keep(&call, move((py_array *)self, py_queue_default(-1), false));
    PyObject *numpy = host ? py_call_keep(&call, PyImport_ImportModule("numpy")) : NULL;
    return py_call_end(
        &call,
        numpy ? PyObject_CallMethod(numpy, "asarray", "(N)", PyMemoryView_FromObject(host)) : NULL);
}

static const char as_array_doc[] = "__array__($self, /, dtype=None, copy=None)\n--\n\n"
                                   "numpy(), for numpy.asarray() and its kin.";

static PyObject *as_array(PyObject *self, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"dtype", "copy", NULL};
    PyObject *dtype = Py_None, *copy = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|OO:__array__", keywords, &dtype, &copy))
        return NULL;
    const bool on_gpu = ((py_array *)self)->elements.device >= 0;
    if (on_gpu && copy == Py_False)
        return PyErr_Format(PyExc_ValueError, "copy is False, but the array is on a GPU");
    PyObject *array = to_numpy(self, NULL);
    if (!array || (dtype == Py_None && (on_gpu || copy != Py_True)))
        return array;
    PyObject *converted = dtype == Py_None ? PyObject_CallMethod(array, "copy", NULL)
                                           : PyObject_CallMethod(array, "astype", "(O)", dtype);
    Py_DECREF(array);
    return converted;
}

static const char *buffer_refusal(const py_elements *elements, int flags) {
    const int request = flags & ~(PyBUF_WRITABLE | PyBUF_FORMAT);
    const bool takes_gaps = request == PyBUF_STRIDES || request == PyBUF_INDIRECT;
    if (elements->type == PEL_TYPE_BF16 && (flags & PyBUF_FORMAT))
        return no_bfloat16;
    if (elements->device >= 0)
        return "the array is on a GPU: use numpy() or to('cpu')";
    if ((flags & PyBUF_WRITABLE) && elements->readonly)
        return "the array is read-only";
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS)
        return "the array is not in Fortran order";
    if (!takes_gaps && !py_elements_packed(elements, 0))
        return "the array has gaps between its rows: use to('cpu', copy=True)";
    return NULL;
}

static int get_buffer(py_array *self, Py_buffer *buffer, int flags) {
    py_elements *elements = &self->elements;
    const char *refusal = buffer_refusal(elements, flags);
    buffer->obj = NULL;
    if (refusal)
        PyErr_SetString(PyExc_BufferError, refusal);
    if (refusal || !py_array_settle(self))
        return -1;
    *buffer =
        (Py_buffer){.buf = elements->data,
                    .obj = Py_NewRef((PyObject *)self),
                    .itemsize = (Py_ssize_t)pel_type_size(elements->type),
                    .readonly = elements->readonly,
                    .ndim = flags & PyBUF_ND ? elements->axes : 1,
                    .format = flags & PyBUF_FORMAT ? (char *)py_types[elements->type].buffer : NULL,
                    .shape = flags & PyBUF_ND ? elements->shape : NULL,
                    .strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? elements->strides : NULL};
    buffer->len = buffer->itemsize;
    for (int axis = 0; axis < elements->axes; axis++)
        buffer->len *= elements->shape[axis];
    return 0;
}

static PyObject *get_shape(py_array *self, void *Py_UNUSED(closure)) {
    return py_elements_shape(&self->elements);
}

static PyObject *get_dtype(py_array *self, void *Py_UNUSED(closure)) {
    const char *name = py_types[self->elements.type].numpy;
    if (self->elements.type == PEL_TYPE_BF16)
        return PyUnicode_FromString(name);
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *dtype = numpy ? PyObject_CallMethod(numpy, "dtype", "s", name) : NULL;
    Py_XDECREF(numpy);
    return dtype;
}

static PyObject *get_device(py_array *self, void *Py_UNUSED(closure)) {
    return py_device_name(self->elements.device);
}

/* This protocol names no consumer's stream, so all of them follow the array's work. */
static PyObject *get_cuda_interface(py_array *self, void *Py_UNUSED(closure)) {
    const py_elements *elements = &self->elements;
    if (elements->device < 0)
        return PyErr_Format(PyExc_AttributeError, "the array is on the CPU: use to('cuda') first");
    if (elements->type == PEL_TYPE_BF16)
        return PyErr_Format(PyExc_AttributeError, "this protocol has no bfloat16: use DLPack");
    if (!py_array_lend(self, PEL_ALL_STREAMS, PY_SHARED_WITH_ANY))
        return NULL;
    PyObject *dtype = get_dtype(self, NULL);
    PyObject *code = dtype ? PyObject_GetAttrString(dtype, "str") : NULL;
    Py_XDECREF(dtype);
    if (!code)
        return NULL;
    return Py_BuildValue(
        "{sisNsNsNs(NO)}", "version", 3, "typestr", code, "shape", get_shape(self, NULL), "strides",
        tuple_of(elements->strides, elements->axes), "data", PyLong_FromVoidPtr(elements->data),
        elements->readonly ? Py_True : Py_False);
}

static const char py_dlpack_export_doc[] =
    "__dlpack__($self, /, *, stream=None, max_version=None, dl_device=None, copy=None)\n--\n\n"
    "The memory as a DLPack capsule, with stream ordered after the work that fills it.";

static PyMethodDef methods[] = {
    PY_FUNCTION(to),
    {"numpy", to_numpy, METH_NOARGS,
     "numpy($self, /)\n--\n\n"
     "A NumPy array: of the same memory on the CPU, and a finished copy from a GPU."},
    PY_NAMED_FUNCTION("__array__", as_array),
    PY_NAMED_FUNCTION("__dlpack__", py_dlpack_export),
    {"__reduce__", py_array_reduce, METH_NOARGS,
     "__reduce__($self, /)\n--\n\nFor pickle. The copy lies on the same device."},
    {"__dlpack_device__", py_dlpack_device, METH_NOARGS,
     "__dlpack_device__($self, /)\n--\n\nDLPack's device type and number."},
    {0},
};

static PyGetSetDef properties[] = {
    {"shape", (getter)get_shape, NULL, "The length of each axis, as in NumPy.", NULL},
    {"dtype", (getter)get_dtype, NULL, "The elements' numpy.dtype, or the string 'bfloat16'.",
     NULL},
    {"__cuda_array_interface__", (getter)get_cuda_interface, NULL,
     "For cupy.asarray(), torch.as_tensor() and Numba.", NULL},
    {"device", (getter)get_device, NULL, "'cpu' or 'cuda:N'.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Elements on the CPU or a GPU: the base of Image and Tensor."},
    {Py_tp_dealloc, py_array_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_bf_getbuffer, get_buffer},
    {0},
};

PyType_Spec py_array_spec = {"isopel.Array", sizeof(py_array), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_BASETYPE |
                                 Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             slots};
