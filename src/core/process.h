/* Facts about the running process. */
#ifndef PEL_CORE_PROCESS_H
#define PEL_CORE_PROCESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Differs in a forked child, which inherits objects but neither their threads nor their GPU. */
unsigned pel_fork_generation(void);

int pel_usable_cores(void);

/* With signals blocked, since they belong to the program's own threads. */
bool pel_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

int64_t pel_monotonic_nanoseconds(void);

/* Eases a polling loop. */
static inline void pel_pause(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

#endif
