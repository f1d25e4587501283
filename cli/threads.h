/* The command's own threads, and the memory that they share. */
#ifndef CLI_THREADS_H
#define CLI_THREADS_H

#include "command.h"

#include <pthread.h>

/* --threads, or one for each usable core. */
int count_threads(const arguments *args);

/* Runs work(context) on up to `count` threads, the caller's included, and waits for them. Each must
 * take from a common pile, because the system may grant fewer. */
void run_threads(int count, void *(*work)(void *context), void *context);

/* Bytes that threads take and give back. A request for more than all of them gets them all. */
typedef struct budget {
    size_t total, used;
    uint64_t next_turn, current_turn; /* first come, first served, so large requests get through */
    pthread_mutex_t lock;
    pthread_cond_t changed;
} budget;

#define BUDGET(bytes)                                                                              \
    { bytes, 0, 0, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

void budget_take(budget *self, size_t bytes);
void budget_give_back(budget *self, size_t bytes);

#endif
