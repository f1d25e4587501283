/* What can be told without decoding: files' headers, and the devices. */
#include "objects.h"

/* Takes over `item`. */
static void append(py_call *call, PyObject *list, PyObject *item) {
    if (py_call_keep(call, item))
        call->failed = PyList_Append(list, item) < 0;
}

typedef struct description {
    pel_file_info file;
    pel_jpeg_info jpeg;
    pel_buffer icc_profile;
} description;

static pel_status describe(pel_bytes content, description *found) {
    PEL_TRY(pel_get_info(content, &found->file));
    if (found->file.format == PEL_FORMAT_JPEG)
        PEL_TRY(pel_jpeg_get_info(content, &found->jpeg));
    return found->file.icc_profile_size ? pel_get_icc_profile(content, &found->icc_profile)
                                        : PEL_OK;
}

static pel_status describe_file(py_file file, description *found) {
    if (!file.path)
        return describe(file.content, found);
    pel_buffer content = {0};
    pel_status status = pel_read_file(file.path, &content);
    if (status == PEL_OK) {
        status = describe((pel_bytes){content.data, content.size}, found);
        if (status != PEL_OK)
            pel_set_last_error("%s: %s", file.path, pel_last_error());
    }
    pel_buffer_free(&content);
    return status;
}

static void add_jpeg_fields(py_call *call, PyObject *fields, const pel_jpeg_info *jpeg) {
    static const char *const processes[] = {"baseline", "extended", "progressive", "lossless",
                                            "hierarchical"};
    PyObject *components = py_call_keep(call, PyList_New(0));
    for (int i = 0; i < PEL_MIN(jpeg->component_count, PEL_MAX_PLANES) && !call->failed; i++) {
        const pel_jpeg_component *component = &jpeg->components[i];
        append(call, components,
               Py_BuildValue("{sisisisi}", "width", component->width, "height", component->height,
                             "horizontal", component->horizontal, "vertical", component->vertical));
    }
    if (call->failed)
        return;
    PyObject *more =
        py_call_keep(call, Py_BuildValue("{sisssOsisO}", "precision", jpeg->precision, "process",
                                         processes[jpeg->process], "arithmetic",
                                         jpeg->arithmetic ? Py_True : Py_False, "restart_interval",
                                         jpeg->restart_interval, "components", components));
    call->failed = !more || PyDict_Update(fields, more) < 0;
}

static PyObject *fields_of(py_call *call, const description *found) {
    if (call->failed)
        return NULL;
    const pel_file_info *file = &found->file;
    PyObject *fields = py_call_keep(
        call,
        Py_BuildValue("{sssisisssssisy#}", "format", pel_format_name(file->format), "width",
                      file->width, "height", file->height, "dtype", py_types[file->type].numpy,
                      "layout", pel_layout_name(file->layout), "orientation", file->orientation,
                      "icc_profile", found->icc_profile.data, (Py_ssize_t)found->icc_profile.size));
    if (fields && file->format == PEL_FORMAT_JPEG)
        add_jpeg_fields(call, fields, &found->jpeg);
    return Py_XNewRef(fields);
}

static const char info_doc[] =
    "info($module, /, file)\n--\n\n"
    "What an image file's header says, as a dict, with no decoding and no GPU.\n\n"
    "'format', 'width', 'height', 'dtype' and 'layout' are as stored. 'orientation' is EXIF's 1 "
    "to\n"
    "8, from 5 on swapping the axes, and 'icc_profile' is bytes or None. A JPEG also has\n"
    "'precision', 'process', 'arithmetic', 'restart_interval' and 'components', each with its\n"
    "'width', 'height' and 'horizontal' and 'vertical' sampling factors.";

static PyObject *info(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"file", NULL};
    PyObject *object = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O:info", keywords, &object))
        return NULL;
    py_call call;
    py_call_begin(&call, NULL);
    const py_file file = py_file_argument(&call, object, "file");
    description found = {0};
    if (!call.failed) {
        PyThreadState *thread = PyEval_SaveThread();
        const pel_status status = describe_file(file, &found);
        PyEval_RestoreThread(thread);
        py_call_check(&call, status);
    }
    PyObject *fields = fields_of(&call, &found);
    pel_buffer_free(&found.icc_profile);
    return py_call_end(&call, fields);
}

static const char devices_doc[] =
    "devices($module, /)\n--\n\n"
    "The CPU and then each usable GPU, as dicts with 'device' and 'name'. A GPU also has 'memory'\n"
    "in bytes, 'capability' as (major, minor) and 'multiprocessors'.";

static PyObject *devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    py_call call;
    py_call_begin(&call, NULL);
    PyObject *list = py_call_keep(&call, Py_BuildValue("[{ssss}]", "device", "cpu", "name", "CPU"));
    const int count = pel_device_count();
    for (int device = 0; device < count && !call.failed; device++) {
        pel_device_info gpu = {0};
        py_call_check(&call, pel_device_get_info(device, &gpu));
        if (!call.failed)
            append(&call, list,
                   Py_BuildValue("{sNsssns(ii)si}", "device", py_device_name(device), "name",
                                 gpu.name, "memory", gpu.memory, "capability", gpu.capability / 10,
                                 gpu.capability % 10, "multiprocessors", gpu.multiprocessors));
    }
    return py_call_end(&call, Py_XNewRef(list));
}

PyMethodDef py_info_functions[] = {
    PY_FUNCTION(info),
    {"devices", devices, METH_NOARGS, devices_doc},
    {0},
};
