/* The threads behind pel_parallel_for(). They start when a queue first has work for them. */
#ifndef PEL_CORE_WORKERS_H
#define PEL_CORE_WORKERS_H

typedef struct pel_workers pel_workers;

void pel_workers_destroy(pel_workers **workers);

#endif
