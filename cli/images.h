/* Converts many images at once. */
#ifndef CLI_IMAGES_H
#define CLI_IMAGES_H

#include "job.h"

#include <stdatomic.h>

typedef struct tally {
    size_t total;
    atomic_size_t finished, written;
    atomic_size_t routes[PEL_ROUTE_GPU + 1]; /* of the images that were decoded */
    atomic_bool stopped;                     /* standard output takes no more */
} tally;

/* Runs the jobs on the device of `queue`, and reports each failure. */
void convert_images(const pel_queue *queue, const job *jobs, size_t count, const arguments *args,
                    tally *outcome);

#endif
