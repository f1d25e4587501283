/* What a binding is written with. A call collects its arguments, runs the library without the GIL,
 * and hands back its results:
 *
 *     py_call call;
 *     py_call_begin(&call, device);
 *     options.like = py_like(&call, like);
 *     const pel_image *source = py_source(&call, image, "image");
 *     pel_image *destination = py_destination(&call, out, "out");
 *     PY_RUN(&call, pel_something(call.queue, source, destination, &options));
 *     return py_call_end(&call, py_result(&call, destination));
 *
 * The first failure sets the Python exception and `call.failed`; every later step then does nothing
 * and gives NULL or zero, so nothing needs checking unless the binding itself reads through such a
 * pointer. Wherever an object is optional, NULL and None mean the same. */
#ifndef PEL_PYTHON_BINDING_H
#define PEL_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <isopel/helpers.h>

#include <isopel/isopel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The video extension links to these. */
#pragma GCC visibility push(default)

/* An entry of a method table. Its docstring is `function`_doc. */
#define PY_NAMED_FUNCTION(name, function)                                                          \
    { name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, function##_doc }
#define PY_FUNCTION(function) PY_NAMED_FUNCTION(#function, function)

/* Each family's file defines its table of functions. */
#define PY_FAMILY(name) extern PyMethodDef py_##name##_functions[];
#include "families.h"
#undef PY_FAMILY

typedef struct py_queue py_queue;

typedef struct py_call {
    pel_queue *queue; /* set by the time that PY_RUN evaluates its expression */
    bool failed;
    pel_route route; /* what py_result() records in a new image */
    /* Set these two before the first image is read. */
    bool capturable; /* it runs only operations, which a CUDA graph can record */
    bool planar;     /* other libraries' arrays have their channels first, and so have results */
    /* The rest is the runtime's own. */
    py_queue *owner;
    bool device_given;
    bool queue_is_fixed;
    bool has_out;       /* a destination is the caller's object */
    bool moved_source;  /* one has been copied from another device */
    bool asked_capture; /* `captured` is known */
    bool captured;      /* PyTorch's current stream is being captured */
    bool follows_torch; /* `torch_stream` is that stream, and the work is ordered with it */
    void *torch_stream;
    PyObject *stand_ins; /* a list for planar.c */
    pel_layout first_layout;
    struct py_group *groups;
} py_call;

static inline bool py_given(PyObject *object) {
    return object && object != Py_None;
}

/* Calls (call.c) */

/* `device` is a name or a Queue, and sources are copied there if need be. Without one the call runs
 * where its first image lives, else on "auto". */
void py_call_begin(py_call *call, PyObject *device);

/* Releases what the call holds. Takes over `result` and returns it, or NULL if the call failed. */
PyObject *py_call_end(py_call *call, PyObject *result);

/* Evaluates `expression`, a pel_status, with the queue locked and without the GIL. An error becomes
 * an exception and PEL_WARNING a DataWarning. If a signal's handler raises, as on Ctrl-C, the
 * library is interrupted and the call fails with that exception. A call may run several times. */
#define PY_RUN(call, expression)                                                                   \
    do {                                                                                           \
        if (py_call_enter(call))                                                                   \
            py_call_leave(call, (expression));                                                     \
    } while (0)
bool py_call_enter(py_call *call);
void py_call_leave(py_call *call, pel_status status);

/* The call's Queue, borrowed. An object that keeps a reference passes it as `device` later. */
PyObject *py_call_queue(py_call *call);

/* Zeroed memory that lasts until the call ends. */
void *py_call_alloc(py_call *call, size_t count, size_t size);

/* Keeps `object` alive until the call ends, taking over the reference. NULL fails the call. */
PyObject *py_call_keep(py_call *call, PyObject *object);

/* Raises `type`, with PyErr_Format()'s conversions, unless the call has failed already. */
void py_call_fail(py_call *call, PyObject *type, const char *format, ...);

/* Raises or warns as `status` says, with the thread's message. For functions that need no queue. */
void py_call_check(py_call *call, pel_status status);

/* Starts the message of the call's exception with "image N: ", as the library does, if it is about
 * one of several. */
void py_blame_image(py_call *call, size_t index, size_t count);

/* An Image, or any NumPy or DLPack array. `name` is the argument's, for messages. */
pel_image *py_source(py_call *call, PyObject *object, const char *name);

/* A sequence of those, as consecutive images. */
pel_image *py_sources(py_call *call, PyObject *sequence, const char *name, size_t *count);

/* One object, or the items of a batch, as a tuple that lasts until the call ends. It is a copy,
 * because other threads run during the call and may change a list. */
PyObject *py_items(py_call *call, PyObject *object, bool batch);

/* The caller's `out`, or an empty image for the library to allocate. */
pel_image *py_destination(py_call *call, PyObject *out, const char *name);

/* `count` of those; `out` is a sequence of that length, whose items may be None. */
pel_image *py_destinations(py_call *call, PyObject *out, const char *name, size_t count);

/* A plain array has no layout of its own, so as a destination it takes the first source's if that
 * has as many channels. This gives it `layout` instead, for calls that change the layout. */
void py_label(py_call *call, pel_image *destination, pel_layout layout);

/* A destination as a new reference: the caller's own object, a new Image, or None if still empty.
 */
PyObject *py_result(py_call *call, pel_image *destination);

/* A list or a tuple of those. */
PyObject *py_results(py_call *call, pel_image *destinations, size_t count);
PyObject *py_result_tuple(py_call *call, pel_image *destinations, size_t count);

/* The same for a tensor. `order` says how to read the four axes of `out`. */
pel_tensor *py_tensor_destination(py_call *call, PyObject *out, const char *name,
                                  pel_tensor_order order);
PyObject *py_tensor_result(py_call *call, pel_tensor *destination);

/* Plain arguments (arguments.c). An absent one gives zero, or leaves its outputs alone. */

/* A list or a tuple, which is how a batch is told from one image. */
bool py_is_batch(PyObject *object);

/* The items of a sequence as a new tuple, or NULL for a lone number. */
PyObject *py_items_or_number(PyObject *object);

/* The index of `text` (from the format "s" or "z") among `names`, which may have gaps. Letter case
 * does not matter, nor '-' against '_'. */
#define PY_CHOICE(call, text, name, names) py_choice(call, text, name, names, PEL_COUNT(names))
unsigned py_choice(py_call *call, const char *text, const char *name, const char *const *names,
                   size_t count);

/* The same for an enumeration with a function such as pel_resize_filter_name(). */
unsigned py_enum(py_call *call, const char *text, const char *name,
                 const char *(*name_of)(unsigned));

pel_like py_like(py_call *call, const char *text);
/* What "opencv" means where its versions differ. Without any, it is version 5. */
pel_like py_installed_opencv(void);
pel_layout py_layout(py_call *call, const char *text, const char *name);

/* The same for a parameter of to_tensor(), such as "fit". */
unsigned py_tensor_choice(py_call *call, const char *text, const char *name);

/* Whether `on_error` is "skip" instead of "raise". */
bool py_skip_errors(py_call *call, const char *text);

/* "uint8" or "u8", or a NumPy or PyTorch type. */
pel_type py_dtype(py_call *call, PyObject *object, const char *name);

/* A sequence of exactly `count` integers, or one integer for all. `form` is like "(x, y)". */
void py_integers(py_call *call, PyObject *object, const char *name, const char *form,
                 int32_t *values, size_t count);

/* (width, height), both positive, or one number for a square. */
void py_size(py_call *call, PyObject *object, const char *name, int32_t *width, int32_t *height);

/* (x, y, width, height), not empty. */
pel_rect py_rect(py_call *call, PyObject *object, const char *name);

/* A sequence of 1 to `capacity` numbers, or one number for all. Gives how many were written. */
size_t py_floats(py_call *call, PyObject *object, const char *name, float *values, size_t capacity);

/* One number for all channels, or one for each. */
void py_channel_values(py_call *call, PyObject *object, const char *name, size_t channels,
                       float values[4]);

/* numpy.FUNCTION(object), which lasts until the call ends. */
PyObject *py_call_numpy(py_call *call, const char *function, PyObject *object);

/* A colour's name or levels, as the options' background (decode.c). */
void py_background(py_call *call, PyObject *object, pel_decode_options *options);

/* A count or a size, which must not be negative. */
size_t py_amount(py_call *call, Py_ssize_t value, const char *name);

/* str(object), and the content of bytes or any other buffer. Both last until the call ends. */
const char *py_text(py_call *call, PyObject *object);
pel_bytes py_bytes(py_call *call, PyObject *object, const char *name);

/* A str, bytes or os.PathLike as a file name that lasts until the call ends. */
const char *py_path(py_call *call, PyObject *object);

/* A file given by name (str or os.PathLike) or by content (bytes or any other buffer). */
typedef struct py_file {
    const char *path; /* NULL for content */
    pel_bytes content;
} py_file;
py_file py_file_argument(py_call *call, PyObject *object, const char *name);

/* Raises the exception for an error, or issues the warning. False if an exception is set. */
bool py_report(pel_status status, const char *message);

#pragma GCC visibility pop
#endif
