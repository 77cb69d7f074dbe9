#include "python/parts.h"

#include "core/tuning.h"

void init_part_shape(PartShape *shape, const Input *input, const Partition *partition) {
    const Layout *layout = &input->layout;
    shape->input = input;
    shape->axis = partition->axis;
    shape->drops_axis = partition->drops_axis;
    shape->slab_bytes = (size_t)layout->item_size;
    shape->rank = 0;
    for (int i = 0; i < layout->shape.rank; i++) {
        shape->slab_bytes *= i == partition->axis ? 1 : (size_t)layout->shape.dims[i];
        if (i == partition->axis && partition->drops_axis)
            continue;
        shape->dims[shape->rank] = (npy_intp)layout->shape.dims[i];
        shape->strides[shape->rank++] = layout->strides[i];
    }
}

PyObject *new_part_view(const PartShape *shape, int64_t start) {
    const Input *input = shape->input;
    const Layout *layout = &input->layout;
    bool is_inside = shape->slab_bytes && start < layout->shape.dims[shape->axis];
    char *data = layout->data + (is_inside ? start * layout->strides[shape->axis] : 0);
    Py_INCREF(input->type);
    PyObject *view =
        PyArray_NewFromDescr(&PyArray_Type, input->type, shape->rank, shape->dims, shape->strides,
                             data, PyArray_FLAGS(input->array) & ~NPY_ARRAY_OWNDATA, NULL);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(input->array)) < 0)
        Py_CLEAR(view);
    return view;
}

/* A job covers its whole axis, so each run of adjacent parts is a job of its own. */
static void fill_runs(const Layout *whole, int axis, Part *parts, ptrdiff_t count,
                      const ptrdiff_t *target_strides) {
    for (ptrdiff_t first = 0, end = 0; first < count; first = end) {
        ptrdiff_t origin = parts[first].start, length = 0;
        for (; end < count && parts[end].start == origin + length; end++) {
            parts[end].start = length;
            length += parts[end].length;
        }
        CopyJob job = {whole, axis, parts + first, end - first, target_strides};
        Layout narrowed;
        if (length != whole->shape.dims[axis]) {
            narrowed = *whole;
            narrowed.data += origin * whole->strides[axis];
            narrowed.shape.dims[axis] = length;
            job.source = &narrowed;
        }
        copy_parts(&job);
    }
}

void fill_parts(const Input *input, int axis, Part *parts, ptrdiff_t count,
                const ptrdiff_t *target_strides) {
    const Layout *layout = &input->layout;
    ptrdiff_t bytes = layout_bytes(layout);
    if (target_strides)
        bytes = bytes / (ptrdiff_t)layout->shape.dims[axis] * parts->length;
    /* Another thread could free objects between their copy and their incref. */
    bool releases = bytes >= RELEASE_GIL_BYTES && !PyDataType_REFCHK(input->type);
    PyThreadState *state = releases ? PyEval_SaveThread() : NULL;
    fill_runs(layout, axis, parts, count, target_strides);
    if (releases)
        PyEval_RestoreThread(state);
}
