#ifndef PEL_CORE_GPU_PROBE_H
#define PEL_CORE_GPU_PROBE_H

#include <isopel/status.h>

PEL_BEGIN_DECLS

/* Those that the kernels were built for, as CMake names them. */
extern const char pel_gpu_architectures[];

/* Loads an empty kernel into the current context, and gives the cudaError_t. */
int pel_gpu_probe(void);

PEL_END_DECLS
#endif
