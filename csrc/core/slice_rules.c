/* Bounds for Slice, by the clamping rule of Slice-13. */
#include "core/rules.h"

const char *const bound_names[BOUND_COUNT] = {"starts", "ends", "axes", "steps"};

static int64_t clamp_index(int64_t index, int64_t length, int64_t lowest, int64_t highest) {
    if (index < 0)
        index += length;
    return index < lowest ? lowest : index > highest ? highest : index;
}

/* Returns how many items are kept, and moves `start` to the first of them. */
static int64_t clamp_range(int64_t length, int64_t *start, int64_t end, int64_t step) {
    if (length == 0)
        return 0;
    if (step > 0) {
        *start = clamp_index(*start, length, 0, length);
        end = clamp_index(end, length, 0, length);
        return end > *start ? (end - *start - 1) / step + 1 : 0;
    }
    *start = clamp_index(*start, length, 0, length - 1);
    end = clamp_index(end, length, -1, length - 1);
    return end < *start ? (end - *start + 1) / step + 1 : 0;
}

/* What is kept of an axis whose length is not known. */
static int64_t symbolic_range(int64_t start, int64_t end, int64_t step) {
    /* Exporters write "to the end" as INT64_MAX, INT64_MIN or -INT64_MAX. */
    bool whole_forward = step == 1 && (start == 0 || start <= -INT64_MAX) && end == INT64_MAX;
    bool whole_backward = step == -1 && (start == -1 || start == INT64_MAX) && end <= -INT64_MAX;
    if (whole_forward || whole_backward)
        return LENGTH_SYMBOLIC;
    bool empty = step > 0 ? end == 0 || ((start < 0) == (end < 0) && end <= start)
                          : end == -1 || (start >= 0 && end >= start);
    return empty ? 0 : LENGTH_UNKNOWN;
}

/* Finds the length that the lists share; it stays LENGTH_UNKNOWN if none of them is known. */
static bool check_lists(const Integers bounds[BOUND_COUNT], int64_t *count, Fault *fault) {
    int first = -1;
    for (int i = 0; i < BOUND_COUNT; i++) {
        const Integers *list = &bounds[i];
        if (list->kind == INTEGERS_ABSENT && i <= BOUND_ENDS)
            return fail(fault, "no-bounds", "%s is required", bound_names[i]);
        if (list->kind == INTEGERS_SCALAR)
            return fail(fault, "not-1d", "%s must be 1-D, but it is the scalar %i", bound_names[i],
                        list->values[0]);
        if (list->kind != INTEGERS_LIST)
            continue;
        if (first < 0) {
            first = i;
            *count = list->count;
        }
        if (list->count != *count)
            return fail(fault, "bounds-length", "%s %L and %s %L differ in length: %i and %i",
                        bound_names[first], bounds[first].values, *count, bound_names[i],
                        list->values, list->count, *count, list->count);
    }
    const Integers *steps = &bounds[BOUND_STEPS];
    for (int64_t i = 0; steps->kind == INTEGERS_LIST && i < steps->count; i++)
        if (steps->values[i] == 0)
            return fail(fault, "zero-step", "steps %L hold a step of 0 at index %i", steps->values,
                        steps->count, i);
    return true;
}

static void slice_axis(const Integers bounds[BOUND_COUNT], int64_t entry, int axis,
                       Window *window) {
    int64_t *length = &window->shape.dims[axis];
    const Integers *starts = &bounds[BOUND_STARTS], *ends = &bounds[BOUND_ENDS];
    const Integers *steps = &bounds[BOUND_STEPS];
    if (starts->kind != INTEGERS_LIST || ends->kind != INTEGERS_LIST ||
        steps->kind == INTEGERS_UNKNOWN) {
        *length = *length ? LENGTH_UNKNOWN : 0;
        return;
    }
    int64_t start = starts->values[entry], end = ends->values[entry];
    int64_t step = bound_at(bounds, BOUND_STEPS, entry);
    *length =
        *length < 0 ? symbolic_range(start, end, step) : clamp_range(*length, &start, end, step);
    window->starts[axis] = *length > 0 ? start : 0;
    window->steps[axis] = *length > 1 ? step : 1;
}

bool resolve_slice(const Shape *shape, const Integers bounds[BOUND_COUNT], Window *window,
                   Fault *fault) {
    int64_t count = LENGTH_UNKNOWN;
    if (!check_lists(bounds, &count, fault))
        return false;
    const Integers *axes = &bounds[BOUND_AXES];
    bool axes_known = axes->kind != INTEGERS_UNKNOWN && count != LENGTH_UNKNOWN;
    if (!axes_known && count > shape->rank)
        return fail(fault, "axis-range", "the bounds are for %i axes, but shape %S has %d", count,
                    shape, shape->rank);
    window->shape.rank = shape->rank;
    for (int i = 0; i < shape->rank; i++) {
        window->shape.dims[i] = axes_known || !shape->dims[i] ? shape->dims[i] : LENGTH_UNKNOWN;
        window->starts[i] = 0;
        window->steps[i] = 1;
    }
    uint64_t seen = 0;
    for (int64_t entry = 0; axes_known && entry < count; entry++) {
        int axis = 0;
        if (!resolve_axis(shape, bound_at(bounds, BOUND_AXES, entry), &axis, fault))
            return false;
        if (seen >> axis & 1)
            return fail(fault, "repeated-axis", "axes %L repeat axis %d of shape %S", axes->values,
                        count, axis, shape);
        seen |= UINT64_C(1) << axis;
        slice_axis(bounds, entry, axis, window);
    }
    return true;
}

void apply_window(Layout *layout, const Window *window) {
    /* The strides of an empty array say nothing about its memory. */
    bool has_items = layout_bytes(layout) > 0;
    for (int i = 0; i < layout->shape.rank; i++) {
        layout->shape.dims[i] = window->shape.dims[i];
        if (has_items) {
            layout->data += window->starts[i] * layout->strides[i];
            layout->strides[i] *= (ptrdiff_t)window->steps[i];
        }
    }
}
