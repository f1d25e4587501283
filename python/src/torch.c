/* PyTorch's notions of the current GPU and stream. It is never imported from here. */
#include "objects.h"

/* A borrowed reference, or NULL with no exception. */
static PyObject *imported(const char *name) {
    return PyDict_GetItemString(PyImport_GetModuleDict(), name);
}

bool py_torch_current_device(PyObject *device, int32_t *number) {
    PyObject *cuda = PyUnicode_Check(device) ? NULL : imported("torch.cuda");
    if (!cuda)
        return true;
    PyObject *current = PyObject_CallMethod(cuda, "current_device", NULL);
    const bool parsed = current && PyArg_Parse(current, "i", number);
    Py_XDECREF(current);
    return parsed;
}

/* Deallocators ask, so an exception that is under way is kept and none is added. This is the
 * function behind torch.cuda.is_current_stream_capturing(). That one is Python code, in which a
 * signal's handler could run, and its exception would be lost here. */
bool py_torch_is_capturing(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *core = Py_IsInitialized() ? imported("torch._C") : NULL;
    PyObject *answer =
        core ? PyObject_CallMethod(core, "_cuda_isCurrentStreamCapturing", NULL) : NULL;
    const bool capturing = answer == Py_True;
    Py_XDECREF(answer);
    PyErr_Restore(type, error, traceback);
    return capturing;
}

PyObject *py_torch_retry_on_device(int device, PyObject *method, PyObject *kwargs) {
    PyObject *cuda = imported("torch.cuda");
    if (!cuda)
        return NULL;
    PyErr_Clear();
    py_call call;
    py_call_begin(&call, NULL);
    PyObject *args = py_call_keep(&call, PyTuple_New(0));
    PyObject *scope =
        args ? py_call_keep(&call, PyObject_CallMethod(cuda, "device", "i", device)) : NULL;
    if (!scope || !py_call_keep(&call, PyObject_CallMethod(scope, "__enter__", NULL)))
        return py_call_end(&call, NULL);
    PyObject *result = PyObject_Call(method, args, kwargs), *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallMethod(scope, "__exit__", "OOO", Py_None, Py_None, Py_None));
    PyErr_Restore(type, error, traceback);
    return py_call_end(&call, result);
}
