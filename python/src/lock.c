/* A queue's lock, and the signals that arrive while a call holds it or waits for it. Python runs a
 * handler only when the main thread asks, so that thread asks now and then during a long call. */
#include "objects.h"

#include <time.h>
#include <unistd.h>

/* Asking takes the GIL, which a busy thread gives up only after 5 ms. */
enum { SIGNAL_CHECK_MILLISECONDS = 50 };

static int64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool py_queue_locked_here(const py_queue *self) {
    return atomic_load(&self->user) == PyThread_get_thread_ident();
}

bool py_queue_lock(py_queue *self) {
    if (py_queue_locked_here(self)) {
        PyErr_SetString(PyExc_RuntimeError, "a signal's handler uses the Queue of the call that it "
                                            "interrupts: give it another Queue");
        return false;
    }
    /* One function may make thousands of short calls, as to upload the images of a list. */
    if (PyErr_CheckSignals() < 0)
        return false;
    PyThreadState *thread = PyEval_SaveThread();
    while (PyThread_acquire_lock_timed(self->lock, SIGNAL_CHECK_MILLISECONDS * 1000LL, 0) !=
           PY_LOCK_ACQUIRED) {
        PyEval_RestoreThread(thread);
        if (PyErr_CheckSignals() < 0)
            return false;
        thread = PyEval_SaveThread();
    }
    self->thread = thread;
    self->next_signal_check = milliseconds() + SIGNAL_CHECK_MILLISECONDS;
    atomic_store(&self->user, PyThread_get_thread_ident());
    return true;
}

bool py_queue_unlock(py_queue *self) {
    PyThreadState *thread = self->thread;
    const bool interrupted = atomic_exchange(&self->interrupted, false);
    atomic_store(&self->user, 0);
    PyThread_release_lock(self->lock);
    PyEval_RestoreThread(thread);
    return !interrupted;
}

/* The handler's exception stays with the thread until the call returns. */
static void run_handlers(py_queue *self) {
    if (gettid() == getpid()) {
        PyEval_RestoreThread(self->thread);
        atomic_store(&self->interrupted, PyErr_CheckSignals() < 0);
        PyEval_SaveThread();
    }
    self->next_signal_check = milliseconds() + SIGNAL_CHECK_MILLISECONDS;
}

bool py_queue_interrupted(void *context) {
    py_queue *self = context;
    if (!atomic_load(&self->interrupted) && py_queue_locked_here(self) &&
        milliseconds() >= self->next_signal_check)
        run_handlers(self);
    return atomic_load(&self->interrupted);
}
