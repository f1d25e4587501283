#include "threads.h"

#include <stdlib.h>

int count_threads(const arguments *args) {
    pel_queue *queue;
    const pel_queue_options options = {.backend = PEL_BACKEND_CPU, .threads = args->queue.threads};
    if (pel_queue_create(&queue, &options) < 0)
        return 1;
    const int count = pel_queue_threads(queue);
    pel_queue_destroy(&queue);
    return count;
}

void run_threads(int count, void *(*work)(void *context), void *context) {
    pthread_t *threads = calloc((size_t)PEL_MAX(count, 1), sizeof *threads);
    int started = 0;
    while (threads && started < count - 1 &&
           pthread_create(&threads[started], NULL, work, context) == 0)
        started++;
    work(context);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
}

void budget_take(budget *self, size_t bytes) {
    bytes = PEL_MIN(bytes, self->total);
    pthread_mutex_lock(&self->lock);
    const uint64_t turn = self->next_turn++;
    while (turn != self->current_turn || bytes > self->total - self->used)
        pthread_cond_wait(&self->changed, &self->lock);
    self->used += bytes;
    self->current_turn++;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void budget_give_back(budget *self, size_t bytes) {
    pthread_mutex_lock(&self->lock);
    self->used -= PEL_MIN(bytes, self->total);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}
