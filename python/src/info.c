/* What can be told without decoding: files' headers, and the devices. */
#include "objects.h"

/* Takes over `item`. */
static void append(py_call *call, PyObject *list, PyObject *item) {
    if (py_call_keep(call, item))
        call->failed = PyList_Append(list, item) < 0;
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
    {"devices", devices, METH_NOARGS, devices_doc},
    {0},
};
