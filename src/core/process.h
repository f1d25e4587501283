/* Facts about the running process. */
#ifndef PEL_CORE_PROCESS_H
#define PEL_CORE_PROCESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Differs in a forked child, which inherits objects but neither their threads nor their GPU. */
unsigned pel_fork_generation(void);

/* With signals blocked, since they belong to the program's own threads, and free of the core
 * that OpenMP may have tied the caller to. */
bool pel_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* The same for the calling thread. */
void pel_adopt_thread(void);

int64_t pel_monotonic_nanoseconds(void);

/* Eases a polling loop. */
static inline void pel_pause(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

#endif
