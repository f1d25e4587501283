/* Plain arguments: names, numbers, rectangles and files. */
#include "dlpack.h"
#include "objects.h"

#include <isopel/parse.h>

const py_type_names py_types[PEL_TYPE_BF16 + 1] = {
    [PEL_TYPE_U8] = {"uint8", "B", DL_UNSIGNED},   [PEL_TYPE_U16] = {"uint16", "H", DL_UNSIGNED},
    [PEL_TYPE_S16] = {"int16", "h", DL_SIGNED},    [PEL_TYPE_F32] = {"float32", "f", DL_FLOAT},
    [PEL_TYPE_F16] = {"float16", "e", DL_FLOAT},   [PEL_TYPE_S32] = {"int32", "i", DL_SIGNED},
    [PEL_TYPE_BF16] = {"bfloat16", "", DL_BFLOAT},
};

bool py_is_batch(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

static int fold(char letter) {
    return letter == '_' ? '-' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool same_name(const char *a, const char *b) {
    while (*a && fold(*a) == fold(*b))
        a++, b++;
    return *a == *b;
}

unsigned py_choice(py_call *call, const char *text, const char *name, const char *const *names,
                   size_t count) {
    if (call->failed || !text)
        return 0;
    for (unsigned i = 0; i < count; i++) /* quick, for a name that each image has */
        if (names[i] && *text == *names[i] && strcmp(text, names[i]) == 0)
            return i;
    const char *usual = pel_usual_spelling(text);
    for (unsigned i = 0; i < count; i++)
        if (names[i] && same_name(usual, names[i]))
            return i;
    char choices[400] = "";
    size_t length = 0;
    for (unsigned i = 0; i < count; i++) {
        if (names[i] && length < sizeof choices)
            length += (size_t)snprintf(choices + length, sizeof choices - length, "%s'%s'",
                                       length ? ", " : "", names[i]);
    }
    py_call_fail(call, PyExc_ValueError, "%s is '%s': use one of %s", name, text, choices);
    return 0;
}

unsigned py_enum(py_call *call, const char *text, const char *name,
                 const char *(*name_of)(unsigned)) {
    const char *names[32];
    for (unsigned i = 0; i < PEL_COUNT(names); i++)
        names[i] = name_of(i);
    return PY_CHOICE(call, text, name, names);
}

/* 0 if the package is not installed. */
static long major_version(const char *name) {
    PyObject *package = PyImport_ImportModule(name);
    PyObject *version = package ? PyObject_GetAttrString(package, "__version__") : NULL;
    const char *text = version ? PyUnicode_AsUTF8AndSize(version, NULL) : NULL;
    const long major = text ? strtol(text, NULL, 10) : 0;
    Py_XDECREF(version);
    Py_XDECREF(package);
    PyErr_Clear();
    return major;
}

/* The user's own Pillow is the one to equal. Without any, it is version 12's arithmetic. */
static pel_like installed_pillow(void) {
    return major_version("PIL") >= 13 ? PEL_LIKE_PILLOW_13 : PEL_LIKE_PILLOW;
}

pel_like py_installed_opencv(void) {
    /* A search for an absent package costs more than a warp, so it is made once. */
    static long major = -1;
    if (major < 0)
        major = major_version("cv2");
    return major > 0 && major < 5 ? PEL_LIKE_OPENCV_4 : PEL_LIKE_OPENCV_5;
}

pel_like py_like(py_call *call, const char *text) {
    enum { INSTALLED_PILLOW = PEL_LIKE_OPENCV_5 + 1 };
    static const char *const names[] = {
        [PEL_LIKE_OPENCV] = "opencv",       [PEL_LIKE_PILLOW] = "pillow-12",
        [PEL_LIKE_PILLOW_13] = "pillow-13", [PEL_LIKE_TORCH] = "torch",
        [PEL_LIKE_OPENCV_4] = "opencv-4",   [PEL_LIKE_OPENCV_5] = "opencv-5",
        [INSTALLED_PILLOW] = "pillow"};
    const unsigned choice = PY_CHOICE(call, text, "like", names);
    return choice == INSTALLED_PILLOW ? installed_pillow() : choice;
}

pel_layout py_layout(py_call *call, const char *text, const char *name) {
    return py_enum(call, text, name, pel_layout_name);
}

unsigned py_tensor_choice(py_call *call, const char *text, const char *name) {
    const pel_parameter *parameter = pel_operation_find("to_tensor")->parameters;
    while (strcmp(parameter->name, name) != 0)
        parameter++;
    return py_choice(call, text, name, parameter->choices, parameter->choice_count);
}

bool py_skip_errors(py_call *call, const char *text) {
    static const char *const names[] = {[false] = "raise", [true] = "skip"};
    return PY_CHOICE(call, text, "on_error", names);
}

size_t py_amount(py_call *call, Py_ssize_t value, const char *name) {
    if (value < 0)
        py_call_fail(call, PyExc_ValueError, "%s is %zd: it cannot be negative", name, value);
    return (size_t)PEL_MAX(value, 0);
}

const char *py_text(py_call *call, PyObject *object) {
    if (call->failed || !py_given(object))
        return NULL;
    PyObject *string = py_call_keep(call, PyObject_Str(object));
    const char *text = string ? PyUnicode_AsUTF8AndSize(string, NULL) : NULL;
    call->failed = !text;
    return text;
}

pel_type py_dtype(py_call *call, PyObject *object, const char *name) {
    if (call->failed || !py_given(object))
        return PEL_TYPE_DEFAULT;
    const char *text = py_text(
        call,
        PyType_Check(object) ? py_call_keep(call, PyType_GetName((PyTypeObject *)object)) : object);
    if (!text)
        return PEL_TYPE_DEFAULT;
    const char *dot = strrchr(text, '.');
    text = dot ? dot + 1 : text;
    for (pel_type type = PEL_TYPE_U8; type < PEL_COUNT(py_types); type++)
        if (same_name(text, py_types[type].numpy) || same_name(text, pel_type_name(type)))
            return type;
    py_call_fail(call, PyExc_ValueError, "%s is %R: use " PY_TYPE_NAMES, name, object);
    return PEL_TYPE_DEFAULT;
}

PyObject *py_items_or_number(PyObject *object) {
    if (!PySequence_Check(object))
        return NULL;
    PyObject *items = PySequence_Tuple(object);
    PyErr_Clear();
    return items;
}

void py_integers(py_call *call, PyObject *object, const char *name, const char *form,
                 int32_t *values, size_t count) {
    if (call->failed || !py_given(object))
        return;
    PyObject *items = py_items_or_number(object);
    PyObject *fault = items && (size_t)PyTuple_Size(items) != count ? PyExc_ValueError : NULL;
    for (size_t i = 0; i < count && !fault; i++) {
        const Py_ssize_t value =
            PyNumber_AsSsize_t(items ? PyTuple_GetItem(items, (Py_ssize_t)i) : object, NULL);
        values[i] = (int32_t)value;
        fault = PyErr_Occurred() ? PyExc_TypeError : values[i] != value ? PyExc_ValueError : NULL;
    }
    Py_XDECREF(items);
    PyErr_Clear();
    if (fault)
        py_call_fail(call, fault, "%s is %R: give %s, as 32-bit integers", name, object, form);
}

void py_size(py_call *call, PyObject *object, const char *name, int32_t *width, int32_t *height) {
    if (!py_given(object))
        return;
    int32_t size[2] = {0};
    py_integers(call, object, name, "(width, height)", size, 2);
    if (size[0] <= 0 || size[1] <= 0)
        py_call_fail(call, PyExc_ValueError, "%s is %R: both sides must be positive", name, object);
    *width = size[0];
    *height = size[1];
}

pel_rect py_rect(py_call *call, PyObject *object, const char *name) {
    static const char form[] = "(x, y, width, height)";
    int32_t values[4] = {0};
    py_integers(call, object, name, form, values, 4);
    if (py_given(object) && (!PySequence_Check(object) || values[2] <= 0 || values[3] <= 0))
        py_call_fail(call, PyExc_ValueError, "%s is %R: give %s with positive sides", name, object,
                     form);
    return (pel_rect){values[0], values[1], values[2], values[3]};
}

size_t py_floats(py_call *call, PyObject *object, const char *name, float *values,
                 size_t capacity) {
    if (call->failed || !py_given(object))
        return 0;
    PyObject *items = py_items_or_number(object);
    const size_t count = items ? (size_t)PyTuple_Size(items) : capacity;
    PyObject *fault = count == 0 || count > capacity ? PyExc_ValueError : NULL;
    for (size_t i = 0; i < count && !fault; i++) {
        values[i] = (float)PyFloat_AsDouble(items ? PyTuple_GetItem(items, (Py_ssize_t)i) : object);
        fault = PyErr_Occurred() ? PyExc_TypeError : NULL;
    }
    Py_XDECREF(items);
    PyErr_Clear();
    if (fault)
        py_call_fail(call, fault, "%s is %R: give a number, or 1 to %zu of them", name, object,
                     capacity);
    return fault ? 0 : count;
}

void py_channel_values(py_call *call, PyObject *object, const char *name, size_t channels,
                       float values[4]) {
    const size_t count = py_floats(call, object, name, values, 4);
    if (count == 1)
        values[1] = values[2] = values[3] = values[0];
    else if (count && count != channels && PySequence_Check(object))
        py_call_fail(call, PyExc_ValueError, "%s has %zu values, but the images have %zu channels",
                     name, count, channels);
}

const char *py_path(py_call *call, PyObject *object) {
    PyObject *bytes = NULL;
    if (!call->failed)
        PyUnicode_FSConverter(object, &bytes);
    return py_call_keep(call, bytes) ? PyBytes_AsString(bytes) : NULL;
}

pel_bytes py_bytes(py_call *call, PyObject *object, const char *name) {
    if (call->failed || !py_given(object))
        return (pel_bytes){0};
    if (!PyObject_CheckBuffer(object))
        py_call_fail(call, PyExc_TypeError, "%s is of %R: give bytes", name, Py_TYPE(object));
    /* The view stops another thread from resizing a bytearray under the library. */
    PyObject *view = call->failed ? NULL : py_call_keep(call, PyMemoryView_FromObject(object));
    Py_buffer buffer;
    call->failed = !view || PyObject_GetBuffer(view, &buffer, PyBUF_SIMPLE) < 0;
    if (call->failed)
        return (pel_bytes){0};
    if (buffer.itemsize != 1)
        py_call_fail(call, PyExc_TypeError,
                     "%s is an array whose items are not bytes: give bytes, or for a batch a list",
                     name);
    const pel_bytes bytes = {buffer.buf, (size_t)buffer.len};
    PyBuffer_Release(&buffer);
    return bytes;
}

py_file py_file_argument(py_call *call, PyObject *object, const char *name) {
    if (call->failed)
        return (py_file){0};
    /* NumPy's strings are buffers too. */
    if (PyObject_CheckBuffer(object) && !PyUnicode_Check(object))
        return (py_file){.content = py_bytes(call, object, name)};
    if (!PyUnicode_Check(object) && !PyObject_HasAttrString(object, "__fspath__"))
        py_call_fail(call, PyExc_TypeError, "%s is of %R: give a path, or the file's bytes", name,
                     Py_TYPE(object));
    return (py_file){.path = py_path(call, object)};
}
