#include "faults/faults.h"

#include "core/gpu.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static atomic_long held, remaining;
static atomic_bool armed, lasting;

void faults_arm(long granted, bool persistent) {
    remaining = granted;
    lasting = persistent;
    armed = true;
}

bool faults_disarm(void) {
    armed = false;
    return remaining < 0;
}

long faults_held(void) {
    return held;
}

static bool refused(void) {
    const long turn = armed ? remaining-- : 1;
    if (turn > 0 || (turn < 0 && !lasting))
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory) {
    held += memory != NULL;
    return memory;
}

void *faulty_malloc(size_t size) {
    return refused() ? NULL : counted(malloc(size));
}

void *faulty_calloc(size_t count, size_t size) {
    return refused() ? NULL : counted(calloc(count, size));
}

void *faulty_aligned_alloc(size_t alignment, size_t size) {
    return refused() ? NULL : counted(aligned_alloc(alignment, size));
}

int faulty_posix_memalign(void **memory, size_t alignment, size_t size) {
    const int error = refused() ? ENOMEM : posix_memalign(memory, alignment, size);
    held += error == 0;
    return error;
}

void *faulty_realloc(void *memory, size_t size) {
    if (!memory)
        return faulty_malloc(size);
    return refused() ? NULL : realloc(memory, size);
}

void faulty_free(void *memory) {
    held -= memory != NULL;
    free(memory);
}

int faulty_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    const int error = refused() ? EAGAIN : pthread_create(thread, attributes, start, argument);
    held += error == 0;
    return error;
}

int faulty_pthread_join(pthread_t thread, void **result) {
    held--;
    return pthread_join(thread, result);
}

/* libjpeg takes all its memory through these four, so that a program can replace them. */
#pragma GCC visibility push(default)

void *jpeg_get_small(void *codec, size_t size) {
    (void)codec;
    return faulty_malloc(size);
}

void jpeg_free_small(void *codec, void *memory, size_t size) {
    (void)codec, (void)size;
    faulty_free(memory);
}

void *jpeg_get_large(void *codec, size_t size) __attribute__((alias("jpeg_get_small")));
void jpeg_free_large(void *codec, void *memory, size_t size)
    __attribute__((alias("jpeg_free_small")));

#pragma GCC visibility pop

static pel_status counted_status(pel_status status) {
    held += status == PEL_OK;
    return status;
}

/* The linker's --wrap sends a call of f to __wrap_f, and one of __real_f to f. */
#define WRAP_CREATE(name, parameters, arguments)                                                   \
    pel_status __real_##name parameters;                                                           \
    pel_status __wrap_##name parameters {                                                          \
        return refused() ? pel_fail(PEL_ERROR_MEMORY, "the driver is out of memory")               \
                         : counted_status(__real_##name arguments);                                \
    }

#define WRAP_DESTROY(name, parameters, arguments)                                                  \
    void __real_##name parameters;                                                                 \
    void __wrap_##name parameters {                                                                \
        held--;                                                                                    \
        __real_##name arguments;                                                                   \
    }

WRAP_CREATE(pel_gpu_alloc, (const pel_gpu *gpu, pel_memory memory, size_t size, void **data),
            (gpu, memory, size, data))
WRAP_DESTROY(pel_gpu_free, (const pel_gpu *gpu, pel_memory memory, void *data), (gpu, memory, data))
WRAP_CREATE(pel_gpu_stream_create, (const pel_gpu *gpu, void **stream), (gpu, stream))
WRAP_DESTROY(pel_gpu_stream_destroy, (const pel_gpu *gpu, void *stream), (gpu, stream))
WRAP_CREATE(pel_gpu_event_create, (const pel_gpu *gpu, void **event), (gpu, event))
WRAP_DESTROY(pel_gpu_event_destroy, (const pel_gpu *gpu, void *event), (gpu, event))
