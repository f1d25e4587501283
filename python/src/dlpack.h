/* The binary layout of DLPack 1.0 (https://dmlc.github.io/dlpack), as far as isopel uses it. */
#ifndef PEL_PYTHON_DLPACK_H
#define PEL_PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_SIGNED = 0, DL_UNSIGNED = 1, DL_FLOAT = 2, DL_BFLOAT = 4 };
enum { DL_READ_ONLY = 1, DL_COPIED = 2 };

/* Values of `stream` that are no cudaStream_t of the consumer's own. */
#define DL_NO_STREAM (-1)
#define DL_LEGACY_STREAM ((void *)1)

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device;
    int32_t axes;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL when packed */
    uint64_t byte_offset;
} dl_tensor;

/* In a capsule named "dltensor". */
typedef struct dl_legacy {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_legacy *);
} dl_legacy;

/* In a capsule named "dltensor_versioned". */
typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

#endif
