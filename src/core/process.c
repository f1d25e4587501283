#include "core/process.h"

#include "core/cores.h"

#include <signal.h>
#include <time.h>

/* Written only in a new child, while it has one thread. */
static unsigned fork_generation;

static void count_fork(void) {
    fork_generation++;
}

static __attribute__((constructor)) void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned pel_fork_generation(void) {
    return fork_generation;
}

static void unbind(pthread_t thread) {
    cpu_set_t cores;
    if (pel_cores_before_binding(&cores))
        pthread_setaffinity_np(thread, sizeof cores, &cores);
}

static sigset_t block_signals(void) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    return previous;
}

void pel_adopt_thread(void) {
    (void)block_signals();
    unbind(pthread_self());
}

bool pel_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    const sigset_t previous = block_signals();
    const bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
        unbind(*thread);
    return started;
}

int64_t pel_monotonic_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
