/* isopel._video, which isopel/video.py makes a sequence of. */
#include "objects.h"

#include <isopel/video.h>

typedef struct reader {
    PyObject_HEAD
    pel_video *video; /* used only with the queue locked */
    PyObject *queue;
    PyObject *content; /* a view that keeps a file in memory in place */
} reader;

static const char *const matrix_names[] = {
    [PEL_YUV_BT601] = "bt601", [PEL_YUV_BT709] = "bt709", [PEL_YUV_BT2020] = "bt2020"};

static PyObject *reader_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    PyObject *source, *device;
    const char *layout;
    int software, field_rate, ignore_orientation, keep_alpha, code_values, strict;
    Py_ssize_t max_pixels, lookahead_memory;
    pel_video_options options = {0};
    if (!PyArg_ParseTuple(args, "OzippppppnnO:Video", &source, &layout, &options.engines, &software,
                          &field_rate, &ignore_orientation, &keep_alpha, &code_values, &strict,
                          &max_pixels, &lookahead_memory, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    if (max_pixels < 0 || lookahead_memory < 0)
        py_call_fail(&call, PyExc_ValueError, "max_pixels and lookahead_memory cannot be negative");
    options.layout = py_layout(&call, layout, "layout");
    options.software = software;
    options.field_rate = field_rate;
    options.ignore_orientation = ignore_orientation;
    options.keep_alpha = keep_alpha;
    options.code_values = code_values;
    options.strict = strict;
    options.max_pixels = max_pixels;
    options.lookahead_memory = lookahead_memory;
    const py_file file = py_file_argument(&call, source, "source");
    reader *self = call.failed ? NULL : (reader *)py_call_keep(&call, PyType_GenericAlloc(type, 0));
    if (!self)
        return py_call_end(&call, NULL);
    if (!file.path)
        self->content = Py_XNewRef(py_call_keep(&call, PyMemoryView_FromObject(source)));
    self->queue = Py_XNewRef(py_call_queue(&call));
    PY_RUN(&call, file.path
                      ? pel_video_open(&self->video, call.queue, file.path, &options)
                      : pel_video_open_bytes(&self->video, call.queue, file.content, &options));
    return py_call_end(&call, Py_NewRef((PyObject *)self));
}

static void reader_dealloc(reader *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyThreadState *thread = PyEval_SaveThread();
    pel_video_close(&self->video);
    PyEval_RestoreThread(thread);
    Py_XDECREF(self->content);
    Py_XDECREF(self->queue);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* Evaluates `expression` as PY_RUN does, unless the video is closed. */
#define RUN_OPEN(call, self, expression)                                                           \
    PY_RUN(call, (self)->video ? (expression) : pel_fail(PEL_ERROR_ARGUMENT, "the video is closed"))

static PyObject *reader_close(reader *self, PyObject *Py_UNUSED(args)) {
    py_call call;
    py_call_begin(&call, self->queue);
    PY_RUN(&call, (pel_video_close(&self->video), PEL_OK));
    return py_call_end(&call, Py_NewRef(Py_None));
}

static PyObject *as_bool(bool value) {
    return value ? Py_True : Py_False;
}

static PyObject *reader_info(reader *self, PyObject *Py_UNUSED(args)) {
    pel_video_info info = {0};
    py_call call;
    py_call_begin(&call, self->queue);
    RUN_OPEN(&call, self, pel_video_get_info(self->video, &info));
    if (call.failed)
        return py_call_end(&call, NULL);
    const pel_frame_info *first = &info.first;
    return py_call_end(
        &call,
        Py_BuildValue("{ss ss si si sL sd sd sd ss si ss ss ss ss sO sd si sO sL}", "format",
                      info.container, "codec", info.codec, "width", first->width, "height",
                      first->height, "frames", (long long)info.frames, "frame_rate",
                      info.frame_rate, "start", first->time, "duration", info.duration,
                      "pixel_format", info.pixel_format, "bits", first->bits, "matrix",
                      matrix_names[first->matrix], "range",
                      first->range == PEL_YUV_FULL ? "full" : "limited", "transfer", info.transfer,
                      "primaries", info.primaries, "interlaced", as_bool(first->interlaced),
                      "pixel_aspect", info.pixel_aspect, "orientation", info.orientation,
                      "truncated", as_bool(info.truncated), "holes", (long long)info.holes));
}

static PyObject *reader_time(reader *self, PyObject *argument) {
    const int64_t index = PyLong_AsLongLong(argument);
    if (PyErr_Occurred())
        return NULL;
    double time = 0;
    py_call call;
    py_call_begin(&call, self->queue);
    RUN_OPEN(&call, self, pel_video_get_time(self->video, index, &time));
    return py_call_end(&call, call.failed ? NULL : PyFloat_FromDouble(time));
}

static PyObject *reader_index(reader *self, PyObject *argument) {
    const double time = PyFloat_AsDouble(argument);
    if (PyErr_Occurred())
        return NULL;
    int64_t index = 0;
    py_call call;
    py_call_begin(&call, self->queue);
    RUN_OPEN(&call, self, pel_video_get_index(self->video, time, &index));
    return py_call_end(&call, call.failed ? NULL : PyLong_FromLongLong(index));
}

/* Selecting what is left of the running selection costs nothing. So each read names its own, and
 * any number of iterators can share a video. */
static pel_status select_and_read(pel_video *video, const long long range[3], bool planes,
                                  pel_image *images, pel_frame_info *info) {
    PEL_TRY(pel_video_select(video, range[0], range[1], range[2]));
    return planes ? pel_video_read_planes(video, images, info)
                  : pel_video_read(video, images, info);
}

static PyObject *reader_read(reader *self, PyObject *args) {
    PyTypeObject *type;
    long long range[3];
    int planes;
    if (!PyArg_ParseTuple(args, "O!LLLp", &PyType_Type, &type, &range[0], &range[1], &range[2],
                          &planes))
        return NULL;
    py_call call;
    py_call_begin(&call, self->queue);
    if (!PyType_IsSubtype(type, py_class.image))
        py_call_fail(&call, PyExc_TypeError, "%R is not a kind of Image", type);
    pel_image *images = py_destinations(&call, NULL, "out", PEL_VIDEO_PLANES);
    pel_frame_info info = {0};
    RUN_OPEN(&call, self, select_and_read(self->video, range, planes, images, &info));
    PyObject *list = call.failed ? NULL : py_call_keep(&call, PyList_New(0));
    for (int i = 0; !call.failed && i < PEL_VIDEO_PLANES && images[i].data; i++) {
        py_array *frame = py_image_adopt(type, (py_queue *)self->queue, &images[i]);
        if (!py_call_keep(&call, (PyObject *)frame))
            break;
        frame->route = info.route;
        call.failed = PyList_Append(list, (PyObject *)frame) < 0;
    }
    return py_call_end(&call, call.failed ? NULL
                                          : Py_BuildValue("OddO", list, info.time, info.duration,
                                                          as_bool(info.keyframe)));
}

static PyMethodDef reader_methods[] = {
    {"close", (PyCFunction)reader_close, METH_NOARGS, NULL},
    {"info", (PyCFunction)reader_info, METH_NOARGS, NULL},
    {"time", (PyCFunction)reader_time, METH_O, NULL},
    {"index", (PyCFunction)reader_index, METH_O, NULL},
    {"read", (PyCFunction)reader_read, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot reader_slots[] = {
    {Py_tp_new, reader_new},
    {Py_tp_dealloc, reader_dealloc},
    {Py_tp_methods, reader_methods},
    {0},
};

static PyType_Spec reader_spec = {"isopel._video.Reader", sizeof(reader), 0,
                                  Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, reader_slots};

static PyObject *detect_motion(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *previous, *current, *device;
    double threshold;
    if (!PyArg_ParseTuple(args, "OOdO:detect_motion", &previous, &current, &threshold, &device))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    const pel_image *before = py_source(&call, previous, "previous");
    const pel_image *after = py_source(&call, current, "current");
    pel_image *mask = py_destination(&call, NULL, "out");
    pel_rect box = {0};
    PY_RUN(&call, pel_detect_motion(call.queue, before, after, mask, &box, threshold));
    PyObject *result = py_result(&call, mask);
    return py_call_end(
        &call,
        result ? Py_BuildValue("N(iiii)", result, box.x, box.y, box.width, box.height) : NULL);
}

PyMODINIT_FUNC PyInit__video(void);
PyMODINIT_FUNC PyInit__video(void) {
    static PyMethodDef functions[] = {{"detect_motion", detect_motion, METH_VARARGS, NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "isopel._video",
                                     .m_doc = "The compiled part of isopel.video.", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    PyObject *type = module ? PyType_FromSpec(&reader_spec) : NULL;
    if (!type || PyModule_AddType(module, (PyTypeObject *)type) < 0)
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
