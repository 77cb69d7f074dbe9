/* The structures of DLPack 1.x, as far as a consumer on the CPU needs them. */
#ifndef ONNXSPLIT_DLPACK_ABI_H
#define ONNXSPLIT_DLPACK_ABI_H

#include <stdint.h>

enum { DL_MAJOR_VERSION = 1, DL_MINOR_VERSION = 1 };
enum { DL_CPU = 1, DL_CUDA_HOST = 3, DL_ROCM_HOST = 11 };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_COMPLEX, DL_BOOL, DL_FIRST_FLOAT8 };

typedef struct {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    int64_t *shape, *strides; /* strides count items, and may be NULL for C order */
    uint64_t byte_offset;
} DlTensor;

/* In a capsule named "dltensor". */
typedef struct DlLegacy {
    DlTensor tensor;
    void *context;
    void (*release)(struct DlLegacy *self);
} DlLegacy;

/* In a capsule named "dltensor_versioned". */
typedef struct DlVersioned {
    uint32_t major, minor;
    void *context;
    void (*release)(struct DlVersioned *self);
    uint64_t flags;
    DlTensor tensor;
} DlVersioned;

/* The beginning of a type's __dlpack_c_exchange_api__. */
typedef struct {
    uint32_t major, minor;
    const void *older_version;
    void (*allocate)(void);
    int (*export_tensor)(void *object, DlVersioned **exported);
} DlExchange;

#endif
