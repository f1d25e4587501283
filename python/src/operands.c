/* An operation's images: one, a list, or the stack that an N x H x W x C array is. */
#include "operation.h"

/* What is given for one of an item's sources, or for one of its planes. */
typedef struct operand {
    py_form form;
    size_t count;
    pel_image *images;
} operand;

/* `layout` is that of an NHWC tensor's pixels, if it has as many channels. */
static pel_image *list_samples(py_call *call, const pel_tensor *tensor, pel_layout layout) {
    pel_image *samples = py_call_alloc(call, (size_t)tensor->count, sizeof *samples);
    if (pel_layout_channels(layout) != tensor->channels)
        layout = py_plain_layout(tensor->channels);
    if (samples)
        py_call_check(call, pel_tensor_get_samples(tensor, layout, samples));
    return call->failed ? NULL : samples;
}

static operand read_operand(py_call *call, PyObject *object, const char *name) {
    operand found = {PY_FORM_ONE, 1, NULL};
    if (py_is_list_of_arrays(object)) {
        found.form = PY_FORM_LIST;
        found.images = py_sources(call, object, name, &found.count);
        return found;
    }
    py_array *array = py_source_array(call, object, name, &found.images);
    if (!array || array->elements.axes < PY_STACK_AXES)
        return found;
    const pel_tensor stack = py_describe_tensor(&array->elements, PEL_TENSOR_NHWC);
    return (operand){PY_FORM_STACK, (size_t)stack.count,
                     list_samples(call, &stack, array->sample_layout)};
}

const pel_image *py_batch(py_call *call, PyObject *object, const char *name, size_t *count) {
    call->capturable = true;
    const operand found = read_operand(call, object, name);
    py_merge_planes(call);
    call->planar = false;
    *count = call->failed ? 0 : found.count;
    return found.images;
}

/* Places the operand as source `place` of each item. One image serves them all. */
static void place_operand(py_application *self, operand found, size_t place, const char *name) {
    const size_t step = self->operation->sources;
    if (place == 0) {
        self->form = found.form;
        self->count = found.count;
        self->sources = step == 1
                            ? found.images
                            : py_call_alloc(&self->call, found.count * step, sizeof(pel_image));
    }
    if (found.form != PY_FORM_ONE && (found.count != self->count || self->form == PY_FORM_ONE))
        py_call_fail(
            &self->call, PyExc_ValueError,
            "%s is a batch of %zu: give one image, or one for each in the first argument's batch",
            name, found.count);
    for (size_t i = 0; step > 1 && found.images && i < self->count && !self->call.failed; i++)
        self->sources[i * step + place] = found.images[found.form == PY_FORM_ONE ? 0 : i];
}

static PyObject *planes_of(py_application *self, PyObject *object) {
    PyObject *planes = py_is_list_of_arrays(object) ? py_items(&self->call, object, true) : NULL;
    if (!planes)
        py_call_fail(&self->call, PyExc_TypeError,
                     "planes must be a list or tuple, such as (y, uv) or (y, u, v)");
    else if (PyTuple_Size(planes) < 1 || (size_t)PyTuple_Size(planes) > self->operation->sources)
        py_call_fail(&self->call, PyExc_ValueError, "planes has %zd images: give 1 to %zu",
                     PyTuple_Size(planes), self->operation->sources);
    return self->call.failed ? NULL : planes;
}

static const char *plane_name(Py_ssize_t index) {
    static const char *const names[] = {"planes[0]", "planes[1]", "planes[2]", "planes[3]"};
    return names[index];
}

/* A batch is a list with each item's planes, or else planes that are stacks. */
static void read_planes(py_application *self, PyObject *object) {
    py_call *call = &self->call;
    PyObject *items = py_is_batch(object) ? py_items(call, object, true) : NULL;
    if (!items || (PyTuple_Size(items) && !py_is_batch(PyTuple_GetItem(items, 0)))) {
        PyObject *planes = planes_of(self, object);
        for (Py_ssize_t i = 0; !call->failed && i < PyTuple_Size(planes); i++)
            place_operand(self, read_operand(call, PyTuple_GetItem(planes, i), plane_name(i)),
                          (size_t)i, plane_name(i));
        return;
    }
    self->form = PY_FORM_LIST;
    self->count = (size_t)PyTuple_Size(items);
    self->sources = py_call_alloc(call, self->count * self->operation->sources, sizeof(pel_image));
    for (size_t item = 0; item < self->count && !call->failed; item++) {
        PyObject *planes = planes_of(self, PyTuple_GetItem(items, (Py_ssize_t)item));
        for (Py_ssize_t i = 0; !call->failed && i < PyTuple_Size(planes); i++) {
            const pel_image *plane = py_source(call, PyTuple_GetItem(planes, i), plane_name(i));
            if (plane)
                self->sources[item * self->operation->sources + (size_t)i] = *plane;
        }
        if (call->failed)
            py_blame_image(call, item, self->count);
    }
}

static void pair_with_previous(py_application *self) {
    if (self->form == PY_FORM_ONE)
        py_call_fail(&self->call, PyExc_TypeError, "%s() needs a partner for a single image",
                     self->operation->name);
    for (size_t i = 0; i < self->count; i++)
        self->sources[2 * i + 1] = self->sources[2 * ((i + self->count - 1) % self->count)];
}

void py_read_sources(py_application *self) {
    const pel_operation *operation = self->operation;
    if (operation->takes_planes && !self->call.failed)
        read_planes(self, self->given_sources[0]);
    for (size_t i = 0; !operation->takes_planes && i < operation->sources && !self->call.failed;
         i++) {
        const char *name = operation->source_names[i];
        if (py_given(self->given_sources[i]))
            place_operand(self, read_operand(&self->call, self->given_sources[i], name), i, name);
        else
            pair_with_previous(self);
    }
    py_merge_planes(&self->call);
    self->call.planar &= operation->gives == PEL_GIVES_IMAGES;
}

/* The layout that a plain array has as the item's destination, if it has as many channels. */
static pel_layout likely_layout(const py_application *self, size_t item) {
    const pel_operation *operation = self->operation;
    double values[PEL_MAX_VALUES];
    for (size_t i = 0; i < operation->parameter_count; i++)
        if (strcmp(operation->parameters[i].name, "layout") == 0 &&
            pel_parameter_get(&operation->parameters[i], py_options_of(self, item), values))
            return (pel_layout)values[0];
    return self->sources[item * operation->sources].layout;
}

/* Gives how many results the item has. */
static size_t get_shapes(py_application *self, size_t item, pel_image shapes[PEL_MAX_OPERANDS]) {
    const pel_operation *operation = self->operation;
    if (self->call.failed)
        return 0;
    py_call_check(&self->call,
                  pel_operation_get_shapes(operation, self->sources + item * operation->sources,
                                           shapes, py_options_of(self, item)));
    if (self->call.failed)
        py_blame_image(&self->call, item, self->count);
    size_t count = 0;
    while (!self->call.failed && count < operation->destinations && shapes[count].width)
        count++;
    return count;
}

/* Lists what `out` has for one item in `places`, from `first` on. */
static void spread_out(py_application *self, size_t item, PyObject *out, PyObject *places,
                       size_t first) {
    pel_image shapes[PEL_MAX_OPERANDS];
    const size_t count = self->gives_tuple && py_given(out) ? get_shapes(self, item, shapes) : 1;
    PyObject *given = py_given(out) ? py_items(&self->call, out, self->gives_tuple) : NULL;
    if (given && (size_t)PyTuple_Size(given) != count)
        py_call_fail(&self->call, PyExc_ValueError,
                     "out has %zd items: give %zu, one for each result", PyTuple_Size(given),
                     count);
    for (size_t i = 0; i < self->operation->destinations; i++)
        PyTuple_SetItem(places, (Py_ssize_t)(first + i),
                        Py_NewRef(given && i < count && !self->call.failed
                                      ? PyTuple_GetItem(given, (Py_ssize_t)i)
                                      : Py_None));
}

static void read_separate_destinations(py_application *self) {
    py_call *call = &self->call;
    const size_t step = self->operation->destinations, count = self->count * step;
    PyObject *items =
        py_given(self->out) ? py_items(call, self->out, self->form == PY_FORM_LIST) : NULL;
    if (items && (size_t)PyTuple_Size(items) != self->count)
        py_call_fail(call, PyExc_ValueError, "out has %zd items: give %zu, one for each result",
                     PyTuple_Size(items), self->count);
    PyObject *places =
        items && !call->failed ? py_call_keep(call, PyTuple_New((Py_ssize_t)count)) : NULL;
    for (size_t i = 0; places && i < self->count; i++)
        spread_out(self, i, PyTuple_GetItem(items, (Py_ssize_t)i), places, i * step);
    self->destinations = py_destinations(call, places, "out", count);
    for (size_t i = 0; places && i < count && !call->failed; i++)
        py_label(call, &self->destinations[i], likely_layout(self, i / step));
}

static pel_tensor_order order_of(const py_application *self) {
    return self->operation->gives == PEL_GIVES_SAMPLE
               ? ((const pel_tensor_options *)self->options)->order
               : PEL_TENSOR_NHWC;
}

static void allocate_tensor(py_application *self, pel_tensor *tensor, const pel_image *sample) {
    const bool planar = order_of(self) == PEL_TENSOR_NCHW;
    const int32_t channels = pel_layout_channels(planar ? self->sources->layout : sample->layout);
    *tensor = (pel_tensor){.count = (int32_t)PEL_MIN(self->count, INT32_MAX),
                           .channels = channels,
                           .height = sample->height / (planar ? channels : 1),
                           .width = sample->width,
                           .type = sample->type,
                           .order = order_of(self)};
    PY_RUN(&self->call, pel_tensor_alloc(self->call.queue, tensor));
}

/* Each of an item's results goes into a tensor with those of the other items. */
static void read_stacked_destinations(py_application *self) {
    py_call *call = &self->call;
    const size_t step = self->operation->destinations;
    if (self->count == 0)
        py_call_fail(call, PyExc_ValueError, "there are no images: a tensor needs at least one");
    for (size_t i = 1;
         self->operation->gives == PEL_GIVES_SAMPLE && i < self->count && !call->failed; i++)
        if (self->sources[i].layout != self->sources->layout)
            py_call_fail(
                call, PyExc_ValueError,
                "image %zu: it is %s, but the batch's first is %s: convert them to one layout", i,
                pel_layout_name(self->sources[i].layout), pel_layout_name(self->sources->layout));
    PyObject *given = call->failed ? NULL : py_call_keep(call, PyTuple_New((Py_ssize_t)step));
    if (given)
        spread_out(self, 0, self->out, given, 0);
    pel_image shapes[PEL_MAX_OPERANDS] = {{0}};
    const size_t results =
        self->gives_tuple || !py_given(self->out) ? get_shapes(self, 0, shapes) : 1;
    self->destinations = py_call_alloc(call, self->count * step, sizeof(pel_image));
    for (size_t i = 0; i < results && !call->failed; i++) {
        pel_tensor *tensor = self->tensors[i] = py_tensor_destination(
            call, PyTuple_GetItem(given, (Py_ssize_t)i), "out", order_of(self));
        if (tensor && !tensor->data)
            allocate_tensor(self, tensor, &shapes[i]);
        if (!tensor || call->failed)
            return;
        if ((size_t)tensor->count != self->count || tensor->channels > 4) {
            py_call_fail(call, PyExc_ValueError,
                         "out holds %d images of %d channels, but there are %zu images: check its "
                         "length, and its order of axes",
                         tensor->count, tensor->channels, self->count);
            return;
        }
        const int32_t channels = pel_layout_channels(self->sources->layout);
        if (self->operation->gives == PEL_GIVES_SAMPLE && tensor->channels != channels)
            py_call_fail(call, PyExc_ValueError,
                         "the tensor has %d channels, but the images have %d", tensor->channels,
                         channels);
        const pel_image *samples =
            list_samples(call, tensor, shapes[i].width ? shapes[i].layout : likely_layout(self, 0));
        for (size_t item = 0; samples && item < self->count; item++)
            self->destinations[item * step + i] = samples[item];
    }
}

void py_read_destinations(py_application *self) {
    const pel_outcome gives = self->operation->gives;
    if (self->form == PY_FORM_STACK || gives == PEL_GIVES_SAMPLE ||
        (gives == PEL_GIVES_STATISTICS && self->count))
        read_stacked_destinations(self);
    else
        read_separate_destinations(self);
}

static PyObject *give_tensor(py_application *self, size_t index) {
    PyObject *tensor = py_tensor_result(&self->call, self->tensors[index]);
    if (tensor && Py_IS_TYPE(tensor, py_class.tensor))
        ((py_array *)tensor)->sample_layout = order_of(self) == PEL_TENSOR_NCHW
                                                  ? self->sources->layout
                                                  : self->destinations[index].layout;
    return tensor;
}

static PyObject *give_result(py_application *self, size_t index) {
    return self->tensors[0] ? give_tensor(self, index)
                            : py_result(&self->call, &self->destinations[index]);
}

static PyObject *give_item(py_application *self, size_t item) {
    const size_t step = self->operation->destinations, first = item * step;
    if (!self->gives_tuple)
        return give_result(self, first);
    size_t count = 0;
    while (count < step && self->destinations[first + count].data)
        count++;
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    self->call.failed |= !tuple;
    for (size_t i = 0; i < count && !self->call.failed; i++)
        PyTuple_SetItem(tuple, (Py_ssize_t)i, give_result(self, first + i));
    return tuple;
}

PyObject *py_give_results(py_application *self) {
    if (self->call.failed)
        return NULL;
    if (self->operation->gives == PEL_GIVES_STATISTICS && self->count)
        return py_give_statistics(self, &self->tensors[0]->storage);
    if (self->form != PY_FORM_LIST || self->tensors[0])
        return give_item(self, 0);
    if (self->operation->destinations == 1)
        return py_results(&self->call, self->destinations, self->count);
    PyObject *list = PyList_New((Py_ssize_t)self->count);
    for (size_t i = 0; list && i < self->count && !self->call.failed; i++)
        PyList_SetItem(list, (Py_ssize_t)i, give_item(self, i));
    return list;
}
