#include "python/outputs.h"

#include "core/tuning.h"
#include "python/allocator.h"
#include "python/parts.h"

static bool part_is_contiguous(const PartShape *shape) {
    npy_intp expected = shape->input->layout.item_size;
    bool contiguous = true;
    for (int i = shape->rank - 1; i >= 0; i--) {
        contiguous &= shape->dims[i] == 1 || shape->strides[i] == expected;
        expected *= shape->dims[i];
    }
    return contiguous || expected == 0;
}

static bool wants_view(const PartShape *shape, CopyMode mode) {
    return mode == COPY_NEVER || (mode == COPY_IF_SCATTERED && part_is_contiguous(shape));
}

/* StringDType keeps its text in each array's own descriptor, and records may hold objects.
 * Only NumPy can copy those. */
static bool engine_can_copy(const Input *input) {
    return input->layout.item_size > 0 &&
           (!PyDataType_REFCHK(input->type) || input->type->type_num == NPY_OBJECT);
}

static PyObject *new_numpy_copy(const PartShape *shape, int64_t start) {
    PyObject *view = new_part_view(shape, start);
    PyObject *copy = view ? PyArray_NewCopy((PyArrayObject *)view, NPY_CORDER) : NULL;
    Py_XDECREF(view);
    return copy;
}

/* Creates the arrays, and lists in `pending` those that the engine has yet to fill. */
static bool create_arrays(PartShape *shape, const Partition *partition, CopyMode mode,
                          PyObject **arrays, Part *pending, ptrdiff_t *pending_count) {
    const Input *input = shape->input;
    bool by_engine = mode != COPY_NEVER && engine_can_copy(input);
    for (int64_t i = 0, start = 0; i < partition->count; i++) {
        int64_t length = part_length(partition, i);
        set_part_length(shape, length);
        if (wants_view(shape, mode)) {
            arrays[i] = new_part_view(shape, start);
        } else if (!by_engine) {
            arrays[i] = new_numpy_copy(shape, start);
        } else {
            Py_INCREF(input->type);
            arrays[i] = PyArray_NewFromDescr(&PyArray_Type, input->type, shape->rank, shape->dims,
                                             NULL, NULL, 0, NULL);
            if (arrays[i] && length && shape->has_items)
                pending[(*pending_count)++] = (Part){PyArray_BYTES((PyArrayObject *)arrays[i]),
                                                     (ptrdiff_t)start, (ptrdiff_t)length};
        }
        if (!arrays[i])
            return false;
        start += length;
    }
    return true;
}

/* Whether the cache pays: it costs two changes of NumPy's handler, and NumPy keeps small buffers.
 */
static bool worth_recycling(PartShape *shape, const Partition *partition, CopyMode mode,
                            size_t *bytes) {
    const Layout *layout = &shape->input->layout;
    ptrdiff_t whole = layout_bytes(layout), copied = 0;
    if (mode == COPY_NEVER || whole < RECYCLE_BYTES || PyDataType_REFCHK(shape->input->type))
        return false;
    for (int64_t i = 0; i < partition->count; i++) {
        set_part_length(shape, part_length(partition, i));
        copied += wants_view(shape, mode) ? 0 : (ptrdiff_t)part_length(partition, i);
    }
    *bytes = (size_t)(whole / layout->shape.dims[shape->axis] * copied);
    return *bytes >= RECYCLE_BYTES && *bytes / (size_t)partition->count >= RECYCLE_PART_BYTES;
}

static void take_references(const Layout *layout, int axis, const Part *parts, ptrdiff_t count) {
    ptrdiff_t slab = layout_bytes(layout) / layout->item_size / layout->shape.dims[axis];
    for (ptrdiff_t i = 0; i < count; i++) {
        PyObject **items = (PyObject **)parts[i].data, **end = items + slab * parts[i].length;
        for (; items < end; items++)
            Py_XINCREF(*items);
    }
}

static bool make_arrays(const Input *input, const Partition *partition, CopyMode mode,
                        PyObject **arrays) {
    PartShape shape;
    init_part_shape(&shape, input, partition);
    Part inline_parts[32];
    Part *pending = RESERVE(inline_parts, mode == COPY_NEVER ? 0 : partition->count);
    if (!pending)
        return false;
    ptrdiff_t pending_count = 0;
    size_t bytes = 0;
    bool recycling = false;
    bool done =
        !worth_recycling(&shape, partition, mode, &bytes) || begin_recycling(bytes, &recycling);
    done = done && create_arrays(&shape, partition, mode, arrays, pending, &pending_count);
    if (recycling)
        done &= end_recycling();
    if (done && pending_count) {
        fill_parts(input, partition->axis, pending, pending_count, NULL);
        if (input->type->type_num == NPY_OBJECT)
            take_references(&input->layout, partition->axis, pending, pending_count);
    }
    release_items(pending, inline_parts);
    return done;
}

PyObject *make_parts(const Input *input, const Partition *partition, CopyMode mode) {
    PyObject *list = PyList_New((Py_ssize_t)partition->count);
    if (!list)
        return NULL;
    /* Until it is filled, gc.get_objects() in another thread must not find the list. */
    PyObject_GC_UnTrack(list);
    bool done = make_arrays(input, partition, mode, PySequence_Fast_ITEMS(list));
    PyObject_GC_Track(list);
    if (!done)
        Py_CLEAR(list);
    return list;
}

PyObject *make_slice(Input *input, const Window *window, CopyMode mode) {
    Layout *layout = &input->layout;
    apply_window(layout, window);
    /* The engine needs an axis, so a scalar gets one that its result drops. */
    bool is_scalar = layout->shape.rank == 0;
    if (is_scalar) {
        layout->shape.rank = 1;
        layout->shape.dims[0] = 1;
        layout->strides[0] = layout->item_size;
    }
    Partition whole = {.drops_axis = is_scalar, .count = 1, .last = layout->shape.dims[0]};
    PyObject *array = NULL;
    if (!make_arrays(input, &whole, mode, &array))
        Py_CLEAR(array);
    return array;
}
