/* One part of an input as a NumPy array, and the call into the copy engine. */
#ifndef ONNXSPLIT_PARTS_H
#define ONNXSPLIT_PARTS_H

#include "python/input.h"

#include "core/copy.h"
#include "core/rules.h"

/* The dimensions that the parts share. The one at `axis` is set for each part in turn. */
typedef struct {
    const Input *input;
    int axis, rank;
    bool drops_axis;
    size_t slab_bytes; /* of a part of length 1 */
    npy_intp dims[MAX_RANK], strides[MAX_RANK];
} PartShape;

void init_part_shape(PartShape *shape, const Input *input, const Partition *partition);

static inline void set_part_length(PartShape *shape, int64_t length) {
    if (!shape->drops_axis)
        shape->dims[shape->axis] = (npy_intp)length;
}

PyObject *new_part_view(const PartShape *shape, int64_t start);

/* Fills parts, which are in order but may leave gaps, and changes their `start`. With
 * `target_strides` there is one part. The GIL is released for a large copy of plain bytes. */
void fill_parts(const Input *input, int axis, Part *parts, ptrdiff_t count,
                const ptrdiff_t *target_strides);

#endif
