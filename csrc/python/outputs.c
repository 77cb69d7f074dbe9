#include "python/outputs.h"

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
#ifdef Py_GIL_DISABLED /* nothing would keep objects alive from their copy to their incref */
    return !PyDataType_REFCHK(input->type);
#else
    return !PyDataType_REFCHK(input->type) || input->type->type_num == NPY_OBJECT;
#endif
}

static PyObject *new_numpy_copy(const PartShape *shape, int64_t start) {
    PyObject *view = new_part_view(shape, start);
    PyObject *copy = view ? PyArray_NewCopy((PyArrayObject *)view, NPY_CORDER) : NULL;
    Py_XDECREF(view);
    return copy;
}

static size_t bytes_to_copy(PartShape *shape, const Partition *partition, CopyMode mode) {
    size_t length = 0;
    for (int64_t i = 0; i < partition->count; i++) {
        set_part_length(shape, part_length(partition, i));
        length += wants_view(shape, mode) ? 0 : (size_t)part_length(partition, i);
    }
    return length * shape->slab_bytes;
}

/* Creates the arrays, and lists in `pending` those that the engine has yet to fill. */
static bool create_arrays(PartShape *shape, const Partition *partition, CopyMode mode,
                          PyObject **arrays, Part *pending, ptrdiff_t *pending_count) {
    const Input *input = shape->input;
    Allocator allocator = {0};
    bool done =
        mode == COPY_NEVER || (open_allocator(&allocator, partition->count) &&
                               check_room(&allocator, bytes_to_copy(shape, partition, mode)));
    bool by_engine = engine_can_copy(input);
    for (int64_t i = 0, start = 0; done && i < partition->count; i++) {
        int64_t length = part_length(partition, i);
        size_t bytes = (size_t)length * shape->slab_bytes;
        set_part_length(shape, length);
        if (wants_view(shape, mode)) {
            arrays[i] = new_part_view(shape, start);
        } else if (!by_engine) {
            arrays[i] = new_numpy_copy(shape, start);
        } else {
            arrays[i] = new_output(&allocator, input->type, shape->rank, shape->dims, bytes);
            if (arrays[i] && bytes)
                pending[(*pending_count)++] = (Part){PyArray_BYTES((PyArrayObject *)arrays[i]),
                                                     (ptrdiff_t)start, (ptrdiff_t)length};
        }
        done = arrays[i] != NULL;
        start += length;
    }
    close_allocator(&allocator);
    return done;
}

static void take_references(const PartShape *shape, const Part *parts, ptrdiff_t count) {
    ptrdiff_t slab = (ptrdiff_t)(shape->slab_bytes / sizeof(PyObject *));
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
    bool done = create_arrays(&shape, partition, mode, arrays, pending, &pending_count);
    if (done && pending_count) {
        fill_parts(input, partition->axis, pending, pending_count, NULL);
        if (input->type->type_num == NPY_OBJECT)
            take_references(&shape, pending, pending_count);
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
