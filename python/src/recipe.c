/* What isopel/recipe.py is written with. A parsed recipe travels in a capsule. */
#include "objects.h"

static const char capsule_name[] = "isopel.recipe";

static void destroy_capsule(PyObject *capsule) {
    pel_recipe *recipe = PyCapsule_GetPointer(capsule, capsule_name);
    pel_recipe_destroy(&recipe);
}

/* The capsule lasts until the call ends. */
static PyObject *parse_to_capsule(py_call *call, PyObject *object, const char *like) {
    const char *text = py_text(call, object);
    /* Finding the installed Pillow imports it, which other recipes are spared. */
    const pel_recipe_options options = {
        .like = py_like(call, like),
        .pillow = text && strcasestr(text, "pillow") ? py_like(call, "pillow") : 0};
    pel_recipe *recipe = NULL;
    if (!call->failed)
        py_call_check(call, pel_recipe_parse(&recipe, text, &options));
    PyObject *capsule = recipe ? PyCapsule_New(recipe, capsule_name, destroy_capsule) : NULL;
    if (!capsule)
        pel_recipe_destroy(&recipe);
    return py_call_keep(call, capsule);
}

const pel_recipe *py_recipe(py_call *call, PyObject *object, const char *like) {
    PyObject *capsule = parse_to_capsule(call, object, like);
    return capsule ? PyCapsule_GetPointer(capsule, capsule_name) : NULL;
}

static PyObject *parse_recipe(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text, *like;
    if (!PyArg_ParseTuple(args, "sz:Recipe", &text, &like))
        return NULL;
    py_call call;
    py_call_begin(&call, NULL);
    PyObject *capsule = parse_to_capsule(&call, PyTuple_GetItem(args, 0), like);
    if (!capsule)
        return py_call_end(&call, NULL);
    const pel_recipe_info *info = pel_recipe_get_info(PyCapsule_GetPointer(capsule, capsule_name));
    return py_call_end(&call,
                       Py_BuildValue("Ossz", capsule, info->text, pel_like_name(info->like),
                                     info->tensor_type ? pel_type_name(info->tensor_type) : NULL));
}

static PyObject *run_recipe(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *objects, *device;
    unsigned long long seed, epoch;
    const char *samples; /* packed as uint64 */
    Py_ssize_t size, max_pixels;
    if (!PyArg_ParseTuple(args, "OOOKKy#n:Recipe", &capsule, &objects, &device, &seed, &epoch,
                          &samples, &size, &max_pixels))
        return NULL;
    const pel_recipe *recipe = PyCapsule_GetPointer(capsule, capsule_name);
    if (!recipe)
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    size_t count = 0;
    const pel_image *sources = py_batch(&call, objects, "images", &count);
    if ((size_t)size != count * sizeof(uint64_t))
        py_call_fail(&call, PyExc_ValueError, "samples needs one number for each of %zu images",
                     count);
    uint64_t *numbers = py_call_alloc(&call, count, sizeof *numbers);
    const pel_recipe_run_options options = {
        seed, epoch, numbers, .max_pixels = py_amount(&call, max_pixels, "max_pixels")};
    /* The recipe frees what it is given, so it gets views. */
    pel_image *images = py_destinations(&call, NULL, "results", count);
    for (size_t i = 0; i < count && !call.failed; i++) {
        memcpy(&numbers[i], samples + i * sizeof *numbers, sizeof *numbers);
        const pel_rect whole = {0, 0, sources[i].width, sources[i].height};
        py_call_check(&call, pel_image_view(&sources[i], whole, &images[i]));
    }
    if (!pel_recipe_get_info(recipe)->tensor_type) {
        PY_RUN(&call, pel_recipe_apply(call.queue, recipe, images, count, NULL, &options));
        return py_call_end(&call, py_results(&call, images, count));
    }
    if (count == 0)
        py_call_fail(&call, PyExc_ValueError, "there are no images: a tensor needs at least one");
    pel_tensor *tensor = py_tensor_destination(&call, NULL, "result", PEL_TENSOR_NCHW);
    PY_RUN(&call, pel_recipe_to_tensor(call.queue, recipe, images, count, tensor, NULL, &options));
    return py_call_end(&call, py_tensor_result(&call, tensor));
}

PyMethodDef py_recipe_functions[] = {
    {"_parse_recipe", parse_recipe, METH_VARARGS, NULL},
    {"_run_recipe", run_recipe, METH_VARARGS, NULL},
    {0},
};
