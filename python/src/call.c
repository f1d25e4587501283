/* One call into the library: its queue, its images, and their order with other streams. */
#include "objects.h"

#include <unistd.h>

/* Something that a call holds until it ends: the images of one argument, memory, or an object. */
typedef struct py_group {
    struct py_group *next;
    size_t count;
    pel_image *images;
    py_array **arrays;  /* what each image describes; NULL where the library allocates it */
    PyObject *given;    /* the caller's own `out` objects as a tuple, or an object to keep */
    pel_tensor *tensor; /* instead of the one image */
    max_align_t memory[];
} py_group;

/* Gives `pointer`, and fails the call if that is NULL. */
static void *require(py_call *call, void *pointer) {
    call->failed |= !pointer;
    return pointer;
}

static py_group *add_group(py_call *call, size_t count, size_t size) {
    if (call->failed)
        return NULL;
    const bool fits = count <= (PY_SSIZE_T_MAX - sizeof(py_group)) / PEL_MAX(size, 1);
    py_group *group = fits ? PyMem_Calloc(1, sizeof(py_group) + count * size) : NULL;
    if (!group)
        return require(call, PyErr_NoMemory());
    group->next = call->groups;
    call->groups = group;
    return group;
}

static py_group *add_images(py_call *call, size_t count) {
    py_group *group = add_group(call, count, sizeof(pel_image) + sizeof(void *));
    if (group) {
        group->count = count;
        group->images = (pel_image *)group->memory;
        group->arrays = (py_array **)(group->images + count);
    }
    return group;
}

void *py_call_alloc(py_call *call, size_t count, size_t size) {
    py_group *group = add_group(call, count, size);
    return group ? group->memory : NULL;
}

PyObject *py_call_keep(py_call *call, PyObject *object) {
    py_group *group = require(call, object) ? add_group(call, 0, 0) : NULL;
    if (!group) {
        Py_XDECREF(object);
        return NULL;
    }
    group->given = object;
    return object;
}

void py_call_fail(py_call *call, PyObject *type, const char *format, ...) {
    if (call->failed)
        return;
    call->failed = true;
    va_list arguments;
    va_start(arguments, format);
    PyErr_FormatV(type, format, arguments);
    va_end(arguments);
}

void py_blame_image(py_call *call, size_t index, size_t count) {
    if (!call->failed || count < 2 ||
        !(PyErr_ExceptionMatches(PyExc_ValueError) || PyErr_ExceptionMatches(PyExc_TypeError)))
        return;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_Format(type, "image %zu: %S", index, error);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
}

void py_call_check(py_call *call, pel_status status) {
    call->failed = call->failed || !py_report(status, pel_last_error());
}

void py_call_set_queue(py_call *call, py_queue *owner) {
    Py_XDECREF((PyObject *)call->owner);
    call->owner = require(call, owner);
    call->queue = owner ? owner->queue : NULL;
}

void py_call_begin(py_call *call, PyObject *device) {
    *call = (py_call){.device_given = py_given(device),
                      .queue_is_fixed = device && Py_IS_TYPE(device, py_class.queue)};
    if (call->device_given)
        py_call_set_queue(call, py_queue_from(device));
}

PyObject *py_call_queue(py_call *call) {
    if (!call->failed && !call->owner)
        py_call_set_queue(call, py_queue_from(NULL));
    call->queue_is_fixed = true;
    return call->failed ? NULL : (PyObject *)call->owner;
}

PyObject *py_call_end(py_call *call, PyObject *result) {
    while (call->groups) {
        py_group *group = call->groups;
        call->groups = group->next;
        for (size_t i = 0; i < group->count; i++) {
            if (group->arrays[i])
                Py_DECREF((PyObject *)group->arrays[i]);
            else if (group->tensor || group->images[i].data)
                pel_image_free(group->tensor ? &group->tensor->storage : &group->images[i]);
        }
        Py_XDECREF(group->given);
        PyMem_Free(group);
    }
    Py_XDECREF((PyObject *)call->owner);
    if (call->failed)
        Py_CLEAR(result);
    return result;
}

/* The call's work starts after the streams that use its memory, and they go on after it, so that
 * neither side sees stale pixels or reuses memory early. sharing.c says which those are. */
static pel_status order_streams(const py_call *call, bool entering) {
    pel_status (*order)(pel_queue *, void *) =
        entering ? pel_queue_after_stream : pel_queue_before_stream;
    const int device = pel_queue_device(call->queue);
    const py_queue *ordered = call->owner;
    for (const py_group *group = call->groups; group && device >= 0; group = group->next) {
        for (size_t i = 0; i < group->count; i++) {
            py_array *array = group->arrays[i];
            if (!array)
                continue;
            const py_array *root = py_array_root(array->planes ? array->planes : array);
            const py_queue *home = root->queue;
            const bool is_ordered = home == call->owner || home == ordered;
            if (!home || (is_ordered && root->sharing != PY_SHARED_WITH_ANY) ||
                pel_queue_device(home->queue) != device)
                continue;
            const bool captured = call->captured || pel_queue_is_captured(call->queue);
            if (root->sharing == PY_SHARED_WITH_ANY && !captured)
                return order(call->queue, PEL_ALL_STREAMS);
            ordered = home;
            PEL_TRY((entering ? py_stream_after_home : py_home_after_stream)(
                pel_queue_stream(call->queue), captured, home));
        }
    }
    return call->follows_torch ? order(call->queue, call->torch_stream) : PEL_OK;
}

bool py_call_enter(py_call *call) {
    if (py_call_queue(call) && call->owner->process != getpid())
        py_call_fail(call, py_class.device_error,
                     "this queue was made before the process forked: make a new one, and for a "
                     "GPU start processes with the 'spawn' method");
    if (call->captured && !call->capturable)
        py_call_fail(call, PyExc_ValueError,
                     "a CUDA graph captures only operations and recipes: make this call before or "
                     "after the capture");
    if (call->captured && call->moved_source)
        py_call_fail(call, PyExc_ValueError,
                     "a source is on another device, where a CUDA graph cannot read it: move it to "
                     "the GPU before the capture");
    if (!call->failed)
        py_queue_reclaim(call->owner, false);
    call->failed = call->failed || !py_queue_lock(call->owner);
    if (call->failed)
        return false;
    const pel_status status = order_streams(call, true);
    if (status < 0)
        py_call_leave(call, status);
    return status >= 0;
}

void py_call_leave(py_call *call, pel_status status) {
    char message[1024] = "";
    if (status != PEL_OK)
        snprintf(message, sizeof message, "%s", pel_last_error());
    /* Also after a failure, since part of the work may be under way. */
    const pel_status ordered = order_streams(call, false);
    call->failed = !py_queue_unlock(call->owner) || !py_report(status, message);
    py_call_check(call, ordered);
}

/* Takes over `array`. */
static void hold(py_call *call, py_group *group, size_t index, py_array *array) {
    group->arrays[index] = require(call, array);
    if (!array)
        return;
    group->images[index] = array->image;
    call->first_layout = call->first_layout ? call->first_layout : array->image.layout;
    /* Most images of a batch are like the one before. */
    const py_array *last = index ? group->arrays[index - 1] : NULL;
    if (last && array->queue && array->queue == last->queue && !array->sharing && !call->captured &&
        array->elements.memory == PEL_MEMORY_DEVICE && last->elements.memory == PEL_MEMORY_DEVICE)
        return;
    call->failed = !py_array_settle(array);
    if (!call->failed)
        py_call_meet(call, array);
}

pel_image *py_call_use(py_call *call, py_array *array) {
    py_group *group = add_images(call, 1);
    if (group)
        hold(call, group, 0, (py_array *)Py_NewRef((PyObject *)array));
    return call->failed ? NULL : group->images;
}

/* Takes over `array`, and gives it where the call runs. */
static py_array *bring(py_call *call, py_array *array) {
    if (!array || !call->device_given || array->elements.device == pel_queue_device(call->queue))
        return array;
    call->moved_source = true;
    py_array *brought = py_image_bring(array, call->owner);
    Py_DECREF((PyObject *)array);
    return brought;
}

static py_array *image_from(py_call *call, PyObject *object, const char *name, bool writable) {
    if (!call->planar && !writable && Py_IS_TYPE(object, py_class.image))
        return (py_array *)Py_NewRef(object);
    if (!call->planar)
        return py_image_from(object, name, call->owner, writable);
    PyObject *pixels = py_interleaved(call, object, name, writable);
    py_array *image = pixels ? py_image_from(pixels, name, call->owner, writable) : NULL;
    Py_XDECREF(pixels);
    return image;
}

pel_image *py_source(py_call *call, PyObject *object, const char *name) {
    py_group *group = add_images(call, 1);
    if (group)
        hold(call, group, 0, bring(call, image_from(call, object, name, false)));
    return call->failed ? NULL : group->images;
}

py_array *py_source_array(py_call *call, PyObject *object, const char *name, pel_image **image) {
    py_group *group = add_images(call, 1);
    PyObject *pixels = group ? require(call, py_interleaved(call, object, name, false)) : NULL;
    if (pixels)
        hold(call, group, 0, bring(call, py_image_or_stack_from(pixels, name, call->owner)));
    Py_XDECREF(pixels);
    *image = call->failed ? NULL : group->images;
    return call->failed ? NULL : group->arrays[0];
}

PyObject *py_items(py_call *call, PyObject *object, bool batch) {
    if (call->failed)
        return NULL;
    return py_call_keep(call, batch ? PySequence_Tuple(object) : PyTuple_Pack(1, object));
}

pel_image *py_sources(py_call *call, PyObject *sequence, const char *name, size_t *count) {
    PyObject *items = py_items(call, sequence, true);
    *count = items ? (size_t)PyTuple_Size(items) : 0;
    py_group *group = add_images(call, *count);
    for (size_t i = 0; group && i < *count && !call->failed; i++) {
        PyObject *item = PyTuple_GetItem(items, (Py_ssize_t)i);
        hold(call, group, i, bring(call, image_from(call, item, name, false)));
        if (call->failed)
            py_blame_image(call, i, *count);
    }
    return call->failed ? NULL : group->images;
}

/* The caller's object that a destination describes, if any. */
static PyObject *given_for(const py_call *call, const pel_image *destination) {
    for (const py_group *group = call->groups; group; group = group->next) {
        const size_t i = ((uintptr_t)destination - (uintptr_t)group->images) / sizeof(pel_image);
        if (i < group->count)
            return group->arrays[i] ? PyTuple_GetItem(group->given, (Py_ssize_t)i) : NULL;
    }
    return NULL;
}

void py_label(py_call *call, pel_image *destination, pel_layout layout) {
    PyObject *given = call->failed ? NULL : given_for(call, destination);
    if (given && !PyObject_TypeCheck(given, py_class.image) &&
        pel_layout_channels(layout) == pel_layout_channels(destination->layout))
        destination->layout = layout;
}

pel_image *py_destinations(py_call *call, PyObject *out, const char *name, size_t count) {
    PyObject *items = py_given(out) ? py_items(call, out, true) : NULL;
    if (items && (size_t)PyTuple_Size(items) != count)
        py_call_fail(call, PyExc_ValueError, "%s has %zd items: give %zu, one for each result",
                     name, PyTuple_Size(items), count);
    py_group *group = add_images(call, count);
    if (!group)
        return NULL;
    group->given = Py_XNewRef(items);
    call->has_out |= items != NULL;
    for (size_t i = 0; items && i < count && !call->failed; i++) {
        PyObject *item = PyTuple_GetItem(items, (Py_ssize_t)i);
        if (!py_given(item))
            continue;
        hold(call, group, i, image_from(call, item, name, true));
        py_label(call, &group->images[i], call->first_layout);
    }
    return call->failed ? NULL : group->images;
}

pel_image *py_destination(py_call *call, PyObject *out, const char *name) {
    PyObject *items = py_given(out) && !call->failed ? PyTuple_Pack(1, out) : Py_NewRef(Py_None);
    return py_destinations(call, py_call_keep(call, items), name, 1);
}

PyObject *py_result(py_call *call, pel_image *destination) {
    if (call->failed)
        return NULL;
    PyObject *given = call->has_out ? given_for(call, destination) : NULL;
    if (given)
        return Py_NewRef(given);
    if (!destination->data)
        return Py_NewRef(Py_None);
    py_array *image = py_image_adopt(py_class.image, call->owner, destination);
    if (image)
        image->route = call->route;
    return require(call, call->planar ? py_planar_result(call, image) : image);
}

PyObject *py_results(py_call *call, pel_image *destinations, size_t count) {
    PyObject *list = call->failed ? NULL : py_call_keep(call, PyList_New((Py_ssize_t)count));
    for (size_t i = 0; i < count && !call->failed; i++)
        PyList_SetItem(list, (Py_ssize_t)i, py_result(call, &destinations[i]));
    return call->failed ? NULL : Py_NewRef(list);
}

PyObject *py_result_tuple(py_call *call, pel_image *destinations, size_t count) {
    PyObject *list = py_call_keep(call, py_results(call, destinations, count));
    return list ? require(call, PyList_AsTuple(list)) : NULL;
}

pel_tensor py_describe_tensor(const py_elements *elements, pel_tensor_order order) {
    const bool planar = order == PEL_TENSOR_NCHW;
    return (pel_tensor){.data = elements->data,
                        .count = (int32_t)elements->shape[0],
                        .channels = (int32_t)elements->shape[planar ? 1 : 3],
                        .height = (int32_t)elements->shape[planar ? 2 : 1],
                        .width = (int32_t)elements->shape[planar ? 3 : 2],
                        .type = elements->type,
                        .order = order,
                        .memory = elements->memory,
                        .device = PEL_MAX(elements->device, 0)};
}

pel_tensor *py_tensor_destination(py_call *call, PyObject *out, const char *name,
                                  pel_tensor_order order) {
    pel_tensor *tensor = py_call_alloc(call, 1, sizeof *tensor);
    py_group *group = add_images(call, 1);
    if (!group)
        return NULL;
    group->tensor = tensor;
    if (!py_given(out))
        return tensor;
    group->given = Py_NewRef(out);
    PyObject *pixels = py_interleaved(call, out, name, true);
    hold(call, group, 0, pixels ? py_tensor_from(pixels, name, call->owner) : NULL);
    Py_XDECREF(pixels);
    if (call->failed)
        return NULL;
    *tensor = py_describe_tensor(&group->arrays[0]->elements, order);
    return tensor;
}

PyObject *py_tensor_result(py_call *call, pel_tensor *destination) {
    if (call->failed)
        return NULL;
    for (py_group *group = call->groups; group; group = group->next)
        if (group->tensor == destination && group->given)
            return Py_NewRef(group->given);
    return require(call, py_planar_result(call, py_tensor_adopt(call->owner, destination)));
}
