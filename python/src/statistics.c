/* pel_statistics as dicts. */
#include "operation.h"

static PyObject *describe_channels(const pel_statistics *found, int count) {
    PyObject *list = PyList_New(count);
    for (int c = 0; list && c < count; c++) {
        const pel_channel_statistics *channel = &found->channels[c];
        PyObject *item =
            Py_BuildValue("{sdsdsdsdsK}", "minimum", channel->minimum, "maximum", channel->maximum,
                          "mean", channel->mean, "mean_square", channel->mean_square, "nonzero",
                          (unsigned long long)channel->nonzero);
        if (!item || PyList_SetItem(list, c, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *describe(const pel_statistics *found, pel_layout layout) {
    const pel_rect box = found->bounds;
    PyObject *channels = describe_channels(found, pel_layout_channels(layout));
    if (!channels)
        return NULL;
    PyObject *bounds = found->nonzero ? Py_BuildValue("(iiii)", box.x, box.y, box.width, box.height)
                                      : Py_NewRef(Py_None);
    return Py_BuildValue("{sNsKsN}", "channels", channels, "nonzero",
                         (unsigned long long)found->nonzero, "bounds", bounds);
}

PyObject *py_give_statistics(py_application *self, const pel_image *rows) {
    py_call *call = &self->call;
    pel_image *on_host = py_destination(call, NULL, "statistics");
    if (on_host)
        on_host->memory = PEL_MEMORY_HOST;
    PY_RUN(call, pel_copy(call->queue, rows, on_host));
    if (!on_host || call->failed)
        return NULL;
    const pel_statistics *found = on_host->data;
    if (self->form == PY_FORM_ONE)
        return describe(found, self->sources->layout);
    PyObject *list = PyList_New((Py_ssize_t)self->count);
    for (size_t i = 0; list && i < self->count; i++) {
        PyObject *item = describe(&found[i], self->sources[i].layout);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}
