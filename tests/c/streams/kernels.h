/* A caller's own CUDA work. */
#ifndef TESTS_STREAMS_KERNELS_H
#define TESTS_STREAMS_KERNELS_H

#include <isopel/status.h>

PEL_BEGIN_DECLS

void launch_delay(void *stream, int milliseconds);
void launch_copy(void *stream, const void *source, void *destination, size_t size);

PEL_END_DECLS
#endif
